//! The types that declarations spell.

use super::checker::Checker;
use super::names::Symbol;
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Span};
use crate::ir::{Expr, Type, Value};
use crate::limits;
use crate::syntax::ast::{self, Base, ExprKind, Identifier, Layer, Specifiers, Typed};

impl Checker<'_> {
    pub fn declared_type(&mut self, typed: &Typed) -> Checked<CType> {
        let base = self.base_type(&typed.specifiers)?;
        self.derived_type(base, &typed.declarator.layers, typed.span)
    }

    pub fn base_type(&mut self, specifiers: &Specifiers) -> Checked<CType> {
        let ty = match &specifiers.base {
            Base::Void => Kind::Void.into(),
            Base::Scalar(ty) => (*ty).into(),
            Base::Half => Kind::Half.into(),
            Base::Complex(ty) => Kind::Complex(*ty).into(),
            Base::Foreign(name, bytes) => Kind::Foreign(name, (*bytes).into()).into(),
            Base::Inferred => return self.error(specifiers.span, "`__auto_type` needs a value"),
            Base::TypeOf(operand) => self.type_of(operand)?,
            Base::Record(record) => self.record_type(record)?,
            Base::Named(name) => self.named_type(name)?,
            Base::EnumTag(tag) => self.named_type(&tagged(tag))?,
            Base::Enum(tag, enumerators) => {
                let ty = CType::from(self.enumeration(enumerators, specifiers.span)?);
                tag.iter().for_each(|tag| self.declare(&tagged(tag), Ok(Symbol::Type(ty.clone()))));
                ty
            }
        };
        Ok(ty.const_if(specifiers.is_const))
    }

    /// The type that an operand has or is. Nothing is evaluated.
    pub fn type_of(&mut self, operand: &ast::Expr) -> Checked<CType> {
        match &*operand.kind {
            ExprKind::Type(typed) => self.nested(operand.span, |this| this.declared_type(typed)),
            ExprKind::LongDouble(_) => Ok(Kind::Foreign("long double", 16).into()),
            _ => Ok(self.capture(|this| this.operand(operand))?.1.ty()),
        }
    }

    fn named_type(&mut self, name: &Identifier) -> Checked<CType> {
        match self.lookup(&name.text, name.span)? {
            Symbol::Type(ty) => Ok(ty),
            _ => self.error(name.span, format!("`{}` is not a type", name.text)),
        }
    }

    /// Declares the constants. As in gcc, the type is unsigned unless one of them is negative.
    fn enumeration(&mut self, enumerators: &[(Identifier, Option<ast::Expr>)], span: Span) -> Checked<Type> {
        let (mut next, mut least, mut greatest) = (0, 0, 0);
        for (name, written) in enumerators {
            self.spend(1, name.span)?;
            let value = written.as_ref().map_or(Ok(next), |value| self.integer_constant(value, "an enum's value"));
            let ty = |value| if value > Type::I32.range().1 { Type::U32 } else { Type::I32 };
            self.declare(name, value.map(|value| Symbol::Constant(Value::int(ty(value), value))));
            let value = value.unwrap_or(next);
            (next, least, greatest) = (value + 1, least.min(value), greatest.max(value));
        }
        let ty = if least < 0 { Type::I32 } else { Type::U32 };
        if least < ty.range().0 || greatest > ty.range().1 {
            return self.refuse(span, "this enum's values do not fit in 32 bits", "use `static const long` constants");
        }
        Ok(ty)
    }

    pub fn derived_type(&mut self, mut ty: CType, layers: &[Layer], span: Span) -> Checked<CType> {
        self.spend(1 + ty.extents().into_iter().map(Expr::node_count).sum::<usize>(), span)?;
        for layer in layers.iter().rev() {
            ty = match layer {
                Layer::Function { .. } => Kind::Function.into(),
                Layer::Pointer { is_const } => ty.pointer().const_if(*is_const),
                Layer::Array(_) if ty.is_void() => {
                    return self.refuse(span, "`void` has no elements to point to", "name the element type");
                }
                Layer::Array(_) if matches!(*ty.kind, Kind::Array(_, None)) => {
                    let advice = "give every other extent, as in `float A[][m]`";
                    return self.refuse(span, "only an array's first extent may be left out", advice);
                }
                Layer::Array(extent) => ty.array(extent.as_ref().map(|extent| self.extent(extent)).transpose()?),
            };
            self.within_limit(limits::DIMENSIONS, ty.depth(), span)?;
        }
        Ok(ty)
    }

    fn extent(&mut self, written: &ast::Expr) -> Checked<Expr> {
        let extent = self.index(written, "an extent")?;
        match extent.as_int() {
            Some(value) if value < 0 || value > i64::MAX.into() => {
                self.error(written.span, format!("an array cannot have the extent {value}"))
            }
            _ => Ok(extent),
        }
    }
}

fn tagged(tag: &Identifier) -> Identifier {
    Identifier { text: format!("enum {}", tag.text).into(), span: tag.span }
}
