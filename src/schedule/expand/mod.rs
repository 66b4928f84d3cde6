//! Distributes a parallel loop whose inner nests pass private values on, by giving each iteration its own copy of those.
//!
//! Each inner nest can then join the outer loops in a band of its own: a product gets tiles, and a sum over the outer
//! loop into an array becomes a reduction. The copies are made for a strip of iterations at a time.

mod roles;
mod strips;

use super::distribute::with_inner_cut;
use super::filled;
use super::local_arrays::sizes_array_inside;
use super::stepping::may_carry;
use crate::analysis::context::Context;
use crate::analysis::dependence::Guard;
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, exposed, may_fault, mentioned};
use crate::analysis::verdict::{Accumulated, classify};
use crate::ir::{BinaryOp, Block, Expr, For, LoopId, Stmt, Type, VarId, Variables, Visit, relocate, remove, renew};
use crate::nest::footprint::is_spilled;
use crate::nest::nested;
use roles::{Role, Rows};
use std::collections::BTreeSet;
use strips::Strips;

pub struct Expander<'a> {
    pub vars: &'a mut Variables,
    pub strict_fp: bool,
    /// The loops whose axis the user chose, which stay as they are.
    pub mapped: BTreeSet<LoopId>,
    pub guards: &'a mut Vec<(Option<LoopId>, Guard)>,
    /// Receives the counters of the serial loops that it moves outside the rows.
    pub moved_out: &'a mut VarSet,
    /// Receives the outermost counter of each nest that it expands wherever that nest is large.
    pub expanded: &'a mut VarSet,
}

/// What the iterations of a nest's outer loops share.
#[derive(Default)]
struct Sharing {
    scalars: VarSet,
    accumulated: Vec<Accumulated>,
    guards: Vec<(Option<LoopId>, Guard)>,
}

