//! A roofline for a band: how long its memory traffic, its arithmetic and its longest chain of steps take.
//!
//! It is meant to see cliffs, and is right to a factor of two or three. Times are `Size`s, in nanoseconds.

use super::sizes::{multiprocessors, size_of};
use super::{Setting, TUNING};
use crate::analysis::context::Context;
use crate::analysis::poly::Poly;
use crate::gpu::Estimate;
use crate::ir::{BinaryOp, Expr, For, MathFn, Stmt, Type, VarId, Variables, Visit};
use crate::nest::Band;
use crate::nest::footprint::{SECTOR_BYTES, Traffic, distinct, traffic};
use std::collections::BTreeMap;

/// What some statements ask of the device each time that they run.
#[derive(Clone, Default)]
pub struct Usage {
    pub operations: Poly,
    /// The bytes that the caches deliver, unused parts of sectors included.
    pub requested: Poly,
    /// The nanoseconds that one thread takes outside the shared loops, and inside them.
    pub chain: Poly,
    pub shared_chain: Poly,
}

/// How threads are laid over a band.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    /// The loops that adjacent threads walk, the fastest last.
    pub lanes: &'a [For],
    /// The counters of the inner loops that several threads share.
    pub shared: &'a [VarId],
    /// Whether adjacent threads walk those loops instead.
    pub lanes_follow_shared: bool,
}

pub struct Estimator<'a> {
    band: &'a Band,
    setting: &'a Setting<'a>,
    vars: &'a Variables,
}

impl<'a> Layout<'a> {
    pub fn along(lanes: &'a [For]) -> Self {
        Self { lanes, shared: &[], lanes_follow_shared: false }
    }
}

impl<'a> Estimator<'a> {
    pub fn new(band: &'a Band, setting: &'a Setting, vars: &'a Variables) -> Self {
        Self { band, setting, vars }
    }

    /// With a thread for each iteration of the band.
    pub fn thread_each(&self) -> Estimate {
        self.of(&self.usage(&self.band.body, Layout::along(&self.band.loops)), &Expr::size(1))
    }

    /// With `sharers` threads for each iteration.
    pub fn of(&self, usage: &Usage, sharers: &Expr) -> Estimate {
        let total = |each: &Poly| size_of(&self.band.loops) * sized(each);
        Estimate {
            memory: self.memory(),
            cache: per_multiprocessor(total(&usage.requested), TUNING.cache_bytes_per_ns),
            arithmetic: per_multiprocessor(total(&usage.operations), TUNING.operations_per_ns),
            latency: sized(&usage.chain)
                + if usage.shared_chain.is_zero() { Expr::size(0) } else { sized(&usage.shared_chain) / sharers },
            launches: 1,
        }
    }

    /// The time to move each element that the band touches once each way.
    pub fn memory(&self) -> Expr {
        let mut touched = BTreeMap::<(VarId, bool), Vec<Poly>>::new();
        let around: Vec<_> = self.band.loops.iter().map(|it| (it.counter, count(std::slice::from_ref(it)))).collect();
        self.note_elements(&self.band.body, &self.band.context_inside(), &around, &mut touched);
        let bytes = |((array, _), counts): ((VarId, bool), Vec<Poly>)| {
            let widest = counts.iter().max_by_key(|it| it.degree()).cloned().unwrap_or_default();
            let elements = match self.setting.exact_length(array) {
                // Accesses that differ may still be those of a stencil, and cover the same elements.
                Some(length) => (sized(&widest) * counts.len() as u32).least(length),
                None => sized(&widest),
            };
            elements * self.vars[array].ty.bytes()
        };
        let bytes = touched.into_iter().map(bytes).fold(Expr::size(0), |sum, bytes| sum + bytes);
        per_multiprocessor(bytes, TUNING.memory_bytes_per_ns)
    }

