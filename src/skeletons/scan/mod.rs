//! Appends and running values, in one pass.
//!
//! A block takes a tile of consecutive iterations, and first runs only what updates the running values, starting from
//! nothing. It learns from the earlier tiles where its own start, and then runs the whole iterations from there. Each
//! warp covers its part of the tile in rounds of 32 adjacent iterations.

mod turns;

use super::{Choice, Offer, Schedule, run};
use crate::analysis::carried::{Scan, counting_part};
use crate::analysis::effects::{changed_outside, escapes};
use crate::analysis::recurrence::Recurrence;
use crate::codegen::inputs::{Staged, stage_scalars};
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::outputs::{Outputs, leave_results, reserve_per_tile};
use crate::codegen::rare::{Counting, in_strips};
use crate::codegen::recurrences::{Composing, most_rounds};
use crate::codegen::reductions::{begin_reductions, marked};
use crate::codegen::running::{Running, across_warp, first_value, is_step, running, value_at};
use crate::codegen::space::{Space, decode, space};
use crate::codegen::{BLOCK, Builder, TICKETS, grid_size, thread_index};
use crate::gpu::{HostStmt, WARP};
use crate::ir::{Block, Dim, Expr, Intrinsic, Stmt, Type, Unroll, VarId, Variables, Visit};
use crate::nest::footprint::sure_traffic;
use crate::nest::{Band, counter_names};
use crate::select::estimate::Estimator;
use crate::select::forms::{merged, unrolled, with_residual_loop};
use crate::select::sizes::{multiprocessors, resident_threads, size_of};
use crate::select::{Setting, Test, is_light, mapped};
use turns::for_matches;

/// The bytes that a thread loads for one tile. It takes this much in flight to cover the wait for earlier tiles.
const BYTES_PER_THREAD: u32 = 128;
/// The most rounds of a tile whose iterations have loops of their own.
const MOST_HEAVY_ROUNDS: u32 = 8;

/// What it takes to pass a running value from tile to tile.
struct Relay {
    value: Running,
    /// Each round's contribution, when it is too costly to compute twice.
    own: Option<VarId>,
    /// What the thread's iterations come to, and then the warp's.
    total: VarId,
    slots: VarId,
    result: VarId,
}

/// The same for a linear recurrence.
struct RelayedMaps {
    maps: Composing,
    starts: Vec<Expr>,
    slots: VarId,
}

/// A tile being built.
struct Tile<'a> {
    band: &'a Band,
    residual: Option<&'a Band>,
    space: Space,
    running: Vec<Relay>,
    recurrences: Vec<RelayedMaps>,
    number: Expr,
    count: Expr,
    rounds: Expr,
    round: VarId,
}

struct Scanning {
    name: &'static str,
    band: Band,
    /// The innermost loop of the whole band, if this one leaves that to each thread.
    residual: Option<Band>,
    /// How many rounds a tile has, as a `Size`. For a light body it is a constant, so that its loads can be staged.
    rounds: Expr,
}

pub fn offer(band: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    let band = (!band.carried.scans.is_empty()).then(|| unrolled(band))?;
    let mut shorter = Vec::new();
    // A thread that runs a whole loop would have to compose its maps one by one.
    let has_recurrence = band.carried.recurrences().next().is_some();
    if let Some((runs, is_long_enough)) = with_residual_loop(&band, vars).filter(|_| !has_recurrence) {
        // A strip is long, so it takes several for each thread to even out their matches.
        let has_many = size_of(&runs.loops).at_least(resident_threads() * 16);
        shorter.extend(in_strips(&runs, vars).map(|strips| ("strips", strips, has_many)));
        shorter.push(("runs", runs, is_long_enough));
    }
    shorter.retain(|(_, it, _)| counting_part(&it.body, &band.carried.scans, vars).is_some());
    let whole = merged(&band, Type::I64, vars);
    let scanning = |name, band: Band, residual: Option<Band>| {
        run(Scanning { name, rounds: rounds(&band, residual.is_some(), setting, vars), band, residual })
    };
    let residual = Band { loops: band.loops[band.loops.len() - 1..].to_vec(), ..band.clone() };
    let shorter = (shorter.into_iter())
        .map(|(name, band, suits)| (Test::preferring(suits), scanning(name, band, Some(residual.clone()))));
    let variants = Choice::first_of(shorter, scanning("scan", whole, None));
    Some(Offer::new("scan", Estimator::new(&band, setting, vars).thread_each(), variants, mapped(&band.loops, "x")))
}

