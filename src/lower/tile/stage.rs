//! Moves a tile's operands from device memory through registers to shared memory, and from there to each thread.

use super::super::{Lowering, thread_index};
use super::Tile;
use crate::ir::{Access, Block, Dim, Expr, For, Intrinsic, Stmt, Type, VarId, relocate};
use crate::strategy::layout::Traffic;

pub struct Operand {
    source: Source,
    /// 0 when the tile's rows move it, and 1 when its columns do.
    side: usize,
    /// Whether adjacent threads fetch along the inner loops, because that is how it lies in memory.
    is_deep: bool,
    /// How many elements each thread fetches for one stretch.
    share: u32,
    /// `[buffer][depth][place]`.
    staged: VarId,
    /// The values for this thread's iterations, at one depth.
    values: VarId,
}

enum Source {
    Memory(Fetch),
    /// A condition, such as a test for the border of an image. The step reads the flag in its place.
    Mask {
        test: Expr,
        flag: Expr,
    },
}

struct Fetch {
    load: Traffic,
    /// The array's last element, which is fetched in place of any that is out of range.
    last: Option<Expr>,
    /// For each element of the thread's share, the part of its offset that the inner loops do not move.
    offsets: VarId,
    fetched: VarId,
}

impl Operand {
    pub fn name_mask(&self, step: &mut Block) {
        if let Source::Mask { test, flag } = &self.source {
            relocate(step, &|node| (node == test).then(|| flag.clone()));
        }
    }
}

