//! The interpreter's faults and hooks, and the verifier.

use crate::ir::{self, Argument, Event, Expr, Fault, For, Function, Hooks, Label, LoopId, Stmt, Type, Unroll, Value};
use std::sync::atomic::AtomicBool;

fn function(body: &str) -> Function {
    super::function("f.lp".as_ref(), &format!("void f(int n, unsigned char A[][2]) {{\n{body}\n}}"))
}

fn run(function: &Function, n: i32, bytes: &mut [u8]) -> Result<(), Fault> {
    run_with(function, n, bytes, Hooks::default())
}

fn run_with<'a>(function: &Function, n: i32, bytes: &'a mut [u8], hooks: Hooks<'a>) -> Result<(), Fault> {
    ir::interpret(function, vec![Argument::Scalar(Value::int(Type::I32, n.into())), Argument::Array(bytes)], hooks)
}

#[test]
fn an_access_out_of_range_is_skipped_and_the_first_is_reported() {
    let function = function("A[0][0] = 5 + A[0][n];\nA[n][0] = 9;\nA[1][1] = 7;");
    let mut bytes = [1; 4];
    let fault = run(&function, 2, &mut bytes).unwrap_err();
    assert!(matches!(fault, Fault::OutOfRange { dimension: 1, subscript: 2, extent: 2, .. }), "{fault:?}");
    assert_eq!(fault.diagnostic(&function).message, "a subscript of `A` on line 2 is out of range");
    assert_eq!(bytes, [5, 1, 1, 7]);
}

#[test]
fn subscripts_do_not_wrap_at_32_bits() {
    let fault = run(&function("A[n * n][0] = 1;"), 1 << 16, &mut [0; 2]);
    assert!(matches!(fault, Err(Fault::OutOfRange { subscript: 0x1_0000_0000, .. })), "{fault:?}");
}

#[test]
fn division_by_zero_stops_the_run() {
    let fault = run(&function("for (;;)\nA[0][0] = 1 % n;"), 0, &mut [0; 2]);
    assert!(matches!(fault, Err(Fault::DivisionByZero(span)) if span.line == 3), "{fault:?}");
}

#[test]
fn arrays_that_do_not_fit_are_refused() {
    assert!(matches!(run(&function("double t[n][n][n];"), i32::MAX, &mut []), Err(Fault::Refused(_))));
    let sized = super::function("f.lp".as_ref(), "void f(int n, short A[n]) {}");
    assert_eq!(run(&sized, 2, &mut [0; 4]), Ok(()));
    assert!(matches!(run(&sized, 3, &mut [0; 4]), Err(Fault::Refused(_))));
}

#[test]
fn an_endless_loop_can_be_interrupted() {
    let flag = AtomicBool::new(true);
    let hooks = Hooks { interrupt: Some(&flag), observer: None };
    assert_eq!(run_with(&function("for (;;);"), 0, &mut [], hooks), Err(Fault::Interrupted));
}

#[test]
fn an_observer_sees_iterations_and_accesses() {
    let function = function("while (A[1][0]) A[1][0] = n;");
    let (n, array, id) = (function.params[0], function.params[1], LoopId(0));
    let mut events = Vec::new();
    let hooks = Hooks { interrupt: None, observer: Some(&mut |event| events.push(event)) };
    run_with(&function, 0, &mut [1; 4], hooks).unwrap();
    use Event::*;
    assert_eq!(
        events,
        [EnterLoop(id), Read(array, 2), Iteration(id), Read(n, 0), Write(array, 2), Read(array, 2), LeaveLoop(id)]
    );
}

/// `for (unsigned char i = n; i >= 0; i -= 2) A[i][0] = 1;`, whose counter would wrap in C.
fn counted_down() -> Function {
    let mut function = function("");
    let (n, array) = (function.vars.read(function.params[0]), function.params[1]);
    let counter = function.vars.scalar("i", Type::U8);
    let cell = function.vars.element(array, vec![function.vars.read(counter), Expr::i32(0)]);
    let (start, limit, step) = (n.cast(Type::U8), Expr::i32(0), Expr::i32(2));
    let (unroll, body) = (Unroll::Default, vec![Stmt::Store(cell, Expr::int(Type::U8, 1))]);
    let counted = For { source: None, counter, start, limit, step, descending: true, inclusive: true, unroll, body };
    function.body.push(Stmt::For(Box::new(counted)));
    function
}

#[test]
fn a_counted_loop_runs_over_mathematical_integers() {
    let (function, mut bytes) = (counted_down(), [0; 6]);
    assert_eq!(ir::verify(&function), Ok(()));
    assert_eq!(run(&function, 2, &mut bytes), Ok(()));
    assert_eq!(bytes, [1, 0, 0, 0, 1, 0]);
}

#[test]
fn the_verifier_names_each_broken_rule() {
    let mut valid = counted_down();
    let (n, array, counter) = (valid.params[0], valid.params[1], valid.body[0].target().unwrap());
    let undeclared = valid.vars.scalar("x", Type::I32);
    let mixed = Expr::Binary(ir::BinaryOp::Lt, Box::new(Expr::i32(1)), Box::new(Expr::int(Type::I64, 1)));
    let faults = [
        (Stmt::Assign(n, Expr::i32(0)), "is a parameter"),
        (Stmt::Assign(undeclared, Expr::i32(0)), "does not exist"),
        (Stmt::Assign(counter, Expr::int(Type::U8, 0)), "changes it or its range"),
        (Stmt::Store(valid.vars.element(array, vec![Expr::i32(0)]), Expr::int(Type::U8, 0)), "wrong rank"),
        (Stmt::If(Expr::i32(1), Vec::new(), Vec::new()), "types do not fit"),
        (Stmt::If(mixed, Vec::new(), Vec::new()), "types do not fit"),
        (Stmt::Exit(Label(9)), "lies outside"),
    ];
    for (stmt, fault) in faults {
        let mut broken = valid.clone();
        broken.body[0].blocks_mut().next().unwrap().push(stmt);
        assert!(ir::verify(&broken).unwrap_err().contains(fault), "{fault}");
    }
}
