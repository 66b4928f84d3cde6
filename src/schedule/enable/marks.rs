//! Frees a loop that tests an element before it stores there, and raises flags when it does, as graph searches do.
//!
//! The first iteration that stores to an element sees it as it was before the loop. So if the later ones would change
//! nothing more, all of them may test a copy that was made then.

use super::claims::filled;
use super::{Enabler, Freedom, Place, in_one_thread};
use crate::analysis::effects::{VarSet, changed, changed_outside, escapes, may_fault, read};
use crate::analysis::update::Ranking;
use crate::ir::{Access, BinaryOp, Block, Expr, For, Stmt, Storage, VarId, Visit};

/// The one statement `if (… && test) { array[…] = value; flags }` that changes the array.
struct Marking {
    stmt: Stmt,
    cell: Access,
    value: Expr,
    test: Expr,
}

pub fn test_a_copy(enabler: &mut Enabler, counted: &For, place: &Place) -> Option<Block> {
    // A loop over a few elements must not pay for a copy of all.
    let is_whole = !place.is_spread && !counted.start.has_load() && !counted.limit.has_load();
    (is_whole && escapes(&counted.body).is_empty()).then_some(())?;
    let [array] = Vec::from_iter(&changed_outside(&counted.body) & &read(&counted.body))[..] else { return None };
    let extents = enabler.vars[array].extents.clone();
    (!extents.is_empty() && extents.iter().all(|it| place.context.is_given(it) && !matches!(it, Expr::Length(_))))
        .then_some(())?;
    let varying = changed(&[counted.clone().into()]);
    let mut body = with_levels(&counted.body, array, &varying)?;
    let (marking, mut conditions) = (Marking::of(&body, array, &varying)?, Vec::new());
    if is_fixed(&marking.value, &varying) {
        body.walk(&mut |stmt| conditions.extend(marking.passing_over(stmt, &varying)));
    }
    let vars = &mut *enabler.vars;
    let copy = vars.array(format!("{}_before", vars[array].name), marking.cell.ty, extents, Storage::Local);
    let is_replaced = marking.read_copy(&mut body, copy, &varying, &conditions);
    let freed = counted.around(body);
    (is_replaced && enabler.proposed(&freed, &place.context) == Freedom::Free).then_some(())?;

    let copying = filled(copy, &|at, vars| Expr::Load(vars.element(array, at.to_vec())), enabler.vars);
    let condition = Expr::all(conditions.into_iter().map(|(_, condition)| condition));
    (!place.context.proves(&!condition.clone())).then_some(())?;
    enabler.scratch.push(Stmt::Declare(copy));
    let freed = [copying, vec![freed.into()]].concat();
    Some(if place.context.proves(&condition) {
        freed
    } else {
        vec![Stmt::If(condition, freed, in_one_thread(counted))]
    })
}

fn is_fixed(expr: &Expr, varying: &VarSet) -> bool {
    !expr.reads(&|var| varying.contains(&var)) && !expr.has_load() && !may_fault(expr)
}

/// The sides of `array[…] == level` or `array[…] != level`, where the level is the same integer in all iterations.
fn level_test<'a>(test: &'a Expr, array: VarId, varying: &VarSet) -> Option<(&'a Expr, &'a Expr)> {
    let Expr::Binary(BinaryOp::Eq | BinaryOp::Ne, a, b) = test else { return None };
    let is_element = |it: &Expr| {
        let Expr::Load(load) = it.uncast() else { return false };
        load.array == array && !load.subscripts.iter().any(|it| it.mentions(array))
    };
    let (element, level) = [(a, b), (b, a)].into_iter().find(|(it, _)| is_element(it))?;
    (level.ty().is_integer() && is_fixed(level, varying)).then_some((element, level))
}

/// The body with the level in place of each element, other than the stored one, that has been found to equal it.
fn with_levels(body: &Block, array: VarId, varying: &VarSet) -> Option<Block> {
    let (mut body, mut stored) = (body.clone(), None);
    body.walk(&mut |stmt| {
        stored = stored.take().or(stmt.as_write().map(|it| it.0).filter(|it| it.variable() == Some(array)))
    });
    let stored = stored?;
    body.rewrite(&mut |stmt| {
        let Stmt::If(condition, then, _) = stmt else { return };
        let moving = &changed(then) - &[array].into();
        for test in condition.conjuncts().into_iter().filter(|it| matches!(it, Expr::Binary(BinaryOp::Eq, ..))) {
            let Some((element, level)) = level_test(test, array, varying) else { continue };
            let element = element.uncast();
            if *element != stored && !element.reads(&|var| moving.contains(&var)) {
                let level = level.clone().cast(element.ty());
                then.rewrite(&mut |it| it.exprs_mut().for_each(|expr| *expr = expr.replacing(element, &level)));
            }
        }
    });
    Some(body)
}

