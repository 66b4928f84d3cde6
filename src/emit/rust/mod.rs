//! Prints the Rust stub: for each entry, a function that checks its arrays and follows the host plan.
//!
//! All of it lies in a private module, so that it sees none of the names of the code that includes it. The stub holds
//! the CUDA text itself: were the two in different files, safe code could pair a plan with the wrong kernels.

mod expr;
mod plan;
mod types;
mod unpack;

use super::interface::name_parameters;
use super::namer::{Language, Namer};
use super::text::{BANNER, comment};
use crate::gpu::{Entry, Module};
use crate::ir::Expr;
use expr::Expressions;
use types::Types;
use unpack::{Unpacked, Unpacker};

/// The values of the private module, which neither a function nor a variable may be named after.
const ITEMS: [&str; 6] = ["Size", "divisor", "PROGRAM", "KERNELS", "SOURCE", "PRECOMPILED"];
const LOCALS: [&str; 8] = ["device", "call", "traffic", "regions", "scratch", "grid", "block", "arguments"];

/// The plan mirrors the user's arithmetic and names, whatever a lint thinks of them.
const ALLOWED: &str = "#[allow(non_snake_case, unreachable_pub, unsafe_code, unused, unused_comparisons)]
#[allow(invalid_nan_comparisons, trivial_numeric_casts, clippy::all, clippy::nursery, clippy::pedantic)]";

/// `cuda` is the module as CUDA. `precompiled` is a fat binary of it, or empty.
pub fn rust(module: &Module, source_name: &str, cuda: &str, precompiled: &[u8]) -> String {
    let mut namer = Namer::new(Language::Rust, ITEMS);
    let names: Vec<_> = module.entries.iter().map(|entry| namer.fresh(&entry.name)).collect();
    let private = format!("__loopc_{}", names.first().map_or("", String::as_str));
    let (mut functions, mut symbols) = (String::new(), Vec::new());
    let mut types = Types::of(module);
    for (entry, name) in module.entries.iter().zip(&names) {
        functions += &function(entry, name, symbols.len(), &mut types);
        symbols.extend(entry.kernels.iter().map(|kernel| string(&super::kernel_symbol(entry, kernel))));
    }
    let symbols: String = symbols.iter().map(|symbol| format!("        {symbol},\n")).collect();
    // Rust drops the spaces at the start of a continued string.
    let pieces = precompiled.chunks(28).map(|piece| piece.escape_ascii().to_string().replace(' ', "\\x20"));
    let precompiled: String = pieces.map(|piece| format!("\\\n{piece}")).collect();
    let types = types.into_module();
    let exports = types
        .as_ref()
        .map(|_| format!("#[allow(unreachable_pub, unused_imports)]\npub use self::{private}::types::*;\n"));
    let (types, exports) = (types.unwrap_or_default(), exports.unwrap_or_default());
    let imports = match module.entries.iter().all(|entry| entry.signature.is_plain()) {
        true => "",
        false => {
            "    use ::loopc_runtime::internal::{Lease, apart, count, permute};\n    use ::loopc_runtime::{Complex, Rows};\n"
        }
    };
    let (source_name, names, source) = (comment(source_name), names.join(", "), long_string(cuda));
    format!(
        "// {BANNER} from {source_name}. Do not edit.

#[allow(unreachable_pub, unused_imports)]
pub use self::{private}::{{{names}}};
{exports}
{ALLOWED}
mod {private} {{
    use ::loopc_runtime::internal::{{Argument, Program, Region, Size, divisor}};
    use ::loopc_runtime::{{Array, ArrayMut, Device, Error}};
{imports}{types}{functions}
    static PROGRAM: Program = Program::new(SOURCE, KERNELS, PRECOMPILED);
    const KERNELS: &[&str] = &[
{symbols}    ];
    const PRECOMPILED: &[u8] = b\"{precompiled}\";
    const SOURCE: &str = {source};
}}
"
    )
}

fn function(entry: &Entry, name: &str, first_kernel: usize, types: &mut Types) -> String {
    let mut namer = Namer::new(Language::Rust, ITEMS.into_iter().chain(LOCALS));
    if !entry.signature.is_plain() {
        _ = ["it", "apart", "count", "permute"].map(|name| namer.fresh(name));
    }
    let names = name_parameters(entry, &mut namer);
    let locals = entry.params.iter().map(|param| param.var).filter(|&var| namer.get(var).is_none());
    namer.declare_all(locals.collect::<Vec<_>>(), &entry.vars);
    let exprs = Expressions { vars: &entry.vars, namer };
    let Unpacked { params, result, before, after } = Unpacker { entry, types, exprs: &exprs, names: &names }.unpack();
    let (lifetime, result) = (if params.contains("'a") { "'a, " } else { "" }, result.unwrap_or("()".into()));
    let docs: String = documentation(entry, &exprs)
        .lines()
        .map(|line| format!("    /// {line}").trim_end().to_owned() + "\n")
        .collect();
    let qualifier = if entry.is_unchecked { "unsafe " } else { "" };
    let body = plan::Body::print(entry, exprs, first_kernel, [before, after]);
    format!(
        "
{docs}    pub {qualifier}fn {name}<{lifetime}D: Device>(
        device: &D,
{params}    ) -> Result<{result}, Error> {{
{body}    }}
"
    )
}

