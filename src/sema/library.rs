//! The standard library: the functions that a kernel may call, and advice for those that it may not.

use super::arithmetic::{common_type, convert};
use super::checker::Checker;
use super::complex::{self, ComplexFn};
use super::expression::Operand;
use super::places::Place;
use super::system_calls::{SystemCall, needs_prefix, system_call};
use super::transfer::Write;
use super::types::CType;
use crate::diagnostics::{Checked, Span};
use crate::ir::{Expr, MathFn, Type, Value};
use crate::syntax::ast;

#[derive(Clone, Copy)]
pub enum Builtin {
    /// With its precision.
    Math(MathFn, Type),
    Derived(Derived, Type),
    /// A macro of `<math.h>`, which takes either precision.
    Test(Test),
    /// With no precision, it takes that of its first argument.
    Complex(ComplexFn, Option<Type>),
    System(SystemCall),
}

/// A function that is written in terms of others.
#[derive(Clone, Copy, PartialEq)]
pub enum Derived {
    /// A rounding function whose result is a `long`.
    ToLong(MathFn),
    Exp10,
    Sincos,
    Modf,
    Frexp,
}

#[derive(Clone, Copy)]
pub enum Test {
    Nan,
    Infinite,
    Finite,
    Normal,
    Sign,
    Class,
    Greater,
    GreaterOrEqual,
    Less,
    LessOrEqual,
    LessOrGreater,
    Unordered,
}

const SINGLE_FORMS: [(&str, Builtin); 20] = [
    ("abs", Builtin::Math(MathFn::Abs, Type::I32)),
    ("labs", Builtin::Math(MathFn::Abs, Type::I64)),
    ("llabs", Builtin::Math(MathFn::Abs, Type::I64)),
    ("imaxabs", Builtin::Math(MathFn::Abs, Type::I64)),
    ("isnan", Builtin::Test(Test::Nan)),
    ("isinf", Builtin::Test(Test::Infinite)),
    ("isfinite", Builtin::Test(Test::Finite)),
    ("isnormal", Builtin::Test(Test::Normal)),
    ("signbit", Builtin::Test(Test::Sign)),
    ("fpclassify", Builtin::Test(Test::Class)),
    ("isgreater", Builtin::Test(Test::Greater)),
    ("isgreaterequal", Builtin::Test(Test::GreaterOrEqual)),
    ("isless", Builtin::Test(Test::Less)),
    ("islessequal", Builtin::Test(Test::LessOrEqual)),
    ("islessgreater", Builtin::Test(Test::LessOrGreater)),
    ("isunordered", Builtin::Test(Test::Unordered)),
    ("isinf_sign", Builtin::Test(Test::Infinite)),
    ("CMPLX", Builtin::Complex(ComplexFn::Make, Some(Type::F64))),
    ("CMPLXF", Builtin::Complex(ComplexFn::Make, Some(Type::F32))),
    ("__builtin_complex", Builtin::Complex(ComplexFn::Make, None)),
];

/// The functions that have a `double` and a `float` form, by the name of the first.
fn floating_forms(precision: Type) -> impl Iterator<Item = (&'static str, Builtin)> {
    let direct =
        MathFn::ALL.iter().filter(|&&function| function != MathFn::Abs).map(|&function| (function.name(), function));
    let synonyms = [("nearbyint", MathFn::Rint), ("scalbn", MathFn::Ldexp)];
    let derived = [
        ("lround", Derived::ToLong(MathFn::Round)),
        ("llround", Derived::ToLong(MathFn::Round)),
        ("lrint", Derived::ToLong(MathFn::Rint)),
        ("llrint", Derived::ToLong(MathFn::Rint)),
        ("exp10", Derived::Exp10),
        ("sincos", Derived::Sincos),
        ("modf", Derived::Modf),
        ("frexp", Derived::Frexp),
    ];
    let direct = direct.chain(synonyms).map(move |(name, function)| (name, Builtin::Math(function, precision)));
    let complex = complex::FUNCTIONS.map(|(name, function)| (name, Builtin::Complex(function, Some(precision))));
    direct.chain(derived.map(|(name, derived)| (name, Builtin::Derived(derived, precision)))).chain(complex)
}

pub fn builtin(name: &str) -> Option<Builtin> {
    let named = |(known, builtin): (&str, Builtin), name| (known == name).then_some(builtin);
    let stem = name.strip_prefix("__builtin_").filter(|&stem| stem != "complex");
    if let Some(call) = system_call(stem.unwrap_or(name)).filter(|_| !needs_prefix(name)) {
        return Some(Builtin::System(call));
    }
    let name = stem.unwrap_or(name);
    let float_form = || floating_forms(Type::F32).find_map(|form| named(form, name.strip_suffix('f')?));
    SINGLE_FORMS.into_iter().chain(floating_forms(Type::F64)).find_map(|form| named(form, name)).or_else(float_form)
}

