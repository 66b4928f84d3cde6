//! Prints a Python module: for each entry, a function that checks its arrays and follows the host plan.
//!
//! The module calls the driver and NVRTC through `ctypes`, so it needs no compiler and imports no other package.

pub mod convention;
mod expr;
mod layout;
mod plan;
mod support;
mod unpack;

use super::interface::name_parameters;
use super::namer::{Language, Namer};
use super::text::{BANNER, comment};
use crate::gpu::{Entry, Module};
use crate::ir::{Expr, Type, VarId};
use convention::{Extent, Parameter, dtype, extents_of, parameters, returned};
use expr::{Expressions, type_code};
pub use support::support;
use unpack::Unpacker;

/// What the functions use, apart from names with a leading underscore, which the namer never gives.
const USED_BY_FUNCTIONS: &str =
    "Any DeviceArray LaunchError abs bool call complex float int math max min stream struct";
/// The other globals and built-ins that the support code uses.
const USED_BY_SUPPORT: &str = "Callable Exception Mapping setattr AttributeError LookupError classmethod Iterator OSError Path Protocol RuntimeError Sequence TypeError \
    ValueError annotations bytes contextlib ctypes dict enumerate functools getattr hasattr hashlib isinstance len \
    list map object operator os property range shutil str sys tempfile tuple type";

/// `cuda` is the module as CUDA.
pub fn python(module: &Module, source_name: &str, cuda: &str) -> String {
    let mut namer = Namer::new(Language::Python, USED_BY_FUNCTIONS.split(' ').chain(USED_BY_SUPPORT.split(' ')));
    let mut functions: String = module.entries.iter().map(|entry| function(entry, &namer.fresh(&entry.name))).collect();
    if module.entries.iter().any(|entry| entry.fault_word.is_some()) {
        let summary = "Waits for the GPUs, and raises if a subscript left its array while a graph was replayed.";
        let name = namer.fresh("check_replays");
        functions += &format!("\n\ndef {name}() -> None:\n    \"\"\"{summary}\"\"\"\n    _check_replays()\n");
    }
    let (source_name, support) = (comment(source_name), support());
    let source: Vec<_> = cuda.split('\n').map(escape_line).collect();
    let source = source.join("\n");
    // Python takes "coding: NAME" in the first two lines for the file's encoding, so the source's name is not there.
    format!(
        "# {BANNER}. Do not edit.
\"\"\"Launches CUDA kernels on PyTorch and CuPy arrays. The functions follow the code that they share.\"\"\"

# The source is {source_name}.
# ruff: noqa: E501, E741, F841, RUF100

{support}{functions}

_SOURCE = \"\"\"{source}\"\"\"
"
    )
}

/// The names of the C launcher's parameters, and a printer that knows them and the plan's.
fn named(entry: &Entry) -> (Vec<String>, Expressions<'_>) {
    let mut namer = Namer::new(Language::Python, USED_BY_FUNCTIONS.split(' '));
    let names = name_parameters(entry, &mut namer);
    let locals = entry.params.iter().map(|param| param.var).filter(|&var| namer.get(var).is_none());
    namer.declare_all(locals.collect::<Vec<_>>(), &entry.vars);
    (names, Expressions::new(&entry.vars, namer))
}

/// The parameters of an entry's function, and a sentence on each of its arrays.
pub fn interface(entry: &Entry) -> (Vec<Parameter>, Vec<String>) {
    let name = |array| entry.signature.pointer(array).map(|(path, _)| entry.signature.name(path)).unwrap_or_default();
    (parameters(entry, &named(entry).0), described_arrays(entry, name).collect())
}

fn function(entry: &Entry, name: &str) -> String {
    let (names, exprs) = named(entry);
    let unpacker = Unpacker { entry, exprs: &exprs, names: &names };
    let (implied, required): (Vec<_>, Vec<_>) = parameters(entry, &names).into_iter().partition(|it| it.is_implied);
    let declared = |it: &Parameter| format!("{}: {}", it.name, it.annotation);
    let params =
        required.iter().map(declared).chain(["*".into()]).chain(implied.iter().map(|it| declared(it) + " = None"));
    let params: String = params.map(|param| format!("    {param},\n")).collect();
    let documentation: String =
        documentation(entry, &exprs).iter().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect();
    let checks: String = checks(&unpacker).iter().map(|line| layout::statement(1, line)).collect();
    let (result, [before, after, last]) =
        (returned(&entry.signature).map_or("None".into(), |_| "Any".to_owned()), unpacker.outputs());
    let last: String = last.iter().map(|line| layout::statement(1, line)).collect();
    let (parts, body) = plan::Body::print(entry, exprs, [before, after]);
    format!(
        "\n\ndef {name}(\n{params}    stream: Any = None,\n) -> {result}:\n{documentation}{parts}{checks}{body}{last}"
    )
}

