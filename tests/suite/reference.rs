//! Test programs, and what gcc computes from them.
//!
//! | Line of a program | Meaning |
//! | --- | --- |
//! | `// case: n=5 keys=0..7 start=sorted:0..50` | A test: the scalars, and half-open ranges for random arrays |
//! | `// case: x=whole:-9..10` | Floats that hold whole numbers |
//! | `// flags: --strict-fp` | Compile options. Under this one, `0.0` and `-0.0` differ |
//! | `// parallel: i j` | No loop with one of these counters is `serial` |
//! | `// serial: t` | Every loop with this counter is. `// reduction:` and `// scan:` say the same of those verdicts |
//! | `// wavefront: i j` | A loop with each of these counters has that mapping, and `--allow-serial` is not needed |

use crate::support::{Folder, QUICK_BUILD, Run, loopc, root};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Program {
    pub path: PathBuf,
    pub text: String,
}

/// The programs in one folder of `tests/programs`, or in all of them for "".
pub fn programs(folder: &str) -> Vec<Program> {
    let (mut pending, mut paths) = (vec![root().join("tests/programs").join(folder)], Vec::new());
    while let Some(path) = pending.pop() {
        match path.read_dir() {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => paths.extend(path.extension().is_some_and(|extension| extension == "lp").then_some(path)),
        }
    }
    paths.sort();
    paths.into_iter().map(Program::open).collect()
}

/// Those that `LOOPC_PROGRAMS` lists by their names or folders, with commas between, or else all.
pub fn chosen(programs: impl IntoIterator<Item = Program>) -> Vec<Program> {
    let list = std::env::var("LOOPC_PROGRAMS").unwrap_or_default();
    let is_named =
        |program: &Program, word: &str| program.name() == word || program.path.parent().unwrap().ends_with(word);
    programs.into_iter().filter(|it| list.is_empty() || list.split(',').any(|word| is_named(it, word))).collect()
}

/// One in so many, for a sweep whose programs another test runs in full. `LOOPC_THOROUGH` keeps them all.
pub fn sampled<T>(items: impl IntoIterator<Item = T>, one_in: usize) -> impl Iterator<Item = T> {
    items.into_iter().step_by(if is_thorough() { 1 } else { one_in })
}

pub fn is_thorough() -> bool {
    ["LOOPC_THOROUGH", "LOOPC_PROGRAMS"].iter().any(|name| std::env::var_os(name).is_some())
}

/// The program of this name in any folder of `tests/programs`.
pub fn program(name: &str) -> Program {
    programs("").into_iter().find(|program| program.name() == name).unwrap_or_else(|| panic!("there is no {name}.lp"))
}

impl Program {
    pub fn open(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { text: fs::read_to_string(&path).unwrap(), path }
    }

    pub fn name(&self) -> &str {
        self.path.file_stem().unwrap().to_str().unwrap()
    }

    /// What follows `// TAG:` on each line that starts so.
    pub fn tagged(&self, tag: &str) -> Vec<&str> {
        self.text.lines().filter_map(|line| line.strip_prefix("// ")?.strip_prefix(tag)?.strip_prefix(':')).collect()
    }

    pub fn flags(&self) -> Vec<&str> {
        self.tagged("flags").into_iter().flat_map(str::split_whitespace).collect()
    }

