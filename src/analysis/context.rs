//! What is known at a point of the program, and what follows from it.

use super::effects::{VarSet, always_escapes, changed, escapes, may_fault};
use super::encode::Encoder;
use super::poly::Poly;
use super::solver::{self, Formula, Linear, System};
use crate::effort;
use crate::ir::{Expr, For, LoopId, Stmt, Type, VarId, Visit, Word};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

/// Older conditions are forgotten beyond this many, which bounds the solver's work on long functions.
const MOST_CONDITIONS: usize = 12;
const STEPS_PER_LOOKUP: usize = 16;

#[derive(Clone)]
pub struct Context {
    /// The scalar parameters.
    arguments: Rc<VarSet>,
    /// The headers of the enclosing counted loops, outermost first.
    pub loops: Vec<Rc<For>>,
    pub conditions: Vec<Rc<Expr>>,
    /// Whether the point is reached for all values that the loops and conditions allow.
    pub is_exact: bool,
    /// The loops whose guards have turned out false here.
    pub unguarded: Rc<Vec<Option<LoopId>>>,
    pub words: Rc<BTreeMap<LoopId, Word>>,
    /// Shared by all points of a function, since each pass asks much the same again.
    answers: Rc<RefCell<HashMap<Question, bool>>>,
}

/// Whether the loops and the conditions imply that the polynomial is not negative.
type Question = (Vec<Rc<For>>, Vec<Rc<Expr>>, Poly);

impl Context {
    pub fn at_entry(arguments: VarSet) -> Self {
        Self {
            arguments: Rc::new(arguments),
            loops: Vec::new(),
            conditions: Vec::new(),
            is_exact: true,
            unguarded: Rc::default(),
            words: Rc::default(),
            answers: Rc::default(),
        }
    }

    pub fn without_words(&self) -> Self {
        Self { words: Rc::default(), ..self.clone() }
    }

    pub fn is_argument(&self, var: VarId) -> bool {
        self.arguments.contains(&var)
    }

    /// Whether a launcher can compute the expression from its arguments, before it runs anything.
    pub fn is_given(&self, expr: &Expr) -> bool {
        !expr.any(&|node| match node {
            Expr::Math(function, ..) => !function.runs_on_host(),
            _ => node.variable().is_some_and(|var| !self.is_argument(var)),
        })
    }

    pub fn is_given_poly(&self, poly: &Poly) -> bool {
        poly.atoms().all(|atom| self.is_given(atom))
    }

    /// Whether only the counters and the arguments decide if this point is reached.
    pub fn follows_counters_alone(&self) -> bool {
        let is_data = |var| !self.is_argument(var) && self.loops.iter().all(|counted| counted.counter != var);
        self.is_exact
            && !self.conditions.iter().any(|condition| condition.reads(&is_data))
            && !self.loops.iter().any(|counted| counted.header_reads(&is_data))
    }

    pub fn assuming(&self, condition: &Expr) -> Self {
        let mut context = self.clone();
        context.assume(condition);
        context
    }

    pub fn denying(&self, condition: &Expr) -> Self {
        effort::spend(24 * condition.node_count());
        self.assuming(&!condition.clone())
    }

    pub fn assume(&mut self, condition: &Expr) {
        let conjuncts = condition.conjuncts();
        let latest = conjuncts[conjuncts.len().saturating_sub(MOST_CONDITIONS)..].iter().copied();
        self.is_exact &= conjuncts.len() <= MOST_CONDITIONS;
        self.conditions.extend(latest.filter(|conjunct| !conjunct.is_true()).cloned().map(Rc::new));
        if self.conditions.len() > MOST_CONDITIONS {
            self.conditions.drain(..self.conditions.len() - MOST_CONDITIONS);
            self.is_exact = false;
        }
    }

