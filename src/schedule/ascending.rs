//! Frees a loop whose iterations each keep to their own range of an array, where the ends of the ranges are data.
//!
//! The ranges are apart if they ascend, which a loop of its own tests first.

use crate::analysis::context::Context;
use crate::analysis::effects::{changed, changed_outside, escapes, may_fault};
use crate::analysis::poly::Poly;
use crate::analysis::survey::{each_access, survey};
use crate::analysis::verdict::{Independence, classify};
use crate::ir::{Block, Expr, For, Stmt, Type, VarId, Variables, Visit, rename};

pub struct Ascending {
    /// The loop with the ends of its ranges written out in its inner loops.
    pub counted: For,
    /// What holds for it when the ranges ascend.
    pub independence: Independence,
    /// The first element of an iteration's range, and the one after its last.
    pub ends: [Poly; 2],
}

pub fn ascending(counted: &For, context: &Context, vars: &Variables, strict_fp: bool) -> Option<Ascending> {
    counted.body.any(&Stmt::is_loop).then_some(())?;
    let varying = changed(&counted.body);
    let is_fixed = |it: &Expr| !it.reads(&|var| varying.contains(&var)) && !may_fault(it);
    let mut counted = counted.clone();
    // The loads that every iteration makes, which the test may therefore make too.
    let mut sure = Vec::new();
    for at in 0..counted.body.len() {
        let (stmt, later) = counted.body[at..].split_first_mut()?;
        for expr in stmt.exprs() {
            expr.walk_unconditional(&mut |node| sure.extend(matches!(node, Expr::Load(_)).then(|| node.clone())));
        }
        if let Stmt::Assign(var, value) = &*stmt
            && value.ty().is_integer()
            && value.node_count() < 32
            && is_fixed(value)
            && !changed(later).contains(var)
        {
            later.rewrite_exprs(&mut |node| {
                if matches!(node, Expr::Var(read, _) if read == var) {
                    *node = value.clone();
                }
            });
        }
        if !escapes(stmt.stmts()).is_empty() {
            break;
        }
    }
    let (written, inside) = (changed_outside(&counted.body), context.inside(&counted));
    let occurrences = survey(&counted.body, &inside, &|access| written.contains(&access.array));
    let is_testable = |end: &Poly| {
        let is_unsure = |node: &Expr| matches!(node, Expr::Load(_)) && !sure.contains(node);
        end.atoms().any(Expr::has_load) && end.atoms().all(|atom| is_fixed(atom) && !atom.any(&is_unsure))
    };
    let ends = occurrences.iter().filter(|it| it.is_write).find_map(|write| {
        write.access.subscripts.iter().find_map(|subscript| {
            let subscript = Poly::of(subscript);
            let inner = write.context.loops[inside.loops.len()..].iter().find(|it| subscript.mentions(it.counter))?;
            let start = Poly::of(&inner.start);
            let mut ends = [start.clone(), start + Poly::span(inner) * inner.direction()];
            ends.rotate_left(inner.descending.into());
            let ends = ends.map(|end| subscript.with_value(inner.counter, &end).filtered(|atoms, _| !atoms.is_empty()));
            ends.iter().all(is_testable).then_some(ends)
        })
    })?;

    // With the counter as one more subscript, the analysis sees that the iterations keep apart.
    let keeps_to_range = |array: &VarId| {
        (0..vars[*array].extents.len()).any(|dimension| {
            occurrences.iter().filter(|it| it.access.array == *array).all(|it| {
                let Some(subscript) = it.access.subscripts.get(dimension).map(Poly::of) else { return false };
                it.context.implies(&(subscript.clone() - ends[0].clone()))
                    && it.context.implies(&(ends[1].clone() - subscript - 1))
            })
        })
    };
    let apart: Vec<_> = written.iter().copied().filter(keeps_to_range).collect();
    let mut stand_in = counted.clone();
    each_access(&mut stand_in.body, &inside, &mut |access, _, _| {
        access.subscripts.extend(apart.contains(&access.array).then(|| counted.counter_value()));
    });
    let independence = classify(&stand_in, context, vars, strict_fp).ok()?;
    let is_plain = independence.carried.scans.is_empty() && independence.accumulated.iter().all(|it| it.is_scattered);
    is_plain.then_some(Ascending { counted, independence, ends })
}

impl Ascending {
    /// Statements that set a scalar to 1 unless the ranges ascend, and that scalar.
    pub fn test(&self, vars: &mut Variables) -> (Block, Expr) {
        let (counted, falls) = (&self.counted, vars.scalar("offsets_fall", Type::I32));
        let next = Poly::of(&counted.counter_value()) + Poly::of(&counted.step) * counted.direction();
        let [first, end] = self.ends.each_ref().map(|it| it.to_expr(Type::I64));
        let following = self.ends[0].with_value(counted.counter, &next).to_expr(Type::I64);
        let overlaps = counted.admits(next.to_expr(Type::I64)).and(end.clone().above(following));
        let update = vars.read(falls).greatest(first.above(end).or(overlaps).cast(Type::I32));
        let mut test = vec![counted.around(vec![Stmt::Assign(falls, update)]).into()];
        let own = vars.add(vars[counted.counter].clone());
        rename(&mut test, &|var| if var == counted.counter { own } else { var });
        ([vec![Stmt::Declare(falls), Stmt::Assign(falls, Expr::i32(0))], test].concat(), vars.read(falls))
    }
}
