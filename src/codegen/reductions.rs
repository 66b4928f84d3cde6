//! Partial results of reductions: how a thread starts one, and how two become one.
//!
//! The loop's own statements update the partial results, in the loop's own variables. A reduction whose result depends on
//! the order also keeps the position of its last change, so any two partial results can tell which came first.

use super::Builder;
use super::space::adjacent_share;
use crate::analysis::carried::Reduction;
use crate::gpu::WARP;
use crate::ir::{BinaryOp, Block, Combiner, Expr, Intrinsic, Stmt, Type, Unroll, VarId, after_each_write};

const UNTOUCHED: i32 = -1;

#[derive(Clone)]
struct Part {
    reduction: Reduction,
    /// The reduction's variables, then its position and its `saw_nan` if it has them.
    state: Vec<VarId>,
    /// The value that a logical reduction came in with.
    start: Option<VarId>,
}

#[derive(Clone, Default)]
pub struct Reductions {
    parts: Vec<Part>,
}

impl Reductions {
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn state(&self) -> Vec<VarId> {
        self.parts.iter().flat_map(|part| part.state.iter().copied()).collect()
    }

    pub fn needs_adjacency(&self) -> bool {
        self.parts.iter().any(|part| part.reduction.needs_adjacency())
    }
}

pub fn reductions(builder: &mut Builder, reductions: &[Reduction]) -> Reductions {
    let mut part = |reduction: &Reduction| {
        let own = builder.vars[reduction.vars()[0]].clone();
        let mut state = reduction.vars().to_vec();
        state.extend(reduction.is_ordered().then(|| builder.vars.scalar(format!("{}_position", own.name), Type::I64)));
        state.extend(
            reduction.needs_adjacency().then(|| builder.vars.scalar(format!("{}_saw_nan", own.name), Type::Bool)),
        );
        let start = matches!(reduction, Reduction::Logical(..))
            .then(|| builder.vars.scalar(format!("{}_before", own.name), own.ty));
        Part { reduction: reduction.clone(), state, start }
    };
    Reductions { parts: reductions.iter().map(&mut part).collect() }
}

/// Starts partial results from the variables' values, which count only where `keeps_start` holds.
pub fn begin_reductions(builder: &Builder, reductions: &Reductions, keeps_start: &Expr) -> Block {
    let mut block = Block::new();
    for Part { reduction, state, start } in &reductions.parts {
        let (var, count) = (state[0], reduction.vars().len());
        let or_else = |identity: Expr| Stmt::Assign(var, keeps_start.clone().select(builder.vars.read(var), identity));
        let [kept, untouched] = [0, UNTOUCHED].map(|position| Expr::int(Type::I64, position));
        match reduction {
            Reduction::Combine(_, op) => block.push(or_else(op.identity(builder.vars[var].ty))),
            Reduction::Logical(..) => block.extend(start.map(|start| Stmt::Assign(start, builder.vars.read(var)))),
            // A NaN loses to whatever comes next, so it is the identity here.
            _ if reduction.needs_adjacency() => block.extend([
                or_else(Combiner::Max.identity(builder.vars[var].ty)),
                Stmt::Assign(state[count], keeps_start.clone().select(kept, untouched)),
                Stmt::Assign(state[count + 1], Expr::bool(false)),
            ]),
            _ => block.extend(state.get(count).map(|&position| Stmt::Assign(position, untouched))),
        }
    }
    block
}

/// The body with the bookkeeping of ordered reductions, for the iteration with this number.
pub fn marked(builder: &Builder, reductions: &Reductions, body: &[Stmt], number: &Expr) -> Block {
    let mut body = body.to_vec();
    for Part { reduction, state, .. } in reductions.parts.iter().filter(|part| part.reduction.is_ordered()) {
        let (count, value) = (reduction.vars().len(), builder.vars.read(state[0]));
        let mut marks = vec![Stmt::Assign(state[count], number.clone().cast(Type::I64) + 1)];
        marks.extend(
            state
                .get(count + 1)
                .map(|&saw| Stmt::Assign(saw, builder.vars.read(saw).or(value.clone().differs(&value)))),
        );
        after_each_write(&mut body, state[0], &marks);
    }
    body
}

/// Combines another partial result, which `other` gives variable by variable, into this thread's.
pub fn merge(builder: &mut Builder, reductions: &Reductions, other: &dyn Fn(&Builder, VarId) -> Expr) -> Block {
    let mut block = Block::new();
    for part in &reductions.parts {
        let own: Vec<_> = part.state.iter().map(|&var| builder.vars.read(var)).collect();
        if let Reduction::Combine(var, op) = part.reduction {
            let theirs = other(builder, var);
            let theirs = builder.define(&mut block, "other", theirs);
            block.push(Stmt::Assign(var, op.apply(own[0].clone(), theirs)));
            continue;
        }
        let mut theirs = Vec::new();
        for &var in &part.state {
            let (name, value) = (format!("other_{}", builder.vars[var].name), other(builder, var));
            theirs.push(builder.define(&mut block, &name, value));
        }
        block.extend(merge_choice(builder, part, &own, &theirs));
    }
    block
}

