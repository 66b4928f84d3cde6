//! C's types.

use crate::ir::{Expr, Type};
use crate::syntax::{ItemId, Name};
use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

#[derive(Clone)]
pub struct CType {
    pub kind: Rc<Kind>,
    /// An array leaves this to its elements.
    pub is_const: bool,
    /// What an attribute on a typedef asks for, or 0.
    pub least_alignment: u64,
}

pub enum Kind {
    Void,
    Scalar(Type),
    Half,
    Complex(Type),
    Pointer(CType),
    Array(CType, Option<Expr>),
    Record(Rc<Record>),
    Function,
    /// What a program may declare and pass along but not compute with, and its size.
    Foreign(&'static str, u64),
}

/// A struct or a union.
pub struct Record {
    /// Its tag, or else the first typedef's name.
    pub name: OnceCell<Name>,
    pub is_union: bool,
    /// The item that defines its tag at file scope.
    pub item: Option<ItemId>,
    pub layout: OnceCell<Layout>,
}

pub struct Layout {
    pub fields: Vec<Field>,
    pub bytes: u64,
    pub alignment: u64,
    pub slots: usize,
    pub has_pointers: bool,
    /// The type of all its numbers, if it is nothing but an array of them in disguise.
    pub scalar: Option<Type>,
    /// Whether the offsets are surely gcc's, with every number aligned to its size.
    pub is_exact: bool,
    pub is_packed: bool,
}

pub struct Field {
    /// An anonymous struct has none.
    pub name: Option<Name>,
    pub ty: CType,
    pub offset: u64,
    pub first_slot: usize,
}

pub const BIT_FIELD: &str = "bit-field";

impl From<Kind> for CType {
    fn from(kind: Kind) -> Self {
        Self { kind: Rc::new(kind), is_const: false, least_alignment: 0 }
    }
}

impl From<Type> for CType {
    fn from(ty: Type) -> Self {
        Kind::Scalar(ty).into()
    }
}

impl CType {
    pub fn pointer(self) -> Self {
        Kind::Pointer(self).into()
    }

    pub fn array(self, extent: Option<Expr>) -> Self {
        Kind::Array(self, extent).into()
    }

    pub fn const_if(self, is_const: bool) -> Self {
        match &*self.kind {
            _ if !is_const => self,
            Kind::Array(element, extent) => element.clone().const_if(true).array(extent.clone()),
            _ => Self { is_const, ..self },
        }
    }

    pub fn is_void(&self) -> bool {
        matches!(*self.kind, Kind::Void)
    }

    pub fn is_byte(&self) -> bool {
        matches!(*self.kind, Kind::Scalar(Type::I8 | Type::U8))
    }

    pub fn is_array(&self) -> bool {
        matches!(*self.kind, Kind::Array(..))
    }

