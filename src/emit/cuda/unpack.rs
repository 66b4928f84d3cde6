//! The launcher of a function that takes more than numbers and arrays. It takes its arguments apart, calls the
//! launcher that follows the plan, and hands the results back.

use super::code::{Code, write_body};
use super::expr::{Exprs, Side};
use super::helpers::{HostHelper, Needs};
use super::launcher::{RETURN, step};
use super::tables::Tables;
use crate::emit::c_types::{CTypes, field_names};
use crate::emit::interface;
use crate::emit::namer::Language;
use crate::gpu::{Entry, Param};
use crate::ir::{Expr, Origin, Path, Reach, Role, Shape, Type};
use std::collections::BTreeMap;

pub fn write_unpacking(out: &mut String, entry: &Entry, types: &CTypes, needs: &mut Needs, tables: &mut Tables) {
    needs.host.extend([HostHelper::Lock, HostHelper::Memory, HostHelper::Arena, HostHelper::Passing]);
    let (mut namer, names) = interface::callers_names(entry);
    let params =
        interface::callers_parameters(entry, types, &names).into_iter().map(|it| format!("[[maybe_unused]] {it}"));
    let params: Vec<_> = params
        .zip(0..)
        .map(|(it, at)| if entry.signature.uses(at) { it.replace("[[maybe_unused]] ", "") } else { it })
        .collect();
    super::write_signature(
        out,
        &format!("extern \"C\" int {}_launch(", entry.name),
        &[params, vec!["cudaStream_t stream".into()]].concat(),
    );

    let locals = entry.params.iter().map(|param| param.var).filter(|&var| namer.get(var).is_none());
    namer.declare_all(locals.collect::<Vec<_>>(), &entry.vars);
    let exprs = Exprs { vars: &entry.vars, namer, side: Side::Host, needs, tables };
    let (before, after, rows) = Default::default();
    let mut printer = Printer { entry, types, names, exprs, before, after, rows };
    printer.body();
    let mut body = vec![Code::Declaration("lp::Call call(stream);".into())];
    if entry.signature.waits() {
        body.extend([Code::Declaration("const lp::RelaxedCapture _relaxed;".into()), step("call.may_wait()".into())]);
    }
    write_body(out, body.into_iter().chain(printer.before).chain(printer.after).collect(), RETURN);
    *out += &format!("    {RETURN}\n}}\n");
}

struct Printer<'a> {
    entry: &'a Entry,
    types: &'a CTypes,
    /// Of the caller's parameters.
    names: Vec<String>,
    exprs: Exprs<'a>,
    before: Vec<Code>,
    after: Vec<Code>,
    /// The `lp::Rows` of each table.
    rows: BTreeMap<Path, String>,
}

