//! Reading and writing places of any type.

use super::arithmetic::convert;
use super::checker::Checker;
use super::expression::Operand;
use super::objects::Home;
use super::places::{Place, Target};
use super::pointers::FUNCTION;
use super::statement::branch;
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Diagnostic, Span};
use crate::ir::{Block, Expr, Stmt, Type};

/// An array of up to this many values inside a struct is copied one by one, and a longer one by a loop.
const MOST_UNROLLED: usize = 16;
/// Added to a subscript through a null pointer, so that it is outside any array.
const FAR_OUTSIDE: i64 = -(1 << 44);

/// Whether a write gives an object its first value. Then it may be `const`, and a pointer may need no variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    First,
    /// One of several that may be the first.
    Result,
    Later,
}

impl Checker<'_> {
    /// The value of an operand. An array becomes a pointer, and a struct stays a place.
    pub fn rvalue(&mut self, operand: Operand, span: Span) -> Checked<Operand> {
        let Operand::Place(place) = operand else { return Ok(operand) };
        Ok(match &*place.ty.kind {
            Kind::Scalar(_) | Kind::Half => Operand::Value(self.load(&place, span)?),
            Kind::Complex(_) => {
                let [real, imaginary] = [0, 1].map(|at| self.part(place.clone(), at));
                Operand::Complex(self.load(&real, span)?, self.load(&imaginary, span)?)
            }
            Kind::Pointer(_) => Operand::Pointer(self.read_pointer(&place, span)?),
            Kind::Array(..) => Operand::Pointer(self.first_element(place)),
            Kind::Record(_) => Operand::Place(place),
            Kind::Void => Operand::Void,
            Kind::Function | Kind::Foreign(..) => return self.refuse_type(&place.ty, span),
        })
    }

    pub fn refuse_type<T>(&mut self, ty: &CType, span: Span) -> Checked<T> {
        let (message, advice) = match &*ty.kind {
            Kind::Function => (FUNCTION.0.into(), FUNCTION.1),
            Kind::Record(record) if record.is_union => {
                ("unions are not supported".into(), "use a struct, or a variable for each type")
            }
            Kind::Foreign("__int128", _) => ("128-bit integers are not supported".into(), "use two `uint64_t`"),
            Kind::Foreign(name, _) if name.contains("double") || name.contains("Float") => {
                (format!("`{name}` does not exist on GPUs"), "write `double`")
            }
            _ => (format!("a `{ty}` cannot be used here"), "pass the numbers that the loops need as parameters"),
        };
        self.refuse(span, message, advice)
    }

    /// The holder of the number for each choice that is not null.
    fn holders(&mut self, place: &Place, is_write: bool, span: Span) -> Checked<(Place, Vec<Expr>)> {
        let mut real = place.clone();
        if place.targets().any(|target| *target == Target::Null) {
            let is_null = place.choose(place.targets().map(|target| Expr::bool(*target == Target::Null)).collect());
            let shift = is_null.select(Expr::int(Type::I64, FAR_OUTSIDE), Expr::int(Type::I64, 0));
            real.choices.retain(|(_, target)| *target != Target::Null);
            for (_, target) in &mut real.choices {
                if target.object().is_some_and(|id| self.objects[id].home != Home::Host) {
                    target.indices_mut().take(1).for_each(|index| *index = index.widened() + &shift);
                }
            }
            if real.choices.is_empty() {
                self.stop("a null pointer is used", true, span);
            }
        }
        self.spend(real.choices.len().saturating_sub(1), span)?;
        let holders = real.targets().map(|target| self.number_at(target, &place.ty, is_write, span));
        let holders = holders.collect::<Checked<_>>()?;
        Ok((real, holders))
    }

    /// The number in a place, as it is stored.
    fn load_stored(&mut self, place: &Place, span: Span) -> Checked<Expr> {
        let ty = place.ty.stored().expect("the place is a number's");
        Ok(match self.holders(place, false, span)? {
            (_, holders) if holders.is_empty() => Expr::int(ty, 0),
            (real, holders) => real.choose(holders.into_iter().map(|holder| holder.cast(ty)).collect()),
        })
    }

    pub fn load(&mut self, place: &Place, span: Span) -> Checked<Expr> {
        let stored = self.load_stored(place, span)?;
        Ok(if matches!(*place.ty.kind, Kind::Half) { self.half_value(stored, span) } else { stored })
    }

    pub fn require_writable(&mut self, place: &Place, span: Span) -> Checked<()> {
        let is_const = |id: &usize| {
            let object = &self.objects[*id];
            match object.home {
                Home::Constant => object.source.is_none(),
                Home::Device => super::describe::deepest(&object.ty).is_const,
                _ => object.ty.innermost().is_const,
            }
        };
        let mut objects = place.targets().filter_map(Target::object);
        let culprit = if place.ty.is_const { objects.next() } else { objects.find(is_const) };
        let Some(object) = culprit.map(|id| &self.objects[id]) else { return Ok(()) };
        let error = Diagnostic::error(format!("`{}` is `const` here, so it cannot be written", object.name));
        self.fail(error.label(span, "").label(object.span, "declared here"))
    }

    /// Writes a number that has the stored type already.
    pub fn store_stored(&mut self, place: &Place, value: Expr, write: Write, span: Span) -> Checked<()> {
        if write == Write::Later {
            self.require_writable(place, span)?;
            if self.thaw(place) {
                return Ok(());
            }
        }
        let (real, holders) = self.holders(place, true, span)?;
        if let [Expr::Var(var, _)] = holders[..] {
            self.note_assignment(var, &value);
        }
        let mut writes = real.choices.into_iter().zip(holders).map(|((test, _), holder)| {
            let value = value.clone().cast(holder.ty());
            (test, if matches!(holder, Expr::Const(_)) { Block::new() } else { vec![Stmt::write(holder, value)] })
        });
        let last = writes.next_back().map(|(_, write)| write).unwrap_or_default();
        let chain = writes.rfold(last, |others, (test, write)| branch(test, write, others));
        self.block.extend(chain);
        Ok(())
    }

    /// Converts a value as an assignment to this type does.
    pub fn converted(&mut self, value: Operand, ty: &CType, span: Span) -> Checked<Operand> {
        Ok(match (&*ty.kind, self.rvalue(value, span)?) {
            (Kind::Void, _) => Operand::Void,
            (Kind::Scalar(Type::Bool), value @ (Operand::Pointer(_) | Operand::Complex(..))) => {
                Operand::Value(self.truth_of(value, span)?)
            }
            (Kind::Scalar(ty), Operand::Complex(real, _)) => Operand::Value(convert(real, *ty)),
            (Kind::Scalar(ty), value) => Operand::Value(convert(self.number(value, span)?, *ty)),
            (Kind::Half, value) => {
                let value = self.number(value, span)?;
                let bits = self.half_bits(value, span);
                Operand::Value(self.half_value(bits, span))
            }
            (Kind::Complex(ty), Operand::Complex(real, imaginary)) => {
                Operand::Complex(real.cast(*ty), imaginary.cast(*ty))
            }
            (Kind::Complex(ty), value) => Operand::Complex(self.number(value, span)?.cast(*ty), Expr::int(*ty, 0)),
            (Kind::Pointer(pointee), Operand::Pointer(place)) => Operand::Pointer(self.recast(place, pointee, span)?),
            (Kind::Pointer(pointee), Operand::Value(value)) if value.as_int() == Some(0) => {
                Operand::Pointer(Place::new(pointee.clone(), Target::Null))
            }
            (Kind::Pointer(_), _) => {
                return self.refuse(span, "a pointer is needed here, and this is none", "pass an array or an address");
            }
            (Kind::Record(_), Operand::Place(place)) if self.is_alike(ty, &place.ty) => Operand::Place(place),
            (Kind::Record(record), _) if record.is_union => return self.refuse_type(ty, span),
            (Kind::Record(_) | Kind::Array(..), _) => return self.error(span, format!("a `{ty}` is needed here")),
            (Kind::Function | Kind::Foreign(..), _) => return self.refuse_type(ty, span),
        })
    }

    pub fn store(&mut self, place: &Place, value: Operand, write: Write, span: Span) -> Checked<()> {
        if matches!(*place.ty.kind, Kind::Half) {
            let value = self.number(value, span)?;
            let bits = self.half_bits(value, span);
            return self.store_stored(place, bits, write, span);
        }
        match self.converted(value, &place.ty, span)? {
            Operand::Value(value) => self.store_stored(place, value, write, span),
            Operand::Complex(real, mut imaginary) => {
                let place = self.pinned_down(place.clone(), span);
                let [first, second] = [0, 1].map(|at| self.part(place.clone(), at));
                let mark = self.block.len();
                self.store_stored(&first, real, write, span)?;
                self.preserve_part(&mut imaginary, &second, mark, span)?;
                self.store_stored(&second, imaginary, write, span)
            }
            Operand::Pointer(value) => self.write_pointer(place, value, write, span),
            Operand::Place(source) => {
                let [to, from] = [place.clone(), source].map(|side| self.pinned_down(side, span));
                self.copy(&to, &from, write, span)
            }
            Operand::Void => self.error(span, "a value cannot have the type `void`"),
        }
    }

    /// Keeps an imaginary part safe from the store of the real one. `z += w` stays an update of each part.
    fn preserve_part(&mut self, value: &mut Expr, own: &Place, mark: usize, span: Span) -> Checked<()> {
        let old = self.load(own, span)?;
        match value {
            Expr::Binary(_, a, b) if **a == old => self.preserve(b, mark, span),
            _ => self.preserve(value, mark, span),
        }
    }

    /// The same place, with no index that a write to it could change.
    pub fn pinned_down(&mut self, mut place: Place, span: Span) -> Place {
        let is_own = |this: &Self, expr: &Expr| expr.reads(&|var| this.pass.fields.contains(&var));
        for expr in place.exprs_mut() {
            if expr.has_load() || (expr.ty() != Type::Bool && is_own(self, expr)) {
                *expr = self.snapshot(
                    "at",
                    if expr.ty() == Type::Bool { expr.clone() } else { super::places::storable(expr.clone()) },
                    span,
                );
            }
        }
        place
    }

    pub fn copy(&mut self, to: &Place, from: &Place, write: Write, span: Span) -> Checked<()> {
        self.each_leaf(&[to, from], span, &mut |this, leaves| match *leaves[0].ty.kind {
            Kind::Scalar(_) | Kind::Half => {
                let value = this.load_stored(&leaves[1], span)?;
                this.store_stored(&leaves[0], value, write, span)
            }
            _ if !this.is_shared(&leaves[0]) && this.is_on_device(&leaves[1]) && leaves[0].ty.pointee().is_some() => {
                let unknown = Place::new(Kind::Void.into(), Target::Invalid(&super::cells::IN_MEMORY));
                this.write_pointer(&leaves[0], unknown, write, span)
            }
            Kind::Pointer(_) => {
                let value = this.read_pointer(&leaves[1], span)?;
                this.write_pointer(&leaves[0], value, write, span)
            }
            _ => this.skip_foreign(&leaves[0], span),
        })
    }

    /// Sets every byte.
    pub fn fill(&mut self, place: &Place, byte: &Expr, write: Write, span: Span) -> Checked<()> {
        self.each_leaf(&[place], span, &mut |this, leaves| match (leaves[0].ty.stored(), leaves[0].ty.pointee()) {
            (Some(ty), _) => {
                let value = this.repeated_byte(byte, ty, span)?;
                this.store_stored(&leaves[0], value, write, span)
            }
            (_, Some(pointee)) if byte.as_int() == Some(0) => {
                this.write_pointer(&leaves[0], Place::new(pointee.clone(), Target::Null), write, span)
            }
            (_, Some(_)) => this.error(span, "only zero bytes make a pointer"),
            _ => this.skip_foreign(&leaves[0], span),
        })
    }

    /// Nothing can read such a value later, unless the caller does.
    fn skip_foreign(&mut self, place: &Place, span: Span) -> Checked<()> {
        if self.is_shared(place) { self.refuse_type(&place.ty, span) } else { Ok(()) }
    }

    fn is_shared(&self, place: &Place) -> bool {
        place.targets().filter_map(Target::object).any(|id| self.objects[id].source.is_some())
    }

    fn is_on_device(&self, place: &Place) -> bool {
        place.targets().filter_map(Target::object).any(|id| self.objects[id].home == Home::Device)
    }

    /// Goes through places of one type side by side, down to what has no parts.
    fn each_leaf(&mut self, places: &[&Place], span: Span, visit: &mut Visitor<Self>) -> Checked<()> {
        let ty = places[0].ty.clone();
        self.complete(&ty, span)?;
        let is_field = places[0].targets().any(|target| !super::objects::fields_of(target.steps()).is_empty());
        let mut descend = |this: &mut Self, inner: Vec<Place>| {
            this.nested(span, |this| this.each_leaf(&inner.iter().collect::<Vec<_>>(), span, visit))
        };
        let mut at_index = |this: &mut Self, index: Expr| {
            let inner = places.iter().map(|&place| this.element(place.clone(), index.clone(), span));
            let inner = inner.collect::<Checked<_>>()?;
            descend(this, inner)
        };
        match &*ty.kind {
            Kind::Array(_, None) => Ok(()),
            Kind::Array(element, Some(extent)) => match extent.as_int() {
                Some(count)
                    if (ty.slots() <= MOST_UNROLLED && is_field)
                        || (element.has_pointers() && count <= super::cells::MOST_CELLS) =>
                {
                    (0..count.min(ty.slots() as i128)).try_for_each(|index| at_index(self, Expr::i32(index)))
                }
                _ => self.repeat(extent.clone(), span, at_index),
            },
            Kind::Complex(_) | Kind::Record(_) if ty.part(0).is_some() => {
                (0..ty.parts().len() as u32).try_for_each(|at| {
                    let inner = places.iter().map(|&place| self.part(place.clone(), at)).collect();
                    descend(self, inner)
                })
            }
            _ if ty.layout().is_some() => Ok(()),
            _ => visit(self, &places.iter().map(|&place| place.clone()).collect::<Vec<_>>()),
        }
    }

    /// A loop that the source does not have.
    pub fn repeat(
        &mut self,
        count: Expr,
        span: Span,
        body: impl FnOnce(&mut Self, Expr) -> Checked<()>,
    ) -> Checked<()> {
        let is_int =
            count.as_int().map_or(matches!(count.uncast(), Expr::Var(_, Type::I32)), |it| i32::try_from(it).is_ok());
        let count = if is_int { count.cast(Type::I32) } else { count.widened() };
        let count = if count.has_load() { self.snapshot("cells", count, span) } else { count };
        let counter = self.temporary("cell", Expr::int(count.ty(), 0), span);
        let index = self.vars.read(counter);
        let mut body = self.block_of(|this| body(this, index.clone()))?;
        body.push(Stmt::Assign(counter, &index + 1));
        self.block.push(Stmt::While { source: None, condition: index.below(count), body });
        Ok(())
    }
}

type Visitor<'v, C> = dyn FnMut(&mut C, &[Place]) -> Checked<()> + 'v;
