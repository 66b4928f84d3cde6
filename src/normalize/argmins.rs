//! Turns two common spellings of a search for the best into plain argmins, which the analysis knows.

use crate::analysis::context::Context;
use crate::analysis::effects::{VarSet, changed, changed_outside, escapes, may_fault, mentioned, read};
use crate::analysis::poly::Poly;
use crate::analysis::survey::each_stmt;
use crate::analysis::update::Ranking;
use crate::ir::{BinaryOp, Block, Combiner, Expr, Stmt, Type, VarId, Variables, Visit};

pub fn simplify_argmins(block: &mut Block, context: &Context, vars: &mut Variables) {
    let mut context = context.clone();
    for mut stmt in std::mem::take(block) {
        let mut after = Block::new();
        if matches!(stmt, Stmt::For(_)) {
            separate_extremes(&mut stmt, block);
            while let Some(forced) = Forced::within(&stmt, &context) {
                after.extend(forced.split(&mut stmt, block, vars));
            }
        }
        for (inside, inner) in context.in_blocks(&stmt).iter().zip(stmt.blocks_mut()) {
            simplify_argmins(inner, inside, vars);
        }
        for stmt in [stmt].into_iter().chain(after) {
            context.pass(&stmt);
            block.push(stmt);
        }
    }
}

/// The ranking of `if (test) branch`, and its scalar.
fn ranking(test: &Expr, branch: &Block) -> Option<(Ranking, VarId)> {
    let plain = Stmt::If(test.clone(), branch.clone(), Block::new());
    changed_outside(branch).into_iter().find_map(|var| {
        let (ranking, others) = Ranking::of(&plain, var)?;
        (others.is_true() && !ranking.is_negated && matches!(ranking.place, Expr::Var(..))).then_some((ranking, var))
    })
}

/// The side of a ranking's test that is not the best so far.
fn challenger<'a>(test: &'a Expr, ranking: &Ranking) -> Option<&'a Expr> {
    test.operands().find(|side| **side != ranking.key)
}

fn only_assigns(branch: &Block) -> bool {
    branch.iter().all(|stmt| matches!(stmt, Stmt::Assign(..)))
}

fn replace(nest: &mut Stmt, old: &Stmt, new: &Block) {
    nest.rewrite(&mut |stmt| {
        for block in stmt.blocks_mut() {
            if let Some(at) = block.iter().position(|inner| inner == old) {
                block.splice(at..=at, new.iter().cloned());
            }
        }
    });
}

fn assignments(nest: &Stmt, var: VarId) -> usize {
    let mut count = 0;
    nest.walk(&mut |stmt| count += usize::from(stmt.target() == Some(var)));
    count
}

/// Drops the `else` of `if (x < low) low = x; else if (x > high) high = x;`, where the two start equal.
fn separate_extremes(nest: &mut Stmt, before: &[Stmt]) {
    let separated = |stmt: &Stmt| {
        let Stmt::If(test, then, otherwise) = stmt else { return None };
        let [second @ Stmt::If(other_test, other_then, neither)] = &otherwise[..] else { return None };
        (neither.is_empty() && only_assigns(then) && only_assigns(other_then)).then_some(())?;
        let ((one, a), (other, b)) = (ranking(test, then)?, ranking(other_test, other_then)?);
        let (value, set) = (challenger(test, &one)?, changed(then));
        let is_exclusive = one.combiner()? != other.combiner()?
            && [&one, &other].iter().any(|it| matches!(it.beats, BinaryOp::Lt | BinaryOp::Gt))
            && challenger(other_test, &other) == Some(value)
            && !value.reads(&|var| set.contains(&var));
        (is_exclusive && [a, b].iter().all(|&var| assignments(nest, var) == 1) && start_equal(before, a, b))
            .then(|| vec![Stmt::If(test.clone(), then.clone(), Block::new()), second.clone()])
    };
    let mut found = Vec::new();
    nest.walk(&mut |stmt| found.extend(separated(stmt).map(|pair| (stmt.clone(), pair))));
    found.iter().for_each(|(old, new)| replace(nest, old, new));
}

/// Whether the statements leave two scalars with one value.
fn start_equal(stmts: &[Stmt], a: VarId, b: VarId) -> bool {
    let set_at = |var| stmts.iter().rposition(|stmt| changed(stmt.stmts()).contains(&var));
    let (Some(a), Some(b)) = (set_at(a), set_at(b)) else { return false };
    let stretch = &stmts[a.min(b)..=a.max(b)];
    let [Stmt::Assign(first, value), .., Stmt::Assign(_, copy)] = stretch else { return false };
    let changed = changed(stretch);
    *copy == Expr::Var(*first, value.ty()) || (copy == value && !value.reads(&|var| changed.contains(&var)))
}

/// `if (qualifies && (is_first || candidate < best)) { … }`, where `is_first` is such as `where < 0` or `i == 0`.
struct Forced {
    stmt: Stmt,
    qualifies: Expr,
    is_first: Expr,
    ranking: Ranking,
    /// The scalar that the ranking's key reads.
    best: VarId,
    challenger: Expr,
    chosen: Vec<(VarId, Expr)>,
}

impl Forced {
    fn within(nest: &Stmt, outside: &Context) -> Option<Self> {
        let mut found = None;
        if nest.any(&|stmt| Self::of(stmt).is_some()) && escapes(nest.stmts()).is_empty() {
            each_stmt(&mut [nest.clone()], outside, &mut |stmt, context| {
                if found.is_none() {
                    found = Self::of(stmt).filter(|it| it.is_alone(nest) && it.forces_once(nest, outside, context));
                }
            });
        }
        found
    }