fn rounds(band: &Band, has_residual: bool, setting: &Setting, vars: &Variables) -> Expr {
    let most = most_rounds(&band.carried, vars);
    if !is_light(&band.body) {
        // Runs of one loop are alike in length, so few tiles even out as well as many, and look back less.
        let filling = size_of(&band.loops) / (resident_threads() * if has_residual { 1 } else { 4 });
        return filling.least(MOST_HEAVY_ROUNDS.min(most)).greatest(1);
    }
    let mut loads: Vec<_> = sure_traffic(&band.body, vars).into_iter().filter(|it| !it.is_store).collect();
    loads.dedup_by(|a, b| a.access == b.access);
    // Counters that have been decoded take registers too.
    let bytes = loads.iter().map(|it| it.bytes().max(4)).sum::<u32>() + 8 * (band.loops.len() as u32 - 1);
    Expr::size(setting.options.work.unwrap_or(1 << (BYTES_PER_THREAD / bytes.max(4)).max(1).ilog2()).min(most))
}

impl Schedule for Scanning {
    fn describe(&self, vars: &Variables) -> String {
        let loops = counter_names(&self.band.loops, vars);
        format!("{loops} on x, in tiles that count, look back and then write in order")
    }

    fn build(&self, builder: &mut Builder, outputs: &Outputs) {
        scan_kernel(builder, self, outputs);
    }
}

fn scan_kernel(builder: &mut Builder, schedule: &Scanning, outputs: &Outputs) {
    let Scanning { name, band, residual, rounds } = schedule;
    let (rounds, tiles) = (builder.host_value("rounds", rounds.clone()), builder.vars.read(outputs.count));
    builder.plan.push(HostStmt::Assign(outputs.count, size_of(&band.loops).div_ceil(&rounds * BLOCK)));
    reserve_per_tile(builder, outputs);

    let mut body = Block::new();
    let scans = band.carried.scans.iter().zip(&outputs.finals).filter(|(scan, _)| scan.recurrence.is_none());
    let running: Vec<_> =
        scans.map(|(scan, &(_, result))| relay(builder, scan, result, is_light(&band.body), &mut body)).collect();
    let most_rounds =
        rounds.as_int().map_or(MOST_HEAVY_ROUNDS.min(most_rounds(&band.carried, &builder.vars)), |it| it as u32);
    let recurrences: Vec<_> =
        band.carried.recurrences().map(|it| relayed(builder, it, most_rounds, &mut body)).collect();
    let ticket = builder.scratch("ticket", Type::U64);
    let words = running.iter().map(|it| (it.slots, it.value.ty.bytes().div_ceil(4)));
    let words: Vec<_> = words.chain(recurrences.iter().map(|it| (it.slots, it.maps.slot_words(builder)))).collect();
    let slots = words.into_iter().map(|(slots, words)| (slots, (&tiles + &tiles / BLOCK) * words));
    builder.reserve(TICKETS, [(ticket, Expr::size(1))].into_iter().chain(slots).collect(), true);

    let number = builder.vars.scalar("tile", Type::I64);
    let next =
        Stmt::Assign(number, Expr::call(Intrinsic::Ticket, Type::I64, [builder.address(ticket, [Expr::i32(0)])]));
    let tile = Tile {
        band,
        residual: residual.as_ref(),
        space: space(builder, &band.loops, Type::I64),
        running,
        recurrences,
        number: builder.vars.read(number),
        count: builder.argument("tiles", &tiles, Type::I64),
        rounds: builder.argument("rounds", &rounds, Type::I32),
        round: builder.vars.scalar("round", Type::I32),
    };
    let mut each_tile = Block::new();
    for &var in band.carried.reductions.iter().flat_map(|reduction| reduction.vars()) {
        each_tile.push(Stmt::Assign(var, first_value(builder, var, &mut body)));
    }
    each_tile.extend([scan_tile(builder, &tile, outputs), vec![next.clone()]].concat());
    body.extend([next, Stmt::While { source: None, condition: tile.number.below(tile.count), body: each_tile }]);

    // Values of 64 bits need more registers than four blocks leave.
    let is_wide = tile.running.iter().any(|it| it.value.identity.ty().bytes() > 4);
    let per_multiprocessor = match tile.recurrences.iter().map(|it| it.starts.len()).sum() {
        0 if !is_wide => 4,
        0 | 1 => 3,
        2 => 2,
        _ => 1,
    };
    let blocks = tiles.least(multiprocessors() * per_multiprocessor).least(builder.setting.grid_limit(Dim::X));
    let summary = schedule.describe(&builder.vars) + ".";
    launch(builder, Draft { min_blocks: Some(per_multiprocessor), ..Draft::new(name, summary, body, blocks, BLOCK) });
}

fn relay(builder: &mut Builder, scan: &Scan, result: VarId, is_light: bool, start: &mut Block) -> Relay {
    let (name, own_type) = (builder.vars[scan.var].name.clone(), builder.vars[scan.var].ty);
    Relay {
        value: running(builder, scan, start),
        own: (!is_light).then(|| builder.registers(&format!("{name}_own"), own_type, &[MOST_HEAVY_ROUNDS])),
        total: builder.vars.scalar(format!("{name}_total"), own_type),
        slots: builder.scratch(&format!("{name}_slots"), Type::U64),
        result,
    }
}

