//! Running values within a warp or a block, which covers its iterations in rounds of 32 adjacent ones.

use super::Builder;
use super::gathers::stage_gathers;
use super::inputs::{Staged, stage_scalars};
use super::rare::Counting;
use super::recurrences::{Composing, most_rounds};
use super::reductions::{across_lanes, begin_reductions, marked, reductions};
use super::space::{decode, space};
use crate::analysis::carried::Scan;
use crate::analysis::effects::changed;
use crate::analysis::update::Update;
use crate::gpu::{MAX_THREADS, WARP};
use crate::ir::{Block, Combiner, Expr, Intrinsic, Stmt, Type, Unroll, VarId, Visit};
use crate::nest::Band;
use crate::nest::footprint::traffic;

/// One running value inside a kernel.
pub struct Running {
    pub scan: Scan,
    /// The type that positions are computed in. A counter with a capacity counts on past it.
    pub ty: Type,
    pub identity: Expr,
    pub start: Expr,
    /// All that comes before the warp's present round.
    pub before: VarId,
}

/// Keeps the value that a scalar comes in with.
pub fn first_value(builder: &mut Builder, var: VarId, block: &mut Block) -> Expr {
    builder.copy(block, &format!("{}_first", builder.vars[var].name), builder.vars.read(var))
}

pub fn running(builder: &mut Builder, scan: &Scan, start: &mut Block) -> Running {
    let (name, own_type) = (builder.vars[scan.var].name.clone(), builder.vars[scan.var].ty);
    let ty = if scan.capacity_test.is_some() { Type::I64 } else { own_type };
    Running {
        scan: scan.clone(),
        ty,
        identity: if scan.keeps_nan { scan.op.farthest(own_type) } else { scan.op.identity(own_type) },
        start: first_value(builder, scan.var, start),
        before: builder.vars.scalar(format!("{name}_before"), ty),
    }
}

/// Replaces the lane's contribution to a round by its running value, and moves past the round.
pub fn across_warp(builder: &mut Builder, running: &Running, body: &Block) -> Block {
    let (scan, ty) = (&running.scan, running.identity.ty());
    let (value, before) = (builder.vars.read(scan.var), builder.vars.read(running.before));
    let is_flag = ty.is_integer() && increments_at_most_once(body, scan.var);
    let sum = builder.registers("round_total", if is_flag { Type::I32 } else { ty }, &[1]);
    let address = builder.address(sum, [Expr::i32(0)]);
    let in_round = match is_flag {
        true => Expr::call(Intrinsic::WarpCount, Type::I32, [value.cast(ty.promoted()).differs(0), address]),
        false => Expr::call(Intrinsic::WarpPrefix(scan.op), ty, [value, running.identity.clone(), address]),
    };
    let mut block = Block::new();
    let in_round = builder.define(&mut block, "in_round", in_round).cast(running.ty);
    block.push(Stmt::Assign(scan.var, value_at(running, scan.op.apply(before.clone(), in_round))));
    block.push(Stmt::Assign(running.before, scan.op.apply(before, builder.load(sum, [Expr::i32(0)]).cast(running.ty))));
    block
}

/// The variable's value where the contributions so far, with its start, combine to `combined`.
pub fn value_at(running: &Running, combined: Expr) -> Expr {
    let start = running.start.clone();
    match running.scan.capacity(&start) {
        Some(capacity) => combined.least(capacity).cast(start.ty()),
        None if running.scan.keeps_nan => start.clone().differs(&start).select(start, combined),
        None => combined,
    }
}

pub fn is_step(stmt: &Stmt, counter: VarId, test: impl Fn(i128) -> bool) -> bool {
    stmt.target() == Some(counter)
        && Update::of(stmt).is_some_and(|it| it.op == Combiner::Add && it.operand.as_int().is_some_and(test))
}

fn increments_at_most_once(body: &Block, counter: VarId) -> bool {
    let mut updates = Vec::new();
    body.walk(&mut |stmt| updates.extend((stmt.target() == Some(counter)).then_some(stmt)));
    matches!(updates[..], [only] if is_step(only, counter, |step| step == 1))
        && !body.any(&|stmt| stmt.is_loop() && changed(stmt.stmts()).contains(&counter))
}

