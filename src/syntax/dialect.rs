//! Takes GNU's and Microsoft's additions out of the tokens, so that the grammar need not know where each may stand.

use super::ast::Placement;
use super::token::{Kind, Token, after_group};

/// Appends the tokens to `kept`, and notes before which of them something was said about a layout.
pub fn translate(tokens: &[Token], kept: &mut Vec<Token>, placements: &mut Vec<(usize, Placement)>) {
    let (mut at, mut braces, mut packing) = (0, 0, vec![false]);
    while let Some(token) = tokens.get(at) {
        at += 1;
        if token.kind != Kind::Word {
            braces += if token.is_any(&["{", "}"]) { token.nesting() } else { 0 };
            kept.push(token.clone());
            continue;
        }
        let opens = |at: usize| tokens.get(at).is_some_and(|next| next.is("("));
        match &*token.text {
            "__attribute__" | "__attribute" | "__declspec" | "_Alignas" if opens(at) => {
                let words = &tokens[at - 1..after_group(tokens, at)];
                placements.extend(placement(words).map(|placement| (kept.len(), placement)));
                // Of one that changes the meaning, the keyword stays, to be refused.
                if words.iter().any(|word| matches!(word.text.trim_matches('_'), "mode" | "vector_size" | "cleanup")) {
                    kept.push(token.replaced(Kind::Word, "__attribute__"));
                }
                at += words.len() - 1;
            }
            "asm" | "__asm" | "__asm__" => {
                let is_modifier = |it: &&Token| matches!(it.text.trim_matches('_'), "volatile" | "inline" | "goto");
                let operands = at + tokens[at..].iter().take_while(is_modifier).count();
                if !opens(operands) {
                    kept.push(token.clone());
                    continue;
                }
                // At file scope it only renames a symbol. In a function it reads as a name that nothing declares.
                kept.extend((braces > 0).then(|| token.replaced(Kind::Word, "__asm__")));
                at = after_group(tokens, operands);
            }
            "__label__" => at += tokens[at..].iter().take_while(|name| !name.is(";")).count(),
            "__extension__" | "_Noreturn" => {}
            "typeof" if opens(at) => kept.push(token.replaced(Kind::Word, "__typeof__")),
            "struct" | "union" if packing.last() == Some(&true) => {
                kept.push(token.clone());
                placements.push((kept.len(), Placement { is_packed: true, ..Placement::default() }));
            }
            text if text.starts_with("#pragma pack") => pack(text, &mut packing),
            text => kept.push(usual_spelling(text).map_or_else(|| token.clone(), |it| token.replaced(Kind::Word, it))),
        }
    }
}

/// Follows `#pragma pack`. The last entry says whether structs are packed.
fn pack(pragma: &str, packing: &mut Vec<bool>) {
    let has_number = pragma.contains(|c: char| c.is_ascii_digit());
    if pragma.contains("push") {
        packing.push(has_number || packing.last() == Some(&true));
    } else {
        packing.pop();
        packing.extend((!pragma.contains("pop")).then_some(has_number));
    }
}

fn placement(words: &[Token]) -> Option<Placement> {
    let mut placement = Placement::default();
    for (at, word) in words.iter().enumerate() {
        match (word.text.trim_matches('_'), &words[at + 1..]) {
            ("packed", _) => placement.is_packed = true,
            ("aligned" | "align" | "Alignas", [open, rest @ ..]) if open.is("(") => {
                let inside = &rest[..after_group(words, at + 1).saturating_sub(at + 3)];
                let mut inside = inside.iter().filter(|it| it.nesting() == 0);
                let bytes =
                    inside.next().and_then(|it| it.text.parse::<u16>().ok()).filter(|_| inside.next().is_none());
                placement.is_unknown |= !bytes.is_some_and(u16::is_power_of_two);
                placement.alignment = placement.alignment.max(bytes.unwrap_or(0).into());
            }
            ("aligned", _) => placement.alignment = placement.alignment.max(16),
            _ => {}
        }
    }
    (placement.alignment > 0 || placement.is_packed || placement.is_unknown).then_some(placement)
}

fn usual_spelling(word: &str) -> Option<&'static str> {
    let stem = word.strip_prefix("__")?;
    Some(match stem.strip_suffix("__").unwrap_or(stem) {
        "const" => "const",
        "inline" | "forceinline" => "inline",
        "restrict" => "restrict",
        "signed" => "signed",
        "volatile" => "volatile",
        "complex" => "_Complex",
        "alignof" => "_Alignof",
        "typeof" => "__typeof__",
        "real" => "__real__",
        "imag" => "__imag__",
        _ => return None,
    })
}
