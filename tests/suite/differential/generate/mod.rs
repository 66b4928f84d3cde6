//! Writes random test programs, each with its flags and cases.
//!
//! Programs are built to be valid, and the few cases that are not trap in gcc's build. Floats hold small whole numbers,
//! so that no regrouping rounds. Every compound expression has parentheses and every block has braces, for the shrinker.

mod aimed;
mod arrays;
mod cases;
mod constants;
mod dependent;
mod effects;
mod folds;
mod loops;
mod passes;
mod pipelines;
mod pointers;
mod respell;
mod rows;
mod shapes;
mod spreads;
mod tables;
mod values;

use arrays::Array;
use cases::{Argument, Parameter};
use loops::Counter;
use std::collections::BTreeSet;

/// The name of a C type.
type Type = &'static str;
/// The name of a size parameter, or a number.
type Size = &'static str;

const INTEGERS: [Type; 14] = [
    "int", "int", "int", "unsigned", "unsigned", "long", "uint64_t", "int64_t", "short", "uint16_t", "char", "int8_t",
    "uint8_t", "bool",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Any,
    Respelled,
    Pipeline,
    Rows,
    Table,
    Dependent,
    Aimed,
    Pointers,
    Spreading,
}

/// The first million seeds take turns through the mix, and each later million has one of the kinds.
const SEEDS_OF_A_KIND: u64 = 1_000_000;
const KINDS: [Kind; 10] = {
    use Kind::*;
    [Any, Respelled, Pipeline, Rows, Table, Dependent, Aimed, Any, Pointers, Spreading]
};
/// This million takes turns through the mix too, with constants for sizes, as a few programs of the first have.
const FIXED_SIZES: u64 = 10;
const MIX: [Kind; 21] = {
    use Kind::*;
    [
        Table, Aimed, Pipeline, Any, Respelled, Aimed, Pointers, Rows, Aimed, Respelled, Aimed, Any, Pipeline, Aimed,
        Respelled, Dependent, Pointers, Aimed, Any, Aimed, Spreading,
    ]
};

/// Each line goes into the programs that use its name.
const DEFINITIONS: [(&str, &str); 12] = [
    ("MIN(", "#define MIN(a, b) ((a) < (b) ? (a) : (b))"),
    ("MAX(", "#define MAX(a, b) ((a) > (b) ? (a) : (b))"),
    ("EACH(", "#define EACH(counter, size) for (int counter = 0; counter < size; ++counter)"),
    ("OPEN(", "#ifdef __LOOPC__\n#define OPEN(extent)\n#else\n#define OPEN(extent) extent\n#endif"),
    ("index_t", "typedef long index_t;"),
    ("SEVEN", "enum { MINUS_TWO = -2, SEVEN = 7 };"),
    ("PRIMES[", "static const short PRIMES[8] = {2, 3, 5, 7, 11, 13, 17, 19};"),
    ("clamp(", "static int clamp(int x, int low, int high) { if (x < low) return low; return x > high ? high : x; }"),
    ("mix(", "static unsigned mix(unsigned x) { x ^= x >> 15; x *= 2246822519u; return x ^ x >> 13; }"),
    ("ones(", "static int ones(uint8_t x) { int sum = 0; for (; x; x >>= 1) sum += x & 1; return sum; }"),
    ("order(", "static void order(int *a, int *b) { if (*a > *b) { int was = *a; *a = *b; *b = was; } }"),
    (
        "total(",
        "static int total(int n, const int v[]) { int s = 0; for (int e = 0; e < n; e++) s += v[e]; return s; }",
    ),
];

fn is_float(ty: Type) -> bool {
    matches!(ty, "float" | "double")
}

fn is_unsigned(ty: Type) -> bool {
    ty.starts_with('u') || ty == "size_t" || ty == "bool"
}

/// The program of a seed. Its largest case has at most about `most_work` iterations.
pub fn generate(seed: u64, most_work: u64) -> String {
    let mut generator = Generator { random: fastrand::Rng::with_seed(seed), ..Generator::default() };
    generator.is_strict = generator.chance(12);
    generator.mischief = generator.pick(&[0, 0, 5, 12, 30]);
    generator.variety = generator.pick(&[0, 10, 25, 60]);
    let kind = match seed / SEEDS_OF_A_KIND {
        0 | FIXED_SIZES => MIX[seed as usize % MIX.len()],
        later => KINDS.get(later as usize).copied().unwrap_or(Kind::Any),
    };
    let has_pointers = kind == Kind::Pointers;
    if has_pointers && generator.chance(60) {
        let (flags, device) = (generator.flags(), generator.device());
        let text = generator.with_pointers();
        return format!("// flags: {flags}\n{device}{}{text}", generator.topics());
    }
    let integer = generator.pick(&INTEGERS);
    generator.usual_type = generator.pick(&["int", "int", "float", "float", "double", integer, integer]);
    let parts = if kind == Kind::Aimed { 1 } else { generator.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 3]) };
    for _ in 0..parts {
        match kind {
            Kind::Respelled => generator.respelled(),
            Kind::Pipeline => generator.pipeline(),
            Kind::Rows => generator.special_rows(),
            Kind::Dependent => generator.dependent_loop(),
            Kind::Spreading => generator.spreading_nest(),
            Kind::Table => generator.table(),
            Kind::Aimed => generator.aimed(),
            Kind::Any | Kind::Pointers => generator.top_level(),
        }
    }

    let (flags, device, cases) = (generator.flags(), generator.device(), generator.cases(most_work));
    let scalars = generator.parameters.iter().map(|it| format!("{} {}", it.ty, it.name));
    let parameters: Vec<_> = scalars.chain(generator.arrays.iter().map(Array::declaration)).collect();
    let (helper, body) =
        if has_pointers { generator.through_a_struct(&parameters) } else { (String::new(), generator.body.clone()) };
    let function = format!("{helper}void generated({}) {{\n{body}}}\n", parameters.join(", "));
    let is_fixed = match seed / SEEDS_OF_A_KIND {
        0 => generator.chance(12),
        million => million == FIXED_SIZES,
    };
    let fixed = (is_fixed && !has_pointers).then(|| generator.with_constants(&cases, &function)).flatten();
    let (cases, function) = fixed.unwrap_or((cases, function));
    let used = DEFINITIONS.iter().filter(|(name, _)| function.contains(name));
    let definitions: String = used.map(|(_, text)| format!("{text}\n")).collect();
    format!("// flags: {flags}\n{device}{}{cases}{definitions}{function}", generator.topics())
}

