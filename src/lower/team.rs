//! A team of threads for each iteration of a band, sharing the bands inside it.
//!
//! Every lane of a team runs the statements between the inner bands, so all have the same scalars and take the same
//! branches. Only the first lane stores. The launcher sizes the team from the length of the rows.

use super::bands::Results;
use super::flat::is_light;
use super::kernel::Draft;
use super::reductions::Reductions;
use super::space::{MOST_NARROW, Space, size_of};
use super::walk::{Crew, Walk};
use super::{BLOCK, Lowering, block_index, block_size, grid_size, power_of_two_above, resident_threads, thread_index};
use crate::analysis::effects::{VarSet, changed, changed_outside, declared, escapes, mentioned, read};
use crate::analysis::poly::Poly;
use crate::gpu::{MAX_THREADS, WARP};
use crate::ir::{Block, Dim, Expr, For, Intrinsic, Stmt, Type, Unroll, VarId, Visit};
use crate::schedule::{Band, Work, bands, filled, in_order, is_spilled, unroll_short_loops};
use crate::strategy::layout::{merge_contiguous, order_by_stride, traffic};
use crate::strategy::rows::{can_split, can_stay_in_registers, has_contiguous_rows, has_inner_scans};
use crate::strategy::vectors::all_distinct;
use std::collections::BTreeMap;

/// The length assumed for rows whose bounds are data.
const UNKNOWN_LENGTH: i32 = 64;

#[derive(Clone)]
pub struct Team {
    pub lane: Expr,
    pub lanes: Expr,
    /// The arrays that one lane may write and another read.
    pub contested: VarSet,
    /// The small arrays of which each lane has a copy.
    pub copied: VarSet,
    pub uses_vectors: bool,
}