pub fn names() -> Vec<String> {
    let floating = floating_forms(Type::F64).flat_map(|(name, _)| [name.into(), format!("{name}f")]);
    SINGLE_FORMS.iter().map(|(name, _)| name.to_string()).chain(floating).collect()
}

/// The message and the advice for a well-known name that a kernel cannot use.
pub fn refusal(name: &str) -> Option<(String, &'static str)> {
    let is_in = |names: &str| names.split(' ').any(|known| known == name);
    let (reason, advice) = if name.ends_with("printf")
        || name.ends_with("scanf")
        || is_in("getchar getc fgets fgetc fopen fclose fread fwrite stdin stdout stderr")
    {
        ("I/O is not supported", "pass data in and out through array parameters, and let the caller read and write it")
    } else if is_in("realloc") {
        ("memory cannot grow", "allocate the most that is needed at once")
    } else if is_in("__asm__") {
        return Some(("inline assembly is not supported".into(), "write the operation in C"));
    } else if is_in("va_arg __builtin_va_arg") {
        return Some(("a variable number of arguments is not supported".into(), "pass an array"));
    } else if is_in("__builtin_tgmath") {
        return Some((
            "<tgmath.h> is not supported".into(),
            "include <math.h>, and write `sqrtf` and the like for `float`",
        ));
    } else if is_in("memcmp strlen strcpy strcmp strncmp qsort bsearch") {
        (
            "it is not among the library's functions that a kernel has",
            "write the loop, which loopc can then run in parallel",
        )
    } else if is_in("rand srand random drand48 rand_r") {
        ("functions with hidden state are not supported", "hash the loop's counter, or pass random numbers in an array")
    } else if is_in("errno __errno_location getenv system") {
        ("a kernel cannot reach the operating system", "store a status in an array parameter, and `return`")
    } else if is_in("min max MIN MAX") {
        ("C has no such function", "call `fmin` or `fmax`, or define it: `#define MIN(a, b) ((a) < (b) ? (a) : (b))`")
    } else if name.starts_with("omp_") {
        ("of OpenMP's functions, only the queries are supported", "write sequential code: loopc adds the threads")
    } else if name.starts_with("LDBL_")
        || name.strip_suffix('l').is_some_and(|stem| stem.len() > 2 && builtin(stem).is_some())
    {
        ("`long double` does not exist on GPUs", "use the `double` form")
    } else if is_in("remquo remquof scalbln scalblnf nexttoward nexttowardf") {
        ("it is one of the few that loopc lacks", "see `remainder`, `ldexp` and `nextafter`")
    } else {
        return None;
    };
    Some((format!("`{name}` cannot be used: {reason}"), advice))
}

pub fn math<const N: usize>(function: MathFn, arguments: [Expr; N]) -> Expr {
    apply(function, arguments.into())
}

fn apply(function: MathFn, arguments: Vec<Expr>) -> Expr {
    let constants =
        arguments.iter().map(|argument| if let Expr::Const(value) = argument { Some(*value) } else { None });
    match constants.collect::<Option<Vec<_>>>() {
        Some(values) => Expr::Const(function.evaluate(&values)),
        None => Expr::Math(function, function.result(arguments[0].ty()), arguments),
    }
}

