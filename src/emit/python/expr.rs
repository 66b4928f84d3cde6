//! A host plan's expressions in Python, with C's meaning. `support.py` defines what they call.

use super::layout::statement;
use crate::emit::code::{Binding, infix};
use crate::emit::namer::Namer;
use crate::ir::{BinaryOp, Expr, Intrinsic, MathFn, Type, UnaryOp, Value, VarId, Variables};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};

/// Python refuses more than 200 open brackets, and one operation opens up to five.
const DEEPEST_EXPRESSION: usize = 32;

struct Code(String, Binding);

impl Code {
    fn postfix(text: String) -> Self {
        Self(text, Binding::Postfix)
    }

    fn at_least(self, needed: Binding) -> String {
        self.1.at_least(self.0, needed)
    }

    fn within(self, function: &str) -> Self {
        Self::postfix(format!("{function}({})", self.0))
    }

    fn method(self, name: &str, arguments: &str) -> Self {
        Self::postfix(format!("{}.{name}({arguments})", self.at_least(Binding::Postfix)))
    }

    fn infix(self, op: BinaryOp, right: Self) -> Self {
        let symbol = match op {
            BinaryOp::Or => "or",
            BinaryOp::And => "and",
            _ => op.symbol(),
        };
        let (text, binding) = infix((self.0, self.1), op, symbol, (right.0, right.1));
        Self(text, binding)
    }

    /// Brings Python's exact integer or double into the type.
    fn narrowed(self, ty: Type) -> Self {
        match ty {
            Type::Bool => self.within("bool"),
            Type::F32 => self.within("_single"),
            Type::F64 => self,
            Type::Size => self.within("_Size"),
            _ => Self::postfix(format!("_wrap({}, {})", self.0, type_code(ty))),
        }
    }

    fn cast(self, from: Type, to: Type) -> Self {
        match from {
            _ if from == to => self,
            Type::Size => self.method("bits", "").cast(Type::I64, to),
            Type::Bool => self.within(if to.is_float() { "float" } else { "int" }).cast_exact(to),
            _ if to == Type::Bool => self.narrowed(to),
            _ if from.is_float() && to.is_integer() => self.within("_whole").narrowed(to),
            _ if from.is_integer() && to == Type::F64 => self.within("float"),
            _ if to.holds(from) => self.cast_exact(to),
            _ => self.narrowed(to),
        }
    }

    fn cast_exact(self, to: Type) -> Self {
        if to == Type::Size { self.narrowed(to) } else { self }
    }
}

/// The type's code in `struct`, as a string literal.
pub fn type_code(ty: Type) -> String {
    format!("\"{}\"", super::convention::struct_code(ty))
}

fn constant(value: Value) -> Code {
    let number = value.as_float();
    let text = match (value.ty(), value.as_int()) {
        (Type::Bool, _) => if value.is_true() { "True" } else { "False" }.into(),
        (Type::Size, Some(int)) => format!("_Size({int})"),
        (Type::Size, None) => "_Size(None)".into(),
        (_, Some(int)) => int.to_string(),
        _ if number.is_nan() => "math.nan".into(),
        _ if number.is_infinite() => if number < 0.0 { "-math.inf" } else { "math.inf" }.into(),
        _ => format!("{number:?}"),
    };
    let binding = if text.starts_with('-') { Binding::Prefix } else { Binding::Postfix };
    Code(text, binding)
}

/// A `Size` that is always valid, as the `int` that the operators of `_Size` take on their right.
fn plain_integer(size: &Expr) -> Option<Expr> {
    match size {
        Expr::Const(value) if value.ty() == Type::Size => Some(Expr::int(Type::I64, value.as_int()?)),
        Expr::Cast(Type::Size, inner) if matches!(**inner, Expr::Var(_, Type::I32 | Type::U32)) => {
            Some((**inner).clone())
        }
        _ => None,
    }
}

/// Prints the expressions of one function, in which `call` is a `_Call`.
pub struct Expressions<'a> {
    pub vars: &'a Variables,
    pub namer: Namer,
    depth: Cell<usize>,
    /// The local functions that hold what is nested too deeply for Python.
    parts: RefCell<Vec<String>>,
}

impl<'a> Expressions<'a> {
    pub fn new(vars: &'a Variables, namer: Namer) -> Self {
        Self { vars, namer, depth: Cell::new(0), parts: RefCell::default() }
    }

    /// Defines a local function with these lines, and returns the call of it.
    pub fn part(&self, lines: &str) -> String {
        let mut parts = self.parts.borrow_mut();
        let call = format!("_part{}()", parts.len());
        parts.push(format!("\n    def {call} -> Any:\n{lines}"));
        call
    }

    /// The definitions of all the parts.
    pub fn into_parts(self) -> String {
        let parts = self.parts.into_inner();
        parts.concat() + if parts.is_empty() { "" } else { "\n" }
    }

    pub fn name(&self, var: VarId) -> &str {
        self.namer.get(var).expect("a plan reads only parameters and what it assigns")
    }

    /// The `_Array` of an array parameter. No name that the namer gives starts with an underscore.
    pub fn array(&self, var: VarId) -> String {
        format!("_{}_array", self.name(var))
    }

    pub fn print(&self, expr: &Expr) -> String {
        self.code(expr).0
    }

    pub fn list<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> String {
        exprs.into_iter().map(|expr| self.print(expr)).collect::<Vec<_>>().join(", ")
    }

