//! The body of a stub's function.

use super::expr::Expressions;
use super::string;
use super::unpack::from_bytes;
use crate::emit::lifetimes::{Lifetime, plan_variables};
use crate::emit::wrap::{Strings, write_wrapped};
use crate::gpu::{Entry, HostStmt, Launch, RefusalKind, Region, Reservation};
use crate::ir::{Expr, Storage, Type, VarId};
use std::collections::BTreeMap;

pub struct Body<'a> {
    entry: &'a Entry,
    exprs: Expressions<'a>,
    /// The place of the entry's first kernel among all of the module's.
    first_kernel: usize,
    /// The variables whose `let` is still to come.
    undeclared: BTreeMap<VarId, Lifetime>,
    depth: usize,
    text: String,
}

impl<'a> Body<'a> {
    /// The parameters already have their names.
    pub fn print(
        entry: &'a Entry,
        mut exprs: Expressions<'a>,
        first_kernel: usize,
        [before, after]: [Vec<String>; 2],
    ) -> String {
        let undeclared = plan_variables(entry);
        exprs.namer.declare_all(undeclared.keys().copied().chain(entry.fault_word), &entry.vars);
        let mut body = Self { entry, exprs, first_kernel, undeclared, depth: 2, text: String::new() };
        before.iter().for_each(|line| body.line(line));
        if let Some(fault_word) = entry.fault_word {
            body.line(format!("let {} = call.fault_word()?;", body.exprs.name(fault_word)));
        }
        body.declare_early();
        body.block(&entry.plan);
        after.iter().for_each(|line| body.line(line));
        body.text
    }

    fn line(&mut self, line: impl AsRef<str>) {
        write_wrapped(&mut self.text, [self.depth, self.depth + 2], line.as_ref(), Strings::Escaped);
    }

    fn declare_early(&mut self) {
        let (late, early) =
            std::mem::take(&mut self.undeclared).into_iter().partition(|(_, it)| it.starts_at_first_write);
        self.undeclared = late;
        for var in BTreeMap::into_keys(early) {
            let variable = &self.entry.vars[var];
            let zero = Expr::int(if variable.is_array() { Type::U64 } else { variable.ty }, 0);
            self.line(format!("let mut {} = {};", self.exprs.name(var), self.exprs.print(&zero)));
        }
    }

    fn assign(&mut self, var: VarId, value: &str) {
        let keyword = match self.undeclared.remove(&var) {
            Some(lifetime) if lifetime.is_rewritten => "let mut ",
            Some(_) => "let ",
            None => "",
        };
        self.line(format!("{keyword}{} = {value};", self.exprs.name(var)));
    }

    fn block(&mut self, stmts: &[HostStmt]) {
        stmts.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn nested(&mut self, head: String, stmts: &[HostStmt]) {
        self.line(head + " {");
        self.depth += 1;
        self.block(stmts);
        self.depth -= 1;
    }

    fn stmt(&mut self, stmt: &HostStmt) {
        match stmt {
            HostStmt::Assign(var, value) => self.assign(*var, &self.exprs.print(value)),
            HostStmt::Require(condition, refusal) => {
                let variant = match refusal.kind {
                    RefusalKind::Guard => "Guard",
                    RefusalKind::OutOfBounds => "OutOfBounds",
                    RefusalKind::TooLarge => "TooLarge",
                };
                self.line(format!("if {} {{", self.exprs.print(&!condition.clone())));
                self.line(format!("    return Err(Error::{variant}({}.into()));", string(&refusal.message)));
                self.line("}");
            }
            HostStmt::Disjoint(regions, answer) => self.disjoint(regions, *answer),
            HostStmt::If(condition, then, otherwise) => {
                self.nested(format!("if {}", self.exprs.print(condition)), then);
                let mut otherwise = otherwise.as_slice();
                while let [HostStmt::If(condition, then, rest)] = otherwise {
                    self.nested(format!("}} else if {}", self.exprs.print(condition)), then);
                    otherwise = rest;
                }
                if !otherwise.is_empty() {
                    self.nested("} else".into(), otherwise);
                }
                self.line("}");
            }
            HostStmt::While(condition, body) => {
                let head =
                    if condition.is_true() { "loop".into() } else { format!("while {}", self.exprs.print(condition)) };
                self.nested(head, body);
                self.line("}");
            }
            HostStmt::Scope(label, body) => {
                self.nested(format!("'scope{}:", label.0), body);
                self.line("}");
            }
            HostStmt::Exit(label) => self.line(format!("break 'scope{};", label.0)),
            HostStmt::Reserve(reservation) => self.reserve(reservation),
            HostStmt::Fetch { scalar, array } => {
                let bytes = format!("unsafe {{ call.fetch({}) }}?", self.exprs.address(*array));
                self.assign(*scalar, &from_bytes(self.entry.vars[*scalar].ty, &bytes));
            }
            HostStmt::Launch(launch) => self.launch(launch),
        }
    }

    fn disjoint(&mut self, regions: &[Region], answer: Option<VarId>) {
        self.line("let regions = [");
        for Region { array, bytes, is_written } in regions {
            let (name, start) = (string(&self.entry.vars[*array].name), self.exprs.address(*array));
            let bytes = self.exprs.print(bytes);
            self.line(format!(
                "    Region {{ name: {name}, start: {start}, bytes: {bytes}, is_written: {is_written} }},"
            ));
        }
        self.line("];");
        match answer {
            Some(var) => self.assign(var, "Region::require_disjoint(&regions).is_ok()"),
            None => self.line("Region::require_disjoint(&regions)?;"),
        }
    }

    fn reserve(&mut self, Reservation { arena, arrays, zeroed }: &Reservation) {
        let sized = |(array, length): &(VarId, Expr)| {
            format!("({}, {})", self.exprs.print(length), self.entry.vars[*array].ty.bytes())
        };
        let sizes = arrays.iter().map(sized).collect::<Vec<_>>().join(", ");
        self.line(format!("let scratch = call.reserve({arena}, &[{sizes}], {zeroed})?;"));
        for (index, (array, _)) in arrays.iter().enumerate() {
            self.assign(*array, &format!("scratch[{index}]"));
        }
    }

    fn launch(&mut self, launch: &Launch) {
        let kernel = &self.entry.kernels[launch.kernel];
        self.line(format!("// {}", kernel.name));
        self.line(format!("let grid = [{}];", self.exprs.list(&launch.grid)));
        self.line(format!("let block = [{}];", self.exprs.list(&launch.block)));
        self.line("let arguments = [");
        for (param, argument) in kernel.params.iter().zip(&launch.arguments) {
            self.line(format!("    {},", self.argument(param.var, argument)));
        }
        self.line("];");
        let number = self.first_kernel + launch.kernel;
        self.line(format!("unsafe {{ call.launch({number}, grid, block, &arguments) }}?;"));
    }

    fn argument(&self, param: VarId, argument: &Expr) -> String {
        let param = &self.entry.vars[param];
        match argument {
            Expr::Address(access) => {
                let offset = access.subscripts.first().map_or(String::new(), |first| {
                    let bytes = first.sized() * access.ty.bytes();
                    format!(".wrapping_add_signed({})", self.exprs.truncated(&bytes, Type::I64))
                });
                format!("Argument::from({}{offset})", self.exprs.address(access.array))
            }
            _ if param.storage == Storage::Divisor => {
                format!("Argument::divisor{}({})", param.ty.bits(), self.exprs.truncated(argument, param.ty))
            }
            _ => format!("Argument::from({})", self.exprs.truncated(argument, param.ty)),
        }
    }
}
