//! Tests on counters inside a tile, such as `j != i`, which matter only in the few tiles that an edge runs through.

use super::Tile;
use crate::analysis::effects::{VarSet, changed, changed_outside, may_fault};
use crate::analysis::poly::Poly;
use crate::codegen::space::Space;
use crate::ir::{BinaryOp, Block, Expr, Stmt, Type, Variables, rename};
use crate::normalize::structure;

/// Computes what an `if` assigns either way, and keeps it only when the test holds, so that iterations can overlap.
///
/// The operands are in registers by then, and any other load might be out of range.
pub fn without_branches(step: &Block, operands: &[Expr], vars: &mut Variables) -> Block {
    let is_harmless = |stmt: &Stmt| match stmt {
        Stmt::Assign(_, value) => {
            !may_fault(value) && !value.any(&|it| matches!(it, Expr::Load(_)) && !operands.contains(it))
        }
        _ => matches!(stmt, Stmt::Declare(_)),
    };
    let mut block = Block::new();
    for stmt in step {
        let Stmt::If(condition, then, otherwise) = stmt else {
            block.push(stmt.clone());
            continue;
        };
        if !otherwise.is_empty() || !then.iter().all(is_harmless) {
            block.push(stmt.clone());
            continue;
        }
        let (holds, mut then, mut kept) = (vars.scalar("counts", Type::Bool), then.clone(), Block::new());
        block.push(Stmt::Assign(holds, condition.clone()));
        for var in changed_outside(&then) {
            let next = vars.scalar(format!("next_{}", vars[var].name), vars[var].ty);
            block.push(Stmt::Assign(next, vars.read(var)));
            rename(&mut then, &|other| if other == var { next } else { other });
            kept.push(Stmt::Assign(var, vars.read(holds).select(vars.read(next), vars.read(var))));
        }
        block.extend([then, kept].concat());
    }
    block
}

/// Some consecutive iterations of a space: the number of the first, and how many.
type Range<'a> = (&'a Space, &'a Expr, u32);

impl Tile<'_> {
    fn ranges(&self) -> Vec<Range<'_>> {
        self.sides.iter().enumerate().map(|(at, side)| (&side.space, &side.first, self.shape.size(at))).collect()
    }

    /// A condition under which no iteration of the tile is in the product's region.
    pub fn misses_region(&self) -> Expr {
        let fails = |test: &Expr| throughout(&!test.clone(), &self.ranges(), &VarSet::new());
        Expr::any_of(self.product.region.conjuncts().into_iter().filter_map(fails))
    }

    /// Narrows a range of steps to those that some iteration of the tile runs. It still starts with a whole round.
    pub fn needed_steps(&self, [mut begin, mut end]: [Expr; 2]) -> [Expr; 2] {
        let (counted, total) = (&self.k_space.loops[0], self.k_space.total.clone().cast(Type::I64));
        for test in self.product.k_test.conjuncts() {
            let Some((op, [least, most])) = extremes(test, &self.ranges(), &VarSet::new()) else { continue };
            // The counter is on the left, so this is the number of the step at which the two sides are equal.
            let meeting = |gap: Poly| -gap.with_value(counted.counter, &Poly::of(&counted.start));
            let number = |step: Poly| step.to_expr(Type::I64).greatest(0).least(&total).cast(Type::I32);
            match op {
                BinaryOp::Lt => end = end.least(number(meeting(least))),
                BinaryOp::Le => end = end.least(number(meeting(least) + 1)),
                _ => begin = begin.greatest(number(meeting(most)) / self.shape.k_steps * self.shape.k_steps),
            }
        }
        [begin, end]
    }

    /// The step without its comparisons of counters, such as `j != i`, and the condition for all of those to hold
    /// throughout the round that starts at `at`.
    pub fn without_edge_tests(&self, step: &Block, at: &Expr) -> (Block, Expr) {
        self.without_tests(step, &[self.ranges(), vec![(&self.k_space, at, self.shape.k_steps)]].concat(), &|_| true)
    }

    /// The same for the test of the product's region in an epilogue.
    pub fn within_region(&self, epilogue: &Block) -> (Block, Expr) {
        self.without_tests(epilogue, &self.ranges(), &|test| *test == self.product.region)
    }

    fn without_tests(&self, step: &Block, ranges: &[Range], is_wanted: &dyn Fn(&Expr) -> bool) -> (Block, Expr) {
        let unknown = &changed(step) | &self.kept.keys().copied().collect();
        let (mut plain, mut conditions) = (step.clone(), Vec::new());
        for stmt in &mut plain {
            if let Stmt::If(condition, ..) = stmt
                && is_wanted(condition)
            {
                let mut stays =
                    |test: &&Expr| throughout(test, ranges, &unknown).map(|it| conditions.push(it)).is_none();
                *condition =
                    Expr::all(condition.conjuncts().into_iter().filter(&mut stays).cloned().collect::<Vec<_>>());
            }
        }
        structure(&mut plain);
        (plain, Expr::all(conditions))
    }
}

/// A comparison as one of a difference with 0, and the least and the greatest difference within the ranges.
fn extremes(test: &Expr, ranges: &[Range], unknown: &VarSet) -> Option<(BinaryOp, [Poly; 2])> {
    let Expr::Binary(op, a, b) = test else { return None };
    let gap = (op.is_comparison() && a.ty().is_signed_integer()).then(|| Poly::of(a) - Poly::of(b))?;
    let mut ends = [gap.clone(), gap];
    for (space, first, size) in ranges.iter().filter(|(space, ..)| space.loops.len() == 1) {
        let counted = &space.loops[0];
        let slope = ends[0].linear_in(&counted.counter_value())?.0.as_constant()? * counted.direction();
        let steps =
            [(*first).clone(), *first + (size - 1)].map(|step| Poly::of(&counted.counter_after(step.cast(Type::I64))));
        for (end, value) in ends.iter_mut().zip(if slope < 0 { [1, 0] } else { [0, 1] }) {
            *end = end.with_value(counted.counter, &steps[value]);
        }
    }
    let is_counter = |var| ranges.iter().flat_map(|(space, ..)| &space.loops).any(|it| it.counter == var);
    let is_open =
        ends[0].atoms().any(Expr::has_load) || ends[0].reads(&|var| unknown.contains(&var) || is_counter(var));
    (!is_open).then_some((*op, ends))
}

/// A condition under which the comparison holds for all iterations of the ranges.
fn throughout(test: &Expr, ranges: &[Range], unknown: &VarSet) -> Option<Expr> {
    let (op, ends) = extremes(test, ranges, unknown)?;
    let [least, most] = ends.map(|end| end.to_expr(Type::I64));
    match op {
        BinaryOp::Ne => Some(least.above(0).or(most.below(0))),
        BinaryOp::Lt | BinaryOp::Le => Some(Expr::binary(op, most, Expr::int(Type::I64, 0))),
        BinaryOp::Gt | BinaryOp::Ge => Some(Expr::binary(op, least, Expr::int(Type::I64, 0))),
        _ => None,
    }
}
