//! Scalar types.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    /// A 64-bit integer of the host plan that turns invalid instead of overflowing or dividing by zero.
    ///
    /// Like a NaN, the invalid value spreads through arithmetic and makes every comparison false, `!=` included.
    Size,
}

impl Type {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Size => 8,
        }
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is an integer type, `bool` included.
    pub fn is_integer(self) -> bool {
        !self.is_float()
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Size)
    }

    /// The least and the greatest value of an integer type.
    pub fn range(self) -> (i128, i128) {
        match self {
            Self::Bool => (0, 1),
            Self::Size => (-i128::from(i64::MAX), i64::MAX.into()),
            _ if self.is_signed_integer() => (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    /// Whether both are integer types and every value of `other` is one of `self`.
    pub fn holds(self, other: Self) -> bool {
        self.is_integer()
            && other.is_integer()
            && self.range().0 <= other.range().0
            && other.range().1 <= self.range().1
    }

    /// The type after C's integer promotions.
    pub fn promoted(self) -> Self {
        if self.bytes() < 4 { Self::I32 } else { self }
    }

    /// The spelling that means the same to every C, C++ and CUDA compiler.
    pub fn c_name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I8 => "signed char",
            Self::U8 => "unsigned char",
            Self::I16 => "short",
            Self::U16 => "unsigned short",
            Self::I32 => "int",
            Self::U32 => "unsigned",
            Self::I64 | Self::Size => "long long",
            Self::U64 => "unsigned long long",
            Self::F32 => "float",
            Self::F64 => "double",
        }
    }
}
