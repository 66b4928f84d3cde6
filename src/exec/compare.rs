//! Whether two runs agree.

use super::array::{Array, value_text};
use crate::ir::Type;

/// Describes the first element at which the arrays differ. Integers must be equal. Floats may differ by `tolerance`
/// times the sum of the expected magnitude and the typical one, since a regrouped sum may cancel to almost nothing.
/// Denormals are all alike, since a product that underflows may stick at any of them, or reach zero when regrouped.
pub fn first_difference(name: &str, got: &Array, expected: &Array, tolerance: Option<f64>) -> Option<String> {
    if got.bytes == expected.bytes {
        return None;
    }
    let tolerance = tolerance.unwrap_or(if expected.ty == Type::F32 { 1e-4 } else { 1e-10 });
    let typical = typical_magnitude(expected);
    let least_normal = if expected.ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let differs = |&index: &usize| {
        let (a, b) = (got.get(index), expected.get(index));
        let (x, y) = (a.as_float(), b.as_float());
        let is_close =
            (x.is_nan() && y.is_nan()) || (y.is_finite() && (x - y).abs() <= tolerance * (y.abs() + typical));
        let have_underflowed = tolerance > 0.0 && x.abs() <= least_normal && y.abs() <= least_normal;
        a != b && !(expected.ty.is_float() && (is_close || have_underflowed))
    };
    let mut differing = (0..expected.len()).filter(differs);
    let first = differing.next()?;
    let [value, right] = [got, expected].map(|array| value_text(array.get(first)));
    let (at, count) = (expected.subscripts(first), 1 + differing.count());
    Some(format!("{name}{at} is {value} instead of {right} ({count} of {} elements differ)", expected.len()))
}

/// The median magnitude of a sample of the finite elements.
fn typical_magnitude(array: &Array) -> f64 {
    let sample = (0..array.len()).step_by((array.len() / 10_000) | 1).map(|index| array.get(index).as_float().abs());
    let mut magnitudes: Vec<_> = sample.filter(|magnitude| magnitude.is_finite()).collect();
    magnitudes.sort_by(f64::total_cmp);
    magnitudes.get(magnitudes.len() / 2).copied().unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Value;

    fn difference(ty: Type, got: [f64; 4], expected: [f64; 4]) -> Option<String> {
        let [got, expected] = [got, expected].map(|numbers| {
            let mut array = Array::zeros(ty, vec![2, 2]).unwrap();
            (0..4).for_each(|index| array.set(index, Value::float(ty, numbers[index])));
            array
        });
        first_difference("A", &got, &expected, None)
    }

    #[test]
    fn integers_must_be_equal() {
        let text = difference(Type::I32, [1e9, 2.0, 1e9, 5.0], [1e9, 2.0, 1e9 + 1.0, 4.0]).unwrap();
        assert_eq!(text, "A[1][0] is 1000000000 instead of 1000000001 (2 of 4 elements differ)");
    }

    #[test]
    fn floats_must_be_close() {
        let (nan, infinity) = (f64::NAN, f64::INFINITY);
        assert_eq!(difference(Type::F32, [1.00001, 1e-6, -nan, infinity], [1.0, 0.0, nan, infinity]), None);
        for (got, expected) in [(1.001, 1.0), (nan, 1.0), (1.0, nan), (1.0, infinity), (infinity, 1.0)] {
            assert!(difference(Type::F32, [got, 1.0, 1.0, 1.0], [expected, 1.0, 1.0, 1.0]).is_some());
        }
    }
}
