//! Expressions. The C++ type of the text is always the expression's own, unless a method says otherwise.

use super::helpers::{HostHelper, Needs, Oddity};
use super::intrinsics::{Helper, spell};
use super::literal::{self, Place};
use super::tables::Tables;
use crate::emit::namer::Namer;
use crate::ir::{Access, BinaryOp, Expr, Intrinsic, MathFn, Storage, Type, UnaryOp, VarId, Variables};

/// What binds an expression together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Postfix,
    Prefix,
    Infix(BinaryOp),
    Conditional,
}

pub struct Printed {
    pub text: String,
    form: Form,
}

impl Printed {
    fn postfix(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { form: if text.starts_with(['-', '(']) { Form::Prefix } else { Form::Postfix }, text }
    }

    fn prefixed(self, prefix: &str) -> Self {
        let is_bare =
            matches!(self.form, Form::Postfix | Form::Prefix) && !(prefix == "-" && self.text.starts_with('-'));
        Self { text: prefix.to_owned() + &self.enclosed_unless(is_bare), form: Form::Prefix }
    }

    fn cast(self, ty: Type) -> Self {
        self.prefixed(&format!("({})", ty.c_name()))
    }

    fn member(self, name: &str) -> Self {
        let is_bare = self.form == Form::Postfix;
        Self { text: format!("{}.{name}", self.enclosed_unless(is_bare)), form: Form::Postfix }
    }

    fn enclosed_unless(self, is_bare: bool) -> String {
        if is_bare { self.text } else { format!("({})", self.text) }
    }

    /// Parentheses stand where C needs them, and where compilers ask for them.
    fn operand_of(self, outer: BinaryOp, is_left: bool) -> String {
        use BinaryOp::*;
        let is_bare = match self.form {
            Form::Postfix => true,
            Form::Prefix => !self.text.starts_with('!') || matches!(outer, And | Or),
            Form::Conditional => false,
            Form::Infix(inner) => match outer {
                Mul | Div | Rem => is_left && matches!(inner, Mul | Div | Rem),
                Add | Sub => matches!(inner, Mul | Div | Rem) || (is_left && matches!(inner, Add | Sub)),
                And | Or => inner.is_comparison() || inner == outer,
                _ if outer.is_comparison() => matches!(inner, Mul | Div | Rem | Add | Sub),
                _ => is_left && inner == outer,
            },
        };
        self.enclosed_unless(is_bare)
    }

    fn infix(self, op: BinaryOp, right: Self) -> Self {
        let text = format!("{} {} {}", self.operand_of(op, true), op.symbol(), right.operand_of(op, false));
        Self { text, form: Form::Infix(op) }
    }
}

fn call(function: &str, arguments: impl IntoIterator<Item = Printed>) -> Printed {
    let arguments: Vec<_> = arguments.into_iter().map(|argument| argument.text).collect();
    Printed::postfix(format!("{function}({})", arguments.join(", ")))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Kernel { strict_fp: bool },
    Host,
}

pub struct Exprs<'a> {
    pub vars: &'a Variables,
    pub namer: Namer,
    pub side: Side,
    pub needs: &'a mut Needs,
    pub tables: &'a mut Tables,
}

