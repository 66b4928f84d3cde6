//! Cuts a file into top-level items, and finds the names that each declares without parsing it.

use super::ast::{self, Placement};
use super::parse::{check_brackets, parse_item};
use super::token::{Name, Token};
use super::{dialect, standard};
use crate::diagnostics::{Diagnostic, Span};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// Items are numbered in source order.
pub type ItemId = usize;

/// Preprocessed files. What one declares `static` the others do not see.
#[derive(Default)]
pub struct Unit {
    tokens: Vec<Token>,
    placements: Vec<(usize, Placement)>,
    items: Vec<Item>,
    files: Vec<FileScope>,
}

#[derive(Default)]
struct FileScope {
    /// The items that declare each name. A tag is listed with its keyword, as `enum TAG`, where it is defined.
    declarations: HashMap<Name, Vec<ItemId>>,
    /// The names whose first declaration is a typedef.
    typedefs: HashSet<Name>,
}

struct Item {
    tokens: Range<usize>,
    /// An index into `Unit::files`.
    file: usize,
    has_body: bool,
    /// The names of its declarators, without enumerators.
    names: Vec<Name>,
    is_typedef: bool,
    is_static: bool,
    is_extern: bool,
    is_initialized: bool,
    parsed: OnceCell<Box<Result<ast::Item, Vec<Diagnostic>>>>,
}

impl Unit {
    /// Adds a file.
    pub(super) fn add(&mut self, tokens: Vec<Token>) {
        let (mut scope, mut start) = (FileScope::default(), self.tokens.len());
        dialect::translate(&tokens, &mut self.tokens, &mut self.placements);
        while start < self.tokens.len() {
            if self.tokens[start].is(";") {
                start += 1;
                continue;
            }
            let (item, inner_names) = Item::scan(&self.tokens, start, self.files.len());
            let is_new_type = |name: &&Name| item.is_typedef && !scope.declarations.contains_key(*name);
            scope.typedefs.extend(item.names.iter().filter(is_new_type).cloned());
            for name in item.names.iter().cloned().chain(inner_names) {
                scope.declarations.entry(name).or_default().push(self.items.len());
            }
            start = item.tokens.end;
            self.items.push(item);
        }
        self.files.push(scope);
    }

    pub fn ids(&self) -> Range<ItemId> {
        0..self.items.len()
    }

    pub(super) fn tokens(&self, id: ItemId) -> &[Token] {
        &self.tokens[self.items[id].tokens.clone()]
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(|file| file.declarations.keys().map(|name| &**name))
    }

    /// The number of the item's file.
    pub fn file_of(&self, id: ItemId) -> usize {
        self.items[id].file
    }

