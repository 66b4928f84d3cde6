//! What a region takes on one core and on the GPU, as C that the program evaluates before each call.
//!
//! It counts operations, with each counter at the middle of its range. It is meant to tell microseconds from seconds,
//! and a GPU that is busy from one that is not.

use super::expr::{exact, symbol, variable};
use crate::analysis::effects::changed;
use crate::diagnostics::Span;
use crate::gpu::LAUNCH_NS;
use crate::ir::{BinaryOp, Block, Expr, For, Function, MathFn, Stmt, UnaryOp, VarId, Variables, Visit};
use crate::nest::footprint::sure_traffic;
use crate::normalize::normalize;
use crate::options::Options;
use crate::report::LoopReport;
use std::collections::BTreeMap;

/// Nanoseconds for an operation: on a core, in one thread of a GPU, and on a GPU that is full.
const ON_CORE: f64 = 0.12;
const IN_THREAD: f64 = 4.0;
const ON_FULL_GPU: f64 = 0.001;
/// The iterations of a loop that the arguments do not count.
const GUESSED_TRIPS: f64 = 8.0;
/// One thread may run a nest of this many operations between the others.
const MOST_SERIAL_OPERATIONS: f64 = 2000.0;
/// A region that never has more operations is not built.
const LEAST_OPERATIONS: f64 = 256.0;
/// Nor is one whose loops cannot outrun an array this short, such as one with an element for each channel.
const SHORT_ARRAY: i128 = 128;
/// Nor is a brief one with no more threads than this, such as one for a block of 8 by 8.
const FEW_THREADS: f64 = 64.0;
const BRIEF_OPERATIONS: f64 = 100_000.0;

#[derive(Default)]
pub struct Cost {
    /// Statements that add to the `double`s `__loopc_cpu` and `__loopc_gpu`.
    pub code: String,
    pub has_serial_nest: bool,
    pub is_always_tiny: bool,
    /// Whether the arguments do not count some loop around launches.
    pub has_unknown_steps: bool,
    pub host_loops: Vec<Span>,
}

/// A `double` in C, with its value where that is known now.
#[derive(Clone)]
struct Number(String, Option<f64>);

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self(format!("{value:e}"), Some(value))
    }
}

#[derive(Clone)]
struct Place {
    /// How often it runs, and over how many threads if it is in a kernel's parallel loops.
    times: Number,
    threads: Option<Number>,
    is_in_serial_nest: bool,
    values: BTreeMap<VarId, Number>,
}

struct Counter<'a> {
    function: &'a Function,
    loops: &'a [LoopReport],
    cost: Cost,
    numbers: usize,
    operations: Option<f64>,
    most_threads: f64,
}

pub fn is_spread(report: &LoopReport) -> bool {
    !matches!(report.mapping.as_str(), "serial" | "host")
}

pub fn cost(source: &Function, loops: &[LoopReport], options: &Options) -> Cost {
    let mut function = source.clone();
    normalize(&mut function, options);
    let scalars = function.params.iter().filter(|&&var| !function.vars[var].is_array());
    let values = scalars.map(|&var| (var, Number(format!("(double){}", variable(var)), None))).collect();
    let mut counter = Counter {
        function: &function,
        loops,
        cost: Cost::default(),
        numbers: 0,
        operations: Some(0.0),
        most_threads: 1.0,
    };
    counter.block(&function.body, Place { times: 1.0.into(), threads: None, is_in_serial_nest: false, values });
    let is_short = |stmt: &Stmt| match stmt {
        Stmt::For(counted) => stmt.loop_depth() == 1 && walks_short_array(counted, &function.vars),
        _ => !stmt.is_loop(),
    };
    let is_always_tiny = match counter.operations {
        Some(all) => all < LEAST_OPERATIONS || (all < BRIEF_OPERATIONS && counter.most_threads <= FEW_THREADS),
        None => !function.body.any(&|stmt| !is_short(stmt)),
    };
    Cost { is_always_tiny, ..counter.cost }
}

fn walks_short_array(counted: &For, vars: &Variables) -> bool {
    sure_traffic(&counted.body, vars).iter().any(|it| {
        let moves = it.stride(counted).and_then(|stride| stride.as_constant()).is_some_and(|stride| stride != 0);
        moves && vars[it.access.array].constant_length().is_some_and(|length| length <= SHORT_ARRAY)
    })
}

