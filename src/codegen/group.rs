//! A group of threads for each iteration of a band, sharing the bands inside it.
//!
//! Every lane of a group runs the statements between the inner bands, so all have the same scalars and take the same
//! branches. Only the first lane stores. The launcher sizes the group from the length of the rows.

use super::gathers::{Dealt, slots_for, walk_gathering};
use super::kernel::{Draft, launch};
use super::outputs::{Outputs, blocks_for, leave_results};
use super::reductions::{Reductions, across_lanes, begin_reductions, marked, reductions};
use super::running::scan_in_group;
use super::space::{Space, decode, space};
use super::walk::{Resident, Walk, Workers, walk};
use super::{BLOCK, Builder, block_index, block_size, grid_size, thread_index};
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, escapes, mentioned, read};
use crate::analysis::poly::trips;
use crate::gpu::{MAX_THREADS, WARP};
use crate::ir::{Block, Dim, Expr, For, Intrinsic, Stmt, Type, Unroll, VarId, Visit};
use crate::nest::footprint::{is_spilled, traffic};
use crate::nest::{Band, Work, bands, filled, in_order};
use crate::select::is_light;
use crate::select::sizes::{private_copies, size_of};

pub struct Group {
    pub lane: Expr,
    pub lanes: Expr,
    /// The arrays that one lane may write and another read.
    pub contested: VarSet,
    /// The small arrays of which each lane has a copy.
    pub copied: VarSet,
    pub uses_vectors: bool,
    /// Whether it keeps few loads in flight.
    pub is_frugal: bool,
    resident: Option<Resident>,
}

impl Group {
    pub fn new(builder: &Builder, band: &Band, lane: Expr, lanes: Expr) -> Self {
        let copied = declared(&band.body).into_iter().filter(|&var| !is_spilled(&builder.vars[var])).collect();
        Self {
            lane,
            lanes,
            contested: contested(builder, band),
            copied,
            uses_vectors: false,
            is_frugal: false,
            resident: None,
        }
    }
}

/// A kernel with a group of `lanes` threads for each iteration of the loops.
pub struct Grouping<'a> {
    pub name: &'static str,
    pub summary: String,
    pub band: &'a Band,
    pub loops: &'a [For],
    pub lanes: &'a Expr,
    pub outputs: Option<&'a Outputs>,
    pub uses_vectors: bool,
    /// Whether a row stays in registers from one inner band to the next.
    pub is_resident: bool,
}

impl<'a> Grouping<'a> {
    pub fn new(name: &'static str, summary: String, band: &'a Band, lanes: &'a Expr) -> Self {
        Self { name, summary, band, loops: &band.loops, lanes, outputs: None, uses_vectors: false, is_resident: false }
    }
}

