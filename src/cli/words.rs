//! Tests `#pragma loopc independent` on the accesses of a sequential run.

use crate::analysis::dependence::Dependences;
use crate::analysis::effects::{VarSet, changed_outside};
use crate::analysis::survey::{each_stmt, survey};
use crate::diagnostics::Diagnostic;
use crate::exec::{self, Argument};
use crate::ir::{Event, Function, Hooks, LoopId, Stmt, VarId};
use crate::normalize::{entry_context, normalize_in_order};
use crate::options::Options;
use std::collections::HashMap;

/// The first conflict between iterations that are said to be independent.
pub fn broken_word(source: &Function, options: &Options, arguments: &[Argument]) -> Option<Diagnostic> {
    source.loops.iter().any(|it| it.word.is_some()).then_some(())?;
    // In this form, a local array that can be private is declared inside its loop.
    let mut function = source.clone();
    normalize_in_order(&mut function, options);
    let mut watcher = Watcher { believed: believed(&function), running: Vec::new(), conflict: None };
    let hooks = Hooks { observer: Some(&mut |event| watcher.see(event)), ..Hooks::default() };
    // The run that gives the expected result reports any fault.
    let _ = exec::run_with_hooks(&function, &mut arguments.to_vec(), hooks);
    let Conflict { source, iterations: [first, second], array, element } = watcher.conflict?;
    let (source, array) = (&function.loops[source.0 as usize], &function.vars[array].name);
    let label = format!(
        "iterations {first} and {second}, counted from 0, share element {element} of `{array}`, and one writes it"
    );
    let error = Diagnostic::error(format!("loop `{}` is not independent, as its pragma says", source.name));
    Some(error.label(source.span, label).help("remove `#pragma loopc independent`"))
}

/// For each loop with a word, the arrays that it is believed about.
fn believed(function: &Function) -> HashMap<LoopId, VarSet> {
    let mut believed = HashMap::<_, VarSet>::new();
    each_stmt(&mut function.body.clone(), &entry_context(function), &mut |stmt, context| {
        let Stmt::For(counted) = stmt else { return };
        let Some(id) = counted.source.filter(|id| context.words.contains_key(id)) else { return };
        let (shared, dependences) = (changed_outside(&counted.body), Dependences::new(counted, context));
        let accesses = survey(&counted.body, &context.inside(counted), &|access| shared.contains(&access.array));
        let writes = accesses.iter().filter(|it| it.is_write && dependences.is_told_apart([it, it]));
        believed.entry(id).or_default().extend(writes.map(|it| it.access.array));
    });
    believed
}

struct Conflict {
    source: LoopId,
    iterations: [usize; 2],
    array: VarId,
    element: usize,
}

struct Running {
    source: LoopId,
    started: usize,
    /// The first iteration to touch each element, and whether it wrote it.
    touched: HashMap<(VarId, usize), (usize, bool)>,
}

struct Watcher {
    believed: HashMap<LoopId, VarSet>,
    running: Vec<Running>,
    conflict: Option<Conflict>,
}

impl Watcher {
    fn see(&mut self, event: Event) {
        match event {
            Event::EnterLoop(source) if self.believed.contains_key(&source) => {
                self.running.push(Running { source, started: 0, touched: HashMap::new() });
            }
            Event::Iteration(id) => self.running.iter_mut().filter(|it| it.source == id).for_each(|it| it.started += 1),
            Event::LeaveLoop(id) => self.running.retain(|it| it.source != id),
            Event::Read(array, element) => self.touch(array, element, false),
            Event::Write(array, element) => self.touch(array, element, true),
            _ => {}
        }
    }

    fn touch(&mut self, array: VarId, element: usize, is_write: bool) {
        for Running { source, started, touched } in &mut self.running {
            let Some(now) = started.checked_sub(1).filter(|_| self.believed[source].contains(&array)) else { continue };
            let (first, is_written) = touched.entry((array, element)).or_insert((now, false));
            *is_written |= is_write;
            if *first != now && *is_written {
                self.conflict.get_or_insert(Conflict { source: *source, iterations: [*first, now], array, element });
            }
        }
    }
}
