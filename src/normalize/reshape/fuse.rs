//! Puts the nests that start and finish a reduction's elements into the nest that accumulates them, and then keeps each
//! element in a scalar.

use super::interval::Interval;
use super::reorder::{accesses, is_short, movement_through};
use super::rule::{Edit, as_loop, declarations, following, has_jumps, preceding};
use super::substitute::with_counters;
use super::tables::written_out;
use super::updates::writes;
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, declared, exposed, mentioned, read};
use crate::analysis::poly::Poly;
use crate::ir::{Access, Block, Expr, For, Stmt, VarId, Visit, relocate};
use crate::normalize::passes::Rewriter;

pub fn fuse_with_reductions(block: &[Stmt], at: usize, context: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let nest = as_loop(&block[at]).filter(|it| it.body.any(&Stmt::is_loop) && !has_jumps(&it.body))?;
    let neighbours = preceding(block, at).take(1).chain(following(block, at).take(1));
    neighbours.into_iter().find_map(|other| {
        let range = at.min(other)..at.max(other) + 1;
        let map = as_loop(&block[other]).filter(|it| !has_jumps(&it.body))?;
        let array = *changed_outside(&nest.body)
            .intersection(&mentioned(&map.body))
            .find(|&&it| rewriter.vars[it].is_array())?;
        let fusion = Fusion { array, is_first: other < at };
        let fused = rewriter.attempt(|it| fusion.fused(nest, map, &context.repeating(&block[range.clone()]), it))?;
        Some(Edit { with: [declarations(&block[range.clone()]), vec![fused.into()]].concat(), range })
    })
}

struct Fusion {
    array: VarId,
    /// Whether the map comes before the nest.
    is_first: bool,
}

impl Fusion {
    fn fused(&self, nest: &For, map: &For, context: &Context, rewriter: &mut Rewriter) -> Option<For> {
        let (mut loops, mut body) = (vec![map.header()], map.body.clone());
        while let [Stmt::For(inner)] = &body[..]
            && !is_short(inner)
        {
            loops.push(inner.header());
            body = inner.body.clone();
        }
        let (mut fields, outliving) = (Block::new(), changed_outside(&body));
        for stmt in body {
            match as_loop(&stmt).filter(|it| is_short(it)) {
                Some(short) => fields.extend(written_out(short, context, rewriter)?),
                None => fields.push(stmt),
            }
        }
        let varying = &changed(&[nest.clone().into()]) | &changed(&[map.clone().into()]);
        let is_fixed = |counted: &For| !counted.header_reads(&|var| varying.contains(&var));
        let is_map = !fields.any(&Stmt::is_loop) && outliving.iter().all(|&var| rewriter.vars[var].is_array());
        (is_map && loops.iter().all(is_fixed)).then_some(())?;

        let (mut chain, mut counters) = (vec![nest.clone()], Vec::new());
        loop {
            let outer = chain.last().filter(|it| is_fixed(it))?;
            let wanted = movement_through(self.array, outer)?;
            let moves_alike =
                |it: &For| movement_through(self.array, &it.around(fields.clone())).as_ref() == Some(&wanted);
            let own = loops.remove(loops.iter().position(moves_alike)?);
            Interval::of(&own, context)?.is_same(&Interval::of(outer, context)?, context).then_some(())?;
            counters.push((own.counter, Poly::of(&outer.counter_value())));
            rewriter.note_merged(&own, outer);
            if loops.is_empty() {
                break;
            }
            // What stands between the loops of the nest must not see the map.
            let (last, before) = outer.body.split_last()?;
            (changed_outside(before).is_empty() && read(before).is_disjoint(&outliving)).then_some(())?;
            chain.push(as_loop(last)?.clone());
        }

        let (mut fused, fields) = (chain.pop()?, with_counters(&fields, &counters));
        let private = declared(&fused.body);
        let is_own = |it: &&Access| {
            it.array != self.array || !it.subscripts.iter().any(|it| it.reads(&|var| private.contains(&var)))
        };
        (fused.body.any(&Stmt::is_loop) && accesses(&fused.body).iter().all(is_own)).then_some(())?;
        let at = if self.is_first { 0 } else { fused.body.len() };
        fused.body.splice(at..at, fields);
        loop {
            let outside = chain.iter().fold(context.clone(), |context, outer| context.inside(outer));
            rewriter.is_parallel(&fused, &outside).then_some(())?;
            let Some(mut outer) = chain.pop() else { return Some(fused) };
            *outer.body.last_mut()? = fused.into();
            fused = outer;
        }
    }
}

/// `C[i] = …; loop that updates C[i]; …` as the same on a scalar, and one store.
pub fn hold_in_scalars(block: &[Stmt], at: usize, _: &Context, rewriter: &mut Rewriter) -> Option<Edit> {
    let counted = as_loop(&block[at]).filter(|it| it.body.any(&Stmt::is_loop) && !has_jumps(&it.body))?;
    let (body, varying, private) = (&counted.body, changed(&counted.body), declared(&counted.body));
    let all = accesses(body);
    let gaps = |a: &Access, b: &Access| -> Option<Vec<i128>> {
        a.subscripts.iter().zip(&b.subscripts).map(|(a, b)| (Poly::of(a) - Poly::of(b)).as_constant()).collect()
    };
    let is_held = |cell: &&Access| {
        let is_fixed = !cell.subscripts.iter().any(|it| it.has_load() || it.reads(&|var| varying.contains(&var)));
        is_fixed
            && cell.subscripts.iter().any(|it| it.mentions(counted.counter))
            && !private.contains(&cell.array)
            && all.iter().all(|other| other.array != cell.array || gaps(cell, other).is_some())
    };
    let stored = body.iter().filter_map(|stmt| if let Stmt::Store(cell, _) = stmt { Some(cell) } else { None });
    let (cell, mut body) = stored.filter(is_held).find_map(|cell| {
        let (mut body, place) = (body.clone(), Expr::Load(cell.clone()));
        let is_same = |other: &Access| {
            other.array == cell.array && gaps(cell, other).is_some_and(|it| it.iter().all(|&gap| gap == 0))
        };
        relocate(&mut body, &|node| matches!(node, Expr::Load(other) if is_same(other)).then(|| place.clone()));
        body.iter().any(|stmt| stmt.any(&Stmt::is_loop) && writes(stmt.stmts(), &place)).then_some((cell, body))
    })?;

    let scalar = rewriter.vars.scalar(format!("{}_cell", rewriter.vars[cell.array].name), cell.ty);
    let (place, value) = (Expr::Load(cell.clone()), rewriter.vars.read(scalar));
    // Later nests read the element, so that they can be distributed.
    let done = body.iter().rposition(|stmt| writes(stmt.stmts(), &place))?;
    let later = body.split_off((done + 1..body.len()).find(|&it| body[it].any(&Stmt::is_loop)).unwrap_or(body.len()));
    relocate(&mut body, &|node| (*node == place).then(|| value.clone()));
    let first = body.iter().position(|stmt| mentioned(stmt.stmts()).contains(&scalar))?;
    let is_read = exposed(&body).contains(&scalar);
    body.splice(
        first..first,
        [Stmt::Declare(scalar)].into_iter().chain(is_read.then_some(Stmt::Assign(scalar, place))),
    );
    body.push(Stmt::Store(cell.clone(), value));
    body.extend(later);
    Some(Edit::replace(at, vec![counted.around(body).into()]))
}
