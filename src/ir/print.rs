//! The IR as text in C's syntax, for messages and for snapshots.

use super::{
    Access, BinaryOp, Expr, For, Function, Intrinsic, LoopId, Stmt, Storage, Type, UnaryOp, Value, VarId, Variables,
};
use std::collections::HashMap;
use std::fmt;

impl Expr {
    /// The expression as a user would write it: conversions that keep an integer's value are left out.
    pub fn display(&self, vars: &Variables) -> String {
        Printer { vars, unique_names: None }.expr(self, LOOSEST)
    }
}

impl Access {
    pub fn display(&self, vars: &Variables) -> String {
        Printer { vars, unique_names: None }.access(self)
    }
}

/// Shows every conversion, and tells variables of one name apart as `i`, `i.2` and so on.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let printer = Printer::exact(&self.vars);
        for var in self.vars.ids() {
            if let Storage::Table(values) = &self.vars[var].storage {
                let values: Vec<_> = values.iter().map(|&value| printer.value(value)).collect();
                writeln!(f, "const {} = {{{}}};", printer.declaration(var), values.join(", "))?;
            }
        }
        let params: Vec<_> = self.params.iter().map(|&param| printer.declaration(param)).collect();
        write!(f, "void {}({})", self.name, params.join(", "))?;
        printer.block(f, &self.body, 0)?;
        writeln!(f)
    }
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        self.syntax().0
    }

    fn syntax(self) -> (&'static str, Precedence) {
        match self {
            Self::Min => ("min", TIGHTEST),
            Self::Max => ("max", TIGHTEST),
            Self::Mul => ("*", 11),
            Self::Div => ("/", 11),
            Self::Rem => ("%", 11),
            Self::Add => ("+", 10),
            Self::Sub => ("-", 10),
            Self::Shl => ("<<", 9),
            Self::Shr => (">>", 9),
            Self::Lt => ("<", 8),
            Self::Le => ("<=", 8),
            Self::Gt => (">", 8),
            Self::Ge => (">=", 8),
            Self::Eq => ("==", 7),
            Self::Ne => ("!=", 7),
            Self::BitAnd => ("&", 6),
            Self::BitXor => ("^", 5),
            Self::BitOr => ("|", 4),
            Self::And => ("&&", 3),
            Self::Or => ("||", 2),
        }
    }
}

type Precedence = u8;
const LOOSEST: Precedence = 1;
const PREFIX: Precedence = 12;
const TIGHTEST: Precedence = 13;

struct Printer<'a> {
    vars: &'a Variables,
    /// Present when the text must show all that the IR holds.
    unique_names: Option<Vec<String>>,
}

impl<'a> Printer<'a> {
    fn exact(vars: &'a Variables) -> Self {
        let mut uses = HashMap::new();
        let names = vars.ids().map(|var| {
            let name = &vars[var].name;
            match *uses.entry(name).and_modify(|count| *count += 1).or_insert(1) {
                1 => name.clone(),
                count => format!("{name}.{count}"),
            }
        });
        Self { vars, unique_names: Some(names.collect()) }
    }

    fn name(&self, var: VarId) -> &str {
        self.unique_names.as_ref().map_or(&self.vars[var].name, |names| &names[var.0 as usize])
    }

    fn value(&self, value: Value) -> String {
        let number = value.as_float();
        match (value.ty(), value.as_int()) {
            (Type::Bool, _) => value.is_true().to_string(),
            (Type::U32, Some(int)) if self.unique_names.is_some() => format!("{int}u"),
            (Type::I64, Some(int)) if self.unique_names.is_some() => format!("{int}ll"),
            (Type::U64, Some(int)) if self.unique_names.is_some() => format!("{int}ull"),
            (_, Some(int)) => int.to_string(),
            _ if number.is_nan() => "NAN".into(),
            _ if number.is_infinite() => if number < 0.0 { "-INFINITY" } else { "INFINITY" }.into(),
            (Type::F32, _) => format!("{:?}f", number as f32),
            _ => format!("{number:?}"),
        }
    }

    fn subscripted(&self, var: VarId, subscripts: &[Expr]) -> String {
        let bracketed = subscripts.iter().map(|subscript| format!("[{}]", self.expr(subscript, LOOSEST)));
        format!("{}{}", self.name(var), bracketed.collect::<String>())
    }

    fn access(&self, access: &Access) -> String {
        self.subscripted(access.array, &access.subscripts)
    }

    fn call(&self, name: &str, call: &Expr) -> String {
        format!(
            "{name}({})",
            call.operands().map(|argument| self.expr(argument, LOOSEST)).collect::<Vec<_>>().join(", ")
        )
    }

