//! Prints the header for C and C++.

use super::interface::{ERROR_CODES, has_wrapper, namer, opening_comment, other_spelling, parameter};
use super::text;
use super::wrap::{Strings, write_wrapped};
use crate::gpu::{Entry, Module, Param};
use crate::ir::Storage;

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
    file +=
        "    default: return \"unknown error\";\n    }\n}\n\n#endif\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n";
    for entry in &module.entries {
        let (name, namer) = (&entry.name, namer(entry));
        file.push('\n');
        for param in &entry.params {
            let Some(array) = &param.array else { continue };
            let shape: String = array.shape.iter().map(|extent| format!("[{}]", extent.display(&entry.vars))).collect();
            let role = if array.is_written { "writes" } else { "reads" };
            file += &format!("// {}\n", text::comment(&format!("It {role} {}{shape}.", entry.vars[param.var].name)));
        }
        let params: String = entry.params.iter().map(|param| parameter(entry, param, &namer) + ", ").collect();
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
    let wrappers: String = module.entries.iter().filter(|entry| has_wrapper(entry)).map(wrapper).collect();
    if wrappers.is_empty() { file } else { file + "\n" + include_str!("spellings.h") + &wrappers }
}

/// A macro that lets a call pass either spelling of an element type. An overload would not serve C, and would make the
/// launcher's address ambiguous in C++.
fn wrapper(entry: &Entry) -> String {
    let (launcher, namer) = (format!("{}_launch", entry.name), namer(entry));
    let name = |param: &Param| namer.get(param.var).unwrap_or_default();
    let spellings = |param: &Param| {
        let (variable, other) = (&entry.vars[param.var], other_spelling(entry, param)?);
        let is_const = variable.storage == Storage::Parameter { is_const: true };
        Some((is_const, format!("{}, {other}", variable.ty.c_name())))
    };
    let list = |each: &dyn Fn(&Param) -> String| entry.params.iter().map(|it| each(it) + ", ").collect::<String>();
    let names = list(&|param| name(param).into());
    let declared = list(&|param| match spellings(param) {
        Some((true, both)) => format!("loopc_pointer<const {}> {}", both.replace(", ", ", const "), name(param)),
        Some((false, both)) => format!("loopc_pointer<{both}> {}", name(param)),
        None => parameter(entry, param, &namer),
    });
    let converted = list(&|param| match spellings(param) {
        Some((true, both)) => format!("LOOPC_CONST_POINTER({both}, {})", name(param)),
        Some((false, both)) => format!("LOOPC_POINTER({both}, {})", name(param)),
        None => name(param).into(),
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
