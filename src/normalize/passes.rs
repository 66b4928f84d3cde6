//! Runs passes over a function. In tests, the verifier follows each.

use super::{Assumption, entry_context};
use crate::analysis::context::Context;
use crate::analysis::effects::{declared, mentioned};
use crate::ir::{Block, Fate, Function, LoopId, SourceLoop, Stmt, Storage, Variables, is_verifying, verify_after};
use crate::options::Options;
use crate::{effort, limits};

pub struct Normalized {
    pub assumptions: Vec<Assumption>,
    /// What reshaping assumes besides. It only buys speed, so its failure is no reason to refuse a launch.
    pub hopes: Vec<Assumption>,
    /// The function with the source's loops, if they have been reshaped since.
    pub before_reshaping: Option<Function>,
    /// The name of a pass, for each time that it reported a change.
    pub applied: Vec<&'static str>,
}

/// What a pass works with besides the statements.
pub struct Rewriter<'a> {
    pub vars: &'a mut Variables,
    pub assumptions: &'a mut Vec<Assumption>,
    pub loops: &'a [SourceLoop],
    /// What became of the loops that the pass removed.
    pub fates: Vec<(LoopId, Fate)>,
    pub options: &'a Options,
}

/// What a pass returns: whether it changed anything, or nothing if it does not keep track.
pub trait Outcome {
    fn is_changed(&self) -> bool;
}

impl Outcome for bool {
    fn is_changed(&self) -> bool {
        *self
    }
}

impl Outcome for () {
    fn is_changed(&self) -> bool {
        false
    }
}

pub struct Passes<'a> {
    function: &'a mut Function,
    options: &'a Options,
    context: Context,
    result: Normalized,
}

impl<'a> Passes<'a> {
    pub fn new(function: &'a mut Function, options: &'a Options) -> Self {
        let result =
            Normalized { assumptions: Vec::new(), hopes: Vec::new(), before_reshaping: None, applied: Vec::new() };
        Self { context: entry_context(function), function, options, result }
    }

    pub fn run<T: Outcome>(
        &mut self,
        name: &'static str,
        pass: impl FnOnce(&mut Block, &Context, &mut Rewriter) -> T,
    ) -> bool {
        let Function { body, vars, loops, .. } = self.function;
        let (assumptions, options) = (&mut self.result.assumptions, self.options);
        let mut rewriter = Rewriter { vars, assumptions, loops, fates: Vec::new(), options };
        let is_changed = pass(body, &self.context, &mut rewriter).is_changed();
        for (source, fate) in rewriter.fates {
            loops[source.0 as usize].fate = Some(fate);
        }
        self.result.applied.extend(is_changed.then_some(name));
        if is_verifying() {
            verify_after(name, &effort::uncounted(|| with_declarations(self.function)));
        }
        is_changed
    }

    /// Runs the passes that only make the program faster. If they take too long, it stays as it was.
    pub fn reshaping(&mut self, run: impl FnOnce(&mut Self)) {
        let (before, assumed) = (self.function.clone(), self.result.assumptions.len());
        if effort::within(effort::left().min(limits::STEPS.most) / 3, || run(self)).is_none() {
            *self.function = before;
            self.result.assumptions.truncate(assumed);
        } else if self.function.body != before.body {
            self.result.before_reshaping = Some(before);
            self.result.hopes = self.result.assumptions.split_off(assumed);
        }
    }

    pub fn finish(self) -> Normalized {
        self.result
    }
}

/// A pass may leave it to `localize` to declare the variables that it makes.
fn with_declarations(function: &Function) -> Function {
    let undeclared = &mentioned(&function.body) - &declared(&function.body);
    let mut function = function.clone();
    let locals = undeclared.into_iter().filter(|&var| function.vars[var].storage == Storage::Local);
    function.body.splice(..0, locals.map(Stmt::Declare).collect::<Block>());
    function
}
