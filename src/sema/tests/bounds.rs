//! Each limit: an input that is close to it compiles, and one that is past it gets a short error.

use super::{read, read_file};
use crate::limits::{self, Limit};
use crate::options::SourceOptions;

fn in_function(body: &str) -> String {
    format!("void f(int n, int A[n]) {{ {body} }}")
}

#[track_caller]
fn assert_exceeds(limit: Limit, source: &str) {
    let reading = read(source);
    reading.assert_refused(&format!("exceeds the limit of {} ", limit.most));
    assert!(reading.diagnostics.len() < 1000, "{}", reading.diagnostics);
}

/// `program` makes a source in which the limited thing occurs about this many times.
#[track_caller]
fn assert_bounds(limit: Limit, program: impl Fn(usize) -> String) {
    read(program(limit.most - 8)).accepted();
    assert_exceeds(limit, &program(limit.most + 1));
    assert_exceeds(limit, &program(limit.most * 10));
}

fn numbered(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

#[test]
fn source_size() {
    let padded = |bytes: usize| format!("void f() {{}}/*{}*/", " ".repeat(bytes - 15));
    read(padded(limits::SOURCE_BYTES.most)).accepted();
    assert_exceeds(limits::SOURCE_BYTES, &padded(limits::SOURCE_BYTES.most + 1));
}

#[test]
fn name_length() {
    assert_bounds(limits::NAME_BYTES, |length| in_function(&format!("int {};", "x".repeat(length))));
    let doubling = "#define JOIN(a) a##a\n#define TWICE(a) JOIN(a)\n";
    assert_exceeds(limits::NAME_BYTES, &format!("{doubling}{}x{}", "TWICE(".repeat(60), ")".repeat(60)));
}

#[test]
fn brackets() {
    for (open, middle, close) in [("(", "n", ")"), ("A[", "n", "]"), ("abs(", "n", ")")] {
        let nest = |depth| in_function(&format!("n = {}{middle}{};", open.repeat(depth), close.repeat(depth)));
        assert_bounds(limits::BRACKET_DEPTH, nest);
    }
    assert_bounds(limits::BRACKET_DEPTH, |depth| in_function(&("{".repeat(depth) + &"}".repeat(depth))));
}

#[test]
fn chains_of_operators_and_statements() {
    for link in ["n + ", "n = ", "- ", "(char)", "n ? 1 : ", "n, ", "n && ", "if (n) ", "if (n) n++; else "] {
        let chain = |length| in_function(&format!("{}A[0]++;", link.repeat(length)));
        assert_bounds(limits::TREE_DEPTH, chain);
    }
    assert_bounds(limits::TREE_DEPTH, |depth| in_function(&("if (n) here: ".repeat(depth.div_ceil(2)) + "A[0]++;")));
    assert_bounds(limits::TREE_DEPTH, |cases| {
        in_function(&format!("switch (n) {{ {} }}", numbered(cases, |at| format!("case {at}: A[0]++;"))))
    });
}

#[test]
fn depth_adds_up_over_helpers() {
    let negations = "- ".repeat(limits::TREE_DEPTH.most / 2);
    let helpers = format!("int g(int x) {{ return {negations}x; }} int h(int x) {{ return {negations}g(x); }}");
    assert_exceeds(limits::TREE_DEPTH, &(helpers + &in_function("n = h(n);")));
}

#[test]
fn loops() {
    assert_bounds(limits::LOOP_DEPTH, |depth| in_function(&("for (int i = 0; i < n; i++)".repeat(depth) + "A[i]++;")));
}

#[test]
fn dimensions() {
    assert_bounds(limits::DIMENSIONS, |rank| in_function(&format!("int t{};", "[1]".repeat(rank))));
}

#[test]
fn parameters() {
    assert_bounds(limits::PARAMETERS, |count| {
        format!("void f({}int n) {{}}", numbered(count, |at| format!("int p{at}, ")))
    });
}

#[test]
fn helpers() {
    let chain = |length: usize, calls: &str| {
        let helper =
            |at: usize| format!("int g{}(int x) {{ return {}; }}", at + 1, calls.replace('g', &format!("g{at}")));
        format!("int g0(int x) {{ return x; }} {}", numbered(length, helper))
            + &in_function(&format!("n = g{length}(n);"))
    };
    assert_bounds(limits::CALL_DEPTH, |length| chain(length, "g(x + 1)"));
    assert_exceeds(limits::OPERATIONS, &chain(60, "g(x) + g(x)"));
}

#[test]
fn operations() {
    assert_exceeds(limits::OPERATIONS, &in_function(&";".repeat(limits::OPERATIONS.most)));
}

#[test]
fn tables() {
    let table = |length| format!("static const char T[{length}] = {{1}};") + &in_function("");
    assert_bounds(limits::INITIALIZED_ELEMENTS, table);
}

#[test]
fn macros() {
    let nest = |depth| {
        "#define SAME(x) x\n".to_owned() + &in_function(&format!("{}n{};", "SAME(".repeat(depth), ")".repeat(depth)))
    };
    read(nest(limits::MACRO_DEPTH.most)).accepted();
    assert_exceeds(limits::MACRO_DEPTH, &nest(limits::MACRO_DEPTH.most + 1));

    let doubling = numbered(60, |at| format!("#define M{} M{at} M{at}\n", at + 1));
    assert_exceeds(limits::TOKENS, &format!("#define M0 \"{}\"\n{doubling}M60", "x".repeat(4000)));
}

#[test]
fn includes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("endless.lp");
    let source = "#include \"endless.lp\"\n#include \"endless.lp\"\n";
    std::fs::write(&path, source).unwrap();
    read_file(&path, source.as_bytes(), &SourceOptions::default()).assert_refused("200 levels of nested `#include`");
    assert_exceeds(limits::INCLUDES, &"#include <math.h>\n".repeat(limits::INCLUDES.most + 1));
}

#[test]
fn errors_stop_at_twenty() {
    let reading = read(in_function(&numbered(1000, |at| format!("missing{at}++;\n"))));
    reading.assert_refused("stopping after 20 errors");
    assert_eq!(reading.diagnostics.matches("is not declared").count(), 20);
}

#[test]
fn a_huge_line_is_cut_down_to_its_labels() {
    let padding = "/* é */ ".repeat(20_000);
    let reading = read(in_function(&format!("{padding} int twin; {padding} int twin; {padding}")));
    reading.assert_refused("test.lp:1:320043");
    assert_eq!(reading.diagnostics.matches("int twin;").count(), 2);
    assert!(reading.diagnostics.len() < 1000, "{}", reading.diagnostics);
    assert!(read(format!("#error {}", "word ".repeat(10_000))).diagnostics.len() < 1000);
}
