//! Encodings, headers, `-D`, and `--function` on a whole C program.

use super::{Reading, function, read, read_file};
use crate::diagnostics::Sources;
use crate::ir::{Axis, Dim, Level};
use crate::options::SourceOptions;

const PLAIN: &str = "// café\n#define STEP \\\n    2\nvoid f(int n, int A[n]) {\n    A[0] = STEP * __LINE__;\n}\n";

#[test]
fn every_encoding_gives_the_same_code() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let windows = format!("\u{FEFF}{}", PLAIN.replace('\n', "\r\n"));
    let variants = [
        ("CRLF and a byte order mark", windows.clone().into_bytes()),
        ("CR", PLAIN.replace('\n', "\r").into_bytes()),
        ("UTF-16LE", utf16(&windows, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&windows, u16::to_be_bytes)),
        ("Latin-1 in a comment", PLAIN.chars().map(|c| c as u8).collect()),
        ("tabs and form feeds", PLAIN.replace("    ", "\t\x0C").into_bytes()),
        ("space after a backslash", PLAIN.replace('\\', "\\ ").into_bytes()),
        ("no last newline", PLAIN.trim_end().into()),
        ("a comment last", format!("{PLAIN}// end").into_bytes()),
        ("an old end-of-file mark", format!("{PLAIN}\x1A").into_bytes()),
    ];
    let expected = read(PLAIN);
    assert!(expected.ir.as_ref().unwrap().contains("A[0] = 10;"));
    for (name, bytes) in variants {
        assert_eq!(read(bytes), expected, "{name}");
    }
}

#[test]
fn pasted_characters_are_named() {
    read(b"void f(int\xA0n) {}").assert_refused("save the file as UTF-8");
    read(b"i\0n\0t\0").assert_refused("with a byte order mark");
    read("void f(int\u{A0}n) {}").assert_refused("non-breaking space");
    read("const int c = ‘a’;").assert_refused("typographic single quote");
    read("\u{A0}#define N 1\nvoid f() {}").assert_refused("U+00A0");
    let binary = read(b"\x7FELF\x02\x01\x1B[2J");
    binary.assert_refused("text file");
    assert!(!binary.diagnostics.contains('\x1B'));
}

/// Writes the files to a folder, and reads the first with `include` as an `-I` folder.
fn read_project(files: &[(&str, &str)], function: Option<&str>, defines: &[&str]) -> Reading {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path().join("mes données");
    for (name, text) in files {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), text).unwrap();
    }
    let options = SourceOptions {
        functions: function.map(String::from).into_iter().collect(),
        other_files: Vec::new(),
        include_dirs: vec![folder.join("include")],
        defines: defines.iter().map(|&define| define.into()).collect(),
    };
    read_file(&folder.join(files[0].0), files[0].1.as_bytes(), &options)
}

#[test]
fn headers_are_found_beside_their_includer_and_then_in_the_folders() {
    let files = [
        ("f.lp", "#include \"a.h\"\n#define B <b.h>\n#include B\n#include \"./a.h\"\nvoid f(int A[a][b][c]) {}"),
        ("a.h", "#pragma once\nenum { a = 1 };"),
        ("b.h", "#error the wrong b.h"),
        ("c.h", "#error the wrong c.h"),
        ("include/a.h", "#error the wrong a.h"),
        ("include/b.h", "#include \"c.h\"\n#include \"math.h\"\nenum { b = 2 };"),
        ("include/c.h", "enum { c = 3 };"),
    ];
    assert!(read_project(&files, None, &[]).accepted().contains("A[1][2][3]"));
    read_project(&[("f.lp", "#include <b.h>"), ("include/b.h", "\nconst int b = c;")], None, &[])
        .assert_refused("b.h:2:15");
    read_project(&[("f.lp", "#include \"include\""), ("include/b.h", "")], None, &[]).assert_refused("cannot find");
}

#[test]
fn the_files_that_were_read_are_listed_once() {
    let folder = tempfile::tempdir().unwrap();
    let (main, header) = (folder.path().join("f.lp"), folder.path().join("a.h"));
    std::fs::write(&header, "").unwrap();
    let mut sources = Sources::default();
    let id = sources.add(&main, "#include \"a.h\"\n#include \"a.h\"\n#include <math.h>\nvoid f() {}");
    crate::sema::read(&mut sources, &[id], &SourceOptions::default()).unwrap();
    assert_eq!(sources.paths().collect::<Vec<_>>(), [&main, &header]);
}

#[test]
fn macros_come_from_the_command_line() {
    let file = [("f.lp", "void f(int A[ON][N][TWICE(4)][EMPTY 5]) {}")];
    assert!(read_project(&file, None, &["ON", "N=2+1", "TWICE(x)=2*x", "EMPTY="]).accepted().contains("A[1][3][8][5]"));
    read_project(&file, None, &["3=4"]).assert_refused("<command line>");
}

