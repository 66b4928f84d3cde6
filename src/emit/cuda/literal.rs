//! Constants, written so that they read back exactly.

use crate::ir::{Type, Value};

/// Where a literal stands, which decides how it may say infinity or NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Kernel,
    Host,
}

/// A literal of the value's own type. It is a primary or a prefix expression.
pub fn typed(value: Value, place: Place) -> String {
    let ty = value.ty();
    let Some(number) = value.as_int() else {
        return if ty == Type::Size { "lp::Size::invalid()".into() } else { float(value, place) };
    };
    match ty {
        Type::Bool => (number != 0).to_string(),
        // C has no negative literals, and the least value's opposite does not fit its type.
        Type::I32 if number == ty.range().0 => "(-2147483647 - 1)".into(),
        Type::I64 if number == ty.range().0 => "(-9223372036854775807LL - 1)".into(),
        Type::I32 => number.to_string(),
        Type::U32 => format!("{number}u"),
        Type::I64 => format!("{number}LL"),
        Type::U64 => format!("{number}ULL"),
        Type::Size => format!("lp::Size({})", converted(value, place)),
        _ => format!("({}){number}", ty.c_name()),
    }
}

/// A literal for a place that converts it to the value's type.
pub fn converted(value: Value, place: Place) -> String {
    match (value.as_int(), value.ty()) {
        (Some(number), ty) if ty != Type::Bool && number.abs() <= i32::MAX.into() => number.to_string(),
        (Some(number), Type::Size) => format!("{number}LL"),
        _ => typed(value, place),
    }
}

fn float(value: Value, place: Place) -> String {
    let (number, is_single) = (value.as_float(), value.ty() == Type::F32);
    match (number.is_finite(), place, is_single) {
        (true, _, true) => format!("{:?}f", number as f32),
        (true, _, false) => format!("{number:?}"),
        (false, Place::Kernel, true) => format!("__uint_as_float({:#x}u)", (number as f32).to_bits()),
        (false, Place::Kernel, false) => format!("__longlong_as_double((long long){:#x}ULL)", number.to_bits()),
        (false, Place::Host, _) => {
            let (sign, suffix) = (if number.is_sign_negative() { "-" } else { "" }, if is_single { "f" } else { "" });
            let call = if number.is_nan() { format!("nan{suffix}(\"0\")") } else { format!("huge_val{suffix}()") };
            format!("{sign}__builtin_{call}")
        }
    }
}