    pub fn pointee(&self) -> Option<&CType> {
        match &*self.kind {
            Kind::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    /// What is left once all array extents are taken off.
    pub fn innermost(&self) -> &CType {
        match &*self.kind {
            Kind::Array(element, _) => element.innermost(),
            _ => self,
        }
    }

    /// Of a struct that is defined.
    pub fn layout(&self) -> Option<&Layout> {
        match &*self.kind {
            Kind::Record(record) if !record.is_union => record.layout.get(),
            _ => None,
        }
    }

    /// The type that a number is stored in.
    pub fn stored(&self) -> Option<Type> {
        match *self.kind {
            Kind::Scalar(ty) => Some(ty),
            Kind::Half => Some(Type::U16),
            _ => None,
        }
    }

    /// The fields of a struct or the parts of a complex number, with their offsets.
    pub fn parts(&self) -> Vec<(CType, u64)> {
        (0..).map_while(|at| self.part(at)).collect()
    }

    pub fn part(&self, at: u32) -> Option<(CType, u64)> {
        let (ty, offset) = match *self.kind {
            Kind::Complex(ty) => (at < 2).then(|| (ty.into(), u64::from(at * ty.bytes())))?,
            _ => self.layout()?.fields.get(at as usize).map(|field| (field.ty.clone(), field.offset))?,
        };
        Some((ty.const_if(self.is_const), offset))
    }

    /// The type of all its numbers, if they have one type and lie side by side.
    pub fn scalar(&self) -> Option<Type> {
        match &*self.kind {
            Kind::Scalar(ty) | Kind::Complex(ty) => Some(*ty),
            Kind::Array(element, _) => element.scalar(),
            _ => self.layout()?.scalar,
        }
    }

    pub fn has_pointers(&self) -> bool {
        let inner = self.innermost();
        inner.pointee().is_some() || inner.layout().is_some_and(|layout| layout.has_pointers)
    }

    /// The size, if it is a constant.
    pub fn bytes(&self) -> Option<u64> {
        match &*self.kind {
            Kind::Void | Kind::Function => None,
            Kind::Scalar(ty) => Some(ty.bytes().into()),
            Kind::Half => Some(2),
            Kind::Complex(ty) => Some(2 * u64::from(ty.bytes())),
            Kind::Pointer(_) => Some(8),
            Kind::Array(element, extent) => element.bytes()?.checked_mul(extent.as_ref()?.as_int()?.try_into().ok()?),
            Kind::Record(record) => record.layout.get().map(|layout| layout.bytes),
            Kind::Foreign(_, bytes) => Some(*bytes),
        }
    }

    pub fn alignment(&self) -> u64 {
        let own = match &*self.kind {
            Kind::Complex(ty) => ty.bytes().into(),
            Kind::Array(element, _) => element.alignment(),
            Kind::Record(record) => record.layout.get().map_or(1, |layout| layout.alignment),
            _ => 1 << self.bytes().unwrap_or(1).trailing_zeros().min(4),
        };
        own.max(self.least_alignment)
    }

    /// How many values an initializer has room for, up to far more than any limit.
    pub fn slots(&self) -> usize {
        match &*self.kind {
            Kind::Complex(_) => 2,
            Kind::Array(element, extent) => {
                let count = extent.as_ref().and_then(Expr::as_int).unwrap_or(0).clamp(0, 1 << 40);
                element.slots().saturating_mul(count as usize).min(1 << 40)
            }
            _ => self.layout().map_or(1, |layout| layout.slots),
        }
    }

    /// The extents of its arrays, and of those that it points to.
    pub fn extents(&self) -> Vec<&Expr> {
        match &*self.kind {
            Kind::Array(inner, extent) => extent.iter().chain(inner.extents()).collect(),
            Kind::Pointer(inner) => inner.extents(),
            _ => Vec::new(),
        }
    }

    pub fn map_extents(&self, map: &mut impl FnMut(&Expr) -> Expr) -> Self {
        let kind = match &*self.kind {
            Kind::Array(inner, extent) => {
                let extent = extent.as_ref().map(&mut *map);
                Kind::Array(inner.map_extents(map), extent)
            }
            Kind::Pointer(inner) => Kind::Pointer(inner.map_extents(map)),
            _ => return self.clone(),
        };
        Self { kind: Rc::new(kind), ..*self }
    }

    /// The number of arrays and pointers around its base.
    pub fn depth(&self) -> usize {
        match &*self.kind {
            Kind::Array(inner, _) | Kind::Pointer(inner) => 1 + inner.depth(),
            _ => 0,
        }
    }
}

impl fmt::Display for CType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &*self.kind {
            Kind::Void => f.write_str("void"),
            Kind::Scalar(ty) => f.write_str(ty.c_name()),
            Kind::Half => f.write_str("_Float16"),
            Kind::Complex(ty) => write!(f, "{} complex", ty.c_name()),
            Kind::Pointer(pointee) => write!(f, "{pointee} *"),
            Kind::Array(element, _) => write!(f, "{element}[]"),
            Kind::Record(record) => match record.name.get() {
                Some(name) => f.write_str(name),
                None => f.write_str(if record.is_union { "union" } else { "struct" }),
            },
            Kind::Function => f.write_str("function"),
            Kind::Foreign(name, _) => f.write_str(name),
        }
    }
}