impl Expander<'_> {
    /// Returns nothing where no nest gains. `are_few` tells that the outer loops are too few to fill the device.
    pub fn block(&mut self, block: &[Stmt], context: &Context, are_few: bool) -> Option<Block> {
        let (mut context, mut result, mut is_changed) = (context.clone(), Block::new(), false);
        for stmt in block {
            let expanded = if stmt.loop_depth() > 0 { self.stmt(stmt, &context, are_few) } else { None };
            is_changed |= expanded.is_some();
            result.extend(expanded.unwrap_or_else(|| vec![stmt.clone()]));
            context.pass(stmt);
        }
        is_changed.then_some(result)
    }

    fn stmt(&mut self, stmt: &Stmt, context: &Context, are_few: bool) -> Option<Block> {
        let known = self.guards.len();
        if let Stmt::For(counted) = stmt {
            if let Some(expanded) = self.nest(counted, context, are_few) {
                return Some(expanded);
            }
            self.guards.truncate(known);
        }
        let blocks = context.in_blocks(stmt).into_iter().zip(stmt.blocks());
        let parts: Vec<_> = blocks.map(|(inside, block)| self.block(block, &inside, are_few)).collect();
        let is_band = || matches!(stmt, Stmt::For(it) if classify(it, context, self.vars, self.strict_fp).is_ok());
        if parts.iter().all(Option::is_none) || is_band() {
            self.guards.truncate(known);
            return None;
        }
        let parts = parts.into_iter().zip(stmt.blocks()).map(|(part, block)| part.unwrap_or_else(|| block.clone()));
        Some(vec![filled(stmt, parts)])
    }

    fn nest(&mut self, outermost: &For, context: &Context, are_few: bool) -> Option<Block> {
        let (mut loops, mut body) = outer_loops(outermost)?;
        // A time loop that is all that the rows hold is one of their statements.
        if let [_, .., last] = &loops[..]
            && (body.iter().any(|it| it.loop_depth() > 1) || may_carry(&last.around(body.clone())))
            && let (last, rows) = (last.around(body.clone()), &loops[..loops.len() - 1])
            && let inside = rows.iter().fold(context.repeating(&body), |context, counted| context.inside(counted))
            && classify(&last, &inside, self.vars, false).is_err()
        {
            body = vec![last.into()];
            loops.pop();
        }
        let is_mapped =
            |it: &Stmt| matches!(it, Stmt::For(it) if it.source.is_some_and(|id| self.mapped.contains(&id)));
        let whole = Stmt::from(outermost.clone());
        ((are_few || roles::may_gain(&loops, &body, self.vars)) && !whole.any(&is_mapped)).then_some(())?;
        (!sizes_array_inside(&body, self.vars)).then_some(())?;
        let sharing = self.sharing(&loops, &body, context)?;
        let inside = loops.iter().fold(context.repeating(&body), |context, counted| context.inside(counted));
        let body = without_fixed_scalars(opened(body, self.vars));
        let shares_sums = sharing.accumulated.iter().any(|it| !it.is_scattered);
        let body = match shares_sums {
            true => {
                let mut outer = inside.clone();
                outer.loops.pop();
                with_inner_cut(&loops[loops.len() - 1].around(body), &outer, self.vars).body
            }
            false => body,
        };
        let (accumulated, strict_fp) = (&sharing.accumulated, self.strict_fp);
        let rows = Rows { loops: &loops, inside: &inside, accumulated, strict_fp, are_few };
        let (stmts, is_cut) = rows.with_roles(body, self.vars);
        let mut pieces = into_pieces(stmts);
        let uses = |var: &VarId| pieces.iter().filter(|(_, piece)| mentions(piece, *var)).count();
        let private: VarSet = pieces.iter().flat_map(|(_, piece)| piece).filter_map(Stmt::declares).collect();
        let is_repeated =
            |var: &VarId| pieces.iter().any(|(role, it)| matches!(role, Role::Repeated { .. }) && mentions(it, *var));
        let passed: VarSet = private.iter().copied().filter(|var| uses(var) > 1 || is_repeated(var)).collect();
        let is_worthwhile = pieces.len() > 1 || matches!(pieces[..], [(Role::Repeated { .. }, _)]);
        (is_worthwhile && sharing.scalars.iter().all(|var| uses(var) <= 1 && !is_repeated(var))).then_some(())?;
        let spills = passed.iter().any(|&var| is_spilled(&self.vars[var]));
        let roles: Vec<_> =
            pieces.iter().map(|(role, piece)| (role, piece.iter().any(|it| it.loop_depth() > 0))).collect();
        let is_freed = |role: &Role| {
            matches!(role, Role::Repeated { .. } | Role::Term { .. })
                || (shares_sums && matches!(role, Role::Sum { .. }))
        };
        let holds_nests =
            passed.is_empty() && !is_cut && !roles.iter().any(|(role, has_loops)| *has_loops && is_freed(role));
        let pays = roles::pays(&roles, spills || are_few, holds_nests, shares_sums)?;

        let strips = Strips::new(&loops, &passed, &inside, self.vars)?;
        place_declarations(&mut pieces, &private, &passed, self.vars);
        let (mut nests, mut is_deepened) = (Block::new(), false);
        for (at, (role, piece)) in pieces.iter().enumerate() {
            if let (Role::Repeated { has_few_rows, .. }, Some((Stmt::For(counted), before))) =
                (role, piece.split_last())
            {
                let [before, body] = [before, &counted.body].map(|it| in_copies(it, &strips, self.vars));
                let step = nested(&strips.loops, body);
                nests.extend(if before.is_empty() { before } else { nested(&strips.loops, before) });
                let expanded = self.block(&step, &context.inside(counted), *has_few_rows);
                nests.push(counted.around(expanded.unwrap_or(step)).into());
                self.moved_out.insert(counted.counter);
                continue;
            }
            let is_wanted_later = |var| pieces[at + 1..].iter().any(|(_, later)| mentions(later, var));
            let nest = nested(&strips.loops, with_copies(piece.clone(), &strips, &is_wanted_later, self.vars));
            let is_deeper = match (role, &piece[..]) {
                (Role::Product { .. }, [Stmt::For(columns)]) => roles::long_loops(&columns.body) > 1,
                (Role::Deep | Role::Sum { .. }, [Stmt::For(_)]) => true,
                _ => false,
            };
            let deeper = if is_deeper { self.block(&nest, context, false) } else { None };
            is_deepened |= deeper.is_some();
            nests.extend(deeper.unwrap_or(nest));
        }
        // With nothing to pass on, the scheduler makes its own cuts.
        (!holds_nests || is_deepened).then_some(())?;
        self.guards.extend(sharing.guards);
        let has_steps = pieces.iter().any(|(role, _)| matches!(role, Role::Repeated { has_few_rows: true, .. }));
        _ = if has_steps { self.expanded.remove(&outermost.counter) } else { self.expanded.insert(outermost.counter) };
        let expanded = strips.around(nests, self.vars);
        match pays.as_int() {
            Some(0) => None,
            Some(_) => Some(expanded),
            None => Some(vec![Stmt::If(pays, expanded, vec![whole])]),
        }
    }

    /// Fails unless the iterations may run in any order.
    fn sharing(&self, loops: &[For], body: &Block, context: &Context) -> Option<Sharing> {
        let (mut sharing, mut context) = (Sharing::default(), context.clone());
        for (at, counted) in loops.iter().enumerate() {
            let counted = counted.around(nested(&loops[at + 1..], body.clone()));
            let found = classify(&counted, &context, self.vars, self.strict_fp).ok()?;
            found.carried.scans.is_empty().then_some(())?;
            sharing.scalars.extend(found.carried.vars());
            sharing.accumulated.extend(found.accumulated);
            sharing.guards.extend(found.guards.into_iter().map(|guard| (counted.source, guard)));
            context = context.inside(&counted);
        }
        Some(sharing)
    }
}

