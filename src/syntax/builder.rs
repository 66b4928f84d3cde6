//! The grammar's actions: they make nodes, bound their depth, and track which names are types.

use super::ast::*;
use super::literal;
use super::token::{Kind, Name, Token};
use crate::diagnostics::{Diagnostic, Span};
use crate::ir::{Type, Value};
use crate::limits;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

/// Indices of tokens.
type Tokens = Range<usize>;

/// Parsing an item stops after this many errors.
const MOST_ERRORS: usize = 20;

pub struct Builder<'t> {
    tokens: &'t [Token],
    /// Each before the token with this index, in order.
    placements: &'t [(usize, Placement)],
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
    changed: HashMap<Name, usize>,
    return_count: usize,
    returns_value: bool,
    errors: Vec<Diagnostic>,
    is_too_deep: bool,
}

impl<'t> Builder<'t> {
    pub fn new(tokens: &'t [Token], placements: &'t [(usize, Placement)], int_type: Type) -> Self {
        Self { tokens, placements, int_type, state: RefCell::default() }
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
        match token.kind {
            Kind::Number => {
                let value = literal::any_number(&token.text, self.int_type);
                self.or_report(value, token.span).unwrap_or(ExprKind::Constant(Value::bool(false)))
            }
            _ => literal::character(&token.text).map_or_else(ExprKind::Unreadable, ExprKind::Constant),
        }
    }

    pub fn string(&self, tokens: Tokens) -> ExprKind {
        let pieces: Result<Vec<_>, _> = self.tokens[tokens].iter().map(|piece| literal::bytes(&piece.text)).collect();
        pieces.map_or_else(ExprKind::Unreadable, |pieces| ExprKind::String(pieces.concat()))
    }

    fn or_report<T>(&self, result: Result<T, String>, span: Span) -> Option<T> {
        result.map_err(|message| self.error(Diagnostic::error(message).label(span, ""))).ok()
    }

    pub fn expr(&self, tokens: Tokens, kind: ExprKind) -> Expr {
        if let ExprKind::Assign(_, target, _) | ExprKind::Step { target, .. } | ExprKind::AddressOf(target) = &kind {
            let weight = if matches!(kind, ExprKind::Assign(None, ..)) { 1 } else { 2 };
            target
                .as_name()
                .into_iter()
                .for_each(|name| *self.state.borrow_mut().changed.entry(name.clone()).or_default() += weight);
        }
        let kind = if self.fits(&tokens) { kind } else { ExprKind::Constant(Value::bool(false)) };
        Expr { span: self.span(&tokens), kind: Box::new(kind) }
    }

