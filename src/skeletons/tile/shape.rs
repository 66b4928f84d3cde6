//! Chooses how large a block's tile and a thread's are, from the registers and the shared memory that they take.

use crate::analysis::effects::changed_outside;
use crate::gpu::MAX_SHARED_BYTES;
use crate::ir::{Type, VarId, Variables};
use crate::nest::footprint::Traffic;
use crate::options::Options;
use crate::select::factors::factors;
use crate::select::product::Product;

/// How many steps one instruction of the tensor cores runs.
pub const STEPS_AT_ONCE: u32 = 4;
/// The room for the flags of a tile with padding.
const FLAG_BYTES: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    /// Along the rows, then along the columns.
    pub threads: [u32; 2],
    pub per_thread: [u32; 2],
    /// How many iterations of the inner loops are staged at once.
    pub k_steps: u32,
    /// How many blocks a multiprocessor should have before the inner loops are left whole.
    pub wanted_blocks: u32,
    /// How many blocks share a multiprocessor's registers.
    pub resident_blocks: u32,
    pub uses_tensor_cores: bool,
    /// Whether operands are fetched several elements at a time, which needs them aligned.
    pub uses_vectors: bool,
}

impl Shape {
    fn new(threads: [u32; 2], per_thread: [u32; 2], k_steps: u32) -> Self {
        let resident_blocks = 512 / (threads[0] * threads[1]);
        Self {
            threads,
            per_thread,
            k_steps,
            wanted_blocks: 1,
            resident_blocks,
            uses_tensor_cores: false,
            uses_vectors: false,
        }
    }

    pub fn size(self, side: usize) -> u32 {
        self.threads[side] * self.per_thread[side]
    }

    /// Whether an operand goes straight to shared memory. A full tile leaves no registers for it to wait in.
    pub fn copies_directly(self, product: &Product, load: &Traffic) -> bool {
        let is_full = self.per_thread[0] * self.per_thread[1] >= 64 || (self.uses_tensor_cores && self.uses_vectors);
        is_full && load.bytes() >= 4 && product.stray.is_empty() && product.k_loops.len() == 1
    }

    pub fn block(self) -> u32 {
        self.threads[0] * self.threads[1]
    }

    /// Both buffers of an operand, padded so that the lanes which move across its lines use different banks.
    pub fn staged_extents(self, side: usize, ty: Type, is_along_k: bool) -> [u32; 3] {
        let size = self.size(side);
        match (self.uses_tensor_cores, is_along_k) {
            (true, true) => [2, size, self.k_steps + STEPS_AT_ONCE],
            (true, false) => [2, self.k_steps, size + STEPS_AT_ONCE],
            (false, true) if size > 1 => [2, self.k_steps, size + 16 / ty.bytes()],
            (false, _) => [2, self.k_steps, size],
        }
    }

    fn shared_bytes(self, product: &Product) -> u32 {
        let on_side = |(side, loads): (usize, &Vec<Traffic>)| {
            let operands = loads.iter().map(|load| (load.access.ty, product.is_along_k(side, load)));
            let all = operands.chain(product.masks[side].iter().map(|_| (Type::U8, false)));
            let bytes =
                |(ty, is_along_k)| self.staged_extents(side, ty, is_along_k).iter().product::<u32>() * ty.bytes();
            all.map(|operand| bytes(operand).next_multiple_of(16)).sum::<u32>()
        };
        let flags = if product.masks.iter().all(Vec::is_empty) { 0 } else { FLAG_BYTES };
        [&product.along_rows, &product.along_columns].into_iter().enumerate().map(on_side).sum::<u32>() + flags
    }

    /// The shape with as many steps as shared memory holds.
    fn fitted(mut self, product: &Product) -> Self {
        while self.k_steps > 1 && self.shared_bytes(product) > MAX_SHARED_BYTES {
            self.k_steps /= 2;
        }
        self
    }

    fn on_tensor_cores(self, product: &Product) -> Option<Self> {
        let shape = Self { uses_tensor_cores: true, ..self }.fitted(product);
        (shape.k_steps >= STEPS_AT_ONCE && shape.per_thread.iter().all(|count| count % 2 == 0)).then_some(shape)
    }
}

pub struct Shapes {
    /// For a band that fills the device with it, and for a smaller one.
    pub large: Shape,
    pub small: Shape,
    /// For many rows of few columns.
    pub narrow: Option<Shape>,
    /// For a batch of small matrices, or very few rows or columns.
    pub tiny: Option<Shape>,
}

pub fn shapes(product: &Product, may_use_tensor_cores: bool, options: &Options, vars: &Variables) -> Shapes {
    let variable_words =
        |var: VarId| vars[var].ty.bytes().div_ceil(4) * vars[var].constant_length().unwrap_or(1) as u32;
    let words: u32 = changed_outside(&product.step).into_iter().map(variable_words).sum();
    if product.rows.is_empty() {
        let shape = |per_thread, wanted_blocks| {
            let per_thread = [1, options.work.unwrap_or(per_thread).min(8)];
            Shape { wanted_blocks, ..Shape::new([1, 128], per_thread, 128) }.fitted(product)
        };
        return Shapes {
            large: shape(if words <= 8 { 4 } else { 2 }, 32),
            small: shape(2, 8),
            narrow: None,
            tiny: None,
        };
    }
    let bytes = [&product.along_rows, &product.along_columns].map(|side| side.iter().map(Traffic::bytes).sum::<u32>());
    let per_thread = match words.max(bytes[0].max(bytes[1]) / 4) {
        ..=1 => [8, 8],
        2 => [8, 4],
        _ => [4, 4],
    };
    let (plain, for_tensor_cores) = match options.tile {
        Some(tile) => {
            let per_thread = tile.map(|size| (size / 16).clamp(1, 8).next_power_of_two());
            let shape = Shape::new([16, 16], per_thread, options.work.unwrap_or(16).next_power_of_two());
            ([shape; 2], [shape; 2])
        }
        None => {
            let plain = [per_thread, [per_thread[1], 4]].map(|per_thread| Shape::new([16, 16], per_thread, 16));
            let shape = Shape { resident_blocks: 3, ..Shape::new([16, 8], [4, 8], 16) };
            (plain, [Shape { wanted_blocks: 3, ..shape }; 2])
        }
    };
    let is_sum_of_products = may_use_tensor_cores && !options.strict_fp && factors(product).is_some();
    let [large, small] = [0, 1].map(|at| {
        let faster = for_tensor_cores[at].on_tensor_cores(product).filter(|_| is_sum_of_products);
        faster.unwrap_or_else(|| plain[at].fitted(product))
    });
    let is_free = options.tile.is_none() && product.k_loops.len() == 1;
    let narrow = Some(Shape::new([16, 8], per_thread, 16).fitted(product)).filter(|_| is_free && per_thread == [8, 8]);
    let tiny = Shape { wanted_blocks: 8, resident_blocks: 10, ..Shape::new([8, 8], [4, 4], 16) };
    let tiny = Shape { resident_blocks: if per_thread == [8, 8] { tiny.resident_blocks } else { 6 }, ..tiny };
    Shapes { large, small, narrow, tiny: is_free.then(|| tiny.fitted(product)) }
}