impl Printer<'_> {
    /// The lvalue, and the optional pointers on the way to it.
    fn place(&self, path: &Path) -> (String, Vec<String>) {
        let (mut text, mut optional, mut is_pointer) = (self.names[path.param].clone(), Vec::new(), false);
        for (shape, step) in self.entry.signature.walk(path) {
            let member = |name: &str| format!("{text}{}{name}", if is_pointer { "->" } else { "." });
            (text, is_pointer) = match shape {
                Shape::Record(record) => (member(&field_names(record, Language::Cuda)[step as usize]), false),
                Shape::Complex(_) => (member(["re", "im"][step as usize]), false),
                Shape::Pointer(pointer) => {
                    let address = if is_pointer { format!("*{text}") } else { text };
                    optional.extend(pointer.is_optional.then(|| address.clone()));
                    let qualifier = if pointer.is_const && pointer.to.as_pointer().is_none() { "const " } else { "" };
                    (format!("(({qualifier}{}*){address})", self.types.parameter(&pointer.to)), true)
                }
                _ => (format!("{text}[{step}]"), false),
            };
        }
        let text = if is_pointer { format!("(*{text})") } else { text };
        (if *self.entry.signature.shape(path) == Shape::Half { text + ".bits" } else { text }, optional)
    }

    fn read(&self, path: &Path) -> String {
        let (text, optional) = self.place(path);
        if optional.is_empty() { text } else { format!("({} ? {text} : 0)", optional.join(" && ")) }
    }

    fn define(&mut self, param: &Param, value: String) {
        let declarator = interface::parameter(self.entry, param, &self.exprs.namer);
        let cast = declarator.rfind('*').map(|at| format!("({})", &declarator[..=at])).unwrap_or_default();
        self.before.push(Code::Declaration(format!("{declarator} = {cast}{value};")));
    }

    fn body(&mut self) {
        let (entry, signature) = (self.entry, &self.entry.signature);
        let params = || entry.params.iter().filter_map(|param| Some((param, signature.origin(param.var)?)));
        let is_table =
            |param: &Param| signature.pointer(param.var).is_some_and(|(_, it)| matches!(it.reach, Reach::Rows(_)));
        for (param, origin) in params().filter(|(param, _)| !is_table(param) && !signature.is_passed_itself(param.var))
        {
            let value = match origin {
                Origin::Number(path) | Origin::Array(path) => self.read(path),
                Origin::Fields(first) => self.exprs.name(*first),
                Origin::IsGiven(path) => format!("{} != nullptr", self.read(path)),
                Origin::AreSame(a, b) => {
                    let [a, b] = [a, b]
                        .map(|&array| signature.pointer(array).map(|(path, _)| self.read(path)).unwrap_or_default());
                    format!("(const void *){a} == (const void *){b}")
                }
                Origin::Position(path, array) => {
                    let (variable, start) = (&entry.vars[*array], self.exprs.name(*array));
                    let row =
                        Expr::product(Type::I64, variable.extents[1..].iter().map(Expr::widened)) * variable.ty.bytes();
                    format!(
                        "(lp::address({}) - lp::address({start})).value / ({})",
                        self.read(path),
                        self.exprs.print(&row.greatest(1)).text
                    )
                }
                Origin::Element(..) | Origin::Output(_) | Origin::Choice(..) => "0".into(),
                Origin::RowLength(..) => continue,
            };
            self.define(param, value);
        }
        let sizes: Vec<_> = params()
            .filter_map(
                |(param, it)| if let Origin::Element(array, at) = it { Some((param.var, *array, *at)) } else { None },
            )
            .collect();
        for &(size, array, at) in &sizes {
            let (size, array) = (self.exprs.name(size), self.exprs.name(array));
            self.before.push(step(format!("lp::copy(call, &{size}, {array} + {at})")));
        }
        self.before.extend((!sizes.is_empty()).then(|| step("lp::wait(call)".into())));
        if entry.params.iter().any(is_table) {
            self.tables(&is_table);
        }
        let outputs: Vec<_> =
            params().filter(|(_, origin)| matches!(origin, Origin::Output(_) | Origin::Choice(..))).collect();
        if !outputs.is_empty() {
            let cells: String =
                outputs.iter().map(|(param, _)| format!(", {}, 1", self.exprs.name(param.var))).collect();
            self.before.extend([
                Code::Declaration("lp::Arena _results(call);".into()),
                step(format!("_results.reserve(/*zeroed=*/false{cells})")),
            ]);
        }
        let arguments: String = entry.params.iter().map(|param| self.exprs.name(param.var) + ", ").collect();
        self.before.push(Code::Line(format!("call.status = {}({arguments}stream);", interface::plan_launcher(entry))));
        self.before.push(Code::If("call.status".into(), vec![Code::Line(RETURN.into())], Vec::new()));
        self.hand_back(&outputs);
    }

    fn tables(&mut self, is_table: &dyn Fn(&Param) -> bool) {
        let (entry, signature) = (self.entry, &self.entry.signature);
        self.exprs.needs.host.insert(HostHelper::Rows);
        self.before.push(Code::Declaration("std::vector<lp::Span> _spans;".into()));
        for param in entry.params.iter().filter(|param| signature.owner(param.var) == param.var) {
            let (Some(array), Some((path, pointer))) = (&param.array, signature.pointer(param.var)) else { continue };
            let is_written = entry.writes(param.var);
            if !is_table(param) {
                let bytes =
                    Expr::product(Type::Size, array.shape.clone()).greatest(1) * entry.vars[param.var].ty.bytes();
                let (start, bytes) = (self.exprs.name(param.var), self.exprs.assigned(&bytes));
                self.before.push(Code::Line(format!(
                    "_spans.push_back({{(const char *){start}, lp::Size({bytes}).value, {is_written}, false}});"
                )));
                continue;
            }
            let rows = format!("_rows{}", self.rows.len());
            let ends: Vec<_> = array
                .used_rows
                .iter()
                .flat_map(|it| [&it.start, &it.end])
                .map(|end| self.exprs.assigned(end))
                .collect();
            let (table, bytes) = (self.read(path), pointer.to.bytes());
            self.before.push(Code::Declaration(format!("lp::Rows<{}> {rows}(call);", array.used_rows.len())));
            self.before
                .push(step(format!("{rows}.open({table}, {bytes}, {{{}}}, {is_written}, _spans)", ends.join(", "))));
            self.after.extend(is_written.then(|| step(format!("{rows}.write_back()"))));
            self.rows.insert(path.clone(), rows);
        }
        self.before.push(step("lp::require_apart(call, _spans)".into()));
        for param in &entry.params {
            match (signature.origin(param.var), signature.pointer(param.var)) {
                (Some(Origin::RowLength(path, axis)), _) => {
                    self.define(param, format!("{}.extents[{axis}]", self.rows[path]))
                }
                (_, Some((path, _))) if is_table(param) => self.define(param, format!("{}.start", self.rows[path])),
                _ => {}
            }
        }
    }

    fn hand_back(&mut self, outputs: &[(&Param, &Origin)]) {
        let (mut swaps, mut is_on_host) = (Vec::new(), false);
        for (number, (param, origin)) in outputs.iter().enumerate() {
            let (cell, Origin::Output(path) | Origin::Choice(path, _)) = (self.exprs.name(param.var), origin) else {
                continue;
            };
            let (place, optional) = self.place(path);
            let when = |code: Code| {
                if optional.is_empty() { code } else { Code::If(optional.join(" && "), vec![code], Vec::new()) }
            };
            is_on_host |= self.entry.signature.params[path.param].role != Role::Result;
            let Origin::Choice(_, sources) = origin else {
                self.after.push(when(step(format!("lp::copy(call, &{place}, {cell})"))));
                continue;
            };
            let sources: Vec<_> = sources.iter().map(|source| self.read(source)).collect();
            let ty = self.types.parameter(self.entry.signature.shape(path));
            self.after
                .push(Code::Declaration(format!("const void *const _first{number}[] = {{{}}};", sources.join(", "))));
            self.after.push(Code::Declaration(format!("int _last{number};")));
            self.after.push(step(format!("lp::copy(call, &_last{number}, {cell})")));
            swaps.push(when(Code::Line(format!("{place} = ({ty})_first{number}[_last{number}];"))));
        }
        self.after.extend(is_on_host.then(|| step("lp::wait(call)".into())).into_iter().chain(swaps));
    }
}
