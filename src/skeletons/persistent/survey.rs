//! Deals a sequential loop's bands out to the threads of one kernel, and adds up the time of each way to run them.

use crate::analysis::effects::{changed, mentioned};
use crate::analysis::poly::{Poly, trips};
use crate::gpu::{LAUNCH_NS, WARP};
use crate::ir::{Expr, For, Stmt, Type, VarId, Variables, Visit};
use crate::nest::{Band, Work, bands, takes_strips};
use crate::select::estimate::{Estimator, Layout, sized};
use crate::select::forms::unrolled;
use crate::select::layout::order_by_stride;
use crate::select::ragged::ragged;
use crate::select::rows::{has_contiguous_rows, without_inner};
use crate::select::sizes::{MOST_NARROW, multiprocessors, power_of_two_above, size_of};
use crate::select::{Names, Setting, TUNING};
use crate::skeletons::groups::can_share_rows;

/// How a band's iterations go to threads.
pub struct Dealing {
    pub band: Band,
    pub index: Type,
    /// For a band whose inner bands are shared, how many lanes an iteration gets, as a `Size`.
    pub lanes: Option<Expr>,
}

/// `Size`s, over all iterations of the sequential loops. Times are in nanoseconds.
pub struct Totals {
    pub barriers: Expr,
    /// What the caches and the lanes of the whole device need.
    pub busy: Expr,
    /// The waits for loads in a single block.
    pub alone_latency: Expr,
    /// Without the barriers.
    pub together: Expr,
    /// With a launch for each band.
    pub launched: Expr,
    /// The most threads that a band could use.
    pub widest: Expr,
}

impl Totals {
    fn none() -> Self {
        let [barriers, busy, alone_latency, together, launched, widest] = [(); 6].map(|()| Expr::size(0));
        Self { barriers, busy, alone_latency, together, launched, widest }
    }

    fn combined(self, other: Self, combine: &dyn Fn(Expr, Expr) -> Expr) -> Self {
        let is_known = other.widest.as_int() == Some(0) || self.widest.any(&|it| *it == other.widest);
        Self {
            barriers: combine(self.barriers, other.barriers),
            busy: combine(self.busy, other.busy),
            alone_latency: combine(self.alone_latency, other.alone_latency),
            together: combine(self.together, other.together),
            launched: combine(self.launched, other.launched),
            widest: match self.widest.as_int() {
                _ if is_known => self.widest,
                Some(0) => other.widest,
                _ => self.widest.greatest(other.widest),
            },
        }
    }

    fn times(self, count: &Expr) -> Self {
        let [barriers, busy, alone_latency, together, launched] =
            [self.barriers, self.busy, self.alone_latency, self.together, self.launched].map(|each| count * each);
        Self { barriers, busy, alone_latency, together, launched, widest: self.widest }
    }
}

pub struct Survey<'a> {
    setting: &'a Setting<'a>,
    vars: &'a mut Variables,
    pub names: Names,
    most_threads: u32,
    /// The counters of the sequential loops around, each halfway, and the first values of their scalars.
    middles: Vec<(VarId, Expr)>,
    pub layouts: Vec<Dealing>,
    /// What makes 32 bits enough to number the bands' iterations.
    pub limits: Vec<Expr>,
}

impl<'a> Survey<'a> {
    pub fn new(setting: &'a Setting, vars: &'a mut Variables, most_threads: u32) -> Self {
        let (names, middles, layouts, limits) = Default::default();
        Self { setting, vars, names, most_threads, middles, layouts, limits }
    }

    fn name(&mut self, name: &str, value: Expr) -> Expr {
        self.names.give(name, value, self.vars)
    }

    fn count(&mut self, counted: &For) -> Expr {
        self.name(&format!("{}_count", self.vars[counted.counter].name), size_of(std::slice::from_ref(counted)))
    }

