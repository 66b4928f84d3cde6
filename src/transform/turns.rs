//! Runs a few rows in turn where each has a large time loop inside, so that each step can have the whole device.

use super::{Transformer, local_loads};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, declared, escapes, may_fault};
use crate::analysis::poly::trips;
use crate::analysis::survey::each_stmt;
use crate::analysis::verdict::classify;
use crate::effort;
use crate::ir::{Block, Expr, For, Stmt, Type, Variables, Visit, renew};
use crate::nest::nested;
use crate::normalize::extent_scalars;
use crate::schedule::{MANY_ROWS, cells_per_step, rectangular_chain, row_count};

/// A block handles about this many elements in the time of a launch.
const CELLS_PER_LAUNCH: i32 = 1 << 13;
/// A step of this many fills the device by itself.
const FILLING_CELLS: i32 = 1 << 20;

impl Transformer<'_> {
    /// Gives each such nest outside all parallel loops a second version, which the sizes choose.
    pub(super) fn offer_turns(&mut self, block: &mut Block, context: &Context) {
        let context = &context.repeating(block);
        for stmt in block.iter_mut().filter(|stmt| may_hold_steps(stmt)) {
            let Stmt::For(counted) = stmt else {
                self.offer_turns_inside(stmt, context);
                continue;
            };
            let (rows, inside, body) = self.parallel_rows(counted, context);
            if rows.is_empty() {
                self.offer_turns_inside(stmt, context);
            } else if let Some(test) =
                effort::within(effort::left() / 50, || self.pays(&rows, &body, &inside)).flatten()
                && let Some(turns) = self.in_turn(stmt, &rows, body, context)
            {
                *stmt = Stmt::If(test, turns, vec![stmt.clone()]);
            }
        }
    }

    fn offer_turns_inside(&mut self, stmt: &mut Stmt, context: &Context) {
        for (inside, inner) in context.in_blocks(stmt).iter().zip(stmt.blocks_mut()) {
            self.offer_turns(inner, inside);
        }
    }

    /// The perfectly nested loops from this one inwards that are not serial, the context inside them, and their body.
    fn parallel_rows(&self, outermost: &For, context: &Context) -> (Vec<For>, Context, Block) {
        let ((mut loops, body), mut inside) = (rectangular_chain(outermost), context.clone());
        for at in 0..loops.len() {
            let counted = loops[at].around(nested(&loops[at + 1..], body.clone()));
            if !may_hold_steps(&counted.clone().into()) || classify(&counted, &inside, self.vars, false).is_err() {
                loops.truncate(at);
                return (loops, inside, vec![counted.into()]);
            }
            inside = inside.inside(&counted);
        }
        (loops, inside, body)
    }

    fn pays(&self, rows: &[For], body: &Block, inside: &Context) -> Option<Expr> {
        let count = Some(row_count(rows)).filter(|it| inside.is_given(it) && !may_fault(it))?;
        let varying = changed(&nested(rows, body.clone()));
        let mut tests = Vec::new();
        each_stmt(&mut body.clone(), inside, &mut |stmt, context| {
            let cells = tests.is_empty().then(|| cells_per_step(stmt, context, self.vars)).flatten();
            // The scheduler can move a loop that is the same in each row outside them, which suits smaller steps.
            let can_move = matches!(stmt, Stmt::For(it) if !it.header_reads(&|var| varying.contains(&var)))
                && escapes(stmt.stmts()).is_empty()
                && body.contains(stmt);
            let least = if can_move { Expr::int(Type::I64, FILLING_CELLS) } else { &count * CELLS_PER_LAUNCH };
            tests.extend(cells.filter(|it| !may_fault(it)).map(|cells| cells.at_least(least.least(FILLING_CELLS))));
        });
        Some(count.below(MANY_ROWS).and(tests.pop()?)).filter(|test| !test.is_false())
    }

    /// The nest with `while` loops for its rows and variables of its own, transformed as the host's loops are.
    fn in_turn(&mut self, nest: &Stmt, rows: &[For], body: Block, context: &Context) -> Option<Block> {
        let own = declared(nest.stmts());
        (extent_scalars(nest.stmts(), self.vars).is_disjoint(&own) && !self.is_placed(nest.stmts())).then_some(())?;
        let mut turns = rows.iter().rev().fold(body, |body, counted| as_while(counted, body, self.vars));
        let copies = renew(&mut turns, own, self.vars);
        // It stands in for the nest, whose loads of the other arrays are counted already.
        let counted = self.loads.clone();
        self.loads.extend(local_loads(&turns, self.vars).into_iter().filter(|(array, _)| copies.contains(array)));
        self.block(&mut turns, context, true);
        self.loads = counted;
        for (array, count) in local_loads(&turns, self.vars) {
            *self.loads.entry(array).or_default() += count;
        }
        let line = self.line(nest);
        self.story.tell(format!("line {line}: a few large iterations run in turn, and each has the whole device"));
        self.story.rewrites.push("rows in turn");
        Some(turns)
    }
}

/// Rows, steps and cells take three loops.
fn may_hold_steps(stmt: &Stmt) -> bool {
    stmt.loop_depth() > 2
}

fn as_while(counted: &For, body: Block, vars: &mut Variables) -> Block {
    let turn = vars.scalar(format!("{}_turn", vars[counted.counter].name), Type::I64);
    let start = [Stmt::Declare(counted.counter), Stmt::Assign(counted.counter, counted.counter_after(vars.read(turn)))];
    let body = [start.into(), body, vec![Stmt::Assign(turn, vars.read(turn) + 1)]].concat();
    let condition = vars.read(turn).below(trips(counted, Type::I64));
    vec![
        Stmt::Declare(turn),
        Stmt::Assign(turn, Expr::int(Type::I64, 0)),
        Stmt::While { source: None, condition, body },
    ]
}
