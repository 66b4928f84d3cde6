//! Turns sizes that are read from memory, such as `*n` and `dims[0]`, into scalar parameters that the launcher reads.

use super::checker::Checker;
use super::objects::Home;
use crate::analysis::effects::{VarSet, mentioned};
use crate::ir::{Access, BinaryOp, Block, Expr, Origin, Stmt, VarId, Visit};
use std::collections::{BTreeMap, BTreeSet};

impl Checker<'_> {
    /// Reading makes the launcher wait, so it does that only if a loop's test, an extent or a stride needs it.
    pub fn hoist_sizes(&mut self, body: &mut Block) -> Vec<(VarId, Origin)> {
        let objects: Vec<_> = self.callers_objects().into_iter().map(|id| &self.objects[id]).collect();
        let views: Vec<_> = objects.iter().flat_map(|object| object.views.clone()).collect();
        let plain =
            objects.iter().filter(|it| it.home == Home::Device && it.given.is_none() && it.row_lengths.is_empty());
        // In an array of structs, a field is written only by stores with its own last subscript.
        let arrays: BTreeMap<_, _> = plain
            .flat_map(|it| it.views.iter().map(|&view| (view, it.ty.innermost().stored().is_none() && !it.is_flat)))
            .collect();
        let mut stores = BTreeSet::new();
        body.walk(&mut |stmt| {
            if let Stmt::Store(access, _) = stmt {
                let field = access
                    .subscripts
                    .last()
                    .and_then(Expr::as_int)
                    .filter(|_| arrays.get(&access.array) == Some(&true));
                stores.insert((access.array, field));
            }
        });
        let position = |access: &Access| {
            let is_written =
                [None, access.subscripts.last()?.as_int()].iter().any(|&it| stores.contains(&(access.array, it)));
            (arrays.contains_key(&access.array) && access.ty.is_integer() && !is_written).then_some(())?;
            let mut dimensions = access.subscripts.iter().zip(&self.vars[access.array].extents).enumerate();
            dimensions.try_fold(0i64, |outer, (at, (subscript, extent))| {
                let subscript = i64::try_from(subscript.as_int()?).ok().filter(|&it| (0..1 << 40).contains(&it))?;
                extent.as_int().is_none_or(|extent| i128::from(subscript) < extent).then_some(())?;
                outer.checked_mul(if at == 0 { 0 } else { extent.as_int()?.try_into().ok()? })?.checked_add(subscript)
            })
        };
        let sized: Vec<_> = mentioned(body).into_iter().chain(views).filter(|&var| self.vars[var].is_array()).collect();
        let extents: Vec<_> = sized.iter().flat_map(|&var| &self.vars[var].extents).collect();
        let mut found = BTreeMap::new();
        let mut note = |node: &Expr| {
            if let Expr::Load(access) = node {
                found.extend(position(access).map(|at| (access.clone(), at)));
            }
        };
        body.walk_exprs(&mut note);
        extents.iter().for_each(|extent| extent.walk(&mut note));
        if found.is_empty() || !is_any_a_size(body, &extents, &|access| found.contains_key(access)) {
            return Vec::new();
        }

        let (mut origins, mut scalars) = (Vec::new(), BTreeMap::new());
        for (access, at) in found {
            let (array, span) = (self.vars[access.array].name.clone(), self.vars[access.array].span);
            let origin = Origin::Element(access.array, at);
            let known = origins.iter().find(|(_, known)| *known == origin).map(|(var, _)| *var);
            let var = known.unwrap_or_else(|| self.scalar_parameter(&format!("{array}_{at}"), access.ty, span));
            origins.extend(known.is_none().then_some((var, origin)));
            scalars.insert(access, self.vars.read(var));
        }
        let mut replace = |node: &mut Expr| {
            if let Expr::Load(access) = node
                && let Some(scalar) = scalars.get(access)
            {
                *node = scalar.clone();
            }
        };
        body.rewrite_exprs(&mut replace);
        sized.iter().for_each(|&var| self.vars[var].extents.iter_mut().for_each(|extent| extent.rewrite(&mut replace)));
        origins
    }
}

/// What a value ends up in.
#[derive(Clone, Copy)]
enum Use {
    Subscript,
    Size,
}

fn is_any_a_size(body: &Block, extents: &[&Expr], is_candidate: &dyn Fn(&Access) -> bool) -> bool {
    let mut flow = Flow { feeding: [VarSet::new(), VarSet::new()], is_found: false, is_candidate };
    extents.iter().for_each(|extent| flow.expr(extent, Some(Use::Size)));
    let mut known = usize::MAX;
    while !flow.is_found && std::mem::replace(&mut known, flow.count()) != flow.count() {
        body.walk(&mut |stmt| match stmt {
            Stmt::While { condition, .. } => flow.expr(condition, Some(Use::Size)),
            Stmt::Assign(var, value) => {
                let role = [Use::Size, Use::Subscript].into_iter().find(|&it| flow.feeding[it as usize].contains(var));
                flow.expr(value, role);
            }
            Stmt::Store(access, value) => {
                access.subscripts.iter().for_each(|it| flow.expr(it, Some(Use::Subscript)));
                flow.expr(value, None);
            }
            _ => stmt.exprs().for_each(|it| flow.expr(it, None)),
        });
    }
    flow.is_found
}

struct Flow<'a> {
    /// The scalars that end up in each [`Use`].
    feeding: [VarSet; 2],
    is_found: bool,
    is_candidate: &'a dyn Fn(&Access) -> bool,
}

impl Flow<'_> {
    fn count(&self) -> usize {
        self.feeding.iter().map(VarSet::len).sum()
    }

    fn expr(&mut self, expr: &Expr, role: Option<Use>) {
        let inner = match (expr, role) {
            (Expr::Var(var, ty), Some(role)) if ty.is_integer() => {
                self.feeding[role as usize].insert(*var);
                return;
            }
            (Expr::Load(access), _) => {
                self.is_found |= matches!(role, Some(Use::Size)) && (self.is_candidate)(access);
                Some(Use::Subscript)
            }
            (Expr::Binary(BinaryOp::Mul, a, b), Some(_)) if a.as_int().is_none() && b.as_int().is_none() => {
                Some(Use::Size)
            }
            _ => role,
        };
        expr.operands().for_each(|operand| self.expr(operand, inner));
    }
}
