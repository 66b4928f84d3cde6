//! The end of a tile: each thread runs the epilogue for its iterations, and stores adjacent results together.

use super::shape::Shape;
use super::vectors::alignment;
use super::{Side, Tile};
use crate::analysis::effects::changed;
use crate::codegen::outputs::Outputs;
use crate::codegen::parts::{Parts, Settled, combine_rows, parts, replayed};
use crate::codegen::reductions::{begin_reductions, marked, merge, save_partials, within_warp};
use crate::codegen::space::{Space, decode, space};
use crate::codegen::{Builder, barrier};
use crate::gpu::WARP;
use crate::ir::{Access, Block, Expr, For, Intrinsic, Stmt, Type, Unroll, VarId, Visit, relocate, remove};
use crate::nest::footprint::{offset, traffic};
use crate::select::product::Product;
use crate::select::row_product::Reduced;
use crate::select::sizes::{multiprocessors, size_of};

/// The statements with the variables of one of the thread's iterations.
pub fn in_registers(builder: &Builder, tile: &Tile, stmts: &Block, [row, column]: [&Expr; 2]) -> Block {
    let mut body = stmts.clone();
    remove(&mut body, &|stmt| matches!(stmt, Stmt::Declare(var) if tile.kept.contains_key(var)));
    relocate(&mut body, &|node| {
        let home = *tile.kept.get(&node.variable()?)?;
        let mut element =
            builder.vars.element(home, [row, column].into_iter().chain(node.operands()).cloned().collect());
        if let Expr::Load(access) = node {
            (element.site.span, element.site.checked) = (access.site.span, access.site.checked << 2);
        }
        Some(Expr::Load(element))
    });
    body
}

/// `inside` is the epilogue of a tile that lies wholly within the band, and the condition for it.
pub fn end_tile(
    builder: &mut Builder,
    tile: &Tile,
    epilogue: &Block,
    inside: (Block, Expr),
    by_rows: Option<&ByRows>,
) -> Block {
    let [rows, columns] = &tile.sides;
    let (mut plain, mut is_plain) = inside;
    let part = builder.vars.scalar("part", Type::I32);
    let held = hold_stores(builder, tile, &mut plain, &builder.vars.read(part));
    let ending = |builder: &mut Builder, epilogue: &Block, is_whole: bool, held: &[Held]| {
        let epilogue = match by_rows {
            Some(by_rows) => marked(builder, &by_rows.parts.reductions, epilogue, &columns.space.number()),
            None => epilogue.clone(),
        };
        let counters = |builder: &mut Builder, side: &Side, own: &Expr| match is_whole {
            true => decode(builder, &side.space, &side.first + side.place(own)),
            false => side.counters(builder, own),
        };
        let exists = |side: &Side, own: &Expr| Expr::bool(is_whole).or(side.exists(own));
        let each_part = |body| Stmt::counted(part, [0, columns.run, 1].map(Expr::i32), Unroll::Full, body);
        builder.unrolled("row", rows.per_thread, |builder, row| {
            let cells = builder.unrolled("run", columns.per_thread / columns.run, |builder, run| {
                let (first, at) = (run * columns.run, builder.vars.read(part));
                let (column, mut block) = (&first + &at, Block::new());
                let body =
                    [counters(builder, columns, &column), in_registers(builder, tile, &epilogue, [&row, &column])];
                let unset = held.iter().map(|it| builder.store(it.is_set, [at.clone()], Expr::bool(false)));
                block.push(each_part(unset.chain(Stmt::when(exists(columns, &column), body.concat())).collect()));
                for Held { cell, values, is_set, .. } in held {
                    let are_set = Expr::all((0..columns.run).map(|at| builder.load(*is_set, [Expr::i32(at)])));
                    let ends = [Expr::Address(cell.clone()), builder.address(*values, [Expr::i32(0)])];
                    let mut together = counters(builder, columns, &first);
                    together.push(Stmt::effect(Intrinsic::StoreVector(columns.run), ends));
                    let mut alone = counters(builder, columns, &column);
                    alone.push(Stmt::Store(cell.clone(), builder.load(*values, [at.clone()])));
                    let alone = vec![each_part(Stmt::when(builder.load(*is_set, [at.clone()]), alone))];
                    block.push(Stmt::If(are_set, together, alone));
                }
                block
            });
            let counters = counters(builder, rows, &row);
            match by_rows {
                Some(by_rows) => [counters, by_rows.reduce(builder, tile, cells, exists(rows, &row))].concat(),
                None => Stmt::when(exists(rows, &row), [counters, cells].concat()),
            }
        })
    };
    let general = ending(builder, epilogue, false, &[]);
    if held.is_empty() {
        return general;
    }
    for (at, side) in tile.sides.iter().enumerate().filter(|(_, side)| !side.space.loops.is_empty()) {
        is_plain = is_plain.and((&side.first + tile.shape.size(at)).at_most(&side.space.total));
    }
    let is_plain = is_plain.and(Expr::all(held.iter().map(|it| it.is_aligned.clone())));
    vec![Stmt::If(is_plain, ending(builder, &plain, true, &held), general)]
}

/// An element whose stores wait in registers for those of the adjacent columns.
struct Held {
    cell: Access,
    values: VarId,
    is_set: VarId,
    is_aligned: Expr,
}

