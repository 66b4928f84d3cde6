//! What a name means: in the enclosing blocks, then at file scope, then in the standard headers.

use super::checker::{Checker, Frame};
use super::inputs::Global;
use super::library::{self, Builtin};
use super::places::Place;
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Diagnostic, Reported, Span};
use crate::ir::Value;
use crate::syntax::ast::{Identifier, Item};
use crate::syntax::{ItemId, KEYWORDS, Name, standard};
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Clone)]
pub enum Symbol {
    Object(Place),
    Global(Rc<Global>),
    Constant(Value),
    Type(CType),
    Null,
    Function(ItemId),
    Builtin(Builtin),
    /// Its declaration had an error, so its uses need none.
    Invalid(Reported),
}

#[derive(Default)]
pub struct Scopes {
    /// The declarations of each name, innermost last.
    bindings: HashMap<Name, Vec<Binding>>,
    /// The names of each open scope but the outermost.
    inner: Vec<Vec<Name>>,
}

struct Binding {
    symbol: Symbol,
    span: Span,
    level: usize,
}

impl Scopes {
    pub fn enter(&mut self) {
        self.inner.push(Vec::new());
    }

    pub fn leave(&mut self) {
        for name in self.inner.pop().unwrap_or_default() {
            self.bindings.get_mut(&name).and_then(Vec::pop);
        }
    }

    fn find(&self, name: &str) -> Option<&Binding> {
        self.bindings.get(name)?.last()
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.find(name).map(|binding| &binding.symbol)
    }

    /// Declares a name, or changes what the innermost scope says of it.
    pub fn bind(&mut self, name: &Identifier, symbol: Symbol) {
        let (bindings, level) = (self.bindings.entry(name.text.clone()).or_default(), self.inner.len());
        if bindings.pop_if(|binding| binding.level == level).is_none() {
            self.inner.last_mut().into_iter().for_each(|scope| scope.push(name.text.clone()));
        }
        bindings.push(Binding { symbol, span: name.span, level });
    }

    fn symbols(&self) -> impl Iterator<Item = (&Name, &Symbol)> {
        self.bindings.iter().filter_map(|(name, bindings)| Some((name, &bindings.last()?.symbol)))
    }
}

impl<'a> Checker<'a> {
    /// Declares a name in the innermost scope. It counts as declared even if working out its meaning failed.
    pub fn declare(&mut self, name: &Identifier, symbol: Checked<Symbol>) {
        let scopes = &self.frame.scopes;
        if let Some(earlier) = scopes.find(&name.text).filter(|earlier| earlier.level == scopes.inner.len()) {
            self.log.error(declared_twice(&name.text, name.span, earlier.span));
        }
        self.frame.scopes.bind(name, symbol.unwrap_or_else(Symbol::Invalid));
    }

    /// See [`crate::syntax::ast::Function::changed`].
    pub fn changes_of(&self, name: &str) -> usize {
        self.frame.function.and_then(|function| function.changed.get(name).copied()).unwrap_or(0)
    }

    pub fn lookup(&mut self, name: &Name, span: Span) -> Checked<Symbol> {
        let symbol = match self.frame.scopes.find(name) {
            Some(binding) => Some(binding.symbol.clone()),
            None => self.at_file_scope(name, span)?.or_else(|| standard_symbol(name)),
        };
        match symbol {
            Some(Symbol::Invalid(reported)) => Err(reported),
            Some(symbol) => Ok(symbol),
            None => {
                if !self.frame.unknown.insert(name.clone()) {
                    self.log.is_clean()?;
                }
                self.fail(self.unknown(name, span))
            }
        }
    }

    /// The declarations of what a name means in the item `from`, which other files may share.
    fn all_declarations(&self, name: &str, from: ItemId) -> Vec<ItemId> {
        match self.unit.is_private(name, from) {
            true => self.unit.declarations(name, from).into(),
            false => self.unit.shared_declarations(name).collect(),
        }
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.all_declarations(name, self.frame.item).into_iter().any(|id| self.unit.is_definition(id))
    }

    /// The item that gives a name its body or value, or else the first that is more than an `extern`.
    pub fn definition(&mut self, name: &str, from: ItemId) -> Checked<Option<ItemId>> {
        let (unit, mut all) = (self.unit, self.all_declarations(name, from));
        all.dedup();
        let is_defined_here = unit.declarations(name, from).iter().any(|&id| unit.function_name(id).is_some());
        let is_rival =
            |&id: &ItemId| unit.is_definition(id) && (!is_defined_here || unit.file_of(id) == unit.file_of(from));
        let mut definitions = all.iter().copied().filter(is_rival);
        match (definitions.next(), definitions.next()) {
            (Some(first), Some(second)) if unit.gives_value(first, name) && unit.gives_value(second, name) => {
                self.fail(declared_twice(name, unit.span_of(second, name), unit.span_of(first, name)))
            }
            (Some(first), Some(second)) => Ok(Some(if unit.gives_value(second, name) { second } else { first })),
            (only, _) => Ok(only.or(all.iter().copied().find(|&id| !unit.is_extern(id))).or(all.first().copied())),
        }
    }

