//! Gives a loop whose counter moves in several places one step at the end of its body, so that it can be counted.

use crate::analysis::effects::{changed, escapes, read_by};
use crate::analysis::update::Update;
use crate::ir::{BinaryOp, Block, Combiner, Expr, Fate, Label, LoopId, Stmt, Type, VarId, Visit};
use std::collections::BTreeMap;

/// Returns whether it found any. `fates` gets the inner loops that it merges into the loop around them.
pub fn gather_steps(block: &mut Block, fates: &mut Vec<(LoopId, Fate)>) -> bool {
    let mut found = false;
    block.rewrite(&mut |stmt| {
        if let Stmt::Scope(label, body) = stmt {
            found |= test_first(body, *label);
            body.last_mut().into_iter().for_each(|last| found |= go_round_at_end(last, *label));
        }
    });
    block.rewrite(&mut |stmt| {
        let Stmt::While { source, condition, body } = stmt else { return };
        if let Some(flat) = without_skipping(condition, body) {
            let inner = body.iter().filter_map(|it| if let Stmt::While { source, .. } = it { *source } else { None });
            fates.extend(inner.filter_map(|gone| Some((gone, Fate::MergedInto((*source)?)))));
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

/// `while (--i >= 0) A` is `i--; while (i >= 0) { A; i--; }`. The loop ends the scope that has this label.
fn test_first(scope: &mut Block, label: Label) -> bool {
    let Some(Stmt::While { condition, body, .. }) = scope.last_mut() else { return false };
    let [step @ Stmt::Assign(counter, next), Stmt::If(stops, exit, otherwise), rest @ ..] = &body[..] else {
        return false;
    };
    let is_step = Update::of(step).is_some_and(|it| it.op == Combiner::Add && it.operand.as_int().is_some());
    let is_test = *exit == [Stmt::Exit(label)] && otherwise.is_empty() && stops.mentions(*counter) && !stops.has_load();
    if !(condition.is_true() && is_step && next.ty().is_signed_integer() && is_test && !rest.is_empty()) {
        return false;
    }
    let step = step.clone();
    (*condition, *body) = (!stops.clone(), [rest, std::slice::from_ref(&step)].concat());
    scope.insert(scope.len() - 1, step);
    true
}

/// `while (i < n) { while (i < n && p) i++; if (i == n) break; B }` need not break, since its own test then fails.
fn go_round_at_end(stmt: &mut Stmt, label: Label) -> bool {
    let Stmt::While { condition: condition @ Expr::Binary(BinaryOp::Lt, ..), body, .. } = stmt else { return false };
    let [skip @ Stmt::While { condition: inner, body: step, .. }, Stmt::If(stops, exit, otherwise), rest @ ..] =
        &body[..]
    else {
        return false;
    };
    let [counter, limit] = condition.operands().collect::<Vec<_>>()[..] else { return false };
    let steps_once =
        matches!(counter, Expr::Var(var, _) if !limit.mentions(*var) && *step == [Stmt::Assign(*var, counter + 1)]);
    let is_end = *stops == !condition.clone()
        || (steps_once && inner.conjuncts()[0] == condition && *stops == counter.clone().equals(limit));
    if !(is_end && *exit == [Stmt::Exit(label)]) {
        return false;
    }
    *body = vec![skip.clone(), Stmt::If(condition.clone(), [otherwise, rest].concat(), Block::new())];
    true
}

/// `while (c) { while (c && p) A; if (c) B }` is `while (c) if (p) A; else B`, also where B is repeated while `c && !p`.
fn without_skipping(condition: &Expr, body: &[Stmt]) -> Option<Block> {
    let further = |inner: &Expr| {
        let tests = inner.conjuncts();
        (tests.len() > 1 && tests[0] == condition).then(|| Expr::all(tests[1..].iter().copied().cloned()))
    };
    let [Stmt::While { condition: inner, body: skip, .. }, rest] = body else { return None };
    let skips = further(inner).filter(|_| escapes(skip).is_empty())?;
    // With a NaN that fails both comparisons, the source never ends.
    let opposite = match &skips {
        Expr::Binary(op, a, b) if op.is_comparison() => Expr::binary(op.negated(), Expr::clone(a), Expr::clone(b)),
        _ => !skips.clone(),
    };
    let then = match rest {
        Stmt::If(test, then, otherwise) if test == condition && otherwise.is_empty() => then,
        Stmt::While { condition, body, .. } if [!skips.clone(), opposite].contains(&further(condition)?) => body,
        _ => return None,
    };
    Some(vec![Stmt::If(skips, skip.clone(), then.clone())])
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
