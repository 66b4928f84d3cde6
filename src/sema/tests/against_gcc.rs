//! Runs programs in the interpreter and as gcc builds them, and compares every array.

use super::{Random, files_in, function};
use crate::ir::{Argument, Expr, Function, Hooks, Type, Value, VarId, interpret};
use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

/// The words of a `// case:` line.
type Case<'a> = HashMap<&'a str, &'a str>;

fn scalar(function: &Function, case: &Case, param: VarId) -> Value {
    let (text, ty) = (case[&*function.vars[param].name], function.vars[param].ty);
    if ty.is_float() { Value::float(ty, text.parse().unwrap()) } else { Value::int(ty, text.parse().unwrap()) }
}

fn length(function: &Function, case: &Case, array: VarId) -> usize {
    let mut length =
        Expr::product(Type::I64, function.vars[array].extents.iter().map(|extent| extent.widened().greatest(0)));
    length.rewrite(&mut |node| {
        *node = match node.clone() {
            Expr::Var(param, _) => Expr::Const(scalar(function, case, param)),
            Expr::Binary(op, a, b) => Expr::binary(op, *a, *b),
            Expr::Cast(ty, a) => a.cast(ty),
            other => other,
        }
    });
    length.as_int().unwrap() as usize
}

fn random_contents(function: &Function, case: &Case, array: VarId, random: &mut Random) -> Vec<u8> {
    let ty = function.vars[array].ty;
    let usual = if ty.is_float() {
        "-1..1"
    } else if ty == Type::Bool {
        "0..2"
    } else {
        "0..100"
    };
    let range = case.get(&*function.vars[array].name).unwrap_or(&usual);
    let (low, high) = range.trim_start_matches("sorted:").split_once("..").unwrap();
    let (low, high): (i128, i128) = (low.parse().unwrap(), high.parse().unwrap());
    let mut steps: Vec<_> = (0..length(function, case, array)).map(|_| random.below(1 << 32) as i128).collect();
    if range.starts_with("sorted:") {
        steps.sort();
    }
    let bytes = |step: i128| {
        let scaled = (low << 32) + step * (high - low);
        match ty {
            Type::F32 => (scaled as f32 / 2f32.powi(32)).to_le_bytes().to_vec(),
            Type::F64 => (scaled as f64 / 2f64.powi(32)).to_le_bytes().to_vec(),
            _ => (scaled >> 32).to_le_bytes()[..ty.bytes() as usize].to_vec(),
        }
    };
    steps.into_iter().flat_map(bytes).collect()
}

/// The arrays, one after another, as gcc's build leaves them.
fn run_with_gcc(path: &Path, function: &Function, case: &Case, arrays: &[Vec<u8>]) -> Vec<u8> {
    let (mut reads, mut writes, mut arguments) = (String::new(), String::new(), Vec::new());
    for (at, (&param, array)) in function.params.iter().zip(arrays).enumerate() {
        let (variable, size) = (&function.vars[param], array.len());
        reads += &format!("void *a{at} = malloc({size}); fread(a{at}, 1, {size}, stdin);");
        writes += &format!("fwrite(a{at}, 1, {size}, stdout);");
        arguments.push(if variable.is_array() { format!("a{at}") } else { case[&*variable.name].into() });
    }
    let folder = tempfile::tempdir().unwrap();
    let (source, binary, input) =
        (folder.path().join("main.c"), folder.path().join("main"), folder.path().join("input"));
    std::fs::write(&source, format!("int main() {{ {reads} {}({}); {writes} }}", function.name, arguments.join(", ")))
        .unwrap();
    std::fs::write(&input, arrays.concat()).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.args([
        "-std=gnu11",
        "-D_GNU_SOURCE",
        "-w",
        "-ffp-contract=off",
        "-Drsqrtf(x)=(1/sqrtf(x))",
        "-Drsqrt(x)=(1/sqrt(x))",
    ]);
    for header in ["math.h", "stdint.h", "stddef.h", "stdbool.h", "stdlib.h", "stdio.h", "limits.h", "float.h"] {
        gcc.args(["-include", header]);
    }
    let built = gcc.arg("-include").args([path, &source]).arg("-lm").arg("-o").arg(&binary).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let run = Command::new(binary).stdin(std::fs::File::open(input).unwrap()).output().unwrap();
    assert!(run.status.success());
    run.stdout
}

fn are_alike(ty: Type, got: &[u8], wanted: &[u8]) -> bool {
    let read = |bytes: &[u8]| match ty {
        Type::F32 => (f32::from_le_bytes(bytes.try_into().unwrap()).into(), 1e-6),
        _ => (f64::from_le_bytes(bytes.try_into().unwrap()), 1e-14),
    };
    let are_near = || {
        let ((a, tolerance), (b, _)) = (read(got), read(wanted));
        (a.is_nan() && b.is_nan()) || (a != b && (a - b).abs() < tolerance * b.abs().max(1.0))
    };
    got == wanted || (ty.is_float() && are_near())
}

fn check_case(path: &Path, function: &Function, line: &str) {
    let case: Case = line.split_whitespace().map(|word| word.split_once('=').unwrap()).collect();
    let (is_array, mut random) = (|param| function.vars[param].is_array(), Random(1));
    let contents =
        |&param| if is_array(param) { random_contents(function, &case, param, &mut random) } else { Vec::new() };
    let mut arrays: Vec<_> = function.params.iter().map(contents).collect();
    let mut wanted = &run_with_gcc(path, function, &case, &arrays)[..];

    let arguments = function.params.iter().zip(&mut arrays).map(|(&param, bytes)| match is_array(param) {
        true => Argument::Array(bytes),
        false => Argument::Scalar(scalar(function, &case, param)),
    });
    assert_eq!(interpret(function, arguments.collect(), Hooks::default()), Ok(()), "{path:?} with{line}");
    for (&param, array) in function.params.iter().zip(&arrays) {
        let variable = &function.vars[param];
        for (index, got) in array.chunks(variable.ty.bytes() as usize).enumerate() {
            let wanted = wanted.split_off(..got.len()).unwrap();
            let name = &variable.name;
            assert!(
                are_alike(variable.ty, got, wanted),
                "{path:?} with{line}: {name}[{index}] is {got:?}, not {wanted:?}"
            );
        }
    }
}

#[test]
fn the_interpreter_computes_what_gcc_does() {
    for path in files_in("language") {
        let source = std::fs::read_to_string(&path).unwrap();
        let function = function(&path, &source);
        let cases: Vec<_> = source.lines().filter_map(|line| line.strip_prefix("// case:")).collect();
        assert!(!cases.is_empty(), "{path:?} has no case");
        cases.iter().for_each(|line| check_case(&path, &function, line));
    }
}
