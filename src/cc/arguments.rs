//! What a command line of gcc's asks for. Whatever is not understood here only means that nothing is offloaded.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The options whose value may be the next word.
const WITH_VALUE: &str = "-o -x -I -D -U -L -l -B -T -e -u -z -A -MF -MT -MQ -include -imacros -idirafter -iprefix \
    -iwithprefix -iwithprefixbefore -isystem -isysroot -iquote -imultilib -Xlinker -Xassembler -Xpreprocessor -Xclang \
    -aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper -specs -target -arch -mllvm -Tbss -Tdata -Ttext --param --sysroot";

/// With these there is no code to run.
const WITHOUT_CODE: &str = "-E -S -M -MM -fsyntax-only -### -dumpversion -dumpfullversion -dumpmachine -dumpspecs";

/// The starts of the options that change what C means, watch the program, or write files beside the object.
const AGAINST_OFFLOADING: &str = "-funsigned-char -fno-signed-char -fshort- -fpack-struct -fwrapv -ftrapv \
    -fno-strict-overflow -fsingle-precision-constant -fsignaling-nans -fsso-struct -fexec-charset -fms-extensions \
    -mms-bitfields -mfpmath=387 -mlong-double -m32 -m16 -mx32 -mno-sse -mgeneral-regs-only -fsanitize= -fprofile-arcs \
    -fprofile-generate -fprofile-use -ftest-coverage -finstrument-functions -fopenacc -ffreestanding -nostdlib \
    -nodefaultlibs -nostartfiles -static-pie -gsplit-dwarf -save-temps -fdirectives-only -fpreprocessed -traditional \
    -print- -emit-llvm";

/// The starts of the options that only report or list, which the first run of the compiler has done.
const REPORTING: &str =
    "-M -Wp,-M -Werror -pedantic-errors -fopt-info -fdump- -fstack-usage -fcallgraph-info -aux-info";

const MOST_RESPONSE_FILES: usize = 2000;

enum Word {
    /// With its value.
    Option(Vec<String>),
    /// With the language that `-x` gives it.
    Input(String, Option<String>),
}

pub struct Arguments {
    words: Vec<Word>,
    output: Option<PathBuf>,
}

impl Arguments {
    /// There are none if the command makes no code that could use a GPU.
    pub fn parse(given: &[OsString]) -> Option<Self> {
        let mut pending = given.iter().rev().map(|word| word.to_str().map(String::from)).collect::<Option<Vec<_>>>()?;
        let mut expanded = Vec::new();
        for files in 0.. {
            while let Some(word) = pending.pop_if(|word| !word.starts_with('@')) {
                expanded.push(word);
            }
            let Some(word) = pending.pop() else { break };
            (files < MOST_RESPONSE_FILES && Path::new(&word[1..]).is_file()).then_some(())?;
            pending.extend(split_response(&std::fs::read_to_string(&word[1..]).ok()?).into_iter().rev());
        }

        let (mut rest, mut language) = (expanded.into_iter(), None);
        let mut arguments = Self { words: Vec::new(), output: None };
        while let Some(word) = rest.next() {
            let value = if WITH_VALUE.split(' ').any(|it| it == word) { Some(rest.next()?) } else { None };
            let joined = |prefix| word.strip_prefix(prefix).map(|own| value.clone().unwrap_or(own.into()));
            // A long option may be any other in disguise.
            let is_long = word.starts_with("--") && !starts_with_any(&word, "--param --sysroot --std=");
            let is_against = starts_with_any(&word, AGAINST_OFFLOADING) || word == "-static" || word == "-";
            // A pipe can be read only once.
            let may_be_pipe = joined("-include").or(joined("-imacros")).is_some_and(|path| path.starts_with("/dev/"));
            if is_long || is_against || may_be_pipe || WITHOUT_CODE.split(' ').any(|it| it == word) {
                return None;
            } else if let Some(path) = joined("-o") {
                arguments.output = Some(path.into());
            } else if let Some(name) = joined("-x") {
                language = (name != "none").then_some(name);
            } else if word.starts_with('-') {
                arguments.words.push(Word::Option([word].into_iter().chain(value).collect()));
            } else {
                arguments.words.push(Word::Input(word, language.clone()));
            }
        }
        arguments.words.iter().any(|word| matches!(word, Word::Input(..))).then_some(arguments)
    }

    fn options(&self) -> impl DoubleEndedIterator<Item = &[String]> {
        self.words.iter().filter_map(|word| if let Word::Option(option) = word { Some(&option[..]) } else { None })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.options().any(|option| option[0] == flag)
    }

    pub fn has_any_starting(&self, starts: &str) -> bool {
        self.options().any(|option| starts_with_any(&option[0], starts))
    }

