//! What a stub would copy of a host array covers the accesses that the interpreter makes.

use crate::analysis::bounds::{Bounds, check_bounds};
use crate::exec::{self, evaluate_size};
use crate::gpu::Traffic;
use crate::host::{Conditions, traffic};
use crate::ir::{Event, Expr, Function, VarId};
use crate::normalize::entry_context;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

pub fn predicted(normal: &Function) -> BTreeMap<VarId, Traffic> {
    let mut function = normal.clone();
    let bounds = check_bounds(&mut function.body, &entry_context(normal), &normal.vars);
    let (assumptions, hopes, guards, fallback) = Default::default();
    traffic(&function, &Conditions { assumptions, hopes, bounds, guards, fallback, fallback_bounds: Bounds::default() })
}

/// Elements of the parameters.
#[derive(Default)]
pub struct Accesses {
    read_first: HashSet<(VarId, usize)>,
    written: HashSet<(VarId, usize)>,
}

impl Accesses {
    pub fn see(&mut self, event: &Event, predicted: &BTreeMap<VarId, Traffic>) {
        match *event {
            Event::Write(var, at) if predicted.contains_key(&var) => _ = self.written.insert((var, at)),
            Event::Read(var, at) if predicted.contains_key(&var) && !self.written.contains(&(var, at)) => {
                self.read_first.insert((var, at));
            }
            _ => {}
        }
    }

    pub fn compare(
        &self,
        var: VarId,
        own: &Traffic,
        function: &Function,
        inputs: &[exec::Argument],
    ) -> Result<(), String> {
        let scalar = |var: VarId| inputs[function.params.iter().position(|&param| param == var)?].scalar();
        let size = |expr: &Expr| evaluate_size(expr, scalar);
        let (name, bytes) = (&function.vars[var].name, i128::from(function.vars[var].ty.bytes()));
        for (verb, seen, ranges) in [("read", &self.read_first, &own.read), ("written", &self.written, &own.written)] {
            let bounds = |it: &Range<Expr>| size(&it.start).unwrap_or(0)..size(&it.end).unwrap_or(i128::MAX);
            let ranges: Vec<_> = ranges.iter().map(bounds).collect();
            let is_covered = |at: i128| ranges.iter().any(|it| it.start <= at * bytes && (at + 1) * bytes <= it.end);
            if let Some((_, at)) = seen.iter().find(|&&(array, at)| array == var && !is_covered(at as i128)) {
                return Err(format!("{name}[{at}] is {verb} but would not be copied"));
            }
        }
        for fill in &own.filled {
            let (Some(first), Some(run)) = (size(&fill.first), size(&fill.bytes)) else { continue };
            let start: HashSet<_> = (first / bytes..(first + run) / bytes).collect();
            let stored = fill.steps.iter().fold(start, |cells, step| {
                let [stride, count] = step.each_ref().map(|it| size(it).unwrap_or(0));
                cells.iter().flat_map(|cell| (0..count).map(move |at| cell + at * stride / bytes)).collect()
            });
            if let Some(at) = stored.iter().find(|&&at| !self.written.contains(&(var, at as usize))) {
                return Err(format!("{name}[{at}] is taken for overwritten but is not"));
            }
        }
        Ok(())
    }
}
