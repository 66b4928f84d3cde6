//! Makes one pass of several stencils: each iteration computes again what it needs of its neighbours' earlier stages.
//!
//! The pass covers the box around all the stages, and thin ones such as borders and point sources take part too.

use super::cells::Cell;
use super::cost::time;
use super::nests::{Effects, Nest, index_expr, node_count};
use super::recompute::Recomputer;
use super::shapes::Shapes;
use super::stage::{Point, Stage, straight_nest};
use super::story::{Story, listed};
use super::{Edit, REACH, Transformer, loads_of};
use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed_outside, mentioned, read};
use crate::analysis::poly::Poly;
use crate::ir::{Access, Block, Expr, For, Stmt, Storage, Type, VarId, Variable, Variables, Visit, remove, rename};
use crate::normalize::expr_with_counters;
use std::collections::BTreeMap;
use std::ops::Range;

const MOST_STAGES: usize = 8;
const MOST_NODES: usize = 4000;
/// How far the stages' bounds may differ.
const WIDEST_MARGIN: i128 = 16;
/// Recomputing needs registers, which the estimate does not count, so it must gain this much.
const GAIN: f64 = 0.8;

/// Consecutive stages as one nest.
pub struct Pass {
    pub range: Range<usize>,
    /// The statements between the stages, which go first.
    pub before: Block,
    pub nest: Nest,
    /// For each array that is stored while its neighbours' old values are needed, what stands for those.
    pub old: BTreeMap<VarId, VarId>,
    /// The elements that an iteration stores, each with the condition for that.
    pub stores: Vec<(Access, Expr)>,
    pub shapes: Shapes,
    pub story: Story,
}

/// What a time loop around the stages allows.
pub struct Freedom<'a> {
    /// Whether an array may alternate between two buffers.
    pub can_alternate: &'a dyn Fn(VarId) -> bool,
    /// The test for the last step, in which alone an array that the loop does not read needs storing.
    pub is_last: Option<Expr>,
    pub loop_body: &'a [Stmt],
}

