//! How long a way to run a band is expected to take.

use crate::ir::Expr;

/// What it takes to start a kernel.
pub const LAUNCH_NS: u32 = 3000;

/// Each time is a `Size` in nanoseconds. They overlap, so the longest counts.
#[derive(Clone, Debug)]
pub struct Estimate {
    pub memory: Expr,
    pub cache: Expr,
    pub arithmetic: Expr,
    /// The longest chain of steps in one thread.
    pub latency: Expr,
    pub launches: u32,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub skeleton: &'static str,
    /// Whether it would be right at these sizes.
    pub applies: Expr,
    pub estimate: Estimate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bottleneck {
    Launches,
    Latency,
    Arithmetic,
    Cache,
    Memory,
}

/// An estimate at given sizes.
#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    pub nanoseconds: i128,
    pub launches: u32,
    pub bottleneck: Bottleneck,
}

impl Estimate {
    pub fn time(&self) -> Expr {
        let parts = [&self.memory, &self.cache, &self.arithmetic, &self.latency];
        let longest = parts.into_iter().filter(|it| it.as_int() != Some(0)).cloned().reduce(Expr::greatest);
        longest.unwrap_or(Expr::size(0)) + self.launches * LAUNCH_NS
    }

    /// There is none where `value` has none for a part.
    pub fn at(&self, value: &dyn Fn(&Expr) -> Option<i128>) -> Option<Forecast> {
        let parts = [
            (i128::from(self.launches * LAUNCH_NS), Bottleneck::Launches),
            (value(&self.latency)?, Bottleneck::Latency),
            (value(&self.arithmetic)?, Bottleneck::Arithmetic),
            (value(&self.cache)?, Bottleneck::Cache),
            (value(&self.memory)?, Bottleneck::Memory),
        ];
        let (_, bottleneck) = parts.into_iter().max_by_key(|(time, _)| *time)?;
        Some(Forecast { nanoseconds: value(&self.time())?, launches: self.launches, bottleneck })
    }
}

impl Bottleneck {
    pub fn name(self) -> &'static str {
        ["launches", "latency", "arithmetic", "cache", "memory"][self as usize]
    }
}
