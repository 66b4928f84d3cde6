//! The types that declarations spell.

use super::checker::Checker;
use super::names::Symbol;
use crate::diagnostics::{Checked, Span};
use crate::ir::{Expr, Type, Value};
use crate::limits;
use crate::syntax::ast::{self, Base, Identifier, Layer, Specifiers, Typed};

/// A scalar, an array, or a pointer to either.
#[derive(Clone)]
pub struct DeclaredType {
    /// `void` has none.
    pub element: Option<Type>,
    pub is_const: bool,
    /// Outermost first. Only the first can be unknown, as it is for `T *p` and `T p[]`.
    pub extents: Vec<Option<Expr>>,
    pub is_pointer: bool,
}

impl DeclaredType {
    pub fn of(element: Option<Type>) -> Self {
        Self { element, is_const: false, extents: Vec::new(), is_pointer: false }
    }

    pub fn inner_extents(&self) -> impl Iterator<Item = &Expr> {
        self.extents.iter().skip(1).flatten()
    }
}

impl Checker<'_> {
    pub fn declared_type(&mut self, typed: &Typed) -> Checked<DeclaredType> {
        let base = self.base_type(&typed.specifiers)?;
        self.derived_type(base, &typed.declarator.layers, typed.span)
    }

    pub fn base_type(&mut self, specifiers: &Specifiers) -> Checked<DeclaredType> {
        let mut ty = match &specifiers.base {
            Base::Void => DeclaredType::of(None),
            Base::Scalar(ty) => DeclaredType::of(Some(*ty)),
            Base::Named(name) => self.named_type(name)?,
            Base::EnumTag(tag) => self.named_type(&tagged(tag))?,
            Base::Enum(tag, enumerators) => {
                let ty = DeclaredType::of(Some(self.enumeration(enumerators, specifiers.span)?));
                tag.iter().for_each(|tag| self.declare(&tagged(tag), Ok(Symbol::Type(ty.clone()))));
                ty
            }
        };
        // A `const` on a typedef of a pointer is about the pointer, which never changes anyway.
        ty.is_const |= specifiers.is_const && !ty.is_pointer;
        Ok(ty)
    }

    fn named_type(&mut self, name: &Identifier) -> Checked<DeclaredType> {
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

    pub fn derived_type(&mut self, mut ty: DeclaredType, layers: &[Layer], span: Span) -> Checked<DeclaredType> {
        self.spend(1 + ty.extents.iter().flatten().map(Expr::node_count).sum::<usize>(), span)?;
        for layer in layers.iter().rev() {
            let extent = match layer {
                Layer::Function { .. } => {
                    let advice = "call a `static` helper by name, and choose among several with `if` or `switch`";
                    return self.refuse(span, "function pointers are not supported", advice);
                }
                _ if ty.is_pointer => {
                    let advice = "declare one array with all its extents, such as `float A[n][m]`";
                    return self.refuse(span, "pointers to pointers and arrays of pointers are not supported", advice);
                }
                _ if ty.element.is_none() => {
                    return self.refuse(span, "`void` has no elements to point to", "name the element type");
                }
                _ if ty.extents.first() == Some(&None) => {
                    let advice = "give every other extent, as in `float A[][m]`";
                    return self.refuse(span, "only an array's first extent may be left out", advice);
                }
                Layer::Array(Some(extent)) => Some(self.extent(extent)?),
                Layer::Array(None) | Layer::Pointer => None,
            };
            ty.is_pointer = matches!(layer, Layer::Pointer);
            ty.extents.insert(0, extent);
            self.within_limit(limits::DIMENSIONS, ty.extents.len(), span)?;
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

    /// The type of a scalar's value or of an array's elements.
    pub fn element_type(&mut self, ty: &DeclaredType, span: Span) -> Checked<Type> {
        ty.element.map_or_else(|| self.error(span, "a value cannot have the type `void`"), Ok)
    }
}

fn tagged(tag: &Identifier) -> Identifier {
    Identifier { text: format!("enum {}", tag.text).into(), span: tag.span }
}
