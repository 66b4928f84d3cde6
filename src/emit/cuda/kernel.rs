//! Kernels.

use super::code::{Code, write_body, write_line};
use super::counting::{Counting, Ranges};
use super::expr::{Exprs, Side};
use super::helpers::Needs;
use super::intrinsics::Helper;
use super::tables::{Tables, brackets, constant_extents};
use crate::emit::kernel_symbol;
use crate::emit::namer::{Language, Namer};
use crate::emit::wrap::write_comment;
use crate::gpu::{Entry, Kernel, KernelParam};
use crate::ir::{BinaryOp, Expr, For, MathFn, Stmt, Storage, Type, Unroll, VarId, Variables, Visit};
use std::collections::{HashMap, HashSet};

pub fn write_kernel(
    out: &mut String,
    (entry, kernel): (&Entry, &Kernel),
    strict_fp: bool,
    needs: &mut Needs,
    tables: &mut Tables,
) {
    let usage = Usage::of(&kernel.body, &entry.vars);
    let mut namer = Namer::new(Language::Cuda, &usage.functions);
    namer.declare_all(kernel.params.iter().map(|param| param.var), &entry.vars);
    let exprs = Exprs { vars: &entry.vars, namer, side: Side::Kernel { strict_fp }, needs, tables };
    let mut printer = Printer { exprs, usage, ranges: Ranges::default() };

    kernel.summary.lines().for_each(|line| write_comment(out, line));
    let bounds = launch_bounds(kernel, printer.exprs.needs);
    let head = format!("extern \"C\" __global__ void {bounds} {}(", kernel_symbol(entry, kernel));
    let params: Vec<_> = kernel.params.iter().map(|param| printer.parameter(param, kernel.may_alias)).collect();
    super::write_signature(out, &head, &params);
    write_body(out, printer.block(&kernel.body), "return;");
    write_line(out, 0, "}");
}

fn launch_bounds(kernel: &Kernel, needs: &mut Needs) -> String {
    let threads = kernel.max_threads;
    match kernel.min_blocks {
        None => format!("__launch_bounds__({threads})"),
        Some(blocks) if threads * blocks <= 1024 => format!("__launch_bounds__({threads}, {blocks})"),
        Some(blocks) => {
            needs.device.insert(Helper::Resident);
            format!("__launch_bounds__({threads}, lp::resident<{threads}, {blocks}>)")
        }
    }
}

/// What a kernel does with its names.
#[derive(Default)]
struct Usage {
    read: HashSet<VarId>,
    /// How many statements or intrinsics may change each variable.
    writes: HashMap<VarId, u32>,
    /// The library functions that it calls, which no variable may hide.
    functions: HashSet<String>,
}

impl Usage {
    fn of(body: &[Stmt], vars: &Variables) -> Self {
        let mut usage = Self::default();
        body.walk(&mut |stmt| {
            if let Stmt::Assign(var, _) = stmt {
                *usage.writes.entry(*var).or_default() += 1;
            }
        });
        body.walk_exprs(&mut |expr| {
            usage.read.extend(expr.variable());
            match expr {
                Expr::Address(access) if !vars[access.array].is_array() => {
                    *usage.writes.entry(access.array).or_default() += 1
                }
                Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max), ..) => usage.functions.extend([op.symbol().into()]),
                Expr::Math(function, _, arguments) => {
                    let also = (*function == MathFn::Rsqrt).then_some(MathFn::Sqrt);
                    usage.functions.extend(also.into_iter().chain([*function]).map(|it| it.c_name(arguments[0].ty())));
                }
                _ => {}
            }
        });
        usage
    }
}

struct Printer<'a> {
    exprs: Exprs<'a>,
    usage: Usage,
    ranges: Ranges,
}

