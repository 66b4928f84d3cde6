//! Initializers, with C's rules for braces and designators, and constant tables.
//!
//! The numbers and pointers in a type are its slots, numbered in the order in which a list without braces fills them.

use super::checker::Checker;
use super::expression::Operand;
use super::objects::{Group, Home, ObjectId, Route, fields_of};
use super::places::{Place, Step, Target};
use super::records::find_field;
use super::transfer::Write;
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Span};
use crate::ir::{Block, Expr, Storage, UnaryOp, Value, Variable};
use crate::syntax::ast::{self, Designator, ExprKind, Identifier, Initializer};
use std::collections::BTreeMap;

/// Up to this many elements without a value are set to zero one by one, and more by a loop.
const MOST_SINGLE_ZEROS: usize = 16;
/// No initialized array is larger, so that every subscript in one is an `int`.
const LARGEST: usize = i32::MAX as usize;

/// What an initializer says.
pub struct Contents {
    /// With the extent that the initializer implies.
    pub ty: CType,
    constants: BTreeMap<usize, Value>,
    /// The other values, each after its effects. A struct's covers all its slots.
    computed: BTreeMap<usize, (Block, Operand, CType)>,
    /// One past the last slot that the initializer covers.
    end: usize,
}

/// A part of a type, with its first slot.
type Part = (CType, usize);

impl Contents {
    /// A later initializer replaces all that earlier ones said of these slots.
    fn clear(&mut self, first: usize, count: usize) {
        let range = first..first.saturating_add(count);
        while let Some((&at, _)) = self.constants.range(range.clone()).next() {
            self.constants.remove(&at);
        }
        while let Some((&at, _)) = self.computed.range(range.clone()).next() {
            self.computed.remove(&at);
        }
    }

    pub fn is_constant(&self) -> bool {
        let is_address =
            |place: &Place| place.only().is_some_and(|it| it.indices().all(|index| index.as_int().is_some()));
        self.computed
            .values()
            .all(|(effects, value, _)| effects.is_empty() && matches!(value, Operand::Pointer(it) if is_address(it)))
    }

    /// All slots, if they have one type and are few enough.
    pub fn numbers(&self) -> Option<Vec<Value>> {
        let ty = self.ty.scalar().filter(|_| self.computed.is_empty() && self.ty.slots() <= 1 << 20)?;
        Some((0..self.ty.slots()).map(|at| self.constants.get(&at).copied().unwrap_or(Value::int(ty, 0))).collect())
    }
}

/// The direct part that holds a slot, which is counted from the whole's first.
fn part_at(whole: &CType, slot: usize) -> Option<(Step, Part)> {
    match &*whole.kind {
        Kind::Array(element, _) => {
            let index = slot.checked_div(element.slots())?;
            Some((Step::Index(Expr::i32(index as i64)), (element.clone(), index * element.slots())))
        }
        Kind::Complex(ty) => Some((Step::Field(slot as u32), ((*ty).into(), slot))),
        _ => {
            let fields = &whole.layout()?.fields;
            let at = fields.partition_point(|field| field.first_slot <= slot).checked_sub(1)?;
            Some((Step::Field(at as u32), (fields[at].ty.clone(), fields[at].first_slot)))
        }
    }
}

/// The parts that hold a slot, from the largest to the slot itself.
fn parts_at((whole, first): &Part, slot: usize) -> Vec<(Step, Part)> {
    let inner =
        |(ty, first): &Part| part_at(ty, slot - first).map(|(step, (part, start))| (step, (part, first + start)));
    std::iter::successors(inner(&(whole.clone(), *first)), |(_, part)| inner(part)).collect()
}

/// An integer that an array of integers takes as it is. Long tables hold nothing else, and are read for each region.
fn plain_element(array: &CType, initializer: &Initializer) -> Option<(Value, Span)> {
    let (Kind::Array(element, _), Initializer::Value(written)) = (&*array.kind, initializer) else { return None };
    let (&Kind::Scalar(ty), number) = (&*element.kind, literal(written)?.as_int()?) else { return None };
    let value = ty.is_integer().then(|| Value::int(ty, number)).filter(|it| it.as_int() == Some(number))?;
    Some((value, written.span))
}

fn string_for<'i>(ty: &CType, initializer: &'i Initializer) -> Option<(&'i [u8], Span)> {
    match (initializer, &*ty.kind) {
        (Initializer::Value(ast::Expr { kind, span }), Kind::Array(element, _)) if element.is_byte() => match &**kind {
            ExprKind::String(bytes) => Some((bytes, *span)),
            _ => None,
        },
        _ => None,
    }
}

