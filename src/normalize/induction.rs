//! Computes a variable from the loop's counter, where every iteration adds the same amount to it or toggles it.

use crate::analysis::effects::{changed, changed_outside, escapes, may_fault, read, read_by};
use crate::analysis::poly::{Poly, trips};
use crate::analysis::update::Update;
use crate::ir::{BinaryOp, Block, Combiner, Expr, For, Stmt, Type, VarId, Variables, rename};

/// Returns whether it found any.
pub fn close_inductions(block: &mut Block, vars: &mut Variables) -> bool {
    let mut found = false;
    for mut stmt in std::mem::take(block) {
        let mut after = Block::new();
        for inner in stmt.blocks_mut() {
            found |= close_inductions(inner, vars);
        }
        if let Stmt::For(counted) = &mut stmt {
            for var in changed_outside(&counted.body) {
                if let Some(change) = change_per_iteration(counted, var, vars) {
                    after.push(close(counted, var, &change, block, vars));
                }
            }
        }
        found |= !after.is_empty();
        block.push(stmt);
        block.extend(after);
    }
    found
}

enum Change {
    Add(Expr),
    /// The value after one iteration, which a second one takes back.
    Toggle(Expr),
}

fn change_per_iteration(counted: &For, var: VarId, vars: &Variables) -> Option<Change> {
    let ty = vars[var].ty;
    if vars[var].is_array() || counted.start.ty() == Type::U64 {
        return None;
    }
    let varying = changed(&counted.body);
    let (updates, others): (Block, Block) = counted.body.iter().cloned().partition(|stmt| stmt.target() == Some(var));
    // A variable that nothing else reads is a reduction.
    if changed(&others).contains(&var) || !read(&others).contains(&var) || counted.header_reads(&|read| read == var) {
        return None;
    }
    if let [Stmt::Assign(_, value)] = &updates[..]
        && undoes_itself(value, &vars.read(var))
    {
        return Some(Change::Toggle(value.clone()));
    }
    (ty.is_integer() && ty != Type::Bool).then_some(())?;
    let amount = updates.iter().try_fold(Expr::int(ty.promoted(), 0), |sum, stmt| {
        let amount = Update::of(stmt).filter(|update| update.op == Combiner::Add)?.operand;
        let is_fixed = read_by(&amount).iter().all(|read| *read != counted.counter && !varying.contains(read));
        (is_fixed && !amount.has_load() && !may_fault(&amount)).then(|| sum + amount.cast(ty.promoted()))
    });
    amount.map(Change::Add)
}

/// `-x`, `x * -1`, `1 - x`, `x ^ 1` and, for a `bool`, `!x`.
fn undoes_itself(value: &Expr, old: &Expr) -> bool {
    let is_minus_one = |it: &Expr| *it == Expr::i32(-1).cast(it.ty());
    match value {
        Expr::Unary(_, operand) => **operand == *old,
        Expr::Binary(BinaryOp::Sub, a, b) => a.as_int().is_some() && **b == *old,
        Expr::Binary(BinaryOp::BitXor, a, b) => **a == *old && b.as_int().is_some(),
        Expr::Binary(BinaryOp::Mul, a, b) => (**a == *old && is_minus_one(b)) || (**b == *old && is_minus_one(a)),
        _ => false,
    }
}

/// Rewrites the body, and returns the update that follows the loop.
fn close(counted: &mut For, var: VarId, change: &Change, before: &mut Block, vars: &mut Variables) -> Stmt {
    let ty = vars[var].ty;
    let wide = if let Change::Add(amount) = change { amount.ty() } else { Type::I32 };
    let copy = vars.add(vars[var].clone());
    // A jump out of the loop must find the variable up to date.
    let (first, inner) = if escapes(&counted.body).is_empty() { (var, copy) } else { (copy, var) };
    before.extend((first != var).then(|| Stmt::Assign(first, vars.read(var))));
    let moved = |steps: Expr| match change {
        Change::Add(amount) => (vars.read(first).cast(wide) + steps.cast(wide) * amount).cast(ty),
        Change::Toggle(other) => {
            (steps % 2).equals(0).select(vars.read(first), other.with_value(var, &vars.read(first)))
        }
    };
    let distance = (Poly::of(&counted.counter_value()) - Poly::of(&counted.start)) * counted.direction();
    let index_type = if wide == Type::I32 && counted.start.ty() == wide { wide } else { Type::I64 };
    let done = distance.to_expr(index_type) / counted.step.clone().cast(index_type);
    rename(&mut counted.body, &|other| if other == var { inner } else { other });
    counted.body.insert(0, Stmt::Assign(inner, moved(done)));
    let all = trips(counted, if counted.limit.ty() == index_type { index_type } else { Type::I64 });
    Stmt::Assign(var, moved(all))
}
