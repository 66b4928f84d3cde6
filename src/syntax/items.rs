//! Cuts a file into top-level items, and finds the names that each declares without parsing it.

use super::ast;
use super::parse::{check_brackets, parse_item};
use super::standard;
use super::token::{Name, Token, after_group};
use crate::diagnostics::{Diagnostic, Span};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// Items are numbered in source order.
pub type ItemId = usize;

/// A preprocessed file.
pub struct Unit {
    tokens: Vec<Token>,
    items: Vec<Item>,
    /// The items that declare each name. An enum's tag is listed as `enum TAG`.
    declarations: HashMap<Name, Vec<ItemId>>,
    /// The names whose first declaration is a typedef.
    typedefs: HashSet<Name>,
}

struct Item {
    tokens: Range<usize>,
    has_body: bool,
    /// The names of its declarators, without enumerators.
    names: Vec<Name>,
    is_typedef: bool,
    is_static: bool,
    is_initialized: bool,
    parsed: OnceCell<Box<Result<ast::Item, Vec<Diagnostic>>>>,
}

impl Unit {
    pub(super) fn split(mut tokens: Vec<Token>) -> Self {
        remove_attributes(&mut tokens);
        let (mut items, mut declarations) = (Vec::new(), HashMap::<Name, Vec<ItemId>>::new());
        let (mut typedefs, mut start) = (HashSet::new(), 0);
        while start < tokens.len() {
            if tokens[start].is(";") {
                start += 1;
                continue;
            }
            let (item, enum_names) = Item::scan(&tokens, start);
            typedefs
                .extend(item.names.iter().filter(|&name| item.is_typedef && !declarations.contains_key(name)).cloned());
            for name in item.names.iter().cloned().chain(enum_names) {
                declarations.entry(name).or_default().push(items.len());
            }
            start = item.tokens.end;
            items.push(item);
        }
        Self { tokens, items, declarations, typedefs }
    }

    pub fn ids(&self) -> Range<ItemId> {
        0..self.items.len()
    }

    pub(super) fn tokens(&self, id: ItemId) -> &[Token] {
        &self.tokens[self.items[id].tokens.clone()]
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.declarations.keys().map(|name| &**name)
    }