impl Printer<'_> {
    fn parameter(&mut self, param: &KernelParam, may_alias: bool) -> String {
        let (variable, name) = (&self.exprs.vars[param.var], self.exprs.name(param.var));
        let ty = variable.ty.c_name();
        if variable.is_array() {
            let (constant, restrict) =
                (if param.is_written { "" } else { "const " }, if may_alias { "" } else { "__restrict__ " });
            format!("{constant}{ty} *{restrict}{name}")
        } else if variable.storage == Storage::Divisor {
            self.exprs.needs.device.insert(Helper::Divisor);
            format!("lp::Divisor<{ty}> {name}")
        } else {
            format!("{ty} {name}")
        }
    }

    fn block(&mut self, stmts: &[Stmt]) -> Vec<Code> {
        let (mark, mut codes, mut rest) = (self.exprs.namer.enter(), Vec::new(), stmts);
        while let [stmt, later @ ..] = rest {
            rest = later;
            match (stmt, later) {
                // A variable that is already there serves for its new instance too.
                (Stmt::Declare(var), _) if self.exprs.namer.get(*var).is_some() => self.ranges.forget(*var),
                (Stmt::Declare(var), [Stmt::Assign(assigned, value), later @ ..])
                    if var == assigned && !value.mentions(*var) =>
                {
                    codes.push(self.define(*var, value));
                    rest = later;
                }
                _ => codes.push(self.stmt(stmt)),
            }
        }
        self.exprs.namer.leave(mark);
        codes
    }

    /// The type and the new name of a variable.
    fn declarator(&mut self, var: VarId) -> String {
        let unused = if self.usage.read.contains(&var) { "" } else { "[[maybe_unused]] " };
        let vars = self.exprs.vars;
        let (ty, name) = (vars[var].ty.c_name(), self.exprs.namer.declare(var, vars));
        match (&vars[var].storage, vars[var].is_array()) {
            (Storage::Shared, _) => {
                let unused = if unused.is_empty() { "" } else { "__attribute__((unused)) " };
                format!("__shared__ {unused}__align__(16) {ty} {name}{}", brackets(&constant_extents(&vars[var])))
            }
            (_, true) => format!("{unused}__align__(16) {ty} {name}{}", brackets(&constant_extents(&vars[var]))),
            (_, false) => format!("{unused}{ty} {name}"),
        }
    }

    fn define(&mut self, var: VarId, value: &Expr) -> Code {
        if self.usage.writes.get(&var) == Some(&1) {
            self.ranges.define(var, value);
        }
        let value = self.exprs.assigned(value);
        Code::Declaration(format!("{} = {value};", self.declarator(var)))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Code {
        match stmt {
            Stmt::Declare(var) => {
                let variable = &self.exprs.vars[*var];
                let has_value = !variable.is_array() && variable.storage != Storage::Shared;
                let zero = if has_value {
                    format!(" = {}", self.exprs.assigned(&Expr::int(variable.ty, 0)))
                } else {
                    String::new()
                };
                self.ranges.forget(*var);
                Code::Declaration(format!("{}{zero};", self.declarator(*var)))
            }
            Stmt::Assign(var, value) => {
                let target = self.exprs.name(*var);
                Code::Line(
                    self.assignment(&target, value, |expr| matches!(expr, Expr::Var(read, _) if read == var)) + ";",
                )
            }
            Stmt::Store(access, value) => {
                let is_intrinsic = |expr: &Expr| matches!(expr, Expr::Intrinsic(it, ..) if it.has_effect());
                let is_target =
                    |expr: &Expr| matches!(expr, Expr::Load(read) if read == access) && !expr.any(&is_intrinsic);
                let target = self.exprs.element(access);
                Code::Line(self.assignment(&target, value, is_target) + ";")
            }
            Stmt::If(condition, then, otherwise) if then.is_empty() && !otherwise.is_empty() => {
                Code::If(self.exprs.print(&!condition.clone()).text, self.block(otherwise), Vec::new())
            }
            Stmt::If(condition, then, otherwise) => {
                Code::If(self.exprs.print(condition).text, self.block(then), self.block(otherwise))
            }
            Stmt::While { condition, body, .. } => {
                let head = format!("while ({})", self.exprs.print(condition).text);
                Code::Loop { pragma: None, head, is_endless: condition.is_true(), body: self.block(body) }
            }
            Stmt::For(counted) => self.counted(counted),
            Stmt::Scope(label, body) => Code::Scope(*label, self.block(body)),
            Stmt::Exit(label) => Code::Exit(*label),
            Stmt::Effect(effect) => Code::Line(self.exprs.print(effect).text + ";"),
        }
    }

    fn assignment(&mut self, target: &str, value: &Expr, is_target: impl Fn(&Expr) -> bool) -> String {
        match self.exprs.compound(value, is_target) {
            Some((op, operand)) => self.update(target, op, operand),
            None => format!("{target} = {}", self.exprs.assigned(value)),
        }
    }

    fn update(&mut self, target: &str, op: BinaryOp, operand: &Expr) -> String {
        match (op, operand.as_int()) {
            (BinaryOp::Add | BinaryOp::Sub, Some(1)) => format!("{target}{}", op.symbol().repeat(2)),
            _ => format!("{target} {}= {}", op.symbol(), self.exprs.converted(operand).text),
        }
    }

    fn counted(&mut self, counted: &For) -> Code {
        let (mark, ty) = (self.exprs.namer.enter(), counted.start.ty());
        let (head, counter_value) = match self.ranges.enter(counted) {
            Counting::Plain(common) => (self.plain_head(counted, common), None),
            Counting::Wide => {
                let (head, wide) = self.wide_head(counted);
                (head, Some(format!("({}){wide}", ty.c_name())))
            }
            Counting::Trips => {
                let (head, value) = self.trips_head(counted);
                (head, Some(format!("({})({value})", ty.c_name())))
            }
        };
        let first =
            counter_value.map(|value| Code::Declaration(format!("{} = {value};", self.declarator(counted.counter))));
        let body = first.into_iter().chain(self.block(&counted.body)).collect();
        self.exprs.namer.leave(mark);
        self.ranges.forget(counted.counter);
        let pragma = match counted.unroll {
            Unroll::Default => None,
            Unroll::Full => Some("#pragma unroll".into()),
            Unroll::By(count) => Some(format!("#pragma unroll {count}")),
        };
        Code::Loop { pragma, head, is_endless: false, body }
    }

    fn plain_head(&mut self, counted: &For, common: Type) -> String {
        let (vars, start) = (self.exprs.vars, self.exprs.assigned(&counted.start));
        let name = self.exprs.namer.declare(counted.counter, vars).to_owned();
        let [counter, limit] =
            [vars.read(counted.counter), counted.limit.clone()].map(|side| Box::new(side.cast(common)));
        let test = self.exprs.print(&Expr::Binary(counted.test(), counter, limit)).text;
        let step = self.update(&name, counted.stepping(), &counted.step.clone().cast(counted.start.ty().promoted()));
        format!("for ({} {name} = {start}; {test}; {step})", counted.start.ty().c_name())
    }

    /// The head, and the name of the variable that stands in for the counter.
    fn wide_head(&mut self, counted: &For) -> (String, String) {
        let name = self.stand_in(counted, "wide");
        let long = |expr: &Expr| if expr.ty() == Type::U64 { expr.clone().cast(Type::I64) } else { expr.clone() };
        let (start, limit) = (self.exprs.assigned(&counted.start), self.exprs.compared(&long(&counted.limit)));
        let (test, step) = (counted.test().symbol(), self.update(&name, counted.stepping(), &long(&counted.step)));
        (format!("for (long long {name} = {start}; {name} {test} {limit}; {step})"), name)
    }

    /// The head, and the counter's value before it is narrowed.
    fn trips_head(&mut self, counted: &For) -> (String, String) {
        self.exprs.needs.trips = true;
        let [trip, trips] = ["trip", "trips"].map(|role| self.stand_in(counted, role));
        let mut ends =
            [&counted.start, &counted.limit].map(|end| self.exprs.print(&end.clone().cast(end.ty().promoted())).text);
        ends.rotate_left(counted.descending.into());
        let [start, step] = [&counted.start, &counted.step].map(|it| self.exprs.compared(&it.clone().cast(Type::U64)));
        let count = format!("lp::trips({}, {step}, {})", ends.join(", "), counted.inclusive);
        let head = format!("for (unsigned long long {trip} = 0, {trips} = {count}; {trip} < {trips}; {trip}++)");
        (head, format!("{start} {} {trip} * ({step})", counted.stepping().symbol()))
    }

    fn stand_in(&mut self, counted: &For, role: &str) -> String {
        self.exprs.namer.fresh_in_block(&format!("{}_{role}", self.exprs.vars[counted.counter].name))
    }
}