impl Checker<'_> {
    pub fn contents(&mut self, name: &Identifier, ty: &CType, initializer: Option<&Initializer>) -> Checked<Contents> {
        if ty.is_array()
            && ty.innermost().slots() > 0
            && !ty.extents().iter().take(ty.depth() - ty.innermost().depth()).all(|it| it.as_int().is_some())
        {
            let message = format!("`{}` has a variable size, so it takes no initializer", name.text);
            return self.refuse(name.span, message, "fill it in a loop");
        }
        let open = match &*ty.kind {
            Kind::Array(element, None) => Some(element),
            _ => None,
        };
        let room =
            open.map_or(ty.clone(), |it| it.clone().array(Some(Expr::i32((LARGEST / it.slots().max(1)) as i64))));
        if ty.is_array() && !(1..=LARGEST).contains(&room.slots()) {
            return self.error(name.span, format!("an initialized array must have from 1 to {LARGEST} elements"));
        }
        let mut contents = Contents { ty: ty.clone(), constants: BTreeMap::new(), computed: BTreeMap::new(), end: 0 };
        match initializer {
            Some(Initializer::Value(value))
                if ty.is_array() && initializer.and_then(|it| string_for(ty, it)).is_none() =>
            {
                return self.error(value.span, "an array's values must stand in braces");
            }
            Some(initializer) => self.fill_part(&mut contents, vec![(room, 0)], initializer).map(drop)?,
            None => {}
        }
        if let Some(element) = open {
            if contents.end == 0 {
                return self.error(name.span, format!("`{}` needs at least one value", name.text));
            }
            contents.ty = element.clone().array(Some(Expr::i32(contents.end.div_ceil(element.slots()) as i64)));
        }
        Ok(contents)
    }

    /// Gives an initializer to one of the parts that start at one slot, which come largest first. Returns its end.
    fn fill_part(&mut self, contents: &mut Contents, parts: Vec<Part>, initializer: &Initializer) -> Checked<usize> {
        let (largest, first) = parts[0].clone();
        let mut all = parts;
        all.extend(parts_at(&all[all.len() - 1], first).into_iter().map(|(_, part)| part));
        if let Some((row, (bytes, span))) = all.iter().find_map(|(ty, _)| Some((ty, string_for(ty, initializer)?))) {
            if bytes.len() > row.slots() {
                return self.error(span, "this string is longer than its array");
            }
            self.spend_elements(bytes.len() + 1, span)?;
            contents.clear(first, row.slots());
            let ty = row.scalar().expect("a string's elements are numbers");
            contents.constants.extend((first..).zip(bytes.iter().map(|&byte| Value::int(ty, byte.into()))));
            contents.end = contents.end.max(first + row.slots().min(bytes.len() + 1));
            return Ok(first + row.slots());
        }
        match initializer {
            Initializer::Value(value) => self.fill_value(contents, &all, value),
            Initializer::List(span, entries) => {
                contents.clear(first, largest.slots());
                let is_single = !largest.is_array() && largest.layout().is_none();
                match &entries[..] {
                    [] => {}
                    [(designators, only)]
                        if designators.is_empty() && (is_single || string_for(&largest, only).is_some()) =>
                    {
                        self.nested(*span, |this| this.fill_part(contents, vec![(largest.clone(), first)], only))?;
                    }
                    _ if matches!(*largest.kind, Kind::Record(_)) && is_single => {
                        return self.refuse_type(&largest, *span);
                    }
                    _ if is_single => return self.error(*span, "a scalar takes one value"),
                    _ => {
                        self.nested(*span, |this| this.fill_list(contents, &(largest.clone(), first), entries, *span))?
                    }
                }
                Ok(first + largest.slots())
            }
        }
    }

    fn fill_list(
        &mut self,
        contents: &mut Contents,
        whole: &Part,
        entries: &[(Vec<Designator>, Initializer)],
        span: Span,
    ) -> Checked<()> {
        let mut at = whole.1;
        for (designators, initializer) in entries {
            let is_next = designators.is_empty() && at < whole.1 + whole.0.slots() && contents.computed.is_empty();
            if let Some((value, span)) = plain_element(&whole.0, initializer).filter(|_| is_next) {
                self.spend_elements(1, span)?;
                contents.constants.insert(at, value);
                at += 1;
                contents.end = contents.end.max(at);
                continue;
            }
            let mut named = vec![whole.clone()];
            for designator in designators {
                named =
                    named.iter().map(|part| self.designated(part, designator)).collect::<Checked<Vec<_>>>()?.concat();
            }
            if designators.is_empty() {
                let next = parts_at(whole, at).into_iter().map(|(_, part)| part).find(|(_, first)| *first == at);
                let Some(next) = next.filter(|_| at < whole.1 + whole.0.slots()) else {
                    return self.error(span, "this list has more values than there is room for");
                };
                named = vec![next];
            }
            for part in named {
                at = self.fill_part(contents, vec![part], initializer)?;
                contents.end = contents.end.max(at);
            }
        }
        Ok(())
    }

    fn designated(&mut self, (ty, first): &Part, designator: &Designator) -> Checked<Vec<Part>> {
        match (designator, &*ty.kind) {
            (Designator::Index(low, high), Kind::Array(element, Some(extent))) => {
                let start = self.integer_constant(low, "a designator")?;
                let last = high.as_ref().map_or(Ok(start), |high| self.integer_constant(high, "a designator"))?;
                if start < 0 || last < start || Some(last) >= extent.as_int() {
                    return self.error(low.span, "this designator lies outside the array");
                }
                self.spend_elements((last - start) as usize, low.span)?;
                Ok((start..=last).map(|index| (element.clone(), first + index as usize * element.slots())).collect())
            }
            (Designator::Index(index, _), _) => self.error(index.span, "this designator lies outside the array"),
            (Designator::Field(name), _) => {
                let inner = |(ty, first): Part, at: u32| {
                    ty.layout().map(|it| &it.fields[at as usize]).map(|it| (it.ty.clone(), first + it.first_slot))
                };
                match find_field(ty, &name.text).map(|path| path.into_iter().try_fold((ty.clone(), *first), inner)) {
                    Some(Some(part)) => Ok(vec![part]),
                    Some(None) => {
                        self.refuse(name.span, "unions are not supported", "use a struct, or a variable for each type")
                    }
                    None => self.error(name.span, format!("`{ty}` has no field `{}`", name.text)),
                }
            }
        }
    }

    fn fill_value(&mut self, contents: &mut Contents, parts: &[Part], written: &ast::Expr) -> Checked<usize> {
        self.spend_elements(1, written.span)?;
        let first = parts[0].1;
        let takes = |this: &Self, ty: &CType, value: &Operand| match value {
            Operand::Place(place) => this.is_alike(ty, &place.ty),
            _ => !ty.is_array() && ty.layout().is_none(),
        };
        let (effects, (ty, value)) = self.capture(|this| {
            let value =
                literal(written).map_or_else(|| this.rvalue_of(written), |it| Ok(Operand::Value(Expr::Const(it))))?;
            let (ty, _) = parts.iter().find(|(ty, _)| takes(this, ty, &value)).unwrap_or(&parts[parts.len() - 1]);
            let is_zero = matches!(&value, Operand::Value(Expr::Const(it)) if it.as_float() == 0.0);
            Ok((
                ty,
                match (&*ty.kind, value) {
                    (Kind::Foreign(..) | Kind::Record(_), _) if is_zero => Operand::Void,
                    (Kind::Half, Operand::Value(Expr::Const(it))) => {
                        Operand::Value(this.half_bits(Expr::Const(it), written.span))
                    }
                    (_, value) => this.converted(value, ty, written.span)?,
                },
            ))
        })?;
        contents.clear(first, ty.slots());
        match value {
            Operand::Value(Expr::Const(value)) if effects.is_empty() && Some(value.ty()) == ty.stored() => {
                contents.constants.insert(first, value);
            }
            Operand::Complex(Expr::Const(real), Expr::Const(imaginary)) if effects.is_empty() => {
                contents.constants.extend([(first, real), (first + 1, imaginary)]);
            }
            Operand::Void => {}
            value => drop(contents.computed.insert(first, (effects, value, ty.clone()))),
        }
        Ok(first + ty.slots())
    }

    /// The part of this type, or else the number, that starts at a slot.
    fn place_of_slot(&self, id: ObjectId, slot: usize, wanted: Option<&CType>) -> Place {
        let (mut steps, mut ty) = (Vec::new(), self.objects[id].ty.clone());
        for (step, (part, _)) in parts_at(&(ty.clone(), 0), slot) {
            if wanted.is_some_and(|wanted| self.is_alike(wanted, &ty)) {
                break;
            }
            steps.push(step);
            ty = part;
        }
        Place::new(ty, Target::At(id, steps))
    }

    pub fn store_contents(&mut self, id: ObjectId, contents: Contents, span: Span) -> Checked<()> {
        let Contents { ty, constants, computed, .. } = contents;
        self.spend(constants.len(), span)?;
        let given = constants.len() + computed.values().map(|(.., ty)| ty.slots()).sum::<usize>();
        let is_sparse = ty.slots().saturating_sub(given) > MOST_SINGLE_ZEROS;
        let slots: Vec<_> = match is_sparse {
            true => constants
                .iter()
                .filter(|(_, it)| **it != Value::int(it.ty(), 0))
                .map(|(at, _)| *at)
                .chain(computed.keys().copied())
                .collect(),
            false => (0..ty.slots()).collect(),
        };
        if is_sparse {
            self.fill(&self.whole(id), &Expr::i32(0), Write::First, span)?;
        }
        let mut covered = 0;
        for slot in slots.into_iter().collect::<std::collections::BTreeSet<_>>() {
            let place = self.place_of_slot(id, slot, computed.get(&slot).map(|(.., ty)| ty));
            match (constants.get(&slot), computed.get(&slot)) {
                (Some(value), _) => self.store_stored(&place, Expr::Const(*value), Write::First, span)?,
                (_, Some((effects, value, ty))) => {
                    self.block.extend(effects.iter().cloned());
                    self.store(&place, value.clone(), Write::First, span)?;
                    covered = slot + ty.slots();
                }
                _ if slot < covered => {}
                _ => self.fill(&place, &Expr::i32(0), Write::First, span)?,
            }
        }
        Ok(())
    }

    /// Gives an object a table for each of its fields.
    pub fn make_constant(&mut self, id: ObjectId, contents: Contents, span: Span) -> Checked<()> {
        let Contents { ty, constants, computed, .. } = contents;
        self.spend_elements(ty.slots() - constants.len(), span)?;
        let groups = self.groups(&ty, span)?;
        let zeros = |group: &Group| {
            vec![Value::int(group.ty, 0); group.extents.iter().filter_map(Expr::as_int).product::<i128>() as usize]
        };
        let mut tables: BTreeMap<&Route, _> =
            groups.iter().map(|group| (&group.fields, (group, zeros(group)))).collect();
        for (slot, value) in constants {
            let steps: Vec<_> = if ty.innermost().stored().is_some() {
                Vec::new()
            } else {
                parts_at(&(ty.clone(), 0), slot).into_iter().map(|(it, _)| it).collect()
            };
            let Some((group, values)) = tables.get_mut(&fields_of(&steps)) else { continue };
            let indices = steps.iter().filter_map(Step::index).zip(&group.extents);
            let at = indices
                .fold(0, |outer, (index, extent)| outer * extent.as_int().unwrap_or(0) + index.as_int().unwrap_or(0));
            values[if steps.is_empty() { slot } else { at as usize }] = value;
        }
        for (Group { fields, suffix, ty, extents }, values) in tables.into_values() {
            let holder = match values[..] {
                [only] if extents.is_empty() => Expr::Const(only),
                _ => {
                    let (name, storage) = (format!("{}{suffix}", self.objects[id].name), Storage::Table(values.into()));
                    Expr::Var(self.vars.add(Variable { name, ty: *ty, extents: extents.clone(), storage, span }), *ty)
                }
            };
            self.objects[id].numbers.insert(fields.clone(), holder);
        }
        self.objects[id].home = Home::Local;
        for slot in (0..ty.slots()).take_while(|_| ty.has_pointers()) {
            let place = self.place_of_slot(id, slot, None);
            let value = computed.get(&slot).map_or(Operand::Value(Expr::i32(0)), |(_, value, _)| value.clone());
            if place.ty.pointee().is_some() {
                self.store(&place, value, Write::First, span)?;
            }
        }
        self.objects[id].home = Home::Constant;
        Ok(())
    }

    pub fn string(&mut self, bytes: &[u8], span: Span) -> Checked<Operand> {
        let ty = CType::from(crate::ir::Type::I8).array(Some(Expr::i32(bytes.len() as i64 + 1)));
        let constants = bytes.iter().map(|&byte| Value::int(crate::ir::Type::I8, byte.into())).enumerate().collect();
        let id = self.new_object("text", ty.clone(), span);
        self.spend_elements(bytes.len(), span)?;
        self.make_constant(id, Contents { ty, constants, computed: BTreeMap::new(), end: 0 }, span)?;
        Ok(Operand::Place(self.whole(id)))
    }
}

/// A number with or without a sign. A large table is made of these, and they do not count as operations.
fn literal(expr: &ast::Expr) -> Option<Value> {
    match &*expr.kind {
        ExprKind::Constant(value) => Some(*value),
        ExprKind::Unary(UnaryOp::Neg, operand) => match *operand.kind {
            ExprKind::Constant(value) => Some(value.unary(UnaryOp::Neg)),
            _ => None,
        },
        _ => None,
    }
}