    pub fn is_strict_fp(&self) -> bool {
        let last = |starts| self.options().rfind(|option| starts_with_any(&option[0], starts)).map(|it| it[0].as_str());
        last("-ffp-contract=") == Some("-ffp-contract=off")
            || last("-frounding-math -fno-rounding-math") == Some("-frounding-math")
    }

    /// The C files, each with its place among the words.
    pub fn sources(&self) -> impl Iterator<Item = (usize, &str)> {
        self.words.iter().enumerate().filter_map(|(at, word)| match word {
            Word::Input(path, language) if language.as_ref().map_or(path.ends_with(".c"), |it| it == "c") => {
                Path::new(path).is_file().then_some((at, path.as_str()))
            }
            _ => None,
        })
    }

    pub fn object_of(&self, source: &str) -> PathBuf {
        let own = || Path::new(Path::new(source).file_name().unwrap_or_default()).with_extension("o");
        self.output.clone().unwrap_or_else(own)
    }

    pub fn linked(&self) -> PathBuf {
        self.output.clone().unwrap_or("a.out".into())
    }

    /// The options for reading or compiling a file again.
    pub fn for_compiling(&self) -> impl Iterator<Item = &String> {
        self.options()
            .filter(|it| !starts_with_any(&it[0], REPORTING) && !matches!(&*it[0], "-c" | "-P" | "-C" | "-CC"))
            .flatten()
    }

    /// The words for linking again, with objects in place of some sources.
    pub fn for_linking(&self, objects: &[(usize, PathBuf)]) -> Vec<OsString> {
        let own = |(at, word): (usize, &Word)| -> Vec<OsString> {
            match (word, objects.iter().find(|(place, _)| *place == at)) {
                (_, Some((_, object))) => vec!["-xnone".into(), object.into()],
                (Word::Input(path, language), _) => {
                    vec![format!("-x{}", language.as_deref().unwrap_or("none")).into(), path.into()]
                }
                (Word::Option(option), _) if starts_with_any(&option[0], REPORTING) => Vec::new(),
                (Word::Option(option), _) => option.iter().map(OsString::from).collect(),
            }
        };
        self.words.iter().enumerate().flat_map(own).collect()
    }

    /// The shared libraries that the command names, other than the system's.
    pub fn shared_libraries(&self) -> Vec<PathBuf> {
        let values = |flag| {
            self.options()
                .filter_map(move |it| it[0].strip_prefix(flag).map(|own| it.get(1).map_or(own, String::as_str)))
        };
        let searched = values("-l")
            .flat_map(|name| values("-L").map(move |folder| Path::new(folder).join(format!("lib{name}.so"))));
        let named = self.words.iter().filter_map(|word| match word {
            Word::Input(path, None) if path.ends_with(".so") || path.contains(".so.") => Some(path.into()),
            _ => None,
        });
        named.chain(searched).collect()
    }
}

fn starts_with_any(word: &str, starts: &str) -> bool {
    starts.split(' ').any(|start| word.starts_with(start))
}

/// Spaces part the words, quotes join them, and a backslash keeps the next character.
fn split_response(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote, mut chars) = (Vec::new(), None::<String>, None, text.chars());
    while let Some(char) = chars.next() {
        match char {
            '\\' => word.get_or_insert_default().extend(chars.next()),
            _ if quote == Some(char) => quote = None,
            '\'' | '"' if quote.is_none() => (quote, _) = (Some(char), word.get_or_insert_default()),
            _ if char.is_ascii_whitespace() && quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(char),
        }
    }
    words.into_iter().chain(word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Arguments> {
        Arguments::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn response_files_are_split_as_gcc_does() {
        assert_eq!(split_response("-DA='b c'\n \"\" d\\ e \"f\\\"\""), ["-DA=b c", "", "d e", "f\""]);
    }

    #[test]
    fn a_second_run_writes_no_dependencies() {
        let arguments = parse("-MD -MF a.d -MT a.o -Wp,-MMD,b.d -I x -c a.c -oa.o -O2").unwrap();
        assert_eq!(arguments.for_compiling().collect::<Vec<_>>(), ["-I", "x", "-O2"]);
        assert_eq!(arguments.object_of("a.c"), Path::new("a.o"));
    }

    #[test]
    fn other_meanings_of_c_are_left_to_the_compiler() {
        for flag in ["-E", "-funsigned-char", "-fwrapv", "-fsanitize=address", "--coverage", "-static", "-m32"] {
            assert!(parse(&format!("a.c {flag}")).is_none(), "{flag}");
        }
        assert!(parse("a.c -include /dev/fd/63").is_none() && parse("a.c -isystem /home/a/dev/include").is_some());
        assert!(parse("a.c -ffp-contract=fast -ffp-contract=off").unwrap().is_strict_fp());
        assert!(!parse("a.c -frounding-math -fno-rounding-math").unwrap().is_strict_fp());
    }
}
