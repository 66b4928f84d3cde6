//! A host plan as Python statements.

use super::expr::{Expressions, type_code};
use super::layout::statement;
use super::string;
use crate::emit::kernel_symbol;
use crate::emit::lifetimes::plan_variables;
use crate::gpu::{Entry, HostStmt, Launch, Region, Reservation};
use crate::ir::{Expr, Storage, Type, VarId};
use std::collections::BTreeSet;
use std::mem::{replace, take};

/// Python refuses more than 20 nested loops and `with` statements, and nests each `elif` in the one before.
const DEEPEST_BLOCK: usize = 16;
const LONGEST_CHAIN: usize = 16;

pub struct Body<'a> {
    entry: &'a Entry,
    exprs: Expressions<'a>,
    depth: usize,
    text: String,
    /// The names that the current function or part assigns.
    assigned: BTreeSet<String>,
    /// The names that any part assigns.
    shared: BTreeSet<String>,
}

impl<'a> Body<'a> {
    /// The local functions, and the `with` statement that runs the plan. The parameters have their names.
    pub fn print(entry: &'a Entry, mut exprs: Expressions<'a>, [before, after]: [Vec<String>; 2]) -> (String, String) {
        let variables = plan_variables(entry);
        exprs.namer.declare_all(variables.keys().copied().chain(entry.fault_word), &entry.vars);
        let (assigned, shared) = Default::default();
        let mut body = Self { entry, exprs, depth: 1, text: String::new(), assigned, shared };
        for (&var, _) in variables.iter().filter(|(_, lifetime)| !lifetime.starts_at_first_write) {
            let zero = Expr::int(if entry.vars[var].is_array() { Type::U64 } else { entry.vars[var].ty }, 0);
            body.assign(var, &body.exprs.print(&zero));
        }
        let arrays = entry.params.iter().filter(|param| entry.signature.pointer(param.var).is_some());
        let arrays = arrays.map(|param| body.exprs.array(param.var)).collect::<Vec<_>>().join(", ");
        let (tests, fault_word) = entry.fault_word.map_or(("False", "_"), |var| ("True", body.exprs.name(var)));
        let head = format!("with _begin(stream, [{arrays}], tests_subscripts={tests}) as (call, {fault_word})");
        body.line(head + ":");
        body.depth += 1;
        before.iter().for_each(|line| body.line(line));
        entry.plan.iter().for_each(|stmt| body.stmt(stmt));
        after
            .iter()
            .map(String::as_str)
            .chain(entry.plan.is_empty().then_some("pass"))
            .for_each(|line| body.line(line));
        let shared: String = body.shared.difference(&body.assigned).map(|name| format!("    {name}: Any\n")).collect();
        (shared + &body.exprs.into_parts(), body.text)
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &statement(self.depth, line.as_ref());
    }

    fn assign(&mut self, var: VarId, value: &str) {
        self.assigned.insert(self.exprs.name(var).into());
        self.line(format!("{} = {value}", self.exprs.name(var)));
    }

    fn nested(&mut self, head: String, stmts: &[HostStmt]) {
        self.line(head + ":");
        self.depth += 1;
        if stmts.is_empty() {
            self.line("pass");
        }
        if self.depth < DEEPEST_BLOCK {
            stmts.iter().for_each(|stmt| self.stmt(stmt))
        } else {
            self.call_part(stmts)
        }
        self.depth -= 1;
    }

    /// Moves statements to a local function. An exit is an exception, and so leaves that too.
    fn call_part(&mut self, stmts: &[HostStmt]) {
        if stmts.is_empty() {
            return;
        }
        let (text, assigned, depth) = (take(&mut self.text), take(&mut self.assigned), replace(&mut self.depth, 2));
        stmts.iter().for_each(|stmt| self.stmt(stmt));
        let (lines, names) = (replace(&mut self.text, text), replace(&mut self.assigned, assigned));
        self.depth = depth;
        let declarations: String = names.iter().map(|name| format!("        nonlocal {name}\n")).collect();
        self.shared.extend(names);
        self.line(self.exprs.part(&(declarations + &lines)));
    }