fn relayed(builder: &mut Builder, recurrence: &Recurrence, rounds: u32, start: &mut Block) -> RelayedMaps {
    RelayedMaps {
        maps: Composing::new(builder, recurrence, rounds),
        starts: recurrence.vars.iter().map(|&var| first_value(builder, var, start)).collect(),
        slots: builder.scratch(&format!("{}_slots", builder.vars[recurrence.vars[0]].name), Type::U64),
    }
}

fn scan_tile(builder: &mut Builder, tile: &Tile, outputs: &Outputs) -> Block {
    let (mut block, Tile { band, running, rounds, .. }) = (Block::new(), tile);
    let (thread, round) = (thread_index(Dim::X), builder.vars.read(tile.round));
    let in_tile = &thread / WARP * (rounds * WARP) + &thread % WARP;
    let first =
        builder.define(&mut block, "first", &tile.number * (rounds * BLOCK).cast(Type::I64) + in_tile.cast(Type::I64));
    let left = builder.define(&mut block, "left", (&tile.space.total - &first).least(i32::MAX).cast(Type::I32));
    let (number, exists) = (first + (&round * WARP).cast(Type::I64), (&round * WARP).below(left));
    let unroll = if rounds.as_int().is_some() { Unroll::Full } else { Unroll::By(1) };
    let each_round = |body| Stmt::counted(tile.round, [Expr::i32(0), rounds.clone(), Expr::i32(1)], unroll, body);
    let Staged { loads, body, .. } = match rounds.as_int() {
        Some(rounds) => stage_scalars(builder, &band.body, rounds as u32, &round),
        None => Staged { body: band.body.clone(), ..Staged::default() },
    };
    let counters = decode(builder, &tile.space, number.clone());
    let ahead = prefetches(builder, tile, &loads);
    block.push(each_round(Stmt::when(exists.clone(), [counters.clone(), loads].concat())));
    block.extend(ahead);

    let only_counts = tile.recurrences.is_empty()
        && matches!(&running[..], [only] if only.value.ty.is_integer() && only.value.ty.bytes() >= 4 && acts_only_when_counting(&body, only.value.scan.var));
    let mut count: Block =
        running.iter().map(|it| Stmt::Assign(it.value.scan.var, it.value.identity.clone())).collect();
    let counting = Counting::of(&body, band, &mut builder.vars);
    let shared = tile.residual.filter(|_| only_counts && outputs.reductions.is_empty() && counting.question.is_some());
    if let (Some(residual), Some((any, asking))) = (shared, counting.question.clone()) {
        let mut unlimited = residual.clone();
        unlimited.carried.scans[0].capacity_test = None;
        count.push(Stmt::write(any.clone(), Expr::bool(false)));
        count.extend(Stmt::when(exists.clone(), [counters.clone(), asking].concat()));
        count.extend(for_matches(builder, tile, &unlimited, [&any, &number], &counting.updates));
    } else {
        count.extend(Stmt::when(exists.clone(), [counters.clone(), counting.in_one_thread()].concat()));
    }
    block.extend(running.iter().map(|it| Stmt::Assign(it.total, it.value.identity.clone())));
    let note = running.iter().flat_map(|it| {
        let (value, total) = (builder.vars.read(it.value.scan.var), builder.vars.read(it.total));
        let keep = it.own.map(|own| builder.store(own, [round.clone()], value.clone()));
        keep.into_iter().chain([Stmt::Assign(it.total, it.value.scan.op.apply(total, value))])
    });
    block.push(each_round(count.iter().cloned().chain(note).collect()));
    for it in running {
        block.extend(look_back(builder, tile, it, only_counts));
    }
    for RelayedMaps { maps, starts, slots } in &tile.recurrences {
        let if_exists = |inner| Stmt::when(exists.clone(), [counters.clone(), inner].concat());
        block.push(each_round(maps.compose(builder, &body, &round, &if_exists)));
        block.extend(maps.start(builder, starts));
        block.push(maps.look_back(builder, *slots, [&tile.number, &tile.count]));
    }

    let recall = running.iter().map(|it| Some(Stmt::Assign(it.value.scan.var, builder.load(it.own?, [round.clone()]))));
    let mut write = recall.collect::<Option<Block>>().unwrap_or(count);
    let counted = running
        .first()
        .and_then(|it| it.own)
        .filter(|_| only_counts)
        .map(|own| builder.load(own, [round.clone()]).differs(0));
    for it in running {
        write.extend(across_warp(builder, &it.value, &body));
    }
    for it in &tile.recurrences {
        write.extend(it.maps.enter(builder, &round));
    }
    write.extend(match (shared, &counted) {
        (Some(residual), Some(counted)) => for_matches(builder, tile, residual, [counted, &number], &body),
        _ => Stmt::when(
            exists.and(Expr::all(counted)),
            [counters, marked(builder, &outputs.reductions, &body, &number)].concat(),
        ),
    });
    let has_work = if only_counts { builder.vars.read(running[0].total).differs(0) } else { Expr::bool(true) };
    block.extend(
        [
            begin_reductions(builder, &outputs.reductions, &Expr::bool(false)),
            Stmt::when(has_work, vec![each_round(write)]),
        ]
        .concat(),
    );

    let is_last = tile.number.clone().equals(&tile.count - 1).and(thread.equals(BLOCK - 1));
    let mut finals: Block = (running.iter())
        .map(|it| builder.store(it.result, [Expr::i32(0)], value_at(&it.value, builder.vars.read(it.value.before))))
        .collect();
    for RelayedMaps { maps, .. } in &tile.recurrences {
        finals.extend(maps.leave(builder));
        let own = outputs.finals.iter().filter(|(var, _)| maps.recurrence.vars.contains(var));
        finals.extend(own.map(|&(var, result)| builder.store(result, [Expr::i32(0)], builder.vars.read(var))));
    }
    block.extend(Stmt::when(is_last, finals));
    block.extend(leave_results(builder, outputs, Expr::i32(1), &Expr::i32(BLOCK), tile.number.clone()));
    block
}

