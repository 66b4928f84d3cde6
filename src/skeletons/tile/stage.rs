//! Moves a tile's operands from device memory through registers to shared memory, and from there to each thread.

use super::Tile;
use super::vectors::fetched_run;
use crate::codegen::inputs::offset_expr;
use crate::codegen::space::decode;
use crate::codegen::{Builder, thread_index};
use crate::gpu::WARP;
use crate::ir::{Access, BinaryOp, Block, Combiner, Dim, Expr, Intrinsic, Stmt, Type, VarId, Visit, relocate};
use crate::nest::footprint::Traffic;

pub struct Operand {
    source: Source,
    /// 0 when the tile's rows move it, and 1 when its columns do.
    side: usize,
    /// Whether adjacent threads fetch along the inner loops, because that is how it lies in memory.
    is_along_k: bool,
    /// How many elements each thread fetches for one round.
    share: u32,
    /// How many of those are adjacent, and move as one.
    run: u32,
    /// `[buffer][k][place]`, or `[buffer][place][k]` if it `is_turned`.
    staged: VarId,
    is_turned: bool,
    /// The values for this thread's iterations, at one k.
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
    /// The registers that the elements wait in, unless they go straight to shared memory.
    fetched: Option<VarId>,
}

impl Operand {
    fn subscripts(&self, [buffer, k, place]: [&Expr; 3]) -> [Expr; 3] {
        if self.is_turned { [buffer, place, k] } else { [buffer, k, place] }.map(Expr::clone)
    }

    fn is_loaded_by(&self, node: &Expr) -> bool {
        matches!((&self.source, node), (Source::Memory(fetch), Expr::Load(access)) if *access == fetch.load.access)
    }

    fn is_used_by(&self, step: &Block) -> bool {
        let Source::Mask { flag, .. } = &self.source else { return true };
        step.any(&|stmt| stmt.exprs().any(|expr| expr.any(&|node| node == flag)))
    }

    pub fn name_mask(&self, step: &mut Block) {
        if let Source::Mask { test, flag } = &self.source {
            relocate(step, &|node| (node == test).then(|| flag.clone()));
        }
    }
}

pub fn operands(builder: &mut Builder, tile: &Tile) -> Vec<Operand> {
    let (product, mut operands) = (tile.product, Vec::new());
    for (side, loads) in [&product.along_rows, &product.along_columns].into_iter().enumerate() {
        let size = tile.shape.size(side);
        let share = (size * tile.shape.k_steps).div_ceil(tile.shape.block());
        let operand = |builder: &mut Builder, name: &str, ty: Type, is_along_k, run, source| {
            let is_turned = is_along_k && tile.shape.uses_tensor_cores;
            let staged = builder.shared(&format!("{name}_tile"), ty, &tile.shape.staged_extents(side, ty, is_along_k));
            let values = builder.registers(&format!("{name}_value"), ty, &[tile.shape.per_thread[side]]);
            Operand { source, side, is_along_k, share, run, staged, is_turned, values }
        };
        for load in loads {
            let (array, ty) = (load.access.array, load.access.ty);
            let name = builder.vars[array].name.clone();
            let last = product.stray.contains(&load.access).then(|| &builder.setting.lengths[&array] - 1);
            let run =
                fetched_run(product, tile.shape, side, load, &builder.setting, &builder.vars).map_or(1, |(run, _)| run);
            let fetch = Fetch {
                load: load.clone(),
                last: last.map(|last| builder.argument(&format!("{name}_last"), &last, Type::U32)),
                offsets: builder.registers(&format!("{name}_offset"), Type::I32, &[share / run]),
                fetched: (!tile.shape.copies_directly(product, load))
                    .then(|| builder.registers(&format!("{name}_next"), ty, &[share])),
            };
            operands.push(operand(builder, &name, ty, product.is_along_k(side, load), run, Source::Memory(fetch)));
        }
        let tests_masks = tile.padding.is_none() || tile.is_spoiled.is_some();
        for test in product.masks[side].iter().filter(|_| tests_masks).cloned() {
            let flag = Expr::Var(builder.vars.scalar("counts", Type::Bool), Type::Bool);
            operands.push(operand(builder, "mask", Type::U8, false, 1, Source::Mask { test, flag }));
        }
    }
    operands
}

