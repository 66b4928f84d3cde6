//! Checks that a function keeps the rules that the IR's types document.

use super::{Access, BinaryOp, Expr, For, Function, Label, LoopId, MathFn, Stmt, Storage, Type, UnaryOp, VarId, Visit};
use crate::effort;
use std::collections::HashSet;
use std::sync::LazyLock;

/// Whether the passes are checked, as they are in a debug build and under `LOOPC_VERIFY`.
pub fn is_verifying() -> bool {
    static IS_ASKED: LazyLock<bool> = LazyLock::new(|| std::env::var_os("LOOPC_VERIFY").is_some());
    cfg!(debug_assertions) || *IS_ASKED
}

/// Panics if the passes are checked, and this one has broken a rule.
pub fn verify_after(pass: &str, function: &Function) {
    if is_verifying()
        && let Err(fault) = effort::uncounted(|| verify(function))
    {
        panic!("after the pass \"{pass}\", {fault}:\n{function}");
    }
}

/// Names the first broken rule, which is always a fault of the compiler.
pub fn verify(function: &Function) -> Result<(), String> {
    let is_table = |var| matches!(function.vars[var].storage, Storage::Table(_));
    let visible = function.vars.ids().map(|var| is_table(var) || function.params.contains(&var)).collect();
    let mut verifier = Verifier { function, visible, labels: Vec::new(), sizes: Vec::new() };
    for var in function.vars.ids() {
        let variable = &function.vars[var];
        verifier.require(variable.is_parameter() == function.params.contains(&var), var, "has the wrong storage")?;
        if let Storage::Table(values) = &variable.storage {
            let is_full = variable.constant_length() == Some(values.len() as i128);
            verifier.require(is_full && values.iter().all(|v| v.ty() == variable.ty), var, "has the wrong values")?;
        }
    }
    function.params.iter().try_for_each(|&param| verifier.indices(&function.vars[param].extents))?;
    verifier.block(&function.body)
}

struct Verifier<'a> {
    function: &'a Function,
    /// Whether each variable exists at this point.
    visible: Vec<bool>,
    labels: Vec<Label>,
    /// The variables that the extents of the existing local arrays read.
    sizes: Vec<VarId>,
}

