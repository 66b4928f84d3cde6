//! What the text of a file tells against offloading a part of it, beyond what `sema` refuses.

use super::liveness::mentions;
use crate::diagnostics::Span;
use crate::sema::is_pure_builtin;
use crate::syntax::{ItemId, Name, Origins, Unit};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

/// The words that may stand before a parenthesis without being called.
const NOT_CALLED: &str = "if for while switch return sizeof else do case __typeof__ _Alignof _Generic _Static_assert \
    __real__ __imag__ int float double char short long signed unsigned void const restrict _Bool _Complex _Float16";

/// The ways to learn of an error in a math function.
const STATUS: [&str; 3] = ["__errno_location", "feclearexcept", "fetestexcept"];

/// A preprocessed file.
pub struct File<'a> {
    pub unit: &'a Unit,
    pub origins: &'a Origins,
    pub text: &'a str,
    has_openmp: bool,
    /// For each function that was asked about, the name that keeps it off the GPU.
    obstacles: RefCell<HashMap<ItemId, Option<Name>>>,
    /// The text that runs between clearing `errno` or the floating-point flags and reading them.
    watched: Vec<Span>,
}

impl<'a> File<'a> {
    pub fn new(unit: &'a Unit, origins: &'a Origins, text: &'a str, has_openmp: bool) -> Self {
        let mut file = Self { unit, origins, text, has_openmp, obstacles: RefCell::default(), watched: Vec::new() };
        for id in file.functions().collect::<Vec<_>>() {
            let uses: Vec<_> = unit.words(unit.span(id)).filter(|(word, _)| STATUS.contains(&&***word)).collect();
            let clears = |(word, span): &(&Name, Span)| {
                let after = unit
                    .words(Span { end: span.end + 512, ..*span })
                    .map(|(word, _)| &**word)
                    .find(|it| !it.starts_with(['(', ')', '_']));
                ***word == *"feclearexcept" || after == Some("=")
            };
            file.watched.extend(
                uses.windows(2).filter(|pair| clears(&pair[0]) && !clears(&pair[1])).map(|it| it[0].1.to(it[1].1)),
            );
        }
        let (mut next, mut seen) = (0, HashSet::new());
        while let Some(&span) = file.watched.get(next) {
            let called: Vec<_> =
                unit.words(span).filter_map(|(word, _)| file.definition(word)).filter(|&id| seen.insert(id)).collect();
            file.watched.extend(called.into_iter().map(|id| unit.span(id)));
            next += 1;
        }
        file
    }

    /// The user's own.
    pub fn functions(&self) -> impl Iterator<Item = ItemId> {
        let is_users = |id| !self.origins.is_in_system_header(self.unit.last_span(id));
        self.unit.ids().filter(move |&id| self.unit.function_name(id).is_some() && is_users(id))
    }

    pub fn path(&self, span: Span) -> String {
        self.origins.path(span).map(|path| path.display().to_string()).unwrap_or_default()
    }

    fn definition(&self, name: &Name) -> Option<ItemId> {
        self.unit.declarations(name, 0).iter().copied().find(|&id| self.unit.function_name(id) == Some(name))
    }

    /// The first function that the text calls, however indirectly, and that no kernel can. It spares `sema` most tries.
    pub fn obstacle(&self, span: Span) -> Option<Name> {
        let words: Vec<_> = self.unit.words(span).map(|(word, _)| word).collect();
        let is_call = |at: usize| {
            let is_named = words[at].starts_with(|c: char| c.is_alphabetic() || c == '_');
            // In `T (*p)[n]` the name is a type's.
            let declares = words.get(at + 2).is_some_and(|it| ***it == *"*")
                && self.unit.is_type(words[at], self.unit.ids().end - 1);
            is_named
                && words.get(at + 1).is_some_and(|it| ***it == *"(")
                && !declares
                && !NOT_CALLED.split(' ').any(|it| it == &**words[at])
        };
        (0..words.len()).filter(|&at| is_call(at)).find_map(|at| match self.definition(words[at]) {
            Some(id) if !self.origins.is_in_system_header(self.unit.last_span(id)) || !is_pure_builtin(words[at]) => {
                self.obstacle_in(id, words[at])
            }
            _ => (!is_pure_builtin(words[at])).then(|| words[at].clone()),
        })
    }

