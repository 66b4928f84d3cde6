//! Gives each iteration its own copy of a local array that it writes before it reads.

use super::Assumption;
use crate::analysis::context::Context;
use crate::analysis::effects::{changed, escapes, may_fault, mentioned, read};
use crate::analysis::poly::Poly;
use crate::analysis::survey::survey;
use crate::ir::{Block, Expr, For, Stmt, Type, VarId, Variables, Visit, rename};

/// Returns whether it found any. Given `hopes`, it may add that the loops which fill an array are not empty.
pub fn privatize_arrays(
    block: &mut Block,
    context: &Context,
    vars: &mut Variables,
    mut hopes: Option<&mut Vec<Assumption>>,
) -> bool {
    let (mut here, mut found) = (context.clone(), false);
    for at in 0..block.len() {
        if let Stmt::Declare(array) = block[at]
            && vars[array].is_array()
        {
            let later = &mut block[at + 1..];
            found |= match &mut hopes {
                None => sink(later, array, &here, vars),
                Some(hopes) => when_filled(later, array, &here).is_some_and(|hope| {
                    let is_sunk = sink(later, array, &here.assuming(&hope.condition), vars);
                    hopes.extend(is_sunk.then_some(hope));
                    is_sunk
                }),
            };
        }
        for (inside, inner) in here.in_blocks(&block[at]).iter().zip(block[at].blocks_mut()) {
            found |= privatize_arrays(inner, inside, vars, hopes.as_deref_mut());
        }
        here.pass(&block[at]);
    }
    found
}

/// That the loops which fill the array run, if a loop around them copies a fixed element, as to a periodic border.
fn when_filled(stmts: &[Stmt], array: VarId, context: &Context) -> Option<Assumption> {
    let fills = |stmt: &Stmt| stmt.loop_depth() == 1 && changed(stmt.stmts()).contains(&array);
    let reads_fixed = |stmt: &Stmt| !stmt.any(&Stmt::is_loop) && read(stmt.stmts()).contains(&array);
    let (mut tests, mut source) = (Vec::new(), None);
    stmts.walk(&mut |stmt| {
        let Stmt::For(outer) = stmt else { return };
        for inner in outer.body.iter().filter(|it| outer.body.iter().any(reads_fixed) && fills(it)) {
            let Stmt::For(inner) = inner else { continue };
            let test =
                Some(inner.is_entered()).filter(|it| context.is_given(it) && !may_fault(it) && !context.proves(it));
            source = source.or(outer.source);
            tests.extend(test);
        }
    });
    let meaning = "each iteration must fill its scratch array";
    (!tests.is_empty()).then(|| Assumption { source, condition: Expr::all(tests), meaning, is_vital: false })
}

/// Declares the array anew in each loop that uses it, if no value passes between any of their iterations.
fn sink(stmts: &mut [Stmt], array: VarId, context: &Context, vars: &mut Variables) -> bool {
    let uses = |stmt: &Stmt| mentioned(stmt.stmts()).contains(&array);
    let mut here = context.clone();
    let mut filled = None;
    for stmt in stmts.iter() {
        match stmt {
            _ if !uses(stmt) => {}
            Stmt::For(counted) if !counted.header_reads(&|var| var == array) => {
                let inside = here.inside(counted);
                let is_fresh = |part: &Region| is_written_first(&counted.body, (array, part), &inside, Vec::new());
                if !is_written_before_read(&counted.body, array, &inside, vars)
                    && !filled.get_or_insert_with(|| filled_part(stmts, array, context)).as_ref().is_some_and(is_fresh)
                {
                    return false;
                }
            }
            _ => return false,
        }
        here.pass(stmt);
    }
    let is_used = stmts.iter().any(uses);
    for stmt in stmts.iter_mut().filter(|stmt| uses(stmt)) {
        let own = vars.add(vars[array].clone());
        for body in stmt.blocks_mut() {
            rename(body, &|var| if var == array { own } else { var });
            body.insert(0, Stmt::Declare(own));
        }
    }
    is_used
}

/// Whether the statements read only elements that they have written.
pub fn is_written_before_read(block: &[Stmt], array: VarId, context: &Context, vars: &Variables) -> bool {
    let whole = vars[array].extents.iter().map(|extent| [Poly::default(), Poly::of(extent) - 1]).collect();
    is_written_first(block, (array, &whole), context, Vec::new())
}

