//! Finds the bands whose rows lie one after another in an array, at offsets that are data.

use super::Setting;
use super::product::is_inside;
use crate::analysis::effects::{VarSet, changed, escapes, may_fault};
use crate::analysis::poly::{Poly, trips};
use crate::ir::{Expr, For, Stmt, Type, Variables, Visit};
use crate::nest::footprint::traffic;
use crate::nest::{Band, Work, in_order};

#[derive(Clone)]
pub struct Ragged {
    /// The position of a row's first element, and how many it has. Both are `I64`s that any row may evaluate.
    pub first: Expr,
    pub length: Expr,
    /// How many elements all rows have at most, as a `Size`, if the array's length is known.
    pub elements: Option<Expr>,
}

pub fn ragged(band: &Band, setting: &Setting, vars: &Variables) -> Option<Ragged> {
    let varying = changed(&band.body);
    let found = Finder { band, setting, vars, varying: &varying }.among(&band.inner)?;
    let is_usable = |it: &Expr| it.has_load() && !it.reads(&|var| varying.contains(&var)) && !may_fault(it);
    let moves = band.loops.iter().any(|counted| found.first.mentions(counted.counter));
    (moves && is_usable(&found.first) && is_usable(&found.length)).then_some(found)
}

struct Finder<'a> {
    band: &'a Band,
    setting: &'a Setting<'a>,
    vars: &'a Variables,
    varying: &'a VarSet,
}

impl Finder<'_> {
    fn among(&self, works: &[Work]) -> Option<Ragged> {
        let (at, mut found) = works.iter().enumerate().find_map(|(at, work)| Some((at, self.within(work)?)))?;
        let before = in_order(&works[..at]);
        for expr in [&mut found.first, &mut found.length] {
            *expr = value_before(expr, &before);
        }
        (escapes(&before).is_empty() || self.is_safe_anywhere(&found)).then_some(found)
    }

    fn within(&self, work: &Work) -> Option<Ragged> {
        match work {
            Work::Band(inner) => self.walked(inner.loops.first()?, &inner.to_block()),
            Work::Control(Stmt::Scope(..), parts) => self.among(&parts[0]),
            Work::Control(Stmt::If(test, ..), parts) => {
                let (side, found) = (0..2).find_map(|side| Some((side, self.among(&parts[side])?)))?;
                if self.is_safe_anywhere(&found) {
                    return Some(found);
                }
                let test = if side == 0 { test.clone() } else { !test.clone() };
                let [first, length] =
                    [found.first, found.length].map(|it| test.clone().select(it, Expr::int(Type::I64, 0)));
                Some(Ragged { first, length, ..found })
            }
            _ => None,
        }
    }

    fn is_safe_anywhere(&self, found: &Ragged) -> bool {
        let context = self.band.context_inside();
        let is_risky = |node: &Expr| matches!(node, Expr::Load(access) if !is_inside(access, &context, self.vars));
        !found.first.any(&is_risky) && !found.length.any(&is_risky)
    }

    /// The counter is the position, or else it counts from the start of the row.
    fn walked(&self, counted: &For, nest: &[Stmt]) -> Option<Ragged> {
        let is_data = |poly: &Poly| poly.atoms().any(Expr::has_load) || poly.reads(&|it| self.varying.contains(&it));
        (counted.step.as_int() == Some(1) && is_data(&Poly::span(counted))).then_some(())?;
        let start = Poly::of(&counted.start);
        let lowest = if counted.descending { start - Poly::span(counted) + 1 } else { start };
        traffic(nest, self.vars).into_iter().find_map(|access| {
            let (stride, rest) = access.offset.linear_in(&counted.counter_value()).filter(|it| !it.0.is_zero())?;
            let first = match is_data(&lowest) {
                true => lowest.clone(),
                false => (stride.as_constant() == Some(1) && is_data(&rest)).then(|| rest + lowest.clone())?,
            };
            let stride = Some(stride.to_expr(Type::Size).greatest(1)).filter(|it| self.setting.is_on_host(it));
            let elements = self.setting.exact_length(access.access.array).zip(stride).map(|(all, each)| all / each);
            Some(Ragged { first: first.to_expr(Type::I64), length: trips(counted, Type::I64), elements })
        })
    }
}

/// The expression with the values that the statements give its scalars, as far as those are plain assignments.
fn value_before(expr: &Expr, stmts: &[Stmt]) -> Expr {
    let mut value = expr.clone();
    for stmt in stmts.iter().rev() {
        let touched = changed(stmt.stmts());
        match stmt {
            Stmt::Assign(var, held) if value.node_count() < 200 => value = value.with_value(*var, held),
            _ if value.reads(&|var| touched.contains(&var)) => return expr.clone(),
            _ => {}
        }
    }
    value
}
