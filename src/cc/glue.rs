//! Edits a preprocessed file so that it offers each region to the run-time library, and runs it itself if that declines.
//!
//! The user's lines keep their numbers. At a region stand only the addresses of its locals. The functions that take
//! them apart come last in the file, where all its variables are declared.

use super::cost::is_spread;
use super::hazards::File;
use super::kernels::{Images, runner_name};
use super::passing::Passing;
use super::region::Region;
use super::tools;
use loopc_runtime::offload::INTERFACE;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// What a file with regions has among its data.
pub const MARK: &str = "loopc: kernels follow";

const INLINE: &str = "static __inline__ __attribute__((__always_inline__, __artificial__, __unused__))";

/// They stop at a null pointer, which the original code may never follow.
const HELPERS: [&str; 3] = [
    "char *__loopc_past(char *start, long offset) { return start ? start + offset : start; }",
    "void __loopc_move(void *to, const void *from, unsigned long bytes) { if (to && from) __builtin_memcpy(to, from, bytes); }",
    "char *__loopc_follow(char *place) { char *pointer = 0; __loopc_move(&pointer, place, 8); return pointer; }",
];

pub fn edited(file: &File, regions: &[Region], library: &str) -> String {
    // At one place a region ends before the next starts, and an outer one starts first.
    let mut insertions = Vec::new();
    let mut prototypes = String::new();
    for Region { span, entry, passing, .. } in regions {
        let (name, Passing { copies, addresses, write_back, .. }) = (&entry.name, passing);
        prototypes += &format!(
            "{INLINE} int __loopc_is_worth_{name}(char *const *); static int __loopc_run_{name}(char *const *); "
        );
        // The first list of addresses never leaves the function, so that it costs a small call nothing.
        let call = |function: &str, after: &str| {
            format!(
                "({{ {copies}char *const __loopc_roots[] = {{{addresses}0}}; __loopc_{function}_{name}(__loopc_roots){after}; }})"
            )
        };
        let (is_worth, run) = (call("is_worth", ""), call("run", &format!(" && ({write_back}1)")));
        let start = format!(" {{ if (!(__builtin_expect({is_worth}, 0) && {run})) {{");
        insertions.extend([
            ((file.unit.end_before(*span), 1, u32::MAX - span.end), start),
            ((span.end, 0, 0), " } }".into()),
        ]);
    }
    // The last of the line markers that start the text sets the line again.
    let markers: Vec<_> =
        file.text.split_inclusive('\n').take_while(|line| line.starts_with("# ")).map(str::len).collect();
    insertions.push(((markers.iter().rev().skip(1).sum::<usize>() as u32, 0, 0), prototypes + "\n"));
    insertions.sort();
    let (mut text, mut done) = (String::new(), 0);
    for ((at, ..), inserted) in &insertions {
        text.extend([&file.text[done..*at as usize], inserted]);
        done = *at as usize;
    }
    text.extend([&file.text[done..], "\n# 1 \"<loopc>\" 3\n", INTERFACE]);
    text += "typedef char __loopc_has_the_types_of_x86_64[(char)-1 < 0 && sizeof(long) == 8 && sizeof(long double) == 16 ? 1 : -1];\n";
    text.extend(HELPERS.map(|helper| format!("{INLINE} {helper}\n")));
    text += library;
    text.extend(regions.iter().map(|region| functions(file, region)));
    text
}

/// Defines `__loopc_kernels`. A literal is slow to compile, but the files are gone by the time of `is_optimized_at_link`.
pub fn library(images: &Images, is_optimized_at_link: bool) -> Result<String, String> {
    let mut definitions = String::new();
    let mut image = |name: &str, path: &Path| {
        let bytes = tools::read(path)?;
        definitions += &if is_optimized_at_link {
            format!("static const char {name}[] = \"{MARK}\"\n{};\n", string(&bytes))
        } else {
            let path = string(path.as_os_str().as_bytes());
            let lines =
                format!(".pushsection .rodata.{name}, \"a\"\n{name}: .ascii \"{MARK}\"\n.incbin {path}\n.popsection");
            let declaration = format!("extern const char {name}[] __attribute__((__visibility__(\"hidden\")));");
            format!("__asm__({});\n{declaration}\n", string(lines.as_bytes()))
        };
        Ok::<_, String>(format!("{name} + {}, {}", MARK.len(), bytes.len()))
    };
    let kernels = image("__loopc_image", &images.kernels)?;
    let machine = images.machine.as_deref().map_or(Ok("0, 0".into()), |path| image("__loopc_machine", path))?;
    Ok(format!("{definitions}static struct __loopc_library __loopc_kernels = {{{kernels}, {machine}}};\n"))
}

fn functions(file: &File, Region { span, entry, loops, cost, passing }: &Region) -> String {
    let (name, Passing { reads, parameters, arguments, cells, results, needs_even_rows, .. }) = (&entry.name, passing);
    let logged = loops.iter().filter(|it| is_spread(it)).map(|it| {
        let start = format!("{{\"file\": {}, \"line\": {}", serde_json::Value::from(file.path(it.span)), it.span.line);
        string(start.as_bytes()) + ", "
    });
    let (logged, place) =
        (logged.collect::<String>(), string(format!("{}:{}", file.path(*span), span.line).as_bytes()));
    let (count, cell_count) = (parameters.len(), cells.len());
    let (parameters, cells) =
        ([&parameters[..], &["{0}".into()]].concat().join(", "), [&cells[..], &["{0}".into()]].concat().join(", "));
    let (runner, tests, needs_even_rows) =
        (runner_name(entry), u8::from(entry.fault_word.is_some()), u8::from(*needs_even_rows));
    let estimate = format!("{reads}double __loopc_cpu = 0, __loopc_gpu = 0;\n{}", cost.code);
    format!(
        "static const char *const __loopc_loops_{name}[] = {{{logged}0}};
static const struct __loopc_parameter __loopc_parameters_{name}[] = {{{parameters}}};
static struct __loopc_region __loopc_{name} = {{-1e300, &__loopc_kernels, \"{runner}\", {place}, __loopc_loops_{name},
    __loopc_parameters_{name}, {count}, {cell_count}, {tests}, {needs_even_rows}}};
{INLINE} int __loopc_is_worth_{name}(char *const *__loopc_roots) {{
{estimate}return __loopc_cpu > __loopc_{name}.least_saving && __loopc_cpu - __loopc_gpu > __loopc_{name}.least_saving;
}}
static __attribute__((__noinline__, __cold__)) int __loopc_run_{name}(char *const *__loopc_roots) {{
if (!__loopc_offload_1) return __loopc_{name}.least_saving = 1e300, 0;
{estimate}struct __loopc_argument __loopc_arguments[{count} + 1] = {{{{{{0}}}}}};
const struct __loopc_cell __loopc_cells[] = {{{cells}}};
{arguments}if (!__loopc_offload_1(&__loopc_{name}, __loopc_arguments, __loopc_cells, __loopc_cpu - __loopc_gpu)) return 0;
{results}return 1;
}}
"
    )
}

/// A literal with exactly these bytes.
fn string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for (at, &byte) in bytes.iter().enumerate() {
        if (b' '..=b'~').contains(&byte) && !b"\"\\?".contains(&byte) {
            text.push(byte.into());
        } else {
            text.extend([
                '\\',
                (b'0' + (byte >> 6)).into(),
                (b'0' + (byte >> 3 & 7)).into(),
                (b'0' + (byte & 7)).into(),
            ]);
        }
        text.extend((at % 4096 == 4095).then_some("\"\n\""));
    }
    text + "\""
}
