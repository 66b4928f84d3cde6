//! What can be refused from the tokens alone: C that loopc leaves out, and characters that are not C.

use super::token::{Kind, Token};
use crate::diagnostics::{Checked, Diagnostic, Log};

/// The message and the advice.
fn refusal(token: &Token) -> Option<(&'static str, &'static str)> {
    Some(match &*token.text {
        "_Atomic" | "_Thread_local" | "__thread" => {
            ("atomic and thread-local variables are not supported", "write sequential code: loopc adds the threads")
        }
        "__global__" | "__device__" | "__shared__" | "__host__" => {
            ("the input is sequential C, not CUDA", "write a plain `void` function with loops: loopc writes the kernel")
        }
        "__attribute__" => ("an attribute that changes a type or runs code is not supported", "use a plain type"),
        _ => return None,
    })
}

/// One error for each kind of construct in an item.
pub fn refused_constructs(item: &[Token]) -> Vec<Diagnostic> {
    let mut errors = Vec::<Diagnostic>::new();
    for token in item {
        if token.kind == Kind::Stray {
            return vec![stray_character(token)];
        }
        if let Some((message, advice)) = refusal(token)
            && errors.iter().all(|error| error.message != message)
        {
            errors.push(Diagnostic::error(message).label(token.span, "").help(advice));
        }
    }
    errors
}

/// Reports each character that no C compiler takes, once. Foreign letters may still be in code that is skipped.
pub fn refuse_stray_characters(tokens: &[Token], log: &mut Log) -> Checked<()> {
    let is_letter = |token: &Token| token.text.chars().all(|c| c.is_alphanumeric() || c == '$');
    let mut seen = std::collections::HashSet::new();
    for token in tokens.iter().filter(|token| token.kind == Kind::Stray && !is_letter(token)) {
        if seen.insert(&token.text) {
            log.error(stray_character(token));
            log.may_go_on()?;
        }
    }
    log.is_clean()
}

pub fn stray_character(token: &Token) -> Diagnostic {
    if token.text.contains(['"', '\'']) {
        return Diagnostic::error("this quote is not closed on its line").label(token.span, "");
    }
    let character = token.text.chars().next().unwrap_or_default();
    let (name, advice) = match character {
        '‘' | '’' | '‚' | '′' => ("a typographic single quote", "write `'`"),
        '“' | '”' | '„' | '″' | '«' | '»' => ("a typographic double quote", "write `\"`"),
        '−' => ("a Unicode minus sign", "write `-`"),
        '‐'..='―' => ("a typographic dash", "write `-`"),
        '\u{A0}' | '\u{2007}' | '\u{202F}' => ("a non-breaking space", "write an ordinary space"),
        '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}' | '\u{AD}' => {
            ("an invisible zero-width character", "delete it")
        }
        '×' | '∗' | '·' | '⋅' => ("a multiplication sign", "write `*`"),
        '÷' => ("a division sign", "write `/`"),
        '≤' | '≥' | '≠' => ("a mathematical comparison sign", "write `<=`, `>=` or `!=`"),
        '！'..='～' | '\u{37E}' => ("a look-alike of an ASCII character", "type it again in ASCII"),
        char::REPLACEMENT_CHARACTER => ("a byte outside UTF-8", "save the file as UTF-8"),
        '\0' => ("a control character", "check that this is a text file, in UTF-8 or with a byte order mark"),
        _ if character.is_whitespace() => ("a Unicode space", "write an ordinary space"),
        _ if character.is_control() => ("a control character", "check that this is a text file"),
        _ if character.is_alphanumeric() || character == '$' => ("a character", "spell names with A-Z, a-z, 0-9 and _"),
        _ => ("a character", "delete it, or put it in a comment"),
    };
    let is_visible = !name.contains("invisible") && !character.is_whitespace() && !character.is_control();
    let shown = if is_visible { format!("`{character}`, ") } else { String::new() };
    let message = format!("the code has {name} ({shown}U+{:04X}) that loopc cannot read", u32::from(character));
    Diagnostic::error(message).label(token.span, "").help(advice)
}
