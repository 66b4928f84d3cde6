//! The grammar's actions: they make nodes, bound their depth, and track which names are types.

use super::ast::*;
use super::literal;

use super::token::{Kind, Name, Token};
use crate::diagnostics::{Diagnostic, Span};
use crate::ir::{Type, Value};
use crate::limits;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// Indices of tokens.
type Tokens = Range<usize>;

/// Parsing an item stops after this many errors.
const MOST_ERRORS: usize = 20;

pub struct Builder<'t> {
    tokens: &'t [Token],
    /// The narrowest type of an integer literal.
    int_type: Type,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    /// For each name declared in the item, whether each of its declarations is a typedef, innermost last.
    declared: HashMap<Name, Vec<bool>>,
    scopes: Vec<Vec<Name>>,
    /// The first token and the depth of each node that has no parent yet.
    orphans: Vec<(usize, usize)>,
    changed: HashSet<Name>,
    return_count: usize,
    errors: Vec<Diagnostic>,
    is_too_deep: bool,
}

impl<'t> Builder<'t> {
    pub fn new(tokens: &'t [Token], int_type: Type) -> Self {
        Self { tokens, int_type, state: RefCell::default() }
    }

    pub fn into_errors(self) -> Vec<Diagnostic> {
        self.state.into_inner().errors
    }

    pub fn is_clean(&self) -> bool {
        self.state.borrow().errors.is_empty()
    }

    pub fn has_given_up(&self) -> bool {
        let state = self.state.borrow();
        state.is_too_deep || state.errors.len() >= MOST_ERRORS
    }

    fn error(&self, error: Diagnostic) {
        if !self.has_given_up() {
            self.state.borrow_mut().errors.push(error);
        }
    }

    fn span(&self, tokens: &Tokens) -> Span {
        self.tokens[tokens.start].span.to(self.tokens[tokens.end.saturating_sub(1)].span)
    }

    /// Counts a node as the parent of all those within its tokens. If that is too deep, it must be replaced by a leaf.
    fn fits(&self, tokens: &Tokens) -> bool {
        let mut state = self.state.borrow_mut();
        let mut depth = 1;
        while let Some((_, child)) = state.orphans.pop_if(|(start, _)| *start >= tokens.start) {
            depth = depth.max(child + 1);
        }
        state.orphans.push((tokens.start, depth));
        drop(state);
        let Err(error) = limits::TREE_DEPTH.check(depth, self.tokens[tokens.start].span) else { return true };
        self.error(error);
        self.state.borrow_mut().is_too_deep = true;
        false
    }

    pub fn enter_scope(&self) {
        self.state.borrow_mut().scopes.push(Vec::new());
    }

    pub fn leave_scope(&self) {
        let mut state = self.state.borrow_mut();
        for name in state.scopes.pop().unwrap_or_default() {
            state.declared.get_mut(&name).and_then(Vec::pop);
        }
    }

    pub fn declare(&self, name: &Identifier, is_typedef: bool) {
        let mut state = self.state.borrow_mut();
        state.declared.entry(name.text.clone()).or_default().push(is_typedef);
        if let Some(scope) = state.scopes.last_mut() {
            scope.push(name.text.clone());
        }
    }

    /// Whether the name is a type, if the item itself declares it.
    pub fn is_typedef(&self, name: &str) -> Option<bool> {
        self.state.borrow().declared.get(name)?.last().copied()
    }

    pub fn identifier(&self, at: usize) -> Identifier {
        Identifier { text: self.tokens[at].text.clone(), span: self.tokens[at].span }
    }

    pub fn constant(&self, at: usize) -> ExprKind {
        let token = &self.tokens[at];
        let value = match token.kind {
            Kind::Number => literal::number(&token.text, self.int_type),
            _ => literal::character(&token.text),
        };
        ExprKind::Constant(self.or_report(value, token.span).unwrap_or(Value::bool(false)))
    }

    pub fn string(&self, tokens: Tokens) -> ExprKind {
        let pieces =
            self.tokens[tokens].iter().filter_map(|piece| self.or_report(literal::bytes(&piece.text), piece.span));
        ExprKind::String(pieces.flatten().collect())
    }

    fn or_report<T>(&self, result: Result<T, String>, span: Span) -> Option<T> {
        result.map_err(|message| self.error(Diagnostic::error(message).label(span, ""))).ok()
    }

    pub fn expr(&self, tokens: Tokens, kind: ExprKind) -> Expr {
        if let ExprKind::Assign(_, target, _) | ExprKind::Step { target, .. } | ExprKind::AddressOf(target) = &kind {
            self.state.borrow_mut().changed.extend(target.as_name().cloned());
        }
        let kind = if self.fits(&tokens) { kind } else { ExprKind::Constant(Value::bool(false)) };
        Expr { span: self.span(&tokens), kind: Box::new(kind) }
    }