    pub fn declarations(&self, name: &str) -> &[ItemId] {
        self.declarations.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether the item has a function body or an initializer.
    pub fn is_definition(&self, id: ItemId) -> bool {
        self.items[id].has_body || self.items[id].is_initialized
    }

    pub fn is_static(&self, id: ItemId) -> bool {
        self.items[id].is_static
    }

    /// The name of the function that the item defines.
    pub fn function_name(&self, id: ItemId) -> Option<&Name> {
        self.items[id].names.first().filter(|_| self.items[id].has_body)
    }

    /// Where the item first has this name.
    pub fn span_of(&self, id: ItemId, name: &str) -> Span {
        let tokens = self.tokens(id);
        tokens.iter().find(|token| token.is(name)).unwrap_or(&tokens[0]).span
    }

    /// A bracket that is left open hides the items after it.
    pub fn check_brackets(&self) -> Result<(), Diagnostic> {
        check_brackets(&self.tokens)
    }

    /// Whether the name is a type when the item `id` starts.
    pub(super) fn is_type(&self, name: &str, id: ItemId) -> bool {
        match self.declarations(name).first().is_some_and(|&first| first < id) {
            true => self.typedefs.contains(name),
            false => standard::type_named(name).is_some(),
        }
    }

    pub fn parse(&self, id: ItemId) -> Result<&ast::Item, &Vec<Diagnostic>> {
        let item = &self.items[id];
        let parse = || Box::new(parse_item(&self.tokens, item.tokens.clone(), &|name| self.is_type(name, id)));
        Result::as_ref(item.parsed.get_or_init(parse))
    }
}

impl Item {
    /// Reads up to the `;` or the end of a function's body. Also returns the tags and constants of its enums.
    fn scan(tokens: &[Token], start: usize) -> (Self, Vec<Name>) {
        let mut item = Self {
            tokens: start..tokens.len(),
            has_body: false,
            names: Vec::new(),
            is_typedef: false,
            is_static: false,
            is_initialized: false,
            parsed: OnceCell::new(),
        };
        let mut enum_names = Vec::new();
        let is = |at: usize, texts: &[&str]| tokens.get(at).is_some_and(|token| token.is_any(texts));
        let (mut at, mut wants_name) = (start, true);
        while let Some(token) = tokens.get(at) {
            let mut next = at + 1;
            match &*token.text {
                "{" if at == start || (!item.is_initialized && is(at - 1, &[")", "__attribute__"])) => {
                    (item.has_body, next) = (true, after_braces(tokens, at));
                }
                "{" => next = after_braces(tokens, at),
                "[" | "(" if !wants_name => next = after_parentheses(tokens, at),
                "," => wants_name = true,
                "=" => item.is_initialized = true,
                "typedef" => item.is_typedef = true,
                "static" => item.is_static = true,
                "_Static_assert" => wants_name = false,
                "struct" | "union" | "enum" => {
                    let tag = tokens.get(next).filter(|tag| tag.is_name());
                    next += usize::from(tag.is_some());
                    if token.is("enum") && is(next, &["{"]) {
                        enum_names.extend(tag.map(|tag| format!("enum {}", tag.text).into()));
                        enum_names.extend(enumerators(&tokens[next..after_braces(tokens, next)]));
                    }
                }
                _ if wants_name && token.is_name() => {
                    // In `T (*p)[3]` and `T (f)(int)`, the name is still to come.
                    let is_grouping = is(next + 1, &["*"]) || (is(next + 2, &[")"]) && is(next + 3, &["(", "[", "="]));
                    let is_declarator = is(next, &["[", ",", ";", "=", ")"]) || (is(next, &["("]) && !is_grouping);
                    item.names.extend(is_declarator.then(|| token.text.clone()));
                    wants_name = !is_declarator;
                }
                _ => {}
            }
            if item.has_body || token.is_any(&[";", "}"]) {
                item.tokens.end = next;
                break;
            }
            at = next;
        }
        (item, enum_names)
    }
}

/// Counts only braces, so that a missing `)` in one function does not hide the next.
fn after_braces(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    let closes = |&at: &usize| {
        depth += if tokens[at].is_any(&["{", "}"]) { tokens[at].nesting() } else { 0 };
        depth == 0
    };
    (open..tokens.len()).find(closes).map_or(tokens.len(), |close| close + 1)
}

/// Skips `(...)` or `[...]`, but no brace.
fn after_parentheses(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(open) {
        if depth == 0 && at > open || token.is_any(&["{", "}"]) {
            return at;
        }
        depth += token.nesting();
    }
    tokens.len()
}

fn enumerators(body: &[Token]) -> impl Iterator<Item = Name> {
    let mut depth = 0;
    body.windows(2).filter_map(move |pair| {
        depth += pair[0].nesting();
        (depth == 1 && pair[0].is_any(&["{", ","]) && pair[1].is_name()).then(|| pair[1].text.clone())
    })
}

/// Drops GNU's and Microsoft's attributes. Of one that changes the meaning, the keyword stays, to be refused.
fn remove_attributes(tokens: &mut Vec<Token>) {
    let (mut kept, mut at) = (0, 0);
    while at < tokens.len() {
        let (mut next, mut stays) = (at + 1, true);
        if tokens[at].is_any(&["__attribute__", "__attribute", "__declspec"]) && next < tokens.len() {
            next = after_group(tokens, next);
            let mut words = tokens[at..next].iter().map(|word| word.text.trim_matches('_'));
            stays = words.any(|word| matches!(word, "mode" | "vector_size" | "packed" | "cleanup"));
        }
        if stays {
            tokens.swap(kept, at);
            kept += 1;
        }
        at = next;
    }
    tokens.truncate(kept);
}
