//! Explains a loop that stands outside any function, with a signature guessed from the names that it uses.

use super::items::Unit;
use super::standard;
use super::token::{Kind, Name, Token, after_group, spell};
use crate::diagnostics::Diagnostic;
use std::collections::{HashMap, HashSet};

/// The guess looks at no more tokens than this.
const MOST_TOKENS: usize = 2000;

pub fn diagnose(unit: &Unit) -> Option<Diagnostic> {
    let keyword = |id| unit.tokens(id).iter().find(|token| !matches!(token.kind, Kind::Pragma(_)));
    let first = unit.ids().find(|&id| keyword(id).is_some_and(|token| token.is_any(&["for", "while", "do"])))?;
    // After a function, a loop is more likely the result of one `}` too many.
    if let Err(error) = unit.check_brackets() {
        return Some(error);
    }
    // Helpers stay outside the function, and an array with no values must become a parameter.
    let is_bare_array = |id| !unit.is_definition(id) && unit.tokens(id).iter().any(|token| token.is("["));
    let is_left_out = |id| id < first && (unit.function_name(id).is_some() || is_bare_array(id));
    let statements = unit.ids().filter(|&id| !is_left_out(id)).flat_map(|id| unit.tokens(id));
    let tokens: Vec<_> = statements.take(MOST_TOKENS).cloned().collect();
    let uses = Uses::of(&tokens, &|name| unit.is_type(name, first));

    let mut wrapper =
        format!("put it in a function that declares what it uses:\n\nvoid kernel({}) {{\n", uses.parameters());
    if !uses.undeclared_counters.is_empty() {
        wrapper += &format!("    int {};\n", uses.undeclared_counters.join(", "));
    }
    let error = Diagnostic::error("a loop must be inside a function").label(keyword(first)?.span, "");
    Some(
        error.help(wrapper + "    ...\n}\n").note("the types and extents are guesses: correct them to match your data"),
    )
}

#[derive(Default)]
struct Uses<'t> {
    /// In order of first use.
    scalars: Vec<Name>,
    /// With the subscripts of the first use.
    arrays: Vec<(Name, Vec<&'t [Token]>)>,
    undeclared_counters: Vec<Name>,
    written: HashSet<Name>,
    /// The names in a subscript, in the head of a `for`, or before a `++`.
    integers: HashSet<Name>,
    /// The limit in each counter's first `counter < limit;`.
    limits: HashMap<Name, &'t [Token]>,
    declared: HashSet<Name>,
}

impl<'t> Uses<'t> {
    fn of(tokens: &'t [Token], is_type: &dyn Fn(&str) -> bool) -> Self {
        let mut uses = Self::default();
        let is = |at: usize, texts: &[&str]| tokens.get(at).is_some_and(|token| token.is_any(texts));
        // The bracket depth of the declaration that is being read.
        let (mut depth, mut declaration) = (0, None);
        let mut integers_until = 0;
        for (at, token) in tokens.iter().enumerate() {
            depth += token.nesting();
            if token.is_any(&["[", "for"]) {
                integers_until = integers_until.max(after_group(tokens, at + usize::from(token.is("for"))));
            } else if token.is_type_keyword() || is_type(&token.text) {
                declaration = if is(at + 1, &[")"]) { declaration } else { Some((depth, at)) };
            } else if token.is(";") {
                declaration = None;
            } else if token.is_name() && !is(at + 1, &["("]) && standard::constant(&token.text).is_none() {
                let name = &token.text;
                if declaration.is_some_and(|(level, ty)| ty + 1 == at || (level == depth && is(at - 1, &[","]))) {
                    uses.declared.insert(name.clone());
                } else if at >= 2 && is(at - 2, &["for"]) && is(at + 1, &["="]) && uses.declared.insert(name.clone()) {
                    uses.undeclared_counters.push(name.clone());
                } else if at < integers_until {
                    uses.integers.insert(name.clone());
                }
                if at < integers_until && is(at - 1, &[";"]) && is(at + 1, &["<"]) {
                    let limit = tokens[at + 2..].split(|token| token.is(";")).next().unwrap_or_default();
                    uses.limits.entry(name.clone()).or_insert(limit);
                }
                uses.add(tokens, at);
            }
        }
        uses
    }

    fn add(&mut self, tokens: &'t [Token], at: usize) {
        let name = &tokens[at].text;
        let (mut subscripts, mut next) = (Vec::new(), at + 1);
        while tokens.get(next).is_some_and(|token| token.is("[")) {
            let end = after_group(tokens, next);
            subscripts.push(tokens.get(next + 1..end - 1).unwrap_or_default());
            next = end;
        }
        let writes = ["=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^=", "++", "--"];
        if tokens.get(next).is_some_and(|token| token.is_any(&["++", "--"])) {
            self.integers.insert(name.clone());
        }
        if tokens.get(next).is_some_and(|token| token.is_any(&writes))
            || tokens[at.saturating_sub(1)].is_any(&["++", "--"])
        {
            self.written.insert(name.clone());
        }
        if self.declared.contains(name)
            || self.scalars.contains(name)
            || self.arrays.iter().any(|(seen, _)| seen == name)
        {
            return;
        }
        if subscripts.is_empty() {
            self.scalars.push(name.clone())
        } else {
            self.arrays.push((name.clone(), subscripts))
        }
    }

    fn parameters(&self) -> String {
        let ty = |name| if self.integers.contains(name) { "int" } else { "float" };
        let mut scalars: Vec<_> = self.scalars.iter().map(|name| format!("{} {name}", ty(name))).collect();
        let mut arrays = Vec::new();
        for (name, subscripts) in &self.arrays {
            let qualifier = if self.written.contains(name) { "" } else { "const " };
            let mut extents = String::new();
            for (dimension, subscript) in subscripts.iter().enumerate() {
                let extent = self.extent(subscript).or((dimension == 0).then(String::new)).unwrap_or_else(|| {
                    scalars.push(format!("int {name}_size{dimension}"));
                    format!("{name}_size{dimension}")
                });
                extents += &format!("[{extent}]");
            }
            arrays.push(format!("{qualifier}{} {name}{extents}", ty(name)));
        }
        [scalars, arrays].concat().join(", ")
    }

    /// The limit of a subscript that is just a counter, if parameters alone give it.
    fn extent(&self, subscript: &[Token]) -> Option<String> {
        let [counter] = subscript else { return None };
        let limit = self.limits.get(&counter.text)?;
        let is_plain = |token: &Token| {
            token.kind == Kind::Number || token.is_any(&["+", "*", "(", ")"]) || self.scalars.contains(&token.text)
        };
        limit.iter().all(is_plain).then(|| spell(limit))
    }
}
