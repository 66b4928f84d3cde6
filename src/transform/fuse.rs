//! Makes one nest of two that pass over the same data in the same order.

use super::cells::{around_cells, into_scalars, is_surely_stored, stored_elements};
use super::nests::{Effects, Nest, is_unit, node_count};
use super::story::{Story, listed};
use super::{Edit, REACH, Transformer};
use crate::analysis::context::Context;
use crate::analysis::dependence::Guard;
use crate::analysis::effects::{changed, changed_outside, declared, escapes, mentioned};
use crate::analysis::poly::{Poly, is_loop_over, may_exceed};
use crate::ir::{Access, Block, Expr, For, Stmt, Visit, rename, renew};
use crate::nest::footprint::{Traffic, traffic};
use crate::nest::nested;
use crate::normalize::extent_scalars;
use crate::select::layout::for_each_access;

/// A longer body gains nothing more from fusion, and runs out of registers.
const MOST_NODES: usize = 1200;
/// A loop of at most this many iterations is part of a body.
const SHORT: i128 = 27;

impl Transformer<'_> {
    /// Fuses the nest with the first later one that it can, once the statements between them have moved aside.
    pub(super) fn fuse(&mut self, block: &[Stmt], at: usize, context: &Context) -> Option<Edit> {
        let is_candidate = |this: &Self, stmt: &Stmt| {
            matches!(stmt, Stmt::For(_))
                && !this.is_placed(stmt.stmts())
                && escapes(stmt.stmts()).is_empty()
                && is_long(stmt)
        };
        is_candidate(self, &block[at]).then_some(())?;
        let (mut before, mut after) = (Block::new(), Block::new());
        let (mut staying, mut is_neighbour) = (vec![Effects::of(&block[at..=at], self.vars)], true);
        for (other, stmt) in block.iter().enumerate().skip(at + 1).take(REACH) {
            let effects = Effects::of(stmt.stmts(), self.vars);
            let shares = effects.mentioned.intersection(&staying[0].mentioned).any(|&it| self.vars[it].is_array());
            if shares && is_candidate(self, stmt) {
                let fused = match staying[1..].iter().position(|it| !it.commutes(&effects)) {
                    Some(between) => Err(self.needs(&staying[between + 1], &effects)),
                    None => self.fused([&block[at], stmt], context),
                };
                match fused {
                    Ok((nest, story)) => {
                        return Some(Edit { range: at..other + 1, with: [before, nest, after].concat(), story });
                    }
                    Err(reason) if is_neighbour => {
                        self.story.note_obstacle([&block[at], stmt].map(|it| self.line(it)), reason)
                    }
                    Err(_) => {}
                }
            }
            is_neighbour &= !is_long(stmt);
            if staying.iter().all(|it| it.commutes(&effects)) {
                before.push(stmt.clone());
            } else {
                after.push(stmt.clone());
                staying.push(effects);
            }
        }
        None
    }

    fn needs(&self, between: &Effects, second: &Effects) -> String {
        match between.changed.intersection(&second.mentioned).next() {
            Some(&var) => format!("the second needs `{}`, which is set between them", self.vars[var].name),
            None => "the statements between them must stay there".into(),
        }
    }

    fn fused(&mut self, stmts: [&Stmt; 2], context: &Context) -> Result<(Block, Story), String> {
        let (mut story, [mut first, mut second]) = (Story::default(), stmts.map(long_nest));
        let [a, b] = stmts.map(|it| (changed_outside(it.stmts()), mentioned(it.stmts())));
        if let Some(&var) = a.0.intersection(&b.1).chain(b.0.intersection(&a.1)).find(|&&it| !self.vars[it].is_array())
        {
            return Err(format!("one needs `{}` as the other leaves it", self.vars[var].name));
        }
        let separate = [&first, &second].map(|it| self.spreading_guards(it, context));
        let [Some(guards), Some(more_guards)] = separate else {
            return Err("one is more than a map or a plain reduction".into());
        };
        for _ in 0..2 {
            let spans: Vec<_> = first.loops.iter().map(Poly::span).collect();
            if let Some((rows, premise)) =
                second.in_rows(&spans[1..], context, self.vars).filter(|it| Poly::span(&it.0.loops[0]) == spans[0])
            {
                second = rows;
                story.premises.push(premise);
            }
            std::mem::swap(&mut first, &mut second);
        }

        let depth = first.loops.len().min(second.loops.len());
        let are_alike = |(a, b): (&For, &For)| {
            let is_stepping_alike = (is_unit(a) && is_unit(b)) || (a.step == b.step && a.descending == b.descending);
            is_stepping_alike
                && a.start.ty() == b.start.ty()
                && Poly::of(&a.start) == Poly::of(&b.start)
                && Poly::span(a) == Poly::span(b)
        };
        if !first.loops.iter().zip(&second.loops).all(are_alike) {
            return Err("their loops have different bounds".into());
        }
        let [front, mut back] = [&first, &second].map(|it| nested(&it.loops[depth..], it.body.clone()));
        let loops = first.loops[..depth].to_vec();
        story.note_heirs(&second.loops[..depth], &loops);
        rename(&mut back, &|var| {
            second.loops[..depth].iter().position(|it| it.counter == var).map_or(var, |at| loops[at].counter)
        });
        // The pieces of a distributed loop declare the same variables.
        let (own, sizes) = (declared(&back), extent_scalars(&back, self.vars));
        let lasting = front.iter().filter_map(Stmt::declares);
        renew(&mut back, lasting.filter(|var| own.contains(var) && !sizes.contains(var)), self.vars);
        let has_rows = [&front, &back].map(|it| it.iter().any(is_long));
        let [is_first_product, is_second_product] = stmts.map(|it| self.reuses_operands(it));
        let shallow = if first.loops.len() < second.loops.len() { 0 } else { 1 };
        if (is_first_product && has_rows[1]) || (is_second_product && has_rows[0]) {
            return Err("a product would lose its tiles".into());
        }
        if first.loops.len() != second.loops.len() && !has_rows[shallow] {
            return Err("they have different numbers of loops".into());
        }
        let inside =
            Nest { loops: loops.clone(), body: Block::new() }.inside(&context.repeating(&[&front[..], &back].concat()));
        let is_shared =
            |stmt: &Stmt| matches!(stmt, Stmt::For(_)) && self.spreading_guards(&long_nest(stmt), &inside).is_some();
        if has_rows == [true; 2] && !front.iter().chain(&back).filter(|it| is_long(it)).all(is_shared) {
            return Err("their inner loops need different kernels".into());
        }
        let mut nest = Nest { body: [&front[..], &back].concat(), loops };
        if node_count(&nest.body) > MOST_NODES {
            return Err("the body would be too long".into());
        }
        // Where a false guard is to leave the other loops parallel, none may rest on it.
        let known = guards.iter().chain(&more_guards).filter(|_| !self.allows_serial);
        let is_known = |(_, guard): &(_, Guard)| known.clone().any(|(_, it)| it.condition == guard.condition);
        let Some(needed) = self.spreading_guards(&nest, context).filter(|needed| needed.iter().all(is_known)) else {
            let arrays =
                a.0.intersection(&b.1).chain(b.0.intersection(&a.1)).map(|&it| format!("`{}`", self.vars[it].name));
            return Err(format!(
                "an iteration of one touches elements of {} that another iteration of the other writes",
                listed(arrays)
            ));
        };
        story.guards = needed;
        if !self.shares_data(&nest.loops, &front, &back) {
            return Err("they do not pass over an array in the same order".into());
        }
        let lines = stmts.map(|it| self.line(it));
        story.tell(format!("the nests on lines {} and {} run as one", lines[0], lines[1]));
        self.forward(&mut nest.body, &front, &back, stmts);
        Ok((nest.to_block(), story))
    }

    /// Whether both halves touch one array at places that each of the loops moves, and moves alike.
    fn shares_data(&self, loops: &[For], front: &[Stmt], back: &[Stmt]) -> bool {
        let key = |it: &Traffic| {
            let strides = loops.iter().map(|counted| it.stride(counted).filter(|stride| !stride.is_zero()));
            Some((it.access.array, strides.collect::<Option<Vec<_>>>()?))
        };
        let [front, back] =
            [front, back].map(|half| traffic(half, self.vars).iter().filter_map(key).collect::<Vec<_>>());
        front.iter().any(|it| back.contains(it))
    }

    /// Whether the nest has more long loops than any of its accesses follows, as a product has.
    fn reuses_operands(&self, stmt: &Stmt) -> bool {
        fn depth(stmt: &Stmt) -> usize {
            let is_counted = matches!(stmt, Stmt::For(it) if may_exceed(it, SHORT));
            usize::from(is_counted) + stmt.blocks().flatten().map(depth).max().unwrap_or(0)
        }
        let mut counters = Vec::new();
        stmt.walk(&mut |inner| counters.extend(inner.target().filter(|_| inner.is_loop())));
        let rank = |it: &Traffic| counters.iter().filter(|&&counter| it.offset.mentions(counter)).count();
        traffic(stmt.stmts(), self.vars).iter().map(rank).max().unwrap_or(0) < depth(stmt)
    }

    /// Passes elements from one half to the other in scalars. A temporary that nothing else reads is not stored.
    fn forward(&mut self, body: &mut Block, front: &[Stmt], back: &[Stmt], sources: [&Stmt; 2]) {
        let (varying, passed) = (changed(body), &changed_outside(front) & &mentioned(back));
        let mut elements = stored_elements(body, &|array| passed.contains(&array));
        for_each_access(body, &mut |access| {
            elements.retain(|it| it.array != access.array || (access.site.checked == 0 && is_same_element(it, access)));
        });
        elements.dedup_by_key(|it| it.array);
        let is_fixed = |it: &Expr| !it.has_load() && !it.reads(&|var| varying.contains(&var));
        let mut alike = body.clone();
        for_each_access(&mut alike, &mut |access| {
            if let Some(element) = elements.iter().find(|it| it.array == access.array) {
                access.subscripts = element.subscripts.clone();
            }
        });
        elements.retain(|it| it.subscripts.iter().all(is_fixed) && is_surely_stored(&alike, it));
        let cells = into_scalars(&mut alike, elements, self.vars);
        let both = sources.map(Stmt::clone);
        let unstored = cells.iter().filter(|it| !it.needs_prior && self.is_read_only_in(it.access.array, &both));
        let unstored: Vec<_> = unstored.map(|it| it.access.array).collect();
        *body = around_cells(alike, &cells, &|it| !unstored.contains(&it.access.array));
        self.tidy(body);
    }
}

fn is_same_element(a: &Access, b: &Access) -> bool {
    a.subscripts.iter().zip(&b.subscripts).all(|(a, b)| Poly::of(a) == Poly::of(b))
}

fn is_long(stmt: &Stmt) -> bool {
    stmt.any(&|it| is_loop_over(it, SHORT))
}

/// The nest, with its innermost loops left in the body while they are short.
fn long_nest(stmt: &Stmt) -> Nest {
    let mut nest = Nest::of(stmt);
    while nest.loops.len() > 1
        && let Some(short) = nest.loops.pop_if(|it| !may_exceed(it, SHORT))
    {
        nest.body = vec![short.around(nest.body).into()];
    }
    nest
}
