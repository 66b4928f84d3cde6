//! Loop headers, and nests of any form.

use super::arrays::Contents;
use super::cases::Argument;
use super::effects::Effect;
use super::{Generator, Size, is_unsigned};

/// Its values are from 0 to just below its size.
#[derive(Clone)]
pub struct Counter {
    pub name: String,
    pub size: Size,
    /// Whether it only gives the next loop its range.
    pub is_tile: bool,
}

const DEEPEST: usize = 7;

impl Generator {
    pub(super) fn size(&mut self) -> Size {
        let constants = self.counters.iter().filter(|it| it.size.parse::<u32>().is_ok()).count();
        if constants < 2 && self.chance(12) {
            return self.pick(&["2", "3", "3", "4", "4", "8", "17", "40"]);
        }
        let size = self.pick(&["n", "n", "m", "m", "p", "q"]);
        self.sized(size)
    }

    pub(super) fn sized(&mut self, size: Size) -> Size {
        let ty = if self.chance(self.variety / 2) { self.pick(&["long", "unsigned", "size_t"]) } else { "int" };
        self.parameter(size, ty, Argument::Size);
        size
    }

    /// Opens a block whose header sets this counter.
    pub(super) fn enter(&mut self, header: &str, name: &str, size: Size) -> Counter {
        let counter = Counter { name: name.into(), size, is_tile: false };
        self.open(header);
        self.counters.push(counter.clone());
        // Each iteration of a time loop may launch kernels.
        let launches = (self.time_loops > 0).then_some("4");
        self.costs.push(self.counters.iter().filter(|it| !it.is_tile).map(|it| it.size).chain(launches).collect());
        counter
    }

    pub(super) fn open_loop(&mut self, size: Size) -> Counter {
        let stem = ["i", "j", "k", "l"][self.counters.len() % 4];
        let name = self.name(stem);
        let header = match self.loop_tests.pop().flatten() {
            Some(test) => format!("for (int {name} = 0; {name} < {size} && {test}; {name}++)"),
            None if self.varies() => self.unusual_header(&name, size),
            None => plain_header(&name, size),
        };
        if header.starts_with("for") {
            self.loop_names.push(name.clone());
        }
        if self.chance(self.variety / 10) {
            self.say("#pragma omp parallel for  |  #pragma acc loop independent  |  #pragma unroll", &[]);
        }
        let counter = self.enter(&header, &name, size);
        if header.starts_with("while") {
            self.line(format!("{name}++;"));
        }
        counter
    }

