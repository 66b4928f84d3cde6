//! Computes a variable that moves by the same amount in every iteration from the loop's counter instead.

use crate::analysis::effects::{changed, changed_outside, escapes, may_fault, read, read_by};
use crate::analysis::poly::{Poly, trips};
use crate::analysis::update::Update;
use crate::ir::{Block, Combiner, Expr, For, Stmt, Type, VarId, Variables, rename};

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
                if let Some(amount) = amount_per_iteration(counted, var, vars) {
                    after.push(close(counted, var, amount, vars));
                }
            }
        }
        found |= !after.is_empty();
        block.push(stmt);
        block.extend(after);
    }
    found
}

fn amount_per_iteration(counted: &For, var: VarId, vars: &Variables) -> Option<Expr> {
    let ty = vars[var].ty;
    if vars[var].is_array()
        || ty.is_float()
        || ty == Type::Bool
        || counted.start.ty() == Type::U64
        || !escapes(&counted.body).is_empty()
    {
        return None;
    }
    let varying = changed(&counted.body);
    let (updates, others): (Block, Block) = counted.body.iter().cloned().partition(|stmt| stmt.target() == Some(var));
    // A variable that nothing else reads is a reduction.
    if changed(&others).contains(&var) || !read(&others).contains(&var) || counted.header_reads(&|read| read == var) {
        return None;
    }
    updates.iter().try_fold(Expr::int(ty.promoted(), 0), |sum, stmt| {
        let amount = Update::of(stmt).filter(|update| update.op == Combiner::Add)?.operand;
        let is_fixed = read_by(&amount).iter().all(|read| *read != counted.counter && !varying.contains(read));
        (is_fixed && !amount.has_load() && !may_fault(&amount)).then(|| sum + amount.cast(ty.promoted()))
    })
}

/// Rewrites the body, and returns the update that follows the loop.
fn close(counted: &mut For, var: VarId, amount: Expr, vars: &mut Variables) -> Stmt {
    let (ty, wide) = (vars[var].ty, amount.ty());
    let inner = vars.add(vars[var].clone());
    let moved = |steps: Expr| (vars.read(var).cast(wide) + steps.cast(wide) * &amount).cast(ty);
    let distance = (Poly::of(&counted.counter_value()) - Poly::of(&counted.start)) * counted.direction();
    let index_type = if wide == Type::I32 && counted.start.ty() == wide { wide } else { Type::I64 };
    let done = distance.to_expr(index_type) / counted.step.clone().cast(index_type);
    rename(&mut counted.body, &|other| if other == var { inner } else { other });
    counted.body.insert(0, Stmt::Assign(inner, moved(done)));
    let all = trips(counted, if counted.limit.ty() == index_type { index_type } else { Type::I64 });
    Stmt::Assign(var, moved(all))
}
