//! The solver against enumeration.

use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const UNKNOWNS: usize = 3;
const REACH: i128 = 5;

fn value(linear: &Linear, point: &[i128]) -> i128 {
    linear.constant + linear.terms.iter().map(|&(unknown, coefficient)| coefficient * point[unknown]).sum::<i128>()
}

fn holds(formula: &Formula, point: &[i128]) -> bool {
    match formula {
        Formula::NotNegative(linear) => value(linear, point) >= 0,
        Formula::Zero(linear) => value(linear, point) == 0,
        Formula::All(parts) => parts.iter().all(|part| holds(part, point)),
        Formula::Any(parts) => parts.iter().any(|part| holds(part, point)),
    }
}

fn points() -> impl Iterator<Item = [i128; UNKNOWNS]> {
    let axis = || -REACH..=REACH;
    axis().flat_map(move |a| axis().flat_map(move |b| axis().map(move |c| [a, b, c])))
}

/// Random constraints on unknowns that all lie within `REACH` of 0.
fn formulas(largest: i128) -> impl Strategy<Value = Formula> {
    let linear = (prop::collection::vec(-largest..=largest, UNKNOWNS), -15i128..=15).prop_map(|(values, constant)| {
        Linear { terms: values.into_iter().enumerate().filter(|&(_, value)| value != 0).collect(), constant }
    });
    let atom = prop_oneof![4 => linear.clone().prop_map(Formula::NotNegative), 1 => linear.prop_map(Formula::Zero)];
    let part = prop_oneof![4 => atom.clone(), 1 => prop::collection::vec(atom, 2).prop_map(Formula::Any)];
    prop::collection::vec(part, 1..6).prop_map(|mut parts| {
        for (unknown, sign) in (0..UNKNOWNS).flat_map(|unknown| [(unknown, 1), (unknown, -1)]) {
            parts.push(Formula::NotNegative(Linear { terms: [(unknown, sign)].into(), constant: REACH }));
        }
        Formula::All(parts)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn finds_a_solution_exactly_when_enumeration_does(formula in formulas(9)) {
        let exists = points().any(|point| holds(&formula, &point));
        prop_assert_eq!(is_impossible(&formula), !exists);
        if exists {
            let point = example(&formula, &[0, 1, 2]).unwrap();
            prop_assert!(holds(&formula, &point));
        }
    }

    #[test]
    fn a_projection_holds_exactly_where_a_solution_exists(formula in formulas(2)) {
        if let Some(cases) = project(&formula, &|unknown| unknown == 0) {
            for kept in -REACH - 1..=REACH + 1 {
                let exists = points().any(|point| point[0] == kept && holds(&formula, &point));
                let claimed = cases.iter().any(|case| {
                    case.zero.iter().all(|linear| value(linear, &[kept]) == 0)
                        && case.not_negative.iter().all(|linear| value(linear, &[kept]) >= 0)
                });
                prop_assert_eq!(claimed, exists);
            }
        }
    }
}

#[test]
fn overflow_is_not_taken_for_a_proof() {
    let huge = |a: i128, b: i128, constant| Formula::NotNegative(Linear { terms: [(0, a), (1, b)].into(), constant });
    let big = 1 << 100;
    let origin_fits = Formula::All(vec![huge(big + 1, big - 1, 5), huge(-big - 3, 7 - big, 5), huge(3, -big, 0)]);
    assert!(!is_impossible(&origin_fits));
}
