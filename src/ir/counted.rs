//! What follows from the header of a counted loop.

use super::{BinaryOp, Block, Expr, For, Stmt, Type, VarId};

impl For {
    pub fn counter_value(&self) -> Expr {
        Expr::Var(self.counter, self.start.ty())
    }

    /// The same loop around another body.
    pub fn around(&self, body: Block) -> Self {
        Self { start: self.start.clone(), limit: self.limit.clone(), step: self.step.clone(), body, ..*self }
    }

    pub fn header(&self) -> Self {
        self.around(Block::new())
    }

    pub fn header_reads(&self, test: &impl Fn(VarId) -> bool) -> bool {
        [&self.start, &self.limit, &self.step].iter().any(|expr| expr.reads(test))
    }

    /// 1 when the counter rises, and -1 when it falls.
    pub fn direction(&self) -> i128 {
        if self.descending { -1 } else { 1 }
    }

    /// The comparison of the counter with the limit that lets an iteration run.
    pub fn test(&self) -> BinaryOp {
        let rising = if self.inclusive { BinaryOp::Le } else { BinaryOp::Lt };
        if self.descending { rising.mirrored() } else { rising }
    }

    /// The operation that moves the counter.
    pub fn stepping(&self) -> BinaryOp {
        if self.descending { BinaryOp::Sub } else { BinaryOp::Add }
    }

    /// Whether the loop's test holds for this value of the counter.
    pub fn admits(&self, value: Expr) -> Expr {
        let both = [value.ty(), self.limit.ty()];
        match [Type::I32, Type::I64, Type::U64].into_iter().find(|ty| both.iter().all(|&side| ty.holds(side))) {
            Some(ty) => Expr::binary(self.test(), value.cast(ty), self.limit.clone().cast(ty)),
            None => Expr::binary(self.test(), value.cast(Type::I64), self.limit.clone().cast(Type::I64)),
        }
    }

    pub fn is_entered(&self) -> Expr {
        self.admits(self.start.clone())
    }

    /// The counter of the iteration before the present one.
    pub fn previous_counter(&self) -> Expr {
        Self { start: self.counter_value(), descending: !self.descending, ..self.header() }.counter_after(Expr::i32(1))
    }

    /// The counter of the last of `steps` iterations.
    pub fn last_counter(&self, steps: &Expr) -> Expr {
        self.counter_after(steps - 1)
    }

    /// The counter after `steps` iterations.
    pub fn counter_after(&self, steps: Expr) -> Expr {
        let ty = self.start.ty();
        let wide = if steps.ty().bytes() > ty.promoted().bytes() { steps.ty() } else { ty.promoted() };
        let (start, distance) = (self.start.clone().cast(wide), steps.cast(wide) * self.step.clone().cast(wide));
        // From the far side of 0, the distance can exceed the type that holds both its ends.
        let crosses_zero = self.start.as_int().is_none_or(|start| start * self.direction() < 0);
        let is_short = distance.as_int().is_some_and(|it| it.abs() < 1 << 20) && self.step.as_int().is_some();
        let may_overflow = crosses_zero && !is_short && wide == ty && ty.is_signed_integer();
        let value = if self.descending { start - distance } else { start + distance };
        if may_overflow && self.step.as_int() != Some(1) { value.fitting(ty) } else { value.cast(ty) }
    }
}

impl From<For> for Stmt {
    fn from(counted: For) -> Self {
        Self::For(Box::new(counted))
    }
}
