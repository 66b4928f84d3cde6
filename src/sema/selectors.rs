//! Works out which targets each pointer can have at each point, and gives loops a version for each combination.
//!
//! After `swap(u, v)` in a time loop, the nest under it is written out twice, for (u, v) and for (v, u). So the
//! analysis sees plain arrays, and no data moves.

use super::statement::branch;
use crate::analysis::effects::{VarSet, changed, declared, exposed, mentioned, read_by};
use crate::analysis::update::Update;
use crate::effort;
use crate::ir::{BinaryOp, Block, Combiner, Expr, Label, Stmt, UnaryOp, Value, VarId, Variables, Visit, rename};
use crate::normalize::fold;
use std::collections::{BTreeMap, BTreeSet};

/// The values of some scalars and conditions, on some of the ways to one point.
type State = BTreeMap<Expr, Value>;
type States = BTreeSet<State>;

const MOST_STATES: usize = 128;
const MOST_VERSIONS: usize = 8;
/// Other integers are followed while they stay this small, as the `cur` of `buffers[cur]` does.
const LARGEST_VALUE: i128 = 16;
const LONGEST_PERIOD: i128 = 12;
const MOST_STEPS: usize = 20_000_000;

pub fn resolve_selectors(body: &mut Block, selectors: &VarSet, vars: &mut Variables) {
    if selectors.is_empty() {
        return;
    }
    let mut resolved = body.clone();
    let resolve = || {
        let mut resolver = Resolver::new(body, selectors, vars);
        resolver.block(&mut resolved, States::from([State::new()]), true);
    };
    if effort::within(MOST_STEPS, resolve).is_some() {
        *body = resolved;
    }
}

struct Resolver<'a> {
    vars: &'a mut Variables,
    selectors: VarSet,
    /// The selectors, and the integers that decide them.
    followed: VarSet,
    /// Those among the latter that only count up. Their values stand for all that are congruent modulo the period.
    counters: VarSet,
    period: i128,
    at_exits: BTreeMap<Label, States>,
}

/// The dividend and the modulus of `x % 3` or `x & 1`.
fn residue(expr: &Expr) -> Option<(&Expr, i128)> {
    match expr {
        Expr::Binary(BinaryOp::Rem, a, b) => Some((&**a, b.as_int()?)),
        Expr::Binary(BinaryOp::BitAnd, a, b) => Some((&**a, b.as_int().filter(|mask| matches!(mask, 1 | 3))? + 1)),
        _ => None,
    }
    .filter(|(_, modulus)| (1..=LONGEST_PERIOD).contains(modulus))
}

impl<'a> Resolver<'a> {
    fn new(body: &Block, selectors: &VarSet, vars: &'a mut Variables) -> Self {
        let (mut followed, mut period, mut known) = (selectors.clone(), 1, 0);
        while std::mem::replace(&mut known, followed.len()) != followed.len() {
            body.walk(&mut |stmt| match stmt {
                Stmt::Assign(var, value) if followed.contains(var) && !value.has_load() => {
                    followed.extend(
                        read_by(value).into_iter().filter(|&it| vars[it].ty.is_integer() && !vars[it].is_parameter()),
                    );
                    value.walk(&mut |node| {
                        let multiples = (1..).map(|times| times * period).take_while(|&it| it <= LONGEST_PERIOD);
                        period = residue(node)
                            .and_then(|(_, modulus)| multiples.clone().find(|it| it % modulus == 0))
                            .unwrap_or(period);
                    });
                }
                _ => {}
            });
        }
        let (mut counters, mut irregular) = (VarSet::new(), VarSet::new());
        body.walk(&mut |stmt| match (stmt, Update::of(stmt)) {
            (Stmt::Assign(var, _), Some(it))
                if it.op == Combiner::Add && it.operand.as_int().is_some_and(|by| by > 0) =>
            {
                counters.insert(*var);
            }
            (Stmt::Assign(var, value), _) if value.as_int().is_none_or(|start| start < 0) => _ = irregular.insert(*var),
            _ => {}
        });
        counters.retain(|&var| followed.contains(&var) && !irregular.contains(&var) && vars[var].ty.bytes() >= 4);
        Self { vars, selectors: selectors.clone(), followed, counters, period, at_exits: BTreeMap::new() }
    }

