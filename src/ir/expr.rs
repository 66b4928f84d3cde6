//! Expressions. They have no side effects, apart from some intrinsics in kernels.

use super::{Intrinsic, MathFn, Type, Value, VarId};
use crate::diagnostics::Span;
use crate::effort;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Expr {
    Const(Value),
    Var(VarId, Type),
    Load(Access),
    /// The outermost extent of a parameter declared as `T *A` or `T A[]`, which only the caller knows. An `I64`.
    Length(VarId),
    Unary(UnaryOp, Box<Expr>),
    /// Both operands have one type, promoted unless it is `Bool`. Only a shift's count may have another.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `condition ? a : b`, with a `Bool` condition. Only the chosen side is evaluated.
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    Cast(Type, Box<Expr>),
    /// A library function, with its result type. Its arguments are already converted.
    Math(MathFn, Type, Vec<Expr>),
    /// An operation of kernels or of the host plan, with its result type.
    Intrinsic(Intrinsic, Type, Vec<Expr>),
    /// `&A[i]`, as an argument of an intrinsic. With no subscripts it is the array itself.
    Address(Access),
}

/// One element of an array.
///
/// Subscripts are integers of any type. Their signed arithmetic never overflows: see [`Expr::widened`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Access {
    pub array: VarId,
    pub ty: Type,
    pub subscripts: Vec<Expr>,
    pub site: Site,
}

/// What is known about one occurrence of an access. It takes no part in comparing expressions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    pub span: Span,
    /// Bit `d` is set when subscript `d` must be tested against its extent as the program runs.
    pub checked: u32,
}

impl PartialEq for Site {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Site {}

impl PartialOrd for Site {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Site {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl Hash for Site {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum UnaryOp {
    Neg,
    BitNot,
    /// Of a `Bool`.
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    /// Of integers.
    Min,
    /// Of integers.
    Max,
    /// Of `Bool`s. The right side is evaluated only when it decides.
    And,
    /// Of `Bool`s. The right side is evaluated only when it decides.
    Or,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
}

impl BinaryOp {
    /// Whether the result is a `Bool` that says how the operands compare.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Lt | Self::Le | Self::Gt | Self::Ge | Self::Eq | Self::Ne)
    }

    /// The comparison that gives the same result with its operands swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            other => other,
        }
    }

    /// The comparison that gives the opposite result on integers.
    pub fn negated(self) -> Self {
        match self {
            Self::Lt => Self::Ge,
            Self::Le => Self::Gt,
            Self::Gt => Self::Le,
            Self::Ge => Self::Lt,
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            other => other,
        }
    }
}

impl Expr {
    pub fn ty(&self) -> Type {
        match self {
            Self::Const(value) => value.ty(),
            Self::Var(_, ty) | Self::Cast(ty, _) | Self::Math(_, ty, _) | Self::Intrinsic(_, ty, _) => *ty,
            Self::Load(access) | Self::Address(access) => access.ty,
            Self::Length(_) => Type::I64,
            Self::Binary(op, ..) if op.is_comparison() => Type::Bool,
            Self::Unary(_, operand) | Self::Binary(_, operand, _) | Self::Select(_, operand, _) => operand.ty(),
        }
    }

    pub fn as_int(&self) -> Option<i128> {
        match self {
            Self::Const(value) => value.as_int(),
            _ => None,
        }
    }

    /// The direct operands, subscripts included.
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        effort::spend(1);
        let (boxed, listed): ([Option<&Expr>; 3], &[Expr]) = match self {
            Self::Const(_) | Self::Var(..) | Self::Length(_) => ([None; 3], &[]),
            Self::Load(access) | Self::Address(access) => ([None; 3], &access.subscripts),
            Self::Unary(_, a) | Self::Cast(_, a) => ([Some(a), None, None], &[]),
            Self::Binary(_, a, b) => ([Some(a), Some(b), None], &[]),
            Self::Select(a, b, c) => ([Some(a), Some(b), Some(c)], &[]),
            Self::Math(_, _, arguments) | Self::Intrinsic(_, _, arguments) => ([None; 3], arguments),
        };
        boxed.into_iter().flatten().chain(listed)
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        effort::spend(1);
        let (boxed, listed): ([Option<&mut Expr>; 3], &mut [Expr]) = match self {
            Self::Const(_) | Self::Var(..) | Self::Length(_) => ([None, None, None], &mut []),
            Self::Load(access) | Self::Address(access) => ([None, None, None], &mut access.subscripts),
            Self::Unary(_, a) | Self::Cast(_, a) => ([Some(a), None, None], &mut []),
            Self::Binary(_, a, b) => ([Some(a), Some(b), None], &mut []),
            Self::Select(a, b, c) => ([Some(a), Some(b), Some(c)], &mut []),
            Self::Math(_, _, arguments) | Self::Intrinsic(_, _, arguments) => ([None, None, None], arguments),
        };
        boxed.into_iter().flatten().chain(listed)
    }

    /// Calls `visit` on every node, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.operands().for_each(|operand| operand.walk(visit));
    }

    /// Calls `rewrite` on every node, operands first.
    pub fn rewrite(&mut self, rewrite: &mut impl FnMut(&mut Expr)) {
        self.operands_mut().for_each(|operand| operand.rewrite(rewrite));
        rewrite(self);
    }

    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.operands().any(|operand| operand.any(test))
    }

    /// The scalar or array that this node itself names.
    pub fn variable(&self) -> Option<VarId> {
        match self {
            Self::Var(var, _) => Some(*var),
            Self::Load(access) | Self::Address(access) => Some(access.array),
            _ => None,
        }
    }

    /// Whether the expression reads a scalar or an array that passes `test`.
    pub fn reads(&self, test: &impl Fn(VarId) -> bool) -> bool {
        self.any(&|node| node.variable().is_some_and(test))
    }

    pub fn mentions(&self, var: VarId) -> bool {
        self.reads(&|read| read == var)
    }

    pub fn has_load(&self) -> bool {
        self.any(&|node| matches!(node, Self::Load(_)))
    }

    pub fn node_count(&self) -> usize {
        1 + self.operands().map(Self::node_count).sum::<usize>()
    }
}
