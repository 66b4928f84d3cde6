//! Gives variables names that are legal and distinct in the target language, as close to the user's as it can.

use crate::ir::{VarId, Variables};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// CUDA, and the C and C++ that include a header.
    Cuda,
    Rust,
    Python,
}

const CPP_KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t \
    char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit \
    continue decltype default delete do double dynamic_cast else enum explicit export extern false float for friend \
    goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected \
    public register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast \
    struct switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual union \
    unsigned using virtual void volatile wchar_t while xor xor_eq";

/// CUDA's variables, and the macros of compilers and system headers that [`looks_like_macro`] does not cover.
const CUDA_NAMES: &str = "threadIdx blockIdx blockDim gridDim warpSize BUFSIZ CUDARTAPI EDOM EOF ERANGE INFINITY \
    L_ctermid L_cuserid L_tmpnam MAXFLOAT NAN NFDBITS NULL NZERO P_tmpdir WCONTINUED WEXITED WNOHANG WNOWAIT WSTOPPED \
    WUNTRACED complex errno i386 linux math_errhandling stderr stdin stdout unix";

/// Keywords, and the names of the prelude that a pattern would match instead of binding.
const RUST_NAMES: &str = "Err None Ok Self Some abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return \
    self static struct super trait true try type typeof unsafe unsized use virtual where while yield";

const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else \
    except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

impl Language {
    fn reserves(self, name: &str) -> bool {
        let listed = |list: &str| list.split(' ').any(|word| word == name);
        match self {
            Self::Cuda => listed(CPP_KEYWORDS) || listed(CUDA_NAMES) || looks_like_macro(name),
            Self::Rust => listed(RUST_NAMES),
            Self::Python => listed(PYTHON_KEYWORDS),
        }
    }
}

/// CUDA's headers and the C library's define hundreds of macros in these styles. None ends in an underscore.
fn looks_like_macro(name: &str) -> bool {
    let is_shouted = |word: &str| word.len() > 1 && !word.contains(|c: char| c.is_ascii_lowercase());
    !name.ends_with('_')
        && (["cuda", "M_", "SNAN"].iter().any(|prefix| name.starts_with(prefix))
            || name.split_once('_').is_some_and(|(first, _)| is_shouted(first)))
}

/// The names of one function of generated code.
#[derive(Clone, Debug)]
pub struct Namer {
    language: Language,
    taken: HashSet<String>,
    /// What [`Self::leave`] frees, in the order in which it was named.
    in_blocks: Vec<(Option<VarId>, String)>,
    names: HashMap<VarId, String>,
    /// For each stem, a number below which all its numbered names are taken.
    first_free: HashMap<String, usize>,
}

impl Namer {
    /// `reserved` holds the names that the printer itself uses in the function.
    pub fn new(language: Language, reserved: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let taken = reserved.into_iter().map(Into::into).collect();
        Self { language, taken, in_blocks: Vec::new(), names: HashMap::new(), first_free: HashMap::new() }
    }

    /// A new name, which is `wanted` if that is legal and free.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let legal = |name: String| if self.language.reserves(&name) { name + "_" } else { name };
        let stem = stem(wanted);
        let mut name = legal(stem.clone());
        while self.taken.contains(&name) {
            let stem = stem.trim_end_matches('_');
            let number = self.first_free.entry(stem.into()).or_insert(2);
            name = legal(format!("{stem}_{number}"));
            *number += 1;
        }
        self.taken.insert(name.clone());
        name
    }

    /// A new name that is free again after the current block.
    pub fn fresh_in_block(&mut self, wanted: &str) -> String {
        let name = self.fresh(wanted);
        self.in_blocks.push((None, name.clone()));
        name
    }

    /// Names a variable, unless it has a name.
    pub fn declare(&mut self, var: VarId, vars: &Variables) -> &str {
        if !self.names.contains_key(&var) {
            let name = self.fresh(&vars[var].name);
            self.names.insert(var, name.clone());
            self.in_blocks.push((Some(var), name));
        }
        &self.names[&var]
    }

    /// Names several variables. Those that can keep the user's name choose first.
    pub fn declare_all(&mut self, all: impl IntoIterator<Item = VarId>, vars: &Variables) {
        let keeps_name = |name: &str| stem(name) == name && !self.language.reserves(name) && !self.taken.contains(name);
        let (first, second): (Vec<_>, Vec<_>) = all.into_iter().partition(|&var| keeps_name(&vars[var].name));
        for var in first.into_iter().chain(second) {
            self.declare(var, vars);
        }
    }

    pub fn get(&self, var: VarId) -> Option<&str> {
        self.names.get(&var).map(String::as_str)
    }

    /// Marks the start of a block, for [`Self::leave`].
    pub fn enter(&self) -> usize {
        self.in_blocks.len()
    }

    /// Frees the names of the variables that were declared since `mark`.
    pub fn leave(&mut self, mark: usize) {
        for (var, name) in self.in_blocks.drain(mark..) {
            var.and_then(|var| self.names.remove(&var));
            self.taken.remove(&name);
            if let Some((stem, number)) = name.trim_end_matches('_').rsplit_once('_')
                && let (Some(first_free), Ok(number @ 2..)) = (self.first_free.get_mut(stem), number.parse())
            {
                *first_free = number.min(*first_free);
            }
        }
    }
}

/// The name in ASCII, without the leading and doubled underscores that C++ and Python keep for themselves.
fn stem(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let start = if words.first().is_some_and(|word| word.starts_with(char::is_alphabetic)) { "" } else { "v" };
    format!("{start}{}{}", words.join("_"), if name.ends_with('_') { "_" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Type;

    fn names(language: Language, wanted: &[&str]) -> Vec<String> {
        let mut vars = Variables::default();
        let ids: Vec<_> = wanted.iter().map(|&name| vars.scalar(name, Type::I32)).collect();
        let mut namer = Namer::new(language, ["stream"]);
        namer.declare_all(ids.iter().copied(), &vars);
        ids.iter().map(|&var| namer.get(var).unwrap().to_owned()).collect()
    }

    #[test]
    fn legal_names_are_kept_and_others_make_way() {
        assert_eq!(
            names(Language::Cuda, &["new", "new_", "i", "i", "stream"]),
            ["new_2", "new_", "i", "i_2", "stream_2"]
        );
        assert_eq!(names(Language::Rust, &["new", "self", "None", "_"]), ["new", "self_", "None_", "v_"]);
        assert_eq!(names(Language::Python, &["lambda", "__x", "_1"]), ["lambda_", "x", "v1"]);
    }

    #[test]
    fn macros_are_avoided() {
        let wanted = ["INT_MAX", "M_PIl", "linux", "A_in", "SIZE", "SIZE"];
        assert_eq!(names(Language::Cuda, &wanted), ["INT_MAX_", "M_PIl_", "linux_", "A_in", "SIZE", "SIZE_2_"]);
    }
}
