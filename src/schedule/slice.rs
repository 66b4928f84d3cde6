//! Restricts a function's outermost loop to a range of its iterations.

use crate::analysis::context::Context;
use crate::analysis::poly::{Poly, trips};
use crate::analysis::verdict::classify;
use crate::ir::{Block, Expr, For, Function, Stmt, Storage, Type, Visit};

/// The only nest of a function, when its bounds are known from the arguments.
pub struct Sliceable<'a> {
    function: &'a Function,
    at: usize,
    counted: &'a For,
}

impl<'a> Sliceable<'a> {
    pub fn of(function: &'a Function, context: &Context) -> Option<Self> {
        let (at, counted) = only_nest(&function.body)?;
        let is_given = [&counted.start, &counted.limit, &counted.step].iter().all(|bound| context.is_given(bound));
        (is_given && counted.start.ty() != Type::U64).then_some(Self { function, at, counted })
    }

    pub fn source(&self) -> &For {
        self.counted
    }

    /// How many iterations there are, if running the slices in turn is the same as running the function.
    pub fn divisible_iterations(&self, context: &Context) -> Option<Expr> {
        let (body, vars) = (&self.function.body, &self.function.vars);
        let touches_memory = |stmt: &Stmt| matches!(stmt, Stmt::Store(..)) || stmt.exprs().any(Expr::has_load);
        let is_alone = !body[..self.at].any(&touches_memory) && self.at + 1 == body.len();
        let independence = classify(self.counted, context, vars, false).ok()?;
        (is_alone && independence.carried.is_empty()).then(|| trips(self.counted, Type::Size))
    }

    /// `NAME_slice`, which takes the range as two more parameters. Iterations outside the loop's own are left out.
    ///
    /// Another form of the function's body is restricted too, if it has the same loop as its only nest.
    pub fn restricted(&self, other: Option<&Block>) -> (Function, Option<Block>) {
        let mut function = self.function.clone();
        function.name += "_slice";
        let counted = self.counted;
        let [first, last] = ["slice_begin", "slice_end"].map(|name| {
            let param = function.vars.array(name, Type::I64, Vec::new(), Storage::Parameter { is_const: true });
            function.params.push(param);
            let steps = function.vars.read(param).greatest(0).least(trips(counted, Type::I64));
            (Poly::of(&counted.start) + Poly::of(&steps) * Poly::of(&counted.step) * counted.direction())
                .to_expr(Type::I64)
        });
        let old = (Poly::of(&counted.start) + Poly::span(counted) * counted.direction()).to_expr(Type::I64);
        let limit = if counted.descending { old.greatest(last) } else { old.least(last) };
        let sliced = For { start: first.clone().cast(counted.start.ty()), limit, inclusive: false, ..counted.header() };
        let restrict = |body: &Block| {
            let (at, own) = only_nest(body).filter(|(_, own)| own.header() == counted.header())?;
            let nest = Stmt::when(sliced.admits(first.clone()), vec![sliced.around(own.body.clone()).into()]);
            Some([&body[..at], &nest, &body[at + 1..]].concat())
        };
        function.body = restrict(&function.body).expect("the function has this loop");
        (function, other.and_then(restrict))
    }
}

fn only_nest(body: &Block) -> Option<(usize, &For)> {
    let mut nests = body.iter().enumerate().filter(|(_, stmt)| stmt.any(&Stmt::is_loop));
    let (at, Stmt::For(counted)) = nests.next()? else { return None };
    nests.next().is_none().then_some((at, counted))
}
