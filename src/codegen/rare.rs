//! Counting in a search for equalities, which seldom finds one.
//!
//! A thread first asks whether there is any match at all. That needs no order, so it tests a strip of values of one
//! counter side by side, and whatever does not depend on that counter is computed once for the strip.

use crate::analysis::carried::counting_part;
use crate::analysis::effects::may_fault;
use crate::analysis::poly::{constant_trips, trips};
use crate::analysis::update::Update;
use crate::ir::{BinaryOp, Block, Expr, For, MathFn, Stmt, Type, UnaryOp, Unroll, VarId, Variables, Visit};
use crate::nest::Band;
use std::collections::BTreeMap;

const STRIP: i32 = 4;
/// How many scalars in a row a test is followed through.
const MOST_NAMES: u32 = 4;

fn is_update(stmt: &Stmt, band: &Band) -> bool {
    band.carried.scans.iter().any(|scan| stmt.target() == Some(scan.var))
}

fn seldom_counts(body: &[Stmt], band: &Band) -> bool {
    let mut values = BTreeMap::new();
    body.walk(&mut |stmt| match stmt {
        Stmt::Assign(var, value) if !is_update(stmt, band) => _ = values.entry(*var).or_insert(value),
        _ => {}
    });
    let is_rare = |stmt: &Stmt| match stmt {
        Stmt::If(test, then, otherwise) => [(true, then), (false, otherwise)].iter().any(|(outcome, side)| {
            side.any(&|it| is_update(it, band)) && is_seldom(test, *outcome, &values, MOST_NAMES)
        }),
        Stmt::Assign(..) if is_update(stmt, band) => {
            Update::of(stmt).is_some_and(|it| is_seldom(&it.operand, true, &values, MOST_NAMES))
        }
        _ => false,
    };
    body.any(&|stmt| stmt.is_loop() && stmt.any(&is_rare))
}

/// Whether the test has this outcome only where two values are equal or close, however it says so.
fn is_seldom(test: &Expr, outcome: bool, values: &BTreeMap<VarId, &Expr>, names: u32) -> bool {
    use BinaryOp::*;
    let is_so = |part: &Expr, outcome| is_seldom(part, outcome, values, names);
    let meaning =
        |it: &Expr| it.uncast().variable().and_then(|var| values.get(&var).copied()).unwrap_or(it).uncast().clone();
    // Which side of a comparison is the smaller one, and which the larger.
    let sides = |part: &Expr| match part {
        Expr::Binary(op @ (Lt | Le | Gt | Ge), a, b) => {
            Some(if matches!(op, Lt | Le) == outcome { [a, b] } else { [b, a] }.map(|it| meaning(it)))
        }
        _ => None,
    };
    match test.uncast() {
        Expr::Var(var, _) => names > 0 && values.get(var).is_some_and(|it| is_seldom(it, outcome, values, names - 1)),
        Expr::Unary(UnaryOp::Not, inner) => is_so(inner, !outcome),
        Expr::Binary(op @ (And | Or | BitAnd | BitOr), a, b) if matches!(op, And | BitAnd) == outcome => {
            let is_window =
                |([low, inner], [same, high]): ([Expr; 2], [Expr; 2])| inner == same && is_close(&low, &high);
            let mut pairs = [sides(a).zip(sides(b)), sides(b).zip(sides(a))].into_iter().flatten();
            is_so(a, outcome) || is_so(b, outcome) || pairs.any(is_window)
        }
        Expr::Binary(And | Or | BitAnd | BitOr, a, b) => is_so(a, outcome) && is_so(b, outcome),
        Expr::Binary(op @ (Eq | Ne), a, b) => match meaning(a) {
            value if value.ty() == Type::Bool => {
                b.as_int().is_some_and(|it| is_so(a, (it != 0) == ((*op == Eq) == outcome)))
            }
            // A remainder or a few bits are equal to a given value often.
            Expr::Binary(Rem | BitAnd, ..) => false,
            value => value.ty().bytes() >= 4 && (*op == Eq) == outcome,
        },
        other => {
            matches!(sides(other), Some([Expr::Math(MathFn::Abs | MathFn::Fabs, _, gap), _]) if matches!(meaning(&gap[0]), Expr::Binary(Sub, ..)))
        }
    }
}