    fn note_elements(
        &self,
        stmts: &[Stmt],
        context: &Context,
        around: &[(VarId, Poly)],
        touched: &mut BTreeMap<(VarId, bool), Vec<Poly>>,
    ) {
        let (loops, straight) = loops_and_rest(stmts);
        let (stores, loads) = traffic(&straight, self.vars).into_iter().partition(|it| it.is_store);
        for access in distinct(loads).into_iter().chain(distinct(stores)) {
            let is_fixed = |var| self.setting.on_host.contains(&var) && !self.band.carried.vars().contains(&var);
            let is_known = |var| around.iter().any(|(counter, _)| *counter == var) || is_fixed(var);
            let is_data = access.offset.reads(&|var| !is_known(var)) || access.offset.atoms().any(Expr::has_load);
            let follows_data = context.loops.iter().any(|it| it.start.has_load() && access.offset.mentions(it.counter));
            let moving = around.iter().filter(|(it, _)| is_data || follows_data || access.offset.mentions(*it));
            let elements = moving.fold(Poly::constant(1), |all, (_, count)| all * count.clone());
            touched.entry((access.access.array, access.is_store)).or_default().push(elements);
        }
        for stmt in loops {
            let (length, inside) = self.enter(stmt, context);
            let around = [around, &Vec::from_iter(stmt.target().map(|counter| (counter, length)))].concat();
            stmt.blocks().for_each(|body| self.note_elements(body, &inside, &around, touched));
        }
    }

    pub fn usage(&self, stmts: &[Stmt], layout: Layout) -> Usage {
        self.usage_in(stmts, layout, &self.band.context_inside())
    }

    fn usage_in(&self, stmts: &[Stmt], layout: Layout, context: &Context) -> Usage {
        let (loops, straight) = loops_and_rest(stmts);
        let mut usage = straight_usage(&straight, layout.lanes, self.vars);
        for stmt in loops {
            let (length, inside) = self.enter(stmt, context);
            let (layout, is_shared) = match stmt {
                Stmt::For(counted) if layout.shared.contains(&counted.counter) => {
                    let lanes =
                        if layout.lanes_follow_shared { std::slice::from_ref(&**counted) } else { layout.lanes };
                    (Layout { lanes, ..layout }, true)
                }
                _ => (layout, false),
            };
            for body in stmt.blocks() {
                let mut each = self.usage_in(body, layout, &inside);
                if is_shared {
                    each.shared_chain = each.shared_chain + std::mem::take(&mut each.chain);
                }
                let add = |sum: &mut Poly, each: Poly| *sum = std::mem::take(sum) + each * length.clone();
                add(&mut usage.operations, each.operations);
                add(&mut usage.requested, each.requested);
                add(&mut usage.chain, each.chain);
                add(&mut usage.shared_chain, each.shared_chain);
            }
        }
        usage
    }

    /// A loop's mean number of iterations, and the context inside it.
    fn enter(&self, stmt: &Stmt, context: &Context) -> (Poly, Context) {
        let unknown = Poly::constant(TUNING.unknown_length.into());
        let Stmt::For(counted) = stmt else { return (unknown, context.clone()) };
        let own = size_of(std::slice::from_ref(counted));
        let half_of_longest = || {
            let longest = context.greatest(&Poly::span(counted), self.band.context.loops.len())?.bound;
            Some(longest.to_expr(Type::Size).greatest(0).div_ceil(2 * counted.step.as_int()?))
        };
        // Ragged rows share out the array that they walk.
        let share_of_array = || {
            let walked = traffic(&counted.body, self.vars).into_iter().find(|it| it.has_stride(counted, 1))?;
            let length = self.setting.exact_length(walked.access.array).filter(|_| counted.start.has_load())?;
            Some(length / size_of(&self.band.loops))
        };
        let is_on_host = |length: &Expr| self.setting.is_on_host(length);
        let length =
            Some(own).filter(is_on_host).or_else(|| half_of_longest().filter(is_on_host)).or_else(share_of_array);
        (length.map_or(unknown, factor), context.inside(counted))
    }
}

/// The outermost loops of the statements, and the statements without them. Both sides of a branch count.
pub fn loops_and_rest(stmts: &[Stmt]) -> (Vec<&Stmt>, Vec<Stmt>) {
    let (mut loops, mut rest) = (Vec::new(), Vec::new());
    for stmt in stmts {
        if stmt.is_loop() {
            loops.push(stmt);
        } else if stmt.any(&Stmt::is_loop) {
            for (inner, straight) in stmt.blocks().map(|block| loops_and_rest(block)) {
                loops.extend(inner);
                rest.extend(straight);
            }
        } else {
            rest.push(stmt.clone());
        }
    }
    (loops, rest)
}