/// Runs an inner band that has scans in a warp or the largest block, `rounds` at a time, and leaves its results in
/// every lane.
pub fn scan_in_group(builder: &mut Builder, band: &Band, lane: &Expr, lanes: u32, rounds: u32) -> Block {
    let (reductions, space) = (reductions(builder, &band.carried.reductions), space(builder, &band.loops, Type::I64));
    let mut block = begin_reductions(builder, &reductions, &lane.clone().equals(0));
    let running: Vec<_> = band.carried.plain_scans().iter().map(|scan| running(builder, scan, &mut block)).collect();
    let rounds = rounds.min(most_rounds(&band.carried, &builder.vars));
    let recurrences: Vec<_> = band.carried.recurrences().map(|it| Composing::new(builder, it, rounds)).collect();
    for it in &recurrences {
        block.extend(
            it.start(builder, &it.recurrence.vars.iter().map(|&var| builder.vars.read(var)).collect::<Vec<_>>()),
        );
    }
    block.extend(running.iter().map(|it| Stmt::Assign(it.before, it.start.clone().cast(it.ty))));

    let round = builder.vars.scalar("round", Type::I32);
    let each_round = |body| Stmt::counted(round, [0, rounds, 1].map(Expr::i32), Unroll::Full, body);
    let range = [Expr::int(Type::I64, 0), space.total.clone(), Expr::i32(rounds * lanes)];
    block.extend(builder.repeat("first", range, Unroll::By(1), |builder, first| {
        let round = builder.vars.read(round);
        let (warp, in_warp) = if lanes > WARP { (lane / WARP, lane % WARP) } else { (Expr::i32(0), lane.clone()) };
        let leader = first + ((warp * rounds + &round) * WARP).cast(Type::I64);
        let number = &leader + in_warp.cast(Type::I64);
        let decode = decode(builder, &space, number.clone());
        let if_exists = |body| Stmt::when(number.clone().below(&space.total), [decode.clone(), body].concat());
        let is_gathered = traffic(&band.body, &builder.vars).iter().any(|it| it.access.site.checked != 0);
        let stage = if is_gathered { stage_gathers } else { stage_scalars };
        let Staged { loads, body, .. } = stage(builder, &band.body, rounds, &round);

        let mut step: Block = running.iter().map(|it| Stmt::Assign(it.scan.var, it.identity.clone())).collect();
        step.extend(if_exists(Counting::of(&body, band, &mut builder.vars).in_one_thread()));
        let (mut start, mut tally, mut end) = (Block::new(), step.clone(), Block::new());
        let mut combining = Block::new();
        for it in running.iter().filter(|_| lanes > WARP) {
            let total = builder.vars.scalar(format!("{}_total", builder.vars[it.scan.var].name), it.ty);
            let own = builder.vars.read(it.scan.var).cast(it.ty);
            start.push(Stmt::Assign(total, it.identity.clone().cast(it.ty)));
            tally.push(Stmt::Assign(total, it.scan.op.apply(builder.vars.read(total), own)));
            let after = across_warps(builder, it, builder.vars.read(total), lane, &mut combining);
            end.push(Stmt::Assign(it.before, after));
        }
        let mut totals = if lanes > WARP { [start, vec![each_round(tally)], combining].concat() } else { start };
        for it in &recurrences {
            totals.push(each_round(it.compose(builder, &body, &round, &if_exists)));
            step.extend(it.pass(builder, lanes > WARP, &mut totals).enter(builder, &round));
        }
        running.iter().for_each(|it| step.extend(across_warp(builder, it, &body)));
        step.extend(if_exists(marked(builder, &reductions, &body, &number)));
        let writing = each_round(Stmt::when(leader.below(&space.total), step));
        [vec![each_round(if_exists(loads))], totals, vec![writing], end].concat()
    }));
    block.extend(running.iter().map(|it| Stmt::Assign(it.scan.var, value_at(it, builder.vars.read(it.before)))));
    block.extend(recurrences.iter().flat_map(|it| it.finish(builder)));
    [block, across_lanes(builder, &reductions, Expr::i32(1), &Expr::i32(lanes))].concat()
}

/// Moves a running value past the `own` totals of the block's earlier warps, and returns it past all of them.
fn across_warps(builder: &mut Builder, running: &Running, own: Expr, lane: &Expr, block: &mut Block) -> Expr {
    let (op, ty) = (running.scan.op, running.ty);
    let sum = builder.registers("warp_total", ty, &[1]);
    let (address, total) = (builder.address(sum, [Expr::i32(0)]), builder.load(sum, [Expr::i32(0)]));
    let prefix = |value| [value, running.identity.clone().cast(ty), address.clone()];
    block.push(Stmt::effect(Intrinsic::WarpPrefix(op), prefix(own)));
    let of_warps = Expr::call(Intrinsic::DealWarps, ty, [total.clone(), Expr::i32(MAX_THREADS)]);
    let earlier = builder.define(block, "earlier", Expr::call(Intrinsic::WarpPrefix(op), ty, prefix(of_warps)));
    let earlier = Expr::call(Intrinsic::OfLane, ty, [earlier, (lane / WARP).cast(Type::I32)]);
    let earlier = builder.define(block, "earlier_warps", earlier);
    let before = builder.vars.read(running.before);
    let after = builder.define(block, "after", op.apply(before.clone(), total));
    block.push(Stmt::Assign(running.before, op.apply(before, earlier)));
    after
}