/// The perfectly nested loops from this one inwards, if all count up by ones between bounds that the host knows.
fn outer_loops(outermost: &For) -> Option<(Vec<For>, Block)> {
    let varying = &changed(&outermost.body) | &[outermost.counter].into();
    let is_plain = |it: &For| {
        let is_fixed = |bound: &Expr| !bound.has_load() && !may_fault(bound) && Type::I64.holds(bound.ty());
        let counts_up = it.step.as_int() == Some(1) && !it.descending && it.start.ty().bytes() >= 4;
        counts_up && is_fixed(&it.start) && is_fixed(&it.limit) && !it.header_reads(&|var| varying.contains(&var))
    };
    let (mut loops, mut current) = (Vec::new(), outermost);
    loop {
        loops.push(is_plain(current).then(|| current.header())?);
        match &current.body[..] {
            [Stmt::For(inner)] if is_plain(inner) && inner.body.any(&Stmt::is_loop) => current = inner,
            _ => return Some((loops, current.body.clone())),
        }
    }
}

/// Whether the statements do more with the variable than to declare it.
fn mentions(stmts: &[Stmt], var: VarId) -> bool {
    stmts.iter().any(|stmt| stmt.declares().is_none() && mentioned(stmt.stmts()).contains(&var))
}

/// Turns an `if` around several statements and a loop into a flag, and an `if` for each of them.
fn opened(body: Block, vars: &mut Variables) -> Block {
    let mut result = Block::new();
    for stmt in body {
        match stmt {
            Stmt::If(test, then, otherwise)
                if then.len() + otherwise.len() > 1 && then.iter().chain(&otherwise).any(|it| it.loop_depth() > 0) =>
            {
                let flag = vars.scalar("is_taken", Type::Bool);
                result.extend([Stmt::Declare(flag), Stmt::Assign(flag, test)]);
                for (test, side) in [(vars.read(flag), then), (!vars.read(flag), otherwise)] {
                    for stmt in side {
                        let is_start = match &stmt {
                            Stmt::Assign(var, Expr::Const(_)) => result.last() == Some(&Stmt::Declare(*var)),
                            other => other.declares().is_some(),
                        };
                        result.extend(if is_start { vec![stmt] } else { Stmt::when(test.clone(), vec![stmt]) });
                    }
                }
            }
            _ => result.push(stmt),
        }
    }
    result
}

/// Writes out the scalars that are cheaper to compute again than to keep, and delays the others' first values until they
/// are needed.
fn without_fixed_scalars(mut body: Block) -> Block {
    let (varying, private) = (changed(&body), declared(&body));
    let (mut result, mut waiting) = (Block::new(), Block::new());
    for at in 0..body.len() {
        let (stmt, later) = body[at..].split_first_mut().expect("the place is in the body");
        let used = mentioned(stmt.stmts());
        result.extend(waiting.extract_if(.., |it| it.target().is_some_and(|var| used.contains(&var))));
        match &*stmt {
            Stmt::Assign(var, value)
                if private.contains(var) && !may_fault(value) && !value.reads(&|it| varying.contains(&it)) =>
            {
                let is_costly =
                    value.has_load() && value.any(&|it| matches!(it, Expr::Math(..) | Expr::Binary(BinaryOp::Div, ..)));
                if value.node_count() <= 24 && !is_costly && !changed(later).contains(var) {
                    relocate(later, &|node| (node.variable() == Some(*var)).then(|| value.clone()));
                } else {
                    waiting.push(stmt.clone());
                }
            }
            _ => result.push(stmt.clone()),
        }
    }
    result
}