    /// The value as a plain number of the type. An invalid `Size` raises.
    pub fn truncated(&self, expr: &Expr, ty: Type) -> String {
        let ty = if ty == Type::Size { Type::I64 } else { ty };
        match expr.ty() {
            Type::Size => self.code(expr).method("get", "").cast(Type::I64, ty).0,
            from => self.code(expr).cast(from, ty).0,
        }
    }

    pub fn address(&self, array: VarId) -> String {
        if self.vars[array].is_parameter() { self.array(array) + ".address" } else { self.name(array).into() }
    }

    fn code(&self, expr: &Expr) -> Code {
        let depth = self.depth.get();
        let is_too_deep = depth >= DEEPEST_EXPRESSION && expr.operands().next().is_some();
        self.depth.set(if is_too_deep { 0 } else { depth + 1 });
        let code = self.operation(expr);
        self.depth.set(depth);
        if is_too_deep { Code::postfix(self.part(&statement(2, &format!("return {}", code.0)))) } else { code }
    }

    fn operation(&self, expr: &Expr) -> Code {
        match expr {
            Expr::Const(value) => constant(*value),
            Expr::Var(var, _) => Code::postfix(self.name(*var).into()),
            Expr::Length(array) => {
                let row: Vec<_> = self.vars[*array].extents[1..].iter().map(Expr::sized).collect();
                Code::postfix(format!("{}.rows([{}])", self.array(*array), self.list(&row)))
            }
            Expr::Unary(op, operand) => self.unary(*op, operand),
            Expr::Binary(op, left, right) => self.binary(*op, left, right),
            Expr::Select(test, a, b) => {
                let [test, a] = [test, a].map(|operand| self.code(operand).at_least(Binding::Or));
                Code(format!("{a} if {test} else {}", self.print(b)), Binding::Loose)
            }
            Expr::Cast(ty, operand) => self.code(operand).cast(operand.ty(), *ty),
            Expr::Math(MathFn::Abs, ty, arguments) => self.code(&arguments[0]).within("abs").narrowed(*ty),
            Expr::Math(function, ty, arguments) => Code::postfix(format!(
                "_math(\"{}\", {}, {})",
                function.c_name(*ty),
                type_code(*ty),
                self.list(arguments)
            )),
            Expr::Intrinsic(Intrinsic::Fitting, ty, value) => self.code(&value[0].modular(*ty)),
            Expr::Intrinsic(intrinsic, _, arguments) => Code::postfix(match intrinsic {
                Intrinsic::ArrayAddress(array) => format!("_Size({})", self.address(*array)),
                Intrinsic::Multiprocessors => "call.gpu.multiprocessors".into(),
                Intrinsic::ThreadsPerMultiprocessor => "call.gpu.threads_per_multiprocessor".into(),
                Intrinsic::PowerOfTwoAbove => self.code(&arguments[0]).method("power_of_two_above", "").0,
                _ => unreachable!("{intrinsic:?} belongs to kernels"),
            }),
            Expr::Load(_) | Expr::Address(_) => unreachable!("a host plan loads nothing"),
        }
    }

    fn unary(&self, op: UnaryOp, operand: &Expr) -> Code {
        let (ty, code) = (operand.ty(), self.code(operand));
        let prefixed =
            |symbol, code: Code| Code(format!("{symbol}{}", code.at_least(Binding::Postfix)), Binding::Prefix);
        match op {
            UnaryOp::Not => Code(format!("not {}", code.at_least(Binding::Prefix)), Binding::Not),
            UnaryOp::Neg if ty == Type::Size => constant(Value::int(ty, 0)).infix(BinaryOp::Sub, code),
            UnaryOp::BitNot if ty == Type::Size => constant(Value::int(ty, -1)).infix(BinaryOp::Sub, code),
            UnaryOp::Neg => prefixed('-', code).narrowed(ty),
            UnaryOp::BitNot => prefixed('~', code).narrowed(ty),
        }
    }

    fn binary(&self, op: BinaryOp, left: &Expr, right: &Expr) -> Code {
        use BinaryOp::*;
        let right = plain_integer(right).filter(|_| left.ty() == Type::Size).map_or(Cow::Borrowed(right), Cow::Owned);
        let (ty, a, b) = (left.ty(), self.code(left), self.code(&right));
        let call = |function: &str, a: Code, b: Code| Code::postfix(format!("{function}({}, {})", a.0, b.0));
        match op {
            Min | Max if ty == Type::Size => a.method(op.symbol(), &b.0),
            Eq if ty == Type::Size => a.method("equals", &b.0),
            Ne if ty == Type::Size => a.method("differs", &b.0),
            Shl | Shr if ty == Type::Size => a.infix(op, b.cast(right.ty(), ty)),
            _ if ty == Type::Size => a.infix(op, b),
            Min | Max => call(op.symbol(), a, b),
            Div if ty.is_float() => call("_ratio", a, b).narrowed(ty),
            Div => call("_quotient", a, b).narrowed(ty),
            Rem => call("_remainder", a, b),
            Shl | Shr => {
                let count = b.cast(right.ty(), Type::I64).infix(Rem, constant(Value::int(Type::I32, ty.bits().into())));
                a.infix(op, count).narrowed(ty)
            }
            Add | Sub | Mul => a.infix(op, b).narrowed(ty),
            _ => a.infix(op, b),
        }
    }
}
