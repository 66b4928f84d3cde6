//! Expressions, which have no side effects.

use super::arrays::{Contents, Reach};
use super::cases::Argument;
use super::{Generator, INTEGERS, Type, is_float};

impl Generator {
    /// A value that can be converted to the type.
    pub(super) fn value(&mut self, ty: Type, depth: usize) -> String {
        if let Some(counter) = self.pick_any(self.counters.clone()).filter(|_| self.is_searching && self.chance(80)) {
            format!("((int){} % 100)", counter.name)
        } else if is_float(ty) {
            self.real(ty, depth)
        } else if self.varies() {
            self.wild(depth)
        } else {
            self.small(depth)
        }
    }

    /// A value of which many can be added up in the type.
    pub(super) fn addend(&mut self, ty: Type) -> String {
        let depth = self.pick(&[0, 0, 1, 1, 2]);
        if matches!(ty, "unsigned" | "uint64_t") || is_float(ty) { self.value(ty, depth) } else { self.small(depth) }
    }

    /// An element or a local, with its type and whether it is surely small.
    fn datum(&mut self, ty: Type) -> (String, Type, bool) {
        let is_alike = |other| is_float(other) == is_float(ty);
        let locals: Vec<_> = self.locals.iter().filter(|(_, other)| is_alike(other)).cloned().collect();
        if let Some((name, ty)) = self.pick_any(locals).filter(|_| self.chance(45)) {
            return (name, ty, false);
        }
        let (bends, is_crowded) = (self.bends(), self.arrays.len() > 8);
        let known = self.known_array(|array| is_alike(array.ty) && (bends || !array.is_busy));
        let array = known.filter(|_| is_crowded || self.chance(60)).unwrap_or_else(|| {
            let counters = self.subspace();
            self.array_over(ty, &counters, 0, true)
        });
        let reach = if self.chance(self.variety / 2) { Reach::Anywhere } else { Reach::Shifted };
        (self.element(array, reach), self.arrays[array].ty, self.arrays[array].is_input)
    }

