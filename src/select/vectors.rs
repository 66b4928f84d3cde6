//! Finds the accesses that several consecutive iterations can make as one of 16 bytes.

use super::layout::extent;
use crate::analysis::effects::{VarSet, changed, read_by};
use crate::analysis::poly::Poly;
use crate::gpu::evaluate;
use crate::ir::{BinaryOp, Expr, For, Intrinsic, Stmt, Storage, Type, Value, VarId, Variables, Visit};
use crate::nest::footprint::{Traffic, sure_traffic, traffic};
use std::collections::BTreeMap;

const VECTOR_BYTES: u32 = 16;
/// The most elements of one array that an iteration may own, as the channels of a pixel are.
const WIDEST_WINDOW: i128 = 4;

/// The adjacent elements of an array that belong to one iteration.
#[derive(Clone)]
pub struct Window {
    pub array: VarId,
    /// The offset of the first.
    pub first: Poly,
    pub width: i128,
    pub is_loaded: bool,
    pub is_stored: bool,
    /// Whether the band touches each element once, and reads another array again and again.
    pub is_streamed: bool,
}

#[derive(Clone)]
pub struct Vectors {
    /// How many consecutive iterations a thread runs.
    pub lanes: u32,
    /// Whether a vector may run on from one iteration of an outer loop into the next.
    pub is_dense: bool,
    pub windows: Vec<Window>,
    /// What the launcher must find to be true.
    pub condition: Expr,
    /// Whether every access that the innermost loop moves is in a window.
    pub is_complete: bool,
}

impl Window {
    /// Which of the window's elements the offset is.
    pub fn position(&self, array: VarId, offset: &Poly) -> Option<i128> {
        (offset.clone() - self.first.clone())
            .as_constant()
            .filter(|at| array == self.array && (0..self.width).contains(at))
    }

    /// The offset of the window in the band's first iteration.
    pub fn origin(&self, loops: &[For]) -> Poly {
        loops
            .iter()
            .fold(self.first.clone(), |offset, counted| offset.with_value(counted.counter, &Poly::of(&counted.start)))
    }
}

/// The conjunction of the conditions, with no test twice.
pub fn all_distinct<'a>(conditions: impl IntoIterator<Item = &'a Expr>) -> Expr {
    let mut distinct = Vec::new();
    for condition in conditions.into_iter().flat_map(Expr::conjuncts) {
        distinct.extend((!distinct.contains(condition)).then(|| condition.clone()));
    }
    Expr::all(distinct)
}

/// Whether each size has a remainder that suits the tests of alignment that read it alone.
fn can_hold(condition: &Expr) -> bool {
    let is_congruence = |test: &&Expr| {
        let is_polynomial = |part: &Expr| Poly::of(part).atoms().all(|atom| matches!(atom, Expr::Var(..)));
        matches!(test.operands().next(), Some(Expr::Binary(BinaryOp::Rem, value, _)) if is_polynomial(value))
    };
    let congruences: Vec<_> = condition.conjuncts().into_iter().filter(is_congruence).collect();
    let suits = |size: VarId, remainder: u32| {
        let leaf = |leaf: &Expr| (leaf.variable() == Some(size)).then(|| Value::int(leaf.ty(), remainder.into()));
        congruences.iter().all(|test| evaluate(test, &leaf).is_none_or(Value::is_true))
    };
    !condition.is_false() && read_by(condition).into_iter().all(|size| (0..VECTOR_BYTES).any(|it| suits(size, it)))
}

pub struct Vectorizer<'a> {
    pub loops: &'a [For],
    pub body: &'a [Stmt],
    pub vars: &'a Variables,
    /// Whether the launcher can evaluate an expression.
    pub is_on_host: &'a dyn Fn(&Expr) -> bool,
}

