//! Register streaming for stencils: each thread runs a few consecutive iterations of an outer loop, and loads what they share once.

use super::{Offer, Schedule, run};
use crate::analysis::effects::unsure_divisor;
use crate::analysis::poly::{Poly, trips};
use crate::codegen::inputs::offset_expr;
use crate::codegen::kernel::{Draft, launch};
use crate::codegen::outputs::{Outputs, Tiled};
use crate::codegen::{BLOCK, Builder, thread_index};
use crate::gpu::{Estimate, WARP};
use crate::ir::{Access, Block, Dim, Expr, For, Stmt, Type, Unroll, Variables, Visit, relocate};
use crate::nest::Band;
use crate::select::estimate::Estimator;
use crate::select::forms::{is_narrow, is_placeless, merged, unrolled};
use crate::select::interior::interior;
use crate::select::reuse::{Column, is_mostly_shared, stencil, transposed, windowed};
use crate::select::sizes::size_of;
use crate::select::{Setting, Suits, TUNING, is_light, mapped};

/// About how many loaded values a thread holds.
const REGISTERS: u32 = 24;

struct Streaming {
    band: Band,
    /// The loop of which each thread runs `steps` iterations.
    along: usize,
    steps: u32,
    columns: Vec<Column>,
    /// If there is one, the band's body is right only inside it.
    border: Option<Border>,
}

struct Border {
    /// For each loop, its width at either end.
    margins: Vec<i128>,
    body: Block,
}

fn divisions(body: &Block) -> usize {
    let mut count = 0;
    body.walk_exprs(&mut |node| count += usize::from(unsure_divisor(node).is_some()));
    count
}

pub fn offer(whole: &Band, setting: &Setting, vars: &mut Variables) -> Option<Offer> {
    (whole.earliest.is_none() && is_placeless(whole, vars)).then_some(())?;
    let narrow = merged(&unrolled(whole), Type::I32, vars);
    let (required, width) = (is_narrow(&narrow, setting), size_of(&narrow.loops[narrow.loops.len() - 1..]));
    (narrow.loops.len() > 1 && !(is_light(&narrow.body) && transposed(&narrow, vars).is_some())).then_some(())?;
    let mut band = if is_light(&narrow.body) { narrow } else { windowed(&narrow)? };
    let border =
        interior(&band).map(|it| Border { margins: it.margins, body: std::mem::replace(&mut band.body, it.body) });
    let (along, columns) = match stencil(&band, vars) {
        Some(found) if border.is_some() || is_light(&band.body) || is_mostly_shared(&found.1) => found,
        // Wrapping round costs a division, which is worth sparing even where no load is shared.
        _ if border.as_ref().is_some_and(|it| divisions(&it.body) > divisions(&band.body)) => {
            (band.loops.len() - 2, Vec::new())
        }
        _ => return None,
    };
    let words: u32 =
        columns.iter().filter(|column| column.moves).map(|column| column.loads[0].0.bytes().div_ceil(4)).sum();
    // Where most loads are shared, a longer run saves more of them than its registers cost.
    let (registers, fewest) = match is_mostly_shared(&columns) {
        true => (2 * REGISTERS, 4),
        // The blocks of a reduction drift apart, so the rows that they share leave the cache.
        false if !band.carried.is_empty() && words <= REGISTERS / 2 => (REGISTERS, 4),
        false => (REGISTERS, 2),
    };
    let steps = 1 << (registers / words.max(1)).clamp(fewest, 8).ilog2();
    let steps = setting.options.work.unwrap_or(if columns.is_empty() && !is_light(&band.body) { 1 } else { steps });
    let plain = Estimator::new(whole, setting, vars).thread_each();
    // The iterations of a thread also share what they compute from the same loads.
    let shared = if is_mostly_shared(&columns) && !columns.is_empty() { 2 } else { 1 };
    let estimate = Estimate { cache: Expr::size(0), arithmetic: &plain.arithmetic / shared, ..plain };
    let offer = Offer::new(
        "stream",
        estimate,
        run(Streaming { band, along, steps, columns, border }),
        mapped(&whole.loops, "x"),
    );
    Some(Offer { required, suits: Suits::If(width.at_least(TUNING.streaming_width)), ..offer })
}

impl Schedule for Streaming {
    fn describe(&self, vars: &Variables) -> String {
        let along = &vars[self.band.loops[self.along].counter].name;
        let border = if self.border.is_some() { "; only the border tests its place" } else { "" };
        format!("each thread runs {} iterations of {along}, and loads what they share once{border}", self.steps)
    }

    fn build(&self, builder: &mut Builder, outputs: &Outputs) {
        streaming_kernel(builder, self, outputs);
    }
}

