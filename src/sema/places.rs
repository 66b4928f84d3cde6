//! Places: what an lvalue names, and what a pointer points to. A place is an object and the way into it.

use super::arithmetic::{common_type, promote};
use super::checker::{Checker, Context, is_leaf};
use super::expression::Operand;
use super::objects::{Home, ObjectId};
use super::records::find_field;
use super::types::{BIT_FIELD, CType, Kind};
use crate::diagnostics::{Checked, Diagnostic, Span};
use crate::ir::{Expr, Type};
use crate::syntax::ast::{self, Identifier};

#[derive(Clone, Debug, PartialEq)]
pub enum Step<I = Expr> {
    Field(u32),
    Index(I),
    /// The only step into an object that is taken as one row of numbers.
    Flat(I),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target<I = Expr> {
    Null,
    /// An access that can happen here is an error, with this message and advice.
    Invalid(&'static (&'static str, &'static str)),
    At(ObjectId, Vec<Step<I>>),
}

#[derive(Clone)]
pub struct Place {
    /// It may be made of several of what the last step leads to, as after a cast to a pointer to a row.
    pub ty: CType,
    /// The first whose test holds is meant. The last one's test does not matter.
    pub choices: Vec<(Expr, Target)>,
    /// Whether it is an address such as `&A[0][0]`, which may stand for all of `A`.
    pub may_roam: bool,
    /// Whether it may be null although no choice says so.
    pub is_unsure: bool,
}

impl<I> Step<I> {
    pub fn index(&self) -> Option<&I> {
        match self {
            Self::Field(_) => None,
            Self::Index(index) | Self::Flat(index) => Some(index),
        }
    }

    pub fn index_mut(&mut self) -> Option<&mut I> {
        match self {
            Self::Field(_) => None,
            Self::Index(index) | Self::Flat(index) => Some(index),
        }
    }
}

impl<I> Target<I> {
    pub fn object(&self) -> Option<ObjectId> {
        if let Self::At(object, _) = self { Some(*object) } else { None }
    }

    pub fn steps(&self) -> &[Step<I>] {
        if let Self::At(_, steps) = self { steps } else { &[] }
    }

    pub fn indices(&self) -> impl DoubleEndedIterator<Item = &I> {
        self.steps().iter().filter_map(Step::index)
    }

    pub fn indices_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut I> {
        let steps = if let Self::At(_, steps) = self { &mut steps[..] } else { &mut [] };
        steps.iter_mut().filter_map(Step::index_mut)
    }

    /// The same with other indices. `map` also learns how many indices follow each.
    pub fn map<J>(&self, mut map: impl FnMut(&I, usize) -> J) -> Target<J> {
        let mut later = self.indices().count();
        let step = |step: &Step<I>| {
            later -= usize::from(step.index().is_some());
            match step {
                Step::Field(field) => Step::Field(*field),
                Step::Index(index) => Step::Index(map(index, later)),
                Step::Flat(index) => Step::Flat(map(index, later)),
            }
        };
        match self {
            Self::Null => Target::Null,
            Self::Invalid(reason) => Target::Invalid(reason),
            Self::At(object, steps) => Target::At(*object, steps.iter().map(step).collect()),
        }
    }
}

impl Place {
    pub fn new(ty: CType, target: Target) -> Self {
        Self { ty, choices: vec![(Expr::bool(true), target)], may_roam: false, is_unsure: false }
    }

    pub fn only(&self) -> Option<&Target> {
        if let [(_, only)] = &self.choices[..] { Some(only) } else { None }
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.choices.iter().map(|(_, target)| target)
    }

    /// The tests and the indices.
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.choices.iter_mut().flat_map(|(test, target)| [test].into_iter().chain(target.indices_mut()))
    }

    /// The value that goes with whichever choice is meant.
    pub fn choose(&self, values: Vec<Expr>) -> Expr {
        let tests = self.choices.iter().map(|(test, _)| test);
        let chain = tests.zip(values).rev().fold(None::<Expr>, |others, (test, value)| {
            Some(match others {
                Some(others) if others == value => value,
                Some(others) if value.is_true() => test.clone().or(others),
                Some(others) if value.is_false() => (!test.clone()).and(others),
                Some(others) => test.clone().select(value, others),
                None => value,
            })
        });
        chain.expect("a place has a choice")
    }

    /// `condition ? self : other`.
    pub fn or_else(mut self, condition: Expr, other: Self) -> Self {
        if let Some(holds) = condition.as_int() {
            return if holds != 0 { self } else { Self { ty: self.ty, ..other } };
        }
        self.choices.last_mut().into_iter().for_each(|(test, _)| *test = Expr::bool(true));
        self.choices.iter_mut().for_each(|(test, _)| *test = condition.clone().and(&*test));
        self.choices.extend(other.choices);
        Self { is_unsure: self.is_unsure || other.is_unsure, ..self }
    }
}

/// A subscript or extent in a type that a variable can hold it in without overflow.
pub fn storable(index: Expr) -> Expr {
    if is_leaf(&index) || !index.ty().is_signed_integer() { index } else { index.widened() }
}

pub fn index_sum(a: Expr, b: Expr) -> Expr {
    match (a.as_int(), b.as_int()) {
        (Some(0), _) => b,
        (_, Some(0)) => a,
        (None, _) | (_, None) if common_type(a.ty(), b.ty()) == Type::I32 => promote(a) + promote(b),
        _ => small(a.widened() + b.widened()),
    }
}

pub fn index_product(a: Expr, b: Expr) -> Expr {
    match (a.as_int(), b.as_int()) {
        (Some(1), _) => b,
        (_, Some(1)) => a,
        (None, _) | (_, None) if common_type(a.ty(), b.ty()) == Type::I32 => promote(a) * promote(b),
        _ => small(a.widened() * b.widened()),
    }
}

/// A constant as an `int`, if it fits.
pub fn small(index: Expr) -> Expr {
    index.as_int().and_then(|value| i32::try_from(value).ok()).map_or(index, Expr::i32)
}

/// An extent without its conversions between types such as `int` and `size_t`. If one changed its value, two rows
/// would differ in length, which is undefined in C.
fn comparable(extent: Expr) -> Expr {
    match extent {
        Expr::Cast(ty, inner) if ty.bits() >= 32 && inner.ty().is_integer() => comparable(*inner),
        _ => extent.widened(),
    }
}

impl Checker<'_> {
    /// The type that the steps lead to.
    pub fn held(&self, object: ObjectId, steps: &[Step]) -> CType {
        steps.iter().fold(self.objects[object].ty.clone(), |ty, step| match (step, &*ty.kind) {
            (Step::Flat(_), _) => ty.scalar().map_or(Kind::Void, Kind::Scalar).into(),
            (Step::Index(_), Kind::Array(inner, _) | Kind::Pointer(inner)) => inner.clone(),
            (Step::Field(field), _) => ty.part(*field).map_or_else(|| Kind::Void.into(), |(part, _)| part),
            _ => Kind::Void.into(),
        })
    }