/// Launches the kernel, in which each group runs what `build` makes.
pub fn in_groups(builder: &mut Builder, grouping: Grouping, build: &dyn Fn(&mut Builder, &Group, &Space) -> Block) {
    let Grouping { name, summary, band, loops, lanes, outputs, uses_vectors, is_resident } = grouping;
    let per_block =
        builder.host_value("groups", lanes.clone().above(WARP).select(Expr::size(1), Expr::size(BLOCK) / lanes));
    let rounds = size_of(loops).div_ceil(&per_block);
    let rounds = private_copies(&band.body, &builder.vars)
        .map_or(rounds.clone(), |copies| rounds.least((copies / &per_block).greatest(1)));
    let has_reductions = outputs.is_some_and(|outputs| !outputs.reductions.is_empty());
    let strides = has_reductions
        || builder.setting.options.max_grid.is_some()
        || private_copies(&band.body, &builder.vars).is_some();
    // A kernel with no loop over rows needs fewer registers, so a grid that is too long folds into y instead.
    let (blocks, grid_rows) = match outputs.filter(|_| strides) {
        Some(outputs) => (blocks_for(builder, rounds, outputs), Expr::size(1)),
        None if strides => (rounds.least(builder.setting.grid_limit(Dim::X)), Expr::size(1)),
        None => {
            let rounds = builder.host_value("blocks", rounds);
            (
                rounds.clone().least(builder.setting.grid_limit(Dim::X)),
                rounds.div_ceil(builder.setting.grid_limit(Dim::X)),
            )
        }
    };
    let (lane, in_kernel) = match lanes.as_int() {
        Some(1) => (Expr::i32(0), Expr::i32(1)),
        known => (thread_index(Dim::X), known.map_or_else(|| block_size(Dim::X), Expr::i32)),
    };
    let group = Group {
        uses_vectors,
        resident: is_resident.then(Resident::default),
        ..Group::new(builder, band, lane, in_kernel)
    };

    let space = space(builder, loops, Type::I64);
    let [block, blocks_in_grid, own, in_block] =
        [block_index(Dim::X), grid_size(Dim::X), thread_index(Dim::Y), block_size(Dim::Y)].map(|it| it.cast(Type::I64));
    let block = if strides { block } else { block_index(Dim::Y).cast(Type::I64) * &blocks_in_grid + block };
    let first = block * &in_block + own;
    let no_reductions = Reductions::default();
    let reductions = outputs.map_or(&no_reductions, |outputs| &outputs.reductions);
    let mut body = begin_reductions(builder, reductions, &Expr::bool(false));
    let each_row = |builder: &mut Builder, row: Expr| {
        let work = build(builder, &group, &space);
        [decode(builder, &space, row.clone()), marked(builder, reductions, &work, &row)].concat()
    };
    if strides {
        let range = [first.clone(), space.total.clone(), blocks_in_grid * in_block];
        body.extend(builder.repeat("row", range, Unroll::By(1), each_row));
    } else {
        let row = builder.define(&mut body, "row", first.clone());
        body.extend(Stmt::when(row.clone().below(&space.total), each_row(builder, row)));
    }
    if let Some(outputs) = outputs {
        body.extend(leave_results(
            builder,
            outputs,
            group.lanes.clone(),
            &(&group.lanes * block_size(Dim::Y)),
            block_index(Dim::X),
        ));
    }
    let most_threads = lanes.as_int().map_or(MAX_THREADS, |lanes| BLOCK.max(lanes as u32));
    let mut draft = Draft::new(name, summary + ".", body, blocks.clone(), most_threads);
    // Groups of one thread each run long, so all must start at once.
    let is_one_wave = lanes.as_int() == Some(1) && bands(&band.inner).iter().all(|inner| is_light(&inner.body));
    draft.min_blocks = is_one_wave.then_some(4);
    draft.grid[1] = grid_rows;
    draft.block = [lanes.clone(), per_block.clone(), Expr::size(1)];
    draft.busy_threads = size_of(loops).least(&blocks * &per_block) * lanes;
    draft.communicates = !group.contested.is_empty();
    draft.private_copy = (first, blocks * per_block);
    launch(builder, draft);
}

fn contested(builder: &Builder, band: &Band) -> VarSet {
    let units: Vec<_> =
        band.inner.iter().map(|work| (work, mentioned(&in_order(std::slice::from_ref(work))))).collect();
    let is_contested = |array: &VarId| {
        let mut users = units.iter().filter(|(_, used)| used.contains(array));
        let is_alone =
            matches!((users.next(), users.next()), (Some((Work::Band(_) | Work::Serial(Stmt::Store(..)), _)), None));
        let is_read = read(&band.body).contains(array);
        let is_only_stored_by_one = !is_read && !bands(&band.inner).iter().any(|it| changed(&it.body).contains(array));
        is_spilled(&builder.vars[*array])
            || (!is_alone && !is_only_stored_by_one && !declared(&band.body).contains(array))
    };
    changed(&band.body).into_iter().filter(|&var| builder.vars[var].is_array()).filter(is_contested).collect()
}

pub fn group_works(builder: &mut Builder, works: &[Work], group: &Group) -> Block {
    let mut block = Block::new();
    for work in works {
        match work {
            Work::Serial(stmt) => block.extend(in_step(builder, stmt, group)),
            Work::Control(shell, parts) => {
                let blocks: Vec<_> = parts.iter().map(|part| group_works(builder, part, group)).collect();
                block.push(filled(shell, blocks));
            }
            Work::Band(inner) if !inner.carried.scans.is_empty() => {
                let rounds = builder.setting.unroll_for(inner, None, 32, 8, &builder.vars);
                let Some(lanes) = group.lanes.as_int() else { unreachable!("rows with scans get a set size") };
                block.extend(fenced(
                    scan_in_group(builder, inner, &group.lane, lanes as u32, rounds),
                    &inner.body,
                    group,
                ));
            }
            Work::Band(inner) => {
                let reductions = reductions(builder, &inner.carried.reductions);
                let whole = [Expr::int(Type::I64, 0), Expr::int(Type::I64, 1)];
                let shared = shared_band(builder, inner, &reductions, group, whole, &group.lane.clone().equals(0));
                block.extend(fenced(shared, &inner.body, group));
            }
        }
    }
    block.dedup_by(|a, b| a == b && matches!(a, Stmt::Effect(Expr::Intrinsic(Intrinsic::GroupBarrier, ..))));
    block
}

