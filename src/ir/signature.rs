//! What a caller passes, and how the scalars and arrays of a [`super::Function`] follow from that.
//!
//! The passes see only the latter. Each launcher unpacks the former before it follows its plan.

use super::{Expr, Type, Value, VarId};
use crate::diagnostics::Span;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// The declared ones, then the variables at file scope, then the result.
    pub params: Vec<Parameter>,
    /// For the function's parameters, in order. Each origin names only parameters before it.
    pub origins: Vec<(VarId, Origin)>,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub shape: Shape,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Declared,
    /// With the numbers that the source initializes it to, where it has one type of them.
    Global(Option<Arc<[Value]>>),
    Result,
}

/// A C type, with what each pointer in it is used for.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Number(Type),
    /// `_Float16`. A function sees its bits, as a `U16`.
    Half,
    Complex(Type),
    /// An array inside a struct.
    List(Box<Shape>, u64),
    Record(Arc<Record>),
    Pointer(Box<Pointer>),
    /// Bytes that the function cannot look at.
    Opaque {
        bytes: u64,
        alignment: u64,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    pub to: Shape,
    pub reach: Reach,
    pub is_const: bool,
    /// Whether the function tests it for null.
    pub is_optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// An array in device memory.
    Device,
    /// A table of rows in device memory. `T **` has the depth 2.
    Rows(usize),
    /// One value on the host.
    Host,
    /// A place in the array of another parameter, such as its end.
    Position,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub name: String,
    pub bytes: u64,
    pub alignment: u64,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub offset: u64,
    pub shape: Shape,
}

/// A part of what the caller passed, on the host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path {
    /// An index into [`Signature::params`].
    pub param: usize,
    /// A field's or an element's number, or 0 for what a pointer points to. The parts of a complex number are 0 and 1.
    pub steps: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// A scalar. Behind an optional pointer that is null, it is 0.
    Number(Path),
    /// The array that a pointer points to. For structs, its last extent runs over the elements of its type that would
    /// fill one, and it touches only the fields of that type.
    Array(Path),
    /// The structs of an earlier array, for their fields of another type.
    Fields(VarId),
    /// A `Bool`: whether the pointer is not null.
    IsGiven(Path),
    /// A `Bool`: whether two arrays start at the same address.
    AreSame(VarId, VarId),
    /// An `I64`: the extent of a table of rows in this dimension.
    RowLength(Path, usize),
    /// An `I64`: how many outermost elements the pointer is past the start of the array.
    Position(Path, VarId),
    /// A scalar that the launcher reads from an array, at this place in row-major order.
    Element(VarId, i64),
    /// A one-element array that the launcher provides, and copies to the caller at the end.
    Output(Path),
    /// The same for an `I32` that says which of the listed pointers' first values the pointer must have at the end.
    Choice(Path, Vec<Path>),
}

/// What an `assert`, or a test that guards `exit`, demands of the arguments.
#[derive(Clone, Debug)]
pub struct Condition {
    pub holds: Expr,
    pub span: Span,
    /// What would happen otherwise: "the assertion fails".
    pub failure: &'static str,
}

impl Shape {
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Number(ty) => ty.bytes().into(),
            Self::Half => 2,
            Self::Complex(ty) => 2 * u64::from(ty.bytes()),
            Self::List(element, length) => element.bytes() * length,
            Self::Record(record) => record.bytes,
            Self::Pointer(_) => 8,
            Self::Opaque { bytes, .. } => *bytes,
        }
    }

    pub fn alignment(&self) -> u64 {
        match self {
            Self::Complex(ty) => ty.bytes().into(),
            Self::List(element, _) => element.alignment(),
            Self::Record(record) => record.alignment,
            Self::Opaque { alignment, .. } => *alignment,
            _ => self.bytes(),
        }
    }

    pub fn as_pointer(&self) -> Option<&Pointer> {
        match self {
            Self::Pointer(pointer) => Some(pointer),
            _ => None,
        }
    }

    /// The numbers in it, each with its offset and with what follows the whole's name, as `.at.x`.
    pub fn numbers(&self) -> Vec<(String, u64, &Shape)> {
        let parts: Vec<_> = match self {
            Self::Number(_) | Self::Half => return vec![(String::new(), 0, self)],
            Self::Complex(ty) => vec![(".re".into(), 0), (".im".into(), ty.bytes().into())],
            Self::List(element, length) => (0..*length).map(|at| (format!("[{at}]"), at * element.bytes())).collect(),
            Self::Record(record) => {
                record.fields.iter().map(|field| (format!(".{}", field.name), field.offset)).collect()
            }
            Self::Pointer(_) | Self::Opaque { .. } => Vec::new(),
        };
        let inside = |(at, (name, start)): (u32, (String, u64))| {
            self.part(at)
                .numbers()
                .into_iter()
                .map(move |(rest, offset, number)| (name.clone() + &rest, start + offset, number))
        };
        (0..).zip(parts).flat_map(inside).collect()
    }

    /// What one step of a [`Path`] leads to.
    pub fn part(&self, step: u32) -> &Shape {
        match self {
            Self::Complex(Type::F32) => &Self::Number(Type::F32),
            Self::Complex(_) => &Self::Number(Type::F64),
            Self::List(element, _) => element,
            Self::Record(record) => &record.fields[step as usize].shape,
            Self::Pointer(pointer) => &pointer.to,
            Self::Number(_) | Self::Half | Self::Opaque { .. } => unreachable!("{self:?} has no parts"),
        }
    }
}