impl Lowering<'_> {
    pub(super) fn rows(&mut self, band: &Band, results: &Results) {
        let ordered: VarSet = band
            .carried
            .reductions
            .iter()
            .filter(|reduction| reduction.is_ordered())
            .flat_map(|it| it.vars())
            .copied()
            .collect();
        let nests_order = bands(&band.inner).iter().any(|inner| !inner.carried.vars().is_disjoint(&ordered));
        if bands(&band.inner).is_empty()
            || nests_order
            || results.reductions.needs_adjacency()
            || band.earliest.is_some()
        {
            return self.flat(band, results);
        }
        if has_inner_scans(band) {
            return self.scanning_rows(band, results);
        }
        let is_contiguous = has_contiguous_rows(band, &self.vars);
        let length = self.row_length(band);
        let (rows, length) = (size_of(&band.loops), self.host_value("row_length", length));
        let whole = band;
        let mut band = band.clone();
        self.prepare(&mut band.inner, is_contiguous);
        let is_crowded = rows.clone().at_least(resident_threads() / 4);
        let needed = power_of_two_above(resident_threads() / &rows).least(power_of_two_above(&length / 4));
        let can_split = can_split(&band, &self.vars);
        if !is_contiguous {
            let few_rows = |this: &mut Self| match can_split {
                true => this.split_rows(
                    &band,
                    &Expr::size(1),
                    (resident_threads() / 2 / &rows).least(&length / 16).greatest(1),
                    false,
                ),
                false => this.whole_rows(&band, results, needed.least(MAX_THREADS), false),
            };
            return self.choose(is_crowded.or(length.clone().below(64)), |this| this.flat(whole, results), few_rows);
        }
        let bytes = bands(&band.inner)
            .iter()
            .flat_map(|it| traffic(&it.body, &self.vars))
            .map(|it| it.bytes())
            .max()
            .unwrap_or(4);
        // Choices cost more to combine across lanes than sums do.
        let is_ordered = bands(&band.inner).iter().any(|inner| inner.is_ordered());
        let per_lane = self.resident_vectors() * if is_ordered { 64 } else { 16 } / bytes;
        let natural = power_of_two_above(length.clone().div_ceil(per_lane)).least(BLOCK);
        let is_long =
            (&rows * BLOCK * 2).at_most(resident_threads()).and(length.clone().at_least(BLOCK * per_lane * 4));
        let splits = (resident_threads() * 4 / (&rows * BLOCK)).least(&length / (BLOCK * per_lane));
        let general = natural.greatest(&needed).least(MAX_THREADS);
        let whole_rows = |this: &mut Self| match this.residency(&band) {
            Some((per_lane, condition)) => {
                let lanes = power_of_two_above(length.clone().div_ceil(per_lane)).greatest(needed.least(MAX_THREADS));
                let fits = condition.and(lanes.clone().at_most(MAX_THREADS));
                this.choose(
                    fits,
                    |this| this.resident_rows(&band, results, lanes),
                    |this| this.whole_rows(&band, results, general, true),
                );
            }
            None => this.whole_rows(&band, results, general, true),
        };
        self.choose(
            is_long.and(Expr::bool(can_split)),
            |this| this.split_rows(&band, &Expr::size(BLOCK), splits, true),
            whole_rows,
        );
    }

    /// About how many iterations the longest inner band has.
    pub(super) fn row_length(&self, band: &Band) -> Expr {
        let length = |inner: &Band| {
            let context = inner.context_inside();
            let count = |counted: &For| {
                let own = size_of(std::slice::from_ref(counted));
                let span = Poly::span(counted);
                let longest = context
                    .greatest(&span, band.context.loops.len())
                    .map(|it| it.bound.to_expr(Type::Size).greatest(0));
                [Some(own), longest]
                    .into_iter()
                    .flatten()
                    .find(|it| self.is_on_host(it))
                    .unwrap_or(Expr::size(UNKNOWN_LENGTH))
            };
            Expr::product(Type::Size, inner.loops.iter().map(count))
        };
        bands(&band.inner)
            .into_iter()
            .map(length)
            .reduce(|a, b| if a.any(&|it| *it == b) { a } else { a.greatest(b) })
            .unwrap_or(Expr::size(1))
    }

    pub(super) fn prepare(&mut self, works: &mut [Work], is_contiguous: bool) {
        for work in works {
            match work {
                Work::Serial(_) => {}
                Work::Control(_, parts) => parts.iter_mut().for_each(|part| self.prepare(part, is_contiguous)),
                Work::Band(inner) => {
                    self.note_mapping(if is_contiguous { &inner.loops } else { &[] }, "thread.x");
                    unroll_short_loops(&mut inner.body);
                    order_by_stride(inner, &self.vars);
                    merge_contiguous(inner, Type::I64, &mut self.vars);
                }
            }
        }
    }

    /// Lowers a kernel twice, with vectors where the launcher finds all of these bands' rows aligned, and without.
    pub(super) fn with_and_without_vectors(
        &mut self,
        inner: &[&Band],
        is_wanted: bool,
        lower: &dyn Fn(&mut Self, bool),
    ) {
        let plans: Vec<_> =
            inner.iter().filter(|it| is_wanted && is_light(&it.body)).filter_map(|it| self.vectors(it, true)).collect();
        let sizes = inner.iter().map(|band| size_of(&band.loops)).filter(|size| self.is_on_host(size));
        let are_short: Vec<_> = sizes.map(|size| size.at_most(MOST_NARROW)).collect();
        let is_aligned =
            all_distinct(plans.iter().map(|plan| &plan.condition).chain(&are_short)).and(Expr::bool(!plans.is_empty()));
        self.choose(is_aligned, |this| lower(this, true), |this| lower(this, false));
    }

    /// How many vectors of a row a lane takes, where the row is long enough.
    fn resident_vectors(&self) -> u32 {
        self.options.work.unwrap_or(4)
    }

    /// How many iterations a lane can keep in registers from one inner band to the next, and what that needs.
    fn residency(&self, band: &Band) -> Option<(u32, Expr)> {
        let inner = bands(&band.inner);
        let plans: Vec<_> =
            inner.iter().map(|it| self.vectors(it, true).filter(|_| is_light(&it.body))).collect::<Option<_>>()?;
        let (lanes, size) = (plans.first()?.lanes, size_of(&inner[0].loops));
        let condition = (&size % lanes).equals(0).and(all_distinct(plans.iter().map(|plan| &plan.condition)));
        (self.is_on_host(&size) && can_stay_in_registers(band, &plans))
            .then(|| (lanes * self.resident_vectors(), condition))
    }

    fn resident_rows(&mut self, band: &Band, results: &Results, lanes: Expr) {
        self.note_mapping(&band.loops, "block.x");
        let lanes = self.host_value("lanes", lanes);
        let summary =
            format!("a team of threads for each {}, which keeps its row in registers", self.names(&band.loops));
        self.resident = Some(BTreeMap::new());
        self.teams(band, &band.loops, &lanes, Some(results), true, ("resident", summary), &|this, team, _| {
            this.team_works(&band.inner, team)
        });
        self.resident = None;
    }

    pub(super) fn whole_rows(&mut self, band: &Band, results: &Results, lanes: Expr, is_contiguous: bool) {
        self.note_mapping(&band.loops, "block.x");
        let lanes = self.host_value("lanes", lanes);
        self.with_and_without_vectors(&bands(&band.inner), is_contiguous, &|this, uses_vectors| {
            let inner: Vec<_> = bands(&band.inner).iter().map(|inner| this.names(&inner.loops)).collect();
            let summary =
                format!("a team of threads for each {}, sharing {}", this.names(&band.loops), inner.join(" and "));
            this.teams(band, &band.loops, &lanes, Some(results), uses_vectors, ("team", summary), &|this, team, _| {
                this.team_works(&band.inner, team)
            });
        });
    }

    /// Launches a kernel with a team of `lanes` threads for each iteration of the loops.
    #[expect(clippy::too_many_arguments)]
    pub(super) fn teams(
        &mut self,
        band: &Band,
        loops: &[For],
        lanes: &Expr,
        results: Option<&Results>,
        uses_vectors: bool,
        (name, summary): (&'static str, String),
        build: &dyn Fn(&mut Self, &Team, &Space) -> Block,
    ) {
        let per_block =
            self.host_value("teams", lanes.clone().above(WARP).select(Expr::size(1), Expr::size(BLOCK) / lanes));
        let rounds = size_of(loops).div_ceil(&per_block);
        let rounds = self
            .private_copies(&band.body)
            .map_or(rounds.clone(), |copies| rounds.least((copies / &per_block).greatest(1)));
        let has_reductions = results.is_some_and(|results| !results.reductions.is_empty());
        let strides = has_reductions || self.options.max_grid.is_some() || self.private_copies(&band.body).is_some();
        // A kernel with no loop over rows needs fewer registers, so a grid that is too long folds into y instead.
        let (blocks, grid_rows) = match results.filter(|_| strides) {
            Some(results) => (self.blocks_for(rounds, results), Expr::size(1)),
            None if strides => (rounds.least(self.grid_limit(Dim::X)), Expr::size(1)),
            None => {
                let rounds = self.host_value("blocks", rounds);
                (rounds.clone().least(self.grid_limit(Dim::X)), rounds.div_ceil(self.grid_limit(Dim::X)))
            }
        };
        let (lane, in_kernel) = match lanes.as_int() {
            Some(1) => (Expr::i32(0), Expr::i32(1)),
            known => (thread_index(Dim::X), known.map_or_else(|| block_size(Dim::X), Expr::i32)),
        };
        let copied = declared(&band.body).into_iter().filter(|&var| !is_spilled(&self.vars[var])).collect();
        let team = Team { lane, lanes: in_kernel, contested: self.contested(band), copied, uses_vectors };

        let space = self.space(loops, Type::I64);
        let [block, blocks_in_grid, own, teams] =
            [block_index(Dim::X), grid_size(Dim::X), thread_index(Dim::Y), block_size(Dim::Y)]
                .map(|it| it.cast(Type::I64));
        let block = if strides { block } else { block_index(Dim::Y).cast(Type::I64) * &blocks_in_grid + block };
        let first = block * &teams + own;
        let no_reductions = Reductions::default();
        let reductions = results.map_or(&no_reductions, |results| &results.reductions);
        let mut body = self.begin_reductions(reductions, &Expr::bool(false));
        let each_row = |this: &mut Self, row: Expr| {
            let work = build(this, &team, &space);
            [this.decode(&space, row.clone()), this.marked(reductions, &work, &row)].concat()
        };
        if strides {
            let range = [first.clone(), space.total.clone(), blocks_in_grid * teams];
            body.extend(self.repeat("row", range, Unroll::By(1), each_row));
        } else {
            let row = self.define(&mut body, "row", first.clone());
            body.extend(Stmt::when(row.clone().below(&space.total), each_row(self, row)));
        }
        if let Some(results) = results {
            body.extend(self.leave_results(
                results,
                team.lanes.clone(),
                &(&team.lanes * block_size(Dim::Y)),
                block_index(Dim::X),
            ));
        }
        let summary = format!("{summary}{}.", if uses_vectors { ", in vectors" } else { "" });
        let most_threads = lanes.as_int().map_or(MAX_THREADS, |lanes| BLOCK.max(lanes as u32));
        let mut draft = Draft::new(name, summary, body, blocks.clone(), most_threads);
        // Teams of one thread each run long, so all must start at once.
        let is_one_wave = lanes.as_int() == Some(1) && bands(&band.inner).iter().all(|inner| is_light(&inner.body));
        draft.min_blocks = is_one_wave.then_some(4);
        draft.grid[1] = grid_rows;
        draft.block = [lanes.clone(), per_block.clone(), Expr::size(1)];
        draft.busy_threads = size_of(loops).least(&blocks * &per_block) * lanes;
        draft.communicates = !team.contested.is_empty();
        draft.private_copy = (first, blocks * per_block);
        self.launch(draft);
    }

    fn contested(&self, band: &Band) -> VarSet {
        let units: Vec<_> =
            band.inner.iter().map(|work| (work, mentioned(&in_order(std::slice::from_ref(work))))).collect();
        let is_contested = |array: &VarId| {
            let mut users = units.iter().filter(|(_, used)| used.contains(array));
            let is_alone = matches!(
                (users.next(), users.next()),
                (Some((Work::Band(_) | Work::Serial(Stmt::Store(..)), _)), None)
            );
            let is_read = read(&band.body).contains(array);
            let is_only_stored_by_one =
                !is_read && !bands(&band.inner).iter().any(|it| changed(&it.body).contains(array));
            is_spilled(&self.vars[*array])
                || (!is_alone && !is_only_stored_by_one && !declared(&band.body).contains(array))
        };
        changed(&band.body).into_iter().filter(|&var| self.vars[var].is_array()).filter(is_contested).collect()
    }

    pub(super) fn team_works(&mut self, works: &[Work], team: &Team) -> Block {
        let mut block = Block::new();
        for work in works {
            match work {
                Work::Serial(stmt) => block.extend(self.in_step(stmt, team)),
                Work::Control(shell, parts) => {
                    let blocks: Vec<_> = parts.iter().map(|part| self.team_works(part, team)).collect();
                    block.push(filled(shell, blocks));
                }
                Work::Band(inner) if !inner.carried.scans.is_empty() => {
                    let rounds = self.unroll_for(inner, None, 32, 8);
                    let Some(lanes) = team.lanes.as_int() else { unreachable!("rows with scans get a set size") };
                    block.extend(fenced(self.scan_in_team(inner, &team.lane, lanes as u32, rounds), &inner.body, team));
                }
                Work::Band(inner) => {
                    let reductions = self.reductions(&inner.carried.reductions);
                    let whole = [Expr::int(Type::I64, 0), Expr::int(Type::I64, 1)];
                    let shared = self.shared_band(inner, &reductions, team, whole, &team.lane.clone().equals(0));
                    block.extend(fenced(shared, &inner.body, team));
                }
            }
        }
        block.dedup_by(|a, b| a == b && matches!(a, Stmt::Effect(Expr::Intrinsic(Intrinsic::TeamBarrier, ..))));
        block
    }

    /// Runs the team's part of an inner band, which `groups` teams share, and leaves the reductions in every lane.
    pub(super) fn shared_band(
        &mut self,
        band: &Band,
        reductions: &Reductions,
        team: &Team,
        [group, groups]: [Expr; 2],
        keeps_start: &Expr,
    ) -> Block {
        let vectors = self.vectors(band, true).filter(|_| team.uses_vectors && is_light(&band.body));
        // The launcher lets only short rows take the kernel with vectors.
        let index = if vectors.is_some() && self.is_on_host(&size_of(&band.loops)) { Type::I32 } else { Type::I64 };
        let unroll = match self.resident {
            Some(_) => self.resident_vectors(),
            None if team.lanes.as_int() == Some(1) => self.unroll_for(band, None, 64, 16),
            None => self.unroll_for(band, vectors.as_ref(), if vectors.is_some() { 64 } else { 32 }, 8),
        };
        // Teams of one thread take turns, so that adjacent threads read adjacent rows.
        let (group, groups, member, members) = match team.lanes.as_int() {
            Some(1) => (Expr::i32(0), Expr::i32(1), group, groups),
            _ => (group, groups, team.lane.clone(), team.lanes.clone()),
        };
        let [group, groups, member, members] = [group, groups, member, members].map(|it| it.cast(index));
        let crew = Crew { group, groups, member, members };
        let space = self.space(&band.loops, index);
        let walk = Walk {
            space: &space,
            body: &band.body,
            reductions,
            crew,
            offsets: Type::I64,
            unroll,
            vectors: vectors.as_ref(),
            is_one_round: self.resident.is_some(),
            cutoff: None,
        };
        [
            self.begin_reductions(reductions, keeps_start),
            self.walk(&walk),
            self.across_lanes(reductions, Expr::i32(1), &team.lanes),
        ]
        .concat()
    }

    /// A statement that all lanes run together, with its stores left to the first.
    pub(super) fn in_step(&self, stmt: &Stmt, team: &Team) -> Block {
        let changed = changed_outside(stmt.stmts());
        let is_memory = |var: &VarId| self.vars[*var].is_array() && !team.copied.contains(var);
        let spills = declared(stmt.stmts()).iter().any(is_memory) && !matches!(stmt, Stmt::Declare(_));
        if !changed.iter().any(is_memory) && !spills {
            vec![stmt.clone()]
        } else if changed.iter().all(is_memory) && escapes(stmt.stmts()).is_empty() {
            fenced(Stmt::when(team.lane.clone().equals(0), vec![stmt.clone()]), stmt.stmts(), team)
        } else {
            vec![filled(
                stmt,
                stmt.blocks().map(|block| block.iter().flat_map(|inner| self.in_step(inner, team)).collect()),
            )]
        }
    }
}

/// With a barrier on both sides of every contested write, no lane can read too early or too late.
fn fenced(block: Block, source: &[Stmt], team: &Team) -> Block {
    if changed(source).is_disjoint(&team.contested) || team.lanes.as_int() == Some(1) {
        return block;
    }
    let barrier = vec![Stmt::effect(Intrinsic::TeamBarrier, [team.lanes.clone()])];
    [barrier.clone(), block, barrier].concat()
}
