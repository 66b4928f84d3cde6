//! Structs and unions, laid out as gcc does on 64-bit Linux.

use super::checker::Checker;
use super::names::Symbol;
use super::types::{BIT_FIELD, CType, Field, Kind, Layout, Record};
use crate::diagnostics::{Checked, Span};
use crate::syntax::Name;
use crate::syntax::ast::{self, Base, Identifier, Member};
use std::cell::OnceCell;
use std::rc::Rc;

/// No memory holds a larger struct, and its offsets stay far from overflow.
const MOST_BYTES: u64 = 1 << 40;

/// A member's name and type, and its width if it is a bit-field.
type Declared = (Option<Name>, CType, Option<u64>);

impl Checker<'_> {
    pub fn record_type(&mut self, written: &ast::Record) -> Checked<CType> {
        let new = |item| {
            let name = written.tag.as_ref().map_or_else(OnceCell::new, |tag| tag.text.clone().into());
            CType::from(Kind::Record(Rc::new(Record {
                name,
                is_union: written.is_union,
                item,
                layout: OnceCell::new(),
            })))
        };
        let keyword = if written.is_union { "union" } else { "struct" };
        let tag = written
            .tag
            .as_ref()
            .map(|tag| Identifier { text: format!("{keyword} {}", tag.text).into(), span: tag.span });
        let ty = match &tag {
            None => new(None),
            Some(tag) if written.members.is_some() && self.frame.function.is_some() => {
                let ty = new(None);
                self.declare(tag, Ok(Symbol::Type(ty.clone())));
                ty
            }
            Some(tag) => match self.frame.scopes.symbol(&tag.text) {
                Some(Symbol::Type(ty)) => ty.clone(),
                _ => {
                    let (unit, from) = (self.unit, self.frame.item);
                    let item = unit.declarations(&tag.text, from).first().copied();
                    self.tags.entry((unit.file_of(from), tag.text.clone())).or_insert_with(|| new(item)).clone()
                }
            },
        };
        if let (Some(members), Kind::Record(record)) = (&written.members, &*ty.kind) {
            let layout = self.nested(written.span, |this| this.lay_out(written, members))?;
            _ = record.layout.set(layout);
        }
        Ok(ty)
    }

    /// Reads the definition of a struct that has only been named so far.
    pub fn complete(&mut self, ty: &CType, span: Span) -> Checked<()> {
        let Kind::Record(record) = &*ty.innermost().kind else { return Ok(()) };
        if let Some(item) = record.item.filter(|_| record.layout.get().is_none()) {
            let errors = self.log.error_count();
            self.file_item(item, span)?;
            if self.log.error_count() > errors {
                self.log.is_clean()?;
            }
        }
        match record.layout.get() {
            Some(_) => Ok(()),
            None => self.refuse(
                span,
                format!("the fields of `{}` are not known here", ty.innermost()),
                "include its definition",
            ),
        }
    }

    fn lay_out(&mut self, written: &ast::Record, members: &[Member]) -> Checked<Layout> {
        let (mut fields, mut alignment) = (Vec::<Field>::new(), written.placement.alignment.max(1));
        let (mut bits, mut most_bits, mut slots) = (0u64, 0, 0usize);
        let (mut is_packed, mut is_exact, mut is_padded) =
            (written.placement.is_packed, !written.placement.is_unknown, false);
        for member in members {
            (is_packed, is_exact) = (is_packed || member.placement.is_packed, is_exact && !member.placement.is_unknown);
            for (name, mut ty, width) in self.member_types(member)? {
                let (own, size) = (ty.alignment().max(member.placement.alignment), ty.bytes().unwrap_or(0));
                let start = if written.is_union { 0 } else { bits };
                let fits = width.is_some_and(|width| width > 0 && start % (8 * own) + width <= 8 * size);
                let first = if fits { start } else { start.next_multiple_of(8 * own) };
                if size > MOST_BYTES || first > 8 * MOST_BYTES {
                    return self.error(written.span, "this struct is larger than any memory");
                }
                bits = first + width.unwrap_or(8 * size);
                (most_bits, is_padded) = (most_bits.max(bits), is_padded || first != start);
                let is_exact_here = |inner: &Layout| inner.is_exact && !(inner.is_packed && inner.alignment > 1);
                is_exact &= ty.innermost().layout().is_none_or(is_exact_here);
                if width.is_some() {
                    ty = Kind::Foreign(BIT_FIELD, 0).into();
                }
                if width.is_none() || name.is_some() {
                    alignment = alignment.max(own);
                    let first_slot = slots;
                    slots = first_slot.saturating_add(ty.slots());
                    fields.push(Field { name, ty, offset: first / 8, first_slot });
                }
            }
        }
        let bytes = most_bits.div_ceil(8).next_multiple_of(alignment);
        is_padded |= 8 * bytes != most_bits;
        let scalar = fields.first().and_then(|first| first.ty.scalar());
        Ok(Layout {
            has_pointers: fields.iter().any(|field| field.ty.has_pointers()),
            scalar: scalar.filter(|_| {
                !is_padded && fields.iter().all(|field| field.ty.scalar() == scalar && field.ty.slots() > 0)
            }),
            // Packing changes nothing where there is no padding, except where the struct itself may start.
            is_exact: is_exact && !(is_packed && is_padded),
            is_packed,
            fields,
            bytes,
            alignment,
            slots,
        })
    }

    fn member_types(&mut self, member: &Member) -> Checked<Vec<Declared>> {
        let (base, span) = (self.base_type(&member.specifiers)?, member.specifiers.span);
        let is_anonymous = matches!(&member.specifiers.base, Base::Record(record) if record.tag.is_none());
        if member.declarators.is_empty() && is_anonymous {
            return Ok(vec![(None, base, None)]);
        }
        let mut types = Vec::new();
        for (declarator, width) in &member.declarators {
            let span = declarator.name.as_ref().map_or(span, |name| name.span);
            let ty = self.derived_type(base.clone(), &declarator.layers, span)?;
            self.complete(&ty, span)?;
            let is_flexible = matches!(&*ty.kind, Kind::Array(element, None) if element.bytes().is_some());
            if (ty.bytes().is_none() && !is_flexible) || ty.extents().iter().any(|extent| extent.as_int().is_none()) {
                return self.error(span, "a field must have a constant size");
            }
            let width = width.as_ref().map(|width| self.integer_constant(width, "a bit-field's width")).transpose()?;
            let name = declarator.name.as_ref().map(|name| name.text.clone());
            types.push((name, ty, width.map(|width| width.clamp(0, 128) as u64)));
        }
        Ok(types)
    }
}

/// The numbers of the fields that lead to the one of this name, through anonymous structs and unions.
pub fn find_field(ty: &CType, name: &str) -> Option<Vec<u32>> {
    let Kind::Record(record) = &*ty.kind else { return None };
    (0..).zip(&record.layout.get()?.fields).find_map(|(at, field)| match &field.name {
        Some(own) => (**own == *name).then(|| vec![at]),
        None => find_field(&field.ty, name).map(|inner| [vec![at], inner].concat()),
    })
}
