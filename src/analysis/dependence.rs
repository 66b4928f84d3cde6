//! Whether two accesses in a loop can touch one element.
//!
//! The second access gets its own copy of all that changes in the loop. A flattened subscript is taken apart first:
//! `stride × q + r = 0` forces `q = 0` and `r = 0` once `|r| < stride`, which is proved or else becomes a guard.

use super::context::Context;
use super::effects::{VarSet, changed};
use super::encode::Encoder;
use super::plausible::is_plausible;
use super::poly::Poly;
use super::solver::{self, Formula};
use super::survey::Occurrence;
use crate::effort;
use crate::ir::{BinaryOp, Expr, For, Type, VarId};
use std::collections::BTreeSet;

/// Marks the second access's copy of a variable.
const SECOND: u32 = 1 << 31;
/// How many ways of taking one pair's subscripts apart are tried.
const MOST_ATTEMPTS: u32 = 48;
/// The steps that one pair gets at the end of a long analysis.
const LEAST_STEPS: usize = 50_000;

/// A condition on the arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    pub condition: Expr,
    /// When one of these holds, the loop has too few iterations for the condition to matter.
    pub excuses: Vec<Expr>,
}

/// In which iterations the two accesses happen.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Different,
    SecondIsEarlier,
    Same,
    Any,
}

impl Order {
    fn excludes_same(self) -> bool {
        matches!(self, Self::Different | Self::SecondIsEarlier)
    }
}

pub struct Dependences<'a> {
    counted: &'a For,
    outside: &'a Context,
    changed: VarSet,
}

/// Two concrete iterations that touch one element.
pub struct Collision {
    pub counters: [i128; 2],
    pub element: Vec<i128>,
}

struct Pair<'a> {
    of: &'a Dependences<'a>,
    context: Context,
    order: Order,
    attempts: u32,
}

impl<'a> Dependences<'a> {
    pub fn new(counted: &'a For, outside: &'a Context) -> Self {
        let mut changed = changed(&counted.body);
        changed.insert(counted.counter);
        Self { counted, outside, changed }
    }

    pub fn varies(&self, var: VarId) -> bool {
        self.changed.contains(&VarId(var.0 & !SECOND))
    }

    /// The expression as the second access sees it. A condition on both may be added to the first one's context.
    pub fn second(&self, expr: &Expr) -> Expr {
        let mut copy = expr.clone();
        copy.rewrite(&mut |node| node.rename_node(&|var| self.copy_of(var)));
        copy
    }

    fn copy_of(&self, var: VarId) -> VarId {
        if self.varies(var) { VarId(var.0 | SECOND) } else { var }
    }

    fn pair(&self, a: &Occurrence, b: &Occurrence, order: Order) -> (Pair<'_>, Vec<Poly>) {
        let mut context = a.context.clone();
        context.include(&b.context, self.outside, &|var| self.copy_of(var));
        let subscripts = a.access.subscripts.iter().zip(&b.access.subscripts);
        let sides = self.owners(a, b).into_iter().chain(subscripts);
        let equations = sides.map(|(a, b)| Poly::of(a) - Poly::of(&self.second(b))).collect();
        (Pair { of: self, context, order, attempts: 0 }, equations)
    }

