//! Spells an update that goes through temporaries, helpers or branches as statements that each read and write the place.
//!
//! No arithmetic changes. Loads may move past stores to other arrays, so arrays must not overlap.

use super::restyle::restyle;
use super::{fold, structure};
use crate::analysis::carried::{is_only_updated, recurring};
use crate::analysis::definitions::{Definitions, assigned_once};
use crate::analysis::effects::{changed, changed_outside, declared, escapes, mentioned};
use crate::analysis::prune::prune;
use crate::analysis::update::Update;
use crate::analysis::verdict::common_update;
use crate::ir::{Block, Expr, Stmt, VarId, Variables, Visit, relocate};

/// Does so in every loop, outermost first. Returns whether anything changed.
pub fn spell_updates_of_loops(block: &mut Block, vars: &Variables) -> bool {
    let mut found = false;
    for stmt in block {
        let is_counted = matches!(stmt, Stmt::For(_));
        for inner in stmt.blocks_mut() {
            found |= is_counted && spell_scalar_updates(inner, vars);
            found |= spell_updates_of_loops(inner, vars);
        }
    }
    found
}

/// Does so for each scalar of a loop's body where that makes all its changes updates. Returns whether there was one.
pub fn spell_scalar_updates(body: &mut Block, vars: &Variables) -> bool {
    recurring(body, vars).into_iter().fold(false, |found, var| found | spell_updates(body, var, vars))
}

/// The same for one scalar or array.
pub fn spell_updates(body: &mut Block, var: VarId, vars: &Variables) -> bool {
    let is_plain = |body: &Block| {
        if vars[var].is_array() { common_update(body, var).is_some() } else { is_only_updated(body, var) }
    };
    if is_plain(body) {
        return false;
    }
    let (mut spelled, once) = (body.clone(), assigned_once(body));
    work_in_place(&mut spelled, var);
    let may_stay = |name, value: &Expr| once.contains(&name) && !value.mentions(var);
    substitute(&mut spelled, var, &mut Definitions::new(&may_stay, fold));
    drop_unused(&mut spelled, vars);
    structure(&mut spelled);
    restyle(&mut spelled);
    is_plain(&spelled).then(|| *body = spelled).is_some()
}

/// Drops what has no effect outside a loop's body.
pub fn drop_unused(body: &mut Block, vars: &Variables) {
    let outliving = changed_outside(body);
    prune(body, vars, &outliving, &|var| outliving.contains(&var) && vars[var].is_array());
}

/// Turns `copy = place; for (…) change copy; place = copy;` into a loop that changes the place.
fn work_in_place(block: &mut Block, var: VarId) {
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| work_in_place(inner, var));
    let uses: Vec<_> = (0..block.len()).filter(|&at| mentioned(block[at].stmts()).contains(&var)).collect();
    for ends in uses.windows(2).rev() {
        let (Stmt::Assign(copy, place), between) = (block[ends[0]].clone(), &block[ends[0] + 1..ends[1]]) else {
            continue;
        };
        let (held, changed) = (Expr::Var(copy, place.ty()), changed(between));
        let is_held = block[ends[1]].as_write() == Some((place.clone(), &held))
            && between.any(&Stmt::is_loop)
            && escapes(between).is_empty()
            && !place.reads(&|read| changed.contains(&read) || read == copy)
            && !place.operands().any(|subscript| subscript.mentions(var))
            && declared(&block[..ends[0]]).contains(&copy)
            && !mentioned(&block[ends[1] + 1..]).contains(&copy);
        if is_held {
            relocate(&mut block[ends[0]..=ends[1]], &|node| (*node == held).then(|| place.clone()));
        }
    }
}

fn substitute(block: &mut Block, var: VarId, known: &mut Definitions) {
    for mut stmt in std::mem::take(block) {
        let original = stmt.clone();
        match (&mut stmt, original.as_write()) {
            (_, Some((place, value))) if place.variable() == Some(var) => {
                let stored = if let Expr::Load(_) = place { known.expand(&place) } else { place };
                block.extend(as_updates(&stored, known.expand(value)));
                // The place itself stays in expressions, so that they show the update.
                if let Expr::Load(_) = stored {
                    known.pass(&original);
                } else {
                    known.forget(original.stmts());
                }
                if let Expr::Var(copy, _) = value
                    && !stored.operands().any(|it| it.mentions(var))
                {
                    known.define(*copy, stored);
                }
                continue;
            }
            (Stmt::If(condition, then, otherwise), _) => {
                let (written, expanded) = (condition.clone(), known.expand(condition));
                *condition = if expanded.mentions(var) { expanded } else { written.clone() };
                let sides = [then, otherwise].map(|branch| {
                    let mut side = known.clone();
                    substitute(branch, var, &mut side);
                    side
                });
                known.join(&written, &original, sides);
            }
            (_, None) if original.blocks().next().is_some() => {
                known.forget(original.stmts());
                stmt.blocks_mut().for_each(|inner| substitute(inner, var, &mut known.clone()));
            }
            _ => known.pass(&original),
        }
        block.push(stmt);
    }
}

/// `place = value`, as updates and comparisons as far as it consists of those.
pub fn as_updates(place: &Expr, value: Expr) -> Block {
    let reads_place = |expr: &Expr| expr.reads(&|var| Some(var) == place.variable());
    let whole = Stmt::write(place.clone(), value.clone());
    if value == *place {
        return Block::new();
    } else if !reads_place(&value) || place.operands().any(reads_place) || Update::of_any_precision(&whole).is_some() {
        return vec![whole];
    }
    // A part through which alone the value reads the place is the place's next value.
    let mut parts = Vec::new();
    value.walk_unconditional(&mut |part| parts.push(part));
    parts.retain(|&part| part.ty() == place.ty() && part != place && *part != value && reads_place(part));
    let nothing = Expr::int(place.ty(), 0);
    if let Some(first) = parts.into_iter().find(|it| !reads_place(&value.replacing(it, &nothing))) {
        return [as_updates(place, first.clone()), as_updates(place, value.replacing(first, place))].concat();
    }
    let chosen = if let Expr::Cast(_, inner) = &value { inner } else { &value };
    let Expr::Select(condition, a, b) = chosen else { return vec![whole] };
    let narrowed = |side: &Expr| if side.uncast().ty() == place.ty() { side.uncast() } else { side }.clone();
    let [then, otherwise] = [a, b].map(|side| as_updates(place, narrowed(side).cast(place.ty())));
    match then.is_empty() {
        true => Stmt::when(!Expr::clone(condition), otherwise),
        false => vec![Stmt::If(Expr::clone(condition), then, otherwise)],
    }
}
