//! Arithmetic on pointers, their casts and their comparisons. All of it happens to indices.

use super::checker::Checker;
use super::expression::Operand;
use super::memory::exact_quotient;
use super::objects::{Home, ObjectId, Source};
use super::places::{Place, Step, Target, index_product, index_sum};
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Span};
use crate::ir::{BinaryOp, Expr, Type};

type Reason = (&'static str, &'static str);

pub static OTHER_TYPE: Reason = (
    "this takes memory for another type than it has",
    "declare the array with the type that the code uses, or convert each element",
);
pub static PAST_SCALAR: Reason =
    ("this may point past a variable that is no array", "declare an array, or leave the pointer where it is");
pub static FUNCTION: Reason = (
    "function pointers are not supported",
    "call a `static` helper by name, and choose among several with `if` or `switch`",
);
static SEPARATE: Reason =
    ("this compares or subtracts pointers into different arrays", "keep the positions in integers");
static UNSURE: Reason =
    ("it is not known whether this row of a table is null", "keep a flag for each row, or allocate all rows at once");

impl Checker<'_> {
    /// The place `count` elements further on.
    pub fn advance(&mut self, mut place: Place, count: Expr, span: Span) -> Checked<Place> {
        if count.as_int() == Some(0) {
            return Ok(place);
        }
        self.complete(&place.ty, span)?;
        place = if place.may_roam { self.roaming(place) } else { place };
        self.spend(place.targets().map(|it| it.steps().len() / 2).sum(), span)?;
        for (_, target) in &mut place.choices {
            if target.object().is_some() && target.steps().last().and_then(Step::index).is_none() {
                let is_aggregate = !target.steps().is_empty();
                *target =
                    is_aggregate.then(|| self.flattened(target)).flatten().unwrap_or(Target::Invalid(&PAST_SCALAR));
            }
            let Target::At(object, steps) = target else { continue };
            let distance = self.distance(&place.ty, &self.held(*object, steps), &count, span);
            match (steps.last_mut().and_then(Step::index_mut), distance) {
                (Some(index), Some(distance)) => *index = index_sum(index.clone(), distance),
                _ => *target = Target::Invalid(&OTHER_TYPE),
            }
        }
        Ok(place)
    }

    /// How many of `held` there are in `count` of `ty`.
    pub fn distance(&mut self, ty: &CType, held: &CType, count: &Expr, span: Span) -> Option<Expr> {
        if let Some(units) = self.units(ty, held) {
            return Some(index_product(count.clone(), units));
        }
        (ty.is_void() || ty.is_byte()).then_some(())?;
        let size = Expr::int(Type::I64, held.bytes()?);
        exact_quotient(&self.resolved(count), &size).or_else(|| self.whole_elements(count, &size, span))
    }

    /// The same address, as a pointer to another type.
    pub fn recast(&mut self, mut place: Place, ty: &CType, span: Span) -> Checked<Place> {
        if matches!(*ty.kind, Kind::Function) && place.targets().any(|target| target.object().is_some()) {
            return Ok(Place::new(ty.clone(), Target::Invalid(&FUNCTION)));
        }
        for (_, target) in place.choices.iter_mut().filter(|_| !ty.is_void()) {
            let Some(object) = target.object() else { continue };
            self.give_type(object, ty, span)?;
            let held = self.held(object, target.steps());
            if !self.is_alike(ty, &held) {
                self.complete(ty, span)?;
                *target = self.fitted(target.clone(), ty);
            }
        }
        Ok(Place { ty: ty.clone(), ..place })
    }

    fn fitted(&mut self, mut target: Target, ty: &CType) -> Target {
        let Target::At(id, _) = target else { return target };
        let (held, all) = (self.held(id, target.steps()), self.objects[id].ty.scalar().map(CType::from));
        let is_reshaped = self.units(ty, &held).is_some();
        if is_reshaped && matches!(target.steps(), [Step::Index(_) | Step::Flat(_)]) {
            return target;
        }
        if all.is_some_and(|unit| self.units(ty, &unit).is_some())
            && let Some(flat) = self.flattened(&target)
        {
            return flat;
        }
        // A pointer to a struct is also one to its first field.
        let whole = target.clone();
        while let Target::At(_, steps) = &mut target {
            let held = self.held(id, steps);
            match held.part(0) {
                _ if self.units(ty, &held).is_some() => return target,
                _ if held.is_array() => steps.push(Step::Index(Expr::i32(0))),
                Some(_) if !ty.is_byte() => steps.push(Step::Field(0)),
                _ => break,
            }
        }
        whole
    }

    /// Lets a pointer to the very start of an array of rows run on through all of them.
    pub fn roaming(&mut self, mut place: Place) -> Place {
        for (_, target) in &mut place.choices {
            let is_start = |step: &Step| matches!(step, Step::Index(index) if index.as_int() == Some(0));
            if target.steps().len() > 1 && target.steps().iter().all(is_start) && place.ty.stored().is_some() {
                *target = self.flattened(target).unwrap_or(target.clone());
            }
        }
        place
    }

    pub fn is_null(&mut self, place: &Place, span: Span) -> Expr {
        if place.is_unsure {
            return self.forbidden(&UNSURE, Type::Bool, span);
        }
        // In `best = NULL; ... best = &A[i];` it is not `A` that may be null.
        let has_own_null = place.targets().any(|target| *target == Target::Null);
        let is_null = |target: &Target| match *target {
            _ if has_own_null && target.indices().any(|index| index.as_int() != Some(0)) => Expr::bool(false),
            Target::At(id, ref steps)
                if steps.len() == 1 && matches!(self.objects[id].source, Some(Source::Pointee(..))) =>
            {
                !self.is_given(id)
            }
            Target::Invalid(reason) => self.forbidden(reason, Type::Bool, span),
            _ => Expr::bool(*target == Target::Null),
        };
        let values = place.targets().map(is_null).collect();
        place.choose(values)
    }

    fn is_given(&mut self, id: ObjectId) -> Expr {
        let (name, span) = (format!("has_{}", self.objects[id].name), self.objects[id].span);
        let given = self.objects[id].given.unwrap_or_else(|| self.scalar_parameter(&name, Type::Bool, span));
        self.objects[id].given = Some(given);
        self.vars.read(given)
    }

    /// A binary operator with a pointer on at least one side.
    pub fn pointer_operation(&mut self, op: BinaryOp, left: Operand, right: Operand, span: Span) -> Checked<Operand> {
        use BinaryOp::*;
        let is_null = |place: &Place| place.only() == Some(&Target::Null);
        let equality = |holds: Expr| Ok(Operand::Value(if op == Eq { holds } else { !holds }.cast(Type::I32)));
        match (op, left, right) {
            (Add | Sub, Operand::Pointer(place), Operand::Value(count))
            | (Add, Operand::Value(count), Operand::Pointer(place)) => {
                let count = self.require_integer(count, span, "what is added to a pointer")?;
                self.advance(place, if op == Sub { negated(count) } else { count }, span).map(Operand::Pointer)
            }
            (Eq | Ne, Operand::Pointer(place), Operand::Value(zero))
            | (Eq | Ne, Operand::Value(zero), Operand::Pointer(place))
                if zero.as_int() == Some(0) =>
            {
                equality(self.is_null(&place, span))
            }
            (Eq | Ne, Operand::Pointer(a), Operand::Pointer(b)) if is_null(&a) || is_null(&b) => {
                equality(self.is_null(if is_null(&a) { &b } else { &a }, span))
            }
            (Sub | Eq | Ne | Lt | Le | Gt | Ge, Operand::Pointer(a), Operand::Pointer(b)) => {
                self.spend(a.choices.len() * b.choices.len(), span)?;
                let related =
                    a.targets().filter_map(Target::object).any(|id| b.targets().any(|it| it.object() == Some(id)));
                let mut row = |x: &Target| {
                    b.choose(b.targets().map(|y| self.relation(op, [x, y], &a.ty, related, span)).collect())
                };
                let value = a.choose(a.targets().map(&mut row).collect());
                Ok(Operand::Value(if op == Sub { value } else { value.cast(Type::I32) }))
            }
            _ => self.error(span, format!("`{}` cannot be used on a pointer like this", op.symbol())),
        }
    }

    /// A comparison as a `Bool`, or a difference as an `I64`. `related` says that other choices share an object.
    fn relation(&mut self, op: BinaryOp, sides: [&Target; 2], ty: &CType, related: bool, span: Span) -> Expr {
        let (is_equality, result) =
            (matches!(op, BinaryOp::Eq | BinaryOp::Ne), if op == BinaryOp::Sub { Type::I64 } else { Type::Bool });
        let equality = |holds: Expr| if op == BinaryOp::Eq { holds } else { !holds };
        match sides {
            [Target::Invalid(reason), _] | [_, Target::Invalid(reason)] => self.forbidden(reason, result, span),
            [Target::Null, other] | [other, Target::Null] if is_equality => {
                equality(self.is_null(&Place::new(ty.clone(), other.clone()), span))
            }
            // C leaves the order of a null pointer undefined.
            [Target::Null, _] | [_, Target::Null] => Expr::int(result, 0),
            [Target::At(a, x), Target::At(b, y)] if a == b => match self.positions(*a, [x, y], ty) {
                Some(([x, y], unit)) if op == BinaryOp::Sub => (x - y) / unit,
                Some(([x, y], _)) => Expr::binary(op, x, y),
                None => self.forbidden(&SEPARATE, result, span),
            },
            [Target::At(a, x), Target::At(b, y)] if [a, b].iter().all(|&&id| self.is_callers_array(id)) => {
                let is_start = |steps: &[Step]| matches!(steps, [Step::Index(index)] if index.as_int() == Some(0));
                let is_test = self.context.wants_expression;
                if is_equality && is_start(x) && is_start(y) && !is_test {
                    return equality(self.are_same(*a, *b, span));
                }
                self.pass.compared.extend((!related).then_some((*a, *b, is_test)));
                self.forbidden(&SEPARATE, result, span)
            }
            _ if is_equality => equality(Expr::bool(false)),
            _ => self.forbidden(&SEPARATE, result, span),
        }
    }

    fn is_callers_array(&self, id: ObjectId) -> bool {
        let object = &self.objects[id];
        matches!(object.source, Some(Source::Pointee(..))) || (object.home == Home::Device && object.source.is_some())
    }

    fn are_same(&mut self, a: ObjectId, b: ObjectId, span: Span) -> Expr {
        let pair = (a.min(b), a.max(b));
        let name = format!("{}_is_{}", self.objects[pair.0].name, self.objects[pair.1].name);
        let var =
            self.entry.are_same.get(&pair).copied().unwrap_or_else(|| self.scalar_parameter(&name, Type::Bool, span));
        self.entry.are_same.insert(pair, var);
        self.vars.read(var)
    }

    /// Two places in one object as `I64`s in the same order, and how far one of `ty` reaches in them.
    fn positions(&mut self, id: ObjectId, sides: [&[Step]; 2], ty: &CType) -> Option<([Expr; 2], Expr)> {
        let last = |steps: &[Step]| steps.last().and_then(Step::index).map_or(Expr::int(Type::I64, 0), Expr::widened);
        let outer =
            |steps: &[Step]| Target::At(id, steps.to_vec()).map(|index, later| (later > 0).then(|| index.widened()));
        let held = self.held(id, sides[0]);
        if outer(sides[0]) == outer(sides[1])
            && let Some(unit) = self.units(ty, &held)
        {
            return Some((sides.map(last), unit.widened()));
        }
        // Rows are no part of the address in a table, but two pointers that are ordered lie in one row.
        let scale = |this: &Self, steps: &[Step]| {
            (0..steps.len()).try_fold(Expr::int(Type::I64, 0), |sum, at| {
                let (outer, inner) = (this.held(id, &steps[..at]), this.held(id, &steps[..=at]));
                Some(match &steps[at] {
                    Step::Field(field) => sum + Expr::int(Type::I64, outer.part(*field)?.1),
                    Step::Index(index) | Step::Flat(index) => sum + index.widened() * this.stride(id, &inner)?,
                })
            })
        };
        let size = if ty.is_void() { Expr::int(Type::I64, 1) } else { byte_size(ty)? };
        let [x, y] = [scale(self, sides[0])?, scale(self, sides[1])?];
        match [&x, &y].map(|bytes| exact_quotient(bytes, &size)) {
            [Some(x), Some(y)] => Some(([x.widened(), y.widened()], Expr::int(Type::I64, 1))),
            _ => Some(([x, y], size)),
        }
    }

    /// The bytes from one element to the next, with the rows of a table taken as far apart.
    fn stride(&self, id: ObjectId, element: &CType) -> Option<Expr> {
        match element.pointee().filter(|_| self.objects[id].home == Home::Device) {
            Some(row) => row.pointee().is_none().then(|| Some(byte_size(row)? * (1i64 << 36)))?,
            None => byte_size(element),
        }
    }

    /// Finds that two pointer parameters which are compared point into one array, as `begin` and `end` do.
    pub fn join_compared(&mut self) {
        for (a, b, is_test) in std::mem::take(&mut self.pass.compared) {
            let (first, second) = (a.min(b), a.max(b));
            let is_used = |id: ObjectId| self.objects[id].is_accessed;
            let (base, other) = if is_used(second) && !is_used(first) { (second, first) } else { (first, second) };
            let is_free =
                |id: ObjectId| matches!(self.objects[id].home, Home::Host | Home::Device) && !self.objects[id].is_flat;
            let is_base = |it: &super::objects::Object| matches!(it.home, Home::Position(of, _) if of == other);
            if (is_test || !is_used(other))
                && is_free(base)
                && is_free(other)
                && !self.objects.iter().any(is_base)
                && self.is_alike(&self.objects[base].ty, &self.objects[other].ty)
                && matches!(self.objects[other].source, Some(Source::Pointee(..)))
                && self.move_to_device(base)
            {
                let position =
                    self.scalar_parameter(&self.objects[other].name.clone(), Type::I64, self.objects[other].span);
                self.objects[other].home = Home::Position(base, position);
                self.forget_targets();
            }
        }
    }
}

/// The size of a type as an `I64`.
pub fn byte_size(ty: &CType) -> Option<Expr> {
    match &*ty.kind {
        Kind::Array(element, extent) => Some(extent.as_ref()?.widened() * byte_size(element)?),
        _ => Some(Expr::int(Type::I64, ty.bytes()?)),
    }
}

pub fn negated(count: Expr) -> Expr {
    if count.ty() == Type::I32 && count.as_int() != Some(i32::MIN.into()) { -count } else { -count.widened() }
}
