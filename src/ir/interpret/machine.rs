//! The state of a run.

use super::{Event, Fault, Hooks, expr};
use crate::ir::{Expr, Storage, Type, VarId, Variable, Variables};
use std::cell::Cell;
use std::sync::atomic::Ordering;

/// An integer extended to 64 bits by its sign, or a float of either width as an `f64`.
pub(super) type Bits = u64;

const LARGEST_LOCAL_ARRAY: usize = 1 << 32;

pub(super) struct Machine<'a> {
    /// Indexed by `VarId`, like `arrays`.
    pub scalars: Vec<Bits>,
    pub arrays: Vec<Array<'a>>,
    /// Once this is set, every block and loop ends.
    pub stop: Option<Fault>,
    pub first_skipped: Option<Fault>,
    hooks: Hooks<'a>,
}

#[derive(Default)]
pub(super) struct Array<'a> {
    /// None is negative, and the elements hold their product.
    pub extents: Vec<i64>,
    borrowed: Option<&'a [Cell<u8>]>,
    owned: Vec<u8>,
}

impl<'a> Machine<'a> {
    pub fn new(vars: &Variables, hooks: Hooks<'a>) -> Self {
        let arrays: Vec<_> = vars.ids().map(|var| Array::with_constants(&vars[var])).collect();
        Self { scalars: vec![0; arrays.len()], arrays, stop: None, first_skipped: None, hooks }
    }

    /// Binds a parameter. An outermost extent that only the caller knows is taken from `bytes`.
    pub fn bind(
        &mut self,
        var: VarId,
        param: &Variable,
        mut extents: Vec<i64>,
        bytes: &'a [Cell<u8>],
    ) -> Result<(), Fault> {
        extents.iter_mut().for_each(|extent| *extent = (*extent).max(0));
        if param.extents[0] == Expr::Length(var) {
            extents[0] = bytes.len().checked_div(size(param.ty, &extents[1..])).unwrap_or(0) as i64;
        }
        if size(param.ty, &extents) > bytes.len() {
            let (name, length) = (&param.name, bytes.len() / param.ty.bytes() as usize);
            return Err(Fault::Refused(format!("`{name}` has {length} elements, too few for the extents {extents:?}")));
        }
        self.arrays[var.0 as usize] = Array { extents, borrowed: Some(bytes), owned: Vec::new() };
        Ok(())
    }

    /// Gives a local array, whose extents are set, its memory.
    pub fn allocate(&mut self, var: VarId, ty: Type, name: &str) {
        let array = &mut self.arrays[var.0 as usize];
        let bytes = size(ty, &array.extents);
        array.owned.clear();
        if bytes <= LARGEST_LOCAL_ARRAY && array.owned.try_reserve(bytes).is_ok() {
            array.owned.resize(bytes, 0);
        } else {
            let reason = format!("the local array `{name}` is too large with the extents {:?}", array.extents);
            self.stop = Some(Fault::Refused(reason));
        }
    }

    pub fn tell(&mut self, event: Event) {
        if let Some(observer) = &mut self.hooks.observer {
            observer(event);
        }
    }

    pub fn must_stop(&mut self) -> bool {
        if self.hooks.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            self.stop = Some(Fault::Interrupted);
        }
        self.stop.is_some()
    }
}

/// In bytes, saturating.
fn size(ty: Type, extents: &[i64]) -> usize {
    extents.iter().fold(ty.bytes() as usize, |size, &extent| size.saturating_mul(extent as usize))
}

impl Array<'_> {
    fn with_constants(variable: &Variable) -> Self {
        let mut array = Self { extents: vec![0; variable.extents.len()], ..Self::default() };
        if let Storage::Table(values) = &variable.storage {
            array.extents = variable.extents.iter().map(|extent| extent.as_int().unwrap_or(0) as i64).collect();
            array.owned = vec![0; values.len() * variable.ty.bytes() as usize];
            values.iter().enumerate().for_each(|(index, &value)| array.store(variable.ty, index, expr::bits(value)));
        }
        array
    }

    fn cell<const N: usize>(&mut self, index: usize) -> &mut [u8; N] {
        match self.borrowed {
            // SAFETY: cells may change behind a shared reference, and a load or a store holds only this one.
            Some(cells) => unsafe { &mut *cells.as_chunks::<N>().0[index].as_ptr().cast_mut().cast() },
            None => &mut self.owned.as_chunks_mut().0[index],
        }
    }

    pub fn load(&mut self, ty: Type, index: usize) -> Bits {
        match ty {
            Type::Bool => (*self.cell(index) != [0]).into(),
            Type::I8 => i8::from_ne_bytes(*self.cell(index)) as Bits,
            Type::U8 => u8::from_ne_bytes(*self.cell(index)).into(),
            Type::I16 => i16::from_ne_bytes(*self.cell(index)) as Bits,
            Type::U16 => u16::from_ne_bytes(*self.cell(index)).into(),
            Type::I32 => i32::from_ne_bytes(*self.cell(index)) as Bits,
            Type::U32 => u32::from_ne_bytes(*self.cell(index)).into(),
            Type::F32 => f64::from(f32::from_ne_bytes(*self.cell(index))).to_bits(),
            Type::I64 | Type::U64 | Type::F64 | Type::Size => u64::from_ne_bytes(*self.cell(index)),
        }
    }

    pub fn store(&mut self, ty: Type, index: usize, bits: Bits) {
        match ty {
            Type::Bool | Type::I8 | Type::U8 => *self.cell(index) = [bits as u8],
            Type::I16 | Type::U16 => *self.cell(index) = (bits as u16).to_ne_bytes(),
            Type::I32 | Type::U32 => *self.cell(index) = (bits as u32).to_ne_bytes(),
            Type::F32 => *self.cell(index) = (f64::from_bits(bits) as f32).to_ne_bytes(),
            Type::I64 | Type::U64 | Type::F64 | Type::Size => *self.cell(index) = bits.to_ne_bytes(),
        }
    }
}