    /// Whether memory of one type can be taken for the other, as it can when only a sign or a qualifier differs.
    pub fn is_alike(&self, a: &CType, b: &CType) -> bool {
        match (&*a.kind, &*b.kind) {
            (Kind::Scalar(a), Kind::Scalar(b)) => {
                a == b || (a.bytes() == b.bytes() && [a, b].iter().all(|ty| ty.is_integer() && **ty != Type::Bool))
            }
            (Kind::Complex(a), Kind::Complex(b)) => a == b,
            (Kind::Void, Kind::Void) | (Kind::Half, Kind::Half) | (Kind::Function, Kind::Function) => true,
            (Kind::Pointer(_), Kind::Pointer(_)) => true,
            (Kind::Array(a, rows), Kind::Array(b, others)) => {
                let plain = |extent: &Expr| comparable(self.resolved(extent));
                self.is_alike(a, b) && rows.as_ref().zip(others.as_ref()).is_none_or(|(a, b)| plain(a) == plain(b))
            }
            // Each file has its own copy of a header's struct.
            (Kind::Record(x), Kind::Record(y)) => {
                let is_namesake = x.name.get().is_some() && x.name == y.name;
                let is_twin = |(a, b): (&(CType, u64), &(CType, u64))| a.1 == b.1 && self.is_alike(&a.0, &b.0);
                let (own, other) = (|| a.parts(), || b.parts());
                let is_open = a.bytes().is_none() || b.bytes().is_none();
                std::rc::Rc::ptr_eq(x, y)
                    || (is_namesake
                        && (is_open || (own().len() == other().len() && own().iter().zip(&other()).all(is_twin))))
            }
            (Kind::Foreign(a, _), Kind::Foreign(b, _)) => a == b,
            _ => false,
        }
    }

    /// How many of `unit` make one of `ty`.
    pub fn units(&self, ty: &CType, unit: &CType) -> Option<Expr> {
        match &*ty.kind {
            _ if self.is_alike(ty, unit) => Some(Expr::i32(1)),
            Kind::Array(element, extent) => Some(index_product(extent.clone()?, self.units(element, unit)?)),
            _ => self.is_alike(&ty.scalar()?.into(), unit).then(|| small(Expr::int(Type::I64, ty.slots() as i64))),
        }
    }

    /// A subscript or an extent, which is what `role` calls it.
    pub fn index(&mut self, written: &ast::Expr, role: &str) -> Checked<Expr> {
        let index = self.with_context(Context { is_subscript: true, ..self.context }, |this| this.value(written))?;
        self.require_integer(index, written.span, role)
    }

    pub fn require_integer(&mut self, value: Expr, span: Span, role: &str) -> Checked<Expr> {
        if value.ty().is_float() {
            let message = format!("{role} must be an integer, and this is a `{}`", value.ty().c_name());
            return self.refuse(span, message, "convert it with `(int)`");
        }
        Ok(promote(value))
    }