    /// Runs every case with gcc.
    pub fn reference(&self) -> Reference<'_> {
        let (folder, (function, params)) = (Folder::new(), self.signature());
        let cases: Vec<_> = self.tagged("case").into_iter().map(str::trim).collect();
        let mut main = String::new();
        for (index, case) in cases.iter().enumerate() {
            ["in", "want"].iter().for_each(|role| fs::create_dir(folder.join(&format!("{role}{index}"))).unwrap());
            main += &case_in_c(index, case, &function, &params);
        }
        let (prelude, path) = (include_str!("reference.h"), self.path.display());
        folder.write("main.c", format!("{prelude}\n#include \"{path}\"\nint main(void) {{\n{main}}}\n"));
        let flags = "-std=gnu11 -O0 -pipe -ffp-contract=off -fsigned-char -w main.c -o main -lm";
        Command::new("gcc").current_dir(folder.path()).args(flags.split(' ')).run().succeeds();
        Command::new(folder.join("main")).current_dir(folder.path()).run().succeeds();
        Reference { program: self, function, params, cases, folder }
    }

    /// The last `void` function, after gcc's preprocessor.
    pub fn signature(&self) -> (String, Vec<Param>) {
        let kept: Vec<_> = self.text.lines().filter(|line| !line.contains("#include <")).collect();
        let folder = Folder::with("program.c", kept.join("\n"));
        let mut gcc = Command::new("gcc");
        gcc.args(["-E", "-P", "-I"]).arg(self.path.parent().unwrap()).arg(folder.join("program.c"));
        let text = gcc.run().succeeds().stdout;
        let definition = |(at, _): (usize, _)| {
            let (name, rest) = text[at + 4..].split_once('{')?.0.split_once('(')?;
            let params = rest.trim_end().strip_suffix(')').filter(|params| !params.contains(';'))?;
            let name = name.trim();
            name.starts_with(|c: char| c.is_alphabetic() || c == '_').then(|| (name.to_owned(), params))
        };
        let (name, params) = text.rmatch_indices("void").find_map(definition).expect("a program has a void function");
        (name, params.split(',').map(Param::parse).collect())
    }
}

pub struct Param {
    pub name: String,
    pub ty: String,
    pub extents: Vec<String>,
    pub is_const: bool,
}

impl Param {
    pub fn parse(text: &str) -> Self {
        let words = |text: &str| -> Vec<String> {
            let is_kept = |word: &&str| !["const", "restrict", "static"].contains(word);
            text.split_whitespace().filter(is_kept).map(String::from).collect()
        };
        let mut parts = text.split('[');
        let head = parts.next().unwrap();
        let extents = parts.map(|part| words(part.trim_end().trim_end_matches(']')).join(" ")).collect();
        let (mut ty, is_const) = (words(head), head.split_whitespace().any(|word| word == "const"));
        Self { name: ty.pop().unwrap(), ty: ty.join(" "), extents, is_const }
    }

    /// What a case says about it.
    pub fn value_in<'a>(&self, case: &'a str) -> Option<&'a str> {
        case.split_whitespace().find_map(|word| word.strip_prefix(&self.name)?.strip_prefix('='))
    }
}

fn case_in_c(index: usize, case: &str, function: &str, params: &[Param]) -> String {
    let (mut before, mut arguments, mut after) = (String::new(), Vec::new(), String::new());
    for param in params {
        let (Param { name, ty, extents, .. }, value) = (param, param.value_in(case));
        if extents.is_empty() {
            before += &format!("{ty} {name} = {};\n", value.expect("a case gives every scalar"));
            arguments.push(name.clone());
            continue;
        }
        let (array, range) = (format!("lp_array_{name}"), value.unwrap_or("0..0"));
        let (rank, shape, is_sorted) = (extents.len(), extents.join(", "), range.starts_with("sorted:"));
        let is_whole = range.starts_with("whole:");
        let range = range.trim_start_matches("sorted:").trim_start_matches("whole:").replace("..", ", ");
        before += &format!("lp_array {array} = {{\"{name}\", LP_KIND({ty}), sizeof({ty}), {rank}, {{{shape}}}}};\n");
        before += &format!("lp_make(&{array}, {range}, {is_sorted}, {is_whole});\nlp_save(&{array}, \"in{index}\");\n");
        arguments.push(format!("(void *){array}.data"));
        after += &format!("lp_save(&{array}, \"want{index}\");\n");
    }
    format!("{{\n{before}{function}({});\n{after}}}\n", arguments.join(", "))
}

/// The arrays of each case of a program, before and after gcc's build has run.
pub struct Reference<'a> {
    pub program: &'a Program,
    pub function: String,
    pub params: Vec<Param>,
    pub cases: Vec<&'a str>,
    folder: Folder,
}

impl<'a> Reference<'a> {
    /// The same cases, for another spelling of the program.
    pub fn respelled(self, program: &'a Program) -> Self {
        Self { program, ..self }
    }

    pub fn input(&self, case: usize, param: &Param) -> PathBuf {
        self.folder.join(&format!("in{case}/{}.npy", param.name))
    }