    fn forget(&mut self, stmts: &[Stmt]) {
        if self.conditions.is_empty() {
            return;
        }
        let (changed, known) = (changed(stmts), self.conditions.len());
        self.conditions.retain(|condition| !condition.reads(&|var| changed.contains(&var)));
        self.is_exact &= self.conditions.len() == known;
    }

    /// The context at the start of a counted loop's body.
    pub fn inside(&self, counted: &For) -> Self {
        let mut context = self.clone();
        context.forget(&counted.body);
        context.is_exact &= escapes(&counted.body).is_empty();
        context.loops.push(Rc::new(counted.header()));
        context
    }

    /// The context where a `while` loop tests its condition.
    pub fn repeating(&self, body: &[Stmt]) -> Self {
        let mut context = self.clone();
        context.forget(body);
        context.is_exact = false;
        context
    }

    /// The context at the start of each block directly inside a statement.
    pub fn in_blocks(&self, stmt: &Stmt) -> Vec<Self> {
        match stmt {
            Stmt::If(condition, ..) => vec![self.assuming(condition), self.denying(condition)],
            Stmt::While { condition, body, .. } => vec![self.repeating(body).assuming(condition)],
            Stmt::For(counted) => vec![self.inside(counted)],
            Stmt::Scope(..) => vec![self.clone()],
            _ => Vec::new(),
        }
    }