/// Groups the statements. Those of no special role stay together, and those without loops stay with a row's reduction.
fn into_pieces(stmts: Vec<(Role, Stmt)>) -> Vec<(Role, Block)> {
    let (mut pieces, mut waiting) = (Vec::<(Role, Block)>::new(), Block::new());
    for (role, stmt) in stmts {
        if matches!(&stmt, Stmt::Declare(_) | Stmt::Assign(_, Expr::Const(_))) {
            waiting.push(stmt);
            continue;
        }
        let is_straight = stmt.loop_depth() == 0;
        let joins = pieces.last().is_some_and(|(last, piece)| match (last, &role) {
            (Role::Plain | Role::Term { .. }, Role::Plain) | (Role::Plain, Role::Term { .. }) => true,
            (Role::Product { reduces, .. }, Role::Plain) => *reduces && is_straight,
            (Role::Sum { .. }, Role::Sum { .. }) => !stmt.any(&Stmt::is_loop) && !piece.any(&Stmt::is_loop),
            _ => false,
        });
        match pieces.last_mut().filter(|_| joins) {
            Some((last @ Role::Plain, _)) => *last = role,
            Some(_) => {}
            None => pieces.push((role, Block::new())),
        }
        let (_, piece) = pieces.last_mut().expect("one was just added");
        let used = mentioned(stmt.stmts());
        piece.extend(waiting.extract_if(.., |it| it.target().is_some_and(|var| used.contains(&var))).chain([stmt]));
    }
    let unused = declared(&waiting);
    waiting.retain(|it| it.target().is_some_and(|var| !unused.contains(&var)));
    pieces.extend((!waiting.is_empty()).then_some((Role::Plain, waiting)));
    pieces
}

/// Declares each private variable in the pieces that have their own of it.
fn place_declarations(pieces: &mut [(Role, Block)], private: &VarSet, passed: &VarSet, vars: &Variables) {
    for (_, piece) in pieces {
        remove(piece, &|stmt| stmt.declares().is_some_and(|var| private.contains(&var)));
        let (used, written) = (mentioned(piece), changed_outside(piece));
        let is_own = |var: &&VarId| !passed.contains(var) || (written.contains(var) && !vars[**var].is_array());
        piece.splice(..0, private.intersection(&used).filter(is_own).map(|&var| Stmt::Declare(var)));
    }
}

/// The statements with the iteration's copies throughout.
fn in_copies(stmts: &[Stmt], strips: &Strips, vars: &Variables) -> Block {
    let mut block = stmts.to_vec();
    block.retain(|stmt| stmt.declares().is_none_or(|var| strips.copy_of(&vars.read(var), vars).is_none()));
    relocate(&mut block, &|node| strips.copy_of(node, vars));
    block
}

/// The piece with the iteration's copies. A scalar that it changes stays in a register until its end.
fn with_copies(
    mut piece: Block,
    strips: &Strips,
    is_wanted_later: &dyn Fn(VarId) -> bool,
    vars: &mut Variables,
) -> Block {
    let start = piece.iter().take_while(|stmt| stmt.declares().is_some()).count();
    let (own, incoming) = (declared(&piece[..start]), exposed(&piece[start..]));
    let place =
        |node: &Expr| strips.copy_of(node, vars).filter(|_| node.variable().is_some_and(|it| !own.contains(&it)));
    relocate(&mut piece, &place);
    for &var in &own {
        let Some(copy) = strips.copy_of(&vars.read(var), vars) else { continue };
        // A value that is only sometimes replaced must come in too.
        let is_surely_set = piece[start..].iter().any(|stmt| matches!(stmt, Stmt::Assign(it, _) if *it == var));
        if incoming.contains(&var) || !is_surely_set {
            piece.insert(start, Stmt::Assign(var, copy.clone()));
        }
        piece.extend(is_wanted_later(var).then(|| Stmt::write(copy, vars.read(var))));
    }
    // Each piece gets variables of its own, so that no kernel seems to pass one to the next.
    renew(&mut piece, own, vars);
    piece
}
