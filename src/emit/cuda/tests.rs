//! Modules that no source program would give, printed and run in the emulator.

use crate::emit::samples::true_conditions;
use crate::exec::{Argument, Array, Device, Executable, Job, evaluate, run_serially};
use crate::gpu::*;
use crate::ir::*;
use loopc_runtime::Error;

/// An entry point whose first parameter is an array of `long long`.
struct Sample {
    entry: Entry,
    out: VarId,
    length: usize,
}

impl Sample {
    fn new(length: usize) -> Self {
        let mut vars = Variables::default();
        let out = vars.array("out", Type::I64, vec![Expr::i32(length as i32)], Storage::Parameter { is_const: false });
        let params = vec![Param {
            var: out,
            array: Some(ArrayParam {
                shape: Vec::new(),
                is_written: true,
                used_rows: Vec::new(),
                needs_copy: Expr::bool(false),
                traffic: None,
            }),
        }];
        let (name, span, kernels, plan) = ("sample".into(), Default::default(), Vec::new(), Vec::new());
        let entry = Entry {
            name,
            span,
            params,
            signature: Default::default(),
            vars,
            kernels,
            plan,
            fault_word: None,
            is_unchecked: false,
        };
        Self { entry, out, length }
    }

    fn cell(&self, index: usize) -> Access {
        self.entry.vars.element(self.out, vec![Expr::i32(index as i32)])
    }

    fn store(&self, index: usize, value: Expr) -> Stmt {
        Stmt::Store(self.cell(index), value.cast(Type::I64))
    }

    /// A launch of one thread. Each argument is a parameter of the kernel with its value.
    fn launch(&mut self, mut arguments: Vec<(VarId, Expr)>, body: Block) -> HostStmt {
        arguments.push(self.pointer(self.out));
        let (params, arguments) =
            arguments.into_iter().map(|(var, value)| (KernelParam { var, is_written: true }, value)).unzip();
        let (kernel, one) = (self.entry.kernels.len(), [1, 1, 1].map(Expr::size));
        let (name, summary) = (format!("kernel{kernel}"), String::new());
        self.entry.kernels.push(Kernel {
            name,
            summary,
            params,
            max_threads: 1,
            min_blocks: None,
            may_alias: false,
            body,
        });
        HostStmt::Launch(Box::new(Launch {
            kernel,
            grid: one.clone(),
            block: one,
            arguments,
            busy_threads: Expr::size(1),
            candidates: Vec::new(),
        }))
    }

    fn pointer(&self, array: VarId) -> (VarId, Expr) {
        (array, Expr::Address(self.entry.vars.element(array, Vec::new())))
    }

    fn arguments(&self) -> [Argument; 1] {
        [Argument::Array(Array::zeros(Type::I64, vec![self.length]).unwrap(), self.length as i64)]
    }

    /// What the array holds afterwards. The printed launcher and the plan's interpreter must agree on it.
    fn run(&self, plan: Vec<HostStmt>) -> Result<Vec<i128>, Error> {
        let module = Module { entries: vec![Entry { plan, ..self.entry.clone() }], strict_fp: false };
        let executable = Executable::new(module, "sample.lp");
        let [printed, interpreted] = [Device::Emulator, Device::EmulatedPlan].map(|device| {
            let mut arguments = self.arguments();
            let job = Job::upload(&device, &self.entry, &arguments)?;
            job.run(&executable, 0, &[])?;
            job.download(&mut arguments).map(|()| numbers(&arguments[0]))
        });
        assert_eq!(printed, interpreted);
        printed
    }

    fn run_kernel(&mut self, body: Block) -> Vec<i128> {
        let launch = self.launch(Vec::new(), body);
        self.run(vec![launch]).unwrap_or_else(|error| panic!("{error}"))
    }
}

fn numbers(argument: &Argument) -> Vec<i128> {
    argument.array().unwrap().values().map(|value| value.as_int().unwrap()).collect()
}

/// Whether C leaves the result of this node open, where [`Value`] wraps or masks.
fn is_undefined(node: &Expr) -> bool {
    let value = |expr: &Expr| evaluate(expr, &|_| None);
    let (ty, is_exact) =
        (node.ty(), |exact: Option<Value>| exact.and_then(Value::as_int) == value(node).and_then(Value::as_int));
    match node {
        _ if ty == Type::Size && !matches!(node, Expr::Cast(..)) => false,
        Expr::Binary(BinaryOp::Shl | BinaryOp::Shr, _, count) => {
            !value(count).and_then(Value::as_int).is_some_and(|count| (0..ty.bits().into()).contains(&count))
        }
        Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) if divisor.ty().is_signed_integer() => {
            value(divisor).and_then(Value::as_int) == Some(-1)
        }
        Expr::Binary(..) | Expr::Unary(..) if ty.is_signed_integer() => !is_exact(value(&node.sized())),
        Expr::Math(MathFn::Abs, ..) => value(node).and_then(Value::as_int).is_none_or(|number| number < 0),
        Expr::Cast(_, operand) if operand.ty().is_float() && ty.is_integer() && ty != Type::Bool => {
            !is_exact(value(operand).map(|float| float.cast(Type::Size)))
        }
        _ => false,
    }
}

