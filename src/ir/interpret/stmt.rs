//! Statements as closures.

use super::expr::{bits, value};
use super::machine::Machine;
use super::{Event, Fault, Translator};
use crate::ir::{Expr, For, Label, LoopId, Stmt, Value, VarId};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Next,
    Exit(Label),
    Stop,
}

type Action = Box<dyn Fn(&mut Machine) -> Flow>;

/// An action that goes on to the next statement.
fn straight(action: impl Fn(&mut Machine) + 'static) -> Action {
    Box::new(move |machine| {
        action(machine);
        Flow::Next
    })
}

impl Translator<'_> {
    pub(super) fn block(self, block: &[Stmt]) -> Action {
        let actions: Vec<_> = block.iter().map(|stmt| self.stmt(stmt)).collect();
        Box::new(move |machine| {
            for action in &actions {
                match action(machine) {
                    Flow::Next if machine.stop.is_some() => return Flow::Stop,
                    Flow::Next => {}
                    flow => return flow,
                }
            }
            Flow::Next
        })
    }

    fn stmt(self, stmt: &Stmt) -> Action {
        match *stmt {
            Stmt::Declare(var) => self.declare(var),
            Stmt::Assign(var, ref value) => {
                let value = self.expr(value);
                straight(move |machine| {
                    machine.scalars[var.0 as usize] = value(machine);
                    machine.tell(Event::Write(var, 0));
                })
            }
            Stmt::Store(ref access, ref value) => {
                let (array, ty, locate) = (access.array, access.ty, self.locate(access));
                let value = self.at(access.site.span).expr(value);
                straight(move |machine| {
                    let value = value(machine);
                    if let Some(index) = locate(machine) {
                        machine.arrays[array.0 as usize].store(ty, index, value);
                        machine.tell(Event::Write(array, index));
                    }
                })
            }
            Stmt::If(ref condition, ref then, ref otherwise) => {
                let (condition, then, otherwise) = (self.expr(condition), self.block(then), self.block(otherwise));
                Box::new(move |machine| if condition(machine) != 0 { then(machine) } else { otherwise(machine) })
            }
            Stmt::While { source, ref condition, ref body } => self.in_loop(source).repeat(source, condition, body),
            Stmt::For(ref counted) => self.in_loop(counted.source).count(counted),
            Stmt::Scope(label, ref body) => {
                let body = self.block(body);
                Box::new(move |machine| match body(machine) {
                    Flow::Exit(target) if target == label => Flow::Next,
                    flow => flow,
                })
            }
            Stmt::Exit(label) => Box::new(move |_| Flow::Exit(label)),
            Stmt::Effect(ref call) => {
                let call = self.expr(call);
                straight(move |machine| _ = call(machine))
            }
        }
    }

    fn declare(self, var: VarId) -> Action {
        let (variable, extents) = (self.function.vars[var].clone(), self.extents(var));
        straight(move |machine| {
            machine.scalars[var.0 as usize] = 0;
            for (dimension, extent) in extents.iter().enumerate() {
                machine.arrays[var.0 as usize].extents[dimension] = (extent(machine) as i64).max(0);
            }
            if !extents.is_empty() {
                machine.allocate(var, variable.ty, &variable.name);
            }
            machine.tell(Event::Declare(var));
        })
    }

    fn in_loop(self, source: Option<LoopId>) -> Self {
        source.map_or(self, |id| self.at(self.function.loops[id.0 as usize].span))
    }

    fn repeat(self, source: Option<LoopId>, condition: &Expr, body: &[Stmt]) -> Action {
        let (condition, body) = (self.expr(condition), self.block(body));
        Box::new(move |machine| iterate(machine, source, &body, |machine| condition(machine) != 0))
    }

    fn count(self, counted: &For) -> Action {
        let &For { source, counter, descending, inclusive, .. } = counted;
        let (ty, body) = (counted.start.ty(), self.block(&counted.body));
        let range = [&counted.start, &counted.limit, &counted.step].map(|expr| (expr.ty(), self.expr(expr)));
        Box::new(move |machine| {
            let [mut next, limit, step] =
                range.each_ref().map(|(ty, expr)| value(*ty, expr(machine)).as_int().unwrap_or(0));
            let sign = if descending { -1 } else { 1 };
            machine.tell(Event::Declare(counter));
            iterate(machine, source, &body, |machine| {
                let goes_on = sign * (limit - next) + i128::from(inclusive) > 0;
                if goes_on && step <= 0 {
                    machine.stop = Some(Fault::Refused(format!("a loop's step is {step}, and must be positive")));
                }
                machine.scalars[counter.0 as usize] = bits(Value::int(ty, next));
                next += sign * step;
                goes_on
            })
        })
    }
}

fn iterate(
    machine: &mut Machine,
    source: Option<LoopId>,
    body: &Action,
    mut goes_on: impl FnMut(&mut Machine) -> bool,
) -> Flow {
    let tell = |machine: &mut Machine, event: fn(LoopId) -> Event| source.map(|id| machine.tell(event(id)));
    tell(machine, Event::EnterLoop);
    let mut flow = Flow::Next;
    while flow == Flow::Next && goes_on(machine) {
        tell(machine, Event::Iteration);
        flow = if machine.must_stop() { Flow::Stop } else { body(machine) };
    }
    tell(machine, Event::LeaveLoop);
    flow
}
