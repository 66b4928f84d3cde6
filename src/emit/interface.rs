//! The C interface of a module, which the `.cu` defines and the header declares.

use super::namer::{Language, Namer};
use super::{BANNER, kernel_symbol, text};
use crate::gpu::{Entry, Module, Param, RefusalKind};
use crate::ir::{MathFn, Storage, Type};

#[derive(Clone, Copy)]
pub struct ErrorCode {
    pub name: &'static str,
    pub number: u32,
    pub meaning: &'static str,
}

pub const ERROR_CODES: [ErrorCode; 7] = [
    ErrorCode { name: "GUARD", number: 1, meaning: "a condition under which the loops are parallel is false" },
    ErrorCode { name: "OVERLAP", number: 2, meaning: "a written array overlaps another" },
    ErrorCode { name: "OUT_OF_BOUNDS", number: 3, meaning: "a subscript would leave its array" },
    ErrorCode { name: "TOO_LARGE", number: 4, meaning: "a size does not fit 63 bits" },
    ErrorCode { name: "OUT_OF_MEMORY", number: 5, meaning: "the device has too little memory for scratch arrays" },
    ErrorCode { name: "CUDA_FAILED", number: 6, meaning: "a call of the CUDA runtime failed" },
    ErrorCode {
        name: "DIVISION_BY_ZERO",
        number: 7,
        meaning: "an integer that the launcher computes is divided by zero",
    },
];

impl ErrorCode {
    pub fn of(kind: RefusalKind) -> Self {
        match kind {
            RefusalKind::Guard => ERROR_CODES[0],
            RefusalKind::OutOfBounds => ERROR_CODES[2],
            RefusalKind::TooLarge => ERROR_CODES[3],
        }
    }
}

/// The banner, and how to call the functions.
pub fn opening_comment(module: &Module, source_name: &str) -> String {
    let mut comment = format!("// {BANNER} from {}\n//\n", text::comment(&format!("{source_name}. Do not edit.")));
    comment += "// NAME_launch takes arrays as device pointers, and queues its work on the stream. It returns 0, or:\n";
    comment.extend(ERROR_CODES.iter().map(|code| format!("//   {}  {}\n", code.number, code.meaning)));
    comment += "// After a failure, NAME_error() has the cause as text, until the same thread fails again.\n";
    if module.entries.iter().any(|entry| entry.fault_word.is_some()) {
        comment +=
            "// An access whose subscript depends on the data is skipped if it leaves its array. NAME_fault(stream)\n";
        comment +=
            "// waits for the stream and returns such an access's source line once, 0 for none, or -1 if CUDA fails.\n";
        comment += "// A fault in the replay of a captured graph is returned for whichever stream is asked first.\n";
    }
    comment
}

/// The names of a launcher, with its parameters named.
pub fn namer(entry: &Entry) -> Namer {
    let own = ["call".into(), "stream".into(), format!("{}_launch", entry.name)];
    let kernels = entry.kernels.iter().map(|kernel| kernel_symbol(entry, kernel));
    let on_host = MathFn::ALL.iter().filter(|function| function.runs_on_host());
    let math = on_host.flat_map(|function| [Type::F32, Type::F64, Type::I64].map(|ty| function.c_name(ty)));
    let mut namer = Namer::new(Language::Cuda, own.into_iter().chain(kernels).chain(math));
    namer.declare_all(entry.params.iter().map(|param| param.var), &entry.vars);
    namer
}

pub fn parameter(entry: &Entry, param: &Param, namer: &Namer) -> String {
    let (variable, name) = (&entry.vars[param.var], namer.get(param.var).unwrap_or_default());
    match (&param.array, &variable.storage) {
        (None, _) => format!("{} {name}", variable.ty.c_name()),
        (Some(_), Storage::Parameter { is_const: true }) => format!("const {} *{name}", variable.ty.c_name()),
        (Some(_), _) => format!("{} *{name}", variable.ty.c_name()),
    }
}

/// The other spelling of an array's element type, which the header accepts too. `loopc_long` is `long` where that has
/// 64 bits.
pub fn other_spelling(entry: &Entry, param: &Param) -> Option<&'static str> {
    param.array.as_ref().and(match entry.vars[param.var].ty {
        Type::I8 => Some("char"),
        Type::I64 => Some("loopc_long"),
        Type::U64 => Some("loopc_unsigned_long"),
        _ => None,
    })
}

/// Whether the header wraps the launcher in a macro of its name.
pub fn has_wrapper(entry: &Entry) -> bool {
    entry.params.iter().any(|param| other_spelling(entry, param).is_some())
}