fn documentation(entry: &Entry, exprs: &Expressions) -> Vec<String> {
    let summary =
        format!("\"\"\"Runs the C function `{}` on the arrays' current stream, or on `stream`.", escape(&entry.name));
    let arrays = described_arrays(entry, |array| exprs.name(array).into()).map(|line| escape(&line));
    [summary, String::new()].into_iter().chain(arrays).chain(["\"\"\"".into()]).collect()
}

fn described_arrays(entry: &Entry, name: impl Fn(VarId) -> String) -> impl Iterator<Item = String> {
    let extent = |extent: &Expr| match extent {
        Expr::Length(_) => "[]".into(),
        _ => format!("[{}]", extent.display(&entry.vars)),
    };
    entry.params.iter().filter(|param| entry.signature.pointer(param.var).is_some()).filter_map(move |param| {
        let variable = &entry.vars[param.var];
        let shape: String = variable.extents.iter().map(extent).collect();
        let usage = if param.array.as_ref()?.is_written { "written" } else { "only read" };
        Some(format!("`{}` is {}{shape}, and is {usage}.", name(param.var), dtype(variable.ty)))
    })
}

/// Checks the arrays' types, then the scalars, which may come from the arrays, then the arrays' shapes.
fn checks(unpacker: &Unpacker) -> Vec<String> {
    let Unpacker { entry, exprs, .. } = unpacker;
    let (mut types, mut scalars, mut shapes) = (Vec::new(), Vec::new(), Vec::new());
    let boolean = |value| exprs.print(&Expr::bool(value));
    for param in &entry.params {
        let (name, variable) = (exprs.name(param.var), &entry.vars[param.var]);
        if let Some(array) = &param.array {
            let (checked, Some(value)) =
                (exprs.array(param.var), unpacker.array(param.var, &boolean(array.is_written)))
            else {
                continue;
            };
            types.push(format!("{checked} = {value}"));
            let may_be_longer = boolean(matches!(variable.extents[0], Expr::Length(_)));
            shapes.push(format!("{checked}.require([{}], may_be_longer={may_be_longer})", exprs.list(&array.shape)));
            if !array.needs_copy.is_false() {
                shapes.push(format!("{checked}.needs_copy = {}", exprs.print(&array.needs_copy)));
            }
            continue;
        }
        let place = |Extent { array, axis, added }| {
            format!(", ({}, {}, {axis}, {added})", exprs.array(array), entry.vars[array].extents.len())
        };
        scalars.extend(unpacker.scalar(param.var).map(|value| format!("{name} = {value}")));
        let places: String = extents_of(entry, param.var).into_iter().map(place).collect();
        if !places.is_empty() {
            scalars.push(format!("{name} = _implied(\"{name}\"{places}) if {name} is None else {name}"));
        }
        scalars.push(match variable.ty {
            Type::Bool => format!("{name} = bool({name})"),
            Type::F32 => format!("{name} = _single(float({name}))"),
            Type::F64 => format!("{name} = float({name})"),
            ty => format!("{name} = _integer(\"{name}\", {name}, {})", type_code(ty)),
        });
    }
    [types, scalars, shapes].concat()
}

/// The text in ASCII, for any kind of string literal with double quotes.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '"' | '\\' => escaped.extend(['\\', c]),
            ' '..='~' => escaped.push(c),
            _ => escaped += &format!("\\U{:08x}", u32::from(c)),
        }
    }
    escaped
}

/// The same for a whole line between triple quotes, which only three quotes can end.
fn escape_line(line: &str) -> String {
    if line.contains("\"\"\"") { escape(line) } else { line.split('"').map(escape).collect::<Vec<_>>().join("\"") }
}

fn string(text: &str) -> String {
    format!("\"{}\"", escape(text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    fn run(after_support: &str) {
        let script = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&script, format!("{}\n{after_support}", support())).unwrap();
        assert!(Command::new("python3").arg(script.path()).status().unwrap().success());
    }

    #[test]
    fn expressions_keep_their_meaning() {
        let vars = Default::default();
        let exprs = Expressions::new(&vars, Namer::new(Language::Python, ["call"]));
        let conditions = crate::emit::samples::true_conditions();
        run(&conditions.iter().map(|condition| format!("assert {}\n", exprs.print(condition))).collect::<String>());
    }

    #[test]
    fn no_function_can_take_a_name_that_the_support_code_uses() {
        run(&format!(
            r#"
import ast, builtins
nodes = list(ast.walk(ast.parse({})))
_names = {{node.id for node in nodes if isinstance(node, ast.Name)}}
used = {{name for name in _names if name[0] != "_" and (name in globals() or hasattr(builtins, name))}}
missing = used - set("{USED_BY_FUNCTIONS} {USED_BY_SUPPORT}".split())
assert not missing, missing
"#,
            string(&support())
        ));
    }
}