fn hold_stores(builder: &mut Builder, tile: &Tile, epilogue: &mut Block, part: &Expr) -> Vec<Held> {
    let (columns, all, varying) = (&tile.sides[1], traffic(epilogue, &builder.vars), changed(&tile.product.band.body));
    let mut held: Vec<Held> = Vec::new();
    for store in all.iter().filter(|it| it.is_store) {
        let (array, ty) = (store.access.array, store.access.ty);
        let is_same = |it: &Access| it.site.checked == 0 && offset(it, &builder.vars) == store.offset;
        let mut is_atomic = false;
        epilogue.walk_exprs(&mut |node| is_atomic |= matches!(node, Expr::Address(it) if it.array == array));
        let is_alone = all.iter().all(|it| it.access.array != array || is_same(&it.access))
            && held.iter().all(|it| it.cell.array != array)
            && !store.access.subscripts.iter().any(|it| it.has_load() || it.reads(&|var| varying.contains(&var)))
            && columns.run * store.bytes() <= 16
            && !is_atomic;
        let along = columns.space.loops.last().filter(|_| is_alone && tile.product.k_loops.len() == 1);
        let Some(aligned) = along.and_then(|it| alignment(store, it, columns.run, &builder.setting, &builder.vars))
        else {
            continue;
        };
        let name = builder.vars[array].name.clone();
        let is_aligned =
            builder.argument(&format!("{name}_is_aligned"), &aligned.select(Expr::size(1), Expr::size(0)), Type::I32);
        let values = builder.registers(&format!("{name}_held"), ty, &[columns.run]);
        let is_set = builder.registers(&format!("{name}_is_set"), Type::Bool, &[columns.run]);
        let (value, flag) = (builder.load(values, [part.clone()]), builder.load(is_set, [part.clone()]));
        epilogue.rewrite_exprs(&mut |node| {
            if matches!(node, Expr::Load(it) if it.array == array) {
                *node = flag.clone().select(value.clone(), node.clone());
            }
        });
        divert(epilogue, array, &value, &flag);
        // A value on every path keeps the registers from living through the whole tile.
        epilogue.insert(0, Stmt::write(value, Expr::i32(0).cast(ty)));
        held.push(Held { cell: store.access.clone(), values, is_set, is_aligned: is_aligned.differs(0) });
    }
    held
}

fn divert(block: &mut Block, array: VarId, register: &Expr, flag: &Expr) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(|inner| divert(inner, array, register, flag));
        match stmt {
            Stmt::Store(cell, value) if cell.array == array => {
                block.extend([Stmt::write(register.clone(), value), Stmt::write(flag.clone(), Expr::bool(true))])
            }
            _ => block.push(stmt),
        }
    }
}

/// The partial results of rows that reduce their columns. A block takes several tiles along a row where rows are many.
pub struct ByRows<'a> {
    reduced: &'a Reduced,
    rows: Space,
    parts: Parts,
    part: Expr,
    /// Over the tiles of one part.
    own_tiles: For,
}

impl<'a> ByRows<'a> {
    /// Turns the loop over the tiles along a row into one over the parts.
    pub fn new(builder: &mut Builder, reduced: &'a Reduced, product: &Product, shape: Shape, tiles: &mut For) -> Self {
        let along = size_of(&product.columns).div_ceil(shape.size(1));
        let blocks = multiprocessors() * (8 * shape.resident_blocks);
        let count = builder.host_value("parts", (&along * blocks).div_ceil(tile_count(product, shape)).least(along));
        let (each, step) = (builder.counting("part", &count, Type::I32), builder.argument("parts", &count, Type::I32));
        let part = each.counter_value();
        let own_tiles = For { start: part.clone(), step, ..std::mem::replace(tiles, each) };
        let parts = parts(builder, &reduced.band, reduced.inner(), &count, Expr::bool(true));
        Self { reduced, rows: space(builder, &reduced.band.loops, Type::I32), parts, part, own_tiles }
    }

    pub fn over_own_tiles(&self, each_tile: Block) -> Block {
        let body = [each_tile, vec![barrier()]].concat();
        vec![For { unroll: Unroll::By(1), ..self.own_tiles.around(body) }.into()]
    }

    /// Runs one row's cells, and combines them with those of the row's other threads and earlier tiles.
    fn reduce(&self, builder: &mut Builder, tile: &Tile, cells: Block, exists: Expr) -> Block {
        let (Parts { reductions, arrays, .. }, columns) = (&self.parts, &tile.sides[1]);
        let place = self.parts.place(self.rows.number(), self.part.clone());
        let stored = |builder: &Builder, var| {
            let (_, array) = arrays.iter().find(|(own, _)| *own == var).expect("it is of the state");
            builder.load(*array, [place.clone()])
        };
        let mut save =
            Stmt::when(self.own_tiles.counter_value().above(&self.part), merge(builder, reductions, &stored));
        save.extend(save_partials(builder, arrays, &place));
        let mut start =
            replayed(builder, &self.reduced.band.inner[..self.reduced.at], &Settled::new(), &self.rows, None);
        remove(&mut start, &|stmt| matches!(stmt, Stmt::Declare(_)));
        [
            start,
            begin_reductions(builder, reductions, &Expr::bool(false)),
            Stmt::when(exists.clone(), cells),
            within_warp(builder, reductions, Expr::i32(2), Expr::i32(2 * columns.threads), &Expr::i32(WARP)),
            Stmt::when(exists.and(columns.thread.clone().equals(0)), save),
        ]
        .concat()
    }

    pub fn finish(&self, builder: &mut Builder, outputs: &Outputs) {
        combine_rows(builder, &self.reduced.band, self.reduced.at, &self.parts, &Settled::new(), None, Some(outputs));
    }
}

pub fn tile_count(product: &Product, shape: Shape) -> Expr {
    size_of(&product.batch)
        * size_of(&product.rows).div_ceil(shape.size(0))
        * size_of(&product.columns).div_ceil(shape.size(1))
}
