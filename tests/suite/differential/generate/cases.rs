//! The flags that a program is compiled with, and the arguments that it runs on.

use super::arrays::Contents;
use super::{Generator, Size, Type, is_float, is_unsigned};
use std::collections::BTreeMap;

/// Lengths on both sides of the widths of vectors, warps, tiles and blocks.
const SHORT: [i64; 16] = [1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 17, 31, 32, 33, 48, 65];
const LONG: [i64; 18] =
    [64, 100, 128, 129, 255, 256, 257, 520, 1023, 1024, 2049, 4096, 4100, 8193, 16384, 20001, 70001, 300_000];
const MAPPINGS: [&str; 7] = ["outer-serial", "inner-serial", "linear", "hybrid", "grid2d", "six-axis", "grid-stride"];
/// Kernels that the launcher prefers only for large sizes, or that only those need.
const FORCED: [&str; 8] = ["wide", "wide", "wide", "split", "split", "runs", "steps", "stream"];
const AXES: [&str; 12] =
    ["x", "y", "z", "x", "y", "serial", "block.x", "block.y", "block.z", "thread.x", "thread.y", "thread.z"];

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub argument: Argument,
}

#[derive(Clone)]
pub enum Argument {
    Size,
    OneOf(&'static [i64]),
    /// A row's stride: most often this size plus this padding, and sometimes more or less.
    Stride(Size, i64),
}

type Values = BTreeMap<String, i64>;

fn value_of(size: &str, values: &Values) -> i64 {
    size.parse().unwrap_or_else(|_| values[size])
}

impl Generator {
    pub(super) fn flags(&mut self) -> String {
        let mut flags = Vec::new();
        let mut maybe = |this: &mut Self, percent, flag: &str, values: &[&str]| {
            if this.chance(percent) {
                flags.push(this.pick_any(values).map_or(flag.into(), |value| format!("{flag} {value}")));
            }
        };
        let hand = if self.wants_choices { 0 } else { 1 };
        maybe(self, 30 * hand, "--mapping", &MAPPINGS);
        maybe(self, 30, "--max-grid", &["1", "2", "3", "7"]);
        maybe(self, 12 * hand, "--block", &["32", "64", "96", "1024", "7", "32x4", "8x8", "5x3x2", "16x4x2"]);
        maybe(self, 15, "--work", &["1", "1", "2", "3", "8"]);
        match self.wants_tiles {
            true => maybe(self, 70, "--tile", &["16", "32", "64x32", "128"]),
            false => maybe(self, 8, "--tile", &["16", "32", "64x32", "16x128"]),
        }
        match self.wanted_kernel {
            Some(kernel) => maybe(self, 85, "--force-kernel", &[kernel]),
            None => maybe(self, 30, "--force-kernel", &FORCED),
        }
        maybe(self, 40, "--allow-serial", &[]);
        maybe(self, 8, "--unchecked", &[]);
        flags.extend(self.is_strict.then(|| "--strict-fp".into()));
        if self.chance(12 * hand) {
            for name in self.loop_names.clone() {
                let axis = self.pick(&AXES);
                flags.extend(self.chance(60).then(|| format!("--map {name}={axis}")));
            }
        }
        flags.join(" ")
    }

    /// A small emulated device is full at small sizes, and a large one splits rows sooner.
    pub(super) fn device(&mut self) -> String {
        let multiprocessors = self.pick(&[1, 1, 2, 4, 12]);
        let misaligned = self.pick_any(self.arrays.clone()).filter(|_| self.chance(15));
        let misaligned = misaligned.map_or(String::new(), |array| format!("// misaligned: {}\n", array.name));
        format!("// multiprocessors: {multiprocessors}\n{misaligned}")
    }

    pub(super) fn cases(&mut self, most_work: u64) -> String {
        [60, most_work / 50, most_work / 8, most_work].map(|work| self.case(work)).concat()
    }

    fn case(&mut self, work: u64) -> String {
        let values = self.values(work);
        let mut words: Vec<_> = self.parameters.iter().map(|it| format!("{}={}", it.name, values[&it.name])).collect();
        for array in self.arrays.clone() {
            let range = match array.contents {
                Contents::Small if array.ty == "bool" => "0..2".into(),
                Contents::Small if is_unsigned(array.ty) => self.pick(&["0..10", "0..10", "0..3", "1..40"]).into(),
                Contents::Small => self.pick(&["-9..10", "-9..10", "-1..2", "1..12", "-12..-1"]).into(),
                Contents::Sparse => self.pick(&["0..40", "0..1000", "0..30000"]).into(),
                Contents::Below(size) => format!("0..{}", value_of(size, &values).max(1)),
                Contents::UpTo(size) => format!("0..{}", value_of(size, &values).max(0) + 1),
                Contents::Starts(size) => format!("sorted:0..{}", value_of(size, &values).max(0) + 1),
            };
            let manner = if is_float(array.ty) && !self.is_strict { "whole:" } else { "" };
            words.push(format!("{}={manner}{range}", array.name));
        }
        format!("// case: {}\n", words.join(" "))
    }

    fn values(&mut self, work: u64) -> Values {
        let (parameters, mut values) = (self.parameters.clone(), Values::new());
        let is_aligned = self.chance(if self.wants_alignment { 75 } else { 40 });
        for Parameter { name, ty, argument } in &parameters {
            let value = match argument {
                Argument::Size if work < 100 && *ty == "int" && self.chance(12) => 0,
                Argument::Size if work < 100 || self.chance(35) => self.pick(&SHORT),
                Argument::Size => self.pick(&LONG),
                Argument::OneOf(choices) => self.pick(choices),
                Argument::Stride(..) => 0,
            };
            values.insert(name.clone(), value);
        }
        let is_size = |name: &str| parameters.iter().any(|it| it.name == name && matches!(it.argument, Argument::Size));
        for sizes in self.costs.clone() {
            let cost = |values: &Values| sizes.iter().map(|size| value_of(size, values).max(1) as f64).product::<f64>();
            while cost(&values) > work as f64 {
                // Most often the longest gives way, so that nests are as often square as thin.
                let mut flexible: Vec<_> = sizes.iter().filter(|size| is_size(size) && values[**size] > 2).collect();
                flexible.sort_by_key(|size| values[**size]);
                let longest = flexible.last().copied().filter(|_| self.chance(70));
                let Some(size) = longest.or_else(|| self.pick_any(flexible)) else { break };
                values.insert((*size).into(), values[*size] * 2 / 3);
            }
        }
        for (_, value) in values.iter_mut().filter(|(name, value)| is_aligned && is_size(name) && **value > 4) {
            *value -= *value % if *value > 32 { 16 } else { 4 };
        }
        for Parameter { name, argument, .. } in &parameters {
            if let Argument::Stride(size, padding) = *argument {
                let stride = value_of(size, &values) + padding + self.pick(&[0, 0, 0, 0, 1, 4, 4, -1]);
                values.insert(name.clone(), stride.max(0));
            }
        }
        values
    }
}
