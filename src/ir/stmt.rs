//! Statements.

use super::{Access, Expr, LoopId, VarId};
use crate::effort;

pub type Block = Vec<Stmt>;

const STEPS_PER_VISIT: usize = 3;

/// Names a [`Stmt::Scope`]. Scopes that enclose one another have different labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Stmt {
    /// A local scalar or array starts to exist here, with no value.
    Declare(VarId),
    /// The value has the scalar's type.
    Assign(VarId, Expr),
    /// The value has the element's type.
    Store(Access, Expr),
    /// The condition is a `Bool`.
    If(Expr, Block, Block),
    /// Any loop, as `sema` writes it: a `for` has its initializer in front and its step at the end of the body.
    While { source: Option<LoopId>, condition: Expr, body: Block },
    /// A loop whose iterations are known when it starts. `normalize` makes these.
    For(Box<For>),
    /// The target of `break`, `continue` and `return`.
    Scope(Label, Block),
    /// Goes on after the enclosing scope with this label.
    Exit(Label),
    /// Calls an intrinsic for its effect.
    Effect(Expr),
}

/// `for (counter = start; counter < limit; counter += step)`, or with `>` and `-=` when descending.
///
/// The body changes neither the counter nor anything that the three expressions read, and the counter has no
/// meaning after the loop. `start` has the counter's type. `limit` and `step` are integers of any type, compared
/// and added as mathematical integers, and `step` is positive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct For {
    pub source: Option<LoopId>,
    pub counter: VarId,
    pub start: Expr,
    pub limit: Expr,
    pub step: Expr,
    pub descending: bool,
    /// Whether the test is `<=` or `>=`.
    pub inclusive: bool,
    pub unroll: Unroll,
    pub body: Block,
}

/// What the CUDA compiler is asked to do with a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unroll {
    #[default]
    Default,
    Full,
    By(u32),
}

impl Stmt {
    /// The blocks directly inside this statement.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        effort::spend(STEPS_PER_VISIT);
        match self {
            Self::If(_, then, otherwise) => [Some(then), Some(otherwise)],
            Self::While { body, .. } | Self::Scope(_, body) => [Some(body), None],
            Self::For(counted) => [Some(&counted.body), None],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        effort::spend(STEPS_PER_VISIT);
        match self {
            Self::If(_, then, otherwise) => [Some(then), Some(otherwise)],
            Self::While { body, .. } | Self::Scope(_, body) => [Some(body), None],
            Self::For(counted) => [Some(&mut counted.body), None],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }

    /// The expressions of this statement itself, a store's subscripts included.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let (listed, single): (&[Expr], _) = match self {
            Self::Store(access, value) => (&access.subscripts, [Some(value), None, None]),
            Self::Assign(_, expr) | Self::If(expr, ..) | Self::While { condition: expr, .. } | Self::Effect(expr) => {
                (&[], [Some(expr), None, None])
            }
            Self::For(counted) => (&[], [Some(&counted.start), Some(&counted.limit), Some(&counted.step)]),
            Self::Declare(_) | Self::Scope(..) | Self::Exit(_) => (&[], [None; 3]),
        };
        listed.iter().chain(single.into_iter().flatten())
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let (listed, single): (&mut [Expr], _) = match self {
            Self::Store(access, value) => (&mut access.subscripts, [Some(value), None, None]),
            Self::Assign(_, expr) | Self::If(expr, ..) | Self::While { condition: expr, .. } | Self::Effect(expr) => {
                (&mut [], [Some(expr), None, None])
            }
            Self::For(counted) => {
                (&mut [], [Some(&mut counted.start), Some(&mut counted.limit), Some(&mut counted.step)])
            }
            Self::Declare(_) | Self::Scope(..) | Self::Exit(_) => (&mut [], [None, None, None]),
        };
        listed.iter_mut().chain(single.into_iter().flatten())
    }

    /// The scalar or array that this statement itself declares or changes.
    pub fn target(&self) -> Option<VarId> {
        match self {
            Self::Declare(var) | Self::Assign(var, _) => Some(*var),
            Self::Store(access, _) => Some(access.array),
            Self::For(counted) => Some(counted.counter),
            _ => None,
        }
    }

    /// The variable of a `Declare`, which exists to the end of the statement's block.
    pub fn declares(&self) -> Option<VarId> {
        if let Self::Declare(var) = self { Some(*var) } else { None }
    }

    /// The source loop that this statement itself stands for.
    pub fn source(&self) -> Option<LoopId> {
        match self {
            Self::For(counted) => counted.source,
            Self::While { source, .. } => *source,
            _ => None,
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Self::While { .. } | Self::For(_))
    }

    /// How many loops nest in the statement.
    pub fn loop_depth(&self) -> usize {
        self.blocks().flatten().map(Self::loop_depth).max().unwrap_or(0) + usize::from(self.is_loop())
    }
}

/// Traversals of a statement or a block, through all that is nested in it.
pub trait Visit {
    fn stmts(&self) -> &[Stmt];
    fn stmts_mut(&mut self) -> &mut [Stmt];

    /// Visits every statement, parents first.
    fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        for stmt in self.stmts() {
            visit(stmt);
            stmt.blocks().for_each(|block| block.walk(visit));
        }
    }

    /// Visits every statement, children first.
    fn rewrite(&mut self, rewrite: &mut impl FnMut(&mut Stmt)) {
        for stmt in self.stmts_mut() {
            stmt.blocks_mut().for_each(|block| block.rewrite(rewrite));
            rewrite(stmt);
        }
    }

    fn any(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        self.stmts().iter().any(|stmt| test(stmt) || stmt.blocks().any(|block| block.any(test)))
    }

    /// Visits every node of every expression, parents first.
    fn walk_exprs<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        self.walk(&mut |stmt| stmt.exprs().for_each(|expr| expr.walk(visit)));
    }

    /// Visits every node of every expression, operands first.
    fn rewrite_exprs(&mut self, rewrite: &mut impl FnMut(&mut Expr)) {
        self.rewrite(&mut |stmt| stmt.exprs_mut().for_each(|expr| expr.rewrite(rewrite)));
    }
}

impl Visit for [Stmt] {
    fn stmts(&self) -> &[Stmt] {
        self
    }

    fn stmts_mut(&mut self) -> &mut [Stmt] {
        self
    }
}

impl Visit for Stmt {
    fn stmts(&self) -> &[Stmt] {
        std::slice::from_ref(self)
    }

    fn stmts_mut(&mut self) -> &mut [Stmt] {
        std::slice::from_mut(self)
    }
}
