//! What macros cannot do to CUDA source: listing its functions, and naming its shared variables.
//!
//! Declarations start their lines in generated code, where no comment or string can imitate one.

use std::fmt::Write;

pub(super) struct Adapted {
    /// The source with its lines in place, and the table `lp_emulate_functions` after them.
    pub(super) text: String,
    pub(super) functions: Vec<String>,
}

pub(super) fn adapt(source: &str) -> Adapted {
    let (mut text, mut table, mut functions) = (String::new(), String::new(), Vec::new());
    for line in source.lines() {
        if let Some((name, max_threads)) = line.strip_prefix("extern \"C\" ").and_then(signature) {
            let _ = writeln!(table, "    lp_emulate::Described<{name}>::as(\"{name}\", {max_threads}),");
            functions.push(name.to_owned());
        }
        match line.trim_start().strip_prefix("__shared__ ").and_then(|rest| rest.split_once(';')) {
            Some((declaration, rest)) => {
                let shares = declaration.split(',').map(|part| format!(" LP_EMULATE_SHARE({})", last_word(part, '[')));
                let _ = writeln!(text, "static {declaration};{}{rest}", shares.collect::<String>());
            }
            None => text.extend([line, "\n"]),
        }
    }
    text +=
        "extern \"C\" __attribute__((visibility(\"default\"))) const lp_emulate::Function lp_emulate_functions[] = {\n";
    Adapted { text: text + &table + "    {}};\n", functions }
}

/// A function's name, and the first argument of its `__launch_bounds__`.
fn signature(declaration: &str) -> Option<(&str, &str)> {
    let Some((_, bounded)) = declaration.split_once("__launch_bounds__(") else {
        return Some((last_word(declaration.split_once('(')?.0, '('), "1024"));
    };
    let (bounds, rest) = bounded.split_once(')')?;
    Some((last_word(rest, '('), bounds.split(',').next()?))
}

/// The identifier before the first `stop`, or else before the end.
fn last_word(text: &str, stop: char) -> &str {
    let head = text.split(stop).next().unwrap_or(text).trim_end();
    head.rsplit([' ', '*']).next().unwrap_or(head)
}