    /// The text, in parentheses if it binds more loosely than `needed`.
    fn expr(&self, expr: &Expr, needed: Precedence) -> String {
        let (text, precedence) = match expr {
            Expr::Const(value) => (self.value(*value), if value.as_float() < 0.0 { PREFIX } else { TIGHTEST }),
            Expr::Var(var, _) => (self.name(*var).into(), TIGHTEST),
            Expr::Load(access) => (self.access(access), TIGHTEST),
            Expr::Address(access) => (format!("&{}", self.access(access)), PREFIX),
            Expr::Length(array) => (format!("length({})", self.name(*array)), TIGHTEST),
            Expr::Unary(UnaryOp::Neg, a) => (format!("-{}", self.expr(a, TIGHTEST)), PREFIX),
            Expr::Unary(UnaryOp::BitNot, a) => (format!("~{}", self.expr(a, PREFIX)), PREFIX),
            Expr::Unary(UnaryOp::Not, a) => (format!("!{}", self.expr(a, PREFIX)), PREFIX),
            Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max), ..) => (self.call(op.symbol(), expr), TIGHTEST),
            Expr::Binary(op, a, b) => {
                let (symbol, level) = op.syntax();
                (format!("{} {symbol} {}", self.expr(a, level), self.expr(b, level + 1)), level)
            }
            Expr::Select(condition, a, b) => {
                let (condition, a) = (self.expr(condition, LOOSEST + 1), self.expr(a, LOOSEST + 1));
                (format!("{condition} ? {a} : {}", self.expr(b, LOOSEST)), LOOSEST)
            }
            Expr::Cast(ty, a) if self.unique_names.is_none() && (ty.holds(a.ty()) || *ty == Type::Size) => {
                return self.expr(a, needed);
            }
            Expr::Cast(ty, a) => (format!("({}){}", ty.c_name(), self.expr(a, PREFIX)), PREFIX),
            Expr::Math(function, ty, arguments) => {
                (self.call(&function.c_name(arguments.first().map_or(*ty, Expr::ty)), expr), TIGHTEST)
            }
            Expr::Intrinsic(Intrinsic::ArrayAddress(array), ..) => (format!("&{}", self.name(*array)), TIGHTEST),
            Expr::Intrinsic(Intrinsic::Fitting, _, value) if self.unique_names.is_none() => {
                return self.expr(&value[0], needed);
            }
            Expr::Intrinsic(intrinsic, ..) => (self.call(&format!("{intrinsic:?}"), expr), TIGHTEST),
        };
        if precedence < needed { format!("({text})") } else { text }
    }

    fn declaration(&self, var: VarId) -> String {
        let variable = &self.vars[var];
        let qualifier = if variable.storage == (Storage::Parameter { is_const: true }) { "const " } else { "" };
        format!("{qualifier}{} {}", variable.ty.c_name(), self.subscripted(var, &variable.extents))
    }

    /// Ends with the `}`, on a line of this depth.
    fn block(&self, f: &mut fmt::Formatter, block: &[Stmt], depth: usize) -> fmt::Result {
        let indent = "    ".repeat(depth);
        writeln!(f, " {{")?;
        for stmt in block {
            write!(f, "{indent}    {}", self.head(stmt))?;
            for (at, inner) in stmt.blocks().enumerate().filter(|(at, inner)| *at == 0 || !inner.is_empty()) {
                f.write_str(if at == 0 { "" } else { " else" })?;
                self.block(f, inner, depth + 1)?;
            }
            writeln!(f)?;
        }
        write!(f, "{indent}}}")
    }

    /// The statement without its blocks.
    fn head(&self, stmt: &Stmt) -> String {
        let expr = |expr| self.expr(expr, LOOSEST);
        let tag = |source: Option<LoopId>| source.map(|id| format!("#{}", id.0)).unwrap_or_default();
        match stmt {
            Stmt::Declare(var) => format!("{};", self.declaration(*var)),
            Stmt::Assign(var, value) => format!("{} = {};", self.name(*var), expr(value)),
            Stmt::Store(access, value) => format!("{} = {};", self.access(access), expr(value)),
            Stmt::If(condition, ..) => format!("if ({})", expr(condition)),
            Stmt::While { source, condition, .. } => format!("while{} ({})", tag(*source), expr(condition)),
            Stmt::For(counted) => format!("for{} ({})", tag(counted.source), self.range(counted)),
            Stmt::Scope(label, _) => format!("L{}:", label.0),
            Stmt::Exit(label) => format!("exit L{};", label.0),
            Stmt::Effect(call) => format!("{};", expr(call)),
        }
    }

    fn range(&self, counted: &For) -> String {
        let name = self.name(counted.counter);
        let (test, sign) = if counted.descending { ('>', '-') } else { ('<', '+') };
        let or_equal = if counted.inclusive { "=" } else { "" };
        let (start, step) = (self.expr(&counted.start, LOOSEST), self.expr(&counted.step, LOOSEST));
        let limit = self.expr(&counted.limit, BinaryOp::Lt.syntax().1 + 1);
        format!("{name} = {start}; {name} {test}{or_equal} {limit}; {name} {sign}= {step}")
    }
}