fn straight_usage(stmts: &[Stmt], lanes: &[For], vars: &Variables) -> Usage {
    let mut accesses: Vec<Traffic> = Vec::new();
    for mut access in traffic(stmts, vars) {
        access.offset = without_borders(&access.offset, lanes);
        let is_beside = |other: &Traffic| {
            (other.access.array, other.is_store) == (access.access.array, access.is_store)
                && (other.offset.clone() - access.offset.clone()).as_constant().is_some_and(|gap| gap.abs() < 8)
        };
        if !accesses.iter().any(is_beside) {
            accesses.push(access);
        }
    }
    let operations = operations(stmts) + 2 * accesses.len() as u32;
    let wait = if accesses.iter().any(|it| !it.is_store) { TUNING.load_ns } else { 0 };
    Usage {
        operations: Poly::constant(operations.into()),
        requested: Poly::constant(accesses.iter().map(|it| requested_bytes(it, lanes)).sum()),
        chain: Poly::constant((wait + operations * TUNING.operation_ns).into()),
        shared_chain: Poly::default(),
    }
}

/// The offset as it is for most iterations, where no clamp or wrap takes effect, and before any division.
fn without_borders(offset: &Poly, lanes: &[For]) -> Poly {
    let moves = |it: &Expr| lanes.iter().any(|counted| it.mentions(counted.counter));
    offset.map_atoms(&|atom| {
        let usual = match atom {
            _ if atom.has_load() => None,
            Expr::Binary(BinaryOp::Rem, value, length) if length.as_int().is_none() => Some(&**value),
            Expr::Binary(BinaryOp::Div | BinaryOp::Shr, value, by) if by.as_int().is_some() => Some(&**value),
            Expr::Binary(BinaryOp::Min | BinaryOp::Max, a, b) | Expr::Select(_, a, b) => {
                [&**b, a].into_iter().find(|it| moves(it))
            }
            _ => None,
        };
        usual
            .filter(|it| moves(it))
            .map_or_else(|| Poly::atom(atom.clone()), |it| without_borders(&Poly::of(it), lanes))
    })
}

/// One lane's part of what the caches deliver to its warp.
fn requested_bytes(access: &Traffic, lanes: &[For]) -> i128 {
    let stride = lanes.last().map_or(Some(0), |counted| access.stride(counted)?.as_constant());
    let is_gathered = access.offset.atoms().any(Expr::has_load);
    let apart = stride.filter(|_| !is_gathered).map_or(SECTOR_BYTES.into(), |it| it.abs() * i128::from(access.bytes()));
    apart.clamp(1, SECTOR_BYTES.into())
}

/// About how many instructions the statements are, apart from their subscripts.
pub fn operations(stmts: &[Stmt]) -> u32 {
    fn cost(expr: &Expr) -> u32 {
        let is_product = |it: &Expr| matches!(it, Expr::Binary(BinaryOp::Mul, ..));
        let own = match expr {
            Expr::Load(_) | Expr::Address(_) => return 0,
            Expr::Const(_) | Expr::Var(..) | Expr::Length(_) | Expr::Cast(..) => 0,
            Expr::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) if is_product(a) || is_product(b) => 0,
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) if by.as_int().is_some() => 2,
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => 8,
            Expr::Math(MathFn::Abs | MathFn::Fabs | MathFn::Fmin | MathFn::Fmax, ..) => 1,
            Expr::Math(MathFn::Rsqrt, ..) => 4,
            Expr::Math(..) => 10,
            _ => 1,
        };
        own * expr.ty().bytes().div_ceil(4) + expr.operands().map(cost).sum::<u32>()
    }
    let mut total = 0;
    stmts.walk(&mut |stmt| {
        total += match stmt {
            Stmt::Store(_, value) => cost(value),
            _ => stmt.exprs().map(cost).sum(),
        }
    });
    total
}

pub fn per_multiprocessor(amount: Expr, rate: u32) -> Expr {
    amount / (multiprocessors() * rate)
}

fn count(loops: &[For]) -> Poly {
    factor(size_of(loops))
}

/// Keeps a count whole, so that the launcher can call it by its name.
fn factor(count: Expr) -> Poly {
    count.as_int().map_or_else(|| Poly::atom(count.clone()), |known| Poly::constant(known.min(1 << 24)))
}

pub fn sized(poly: &Poly) -> Expr {
    let term = |(factors, value): (&Vec<Expr>, i128)| {
        Expr::product(Type::Size, factors.iter().cloned()) * value.min(i64::MAX.into())
    };
    poly.terms().map(term).fold(Expr::size(0), |sum, term| term + sum)
}
