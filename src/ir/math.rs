//! The functions of `<math.h>` and `abs`.

/// A library function. Its precision is the type of its first argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MathFn {
    /// Of an `I32` or an `I64`.
    Abs,
    Fabs,
    Fmin,
    Fmax,
    Sqrt,
    Rsqrt,
    Floor,
    Ceil,
    Exp,
    Log,
    Pow,
    Sin,
    Cos,
}

impl MathFn {
    /// The name of the `double` form. The `float` form adds an `f`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Abs => "abs",
            Self::Fabs => "fabs",
            Self::Fmin => "fmin",
            Self::Fmax => "fmax",
            Self::Sqrt => "sqrt",
            Self::Rsqrt => "rsqrt",
            Self::Floor => "floor",
            Self::Ceil => "ceil",
            Self::Exp => "exp",
            Self::Log => "log",
            Self::Pow => "pow",
            Self::Sin => "sin",
            Self::Cos => "cos",
        }
    }

    /// Whether a host plan may call it. C++ and Rust both have these.
    pub fn runs_on_host(self) -> bool {
        use MathFn::*;
        matches!(self, Abs | Fabs | Fmin | Fmax | Sqrt | Floor | Ceil | Exp | Log | Pow | Sin | Cos)
    }
}