    /// `depth` counted loops are outside the kernel.
    pub fn works(&mut self, works: &[Work], depth: usize) -> Totals {
        let mut totals = Totals::none();
        for work in works {
            let own = match work {
                Work::Band(band) => self.band(band, depth),
                Work::Control(shell, parts) => self.control(shell, parts, depth),
                Work::Serial(stmt) if changed(stmt.stmts()).iter().any(|&var| self.vars[var].is_array()) => {
                    Totals { launched: Expr::size(LAUNCH_NS), barriers: Expr::size(1), ..Totals::none() }
                }
                Work::Serial(Stmt::Assign(var, value)) if self.middles.iter().all(|(known, _)| known != var) => {
                    let mut value = value.clone();
                    self.at_middles(&mut value);
                    self.middles.extend(self.setting.is_on_host(&value).then_some((*var, value)));
                    continue;
                }
                Work::Serial(_) => continue,
            };
            totals = totals.combined(own, &|a, b| a + b);
        }
        totals
    }

    fn control(&mut self, shell: &Stmt, parts: &[Vec<Work>], depth: usize) -> Totals {
        let (known, unknown) = (self.middles.len(), Expr::size(TUNING.unknown_length));
        let count = match shell {
            Stmt::For(counted) => match self.halfway(counted) {
                halfway if self.setting.is_on_host(&size_of(std::slice::from_ref(&halfway))) => {
                    self.middles.push((counted.counter, halfway.counter_after(trips(&halfway, Type::I64) / 2)));
                    self.count(&halfway)
                }
                _ => unknown,
            },
            Stmt::While { .. } if !takes_strips(shell) => unknown,
            _ => Expr::size(1),
        };
        let branches: Vec<_> = parts.iter().map(|part| self.works(part, depth)).collect();
        self.middles.truncate(known);
        let known = match shell {
            Stmt::If(condition, ..) if self.setting.is_on_host(condition) => {
                Some(self.name("holds", condition.clone()))
            }
            _ => None,
        };
        let either = |a: Expr, b: Expr| match &known {
            _ if a == b => a,
            Some(condition) => condition.clone().select(a, b),
            None => a.greatest(b),
        };
        let mut totals = branches.into_iter().reduce(|a, b| a.combined(b, &either)).unwrap_or(Totals::none());
        // The host would wait for the value that decides.
        let reads_data = |expr: &Expr| expr.has_load() || expr.any(&|node| node.ty().is_float());
        if shell.exprs().any(|it| reads_data(it) && !self.setting.is_on_host(it)) {
            totals.launched = totals.launched + 3 * LAUNCH_NS;
        }
        totals.times(&count)
    }

    fn at_middles(&self, expr: &mut Expr) {
        for (counter, middle) in &self.middles {
            *expr = expr.with_value(*counter, middle);
        }
    }

    fn halfway(&self, counted: &For) -> For {
        let mut header = counted.header();
        [&mut header.start, &mut header.limit, &mut header.step].into_iter().for_each(|it| self.at_middles(it));
        header
    }

    /// The band at the sizes that it has halfway through. A loop whose length is data is as long as an array.
    fn typical(&self, band: &Band) -> Band {
        let lengths = mentioned(&band.body).into_iter().filter_map(|array| self.setting.lengths.get(&array).cloned());
        let longest = lengths.reduce(Expr::greatest).unwrap_or(Expr::size(TUNING.unknown_length));
        let mut typical = band.clone();
        for counted in &mut typical.loops {
            *counted = self.halfway(counted);
            if !self.setting.is_on_host(&size_of(std::slice::from_ref(counted))) {
                (counted.start, counted.limit) = (Expr::int(counted.start.ty(), 0), longest.clone().cast(Type::I64));
                (counted.step, counted.descending) = (Expr::i32(1), false);
            }
        }
        typical.body.rewrite(&mut |stmt| {
            if let Stmt::For(inner) = stmt {
                **inner = self.halfway(inner).around(std::mem::take(&mut inner.body));
            }
        });
        typical
    }

