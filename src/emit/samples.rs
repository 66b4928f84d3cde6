//! Random host expressions with their values, on which the printers of other languages are tested.

use crate::ir::{BinaryOp, Expr, Intrinsic, MathFn, Type, UnaryOp, Value};
use BinaryOp::*;
use Type::*;

const TYPES: [Type; 12] = [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, Size];
const NUMBERS: [i128; 12] = [0, 1, -1, 2, 7, -9, 33, 200, -40000, 1 << 31, (1 << 63) - 1, 1 << 63];
const FLOATS: [f64; 8] = [0.0, 0.1, -2.5, 3.0, 1e10, 3e38, f64::INFINITY, f64::NAN];

/// Conditions that are true, each of which compares an unfolded expression with its value.
pub fn true_conditions() -> Vec<Expr> {
    let mut random = Random(1);
    let samples = std::iter::repeat_with(|| {
        let ty = random.pick(&TYPES);
        let depth = random.pick(&[1, 1, 2, 3]);
        random.sample(ty, depth)
    });
    let compare = |op, a, b| Expr::Binary(op, Box::new(a), Box::new(b));
    let condition = |(expr, value): (Expr, Value)| match value.ty() {
        Size => compare(Eq, Expr::Cast(I64, Box::new(expr)), Expr::Const(value.cast(I64))),
        _ if value.as_float().is_nan() => compare(Ne, expr.clone(), expr),
        _ => compare(Eq, expr, Expr::Const(value)),
    };
    samples.flatten().take(3000).map(condition).collect()
}

struct Random(u64);

impl Random {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        choices[(self.0 >> 33) as usize % choices.len()]
    }

    /// There is none where C defines no result.
    fn sample(&mut self, ty: Type, depth: u32) -> Option<(Expr, Value)> {
        let Some(depth) = depth.checked_sub(1) else {
            let value =
                if ty.is_float() { Value::float(ty, self.pick(&FLOATS)) } else { Value::int(ty, self.pick(&NUMBERS)) };
            return Some((Expr::Const(value), value));
        };
        let promoted = TYPES.map(|ty| if ty == Bool { ty } else { ty.promoted() });
        match self.pick(if promoted.contains(&ty) { &[0, 1, 2, 3, 4, 4, 4, 4, 4] } else { &[0, 0, 1] }) {
            0 => {
                let from = self.pick(&TYPES);
                let (operand, value) = self.sample(from, depth)?;
                let fits = ty.is_float() || ty == Bool || from.is_integer() || value.as_float().abs() < 1e18;
                fits.then(|| (Expr::Cast(ty, Box::new(operand)), value.cast(ty)))
            }
            1 => {
                let ((test, holds), a, b) =
                    (self.sample(Bool, depth)?, self.sample(ty, depth)?, self.sample(ty, depth)?);
                Some((Expr::Select(test.into(), a.0.into(), b.0.into()), if holds.is_true() { a.1 } else { b.1 }))
            }
            2 => self.call(ty, depth),
            3 => {
                let op = match ty {
                    Bool => UnaryOp::Not,
                    F32 | F64 | Size => UnaryOp::Neg,
                    _ => self.pick(&[UnaryOp::Neg, UnaryOp::BitNot]),
                };
                let (operand, value) = self.sample(ty, depth)?;
                Some((Expr::Unary(op, operand.into()), value.unary(op)))
            }
            _ => {
                let op = self.pick(match ty {
                    Bool => &[And, Or, BitAnd, BitOr, BitXor, Lt, Le, Gt, Ge, Eq, Ne],
                    F32 | F64 => &[Add, Sub, Mul, Div],
                    _ => &[Add, Sub, Mul, Div, Rem, Shl, Shr, BitAnd, BitOr, BitXor, Min, Max],
                });
                let left = if op.is_comparison() { self.pick(&promoted) } else { ty };
                let right = if matches!(op, Shl | Shr) && ty != Size { self.pick(&[I32, U64]) } else { left };
                let (a, b) = (self.sample(left, depth)?, self.sample(right, depth)?);
                Some((Expr::Binary(op, a.0.into(), b.0.into()), a.1.binary(op, b.1)?))
            }
        }
    }

    fn call(&mut self, ty: Type, depth: u32) -> Option<(Expr, Value)> {
        let function = match ty {
            I32 | I64 => MathFn::Abs,
            F32 | F64 => self.pick(&Vec::from_iter(MathFn::ALL[1..].iter().copied().filter(|it| it.runs_on_host()))),
            Size => {
                let (operand, value) = self.sample(ty, depth)?;
                let power = value.as_int().map(|size| (size.max(1) as u128).next_power_of_two() as i128);
                let value = power.map_or(Value::INVALID_SIZE, |power| Value::int(ty, power));
                return Some((Expr::call(Intrinsic::PowerOfTwoAbove, ty, [operand]), value));
            }
            _ => return None,
        };
        let (arguments, values): (Vec<_>, Vec<_>) =
            (0..function.arity()).map(|_| self.sample(ty, depth)).collect::<Option<_>>()?;
        Some((Expr::Math(function, ty, arguments), function.evaluate(&values)))
    }
}
