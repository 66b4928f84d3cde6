//! Preprocessing tokens, and the classes of C's keywords.

use crate::diagnostics::Span;
use crate::ir::Axis;
use std::rc::Rc;

pub type Name = Rc<str>;

/// What the `#pragma loopc` lines above a loop say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Advice {
    pub axis: Option<Axis>,
    pub is_independent: bool,
}

impl std::str::FromStr for Advice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_independent = text == "independent";
        let axis = (!is_independent).then(|| text.parse()).transpose();
        Ok(Self { axis: axis.map_err(|reason: String| reason + ", or else independent")?, is_independent })
    }
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: Name,
    /// A token from a macro's body has the span of the macro's use.
    pub span: Span,
    pub starts_line: bool,
    pub follows_space: bool,
    /// Set on a macro's name that was met inside its own expansion.
    pub never_expands: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a keyword.
    Word,
    Number,
    Character,
    String,
    Punctuator,
    /// A character that C has no use for, or a quote that is not closed.
    Stray,
    /// A whole `#pragma loopc` line.
    Pragma(Advice),
}

pub const KEYWORDS: [&str; 16] = [
    "break", "case", "continue", "default", "do", "else", "enum", "for", "goto", "if", "return", "sizeof", "struct",
    "switch", "union", "while",
];

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.contains(&&*self.text)
    }

    /// Another token in this one's place.
    pub fn replaced(&self, kind: Kind, text: impl Into<Name>) -> Self {
        Self { kind, text: text.into(), never_expands: false, ..*self }
    }

    pub fn is_type_keyword(&self) -> bool {
        let of_gnu = [
            "__int128",
            "__float128",
            "__auto_type",
            "_Float16",
            "_Float32",
            "_Float64",
            "_Float32x",
            "_Float64x",
            "_Float128",
        ];
        self.is_any(&["int", "float", "double", "void", "char", "short", "long", "signed", "unsigned"])
            || (self.text.starts_with('_') && (self.is_any(&["_Bool", "_Complex"]) || self.is_any(&of_gnu)))
    }

    /// Storage classes count too, since they may stand in the same places.
    pub fn is_qualifier(&self) -> bool {
        self.is_any(&["const", "static", "restrict", "inline", "typedef", "extern", "register", "volatile", "auto"])
    }

    pub fn is_name(&self) -> bool {
        let is_operator =
            || self.is_any(&["_Static_assert", "_Alignof", "_Generic", "__typeof__", "__real__", "__imag__"]);
        self.kind == Kind::Word
            && !(self.is_any(&KEYWORDS)
                || (self.text.starts_with('_') && is_operator())
                || self.is_type_keyword()
                || self.is_qualifier())
    }

    /// 1 for an opening bracket of any kind, -1 for a closing one, and 0 otherwise.
    pub fn nesting(&self) -> isize {
        match &*self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

/// The index after the bracket that closes the one at `open`, or the end of the tokens.
pub fn after_group(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    let closes = |&at: &usize| {
        depth += tokens[at].nesting();
        depth <= 0
    };
    (open..tokens.len()).find(closes).map_or(tokens.len(), |close| close + 1)
}

/// The tokens as text, with one space wherever the source had any.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text += &token.text;
    }
    text
}