impl Transformer<'_> {
    pub(super) fn compose_in_place(&mut self, block: &[Stmt], at: usize, context: &Context) -> Option<Edit> {
        let pass =
            self.compose(block, at, context, &Freedom { can_alternate: &|_| false, is_last: None, loop_body: &[] })?;
        Some(Edit { range: pass.range, with: [pass.before, pass.nest.to_block()].concat(), story: pass.story })
    }

    /// The longest run of stages from this statement on that is better as one pass.
    pub(super) fn compose(&mut self, block: &[Stmt], at: usize, context: &Context, freedom: &Freedom) -> Option<Pass> {
        matches!(block.get(at)?, Stmt::For(_)).then_some(())?;
        let (mut run, mut effects) = (Vec::<(usize, Nest)>::new(), Vec::<Effects>::new());
        for (place, stmt) in block.iter().enumerate().skip(at).take(REACH) {
            let own = Effects::of(stmt.stmts(), self.vars);
            let scalars = |it: &VarId| !self.vars[*it].is_array();
            let shares_scalar = |other: &Effects| {
                own.changed
                    .intersection(&other.mentioned)
                    .chain(other.changed.intersection(&own.mentioned))
                    .any(scalars)
            };
            let shares_array =
                effects.is_empty() || effects.iter().any(|it| !it.mentioned.intersection(&own.mentioned).all(scalars));
            let is_welcome = shares_array && !effects.iter().any(shares_scalar) && !self.is_placed(stmt.stmts());
            match straight_nest(stmt).filter(|_| is_welcome && run.len() < MOST_STAGES) {
                Some(nest) => {
                    run.push((place, nest));
                    effects.push(own);
                }
                None if !run.is_empty() && effects.iter().all(|it| it.commutes(&own)) => {}
                None => break,
            }
        }
        (2..=run.len()).rev().find_map(|count| self.pass(block, &run[..count], context, freedom))
    }

    fn pass(&mut self, block: &[Stmt], run: &[(usize, Nest)], context: &Context, freedom: &Freedom) -> Option<Pass> {
        let sources: Block = run.iter().map(|(at, _)| block[*at].clone()).collect();
        let (mut shapes, mut story) = (Shapes::default(), Story::default());
        let depth = run.iter().map(|(_, nest)| nest.loops.len()).max()?;
        (node_count(&sources) <= MOST_NODES).then_some(())?;
        run.iter().filter(|(_, nest)| nest.loops.len() == depth).for_each(|(_, nest)| shapes.learn(nest, self.vars));
        let stages = self.stages(run, &mut shapes, context, &mut story)?;
        let (whole, thin): (Vec<_>, Vec<_>) = (0..stages.len()).partition(|&at| stages[at].loops.len() == depth);
        let has_reduction = |&at: &usize| changed_outside(&stages[at].body).len() > stages[at].cells.len();
        (whole.len() > 1 && !thin.iter().any(has_reduction)).then_some(())?;

        let mut nest = Nest { loops: stages[whole[0]].loops.clone(), body: Block::new() };
        let own: Vec<_> = nest.loops.iter().map(|it| Poly::of(&it.counter_value())).collect();
        let elements = own_elements(&stages, &whole, &own)?;
        enclose(&mut nest.loops, &stages, &elements, context, self.vars)?;
        let inside = nest.inside(context);
        let written: VarSet = elements.iter().map(|it| it.array).collect();
        let mut old: BTreeMap<_, _> = written
            .iter()
            .map(|&it| (it, self.vars.add(Variable { storage: Storage::Scratch, ..self.vars[it].clone() })))
            .collect();
        let mut recomputer = Recomputer::new(&stages, self.vars);
        recomputer.old = old.clone();
        for &at in &whole {
            recomputer.iteration(
                at,
                Point { counters: own.clone(), matches: BTreeMap::new() },
                true,
                &inside,
                &mut nest.body,
            )?;
        }
        let (mut stores, mut storing) = (Vec::new(), Block::new());
        for element in elements {
            let is_stored = is_stored(&stages, &element, &inside);
            let value =
                recomputer.value(&element, stages.len(), [&inside, &inside.assuming(&is_stored)], &mut nest.body)?;
            // Another element's value may read this one as it was.
            let scalar = recomputer.vars.scalar(format!("{}_new", recomputer.vars[element.array].name), element.ty);
            let value = if matches!(value, Expr::Var(..)) {
                value
            } else {
                is_stored.clone().select(value, Expr::int(element.ty, 0))
            };
            nest.body.extend([Stmt::Declare(scalar), Stmt::Assign(scalar, value)]);
            storing.extend(Stmt::when(
                is_stored.clone(),
                vec![Stmt::Store(element.clone(), recomputer.vars.read(scalar))],
            ));
            stores.push((element, is_stored));
        }
        nest.body.extend(storing);
        self.tidy(&mut nest.body);

        let (mut rarely_stored, is_old_read) = (VarSet::new(), read(&nest.body));
        for &array in written.iter().filter(|it| !is_old_read.contains(&old[it])) {
            let is_store = |stmt: &Stmt| matches!(stmt, Stmt::Store(cell, _) if cell.array == array);
            let reads = |stmts: &[Stmt]| loads_of(array, stmts);
            let keeps_place = || stages.iter().all(|stage| stage.stays_in_place(context));
            if self.is_read_only_in(array, &sources) && (reads(&nest.body) == 0 || keeps_place()) {
                remove(&mut nest.body, &is_store);
            } else if let Some(is_last) =
                freedom.is_last.as_ref().filter(|_| reads(freedom.loop_body) == reads(&sources) && keeps_place())
            {
                let when_last = |stmt: &mut Stmt| *stmt = Stmt::If(is_last.clone(), vec![stmt.clone()], Block::new());
                nest.body.rewrite(&mut |stmt| {
                    if is_store(stmt) {
                        when_last(stmt)
                    }
                });
                rarely_stored.insert(array);
            }
        }
        self.tidy(&mut nest.body);
        let mut in_place = old.clone();
        nest.body.walk_exprs(&mut |node| {
            if let Expr::Load(load) = node {
                let is_own =
                    |array| stores.iter().any(|(it, _)| it.array == array && is_same(&it.subscripts, &load.subscripts));
                in_place.retain(|&array, stand_in| *stand_in != load.array || is_own(array));
            }
        });
        old.retain(|array, _| !in_place.contains_key(array));
        old.keys().all(|&array| (freedom.can_alternate)(array)).then_some(())?;
        (old.is_empty() || stages.iter().all(|stage| stage.stays_in_place(context))).then_some(())?;
        // What no stage stores is the same in both buffers.
        nest.body.rewrite_exprs(&mut |node| {
            if let Expr::Load(load) = node {
                load.array = old.get(&load.array).copied().unwrap_or(load.array);
            }
        });
        rename(&mut nest.body, &|var| in_place.iter().find(|(_, it)| **it == var).map_or(var, |(array, _)| *array));
        shapes.undo(&mut nest.body, &|var| old.iter().find(|(_, it)| **it == var).map_or(var, |(array, _)| *array));

        let mut usual = nest.to_block();
        remove(&mut usual, &|stmt| matches!(stmt, Stmt::Store(cell, _) if rarely_stored.contains(&cell.array)));
        (node_count(&usual) <= MOST_NODES && time(&usual, self.vars) <= GAIN * time(&sources, self.vars))
            .then_some(())?;
        self.spreading_guards(&nest, context).filter(Vec::is_empty)?;
        run.iter().for_each(|(_, gone)| story.note_heirs(&gone.loops, &nest.loops));
        story.tell(format!(
            "the nests on lines {} run as one pass",
            listed(sources.iter().map(|it| self.line(it).to_string()))
        ));
        let range = run[0].0..run[run.len() - 1].0 + 1;
        let before =
            range.clone().filter(|at| run.iter().all(|(place, _)| place != at)).map(|at| block[at].clone()).collect();
        Some(Pass { range, before, nest, old, stores, shapes, story })
    }

    /// A single loop over a whole flattened array, such as a copy, takes the shape of the others.
    fn stages(
        &mut self,
        run: &[(usize, Nest)],
        shapes: &mut Shapes,
        context: &Context,
        story: &mut Story,
    ) -> Option<Vec<Stage>> {
        let mut nests: Vec<_> = run.iter().map(|(_, nest)| nest.clone()).collect();
        for nest in &mut nests {
            let lengths = mentioned(&nest.body).iter().find_map(|array| shapes.0.get(array)).cloned();
            if let Some((rows, premise)) = lengths.and_then(|it| nest.in_rows(&it, context, self.vars)) {
                *nest = rows;
                story.premises.push(premise);
                shapes.learn(nest, self.vars);
            }
        }
        let stage = |mut nest: Nest| {
            let inside = nest.inside(context);
            shapes.apply(&mut nest.body, &inside)?;
            Stage::of(nest, context, self.vars)
        };
        nests.into_iter().map(stage).collect()
    }
}

