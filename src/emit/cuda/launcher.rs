//! The host functions of an entry point, which carry out its plan.

use super::code::{Code, write_body, write_line};
use super::expr::{Exprs, Side};
use super::helpers::{HostHelper, Needs};
use super::tables::Tables;
use crate::emit::interface::{self, ErrorCode};
use crate::emit::lifetimes::{Lifetime, plan_variables};
use crate::emit::namer::Namer;
use crate::emit::{kernel_symbol, text};
use crate::gpu::{Entry, HostStmt, Launch, Param, Region, Reservation};
use crate::ir::{Expr, Intrinsic, Type, VarId};
use std::collections::{BTreeMap, HashSet};

/// `number` is the place of the entry in its module.
pub fn write_launcher(out: &mut String, (number, entry): (usize, &Entry), needs: &mut Needs, tables: &mut Tables) {
    needs.host.extend([HostHelper::Size, HostHelper::Call]);
    let (namer, undeclared) = (interface::namer(entry), plan_variables(entry));
    let mut read = HashSet::new();
    note_reads(&entry.plan, &mut read);
    let unused = |var| if read.contains(&var) { "" } else { "[[maybe_unused]] " };
    let params =
        entry.params.iter().map(|param| unused(param.var).to_owned() + &interface::parameter(entry, param, &namer));
    let params: Vec<_> = params.chain(["cudaStream_t stream".into()]).collect();

    let name = &entry.name;
    if interface::has_wrapper(entry) {
        *out += &format!("#undef {name}_launch  // The header makes it a macro too.\n");
    }
    super::write_signature(out, &format!("extern \"C\" int {}(", interface::plan_launcher(entry)), &params);
    let exprs = Exprs { vars: &entry.vars, namer, side: Side::Host, needs, tables };
    let body = Printer { entry, number, exprs, undeclared, read, arenas: BTreeMap::new() }.body();
    if write_body(out, body, RETURN) {
        write_line(out, 1, RETURN);
    }
    *out += &format!("}}\n\nextern \"C\" const char *{name}_error(void) {{ return lp::last_error(); }}\n");
    if entry.fault_word.is_some() {
        *out += &format!("\nextern \"C\" int {name}_fault(cudaStream_t stream) {{\n");
        *out += &format!("    return lp::FaultWord<{number}>::take(stream);\n}}\n");
    }
}

pub const RETURN: &str = "return call.status;";

fn note_reads(stmts: &[HostStmt], read: &mut HashSet<VarId>) {
    for stmt in stmts {
        let (exprs, blocks): (Vec<&Expr>, Vec<_>) = match stmt {
            HostStmt::Assign(_, expr) | HostStmt::Require(expr, _) => (vec![expr], vec![]),
            HostStmt::Disjoint(regions, _) => {
                read.extend(regions.iter().map(|region| region.array));
                (regions.iter().map(|region| &region.bytes).collect(), vec![])
            }
            HostStmt::If(condition, then, otherwise) => (vec![condition], vec![then, otherwise]),
            HostStmt::While(condition, body) => (vec![condition], vec![body]),
            HostStmt::Scope(_, body) => (vec![], vec![body]),
            HostStmt::Reserve(reservation) => (reservation.arrays.iter().map(|(_, length)| length).collect(), vec![]),
            HostStmt::Launch(launch) => {
                (launch.grid.iter().chain(&launch.block).chain(&launch.arguments).collect(), vec![])
            }
            HostStmt::Exit(_) | HostStmt::Fetch { .. } => continue,
        };
        for expr in exprs {
            expr.walk(&mut |node| match node {
                Expr::Length(array) | Expr::Intrinsic(Intrinsic::ArrayAddress(array), ..) => read.extend([*array]),
                _ => read.extend(node.variable()),
            });
        }
        blocks.into_iter().for_each(|block| note_reads(block, read));
    }
}

struct Printer<'a> {
    entry: &'a Entry,
    number: usize,
    exprs: Exprs<'a>,
    undeclared: BTreeMap<VarId, Lifetime>,
    read: HashSet<VarId>,
    arenas: BTreeMap<u32, String>,
}