    /// The `x` and `y` of `if (owner[s] == x) A[s]` and `if (owner[t] == y) A[t]`, which are equal if `s` and `t` are.
    fn owners<'o>(&self, a: &'o Occurrence, b: &'o Occurrence) -> Option<(&'o Expr, &'o Expr)> {
        let tests = |at: &'o Occurrence| {
            at.context.conditions.iter().filter_map(|condition| {
                let Expr::Binary(BinaryOp::Eq, left, right) = &**condition else { return None };
                [(left, right), (right, left)].into_iter().find_map(|(table, value)| match table.uncast() {
                    Expr::Load(table) if table.ty.is_integer() && !self.varies(table.array) => Some((table, &**value)),
                    _ => None,
                })
            })
        };
        let is_shared = |pair| a.access.subscripts.iter().zip(&b.access.subscripts).any(|own| own == pair);
        tests(a).flat_map(|first| tests(b).map(move |second| (first, second))).find_map(|((s, x), (t, y))| {
            (s.array == t.array && s.subscripts.iter().zip(&t.subscripts).all(is_shared)).then_some((x, y))
        })
    }

    /// The guards under which the accesses never meet, or `None` if they may meet whatever the arguments are.
    pub fn separate(&self, a: &Occurrence, b: &Occurrence, order: Order) -> Option<Vec<Guard>> {
        let own = self.counted.counter_value();
        let follows_counter = |(a, b): (&Expr, &Expr)| a == b && *a.uncast() == own;
        if order.excludes_same() && a.access.subscripts.iter().zip(&b.access.subscripts).any(follows_counter) {
            return Some(Vec::new());
        }
        let may_guard = !self.outside.unguarded.contains(&self.counted.source);
        let proved = rationed(|| self.solve(a, b, order)).filter(|guards| may_guard || guards.is_empty());
        proved.or_else(|| (order.excludes_same() && self.is_told_apart([a, b])).then(Vec::new))
    }

    /// Whether `#pragma loopc independent` is believed to say that the accesses never meet in different iterations.
    pub fn is_told_apart(&self, pair: [&Occurrence; 2]) -> bool {
        let Some(word) = self.counted.source.and_then(|id| self.outside.words.get(&id)) else { return false };
        let own = self.counted.counter;
        pair.into_iter().all(|occurrence| {
            let inner =
                || occurrence.context.loops.iter().skip(self.outside.loops.len()).filter(|it| it.counter != own);
            // The word says nothing of a loop that was outside, and has been moved in.
            let is_as_written = inner().all(|it| it.source.is_some_and(|id| word.loops.contains(&id)));
            let moves = |var| self.varies(var) && inner().all(|it| it.counter != var);
            // Whatever the user says, all iterations then write the same elements, as of a sum or a scratch row.
            let is_fixed = !occurrence.access.subscripts.iter().any(|it| it.reads(&moves))
                && !inner().any(|it| it.header_reads(&moves));
            is_as_written && word.arrays.contains(&occurrence.access.array) && !(occurrence.is_write && is_fixed)
        })
    }

    fn solve(&self, a: &Occurrence, b: &Occurrence, order: Order) -> Option<Vec<Guard>> {
        let (mut pair, equations) = self.pair(a, b, order);
        let conditions = pair.separate(equations.clone());
        let is_ordered =
            || order.excludes_same() && (0..a.access.subscripts.len()).any(|at| self.keep_rising(a, b, at));
        let conditions = conditions.or_else(|| is_ordered().then(Vec::new))?;
        let guard = |condition| Guard { condition, excuses: pair.too_few_iterations() };
        Some(conditions.into_iter().filter(|it| !pair.is_needless(it, &equations)).map(guard).collect())
    }

    /// Whether all that one iteration touches in a dimension lies below all that the later ones do.
    ///
    /// This needs no linear subscripts, so it covers packed triangles such as `i * (i + 1) / 2 + j`.
    fn keep_rising(&self, a: &Occurrence, b: &Occurrence, dimension: usize) -> bool {
        let (counter, depth) = (self.counted.counter, self.outside.loops.len() + 1);
        let end = |at: &Occurrence, sign: i128| {
            let subscript = Poly::of(&at.access.subscripts[dimension]) * sign;
            let end = at.context.greatest(&subscript, depth)?.bound * sign;
            (!end.reads(&|var| var != counter && self.varies(var))).then_some(end)
        };
        let next = Poly::of(&self.counted.counter_value()) + Poly::of(&self.counted.step) * self.counted.direction();
        let has_next = self.counted.admits(next.to_expr(Type::I64));
        let context = self.outside.inside(self.counted).assuming(&has_next);
        let rises = |earlier: &Occurrence, later: &Occurrence| {
            let (highest, lowest) = (end(earlier, 1)?, end(later, -1)?);
            let next_lowest = lowest.with_value(counter, &next);
            (context.implies(&(next_lowest.clone() - highest - 1)) && context.implies(&(next_lowest - lowest)))
                .then_some(())
        };
        rises(a, b).and_then(|()| rises(b, a)).is_some()
    }

    /// An example of the accesses meeting, when their subscripts are affine.
    pub fn collision(&self, a: &Occurrence, b: &Occurrence) -> Option<Collision> {
        let subscripts = || a.access.subscripts.iter().chain(&b.access.subscripts);
        let is_counter = |var| [a, b].iter().any(|at| at.context.loops.iter().any(|counted| counted.counter == var));
        if subscripts()
            .any(|subscript| subscript.has_load() || subscript.reads(&|var| self.varies(var) && !is_counter(var)))
        {
            return None;
        }
        // The solver only bounds such a counter, and might name a value that it never takes.
        let is_bent = |counted: &For| {
            let is_product =
                |(factors, _): (&Vec<Expr>, _)| factors.iter().filter(|it| it.reads(&is_counter)).count() > 1;
            counted.step.reads(&is_counter) || Poly::of(&counted.start).terms().any(is_product)
        };
        if [a, b].iter().any(|at| at.context.loops.iter().any(|counted| is_bent(counted))) {
            return None;
        }
        let (pair, equations) = self.pair(a, b, Order::Different);
        let elements: Vec<_> = a.access.subscripts.iter().map(Poly::of).collect();
        // Giving the factors of products a value makes the equations linear.
        let products = equations.iter().chain(&elements).flat_map(Poly::terms).filter(|(factors, _)| factors.len() > 1);
        let fixed: Vec<_> = products
            .flat_map(|(factors, _)| factors)
            .filter(|atom| !atom.reads(&is_counter_or_copy(&is_counter)))
            .collect();
        [8, 1, 2, 0].into_iter().find_map(|size| {
            let linear = |poly: &Poly| {
                let poly = poly.map_atoms(&|it| if fixed.contains(&it) { size.into() } else { Poly::atom(it.clone()) });
                (poly.degree() <= 1).then_some(poly)
            };
            let mut encoder = Encoder::default();
            let mut parts = pair.context.encode(&mut encoder, true);
            parts.extend(fixed.iter().map(|&atom| encoder.zero(Poly::atom(atom.clone()) - size)));
            parts.push(pair.meeting(&mut encoder, &equations.iter().map(linear).collect::<Option<Vec<_>>>()?));
            let own = self.counted.counter_value();
            let mut wanted = [self.second(&own), own].map(|counter| encoder.unknown(&vec![counter])).to_vec();
            wanted.reverse();
            for (at, element) in elements.iter().enumerate() {
                let name = Expr::Var(VarId(u32::MAX - at as u32), Type::I64);
                wanted.push(encoder.unknown(&vec![name.clone()]));
                parts.push(encoder.zero(linear(element)? - Poly::atom(name.clone())));
                parts.push(encoder.not_negative(Poly::atom(name)));
            }
            let values = rationed(|| solver::example(&encoder.finish(parts), &wanted))?;
            Some(Collision { counters: [values[0], values[1]], element: values[2..].to_vec() })
        })
    }
}