impl Verifier<'_> {
    fn require(&self, holds: bool, var: VarId, fault: &str) -> Result<(), String> {
        if holds { Ok(()) } else { Err(format!("`{}` {fault}", self.function.vars[var].name)) }
    }

    fn block(&mut self, block: &[Stmt]) -> Result<(), String> {
        let outer_sizes = self.sizes.len();
        block.iter().try_for_each(|stmt| self.stmt(stmt))?;
        self.sizes.truncate(outer_sizes);
        for stmt in block {
            if let Stmt::Declare(var) = stmt {
                self.visible[var.0 as usize] = false;
            }
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), String> {
        let vars = &self.function.vars;
        match stmt {
            Stmt::Declare(var) => {
                self.indices(&vars[*var].extents)?;
                vars[*var]
                    .extents
                    .iter()
                    .for_each(|extent| extent.walk(&mut |node| self.sizes.extend(node.variable())));
                let existed = std::mem::replace(&mut self.visible[var.0 as usize], true);
                self.require(!existed, *var, "is declared while it exists")
            }
            Stmt::Assign(var, value) => {
                self.expr(&vars.read(*var))?;
                self.require(!vars[*var].is_parameter(), *var, "is a parameter, and is assigned")?;
                self.require(!self.sizes.contains(var), *var, "is assigned while it sizes an array")?;
                self.typed(value, vars[*var].ty)
            }
            Stmt::Store(access, value) => {
                let storage = &vars[access.array].storage;
                let is_const = matches!(storage, Storage::Table(_) | Storage::Parameter { is_const: true });
                self.require(!is_const, access.array, "is constant, and is written")?;
                self.access(access)?;
                self.typed(value, access.ty)
            }
            Stmt::If(condition, then, otherwise) => {
                self.typed(condition, Type::Bool)?;
                self.block(then)?;
                self.block(otherwise)
            }
            Stmt::While { source, condition, body } => {
                self.source(*source)?;
                self.typed(condition, Type::Bool)?;
                self.block(body)
            }
            Stmt::For(counted) => self.counted(counted),
            Stmt::Scope(label, _) if self.labels.contains(label) => Err(format!("{label:?} encloses itself")),
            Stmt::Scope(label, body) => {
                self.labels.push(*label);
                self.block(body)?;
                self.labels.pop();
                Ok(())
            }
            Stmt::Exit(label) if self.labels.contains(label) => Ok(()),
            Stmt::Exit(label) => Err(format!("an exit lies outside {label:?}")),
            Stmt::Effect(call) => self.expr(call).map(drop),
        }
    }

    fn source(&self, source: Option<LoopId>) -> Result<(), String> {
        match source {
            Some(id) if id.0 as usize >= self.function.loops.len() => Err(format!("{id:?} is not listed")),
            _ => Ok(()),
        }
    }

    /// The counter needs no `Declare`.
    fn counted(&mut self, counted: &For) -> Result<(), String> {
        let (counter, range) = (counted.counter, [&counted.start, &counted.limit, &counted.step]);
        self.source(counted.source)?;
        self.typed(&counted.start, self.function.vars[counter].ty)?;
        self.indices(range)?;
        self.require(counted.step.as_int().is_none_or(|step| step > 0), counter, "has a step that is not positive")?;
        let mut fixed = HashSet::from([counter]);
        range.iter().for_each(|expr| expr.walk(&mut |node| fixed.extend(node.variable())));
        let changes = counted.body.any(&|stmt| stmt.target().is_some_and(|var| fixed.contains(&var)));
        let existed = std::mem::replace(&mut self.visible[counter.0 as usize], true);
        self.block(&counted.body)?;
        self.visible[counter.0 as usize] = existed;
        self.require(!changes, counter, "counts a loop whose body changes it or its range")
    }

    fn indices<'e>(&self, indices: impl IntoIterator<Item = &'e Expr>) -> Result<(), String> {
        indices.into_iter().try_for_each(|index| self.well_typed(self.expr(index)?.is_integer(), index))
    }

    fn access(&self, access: &Access) -> Result<(), String> {
        let array = &self.function.vars[access.array];
        self.require(self.visible[access.array.0 as usize], access.array, "is used where it does not exist")?;
        let fits = array.is_array() && array.extents.len() == access.subscripts.len() && array.ty == access.ty;
        self.require(fits, access.array, "is accessed with the wrong rank or type")?;
        self.indices(&access.subscripts)
    }

    fn typed(&self, expr: &Expr, ty: Type) -> Result<(), String> {
        self.well_typed(self.expr(expr)? == ty, expr)
    }

    fn well_typed(&self, holds: bool, expr: &Expr) -> Result<(), String> {
        if holds { Ok(()) } else { Err(format!("the types do not fit in `{}`", expr.display(&self.function.vars))) }
    }

    fn expr(&self, expr: &Expr) -> Result<Type, String> {
        let vars = &self.function.vars;
        if let Expr::Load(access) = expr {
            return self.access(access).map(|()| access.ty);
        }
        let types = expr.operands().map(|operand| self.expr(operand)).collect::<Result<Vec<_>, _>>()?;
        let holds = match *expr {
            Expr::Var(var, ty) => {
                self.require(self.visible[var.0 as usize], var, "is used where it does not exist")?;
                !vars[var].is_array() && vars[var].ty == ty
            }
            Expr::Length(array) => vars[array].is_parameter() && vars[array].is_array(),
            Expr::Unary(UnaryOp::Not, _) => types[0] == Type::Bool,
            Expr::Unary(op, _) => is_promoted(types[0]) && (op == UnaryOp::Neg || types[0].is_integer()),
            Expr::Binary(op, ..) => operands_fit(op, types[0], types[1]),
            Expr::Select(..) => types[0] == Type::Bool && types[1] == types[2],
            Expr::Math(function, ty, _) => arguments_fit(function, &types) && function.result(types[0]) == ty,
            Expr::Const(_) | Expr::Load(_) | Expr::Cast(..) | Expr::Intrinsic(..) | Expr::Address(_) => true,
        };
        self.well_typed(holds, expr).map(|()| expr.ty())
    }
}

fn is_promoted(ty: Type) -> bool {
    ty.promoted() == ty
}

fn operands_fit(op: BinaryOp, left: Type, right: Type) -> bool {
    use BinaryOp::*;
    match op {
        And | Or => left == Type::Bool && right == Type::Bool,
        Shl | Shr => is_promoted(left) && left.is_integer() && right.is_integer(),
        Rem | BitAnd | BitOr | BitXor | Min | Max if left.is_float() => false,
        _ => left == right && (is_promoted(left) || left == Type::Bool),
    }
}

fn arguments_fit(function: MathFn, types: &[Type]) -> bool {
    types.len() == function.arity()
        && types[0].is_float() != (function == MathFn::Abs)
        && types.iter().enumerate().all(|(index, &ty)| ty == function.parameter(index, types[0]))
}