/// Runs the group's part of an inner band, which `parts` groups share, and leaves the reductions in every lane.
pub fn shared_band(
    builder: &mut Builder,
    band: &Band,
    reductions: &Reductions,
    group: &Group,
    [part, parts]: [Expr; 2],
    keeps_start: &Expr,
) -> Block {
    let vectors =
        builder.setting.vectors(band, true, &builder.vars).filter(|_| group.uses_vectors && is_light(&band.body));
    let is_gathered = || traffic(&band.body, &builder.vars).iter().any(|it| it.access.site.checked != 0);
    if let ([counted], None, Some(1)) = (&band.loops[..], &vectors, parts.as_int())
        && is_light(&band.body)
        && is_gathered()
        && !reductions.needs_adjacency()
    {
        let (numbers, Group { lane, lanes, .. }) = ([part, trips(counted, Type::I64)], group);
        let unroll = if group.is_frugal { 4 } else { slots_for(&band.body, lanes, &builder.vars) };
        let dealt = Dealt { counted, body: &band.body, reductions, numbers, lane, lanes, unroll };
        let (start, main) = (begin_reductions(builder, reductions, keeps_start), walk_gathering(builder, dealt));
        return [start, main, across_lanes(builder, reductions, Expr::i32(1), lanes)].concat();
    }
    // The launcher lets only short rows take the kernel with vectors.
    let index =
        if vectors.is_some() && builder.setting.is_on_host(&size_of(&band.loops)) { Type::I32 } else { Type::I64 };
    let unroll = match group.resident {
        Some(_) => builder.setting.vectors_per_lane(),
        None if group.lanes.as_int() == Some(1) => builder.setting.unroll_for(band, None, 64, 16, &builder.vars),
        None => builder.setting.unroll_for(
            band,
            vectors.as_ref(),
            if vectors.is_some() { 64 } else { 32 },
            8,
            &builder.vars,
        ),
    };
    // Groups of one thread take turns, so that adjacent threads read adjacent rows.
    let dealt = match group.lanes.as_int() {
        Some(1) => [Expr::i32(0), Expr::i32(1), part, parts],
        _ => [part, parts, group.lane.clone(), group.lanes.clone()],
    };
    let [part, parts, member, members] = dealt.map(|it| it.cast(index));
    let workers = Workers { group: part, groups: parts, member, members };
    let space = space(builder, &band.loops, index);
    let dealt = Walk {
        space: &space,
        body: &band.body,
        reductions,
        workers,
        offsets: Type::I64,
        unroll,
        vectors: vectors.as_ref(),
        is_one_round: group.resident.is_some(),
        resident: group.resident.as_ref(),
        cutoff: None,
    };
    [
        begin_reductions(builder, reductions, keeps_start),
        walk(builder, &dealt),
        across_lanes(builder, reductions, Expr::i32(1), &group.lanes),
    ]
    .concat()
}

/// A statement that all lanes run together, with its stores left to the first.
pub fn in_step(builder: &Builder, stmt: &Stmt, group: &Group) -> Block {
    let changed = changed_outside(stmt.stmts());
    let is_memory = |var: &VarId| builder.vars[*var].is_array() && !group.copied.contains(var);
    let spills = declared(stmt.stmts()).iter().any(is_memory) && !matches!(stmt, Stmt::Declare(_));
    if !changed.iter().any(is_memory) && !spills {
        vec![stmt.clone()]
    } else if changed.iter().all(is_memory) && escapes(stmt.stmts()).is_empty() {
        fenced(Stmt::when(group.lane.clone().equals(0), vec![stmt.clone()]), stmt.stmts(), group)
    } else {
        vec![filled(
            stmt,
            stmt.blocks().map(|block| block.iter().flat_map(|inner| in_step(builder, inner, group)).collect()),
        )]
    }
}

/// With a barrier on both sides of every contested write, no lane can read too early or too late.
fn fenced(block: Block, source: &[Stmt], group: &Group) -> Block {
    if changed(source).is_disjoint(&group.contested) || group.lanes.as_int() == Some(1) {
        return block;
    }
    let barrier = vec![Stmt::effect(Intrinsic::GroupBarrier, [group.lanes.clone()])];
    [barrier.clone(), block, barrier].concat()
}
