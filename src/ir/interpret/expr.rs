//! Expressions as closures. The common operations work on bits directly, and the others go through [`Value`].

use super::machine::{Bits, Machine};
use super::{Event, Fault, Translator};
use crate::ir::{Access, BinaryOp, Expr, Intrinsic, Type, Value, VarId};

pub(super) type Computation = Box<dyn Fn(&mut Machine) -> Bits>;

pub(super) fn bits(value: Value) -> Bits {
    if value.ty().is_float() { value.as_float().to_bits() } else { value.as_int().unwrap_or(i64::MIN.into()) as Bits }
}

pub(super) fn value(ty: Type, bits: Bits) -> Value {
    if ty.is_float() { Value::float(ty, f64::from_bits(bits)) } else { Value::int(ty, (bits as i64).into()) }
}

impl Translator<'_> {
    pub(super) fn expr(self, expr: &Expr) -> Computation {
        match *expr {
            Expr::Const(value) => {
                let bits = bits(value);
                Box::new(move |_| bits)
            }
            Expr::Var(var, _) if self.is_observed => Box::new(move |machine| {
                machine.tell(Event::Read(var, 0));
                machine.scalars[var.0 as usize]
            }),
            Expr::Var(var, _) => Box::new(move |machine| machine.scalars[var.0 as usize]),
            Expr::Length(array) => Box::new(move |machine| machine.arrays[array.0 as usize].extents[0] as Bits),
            Expr::Load(ref access) => {
                let (array, ty, locate) = (access.array, access.ty, self.locate(access));
                Box::new(move |machine| {
                    let Some(index) = locate(machine) else { return 0 };
                    machine.tell(Event::Read(array, index));
                    machine.arrays[array.0 as usize].load(ty, index)
                })
            }
            Expr::Unary(op, ref operand) => {
                let (ty, operand) = (operand.ty(), self.expr(operand));
                Box::new(move |machine| bits(value(ty, operand(machine)).unary(op)))
            }
            Expr::Binary(op, ref a, ref b) => self.binary(op, [a.ty(), b.ty()], self.expr(a), self.expr(b)),
            Expr::Select(ref condition, ref a, ref b) => {
                let (condition, a, b) = (self.expr(condition), self.expr(a), self.expr(b));
                Box::new(move |machine| if condition(machine) != 0 { a(machine) } else { b(machine) })
            }
            Expr::Cast(to, ref operand) if to.holds(operand.ty()) => self.expr(operand),
            Expr::Cast(to, ref operand) => {
                let (from, operand) = (operand.ty(), self.expr(operand));
                Box::new(move |machine| bits(value(from, operand(machine)).cast(to)))
            }
            Expr::Math(function, _, ref arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|argument| (argument.ty(), self.expr(argument))).collect();
                Box::new(move |machine| {
                    let mut values = [Value::bool(false); 3];
                    for (slot, (ty, argument)) in values.iter_mut().zip(&arguments) {
                        *slot = value(*ty, argument(machine));
                    }
                    bits(function.evaluate(&values[..arguments.len()]))
                })
            }
            Expr::Intrinsic(Intrinsic::Fitting, ty, ref value) => self.expr(&value[0].modular(ty)),
            Expr::Intrinsic(..) | Expr::Address(_) => Box::new(|machine| {
                machine.stop = Some(Fault::Refused("the interpreter cannot run a kernel's intrinsics".into()));
                0
            }),
        }
    }

    fn binary(self, op: BinaryOp, [ty, right_ty]: [Type; 2], a: Computation, b: Computation) -> Computation {
        use BinaryOp::*;
        use Type::{F32, F64, I32, I64, U32, U64};
        macro_rules! direct {
            (|$x:ident, $y:ident: $read:path| $result:expr) => {
                Box::new(move |machine| {
                    let ($x, $y) = ($read(a(machine)), $read(b(machine)));
                    $result as Bits
                })
            };
        }
        let single = |wide: f64| f64::from(wide as f32).to_bits();
        match (op, ty) {
            (And, _) => Box::new(move |machine| if a(machine) != 0 { b(machine) } else { 0 }),
            (Or, _) => Box::new(move |machine| if a(machine) != 0 { 1 } else { b(machine) }),
            (Add, I32) => direct!(|x, y: Bits::cast_signed| x.wrapping_add(y) as i32),
            (Sub, I32) => direct!(|x, y: Bits::cast_signed| x.wrapping_sub(y) as i32),
            (Mul, I32) => direct!(|x, y: Bits::cast_signed| x.wrapping_mul(y) as i32),
            (Add, I64 | U64) => direct!(|x, y: Bits::cast_signed| x.wrapping_add(y)),
            (Sub, I64 | U64) => direct!(|x, y: Bits::cast_signed| x.wrapping_sub(y)),
            (Mul, I64 | U64) => direct!(|x, y: Bits::cast_signed| x.wrapping_mul(y)),
            (Lt, I32 | U32 | I64) => direct!(|x, y: Bits::cast_signed| x < y),
            (Le, I32 | U32 | I64) => direct!(|x, y: Bits::cast_signed| x <= y),
            (Gt, I32 | U32 | I64) => direct!(|x, y: Bits::cast_signed| x > y),
            (Eq, I32 | U32 | I64) => direct!(|x, y: Bits::cast_signed| x == y),
            (Add, F32) => direct!(|x, y: f64::from_bits| single(x + y)),
            (Sub, F32) => direct!(|x, y: f64::from_bits| single(x - y)),
            (Mul, F32) => direct!(|x, y: f64::from_bits| single(x * y)),
            (Add, F64) => direct!(|x, y: f64::from_bits| (x + y).to_bits()),
            (Sub, F64) => direct!(|x, y: f64::from_bits| (x - y).to_bits()),
            (Mul, F64) => direct!(|x, y: f64::from_bits| (x * y).to_bits()),
            _ => {
                let place = self.place;
                Box::new(move |machine| match value(ty, a(machine)).binary(op, value(right_ty, b(machine))) {
                    Some(result) => bits(result),
                    None => {
                        machine.stop.get_or_insert(Fault::DivisionByZero(place));
                        0
                    }
                })
            }
        }
    }

    /// Finds an element's row-major index, or notes that it is out of range.
    pub(super) fn locate(self, access: &Access) -> impl Fn(&mut Machine) -> Option<usize> + use<> {
        let (array, within) = (access.array, self.at(access.site.span));
        let subscripts: Vec<_> = access.subscripts.iter().map(|subscript| within.expr(&subscript.widened())).collect();
        let span = within.place;
        move |machine| {
            let mut index = 0usize;
            for (dimension, subscript) in subscripts.iter().enumerate() {
                let subscript = subscript(machine) as i64;
                let extent = machine.arrays[array.0 as usize].extents[dimension];
                if subscript < 0 || subscript >= extent {
                    machine.first_skipped.get_or_insert(Fault::OutOfRange {
                        array,
                        span,
                        dimension,
                        subscript,
                        extent,
                    });
                    return None;
                }
                // This wraps only on the way to an inner extent of 0.
                index = index.wrapping_mul(extent as usize).wrapping_add(subscript as usize);
            }
            Some(index)
        }
    }

    pub(super) fn extents(self, array: VarId) -> Vec<Computation> {
        let variable = &self.function.vars[array];
        variable.extents.iter().map(|extent| self.at(variable.span).expr(&extent.widened())).collect()
    }
}