    /// The items that declare a name in the file of the item `from`.
    pub fn declarations(&self, name: &str, from: ItemId) -> &[ItemId] {
        self.files[self.file_of(from)].declarations.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether the name has internal linkage in the file of the item `from`.
    pub fn is_private(&self, name: &str, from: ItemId) -> bool {
        self.declarations(name, from)
            .iter()
            .any(|&id| self.items[id].is_static || !self.is_variable_or_function(id, name))
    }

    fn is_variable_or_function(&self, id: ItemId, name: &str) -> bool {
        !self.items[id].is_typedef && self.items[id].names.iter().any(|own| **own == *name)
    }

    /// The declarations of the variable or function that all files share under this name.
    pub fn shared_declarations(&self, name: &str) -> impl Iterator<Item = ItemId> {
        let per_file = self.files.iter().filter_map(move |file| file.declarations.get(name));
        per_file.filter(move |ids| !self.is_private(name, ids[0])).flatten().copied()
    }

    /// The tokens that start in the span, if spans ascend as those of one preprocessed text do.
    pub fn words(&self, span: Span) -> impl Iterator<Item = (&Name, Span)> {
        let [first, end] = [span.start, span.end].map(|at| self.tokens.partition_point(|token| token.span.start < at));
        crate::effort::spend(end - first);
        self.tokens[first..end].iter().map(|token| (&token.text, token.span))
    }

    /// Where the last token before the span ends, likewise.
    pub fn end_before(&self, span: Span) -> u32 {
        self.tokens[..self.tokens.partition_point(|it| it.span.start < span.start)].last().map_or(0, |it| it.span.end)
    }

    pub fn span(&self, id: ItemId) -> Span {
        self.tokens(id)[0].span.to(self.last_span(id))
    }

    pub fn names_of(&self, id: ItemId) -> &[Name] {
        &self.items[id].names
    }

    /// Where the item ends.
    pub fn last_span(&self, id: ItemId) -> Span {
        self.tokens[self.items[id].tokens.end - 1].span
    }

    pub fn is_extern(&self, id: ItemId) -> bool {
        self.items[id].is_extern
    }

    /// The place of a name among all that are declared, for putting variables in order.
    pub fn position(&self, id: ItemId, name: &str) -> usize {
        self.items[id].tokens.start + self.tokens(id).iter().position(|token| token.is(name)).unwrap_or(0)
    }

    /// Whether the item has a function body or an initializer.
    pub fn is_definition(&self, id: ItemId) -> bool {
        self.items[id].has_body || self.items[id].is_initialized
    }

    /// Whether the item has the body or an initializer of this name, and not only of another that it declares.
    pub fn gives_value(&self, id: ItemId, name: &str) -> bool {
        let tokens = self.tokens(id);
        let declarator =
            tokens.iter().skip_while(|token| !token.is(name)).take_while(|token| !token.is_any(&[",", ";"]));
        self.items[id].has_body || declarator.clone().any(|token| token.is("="))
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
    pub fn is_type(&self, name: &str, id: ItemId) -> bool {
        match self.declarations(name, id).first().is_some_and(|&first| first < id) {
            true => self.files[self.file_of(id)].typedefs.contains(name),
            false => standard::type_named(name).is_some() || standard::foreign_type(name).is_some(),
        }
    }

    pub fn parse(&self, id: ItemId) -> Result<&ast::Item, &Vec<Diagnostic>> {
        let item = &self.items[id];
        let parse = || {
            Box::new(parse_item(&self.tokens, &self.placements, item.tokens.clone(), &|name| self.is_type(name, id)))
        };
        Result::as_ref(item.parsed.get_or_init(parse))
    }
}

impl Item {
    /// Reads up to the `;` or the end of a function's body. Also returns the tags and enum constants that it defines.
    fn scan(tokens: &[Token], start: usize, file: usize) -> (Self, Vec<Name>) {
        let mut item = Self {
            tokens: start..tokens.len(),
            file,
            has_body: false,
            names: Vec::new(),
            is_typedef: false,
            is_static: false,
            is_extern: false,
            is_initialized: false,
            parsed: OnceCell::new(),
        };
        let mut inner_names = Vec::new();
        let is = |at: usize, texts: &[&str]| tokens.get(at).is_some_and(|token| token.is_any(texts));
        let (mut at, mut wants_name) = (start, true);
        while let Some(token) = tokens.get(at) {
            let mut next = at + 1;
            match &*token.text {
                "{" if at == start || (!item.is_initialized && is(at - 1, &[")", "]", "__attribute__"])) => {
                    (item.has_body, next) = (true, after_braces(tokens, at));
                }
                "{" => next = after_braces(tokens, at),
                "(" if !wants_name && !item.is_typedef && !item.is_initialized => {
                    next = after_parentheses(tokens, at);
                    if let Some(body) = old_style_body(tokens, at..next) {
                        (item.has_body, next) = (true, after_braces(tokens, body));
                    }
                }
                "[" | "(" if !wants_name => next = after_parentheses(tokens, at),
                "__typeof__" if is(next, &["("]) => next = after_parentheses(tokens, next),
                "extern" => item.is_extern = true,
                "," => wants_name = true,
                "=" => item.is_initialized = true,
                "typedef" => item.is_typedef = true,
                "static" => item.is_static = true,
                "_Static_assert" => wants_name = false,
                "struct" | "union" | "enum" => {
                    let tag = tokens.get(next).filter(|tag| tag.is_name());
                    next += usize::from(tag.is_some());
                    if is(next, &["{"]) {
                        next = after_braces(tokens, next);
                        inner_names.extend(defined_tags(&tokens[at..next]));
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
        (item, inner_names)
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

/// The tags that a definition and those inside it give a meaning, and the constants of its enums.
fn defined_tags(tokens: &[Token]) -> Vec<Name> {
    let mut names = Vec::new();
    for (at, keyword) in tokens.iter().enumerate().filter(|(_, it)| it.is_any(&["struct", "union", "enum"])) {
        let tag = tokens.get(at + 1).filter(|tag| tag.is_name());
        let body = &tokens[at + 1 + usize::from(tag.is_some())..];
        if body.first().is_some_and(|open| open.is("{")) {
            names.extend(tag.map(|tag| format!("{} {}", keyword.text, tag.text).into()));
            if keyword.is("enum") {
                names.extend(enumerators(body.split(|token| token.is("}")).next().unwrap_or_default()));
            }
        }
    }
    names
}

/// Where the body starts, if the parentheses are those of a K&R definition with declarations after them.
fn old_style_body(tokens: &[Token], parentheses: Range<usize>) -> Option<usize> {
    const LONGEST_DECLARATIONS: usize = 4096;
    let list = tokens.get(parentheses.start + 1..parentheses.end - 1)?;
    let is_bare = list.split(|token| token.is(",")).all(|entry| matches!(entry, [only] if only.is_name()));
    let rest = tokens[parentheses.end..].iter().take(LONGEST_DECLARATIONS);
    let declares_one = rest
        .clone()
        .take_while(|it| !it.is(";"))
        .skip(1)
        .any(|it| list.iter().any(|own| own.is_name() && own.text == it.text));
    (is_bare && declares_one && tokens[parentheses.end].kind == super::token::Kind::Word).then_some(())?;
    let body = parentheses.end + rest.clone().position(|token| token.is("{"))?;
    tokens[body - 1].is(";").then_some(body)
}
