//! Pieces of Rust or Python with how tightly they bind. The two languages agree on the order.

use crate::ir::BinaryOp;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    /// A conditional, or Rust's `as`, after which `<` would start a list of types.
    Loose,
    Or,
    And,
    /// Python's `not`.
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

impl Binding {
    fn of(op: BinaryOp) -> Self {
        use BinaryOp::*;
        match op {
            Or => Self::Or,
            And => Self::And,
            BitOr => Self::BitOr,
            BitXor => Self::BitXor,
            BitAnd => Self::BitAnd,
            Shl | Shr => Self::Shift,
            Add | Sub => Self::Sum,
            Mul | Div | Rem => Self::Product,
            _ => Self::Comparison,
        }
    }

    /// The text, in parentheses if it binds less tightly than is needed.
    pub fn at_least(self, text: String, needed: Self) -> String {
        if self < needed { format!("({text})") } else { text }
    }
}

/// Neither language lets a comparison be the operand of another.
pub fn infix(left: (String, Binding), op: BinaryOp, symbol: &str, right: (String, Binding)) -> (String, Binding) {
    let binding = Binding::of(op);
    let tighter = |(text, own): (String, Binding)| if own > binding { text } else { format!("({text})") };
    let left = if op.is_comparison() { tighter(left) } else { left.1.at_least(left.0, binding) };
    (format!("{left} {symbol} {}", tighter(right)), binding)
}
