//! `malloc` and its kin, which make local arrays, and `memset` and its kin, which make loops.

use super::checker::Checker;
use super::expression::Operand;
use super::objects::{Home, ObjectId, Source};
use super::places::{Place, Step, Target, small};
use super::pointers::byte_size;
use super::transfer::Write;
use super::types::{CType, Kind};
use crate::analysis::poly::Poly;
use crate::diagnostics::{Checked, Span};
use crate::ir::{BinaryOp, Expr, Stmt, Type, Value, VarId};

/// Memory whose type the first cast tells.
#[derive(Clone)]
pub struct Allocation {
    bytes: Expr,
    is_zeroed: bool,
    /// Its `Declare` stands where the statements that make the array will go.
    mark: VarId,
    is_typed: bool,
}

/// A count of bytes as a polynomial. One that wraps around is more than any memory holds.
fn unwrapped(bytes: &Expr) -> Poly {
    match bytes {
        Expr::Binary(BinaryOp::Add, a, b) if bytes.ty().bytes() == 8 => unwrapped(a) + unwrapped(b),
        Expr::Binary(BinaryOp::Sub, a, b) if bytes.ty().bytes() == 8 => unwrapped(a) - unwrapped(b),
        Expr::Binary(BinaryOp::Mul, a, b) if bytes.ty().bytes() == 8 => unwrapped(a) * unwrapped(b),
        Expr::Cast(ty, inner) if ty.bytes() == 8 && inner.ty().is_integer() => unwrapped(inner),
        // `(int)(n * sizeof(float))`, and the same in an `unsigned`, are meant to fit.
        Expr::Cast(Type::I32 | Type::U32, inner)
            if matches!(**inner, Expr::Binary(BinaryOp::Mul, ..)) && inner.ty() == Type::U64 =>
        {
            unwrapped(inner)
        }
        _ => Poly::of(bytes),
    }
}

pub fn exact_quotient(bytes: &Expr, size: &Expr) -> Option<Expr> {
    const LARGEST: usize = 64;
    (bytes.node_count() + size.node_count() <= LARGEST).then_some(())?;
    let (size, bytes) = (unwrapped(size), unwrapped(bytes));
    let (quotient, remainder) = bytes.divided_by(&size);
    (remainder.is_zero() && !size.is_zero()).then(|| small(quotient.to_expr(Type::I64)))
}

