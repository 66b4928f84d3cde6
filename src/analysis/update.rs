//! Recognizes the statements that combine a value into a scalar or an element.

use super::algebra::{Affine, is_one};
use super::effects::{changed, may_fault};
use crate::ir::{BinaryOp, Combiner, Expr, Intrinsic, MathFn, Stmt, Type, UnaryOp, Value, VarId};

/// `place = place ⊕ operand`, where the operand does not read the place's variable.
pub struct Update {
    pub op: Combiner,
    /// Of the place's type, except as [`Update::of_any_precision`] says.
    pub operand: Expr,
    /// The source is `&&` or `||` on a type that has more values than 0 and 1.
    pub is_logical: bool,
}

impl Update {
    pub fn of(stmt: &Stmt) -> Option<Self> {
        Self::of_any_precision(stmt).filter(|update| !update.is_wider_than(stmt))
    }

    /// Also the sums and products of a `float` with a `double`, whose operand stays a `double`.
    pub fn of_any_precision(stmt: &Stmt) -> Option<Self> {
        let (place, value) = stmt.as_write()?;
        let var = place.variable().filter(|&var| value.mentions(var))?;
        let mut update = Self::of_chain(&place, value).or_else(|| Self::by_algebra(&place, value))?;
        (!update.operand.mentions(var)).then_some(())?;
        update.operand = match value {
            _ if update.op.rounds(place.ty()) && !is_single(&update.operand) => update.operand,
            Expr::Intrinsic(Intrinsic::Fitting, ..) if update.operand.ty().is_signed_integer() => {
                update.operand.fitting(place.ty())
            }
            _ => update.operand.cast(place.ty()),
        };
        Some(update)
    }

    pub fn is_wider_than(&self, stmt: &Stmt) -> bool {
        stmt.as_write().is_some_and(|(place, _)| place.ty() != self.operand.ty())
    }

    fn by_algebra(place: &Expr, value: &Expr) -> Option<Self> {
        let is_truth = |side: &Expr| side.uncast().ty() == Type::Bool;
        let (op, operand) = match value {
            Expr::Unary(UnaryOp::Not | UnaryOp::BitNot, a) if **a == *place => {
                (Combiner::BitXor, Expr::int(place.ty(), -1))
            }
            Expr::Binary(test @ (BinaryOp::Ne | BinaryOp::Eq), a, b) if is_truth(a) && is_truth(b) => {
                let other = [(a, b), (b, a)].into_iter().find(|(own, _)| own.uncast() == place)?.1.uncast().clone();
                (Combiner::BitXor, if *test == BinaryOp::Ne { other } else { !other })
            }
            _ => match Affine::of(value, place)? {
                Affine { factor: Some(factor), term: Some(term) } if is_one(&factor) => (Combiner::Add, term),
                Affine { factor: Some(factor), term: None } if place.ty() != Type::Bool => (Combiner::Mul, factor),
                _ => return None,
            },
        };
        Some(Self { op, operand, is_logical: false })
    }

    fn of_chain(place: &Expr, value: &Expr) -> Option<Self> {
        let ty = place.ty();
        let value = match value {
            Expr::Cast(_, inner) => inner,
            Expr::Intrinsic(Intrinsic::Fitting, _, inner) => &inner[0],
            // A `bool` is stored as `value != 0`.
            Expr::Binary(BinaryOp::Ne, inner, zero) if zero.as_int() == Some(0) => inner,
            _ => value,
        };
        let op = combiner(value)?;
        let is_logical = matches!(value, Expr::Binary(BinaryOp::And | BinaryOp::Or, ..));
        let operand = if is_logical { without_truth_of(place, value, op)? } else { without(place, value, op)? };
        let selects = matches!(op, Combiner::Min | Combiner::Max);
        let is_sound = match ty {
            _ if is_logical => ty.is_integer(),
            Type::Bool if op == Combiner::BitOr => true,
            Type::Bool => op != Combiner::Add && operand.uncast().ty() == Type::Bool,
            // Rounding keeps order, and truncating integers does not.
            _ if ty.is_float() => value.ty().is_float() && value.ty().bytes() >= ty.bytes(),
            _ if selects => ty.holds(operand.uncast().ty()) && value.ty().holds(ty),
            _ => value.ty().is_integer() && value.ty().bytes() >= ty.bytes(),
        };
        let is_logical = is_logical && ty != Type::Bool;
        (is_sound && !operand.mentions(place.variable()?)).then_some(Self { op, operand, is_logical })
    }
}

