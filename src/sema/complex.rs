//! Complex numbers, as pairs of real ones.
//!
//! As with gcc's `-fcx-fortran-rules`, a product or quotient that comes out as NaN is not turned into an infinity.

use super::arithmetic::common_type;
use super::checker::Checker;
use super::expression::Operand;
use super::library::math;
use crate::diagnostics::{Checked, Span};
use crate::ir::{BinaryOp, Expr, MathFn, Type, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum ComplexFn {
    Real,
    Imaginary,
    Conjugate,
    Abs,
    Arg,
    Exp,
    Log,
    Sqrt,
    Sin,
    Cos,
    Sinh,
    Cosh,
    Pow,
    /// `CMPLX`.
    Make,
}

/// By the names of the `double` forms.
pub const FUNCTIONS: [(&str, ComplexFn); 13] = [
    ("creal", ComplexFn::Real),
    ("cimag", ComplexFn::Imaginary),
    ("conj", ComplexFn::Conjugate),
    ("cabs", ComplexFn::Abs),
    ("carg", ComplexFn::Arg),
    ("cexp", ComplexFn::Exp),
    ("clog", ComplexFn::Log),
    ("csqrt", ComplexFn::Sqrt),
    ("csin", ComplexFn::Sin),
    ("ccos", ComplexFn::Cos),
    ("csinh", ComplexFn::Sinh),
    ("ccosh", ComplexFn::Cosh),
    ("cpow", ComplexFn::Pow),
];

/// A real number has no imaginary part, which is not the same as a zero one.
type Parts = (Expr, Option<Expr>);

impl Checker<'_> {
    fn parts(&mut self, value: Operand, span: Span) -> Checked<Parts> {
        match value {
            Operand::Complex(real, imaginary) => Ok((real, Some(imaginary))),
            other => Ok((self.number(other, span)?, None)),
        }
    }

    /// A part in a form that is cheap to repeat.
    fn shared(&mut self, part: Expr, span: Span) -> Expr {
        if matches!(part, Expr::Load(_)) && part.node_count() <= 12 { part } else { self.saved("part", part, span) }
    }

    pub fn complex_operation(&mut self, op: BinaryOp, left: Operand, right: Operand, span: Span) -> Checked<Operand> {
        use BinaryOp::*;
        let ((a, b), (c, d)) = (self.parts(left, span)?, self.parts(right, span)?);
        let ty = common_type(a.ty(), c.ty());
        let (a, b, c, d) = (a.cast(ty), b.map(|it| it.cast(ty)), c.cast(ty), d.map(|it| it.cast(ty)));
        let zero = || Expr::int(ty, 0);
        let (real, imaginary) = match (op, b, d) {
            (Eq | Ne, b, d) => {
                let is_equal = a.equals(c).and(b.unwrap_or(zero()).equals(d.unwrap_or(zero())));
                return Ok(Operand::Value(if op == Eq { is_equal } else { !is_equal }.cast(Type::I32)));
            }
            (Add | Sub, Some(b), Some(d)) => (Expr::binary(op, a, c), Expr::binary(op, b, d)),
            (Add | Sub, Some(b), None) => (Expr::binary(op, a, c), b),
            (Add | Sub, None, Some(d)) => (Expr::binary(op, a, c), if op == Sub { -d } else { d }),
            (Mul | Div, Some(b), None) => {
                let c = self.shared(c, span);
                (Expr::binary(op, a, c.clone()), Expr::binary(op, b, c))
            }
            (Mul, None, Some(d)) => {
                let a = self.shared(a, span);
                (&a * c, a * d)
            }
            (Mul, Some(b), Some(d)) => self.product([a, b, c, d], span),
            (Div, b, Some(d)) => self.quotient([a, b.unwrap_or(zero()), c, d], span),
            _ => return self.error(span, format!("`{}` cannot be used on a complex number", op.symbol())),
        };
        Ok(Operand::Complex(real, imaginary))
    }

    fn product(&mut self, parts: [Expr; 4], span: Span) -> (Expr, Expr) {
        let [a, b, c, d] = parts.map(|part| self.shared(part, span));
        (&a * &c - &b * &d, a * d + b * c)
    }

    /// As libgcc: `float`s in `double`, and `double`s by Smith's method, so that no square overflows.
    fn quotient(&mut self, parts: [Expr; 4], span: Span) -> (Expr, Expr) {
        let ty = parts[0].ty();
        let [a, b, c, d] = parts.map(|part| self.shared(part.cast(Type::F64), span));
        if ty == Type::F32 {
            let square = self.saved("square", &c * &c + &d * &d, span);
            return (((&a * &c + &b * &d) / &square).cast(ty), ((b * c - a * d) / square).cast(ty));
        }
        let is_steep =
            self.saved("is_steep", math(MathFn::Fabs, [c.clone()]).below(math(MathFn::Fabs, [d.clone()])), span);
        let pick = |steep: Expr, flat: Expr| is_steep.clone().select(steep, flat);
        let ratio = self.saved("ratio", pick(c.clone(), d.clone()) / pick(d.clone(), c.clone()), span);
        let scale = self.saved("scale", pick(&c * &ratio + &d, &d * &ratio + &c), span);
        (pick(&a * &ratio + &b, &b * &ratio + &a) / &scale, pick(&b * &ratio - &a, b - a * ratio) / scale)
    }

    pub fn complex_function(
        &mut self,
        function: ComplexFn,
        ty: Option<Type>,
        arguments: Vec<Operand>,
        span: Span,
    ) -> Checked<Operand> {
        let mut values = Vec::new();
        for argument in arguments {
            let (real, imaginary) = self.parts(argument, span)?;
            let ty = ty.unwrap_or(real.ty().max(Type::F32));
            values.push([real.cast(ty), imaginary.map_or(Expr::int(ty, 0), |it| it.cast(ty))]);
        }
        let [x, y] = values[0].clone();
        let (real, imaginary) = match function {
            ComplexFn::Real => return Ok(Operand::Value(x)),
            ComplexFn::Imaginary => return Ok(Operand::Value(y)),
            ComplexFn::Abs => return Ok(Operand::Value(math(MathFn::Hypot, [x, y]))),
            ComplexFn::Arg => return Ok(Operand::Value(math(MathFn::Atan2, [y, x]))),
            ComplexFn::Conjugate => (x, -y),
            ComplexFn::Make => (x.clone(), values[1][0].clone().cast(x.ty())),
            ComplexFn::Pow => {
                let (size, angle) = self.transcendental(ComplexFn::Log, [x.clone(), y.clone()], span);
                let [c, d] = values.remove(1);
                let (a, b) = self.product([c, d, size, angle], span);
                let (real, imaginary) = self.transcendental(ComplexFn::Exp, [a, b], span);
                let is_zero = self.saved("is_zero", x.clone().equals(0).and(y.equals(0)), span);
                let or_zero = |part| is_zero.clone().select(Expr::int(x.ty(), 0), part);
                (or_zero(real), or_zero(imaginary))
            }
            _ => self.transcendental(function, [x, y], span),
        };
        Ok(Operand::Complex(real, imaginary))
    }

    fn transcendental(&mut self, function: ComplexFn, parts: [Expr; 2], span: Span) -> (Expr, Expr) {
        use MathFn::*;
        let [x, y] = parts.map(|part| self.shared(part, span));
        let of = |function, part: &Expr| math(function, [part.clone()]);
        let size = || math(Hypot, [x.clone(), y.clone()]);
        match function {
            ComplexFn::Log => (of(Log, &size()), math(Atan2, [y.clone(), x.clone()])),
            ComplexFn::Sin => (of(Sin, &x) * of(Cosh, &y), of(Cos, &x) * of(Sinh, &y)),
            ComplexFn::Cos => (of(Cos, &x) * of(Cosh, &y), -(of(Sin, &x) * of(Sinh, &y))),
            ComplexFn::Sinh => (of(Sinh, &x) * of(Cos, &y), of(Cosh, &x) * of(Sin, &y)),
            ComplexFn::Cosh => (of(Cosh, &x) * of(Cos, &y), of(Sinh, &x) * of(Sin, &y)),
            ComplexFn::Sqrt => {
                let half = Expr::Const(Value::float(x.ty(), 0.5));
                let larger = self.saved("root", of(Sqrt, &((size() + of(Fabs, &x)) * &half)), span);
                let smaller = larger.clone().equals(0).select(larger.clone(), of(Fabs, &y) * half / &larger);
                let smaller = self.saved("root", smaller, span);
                let pick = |right: &Expr, left: &Expr| x.clone().at_least(0).select(right.clone(), left.clone());
                (pick(&larger, &smaller), math(Copysign, [pick(&smaller, &larger), y.clone()]))
            }
            _ => {
                let scale = self.saved("scale", of(Exp, &x), span);
                (&scale * of(Cos, &y), scale * of(Sin, &y))
            }
        }
    }
}