/// Statements for each run of elements that this thread moves, built from its slot, its k and its place.
fn each_fetched(
    builder: &mut Builder,
    tile: &Tile,
    operand: &Operand,
    build: &dyn Fn(&mut Builder, [Expr; 3]) -> Block,
) -> Block {
    let (size, k_steps, threads) = (tile.shape.size(operand.side), tile.shape.k_steps, tile.shape.block());
    let (near, far) = if operand.is_along_k { (k_steps, size) } else { (size, k_steps) };
    let near = near / operand.run;
    builder.unrolled("slot", operand.share / operand.run, |builder, slot| {
        let thread = thread_index(Dim::X);
        // Eight steps of four lines fall into different banks.
        let is_direct = matches!(&operand.source, Source::Memory(it) if it.fetched.is_none());
        let runs = if is_direct && operand.is_along_k && operand.run == 1 && far.is_multiple_of(threads / 8) {
            near / 8
        } else {
            1
        };
        let (inner, outer) = match threads % near {
            _ if runs > 1 => (&thread % 8 + &slot % runs * 8, &thread / 8 + &slot / runs * (threads / 8)),
            0 => (&thread % near, &thread / near + &slot * (threads / near)),
            _ => ((&slot * threads + &thread) % near, (&slot * threads + &thread) / near),
        };
        let inner = inner * operand.run;
        let exists = if (near * far).is_multiple_of(threads) { Expr::bool(true) } else { outer.clone().below(far) };
        Stmt::when(exists, build(builder, if operand.is_along_k { [slot, inner, outer] } else { [slot, outer, inner] }))
    })
}

/// The terms of an operand's offset that the inner loops move, or the other terms.
fn offset_part(tile: &Tile, fetch: &Fetch, is_along_k: bool) -> Expr {
    let in_k_loops = |var| tile.k_space.loops.iter().any(|counted| counted.counter == var);
    let part =
        fetch.load.offset.filtered(|factors, _| factors.iter().any(|atom| atom.reads(&in_k_loops)) == is_along_k);
    offset_expr(&part, Type::I32)
}

pub fn operand_offsets(builder: &mut Builder, tile: &Tile) -> Block {
    let mut block = Block::new();
    for operand in &tile.operands {
        let (Source::Memory(fetch), side) = (&operand.source, &tile.sides[operand.side]) else { continue };
        block.extend(each_fetched(builder, tile, operand, &|builder, [slot, _, place]| {
            let store = builder.store(fetch.offsets, [slot], offset_part(tile, fetch, false));
            let run = if operand.is_along_k { 1 } else { operand.run };
            [decode(builder, &side.space, side.clamped_run(place, run)), vec![store]].concat()
        }));
    }
    block
}

fn decode_k(builder: &mut Builder, tile: &Tile, number: Expr) -> Block {
    decode(builder, &tile.k_space, number.least(&tile.k_space.total - 1))
}

/// Starts to move the operands of the steps from `start`, which are meant for a buffer.
pub fn fetch_operands(builder: &mut Builder, tile: &Tile, start: &Expr, buffer: &Expr) -> Block {
    let fetching = |operand: &Operand| match &operand.source {
        Source::Memory(fetch) => fetch_operand(builder, tile, operand, fetch, [start, buffer]),
        Source::Mask { .. } => Block::new(),
    };
    tile.operands.iter().flat_map(fetching).collect()
}

