//! Carries out a host plan, as the `.cu` file's launcher and the Rust stub do.

use super::array::decode;
use super::frame::{Frame, bits, size};
use crate::gpu::{Candidate, Forecast, HostStmt, Launch, RefusalKind, Reservation};
use crate::ir::{Expr, Label, Storage, Type, Value, VarId};
use loopc_runtime::Error;
use loopc_runtime::internal::{Argument, Backend, Call, Region, Size};
use std::ops::ControlFlow;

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
    fn of(launch: &Launch, frame: &Frame) -> Result<Self, Error> {
        let forecast = |candidate: &Candidate| {
            frame.holds(&candidate.applies).ok()?.then_some(())?;
            Some((candidate.skeleton, candidate.estimate.at(&|part| frame.value(part).ok()?.as_int())?))
        };
        let (shape, arguments) = (shape(launch, frame)?, arguments(launch, frame, |value, _| value)?);
        let busy_threads = frame.value(&launch.busy_threads)?.as_int();
        shape.as_flattened().iter().try_for_each(|size| size.get().map(drop))?;
        let [grid, block] = shape.map(|it| it.map(|size| size.0 as u64));
        let forecasts = launch.candidates.iter().filter_map(forecast).collect();
        Ok(Self { kernel: launch.kernel, grid, block, arguments, busy_threads, forecasts })
    }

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

/// Who follows a plan as it runs.
pub enum Audience<'a> {
    None,
    Observer(&'a mut dyn Observer),
    /// Is asked before each iteration of a host loop whether to end the plan there.
    Interrupter(&'a dyn Fn() -> bool),
}

/// `first_kernel` is the place of the entry's first kernel in the call's program.
///
/// # Safety
/// The call's program was printed from the frame's entry, and each array is as long as the entry's shapes need.
pub unsafe fn run<B: Backend>(
    frame: &mut Frame,
    first_kernel: usize,
    call: &mut Call<B>,
    audience: Audience,
) -> Result<(), Error> {
    let entry = frame.entry;
    frame.capacity = [call.multiprocessors(), call.threads_per_multiprocessor()];
    if let Some(word) = entry.fault_word {
        frame.set_address(word, call.fault_word()?);
    }
    match (Interpreter { frame, first_kernel, call, audience }).block(&entry.plan) {
        Err(Stop::Failed(error)) => Err(error),
        _ => Ok(()),
    }
}

/// Makes the plan's tests for overlap, and nothing else of it.
pub fn require_disjoint(frame: &mut Frame) -> Result<(), Error> {
    let plan = &frame.entry.plan;
    let end = plan.iter().rposition(|stmt| matches!(stmt, HostStmt::Disjoint(_, None))).map_or(0, |last| last + 1);
    for stmt in &plan[..end] {
        match stmt {
            HostStmt::Assign(var, value) => frame.set(*var, frame.value(value)?),
            HostStmt::Disjoint(regions, None) => Region::require_disjoint(&frame.regions(regions)?)?,
            _ => {}
        }
    }
    Ok(())
}

enum Stop {
    Exit(Label),
    Ended,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

struct Interpreter<'a, 'e, 'o, B: Backend> {
    frame: &'a mut Frame<'e>,
    first_kernel: usize,
    call: &'a mut Call<B>,
    audience: Audience<'o>,
}

impl<B: Backend> Interpreter<'_, '_, '_, B> {
    fn block(&mut self, stmts: &[HostStmt]) -> Result<(), Stop> {
        stmts.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &HostStmt) -> Result<(), Stop> {
        match stmt {
            HostStmt::Assign(var, value) => self.frame.set(*var, self.frame.value(value)?),
            HostStmt::Require(condition, refusal) if !self.frame.holds(condition)? => {
                let error = match refusal.kind {
                    RefusalKind::Guard => Error::Guard,
                    RefusalKind::OutOfBounds => Error::OutOfBounds,
                    RefusalKind::TooLarge => Error::TooLarge,
                };
                return Err(error(refusal.message.clone().into()).into());
            }
            HostStmt::Require(..) => {}
            HostStmt::Disjoint(regions, None) => Region::require_disjoint(&self.frame.regions(regions)?)?,
            HostStmt::Disjoint(regions, Some(answer)) => {
                let are_disjoint = Region::require_disjoint(&self.frame.regions(regions)?).is_ok();
                self.frame.set(*answer, Value::bool(are_disjoint));
            }
            HostStmt::If(condition, then, otherwise) => {
                self.block(if self.frame.holds(condition)? { then } else { otherwise })?;
            }
            HostStmt::While(condition, body) => {
                while self.frame.holds(condition)? {
                    if self.is_told_to_end() {
                        return Err(Stop::Ended);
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
                let (ty, address) = (self.frame.entry.vars[*scalar].ty, self.frame.address(*array));
                // SAFETY: a scratch array is padded to 256 bytes.
                let bytes: [u8; 8] = unsafe { self.call.fetch(address) }?;
                self.frame.set(*scalar, decode(ty, &bytes));
            }
            HostStmt::Launch(launch) => self.launch(launch)?,
        }
        Ok(())
    }

    fn is_told_to_end(&mut self) -> bool {
        match &mut self.audience {
            Audience::None => false,
            Audience::Observer(observer) => observer.iterate().is_break(),
            Audience::Interrupter(is_interrupted) => is_interrupted(),
        }
    }

    fn reserve(&mut self, reservation: &Reservation) -> Result<(), Error> {
        let frame = &mut *self.frame;
        let part = |(array, length): &(VarId, Expr)| Ok((frame.size(length)?, frame.entry.vars[*array].ty.bytes()));
        let parts = reservation.arrays.iter().map(part).collect::<Result<Vec<_>, Error>>()?;
        let addresses = self.call.reserve(reservation.arena as usize, &parts, reservation.zeroed)?;
        reservation.arrays.iter().zip(addresses).for_each(|((array, _), address)| frame.set_address(*array, address));
        Ok(())
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), Error> {
        if let Audience::Observer(observer) = &mut self.audience {
            if observer.count(launch.kernel) {
                observer.inspect(Launched::of(launch, self.frame)?);
            }
            return Ok(());
        }
        let [grid, block] = shape(launch, self.frame)?;
        let arguments = arguments(launch, self.frame, encode)?;
        // SAFETY: the promise that `run` asks for. The arguments have the types of the kernel's parameters.
        unsafe { self.call.launch(self.first_kernel + launch.kernel, grid, block, &arguments) }
    }
}

/// The grid and the block.
fn shape(launch: &Launch, frame: &Frame) -> Result<[[Size; 3]; 2], Error> {
    let sizes = |[x, y, z]: &[Expr; 3]| Ok::<_, Error>([frame.size(x)?, frame.size(y)?, frame.size(z)?]);
    Ok([sizes(&launch.grid)?, sizes(&launch.block)?])
}

/// `convert` gets each argument in its parameter's type, and whether that is a divisor.
fn arguments<T>(launch: &Launch, frame: &Frame, convert: impl Fn(Value, bool) -> T) -> Result<Vec<T>, Error> {
    let mut arguments = Vec::with_capacity(launch.arguments.len());
    for (param, argument) in frame.entry.kernels[launch.kernel].params.iter().zip(&launch.arguments) {
        let (variable, value) = (&frame.entry.vars[param.var], frame.value(argument)?);
        if value.ty() == Type::Size {
            size(value).get()?;
        }
        let value = if variable.is_array() { value } else { value.cast(variable.ty) };
        arguments.push(convert(value, variable.storage == Storage::Divisor));
    }
    Ok(arguments)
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