impl Counter<'_> {
    fn named(&mut self, text: String) -> Number {
        self.numbers += 1;
        self.cost.code += &format!("const double __loopc_n{} = {text};\n", self.numbers);
        Number(format!("__loopc_n{}", self.numbers), None)
    }

    fn apply(&mut self, a: &Number, op: BinaryOp, b: &Number) -> Number {
        let known = a.1.zip(b.1).map(|(a, b)| match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::Div => a / b,
            BinaryOp::Min => a.min(b),
            _ => a.max(b),
        });
        let (a, b, symbol) = (&a.0, &b.0, symbol(op));
        match known.filter(|value| value.is_finite()) {
            Some(value) => value.into(),
            None if matches!(op, BinaryOp::Min | BinaryOp::Max) => self.named(format!("{a} {symbol} {b} ? {a} : {b}")),
            None => self.named(format!("{a} {symbol} {b}")),
        }
    }

    fn argument(&self, expr: &Expr) -> Option<String> {
        exact(expr, &|var| self.function.params.contains(&var).then(|| variable(var)))
    }

    fn approximate(&mut self, expr: &Expr, place: &Place) -> Option<Number> {
        use BinaryOp::*;
        Some(match expr {
            Expr::Const(value) => (value.as_int()? as f64).into(),
            Expr::Var(var, _) => place.values.get(var)?.clone(),
            Expr::Cast(_, inner) if inner.ty().is_integer() => self.approximate(inner, place)?,
            _ if self.argument(expr).is_some() => self.named(self.argument(expr)?),
            Expr::Unary(UnaryOp::Neg, inner) => {
                let positive = self.approximate(inner, place)?;
                self.apply(&0.0.into(), Sub, &positive)
            }
            Expr::Binary(op @ (Min | Max), a, b) => match (self.approximate(a, place), self.approximate(b, place)) {
                (Some(a), Some(b)) => self.apply(&a, *op, &b),
                (a, b) => a.or(b)?,
            },
            Expr::Binary(op @ (Add | Sub | Mul | Div), a, b) => {
                let (a, b) = (self.approximate(a, place)?, self.approximate(b, place)?);
                self.apply(&a, *op, &b)
            }
            Expr::Binary(Rem | BitAnd, _, b) => {
                let most = self.approximate(b, place)?;
                self.apply(&most, Div, &2.0.into())
            }
            Expr::Select(_, a, b) => self.approximate(a, place).or_else(|| self.approximate(b, place))?,
            _ => return None,
        })
    }

    /// The loops that `sema` makes of `memset` and its kin have no source.
    fn is_spread(&self, stmt: &Stmt) -> bool {
        stmt.is_loop() && stmt.source().map_or(matches!(stmt, Stmt::For(_)), |id| is_spread(&self.loops[id.0 as usize]))
    }

    fn block(&mut self, stmts: &Block, mut place: Place) {
        let own: f64 = stmts
            .iter()
            .filter(|it| !matches!(it, Stmt::For(_)))
            .flat_map(|it| it.exprs().map(operations).chain(matches!(it, Stmt::Store(..)).then_some(1.0)))
            .sum();
        let work = self.apply(&place.times, BinaryOp::Mul, &own.into());
        self.operations = self.operations.zip(work.1).map(|(sum, more)| sum + more);
        self.cost.has_serial_nest |= place.is_in_serial_nest && work.1.is_none_or(|it| it > MOST_SERIAL_OPERATIONS);
        self.most_threads = self.most_threads.max(place.threads.as_ref().map_or(1.0, |it| it.1.unwrap_or(f64::MAX)));
        let threads = place.threads.as_ref().map_or("1", |it| &it.0);
        if own > 0.0 {
            self.cost.code += &format!(
                "__loopc_cpu += {0} * {ON_CORE:e}, __loopc_gpu += {0} * ({IN_THREAD:e} / {threads} + {ON_FULL_GPU:e});\n",
                work.0
            );
        }
        for stmt in stmts {
            let value = stmt
                .as_write()
                .filter(|_| matches!(stmt, Stmt::Assign(..)))
                .and_then(|(_, value)| self.approximate(value, &place));
            match stmt {
                Stmt::If(test, then, otherwise) => {
                    let share = self.argument(test).map_or(0.5.into(), |test| self.named(test));
                    for (side, share) in
                        [(then, share.clone()), (otherwise, self.apply(&1.0.into(), BinaryOp::Sub, &share))]
                    {
                        let times = self.apply(&place.times, BinaryOp::Mul, &share);
                        self.block(side, Place { times, ..place.clone() });
                    }
                }
                Stmt::Scope(_, body) => self.block(body, place.clone()),
                Stmt::For(_) | Stmt::While { .. } => self.repeat(stmt, place.clone()),
                _ => {}
            }
            changed(stmt.stmts()).iter().for_each(|var| _ = place.values.remove(var));
            place.values.extend(stmt.target().zip(value));
        }
    }

    fn trips(&mut self, stmt: &Stmt, place: &mut Place) -> Option<Number> {
        use BinaryOp::*;
        let before = place.clone();
        changed(stmt.stmts()).iter().for_each(|var| _ = place.values.remove(var));
        let counted = match stmt {
            Stmt::For(counted) => counted,
            // It is taken to end halfway to the bound on its steps.
            Stmt::While { condition, .. } => {
                return condition.conjuncts().into_iter().find_map(|test| {
                    let Expr::Binary(Lt | Le, count, bound) = test else { return None };
                    let (first, bound) =
                        (self.approximate(count, &before).unwrap_or(0.0.into()), self.approximate(bound, place)?);
                    let distance = self.apply(&bound, Sub, &first);
                    let half = self.apply(&distance, Div, &2.0.into());
                    count.ty().is_integer().then(|| self.apply(&half, Max, &0.0.into()))
                });
            }
            _ => return None,
        };
        let [start, limit, step] =
            [&counted.start, &counted.limit, &counted.step].map(|it| self.approximate(it, place));
        let (start, limit, step) = (start?, limit?, step?);
        let sum = self.apply(&start, Add, &limit);
        place.values.insert(counted.counter, self.apply(&sum, Div, &2.0.into()));
        let distance =
            if counted.descending { self.apply(&start, Sub, &limit) } else { self.apply(&limit, Sub, &start) };
        let distance = self.apply(&distance, Add, &f64::from(u8::from(counted.inclusive)).into());
        let (distance, step) = (self.apply(&distance, Max, &0.0.into()), self.apply(&step, Max, &1.0.into()));
        Some(self.apply(&distance, Div, &step))
    }

    fn repeat(&mut self, stmt: &Stmt, mut place: Place) {
        let (trips, is_spread) = (self.trips(stmt, &mut place), self.is_spread(stmt));
        let body = stmt.blocks().next().expect("a loop has a body");
        if place.threads.is_none() && is_spread {
            self.cost.code += &format!("__loopc_gpu += {} * {LAUNCH_NS};\n", place.times.0);
        } else if place.threads.is_none() && body.any(&|inner| self.is_spread(inner)) {
            self.cost.has_unknown_steps |= trips.is_none();
            self.cost.host_loops.extend(stmt.source().map(|id| self.function.loops[id.0 as usize].span));
        } else if place.threads.is_none() {
            // Each time step may have its small nest.
            self.cost.has_serial_nest |=
                trips.as_ref().is_none_or(|it| it.1.is_none_or(|trips| trips > MOST_SERIAL_OPERATIONS / 8.0));
            place.is_in_serial_nest = place.times.1.is_some();
        }
        self.operations = self.operations.filter(|_| trips.is_some());
        let trips = trips.unwrap_or(GUESSED_TRIPS.into());
        place.times = self.apply(&place.times, BinaryOp::Mul, &trips);
        if is_spread {
            let width = self.apply(&trips, BinaryOp::Max, &1.0.into());
            place.threads = Some(self.apply(&place.threads.unwrap_or(1.0.into()), BinaryOp::Mul, &width));
        }
        self.block(body, place);
    }
}

/// A compiler for the CPU makes sums and products in subscripts free.
fn operations(expr: &Expr) -> f64 {
    let own = match expr {
        Expr::Load(access) => {
            let is_affine = |it: &&Expr| {
                !it.any(&|node| matches!(node, Expr::Load(_) | Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..)))
            };
            return 1.0 + access.subscripts.iter().filter(|it| !is_affine(it)).map(operations).sum::<f64>();
        }
        Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) if divisor.as_int().is_some() => 4.0,
        Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..) | Expr::Math(MathFn::Sqrt, ..) => 16.0,
        Expr::Math(MathFn::Abs | MathFn::Fabs | MathFn::Fmin | MathFn::Fmax | MathFn::Floor | MathFn::Fma, ..) => 2.0,
        Expr::Math(..) => 80.0,
        Expr::Binary(..) | Expr::Unary(..) | Expr::Select(..) => 1.0,
        _ => 0.0,
    };
    own + expr.operands().map(operations).sum::<f64>()
}