    fn unusual_header(&mut self, name: &str, size: Size) -> String {
        let has_sign = !self.parameters.iter().any(|it| it.name == size && is_unsigned(it.ty));
        let alike: Vec<_> = self.counters.iter().filter(|it| it.size == size).cloned().collect();
        if let Some(outer) = self.pick_any(alike).filter(|_| self.chance(65)) {
            return self.spell(
                "for (int $0 = $2; $0 < $1; $0++)  |  for (int $0 = $2 + 1; $0 < $1; $0++)  |  for (int $0 = 0; $0 <= $2; $0++)  |  \
                 for (int $0 = 0; $0 < $2; $0++)  |  for (int $0 = $2; $0 >= 0; $0--)  |  for (long $0 = $2; $0 < $1; $0 += 2)  |  \
                 for (int $0 = 0; $0 < $1 - $2; $0++)  |  for (int $0 = $2; $0 < $2 + 3 && $0 < $1; $0++)  |  \
                 for (int $0 = MAX((int)$2 - 2, 0); $0 < MIN($2 + 3, $1); $0++)  |  for (size_t $0 = $2 / 2; $0 < $2; $0++)",
                &[name, size, &outer.name],
            );
        }
        match self.below(18) {
            0 => {
                let step = self.parameter("step", "int", Argument::OneOf(&[1, 1, 2, 3, 50]));
                let forms = "for (int $0 = 0; $0 < $1; $0 += $2)  |  for (int $0 = (int)$1 - 1; $0 >= 0; $0 -= $2)  |  \
                             for (int $0 = 0; $0 < (int)$1 / $2; $0++)  |  for (int $0 = (int)$1 % $2; $0 < $1; $0++)";
                self.spell(forms, &[name, size, &step])
            }
                        1 | 9 => {
                let ty = self.pick(&["int", "int", "unsigned", "size_t", "long"]);
                let limit = self.input(ty, Contents::UpTo(size));
                let forms = "for (int $0 = 0; $0 < $1; $0++)  |  for (unsigned $0 = 0; $0 < $1; $0 += 2)  |  \
                             for (size_t $0 = $1 / 2; $0 < $1; $0++)  |  for (int $0 = (int)$1 - 1; $0 >= 0; $0--)  |  \
                             for (unsigned $0 = 1; $0 + 1 <= $1; $0++)";
                self.spell(forms, &[name, &limit])
            }
            10 => {
                let (start, test) = self.pick(&[
                    ("0", "++$0 < (int)$1"),
                    ("0", "++$0 < (long)$1 - 3"),
                    ("0", "($0 += 2) <= (int)$1 - 1"),
                    ("$1 - 1", "--$0 >= 0"),
                    ("$1 - 1", "--$0 > 2"),
                ]);
                self.say(&format!("int $0 = {start};"), &[name, size]);
                let test = self.spell(test, &[name, size]);
                self.final_tests.push((self.blocks.len(), test));
                format!("if ({size} > 0) do")
            }
            12 => self.spell(
                "for (int $0 = 0; $0 * $0 < (int)$1; $0++)  |  for (long $0 = 1; 2 * $0 * $0 + 1 <= (long)$1; $0 += 2)",
                &[name, size],
            ),
            11 => {
                let other = self.name("far");
                let forms = "for (int $0 = 0, $2 = (int)$1 - 1; $0 < $2; $0++, $2--)  |  \
                             for (long $0 = 0, $2 = (long)$1 - 1; $2 >= $0; $0 += 2, $2 -= 3)  |  \
                             for (int $2 = 1, $0 = (int)$1 - 1; $2 <= $0; $0--, $2++)  |  \
                             for (unsigned $0 = 0, $2 = $1; $0 < $2; $0++, $2--)  |  \
                             for (size_t $0 = 1, $2 = $1; $0 < $2; $0++, $2--)";
                self.spell(forms, &[name, size, &other])
            }
2 => {
                let (tile, width) = (self.name("tile"), self.pick(&["4", "5", "32"]));
                self.open(format!("for (int {tile} = 0; {tile} < {size}; {tile} += {width})"));
                self.counters.push(Counter { name: tile.clone(), size, is_tile: true });
                self.spell(
                    "for (int $0 = $2; $0 < MIN($2 + $3, $1); $0++)  |  for (int $0 = $2; $0 < $2 + $3 && $0 < $1; $0++)",
                    &[name, size, &tile, width],
                )
            }
            3 => {
                self.line(format!("int {name} = 0;"));
                self.locals.push((name.into(), "int"));
                self.spell("for ($0 = 0; $0 < $1; $0++)  |  for (; $0 < $1; $0 += 3)", &[name, size])
            }
            4 => {
                self.line(format!("int {name} = -1;"));
                format!("while ({name} + 1 < {size})")
            }
            5..9 if has_sign => self.spell(
                "for (int $0 = $1 - 1; $0 >= 0; $0--)  |  for (int $0 = 0; $0 <= $1 - 1; $0++)  |  for (int $0 = 1; $0 < $1 - 1; $0++)  |  \
                 for (long $0 = $1 - 1; $0 > 0; $0 -= 2)  |  for (int $0 = $1 - 1; $0 != -1; --$0)",
                &[name, size],
            ),
            _ => self.spell(
                "for (int $0 = 1; $0 < $1; $0++)  |  for (int $0 = 0; $0 + 1 < $1; $0++)  |  for (int $0 = 0; $1 > $0; $0 = $0 + 1)  |  \
                 for (int $0 = 0; $0 != $1; ++$0)  |  for (int $0 = 0; $0 < $1; $0 += 2)  |  for (int $0 = 2; $0 < $1; $0 += 3)  |  \
                 for (unsigned $0 = 0; $0 < $1; $0++)  |  for (size_t $0 = 0; $0 < $1; $0++)  |  for (index_t $0 = 0; $0 < $1; $0++)  |  \
                 for (unsigned $0 = $1; $0-- > 0;)  |  for (size_t $0 = $1 - 1; $0 < $1; $0--)  |  for (int $0 = 1; $0 < $1; $0 *= 2)  |  \
                 for (int $0 = $1 / 2; $0 < $1; $0++)  |  for (uint8_t $0 = 0; $0 < MIN($1, 200); $0++)  |  EACH($0, $1)  |  \
                 for (short $0 = MIN($1, 999) - 1; $0 >= 0; $0--)  |  for (uint64_t $0 = 1; $0 < $1; $0 += 4)",
                &[name, size],
            ),
        }
    }

    /// Loops around a few effects, and then the stores that keep the effects' results.
    pub(super) fn nest(&mut self) {
        let depth: usize = self.pick(&[1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 6]);
        let depth = if self.counters.len() > self.time_loops { depth.div_ceil(2) } else { depth };
        let sizes: Vec<_> = (0..depth).map(|at| if at < 2 { self.size() } else { self.pick_size_again() }).collect();
        let effects = (0..self.pick(&[1, 1, 1, 2, 2, 3])).map(|_| self.effect(&sizes)).collect();
        self.nest_around(&sizes, effects);
    }

    /// Deep nests have only short constant loops, since no case can shorten those.
    fn pick_size_again(&mut self) -> Size {
        Some(self.size()).filter(|size| size.parse::<u32>().is_err()).unwrap_or("2")
    }

    pub(super) fn nest_around(&mut self, sizes: &[Size], effects: Vec<Effect>) {
        let (outside, mut starts) = (self.blocks.len(), Vec::new());
        for (at, size) in sizes.iter().enumerate() {
            if at > 0 && self.chance(self.variety / 2) {
                self.between_loops();
            }
            starts.push(self.blocks.len());
            self.open_loop(size);
        }
        self.loop_tests.clear();
        if self.chance(25) {
            self.temporary();
        }
        let (inside, mut results) = (self.blocks.len(), Vec::new());
        for effect in effects {
            if self.counters.len() + 2 < DEEPEST && self.loop_names.len() < 6 && self.chance(12) {
                self.nest();
            }
            if self.chance(15) {
                let condition = self.condition();
                self.open(format!("if {condition}"));
            }
            (effect.inside)(self);
            results.extend(effect.results);
            if self.blocks.len() > inside && self.chance(25) {
                self.close_to(inside);
                self.open("else");
                self.store();
            }
            self.close_to(inside);
        }
        for start in starts.into_iter().skip(1).rev() {
            self.close_to(start);
            if self.chance(self.variety / 4) {
                self.store();
            }
        }
        self.close_to(outside);
        results.into_iter().for_each(|(name, ty)| self.keep(name, ty));
    }

    fn between_loops(&mut self) {
        match self.below(4) {
            0 => self.store(),
            1 => {
                let condition = self.condition();
                self.line(format!("if {condition} continue;"));
            }
            _ => self.temporary(),
        }
    }
}

pub fn plain_header(name: &str, size: Size) -> String {
    format!("for (int {name} = 0; {name} < {size}; {name}++)")
}