/// Whether a `float` holds the value exactly.
fn is_single(value: &Expr) -> bool {
    match value.uncast() {
        Expr::Const(value) => value.cast(Type::F32).cast(value.ty()) == *value,
        Expr::Unary(UnaryOp::Neg, inner) => is_single(inner),
        Expr::Cast(_, inner) if inner.uncast().ty().bytes() < 4 => true,
        other => other.ty() == Type::F32,
    }
}

fn combiner(value: &Expr) -> Option<Combiner> {
    Some(match value {
        Expr::Binary(BinaryOp::Add | BinaryOp::Sub, ..) => Combiner::Add,
        Expr::Binary(BinaryOp::Mul, ..) => Combiner::Mul,
        Expr::Binary(BinaryOp::Min, ..) | Expr::Math(MathFn::Fmin, ..) => Combiner::Min,
        Expr::Binary(BinaryOp::Max, ..) | Expr::Math(MathFn::Fmax, ..) => Combiner::Max,
        Expr::Binary(BinaryOp::BitAnd | BinaryOp::And, ..) => Combiner::BitAnd,
        Expr::Binary(BinaryOp::BitOr | BinaryOp::Or, ..) => Combiner::BitOr,
        Expr::Binary(BinaryOp::BitXor, ..) => Combiner::BitXor,
        _ => return None,
    })
}

/// What is left of a chain of one operation when the place is taken out.
fn without(place: &Expr, chain: &Expr, op: Combiner) -> Option<Expr> {
    let mut operands = chain.operands();
    let (a, b) = (operands.next()?, operands.next()?);
    let selects = matches!(op, Combiner::Min | Combiner::Max);
    let is_place = |side: &Expr| match side {
        _ if side == place => true,
        Expr::Cast(ty, inner) if ty.is_integer() && place.ty().is_integer() && !selects => {
            ty.bytes() >= place.ty().bytes() && inner.uncast() == place
        }
        _ => side.uncast() == place,
    };
    let subtracts = matches!(chain, Expr::Binary(BinaryOp::Sub, ..));
    let rebuilt = |at: usize, side: &Expr| {
        let rest = without(place, side, op).filter(|_| combiner(side) == Some(op))?;
        let mut chain = chain.clone();
        *chain.operands_mut().nth(at)? = rest;
        Some(chain)
    };
    match (is_place(a), is_place(b), subtracts) {
        (true, _, true) => Some(-b.clone()),
        (true, ..) => Some(b.clone()),
        (_, true, false) => Some(a.clone()),
        _ => rebuilt(0, a).or_else(|| rebuilt(1, b).filter(|_| !subtracts)),
    }
}

fn without_truth_of(place: &Expr, chain: &Expr, op: Combiner) -> Option<Expr> {
    let mut chain = chain.clone();
    chain.rewrite(&mut |node| {
        if let Expr::Binary(BinaryOp::Ne, value, zero) = node
            && value.uncast() == place
            && zero.as_int() == Some(0)
        {
            *node = place.clone().cast(Type::Bool);
        }
    });
    let operand = without(&place.clone().cast(Type::Bool), &chain, op)?;
    // Partial results evaluate the operand where the short circuit would have skipped it.
    (!may_fault(&operand)).then_some(operand)
}

impl Combiner {
    pub fn identity(self, ty: Type) -> Expr {
        let value = match self {
            // Adding -0 changes nothing, where adding 0 would turn -0 into 0.
            Self::Add if ty.is_float() => Value::float(ty, -0.0),
            Self::Min | Self::Max if ty.is_float() => Value::float(ty, f64::NAN),
            Self::Add | Self::BitOr | Self::BitXor => Value::int(ty, 0),
            Self::Mul => Value::int(ty, 1),
            Self::Min => Value::int(ty, ty.range().1),
            Self::Max => Value::int(ty, ty.range().0),
            Self::BitAnd => Value::int(ty, -1),
        };
        Expr::Const(value)
    }