impl Marking {
    fn of(body: &Block, array: VarId, varying: &VarSet) -> Option<Self> {
        let writes = |var: VarId| {
            let mut count = 0;
            body.walk(&mut |stmt| count += usize::from(stmt.target() == Some(var)));
            count
        };
        let mut found = None;
        body.walk(&mut |stmt| {
            let Stmt::If(_, then, _) = stmt else { return };
            found = found.or(then.iter().find(|it| it.target() == Some(array)).map(|store| (stmt, store)));
        });
        let (stmt @ Stmt::If(condition, then, otherwise), Stmt::Store(cell, value)) = found? else { return None };
        let (parts, own) = (condition.conjuncts(), Expr::Load(cell.clone()));
        let (test, later) = parts[parts.iter().position(|it| it.any(&|node| *node == own))?..].split_first()?;
        let reads_other = |node: &Expr| matches!(node, Expr::Load(other) if other.array == array && other != cell);
        let (outliving, used) = (changed_outside(body), read(body));
        let is_flag = |flag: &Stmt| {
            let Some((place, value)) = flag.as_write() else { return false };
            let is_placed = place.operands().eq(&cell.subscripts) || place.operands().all(|it| is_fixed(it, varying));
            let is_alone = |var| outliving.contains(&var) && !used.contains(&var) && writes(var) == 1;
            is_fixed(value, varying) && is_placed && place.variable().is_some_and(is_alone)
        };
        let is_regular = otherwise.is_empty()
            && writes(array) == 1
            && !test.any(&reads_other)
            && !later.iter().any(|it| may_fault(it))
            && !cell.subscripts.iter().any(|it| it.mentions(array))
            && then.iter().all(|it| it.target() == Some(array) || is_flag(it));
        is_regular.then(|| Self {
            stmt: stmt.clone(),
            cell: cell.clone(),
            value: value.clone(),
            test: Expr::clone(test),
        })
    }

    /// For `if (array[…] == level)`, that test and the condition under which no store changes its outcome.
    fn passing_over(&self, stmt: &Stmt, varying: &VarSet) -> Vec<(Expr, Expr)> {
        let Stmt::If(condition, ..) = stmt else { return Vec::new() };
        let own = Expr::Load(self.cell.clone());
        let with_condition = |test: &Expr| {
            let (element, level) = level_test(test, self.cell.array, varying).filter(|_| *test != self.test)?;
            let is_overwritten = self.test.replacing(&own, &level.clone().cast(own.ty()));
            let is_stored = self.value.clone().cast(element.ty()).equals(level);
            is_fixed(&is_overwritten, varying).then(|| (test.clone(), !is_overwritten.or(is_stored)))
        };
        condition.conjuncts().into_iter().filter_map(with_condition).collect()
    }

    /// Returns whether that leaves no read of the array but that of a minimum or a maximum.
    fn read_copy(&self, body: &mut Block, copy: VarId, varying: &VarSet, harmless: &[(Expr, Expr)]) -> bool {
        let array = self.cell.array;
        let in_copy = |test: &Expr| {
            let mut test = test.clone();
            test.rewrite(&mut |node| node.rename_node(&|var| if var == array { copy } else { var }));
            test
        };
        let store = Stmt::Store(self.cell.clone(), self.value.clone());
        let update = Stmt::If(self.test.clone(), vec![store.clone()], Block::new());
        let is_extreme = Ranking::of(&update, array).is_some_and(|(it, _)| it.combiner().is_some());
        let stores_one_value = is_fixed(&self.value, varying);
        body.rewrite(&mut |stmt| {
            let is_own = *stmt == self.stmt;
            let Stmt::If(condition, then, _) = stmt else { return };
            let tests = harmless.iter().map(|(test, _)| test).chain(is_own.then_some(&self.test));
            let parts = condition.conjuncts().into_iter();
            *condition =
                Expr::all(parts.map(|it| if tests.clone().any(|test| test == it) { in_copy(it) } else { it.clone() }));
            if is_own && !stores_one_value {
                then.iter_mut().filter(|it| **it == store).for_each(|it| *it = update.clone());
            }
        });
        let mut loads = 0;
        body.walk_exprs(&mut |node| loads += usize::from(matches!(node, Expr::Load(it) if it.array == array)));
        if stores_one_value { loads == 0 } else { is_extreme && loads == 1 }
    }
}
