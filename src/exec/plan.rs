//! Carries out a host plan, as the `.cu` file's launcher and the Rust stub do.

use super::array::decode;
use crate::gpu::{Candidate, Entry, Forecast, HostStmt, Launch, RefusalKind, Region, Reservation, evaluate};
use crate::ir::{Expr, Intrinsic, Label, Storage, Type, Value, VarId};
use loopc_runtime::Error;
use loopc_runtime::internal::{self, Argument, Backend, Call, Size};
use std::ops::ControlFlow;

/// A parameter's value, as the device sees it.
#[derive(Clone, Copy)]
pub enum Bound {
    Scalar(Value),
    Array { address: u64, rows: i64 },
}

/// A launch with its expressions evaluated. An array's argument is its address, as a `U64`.
#[derive(Clone)]
pub struct Launched {
    pub kernel: usize,
    pub grid: [u64; 3],
    pub block: [u64; 3],
    pub arguments: Vec<Value>,
    pub busy_threads: Option<i128>,
    /// For the first launch of a band: its own skeleton's time, and then those of the others that would be right.
    pub forecasts: Vec<(&'static str, Forecast)>,
}

impl Launched {
    pub fn blocks(&self) -> u64 {
        self.grid.iter().fold(1, |blocks, &size| blocks.saturating_mul(size))
    }

    pub fn block_threads(&self) -> u64 {
        self.block.iter().product()
    }

    pub fn threads(&self) -> u128 {
        u128::from(self.blocks()) * u128::from(self.block_threads())
    }
}

/// Hears of the launches, which are then not made.
pub trait Observer {
    /// Comes before each iteration of a host loop, and may end the plan there.
    fn iterate(&mut self) -> ControlFlow<()>;

    /// Comes at each launch. If it returns true, the launch is evaluated for [`Self::inspect`].
    fn count(&mut self, kernel: usize) -> bool;

    fn inspect(&mut self, launched: Launched);
}

/// `first_kernel` is the place of the entry's first kernel in the call's program.
///
/// # Safety
/// The call's program was printed from the entry, and each array is as long as the entry's shapes need.
pub unsafe fn run<B: Backend>(
    (entry, first_kernel): (&Entry, usize),
    arguments: &[Bound],
    call: &mut Call<B>,
    observer: Option<&mut dyn Observer>,
) -> Result<(), Error> {
    let zero = |var| Value::int(entry.vars[var].ty, 0);
    let (values, rows) = (entry.vars.ids().map(zero).collect(), Vec::new());
    let mut interpreter = Interpreter { entry, first_kernel, call, observer, values, rows };
    for (param, argument) in entry.params.iter().zip(arguments) {
        match *argument {
            Bound::Scalar(value) => interpreter.set(param.var, value),
            Bound::Array { address, rows } => {
                interpreter.set_address(param.var, address);
                interpreter.rows.push((param.var, rows));
            }
        }
    }
    if let Some(word) = entry.fault_word {
        let address = interpreter.call.fault_word()?;
        interpreter.set_address(word, address);
    }
    match interpreter.block(&entry.plan) {
        Err(Stop::Failed(error)) => Err(error),
        _ => Ok(()),
    }
}

enum Stop {
    Exit(Label),
    Observed,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

struct Interpreter<'a, 'o, B: Backend> {
    entry: &'a Entry,
    first_kernel: usize,
    call: &'a mut Call<B>,
    observer: Option<&'o mut dyn Observer>,
    /// By variable: a scalar's value or an array's address.
    values: Vec<Value>,
    rows: Vec<(VarId, i64)>,
}

fn size(value: Value) -> Size {
    value.as_int().map_or(Size::INVALID, Size::new)
}

fn bits(value: Value) -> u64 {
    value.as_int().unwrap_or_default() as u64
}

impl<B: Backend> Interpreter<'_, '_, B> {
    fn set(&mut self, var: VarId, value: Value) {
        self.values[var.0 as usize] = value;
    }

    fn set_address(&mut self, array: VarId, address: u64) {
        self.set(array, Value::int(Type::U64, address.into()));
    }

    fn value(&self, expr: &Expr) -> Result<Value, Error> {
        evaluate(expr, &|leaf| self.leaf(leaf)).ok_or(Error::DivisionByZero)
    }

    fn leaf(&self, leaf: &Expr) -> Option<Value> {
        let of = |var: &VarId| self.values[var.0 as usize];
        Some(match leaf {
            Expr::Var(var, _) => of(var),
            Expr::Length(array) => Value::int(Type::I64, self.rows.iter().find(|(var, _)| var == array)?.1.into()),
            Expr::Address(access) => {
                let first = access.subscripts.first().map_or(Some(0), |first| self.value(first).ok()?.as_int())?;
                Value::int(Type::U64, of(&access.array).as_int()? + first * i128::from(access.ty.bytes()))
            }
            Expr::Intrinsic(Intrinsic::ArrayAddress(array), ..) => of(array).cast(Type::Size),
            Expr::Intrinsic(Intrinsic::Multiprocessors, ..) => {
                Value::int(Type::Size, self.call.multiprocessors().0.into())
            }
            Expr::Intrinsic(Intrinsic::ThreadsPerMultiprocessor, ..) => {
                Value::int(Type::Size, self.call.threads_per_multiprocessor().0.into())
            }
            _ => unreachable!("a plan has no {leaf:?}"),
        })
    }