impl Exprs<'_> {
    pub fn name(&mut self, var: VarId) -> String {
        match (self.namer.get(var), &self.vars[var].storage) {
            (Some(name), _) => name.into(),
            (None, Storage::Table(values)) => self.tables.name(&self.vars[var], values),
            (None, _) => panic!("`{}` is used where it is not declared", self.vars[var].name),
        }
    }

    fn place(&self) -> Place {
        if self.side == Side::Host { Place::Host } else { Place::Kernel }
    }

    fn host_helper(&mut self, helper: HostHelper) {
        self.needs.host.insert(helper);
    }

    /// For a place that converts the text to the expression's type.
    pub fn converted(&mut self, expr: &Expr) -> Printed {
        match expr {
            Expr::Const(value) => Printed::postfix(literal::converted(*value, self.place())),
            Expr::Cast(Type::Size, inner) if converts_to_size(inner.ty()) => self.print(inner),
            _ => match self.widened(expr) {
                Some(inner) => index_variable(inner).map_or_else(|| self.converted(inner), Printed::postfix),
                None => self.print(expr),
            },
        }
    }

    /// The operand of a cast that keeps every value, and that C's conversions would make beside a value of its type.
    fn widened<'e>(&self, expr: &'e Expr) -> Option<&'e Expr> {
        let Expr::Cast(ty, inner) = expr else { return None };
        // A host compiler warns of comparisons that only the cast made plausible.
        let is_implied = self.side != Side::Host && ty.holds(inner.ty()) && ty.bits() > inner.ty().bits();
        (is_implied && ty.bits() >= 32 && inner.ty() != Type::Bool).then_some(inner)
    }

    /// For a place that converts any integer, or takes any: an initializer or a subscript.
    pub fn assigned(&mut self, expr: &Expr) -> String {
        match index_variable(expr) {
            Some(name) => name,
            None => self.converted(expr).text,
        }
    }

    /// For the right side of a comparison with a 64-bit integer.
    pub fn compared(&mut self, expr: &Expr) -> String {
        self.converted(expr).operand_of(BinaryOp::Lt, false)
    }

    pub fn print(&mut self, expr: &Expr) -> Printed {
        if let Some(name) = index_variable(expr) {
            return Printed::postfix(name).cast(expr.ty());
        }
        match expr {
            Expr::Const(value) => Printed::postfix(literal::typed(*value, self.place())),
            Expr::Var(var, _) if self.is_divisor(*var) => Printed::postfix(self.name(*var)).member("value"),
            Expr::Var(var, _) => Printed::postfix(self.name(*var)),
            Expr::Load(access) => Printed::postfix(self.element(access)),
            Expr::Address(access) if access.subscripts.is_empty() && self.vars[access.array].is_array() => {
                Printed::postfix(self.name(access.array))
            }
            Expr::Address(access) => Printed::postfix(self.element(access)).prefixed("&"),
            Expr::Length(array) => {
                self.host_helper(HostHelper::Length);
                Printed::postfix(format!("lp::length_of({})", self.name(*array)))
            }
            Expr::Unary(op, operand) => self.unary(*op, operand),
            Expr::Binary(op, left, right) => self.binary(*op, left, right),
            Expr::Select(condition, a, b) => self.select(condition, a, b),
            Expr::Cast(ty, operand) => self.cast(*ty, operand),
            Expr::Math(function, _, arguments) => self.math(*function, arguments),
            Expr::Intrinsic(Intrinsic::Fitting, ty, value) => self.print(&value[0].modular(*ty)),
            Expr::Intrinsic(intrinsic, _, arguments) => self.intrinsic(*intrinsic, arguments),
        }
    }

    fn is_divisor(&self, var: VarId) -> bool {
        self.side != Side::Host && self.vars[var].storage == Storage::Divisor
    }

    pub fn element(&mut self, access: &Access) -> String {
        let mut text = self.name(access.array);
        for (subscript, extent) in access.subscripts.iter().zip(&self.vars[access.array].extents) {
            if subscript.as_int().zip(extent.as_int()).is_some_and(|(at, extent)| !(0..extent).contains(&at)) {
                self.needs.oddities.insert(Oddity::SubscriptOutOfRange);
            }
            let subscript = match subscript.ty() {
                Type::Size => self.cast(Type::I64, subscript).text,
                _ => self.assigned(subscript),
            };
            text.extend(["[", &subscript, "]"]);
        }
        text
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr) -> Printed {
        let (ty, printed) = (operand.ty(), self.print(operand));
        match op {
            UnaryOp::Not => printed.prefixed("!"),
            UnaryOp::Neg => narrowed(printed.prefixed("-"), ty),
            UnaryOp::BitNot => {
                self.needs.host.extend((ty == Type::Size).then_some(HostHelper::SizeBits));
                narrowed(printed.prefixed("~"), ty)
            }
        }
    }

    /// Two operands of one type. When one of them shows the type, the other need not.
    fn pair(&mut self, a: &Expr, b: &Expr) -> [Printed; 2] {
        match (a, b) {
            (Expr::Const(_), Expr::Const(_)) => [self.print(a), self.print(b)],
            (Expr::Const(_), _) => [self.converted(a), self.print(b)],
            _ if self.widened(a).is_some() && !matches!(b, Expr::Const(_)) && self.widened(b).is_none() => {
                [self.converted(a), self.print(b)]
            }
            _ => [self.print(a), self.converted(b)],
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Printed {
        use BinaryOp::*;
        let ty = left.ty();
        self.needs.oddities.extend(oddities(op, left, right));
        if ty == Type::Size && matches!(op, Shl | Shr | BitAnd | BitOr | BitXor) {
            self.host_helper(HostHelper::SizeBits);
        }
        if let Some(function) = self.function_for(op, ty) {
            let [a, b] =
                [left, right].map(|side| if ty == Type::Size { self.converted(side) } else { self.print(side) });
            return narrowed(call(&function, [a, b]), ty);
        }
        let [a, b] = match (op, right) {
            (Shl | Shr, _) if right.ty() == Type::Size => [self.print(left), self.cast(Type::I64, right)],
            (Shl | Shr, _) => [self.print(left), self.converted(right)],
            (Div | Rem, Expr::Var(var, _)) if self.is_divisor(*var) => {
                [self.print(left), Printed::postfix(self.name(*var))]
            }
            (Div | Rem, _) if self.may_divide_by_zero_on_host(right) => {
                [self.print(left), call("call.divisor", [self.print(right)])]
            }
            (Eq | Ne, _) if right.as_int().is_some_and(|number| number >= 0) && index_variable(left).is_some() => {
                [Printed::postfix(self.assigned(left)), self.converted(right)]
            }
            // C's promotions make an `int` of each side.
            _ if ty == Type::I32 => [left, right].map(|side| self.converted(side)),
            _ => self.pair(left, right),
        };
        match op {
            BitXor if ty == Type::Bool => a.infix(Ne, b),
            _ if op.is_comparison() || matches!(op, And | Or) => a.infix(op, b),
            _ => narrowed(a.infix(op, b), ty),
        }
    }

    fn may_divide_by_zero_on_host(&self, divisor: &Expr) -> bool {
        let is_plain_integer = divisor.ty().is_integer() && divisor.ty() != Type::Size;
        self.side == Side::Host && is_plain_integer && divisor.as_int().is_none_or(|value| value == 0)
    }

    /// The function that stands for an operator, if one does.
    fn function_for(&mut self, op: BinaryOp, ty: Type) -> Option<String> {
        use BinaryOp::*;
        let pick = |least: &str, greatest: &str| Some(if op == Min { least } else { greatest }.to_owned());
        match (op, self.side) {
            (Min | Max, Side::Host) if ty == Type::Size => pick("lp::least", "lp::greatest"),
            (Min | Max, Side::Host) => {
                self.host_helper(HostHelper::Ordered);
                pick("lp::lesser", "lp::greater")
            }
            (Min | Max, _) => pick("min", "max"),
            (Add | Sub | Mul | Div, Side::Kernel { strict_fp: true }) if ty.is_float() => {
                let (width, name) = (if ty == Type::F32 { 'f' } else { 'd' }, format!("{op:?}").to_lowercase());
                Some(format!("__{width}{name}_rn"))
            }
            _ => None,
        }
    }

    /// The operator and the operand with which `target op= operand` assigns `value`.
    pub fn compound<'e>(&mut self, value: &'e Expr, is_target: impl Fn(&Expr) -> bool) -> Option<(BinaryOp, &'e Expr)> {
        use BinaryOp::*;
        let Expr::Binary(op @ (Add | Sub | Mul | BitAnd | BitOr | BitXor), left, right) = value else { return None };
        let ty = left.ty();
        let is_builtin = ty == ty.promoted() && ty != Type::Size && self.function_for(*op, ty).is_none();
        (is_builtin && is_target(left)).then_some((*op, right))
    }

    fn select(&mut self, condition: &Expr, a: &Expr, b: &Expr) -> Printed {
        let condition = self.print(condition);
        let [a, b] = if a.ty() == a.ty().promoted() { self.pair(a, b) } else { [self.print(a), self.print(b)] };
        let flat = |side: Printed| {
            let is_bare = side.form != Form::Conditional;
            side.enclosed_unless(is_bare)
        };
        Printed { text: format!("{} ? {} : {}", flat(condition), flat(a), b.text), form: Form::Conditional }
    }

    fn cast(&mut self, to: Type, operand: &Expr) -> Printed {
        let from = operand.ty();
        let printed = index_variable(operand).map_or_else(|| self.print(operand), Printed::postfix);
        let printed = if from == Type::Size { printed.member("value") } else { printed };
        match to {
            Type::Size if converts_to_size(from) => call("lp::Size", [printed]),
            Type::Size => {
                self.host_helper(HostHelper::ToSize);
                call("lp::to_size", [printed])
            }
            Type::I64 if from == Type::Size => printed,
            Type::Bool => printed.infix(BinaryOp::Ne, Printed::postfix("0")),
            _ => printed.cast(to),
        }
    }

    fn math(&mut self, function: MathFn, arguments: &[Expr]) -> Printed {
        let precision = arguments[0].ty();
        if precision == Type::Size {
            return self.print(&arguments[0].clone().greatest(-arguments[0].clone()));
        }
        if function == MathFn::Rsqrt && self.side == (Side::Kernel { strict_fp: true }) {
            let root = Expr::Math(MathFn::Sqrt, precision, arguments.to_vec());
            return self.binary(BinaryOp::Div, &Expr::int(precision, 1), &root);
        }
        call(&function.c_name(precision), arguments.iter().map(|argument| self.print(argument)))
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Expr]) -> Printed {
        let (function, helper) = match intrinsic {
            Intrinsic::ArrayAddress(array) => {
                return call("lp::address", [Printed::postfix(self.name(array))]);
            }
            Intrinsic::Multiprocessors => ("lp::multiprocessors".into(), Some(HostHelper::Device)),
            Intrinsic::ThreadsPerMultiprocessor => ("lp::threads_per_multiprocessor".into(), Some(HostHelper::Device)),
            Intrinsic::PowerOfTwoAbove => ("lp::power_of_two_above".into(), Some(HostHelper::PowerOfTwo)),
            _ => {
                let spelling = spell(intrinsic);
                self.needs.device.extend(spelling.helpers);
                let is_wide = matches!(intrinsic, Intrinsic::Atomic(_)) && arguments[0].ty() != arguments[1].ty();
                self.needs.device.extend(is_wide.then_some(Helper::AtomicWide));
                (spelling.function, None)
            }
        };
        self.needs.host.extend(helper);
        call(&function, arguments.iter().map(|argument| self.print(argument)))
    }
}