impl Checker<'_> {
    pub fn allocate(&mut self, bytes: Expr, is_zeroed: bool, span: Span) -> Operand {
        let bytes = match self.is_fixed(&bytes) {
            true => self.resolved(&bytes),
            false => self.with_saved_parts(bytes, span),
        };
        bytes.walk(&mut |node| self.pass.pinned.extend(node.variable()));
        let name = self.context_name.take().unwrap_or_else(|| "allocated".into());
        let id = self.new_object(&name, CType::from(Kind::Void).array(None), span);
        self.invalidate(id);
        let mark = self.declare_scalar("allocation", Type::Bool, span);
        self.pass.expansions.insert(mark, Vec::new());
        self.pass.allocations.insert(id, Allocation { bytes, is_zeroed, mark, is_typed: false });
        Operand::Pointer(Place::new(Kind::Void.into(), Target::At(id, vec![Step::Index(Expr::i32(0))])))
    }

    /// The same calculation on scalars that keep their values.
    fn with_saved_parts(&mut self, value: Expr, span: Span) -> Expr {
        match value {
            _ if self.is_fixed(&value) => self.resolved(&value),
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Mul), a, b) if a.ty() == Type::U64 => {
                let a = self.with_saved_parts(*a, span);
                Expr::binary(op, a, self.with_saved_parts(*b, span))
            }
            Expr::Cast(Type::U64, inner) if inner.ty().is_integer() => {
                self.with_saved_parts(*inner, span).cast(Type::U64)
            }
            _ => {
                let var = self.temporary("count", super::places::storable(value), span);
                self.fixed.insert(var, None);
                self.vars.read(var)
            }
        }
    }

    /// Settles the type of memory that came as a `void *`.
    pub fn give_type(&mut self, id: ObjectId, element: &CType, span: Span) -> Checked<()> {
        let object = &self.objects[id];
        let Kind::Array(held, _) = &*object.ty.kind else { return Ok(()) };
        // Old allocators return a `char *`.
        let is_open = held.is_void() || (held.is_byte() && !object.is_accessed && !element.is_byte());
        let element = CType { is_const: held.is_const, ..element.clone() };
        let Some(allocation) = self.pass.allocations.get_mut(&id).filter(|_| is_open) else {
            let is_plain = element.extents().iter().all(|extent| self.in_terms_of_arguments(extent).is_some());
            if held.is_void() && matches!(object.source, Some(Source::Pointee(..))) {
                let element = if is_plain {
                    element.map_extents(&mut |it| self.resolved(it))
                } else {
                    element.innermost().clone()
                };
                self.retype_pointee(id, element, span)?;
            }
            return Ok(());
        };
        allocation.is_typed = true;
        let Allocation { bytes, is_zeroed, mark, .. } = allocation.clone();
        self.complete(&element, span)?;
        let element = element.map_extents(&mut |extent| self.resolved(extent));
        let element =
            if element.extents().iter().all(|it| self.is_fixed(it)) { element } else { element.innermost().clone() };
        let Some(size) = byte_size(&element) else { return self.error(span, "this type has no size") };
        size.walk(&mut |node| self.pass.pinned.extend(node.variable()));
        let count = exact_quotient(&bytes, &size).unwrap_or_else(|| bytes.widened() / size.greatest(1));
        let is_returned = self.objects[id].source.is_some();
        let is_known = element.extents().iter().chain([&&count]).all(|it| self.in_terms_of_arguments(it).is_some());
        self.objects[id].ty = element.array(Some(count).filter(|_| is_known || !is_returned));
        let making = self.block_of(|this| {
            if !is_returned {
                this.declare_variables(id)?;
            }
            match is_zeroed {
                true if is_returned && !is_known => {
                    this.error(span, "the size of this result must follow from the arguments")
                }
                true => this.fill(&this.whole(id), &Expr::i32(0), Write::First, span),
                false => Ok(()),
            }
        })?;
        self.objects[id].is_accessed = false;
        self.pass.expansions.insert(mark, making);
        Ok(())
    }

    /// Turns an allocation that is made for each element of a table into one array for all of them.
    pub fn as_row_of_all(&mut self, target: Target, table: &CType, row: &Expr, span: Span) -> Checked<Target> {
        let Target::At(id, steps) = &target else { return Ok(target) };
        let object = &self.objects[*id];
        let is_new = object.declared.1 == self.context.loop_depth && self.context.loop_depth > 0 && !object.is_accessed;
        let (Some(allocation), Kind::Array(_, Some(rows))) =
            (self.pass.allocations.get(id).filter(|it| is_new && it.is_typed), &*table.kind)
        else {
            return Ok(target);
        };
        let Allocation { is_zeroed, mark, .. } = *allocation;
        let all = object.ty.clone().array(Some(rows.clone()));
        if all.has_pointers()
            || all.extents().iter().any(|extent| self.in_terms_of_arguments(extent).is_none())
            || object.home != Home::Local
        {
            let advice = "allocate one block, and write `rows[i] = block + i * length`";
            return self.refuse(span, "these rows must have one length that follows from the arguments", advice);
        }
        self.objects[*id].ty = all.map_extents(&mut |extent| self.resolved(extent));
        let declarations = self.block_of(|this| this.declare_variables(*id))?;
        self.pass.prologue.extend(declarations);
        self.pass.allocations.remove(id);
        self.pass.expansions.insert(mark, Vec::new());
        if is_zeroed {
            let own = self.element(self.whole(*id), row.clone(), span)?;
            self.fill(&own, &Expr::i32(0), Write::First, span)?;
        }
        Ok(Target::At(*id, [&[Step::Index(row.clone())], &steps[..]].concat()))
    }

    /// A count of bytes in elements, where the arguments can vouch that nothing is left over.
    pub fn whole_elements(&mut self, bytes: &Expr, size: &Expr, span: Span) -> Option<Expr> {
        let (mut sum, divisor) = (Poly::default(), size.as_int().filter(|&it| it > 0)?);
        for (factors, value) in unwrapped(&self.resolved(bytes)).terms() {
            let mut factors = factors.clone();
            if value % divisor == 0 {
                sum = sum + Poly::term(factors, value / divisor);
                continue;
            }
            let pitch =
                factors.remove(factors.iter().position(|it| self.in_terms_of_arguments(it).is_some())?).widened();
            let failure = "a count of bytes is no multiple of the elements' size";
            self.pass.conditions.push(crate::ir::Condition { holds: (&pitch % size).equals(0), span, failure });
            sum = sum + Poly::term(factors, value) * Poly::of(&(pitch / size));
        }
        Some(sum.to_expr(Type::I64))
    }

    /// The start of the bytes as a pointer to the largest part of its object that they hold a whole number of.
    fn span_of(&mut self, start: Place, bytes: &Expr, span: Span) -> Checked<(Place, Expr)> {
        let Some((id, steps)) = start.targets().find_map(|it| Some((it.object()?, it.steps().to_vec()))) else {
            return Ok((Place { ty: Type::U8.into(), ..start }, bytes.widened()));
        };
        let (bytes, held) = (self.resolved(bytes), self.held(id, &steps));
        let held = if held.is_void() { Type::U8.into() } else { CType { is_const: false, ..held } };
        let count_of = |ty: &CType| exact_quotient(&bytes, &byte_size(ty)?.clone());
        let is_zero = |step: &&Step| matches!(step, Step::Index(index) if index.as_int() == Some(0));
        let zeros = steps.iter().skip(1).rev().take_while(is_zero).count();
        for kept in (steps.len() - zeros..steps.len()).filter(|_| start.only().is_some()) {
            let row = self.held(id, &steps[..kept]);
            if let Some(count) = count_of(&row).filter(|_| row.is_array()) {
                return Ok((Place::new(row, Target::At(id, steps[..kept].to_vec())), count));
            }
        }
        let mut start = self.recast(start, &held, span)?;
        while count_of(&start.ty).is_none() && start.ty.is_array() {
            start = self.first_element(start);
        }
        let count = count_of(&start.ty).or_else(|| self.whole_elements(&bytes, &byte_size(&start.ty)?, span));
        let Some(count) = count.or_else(|| self.checked_count(&bytes, &start.ty, span)) else {
            return self.refuse(span, format!("this is no whole number of `{}`", start.ty), "write the loop");
        };
        Ok((if count.as_int() == Some(1) { start } else { self.roaming(start) }, count))
    }

    fn checked_count(&mut self, bytes: &Expr, ty: &CType, span: Span) -> Option<Expr> {
        let (bytes, size) = (bytes.widened(), byte_size(ty).filter(|size| size.as_int().is_some_and(|it| it > 0))?);
        bytes.as_int().is_none().then_some(())?;
        let failure = self.block_of(|this| {
            this.stop("a count of bytes is no multiple of the elements' size", true, span);
            Ok(())
        });
        self.block.extend(Stmt::when((&bytes % &size).differs(0), failure.ok()?));
        Some(bytes / size)
    }

    /// Runs `each` on the elements of the places, side by side.
    fn each_element(
        &mut self,
        starts: &[Place],
        count: Expr,
        span: Span,
        each: &dyn Fn(&mut Self, &[Place]) -> Checked<()>,
    ) -> Checked<()> {
        let starts: Vec<_> = starts.iter().map(|start| self.pinned_down(start.clone(), span)).collect();
        let at = |this: &mut Self, index: Expr| {
            let places = starts.iter().map(|start| this.advance_through_rows(start.clone(), &index, span));
            let places = places.collect::<Checked<Vec<_>>>()?;
            each(this, &places)
        };
        match count.as_int() {
            Some(count @ 0..=4) => (0..count).try_for_each(|index| at(self, Expr::i32(index))),
            _ => {
                let count = self.saved("cells", count, span);
                self.repeat(count, span, at)
            }
        }
    }

    /// From the very start of a table, this runs on through its rows, as it does when they share one block.
    fn advance_through_rows(&mut self, start: Place, index: &Expr, span: Span) -> Checked<Place> {
        if let Some(&Target::At(id, ref steps)) = start.only()
            && matches!(&steps[..], [Step::Index(a), Step::Index(b)] if a.as_int() == Some(0) && b.as_int() == Some(0))
            && self.objects[id].home == Home::Device
            && self.held(id, &steps[..1]).pointee().is_some()
            && let Some(ty) = start.ty.stored()
        {
            self.view(id, ty, span)?;
            let length = self.vars.read(self.objects[id].row_lengths[1]).greatest(1);
            let steps = vec![Step::Index(index.widened() / &length), Step::Index(index.widened() % &length)];
            return Ok(Place::new(start.ty, Target::At(id, steps)));
        }
        self.advance(start, index.clone(), span)
    }

    pub fn set_bytes(&mut self, start: Place, byte: Expr, bytes: &Expr, span: Span) -> Checked<()> {
        let (start, count) = self.span_of(start, bytes, span)?;
        let byte = self.saved("byte", byte.cast(Type::U8), span);
        self.each_element(&[start], count, span, &|this, at| this.fill(&at[0], &byte, Write::Later, span))
    }

    pub fn copy_bytes(&mut self, [to, from]: [Place; 2], bytes: &Expr, may_overlap: bool, span: Span) -> Checked<()> {
        let is_untyped = |this: &Self, place: &Place| {
            place.targets().any(|it| it.object().is_some_and(|id| this.held(id, it.steps()).is_void()))
        };
        let (to, from, count) = if is_untyped(self, &to) && !is_untyped(self, &from) {
            let (from, count) = self.span_of(from, bytes, span)?;
            (self.recast(to, &from.ty, span)?, from, count)
        } else {
            let (to, count) = self.span_of(to, bytes, span)?;
            let from = self.recast(from, &to.ty, span)?;
            (to, if count.as_int() == Some(1) { from } else { self.roaming(from) }, count)
        };
        let copy = |this: &mut Self, at: &[Place]| this.copy(&at[0], &at[1], Write::Later, span);
        let is_shared =
            |a: ObjectId, b: ObjectId| a == b || [a, b].iter().all(|&id| self.objects[id].home == Home::Device);
        let objects = |place: &Place| place.targets().filter_map(Target::object).collect::<Vec<_>>();
        if !may_overlap || !objects(&to).iter().any(|&a| objects(&from).iter().any(|&b| is_shared(a, b))) {
            return self.each_element(&[to, from], count, span, &copy);
        }
        let count = self.with_saved_parts(count, span);
        let moved =
            self.declare_object("moved", CType { is_const: false, ..to.ty.clone() }.array(Some(count.clone())), span)?;
        let moved = self.first_element(moved);
        self.each_element(&[moved.clone(), from], count.clone(), span, &copy)?;
        self.each_element(&[to, moved], count, span, &copy)
    }

    /// The number whose bytes are all the same.
    pub fn repeated_byte(&mut self, byte: &Expr, ty: Type, span: Span) -> Checked<Expr> {
        let bits = byte.clone().cast(Type::U8).cast(Type::U64) * Expr::int(Type::U64, u64::MAX / 255);
        match (ty, bits.as_int()) {
            _ if ty.bytes() == 1 => Ok(byte.clone().cast(ty)),
            (Type::F32, Some(bits)) => Ok(Expr::Const(Value::float(ty, f32::from_bits(bits as u32).into()))),
            (Type::F64, Some(bits)) => Ok(Expr::Const(Value::float(ty, f64::from_bits(bits as u64)))),
            (Type::F32 | Type::F64, None) => {
                self.refuse(span, "only a constant byte can fill floating-point numbers", "write the loop")
            }
            _ => Ok(bits.cast(ty)),
        }
    }
}