fn is_same(a: &[Expr], b: &[Expr]) -> bool {
    a.iter().zip(b).all(|(a, b)| Poly::of(a) == Poly::of(b))
}

/// The elements that the whole stages store in one iteration, if no two iterations have one in common.
fn own_elements(stages: &[Stage], whole: &[usize], own: &[Poly]) -> Option<Vec<Access>> {
    let mut elements: Vec<Access> = Vec::new();
    for stage in whole.iter().map(|&at| &stages[at]) {
        let values: Vec<_> = stage.loops.iter().map(|it| it.counter).zip(own.iter().cloned()).collect();
        for cell in &stage.cells {
            let Expr::Load(element) = expr_with_counters(&Expr::Load(cell.access.clone()), &values) else {
                return None;
            };
            let is_apart = |other: &Access| {
                let constants =
                    other.subscripts.iter().zip(&element.subscripts).filter_map(|(a, b)| a.as_int().zip(b.as_int()));
                other.array != element.array || constants.into_iter().any(|(a, b)| a != b)
            };
            if elements.iter().all(is_apart) {
                elements.push(element);
            } else if !elements
                .iter()
                .any(|it| it.array == element.array && is_same(&it.subscripts, &element.subscripts))
            {
                return None;
            }
        }
    }
    Some(elements)
}

