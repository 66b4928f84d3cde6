//! Moves a tile's operands from device memory through registers to shared memory, and from there to each thread.

use super::super::{Lowering, thread_index};
use super::Tile;
use crate::ir::{Access, Block, Dim, Expr, For, Intrinsic, Stmt, Type, VarId};
use crate::strategy::layout::Traffic;

pub struct Operand {
    load: Traffic,
    /// 0 when the tile's rows move it, and 1 when its columns do.
    side: usize,
    /// Whether adjacent threads fetch along the inner loops, because that is how it lies in memory.
    is_deep: bool,
    /// How many elements each thread fetches for one stretch.
    share: u32,
    /// For each of those, the part of its offset that the inner loops do not move.
    offsets: VarId,
    fetched: VarId,
    /// `[buffer][depth][place]`.
    staged: VarId,
    /// The values for this thread's iterations, at one depth.
    values: VarId,
}

impl Lowering<'_> {
    pub(super) fn operands(&mut self, tile: &Tile) -> Vec<Operand> {
        let sides = [&tile.product.along_rows, &tile.product.along_columns];
        let loads = sides.into_iter().enumerate().flat_map(|(side, loads)| loads.iter().map(move |load| (side, load)));
        let operand = |(side, load): (usize, &Traffic)| {
            let (name, ty, size) = (self.vars[load.access.array].name.clone(), load.access.ty, tile.shape.size(side));
            let is_dense_along =
                |loops: &[For]| loops.last().is_some_and(|it| load.stride(it).is_some_and(|it| it.degree() == 0));
            let is_deep = !is_dense_along(&tile.sides[side].space.loops) && is_dense_along(&tile.depth.loops);
            let share = (size * tile.shape.depth).div_ceil(tile.shape.block());
            // Padding keeps the threads that store one column on different banks.
            let pitch = if is_deep && size > 1 { size + 16 / ty.bytes() } else { size };
            Operand {
                load: load.clone(),
                side,
                is_deep,
                share,
                offsets: self.registers(&format!("{name}_offset"), Type::I32, &[share]),
                fetched: self.registers(&format!("{name}_next"), ty, &[share]),
                staged: self.shared(&format!("{name}_tile"), ty, &[2, tile.shape.depth, pitch]),
                values: self.registers(&format!("{name}_value"), ty, &[tile.shape.per_thread[side]]),
            }
        };
        loads.map(operand).collect()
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
    fn offset_part(&self, tile: &Tile, operand: &Operand, is_deep: bool) -> Expr {
        let in_depth = |var| tile.depth.loops.iter().any(|counted| counted.counter == var);
        let part =
            operand.load.offset.filtered(|factors, _| factors.iter().any(|atom| atom.reads(&in_depth)) == is_deep);
        self.offset_expr(&part, Type::I32)
    }

    pub(super) fn operand_offsets(&mut self, tile: &Tile) -> Block {
        self.each_fetched(tile, &|this, operand, [slot, _, place]| {
            let side = &tile.sides[operand.side];
            let mut block = this.decode(&side.space, side.clamped(place));
            block.push(this.store(operand.offsets, [slot], this.offset_part(tile, operand, false)));
            block
        })
    }

    pub(super) fn fetch_operands(&mut self, tile: &Tile, start: &Expr) -> Block {
        self.each_fetched(tile, &|this, operand, [slot, depth, _]| {
            let mut block = this.decode(&tile.depth, (start + depth).least(&tile.depth.total - 1));
            let offset = this.load(operand.offsets, [slot.clone()]) + this.offset_part(tile, operand, true);
            let mut element = Access { subscripts: vec![offset], ..operand.load.access.clone() };
            element.site.checked = 0;
            block.push(this.store(operand.fetched, [slot], Expr::Load(element)));
            block
        })
    }

    pub(super) fn share_operands(&mut self, tile: &Tile, buffer: &Expr) -> Block {
        self.each_fetched(tile, &|this, operand, [slot, depth, place]| {
            vec![this.store(operand.staged, [buffer.clone(), depth, place], this.load(operand.fetched, [slot]))]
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
        let operand = tile
            .operands
            .iter()
            .find(|operand| matches!(node, Expr::Load(access) if *access == operand.load.access))?;
        Some(self.load(operand.values, [own[operand.side].clone()]))
    }
}