impl Lowering<'_> {
    pub(super) fn operands(&mut self, tile: &Tile) -> Vec<Operand> {
        let (product, mut operands) = (tile.product, Vec::new());
        for (side, loads) in [&product.along_rows, &product.along_columns].into_iter().enumerate() {
            let size = tile.shape.size(side);
            let share = (size * tile.shape.depth).div_ceil(tile.shape.block());
            let operand = |this: &mut Self, name: &str, ty: Type, is_deep, source| {
                // Padding keeps the threads that store one column on different banks.
                let pitch = if is_deep && size > 1 { size + 16 / ty.bytes() } else { size };
                let staged = this.shared(&format!("{name}_tile"), ty, &[2, tile.shape.depth, pitch]);
                let values = this.registers(&format!("{name}_value"), ty, &[tile.shape.per_thread[side]]);
                Operand { source, side, is_deep, share, staged, values }
            };
            for load in loads {
                let (array, ty) = (load.access.array, load.access.ty);
                let name = self.vars[array].name.clone();
                let is_dense_along =
                    |loops: &[For]| loops.last().is_some_and(|it| load.stride(it).is_some_and(|it| it.degree() == 0));
                let is_deep = !is_dense_along(&tile.sides[side].space.loops) && is_dense_along(&tile.depth.loops);
                let last = product.stray.contains(&load.access).then(|| &self.lengths[&array] - 1);
                let fetch = Fetch {
                    load: load.clone(),
                    last: last.map(|last| self.argument(&format!("{name}_last"), &last, Type::U32)),
                    offsets: self.registers(&format!("{name}_offset"), Type::I32, &[share]),
                    fetched: self.registers(&format!("{name}_next"), ty, &[share]),
                };
                operands.push(operand(self, &name, ty, is_deep, Source::Memory(fetch)));
            }
            for test in product.masks[side].iter().cloned() {
                let flag = Expr::Var(self.vars.scalar("counts", Type::Bool), Type::Bool);
                operands.push(operand(self, "mask", Type::U8, false, Source::Mask { test, flag }));
            }
        }
        operands
    }

    /// Statements for each element that this thread moves, built from its slot, its depth and its place.
    fn each_fetched(&mut self, tile: &Tile, build: &dyn Fn(&mut Self, &Operand, [Expr; 3]) -> Block) -> Block {
        let mut block = Block::new();
        for operand in &tile.operands {
            let (size, depth, threads) = (tile.shape.size(operand.side), tile.shape.depth, tile.shape.block());
            let (near, far) = if operand.is_deep { (depth, size) } else { (size, depth) };
            block.extend(self.unrolled("slot", operand.share, |this, slot| {
                let thread = thread_index(Dim::X);
                let (inner, outer) = match threads % near {
                    0 => (&thread % near, &thread / near + &slot * (threads / near)),
                    _ => ((&slot * threads + &thread) % near, (&slot * threads + &thread) / near),
                };
                let exists = if near * far % threads == 0 { Expr::bool(true) } else { outer.clone().below(far) };
                Stmt::when(
                    exists,
                    build(this, operand, if operand.is_deep { [slot, inner, outer] } else { [slot, outer, inner] }),
                )
            }));
        }
        block
    }

    /// The terms of an operand's offset that the inner loops move, or the other terms.
    fn offset_part(&self, tile: &Tile, fetch: &Fetch, is_deep: bool) -> Expr {
        let in_depth = |var| tile.depth.loops.iter().any(|counted| counted.counter == var);
        let part = fetch.load.offset.filtered(|factors, _| factors.iter().any(|atom| atom.reads(&in_depth)) == is_deep);
        self.offset_expr(&part, Type::I32)
    }

    pub(super) fn operand_offsets(&mut self, tile: &Tile) -> Block {
        self.each_fetched(tile, &|this, operand, [slot, _, place]| {
            let Source::Memory(fetch) = &operand.source else { return Block::new() };
            let side = &tile.sides[operand.side];
            let mut block = this.decode(&side.space, side.clamped(place));
            block.push(this.store(fetch.offsets, [slot], this.offset_part(tile, fetch, false)));
            block
        })
    }

    fn decode_depth(&mut self, tile: &Tile, number: Expr) -> Block {
        self.decode(&tile.depth, number.least(&tile.depth.total - 1))
    }

    pub(super) fn fetch_operands(&mut self, tile: &Tile, start: &Expr) -> Block {
        self.each_fetched(tile, &|this, operand, [slot, depth, _]| {
            let Source::Memory(fetch) = &operand.source else { return Block::new() };
            let mut block = this.decode_depth(tile, start + depth);
            let parts = [this.load(fetch.offsets, [slot.clone()]), this.offset_part(tile, fetch, true)];
            let offset = match (parts, &fetch.last) {
                ([fixed, moving], None) => fixed + moving,
                ([fixed, moving], Some(last)) => (fixed.cast(Type::U32) + moving.cast(Type::U32)).least(last),
            };
            let mut element = Access { subscripts: vec![offset.cast(Type::I32)], ..fetch.load.access.clone() };
            element.site.checked = 0;
            block.push(this.store(fetch.fetched, [slot], Expr::Load(element)));
            block
        })
    }

    pub(super) fn share_operands(&mut self, tile: &Tile, start: &Expr, buffer: &Expr) -> Block {
        self.each_fetched(tile, &|this, operand, [slot, depth, place]| {
            let side = &tile.sides[operand.side];
            let (mut block, value) = match &operand.source {
                Source::Memory(fetch) => (Block::new(), this.load(fetch.fetched, [slot])),
                Source::Mask { test, .. } => {
                    let counters = this.decode(&side.space, side.clamped(place.clone()));
                    ([counters, this.decode_depth(tile, start + &depth)].concat(), test.clone().cast(Type::U8))
                }
            };
            block.push(this.store(operand.staged, [buffer.clone(), depth, place], value));
            block
        })
    }

    pub(super) fn read_operands(&mut self, tile: &Tile, buffer: &Expr, depth: &Expr) -> Block {
        let mut block = Block::new();
        for operand in &tile.operands {
            let side = &tile.sides[operand.side];
            for own in (0..side.per_thread).step_by(side.run as usize).map(Expr::i32) {
                let from = [buffer.clone(), depth.clone(), side.place(&own)];
                block.push(match side.run {
                    1 => self.store(operand.values, [own], self.load(operand.staged, from)),
                    run => Stmt::effect(
                        Intrinsic::LoadVector(run),
                        [self.address(operand.values, [own]), self.address(operand.staged, from)],
                    ),
                });
            }
        }
        block
    }

    /// The register that holds an operand for one of the thread's iterations.
    pub(super) fn operand_value(&self, tile: &Tile, node: &Expr, own: [&Expr; 2]) -> Option<Expr> {
        tile.operands.iter().find_map(|operand| {
            let value = || self.load(operand.values, [own[operand.side].clone()]);
            match (&operand.source, node) {
                (Source::Memory(fetch), Expr::Load(access)) if *access == fetch.load.access => Some(value()),
                (Source::Mask { flag, .. }, _) if node == flag => Some(value().cast(Type::I32).differs(0)),
                _ => None,
            }
        })
    }
}
