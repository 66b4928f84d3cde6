//! From the last pass's statements to a function.

use super::arithmetic::substitute;
use super::checker::Checker;
use super::extract::extract;
use super::selectors::resolve_selectors;
use crate::analysis::effects::{VarSet, changed, mentioned, read_by};
use crate::analysis::prune::prune;
use crate::diagnostics::Checked;
use crate::ir::{Block, Expr, Function, Origin, Stmt, VarId, Visit, remove, verify_after};
use crate::syntax::ast::Identifier;

impl Checker<'_> {
    pub fn finish(&mut self, name: &Identifier, mut body: Block) -> Checked<Function> {
        let outputs = self.store_outputs(&mut body)?;
        body.splice(..0, std::mem::take(&mut self.pass.prologue));
        if !self.pass.expansions.is_empty() {
            self.expand_allocations(&mut body);
        }
        resolve_selectors(&mut body, &self.pass.selectors, &mut self.vars);
        let sizes = self.hoist_sizes(&mut body);
        self.settle_stops(&mut body)?;
        let used = self.used_variables(&body)?;
        let mut signature = self.describe(&used, &outputs, &sizes)?;
        signature.conditions = std::mem::take(&mut self.pass.conditions);
        signature.conditions.retain(|condition| !condition.holds.is_true());

        let params: VarSet = signature.origins.iter().map(|(param, _)| *param).collect();
        if let Some(&lost) = used.iter().find(|var| self.vars[**var].is_parameter() && !params.contains(var)) {
            let message = format!("`{}` is used in two ways that loopc cannot join", self.vars[lost].name);
            return self.refuse(
                self.vars[lost].span,
                message,
                "pass its sizes and its arrays as parameters of their own",
            );
        }
        self.drop_unused(&mut body, &params);
        self.widen_scopes(&mut body)?;
        for (array, origin) in &signature.origins {
            self.check_extents(*array)?;
            // A null pointer has no elements, whatever its declaration says.
            let is_own = |(_, it): &&(VarId, Origin)| matches!((it, signature.pointer(*array)), (Origin::IsGiven(a), Some((b, _))) if a == b);
            if let (Some((given, _)), Origin::Array(_) | Origin::Fields(_)) =
                (signature.origins.iter().find(is_own), origin)
                && let extent = self.vars[*array].extents[0].clone()
                && extent != Expr::Length(*array)
            {
                self.vars[*array].extents[0] = self.vars.read(*given).select(extent.clone(), Expr::int(extent.ty(), 0));
            }
        }
        let function = extract(&name.text, name.span, signature, body, &self.vars, &self.loops);
        verify_after("sema", &function);
        Ok(function)
    }

    /// What the results depend on. It is an error if that is anything forbidden.
    fn used_variables(&mut self, body: &Block) -> Checked<VarSet> {
        let is_plain = |id: &usize| {
            self.objects[*id].inputs.keys().all(|route| route.len() == 1) && self.objects[*id].copied.is_empty()
        };
        let mut needed = body.clone();
        if !self.pass.forbidden.is_empty() || !self.callers_objects().iter().all(is_plain) {
            // The body keeps the arrays that this copy loses, so their sizes count too.
            let sizes: VarSet =
                changed(body).into_iter().flat_map(|var| &self.vars[var].extents).flat_map(read_by).collect();
            let is_output =
                |var| self.vars[var].is_parameter() || sizes.contains(&var) || self.pass.forbidden.contains_key(&var);
            prune(&mut needed, &self.vars, &VarSet::new(), &is_output);
        }
        let mut used = mentioned(&needed);
        used.extend(self.pass.conditions.iter().flat_map(|condition| read_by(&condition.holds)));
        let views = self.callers_objects().into_iter().flat_map(|id| self.objects[id].views.clone());
        let arrays: Vec<_> =
            mentioned(body).into_iter().chain(views).filter(|&var| self.vars[var].is_array()).collect();
        // An array stays if any statement names it, and so does what its extents read.
        used.extend(mentioned(body).into_iter().filter(|&var| self.vars[var].is_array()));
        used.extend(arrays.iter().flat_map(|&var| &self.vars[var].extents).flat_map(read_by));
        for (_, error) in self.pass.forbidden.iter().filter(|(var, _)| used.contains(var)) {
            self.log.error(error.clone());
        }
        self.log.is_clean().map(|()| used)
    }

    /// Puts zeros where nothing depends on what is read.
    fn drop_unused(&self, body: &mut Block, params: &VarSet) {
        let is_gone =
            |var| self.pass.forbidden.contains_key(&var) || (self.vars[var].is_parameter() && !params.contains(&var));
        if mentioned(body).into_iter().any(is_gone) {
            remove(body, &|stmt| matches!(stmt, Stmt::Assign(var, _) if is_gone(*var)));
            body.rewrite_exprs(&mut |node| {
                substitute(node, &|var| is_gone(var).then(|| Expr::int(self.vars[var].ty, 0)))
            });
        }
    }

    fn check_extents(&mut self, array: VarId) -> Checked<()> {
        let needs_device = |node: &Expr| match node {
            Expr::Math(function, ..) => !function.runs_on_host(),
            Expr::Var(var, _) => !self.vars[*var].is_parameter(),
            _ => matches!(node, Expr::Load(_)),
        };
        let variable = &self.vars[array];
        if variable.extents.iter().any(|extent| extent.any(&needs_device)) {
            let message =
                format!("the extents of `{}` must follow from the arguments by plain arithmetic", variable.name);
            return self.refuse(variable.span, message, "pass the extent as a parameter of its own");
        }
        Ok(())
    }
}