    /// `loopc run` on a case's arrays.
    pub fn command(&self, case: usize, options: &str) -> Command {
        let binding = |param: &Param| match param.extents.is_empty() {
            true => format!("{}={}", param.name, param.value_in(self.cases[case]).unwrap()),
            false => format!("{}={}", param.name, self.input(case, param).display()),
        };
        let mut command = loopc();
        command
            .arg("run")
            .arg(&self.program.path)
            .args(self.params.iter().map(binding))
            .args(self.program.flags())
            .args(options.split_whitespace());
        command
    }

    pub fn check(&self, options: &str) -> Result<(), String> {
        let in_case =
            |case: usize, complaint| format!("{} {} {options}: {complaint}", self.program.name(), self.cases[case]);
        (0..self.cases.len()).try_for_each(|case| self.check_case(case, options).map_err(|it| in_case(case, it)))
    }

    pub fn check_case(&self, case: usize, options: &str) -> Result<(), String> {
        let out = Folder::new();
        self.command(case, options)
            .env("LOOPC_EMULATE_FLAGS", QUICK_BUILD)
            .arg("--out")
            .arg(out.path())
            .run()
            .result()?;
        self.compare(case, &out)
    }

    /// Compares gcc's arrays with those that a run has saved in a folder.
    pub fn compare(&self, case: usize, out: &Folder) -> Result<(), String> {
        self.params.iter().filter(|param| !param.extents.is_empty()).try_for_each(|param| {
            let written = Some(out.join(&format!("{}.npy", param.name))).filter(|path| path.exists());
            let want = self.folder.join(&format!("want{case}/{}.npy", param.name));

            let (got, want) = (Npy::read(&written.unwrap_or(self.input(case, param))), Npy::read(&want));
            got.compare(&want, self.program.flags().contains(&"--strict-fp"))
                .map_err(|complaint| format!("{}{complaint}", param.name))
        })
    }
}

/// A version 1 `.npy` file.
pub struct Npy {
    pub header: String,
    pub data: Vec<u8>,
}

impl Npy {
    pub fn read(path: &Path) -> Self {
        let mut bytes = fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let data = bytes.split_off(10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])));
        // Writers differ in their spaces and last commas.
        let header: String = String::from_utf8_lossy(&bytes[10..]).split_whitespace().collect();
        Self { header: header.replace(",)", ")").replace(",}", "}"), data }
    }

    /// NumPy's code for the type, such as `f4`.
    pub fn code(&self) -> &str {
        &self.header["{'descr':'<".len()..][..2]
    }

    /// Floats may differ by 1e-4 and doubles by 1e-10, relative to their own and the median magnitude.
    fn compare(&self, want: &Self, tells_zeros_apart: bool) -> Result<(), String> {
        if self.header != want.header || self.data.len() != want.data.len() {
            return Err(format!(" is {} and not {}", self.header, want.header));
        }
        if self.data == want.data {
            return Ok(());
        }
        let size: usize = self.code()[1..].parse().unwrap();
        let (Some(got), Some(want)) = (self.floats(), want.floats()) else {
            let (at, pair) =
                self.data.chunks(size).zip(want.data.chunks(size)).enumerate().find(|(_, (a, b))| a != b).unwrap();
            return Err(format!("[{at}] has the bytes {:?} and not {:?}", pair.0, pair.1));
        };
        let mut magnitudes: Vec<_> =
            want.iter().map(|number| number.abs()).filter(|number| number.is_finite()).collect();
        magnitudes.sort_by(f64::total_cmp);
        let median = magnitudes.get(magnitudes.len() / 2).copied().unwrap_or(0.0);
        let tolerance = if size == 4 { 1e-4 } else { 1e-10 };
        let agree = |a: f64, b: f64| {
            if tells_zeros_apart && a == b {
                return a.is_sign_negative() == b.is_sign_negative();
            }
            a == b || (a.is_nan() && b.is_nan()) || (b.is_finite() && (a - b).abs() <= tolerance * (b.abs() + median))
        };
        (0..want.len())
            .find(|&at| !agree(got[at], want[at]))
            .map_or(Ok(()), |at| Err(format!("[{at}] is {} and not {}", got[at], want[at])))
    }

    fn floats(&self) -> Option<Vec<f64>> {
        match self.code() {
            "f4" => Some(self.data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes).into()).collect()),
            "f8" => Some(self.data.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect()),
            _ => None,
        }
    }
}
