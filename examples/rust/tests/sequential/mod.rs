//! What the C functions compute, written again in Rust.

/// An array of zeros after `fill4`.
pub fn fill4([a, b, c, d, x, y, z]: [usize; 7]) -> Vec<f32> {
    let is_filled = |at: usize| at / (x * y * z) < a && at / (y * z) % x < b && at / z % y < c && at % z < d;
    (0..a * x * y * z).map(|at| f32::from(is_filled(at))).collect()
}

/// The solutions, one after another.
pub fn search5(n: i32, target: i32) -> Vec<i32> {
    let digits = |index: i32| [4, 3, 2, 1, 0].map(|place| index / (n + 1).pow(place) % (n + 1));
    let solves = |&[a, b, c, d, e]: &[i32; 5]| a * a * b - c * d * e + 7 * (b ^ e) + c == target;
    (0..(n + 1).pow(5)).map(digits).filter(solves).flatten().collect()
}
