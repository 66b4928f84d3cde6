//! A tile's copies of arrays in shared memory. A slot holds the own element of one cell, of the tile or of its halo.

use crate::analysis::poly::Poly;
use crate::codegen::{BLOCK, Builder, thread_index};
use crate::gpu::WARP;
use crate::ir::{Block, Dim, Expr, Stmt, Type, Unroll, VarId};
use crate::nest::wave::{Wave, Window};

/// Cells are named by their row in the strip, and by their column counted from `left`, both `I32`s.
pub struct Tile<'a> {
    pub wave: &'a Wave,
    pub height: u32,
    pub width: u32,
    /// The place of the strip's first row, and the place of that row's column at the tile's first step. `I64`s.
    pub top: Expr,
    pub left: Expr,
    pub own_rows: Expr,
    /// The table's first column, and the one after its last.
    pub edges: [Expr; 2],
}

impl Tile<'_> {
    pub fn has_cell(&self, row: &Expr, column: &Expr) -> Expr {
        let [first, end] = &self.edges;
        row.clone().below(&self.own_rows).and(column.clone().at_least(first)).and(column.clone().below(end))
    }

    /// The counters of a cell, as `I64`s.
    fn counters(&self, row: &Expr, column: &Expr) -> [(VarId, Poly); 2] {
        [(&self.wave.rows, &self.top, row), (&self.wave.columns, &self.left, column)].map(|(counted, first, own)| {
            (counted.counter, Poly::of(&counted.start) + (Poly::of(first) + Poly::of(own)) * counted.direction())
        })
    }
}

/// The slots of a copy. Those of a table are skewed like the tile, so that a column of slots is a step.
pub struct Frame {
    follows: [bool; 2],
    skew: i32,
    /// The first slot's row, and its step or, where the elements are the same in all rows, its column.
    first: [i32; 2],
    pub rows: u32,
    pub columns: u32,
}

impl Frame {
    pub fn of(window: &Window, skew: i128, height: u32, width: u32) -> Self {
        let (follows, skew) = (window.strides.each_ref().map(|it| !it.is_zero()), skew as i32);
        let reach = |shift: &dyn Fn([i32; 2]) -> i32| {
            let shifts = || window.members.iter().map(|(_, it)| shift(it.map(|it| it as i32)));
            let least = shifts().min().unwrap_or(0);
            (least, (shifts().max().unwrap_or(0) - least) as u32)
        };
        let ((above, more_rows), (before, more_columns)) =
            (reach(&|[down, _]| down), reach(&|[down, right]| skew * down + right));
        let slant = if follows[0] { 0 } else { skew as u32 * (height - 1) };
        let rows = if follows[0] { height + more_rows } else { 1 };
        let columns = if follows[1] { width + more_columns + slant } else { 1 };
        Self { follows, skew, first: [above, if follows[1] { before - slant as i32 } else { 0 }], rows, columns }
    }

    pub fn is_table(&self) -> bool {
        self.follows == [true; 2]
    }

    /// An odd number puts the slots of one step in different banks.
    fn pitch(&self) -> u32 {
        self.columns | 1
    }

    pub fn slots(&self) -> u32 {
        self.rows * self.pitch()
    }

    /// The slot of the cell that is `shift` away from that of this row and step.
    fn slot(&self, row: &Expr, step: &Expr, shift: [i128; 2]) -> Vec<Expr> {
        let [down, right] = shift.map(|it| it as i32);
        let (own_row, ahead) = (row + (down - self.first[0]), self.skew * down + right - self.first[1]);
        match self.follows {
            [true, true] => vec![own_row, step + ahead],
            [true, false] => vec![own_row],
            _ => vec![step - row * self.skew + ahead],
        }
    }
}

pub struct Copy<'a> {
    window: &'a Window,
    frame: Frame,
    shared: VarId,
    /// The offset of the element of a thread's first slot, and how far that moves with each round and each part.
    offset: Expr,
    strides: [Expr; 2],
    length: Expr,
}

/// One of a thread's slots.
struct Slot {
    exists: Expr,
    subscripts: Vec<Expr>,
    row: Expr,
    column: Expr,
}

