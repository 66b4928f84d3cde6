//! Syntax trees. None is deeper than `limits::TREE_DEPTH`.

use super::Name;
use crate::diagnostics::Span;
use crate::ir::{Axis, BinaryOp, Type, UnaryOp, Value};
use std::collections::HashSet;

pub enum Item {
    Function(Box<Function>),
    /// A declaration or a static assertion.
    Other(Stmt),
}

pub struct Function {
    pub signature: Typed,
    pub body: Vec<Stmt>,
    /// The names that the body assigns to or takes the address of, in any scope.
    pub changed: HashSet<Name>,
    pub return_count: usize,
}

#[derive(Clone)]
pub struct Identifier {
    pub text: Name,
    pub span: Span,
}

pub struct Specifiers {
    pub span: Span,
    pub base: Base,
    pub is_const: bool,
    pub is_static: bool,
    pub is_extern: bool,
    pub is_typedef: bool,
}

pub enum Base {
    Void,
    Scalar(Type),
    Named(Identifier),
    /// A definition, with its tag if it has one.
    Enum(Option<Identifier>, Vec<(Identifier, Option<Expr>)>),
    EnumTag(Identifier),
}

#[derive(Default)]
pub struct Declarator {
    pub name: Option<Identifier>,
    /// From the name outwards: `*p[3]` has an array, then a pointer.
    pub layers: Vec<Layer>,
}

pub enum Layer {
    Pointer,
    Array(Option<Expr>),
    Function { parameters: Vec<Typed>, is_variadic: bool },
}

/// One type, perhaps with a name: a parameter, a function's head, or the operand of a cast.
pub struct Typed {
    pub span: Span,
    pub specifiers: Specifiers,
    pub declarator: Declarator,
}

pub struct Declaration {
    pub specifiers: Specifiers,
    pub declarators: Vec<(Declarator, Option<Initializer>)>,
}

pub enum Initializer {
    Value(Expr),
    /// Each entry with its `[index]` designators.
    List(Span, Vec<(Vec<Expr>, Initializer)>),
}

pub struct Stmt {
    pub span: Span,
    pub kind: Box<StmtKind>,
}

pub enum StmtKind {
    Empty,
    Expr(Expr),
    Declaration(Declaration),
    StaticAssert(Expr),
    Block(Vec<Stmt>),
    If(Expr, Stmt, Option<Stmt>),
    Loop(Box<Loop>),
    Switch(Expr, Vec<Stmt>),
    /// A `case` label, or with no value the `default` label.
    Case(Option<Expr>),
    Break,
    Continue,
    Return(Option<Expr>),
}

pub struct Loop {
    pub head: LoopHead,
    pub axis: Option<Axis>,
    pub body: Stmt,
}

pub struct LoopHead {
    pub keyword: LoopKeyword,
    /// The keyword and its parentheses.
    pub span: Span,
    /// The keyword's number among the file's tokens. Loops from one macro share a span, but not this.
    pub position: usize,
    pub start: Option<Stmt>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoopKeyword {
    For,
    While,
    Do,
}

pub struct Expr {
    pub span: Span,
    pub kind: Box<ExprKind>,
}

pub enum ExprKind {
    Constant(Value),
    /// Without the terminating zero.
    String(Vec<u8>),
    Name(Name),
    Index(Expr, Expr),
    Call(Expr, Vec<Expr>),
    Plus(Expr),
    Unary(UnaryOp, Expr),
    Deref(Expr),
    AddressOf(Expr),
    /// `++` is an `Add`, and `--` a `Sub`.
    Step {
        op: BinaryOp,
        target: Expr,
        is_postfix: bool,
    },
    Binary(BinaryOp, Expr, Expr),
    Assign(Option<BinaryOp>, Expr, Expr),
    Conditional(Expr, Expr, Expr),
    Comma(Expr, Expr),
    Cast(Box<Typed>, Expr),
    SizeOf(Expr),
    SizeOfType(Box<Typed>),
}

impl Declarator {
    pub fn within(mut self, layer: Layer) -> Self {
        self.layers.push(layer);
        self
    }
}

impl Expr {
    pub fn as_name(&self) -> Option<&Name> {
        match &*self.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }
}