/// A call that returns false when the launcher must give up.
pub fn step(call: String) -> Code {
    Code::If(format!("!{call}"), vec![Code::Line(RETURN.into())], Vec::new())
}

impl Printer<'_> {
    fn namer(&mut self) -> &mut Namer {
        &mut self.exprs.namer
    }

    fn body(mut self) -> Vec<Code> {
        let entry = self.entry;
        let mut start = vec![Code::Declaration("lp::Call call(stream);".into())];
        let all: Vec<_> =
            self.undeclared.iter().map(|(&var, lifetime)| (var, lifetime.starts_at_first_write)).collect();
        start.extend(all.iter().filter(|(_, is_late)| !is_late).filter_map(|&(var, _)| self.declare_as_zero(var)));
        start.extend(entry.params.iter().flat_map(|param| self.detach(param)));
        // Refusals come first and need no device.
        let is_check =
            |stmt: &&HostStmt| matches!(stmt, HostStmt::Assign(..) | HostStmt::Require(..) | HostStmt::Disjoint(..));
        let checks = entry.plan.iter().take_while(is_check);
        let (checks, work) = entry.plan.split_at(checks.count());
        let mut plan = Vec::new();
        checks.iter().for_each(|stmt| self.stmt(stmt, &mut plan));
        if let Some(word) = entry.fault_word {
            self.exprs.needs.host.extend([HostHelper::Lock, HostHelper::Memory, HostHelper::Faults]);
            let name = self.namer().declare(word, &entry.vars).to_owned();
            plan.push(Code::Declaration(format!("unsigned *{name};")));
            plan.push(Code::Declaration(format!("lp::FaultWord<{}> _fault_word;", self.number)));
            plan.push(step(format!("_fault_word.open(call, {name})")));
        }
        work.iter().for_each(|stmt| self.stmt(stmt, &mut plan));
        start.extend(self.arenas.values().map(|name| Code::Declaration(format!("lp::Arena {name}(call);"))));
        start.extend(plan);
        start
    }

    /// Replaces an array by a copy if it is also passed for a written one.
    fn detach(&mut self, param: &Param) -> Vec<Code> {
        let Some(array) = param.array.as_ref().filter(|array| !array.needs_copy.is_false()) else { return Vec::new() };
        self.exprs.needs.host.extend([HostHelper::Lock, HostHelper::Memory, HostHelper::Arena, HostHelper::Passing]);
        let (name, length) =
            (self.exprs.name(param.var), self.exprs.assigned(&Expr::product(Type::Size, array.shape.clone())));
        let copy = step(format!("lp::detach(call, _copy_{name}, {name}, {length})"));
        vec![
            Code::Declaration(format!("lp::Arena _copy_{name}(call);")),
            Code::If(self.exprs.print(&array.needs_copy).text, vec![copy], Vec::new()),
        ]
    }

    /// The type and the name of a variable that is not declared yet.
    fn declarator(&mut self, var: VarId) -> Option<String> {
        self.undeclared.remove(&var)?;
        let (vars, unused) = (self.exprs.vars, if self.read.contains(&var) { "" } else { "[[maybe_unused]] " });
        let name = self.exprs.namer.declare(var, vars);
        Some(match vars[var].ty {
            ty if vars[var].is_array() => format!("{} *{name}", ty.c_name()),
            Type::Size => format!("{unused}lp::Size {name}"),
            ty => format!("{unused}{} {name}", ty.c_name()),
        })
    }

    fn declare_as_zero(&mut self, var: VarId) -> Option<Code> {
        let variable = &self.entry.vars[var];
        let zero = if variable.is_array() { "nullptr".into() } else { self.exprs.assigned(&Expr::int(variable.ty, 0)) };
        Some(Code::Declaration(format!("{} = {zero};", self.declarator(var)?)))
    }

    fn block(&mut self, stmts: &[HostStmt]) -> Vec<Code> {
        let (mark, mut codes) = (self.namer().enter(), Vec::new());
        stmts.iter().for_each(|stmt| self.stmt(stmt, &mut codes));
        self.namer().leave(mark);
        codes
    }

    fn stmt(&mut self, stmt: &HostStmt, codes: &mut Vec<Code>) {
        let code = match stmt {
            HostStmt::Assign(var, value) => {
                let value = self.exprs.assigned(value);
                self.assign(*var, &value)
            }
            HostStmt::Disjoint(regions, answer) => {
                let regions = self.regions(regions);
                match answer {
                    Some(var) => self.assign(*var, &format!("lp::are_disjoint({regions})")),
                    None => step(format!("lp::require_disjoint(call, {regions})")),
                }
            }
            HostStmt::Require(condition, refusal) => {
                let (code, message) = (ErrorCode::of(refusal.kind).name, text::c_string(&refusal.message));
                let refuse = Code::Line(format!("return call.refuse(lp::{code}, {message});"));
                Code::If(self.exprs.print(&!condition.clone()).text, vec![refuse], Vec::new())
            }
            HostStmt::If(condition, then, otherwise) => {
                Code::If(self.exprs.print(condition).text, self.block(then), self.block(otherwise))
            }
            HostStmt::While(condition, body) => {
                let head = format!("while ({})", self.exprs.print(condition).text);
                Code::Loop { pragma: None, head, is_endless: condition.is_true(), body: self.block(body) }
            }
            HostStmt::Scope(label, body) => Code::Scope(*label, self.block(body)),
            HostStmt::Exit(label) => Code::Exit(*label),
            HostStmt::Reserve(reservation) => {
                codes.extend(reservation.arrays.iter().filter_map(|(array, _)| self.declare_as_zero(*array)));
                self.reserve(reservation)
            }
            HostStmt::Fetch { scalar, array } => {
                codes.extend(self.declare_as_zero(*scalar));
                step(format!("call.fetch({}, {})", self.exprs.name(*scalar), self.exprs.name(*array)))
            }
            HostStmt::Launch(launch) => self.launch(launch),
        };
        codes.push(code);
    }

    fn assign(&mut self, var: VarId, value: &str) -> Code {
        match self.declarator(var) {
            Some(declarator) => Code::Declaration(format!("{declarator} = {value};")),
            None => Code::Line(format!("{} = {value};", self.exprs.name(var))),
        }
    }

    fn regions(&mut self, regions: &[Region]) -> String {
        self.exprs.needs.host.insert(HostHelper::Regions);
        let region = |Region { array, bytes, is_written }: &Region| {
            let name = text::c_string(&self.entry.vars[*array].name);
            format!("{{{name}, {}, {}, {is_written}}}", self.exprs.name(*array), self.exprs.assigned(bytes))
        };
        format!("{{{}}}", regions.iter().map(region).collect::<Vec<_>>().join(", "))
    }

    fn reserve(&mut self, reservation: &Reservation) -> Code {
        self.exprs.needs.host.extend([HostHelper::Lock, HostHelper::Memory, HostHelper::Arena]);
        let mut arguments = vec![format!("/*zeroed=*/{}", reservation.zeroed)];
        for (array, length) in &reservation.arrays {
            arguments.extend([self.exprs.name(*array), self.exprs.assigned(length)]);
        }
        // No name from the namer starts with an underscore.
        let arena = self.arenas.entry(reservation.arena).or_insert_with(|| format!("_arena{}", reservation.arena));
        step(format!("{arena}.reserve({})", arguments.join(", ")))
    }

    fn launch(&mut self, launch: &Launch) -> Code {
        let mut arguments = vec![kernel_symbol(self.entry, &self.entry.kernels[launch.kernel])];
        for shape in [&launch.grid, &launch.block] {
            let used = shape.iter().rposition(|size| size.as_int() != Some(1)).unwrap_or(0);
            let sizes: Vec<_> = shape[..=used].iter().map(|size| self.exprs.assigned(size)).collect();
            arguments.push(format!("{{{}}}", sizes.join(", ")));
        }
        for argument in &launch.arguments {
            // A plain `long long` would hide that the least one is no valid size.
            let is_long_size = matches!(argument, Expr::Cast(Type::Size, inner) if inner.ty() == Type::I64);
            arguments.push(if is_long_size { self.exprs.print(argument).text } else { self.exprs.assigned(argument) });
        }
        step(format!("call.launch({})", arguments.join(", ")))
    }
}
