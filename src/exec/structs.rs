//! Arrays of structs, of complex numbers and of `_Float16`, as one plain array for each of their numbers.

use super::array::{Array, Contents};
use crate::ir::{Shape, Type, Value};
use half::f16;

/// How a parameter's elements are laid out in the bytes of its array.
#[derive(Clone, Copy)]
pub struct Structs<'a>(pub &'a Shape);

fn column_type(number: &Shape) -> Type {
    if let Shape::Number(ty) = number { *ty } else { Type::F32 }
}

impl Structs<'_> {
    /// The array's shape in whole structs.
    pub fn outer_shape(self, array: &Array) -> Vec<usize> {
        let count = array.bytes.len() / self.0.bytes().max(1) as usize;
        let outer =
            array.shape.split_last().map(|(_, outer)| outer).filter(|it| !it.is_empty() && *self.0 != Shape::Half);
        [Some(&array.shape[..]).filter(|_| *self.0 == Shape::Half), outer]
            .into_iter()
            .flatten()
            .next()
            .map_or(vec![count], <[_]>::to_vec)
    }

    /// Each with what follows the array's name, as `.at.x`.
    pub fn columns(self, array: &Array) -> Vec<(String, Array)> {
        let column = |(name, offset, number): (String, u64, &Shape)| {
            let cells = array
                .bytes
                .chunks_exact(self.0.bytes() as usize)
                .map(|it| &it[offset as usize..][..number.bytes() as usize]);
            let bytes = match number {
                Shape::Half => cells.flat_map(|it| f16::from_le_bytes([it[0], it[1]]).to_f32().to_le_bytes()).collect(),
                _ => cells.flatten().copied().collect(),
            };
            (name, Array { ty: column_type(number), shape: self.outer_shape(array), bytes })
        };
        self.0.numbers().into_iter().map(column).collect()
    }

    /// `value` gets the column's number, its type and the struct's index.
    pub fn set_all<E>(
        self,
        array: &mut Array,
        mut value: impl FnMut(usize, Type, usize) -> Result<Value, E>,
    ) -> Result<(), E> {
        let numbers = self.0.numbers();
        for (index, bytes) in array.bytes.chunks_exact_mut(self.0.bytes().max(1) as usize).enumerate() {
            for (column, &(_, offset, number)) in numbers.iter().enumerate() {
                let (value, size) = (value(column, column_type(number), index)?, number.bytes() as usize);
                let value = if *number == Shape::Half {
                    Value::int(Type::U16, f16::from_f64(value.as_float()).to_bits().into())
                } else {
                    value
                };
                bytes[offset as usize..][..size].copy_from_slice(&super::array::encode(value)[..size]);
            }
        }
        Ok(())
    }

    pub fn fill(
        self,
        array: &mut Array,
        contents: impl Fn(Type) -> Result<Contents, String>,
        random: &mut fastrand::Rng,
    ) -> Result<(), String> {
        let mut columns = self.columns(array);
        for (_, column) in &mut columns {
            column.fill(&contents(column.ty)?, random);
        }
        self.set_all(array, |column, _, index| Ok(columns[column].1.get(index)))
    }
}
