//! Schedules a nest again for when a guard is false, with only the loops that needed it left in order.

use super::arrange::{Scheduler, starting_values};
use super::without_bands;
use crate::analysis::context::Context;
use crate::analysis::dependence::Guard;
use crate::analysis::effects::{changed, changed_outside};
use crate::analysis::poly::Poly;
use crate::analysis::verdict::common_update;
use crate::effort;
use crate::ir::{Block, Expr, For, LoopId, Stmt, VarId, Visit};
use crate::nest::Work;
use std::rc::Rc;

/// Of a nest's guarded loops after the first, this many are told apart.
const MOST_INNER_LOOPS: usize = 2;

type Guards = Vec<(Option<LoopId>, Guard)>;

impl Scheduler<'_> {
    pub(super) fn in_versions(&mut self, counted: &For, context: &Context, works: &mut Vec<Work>) {
        if !self.allows_serial {
            if !changed_outside(&counted.body).into_iter().all(|var| adds_to_windows(counted, var)) {
                return self.outer_loop(counted, context, works);
            }
            self.allows_serial = true;
            self.in_versions(counted, context, works);
            self.allows_serial = false;
            return;
        }
        // The loop may take over the stores just before it.
        let (known, start) = (self.guards.len(), works.len() - starting_values(works).len());
        let recent = works[start..].to_vec();
        self.outer_loop(counted, context, works);
        let guards = self.guards[known..].to_vec();
        let Some(&(first, _)) = guards.first().filter(|(first, _)| !context.unguarded.contains(first)) else { return };
        self.guards.truncate(known);
        self.rewrites.push("version guards");
        let mut versions = vec![(guards.clone(), works.split_off(start))];
        // Each version costs as many steps as the first. If they run out, the last one leaves the whole nest in order.
        let last = effort::within(effort::left() / 4 * 3, || {
            for inner in inner_sets(&guards) {
                let mut version = recent.clone();
                self.outer_loop(counted, &without_guards(context, &inner), &mut version);
                versions.push((self.guards.split_off(known), version));
            }
            let mut last = recent.clone();
            self.in_versions(counted, &without_guards(context, &[first]), &mut last);
            last
        });
        let last = last.unwrap_or_else(|| {
            self.guards.truncate(known);
            [recent, without_bands(&[counted.clone().into()], self.vars)].concat()
        });
        works.extend(versions.into_iter().rfold(last, |otherwise, (guards, then)| {
            let mut tests: Vec<Expr> = Vec::new();
            for test in guards.into_iter().map(|(_, it)| it.condition.or(Expr::any_of(it.excuses))) {
                tests.extend((!tests.contains(&test)).then_some(test));
            }
            vec![Work::Control(Stmt::If(Expr::all(tests), Block::new(), Block::new()), vec![then, otherwise])]
        }));
    }
}

/// Whether a stride in the array's updates is a filter's, which is meant to overlap, rather than the pitch of its rows.
fn adds_to_windows(counted: &For, array: VarId) -> bool {
    let varying = changed(&[counted.clone().into()]);
    // Pitches multiply up in a chain. A filter's stride is a step of its own, and also multiplies a pitch.
    let has_filter_stride = |subscript: &Expr| {
        let (offset, moves) = (Poly::of(subscript), |atom: &&Expr| atom.reads(&|var| varying.contains(&var)));
        let steps: Vec<_> = offset.atoms().filter(moves).filter_map(|it| Some(offset.linear_in(it)?.0)).collect();
        let symbolic = || steps.iter().filter(|step| step.degree() > 0);
        let divides = |a: &Poly, b: &Poly| b.divided_by(a).1.is_zero();
        let are_crossed =
            |a: &Poly, b: &Poly| !divides(a, b) && !divides(b, a) && steps.contains(&(a.clone() * b.clone()));
        symbolic().any(|a| symbolic().any(|b| are_crossed(a, b)))
    };
    let is_window = |stmt: &Stmt| match stmt {
        Stmt::Store(cell, _) if cell.array == array => {
            cell.subscripts.len() > 1 || has_filter_stride(&cell.subscripts[0])
        }
        _ => false,
    };
    counted.body.any(&is_window) && common_update(&counted.body, array).is_some()
}

fn without_guards(context: &Context, loops: &[Option<LoopId>]) -> Context {
    let mut context = context.clone();
    Rc::make_mut(&mut context.unguarded).extend(loops);
    context
}

/// The sets of inner loops whose guards may fail while those of all other loops hold, the smallest first.
fn inner_sets(guards: &Guards) -> Vec<Vec<Option<LoopId>>> {
    let mut inner: Vec<_> = guards.iter().map(|(source, _)| *source).filter(|it| *it != guards[0].0).collect();
    inner.sort();
    inner.dedup();
    let mut sets: Vec<_> = inner.iter().filter(|_| inner.len() <= MOST_INNER_LOOPS).map(|&it| vec![it]).collect();
    sets.extend((inner.len() > 1).then_some(inner));
    sets.retain(|set| {
        let (own, others): (Vec<_>, Vec<_>) = guards.iter().partition(|(source, _)| set.contains(source));
        own.iter().any(|(_, guard)| others.iter().all(|(_, other)| other.condition != guard.condition))
    });
    sets
}
