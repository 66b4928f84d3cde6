//! Constructors that fold constants and identities, and never change a result.

use super::{BinaryOp, Block, Expr, For, Intrinsic, Stmt, Type, UnaryOp, Unroll, Value, VarId};

impl Expr {
    pub fn int(ty: Type, value: impl Into<i128>) -> Self {
        Self::Const(Value::int(ty, value.into()))
    }

    pub fn i32(value: impl Into<i128>) -> Self {
        Self::int(Type::I32, value)
    }

    pub fn size(value: impl Into<i128>) -> Self {
        Self::int(Type::Size, value)
    }

    pub fn bool(value: bool) -> Self {
        Self::Const(Value::bool(value))
    }

    pub fn is_true(&self) -> bool {
        *self == Self::bool(true)
    }

    pub fn is_false(&self) -> bool {
        *self == Self::bool(false)
    }

    pub fn call(intrinsic: Intrinsic, ty: Type, arguments: impl Into<Vec<Expr>>) -> Self {
        Self::Intrinsic(intrinsic, ty, arguments.into())
    }

    pub fn cast(self, ty: Type) -> Self {
        match self {
            _ if self.ty() == ty => self,
            Self::Const(value) => Self::Const(value.cast(ty)),
            Self::Cast(middle, inner) if middle.holds(inner.ty()) => inner.cast(ty),
            _ => Self::Cast(ty, Box::new(self)),
        }
    }

    pub fn unary(op: UnaryOp, operand: Self) -> Self {
        match (op, operand) {
            (_, Self::Const(value)) => Self::Const(value.unary(op)),
            (UnaryOp::Not, Self::Unary(UnaryOp::Not, inner)) => *inner,
            (UnaryOp::Not, Self::Binary(test, a, b)) if test.is_comparison() && is_totally_ordered(a.ty()) => {
                Self::Binary(test.negated(), a, b)
            }
            (_, operand) => Self::Unary(op, Box::new(operand)),
        }
    }

    pub fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        use BinaryOp::*;
        debug_assert!(matches!(op, Shl | Shr) || left.ty() == right.ty(), "{op:?} of {left:?} and {right:?}");
        if let (Self::Const(a), Self::Const(b)) = (&left, &right)
            && let Some(value) = a.binary(op, *b)
        {
            return Self::Const(value);
        }
        match (op, left.as_int(), right.as_int()) {
            (Add | Sub | Shl | Shr | BitOr | BitXor | Or, _, Some(0)) | (Mul | Div | And, _, Some(1)) => left,
            (Add | BitOr | BitXor | Or, Some(0), _) | (Mul | And, Some(1), _) => right,
            (And, Some(0), _) | (Or, Some(1), _) => left,
            // Dropping a load would hide a subscript that is out of range.
            (Mul, Some(0), _) if !right.has_load() => left,
            (Mul | And, _, Some(0)) | (Or, _, Some(1)) if !left.has_load() => right,
            (Rem, _, Some(1)) if !left.has_load() => Self::int(left.ty(), 0),
            (Min | Max | And | Or, ..) if left == right => left,
            (Eq | Ne | Lt | Le | Gt | Ge, ..) if is_totally_ordered(left.ty()) && left == right && !left.has_load() => {
                Self::bool(matches!(op, Eq | Le | Ge))
            }
            _ => Self::Binary(op, Box::new(left), Box::new(right)),
        }
    }

    /// `self ? a : b`.
    pub fn select(self, a: Self, b: Self) -> Self {
        match self.as_int() {
            Some(0) => b,
            Some(_) => a,
            None => Self::Select(Box::new(self), Box::new(a), Box::new(b)),
        }
    }

    fn with(self, op: BinaryOp, right: impl Operand) -> Self {
        let right = right.typed(self.ty());
        Self::binary(op, self, right)
    }

    /// The quotient of a value that is not negative by a positive one, rounded up.
    pub fn div_ceil(self, divisor: impl Operand) -> Self {
        let divisor = divisor.typed(self.ty());
        (self + (divisor.clone() - 1)) / divisor
    }

    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        conditions.into_iter().fold(Self::bool(true), Self::and)
    }

    pub fn any_of(conditions: impl IntoIterator<Item = Self>) -> Self {
        conditions.into_iter().fold(Self::bool(false), Self::or)
    }

    pub fn product(ty: Type, factors: impl IntoIterator<Item = Self>) -> Self {
        factors.into_iter().fold(Self::int(ty, 1), |product, factor| product * factor)
    }
}

fn is_totally_ordered(ty: Type) -> bool {
    ty.is_integer() && ty != Type::Size
}

/// The right side of an operator: an expression, or a number that takes the left side's type.
pub trait Operand {
    fn typed(self, ty: Type) -> Expr;
}

impl Operand for Expr {
    fn typed(self, _: Type) -> Expr {
        self
    }
}

impl Operand for &Expr {
    fn typed(self, _: Type) -> Expr {
        self.clone()
    }
}

macro_rules! numbers_as_operands {
    ($($number:ty)*) => {$(
        impl Operand for $number {
            fn typed(self, ty: Type) -> Expr {
                Expr::int(ty, self)
            }
        }
    )*};
}
numbers_as_operands!(i32 u32 i64 i128);

macro_rules! named_operators {
    ($($method:ident $op:ident)*) => {
        impl Expr {$(
            pub fn $method(self, right: impl Operand) -> Self {
                self.with(BinaryOp::$op, right)
            }
        )*}
    };
}
named_operators!(below Lt at_most Le above Gt at_least Ge equals Eq differs Ne least Min greatest Max and And or Or);

macro_rules! overloaded_operators {
    ($($op:ident $method:ident)*) => {$(
        impl<R: Operand> std::ops::$op<R> for Expr {
            type Output = Expr;

            fn $method(self, right: R) -> Expr {
                self.with(BinaryOp::$op, right)
            }
        }

        impl<R: Operand> std::ops::$op<R> for &Expr {
            type Output = Expr;

            fn $method(self, right: R) -> Expr {
                self.clone().with(BinaryOp::$op, right)
            }
        }
    )*};
}
overloaded_operators!(Add add Sub sub Mul mul Div div Rem rem);

impl std::ops::Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        Expr::unary(UnaryOp::Neg, self)
    }
}

impl std::ops::Not for Expr {
    type Output = Expr;

    fn not(self) -> Expr {
        Expr::unary(UnaryOp::Not, self)
    }
}

impl Stmt {
    /// `if (condition) body`, which is no statement or the body itself when the condition is a constant.
    pub fn when(condition: Expr, body: Block) -> Block {
        match condition.as_int() {
            Some(0) => Block::new(),
            Some(_) => body,
            None if body.is_empty() => body,
            None => vec![Self::If(condition, body, Block::new())],
        }
    }

    /// `for (counter = start; counter < limit; counter += step) body`.
    pub fn counted(counter: VarId, [start, limit, step]: [Expr; 3], unroll: Unroll, body: Block) -> Self {
        let (descending, inclusive) = (false, false);
        Self::For(Box::new(For { source: None, counter, start, limit, step, descending, inclusive, unroll, body }))
    }

    pub fn effect(intrinsic: Intrinsic, arguments: impl Into<Vec<Expr>>) -> Self {
        Self::Effect(Expr::call(intrinsic, Type::Bool, arguments))
    }
}
