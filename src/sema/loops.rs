//! `for`, `while` and `do`, which all become `While`.

use super::arithmetic::substitute;
use super::checker::{Checker, Context, reachable};
use super::statement::scope;
use crate::diagnostics::Checked;
use crate::ir::{Block, Expr, LoopId, SourceLoop, Stmt, Word};
use crate::limits;
use crate::syntax::ast::{self, ExprKind, Loop, LoopHead, LoopKeyword, StmtKind};

impl Checker<'_> {
    pub fn repetition(&mut self, Loop { head, advice, body }: &Loop) -> Checked<()> {
        let start = head.start.iter().try_for_each(|start| self.statement(start));
        let test = self.with_context(Context { wants_expression: true, ..self.context }, |this| {
            this.capture(|this| head.condition.as_ref().map_or(Ok(Expr::bool(true)), |test| this.condition(test)))
        });
        let step = self.block_of(|this| head.step.iter().try_for_each(|step| this.effect(step)));
        let tests_last = head.keyword == LoopKeyword::Do;
        let runs_once = tests_last && test.as_ref().is_ok_and(|(effects, test)| effects.is_empty() && test.is_false());

        let loop_depth = self.context.loop_depth + usize::from(!runs_once);
        self.within_limit(limits::LOOP_DEPTH, loop_depth, head.span)?;
        let (end, next) = (self.vars.label(), self.vars.label());
        let context = Context { loop_depth, break_to: Some(end), continue_to: Some(next), ..self.context };
        let body = self.with_context(context, |this| this.block_of(|this| this.statement(body)));
        let ((), (effects, condition), step, body) = (start?, test?, step?, scope(next, body?));
        if runs_once {
            self.block.extend(scope(end, body));
            return Ok(());
        }

        let id = LoopId(head.position as u32);
        let (name, word) = (self.loop_name(head, &condition), advice.is_independent.then(Word::default));
        self.loops.insert(id, SourceLoop { name, span: head.span, axis: advice.axis, word, fate: None });
        let repeat = |condition, parts: Vec<Block>| Stmt::While {
            source: Some(id),
            condition,
            body: reachable(parts.into_iter().flatten().collect()),
        };
        let leave_unless = |condition: Expr| Stmt::when(!condition, vec![Stmt::Exit(end)]);
        let whole = if tests_last {
            vec![repeat(Expr::bool(true), vec![body, effects, leave_unless(condition)])]
        } else if effects.is_empty() {
            vec![repeat(condition, vec![body, step])]
        } else if let Some((condition, update)) = self.test_with_step(&effects, &condition) {
            vec![repeat(condition, vec![vec![update.clone()], body, step]), update]
        } else {
            vec![repeat(Expr::bool(true), vec![effects, leave_unless(condition), body, step])]
        };
        self.block.extend(scope(end, whole));
        Ok(())
    }

    /// Splits a test such as `i-- > 0` into `i > 0` and the step, which follows the test whether it passes or not.
    fn test_with_step(&self, effects: &[Stmt], condition: &Expr) -> Option<(Expr, Stmt)> {
        let (old, counter @ &Expr::Var(var, _), []) = self.postfix_step(effects)? else { return None };
        if condition.mentions(var) {
            return None;
        }
        let mut condition = condition.clone();
        condition.rewrite(&mut |node| substitute(node, &|read| (read == old).then(|| counter.clone())));
        Some((condition, effects.last()?.clone()))
    }

    /// Of the variables that a `for` steps, the first that it tests.
    fn loop_name(&self, head: &LoopHead, condition: &Expr) -> String {
        let mut names = Vec::new();
        head.step.iter().for_each(|step| changed_names(step, &mut names));
        match head.start.as_ref().map(|start| &*start.kind).filter(|_| names.is_empty()) {
            Some(StmtKind::Expr(start)) => changed_names(start, &mut names),
            Some(StmtKind::Declaration(start)) => {
                names.extend(
                    start.declarators.iter().filter_map(|(declarator, _)| Some(&*declarator.name.as_ref()?.text)),
                );
            }
            _ => {}
        }
        let is_tested = |name: &&&str| condition.reads(&|var| self.vars[var].name == **name);
        let keyword = ["for", "while", "do"][head.keyword as usize];
        names.iter().take(8).find(is_tested).or(names.first()).unwrap_or(&keyword).to_string()
    }
}

fn changed_names<'e>(expr: &'e ast::Expr, names: &mut Vec<&'e str>) {
    match &*expr.kind {
        ExprKind::Assign(_, target, _) | ExprKind::Step { target, .. } => {
            names.extend(target.as_name().map(|name| &**name))
        }
        ExprKind::Comma(first, second) => [first, second].iter().for_each(|part| changed_names(part, names)),
        _ => {}
    }
}
