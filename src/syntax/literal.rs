//! The values of number, character and string literals.

use super::ast::ExprKind;
use crate::ir::{Type, Value};

/// A number with any of gcc's suffixes.
pub fn any_number(text: &str, int_type: Type) -> Result<ExprKind, String> {
    let lower = text.to_ascii_lowercase();
    let real = lower.replacen(['i', 'j'], "", 1);
    let is_float = real.contains(['.', if real.starts_with("0x") { 'p' } else { 'e' }]);
    let suffixes = [("f32", "f"), ("f64", ""), ("f16", "f"), ("l", ""), ("f128", ""), ("q", "")];
    let found =
        suffixes.iter().find_map(|&(suffix, plain)| Some((real.strip_suffix(suffix)?.to_owned() + plain, suffix)));
    let (plain, suffix) = found.filter(|_| is_float).unwrap_or((real.clone(), ""));
    let value = number(&plain, int_type).map_err(|reason| reason.replacen(&plain, text, 1))?;
    Ok(match suffix {
        "l" | "f128" | "q" if real == lower => ExprKind::LongDouble(value.as_float()),
        "f16" => ExprKind::Constant(Value::float(Type::F32, half::f16::from_f64(value.as_float()).to_f64())),
        _ if real != lower && is_float => ExprKind::Imaginary(value),
        _ if real != lower => ExprKind::Imaginary(value.cast(Type::F64)),
        _ => ExprKind::Constant(value),
    })
}

/// `int_type` is the narrowest type that an integer may get: `int` in code, and `long` in an `#if`.
fn number(text: &str, int_type: Type) -> Result<Value, String> {
    let lower = text.to_ascii_lowercase();
    let (radix, rest) = match lower.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0b", rest)) => (2, rest),
        _ => (10, lower.as_str()),
    };
    let invalid = || format!("`{text}` is not a valid number");
    if rest.contains(['.', if radix == 16 { 'p' } else { 'e' }]) {
        let (digits, ty) = rest.strip_suffix('f').map_or((rest, Type::F64), |digits| (digits, Type::F32));
        let value = match (radix, ty) {
            (10, Type::F32) => digits.parse::<f32>().ok().map(f64::from),
            (10, _) => digits.parse().ok(),
            (16, _) => hexadecimal_float(digits, ty),
            _ => None,
        };
        return value.map(|value| Value::float(ty, value)).ok_or_else(invalid);
    }

    let (digits, suffix) = rest.split_at(rest.find(|c: char| !c.is_digit(radix)).unwrap_or(rest.len()));
    let radix = if radix == 10 && digits.starts_with('0') { 8 } else { radix };
    let is_suffix = ["", "u", "l", "ll", "ul", "lu", "ull", "llu"].contains(&suffix);
    if !is_suffix || digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(invalid());
    }
    let value = i128::from_str_radix(digits, radix).unwrap_or(i128::MAX);
    let least_bits = if suffix.contains('l') { 64 } else { int_type.bits() };
    let is_allowed = |ty: Type| match ty.is_signed_integer() {
        true => !suffix.contains('u'),
        false => suffix.contains('u') || radix != 10,
    };
    [Type::I32, Type::U32, Type::I64, Type::U64]
        .into_iter()
        .find(|&ty| is_allowed(ty) && ty.bits() >= least_bits && value <= ty.range().1)
        .map(|ty| Value::int(ty, value))
        .ok_or_else(|| match value <= Type::U64.range().1 {
            true => format!("`{text}` is too large for a signed integer: add the suffix `u`"),
            false => format!("`{text}` is too large for any integer type"),
        })
}

fn hexadecimal_float(text: &str, ty: Type) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if mantissa >> 100 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Of the digits that do not fit, rounding needs to know only whether any is not zero.
            (mantissa, exponent) = (mantissa | u128::from(digit != 0), exponent + 4);
        }
    }
    let rounded = if ty == Type::F32 { f64::from(mantissa as f32) } else { mantissa as f64 };
    (whole.len() + fraction.len() > 0).then(|| libm::ldexp(rounded, exponent.clamp(-9999, 9999) as i32))
}

pub fn character(text: &str) -> Result<Value, String> {
    match *bytes(text)? {
        [] => Err("this character constant is empty".into()),
        [byte] => Ok(Value::int(Type::I32, (byte as i8).into())),
        ref several => Ok(Value::int(Type::I32, several.iter().fold(0, |value, &byte| value << 8 | i128::from(byte)))),
    }
}

/// What stands between the quotes, with its escapes decoded.
pub fn bytes(text: &str) -> Result<Vec<u8>, String> {
    let Some(mut rest) = text.strip_prefix(['\'', '"']).map(|rest| &rest[..rest.len() - 1]) else {
        return Err("wide characters are not supported: write their codes as numbers".into());
    };
    if let Some(other) = rest.chars().find(|c| !c.is_ascii()) {
        return Err(format!("the bytes of `{other}` depend on the file's encoding: write them as `\\x` escapes"));
    }
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let (byte, length) = escape(escaped).ok_or("this literal has an escape that stands for no byte")?;
        bytes.extend(plain.bytes().chain([byte]));
        rest = &escaped[length..];
    }
    bytes.extend(rest.bytes());
    Ok(bytes)
}

/// The byte that the text after a backslash stands for, and how much of the text that takes.
fn escape(text: &str) -> Option<(u8, usize)> {
    let number = |skip: usize, radix, most| {
        let end = skip + text[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        Some((u8::from_str_radix(&text[skip..end], radix).ok()?, end))
    };
    let byte = match text.bytes().next()? {
        b'0'..=b'7' => return number(0, 8, 3),
        b'x' => return number(1, 16, usize::MAX),
        b'a' => 7,
        b'b' => 8,
        b't' => 9,
        b'n' => 10,
        b'v' => 11,
        b'f' => 12,
        b'r' => 13,
        b'e' => 27,
        itself @ (b'\\' | b'\'' | b'"' | b'?') => itself,
        _ => return None,
    };
    Some((byte, 1))
}
