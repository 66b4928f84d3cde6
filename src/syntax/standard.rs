//! What the standard headers declare, on a 64-bit Linux.
//!
//! These types and constants are not macros here. They lie in a scope outside the file's, so that they need no
//! `#include` and a program may still use their names for its own things.

use crate::ir::Type::{self, *};
use crate::ir::Value;
use std::collections::BTreeMap;
use std::f64::consts;
use std::sync::LazyLock;

pub const PREDEFINED_MACROS: &str = include_str!("predefined.h");

static TYPES: LazyLock<BTreeMap<String, Type>> = LazyLock::new(|| {
    let others = [("bool", Bool), ("size_t", U64), ("ssize_t", I64), ("ptrdiff_t", I64), ("wchar_t", I32)];
    let more = [("float_t", F32), ("double_t", F64), ("ushort", U16), ("uint", U32), ("ulong", U64)];
    let sized = sized_integers().map(|(stem, ty)| (format!("{stem}_t"), ty));
    others.into_iter().chain(more).map(|(name, ty)| (name.into(), ty)).chain(sized).collect()
});

/// The types of `<stdint.h>`, without their `_t`.
fn sized_integers() -> impl Iterator<Item = (String, Type)> {
    let exact = [("int", I8), ("int", I16), ("int", I32), ("int", I64)];
    let unsigned = [("uint", U8), ("uint", U16), ("uint", U32), ("uint", U64)];
    let families = exact.into_iter().chain(unsigned).flat_map(|(int, ty)| {
        let (bits, widest) = (ty.bits(), if ty.is_signed_integer() { I64 } else { U64 });
        let fast = if bits == 8 { ty } else { widest };
        [(format!("{int}{bits}"), ty), (format!("{int}_least{bits}"), ty), (format!("{int}_fast{bits}"), fast)]
    });
    let widest = [("intptr", I64), ("intmax", I64), ("uintptr", U64), ("uintmax", U64)];
    families.chain(widest.map(|(stem, ty)| (stem.into(), ty)))
}

#[derive(Clone, Copy)]
pub struct Constant {
    pub value: Value,
    pub header: &'static str,
}

static CONSTANTS: LazyLock<BTreeMap<String, Constant>> = LazyLock::new(|| {
    let mut constants = BTreeMap::new();
    let mut add = |header, name: String, value| constants.insert(name, Constant { value, header });

    let plain = [("CHAR", I8), ("SCHAR", I8), ("SHRT", I16), ("INT", I32), ("LONG", I64), ("LLONG", I64)];
    let unsigned = [("UCHAR", U8), ("USHRT", U16), ("UINT", U32), ("ULONG", U64), ("ULLONG", U64)];
    let of_limits = plain.into_iter().chain(unsigned).map(|(stem, ty)| ("limits.h", stem.into(), ty));
    let sized = sized_integers().chain([("size".into(), U64), ("ptrdiff".into(), I64)]);
    for (header, stem, ty) in of_limits.chain(sized.map(|(stem, ty)| ("stdint.h", stem.to_uppercase(), ty))) {
        add(header, format!("{stem}_MAX"), Value::int(ty.promoted(), ty.range().1));
        if ty.is_signed_integer() {
            add(header, format!("{stem}_MIN"), Value::int(ty.promoted(), ty.range().0));
        }
    }
    for &(header, name, ty, value) in OTHER_CONSTANTS {
        add(header, name.into(), Value::float(ty, value));
    }
    constants
});