    pub fn stmt(&self, tokens: Tokens, kind: StmtKind) -> Stmt {
        self.state.borrow_mut().return_count += usize::from(matches!(kind, StmtKind::Return(_)));
        let kind = if self.fits(&tokens) { kind } else { StmtKind::Empty };
        Stmt { span: self.span(&tokens), kind: Box::new(kind) }
    }

    pub fn loop_head(
        &self,
        tokens: Tokens,
        keyword: LoopKeyword,
        start: Option<Stmt>,
        condition: Option<Expr>,
        step: Option<Expr>,
    ) -> LoopHead {
        LoopHead { keyword, span: self.span(&tokens), position: tokens.start, start, condition, step }
    }

    pub fn list(&self, tokens: Tokens, entries: Vec<(Vec<Expr>, Initializer)>) -> Initializer {
        Initializer::List(self.span(&tokens), if self.fits(&tokens) { entries } else { Vec::new() })
    }

    pub fn specifiers(&self, tokens: Tokens, base: Base) -> Specifiers {
        // An enum's body, between the two runs of qualifiers, may hold others.
        let words = &self.tokens[tokens.clone()];
        let (leading, trailing) = (words.iter(), words.iter().rev());
        let is_specifier = |word: &&Token| word.is_qualifier() || word.is_type_keyword();
        let has = |text| {
            leading
                .clone()
                .take_while(is_specifier)
                .chain(trailing.clone().take_while(is_specifier))
                .any(|w| w.is(text))
        };
        Specifiers {
            span: self.span(&tokens),
            base,
            is_const: has("const"),
            is_static: has("static"),
            is_extern: has("extern"),
            is_typedef: has("typedef"),
        }
    }

    pub fn keyword_specifiers(&self, tokens: Tokens) -> Specifiers {
        let words = self.tokens[tokens.clone()].iter().filter(|word| word.is_type_keyword());
        let base = base_type(words.map(|word| &*word.text).collect());
        let base = self.or_report(base, self.span(&tokens)).unwrap_or(Base::Void);
        self.specifiers(tokens, base)
    }

    pub fn typed(&self, tokens: Tokens, specifiers: Specifiers, declarator: Declarator) -> Typed {
        let declarator = if self.fits(&tokens) { declarator } else { Declarator::default() };
        Typed { span: self.span(&tokens), specifiers, declarator }
    }

    pub fn parameter(&self, tokens: Tokens, specifiers: Specifiers, declarator: Declarator) -> Typed {
        declarator.name.iter().for_each(|name| self.declare(name, false));
        self.typed(tokens, specifiers, declarator)
    }

    pub fn declaration(
        &self,
        specifiers: Specifiers,
        declarators: Vec<(Declarator, Option<Initializer>)>,
    ) -> Declaration {
        let names = declarators.iter().filter_map(|(declarator, _)| declarator.name.as_ref());
        names.for_each(|name| self.declare(name, specifiers.is_typedef));
        Declaration { specifiers, declarators }
    }

    pub fn function(&self, head: Tokens, specifiers: Specifiers, declarator: Declarator, body: Vec<Stmt>) -> Item {
        let signature = Typed { span: self.span(&head), specifiers, declarator };
        if !matches!(signature.declarator.layers.first(), Some(Layer::Function { .. })) {
            self.error(
                Diagnostic::error("a function needs a list of parameters before its body").label(signature.span, ""),
            );
        }
        let mut state = self.state.borrow_mut();
        let (changed, return_count) = (std::mem::take(&mut state.changed), state.return_count);
        Item::Function(Box::new(Function { signature, body, changed, return_count }))
    }
}

fn base_type(written: Vec<&str>) -> Result<Base, String> {
    let mut words = written.clone();
    words.sort_unstable();
    let sign = words.pop_if(|word| matches!(*word, "signed" | "unsigned"));
    let integer = |signed, unsigned| if sign == Some("unsigned") { unsigned } else { signed };
    Ok(Base::Scalar(match (&words[..], sign) {
        (["void"], None) => return Ok(Base::Void),
        (["_Bool"], None) => Type::Bool,
        (["float"], None) => Type::F32,
        (["double"], None) => Type::F64,
        (["char"], _) => integer(Type::I8, Type::U8),
        (["short"] | ["int", "short"], _) => integer(Type::I16, Type::U16),
        ([] | ["int"], _) => integer(Type::I32, Type::U32),
        (["long"] | ["int", "long"] | ["long", "long"] | ["int", "long", "long"], _) => integer(Type::I64, Type::U64),
        (["double", "long"], None) => return Err("`long double` does not exist on GPUs: write `double`".into()),
        _ => return Err(format!("`{}` is not a type", written.join(" "))),
    }))
}