    fn obstacle_in(&self, id: ItemId, name: &Name) -> Option<Name> {
        if let Some(known) = self.obstacles.borrow().get(&id) {
            return known.clone();
        }
        // Recursion finds the function itself.
        self.obstacles.borrow_mut().insert(id, Some(name.clone()));
        let whole = self.unit.span(id);
        let body = self
            .unit
            .words(whole)
            .find(|(word, _)| ***word == *"{")
            .map_or(whole, |(_, open)| Span { start: open.start, ..whole });
        let found = self.obstacle(body);
        self.obstacles.borrow_mut().insert(id, found.clone());
        found
    }

    pub fn is_watched(&self, span: Span) -> bool {
        self.watched.iter().any(|watched| watched.start < span.end && span.start < watched.end)
    }

    /// The text with the pragmas and attributes in front of it.
    fn with_lead(&self, span: Span) -> &'a str {
        &self.text[self.unit.end_before(span) as usize..span.end as usize]
    }

    fn directives<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        text.lines().filter_map(|line| line.trim_start().strip_prefix("#pragma omp ")).take(if self.has_openmp {
            usize::MAX
        } else {
            0
        })
    }

    /// Whether a pragma in front of the statement may need the shape of its loops to stay.
    pub fn has_directive(&self, stmt: Span) -> bool {
        let lead = self.with_lead(Span { end: stmt.start, ..stmt });
        lead.contains("#pragma omp") && (self.has_openmp || lead.contains("simd"))
    }

    /// What the tokens do not show, or the parser passes over. `results` are the variables that the run leaves changed.
    pub fn hidden_meaning(&self, function: ItemId, run: Span, items: &[ItemId], results: &[&Name]) -> Option<String> {
        let unit = self.unit;
        // Another declaration of a name may have the attribute.
        let all = items.iter().flat_map(|&id| {
            unit.names_of(id).iter().flat_map(move |name| unit.declarations(name, id)).copied().chain([id])
        });
        let all: HashSet<_> = all.collect();
        if all.iter().chain([&function]).any(|&id| mentions(unit, unit.span(id), "volatile")) {
            return Some("something here is `volatile`".into());
        }
        let words = |text: &'a str| text.split(|c: char| !c.is_alphanumeric());
        let own = |&id: &ItemId| &self.text[unit.end_before(unit.span(id)) as usize..unit.span(id).end as usize];
        let is_odd = |word| matches!(word, "weak" | "weakref" | "ifunc" | "scalar" | "optimize");
        let is_marked = |text: &&'a str| text.contains("__attribute") && words(text).any(is_odd);
        if all.iter().map(own).any(|text| is_marked(&text)) || (!all.is_empty() && self.text.contains("\n#pragma weak"))
        {
            return Some("an attribute or a pragma may change what a name here means".into());
        }
        if self.directives(self.text).any(|line| line.starts_with("threadprivate")) {
            return Some("the file has variables for each thread".into());
        }
        let texts = items.iter().filter(|&&id| unit.function_name(id).is_some()).map(own).chain([self.with_lead(run)]);
        for line in texts.flat_map(|text| self.directives(text)) {
            let is_loop =
                ["parallel for", "simd", "atomic", "critical", "declare simd"].iter().any(|it| line.starts_with(it));
            // The sequential loops leave a value in what OpenMP makes private.
            let reduced = line.split_once("reduction").map_or("", |(_, rest)| rest);
            let is_kept =
                |name: &&Name| reduced.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == &***name);
            let is_shared = !line.contains("for") && !line.starts_with("simd");
            if !is_loop || line.contains("firstprivate") || !(is_shared || results.iter().all(is_kept)) {
                return Some(format!("`#pragma omp {line}` may not mean what the sequential loops mean"));
            }
        }
        None
    }
}