fn defined_conditions() -> impl Iterator<Item = Expr> {
    true_conditions().into_iter().filter(|condition| !condition.any(&is_undefined)).take(1500)
}

#[test]
fn host_expressions_keep_their_values() {
    let sample = Sample::new(0);
    let require = |condition: Expr| {
        let message = condition.display(&sample.entry.vars);
        HostStmt::Require(condition, Refusal { kind: RefusalKind::Guard, message })
    };
    assert_eq!(sample.run(defined_conditions().map(require).collect()), Ok(Vec::new()));
}

#[test]
fn kernel_expressions_keep_their_values() {
    let conditions: Vec<_> = defined_conditions().filter(|it| !it.any(&|node| node.ty() == Type::Size)).collect();
    let mut sample = Sample::new(conditions.len());
    let body = conditions.iter().enumerate().map(|(index, condition)| sample.store(index, condition.clone())).collect();
    for (held, condition) in sample.run_kernel(body).into_iter().zip(&conditions) {
        assert_eq!(held, 1, "{}", condition.display(&sample.entry.vars));
    }
}

/// Short loops at the edges of their counter's type, each with the values that its counter takes.
fn edge_loops() -> Vec<([Value; 3], bool, bool, Vec<i128>)> {
    use Type::*;
    let types = [I8, U8, U16, I32, U32, I64, U64];
    let mut loops = Vec::new();
    for (ty, limit_type) in types.into_iter().flat_map(|ty| [ty, I32, U32, I64, U64].map(|limit| (ty, limit))) {
        let has = |ty: Type, number| (ty.range().0..=ty.range().1).contains(&number);
        for (descending, inclusive, step) in
            [(false, false, 1), (false, true, 1), (false, false, 3), (true, true, 1), (true, false, 300)]
        {
            let (edge, sign) = if descending { (ty.range().0, -1) } else { (ty.range().1, 1) };
            for (start, limit) in [(edge - 4 * sign, edge), (edge - 4 * sign, edge + sign), (-2, 2), (2, -2)] {
                let is_inside = |at: &i128| sign * at < sign * limit + i128::from(inclusive);
                let visited: Vec<_> = (0..).map(|trip| start + sign * step * trip).take_while(is_inside).collect();
                // Nothing counts to the end of a `long long`, and an `int` that steps by 1 overflows in the source too.
                let is_possible = start.abs() < 3 || !(ty == I64 || (ty == I32 && step == 1));
                if is_possible && has(limit_type, limit) && visited.iter().chain([&start]).all(|&at| has(ty, at)) {
                    let values = [Value::int(ty, start), Value::int(limit_type, limit), Value::int(I32, step)];
                    loops.push((values, descending, inclusive, visited));
                }
            }
        }
    }
    loops
}

#[test]
fn loops_count_in_mathematical_integers() {
    let loops = edge_loops();
    for hides_bounds in [false, true] {
        let (mut sample, mut body) = (Sample::new(2 * loops.len() + 1), Block::new());
        let unknown_zero = Expr::Load(sample.cell(2 * loops.len()));
        for (index, (values, descending, inclusive, _)) in loops.iter().cloned().enumerate() {
            let hidden = |value: Value| (unknown_zero.clone() + Expr::Const(value.cast(Type::I64))).cast(value.ty());
            let [start, limit, step] =
                values.map(|value| if hides_bounds { hidden(value) } else { Expr::Const(value) });
            let (counter, label) = (sample.entry.vars.scalar("i", start.ty()), sample.entry.vars.label());
            let count = Expr::Load(sample.cell(2 * index));
            let inner = vec![
                sample.store(2 * index, &count + 1),
                sample.store(2 * index + 1, sample.entry.vars.read(counter)),
                Stmt::If(count.above(9), vec![Stmt::Exit(label)], Block::new()),
            ];
            let (source, unroll) = (Some(LoopId(0)), Unroll::Default);
            let counted = For { source, counter, start, limit, step, descending, inclusive, unroll, body: inner };
            body.push(Stmt::Scope(label, vec![Stmt::For(counted.into())]));
        }
        for (seen, expected) in sample.run_kernel(body).chunks(2).zip(&loops) {
            let last = expected.3.last().map_or(0, |&last| i128::from(last as i64));
            assert_eq!(seen, [expected.3.len() as i128, last], "{expected:?}");
        }
    }
}

