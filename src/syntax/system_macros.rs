//! The macros that gcc and its C library define on x86-64 Linux, so that `#if` takes the branch that gcc takes.
//!
//! `scripts/system-macros.py` writes the table. An entry is `HEADER ...: NAME NAME=VALUE ...;`.

/// What stands for a header in the entries of the macros that need none.
pub const ALWAYS: &str = "always";

/// Words of gcc's preprocessor that count as defined, though it lists no definitions.
const BUILT_IN: &str = "__has_include __has_include_next __has_attribute __has_c_attribute __has_cpp_attribute \
    __has_builtin _Pragma __DATE__ __TIME__ __TIMESTAMP__ __BASE_FILE__ __FILE_NAME__ __INCLUDE_LEVEL__";

/// The macros of a header, such as `stdio`, each with its value if that is a whole number.
pub fn of(header: &str) -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    let entries = include_str!("system_macros.txt").split(';').filter_map(|entry| entry.split_once(':'));
    let own = entries.filter(move |(headers, _)| headers.split_ascii_whitespace().any(|it| it == header));
    let words = own.map(|entry| entry.1).chain((header == ALWAYS).then_some(BUILT_IN));
    words
        .flat_map(str::split_ascii_whitespace)
        .map(|word| word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))))
}