    /// Moves past a statement.
    pub fn pass(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::If(condition, then, otherwise) if always_escapes(then) && escapes(otherwise).is_empty() => {
                self.assume(&!condition.clone());
            }
            Stmt::If(condition, then, otherwise) if always_escapes(otherwise) && escapes(then).is_empty() => {
                self.assume(condition);
            }
            _ => self.is_exact &= escapes(stmt.stmts()).is_empty(),
        }
        self.forget(stmt.stmts());
    }

    /// Adds the loops and conditions of `inner` that lie beyond `outer`, with their variables renamed.
    pub fn include(&mut self, inner: &Self, outer: &Self, rename: &impl Fn(VarId) -> VarId) {
        for counted in &inner.loops[outer.loops.len()..] {
            let mut header = counted.header();
            header.counter = rename(header.counter);
            for expr in [&mut header.start, &mut header.limit, &mut header.step] {
                expr.rewrite(&mut |node| node.rename_node(rename));
            }
            self.loops.push(Rc::new(header));
        }
        for condition in &inner.conditions {
            let mut renamed = Expr::clone(condition);
            renamed.rewrite(&mut |node| node.rename_node(rename));
            if !self.conditions.iter().any(|known| **known == renamed) {
                self.conditions.push(Rc::new(renamed));
            }
        }
    }

    pub fn encode(&self, encoder: &mut Encoder, with_conditions: bool) -> Vec<Formula> {
        let mut parts: Vec<_> = self.loops.iter().map(|counted| encoder.iteration(counted)).collect();
        if with_conditions {
            parts.extend(self.conditions.iter().map(|condition| encoder.condition(condition, true)));
        }
        parts
    }

    /// Whether what `state` describes cannot happen here.
    pub fn rules_out(&self, state: impl Fn(&mut Encoder) -> Formula) -> bool {
        // Conditions are often beside the point, and costly.
        [false, true].into_iter().filter(|&with_conditions| !with_conditions || !self.conditions.is_empty()).any(
            |with_conditions| {
                let mut encoder = Encoder::default();
                let mut parts = self.encode(&mut encoder, with_conditions);
                parts.push(state(&mut encoder));
                solver::is_impossible(&encoder.finish(parts))
            },
        )
    }

    pub fn proves(&self, condition: &Expr) -> bool {
        condition.is_true() || self.rules_out(|encoder| encoder.condition(condition, false))
    }

    /// Whether `poly >= 0` here, by linear reasoning.
    pub fn implies(&self, poly: &Poly) -> bool {
        if let Some(value) = poly.as_constant() {
            return value >= 0;
        }
        effort::spend(STEPS_PER_LOOKUP * (1 + self.loops.len() + self.conditions.len()));
        let question = (self.loops.clone(), self.conditions.clone(), poly.clone());
        if let Some(&answer) = self.answers.borrow().get(&question) {
            return answer;
        }
        let answer = self.rules_out(|encoder| encoder.not_negative(-poly.clone() - 1));
        self.answers.borrow_mut().insert(question, answer);
        answer
    }

    /// Whether the polynomial is a value of the type, given that every variable is a value of its own.
    pub fn fits(&self, poly: &Poly, ty: Type) -> bool {
        let (low, high) = ty.range();
        self.types_imply(&(poly.clone() - low)) && self.types_imply(&(-poly.clone() + high))
    }

    /// Whether `poly >= 0` here, given that every variable is a value of its type.
    pub fn types_imply(&self, poly: &Poly) -> bool {
        let mut encoder = Encoder::default();
        encoder.states_wide_ranges = true;
        let mut parts = self.encode(&mut encoder, true);
        parts.push(encoder.not_negative(-poly.clone() - 1));
        solver::is_impossible(&encoder.finish(parts))
    }

    /// A condition on the arguments under which this point is not reached, and whether it otherwise surely is.
    pub fn when_skipped(&self) -> (Expr, bool) {
        let tests = self.loops.iter().map(|it| it.is_entered()).chain(self.conditions.iter().map(|it| Expr::clone(it)));
        let (given, unknown): (Vec<_>, Vec<_>) = tests.partition(|test| self.is_given(test) && !may_fault(test));
        (Expr::any_of(given.into_iter().map(|test| !test)), self.is_exact && unknown.is_empty())
    }

    /// The cases in which `poly < 0` may happen here, as conjunctions of polynomials over the arguments that are not
    /// negative, and whether it then surely does.
    pub fn when_negative(&self, poly: &Poly) -> Option<(Vec<Vec<Poly>>, bool)> {
        let given = |expr: &Expr| self.is_given(expr);
        let mut encoder = Encoder::with_given(&given);
        let mut parts = self.encode(&mut encoder, true);
        parts.push(encoder.not_negative(-poly.clone() - 1));
        let kept = |unknown| encoder.meaning(unknown).is_some_and(|monomial| monomial.iter().all(given));
        let decode = |linear: &Linear| {
            let terms = linear
                .terms
                .iter()
                .filter_map(|&(unknown, value)| Some(Poly::term(encoder.meaning(unknown)?.clone(), value)));
            terms.fold(Poly::constant(linear.constant), |sum, term| sum + term)
        };
        let conjunction = |case: &System| {
            let both_ways = case.zero.iter().flat_map(|equation| [decode(equation), -decode(equation)]);
            without_implied(case.not_negative.iter().map(decode).chain(both_ways).collect())
        };
        let cases = solver::project(&encoder.finish(parts), &kept)?;
        Some((cases.iter().map(conjunction).collect(), self.is_exact && !encoder.is_approximate))
    }
}

/// Drops the constraints that follow from the others and from the types.
fn without_implied(mut constraints: Vec<Poly>) -> Vec<Poly> {
    for at in (0..constraints.len()).rev() {
        let mut encoder = Encoder::default();
        encoder.states_wide_ranges = true;
        let parts = (constraints.iter().cloned().enumerate())
            .map(|(other, poly)| encoder.not_negative(if other == at { -poly - 1 } else { poly }))
            .collect();
        if solver::is_impossible(&encoder.finish(parts)) {
            constraints.remove(at);
        }
    }
    constraints
}

/// The condition that none of the cases of [`Context::when_negative`] holds.
pub fn avoiding(cases: &[Vec<Poly>]) -> Expr {
    let avoided = |case: &Vec<Poly>| Expr::any_of(case.iter().map(|poly| (-poly.clone() - 1).not_negative(Type::Size)));
    Expr::all(cases.iter().map(avoided))
}
