//! The C interface of a module, which the `.cu` defines and the header declares.

use super::c_types::CTypes;
use super::namer::{Language, Namer};
use super::{BANNER, kernel_symbol, text};
use crate::gpu::{Entry, Module, Param, RefusalKind};
use crate::ir::{MathFn, Reach, Shape, Storage, Type};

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
    let mut namer = empty_namer(entry);
    namer.declare_all(entry.params.iter().map(|param| param.var), &entry.vars);
    namer
}

/// The launcher that takes [`Entry::params`].
pub fn plan_launcher(entry: &Entry) -> String {
    format!("{}_launch{}", entry.name, if entry.signature.is_plain() { "" } else { "_unpacked" })
}

/// The names of the parameters that a caller passes, in a namer that knows them.
pub fn callers_names(entry: &Entry) -> (Namer, Vec<String>) {
    let mut namer = empty_namer(entry);
    let names = name_parameters(entry, &mut namer);
    (namer, names)
}

/// Names the caller's parameters, and with them those of the plan's that are the same.
pub fn name_parameters(entry: &Entry, namer: &mut Namer) -> Vec<String> {
    let signature = &entry.signature;
    let same = entry.params.iter().map(|param| param.var).filter(|&var| signature.is_passed_itself(var));
    namer.declare_all(same.clone(), &entry.vars);
    let name = |(at, param): (usize, &crate::ir::Parameter)| {
        let is_own = |&var: &crate::ir::VarId| {
            signature.origin(var).and_then(|it| it.path()).is_some_and(|path| path.param == at)
        };
        let known = same.clone().find(is_own).and_then(|var| namer.get(var)).map(String::from);
        known.unwrap_or_else(|| namer.fresh(&param.name))
    };
    let mut names: Vec<_> = signature.params.iter().enumerate().map(name).collect();
    // A slice's bounds come last.
    names.extend(entry.params[signature.origins.len()..].iter().filter_map(|it| namer.get(it.var)).map(String::from));
    names
}

/// The shapes that go with those names.
pub fn callers_shapes(entry: &Entry) -> Vec<Shape> {
    let bounds = entry.params[entry.signature.origins.len()..].iter().map(|it| Shape::Number(entry.vars[it.var].ty));
    entry.signature.params.iter().map(|param| param.shape.clone()).chain(bounds).collect()
}

pub fn callers_parameters(entry: &Entry, types: &CTypes, names: &[String]) -> Vec<String> {
    callers_shapes(entry).iter().zip(names).map(|(shape, name)| types.parameter(shape) + name).collect()
}

fn empty_namer(entry: &Entry) -> Namer {
    let own = ["call".into(), "stream".into(), format!("{}_launch", entry.name), plan_launcher(entry)];
    let kernels = entry.kernels.iter().map(|kernel| kernel_symbol(entry, kernel));
    let on_host = MathFn::ALL.iter().filter(|function| function.runs_on_host());
    let math = on_host.flat_map(|function| [Type::F32, Type::F64, Type::I64].map(|ty| function.c_name(ty)));
    Namer::new(Language::Cuda, own.into_iter().chain(kernels).chain(math))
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
pub fn other_spelling(shape: &Shape) -> Option<(Type, &'static str)> {
    match shape.as_pointer().filter(|it| !matches!(it.reach, Reach::Rows(_)))?.to {
        Shape::Number(ty @ Type::I8) => Some((ty, "char")),
        Shape::Number(ty @ Type::I64) => Some((ty, "loopc_long")),
        Shape::Number(ty @ Type::U64) => Some((ty, "loopc_unsigned_long")),
        _ => None,
    }
}

/// Whether a caller has its own type for a value of this shape.
pub fn is_mirrored(shape: &Shape) -> bool {
    matches!(shape, Shape::Record(_) | Shape::Complex(_) | Shape::Half)
}

/// Whether the header wraps the launcher in a macro of its name.
pub fn has_wrapper(entry: &Entry) -> bool {
    entry.signature.params.iter().any(|param| other_spelling(&param.shape).is_some() || is_mirrored(&param.shape))
}
