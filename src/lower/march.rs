//! Stencils: each thread runs a few consecutive iterations of an outer loop, and loads what they share once.

use super::kernel::Draft;
use super::space::size_of;
use super::{BLOCK, Lowering, thread_index};
use crate::analysis::poly::Poly;
use crate::ir::{Access, Block, Dim, Expr, For, Stmt, Type, relocate};
use crate::schedule::Band;
use crate::strategy::reuse::{Column, is_mostly_shared};

/// About how many loaded values a thread holds.
const REGISTERS: u32 = 24;

impl Lowering<'_> {
    pub(super) fn marching(&mut self, band: &Band, along: usize, columns: &[Column]) {
        let words: u32 =
            columns.iter().filter(|column| column.moves).map(|column| column.loads[0].0.bytes().div_ceil(4)).sum();
        // Where most loads are shared, a longer march saves more of them than its registers cost.
        let (registers, fewest) = if is_mostly_shared(columns) { (2 * REGISTERS, 4) } else { (REGISTERS, 2) };
        let steps = self.options.work.unwrap_or(1 << (registers / words.max(1)).clamp(fewest, 8).ilog2());
        let last = band.loops.len() - 1;
        let beside = (0..last).rev().find(|&at| at > along);
        let [width, height, _] =
            self.options.block.unwrap_or(if beside.is_some() { [64, BLOCK / 64, 1] } else { [BLOCK / 2, 1, 1] });
        let height = if beside.is_some() { height } else { 1 };
        // Starting the lanes where a row starts keeps their accesses on the boundaries of sectors.
        let innermost = &band.loops[last];
        let is_plain = innermost.step.as_int() == Some(1) && !innermost.descending;
        let skipped = innermost.start.as_int().filter(|start| is_plain && (0..8).contains(start)).unwrap_or(0);

        let (mut tiles, mut place, mut exists) = (Vec::<For>::new(), Block::new(), Vec::new());
        let mut marched = (Expr::i32(0), Expr::i32(0));
        for (at, counted) in band.loops.iter().enumerate() {
            let (size, inside, skipped) = match at {
                _ if at == last => (width, thread_index(Dim::X) - skipped, skipped),
                _ if at == along => (steps, Expr::i32(0), 0),
                _ if Some(at) == beside => (height, thread_index(Dim::Y), 0),
                _ => {
                    tiles.push(counted.clone());
                    continue;
                }
            };
            let (name, count) = (self.vars[counted.counter].name.clone(), size_of(&band.loops[at..=at]));
            tiles.push(self.counting(&format!("{name}_tile"), &(&count + skipped).div_ceil(size), Type::I32));
            let step = self.define(&mut place, &format!("{name}_step"), tiles[at].counter_value() * size + inside);
            let count = self.argument(&format!("{name}_count"), &count, Type::I32);
            place.push(Stmt::Assign(counted.counter, counted.counter_after(step.clone())));
            if at == along {
                marched = (step.clone(), self.define(&mut place, "left", count - step));
            } else {
                exists
                    .extend([if skipped > 0 { step.clone().at_least(0) } else { Expr::bool(true) }, step.below(count)]);
            }
        }
        let run = self.march(band, &band.loops[along], columns, steps, marched);
        let space = self.space(&tiles, Type::I32);
        let body = self.per_block(&space, [place, Stmt::when(Expr::all(exists), run)].concat());
        let summary = format!(
            "each thread runs {steps} iterations of {}, and loads what they share once.",
            self.vars[band.loops[along].counter].name
        );
        let mut draft =
            Draft::new("march", summary, body, size_of(&tiles).least(self.grid_limit(Dim::X)), width * height);
        (draft.index, draft.block) = (Type::I32, [width, height, 1].map(Expr::size));
        draft.busy_threads = size_of(&band.loops).div_ceil(steps).least(&draft.busy_threads);
        self.launch(draft);
    }

    /// Runs up to `steps` iterations from number `first`, of which `left` exist.
    fn march(
        &mut self,
        band: &Band,
        counted: &For,
        columns: &[Column],
        steps: u32,
        (first, left): (Expr, Expr),
    ) -> Block {
        let (mut block, mut homes, mut body) = (Block::new(), Vec::new(), band.body.clone());
        for column in columns {
            let (lowest, _) = &column.loads[0];
            if !column.moves {
                let (name, place) =
                    (format!("{}_own", self.vars[lowest.access.array].name), Expr::Load(lowest.access.clone()));
                let value = self.define(&mut block, &name, place.clone());
                relocate(&mut body, &|node| (*node == place).then(|| value.clone()));
                continue;
            }
            let length = steps + column.loads[column.loads.len() - 1].1 as u32;
            let registers =
                self.registers(&format!("{}_column", self.vars[lowest.access.array].name), lowest.access.ty, &[length]);
            let stride = lowest.stride(counted).unwrap_or_else(Poly::default);
            let (start, stride) = (self.offset_expr(&lowest.offset, Type::I32), self.offset_expr(&stride, Type::I32));
            block.extend(self.unrolled("ahead", length, |this, ahead| {
                let element = Access { subscripts: vec![start + &ahead * stride], ..lowest.access.clone() };
                // What lies between two elements that are read is inside the array too.
                let is_read = ahead.clone().below(&left + (length - steps));
                Stmt::when(is_read, vec![this.store(registers, [ahead], Expr::Load(element))])
            }));
            homes.extend(column.loads.iter().map(|(load, lead)| (Expr::Load(load.access.clone()), registers, *lead)));
        }
        block.extend(self.unrolled("ahead", steps, |this, ahead| {
            relocate(&mut body, &|node| {
                homes.iter().find(|(load, ..)| load == node).map(|(_, home, lead)| this.load(*home, [&ahead + *lead]))
            });
            body.insert(0, Stmt::Assign(counted.counter, counted.counter_after(first + &ahead)));
            Stmt::when(ahead.below(left), body)
        }));
        block
    }
}