const SUITE_HEADER: &str = r#"
#ifndef SUITE_H
#define SUITE_H
#include <sys/time.h>
#ifndef ROWS
#  define ROWS 20
#endif
#define REAL float
#define LITERAL(x) x##f
#define GRID(name, rows) name[rows + 0][rows + 0]
typedef struct timer { struct timeval start; enum { IDLE, BUSY } state; } timer;
extern void *suite_alloc(unsigned long long count, int size) __attribute__((malloc));
extern double suite_times[2], (*suite_clock)(void);
#endif
"#;

const SUITE_PROGRAM: &str = r#"
#include <stdio.h>
#include <unistd.h>
#include <gsl/gsl_rng.h>
#include <suite.h>
int n = 7;
static union { long double wide; char *text; } scratch = {.wide = 1.0L};
static int old_style(a, b) int a; char **b; { goto end; end: return a; }
static void show(int n, REAL GRID(A, ROWS), timer *température) { fprintf(stderr, "}%d\n", température->state); }
static const REAL DAMPING = LITERAL(0.5);
static __inline__ __attribute__((always_inline)) REAL damp(REAL x) { return DAMPING * x; }
static void kernel_relax(int n, REAL GRID(A, ROWS))
{
  int i, j;
#pragma scop
  for (i = n - 1; i >= 0; i--)
    #pragma omp parallel for private(j)
    for (j = 0; j < n; j++)
      A[i][j] = damp(A[i][j]);
#pragma endscop
}
int main(int argc, char **argv) {
  REAL (*A)[ROWS][ROWS] = suite_alloc(ROWS * ROWS, sizeof(REAL));
  kernel_relax(n, *A);
  return ({ __asm__ volatile(""); 0; });
}
"#;

#[test]
fn one_function_of_a_whole_program_is_compiled() {
    let files = [("relax.c", SUITE_PROGRAM), ("include/suite.h", SUITE_HEADER)];
    let reading = read_project(&files, Some("kernel_relax"), &["ROWS=9"]);
    assert_eq!(reading.diagnostics.matches("warning").count(), 1);
    assert!(reading.diagnostics.contains("skipping the header `gsl/gsl_rng.h`"));
    let by_hand = "void kernel_relax(int n, float A[9][9]) { int i, j;
        for (i = n - 1; i >= 0; i--) for (j = 0; j < n; j++) A[i][j] = 0.5f * A[i][j]; }";
    assert_eq!(reading.accepted(), read(by_hand).accepted());

    read_project(&files, Some("kernel_relx"), &[]).assert_refused("did you mean `kernel_relax`?");
    assert!(read_project(&files, Some("damp"), &[]).accepted().contains("result[0] = "));
    read_project(&files, None, &[]).assert_refused("cannot find the header");
    read_project(&[("f.c", "void g() { {\n}\nvoid f() {}")], Some("f"), &[]).assert_refused("never closed");
}

#[test]
fn a_program_may_reuse_standard_names() {
    let source = "typedef enum { false, true } bool; typedef float uint8_t; static const float M_PI = 3;
        static int round(int x) { return x + 1; }
        #define INT_MAX 5
        void f(bool y1, uint8_t A[INT_MAX]) { A[round(true)] = M_PI; }";
    assert_eq!(read(source).accepted(), read("void f(unsigned y1, float A[5]) { A[2] = 3; }").accepted());
}

#[test]
fn assert_is_silent_under_ndebug() {
    let reading = read("#define NDEBUG\n#include <assert.h>\nvoid f(int n) { assert(n++ && \"positive\"); }");
    assert_eq!(reading.diagnostics, "");
    assert!(!reading.accepted().contains("+ 1"));
}

#[test]
fn loops_are_listed_once_each_in_source_order() {
    let source = "static void g(int n) { while (n > 0) n--; }
        static void unused(int n) { while (n > 0) n--; }
        #define BOTH for (int a = 0; a < n; a++) _Pragma(\"loopc serial\") for (int b = 0; b < n; b++)
        void f(int n) {
        #pragma loopc block.y
        #pragma unroll
            for (int k = 0, i = 0; i < n; k += 2, i++) { g(i); g(k); }
            BOTH do {} while (0);
            for (int j = n; j--;) do n--; while (n);
        }";
    let function = function("f.lp".as_ref(), source);
    let loops: Vec<_> = function.loops.iter().map(|listed| (&*listed.name, listed.span.line, listed.axis)).collect();
    let (block_y, serial) = (Some(Axis::Grid(Level::Block, Dim::Y)), Some(Axis::Serial));
    assert_eq!(
        loops,
        [("while", 1, None), ("i", 7, block_y), ("a", 8, None), ("b", 8, serial), ("j", 9, None), ("do", 9, None)]
    );
}

#[test]
fn a_condition_on_a_system_macro_of_unknown_value_is_refused() {
    read("#if __FLT_MAX__\n#endif\nvoid f() {}").assert_refused("gcc defines `__FLT_MAX__`");
    read("#include <stdio.h>\n#if stdin > 1000\n#endif\nvoid f() {}").assert_refused("`stdin`");
    read("#if CLOCKS_PER_SEC > 1000\n#error\n#endif\nvoid f() {}").accepted();
}
