//! How Python calls an entry point. The generated module and the Python package both follow this.

use crate::emit::interface::callers_shapes;
use crate::gpu::Entry;
use crate::ir::{BinaryOp, Expr, Path, Reach, Role, Shape, Signature, Type, VarId};

/// A parameter of the Python function.
#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub annotation: &'static str,
    /// Its place among the C launcher's parameters.
    pub place: usize,
    /// Whether it is a size that the arrays' shapes imply, and so an optional keyword.
    pub is_implied: bool,
}

/// `names` are those of the C launcher's parameters.
pub fn parameters(entry: &Entry, names: &[String]) -> Vec<Parameter> {
    let signature = &entry.signature;
    let implied = signature.origins.iter().filter(|(var, _)| !extents_of(entry, *var).is_empty());
    let implied: Vec<_> = implied.filter_map(|(_, origin)| Some(origin.path()?.param)).collect();
    let result = returned(signature).map(|_| signature.params.len() - 1);
    let parameter = |(place, (name, shape)): (usize, (&String, Shape))| {
        let is_implied = implied.contains(&place);
        let annotation = if is_implied { "int | None" } else { annotation(&shape) };
        Parameter { name: name.clone(), annotation, place, is_implied }
    };
    let all = names.iter().zip(callers_shapes(entry)).enumerate().map(parameter);
    all.filter(|it| Some(it.place) != result).collect()
}

fn annotation(shape: &Shape) -> &'static str {
    match shape {
        Shape::Number(Type::Bool) => "bool",
        Shape::Number(ty) if ty.is_float() => "float",
        Shape::Number(_) => "int",
        Shape::Complex(_) => "complex",
        Shape::Pointer(pointer) => match pointer.reach {
            Reach::Position => "int",
            Reach::Host => "Any",
            _ if matches!(pointer.to, Shape::Opaque { .. }) => "Any",
            _ if pointer.is_optional => "DeviceArray | None",
            _ => "DeviceArray",
        },
        _ => "Any",
    }
}

/// What the Python function returns. The C launcher's last parameter receives it.
pub fn returned(signature: &Signature) -> Option<&Shape> {
    let last = signature.params.last().filter(|param| param.role == Role::Result)?;
    last.shape.as_pointer().filter(|pointer| pointer.reach == Reach::Host).map(|pointer| &pointer.to)
}

/// An extent of an array parameter that is a scalar parameter plus a constant.
pub struct Extent {
    pub array: VarId,
    pub axis: usize,
    pub added: i128,
}

/// The extents from which a scalar parameter can be read.
pub fn extents_of(entry: &Entry, scalar: VarId) -> Vec<Extent> {
    let arrays = entry.params.iter().filter(|param| param.array.is_some() && entry.signature.is_passed_itself(scalar));
    let axes = arrays.flat_map(|param| entry.vars[param.var].extents.iter().enumerate().map(|axis| (param.var, axis)));
    axes.filter_map(|(array, (axis, extent))| Some(Extent { array, axis, added: added_to(scalar, extent)? })).collect()
}

fn added_to(scalar: VarId, extent: &Expr) -> Option<i128> {
    match extent {
        Expr::Var(var, ty) => (*var == scalar && *ty != Type::Bool).then_some(0),
        Expr::Cast(ty, inner) if ty.is_integer() && inner.ty().is_integer() => added_to(scalar, inner),
        Expr::Binary(BinaryOp::Add, inner, constant) => Some(added_to(scalar, inner)? + constant.as_int()?),
        _ => None,
    }
}

/// One step from an argument to a part of it.
pub enum Key<'a> {
    Field(&'a str),
    Index(u32),
}

/// A pointer to a struct is that struct, and any other a list of one.
pub fn keys<'a>(signature: &'a Signature, path: &'a Path) -> impl Iterator<Item = Key<'a>> {
    signature.walk(path).filter_map(|(shape, step)| match shape {
        Shape::Record(record) => Some(Key::Field(&record.fields[step as usize].name)),
        Shape::Complex(_) => Some(Key::Field(["real", "imag"][step as usize])),
        Shape::Pointer(pointer) if matches!(pointer.to, Shape::Record(_)) => None,
        _ => Some(Key::Index(step)),
    })
}

/// Whether the path leads through a pointer that may be `None`.
pub fn may_be_absent(signature: &Signature, path: &Path) -> bool {
    signature.walk(path).any(|(shape, _)| shape.as_pointer().is_some_and(|it| it.is_optional))
}

/// What an array must hold.
pub enum Elements {
    /// With NumPy's name for their type.
    Numbers(String),
    /// With each number's offset and NumPy's code for its type, such as `f4`.
    Structs { numbers: Vec<(u64, String)>, bytes: u64 },
}

impl Elements {
    pub fn of(shape: &Shape) -> Self {
        let code = |number: &Shape| match number {
            Shape::Number(Type::Bool) => "b1".into(),
            Shape::Number(ty) => format!("{}{}", &dtype(*ty)[..1], ty.bytes()),
            _ => "f2".into(),
        };
        match shape {
            Shape::Number(ty) => Self::Numbers(dtype(*ty)),
            Shape::Half => Self::Numbers("float16".into()),
            whole => {
                let numbers = whole.numbers().into_iter().map(|(_, offset, number)| (offset, code(number))).collect();
                Self::Structs { numbers, bytes: whole.bytes() }
            }
        }
    }
}

pub fn dtype(ty: Type) -> String {
    match ty {
        Type::Bool => "bool".into(),
        _ if ty.is_float() => format!("float{}", ty.bits()),
        _ => format!("{}int{}", if ty.is_signed_integer() { "" } else { "u" }, ty.bits()),
    }
}

/// The type's code in Python's `struct`.
pub fn struct_code(ty: Type) -> char {
    ['?', 'b', 'B', 'h', 'H', 'i', 'I', 'q', 'Q', 'f', 'd', 'q'][ty as usize]
}