    pub fn subscript(&mut self, array: &ast::Expr, index: &ast::Expr, span: Span) -> Checked<Operand> {
        let base = self.rvalue_of(array);
        let mark = self.block.len();
        let position = self.with_context(Context { is_subscript: true, ..self.context }, |this| this.rvalue_of(index));
        let (mut base, position) = (base?, position?);
        self.preserve_operand(&mut base, mark, span)?;
        let (start, position, written) = match (base, position) {
            (Operand::Pointer(start), position) => (start, position, index),
            (position, Operand::Pointer(start)) => (start, position, array),
            (Operand::Value(Expr::Load(access)), _) => {
                let (name, rank) = (&self.vars[access.array].name, access.subscripts.len());
                return self
                    .error(span, format!("`{name}` has {rank} dimension(s), so this is one subscript too many"));
            }
            _ => return self.error(array.span, "this is not an array, so it takes no subscript"),
        };
        let position = self.number(position, written.span)?;
        let position = self.require_integer(position, written.span, "a subscript")?;
        self.advance(start, position, span).map(|element| Operand::Place(Place { may_roam: false, ..element }))
    }

    /// The first element of an array.
    pub fn first_element(&mut self, mut array: Place) -> Place {
        let Kind::Array(element, _) = &*array.ty.kind.clone() else { return array };
        for (_, target) in &mut array.choices {
            if let Target::At(object, steps) = target
                && self.is_alike(&array.ty, &self.held(*object, steps))
            {
                steps.push(Step::Index(Expr::i32(0)));
            }
        }
        Place { ty: element.clone(), ..array }
    }

    pub fn element(&mut self, array: Place, index: Expr, span: Span) -> Checked<Place> {
        let first = self.first_element(array);
        self.advance(first, index, span)
    }

    /// A struct's field or a complex number's part, by its number.
    pub fn part(&mut self, mut whole: Place, at: u32) -> Place {
        let (ty, offset) = whole.ty.part(at).expect("the caller has found the part");
        for (_, target) in &mut whole.choices {
            let Target::At(object, steps) = target else { continue };
            let held = self.held(*object, steps);
            match (steps.last_mut().and_then(Step::index_mut), held.stored()) {
                _ if self.is_alike(&whole.ty, &held) && held.part(at).is_some() => steps.push(Step::Field(at)),
                (Some(index), Some(unit)) if self.units(&whole.ty, &held).is_some() => {
                    *index = index_sum(index.clone(), small(Expr::int(Type::I64, offset / u64::from(unit.bytes()))));
                }
                _ => *target = Target::Invalid(&super::pointers::OTHER_TYPE),
            }
        }
        Place { ty, ..whole }
    }

    pub fn member(&mut self, mut whole: Place, name: &Identifier, span: Span) -> Checked<Place> {
        let Kind::Record(record) = &*whole.ty.kind.clone() else {
            let advice = if whole.ty.pointee().is_some() { "write `->`" } else { "only a struct has any" };
            return self.refuse(span, format!("a `{}` has no fields", whole.ty), advice);
        };
        self.complete(&whole.ty, span)?;
        let Some(path) = find_field(&whole.ty, &name.text) else {
            let fields = record.layout.get().into_iter().flat_map(|it| &it.fields).filter_map(|it| it.name.as_deref());
            let error = Diagnostic::error(format!("`{}` has no field `{}`", whole.ty, name.text)).label(name.span, "");
            return self.fail(error.suggest(&name.text, fields));
        };
        for at in path {
            if whole.ty.layout().is_none() {
                return self.refuse(span, "unions are not supported", "use a struct, or a variable for each type");
            }
            whole = self.part(whole, at);
        }
        if matches!(*whole.ty.kind, Kind::Foreign(BIT_FIELD, _)) {
            return self.refuse(span, "bit-fields are not supported", "use a whole integer, with shifts and masks");
        }
        Ok(whole)
    }

    /// The position in the whole object, counted in its numbers, which are all of one type.
    pub fn flat_index(&self, object: ObjectId, steps: &[Step]) -> Option<Expr> {
        let unit = CType::from(self.objects[object].ty.scalar()?);
        steps.iter().enumerate().try_fold(Expr::i32(0), |sum, (at, step)| {
            let term = match step {
                Step::Flat(index) => index.clone(),
                Step::Index(index) => {
                    index_product(index.clone(), self.units(&self.held(object, &steps[..=at]), &unit)?)
                }
                Step::Field(field) => {
                    small(Expr::int(Type::I64, self.held(object, &steps[..at]).part(*field)?.1 / unit.bytes()?))
                }
            };
            Some(index_sum(sum, term))
        })
    }

    /// The same target, in an object that from now on is one row of numbers.
    pub fn flattened(&mut self, target: &Target) -> Option<Target> {
        let &Target::At(id, ref steps) = target else { return None };
        let index = self.flat_index(id, steps)?;
        if self.objects[id].home == Home::Host {
            self.move_to_device(id).then_some(())?;
        }
        self.flatten(id).then(|| Target::At(id, vec![Step::Flat(index)]))
    }
}
