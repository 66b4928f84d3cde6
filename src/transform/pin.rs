//! Solves a search's equation for its innermost counter, where it is linear in that.

use super::nests::is_unit;
use super::story::Story;
use super::{Edit, Transformer};
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, may_fault};
use crate::analysis::poly::{Poly, constant_trips};
use crate::ir::{BinaryOp, Expr, For, Stmt, Type};
use crate::normalize::inline_temporaries;

/// A division takes about as long as this many tests.
const SHORTEST: i128 = 32;

impl Transformer<'_> {
    /// Leaves the loop only the iteration that can pass its test, or all of them where the counter drops out.
    pub(super) fn pin(&mut self, block: &[Stmt], at: usize, context: &Context) -> Option<Edit> {
        let Stmt::For(counted) = block.get(at)? else { return None };
        let is_long = constant_trips(counted).is_none_or(|count| count >= SHORTEST);
        (is_unit(counted)
            && is_long
            && context.loops.len() > 1
            && !counted.header_reads(&|var| self.vars[var].is_array())
            && !self.is_placed(&block[at..=at]))
        .then_some(())?;
        let mut body = counted.body.clone();
        inline_temporaries(&mut body, self.vars, &|value| {
            value.ty().is_integer() && !value.has_load() && !may_fault(value)
        });
        let [Stmt::If(test, _, otherwise)] = &body[..] else { return None };
        let varying = changed(&body);
        let is_fixed = |atom: &Expr| !atom.has_load() && !may_fault(atom) && !atom.reads(&|var| varying.contains(&var));
        let equation = |conjunct: &&Expr| match conjunct {
            // Operands of 32 bits cannot have overflowed, so the sides are exact in 64.
            Expr::Binary(BinaryOp::Eq, a, b) if !conjunct.any(&|it| it.ty().bytes() > 4) && a.ty() == Type::I32 => {
                let (slope, rest) = (Poly::of(a) - Poly::of(b)).linear_in(&counted.counter_value())?;
                // With a slope of 1 it is a diagonal, which the loops' bounds can express.
                let is_sloped = slope.as_constant().is_none_or(|it| it.abs() > 1);
                (is_sloped && slope.atoms().chain(rest.atoms()).all(is_fixed)).then_some((slope, rest))
            }
            _ => None,
        };
        let conjuncts = test.conjuncts();
        let (slope, rest) = conjuncts.first().and_then(equation).filter(|_| otherwise.is_empty())?;

        let (name, mut with) = (self.vars[counted.counter].name.clone(), Vec::new());
        let mut define = |role: &str, value: Expr| {
            let var = self.vars.scalar(format!("{name}_{role}"), value.ty());
            with.extend([Stmt::Declare(var), Stmt::Assign(var, value)]);
            self.vars.read(var)
        };
        let (start, end) =
            (counted.start.widened(), (Poly::of(&counted.start) + Poly::span(counted)).to_expr(Type::I64));
        let (slope, rest) = (define("slope", slope.to_expr(Type::I64)), define("rest", rest.to_expr(Type::I64)));
        let is_flat = slope.clone().equals(0);
        let root = define("root", is_flat.clone().select(start.clone(), -rest.clone() / slope));
        let past = (is_flat.and(rest.equals(0))).select(end.clone(), &root + 1);
        let first = define("first", root.greatest(start).least(&end).cast(counted.start.ty()));
        let limit = define("end", past.least(end));
        with.push(For { start: first, limit, inclusive: false, ..(**counted).clone() }.into());
        let mut story = Story::default();
        story.tell(format!(
            "line {}: the test is solved for `{name}`, so that only one value is tried",
            self.line(&block[at])
        ));
        Some(Edit { range: at..at + 1, with, story })
    }
}
