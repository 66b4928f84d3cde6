//! Gives each iteration of a batch its own copy of the local tables that a loop refills, so that one wavefront fills all.

use super::claims::filled;
use super::{Enabler, Freedom, Place};
use crate::analysis::context::Context;
use crate::analysis::dependence::{Dependences, Order};
use crate::analysis::effects::{VarSet, changed, changed_outside, escapes, mentioned};
use crate::analysis::poly::{Poly, trips};
use crate::analysis::survey::{Occurrence, survey};
use crate::ir::{Access, Block, Expr, For, Site, Stmt, Type, VarId, Variable, Visit, relocate};
use crate::nest::footprint::is_spilled;
use crate::schedule::skew::{Form, Skewer};
use std::collections::BTreeMap;

/// What the copies may take together, unless one iteration needs more.
const BATCH_BYTES: i32 = 64 << 20;

/// `earlier` and `later` are the statements around the loop in its block.
pub fn in_batches(
    enabler: &mut Enabler,
    counted: &For,
    [earlier, later]: [&[Stmt]; 2],
    place: &Place,
) -> Option<Block> {
    let declared = |stmts: &[Stmt]| -> VarSet { stmts.iter().filter_map(Stmt::declares).collect() };
    let has_nest = counted.body.iter().any(|stmt| stmt.blocks().any(|it| it.any(&Stmt::is_loop)));
    (has_nest && !place.is_spread && counted.start.ty() != Type::U64).then_some(())?;
    let (context, count, own) = (&place.context, trips(counted, Type::I64), declared(&counted.body));
    let is_table = |var: &VarId| enabler.vars[*var].is_array() && is_spilled(&enabler.vars[*var]);
    let shared: VarSet = (&declared(earlier) & &changed_outside(&counted.body)).into_iter().filter(is_table).collect();
    let arrays: VarSet = own.iter().copied().filter(is_table).chain(shared.iter().copied()).collect();
    let extents = || arrays.iter().flat_map(|&array| &enabler.vars[array].extents);
    (!arrays.is_empty() && extents().chain([&count]).all(|it| context.is_given(it))).then_some(())?;
    (escapes(&counted.body).is_empty() && mentioned(later).is_disjoint(&shared)).then_some(())?;

    let (inside, mut skewer) =
        (context.inside(counted), Skewer { vars: enabler.vars, strict_fp: enabler.options.strict_fp });
    let is_wavefront = |stmt: &Stmt| {
        let Stmt::For(nest) = stmt else { return false };
        let found =
            (!changed(&nest.body).is_disjoint(&arrays)).then(|| skewer.skewed(nest, &inside, context.loops.len()));
        found.flatten().is_some_and(|it| {
            matches!(it.form, Form::Tiles(_, is_better) if is_better.is_true()) && it.carried.is_empty()
        })
    };
    // A scalar that passed from one side of the table to the other would keep the table from having the loop to itself.
    let (front, back) = counted.body.split_at(counted.body.iter().position(is_wavefront)?);
    (&(&declared(front) - &arrays) & &mentioned(&back[1..])).is_empty().then_some(())?;
    shared.iter().all(|&array| is_refilled(counted, array, context)).then_some(())?;

    let vars = &mut *enabler.vars;
    let bytes = |array: &VarId| {
        Expr::product(Type::I64, vars[*array].extents.iter().map(|it| it.widened().greatest(1)))
            * vars[*array].ty.bytes()
    };
    let size =
        (Expr::int(Type::I64, BATCH_BYTES) / arrays.iter().map(bytes).reduce(|a, b| a + b)?).least(&count).greatest(1);
    let [first, slot] =
        ["first", "slot"].map(|role| vars.scalar(format!("{}_{role}", vars[counted.counter].name), Type::I64));
    let (mut block, mut copies) = (Block::new(), BTreeMap::new());
    for &array in &arrays {
        let extents = [size.clone()].into_iter().chain(vars[array].extents.clone()).collect();
        let all = vars.add(Variable { extents, ..vars[array].clone() });
        block.push(Stmt::Declare(all));
        if earlier.iter().any(|it| !matches!(it, Stmt::Declare(_)) && mentioned(it.stmts()).contains(&array)) {
            block.extend(filled(all, &|place, vars| Expr::Load(vars.element(array, place[1..].to_vec())), vars));
        }
        copies.insert(array, all);
    }
    let mut body = counted.body.clone();
    body.retain(|stmt| !matches!(stmt, Stmt::Declare(var) if arrays.contains(var)));
    relocate(&mut body, &|node| {
        let Expr::Load(access) = node else { return None };
        let (array, site) = (*copies.get(&access.array)?, Site { checked: access.site.checked << 1, ..access.site });
        let subscripts = [vars.read(slot)].into_iter().chain(access.subscripts.clone()).collect();
        Some(Expr::Load(Access { array, subscripts, site, ty: access.ty }))
    });
    let moved =
        (Poly::of(&vars.read(first)) + Poly::of(&vars.read(slot))) * Poly::of(&counted.step) * counted.direction();
    let value = (Poly::of(&counted.start) + moved).to_expr(Type::I64).fitting(counted.start.ty());
    body.rewrite_exprs(&mut |node| {
        if *node == counted.counter_value() {
            *node = value.clone();
        }
    });
    let (zero, limit) = (Expr::int(Type::I64, 0), (&count - vars.read(first)).least(&size));
    let batch = For {
        counter: slot,
        start: zero.clone(),
        limit,
        step: Expr::i32(1),
        descending: false,
        inclusive: false,
        ..counted.around(body)
    };
    let batches = For {
        source: None,
        counter: first,
        start: zero,
        limit: count,
        step: size,
        ..batch.around(vec![batch.clone().into()])
    };
    (enabler.proposed(&batch, &context.inside(&batches)) == Freedom::Free).then_some(())?;
    enabler.remark(counted, "each iteration of a batch has its own copy of the tables");
    block.push(batches.into());
    Some(block)
}

