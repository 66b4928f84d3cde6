//! Finds the largest runs of statements that compile into regions.
//!
//! A run that does not compile is tried nest by nest, and a nest that does not is searched inside.

use super::hazards::File;
use super::liveness::{Later, is_dead, mentions};
use super::region::{Miss, Region, compile};
use crate::diagnostics::Span;
use crate::options::Options;
use crate::sema::Run;
use crate::syntax::ItemId;
use crate::syntax::ast::{Declaration, Item, Stmt, StmtKind};
use crate::{effort, limits};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

const STEPS_PER_TRY: usize = limits::STEPS.most / 4;
const STEPS_PER_FILE: usize = 2 * limits::STEPS.most;

#[derive(Default)]
pub struct Found {
    pub regions: Vec<Region>,
    /// A line for each loop, by its place in the text.
    pub remarks: BTreeMap<u32, String>,
}

pub fn regions(file: &File, options: &Options, wants_remarks: bool) -> Found {
    let (found, around, later, has_loops) = Default::default();
    let mut search = Search { file, options, found, function: 0, around, later, has_loops, tries: 0 };
    effort::within(STEPS_PER_FILE, || {
        for id in file.functions() {
            let span = file.unit.span(id);
            if !search.has_loops(span) {
                continue;
            }
            let returns_twice =
                |(word, _): (&crate::syntax::Name, Span)| word.ends_with("setjmp") || **word == *"vfork";
            match file.unit.parse(id) {
                _ if file.unit.words(span).any(returns_twice) => {
                    search.explain(span, "its function may be entered twice")
                }
                Ok(Item::Function(function)) => {
                    search.function = id;
                    search.block(&function.body);
                }
                Ok(_) => {}
                Err(errors) => search.explain(span, errors.first().map_or("", |error| &error.message)),
            }
        }
    });
    let mut found = search.found;
    for region in found.regions.iter().filter(|_| wants_remarks) {
        for report in &region.loops {
            let remark = super::region::remark(file, report, true);
            // A helper's loop may be in several regions.
            if super::cost::is_spread(report)
                || !found.remarks.get(&report.span.start).is_some_and(|it| it.contains("optimized: "))
            {
                found.remarks.insert(report.span.start, remark);
            }
        }
    }
    found.remarks.retain(|_, _| wants_remarks);
    found
}

struct Search<'a> {
    file: &'a File<'a>,
    options: &'a Options,
    found: Found,
    function: ItemId,
    around: Vec<&'a Declaration>,
    later: Vec<Later<'a>>,
    /// For each function that was asked about.
    has_loops: HashMap<ItemId, bool>,
    tries: usize,
}

fn span_of(stmts: &[Stmt]) -> Span {
    stmts[0].span.to(stmts[stmts.len() - 1].span)
}

fn declaration(stmt: &Stmt) -> Option<&Declaration> {
    if let StmtKind::Declaration(declaration) = &*stmt.kind { Some(declaration) } else { None }
}

impl<'a> Search<'a> {
    /// Those of the functions that it calls count, and `do { } while (0)` does not.
    fn has_loops(&mut self, span: Span) -> bool {
        let unit = self.file.unit;
        let words: Vec<_> = unit.words(span).map(|(word, _)| word).collect();
        words.windows(3).any(|it| match (&**it[0], &**it[1]) {
            ("for", _) => true,
            ("while", _) => **it[2] != *"0",
            (name, "(") => {
                unit.declarations(name, 0).iter().filter(|&&id| unit.function_name(id) == Some(it[0])).any(|&id| {
                    let known = self.has_loops.get(&id).copied();
                    known.unwrap_or_else(|| {
                        self.has_loops.insert(id, false);
                        let has_loops = self.has_loops(unit.span(id));
                        self.has_loops.insert(id, has_loops);
                        has_loops
                    })
                })
            }
            _ => false,
        })
    }

    /// Gives each loop in the text this reason, until a try of a smaller part has a better one.
    fn explain(&mut self, span: Span, reason: &str) {
        let words: Vec<_> = self.file.unit.words(span).collect();
        for it in words.windows(3).filter(|it| **it[0].0 == *"for" || (**it[0].0 == *"while" && **it[2].0 != *"0")) {
            let place = it[0].1;
            let remark =
                format!("{}:{}: missed: loopc: the loop stays on the CPU: {reason}", self.file.path(place), place.line);
            self.found.remarks.insert(place.start, remark);
        }
    }

