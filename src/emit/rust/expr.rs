//! A host plan's expressions in Rust, with C's meaning: integers wrap, and nothing panics.

use crate::emit::code::{Binding, infix};
use crate::emit::namer::Namer;
use crate::ir::{BinaryOp, Expr, Intrinsic, MathFn, Type, UnaryOp, Value, VarId, Variables};

struct Code(String, Binding);

impl Code {
    fn postfix(text: String) -> Self {
        Self(text, Binding::Postfix)
    }

    fn at_least(self, needed: Binding) -> String {
        self.1.at_least(self.0, needed)
    }

    fn method(self, name: &str, arguments: &str) -> Self {
        Self::postfix(format!("{}.{name}({arguments})", self.at_least(Binding::Postfix)))
    }

    fn convert(self, ty: &str) -> Self {
        Self(format!("{} as {ty}", self.at_least(Binding::Prefix)), Binding::Loose)
    }

    fn infix(self, op: BinaryOp, right: Self) -> Self {
        let symbol = op.symbol();
        let (text, binding) = infix((self.0, self.1), op, symbol, (right.0, right.1));
        Self(text, binding)
    }

    fn cast(self, from: Type, to: Type) -> Self {
        match (from, to) {
            _ if from == to => self,
            (Type::Size, _) => Self::postfix(format!("{}.0", self.at_least(Binding::Postfix))).cast(Type::I64, to),
            (_, Type::Bool) => self.infix(BinaryOp::Ne, constant(Value::int(from, 0))),
            (_, Type::Size) if from.is_float() => Self::postfix(format!("Size::new({})", self.convert("i128").0)),
            (_, Type::Size) => Self::postfix(format!("Size::new({})", self.0)),
            (Type::Bool, _) if to.is_float() => self.convert("u8").convert(type_name(to)),
            // A direct conversion would saturate where the other launchers wrap.
            _ if from.is_float() && to.is_integer() => self.convert("i128").convert(type_name(to)),
            _ => self.convert(type_name(to)),
        }
    }
}

pub fn type_name(ty: Type) -> &'static str {
    ["bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64", "Size"][ty as usize]
}

fn constant(value: Value) -> Code {
    let (name, number) = (type_name(value.ty()), value.as_float());
    let text = match (value.ty(), value.as_int()) {
        (Type::Bool, _) => value.is_true().to_string(),
        (Type::Size, Some(int)) => format!("Size({int})"),
        (Type::Size, None) => "Size::INVALID".into(),
        (_, Some(int)) => format!("{int}_{name}"),
        _ if number.is_nan() => format!("{name}::NAN"),
        _ if number.is_infinite() => format!("{name}::{}INFINITY", if number < 0.0 { "NEG_" } else { "" }),
        (Type::F32, _) => format!("{:?}_f32", number as f32),
        _ => format!("{number:?}_f64"),
    };
    let binding = if text.starts_with('-') { Binding::Prefix } else { Binding::Postfix };
    Code(text, binding)
}

/// Prints the expressions of one function, in which `call` is the runtime's `Call` and each array parameter a `Lease`.
pub struct Expressions<'a> {
    pub vars: &'a Variables,
    pub namer: Namer,
}