/// Asks for what a later tile loads. Blocks wait for one another at the same time, and this keeps the memory busy.
fn prefetches(builder: &mut Builder, tile: &Tile, loads: &Block) -> Block {
    let prefetch = |load: &Stmt| match load {
        Stmt::Store(_, Expr::Load(element)) if element.site.checked == 0 => {
            Some(Stmt::effect(Intrinsic::Prefetch, [Expr::Address(element.clone())]))
        }
        _ => None,
    };
    let (mut block, prefetches) = (Block::new(), loads.iter().filter_map(prefetch).collect::<Block>());
    if prefetches.is_empty() {
        return block;
    }
    // Farther ahead, a line would leave the cache before it is used.
    let later = &tile.number + (grid_size(Dim::X) / 3).cast(Type::I64);
    let number = (later * BLOCK + thread_index(Dim::X).cast(Type::I64)) * tile.rounds.clone().cast(Type::I64);
    let number = builder.define(&mut block, "ahead", number);
    let counters = decode(builder, &tile.space, number.clone());
    [block, Stmt::when(number.below(&tile.space.total), [counters, prefetches].concat())].concat()
}

/// Turns the threads' totals into the warp's, and finds what comes before the warp.
fn look_back(builder: &mut Builder, tile: &Tile, relay: &Relay, may_skip: bool) -> Block {
    let running = &relay.value;
    let (op, total) = (running.scan.op, builder.vars.read(relay.total));
    let sum = builder.registers("warp_total", total.ty(), &[1]);
    let [own, identity, start] =
        [&total, &running.identity, &running.start].map(|value| value.clone().cast(running.ty));
    let slots = builder.address(relay.slots, [Expr::i32(0)]);
    let arguments = [own, identity, start, slots, tile.number.clone(), tile.count.clone(), Expr::bool(may_skip)];
    vec![
        Stmt::effect(
            Intrinsic::WarpPrefix(op),
            [total, running.identity.clone(), builder.address(sum, [Expr::i32(0)])],
        ),
        Stmt::Assign(relay.total, builder.load(sum, [Expr::i32(0)])),
        Stmt::Assign(running.before, Expr::call(Intrinsic::TilePrefix(op), running.ty, arguments)),
    ]
}

/// Whether an iteration that leaves the counter as it was has no effect at all.
fn acts_only_when_counting(body: &Block, counter: VarId) -> bool {
    fn is_quiet(block: &Block, counter: VarId, has_effect: &dyn Fn(&Stmt) -> bool) -> bool {
        let surely_counts = escapes(block).is_empty() && block.iter().any(|it| is_step(it, counter, |step| step > 0));
        surely_counts
            || block
                .iter()
                .all(|stmt| !has_effect(stmt) && stmt.blocks().all(|inner| is_quiet(inner, counter, has_effect)))
    }
    let lasting = changed_outside(body);
    let only_rises =
        !body.any(&|stmt| stmt.target() == Some(counter) && !is_step(stmt, counter, |step| (1..1024).contains(&step)));
    let has_effect =
        |stmt: &Stmt| matches!(stmt, Stmt::Effect(_)) || stmt.target().is_some_and(|var| lasting.contains(&var));
    only_rises && is_quiet(body, counter, &has_effect)
}