    /// Why the statement can be in no region, if that is quick to see.
    fn obstacle(&self, stmt: &Stmt) -> Option<String> {
        if matches!(*stmt.kind, StmtKind::Case(_) | StmtKind::Label(_)) || jumps_out(stmt, [false; 2]) {
            return Some("a jump leaves it".into());
        }
        if declaration(stmt).is_some_and(|it| it.specifiers.is_static && !it.specifiers.is_const) {
            return Some(String::new());
        }
        self.file.obstacle(stmt.span).map(|name| match &*name {
            "__errno_location" => "it uses `errno`".into(),
            _ => format!("it calls `{name}`"),
        })
    }

    fn block(&mut self, stmts: &'a [Stmt]) {
        let mut start = 0;
        for (at, stmt) in stmts.iter().enumerate() {
            if let Some(reason) = self.obstacle(stmt) {
                self.runs(stmts, start..at);
                self.explain(stmt.span, &reason);
                self.inside(stmts, at);
                start = at + 1;
            }
        }
        self.runs(stmts, start..stmts.len());
    }

    fn is_used_in(&self, declaring: &Stmt, rest: &[Stmt]) -> bool {
        let Some(declaration) = declaration(declaring).filter(|_| !rest.is_empty()) else { return false };
        let mut names = declaration.declarators.iter().filter_map(|(declarator, _)| declarator.name.as_ref());
        let unit = self.file.unit;
        mentions(unit, declaration.specifiers.span, "{") || names.any(|name| mentions(unit, span_of(rest), &name.text))
    }

    /// The parts of a range that can be skipped whole: each has a loop, and declares nothing that is used after it.
    fn parts(&mut self, stmts: &[Stmt], range: Range<usize>) -> Vec<Range<usize>> {
        let Some(last) = range.clone().rfind(|&at| self.has_loops(stmts[at].span)) else { return Vec::new() };
        // What follows the last loop belongs to the run if it uses or frees what the run has declared.
        let is_tied = |&at: &usize| stmts[range.start..=last].iter().any(|it| self.is_used_in(it, &stmts[at..=at]));
        let end = (last + 1..range.end).rfind(is_tied).unwrap_or(last) + 1;
        match (range.start..end).rfind(|&at| self.is_used_in(&stmts[at], &stmts[end..])) {
            None => std::iter::once(range.start..end).collect(),
            Some(at) => [self.parts(stmts, range.start..at), self.parts(stmts, at + 1..end)].concat(),
        }
    }

    fn runs(&mut self, stmts: &'a [Stmt], range: Range<usize>) {
        for part in self.parts(stmts, range) {
            match self.attempt(stmts, part.clone()) {
                Some(region) => self.accept(stmts, part, region),
                None => self.nest_by_nest(stmts, part),
            }
        }
    }

    fn accept(&mut self, stmts: &'a [Stmt], part: Range<usize>, region: Region) {
        // A loop of unknown length may decline while its nests, called often enough, would not.
        for at in part.filter(|_| region.cost.has_unknown_steps) {
            if matches!(&*stmts[at].kind, StmtKind::Loop(it) if region.cost.host_loops.contains(&it.head.span)) {
                self.inside(stmts, at);
            }
        }
        self.found.regions.push(region);
    }

    fn nest_by_nest(&mut self, stmts: &'a [Stmt], failed: Range<usize>) {
        let nests: Vec<_> = failed.clone().filter(|&at| self.has_loops(stmts[at].span)).collect();
        let (mut start, mut neighbours) = (failed.start, Vec::new());
        for at in nests {
            // The statements in front of a nest may tell how its pointers are related.
            let mut tries: Vec<_> =
                [start, at].into_iter().filter_map(|start| self.parts(stmts, start..at + 1).pop()).collect();
            tries.dedup();
            tries.retain(|part| *part != failed);
            match tries.into_iter().find_map(|part| Some((part.clone(), self.attempt(stmts, part)?))) {
                Some(found) => neighbours.push(found),
                None => {
                    self.join(stmts, std::mem::take(&mut neighbours), &failed);
                    self.inside(stmts, at);
                }
            }
            start = at + 1;
        }
        self.join(stmts, neighbours, &failed);
    }