impl Expressions<'_> {
    pub fn name(&self, var: VarId) -> &str {
        self.namer.get(var).expect("a plan reads only parameters and what it assigns")
    }

    pub fn print(&self, expr: &Expr) -> String {
        self.code(expr).0
    }

    pub fn list<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> String {
        exprs.into_iter().map(|expr| self.print(expr)).collect::<Vec<_>>().join(", ")
    }

    /// The value as a `ty`. An invalid `Size` ends the function.
    pub fn truncated(&self, expr: &Expr, ty: Type) -> String {
        let ty = if ty == Type::Size { Type::I64 } else { ty };
        match expr {
            _ if expr.ty() != Type::Size => self.code(expr).cast(expr.ty(), ty).0,
            Expr::Const(value) if value.as_int().is_some() => constant(value.cast(ty)).0,
            _ => Code::postfix(self.code(expr).method("get", "").0 + "?").cast(Type::I64, ty).0,
        }
    }

    /// The address of an array's first element, as a `u64`.
    pub fn address(&self, array: VarId) -> String {
        format!("{}{}", self.name(array), if self.vars[array].is_parameter() { ".address()" } else { "" })
    }

    fn code(&self, expr: &Expr) -> Code {
        match expr {
            Expr::Const(value) => constant(*value),
            Expr::Var(var, _) => Code::postfix(self.name(*var).into()),
            Expr::Length(array) => {
                let row: Vec<_> = self.vars[*array].extents[1..].iter().map(Expr::sized).collect();
                Code::postfix(format!("{}.rows(&[{}])", self.name(*array), self.list(&row)))
            }
            Expr::Unary(op, operand) => self.unary(*op, operand),
            Expr::Binary(op, left, right) => self.binary(*op, left, right),
            Expr::Select(test, a, b) => {
                let [test, a, b] = [test, a, b].map(|operand| self.print(operand));
                Code(format!("if {test} {{ {a} }} else {{ {b} }}"), Binding::Loose)
            }
            Expr::Cast(ty, operand) => self.code(operand).cast(operand.ty(), *ty),
            Expr::Math(function, _, arguments) => {
                self.code(&arguments[0]).method(method_of(*function), &self.list(&arguments[1..]))
            }
            Expr::Intrinsic(Intrinsic::Fitting, ty, value) => self.code(&value[0].modular(*ty)),
            Expr::Intrinsic(intrinsic, _, arguments) => Code::postfix(match intrinsic {
                Intrinsic::ArrayAddress(array) => format!("Size::new({})", self.address(*array)),
                Intrinsic::Multiprocessors => "call.multiprocessors()".into(),
                Intrinsic::ThreadsPerMultiprocessor => "call.threads_per_multiprocessor()".into(),
                Intrinsic::PowerOfTwoAbove => self.code(&arguments[0]).method("power_of_two_above", "").0,
                _ => unreachable!("{intrinsic:?} belongs to kernels"),
            }),
            Expr::Load(_) | Expr::Address(_) => unreachable!("a host plan loads nothing"),
        }
    }

    fn unary(&self, op: UnaryOp, operand: &Expr) -> Code {
        let (ty, code) = (operand.ty(), self.code(operand));
        match op {
            UnaryOp::Neg if ty.is_integer() && ty != Type::Size => code.method("wrapping_neg", ""),
            UnaryOp::Neg => Code(format!("-{}", code.at_least(Binding::Postfix)), Binding::Prefix),
            UnaryOp::Not | UnaryOp::BitNot => Code(format!("!{}", code.at_least(Binding::Prefix)), Binding::Prefix),
        }
    }

    fn binary(&self, op: BinaryOp, left: &Expr, right: &Expr) -> Code {
        use BinaryOp::*;
        let (ty, a, b) = (left.ty(), self.code(left), self.code(right));
        match op {
            Min | Max => a.method(op.symbol(), &b.0),
            Ne if ty == Type::Size => a.method("differs", &b.0),
            Shl | Shr if ty == Type::Size => a.infix(op, b.cast(right.ty(), ty)),
            _ if ty == Type::Size || ty.is_float() => a.infix(op, b),
            Add => a.method("wrapping_add", &b.0),
            Sub => a.method("wrapping_sub", &b.0),
            Mul => a.method("wrapping_mul", &b.0),
            Div | Rem if right.as_int().is_some_and(|divisor| divisor > 0) => a.infix(op, b),
            Div => a.method("wrapping_div", &format!("divisor({})?", b.0)),
            Rem => a.method("wrapping_rem", &format!("divisor({})?", b.0)),
            Shl => a.method("wrapping_shl", &b.cast(right.ty(), Type::U32).0),
            Shr => a.method("wrapping_shr", &b.cast(right.ty(), Type::U32).0),
            _ => a.infix(op, b),
        }
    }
}

fn method_of(function: MathFn) -> &'static str {
    match function {
        MathFn::Abs => "wrapping_abs",
        MathFn::Fabs => "abs",
        MathFn::Fmin => "min",
        MathFn::Fmax => "max",
        MathFn::Log => "ln",
        MathFn::Pow => "powf",
        _ => function.name(),
    }
}
