//! Linear recurrences within a warp, which covers its iterations in rounds of 32 adjacent ones.
//!
//! Each lane works out the map of its iteration, and the warp composes those in order. Once it is known what the
//! variables are before the warp's first round, each lane applies the composed map and runs its iteration from there.

use super::Builder;
use crate::analysis::algebra::working_type;
use crate::analysis::carried::Carried;
use crate::analysis::recurrence::{Map, Recurrence};
use crate::ir::{BinaryOp, Block, Expr, Intrinsic, Stmt, Type, VarId, Variables};

/// The bytes of registers that a thread may spend on the maps of its rounds.
const MAP_BYTES: u32 = 128;

pub struct Composing {
    pub recurrence: Recurrence,
    /// For each round, the map of all that precedes the lane's iteration in the warp.
    maps: VarId,
    /// The map of the warp's rounds.
    total: VarId,
    /// The variables before the warp's first round.
    values: VarId,
}

fn map_bytes(recurrence: &Recurrence, ty: Type) -> u32 {
    let count = recurrence.vars.len() as u32;
    count * (count + 1) * working_type(ty).bytes()
}

/// The most rounds whose maps a thread can keep, a power of two.
pub fn most_rounds(carried: &Carried, vars: &Variables) -> u32 {
    let bytes: u32 = carried.recurrences().map(|it| map_bytes(it, vars[it.vars[0]].ty)).sum();
    MAP_BYTES.checked_div(bytes).map_or(u32::MAX, |rounds| 1 << rounds.max(1).ilog2())
}

impl Composing {
    pub fn new(builder: &mut Builder, recurrence: &Recurrence, rounds: u32) -> Self {
        let (variable, count) = (builder.vars[recurrence.vars[0]].clone(), recurrence.vars.len() as u32);
        let mut registers = |role: &str, extents: &[u32]| {
            builder.registers(&format!("{}_{role}", variable.name), working_type(variable.ty), extents)
        };
        let size = count * (count + 1);
        let (maps, total, values) =
            (registers("maps", &[rounds, size]), registers("total", &[size]), registers("before", &[count]));
        Self { recurrence: recurrence.clone(), maps, total, values }
    }

    fn count(&self) -> u32 {
        self.recurrence.vars.len() as u32
    }

    /// How many words a tile needs to pass its map on.
    pub fn slot_words(&self, builder: &Builder) -> u32 {
        map_bytes(&self.recurrence, builder.vars[self.recurrence.vars[0]].ty) / 4
    }

    fn first(builder: &Builder, array: VarId) -> Expr {
        builder.address(array, [Expr::i32(0)])
    }

    /// Starts from these values of the variables.
    pub fn start(&self, builder: &Builder, values: &[Expr]) -> Block {
        let ty = builder.vars[self.values].ty;
        (0..)
            .zip(values)
            .map(|(row, value)| builder.store(self.values, [Expr::i32(row)], value.clone().cast(ty)))
            .collect()
    }

    /// Composes a round. `if_exists` confines statements to the lanes that have an iteration, and sets its counters.
    pub fn compose(
        &self,
        builder: &mut Builder,
        body: &[Stmt],
        round: &Expr,
        if_exists: &dyn Fn(Block) -> Block,
    ) -> Block {
        let Map { start, body, rows } = self.recurrence.map(body, &mut builder.vars);
        let mut block = [start, if_exists(body)].concat();
        let entries = (0..).zip(rows.iter().flat_map(|row| &row.entries));
        block.extend(
            entries.map(|(at, &it)| builder.store(self.maps, [round.clone(), Expr::i32(at)], builder.vars.read(it))),
        );
        let sources = (0..).zip(&rows).fold(Expr::int(Type::U32, 0), |all, (at, row)| {
            let own = Expr::binary(BinaryOp::Shl, builder.vars.read(row.sources), Expr::i32(at * self.count()));
            Expr::binary(BinaryOp::BitOr, all, own)
        });
        let (own, total) =
            (builder.address(self.maps, [round.clone(), Expr::i32(0)]), Self::first(builder, self.total));
        block.push(Stmt::effect(Intrinsic::RoundMaps(self.count()), [own, sources, total, round.clone().equals(0)]));
        block
    }

    /// Moves the values past the earlier tiles and warps.
    pub fn look_back(&self, builder: &Builder, slots: VarId, [tile, tiles]: [&Expr; 2]) -> Stmt {
        let [values, total, slots] = [self.values, self.total, slots].map(|array| Self::first(builder, array));
        Stmt::effect(Intrinsic::TileValues(self.count()), [values, total, slots, tile.clone(), tiles.clone()])
    }

    /// Moves the values past a block's rounds, or a warp's. Returns the same recurrence with the values before the warp.
    pub fn pass(&self, builder: &mut Builder, is_block: bool, block: &mut Block) -> Self {
        let before = builder.vars.add(builder.vars[self.values].clone());
        let [own, values, total] = [before, self.values, self.total].map(|array| Self::first(builder, array));
        if is_block {
            block.push(Stmt::effect(Intrinsic::BlockValues(self.count()), [own, values, total]));
        } else {
            let rows = (0..self.count()).map(Expr::i32);
            block.extend(rows.map(|row| builder.store(before, [row.clone()], builder.load(self.values, [row]))));
            block.push(Stmt::effect(Intrinsic::ApplyMap(self.count()), [values.clone(), total, values]));
        }
        Self { recurrence: self.recurrence.clone(), values: before, ..*self }
    }

    /// Gives the variables their values before the lane's iteration of a round.
    pub fn enter(&self, builder: &mut Builder, round: &Expr) -> Block {
        self.applied(builder, builder.address(self.maps, [round.clone(), Expr::i32(0)]))
    }

    /// Gives the variables their values after the warp's rounds.
    pub fn leave(&self, builder: &mut Builder) -> Block {
        self.applied(builder, Self::first(builder, self.total))
    }

    /// Gives the variables the values themselves.
    pub fn finish(&self, builder: &Builder) -> Block {
        self.taken_from(builder, self.values)
    }

    fn applied(&self, builder: &mut Builder, map: Expr) -> Block {
        let result = builder.vars.add(builder.vars[self.values].clone());
        let [own, values] = [result, self.values].map(|array| Self::first(builder, array));
        let apply = Stmt::effect(Intrinsic::ApplyMap(self.count()), [own, map, values]);
        [vec![apply], self.taken_from(builder, result)].concat()
    }

    fn taken_from(&self, builder: &Builder, array: VarId) -> Block {
        let take = |(row, &var): (i32, &VarId)| {
            Stmt::Assign(var, builder.load(array, [Expr::i32(row)]).cast(builder.vars[var].ty))
        };
        (0..).zip(&self.recurrence.vars).map(take).collect()
    }
}