    fn of(stmt: &Stmt) -> Option<Self> {
        let Stmt::If(condition, then, otherwise) = stmt else { return None };
        let mut conjuncts = condition.conjuncts();
        let Expr::Binary(BinaryOp::Or, a, b) = conjuncts.pop()? else { return None };
        (otherwise.is_empty() && only_assigns(then) && changed(then).len() == then.len()).then_some(())?;
        let (is_first, test, (ranking, best)) =
            [(a, b), (b, a)].into_iter().find_map(|(first, test)| Some((first, test, ranking(test, then)?)))?;
        (!is_first.has_load() && !may_fault(is_first)).then_some(())?;
        let chosen = then.iter().filter_map(|it| Some((it.target()?, it.as_write()?.1.clone()))).collect();
        Some(Self {
            stmt: stmt.clone(),
            qualifies: Expr::all(conjuncts.into_iter().cloned()),
            is_first: (**is_first).clone(),
            challenger: challenger(test, &ranking)?.clone(),
            ranking,
            best,
            chosen,
        })
    }

    fn chosen_vars(&self) -> VarSet {
        self.chosen.iter().map(|(var, _)| *var).collect()
    }

    /// Whether only the two tests see the chosen scalars, and the key moves only with its own.
    fn is_alone(&self, nest: &Stmt) -> bool {
        let (chosen, varying, mut rest) = (self.chosen_vars(), changed(nest.stmts()), nest.clone());
        let inputs = self.chosen.iter().map(|(_, value)| value).chain([&self.qualifies, &self.challenger]);
        replace(&mut rest, &self.stmt, &inputs.cloned().map(Stmt::Effect).collect());
        chosen.iter().all(|&var| assignments(nest, var) == 1)
            && read(rest.stmts()).is_disjoint(&chosen)
            && !self.ranking.key.reads(&|var| varying.contains(&var) && var != self.best)
    }

    /// Whether `is_first` can hold only for the first candidate.
    fn forces_once(&self, nest: &Stmt, outside: &Context, context: &Context) -> bool {
        let (chosen, varying) = (self.chosen_vars(), changed(nest.stmts()));
        if !self.is_first.reads(&|var| chosen.contains(&var)) {
            let repeats =
                |stmt: &Stmt| matches!(stmt, Stmt::While { .. }) && !mentioned(stmt.stmts()).is_disjoint(&chosen);
            let (forced, loops) = (context.assuming(&self.is_first), &context.loops[outside.loops.len()..]);
            return !nest.any(&repeats) && loops.iter().all(|it| forced.proves(&it.counter_value().equals(&it.start)));
        }
        let (mut afterwards, mut context) = (self.is_first.clone(), context.assuming(&self.qualifies));
        for (var, value) in self.chosen.iter().filter(|(var, _)| self.is_first.mentions(*var)) {
            afterwards = afterwards.with_value(*var, value);
            if value.ty().is_signed_integer() && context.is_not_negative(&Poly::of(value)) {
                context.assume(&value.widened().at_least(0));
            }
        }
        afterwards.rewrite(&mut super::fold);
        !self.is_first.reads(&|var| varying.contains(&var) && !chosen.contains(&var)) && context.proves(&!afterwards)
    }

    /// Makes the nest find the first candidate and the best one apart. Returns what then lets them compete.
    fn split(self, nest: &mut Stmt, before: &mut Block, vars: &mut Variables) -> Block {
        let Self { ranking, challenger, .. } = &self;
        let (ty, name) = (challenger.ty(), vars[self.best].name.clone());
        let op = if matches!(ranking.beats, BinaryOp::Lt | BinaryOp::Le) { Combiner::Min } else { Combiner::Max };
        let mut scalar = |role: &str, start: Expr| {
            let var = vars.scalar(format!("{name}_{role}"), start.ty());
            before.push(Stmt::Assign(var, start));
            var
        };
        let key = scalar("key", if ty.is_float() { op.farthest(ty) } else { op.identity(ty) });
        let (lacks_first, has_best) = (scalar("unseen", Expr::i32(1)), scalar("found", Expr::i32(0)));
        let (is_lacking, best) = (Expr::i32(0).below(Expr::Var(lacks_first, Type::I32)), Expr::Var(key, ty));

        let mut keep_first = vec![Stmt::Assign(lacks_first, Expr::i32(0))];
        let mut keep_best = vec![Stmt::Assign(key, challenger.clone()), Stmt::Assign(has_best, Expr::i32(1))];
        let (mut take_first, mut take_best) = (Block::new(), Block::new());
        for (var, value) in &self.chosen {
            let roles = [("first", &mut keep_first, &mut take_first), ("best", &mut keep_best, &mut take_best)];
            for (role, keep, take) in roles {
                let copy = vars.scalar(format!("{}_{role}", vars[*var].name), value.ty());
                before.push(Stmt::Assign(copy, Expr::i32(0).cast(value.ty())));
                keep.push(Stmt::Assign(copy, value.clone()));
                take.push(Stmt::Assign(*var, vars.read(copy)));
            }
        }
        let keep_first = Stmt::when(self.is_first.clone().and(&is_lacking), keep_first);
        let keep_best = Stmt::when(Expr::binary(ranking.beats, challenger.clone(), best.clone()), keep_best);
        replace(nest, &self.stmt, &Stmt::when(self.qualifies.clone(), [keep_first, keep_best].concat()));
        let wins = vars.read(has_best).differs(0).and(Expr::binary(ranking.beats, best, ranking.key.clone()));
        [Stmt::when(!is_lacking, take_first), Stmt::when(wins, take_best)].concat()
    }
}