    fn block(&mut self, stmts: &[HostStmt]) -> Result<(), Stop> {
        stmts.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &HostStmt) -> Result<(), Stop> {
        match stmt {
            HostStmt::Assign(var, value) => self.set(*var, self.value(value)?),
            HostStmt::Require(condition, refusal) if !self.value(condition)?.is_true() => {
                let error = match refusal.kind {
                    RefusalKind::Guard => Error::Guard,
                    RefusalKind::OutOfBounds => Error::OutOfBounds,
                    RefusalKind::TooLarge => Error::TooLarge,
                };
                return Err(error(refusal.message.clone().into()).into());
            }
            HostStmt::Require(..) => {}
            HostStmt::Disjoint(regions, None) => internal::Region::require_disjoint(&self.regions(regions)?)?,
            HostStmt::Disjoint(regions, Some(answer)) => {
                let are_disjoint = internal::Region::require_disjoint(&self.regions(regions)?).is_ok();
                self.set(*answer, Value::bool(are_disjoint));
            }
            HostStmt::If(condition, then, otherwise) => {
                self.block(if self.value(condition)?.is_true() { then } else { otherwise })?;
            }
            HostStmt::While(condition, body) => {
                while self.value(condition)?.is_true() {
                    if self.observer.as_mut().is_some_and(|observer| observer.iterate().is_break()) {
                        return Err(Stop::Observed);
                    }
                    self.block(body)?;
                }
            }
            HostStmt::Scope(label, body) => match self.block(body) {
                Err(Stop::Exit(target)) if target == *label => {}
                other => other?,
            },
            HostStmt::Exit(label) => return Err(Stop::Exit(*label)),
            HostStmt::Reserve(reservation) => self.reserve(reservation)?,
            HostStmt::Fetch { scalar, array } => {
                let (ty, address) = (self.entry.vars[*scalar].ty, bits(self.values[array.0 as usize]));
                // SAFETY: a scratch array is padded to 256 bytes.
                let bytes: [u8; 8] = unsafe { self.call.fetch(address) }?;
                self.set(*scalar, decode(ty, &bytes));
            }
            HostStmt::Launch(launch) => self.launch(launch)?,
        }
        Ok(())
    }

    fn regions(&self, regions: &[Region]) -> Result<Vec<internal::Region<'_>>, Error> {
        let evaluated = |&Region { array, ref bytes, is_written }: &Region| {
            let (name, start) = (&self.entry.vars[array].name, bits(self.values[array.0 as usize]));
            Ok(internal::Region { name, start, bytes: size(self.value(bytes)?), is_written })
        };
        regions.iter().map(evaluated).collect()
    }

    fn reserve(&mut self, reservation: &Reservation) -> Result<(), Error> {
        let part =
            |(array, length): &(VarId, Expr)| Ok((size(self.value(length)?), self.entry.vars[*array].ty.bytes()));
        let parts = reservation.arrays.iter().map(part).collect::<Result<Vec<_>, Error>>()?;
        let addresses = self.call.reserve(reservation.arena as usize, &parts, reservation.zeroed)?;
        reservation.arrays.iter().zip(addresses).for_each(|((array, _), address)| self.set_address(*array, address));
        Ok(())
    }

    fn forecast(&self, candidate: &Candidate) -> Option<Forecast> {
        self.value(&candidate.applies).ok()?.is_true().then_some(())?;
        candidate.estimate.at(&|part| self.value(part).ok()?.as_int())
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), Stop> {
        if self.observer.as_mut().is_some_and(|observer| !observer.count(launch.kernel)) {
            return Ok(());
        }
        let shape = |[x, y, z]: &[Expr; 3]| Ok::<_, Error>([self.value(x)?, self.value(y)?, self.value(z)?].map(size));
        let (grid, block) = (shape(&launch.grid)?, shape(&launch.block)?);
        let (mut values, mut arguments) = (Vec::new(), Vec::new());
        for (param, argument) in self.entry.kernels[launch.kernel].params.iter().zip(&launch.arguments) {
            let (variable, value) = (&self.entry.vars[param.var], self.value(argument)?);
            if value.ty() == Type::Size {
                size(value).get()?;
            }
            let value = if variable.is_array() { value } else { value.cast(variable.ty) };
            values.push(value);
            arguments.push(encode(value, variable.storage == Storage::Divisor));
        }
        let busy_threads = self.observer.is_some().then(|| self.value(&launch.busy_threads)).transpose()?;
        let considered = launch.candidates.iter().filter(|_| self.observer.is_some());
        let forecasts = considered.filter_map(|it| Some((it.skeleton, self.forecast(it)?))).collect();
        if let Some(observer) = &mut self.observer {
            grid.iter().chain(&block).try_for_each(|size| size.get().map(drop))?;
            let [grid, block] = [grid, block].map(|it| it.map(|size| size.0 as u64));
            let busy_threads = busy_threads.and_then(Value::as_int);
            observer.inspect(Launched {
                kernel: launch.kernel,
                grid,
                block,
                arguments: values,
                busy_threads,
                forecasts,
            });
            return Ok(());
        }
        // SAFETY: the promise that `run` asks for. The arguments have the types of the kernel's parameters.
        Ok(unsafe { self.call.launch(self.first_kernel + launch.kernel, grid, block, &arguments) }?)
    }
}

pub fn encode(value: Value, is_divisor: bool) -> Argument {
    match (value.ty(), value.ty().bytes()) {
        (Type::I32, _) if is_divisor => Argument::divisor32(bits(value) as i32),
        _ if is_divisor => Argument::divisor64(bits(value) as i64),
        (Type::F32, _) => (value.as_float() as f32).into(),
        (Type::F64, _) => value.as_float().into(),
        (_, 1) => (bits(value) as u8).into(),
        (_, 2) => (bits(value) as u16).into(),
        (_, 4) => (bits(value) as u32).into(),
        _ => bits(value).into(),
    }
}