    fn join(&mut self, stmts: &'a [Stmt], neighbours: Vec<(Range<usize>, Region)>, failed: &Range<usize>) {
        if let [(first, _), .., (last, _)] = &neighbours[..]
            && let [whole] = &self.parts(stmts, first.start..last.end)[..]
            && whole != failed
            && whole.start < first.end
            && whole.end == last.end
            && let Some(region) = self.attempt(stmts, whole.clone())
        {
            return self.accept(stmts, whole.clone(), region);
        }
        neighbours.into_iter().for_each(|(part, region)| self.accept(stmts, part, region));
    }

    /// Does something at a range of a block, with what is declared before it and what runs after it.
    fn at<T>(&mut self, stmts: &'a [Stmt], range: &Range<usize>, work: impl FnOnce(&mut Self) -> T) -> T {
        let (around, later) = (self.around.len(), self.later.len());
        self.around.extend(stmts[..range.start].iter().filter_map(declaration));
        self.later.push(Later::Rest(&stmts[range.end..]));
        let result = work(self);
        self.around.truncate(around);
        self.later.truncate(later);
        result
    }

    fn inside(&mut self, stmts: &'a [Stmt], at: usize) {
        if !self.has_loops(stmts[at].span) || self.file.has_directive(stmts[at].span) {
            return;
        }
        self.at(stmts, &(at..at + 1), |this| match &*stmts[at].kind {
            StmtKind::Block(inner) | StmtKind::Switch(_, inner) => this.block(inner),
            StmtKind::If(_, then, otherwise) => [then].into_iter().chain(otherwise).for_each(|side| this.body(side)),
            StmtKind::Loop(repeated) => {
                this.around.extend(repeated.head.start.as_ref().and_then(declaration));
                this.later.push(Later::Again(repeated));
                this.body(&repeated.body);
            }
            _ => {}
        });
    }

    fn body(&mut self, stmt: &'a Stmt) {
        match &*stmt.kind {
            StmtKind::Block(stmts) if !self.file.has_directive(stmt.span) => self.block(stmts),
            _ => self.block(std::slice::from_ref(stmt)),
        }
    }

    fn attempt(&mut self, stmts: &'a [Stmt], part: Range<usize>) -> Option<Region> {
        let (unit, span) = (self.file.unit, span_of(&stmts[part.clone()]));
        // A function that is merely called has its own regions.
        let is_own = unit.words(span).any(|(word, _)| matches!(&**word, "for" | "while"));
        if !is_own && part.clone().filter(|&at| self.has_loops(stmts[at].span)).count() < 2 {
            return None;
        }
        self.tries += 1;
        let outcome = self.at(stmts, &part, |this| {
            let is_dead = |name: &str| is_dead(unit, unit.span(this.function), &this.later, name);
            let run =
                Run { function: this.function, around: &this.around, stmts: &stmts[part.clone()], is_dead: &is_dead };
            let name = format!("region{}", this.tries);
            catch_unwind(AssertUnwindSafe(|| {
                effort::within(STEPS_PER_TRY, || compile(this.file, &run, span, &name, this.options))
            }))
        });
        match outcome {
            Ok(Some(Ok(region))) => return Some(region),
            Ok(Some(Err(Miss::Because(reason)))) => self.explain(span, &reason),
            Ok(Some(Err(Miss::Serial(loops)))) => {
                let own = loops.iter().filter(|it| (span.start..span.end).contains(&it.span.start));
                self.found.remarks.extend(own.map(|it| (it.span.start, super::region::remark(self.file, it, false))));
            }
            Ok(None) => self.explain(span, "it takes too long to analyze"),
            Err(panic) => {
                let cause = panic.downcast_ref::<String>().and_then(|it| it.lines().next()).unwrap_or_default();
                self.explain(span, &format!("loopc has failed on it, which is a fault of loopc's: {cause}"))
            }
        }
        None
    }
}

/// `caught` says whether a `break`, and a `continue`, would stay inside.
fn jumps_out(stmt: &Stmt, caught: [bool; 2]) -> bool {
    match &*stmt.kind {
        StmtKind::Return(_) => true,
        StmtKind::Break => !caught[0],
        StmtKind::Continue => !caught[1],
        StmtKind::Block(stmts) => stmts.iter().any(|it| jumps_out(it, caught)),
        StmtKind::Switch(_, stmts) => stmts.iter().any(|it| jumps_out(it, [true, caught[1]])),
        StmtKind::If(_, then, otherwise) => [then].into_iter().chain(otherwise).any(|it| jumps_out(it, caught)),
        StmtKind::Loop(repeated) => jumps_out(&repeated.body, [true; 2]),
        _ => false,
    }
}