    fn value(&self, expr: &Expr, state: &State) -> Option<Value> {
        effort::spend(1);
        let of = |operand: &Expr| self.value(operand, state);
        match expr {
            Expr::Const(value) => Some(*value),
            Expr::Var(var, _) if self.counters.contains(var) => None,
            _ if state.contains_key(expr) => Some(state[expr]),
            Expr::Cast(ty, a) => Some(of(a)?.cast(*ty)),
            Expr::Unary(op, a) => Some(of(a)?.unary(*op)),
            Expr::Select(condition, a, b) => of(if of(condition)?.is_true() { a } else { b }),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let decisive = Some(Value::bool(*op == BinaryOp::Or));
                let (a, b) = (of(a), of(b));
                if a == decisive || b == decisive { decisive } else { a.and(b) }
            }
            Expr::Binary(op, a, b) => {
                let periodic = residue(expr).filter(|(_, modulus)| self.period % modulus == 0);
                periodic.and_then(|(dividend, _)| self.phase(dividend, state)).or_else(|| of(a))?.binary(*op, of(b)?)
            }
            _ => None,
        }
    }

    /// A value with the sign of the expression's, and congruent to it.
    fn phase(&self, expr: &Expr, state: &State) -> Option<Value> {
        let counter = |it: &Expr| state.get(it.uncast()).map(|value| value.cast(it.ty()));
        match expr.uncast() {
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) if b.as_int()?.abs() <= self.period => {
                counter(a)?.binary(*op, self.value(b, state)?)
            }
            Expr::Unary(op @ UnaryOp::BitNot, a) => Some(counter(a)?.unary(*op)),
            other => counter(other),
        }
        .map(|value| value.cast(expr.ty()))
    }

    /// The states in which the condition may hold, and those in which it may not.
    fn split(&self, condition: &Expr, states: &States, remembers: bool) -> [States; 2] {
        [true, false].map(|holds| {
            let narrowed = |state: &State| match self.value(condition, state) {
                Some(value) => (value.is_true() == holds).then(|| state.clone()),
                None => {
                    let learned = (remembers && !condition.has_load()).then(|| (condition.clone(), Value::bool(holds)));
                    Some(state.clone().into_iter().chain(learned).collect())
                }
            };
            states.iter().filter_map(narrowed).collect()
        })
    }

    fn assigned(&self, var: VarId, value: &Expr, states: &States) -> States {
        if let (Expr::Select(condition, a, b), true) = (value, self.selectors.contains(&var)) {
            let [then, otherwise] = self.split(condition, states, true);
            return &self.assigned(var, a, &then) | &self.assigned(var, b, &otherwise);
        }
        let assign = |state: &State| {
            let new = match value {
                _ if !self.followed.contains(&var) => None,
                _ if !self.counters.contains(&var) => {
                    let is_small = |it: &Value| {
                        self.selectors.contains(&var) || it.as_int().is_some_and(|it| it.abs() <= LARGEST_VALUE)
                    };
                    self.value(value, state).filter(is_small)
                }
                _ => self
                    .value(value, state)
                    .or_else(|| self.phase(value, state))
                    .and_then(Value::as_int)
                    .map(|count| Value::int(value.ty(), count.min(self.period + count % self.period))),
            };
            let kept =
                state.iter().filter(|(known, _)| !known.mentions(var)).map(|(known, value)| (known.clone(), *value));
            kept.chain(new.map(|new| (self.vars.read(var), new))).collect()
        };
        states.iter().map(assign).collect()
    }

    /// Forgets first what only helps, and then all that the states disagree about.
    fn bounded(&self, mut states: States) -> States {
        let is_selector = |known: &Expr| matches!(known, Expr::Var(var, _) if self.selectors.contains(var));
        if states.len() > MOST_STATES {
            states = states
                .into_iter()
                .map(|state| state.into_iter().filter(|(known, _)| is_selector(known)).collect())
                .collect();
        }
        if states.len() > MOST_STATES {
            let common = |mut common: State, state: State| {
                common.retain(|known, value| state.get(known) == Some(value));
                common
            };
            states = states.into_iter().reduce(common).into_iter().collect();
        }
        states
    }

    /// Gives the states at the block's end. Only the last visit, with all the states, `rewrites`.
    fn block(&mut self, block: &mut Block, mut states: States, rewrites: bool) -> States {
        let mut at = 0;
        while at < block.len() {
            if rewrites && self.write_versions(block, at, &states) {
                continue;
            }
            if rewrites && !matches!(block[at], Stmt::While { .. }) {
                block[at].exprs_mut().for_each(|expr| self.simplify(expr, &states));
            }
            if let (Stmt::If(Expr::Const(holds), then, otherwise), true) = (&mut block[at], rewrites) {
                let taken = std::mem::take(if holds.is_true() { then } else { otherwise });
                block.splice(at..=at, taken);
                continue;
            }
            let after = self.stmt(&mut block[at], states, rewrites);
            (states, at) = (self.bounded(after), at + 1);
            if states.is_empty() {
                block.truncate(if rewrites { at } else { block.len() });
                break;
            }
        }
        let own: VarSet = block.iter().filter_map(Stmt::declares).collect();
        let outer =
            |state: State| state.into_iter().filter(|(known, _)| !known.reads(&|var| own.contains(&var))).collect();
        states.into_iter().map(outer).collect()
    }

    fn stmt(&mut self, stmt: &mut Stmt, states: States, rewrites: bool) -> States {
        match stmt {
            Stmt::Declare(var) if self.selectors.contains(var) => self.assigned(*var, &Expr::i32(-1), &states),
            Stmt::Assign(var, value) => self.assigned(*var, value, &states),
            Stmt::If(condition, then, otherwise) => {
                let decides = [&*then, &*otherwise].iter().any(|side| !changed(side).is_disjoint(&self.selectors));
                let sides = self.split(condition, &states, decides);
                let mut after = States::new();
                for (side, states) in [then, otherwise].into_iter().zip(sides) {
                    match states.is_empty() {
                        true => side.retain(|_| !rewrites),
                        false => after.extend(self.block(side, states, rewrites)),
                    }
                }
                after
            }
            Stmt::While { condition, body, .. } => {
                let (mut at_test, mut seen) = (states, States::new());
                let is_known = |var| {
                    self.followed.contains(&var) || at_test.iter().flat_map(State::keys).any(|it| it.mentions(var))
                };
                let mut is_open = changed(body).into_iter().any(is_known);
                while is_open {
                    seen.extend(at_test.iter().cloned());
                    let [entering, _] = self.split(condition, &at_test, false);
                    at_test.extend(self.block(body, entering, false));
                    at_test = self.bounded(at_test);
                    is_open = !at_test.is_subset(&seen);
                }
                let [entering, leaving] = self.split(condition, &at_test, false);
                if rewrites {
                    self.simplify(condition, &at_test);
                }
                self.block(body, if entering.is_empty() { at_test } else { entering }, rewrites);
                leaving
            }
            Stmt::Scope(label, body) => {
                let at_end = self.block(body, states, rewrites);
                &at_end | &self.at_exits.remove(label).unwrap_or_default()
            }
            Stmt::Exit(label) => {
                self.at_exits.entry(*label).or_default().extend(states);
                States::new()
            }
            _ => states,
        }
    }

    /// Folds what the selectors decide in all of these states alike.
    fn simplify(&self, expr: &mut Expr, states: &States) {
        if !expr.reads(&|var| self.selectors.contains(&var)) || states.is_empty() {
            return;
        }
        let values: BTreeSet<_> = states.iter().map(|state| self.value(expr, state)).collect();
        if let (Some(&Some(only)), 1, false) = (values.first(), values.len(), expr.has_load()) {
            *expr = Expr::Const(only);
            return;
        }
        let (lazy, is_or) = (expr.unconditional_operands() == 1, matches!(expr, Expr::Binary(BinaryOp::Or, ..)));
        let mut sides = None;
        for (at, operand) in expr.operands_mut().enumerate() {
            self.simplify(
                operand,
                sides.as_ref().map_or(states, |sides: &[States; 2]| &sides[at - 1 + usize::from(is_or)]),
            );
            sides = sides.or_else(|| lazy.then(|| self.split(operand, states, false)));
        }
        fold(expr);
    }

    /// Puts the loop at `at`, and those after it that use the same pointers, under a test of these.
    fn write_versions(&mut self, block: &mut Block, at: usize, states: &States) -> bool {
        let first = &block[at];
        let is_loop =
            first.is_loop() || matches!(first, Stmt::Scope(_, body) if body.first().is_some_and(Stmt::is_loop));
        if !is_loop || states.len() < 2 {
            return false;
        }
        let values = |var: VarId| {
            states.iter().map(|state| state.get(&self.vars.read(var)).copied()).collect::<Option<Vec<_>>>()
        };
        let steady = &(&exposed(first.stmts()) & &self.selectors) - &changed(first.stmts());
        let columns: Vec<_> = steady.iter().filter_map(|&var| Some((var, values(var)?))).collect();
        let versions: BTreeSet<Vec<Value>> =
            (0..states.len()).map(|row| columns.iter().map(|(_, all)| all[row]).collect()).collect();
        if !(2..=MOST_VERSIONS).contains(&versions.len()) {
            return false;
        }
        let is_local = |var: VarId| !self.vars[var].is_parameter();
        let is_sized_inside = |stmt: &Stmt| stmt.declares().is_some_and(|var| self.vars[var].is_sized_by(&is_local));
        let run =
            block[at..].iter().take_while(|stmt| changed(stmt.stmts()).is_disjoint(&steady) && !is_sized_inside(stmt));
        let uses = |stmt: &&Stmt| stmt.any(&Stmt::is_loop) && !mentioned(stmt.stmts()).is_disjoint(&steady);
        let length = run.collect::<Vec<_>>().iter().rposition(uses).map_or(1, |last| last + 1);
        let (declarations, run): (Block, Block) =
            block.drain(at..at + length).partition(|stmt| matches!(stmt, Stmt::Declare(_)));

        let mut remaining: Vec<_> = versions.into_iter().collect();
        let (mut tests, mut chain) = (Vec::new(), run.clone());
        while remaining.len() > 1 {
            let own = remaining.remove(0);
            let (mut rivals, mut test) = (remaining.clone(), Expr::bool(true));
            for (column, (var, _)) in columns.iter().enumerate() {
                if rivals.iter().any(|rival| rival[column] != own[column]) {
                    rivals.retain(|rival| rival[column] == own[column]);
                    test = test.and(self.vars.read(*var).equals(Expr::Const(own[column])));
                }
            }
            tests.push(test);
        }
        for test in tests.into_iter().rev() {
            chain = branch(test, self.with_own_variables(&run), chain);
        }
        block.splice(at..at, declarations.into_iter().chain(chain));
        true
    }

    fn with_own_variables(&mut self, stmts: &[Stmt]) -> Block {
        let own: BTreeMap<_, _> =
            declared(stmts).into_iter().map(|var| (var, self.vars.add(self.vars[var].clone()))).collect();
        let renamed = |var| own.get(&var).copied().unwrap_or(var);
        for (old, &new) in &own {
            self.vars[new].extents.iter_mut().for_each(|extent| extent.rewrite(&mut |node| node.rename_node(&renamed)));
            for set in [&mut self.selectors, &mut self.followed, &mut self.counters] {
                set.extend(set.contains(old).then_some(new));
            }
        }
        let mut copy = stmts.to_vec();
        rename(&mut copy, &renamed);
        copy
    }
}
