//! Which kernels run a band, as data: a tree of tests at launch with a schedule at each leaf.

use crate::ir::{Expr, For, LoopId, VarId, Variables};

#[derive(Clone)]
pub enum Choice<S> {
    Run(S),
    /// Names a value of the launcher's.
    Let(VarId, Expr, Box<Self>),
    /// The first choice where the test holds, and else the second.
    Test(Test, Box<[Self; 2]>),
}

#[derive(Clone)]
pub struct Test {
    /// Without this a schedule would be wrong.
    pub required: Expr,
    /// Without this another would be faster.
    pub preferred: Expr,
}

/// What one skeleton can do for a band.
pub struct Offer<S> {
    /// The values that the test and the variants use.
    pub names: Vec<(VarId, Expr)>,
    pub test: Test,
    pub variants: Choice<S>,
    pub mappings: Mappings,
}

/// Where source loops go. The first entry for a loop counts.
pub type Mappings = Vec<(LoopId, String)>;

pub fn mapped(loops: &[For], axis: &str) -> Mappings {
    loops.iter().filter_map(|counted| Some((counted.source?, axis.into()))).collect()
}

impl Test {
    pub fn requiring(required: Expr) -> Self {
        Self { required, preferred: Expr::bool(true) }
    }

    pub fn preferring(preferred: Expr) -> Self {
        Self { required: Expr::bool(true), preferred }
    }

    pub fn always() -> Self {
        Self::requiring(Expr::bool(true))
    }

    pub fn condition(&self) -> Expr {
        self.required.clone().and(&self.preferred)
    }
}

impl<S> Choice<S> {
    /// A test whose outcome is known when compiling leaves only one side.
    pub fn either(test: Test, then: Self, otherwise: Self) -> Self {
        match test.condition().as_int() {
            Some(0) => otherwise,
            Some(_) => then,
            None => Self::Test(test, Box::new([then, otherwise])),
        }
    }

    /// The first whose test holds, and `last` if none does.
    pub fn first_of(earlier: impl DoubleEndedIterator<Item = (Test, Self)>, last: Self) -> Self {
        earlier.rfold(last, |otherwise, (test, then)| Self::either(test, then, otherwise))
    }

    pub fn with_names(self, names: Vec<(VarId, Expr)>) -> Self {
        names.into_iter().rfold(self, |choice, (var, value)| Self::Let(var, value, Box::new(choice)))
    }
}

impl<S> Offer<S> {
    pub fn new(test: Test, variants: Choice<S>, mappings: Mappings) -> Self {
        Self { names: Vec::new(), test, variants, mappings }
    }
}

/// Adds a name for the value, unless it is as short as one.
pub fn named(name: &str, value: Expr, names: &mut Vec<(VarId, Expr)>, vars: &mut Variables) -> Expr {
    if matches!(value.uncast(), Expr::Const(_) | Expr::Var(..)) {
        return value;
    }
    let var = vars.scalar(name, value.ty());
    names.push((var, value));
    vars.read(var)
}
