//! Makes bands of the nests that `skew` finds diagonals in.

use super::arrange::{Runner, Scheduler};
use super::perfect::inner_loop;
use super::skew::{Diagonals, Form, Skewed, Skewer};
use crate::analysis::context::Context;
use crate::analysis::effects::may_fault;
use crate::analysis::verdict::{Independence, classify};
use crate::ir::{Block, Expr, For, LoopId, Stmt, Type, Visit};
use crate::nest::wave::Wave;
use crate::nest::{Band, Work};
use std::rc::Rc;

impl Scheduler<'_> {
    fn skew(&mut self, counted: &For, context: &Context, depth: usize) -> Option<Skewed> {
        let found = Skewer { vars: self.vars, strict_fp: self.strict_fp }.skewed(counted, context, depth)?;
        let is_placed = |id| self.kept_serial.contains(id) || self.wanted.contains(id);
        let may_guard = found.guards.is_empty() || !context.unguarded.contains(&counted.source);
        (may_guard && !found.sources.iter().any(is_placed)).then_some(found)
    }

    pub(super) fn skewed(&mut self, counted: &For, context: &Context, works: &mut Vec<Work>) -> bool {
        let Some(Skewed { form, carried, guards, sources }) = self.skew(counted, context, context.loops.len()) else {
            return false;
        };
        self.guards.extend(guards.into_iter().map(|guard| (counted.source, guard)));
        match form {
            Form::Tiles(wave, is_better) => {
                self.rewrites.push(if wave.planes.is_some() { "skew planes" } else { "skew tiles" });
                // To all but the wavefront, this is a band whose one iteration runs the nest.
                let (counter, [start, limit]) = (self.vars.scalar("table", Type::I32), [0, 1].map(Expr::i32));
                let once = For { counter, start, limit, descending: false, inclusive: false, ..counted.header() };
                let (loops, wave, context) = (vec![once], Some(Rc::from(wave)), context.clone());
                let band = Band {
                    loops,
                    carried,
                    wave,
                    skewed: sources,
                    context,
                    ..Band::single(vec![counted.clone().into()])
                };
                if is_better.is_true() {
                    works.push(Work::Band(Box::new(band)));
                } else {
                    let mut in_turn = Vec::new();
                    self.serial(counted, &band.context, Runner::Host, &mut in_turn);
                    let choice = Stmt::If(is_better, Block::new(), Block::new());
                    works.push(Work::Control(choice, vec![vec![Work::Band(Box::new(band))], in_turn]));
                }
            }
            Form::Diagonals(diagonals) => {
                self.rewrites.push("skew diagonals");
                let Diagonals { before, steps, cells } = *diagonals;
                let inside = context.inside(&steps.around(vec![cells.clone().into()]));
                let mut step =
                    self.band(cells, Independence { carried, ..Independence::default() }, &inside, Runner::Host);
                if let Work::Band(band) = &mut step {
                    band.skewed = sources;
                }
                works.extend(before.into_iter().map(Work::Serial));
                works.push(Work::Control(steps.into(), vec![vec![step]]));
            }
        }
        true
    }

    /// The statements of a parallel loop that could be wavefronts, if they had the loop to themselves.
    pub(super) fn tables_inside(&mut self, counted: &For, context: &Context) -> Block {
        let is_table = |stmt: &&Stmt| {
            let is_nest = counted.body.len() > 1 && stmt.blocks().any(|it| it.any(&Stmt::is_loop));
            is_nest
                && self.wave_inside(&counted.around(vec![Stmt::clone(stmt)]), context, context.loops.len()).0.is_some()
        };
        counted.body.iter().filter(is_table).cloned().collect()
    }

    /// The table that each iteration of a band's innermost loop fills, if it does nothing else.
    pub(super) fn wave_inside(
        &mut self,
        innermost: &For,
        outside: &Context,
        depth: usize,
    ) -> (Option<Rc<Wave>>, Vec<LoopId>) {
        let inside = outside.inside(innermost);
        let is_counter = |var| inside.loops[depth..].iter().any(|it| it.counter == var);
        let is_risky = |it: &For| {
            it.header_reads(&is_counter) || [&it.start, &it.limit].iter().any(|it| it.has_load() || may_fault(it))
        };
        let nest = inner_loop(innermost).filter(|it| it.body.iter().any(Stmt::is_loop) && !is_risky(it));
        let nest = nest.filter(|it| classify(it, &inside, self.vars, self.strict_fp).is_err());
        match nest.and_then(|it| self.skew(&it, &inside, depth)) {
            Some(Skewed { form: Form::Tiles(wave, is_better), guards, sources, .. })
                if guards.is_empty() && is_better.is_true() =>
            {
                (Some(Rc::from(wave)), sources)
            }
            _ => Default::default(),
        }
    }
}