fn streaming_kernel(builder: &mut Builder, schedule: &Streaming, outputs: &Outputs) {
    let &Streaming { ref band, along, steps, ref columns, ref border } = schedule;
    let last = band.loops.len() - 1;
    let beside = (0..last).rev().find(|&at| at > along);
    let [width, height, _] = builder
        .setting
        .options
        .block
        .filter(|_| band.carried.is_empty())
        .unwrap_or(if beside.is_some() { [64, BLOCK / 64, 1] } else { [BLOCK / 2, 1, 1] });
    let height = if beside.is_some() { height } else { 1 };
    // Starting the lanes where a row starts keeps their accesses on the boundaries of sectors.
    let innermost = &band.loops[last];
    let is_plain = innermost.step.as_int() == Some(1) && !innermost.descending;
    let skipped = innermost.start.as_int().filter(|start| is_plain && (0..8).contains(start)).unwrap_or(0);

    let (mut tiles, mut place, mut exists) = (Vec::<For>::new(), Block::new(), Vec::new());
    let mut is_interior = Vec::new();
    let margin = |at: usize| border.as_ref().map_or(0, |it| it.margins[at]);
    let mut streamed = (Expr::i32(0), Expr::i32(0));
    for (at, counted) in band.loops.iter().enumerate() {
        let (size, inside, skipped) = match at {
            _ if at == last => (width, thread_index(Dim::X) - skipped, skipped),
            _ if at == along => (steps, Expr::i32(0), 0),
            _ if Some(at) == beside => (height, thread_index(Dim::Y), 0),
            _ => {
                let moved = counted.counter_value().widened() - counted.start.widened();
                let tests =
                    || [moved.clone().at_least(margin(at)), (&moved + margin(at)).below(trips(counted, Type::I64))];
                is_interior.extend((margin(at) > 0).then(tests).into_iter().flatten());
                tiles.push(counted.clone());
                continue;
            }
        };
        let (name, count) = (builder.vars[counted.counter].name.clone(), size_of(&band.loops[at..=at]));
        tiles.push(builder.counting(&format!("{name}_tile"), &(&count + skipped).div_ceil(size), Type::I32));
        let step = builder.define(&mut place, &format!("{name}_step"), tiles[at].counter_value() * size + inside);
        let count = builder.argument(&format!("{name}_count"), &count, Type::I32);
        if margin(at) > 0 || at == along {
            // A warp takes one path, since it would otherwise take both.
            let (first, length) = match at {
                _ if at == last && width >= WARP => (&step - thread_index(Dim::X) % WARP, WARP),
                _ => (step.clone(), if at == along { steps } else { 1 }),
            };
            is_interior.extend((margin(at) > 0).then(|| first.clone().at_least(margin(at))));
            is_interior.push((first + (i128::from(length) + margin(at))).at_most(&count));
        }
        place.push(Stmt::Assign(counted.counter, counted.counter_after(step.clone())));
        if at == along {
            streamed = (step.clone(), builder.define(&mut place, "left", count - step));
        } else {
            exists.extend([if skipped > 0 { step.clone().at_least(0) } else { Expr::bool(true) }, step.below(count)]);
        }
    }
    let tiled = Tiled::new(builder, band, outputs);
    let iteration = tiled.iteration(builder, band, band.body.clone());
    let main = match border {
        None => stream(builder, iteration, &band.loops[along], columns, steps, streamed),
        Some(border) => {
            let inside =
                stream(builder, iteration, &band.loops[along], columns, steps, (streamed.0.clone(), Expr::i32(steps)));
            let (iteration, (first, left)) = (tiled.iteration(builder, band, border.body.clone()), streamed);
            let outside =
                builder.repeat("ahead", [Expr::i32(0), left.least(steps), Expr::i32(1)], Unroll::By(1), |_, ahead| {
                    [
                        vec![Stmt::Assign(band.loops[along].counter, band.loops[along].counter_after(first + ahead))],
                        iteration,
                    ]
                    .concat()
                });
            vec![Stmt::If(Expr::all(is_interior), inside, outside)]
        }
    };
    let each_tile = [place, Stmt::when(Expr::all(exists), main)].concat();
    let (body, blocks) = tiled.over(builder, &tiles, width * height, each_tile);
    let mut draft = Draft::new("stream", schedule.describe(&builder.vars) + ".", body, blocks, width * height);
    (draft.index, draft.block) = (Type::I32, [width, height, 1].map(Expr::size));
    draft.busy_threads = size_of(&band.loops).div_ceil(steps).least(&draft.busy_threads);
    launch(builder, draft);
}

/// Runs up to `steps` iterations from number `first`, of which `left` exist.
fn stream(
    builder: &mut Builder,
    mut body: Block,
    counted: &For,
    columns: &[Column],
    steps: u32,
    (first, left): (Expr, Expr),
) -> Block {
    let (mut block, mut homes, is_full) = (Block::new(), Vec::new(), left.as_int() == Some(steps.into()));
    for column in columns {
        let (lowest, _) = &column.loads[0];
        if !column.moves {
            let (name, place) =
                (format!("{}_own", builder.vars[lowest.access.array].name), Expr::Load(lowest.access.clone()));
            let value = builder.define(&mut block, &name, place.clone());
            relocate(&mut body, &|node| (*node == place).then(|| value.clone()));
            continue;
        }
        let length = steps + column.loads[column.loads.len() - 1].1 as u32;
        let registers = builder.registers(
            &format!("{}_column", builder.vars[lowest.access.array].name),
            lowest.access.ty,
            &[length],
        );
        let stride = lowest.stride(counted).unwrap_or_else(Poly::default);
        let (start, stride) = (offset_expr(&lowest.offset, Type::I32), offset_expr(&stride, Type::I32));
        block.extend(builder.unrolled("ahead", length, |builder, ahead| {
            let element = Access { subscripts: vec![start + &ahead * stride], ..lowest.access.clone() };
            // What lies between two elements that are read is inside the array too.
            let is_read = if is_full { Expr::bool(true) } else { ahead.clone().below(&left + (length - steps)) };
            Stmt::when(is_read, vec![builder.store(registers, [ahead], Expr::Load(element))])
        }));
        homes.extend(column.loads.iter().map(|(load, lead)| (Expr::Load(load.access.clone()), registers, *lead)));
    }
    block.extend(builder.unrolled("ahead", steps, |builder, ahead| {
        relocate(&mut body, &|node| {
            homes.iter().find(|(load, ..)| load == node).map(|(_, home, lead)| builder.load(*home, [&ahead + *lead]))
        });
        body.insert(0, Stmt::Assign(counted.counter, counted.counter_after(first + &ahead)));
        Stmt::when(if is_full { Expr::bool(true) } else { ahead.below(left) }, body)
    }));
    block
}