impl Frame {
    /// How many rounds a thread takes across the rows, and how many parts of each row.
    fn shares(&self) -> [u32; 2] {
        match self.is_table() {
            true => [self.rows.div_ceil(BLOCK / WARP), self.columns.div_ceil(WARP)],
            false => [(self.rows * self.columns).div_ceil(BLOCK), 1],
        }
    }

    /// Deals the slots out, with the lanes of a warp along a row.
    fn dealt(&self, thread: &Expr, [round, part]: &[Expr; 2], name: &mut dyn FnMut(&str, Expr) -> Expr) -> Slot {
        let Self { first, skew, rows, columns, follows } = self;
        if !self.is_table() {
            let at = name("slot", round * BLOCK + thread);
            let [row, column] = [0, 1].map(|axis| if follows[axis] { plus(&at, first[axis]) } else { Expr::i32(0) });
            return Slot { exists: at.clone().below(rows * columns), subscripts: vec![at], row, column };
        }
        let (down, along) =
            (name("down", round * (BLOCK / WARP) + thread / WARP), name("along", part * WARP + thread % WARP));
        let row = name("slot_row", plus(&down, first[0]));
        let column = name("slot_column", plus(&along, first[1]) - &row * *skew);
        Slot {
            exists: down.clone().below(*rows).and(along.clone().below(*columns)),
            subscripts: vec![down, along],
            row,
            column,
        }
    }
}

fn plus(value: &Expr, amount: i32) -> Expr {
    if amount < 0 { value - -amount } else { value + amount }
}

impl<'a> Copy<'a> {
    pub fn new(builder: &mut Builder, window: &'a Window, tile: &Tile, block: &mut Block) -> Self {
        let (frame, variable) =
            (Frame::of(window, tile.wave.skew, tile.height, tile.width), builder.vars[window.array].clone());
        let name = |role: &str| format!("{}_{role}", variable.name);
        let extents = if frame.is_table() { vec![frame.rows, frame.pitch()] } else { vec![frame.rows * frame.columns] };
        let offset_of = |slot: Slot| {
            let counters = tile.counters(&slot.row, &slot.column);
            counters.iter().fold(window.offset.clone(), |offset, (counter, value)| offset.with_value(*counter, value))
        };
        let of_first_thread =
            |place: [i32; 2]| offset_of(frame.dealt(&Expr::i32(0), &place.map(Expr::i32), &mut |_, it| it));
        let strides =
            [[1, 0], [0, 1]].map(|place| (of_first_thread(place) - of_first_thread([0, 0])).to_expr(Type::I64));
        let own =
            frame.dealt(&thread_index(Dim::X), &[0, 0].map(Expr::i32), &mut |name, it| builder.define(block, name, it));
        Self {
            window,
            shared: builder.shared(&name("tile"), variable.ty, &extents),
            offset: builder.define(block, &name("first"), offset_of(own).to_expr(Type::I64)),
            strides,
            length: builder.argument(&name("length"), &builder.setting.lengths[&window.array].clone(), Type::I64),
            frame,
        }
    }

    /// `act` also gets the slot's round and part.
    fn each_slot(
        &self,
        builder: &mut Builder,
        unroll: Unroll,
        act: impl FnOnce(&mut Builder, Slot, [Expr; 2], &mut Block),
    ) -> Block {
        let [rounds, parts] = self.frame.shares();
        let each_part = |builder: &mut Builder, round| {
            builder.unrolled("part", parts, |builder, part| {
                let (mut block, place) = (Block::new(), [round, part]);
                let slot = self
                    .frame
                    .dealt(&thread_index(Dim::X), &place, &mut |name, it| builder.define(&mut block, name, it));
                act(builder, slot, place, &mut block);
                block
            })
        };
        match rounds {
            1 => each_part(builder, Expr::i32(0)),
            _ => builder.repeat("round", [0, rounds, 1].map(Expr::i32), unroll, each_part),
        }
    }