fn is_stored(stages: &[Stage], element: &Access, context: &Context) -> Expr {
    let mut tests = Vec::new();
    for stage in stages {
        let cells = stage.cells.iter().filter(|it| it.access.array == element.array);
        tests.extend(cells.filter_map(|cell| stage.point(cell, &element.subscripts)).map(|it| stage.has(&it, context)));
    }
    tests.dedup();
    let any = Expr::any_of(tests);
    if context.proves(&any) { Expr::bool(true) } else { any }
}

/// Widens the loops until they reach every element that a stage stores.
fn enclose(
    loops: &mut [For],
    stages: &[Stage],
    elements: &[Access],
    context: &Context,
    vars: &Variables,
) -> Option<()> {
    // For each cell, the context in which it is stored, and the iteration of the pass that owns it.
    let mut reached = Vec::new();
    let cells = elements.iter().map(|it| Cell { access: it.clone(), scalar: it.array, needs_prior: false });
    let pass = Stage { loops: loops.to_vec(), body: Block::new(), pure: Block::new(), cells: cells.collect() };
    for stage in stages {
        for cell in &stage.cells {
            let owners = pass.cells.iter().filter(|it| it.access.array == cell.access.array);
            let point =
                owners.filter_map(|it| pass.point(it, &cell.access.subscripts)).find(|it| it.matches.is_empty())?;
            let mut inside = Nest { loops: stage.loops.clone(), body: Block::new() }.inside(context);
            let extents = &vars[cell.access.array].extents;
            for (it, extent) in
                cell.access.subscripts.iter().zip(extents).filter(|_| extents.len() == cell.access.subscripts.len())
            {
                let [it, extent] = [it, extent].map(|side| side.clone().cast(Type::I64));
                inside.assume(&it.clone().at_least(0).and(it.below(extent)));
            }
            reached.push((inside, point.counters));
        }
        // A reduction needs its iterations even if it stores nothing.
        if stage.loops.len() == loops.len() {
            let inside = Nest { loops: stage.loops.clone(), body: Block::new() }.inside(context);
            reached.push((inside, stage.loops.iter().map(|it| Poly::of(&it.counter_value())).collect()));
        }
    }
    for (at, counted) in loops.iter_mut().enumerate() {
        let (mut start, mut end) = (Poly::of(&counted.start), Poly::of(&counted.start) + Poly::span(counted));
        for (inside, point) in &reached {
            let beyond = |poly: Poly| {
                inside
                    .greatest(&poly, context.loops.len())?
                    .bound
                    .as_constant()
                    .filter(|it| (1..=WIDEST_MARGIN).contains(it))
            };
            start = start.clone() - beyond(start - point[at].clone()).unwrap_or(0);
            end = end.clone() + beyond(point[at].clone() + 1 - end).unwrap_or(0);
        }
        let is_reached = |(inside, point): &(Context, Vec<Poly>)| {
            inside.is_inside(&(point[at].clone() - start.clone()), &(end.clone() - start.clone()))
        };
        reached.iter().all(is_reached).then_some(())?;
        let limit = if end == Poly::of(&counted.limit) { counted.limit.clone() } else { index_expr(&end) };
        (counted.start, counted.limit, counted.inclusive) = (index_expr(&start).cast(counted.start.ty()), limit, false);
    }
    Some(())
}