fn fetch_operand(
    builder: &mut Builder,
    tile: &Tile,
    operand: &Operand,
    fetch: &Fetch,
    [start, buffer]: [&Expr; 2],
) -> Block {
    let mask = tile.padding.as_ref().filter(|it| it.zeroed == fetch.load.access).map(|it| &it.mask);
    let moving = offset_part(tile, fetch, true);
    // Each lane decodes one k: that of all its own elements, or else one that it tells the whole warp.
    let (shape, size) = (tile.shape, tile.shape.size(operand.side));
    let fills_warps = shape.k_steps <= WARP && operand.share * shape.block() == size * shape.k_steps;
    let decodes_once = tile.k_space.loops.len() > 1 && operand.share > 2 && fills_warps;
    let mut block =
        if decodes_once { decode_k(builder, tile, start + thread_index(Dim::X) % shape.k_steps) } else { Block::new() };
    let told = (decodes_once && !operand.is_along_k).then(|| {
        let tested = tile.k_space.loops.iter().filter(|it| mask.is_some_and(|mask| mask.mentions(it.counter)));
        let counters: Vec<_> =
            tested.map(|it| (it.counter, builder.copy(&mut block, "lane_counter", it.counter_value()))).collect();
        (builder.copy(&mut block, "lane_offset", moving.clone()), counters)
    });
    block.extend(each_fetched(builder, tile, operand, &|builder, [slot, k, place]| {
        let of_lane = |value: &Expr| Expr::call(Intrinsic::OfLane, value.ty(), [value.clone(), k.clone()]);
        let (mut block, moving) = match &told {
            Some((offset, counters)) => {
                let mut block = counters.iter().map(|(var, value)| Stmt::Assign(*var, of_lane(value))).collect();
                let moving = builder.define(&mut block, "moving", of_lane(offset));
                (block, moving)
            }
            None if decodes_once => (Block::new(), moving.clone()),
            None => {
                let last = &tile.k_space.total - if operand.is_along_k { operand.run } else { 1 };
                (decode(builder, &tile.k_space, (start + &k).least(last)), moving.clone())
            }
        };
        let offset = match (builder.load(fetch.offsets, [slot.clone()]), &fetch.last) {
            (fixed, None) => fixed + moving,
            (fixed, Some(last)) => (fixed.cast(Type::U32) + moving.cast(Type::U32)).least(last),
        };
        let mut element = Access { subscripts: vec![offset.cast(Type::I32)], ..fetch.load.access.clone() };
        element.site.checked = 0;
        let Some(fetched) = fetch.fetched else {
            let ends =
                [builder.address(operand.staged, operand.subscripts([buffer, &k, &place])), Expr::Address(element)];
            return [block, vec![Stmt::effect(Intrinsic::CopyAsync(operand.run), ends)]].concat();
        };
        if operand.run > 1 {
            let ends = [builder.address(fetched, [slot * operand.run]), Expr::Address(element)];
            return [block, vec![Stmt::effect(Intrinsic::LoadVector(operand.run), ends)]].concat();
        }
        let (mut value, side) = (Expr::Load(element), &tile.sides[operand.side]);
        if let Some(mask) = mask {
            block.extend(decode(builder, &side.space, side.clamped(place)));
            // Without `&&` there is no branch.
            let tests = mask.conjuncts().into_iter().map(|test| test.clone().cast(Type::I32));
            let holds = tests.fold(Expr::i32(1), |all, test| Expr::binary(BinaryOp::BitAnd, all, test));
            value = holds.differs(0).select(value, Expr::i32(0).cast(fetch.load.access.ty));
        }
        block.push(builder.store(fetched, [slot], value));
        block
    }));
    block
}

/// Replaces the fetched elements of an operand by the expression that the step needs of them.
fn prepare(builder: &mut Builder, tile: &Tile, operand: &Operand, fetch: &Fetch, [start, buffer]: [&Expr; 2]) -> Block {
    let prepared = tile.product.prepared.iter().find(|(access, _)| *access == fetch.load.access);
    let Some((_, value)) = prepared else { return Block::new() };
    let (side, other) = (&tile.sides[operand.side], &tile.sides[1 - operand.side]);
    let is_own = |test: &&Expr| other.space.loops.iter().all(|it| !test.mentions(it.counter));
    let is_used = Expr::all(tile.product.k_test.conjuncts().into_iter().filter(is_own).cloned());
    each_fetched(builder, tile, operand, &|builder, [slot, k, place]| {
        builder.unrolled("part", operand.run, |builder, part| {
            let [k, place] = if operand.is_along_k { [&k + &part, place] } else { [k, place + &part] };
            let register = match fetch.fetched {
                Some(fetched) => builder.load(fetched, [slot * operand.run + part]),
                None => builder.load(operand.staged, operand.subscripts([buffer, &k, &place])),
            };
            let mut block =
                [decode(builder, &side.space, side.clamped(place)), decode_k(builder, tile, start + k)].concat();
            // What no step uses may be any bits, and some make a division slow.
            let raw = is_used.clone().select(register.clone(), Expr::i32(1).cast(register.ty()));
            let (raw, mut write) = (builder.define(&mut block, "raw", raw), [Stmt::write(register, value.clone())]);
            relocate(&mut write, &|node| operand.is_loaded_by(node).then(|| raw.clone()));
            [block, write.into()].concat()
        })
    })
}

