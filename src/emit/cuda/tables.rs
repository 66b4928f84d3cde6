//! Constant tables, each defined once however many kernels read it.

use super::code::write_line;
use super::literal::{self, Place};
use crate::emit::namer::{Language, Namer};
use crate::ir::{Expr, Type, Value, Variable};
use std::sync::Arc;

pub struct Tables {
    namer: Namer,
    defined: Vec<(Variable, String)>,
    definitions: String,
}

impl Default for Tables {
    fn default() -> Self {
        Self { namer: Namer::new(Language::Cuda, [""; 0]), defined: Vec::new(), definitions: String::new() }
    }
}

impl Tables {
    /// How a kernel refers to the table.
    pub fn name(&mut self, table: &Variable, values: &Arc<[Value]>) -> String {
        let is_same = |other: &Variable| {
            (&other.name, other.ty, &other.extents, &other.storage)
                == (&table.name, table.ty, &table.extents, &table.storage)
        };
        let index = self.defined.iter().position(|(other, _)| is_same(other)).unwrap_or_else(|| {
            let name = self.namer.fresh(&table.name);
            let extents = constant_extents(table);
            // NVRTC has no constant expression for an infinity or a NaN, so a table with one holds bits.
            let bits = values
                .iter()
                .any(|value| !value.as_float().is_finite())
                .then(|| values.iter().map(bits_of).collect::<Vec<_>>());
            let (stored, shape) = (bits.as_ref().map_or(table.ty, |bits| bits[0].ty()), brackets(&extents));
            let items = initializer(bits.as_deref().unwrap_or(values), &extents);
            let definition = format!("static __device__ const {} {name}{shape} = {items};", stored.c_name());
            let name = match bits {
                Some(_) => format!("reinterpret_cast<const {} (&){shape}>(tables::{name})", table.ty.c_name()),
                None => format!("tables::{name}"),
            };
            write_line(&mut self.definitions, 0, &definition);
            self.defined.push((table.clone(), name));
            self.defined.len() - 1
        });
        self.defined[index].1.clone()
    }

    pub fn definitions(&self) -> &str {
        &self.definitions
    }
}

/// The extents of a table, or of a local or shared array. C++ has no empty arrays.
pub fn constant_extents(array: &Variable) -> Vec<usize> {
    let constant = |extent: &Expr| extent.as_int().expect("a kernel's own arrays have constant extents");
    array.extents.iter().map(|extent| constant(extent).max(1) as usize).collect()
}

pub fn brackets(extents: &[usize]) -> String {
    extents.iter().map(|extent| format!("[{extent}]")).collect()
}

fn bits_of(float: &Value) -> Value {
    match float.ty() {
        Type::F32 => Value::int(Type::U32, (float.as_float() as f32).to_bits().into()),
        _ => Value::int(Type::U64, float.as_float().to_bits().into()),
    }
}

fn initializer(values: &[Value], extents: &[usize]) -> String {
    let items: Vec<_> = match extents {
        [_, inner @ ..] if !inner.is_empty() => {
            values.chunks(inner.iter().product()).map(|row| initializer(row, inner)).collect()
        }
        _ => values.iter().map(|&value| literal::converted(value, Place::Kernel)).collect(),
    };
    format!("{{{}}}", items.join(", "))
}