    pub fn stmt(&self, tokens: Tokens, kind: StmtKind) -> Stmt {
        self.state.borrow_mut().return_count += usize::from(matches!(kind, StmtKind::Return(_)));
        self.state.borrow_mut().returns_value |= matches!(kind, StmtKind::Return(Some(_)));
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

    pub fn list(&self, tokens: Tokens, entries: Vec<(Vec<Designator>, Initializer)>) -> Initializer {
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
        tokens: Tokens,
        specifiers: Specifiers,
        declarators: Vec<(Declarator, Option<Initializer>)>,
    ) -> Declaration {
        let names = declarators.iter().filter_map(|(declarator, _)| declarator.name.as_ref());
        names.for_each(|name| self.declare(name, specifiers.is_typedef));
        Declaration { placement: self.shared_placement(tokens, declarators.len()), specifiers, declarators }
    }

    /// What the attributes among the tokens say, and those right after them.
    fn placement(&self, tokens: Tokens) -> Placement {
        let first = self.placements.partition_point(|(at, _)| *at < tokens.start);
        let within = self.placements[first..].iter().take_while(|(at, _)| *at <= tokens.end);
        within.fold(Placement::default(), |all, (_, one)| Placement {
            alignment: all.alignment.max(one.alignment),
            is_packed: all.is_packed || one.is_packed,
            is_unknown: all.is_unknown || one.is_unknown,
        })
    }

    /// Among several declarators, it is not known which one an attribute belongs to.
    fn shared_placement(&self, tokens: Tokens, declarators: usize) -> Placement {
        let placement = self.placement(tokens);
        Placement { is_unknown: placement.is_unknown || (placement.alignment > 0 && declarators > 1), ..placement }
    }

    pub fn record(&self, tokens: Tokens, tag: Option<Identifier>, members: Option<Vec<Option<Member>>>) -> Base {
        let (is_union, placement) = (self.tokens[tokens.start].is("union"), self.placement(tokens.clone()));
        let members = members.filter(|_| self.fits(&tokens)).map(|all| all.into_iter().flatten().collect());
        Base::Record(Box::new(Record { span: self.span(&tokens), is_union, tag, members, placement }))
    }

    pub fn member(
        &self,
        tokens: Tokens,
        specifiers: Specifiers,
        list: Option<Vec<(Declarator, Option<Expr>)>>,
    ) -> Member {
        let declarators = list.unwrap_or_default();
        let placement = self.shared_placement(tokens.start..tokens.end - 1, declarators.len());
        Member { specifiers, declarators, placement }
    }

    pub fn pointer(&self, tokens: Tokens) -> Layer {
        Layer::Pointer { is_const: self.tokens[tokens].iter().any(|word| word.is("const")) }
    }

    pub fn switch(&self, selector: Expr, body: Stmt) -> StmtKind {
        match *body.kind {
            StmtKind::Block(stmts) => StmtKind::Switch(selector, stmts),
            _ => StmtKind::Switch(selector, vec![body]),
        }
    }

    /// A bare name in the list of a K&R definition, which is an `int` unless a declaration follows.
    pub fn old_parameter(&self, at: usize) -> Typed {
        let declarator = Declarator { name: Some(self.identifier(at)), layers: Vec::new() };
        self.parameter(at..at + 1, self.specifiers(at..at + 1, Base::Scalar(Type::I32)), declarator)
    }

    /// Gives the parameters of a K&R definition their types.
    fn retype(&self, parameters: &mut [Typed], declarations: Vec<Declaration>) {
        for Declaration { specifiers, declarators, .. } in declarations {
            for (declarator, _) in declarators {
                let Some(name) = declarator.name.clone() else { continue };
                let is_named = |it: &&mut Typed| it.declarator.name.as_ref().is_some_and(|own| own.text == name.text);
                match (parameters.iter_mut().find(is_named), repeated(&specifiers)) {
                    (Some(parameter), Some(specifiers)) => {
                        *parameter = Typed { span: name.span, specifiers, declarator }
                    }
                    (None, _) => self.error(
                        Diagnostic::error(format!("`{}` is not in the list of parameters", name.text))
                            .label(name.span, ""),
                    ),
                    (_, None) => {
                        self.error(Diagnostic::error("define this type before the function").label(specifiers.span, ""))
                    }
                }
            }
        }
    }

    pub fn function(
        &self,
        head: Tokens,
        (specifiers, declarator): (Specifiers, Declarator),
        old_style: Vec<Declaration>,
        body: Vec<Stmt>,
    ) -> Item {
        let mut signature = Typed { span: self.span(&head), specifiers, declarator };
        if let Some(Layer::Function { parameters, .. }) = signature.declarator.layers.first_mut() {
            self.retype(parameters, old_style);
        } else {
            self.error(
                Diagnostic::error("a function needs a list of parameters before its body").label(signature.span, ""),
            );
        }
        let mut state = self.state.borrow_mut();
        let (changed, return_count) = (std::mem::take(&mut state.changed), state.return_count);
        Item::Function(Box::new(Function {
            signature,
            body,
            changed,
            return_count,
            returns_value: state.returns_value,
        }))
    }
}

/// The specifiers again for another declarator, unless they define something.
fn repeated(specifiers: &Specifiers) -> Option<Specifiers> {
    let base = match &specifiers.base {
        Base::Void => Base::Void,
        Base::Half => Base::Half,
        Base::Scalar(ty) => Base::Scalar(*ty),
        Base::Complex(ty) => Base::Complex(*ty),
        Base::Foreign(name, bytes) => Base::Foreign(name, *bytes),
        Base::Named(name) => Base::Named(name.clone()),
        Base::EnumTag(tag) => Base::EnumTag(tag.clone()),
        Base::Record(record) if record.members.is_none() => {
            Base::Record(Box::new(Record { tag: record.tag.clone(), members: None, ..**record }))
        }
        Base::Record(_) | Base::Enum(..) | Base::TypeOf(_) | Base::Inferred => return None,
    };
    Some(Specifiers { base, ..*specifiers })
}

fn base_type(written: Vec<&str>) -> Result<Base, String> {
    let mut words = written.clone();
    words.sort_unstable();
    let sign = words.pop_if(|word| matches!(*word, "signed" | "unsigned"));
    let integer = |signed, unsigned| if sign == Some("unsigned") { unsigned } else { signed };
    Ok(Base::Scalar(match (&words[..], sign) {
        (["void"], None) => return Ok(Base::Void),
        (["_Bool"], None) => Type::Bool,
        (["float" | "_Float32"], None) => Type::F32,
        (["double" | "_Float64" | "_Float32x"], None) => Type::F64,
        (["_Float16"], None) => return Ok(Base::Half),
        (["__auto_type"], None) => return Ok(Base::Inferred),
        (["_Complex", "float" | "_Float32"], None) => return Ok(Base::Complex(Type::F32)),
        (["_Complex"] | ["_Complex", "double" | "_Float64" | "_Float32x"], None) => {
            return Ok(Base::Complex(Type::F64));
        }
        (["_Complex", ..], _) => return Ok(Base::Foreign("long double complex", 32)),
        (["__int128"], _) => return Ok(Base::Foreign("__int128", 16)),
        (["_Float128" | "__float128"], None) => return Ok(Base::Foreign("_Float128", 16)),
        (["char"], _) => integer(Type::I8, Type::U8),
        (["short"] | ["int", "short"], _) => integer(Type::I16, Type::U16),
        ([] | ["int"], _) => integer(Type::I32, Type::U32),
        (["long"] | ["int", "long"] | ["long", "long"] | ["int", "long", "long"], _) => integer(Type::I64, Type::U64),
        (["double", "long"] | ["_Float64x"], None) => return Ok(Base::Foreign("long double", 16)),
        _ => return Err(format!("`{}` is not a type", written.join(" "))),
    }))
}