impl Vectorizer<'_> {
    pub fn plan(&self, is_dense: bool) -> Option<Vectors> {
        let (all, sure) = (traffic(self.body, self.vars), sure_traffic(self.body, self.vars));
        let mut candidates: Vec<(Window, Vec<Poly>, Expr)> = Vec::new();
        for member in &sure {
            if !candidates.iter().any(|(window, ..)| window.position(member.access.array, &member.offset).is_some())
                && let Some(window) = self.window(member, &all, &sure)
                && let Some((multiples, condition)) = self.requirements(&window, member, is_dense)
            {
                candidates.push((window, multiples, condition));
            }
        }
        let lanes = VECTOR_BYTES / candidates.iter().map(|(window, ..)| self.vars[window.array].ty.bytes()).max()?;
        let (mut windows, mut conditions) = (Vec::new(), Vec::new());
        for (window, multiples, condition) in candidates {
            if let Some(aligned) = self.alignment(&window, &multiples, lanes) {
                conditions.extend(aligned.into_iter().chain([condition]));
                windows.push(window);
            }
        }
        let innermost = self.loops.last()?;
        if !is_dense {
            conditions.push((extent(innermost).to_expr(Type::Size) % lanes).equals(0));
        }
        let condition = all_distinct(&conditions);
        let is_covered =
            |it: &Traffic| windows.iter().any(|window| window.position(it.access.array, &it.offset).is_some());
        let is_complete = all.iter().all(|it| is_covered(it) || !it.offset.mentions(innermost.counter));
        // Lanes that store scalars one after another would each fill a fraction of a sector.
        let scatters = all.iter().any(|it| it.is_store && !is_covered(it) && it.has_stride(innermost, 1));
        let is_possible = !windows.is_empty() && !scatters && can_hold(&condition) && (self.is_on_host)(&condition);
        is_possible.then_some(Vectors { lanes, is_dense, windows, condition, is_complete })
    }

    fn window(&self, member: &Traffic, all: &[Traffic], sure: &[Traffic]) -> Option<Window> {
        let array = member.access.array;
        let width =
            member.stride(self.loops.last()?)?.as_constant().filter(|width| (1..=WIDEST_WINDOW).contains(width))?;
        let varying = changed(self.body);
        let distance = |it: &Traffic| {
            (it.offset.clone() - member.offset.clone()).as_constant().filter(|_| it.access.array == array)
        };
        let lowest = sure.iter().filter_map(distance).filter(|distance| distance.abs() < width).min()?;
        let is_reread = |it: &Traffic| self.loops.iter().any(|counted| !it.offset.mentions(counted.counter));
        let is_large = |it: &Traffic| self.loops.last().is_some_and(|counted| it.offset.mentions(counted.counter));
        // What is seldom changed in place is likely to be read again by the next launch.
        let is_kept = varying.contains(&array) && !sure.iter().any(|it| it.is_store && it.access.array == array);
        let is_streamed = !is_kept && !is_reread(member) && all.iter().any(|it| is_reread(it) && is_large(it));
        let mut window = Window {
            array,
            first: member.offset.clone() + lowest,
            width,
            is_loaded: true,
            is_stored: varying.contains(&array),
            is_streamed,
        };
        let position =
            |it: &Traffic| window.position(it.access.array, &it.offset).filter(|_| it.access.site.checked == 0);
        let mut own = all.iter().filter(|it| it.access.array == array);
        let mut is_atomic = false;
        self.body.walk_exprs(&mut |node| is_atomic |= matches!(node, Expr::Address(it) if it.array == array));
        // Touching both ends proves that all of the window is inside the array.
        if window.first.reads(&|var| varying.contains(&var))
            || is_atomic
            || !(self.vars[array].is_parameter() || self.vars[array].storage == Storage::Scratch)
            || !sure.iter().any(|it| position(it) == Some(width - 1))
            || (window.is_stored && !own.clone().all(|it| position(it).is_some()))
        {
            return None;
        }
        let is_overwritten = (0..width).all(|at| sure.iter().any(|it| it.is_store && position(it) == Some(at)));
        // Storing what was loaded could undo a store to a field of another type.
        (is_overwritten || !window.is_stored || !self.vars.interleaved.contains(&array)).then_some(())?;
        window.is_loaded = !is_overwritten || own.any(|it| !it.is_store);
        Some(window)
    }

    /// The element counts that must be multiples of the vector's alignment, and what else must hold.
    fn requirements(&self, window: &Window, member: &Traffic, is_dense: bool) -> Option<(Vec<Poly>, Expr)> {
        let (innermost, outer) = self.loops.split_last()?;
        let mut multiples = vec![window.origin(self.loops)];
        let mut conditions = Vec::new();
        let mut packed = extent(innermost) * window.width;
        let lengths: VarSet =
            self.loops.iter().flat_map(|counted| read_by(&extent(counted).to_expr(Type::I64))).collect();
        for counted in outer.iter().rev() {
            let stride = member.stride(counted)?;
            let gap = stride.clone() - packed.clone();
            if !is_dense {
                multiples.push(stride);
            } else if !gap.is_zero() {
                // Only a stride that is an argument of its own is likely to turn out packed.
                stride.reads(&|var| !lengths.contains(&var)).then_some(())?;
                conditions.push(stride.to_expr(Type::Size).equals(packed.to_expr(Type::Size)));
            }
            packed = packed * extent(counted);
        }
        let condition = Expr::all(conditions);
        (self.is_on_host)(&condition).then_some((multiples, condition))
    }

    fn alignment(&self, window: &Window, multiples: &[Poly], lanes: u32) -> Option<Vec<Expr>> {
        let element = i128::from(self.vars[window.array].ty.bytes());
        let bytes = element * window.width * i128::from(lanes);
        let elements = (1 << bytes.trailing_zeros()).min(i128::from(VECTOR_BYTES)) / element;
        let address = Expr::call(Intrinsic::ArrayAddress(window.array), Type::Size, []);
        // Scratch memory is always aligned.
        let is_aligned = self.vars[window.array].is_parameter().then(|| (address % (elements * element)).equals(0));
        let mut conditions = Vec::from_iter(is_aligned);
        conditions.extend(are_multiples(multiples, elements, self.is_on_host));
        (!conditions.iter().any(Expr::is_false)).then_some(conditions)
    }
}

/// Conditions on the launcher's values under which the offsets are multiples of `elements`.
pub fn are_multiples(multiples: &[Poly], elements: i128, is_on_host: &dyn Fn(&Expr) -> bool) -> Vec<Expr> {
    let mut conditions = Vec::new();
    for multiple in multiples {
        // A factor that only the kernel knows leaves the rest of its term to be a multiple.
        let mut factors = BTreeMap::<Vec<Expr>, Poly>::new();
        for (monomial, value) in multiple.terms().filter(|(_, value)| value % elements != 0) {
            let (known, unknown) = monomial.iter().cloned().partition(|atom| is_on_host(atom));
            let factor = factors.entry(unknown).or_default();
            *factor = factor.clone() + Poly::term(known, value);
        }
        conditions.extend(factors.into_values().map(|factor| (factor.to_expr(Type::Size) % elements).equals(0)));
    }
    conditions
}