    fn band(&mut self, whole: &Band, depth: usize) -> Totals {
        let mut band = without_inner(whole, &|inner| !inner.carried.scans.is_empty());
        order_by_stride(&mut band, self.vars);
        let typical = self.typical(&band);
        let mut inner = Vec::new();
        typical
            .body
            .walk(&mut |stmt| inner.extend(if let Stmt::For(counted) = stmt { Some(&**counted) } else { None }));
        for counted in typical.loops.iter().chain(inner) {
            if self.setting.is_on_host(&size_of(std::slice::from_ref(counted))) {
                self.count(counted);
            }
        }
        let iterations = self.name("iterations", size_of(&typical.loops));
        let is_shared = can_share_rows(&band);
        let is_contiguous = is_shared && has_contiguous_rows(&band, self.vars);
        let shared: Vec<_> = bands(&band.inner).iter().flat_map(|inner| &inner.loops).map(|it| it.counter).collect();
        let layout = Layout { lanes: &typical.loops, shared: &shared, lanes_follow_shared: is_contiguous };
        let layout = if is_shared { layout } else { Layout::along(&typical.loops) };
        let usage = Estimator::new(&typical, self.setting, self.vars).usage(&typical.body, layout);
        let lanes = is_shared.then(|| {
            let length = self.name("row_length", sized(&usage.shared_chain) / TUNING.load_ns);
            let idle = (multiprocessors() * self.most_threads / iterations.clone().greatest(1)).least(&length) / 2;
            let lanes = power_of_two_above(if is_contiguous { idle.greatest(&length / 8) } else { idle });
            // A group is at most a warp, or else the whole block.
            let is_few = iterations.clone().at_most(multiprocessors() * 2);
            let is_ragged = Expr::bool(ragged(&band, self.setting, self.vars).is_some());
            let takes_block = (!is_ragged).and(is_few).and(length.at_least(self.most_threads));
            self.name("lanes", takes_block.select(Expr::size(self.most_threads), lanes.least(WARP)))
        });
        let sharers = lanes.clone().unwrap_or(Expr::size(1));
        let estimate = Estimator::new(&typical, self.setting, self.vars).of(&usage, &sharers);
        let (memory, chain) = (self.name("memory_ns", estimate.memory), self.name("chain_ns", estimate.latency));
        let arithmetic = self.name("arithmetic_ns", estimate.arithmetic);
        let busy = self.name("busy_ns", estimate.cache + &arithmetic);
        let (widest, launches) = (iterations.greatest(1) * &sharers, if band.carried.is_empty() { 1 } else { 2 });
        let totals = Totals {
            barriers: Expr::size(1),
            alone_latency: widest.clone().div_ceil(4 * self.most_threads) * &chain,
            together: (memory.clone().greatest(&busy) * 7 / 8).greatest(chain * TUNING.unhidden_latency),
            // Much of a short kernel passes while the next is being launched.
            launched: memory.greatest(arithmetic) / 4 + launches * TUNING.launch_interval_ns,
            busy,
            widest,
        };
        let longest = |counted: &For| {
            let own = size_of(std::slice::from_ref(counted));
            let bound =
                || Some(band.context.greatest(&Poly::span(counted), depth)?.bound.to_expr(Type::Size).greatest(0));
            Some(own)
                .filter(|it| self.setting.is_on_host(it))
                .or_else(|| bound().filter(|it| self.setting.is_on_host(it)))
        };
        let most = band.loops.iter().map(longest).collect::<Option<Vec<_>>>();
        let index = if most.is_some() { Type::I32 } else { Type::I64 };
        self.limits.extend(most.map(|counts| Expr::product(Type::Size, counts).at_most(MOST_NARROW)));
        self.layouts.push(Dealing { band: if is_shared { band } else { unrolled(&band) }, index, lanes });
        totals
    }
}
