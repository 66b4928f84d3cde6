//! Prints the header for C and C++.

use super::c_types::CTypes;
use super::interface::{
    ERROR_CODES, callers_names, callers_parameters, callers_shapes, has_wrapper, is_mirrored, opening_comment,
    other_spelling,
};
use super::text;
use super::wrap::{Strings, write_wrapped};
use crate::gpu::{Entry, Module};
use crate::ir::{Reach, Role, Shape};

/// It needs none of CUDA's headers, and may be included any number of times.
pub fn header(module: &Module, source_name: &str) -> String {
    let mut file = opening_comment(module, source_name);
    file += "\n#ifndef LOOPC_ERROR_CODES\n#define LOOPC_ERROR_CODES\n\n#include <stdbool.h>\n\n";
    file += "// cudaStream_t points to this.\nstruct CUstream_st;\n\nenum loopc_error {\n    LOOPC_SUCCESS = 0,\n";
    let codes = ERROR_CODES.map(|code| format!("    LOOPC_{} = {}", code.name, code.number));
    file += &codes.join(",\n");
    file += "\n};\n\nstatic inline const char *loopc_error_string(int code) {\n    switch (code) {\n";
    file += "    case LOOPC_SUCCESS: return \"no error\";\n";
    file.extend(ERROR_CODES.iter().map(|code| format!("    case LOOPC_{}: return \"{}\";\n", code.name, code.meaning)));
    file += "    default: return \"unknown error\";\n    }\n}\n\n#endif\n";
    let types = CTypes::of(module);
    file += &types.definitions();
    file += "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n";
    for entry in &module.entries {
        let (name, (_, names)) = (&entry.name, callers_names(entry));
        file.push('\n');
        file.extend(notes(entry, &types).iter().map(|note| format!("// {}\n", text::comment(note))));
        let params: String = callers_parameters(entry, &types, &names).into_iter().map(|it| it + ", ").collect();
        if has_wrapper(entry) {
            file += &format!("#undef {name}_launch\n");
        }
        let declaration = format!("int {name}_launch({params}struct CUstream_st *stream);");
        write_wrapped(&mut file, [0, 1], &declaration, Strings::Adjacent);
        file += &format!("const char *{name}_error(void);\n");
        if entry.fault_word.is_some() {
            file += &format!("int {name}_fault(struct CUstream_st *stream);\n");
        }
    }
    file += "\n#ifdef __cplusplus\n}\n#endif\n";
    let wrappers: String =
        module.entries.iter().filter(|entry| has_wrapper(entry)).map(|it| wrapper(it, &types)).collect();
    let has_values = module.entries.iter().flat_map(|entry| &entry.signature.params).any(|it| is_mirrored(&it.shape));
    let values = if has_values { concat!("\n", include_str!("values.h")) } else { "" };
    if wrappers.is_empty() { file } else { file + "\n" + include_str!("spellings.h") + values + &wrappers }
}

/// What the declaration does not say about the pointers.
fn notes(entry: &Entry, types: &CTypes) -> Vec<String> {
    let (signature, mut notes) = (&entry.signature, Vec::new());
    for param in &signature.params {
        let Some(pointer) = param.shape.as_pointer() else { continue };
        let target = if pointer.to.as_pointer().is_some() { "pointer".into() } else { types.name(&pointer.to) };
        notes.extend(match pointer.reach {
            Reach::Host if param.role == Role::Result => {
                Some(format!("{} receives the {target}, on the device or the host.", param.name))
            }
            Reach::Host => Some(format!("{} points to a {target} on the host.", param.name)),
            Reach::Position => Some(format!("{} points into another of the arrays.", param.name)),
            _ => None,
        });
    }
    for param in entry.params.iter().filter(|param| signature.owner(param.var) == param.var) {
        let (Some(array), Some((path, pointer))) = (&param.array, signature.pointer(param.var)) else { continue };
        let extents = if array.used_rows.is_empty() {
            array.shape.clone()
        } else {
            array.used_rows.iter().map(|it| it.end.clone()).collect()
        };
        let is_struct =
            matches!(pointer.to, Shape::Record(_) | Shape::Complex(_)) && entry.vars[param.var].extents.len() > 1;
        let outer = &extents[..extents.len() - usize::from(is_struct && array.used_rows.is_empty())];
        let shape: String = outer.iter().map(|extent| format!("[{}]", extent.display(&entry.vars))).collect();
        let role = if entry.writes(param.var) { "writes" } else { "reads" };
        let ty = if is_struct { format!(", of {}", types.name(&pointer.to)) } else { String::new() };
        notes.push(format!(
            "It {role} {}{shape}{ty}{}.",
            signature.name(path),
            if pointer.is_optional { ", unless it is null" } else { "" }
        ));
    }
    notes
}

/// A macro that lets a call pass either spelling of an element type. An overload would not serve C, and would make the
/// launcher's address ambiguous in C++.
fn wrapper(entry: &Entry, types: &CTypes) -> String {
    let (launcher, (_, own_names), shapes) =
        (format!("{}_launch", entry.name), callers_names(entry), callers_shapes(entry));
    let spellings = |shape: &Shape| {
        other_spelling(shape)
            .map(|(ty, other)| (shape.as_pointer().is_some_and(|it| it.is_const), format!("{}, {other}", ty.c_name())))
    };
    let list = |each: &dyn Fn(&Shape, &str) -> String| {
        shapes.iter().zip(&own_names).map(|(it, name)| each(it, name) + ", ").collect::<String>()
    };
    let names = list(&|_, name| name.into());
    let declared = list(&|shape, name| match spellings(shape) {
        Some((true, both)) => format!("loopc_pointer<const {}> {name}", both.replace(", ", ", const ")),
        Some((false, both)) => format!("loopc_pointer<{both}> {name}"),
        None if is_mirrored(shape) => format!("loopc_value<{}> {name}", types.name(shape)),
        None => types.parameter(shape) + name,
    });
    let converted = list(&|shape, name| match spellings(shape) {
        Some((true, both)) => format!("LOOPC_CONST_POINTER({both}, {name})"),
        Some((false, both)) => format!("LOOPC_POINTER({both}, {name})"),
        None if is_mirrored(shape) => format!("LOOPC_VALUE({}, {name})", types.name(shape)),
        None => name.into(),
    });
    format!(
        "
#ifdef __cplusplus
#ifndef LOOPC_WRAPS_{launcher}
#define LOOPC_WRAPS_{launcher}
extern \"C++\" inline int loopc_{launcher}({declared}struct CUstream_st *stream) {{
    return ::{launcher}({names}stream);
}}
#endif
#define {launcher}(...) loopc_{launcher}(__VA_ARGS__)
#else
#define {launcher}({names}stream) {launcher}({converted}stream)
#endif
"
    )
}