fn documentation(entry: &Entry, exprs: &Expressions) -> String {
    let mut text =
        format!("Runs the C function `{}` on a GPU, on a CUDA stream or in the emulator.\n\n", comment(&entry.name));
    text += match entry.fault_word {
        Some(_) => {
            "It waits for the stream, to learn whether a subscript left its array. While the stream is \
                    captured\ninto a graph, it leaves that to `loopc_runtime::check_replays`.\n"
        }
        None if entry.signature.waits()
            || entry.params.iter().any(|it| it.array.is_some() && entry.signature.pointer(it.var).is_none()) =>
        {
            "It waits for the stream, so it cannot be captured into a graph.\n"
        }
        None => "On a stream, it may return before the kernels have finished.\n",
    };
    let mut separator = "\n";
    for param in &entry.params {
        let (Some(array), Some(_)) = (&param.array, entry.signature.pointer(param.var)) else { continue };
        let extent = |extent: &Expr| match extent {
            Expr::Length(_) => "[]".into(),
            _ => format!("[{}]", comment(&extent.display(&entry.vars))),
        };
        let shape: String = entry.vars[param.var].extents.iter().map(extent).collect();
        let usage = if array.is_written { "written" } else { "only read" };
        text += &format!("{separator}* `{}` has the shape `{shape}` and is {usage}.\n", exprs.name(param.var));
        separator = "";
    }
    text += "\n# Errors\n\nIt fails if an array is too short for the sizes, if a condition that the kernels rest on is \
             false,\nor if the device fails.\n";
    if entry.is_unchecked {
        text += "\n# Safety\n\nThe subscripts that depend on the data are not tested, and must stay in their arrays.\n";
    }
    text
}

/// A string literal in ASCII.
fn string(text: &str) -> String {
    format!("\"{}\"", text.escape_default()).replace("\\'", "'")
}

/// A string literal that keeps the lines of the text.
fn long_string(text: &str) -> String {
    if text.contains(|c: char| c != '\n' && c != ' ' && !c.is_ascii_graphic() && !c.is_alphanumeric()) {
        return string(text);
    }
    match (1..=255).map(|count| "#".repeat(count)).find(|fence| !text.contains(&format!("\"{fence}"))) {
        Some(fence) => format!("r{fence}\"{text}\"{fence}"),
        None => string(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    #[test]
    fn text_stays_text() {
        assert_eq!(string("\"it's\\\n\u{202e}"), r#""\"it's\\\n\u{202e}""#);
        assert_eq!(long_string("a\"#\nb"), "r##\"a\"#\nb\"##");
        assert_eq!(long_string("a\r"), r#""a\r""#);
    }

    #[test]
    fn expressions_keep_their_meaning() {
        let exprs = Expressions { vars: &Default::default(), namer: Namer::new(Language::Rust, ITEMS) };
        let check = |condition| {
            let text = exprs.print(condition);
            format!("if !({text}) {{ panic!(\"{{}}\", {}); }}\n", string(&text))
        };
        let conditions = crate::emit::samples::true_conditions();
        let checks = conditions.chunks(50).map(|chunk| chunk.iter().map(check).collect::<String>());
        let calls: String =
            checks.map(|checks| format!("(|| {{ {checks} Ok::<(), Error>(()) }})().unwrap();\n")).collect();
        let size = string(concat!(env!("CARGO_MANIFEST_DIR"), "/runtime/src/size.rs"));
        let program = format!(
            "#![deny(warnings)] #[path = {size}] #[allow(unused)] mod size; use size::{{Size, divisor}};
            #[derive(Debug)] pub enum Error {{ SizeOverflow, DivisionByZero }}
            impl Error {{ const SIZE_OVERFLOW: Self = Self::SizeOverflow; }}
            {ALLOWED} fn main() {{ {calls} }}"
        );
        let folder = tempfile::tempdir().unwrap();
        let [source, binary] = ["main.rs", "main"].map(|name| folder.path().join(name));
        std::fs::write(&source, program).unwrap();
        assert!(
            Command::new("rustc").arg("--edition=2021").arg(source).arg("-o").arg(&binary).status().unwrap().success()
        );
        assert!(Command::new(binary).status().unwrap().success());
    }
}