/// Whether two bounds are one value, less and plus some margin.
fn is_close(low: &Expr, high: &Expr) -> bool {
    let centre = |bound: &Expr| match bound {
        Expr::Binary(BinaryOp::Add | BinaryOp::Sub, centre, _) => Expr::clone(centre),
        _ => bound.clone(),
    };
    centre(low) == centre(high) || -low.clone() == *high || *low == -high.clone()
}

/// The band with a strip of its innermost loop left to each thread, if testing past that loop's end is harmless.
pub fn in_strips(band: &Band, vars: &mut Variables) -> Option<Band> {
    let counting = counting_part(&band.body, &band.carried.scans, vars)?;
    let is_harmless = !counting.any(&|stmt| stmt.exprs().any(|expr| expr.has_load() || may_fault(expr)));
    let (counted, outer) = band.loops.split_last().filter(|_| is_harmless && seldom_counts(&counting, band))?;
    let (ty, name) = (Some(counted.start.ty()).filter(|&ty| ty != Type::U64)?, vars[counted.counter].name.clone());
    let [strip, lane] = ["strip", "lane"].map(|role| vars.scalar(format!("{name}_{role}"), ty));
    let (zero, count) = (Expr::int(ty, 0), trips(counted, Type::I64));
    let step = vars.read(strip) * STRIP + vars.read(lane);
    let mut body =
        vec![Stmt::Declare(counted.counter), Stmt::Assign(counted.counter, counted.counter_after(step.clone()))];
    body.extend(Stmt::when(step.cast(Type::I64).below(&count), band.body.clone()));
    let body = vec![Stmt::counted(lane, [zero.clone(), Expr::i32(STRIP), Expr::i32(1)], Unroll::By(1), body)];
    let (limit, step) = (count.div_ceil(STRIP), Expr::i32(1));
    let strips =
        For { counter: strip, start: zero, limit, step, descending: false, inclusive: false, ..counted.header() };
    Some(Band { loops: [outer, &[strips]].concat(), body, ..band.clone() })
}

/// The part of an iteration that updates the running values.
pub struct Counting {
    /// Where they seldom change, a flag and the statements that set it if they do.
    pub question: Option<(Expr, Block)>,
    pub updates: Block,
}

impl Counting {
    pub fn of(body: &Block, band: &Band, vars: &mut Variables) -> Self {
        let Some(updates) = counting_part(body, &band.carried.plain_scans(), vars) else {
            unreachable!("the verdict found this part")
        };
        let question = seldom_counts(&updates, band).then(|| {
            let (any, mut asking) = (vars.scalar("any", Type::Bool), side_by_side(&updates).unwrap_or(updates.clone()));
            asking.rewrite(&mut |stmt| {
                if is_update(stmt, band) {
                    *stmt = Stmt::Assign(any, Expr::bool(true));
                }
            });
            (vars.read(any), asking)
        });
        Self { question, updates }
    }

    pub fn in_one_thread(self) -> Block {
        let Some((any, asking)) = self.question else { return self.updates };
        [vec![Stmt::write(any.clone(), Expr::bool(false))], asking, Stmt::when(any, self.updates)].concat()
    }
}

/// A strip's loop moved inside the loop that it encloses, without the test for the end of the last strip.
fn side_by_side(counting: &Block) -> Option<Block> {
    let [Stmt::For(strip)] = &counting[..] else { return None };
    let (Stmt::If(_, inside, _), setting) = strip.body.split_last()? else { return None };
    let [Stmt::For(inner)] = &inside[..] else { return None };
    let is_strip = strip.source.is_none() && constant_trips(strip) == Some(STRIP.into());
    let lanes = For { unroll: Unroll::Full, ..strip.around([setting, &inner.body].concat()) };
    is_strip.then(|| vec![For { unroll: Unroll::By(4), ..inner.around(vec![lanes.into()]) }.into()])
}