/// Whether all iterations store to the same elements, and none reads an element that it has yet to store to.
fn is_refilled(counted: &For, array: VarId, outside: &Context) -> bool {
    let (inside, varying) = (outside.inside(counted), changed(&[counted.clone().into()]));
    let is_alike = |store: &Occurrence| {
        let loops = &store.context.loops[inside.loops.len()..];
        let differs = |var| varying.contains(&var) && loops.iter().all(|it| it.counter != var);
        let conditions = store.context.conditions.iter().map(|it| &**it);
        store.context.is_exact
            && !loops.iter().any(|it| it.header_reads(&differs))
            && !conditions.chain(&store.access.subscripts).any(|it| it.reads(&differs))
    };
    let found = survey(&counted.body, &inside, &|it| it.array == array);
    found.iter().filter(|it| it.is_write).all(is_alike) && stores_first(counted, array, outside, true)
}

/// Whether no store follows a load of its element, within an iteration of the outermost loop.
fn stores_first(counted: &For, array: VarId, outside: &Context, is_outermost: bool) -> bool {
    let (inside, dependences) = (outside.inside(counted), Dependences::new(counted, outside));
    let are_apart =
        |store, load, order| dependences.separate(store, load, order).is_some_and(|guards| guards.is_empty());
    let parts: Vec<_> =
        counted.body.iter().map(|stmt| survey(stmt.stmts(), &inside, &|it| it.array == array)).collect();
    let all = || parts.iter().enumerate().flat_map(|(at, part)| part.iter().map(move |it| (at, it))).enumerate();
    let is_ordered = all().filter(|(_, (_, it))| it.is_write).all(|(later, (part, store))| {
        all().filter(|(_, (_, it))| !it.is_write).all(|(earlier, (other, load))| {
            let is_inner = part == other && counted.body[part].is_loop();
            (is_outermost || are_apart(store, load, Order::SecondIsEarlier))
                && (earlier > later || is_inner || are_apart(store, load, Order::Same))
        })
    });
    is_ordered
        && counted.body.iter().zip(&parts).all(|(stmt, part)| match stmt {
            _ if part.iter().all(|it| it.is_write) || part.iter().all(|it| !it.is_write) => true,
            Stmt::For(inner) => stores_first(inner, array, &inside, false),
            _ => !stmt.any(&Stmt::is_loop),
        })
}