/// Moves what was fetched for the steps from `start` into a buffer.
pub fn share_operands(builder: &mut Builder, tile: &Tile, start: &Expr, buffer: &Expr) -> Block {
    let is_direct = |operand: &Operand| matches!(&operand.source, Source::Memory(it) if it.fetched.is_none());
    let mut block =
        Block::from_iter(tile.operands.iter().any(is_direct).then(|| Stmt::effect(Intrinsic::AwaitCopies, [])));
    for operand in &tile.operands {
        let Source::Memory(fetch) = &operand.source else { continue };
        block.extend(prepare(builder, tile, operand, fetch, [start, buffer]));
        let Fetch { load, fetched: Some(fetched), .. } = fetch else { continue };
        block.extend(each_fetched(builder, tile, operand, &|builder, [slot, k, place]| {
            let first = slot * operand.run;
            if operand.run > 1 && (operand.is_turned || !operand.is_along_k) {
                let to = builder.address(operand.staged, operand.subscripts([buffer, &k, &place]));
                return vec![Stmt::effect(
                    Intrinsic::StoreVector(operand.run),
                    [to, builder.address(*fetched, [first])],
                )];
            }
            builder.unrolled("part", operand.run, |builder, part| {
                let value = builder.load(*fetched, [first + &part]);
                vec![builder.store(operand.staged, operand.subscripts([buffer, &(k + part), &place]), value)]
            })
        }));
        let must_be_finite = tile.padding.iter().any(|it| it.must_be_finite.as_ref() == Some(&load.access));
        if let Some(flags) = tile.is_spoiled.filter(|_| must_be_finite) {
            let (probe, zero) =
                (builder.vars.scalar("zero_if_finite", load.access.ty), Expr::i32(0).cast(load.access.ty));
            block.push(Stmt::Assign(probe, zero.clone()));
            block.extend(each_fetched(builder, tile, operand, &|builder, [slot, ..]| {
                vec![Stmt::Assign(probe, builder.vars.read(probe) + builder.load(*fetched, [slot]) * &zero)]
            }));
            let flag = [builder.address(flags, [buffer.clone()]), Expr::i32(1)];
            let note = Stmt::effect(Intrinsic::Atomic(Combiner::Max), flag);
            block.extend(Stmt::when(builder.vars.read(probe).differs(zero), vec![note]));
        }
    }
    block
}

pub fn share_masks(builder: &mut Builder, tile: &Tile, start: &Expr, buffer: &Expr) -> Block {
    let mut block = Block::new();
    for operand in &tile.operands {
        let (Source::Mask { test, .. }, side) = (&operand.source, &tile.sides[operand.side]) else { continue };
        block.extend(each_fetched(builder, tile, operand, &|builder, [_, k, place]| {
            let counters = decode(builder, &side.space, side.clamped(place.clone()));
            let element = operand.subscripts([buffer, &k, &place]);
            let store = builder.store(operand.staged, element, test.clone().cast(Type::U8));
            [counters, decode_k(builder, tile, start + &k), vec![store]].concat()
        }));
    }
    block
}

pub fn read_operands(builder: &mut Builder, tile: &Tile, step: &Block, buffer: &Expr, k: &Expr) -> Block {
    let mut block = Block::new();
    for operand in tile.operands.iter().filter(|operand| operand.is_used_by(step)) {
        let side = &tile.sides[operand.side];
        let run = if operand.is_turned { 1 } else { side.run };
        for own in (0..side.per_thread).step_by(run as usize).map(Expr::i32) {
            let from = operand.subscripts([buffer, k, &side.place(&own)]);
            block.push(match run {
                1 => builder.store(operand.values, [own], builder.load(operand.staged, from)),
                run => Stmt::effect(
                    Intrinsic::LoadVector(run),
                    [builder.address(operand.values, [own]), builder.address(operand.staged, from)],
                ),
            });
        }
    }
    block
}

/// The register that holds an operand for one of the thread's iterations.
pub fn operand_value(builder: &Builder, tile: &Tile, node: &Expr, own: [&Expr; 2]) -> Option<Expr> {
    tile.operands.iter().find_map(|operand| {
        let value = || builder.load(operand.values, [own[operand.side].clone()]);
        match &operand.source {
            Source::Mask { flag, .. } if node == flag => Some(value().cast(Type::I32).differs(0)),
            _ => operand.is_loaded_by(node).then(value),
        }
    })
}

/// The expression with its operands read from shared memory, at a buffer, a k and a place.
pub fn as_staged(builder: &Builder, tile: &Tile, expr: &Expr, at: [&Expr; 3]) -> Expr {
    let mut expr = expr.clone();
    expr.rewrite(&mut |node| {
        if let Some(operand) = tile.operands.iter().find(|operand| operand.is_loaded_by(node)) {
            *node = builder.load(operand.staged, operand.subscripts(at));
        }
    });
    expr
}
