//! Uses what is known about the sign and size of floats.

use crate::analysis::effects::{VarSet, changed, may_fault};
use crate::ir::{BinaryOp, Block, Expr, Intrinsic, MathFn, Stmt, Type, Value, VarId, Visit};
use std::collections::{BTreeMap, BTreeSet};

/// Takes the cheaper `rsqrtf` for a sum of squares and a positive term, which is never denormal.
///
/// Where that term comes from the arguments, the kernel tests it once, and has its statements twice.
pub fn skip_denormal_handling(block: &mut Block, strict_fp: bool) {
    let (original, varying) = (block.clone(), changed(block));
    let mut visitor = Visitor { strict_fp, varying, assumed: BTreeSet::new() };
    visitor.visit(block, BTreeMap::new(), false);
    if !visitor.assumed.is_empty() {
        let is_normal = |term: Expr| {
            let least = Expr::Const(Value::float(term.ty(), f32::MIN_POSITIVE.into()));
            term.at_least(least)
        };
        let cheaper = std::mem::take(block);
        *block = vec![Stmt::If(Expr::all(visitor.assumed.into_iter().map(is_normal)), cheaper, original)];
    }
}

/// A float is not negative, unless it is a NaN, provided that the `assumed` terms are normal and positive.
#[derive(Clone, Default)]
struct Floor {
    is_normal: bool,
    assumed: Vec<Expr>,
}

struct Visitor {
    strict_fp: bool,
    /// What the kernel changes. All threads agree on any other scalar.
    varying: VarSet,
    assumed: BTreeSet<Expr>,
}

impl Visitor {
    fn visit(&mut self, block: &mut Block, mut floors: BTreeMap<VarId, Floor>, is_in_loop: bool) {
        for stmt in block {
            let (changed, is_loop) = (changed(stmt.stmts()), stmt.is_loop());
            if is_loop {
                floors.retain(|var, _| !changed.contains(var));
            }
            for expr in stmt.exprs_mut() {
                expr.rewrite(&mut |node| match node {
                    Expr::Math(MathFn::Rsqrt, Type::F32, arguments) => {
                        let floor = self.floor(&arguments[0], &floors).unwrap_or_default();
                        if floor.is_normal && (is_in_loop || floor.assumed.is_empty()) {
                            self.assumed.extend(floor.assumed);
                            *node = Expr::call(Intrinsic::RsqrtNormal, Type::F32, std::mem::take(arguments));
                        }
                    }
                    _ if !self.strict_fp => self.lead_with_fixed_term(node),
                    _ => {}
                });
            }
            let learned = match stmt {
                Stmt::Assign(var, value) => self.floor(value, &floors).map(|floor| (*var, floor)),
                _ => None,
            };
            stmt.blocks_mut().for_each(|inner| self.visit(inner, floors.clone(), is_in_loop || is_loop));
            floors.retain(|var, _| !changed.contains(var));
            floors.extend(learned);
        }
    }

    fn is_fixed(&self, expr: &Expr) -> bool {
        let is_data = |node: &Expr| matches!(node, Expr::Load(_) | Expr::Intrinsic(..));
        !expr.reads(&|var| self.varying.contains(&var)) && !expr.any(&is_data) && !may_fault(expr)
    }

    fn floor(&self, expr: &Expr, floors: &BTreeMap<VarId, Floor>) -> Option<Floor> {
        let floor = |part: &Expr| self.floor(part, floors);
        let sum = |a: Floor, b: Floor| Floor {
            is_normal: a.is_normal || b.is_normal,
            assumed: [a.assumed, b.assumed].concat(),
        };
        match expr {
            _ if !expr.ty().is_float() => None,
            Expr::Const(value) => (value.as_float() >= 0.0)
                .then(|| Floor { is_normal: value.as_float() >= f32::MIN_POSITIVE.into(), assumed: Vec::new() }),
            _ if self.is_fixed(expr) => Some(Floor { is_normal: true, assumed: vec![expr.clone()] }),
            Expr::Var(var, _) => floors.get(var).cloned(),
            Expr::Cast(_, inner) => floor(inner),
            Expr::Binary(BinaryOp::Mul, a, b) if a == b => Some(Floor::default()),
            Expr::Binary(BinaryOp::Add, a, b) => Some(sum(floor(a)?, floor(b)?)),
            Expr::Math(MathFn::Fabs, ..) => Some(Floor::default()),
            Expr::Math(MathFn::Fma, _, parts) if parts[0] == parts[1] => floor(&parts[2]),
            // The other side would count where this one is a NaN, which a fixed one that passed its test is not.
            Expr::Math(MathFn::Fmax, _, sides) => sides.iter().find(|it| self.is_fixed(it)).and_then(floor),
            _ => None,
        }
    }

    /// Regroups `x * x + y * y + c` as `c + x * x + y * y`, in which every product fuses with an addition.
    fn lead_with_fixed_term(&self, node: &mut Expr) {
        fn onto(start: Expr, squares: &Expr) -> Option<Expr> {
            match squares {
                Expr::Binary(BinaryOp::Mul, a, b) if a == b => Some(start + squares),
                Expr::Binary(BinaryOp::Add, a, b) => onto(onto(start, a)?, b),
                _ => None,
            }
        }
        if let Expr::Binary(BinaryOp::Add, squares, term) = node
            && term.ty().is_float()
            && self.is_fixed(term)
            && !self.is_fixed(squares)
            && let Some(regrouped) = onto((**term).clone(), squares)
        {
            *node = regrouped;
        }
    }
}