/// The name of `threadIdx.x` or one of its kin, which are unsigned in CUDA.
fn index_variable(expr: &Expr) -> Option<String> {
    use Intrinsic::*;
    match expr {
        Expr::Intrinsic(index @ (ThreadIndex(_) | BlockIndex(_) | BlockSize(_) | GridSize(_)), ..) => {
            Some(spell(*index).function)
        }
        _ => None,
    }
}

/// Whether `lp::Size`'s constructor is right for every value of the type.
fn converts_to_size(ty: Type) -> bool {
    ty.is_integer() && ty != Type::U64
}

/// Undoes C's promotion of a result.
fn narrowed(result: Printed, ty: Type) -> Printed {
    if ty == ty.promoted() { result } else { result.cast(ty) }
}

fn oddities(op: BinaryOp, left: &Expr, right: &Expr) -> Vec<Oddity> {
    use BinaryOp::*;
    let is_unsigned = |expr: &Expr| {
        let ty = if let Expr::Cast(ty, inner) = expr {
            if ty.holds(inner.ty()) { inner.ty() } else { *ty }
        } else {
            expr.ty()
        };
        ty.is_integer() && !ty.is_signed_integer()
    };
    let is_pointless = |op, value: &Expr, bound: &Expr| {
        is_unsigned(value) && bound.as_int().is_some_and(|bound| bound < 0 || (bound == 0 && matches!(op, Lt | Ge)))
    };
    match (op, right) {
        (Div | Rem, Expr::Const(divisor)) if !divisor.is_true() => vec![Oddity::DivisionByZero],
        (Shl | Shr, _) if right.as_int().is_some_and(|count| !(0..left.ty().bits().into()).contains(&count)) => {
            vec![Oddity::NegativeShift, Oddity::LongShift]
        }
        _ if op.is_comparison() && (is_pointless(op, left, right) || is_pointless(op.mirrored(), right, left)) => {
            vec![Oddity::UnsignedComparedWithZero, Oddity::UnsignedComparedWithNegative]
        }
        _ => Vec::new(),
    }
}