    fn offset(&self, place: &[Expr; 2]) -> Expr {
        place
            .iter()
            .zip(&self.strides)
            .fold(self.offset.clone(), |offset, (it, stride)| offset + it.clone().cast(Type::I64) * stride)
    }

    /// Whether a cell of the tile stores to the slot, where that is known ahead.
    fn is_stored(&self, tile: &Tile, slot: &Slot) -> Option<Expr> {
        let mut stores = self.window.late_stores.clone()?;
        for ((counter, value), counted) in
            tile.counters(&slot.row, &slot.column).iter().zip([&tile.wave.rows, &tile.wave.columns])
        {
            stores = stores.with_value(*counter, &value.to_expr(Type::I64).cast(counted.start.ty()));
        }
        let [row, step] = [0, 1].map(|axis| slot.subscripts[axis].clone());
        let [top, left] = self.frame.first.map(|it| -it);
        let is_own = row.at_least(top).and(step.clone().at_least(left)).and(step.below(left + tile.width as i32));
        Some(is_own.and(tile.has_cell(&slot.row, &slot.column)).and(stores))
    }

    /// The loads of a thread's slots into registers, which are all in flight at once, and their stores into the copy.
    pub fn fill(&self, builder: &mut Builder, tile: &Tile) -> (Block, Block) {
        let (array, ty) = (self.window.array, builder.vars[self.window.array].ty);
        let registers = builder.registers(&format!("{}_loaded", builder.vars[array].name), ty, &self.frame.shares());
        let loads = self.each_slot(builder, Unroll::Full, |builder, slot, own, block| {
            let offset = builder.define(block, "offset", self.offset(&own));
            let is_inside = offset.clone().cast(Type::U64).below(self.length.clone().cast(Type::U64));
            let is_new = self.is_stored(tile, &slot).filter(|_| self.window.looks_back).unwrap_or(Expr::bool(false));
            let value = slot.exists.and(!is_new).and(is_inside).select(builder.load(array, [offset]), Expr::int(ty, 0));
            block.push(builder.store(registers, own, value));
        });
        let stores = self.each_slot(builder, Unroll::Full, |builder, slot, own, block| {
            block.extend(Stmt::when(
                slot.exists,
                vec![builder.store(self.shared, slot.subscripts, builder.load(registers, own))],
            ));
        });
        (loads, stores)
    }

    /// Sends the cell's accesses to the copy. A store that cannot wait goes to the array too.
    pub fn serve(&self, builder: &Builder, cell: &mut Block, row: &Expr, step: &Expr) {
        let slot = |access: &_| {
            let (_, shift) = self.window.members.iter().find(|(member, _)| member == access)?;
            Some(builder.vars.element(self.shared, self.frame.slot(row, step, *shift)))
        };
        for mut stmt in std::mem::take(cell) {
            stmt.blocks_mut().for_each(|inner| self.serve(builder, inner, row, step));
            for expr in stmt.exprs_mut() {
                expr.rewrite(&mut |node| {
                    if let Expr::Load(load) = node {
                        *load = slot(load).unwrap_or(load.clone());
                    }
                });
            }
            match &stmt {
                Stmt::Store(element, value) if slot(element).is_some() => {
                    cell.extend(slot(element).map(|own| Stmt::Store(own, value.clone())));
                    let through = slot(element).filter(|_| self.window.late_stores.is_none());
                    cell.extend(through.map(|own| Stmt::Store(element.clone(), Expr::Load(own))));
                }
                _ => cell.push(stmt),
            }
        }
    }

    /// Makes the stores that have waited.
    pub fn drain(&self, builder: &mut Builder, tile: &Tile) -> Block {
        if self.window.late_stores.is_none() {
            return Block::new();
        }
        self.each_slot(builder, Unroll::By(4), |builder, slot, own, block| {
            let store = builder.store(
                self.window.array,
                [self.offset(&own)],
                builder.load(self.shared, slot.subscripts.clone()),
            );
            block.extend(
                self.is_stored(tile, &slot)
                    .into_iter()
                    .flat_map(|is_stored| Stmt::when(is_stored, vec![store.clone()])),
            );
        })
    }
}