fn merge_choice(builder: &Builder, part: &Part, own: &[Expr], theirs: &[Expr]) -> Block {
    let count = part.reduction.vars().len();
    let take =
        |upto: usize| part.state[..upto].iter().zip(theirs).map(|(&var, it)| Stmt::Assign(var, it.clone())).collect();
    let ranking = match (&part.reduction, part.start) {
        (Reduction::Logical(var, op), Some(start)) => {
            let is_start = |value: &Expr| {
                value.clone().cast(value.ty().promoted()).equals(builder.vars.read(start).cast(value.ty().promoted()))
            };
            let both = is_start(&theirs[0]).select(own[0].clone(), op.apply(own[0].clone(), theirs[0].clone()));
            return vec![Stmt::Assign(*var, is_start(&own[0]).select(theirs[0].clone(), both))];
        }
        (Reduction::Select { ranking, .. }, _) => ranking,
        _ => return Block::new(),
    };
    let Some(position) = own.get(count) else {
        return ranking.as_ref().map(|it| Stmt::when(it.wins(&theirs[0], &own[0]), take(count))).unwrap_or_default();
    };
    let are_later = theirs[count].clone().above(position);
    let Some(ranking) = ranking else { return Stmt::when(are_later, take(count + 1)) };
    let beats = |later: &[Expr], earlier: &[Expr]| {
        later.get(count + 1).cloned().unwrap_or(Expr::bool(false)).or(ranking.wins(&later[0], &earlier[0]))
    };
    let they_win = position.clone().equals(UNTOUCHED).or(are_later.select(beats(theirs, own), !beats(own, theirs)));
    let mut block = Stmt::when(theirs[count].clone().differs(UNTOUCHED).and(they_win), take(count + 1));
    block
        .extend(part.state.get(count + 1).map(|&saw| Stmt::Assign(saw, own[count + 1].clone().or(&theirs[count + 1]))));
    block
}

/// Combines the partial results of the lanes that are a multiple of `nearest` apart, leaving the result in each.
pub fn across_lanes(builder: &mut Builder, reductions: &Reductions, nearest: Expr, lanes: &Expr) -> Block {
    if reductions.is_empty() || nearest == *lanes {
        return Block::new();
    }
    let mut block = within_warp(builder, reductions, nearest.clone(), lanes.clone().least(WARP), lanes);
    let dealt = |var| {
        Stmt::Assign(
            var,
            Expr::call(Intrinsic::DealWarps, builder.vars[var].ty, [builder.vars.read(var), lanes.clone()]),
        )
    };
    let deal: Block = reductions.state().into_iter().map(dealt).collect();
    let between_warps = [deal, within_warp(builder, reductions, Expr::i32(1), lanes / WARP, &Expr::i32(WARP))].concat();
    block.extend(Stmt::when(nearest.at_most(WARP).and(lanes.clone().above(WARP)), between_warps));
    block
}

/// The same among each `reach` adjacent lanes, where groups of `lanes` run together.
pub fn within_warp(builder: &mut Builder, reductions: &Reductions, nearest: Expr, reach: Expr, lanes: &Expr) -> Block {
    builder.unrolled("level", WARP.ilog2(), |builder, level| {
        let mut block = Block::new();
        let distance = builder.define(&mut block, "distance", Expr::binary(BinaryOp::Shl, Expr::i32(1), level));
        let shuffled = |builder: &Builder, var| {
            Expr::call(
                Intrinsic::GroupShuffle,
                builder.vars[var].ty,
                [builder.vars.read(var), distance.clone(), lanes.clone()],
            )
        };
        let is_apart = if nearest.as_int() == Some(1) { Expr::bool(true) } else { distance.clone().at_least(nearest) };
        let is_within =
            if reach.as_int() == Some(WARP.into()) { Expr::bool(true) } else { distance.clone().below(reach) };
        [block, Stmt::when(is_apart.and(is_within), merge(builder, reductions, &shuffled))].concat()
    })
}

/// One scratch array for each variable of the state, with this many elements.
pub fn partial_arrays(builder: &mut Builder, state: &[VarId], arena: u32, length: &Expr) -> Vec<(VarId, VarId)> {
    let arrays: Vec<_> = state
        .iter()
        .map(|&var| (var, builder.scratch(&format!("{}_parts", builder.vars[var].name), builder.vars[var].ty)))
        .collect();
    builder.reserve(arena, arrays.iter().map(|&(_, array)| (array, length.clone())).collect(), false);
    arrays
}

pub fn save_partials(builder: &Builder, arrays: &[(VarId, VarId)], at: &Expr) -> Block {
    arrays.iter().map(|&(var, array)| builder.store(array, [at.clone()], builder.vars.read(var))).collect()
}

/// Combines the variables' values with `count` stored partial results, leaving the result in every lane.
pub fn gather(
    builder: &mut Builder,
    reductions: &Reductions,
    arrays: &[(VarId, VarId)],
    count: &Expr,
    place: &dyn Fn(Expr) -> Expr,
    [lane, lanes]: [&Expr; 2],
) -> Block {
    let mut block = begin_reductions(builder, reductions, &lane.clone().equals(0));
    let [worker, workers] = [lane, lanes].map(|it| it.clone().cast(count.ty()));
    let range = if reductions.needs_adjacency() {
        adjacent_share(count, &worker, &workers)
    } else {
        [worker, count.clone(), workers]
    };
    block.extend(builder.repeat("part", range, Unroll::By(4), |builder, part| {
        let stored = |builder: &Builder, var| {
            let array = arrays.iter().find(|(own, _)| *own == var).map_or(var, |&(_, array)| array);
            builder.load(array, [place(part.clone())])
        };
        merge(builder, reductions, &stored)
    }));
    block.extend(across_lanes(builder, reductions, Expr::i32(1), lanes));
    block
}