    fn at_file_scope(&mut self, name: &Name, span: Span) -> Checked<Option<Symbol>> {
        let from = self.frame.item;
        self.spend(self.unit.declarations(name, from).len() / 16, span)?;
        let Some(id) = self.definition(name, from)? else { return Ok(None) };
        if self.unit.function_name(id) == Some(name) {
            return Ok(Some(Symbol::Function(id)));
        }
        if self.unit.declarations(name, from).first().is_none_or(|&first| first >= from) {
            return Ok(None);
        }
        self.file_item(id, span)?;
        self.file_scope[&id].as_ref().map(|symbols| symbols.get(name).cloned()).map_err(|&reported| reported)
    }

    /// Makes sure that an item has been checked.
    pub fn file_item(&mut self, id: ItemId, span: Span) -> Checked<()> {
        if self.file_scope.contains_key(&id) {
            Ok(())
        } else {
            self.nested(span, |this| this.check_declaration_item(id))
        }
    }

    pub fn parse(&mut self, id: ItemId) -> Checked<&'a Item> {
        self.unit.parse(id).map_err(|errors| {
            let reports = errors.iter().map(|error| self.log.error(error.clone()));
            reports.reduce(|first, _| first).expect("a failed parse has an error")
        })
    }

    /// Works out what a file-scope item declares. While that goes on it declares nothing, which ends any cycle.
    pub fn check_declaration_item(&mut self, id: ItemId) -> Checked<()> {
        self.file_scope.insert(id, Ok(HashMap::new()));
        let (said, name) = (self.log.diagnostics().len(), self.context_name.take());
        let symbols = self.in_frame(Frame { item: id, ..Frame::default() }, |this| {
            match this.parse(id)? {
                Item::Other(declaration) => drop(this.block_of(|this| this.statement(declaration))?),
                Item::Function(function) => drop(this.base_type(&function.signature.specifiers)?),
            }
            Ok(this.frame.scopes.symbols().map(|(name, symbol)| (name.clone(), symbol.clone())).collect())
        });
        self.file_scope.insert(id, symbols);
        self.file_diagnostics.extend_from_slice(&self.log.diagnostics()[said..]);
        self.context_name = name;
        self.log.may_go_on()
    }

    fn unknown(&self, name: &str, span: Span) -> Diagnostic {
        if let Some((message, advice)) = library::refusal(name) {
            return Diagnostic::error(message).label(span, "").help(advice);
        }
        if let Some(&id) = self.unit.declarations(name, self.frame.item).first() {
            let message = match id < self.frame.item {
                true => format!("`{name}` is declared, but its definition is not in this file"),
                false => format!("`{name}` is used before it is declared"),
            };
            let error = Diagnostic::error(message).label(span, "").label(self.unit.span_of(id, name), "declared here");
            return if id < self.frame.item {
                error.help("name the file that defines it after this one")
            } else {
                error
            };
        }
        let error = Diagnostic::error(format!("`{name}` is not declared")).label(span, "");
        let own = self.frame.scopes.symbols().map(|(name, _)| &**name).chain(self.unit.names());
        let error = error.suggest(name, own);
        if !error.notes.is_empty() || name.len() < 3 {
            return error;
        }
        let functions = library::names();
        let types = ["int", "float", "double", "char", "short", "long", "unsigned", "void", "const", "static"];
        error.suggest(name, standard::names().chain(functions.iter().map(String::as_str)).chain(KEYWORDS).chain(types))
    }
}

fn declared_twice(name: &str, again: Span, first: Span) -> Diagnostic {
    Diagnostic::error(format!("`{name}` is declared twice")).label(again, "again here").label(first, "first here")
}

fn standard_symbol(name: &str) -> Option<Symbol> {
    let constant = || standard::constant(name).map(|constant| Symbol::Constant(constant.value));
    let ty = || standard::type_named(name).map(|ty| Symbol::Type(ty.into()));
    let foreign =
        || standard::foreign_type(name).map(|(name, bytes)| Symbol::Type(Kind::Foreign(name, bytes.into()).into()));
    let null = || (name == "NULL").then_some(Symbol::Null);
    constant().or_else(ty).or_else(foreign).or_else(null).or_else(|| library::builtin(name).map(Symbol::Builtin))
}
