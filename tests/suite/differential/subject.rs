//! One program of a batch: what `loopc` makes of it, and its part of each of the two libraries.

use crate::reference::{Param, Program};
use crate::support::{Finished, Folder, Run, loopc_path};
use std::process::Command;

/// `loopc` has hung when it has used this much processor time.
const COMPILER_SECONDS: u32 = if cfg!(debug_assertions) { 60 } else { 10 };

const GLOBAL: &str = "; // global";

pub struct Compiled {
    pub cuda: String,
    pub rewrites: Vec<String>,
}

pub struct Subject<'a> {
    /// Takes the place of the function's name, which many programs share.
    pub name: String,
    program: &'a Program,
    function: &'a str,
    params: Vec<Param>,
    /// How many of the last parameters are variables at file scope.
    globals: usize,
    /// The text in front of the function without those, and from its opening brace on.
    before: String,
    body: &'a str,
}

impl<'a> Subject<'a> {
    /// The entry point is last in the file, and its `void` starts a line. A variable at file scope ends its line with
    /// `// global`.
    pub fn new(name: String, program: &'a Program) -> Self {
        let (before, definition) = program.text.rsplit_once("\nvoid ").expect("a program has a void function");
        let (signature, body) = definition.split_at(definition.find('{').unwrap());
        let (function, params) = signature.trim_end().strip_suffix(')').unwrap().split_once('(').unwrap();
        let globals: Vec<_> = before.lines().filter_map(|line| line.strip_suffix(GLOBAL)).collect();
        let params = params.split(',').filter(|param| !param.is_empty()).chain(globals.iter().copied());
        let before = before.lines().filter(|line| !line.ends_with(GLOBAL)).map(|line| format!("{line}\n")).collect();
        Self {
            name,
            program,
            function,
            params: params.map(Param::parse).collect(),
            globals: globals.len(),
            before,
            body,
        }
    }

    fn words(&self, tag: &str) -> Vec<&str> {
        self.program.tagged(tag).into_iter().flat_map(str::split_whitespace).collect()
    }

    /// After a refusal that the contract allows, it tries again as the message advises.
    pub fn compile(&self, folder: &Folder) -> Result<Compiled, Finished> {
        let (file, mut flags) = (format!("{}.lp", self.name), self.words("flags"));
        folder.write(&file, &self.program.text);
        loop {
            let mut shell = Command::new("sh");
            shell.args(["-c", &format!("ulimit -t {COMPILER_SECONDS}; exec \"$@\""), "sh"]).arg(loopc_path());
            shell.arg(folder.join(&file)).args([
                "-o",
                "-",
                "--list-rewrites",
                "--color",
                "never",
                &format!("-D{}={}", self.function, self.name),
            ]);
            let finished = shell.args(&flags).env("RUST_BACKTRACE", "0").run();
            let says = |text| finished.status == Some(1) && finished.stderr.contains(text);
            let map = flags.iter().position(|&flag| flag == "--map");
            match map.filter(|_| ["since it is serial", "cannot both be used", "--map names"].into_iter().any(says)) {
                _ if finished.status == Some(0) => {
                    let rewrites = finished.stderr.lines().filter_map(|line| line.strip_prefix("rewrite: "));
                    return Ok(Compiled { rewrites: rewrites.map(String::from).collect(), cuda: finished.stdout });
                }
                Some(at) => drop(flags.drain(at..at + 2)),
                None if says("can run in parallel") && !flags.contains(&"--allow-serial") => {
                    flags.push("--allow-serial")
                }
                None => return Err(finished),
            }
        }
    }

    /// The generated file in a namespace, with `NAME_run`, which takes the addresses of the arguments.
    pub fn wrapped(&self, cuda: &str) -> String {
        let name = &self.name;
        let arguments: String = (0..self.params.len()).map(|at| format!("lp_any{{arguments[{at}]}}, ")).collect();
        let run = format!("int {name}_run(void **arguments) {{ return {name}_launch({arguments}0); }}");
        format!("namespace {name} {{\n{cuda}\n extern \"C\" {run}\n}}\n")
    }

    /// C that defines `NAME_reference`, and `NAME_case`, which describes a case's arguments.
    ///
    /// Helpers become nested functions, so that programs share no names. An array becomes a pointer to the whole array,
    /// so that gcc checks its first subscript too.
    pub fn in_c(&self) -> String {
        let Self { name, before, body, .. } = self;
        let [mut globals, mut arguments, mut undefines] = [const { String::new() }; 3];
        for (at, Param { name, ty, extents, .. }) in self.params.iter().enumerate() {
            let arguments = if at + self.globals < self.params.len() { &mut arguments } else { &mut globals };
            if extents.is_empty() {
                *arguments += &format!("{ty} {name} = *({ty} *)lp_arguments[{at}];\n");
                continue;
            }
            *arguments += &format!("{ty} (*lp_{name})[{}] = *(void **)lp_arguments[{at}];\n", extents.join("]["));
            *arguments += &format!("#define {name} (*lp_{name})\n");
            undefines += &format!("#undef {name}\n");
        }
        let cases = self.program.tagged("case").into_iter().enumerate();
        let cases: String =
            cases.map(|(at, case)| format!("if (lp_index == {at}) {{\n{}}}\n", self.case_in_c(case))).collect();
        let multiprocessors = self.words("multiprocessors").first().copied().unwrap_or("4");
        let is_strict = u8::from(self.words("flags").contains(&"--strict-fp"));
        // C leaves open which zero `fmin` and `fmax` return.
        let tells_zeros_apart = if ["fmin", "fmax"].iter().any(|it| body.contains(it)) { 0 } else { is_strict };
        format!(
            "const int {name}_tells_zeros_apart = {tells_zeros_apart};\n\
             const int {name}_multiprocessors = {multiprocessors}, {name}_is_strict = {is_strict};\n\
             void {name}_reference(void **lp_arguments) {{\n{globals}{before}{arguments}{body}{undefines}}}\n\
             int {name}_case(int lp_index, struct lp_argument *lp_out) {{\n{cases}return -1;\n}}\n"
        )
    }

    fn case_in_c(&self, case: &str) -> String {
        let mut text = String::new();
        for param @ Param { name, ty, extents, is_const } in &self.params {
            let value = param.value_in(case).expect("a case gives every parameter");
            let rest = if extents.is_empty() {
                text += &format!("const {ty} {name} = {value};\n");
                format!("LP_SCALAR, {name}")
            } else {
                let (manner, range) = value.split_once(':').unwrap_or(("random", value));
                let lengths: Vec<_> = extents.iter().map(|extent| format!("(long long)({extent})")).collect();
                let flags = [*is_const, self.words("misaligned").contains(&name.as_str())].map(u8::from);
                let (manner, range, length) = (manner.to_uppercase(), range.replace("..", ", "), lengths.join(" * "));
                format!("LP_{manner}, {range}, {length}, {}, {}", flags[0], flags[1])
            };
            text += &format!("*lp_out++ = (struct lp_argument){{\"{name}\", LP_KIND({ty}), sizeof({ty}), {rest}}};\n");
        }
        text + &format!("return {};\n", self.params.len())
    }
}