    /// The identity of a float minimum or maximum that is spelled as a comparison, which never replaces a NaN.
    pub fn farthest(self, ty: Type) -> Expr {
        Expr::Const(Value::float(ty, if self == Self::Min { f64::INFINITY } else { f64::NEG_INFINITY }))
    }

    pub fn apply(self, a: Expr, b: Expr) -> Expr {
        let ty = a.ty();
        let op = match self {
            Self::Min if ty.is_float() => return Expr::Math(MathFn::Fmin, ty, vec![a, b]),
            Self::Max if ty.is_float() => return Expr::Math(MathFn::Fmax, ty, vec![a, b]),
            Self::Add => BinaryOp::Add,
            Self::Mul => BinaryOp::Mul,
            Self::Min => BinaryOp::Min,
            Self::Max => BinaryOp::Max,
            Self::BitAnd => BinaryOp::BitAnd,
            Self::BitOr => BinaryOp::BitOr,
            Self::BitXor => BinaryOp::BitXor,
        };
        Expr::binary(op, a.cast(ty.promoted()), b.cast(ty.promoted())).cast(ty)
    }

    /// Whether regrouping can change the result.
    pub fn rounds(self, ty: Type) -> bool {
        ty.is_float() && matches!(self, Self::Add | Self::Mul)
    }
}

/// When a candidate replaces the best so far: `key(candidate) beats key(best)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranking {
    /// The scalar or element that holds the best.
    pub place: Expr,
    /// An expression of the place, and most often the place itself.
    pub key: Expr,
    pub beats: BinaryOp,
    /// The candidate wins unless the comparison holds, so a NaN wins, and then loses to whatever comes next.
    pub is_negated: bool,
    /// It matters which of `0.0` and `-0.0` wins, although they tie.
    pub tells_zeros_apart: bool,
}

impl Ranking {
    /// Matches `if (others && candidate < place) { …; place = candidate; … }`. Returns the other conditions too.
    pub fn of(stmt: &Stmt, var: VarId) -> Option<(Self, Expr)> {
        let Stmt::If(condition, then, otherwise) = stmt else { return None };
        let at = then.iter().position(|inner| inner.as_write().is_some() && inner.target() == Some(var))?;
        let (place, candidate) = then[at].as_write()?;
        let (tests, others): (Vec<_>, Vec<_>) = condition.conjuncts().into_iter().partition(|part| part.mentions(var));
        let [test] = tests[..] else { return None };
        let (is_negated, test) = match test {
            Expr::Unary(UnaryOp::Not, inner) => (true, &**inner),
            _ => (false, test),
        };
        let Expr::Binary(op @ (BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge), a, b) = test else {
            return None;
        };
        let (beats, challenger, key) = if b.mentions(var) { (*op, a, b) } else { (op.mirrored(), b, a) };
        let ranking = Self { place, key: (**key).clone(), beats, is_negated, tells_zeros_apart: false };
        let earlier = changed(&then[..at]);
        let stores_challenger = ranking.key_of(candidate) == **challenger
            || (ranking.key.uncast() == &ranking.place && challenger.uncast() == candidate.uncast());
        let mut after_test = condition.conjuncts().into_iter().skip_while(|part| !part.mentions(var)).skip(1);
        (otherwise.is_empty()
            && stores_challenger
            && !challenger.mentions(var)
            && !candidate.reads(&|read| earlier.contains(&read))
            && !after_test.any(may_fault))
        .then(|| (ranking, Expr::all(others.into_iter().cloned())))
    }

    pub fn key_of(&self, value: &Expr) -> Expr {
        self.key.replacing(&self.place, value)
    }

    pub fn wins(&self, candidate: &Expr, best: &Expr) -> Expr {
        let test = Expr::binary(self.beats, self.key_of(candidate), self.key_of(best));
        if self.is_negated { !test } else { test }
    }

    /// The minimum or maximum that this ranking is, if ties and NaNs leave no trace.
    pub fn combiner(&self) -> Option<Combiner> {
        let op = if matches!(self.beats, BinaryOp::Lt | BinaryOp::Le) { Combiner::Min } else { Combiner::Max };
        (!self.is_negated && !self.tells_zeros_apart && *self.key.uncast() == self.place).then_some(op)
    }
}
