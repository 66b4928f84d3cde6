//! The variables of a host plan during one call.

use crate::gpu::{Entry, Region, evaluate};
use crate::ir::{BinaryOp, Expr, Intrinsic, Type, Value, VarId};
use loopc_runtime::Error;
use loopc_runtime::internal::{self, Size};

/// A parameter's value, as the device sees it.
#[derive(Clone, Copy)]
pub enum Bound {
    Scalar(Value),
    Array { address: u64, rows: i64 },
}

/// Few of an entry's variables are the plan's, so only those that have been set take room or time.
pub struct Frame<'a> {
    pub entry: &'a Entry,
    /// The device's multiprocessors, and the threads that each of them holds.
    pub capacity: [Size; 2],
    /// By variable: its place in `values` counted from 1, or 0.
    places: Vec<u32>,
    /// A scalar's value, or an array's address.
    values: Vec<Value>,
    rows: Vec<(VarId, i64)>,
}

#[inline]
pub fn size(value: Value) -> Size {
    value.as_int().map_or(Size::INVALID, Size::new)
}

pub fn bits(value: Value) -> u64 {
    value.as_int().unwrap_or_default() as u64
}

impl<'a> Frame<'a> {
    pub fn new(entry: &'a Entry) -> Self {
        let (places, values) = (vec![0; entry.vars.ids().count()], Vec::with_capacity(60));
        Self { entry, capacity: [Size::INVALID; 2], places, values, rows: Vec::with_capacity(entry.params.len()) }
    }

    pub fn with_arguments(entry: &'a Entry, arguments: &[Bound]) -> Self {
        let mut frame = Self::new(entry);
        entry.params.iter().zip(arguments).for_each(|(param, argument)| frame.bind(param.var, *argument));
        frame
    }

    pub fn bind(&mut self, param: VarId, argument: Bound) {
        match argument {
            Bound::Scalar(value) => self.set(param, value),
            Bound::Array { address, rows } => {
                self.set_address(param, address);
                self.rows.push((param, rows));
            }
        }
    }

    #[inline]
    pub fn get(&self, var: VarId) -> Value {
        match self.places[var.0 as usize] {
            0 => Value::int(self.entry.vars[var].ty, 0),
            place => self.values[place as usize - 1],
        }
    }

    pub fn set(&mut self, var: VarId, value: Value) {
        match &mut self.places[var.0 as usize] {
            place @ 0 => {
                self.values.push(value);
                *place = self.values.len() as u32;
            }
            place => self.values[*place as usize - 1] = value,
        }
    }

    pub fn address(&self, array: VarId) -> u64 {
        bits(self.get(array))
    }

    pub fn set_address(&mut self, array: VarId, address: u64) {
        self.set(array, Value::int(Type::U64, address.into()));
    }

    pub fn value(&self, expr: &Expr) -> Result<Value, Error> {
        let value = match expr.ty() {
            // Its type is that of the elements.
            _ if matches!(expr, Expr::Address(_)) => self.general(expr),
            Type::Size => self.quick_size(expr).map(|size| Value::int(Type::Size, size.0.into())),
            Type::Bool => self.quick_truth(expr).map(Value::bool),
            _ => self.general(expr),
        };
        debug_assert_eq!(value, self.general(expr));
        value.ok_or(Error::DivisionByZero)
    }

    pub fn size(&self, expr: &Expr) -> Result<Size, Error> {
        self.value(expr).map(size)
    }

    pub fn holds(&self, condition: &Expr) -> Result<bool, Error> {
        self.value(condition).map(Value::is_true)
    }

    fn general(&self, expr: &Expr) -> Option<Value> {
        evaluate(expr, &|leaf| self.leaf(leaf))
    }

    /// Choosing among a band's kernels takes hundreds of operations on `Size`s. In the general way, which looks at each
    /// operand's type and works in 128 bits, they would cost more than the launch.
    #[inline(always)]
    fn quick_size(&self, expr: &Expr) -> Option<Size> {
        match expr {
            Expr::Const(value) => Some(size(*value)),
            Expr::Var(var, _) => Some(size(self.get(*var))),
            _ => self.quick_operation(expr),
        }
    }

    fn quick_operation(&self, expr: &Expr) -> Option<Size> {
        use BinaryOp::*;
        Some(match expr {
            Expr::Binary(op @ (Add | Sub | Mul | Div | Rem | Min | Max), a, b) => {
                let (a, b) = (self.quick_size(a)?, self.quick_size(b)?);
                match op {
                    Add => a + b,
                    Sub => a - b,
                    Mul => a * b,
                    Div => a / b,
                    Rem => a % b,
                    Min => a.min(b),
                    _ => a.max(b),
                }
            }
            Expr::Select(condition, a, b) => self.quick_size(if self.quick_truth(condition)? { a } else { b })?,
            Expr::Intrinsic(Intrinsic::PowerOfTwoAbove, _, of) => self.quick_size(&of[0])?.power_of_two_above(),
            Expr::Intrinsic(Intrinsic::Multiprocessors, ..) => self.capacity[0],
            _ => size(self.general(expr)?),
        })
    }

    fn quick_truth(&self, condition: &Expr) -> Option<bool> {
        use BinaryOp::*;
        Some(match condition {
            Expr::Binary(And, a, b) => self.quick_truth(a)? && self.quick_truth(b)?,
            Expr::Binary(Or, a, b) => self.quick_truth(a)? || self.quick_truth(b)?,
            Expr::Binary(op @ (Lt | Le | Gt | Ge | Eq), a, b) if b.ty() == Type::Size => {
                let (a, b) = (self.quick_size(a)?, self.quick_size(b)?);
                match op {
                    Lt => a < b,
                    Le => a <= b,
                    Gt => a > b,
                    Ge => a >= b,
                    _ => a == b,
                }
            }
            _ => self.general(condition)?.is_true(),
        })
    }

    fn leaf(&self, leaf: &Expr) -> Option<Value> {
        let capacity = |at: usize| Value::int(Type::Size, self.capacity[at].0.into());
        Some(match leaf {
            Expr::Var(var, _) => self.get(*var),
            Expr::Length(array) => Value::int(Type::I64, self.rows.iter().find(|(var, _)| var == array)?.1.into()),
            Expr::Address(access) => {
                let first = access.subscripts.first().map_or(Some(0), |first| self.value(first).ok()?.as_int())?;
                Value::int(Type::U64, self.get(access.array).as_int()? + first * i128::from(access.ty.bytes()))
            }
            Expr::Intrinsic(Intrinsic::ArrayAddress(array), ..) => self.get(*array).cast(Type::Size),
            Expr::Intrinsic(Intrinsic::Multiprocessors, ..) => capacity(0),
            Expr::Intrinsic(Intrinsic::ThreadsPerMultiprocessor, ..) => capacity(1),
            _ => unreachable!("a plan has no {leaf:?}"),
        })
    }

    pub fn regions(&self, regions: &[Region]) -> Result<Vec<internal::Region<'a>>, Error> {
        let mut evaluated = Vec::with_capacity(regions.len());
        for &Region { array, ref bytes, is_written } in regions {
            let (name, start) = (&self.entry.vars[array].name, self.address(array));
            evaluated.push(internal::Region { name, start, bytes: self.size(bytes)?, is_written });
        }
        Ok(evaluated)
    }
}