    fn stmt(&mut self, stmt: &HostStmt) {
        match stmt {
            HostStmt::Assign(var, value) => self.assign(*var, &self.exprs.print(value)),
            HostStmt::Require(condition, refusal) => {
                self.line(format!("if {}:", self.exprs.print(&!condition.clone())));
                self.line(format!("    raise LaunchError({})", string(&refusal.message)));
            }
            HostStmt::Disjoint(regions, answer) => self.disjoint(regions, *answer),
            HostStmt::If(condition, then, otherwise) => {
                self.nested(format!("if {}", self.exprs.print(condition)), then);
                let mut otherwise = otherwise.as_slice();
                for _ in 0..LONGEST_CHAIN {
                    let [HostStmt::If(condition, then, rest)] = otherwise else { break };
                    self.nested(format!("elif {}", self.exprs.print(condition)), then);
                    otherwise = rest;
                }
                if !otherwise.is_empty() {
                    self.nested("else".into(), otherwise);
                }
            }
            HostStmt::While(condition, body) => self.nested(format!("while {}", self.exprs.print(condition)), body),
            HostStmt::Scope(label, body) => {
                self.assigned.insert(format!("_scope{}", label.0));
                self.nested(format!("with _Scope() as _scope{}", label.0), body);
            }
            HostStmt::Exit(label) => self.line(format!("raise _scope{}", label.0)),
            HostStmt::Reserve(reservation) => self.reserve(reservation),
            HostStmt::Fetch { scalar, array } => {
                let ty = self.entry.vars[*scalar].ty;
                let value = format!("call.fetch({}, {})", self.exprs.address(*array), type_code(ty));
                self.assign(*scalar, &if ty == Type::Size { format!("_Size({value})") } else { value });
            }
            HostStmt::Launch(launch) => self.launch(launch),
        }
    }

    fn disjoint(&mut self, regions: &[Region], answer: Option<VarId>) {
        let region = |Region { array, bytes, is_written }: &Region| {
            let is_written = self.exprs.print(&Expr::bool(*is_written));
            format!("({}, {}, {is_written})", self.exprs.array(*array), self.exprs.print(bytes))
        };
        let regions: Vec<_> = regions.iter().map(region).collect();
        self.line("_regions = [");
        regions.iter().for_each(|region| self.line(format!("    {region},")));
        self.line("]");
        match answer {
            Some(var) => self.assign(var, "not _overlap(_regions)"),
            None => {
                self.line("if _conflict := _overlap(_regions):");
                self.line("    raise LaunchError(_conflict)");
            }
        }
    }

    fn reserve(&mut self, Reservation { arena, arrays, zeroed }: &Reservation) {
        let sized = |(array, length): &(VarId, Expr)| {
            format!("({}, {})", self.exprs.print(length), self.entry.vars[*array].ty.bytes())
        };
        let sizes = arrays.iter().map(sized).collect::<Vec<_>>().join(", ");
        let names = arrays.iter().map(|(array, _)| self.exprs.name(*array)).collect::<Vec<_>>().join(", ");
        self.assigned.extend(arrays.iter().map(|(array, _)| self.exprs.name(*array).to_owned()));
        let zeroed = self.exprs.print(&Expr::bool(*zeroed));
        self.line(format!("[{names}] = call.reserve({arena}, [{sizes}], zeroed={zeroed})"));
    }

    fn launch(&mut self, launch: &Launch) {
        let kernel = &self.entry.kernels[launch.kernel];
        self.line("call.launch(");
        self.line(format!("    {},", string(&kernel_symbol(self.entry, kernel))));
        self.line(format!("    grid=[{}],", self.exprs.list(&launch.grid)));
        self.line(format!("    block=[{}],", self.exprs.list(&launch.block)));
        self.line("    arguments=[");
        for (param, argument) in kernel.params.iter().zip(&launch.arguments) {
            self.line(format!("        {},", self.argument(param.var, argument)));
        }
        self.line("    ],");
        self.line(")");
    }

    fn argument(&self, param: VarId, argument: &Expr) -> String {
        let (param, value) = (&self.entry.vars[param], |ty| self.exprs.truncated(argument, ty));
        match argument {
            Expr::Address(access) => {
                let offset = access.subscripts.first().map_or(String::new(), |first| {
                    format!(" + {}", self.exprs.truncated(&(first.sized() * access.ty.bytes()), Type::I64))
                });
                format!("struct.pack(\"Q\", {}{offset})", self.exprs.address(access.array))
            }
            _ if param.storage == Storage::Divisor => format!("_divisor({}, {})", value(param.ty), type_code(param.ty)),
            _ => format!("struct.pack({}, {})", type_code(param.ty), value(param.ty)),
        }
    }
}