impl Origin {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Number(path) | Self::Array(path) | Self::IsGiven(path) | Self::Output(path) => Some(path),
            Self::RowLength(path, _) | Self::Position(path, _) | Self::Choice(path, _) => Some(path),
            Self::Fields(_) | Self::AreSame(..) | Self::Element(..) => None,
        }
    }
}

impl Signature {
    /// Whether the function's parameter is one of the caller's, as it is.
    pub fn is_passed_itself(&self, param: VarId) -> bool {
        match self.origin(param) {
            Some(Origin::Number(path) | Origin::Array(path)) if path.steps.is_empty() => match self.shape(path) {
                Shape::Pointer(pointer) => pointer.reach == Reach::Device && matches!(pointer.to, Shape::Number(_)),
                shape => matches!(shape, Shape::Number(_)),
            },
            origin => origin.is_none(),
        }
    }

    /// Whether there is nothing to unpack.
    pub fn is_plain(&self) -> bool {
        self.origins.len() == self.params.len() && self.origins.iter().all(|(param, _)| self.is_passed_itself(*param))
    }

    /// Whether the function needs anything of the caller's parameter at this place.
    pub fn uses(&self, param: usize) -> bool {
        self.origins.iter().any(|(_, origin)| origin.path().is_some_and(|path| path.param == param))
    }

    /// Whether the C launcher waits for the stream, to read sizes or rows, or to change what is on the host.
    pub fn waits(&self) -> bool {
        self.origins.iter().any(|(_, origin)| match origin {
            Origin::Output(path) => self.params[path.param].role != Role::Result,
            _ => matches!(origin, Origin::Element(..) | Origin::RowLength(..) | Origin::Choice(..)),
        })
    }

    /// Each step of the path, with the shape that it is taken in.
    pub fn walk<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a Shape, u32)> {
        let start = &self.params[path.param].shape;
        path.steps.iter().scan(start, |shape, &step| Some((std::mem::replace(shape, shape.part(step)), step)))
    }

    pub fn shape(&self, path: &Path) -> &Shape {
        path.steps.iter().fold(&self.params[path.param].shape, |shape, &step| shape.part(step))
    }

    /// The name that users know it by: `grid.size[1]`.
    pub fn name(&self, path: &Path) -> String {
        self.walk(path).fold(self.params[path.param].name.clone(), |name, (shape, step)| match shape {
            Shape::Record(record) => format!("{name}.{}", record.fields[step as usize].name),
            Shape::Complex(_) => format!("{name}.{}", ["re", "im"][step as usize]),
            Shape::List(..) => format!("{name}[{step}]"),
            _ => name,
        })
    }

    pub fn origin(&self, param: VarId) -> Option<&Origin> {
        self.origins.iter().find(|(var, _)| *var == param).map(|(_, origin)| origin)
    }

    /// The pointer that an array parameter came from.
    pub fn pointer(&self, array: VarId) -> Option<(&Path, &Pointer)> {
        match self.origin(array)? {
            Origin::Array(path) => Some((path, self.shape(path).as_pointer()?)),
            Origin::Fields(first) => self.pointer(*first),
            _ => None,
        }
    }

    /// The first of the array parameters that share this one's memory.
    pub fn owner(&self, array: VarId) -> VarId {
        if let Some(Origin::Fields(first)) = self.origin(array) { *first } else { array }
    }
}