impl Checker<'_> {
    pub fn call_builtin(
        &mut self,
        builtin: Builtin,
        name: &str,
        written: &[ast::Expr],
        span: Span,
    ) -> Checked<Operand> {
        // gcc's form of `fpclassify` starts with the five results, which are glibc's.
        let written = if name == "__builtin_fpclassify" { written.get(5..).unwrap_or(written) } else { written };
        let (inputs, outputs) = match builtin {
            Builtin::System(call) => return self.call_system(call, name, written, span),
            Builtin::Complex(function, ty) => {
                let count = if matches!(function, ComplexFn::Pow | ComplexFn::Make) { 2 } else { 1 };
                let arguments = self.arguments(name, written, count, span)?;
                return self.complex_function(function, ty, arguments, span);
            }
            Builtin::Math(function, _) => (function.arity(), 0),
            Builtin::Derived(Derived::Sincos, _) => (1, 2),
            Builtin::Derived(Derived::Modf | Derived::Frexp, _) => (1, 1),
            Builtin::Test(Test::Nan | Test::Infinite | Test::Finite | Test::Normal | Test::Sign | Test::Class) => {
                (1, 0)
            }
            Builtin::Test(_) => (2, 0),
            Builtin::Derived(..) => (1, 0),
        };
        let mut arguments = self.arguments(name, written, inputs + outputs, span)?.into_iter().zip(written);
        let values = arguments.by_ref().take(inputs).map(|(operand, written)| self.number(operand, written.span));
        let mut values = values.collect::<Checked<Vec<_>>>()?;
        match builtin {
            Builtin::Math(function, precision) => {
                let converted =
                    values.into_iter().enumerate().map(|(at, value)| convert(value, function.parameter(at, precision)));
                Ok(Operand::Value(apply(function, converted.collect())))
            }
            Builtin::Derived(derived, precision) => {
                let ty = if derived == Derived::Frexp { Type::I32 } else { precision };
                let places = arguments.map(|(operand, written)| self.output(operand, ty, written.span));
                let places = places.collect::<Checked<_>>()?;
                self.derived(derived, convert(values.remove(0), precision), places, span)
            }
            Builtin::Test(test) => {
                let ty = values.iter().map(Expr::ty).fold(Type::F32, common_type);
                let values: Vec<_> = values.into_iter().map(|value| self.repeatable(value.cast(ty), span)).collect();
                Ok(Operand::Value(classify(test, &values[0], &values[inputs - 1]).cast(Type::I32)))
            }
            Builtin::Complex(..) | Builtin::System(_) => unreachable!("these have returned"),
        }
    }

    fn repeatable(&mut self, value: Expr, span: Span) -> Expr {
        if value.node_count() <= 8 { value } else { self.saved("tested", value, span) }
    }

    /// The place that a pointer argument names.
    fn output(&mut self, pointer: Operand, ty: Type, span: Span) -> Checked<Place> {
        match self.converted(pointer, &CType::from(ty).pointer(), span)? {
            Operand::Pointer(place) => Ok(self.pinned_down(place, span)),
            _ => unreachable!("the conversion gives a pointer"),
        }
    }

    fn derived(&mut self, derived: Derived, x: Expr, places: Vec<Place>, span: Span) -> Checked<Operand> {
        let (ty, x) =
            (x.ty(), if places.is_empty() { x } else { Expr::Var(self.temporary("x", x.clone(), span), x.ty()) });
        let is_ordinary = || classify(Test::Finite, &x, &x).and(x.clone().differs(0));
        let (outputs, result) = match derived {
            Derived::ToLong(rounding) => (Vec::new(), Some(convert(math(rounding, [x]), Type::I64))),
            Derived::Exp10 => (Vec::new(), Some(math(MathFn::Pow, [Expr::int(ty, 10), x]))),
            Derived::Sincos => (vec![math(MathFn::Sin, [x.clone()]), math(MathFn::Cos, [x])], None),
            Derived::Modf => {
                let whole = math(MathFn::Trunc, [x.clone()]);
                let fraction = whole.clone().equals(&x).select(Expr::int(ty, 0), &x - &whole);
                (vec![whole], Some(math(MathFn::Copysign, [fraction, x])))
            }
            Derived::Frexp => {
                let exponent = is_ordinary().select(math(MathFn::Ilogb, [x.clone()]) + 1, Expr::i32(0));
                let exponent = self.saved("exponent", exponent, span);
                (vec![exponent.clone()], Some(math(MathFn::Ldexp, [x, -exponent])))
            }
        };
        places
            .iter()
            .zip(outputs)
            .try_for_each(|(place, value)| self.store(place, Operand::Value(value), Write::Later, span))?;
        Ok(result.map_or(Operand::Void, Operand::Value))
    }
}

/// A test of one value ignores `y`.
fn classify(test: Test, x: &Expr, y: &Expr) -> Expr {
    let constant = |value| Expr::Const(Value::float(x.ty(), value));
    let infinity = constant(f64::INFINITY);
    let least_normal = constant(if x.ty() == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE });
    let (size, first) = (math(MathFn::Fabs, [x.clone()]), x.clone());
    let other = |test| classify(test, x, y);
    match test {
        Test::Nan => first.differs(x),
        // glibc gives -1 for the negative one.
        Test::Infinite => first.equals(&infinity).cast(Type::I32) - x.clone().equals(-infinity).cast(Type::I32),
        Test::Finite => size.below(infinity),
        Test::Normal => size.at_least(least_normal).and(other(Test::Finite)),
        Test::Sign => math(MathFn::Copysign, [constant(1.0), first]).below(0),
        Test::Class => {
            let classes = [other(Test::Nan), size.clone().equals(infinity), first.equals(0), size.below(least_normal)];
            classes
                .into_iter()
                .enumerate()
                .rfold(Expr::i32(4), |rest, (code, test)| test.select(Expr::i32(code as i64), rest))
        }
        Test::Greater => first.above(y),
        Test::GreaterOrEqual => first.at_least(y),
        Test::Less => first.below(y),
        Test::LessOrEqual => first.at_most(y),
        Test::LessOrGreater => other(Test::Less).or(other(Test::Greater)),
        Test::Unordered => other(Test::Nan).or(y.clone().differs(y)),
    }
}