const OTHER_CONSTANTS: &[(&str, &str, Type, f64)] = &[
    ("stdbool.h", "true", I32, 1.0),
    ("stdbool.h", "false", I32, 0.0),
    ("stdlib.h", "RAND_MAX", I32, i32::MAX as f64),
    ("stdlib.h", "EXIT_SUCCESS", I32, 0.0),
    ("stdlib.h", "EXIT_FAILURE", I32, 1.0),
    ("limits.h", "CHAR_BIT", I32, 8.0),
    ("float.h", "FLT_RADIX", I32, 2.0),
    ("float.h", "FLT_ROUNDS", I32, 1.0),
    ("float.h", "FLT_EVAL_METHOD", I32, 0.0),
    ("float.h", "DECIMAL_DIG", I32, 21.0),
    ("float.h", "FLT_MAX", F32, f32::MAX as f64),
    ("float.h", "FLT_MIN", F32, f32::MIN_POSITIVE as f64),
    ("float.h", "FLT_TRUE_MIN", F32, f32::from_bits(1) as f64),
    ("float.h", "FLT_EPSILON", F32, f32::EPSILON as f64),
    ("float.h", "FLT_DIG", I32, 6.0),
    ("float.h", "FLT_DECIMAL_DIG", I32, 9.0),
    ("float.h", "FLT_MANT_DIG", I32, 24.0),
    ("float.h", "FLT_MIN_EXP", I32, -125.0),
    ("float.h", "FLT_MAX_EXP", I32, 128.0),
    ("float.h", "FLT_MIN_10_EXP", I32, -37.0),
    ("float.h", "FLT_MAX_10_EXP", I32, 38.0),
    ("float.h", "DBL_MAX", F64, f64::MAX),
    ("float.h", "DBL_MIN", F64, f64::MIN_POSITIVE),
    ("float.h", "DBL_TRUE_MIN", F64, f64::from_bits(1)),
    ("float.h", "DBL_EPSILON", F64, f64::EPSILON),
    ("float.h", "DBL_DIG", I32, 15.0),
    ("float.h", "DBL_DECIMAL_DIG", I32, 17.0),
    ("float.h", "DBL_MANT_DIG", I32, 53.0),
    ("float.h", "DBL_MIN_EXP", I32, -1021.0),
    ("float.h", "DBL_MAX_EXP", I32, 1024.0),
    ("float.h", "DBL_MIN_10_EXP", I32, -307.0),
    ("float.h", "DBL_MAX_10_EXP", I32, 308.0),
    ("math.h", "INFINITY", F32, f64::INFINITY),
    ("math.h", "HUGE_VALF", F32, f64::INFINITY),
    ("math.h", "HUGE_VAL", F64, f64::INFINITY),
    ("math.h", "NAN", F32, f64::NAN),
    ("math.h", "FP_NAN", I32, 0.0),
    ("math.h", "FP_INFINITE", I32, 1.0),
    ("math.h", "FP_ZERO", I32, 2.0),
    ("math.h", "FP_SUBNORMAL", I32, 3.0),
    ("math.h", "FP_NORMAL", I32, 4.0),
    ("math.h", "M_E", F64, consts::E),
    ("math.h", "M_LOG2E", F64, consts::LOG2_E),
    ("math.h", "M_LOG10E", F64, consts::LOG10_E),
    ("math.h", "M_LN2", F64, consts::LN_2),
    ("math.h", "M_LN10", F64, consts::LN_10),
    ("math.h", "M_PI", F64, consts::PI),
    ("math.h", "M_PI_2", F64, consts::FRAC_PI_2),
    ("math.h", "M_PI_4", F64, consts::FRAC_PI_4),
    ("math.h", "M_1_PI", F64, consts::FRAC_1_PI),
    ("math.h", "M_2_PI", F64, consts::FRAC_2_PI),
    ("math.h", "M_2_SQRTPI", F64, consts::FRAC_2_SQRT_PI),
    ("math.h", "M_SQRT2", F64, consts::SQRT_2),
    ("math.h", "M_SQRT1_2", F64, consts::FRAC_1_SQRT_2),
];

pub fn type_named(name: &str) -> Option<Type> {
    TYPES.get(name).copied()
}

/// The standard types that a program can name, and do little else with, and their sizes.
pub fn foreign_type(name: &str) -> Option<(&'static str, u32)> {
    Some(match name {
        "FILE" => ("FILE", 216),
        "va_list" | "__builtin_va_list" => ("va_list", 24),
        "__int128_t" | "__uint128_t" => ("__int128", 16),
        _ => return None,
    })
}

pub fn constant(name: &str) -> Option<Constant> {
    CONSTANTS.get(name).copied()
}

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    TYPES.keys().chain(CONSTANTS.keys()).map(String::as_str)
}

/// For a header that needs no file, the macros that exist only once it is included.
pub fn header(name: &str) -> Option<&'static str> {
    const OF_C: &str = "ctype errno fenv float inttypes limits locale math setjmp signal stdarg \
        stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string threads uchar wchar wctype";
    const OF_SYSTEMS: &str = "alloca dirent dlfcn fcntl getopt immintrin libgen malloc memory mpi omp openacc \
        pthread sched strings unistd";
    let stem = name.strip_suffix(".h")?;
    match stem {
        "assert" => Some("#define static_assert _Static_assert\n#ifdef NDEBUG\n#define assert(test) ((void)0)\n#endif"),
        "sys/param" => Some("#define MIN(a, b) ((a) < (b) ? (a) : (b))\n#define MAX(a, b) ((a) > (b) ? (a) : (b))"),
        "complex" => Some("#define complex _Complex\n#define _Complex_I 1.0iF\n#define I _Complex_I"),
        "stdalign" => Some("#define alignas _Alignas\n#define alignof _Alignof"),
        "time" | "sys/time" => Some(
            "#ifndef __clock_t_defined\n#define __clock_t_defined\n#define CLOCKS_PER_SEC 1000000L\n#define CLOCK_REALTIME 0\n\
             #define CLOCK_MONOTONIC 1\ntypedef long clock_t, time_t;\n\
             struct timespec { long tv_sec, tv_nsec; };\nstruct timeval { long tv_sec, tv_usec; };\n#endif",
        ),
        "iso646" => Some(
            "#define and &&\n#define or ||\n#define not !\n#define not_eq !=\n#define compl ~\n#define xor ^\n\
             #define bitand &\n#define bitor |\n#define and_eq &=\n#define or_eq |=\n#define xor_eq ^=",
        ),
        _ => (stem.starts_with("sys/") || OF_C.split(' ').chain(OF_SYSTEMS.split(' ')).any(|known| known == stem))
            .then_some(""),
    }
}
