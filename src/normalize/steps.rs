//! Gives a loop whose counter moves in several places one step at the end of its body, so that it can be counted.

use crate::analysis::effects::{changed, escapes, read_by};
use crate::analysis::update::Update;
use crate::ir::{Block, Combiner, Expr, Label, Stmt, Type, VarId, Visit};
use std::collections::BTreeMap;

/// Returns whether it found any.
pub fn gather_steps(block: &mut Block) -> bool {
    let mut found = false;
    block.rewrite(&mut |stmt| {
        let Stmt::While { condition, body, .. } = stmt else { return };
        if let Some(flat) = without_skipping(condition, body) {
            (*body, found) = (flat, true);
        }
        let moving = &read_by(condition) & &changed(body);
        condition.walk(&mut |node| {
            if let Expr::Var(var, Type::I32 | Type::U32 | Type::I64 | Type::U64) = *node
                && moving.contains(&var)
                && let Some(stepped) = with_one_step(body, var, node)
            {
                (*body, found) = (stepped, true);
            }
        });
    });
    found
}

/// `while (c) { while (c && p) A; if (c) B }` is `while (c) if (p) A; else B`.
fn without_skipping(condition: &Expr, body: &[Stmt]) -> Option<Block> {
    let (Stmt::While { condition: inner, body: skip, .. }, rest) = body.split_first()? else { return None };
    let tests = inner.conjuncts();
    let (&again, skips) = tests.split_first().filter(|(_, skips)| !skips.is_empty())?;
    let [Stmt::If(test, then, otherwise)] = rest else { return None };
    (again == condition && test == condition && otherwise.is_empty() && escapes(skip).is_empty())
        .then(|| vec![Stmt::If(Expr::all(skips.iter().copied().cloned()), skip.clone(), then.clone())])
}

fn with_one_step(body: &Block, counter: VarId, value: &Expr) -> Option<Block> {
    let mut changes = 0;
    body.walk(&mut |stmt| changes += usize::from(stmt.target() == Some(counter)));
    (changes > 1).then_some(())?;
    let mut stepper = Stepper { counter, value, scopes: BTreeMap::new() };
    let mut body = body.clone();
    let total = stepper.block(&mut body, Some(0))??;
    body.push(stepper.step(total));
    (total != 0).then_some(body)
}

/// How far the counter has moved since the iteration began, or `None` at a point that is never reached.
type Moved = Option<i128>;

struct Stepper<'a> {
    counter: VarId,
    value: &'a Expr,
    /// For each scope around the present point, how far it has moved at the jumps to its end.
    scopes: BTreeMap<Label, Moved>,
}

/// Fails where two paths disagree.
fn meet(a: Moved, b: Moved) -> Option<Moved> {
    (a.is_none() || b.is_none() || a == b).then_some(a.or(b))
}

impl Stepper<'_> {
    fn ahead(&self, distance: i128) -> Expr {
        if distance < 0 { self.value - -distance } else { self.value + distance }
    }

    fn step(&self, distance: i128) -> Stmt {
        Stmt::Assign(self.counter, self.ahead(distance))
    }

    fn block(&mut self, block: &mut Block, mut moved: Moved) -> Option<Moved> {
        for mut stmt in std::mem::take(block) {
            let Some(distance) = moved else { break };
            if stmt.target() == Some(self.counter) {
                let amount = Update::of(&stmt).filter(|it| it.op == Combiner::Add)?.operand.cast(Type::I64).as_int()?;
                moved = Some(distance + Some(amount).filter(|it| it.abs() < 1 << 16)?);
                continue;
            }
            stmt.exprs_mut().for_each(|expr| *expr = expr.with_value(self.counter, &self.ahead(distance)));
            match &mut stmt {
                Stmt::If(_, then, otherwise) => moved = meet(self.block(then, moved)?, self.block(otherwise, moved)?)?,
                Stmt::Scope(label, body) => {
                    self.scopes.insert(*label, None);
                    moved = meet(self.block(body, moved)?, self.scopes.remove(label)?)?;
                }
                Stmt::Exit(label) => {
                    match self.scopes.get_mut(label) {
                        Some(at_end) => *at_end = meet(*at_end, moved)?,
                        None => block.extend((distance != 0).then(|| self.step(distance))),
                    }
                    moved = None;
                }
                _ => {
                    for body in stmt.blocks_mut() {
                        meet(moved, self.block(body, moved)?)?;
                    }
                }
            }
            block.push(stmt);
        }
        Some(moved)
    }
}
