//! Tables of row pointers that the function builds itself.
//!
//! Every assignment to the table must follow one rule in the row's number, such as `block + i * m`, or allocate the
//! row. Then an element that has a value has the rule's, and the table needs no memory.

use super::checker::Checker;
use super::objects::{ObjectId, Route, fields_of};
use super::places::{Place, Step, Target};
use super::types::CType;
use crate::analysis::poly::Poly;
use crate::diagnostics::{Checked, Span};
use crate::ir::{Expr, Type, VarId};

/// Stands for the row's number in a rule.
const ROW: VarId = VarId(u32::MAX);

#[derive(Clone, Default, PartialEq)]
pub struct Rows {
    rule: Option<Target<Poly>>,
    /// The first row that was assigned by a constant number.
    anchor: Option<(i128, Target<Poly>)>,
    has_nulls: bool,
}

/// No route of a single pointer ends like this.
fn key(steps: &[Step]) -> Route {
    [fields_of(steps), vec![u32::MAX]].concat()
}

fn at_row(rule: &Target<Poly>, row: &Poly) -> Target<Poly> {
    rule.map(|index, _| index.with_value(ROW, row))
}

impl Checker<'_> {
    pub fn is_table(&self, id: ObjectId, steps: &[Step]) -> bool {
        let is_long =
            |at: usize| self.extent_at(id, &steps[..at]).is_none_or(|extent| extent > super::cells::MOST_CELLS);
        self.objects[id].cells.contains_key(&key(steps))
            || (0..steps.len()).any(|at| steps[at].index().is_some() && is_long(at))
    }

    fn rows(&mut self, id: ObjectId, steps: &[Step]) -> &mut Rows {
        let cells = &mut self.objects[id].cells;
        self.pass.has_learned |= !cells.contains_key(&key(steps));
        cells.entry(key(steps)).or_default().rows.get_or_insert_default()
    }

    pub fn row(&mut self, id: ObjectId, steps: &[Step], pointee: &CType) -> Place {
        let Rows { rule, anchor, has_nulls } = self.rows(id, steps).clone();
        let row = steps.iter().find_map(Step::index).map(Poly::of).unwrap_or_default();
        let rule = rule.or(anchor.map(|(_, first)| first)).filter(|it| it.object().is_some_and(|it| self.exists(it)));
        let target =
            rule.map(|rule| at_row(&rule, &row).map(|index, _| super::places::small(index.to_expr(Type::I64))));
        Place {
            is_unsure: has_nulls,
            ..Place::new(pointee.clone(), target.unwrap_or(Target::Invalid(&super::cells::UNSET)))
        }
    }

    pub fn set_row(&mut self, id: ObjectId, steps: &[Step], value: Place, span: Span) -> Checked<()> {
        let before = self.rows(id, steps).clone();
        match self.with_row(before.clone(), id, steps, value, span)? {
            Some(rows) => {
                self.pass.has_learned |= rows != before;
                *self.rows(id, steps) = rows;
                Ok(())
            }
            None => self.refuse(
                span,
                format!("the pointers in `{}` must follow one rule in their subscript", self.objects[id].name),
                "allocate rows of one length, write `rows[i] = block + i * length`, or keep positions in an array of integers",
            ),
        }
    }

    fn with_row(
        &mut self,
        mut rows: Rows,
        id: ObjectId,
        steps: &[Step],
        value: Place,
        span: Span,
    ) -> Checked<Option<Rows>> {
        let mut indices = steps.iter().enumerate().filter_map(|(at, step)| Some((at, step.index()?)));
        let (Some((at, row)), None, Some(mut target)) = (indices.next(), indices.next(), value.only().cloned()) else {
            return Ok(None);
        };
        if target.object().is_none() {
            rows.has_nulls |= target == Target::Null;
            return Ok((target == Target::Null || self.pass.has_learned).then_some(rows));
        }
        let number = Poly::of(&self.resolved(row));
        if number.as_constant().is_none() {
            target = self.as_row_of_all(target, &self.held(id, &steps[..at]), row, span)?;
        }
        // The number is a counter plus what the arguments fix.
        let counter = number.atoms().find(|atom| self.in_terms_of_arguments(atom).is_none()).cloned();
        let shift =
            counter.as_ref().and_then(|it| number.linear_in(it)).filter(|(factor, _)| factor.as_constant() == Some(1));
        let own = Poly::of(&Expr::Var(ROW, Type::I64));
        let general = target.map(|index, _| {
            Poly::of(&self.resolved(index)).map_atoms(&|atom| match &shift {
                Some((_, rest)) if Some(atom) == counter.as_ref() => own.clone() - rest.clone(),
                _ => Poly::atom(atom.clone()),
            })
        });
        let is_given = |atom: &Expr| atom.variable() == Some(ROW) || self.in_terms_of_arguments(atom).is_some();
        if !general.indices().flat_map(Poly::atoms).all(is_given) || (counter.is_some() && shift.is_none()) {
            return Ok(None);
        }
        let is_constant = !general.indices().any(|index| index.mentions(ROW));
        Ok(match (&rows.rule, &rows.anchor, number.as_constant()) {
            (Some(rule), ..) => {
                (*rule == general || (counter.is_none() && at_row(rule, &number) == general)).then_some(rows)
            }
            (None, None, Some(row)) => Some(Rows { anchor: Some((row, general)), ..rows }),
            (None, Some((_, first)), Some(_)) => (*first == general || self.pass.has_learned).then_some(rows),
            // `rows[i] = rows[i - 1] + m` has read the anchor. The next pass tests the guess.
            (None, Some((row, first)), None) if is_constant && first.map(|_, _| ()) == general.map(|_, _| ()) => {
                let mut steps = general.indices();
                let mut extrapolate = |start: &Poly, _| {
                    let step = steps.next().cloned().unwrap_or_default() - start.clone();
                    start.clone() + step * (own.clone() - *row)
                };
                Some(Rows { rule: Some(first.map(&mut extrapolate)), ..rows })
            }
            (None, _, None) => Some(Rows { rule: Some(general), ..rows }),
        })
    }
}