#[derive(Default)]
struct Generator {
    random: fastrand::Rng,
    is_strict: bool,
    /// How often, in percent, a construct is bent so that it may carry a dependence.
    mischief: u32,
    /// How often a construct gets an unusual spelling or type.
    variety: u32,
    usual_type: Type,
    /// Whether conditions are equations over the counters.
    is_searching: bool,
    /// Whether there is a product that only large sizes would give tiles.
    wants_tiles: bool,
    /// Whether the program is written for what only the automatic mapping does.
    wants_choices: bool,
    /// Whether its kernels need rows of whole vectors.
    wants_alignment: bool,
    /// A kernel that only large sizes would get.
    wanted_kernel: Option<&'static str>,
    /// What a run counts the program under.
    topics: BTreeSet<&'static str>,

    parameters: Vec<Parameter>,
    arrays: Vec<Array>,
    /// The sizes whose product is the cost of some loop or array.
    costs: Vec<Vec<Size>>,
    loop_names: Vec<String>,
    /// Further conditions for the loops that open next, the last first.
    loop_tests: Vec<Option<String>>,
    names: usize,
    body: String,

    counters: Vec<Counter>,
    /// How many of the outermost counters count time, and so index no output.
    time_loops: usize,
    /// The scalars that an expression may read.
    locals: Vec<(String, Type)>,
    /// For each open block, how many counters and locals are outside it.
    blocks: Vec<[usize; 2]>,
    /// For each open `do` loop, how many blocks are outside it, and its test.
    final_tests: Vec<(usize, String)>,
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn bends(&mut self) -> bool {
        self.chance(self.mischief)
    }

    fn varies(&mut self) -> bool {
        self.chance(self.variety)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random.u32(..limit as u32) as usize
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn pick_any<T: Clone>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let choices: Vec<_> = choices.into_iter().collect();
        (!choices.is_empty()).then(|| self.pick(&choices))
    }

    /// One of several templates, which a bar between double spaces separates, with `$0`, `$1` and so on filled in.
    fn spell(&mut self, templates: &str, parts: &[&str]) -> String {
        let template = self.pick(&templates.split("  |  ").collect::<Vec<_>>());
        parts.iter().enumerate().fold(template.to_owned(), |text, (at, part)| text.replace(&format!("${at}"), part))
    }

    fn topics(&self) -> String {
        let listed = Vec::from_iter(self.topics.iter().copied()).join(", ");
        if listed.is_empty() { listed } else { format!("// holds: {listed}\n") }
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn any_type(&mut self) -> Type {
        match self.varies() {
            true if self.chance(25) => self.pick(&["float", "double"]),
            true => self.pick(&INTEGERS),
            false => self.usual_type,
        }
    }

    fn integer_type(&mut self) -> Type {
        Some(self.any_type()).filter(|ty| !is_float(ty)).unwrap_or("int")
    }

    /// The scalar parameter of this name, which is added if it is new.
    fn parameter(&mut self, name: &str, ty: Type, argument: Argument) -> String {
        if !self.parameters.iter().any(|it| it.name == name) {
            self.parameters.push(Parameter { name: name.into(), ty, argument });
        }
        name.into()
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.body += &format!("{}{}\n", "    ".repeat(self.blocks.len() + 1), text.as_ref());
    }

    fn say(&mut self, templates: &str, parts: &[&str]) {
        let text = self.spell(templates, parts);
        self.line(text);
    }

    fn open(&mut self, header: impl AsRef<str>) {
        self.line(format!("{} {{", header.as_ref()).trim_start());
        self.blocks.push([self.counters.len(), self.locals.len()]);
    }

    /// Closes blocks until this many are open.
    fn close_to(&mut self, depth: usize) {
        while self.blocks.len() > depth {
            let [counters, locals] = self.blocks.pop().unwrap();
            self.counters.truncate(counters);
            self.locals.truncate(locals);
            self.loop_tests.clear();
            match self.final_tests.pop_if(|(outside, _)| *outside == self.blocks.len()) {
                Some((_, test)) => self.line(format!("}} while ({test});")),
                None => self.line("}"),
            }
        }
    }

    fn close(&mut self) {
        self.close_to(self.blocks.len() - 1);
    }

    fn declare(&mut self, stem: &str, ty: Type, value: &str) -> String {
        let name = self.name(stem);
        self.line(format!("{ty} {name} = {value};"));
        name
    }
}