/// With a share of the steps that are left, hard pairs cost a program its verdicts and not its build.
fn rationed<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    effort::within((effort::left() / 100).max(LEAST_STEPS), work)?
}

fn is_counter_or_copy(is_counter: &impl Fn(VarId) -> bool) -> impl Fn(VarId) -> bool {
    |var| is_counter(VarId(var.0 & !SECOND))
}

impl Pair<'_> {
    fn meeting(&self, encoder: &mut Encoder, equations: &[Poly]) -> Formula {
        let counted = self.of.counted;
        let own = counted.counter_value();
        let lead = (Poly::of(&own) - Poly::of(&self.of.second(&own))) * counted.direction();
        let step = Poly::of(&counted.step);
        let mut parts: Vec<_> = equations.iter().map(|equation| encoder.zero(equation.clone())).collect();
        let widths = self.tile_widths();
        let mut ahead = |lead: Poly| {
            let gap = lead - step.clone();
            // The solver takes each product for an unknown, and must be told how it follows the counter.
            let scaled = |width: &Poly| {
                Formula::Any(
                    [-width.clone() - 1, width.clone() * gap.clone()].map(|it| encoder.not_negative(it)).into(),
                )
            };
            let mut parts: Vec<_> = widths.iter().map(scaled).collect();
            parts.push(encoder.not_negative(gap));
            Formula::All(parts)
        };
        parts.push(match self.order {
            Order::Different => Formula::Any(vec![ahead(lead.clone()), ahead(-lead)]),
            Order::SecondIsEarlier => ahead(lead),
            Order::Same => encoder.zero(lead),
            Order::Any => Formula::TRUE,
        });
        Formula::All(parts)
    }

    /// The sizes that multiply the counter where an inner loop starts, as in `i = tile * width`.
    fn tile_widths(&self) -> BTreeSet<Poly> {
        let counter = self.of.counted.counter_value();
        let widths = self.context.loops.iter().filter_map(|inner| Some(Poly::of(&inner.start).linear_in(&counter)?.0));
        widths.filter(|width| width.degree() > 0 && !width.reads(&|var| self.of.varies(var))).collect()
    }

    /// Conditions on the arguments under which the equations have no solution.
    fn separate(&mut self, mut equations: Vec<Poly>) -> Option<Vec<Expr>> {
        for equation in &mut equations {
            if let Some(gap) = self.gap_between_dividends(equation) {
                *equation = gap;
            }
        }
        if self.context.rules_out(|encoder| self.meeting(encoder, &equations)) {
            return Some(Vec::new());
        }
        let mut with_strides = equations.iter().map(|equation| self.strides(equation)).enumerate();
        let (at, strides) = with_strides.find(|(_, strides)| !strides.is_empty())?;
        let mut alternatives = Vec::new();
        for stride in strides {
            self.attempts += 1;
            if self.attempts > MOST_ATTEMPTS {
                break;
            }
            let Some((parts, mut conditions)) = self.split(&equations[at], &stride) else { continue };
            let mut simpler = equations.clone();
            simpler.splice(at..=at, parts);
            let Some(further) = self.separate(simpler) else { continue };
            conditions.extend(further);
            if conditions.is_empty() {
                return Some(conditions);
            }
            if is_plausible(&Vec::from_iter(&conditions), [&self.context]) {
                alternatives.push(conditions);
            }
        }
        match alternatives.len() {
            0 | 1 => alternatives.pop(),
            _ => Some(vec![Expr::any_of(alternatives.into_iter().map(Expr::all))]),
        }
    }

    /// `a - b` for `a % n - b % n`, when they are less than `n` apart, as in a rotation.
    fn gap_between_dividends(&self, equation: &Poly) -> Option<Poly> {
        let [(first, factor), (second, opposite)] = equation.terms().collect::<Vec<_>>()[..] else { return None };
        let ([Expr::Binary(BinaryOp::Rem, a, modulus)], [Expr::Binary(BinaryOp::Rem, b, same)]) =
            (&first[..], &second[..])
        else {
            return None;
        };
        let gap = Poly::of(a) - Poly::of(b);
        let is_short = |sign: i128| self.context.implies(&(Poly::of(modulus) - 1 - gap.clone() * sign));
        (factor == -opposite && modulus == same && is_short(1) && is_short(-1)).then_some(gap)
    }

    /// The symbolic coefficients to split by: the one that divides all others, or else each of them.
    fn strides(&self, equation: &Poly) -> Vec<Poly> {
        let is_counter = |var| self.context.loops.iter().any(|counted| counted.counter == var);
        let moving = equation.atoms().filter(|atom| atom.reads(&|var| self.of.varies(var) || is_counter(var)));
        let mut strides: Vec<_> = moving
            .map(|atom| equation.divided_by(&Poly::atom(atom.clone())).0)
            .filter(|stride| stride.degree() > 0 && !stride.reads(&|var| self.of.varies(var)))
            .map(|stride| if stride.terms().last().is_some_and(|(_, value)| value < 0) { -stride } else { stride })
            .collect();
        strides.sort();
        strides.dedup();
        let divides_all = |stride: &&Poly| strides.iter().all(|other| other.divided_by(stride).1.is_zero());
        strides.iter().find(divides_all).cloned().map_or(strides, |common| vec![common])
    }

    fn split(&self, equation: &Poly, stride: &Poly) -> Option<([Poly; 2], Vec<Expr>)> {
        let (quotient, remainder) = equation.divided_by(stride);
        let context = &self.context;
        if remainder.is_zero() && !context.is_not_negative(&(stride.clone() - 1)) {
            let not_zero = context.is_given_poly(stride).then(|| stride.to_expr(Type::Size).differs(0))?;
            return Some(([quotient, remainder], vec![not_zero]));
        }
        // A reversed index such as `n - 1 - j` leaves part of the remainder in the quotient.
        let shifted = |shift: i128| [quotient.clone() - shift, remainder.clone() + stride.clone() * shift];
        let margins = |parts: &[Poly; 2]| [1, -1].map(|sign| stride.clone() - 1 - parts[1].clone() * sign);
        if let Some(parts) =
            [0, 1, -1].map(shifted).into_iter().find(|it| margins(it).iter().all(|m| context.implies(m)))
        {
            return Some((parts, Vec::new()));
        }
        [0, 1, -1].map(shifted).into_iter().find_map(|parts| {
            let mut conditions = Vec::new();
            for margin in margins(&parts).into_iter().filter(|margin| !context.implies(margin)) {
                let least = -context.greatest(&-margin, 0)?.bound;
                if !context.is_not_negative(&least) {
                    conditions.push((-context.greatest_given(&-least)?).not_negative(Type::Size));
                }
            }
            conditions.dedup();
            is_plausible(&Vec::from_iter(&conditions), [context]).then_some((parts, conditions))
        })
    }

    /// Whether the condition only keeps out a few small values of a size, at which the accesses do not meet either.
    fn is_needless(&self, condition: &Expr, equations: &[Poly]) -> bool {
        let Expr::Binary(BinaryOp::Ge, size, least) = condition else { return false };
        let (Some(least @ 1..=4), Some(size @ Expr::Var(var, _))) = (least.as_int(), Poly::of(size).as_atom().cloned())
        else {
            return false;
        };
        let is_apart = |value: i128| {
            let equations: Vec<_> = equations.iter().map(|it| it.with_value(var, &value.into())).collect();
            self.context.assuming(&size.clone().equals(value)).rules_out(|encoder| self.meeting(encoder, &equations))
        };
        (1..least).all(is_apart)
            && self.context.assuming(&size.clone().below(1)).rules_out(|encoder| self.meeting(encoder, equations))
    }

    fn too_few_iterations(&self) -> Vec<Expr> {
        let mut excuses = Vec::new();
        for counted in &self.context.loops {
            let most = i128::from(counted.counter == self.of.counted.counter && self.order.excludes_same());
            let room = -Poly::span(counted);
            if self.context.is_given_poly(&room) && counted.counter.0 & SECOND == 0 {
                excuses.extend((0..=most).map(|most| (room.clone() + most).not_negative(Type::Size)));
            }
        }
        let given = self.context.conditions.iter().filter(|condition| self.context.is_given(condition));
        excuses.into_iter().chain(given.map(|condition| !Expr::clone(condition))).collect()
    }
}