/// Nested scopes, loops, branches and exits, which mix the path that they take into `cell`.
fn random_jumps(sample: &mut Sample, cell: usize, labels: &[Label], depth: u32, random: &mut fastrand::Rng) -> Block {
    let (mut block, path) = (Block::new(), Expr::Load(sample.cell(cell)));
    for _ in 0..random.usize(1..4) {
        let var = sample.entry.vars.scalar("x", Type::I64);
        let (x, label) = (sample.entry.vars.read(var), sample.entry.vars.label());
        let kind = random.u8(..if depth == 0 { 2 } else { 8 });
        let inner_labels = [labels, if kind >= 6 { std::slice::from_ref(&label) } else { &[] }].concat();
        let [first, second] = [2, 4].map(|least| match kind >= least {
            true => random_jumps(sample, cell, &inner_labels, depth - 1, random),
            false => Block::new(),
        });
        let is_odd = (&path % 2).equals(1);
        block.extend(match kind {
            0 => vec![
                Stmt::Declare(var),
                Stmt::Assign(var, &path * 31 + random.i32(1..30)),
                sample.store(cell, x % 1000003),
            ],
            1 => vec![Stmt::If(is_odd, vec![Stmt::Exit(labels[random.usize(..labels.len())])], Block::new())],
            2 | 3 => {
                vec![Stmt::counted(var, [0, 3, 1].map(|bound| Expr::int(Type::I64, bound)), Unroll::Default, first)]
            }
            4 => vec![Stmt::If(is_odd, first, second)],
            5 => vec![Stmt::If(is_odd, [first, vec![Stmt::Exit(labels[labels.len() - 1])]].concat(), second)],
            _ => vec![Stmt::Scope(label, first)],
        });
    }
    block
}

#[test]
fn exits_go_where_the_interpreter_goes() {
    let (mut sample, random) = (Sample::new(200), &mut fastrand::Rng::with_seed(1));
    let mut scoped = |cell| {
        let label = sample.entry.vars.label();
        vec![Stmt::Scope(label, random_jumps(&mut sample, cell, &[label], 4, random))]
    };
    let bodies: Vec<_> = (0..200).map(&mut scoped).collect();
    let (vars, params, body) = (sample.entry.vars.clone(), vec![sample.out], bodies.concat());
    let function = Function {
        name: String::new(),
        span: Default::default(),
        params,
        signature: Default::default(),
        vars,
        loops: Vec::new(),
        body,
    };
    let mut expected = sample.arguments();
    run_serially(&function, &mut expected, &false.into()).unwrap();
    let plan = bodies.chunks(2).map(|bodies| sample.launch(Vec::new(), bodies.concat())).collect();
    assert_eq!(sample.run(plan), Ok(numbers(&expected[0])));
}

#[test]
fn a_plan_loops_on_what_it_fetches() {
    let mut sample = Sample::new(2);
    let vars = &mut sample.entry.vars;
    let [none, left] = ["none", "left"].map(|name| vars.array(name, Type::I32, vec![Expr::i32(1)], Storage::Scratch));
    let (number, divisor) =
        (vars.scalar("number", Type::I32), vars.array("by", Type::I32, Vec::new(), Storage::Divisor));
    let (remaining, quotient) = (vars.read(number), vars.read(number) / vars.read(divisor));
    let cell = vars.element(left, vec![Expr::i32(0)]);
    let body = vec![
        sample.store(0, Expr::Load(sample.cell(0)) + 1),
        sample.store(1, Expr::Load(cell.clone())),
        Stmt::Store(cell, quotient),
    ];
    let by = Expr::call(Intrinsic::Multiprocessors, Type::Size, []) + 3;
    let round = vec![
        HostStmt::Reserve(Reservation {
            arena: 0,
            arrays: vec![(none, Expr::size(0)), (left, remaining.sized())],
            zeroed: true,
        }),
        sample.launch(vec![(number, remaining.clone()), (divisor, by), sample.pointer(left)], body),
        HostStmt::Fetch { scalar: number, array: left },
    ];
    let plan = vec![HostStmt::Assign(number, Expr::i32(2400)), HostStmt::While(remaining.above(0), round)];
    assert_eq!(sample.run(plan), Ok(vec![4, 0]));
}

#[test]
fn a_plan_reports_each_failure() {
    let mut sample = Sample::new(1);
    let word = sample.entry.vars.array("fault", Type::U32, vec![Expr::i32(1)], Storage::Scratch);
    let number = sample.entry.vars.scalar("number", Type::I32);
    let (zero, test) =
        (sample.entry.vars.read(number), [Expr::i32(1), Expr::i32(1), sample.pointer(word).1, Expr::i32(77)]);
    sample.entry.fault_word = Some(word);
    let refusal = Refusal { kind: RefusalKind::Guard, message: "\"é\"\n??/".into() };
    let failures = [
        (HostStmt::Require(zero.clone().above(0), refusal.clone()), Error::Guard(refusal.message.into())),
        (HostStmt::Assign(number, Expr::i32(1) / &zero), Error::DivisionByZero),
        (
            sample.launch(vec![(number, Expr::size(1) / zero.sized())], Block::new()),
            Error::TooLarge("a size does not fit 63 bits".into()),
        ),
        (
            sample.launch(vec![sample.pointer(word)], vec![Stmt::effect(Intrinsic::Inside, test)]),
            Error::Subscript { line: 77 },
        ),
    ];
    for (stmt, error) in failures {
        assert_eq!(sample.run(vec![HostStmt::Assign(number, Expr::i32(0)), stmt]), Err(error));
    }
}
