//! Computes a temporary's elements where they are read, so that it is never stored.

use super::cells::around_cells;
use super::cost::time;
use super::nests::{Effects, Nest};
use super::recompute::Recomputer;
use super::shapes::Shapes;
use super::stage::{Stage, straight_nest, with_windows_unrolled};
use super::story::{Story, listed};
use super::{Edit, REACH, Transformer, loads_of};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, mentioned, read};
use crate::analysis::prune::prune;
use crate::analysis::survey::survey;
use crate::ir::{Block, Stmt, Storage, VarId, Visit};

impl Transformer<'_> {
    pub(super) fn inline_producer(&mut self, block: &[Stmt], at: usize, context: &Context) -> Option<Edit> {
        let producer = block.get(at).filter(|it| matches!(it, Stmt::For(_)) && !self.is_placed(it.stmts()))?;
        let is_local = |var: &VarId| self.vars[*var].is_array() && self.vars[*var].storage == Storage::Local;
        let mut temporaries: VarSet = changed_outside(producer.stmts()).into_iter().filter(is_local).collect();
        (!temporaries.is_empty()).then_some(())?;
        let later = &block[at + 1..block.len().min(at + 1 + REACH)];
        let end = at + 2 + later.iter().rposition(|stmt| !read(stmt.stmts()).is_disjoint(&temporaries))?;
        let (consumers, written) = (&block[at + 1..end], changed(&block[at + 1..end]));
        (!self.is_placed(consumers)).then_some(())?;

        let (stage, shapes) = self.stage(producer, context)?;
        let is_own = |this: &mut Self, array| this.starts_afresh(array, &block[at.saturating_sub(REACH)..end], context);
        for array in temporaries.clone() {
            let is_dead_after = self.is_read_only_in(array, &block[at.saturating_sub(REACH)..end]);
            let is_stateless = || {
                stage.stays_in_place(context)
                    && !stage.cells.iter().any(|it| it.access.array == array && it.needs_prior)
                    && self.is_read_only_in(array, &block[at..end])
            };
            if written.contains(&array) || !is_dead_after || !(is_stateless() || is_own(self, array)) {
                temporaries.remove(&array);
            }
        }
        let (vanishing, kept): (Vec<_>, Vec<_>) =
            stage.cells.iter().cloned().partition(|it| temporaries.contains(&it.access.array));
        let mut pure = around_cells(stage.pure.clone(), &stage.cells, &|it| temporaries.contains(&it.access.array));
        prune(&mut pure, self.vars, &VarSet::new(), &|var| temporaries.contains(&var));
        let inputs = Effects::of(&Nest { loops: stage.loops.clone(), body: pure }.to_block(), self.vars);
        let inputs = &inputs.mentioned - &inputs.changed;
        let is_kept_input = kept.iter().any(|it| inputs.contains(&it.access.array));
        (!vanishing.is_empty() && !is_kept_input && inputs.is_disjoint(&written)).then_some(())?;

        let body = around_cells(stage.body.clone(), &stage.cells, &|it| !temporaries.contains(&it.access.array));
        let mut with = Nest { loops: stage.loops.clone(), body }.to_block();
        self.tidy(&mut with);
        let mut story = Story::default();
        let reader = consumers.iter().find(|it| !read(it.stmts()).is_disjoint(&temporaries))?;
        story.note_heirs(if with.is_empty() { &stage.loops } else { &[] }, &Nest::of(reader).loops);
        let mut pure = stage.pure;
        let results = vanishing.iter().map(|it| it.scalar).collect();
        prune(&mut pure, self.vars, &results, &|_| false);
        // What remains of a cell that stays in memory is a scalar of the recomputed iteration's own.
        let helpers: Vec<_> =
            kept.iter().filter(|it| mentioned(&pure).contains(&it.scalar)).map(|it| Stmt::Declare(it.scalar)).collect();
        pure.splice(..0, helpers);
        let stage = [Stage { loops: stage.loops, body: Block::new(), pure, cells: vanishing }];
        for consumer in consumers {
            if read(consumer.stmts()).is_disjoint(&temporaries) {
                with.push(consumer.clone());
                continue;
            }
            let own = Shapes(
                shapes
                    .0
                    .iter()
                    .filter(|(it, _)| temporaries.contains(it))
                    .map(|(it, shape)| (*it, shape.clone()))
                    .collect(),
            );
            let mut stmts = vec![with_windows_unrolled(consumer)];
            own.apply(&mut stmts, context)?;
            let mut stmts = Recomputer::new(&stage, self.vars).block(&stmts, 1, context)?;
            self.tidy(&mut stmts);
            with.extend(stmts);
        }
        shapes.undo(&mut with, &|array| array);

        let names = listed(temporaries.iter().map(|&it| format!("`{}`", self.vars[it].name)));
        let lines = [producer, reader].map(|it| self.line(it));
        if time(&with, self.vars) > time(&block[at..end], self.vars) {
            self.story
                .note_obstacle(lines, format!("computing {names} where it is read would cost more than storing it"));
            return None;
        }
        story.tell(format!("line {}: what the nest stores in {names} is computed where it is read", lines[0]));
        Some(Edit { range: at..end, with, story })
    }

    /// The nest as a stage, with the shapes that its flattened arrays have there.
    fn stage(&mut self, stmt: &Stmt, context: &Context) -> Option<(Stage, Shapes)> {
        let (mut nest, mut shapes) = (straight_nest(stmt)?, Shapes::default());
        shapes.learn(&nest, self.vars);
        let inside = nest.inside(context);
        shapes.apply(&mut nest.body, &inside)?;
        Some((Stage::of(nest, context, self.vars)?, shapes))
    }

    /// Whether the statements read nothing that the array held before them.
    fn starts_afresh(&mut self, array: VarId, stmts: &[Stmt], context: &Context) -> bool {
        let mut is_covered = || {
            let first = stmts.iter().position(|it| mentioned(it.stmts()).contains(&array))?;
            if stmts[first] == Stmt::Declare(array) {
                return Some(true);
            }
            let (stage, mut shapes) = self.stage(&stmts[first], context)?;
            let cells: Vec<_> = stage.cells.iter().filter(|it| it.access.array == array).collect();
            let mut rest = stmts[first + 1..].to_vec();
            let varying = changed(&rest);
            let is_fixed = !stage.loops.iter().any(|it| it.header_reads(&|var| varying.contains(&var)))
                && !cells.iter().any(|it| {
                    it.needs_prior || it.access.subscripts.iter().any(|it| it.reads(&|var| varying.contains(&var)))
                });
            shapes.0.retain(|&it, _| it == array);
            shapes.apply(&mut rest, context)?;
            let loads = survey(&rest, context, &|it| it.array == array).into_iter().filter(|it| !it.is_write);
            let mut stored = loads.map(|load| {
                cells
                    .iter()
                    .filter_map(|cell| stage.point(cell, &load.access.subscripts))
                    .any(|it| stage.has(&it, &load.context).is_true())
            });
            Some(is_fixed && loads_of(array, &stage.body) == 0 && stored.all(|it| it))
        };
        is_covered() == Some(true)
    }
}