    /// An `int`, or a narrower integer, of at most a few thousands.
    pub(super) fn small(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.small_leaf();
        }
        let (a, b) = (self.small(depth - 1), self.small_leaf());
        if !self.varies() {
            return self.spell("($0 + $1)  |  ($0 - $1)  |  ($0 * $1)  |  ($1 + $0)  |  ($0 * 3)", &[&a, &b]);
        }
        match self.below(6) {
            0 => format!("({} ? {a} : {b})", self.condition()),
            1 => {
                let wild = self.wild(depth);
                self.spell("((int)($0 % 11))  |  ((int8_t)$0)  |  ((int)($0 & 15))  |  ones($0)", &[&wild])
            }
            _ => self.spell(
                "($0 / 3)  |  ($0 % 5)  |  ($0 / ($1 | 1))  |  ($1 != 0 ? $0 % $1 : 0)  |  ($0 >> 1)  |  (($0 & 7) << 2)  |  \
                 ($0 & $1)  |  ($0 | $1)  |  ($0 ^ $1)  |  (~$0)  |  (- $0)  |  (!$0)  |  abs($0)  |  MIN($0, $1)  |  \
                 MAX($0, $1)  |  ($0 < $1)  |  ($0 && $1)  |  clamp($0, -3, SEVEN)  |  PRIMES[$0 & 7]  |  ((void)$1, $0)  |  \
                 ($0 / -2)  |  ((uint8_t)$0)  |  ((bool)$0)  |  ($0 + (int)sizeof($1))",
                &[&a, &b],
            ),
        }
    }

    fn small_leaf(&mut self) -> String {
        match (self.below(12), self.pick_any(self.counters.clone())) {
            (0, _) => self.pick(&["0", "1", "2", "3", "5", "(-1)", "(-4)"]).into(),
            (1 | 2, Some(counter)) => {
                self.spell("((int)$0 % 7)  |  ((int)($0 & 3))  |  ((int)$0 / 3 % 9)", &[&counter.name])
            }
            (3, _) if self.chance(50) => self.parameter("bias", "int", Argument::OneOf(&[-3, 0, 1, 2, 6])),
            _ => {
                let ty = if self.chance(self.variety / 4) { "float" } else { self.integer_type() };
                match self.datum(ty) {
                    (text, "int" | "short" | "uint16_t" | "char" | "int8_t" | "uint8_t" | "bool", true) => text,
                    (text, _, true) => format!("((int){text})"),
                    (text, ty, false) if is_float(ty) => format!("({text} > 2)"),
                    (text, ..) => format!("((int)({text} % 50))"),
                }
            }
        }
    }

    /// An integer of any type and size, from operations that cannot overflow.
    fn wild(&mut self, depth: usize) -> String {
        if depth == 0 {
            return match (self.below(8), self.pick_any(self.counters.clone())) {
                (0, _) => {
                    self.spell("2147483647  |  4294967295u  |  (-128)  |  0x8000  |  'a'  |  (1LL << 40)  |  3u", &[])
                }
                (1 | 2, Some(counter)) => counter.name,
                _ => {
                    let ty = self.pick(&INTEGERS);
                    self.datum(ty).0
                }
            };
        }
        let (a, b, ty) = (self.wild(depth - 1), self.wild(0), self.pick(&INTEGERS));
        self.spell(
            "((unsigned)$0 * 2654435761u)  |  ((uint64_t)$0 * $1)  |  ((uint64_t)$0 - $1)  |  ((unsigned)$0 + (unsigned)$1)  |  \
             ($0 ^ $1)  |  ($0 & $1)  |  ($0 | $1)  |  (($2)$0)  |  (($2)$0)  |  ($0 >> ($1 & 7))  |  ((unsigned)$0 << ($1 & 31))  |  \
             ($0 / 7)  |  ($0 % 10u)  |  ($0 / (($1 & 63) + 1))  |  ($0 < $1 ? $0 : $1)  |  ($0 >= $1)  |  (~$0)  |  mix($0)  |  \
             ((short)$0 * (int8_t)$1)  |  (-(unsigned)$0)",
            &[&a, &b, ty],
        )
    }

    fn real(&mut self, ty: Type, depth: usize) -> String {
        let suffix = if ty == "float" { "f" } else { "" };
        if depth == 0 {
            return match self.below(12) {
                0 => self.spell("2.0$0  |  (-1.0$0)  |  0.0$0  |  3.0", &[suffix]),
                1 => format!("(({ty}){})", self.small_leaf()),
                2 => self.parameter("scale", "float", Argument::OneOf(&[-2, 0, 1, 3])),
                _ => self.datum(ty).0,
            };
        }
        let (a, b) = (self.real(ty, depth - 1), self.real(ty, 0));
        match self.varies() {
            false => self.spell("($0 + $1)  |  ($0 - $1)  |  ($0 * $1)  |  ($0 * 2)", &[&a, &b]),
            true if self.chance(20) => format!("({} ? {a} : {b})", self.condition()),
            true => self.spell(
                "fabs$2($0)  |  fmin$2($0, $1)  |  fmax$2($0, $1)  |  MAX($0, $1)  |  (- $0)  |  floor$2($0 / 4)  |  ($0 * 0.5$2)  |  \
                 sqrt$2($0 * $0)  |  fma$2($0, $1, 1)  |  fmod$2($0, 3)  |  ((double)$0)  |  trunc$2($0)",
                &[&a, &b, suffix],
            ),
        }
    }

    pub(super) fn condition(&mut self) -> String {
        let comparison = self.pick(&["<", "<=", ">", ">=", "!=", "=="]);
        if self.is_searching && self.counters.len() > 1 {
            return self.equation();
        }
        let counters = self.pick_any(self.counters.clone()).zip(self.pick_any(self.counters.clone()));
        match (self.below(10), counters) {
            (0..3, Some((a, b))) => self.spell(
                "($0 $3 $1)  |  ($0 % 2 == 0)  |  (($0 + $1) % 3 $3 1)  |  ($0 $3 2)  |  (2 * $0 $3 $2)  |  ($0 + 1 $3 $2)  |  \
                 ($0 + $1 $3 $2)",
                &[&a.name, &b.name, a.size, comparison],
            ),
            (3, _) => {
                let (a, b) = (self.condition(), self.condition());
                self.spell("($0 && $1)  |  ($0 || $1)  |  (!$0)", &[&a, &b])
            }
            _ => {
                let ty = self.any_type();
                let (a, b) = (self.value(ty, 0), self.value(ty, 0));
                self.spell("($0 $2 $1)  |  ($0 $2 1)  |  ($0 > 0)", &[&a, &b, comparison])
            }
        }
    }

    /// An equation with solutions in few runs of the innermost loop, or in most.
    fn equation(&mut self) -> String {
        let last = self.counters.len() - 1;
        let [a, b, c] = [0, last - 1, last].map(|at| format!("(int){}", self.counters[at].name));
        let target = self.parameter("target", "int", Argument::OneOf(&[0, 7, 24, 100, 1001]));
        self.spell(
            "($0 + $1 + $2 == $3)  |  (5 * $0 - $1 + 23 * $2 == $3)  |  (($0 ^ $1) - $2 / 8 == $3)  |  \
             ($0 % 41 * 3 + $1 % 7 == $3 + $2 / 50 && $2 % 3 != 1)  |  ($0 % 97 * ($2 % 11) == $3 + $1 % 5)",
            &[&a, &b, &c, &target],
        )
    }

    /// A condition that holds in few iterations, and often in none.
    pub(super) fn rare_condition(&mut self) -> String {
        let sparse = self.input("int", Contents::Sparse);
        let other = if self.chance(25) { format!(" && {}", self.condition()) } else { String::new() };
        self.spell("($0 == 7$1)  |  ($0 < 2$1)  |  (100 / ($0 + 1) > 40$1)", &[&sparse, &other])
    }
}
