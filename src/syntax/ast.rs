//! Syntax trees. None is deeper than `limits::TREE_DEPTH`.

use super::Name;
pub use super::token::Advice;
use crate::diagnostics::Span;
use crate::ir::{BinaryOp, Type, UnaryOp, Value};
use std::collections::HashMap;

pub enum Item {
    Function(Box<Function>),
    /// A declaration or a static assertion.
    Other(Stmt),
}

pub struct Function {
    pub signature: Typed,
    pub body: Vec<Stmt>,
    /// How often the body assigns to each name, in any scope. Any other change, or taking its address, counts twice.
    pub changed: HashMap<Name, usize>,
    pub return_count: usize,
    /// Whether any `return` has a value.
    pub returns_value: bool,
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
    Half,
    Complex(Type),
    /// A type that GPUs lack, with its size.
    Foreign(&'static str, u32),
    /// `__auto_type`.
    Inferred,
    TypeOf(Expr),
    Record(Box<Record>),
    Named(Identifier),
    /// A definition, with its tag if it has one.
    Enum(Option<Identifier>, Vec<(Identifier, Option<Expr>)>),
    EnumTag(Identifier),
}

/// A `struct` or a `union`.
pub struct Record {
    pub span: Span,
    pub is_union: bool,
    pub tag: Option<Identifier>,
    /// Only a definition has them.
    pub members: Option<Vec<Member>>,
    pub placement: Placement,
}

pub struct Member {
    pub specifiers: Specifiers,
    /// Each with its width, if it is a bit-field. An anonymous struct has none.
    pub declarators: Vec<(Declarator, Option<Expr>)>,
    pub placement: Placement,
}

/// What attributes and `#pragma pack` say about a layout.
#[derive(Clone, Copy, Default)]
pub struct Placement {
    /// The least alignment, or 0.
    pub alignment: u64,
    pub is_packed: bool,
    /// An alignment is more than a plain number.
    pub is_unknown: bool,
}

#[derive(Default)]
pub struct Declarator {
    pub name: Option<Identifier>,
    /// From the name outwards: `*p[3]` has an array, then a pointer.
    pub layers: Vec<Layer>,
}

pub enum Layer {
    Pointer { is_const: bool },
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
    pub placement: Placement,
}

pub enum Initializer {
    Value(Expr),
    List(Span, Vec<(Vec<Designator>, Initializer)>),
}

pub enum Designator {
    /// `[first]`, or `[first ... last]`.
    Index(Expr, Option<Expr>),
    Field(Identifier),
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
    /// A `case` label with its value or range, or with none the `default` label.
    Case(Option<(Expr, Option<Expr>)>),
    Label(Identifier),
    /// A computed one has no label.
    Goto(Option<Identifier>),
    Break,
    Continue,
    Return(Option<Expr>),
}

pub struct Loop {
    pub head: LoopHead,
    pub advice: Advice,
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
    Imaginary(Value),
    /// A `long double`, rounded.
    LongDouble(f64),
    /// A literal that is C, but that loopc gives no value, with the reason.
    Unreadable(String),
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
    AlignOf(Expr),
    /// The operand of `sizeof`, `typeof` or a function such as `__builtin_offsetof`.
    Type(Box<Typed>),
    Member(Expr, Identifier),
    Arrow(Expr, Identifier),
    /// `__real__` is part 0, and `__imag__` part 1.
    ComplexPart(usize, Expr),
    /// `a ?: b`.
    OrElse(Expr, Expr),
    /// `(T){...}`.
    Literal(Box<Typed>, Initializer),
    /// `({ ... })`.
    Statements(Vec<Stmt>),
    Generic(Expr, Vec<(Option<Typed>, Expr)>),
    /// `&&label`.
    LabelAddress,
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