/// A part of a new array that one loop fills, and outside which nothing is ever stored, so that nothing may be read.
fn filled_part(life: &[Stmt], array: VarId, context: &Context) -> Option<Region> {
    let mut parts = Vec::new();
    life.walk(&mut |stmt| parts.extend(surely_written(stmt, array).into_iter().filter(|_| stmt.is_loop())));
    parts.retain(|part| part.iter().flatten().all(|end| end.atoms().all(|atom| context.is_given(atom))));
    let accesses = survey(life, context, &|access| access.array == array);
    parts.into_iter().find(|part| {
        accesses.iter().filter(|it| it.is_write).all(|store| {
            let is_within = |([first, last], subscript): (&[Poly; 2], &Expr)| {
                store.context.is_inside(&(Poly::of(subscript) - first.clone()), &(last.clone() - first.clone() + 1))
            };
            part.iter().zip(&store.access.subscripts).all(is_within)
        })
    })
}

/// For each dimension, the first and the last subscript.
type Region = Vec<[Poly; 2]>;

/// `readable` is the part of the array that may be read at all.
fn is_written_first(
    block: &[Stmt],
    (array, readable): (VarId, &Region),
    context: &Context,
    mut written: Vec<Region>,
) -> bool {
    let mut context = context.clone();
    for stmt in block {
        let changed = changed(stmt.stmts());
        written.retain(|region| !region.iter().flatten().any(|end| end.reads(&|var| changed.contains(&var))));
        let mut own = stmt.clone();
        own.blocks_mut().for_each(Vec::clear);
        let here = if let Stmt::While { body, .. } = stmt { context.repeating(body) } else { context.clone() };
        let reads = survey(own.stmts(), &here, &|access| access.array == array).into_iter().filter(|it| !it.is_write);
        let covers = |region: &Region, subscripts: &[Expr]| {
            let along = |(([first, last], subscript), [low, high]): ((&[Poly; 2], &Expr), &[Poly; 2])| {
                let spans = |low: Poly, high: Poly| {
                    Expr::all([low - first.clone(), last.clone() - high].map(|side| side.not_negative(Type::I64)))
                };
                // Whatever picks the element, it picks none that is unreadable.
                spans(low.clone(), high.clone()).or(spans(Poly::of(subscript), Poly::of(subscript)))
            };
            Expr::all(region.iter().zip(subscripts).zip(readable).map(along))
        };
        let mut reads =
            reads.map(|at| (Expr::any_of(written.iter().map(|it| covers(it, &at.access.subscripts))), at.context));
        // A recurrence reads what the earlier iterations of its own loop have written.
        let so_far = match stmt {
            Stmt::For(counted) if changed.contains(&array) => {
                let earlier = For { limit: counted.counter_value(), inclusive: false, ..(**counted).clone() };
                surely_written(&earlier.into(), array)
            }
            _ => Vec::new(),
        };
        let mut inner = context.in_blocks(stmt).into_iter().zip(stmt.blocks());
        if !reads.all(|(is_covered, context)| context.proves(&is_covered))
            || !inner.all(|(inside, block)| {
                is_written_first(block, (array, readable), &inside, [&written[..], &so_far].concat())
            })
        {
            return false;
        }
        written.extend(surely_written(stmt, array));
        context.pass(stmt);
    }
    true
}

fn surely_written(stmt: &Stmt, array: VarId) -> Vec<Region> {
    match stmt {
        Stmt::Store(access, _) if access.array == array && !access.subscripts.iter().any(|it| it.mentions(array)) => {
            vec![access.subscripts.iter().map(|subscript| [Poly::of(subscript), Poly::of(subscript)]).collect()]
        }
        Stmt::If(_, then, otherwise) if escapes(stmt.stmts()).is_empty() => {
            let [then, otherwise] = [then, otherwise].map(|branch| written_by_all(branch, array));
            then.into_iter().filter(|region| otherwise.contains(region)).collect()
        }
        Stmt::For(counted) if counted.step.as_int() == Some(1) && escapes(&counted.body).is_empty() => {
            let first = Poly::of(&counted.start);
            let last = first.clone() + (Poly::span(counted) - 1) * counted.direction();
            let ends = if counted.descending { [last, first] } else { [first, last] };
            let swept = |mut region: Region| {
                let mut moving =
                    region.iter_mut().filter(|range| range.iter().any(|end| end.mentions(counted.counter)));
                let range = moving.next().filter(|range| range[0] == range[1])?;
                let (sign, rest) = range[0].linear_in(&counted.counter_value())?;
                let sign = sign.as_constant().filter(|sign| sign.abs() == 1 && moving.next().is_none())?;
                *range = ends.clone().map(|end| end * sign + rest.clone());
                if sign < 0 {
                    range.reverse();
                }
                Some(region)
            };
            written_by_all(&counted.body, array).into_iter().filter_map(swept).collect()
        }
        _ => Vec::new(),
    }
}

fn written_by_all(block: &Block, array: VarId) -> Vec<Region> {
    let changed = changed(block);
    let is_fixed = |region: &Region| !region.iter().flatten().any(|end| end.reads(&|var| changed.contains(&var)));
    block.iter().flat_map(|stmt| surely_written(stmt, array)).filter(is_fixed).collect()
}
