//! Which kernels run a band, as data: a tree of tests at launch with a schedule at each leaf.

use crate::gpu::{Candidate, Estimate};
use crate::ir::{Expr, For, LoopId, VarId, Variables};

#[derive(Clone)]
pub enum Choice<S> {
    Run(S),
    /// Names a value of the launcher's.
    Let(VarId, Expr, Box<Self>),
    /// The first choice where the test holds, and else the second.
    Test(Test, Box<[Self; 2]>),
}

#[derive(Clone)]
pub struct Test {
    /// Without this a schedule would be wrong.
    pub required: Expr,
    /// Without this another would be faster.
    pub preferred: Expr,
}

/// What one skeleton can do for a band.
pub struct Offer<S> {
    pub skeleton: &'static str,
    /// Without this its kernels would be wrong.
    pub required: Expr,
    pub suits: Suits,
    pub estimate: Estimate,
    pub variants: Choice<S>,
    pub mappings: Mappings,
}

/// Where an offer is taken rather than a later one.
pub enum Suits {
    /// Where its estimate is less than theirs.
    IfFastest,
    /// Where this holds. It is for alternatives that are closer than an estimate can tell.
    If(Expr),
}

/// Where source loops go. The first entry for a loop counts.
pub type Mappings = Vec<(LoopId, String)>;

pub fn mapped(loops: &[For], axis: &str) -> Mappings {
    loops.iter().filter_map(|counted| Some((counted.source?, axis.into()))).collect()
}

impl Test {
    pub fn requiring(required: Expr) -> Self {
        Self { required, preferred: Expr::bool(true) }
    }

    pub fn preferring(preferred: Expr) -> Self {
        Self { required: Expr::bool(true), preferred }
    }

    pub fn condition(&self) -> Expr {
        self.required.clone().and(&self.preferred)
    }
}

impl<S> Choice<S> {
    /// A test whose outcome is known when compiling leaves only one side.
    pub fn either(test: Test, then: Self, otherwise: Self) -> Self {
        match test.condition().as_int() {
            Some(0) => otherwise,
            Some(_) => then,
            None => Self::Test(test, Box::new([then, otherwise])),
        }
    }

    /// The first whose test holds, and `last` if none does.
    pub fn first_of(earlier: impl Iterator<Item = (Test, Self)>, last: Self) -> Self {
        let mut reachable: Vec<(Test, Self)> = Vec::new();
        for (test, choice) in earlier {
            let condition = test.condition();
            let needs = condition.conjuncts();
            let covers = |(other, _): &(Test, Self)| other.condition().conjuncts().iter().all(|it| needs.contains(it));
            if !reachable.iter().any(covers) {
                reachable.push((test, choice));
            }
        }
        reachable.into_iter().rfold(last, |otherwise, (test, then)| Self::either(test, then, otherwise))
    }

    fn map<T>(self, convert: &impl Fn(S) -> T) -> Choice<T> {
        match self {
            Self::Run(schedule) => Choice::Run(convert(schedule)),
            Self::Let(var, value, rest) => Choice::Let(var, value, Box::new(rest.map(convert))),
            Self::Test(test, sides) => Choice::Test(test, Box::new(sides.map(|side| side.map(convert)))),
        }
    }

    /// One line for each test and each schedule.
    pub fn lines(&self, describe: &impl Fn(&S) -> String, vars: &Variables) -> Vec<String> {
        let indented = |side: &Self| side.lines(describe, vars).into_iter().map(|line| format!("    {line}"));
        match self {
            Self::Run(schedule) => vec![describe(schedule)],
            Self::Let(var, value, rest) => {
                [vec![format!("{} = {}", vars[*var].name, value.display(vars))], rest.lines(describe, vars)].concat()
            }
            Self::Test(test, sides) => {
                let parts = [("possible", &test.required), ("better", &test.preferred)];
                let stated = parts.into_iter().filter(|(_, condition)| !condition.is_true());
                let heads = stated.map(|(role, condition)| format!("{role} if {}", condition.display(vars)));
                heads.chain(indented(&sides[0])).chain(["otherwise".into()]).chain(indented(&sides[1])).collect()
            }
        }
    }

    pub fn with_names(self, names: Vec<(VarId, Expr)>) -> Self {
        names.into_iter().rfold(self, |choice, (var, value)| Self::Let(var, value, Box::new(choice)))
    }
}

/// Adds a name for the value, unless it is as short as one.
pub fn named(name: &str, value: Expr, names: &mut Vec<(VarId, Expr)>, vars: &mut Variables) -> Expr {
    if matches!(value.uncast(), Expr::Const(_) | Expr::Var(..)) {
        return value;
    }
    let var = vars.scalar(name, value.ty());
    names.push((var, value));
    vars.read(var)
}

impl<S> Offer<S> {
    /// One that is right and suits at any size.
    pub fn new(skeleton: &'static str, estimate: Estimate, variants: Choice<S>, mappings: Mappings) -> Self {
        Self { skeleton, required: Expr::bool(true), suits: Suits::If(Expr::bool(true)), estimate, variants, mappings }
    }

    /// Whether no later offer can be taken.
    pub fn is_final(&self) -> bool {
        self.required.is_true() && matches!(&self.suits, Suits::If(condition) if condition.is_true())
    }

    pub fn candidate(&self) -> Candidate {
        Candidate { skeleton: self.skeleton, applies: self.required.clone(), estimate: self.estimate.clone() }
    }
}

/// The choice among offers of which the last is final. Each schedule comes with the number of its offer.
pub fn arbitrate<S>(offers: Vec<Offer<S>>, vars: &mut Variables) -> Choice<(usize, S)> {
    let is_contested = offers.iter().any(|offer| matches!(offer.suits, Suits::IfFastest));
    let (mut names, mut memory) = (Vec::new(), None);
    let mut time_of = |offer: &Offer<S>| {
        // All move the same elements.
        let memory = memory.get_or_insert_with(|| named("memory_ns", offer.estimate.memory.clone(), &mut names, vars));
        let time = Estimate { memory: memory.clone(), ..offer.estimate.clone() }.time();
        named(&format!("{}_ns", offer.skeleton), time, &mut names, vars)
    };
    let takes_part = |offer: &Offer<S>| is_contested && (offer.is_final() || matches!(offer.suits, Suits::IfFastest));
    let times: Vec<_> = offers.iter().map(|offer| takes_part(offer).then(|| time_of(offer))).collect();
    let (mut choice, mut best_later) = (None, None::<Expr>);
    for (at, (offer, time)) in offers.into_iter().zip(times).enumerate().rev() {
        let preferred = match (offer.suits, &time, &best_later) {
            (Suits::If(condition), ..) => condition,
            (Suits::IfFastest, Some(time), Some(best)) => time.clone().below(best),
            (Suits::IfFastest, ..) => Expr::bool(true),
        };
        best_later = match (time, best_later) {
            (Some(time), Some(best)) => Some(offer.required.clone().select(time.least(&best), best)),
            (time, best) => time.or(best),
        };
        let (test, variants) = (Test { required: offer.required, preferred }, offer.variants.map(&|it| (at, it)));
        choice = Some(match choice {
            Some(otherwise) => Choice::either(test, variants, otherwise),
            None => variants,
        });
    }
    choice.expect("the last skeleton takes any band").with_names(names)
}
