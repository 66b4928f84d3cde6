//! Arrays in the host's memory.

use crate::ir::{Type, Value};
use std::ops::Range;

/// Elements in row-major order and in the host's byte order.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub ty: Type,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

/// What a new array is filled with.
#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    Zeros,
    Integers(Range<i128>),
    Floats(Range<f64>),
    Sorted(Box<Contents>),
}

impl Contents {
    pub fn random(ty: Type) -> Self {
        match ty {
            Type::F32 | Type::F64 => Self::Floats(-1.0..1.0),
            Type::Bool => Self::Integers(0..2),
            _ => Self::Integers(0..100),
        }
    }
}

impl Array {
    pub fn zeros(ty: Type, shape: Vec<usize>) -> Result<Self, String> {
        let length = if shape.contains(&0) {
            Some(0)
        } else {
            shape.iter().try_fold(ty.bytes() as usize, |n, &by| n.checked_mul(by))
        };
        // Asking first turns an abort into an error.
        match length.filter(|&length| Vec::<u8>::new().try_reserve_exact(length).is_ok()) {
            Some(length) => Ok(Self { ty, shape, bytes: vec![0; length] }),
            None => Err(format!("the host has too little memory for an array of shape {}", shape_text(&shape))),
        }
    }

    pub fn fill(&mut self, contents: &Contents, random: &mut fastrand::Rng) {
        let ty = self.ty;
        match contents {
            Contents::Zeros => {}
            Contents::Integers(range) => {
                let greatest_offset = (range.end - 1 - range.start) as u64;
                self.fill_with(|| Value::int(ty, range.start + i128::from(random.u64(..=greatest_offset))));
            }
            Contents::Floats(range) => {
                self.fill_with(|| Value::float(ty, range.start + random.f64() * (range.end - range.start)));
            }
            Contents::Sorted(unsorted) => {
                self.fill(unsorted, random);
                let mut values: Vec<_> = self.values().collect();
                values.sort_by(|a, b| a.as_int().cmp(&b.as_int()).then(a.as_float().total_cmp(&b.as_float())));
                values.into_iter().enumerate().for_each(|(index, value)| self.set(index, value));
            }
        }
    }

    fn fill_with(&mut self, mut next: impl FnMut() -> Value) {
        (0..self.len()).for_each(|index| self.set(index, next()));
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.ty.bytes() as usize
    }

    pub fn get(&self, index: usize) -> Value {
        let size = self.ty.bytes() as usize;
        decode(self.ty, &self.bytes[index * size..][..size])
    }

    /// The value has the array's type.
    pub fn set(&mut self, index: usize, value: Value) {
        let size = self.ty.bytes() as usize;
        self.bytes[index * size..][..size].copy_from_slice(&encode(value)[..size]);
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// An element's subscripts, as in `[2][0]`.
    pub fn subscripts(&self, mut index: usize) -> String {
        let mut text = String::new();
        for extent in self.shape.iter().rev() {
            text.insert_str(0, &format!("[{}]", index % extent));
            index /= extent;
        }
        text
    }
}

// CUDA's hosts are all little-endian, so an integer's first bytes are those of its narrower forms.
const _: () = assert!(cfg!(target_endian = "little"));

/// Reads a value from the first bytes of a slice.
pub fn decode(ty: Type, bytes: &[u8]) -> Value {
    let (mut word, size) = ([0; 8], ty.bytes() as usize);
    word[..size].copy_from_slice(&bytes[..size]);
    let bits = u64::from_le_bytes(word);
    match ty {
        Type::F32 => Value::float(ty, f32::from_bits(bits as u32).into()),
        Type::F64 => Value::float(ty, f64::from_bits(bits)),
        _ => Value::int(ty, (bits as i64).into()),
    }
}

pub fn encode(value: Value) -> [u8; 8] {
    let bits = match value.ty() {
        Type::F32 => (value.as_float() as f32).to_bits().into(),
        Type::F64 => value.as_float().to_bits(),
        _ => value.as_int().unwrap_or_default() as u64,
    };
    bits.to_le_bytes()
}

pub fn value_text(value: Value) -> String {
    match (value.ty(), value.as_int()) {
        (Type::Bool, _) => value.is_true().to_string(),
        (_, Some(number)) => number.to_string(),
        (Type::F32, _) => format!("{:?}", value.as_float() as f32),
        _ => format!("{:?}", value.as_float()),
    }
}

/// As Python writes a tuple.
pub fn shape_text(shape: &[usize]) -> String {
    let extents: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", extents.join(", "), if shape.len() == 1 { "," } else { "" })
}
