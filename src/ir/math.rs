//! The functions of `<math.h>` and `abs`.
//!
//! `sema` writes the others, such as `isnan`, `lround` and `modf`, in terms of these.

use super::{Type, Value};

/// Defines [`MathFn`] from rows of `Variant "name" (parameters) float form, double form;`.
///
/// Rust's own methods call the host's C library, as a program built by gcc does. `libm` has the rest.
macro_rules! math_functions {
    ($($variant:ident $name:literal ($($parameter:ident)*) $float:expr, $double:expr;)*) => {
        /// A library function. Its precision is the type of its first argument.
        ///
        /// The other arguments and the result have that type too, but `Ldexp` takes its exponent as an `I32`, and
        /// `Ilogb` returns an `I32`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum MathFn {
            /// Of an `I32` or an `I64`.
            Abs,
            $($variant,)*
        }

        impl MathFn {
            pub const ALL: &[Self] = &[Self::Abs, $(Self::$variant,)*];

            /// The name of the `double` form. The `float` form adds an `f`.
            pub fn name(self) -> &'static str {
                match self {
                    Self::Abs => "abs",
                    $(Self::$variant => $name,)*
                }
            }

            pub fn arity(self) -> usize {
                match self {
                    Self::Abs => 1,
                    $(Self::$variant => [$(stringify!($parameter)),*].len(),)*
                }
            }

            /// The result for arguments of the right number and types.
            pub fn evaluate(self, arguments: &[Value]) -> Value {
                let ty = arguments[0].ty();
                let mut numbers = arguments.iter().map(|argument| argument.as_float());
                match self {
                    Self::Abs => Value::int(ty, arguments[0].as_int().map_or(i128::MAX, i128::abs)),
                    $(Self::$variant => {
                        $(let $parameter = numbers.next().unwrap_or_default();)*
                        let result = match ty {
                            Type::F32 => f64::from($float($($parameter as _),*)),
                            _ => f64::from($double($($parameter as _),*)),
                        };
                        Value::float(self.result(ty), result)
                    })*
                }
            }
        }
    };
}

math_functions! {
    Fabs "fabs" (x) f32::abs, f64::abs;
    Fmin "fmin" (x y) f32::min, f64::min;
    Fmax "fmax" (x y) f32::max, f64::max;
    Fdim "fdim" (x y) libm::fdimf, libm::fdim;
    Fma "fma" (x y z) f32::mul_add, f64::mul_add;
    Fmod "fmod" (x y) libm::fmodf, libm::fmod;
    Remainder "remainder" (x y) libm::remainderf, libm::remainder;
    Copysign "copysign" (x y) f32::copysign, f64::copysign;
    Nextafter "nextafter" (x y) libm::nextafterf, libm::nextafter;
    Sqrt "sqrt" (x) f32::sqrt, f64::sqrt;
    Rsqrt "rsqrt" (x) (|x: f32| x.sqrt().recip()), (|x: f64| x.sqrt().recip());
    Cbrt "cbrt" (x) f32::cbrt, f64::cbrt;
    Hypot "hypot" (x y) f32::hypot, f64::hypot;
    Floor "floor" (x) f32::floor, f64::floor;
    Ceil "ceil" (x) f32::ceil, f64::ceil;
    Trunc "trunc" (x) f32::trunc, f64::trunc;
    Round "round" (x) f32::round, f64::round;
    Rint "rint" (x) f32::round_ties_even, f64::round_ties_even;
    Exp "exp" (x) f32::exp, f64::exp;
    Exp2 "exp2" (x) f32::exp2, f64::exp2;
    Expm1 "expm1" (x) f32::exp_m1, f64::exp_m1;
    Ldexp "ldexp" (x exponent) libm::ldexpf, libm::ldexp;
    Log "log" (x) f32::ln, f64::ln;
    Log2 "log2" (x) f32::log2, f64::log2;
    Log10 "log10" (x) f32::log10, f64::log10;
    Log1p "log1p" (x) f32::ln_1p, f64::ln_1p;
    Logb "logb" (x) logb, logb;
    Ilogb "ilogb" (x) libm::ilogbf, libm::ilogb;
    Pow "pow" (x y) f32::powf, f64::powf;
    Sin "sin" (x) f32::sin, f64::sin;
    Cos "cos" (x) f32::cos, f64::cos;
    Tan "tan" (x) f32::tan, f64::tan;
    Asin "asin" (x) f32::asin, f64::asin;
    Acos "acos" (x) f32::acos, f64::acos;
    Atan "atan" (x) f32::atan, f64::atan;
    Atan2 "atan2" (y x) f32::atan2, f64::atan2;
    Sinh "sinh" (x) f32::sinh, f64::sinh;
    Cosh "cosh" (x) f32::cosh, f64::cosh;
    Tanh "tanh" (x) f32::tanh, f64::tanh;
    Asinh "asinh" (x) libm::asinhf, libm::asinh;
    Acosh "acosh" (x) libm::acoshf, libm::acosh;
    Atanh "atanh" (x) libm::atanhf, libm::atanh;
    Erf "erf" (x) libm::erff, libm::erf;
    Erfc "erfc" (x) libm::erfcf, libm::erfc;
    Lgamma "lgamma" (x) libm::lgammaf, libm::lgamma;
    Tgamma "tgamma" (x) libm::tgammaf, libm::tgamma;
    J0 "j0" (x) libm::j0f, libm::j0;
    J1 "j1" (x) libm::j1f, libm::j1;
    Y0 "y0" (x) libm::y0f, libm::y0;
    Y1 "y1" (x) libm::y1f, libm::y1;
}

fn logb(x: f64) -> f64 {
    if x.is_finite() && x != 0.0 { libm::ilogb(x).into() } else { x.abs().ln() }
}

impl MathFn {
    /// The type of the argument at `index`.
    pub fn parameter(self, index: usize, precision: Type) -> Type {
        if self == Self::Ldexp && index == 1 { Type::I32 } else { precision }
    }

    pub fn result(self, precision: Type) -> Type {
        if self == Self::Ilogb { Type::I32 } else { precision }
    }

    /// The C name of the form with this precision.
    pub fn c_name(self, precision: Type) -> String {
        match precision {
            Type::F32 => format!("{}f", self.name()),
            Type::I64 | Type::Size => format!("ll{}", self.name()),
            _ => self.name().into(),
        }
    }

    /// Whether a host plan may call it. C++ and Rust both have these.
    pub fn runs_on_host(self) -> bool {
        use MathFn::*;
        matches!(self, Abs | Fabs | Fmin | Fmax | Sqrt | Floor | Ceil | Exp | Log | Pow | Sin | Cos)
    }
}
