//! The scalars that pass from one iteration to the next, in each spelling and with their near misses.

use super::effects::Effect;
use super::{Generator, Size, Type, is_float, is_unsigned};

#[derive(Clone, Copy)]
pub enum Operation {
    Add,
    Multiply,
    Least,
    Greatest,
    Bits(&'static str),
    Logical(&'static str),
}

impl Generator {
    pub(super) fn operation(&mut self, ty: Type) -> Operation {
        match self.below(if is_float(ty) { 8 } else { 11 }) {
            0..5 => Operation::Add,
            5 => Operation::Least,
            6 => Operation::Greatest,
            7 => Operation::Multiply,
            8 | 9 => Operation::Bits(self.pick(&["&", "|", "^"])),
            _ => Operation::Logical(self.pick(&["&&", "||"])),
        }
    }

    pub(super) fn same_or_bent(&mut self, operation: Operation, ty: Type) -> Operation {
        if self.bends() { self.operation(ty) } else { operation }
    }

    /// A candidate for a minimum or a maximum, which may be of another type or not a number.
    fn candidate(&mut self, ty: Type) -> String {
        let own = if self.bends() { self.any_type() } else { ty };
        let own = if is_float(own) && is_unsigned(ty) { ty } else { own };
        let depth = self.below(2);
        let mut value = self.value(own, depth);
        if is_float(ty) && self.chance(self.variety / 2) {
            value = format!("({} ? NAN : {value})", self.condition());
        }
        if self.chance(60) { self.declare("v", own, &value) } else { value }
    }

    pub(super) fn update(&mut self, place: &str, ty: Type, operation: Operation) {
        let suffix = if ty == "float" { "f" } else { "" };
        match operation {
            _ if self.bends() && self.chance(50) => {
                let value = self.addend(ty);
                self.say(
                    "$0 = ($1 - $0);  |  $0 = $1;  |  if ($0 < 40) $0 += $1;  |  $0 = MIN($0 + $1, 50);  |  $0 = (int8_t)(int)($0 + $1);  |  \
                     $0 += ($0 > $1);  |  if ($1 > $0) $0 = $1 + 1;  |  $0 = !$0;  |  $0 = (int)$0 / 2 + $1;",
                    &[place, &value],
                );
            }
            Operation::Add => {
                let (value, other) = (self.addend(ty), self.value(ty, 0));
                let usual = "$0 += $1;  |  $0 += $1;  |  $0 -= $1;  |  $0 = ($0 + $1);  |  $0 = ($1 + $0);  |  $0++;";
                let rare = "$0 = (($0 + $1) - 1);  |  $0 = ($1 - (2 - $0));  |  $0 = ($2 > 0 ? $0 + $1 : $0);  |  --$0;  |  $0 += $1, $0 += 2;";
                let forms = if self.varies() { rare } else { usual };
                self.say(forms, &[place, &value, &other]);
            }
            Operation::Multiply => {
                let factor = match matches!(ty, "unsigned" | "uint64_t" | "uint8_t" | "int8_t") {
                    true => format!("({} | 1)", self.small(0)),
                    false => format!("({} ? -1 : 1)", self.condition()),
                };
                self.say("$0 *= $1;  |  $0 = ($1 * $0);", &[place, &factor]);
            }
            Operation::Least | Operation::Greatest => {
                let words = match operation {
                    Operation::Least => ["<", ">", "MIN", "fmin"],
                    _ => [">", "<", "MAX", "fmax"],
                };
                let value = self.candidate(ty);
                let forms = match is_float(ty) && self.chance(40) {
                    true => "$0 = $5$6($0, $1);  |  $0 = $5$6($1, $0);",
                    false => {
                        "if ($1 $2 $0) $0 = $1;  |  if ($0 $3= $1) $0 = $1;  |  $0 = $4($0, $1);  |  $0 = $4($1, $0);  |  \
                         $0 = ($0 $3 $1 ? $1 : $0);  |  if (!($0 $2 $1)) $0 = $1;"
                    }
                };
                self.say(forms, &[&[place, &value], &words[..], &[suffix]].concat());
            }
            Operation::Bits(symbol) => {
                let value = match symbol {
                    "^" => self.value(ty, 1),
                    "|" => format!("({} << ({} & 15))", self.rare_condition(), self.small(0)),
                    _ => format!("(~({} << ({} & 15)))", self.rare_condition(), self.small(0)),
                };
                self.say("$0 $2= $1;  |  $0 = ($1 $2 $0);", &[place, &value, symbol]);
            }
            Operation::Logical(symbol) => {
                let value = format!("({}{})", if symbol == "&&" { "!" } else { "" }, self.rare_condition());
                self.say("$0 = ($0 $2 $1);  |  $0 = ($1 $2 $0);", &[place, &value, symbol]);
            }
        }
    }

    /// A scalar with a start value, which is sometimes an array's element.
    fn accumulator(&mut self, stem: &str, ty: Type) -> (String, Vec<(String, Type)>) {
        let start = if self.chance(30) { self.value(ty, 0) } else { self.pick(&["0", "0", "1", "5", "-1"]).into() };
        let start = if matches!(ty, "int" | "long" | "int64_t") && start.len() > 2 { self.small(0) } else { start };
        if self.chance(75) {
            let name = self.declare(stem, ty, &start);
            return (name.clone(), vec![(name, ty)]);
        }
        let cell = self.new_output(ty);
        if self.chance(70) {
            self.line(format!("{cell} = {start};"));
        }
        (cell, Vec::new())
    }

    pub(super) fn fold(&mut self) -> Effect {
        let ty = self.any_type();
        let ((place, results), operation) = (self.accumulator("acc", ty), self.operation(ty));
        let inside = move |this: &mut Self| {
            this.update(&place, ty, operation);
            if this.chance(15) {
                let (operation, size, depth) = (this.same_or_bent(operation, ty), this.size(), this.blocks.len());
                if this.chance(50) {
                    this.open_loop(size);
                }
                this.update(&place, ty, operation);
                this.close_to(depth);
            }
        };
        Effect { inside: Box::new(inside), results }
    }

    pub(super) fn scan(&mut self) -> Effect {
        let ty = self.any_type();
        let ((place, results), operation) = (self.accumulator("run", ty), self.operation(ty));
        let inside = move |this: &mut Self| {
            let is_exclusive = this.chance(40);
            if is_exclusive {
                this.keep(place.clone(), ty);
            }
            this.update(&place, ty, operation);
            if !is_exclusive || this.chance(20) {
                this.keep(place, ty);
            }
        };
        Effect { inside: Box::new(inside), results }
    }

    /// A minimum or maximum with its place, on values that often tie.
    pub(super) fn contest(&mut self) -> Effect {
        let ty = self.any_type();
        let ((best, mut results), (at, more)) = (self.accumulator("best", ty), self.accumulator("where", "int"));
        results.extend(more);
        let inside = move |this: &mut Self| {
            let (value, beats, condition) = (this.candidate(ty), this.pick(&["<", "<=", ">", ">="]), this.condition());
            let place =
                this.counters.iter().fold("0".into(), |sum: String, it| format!("({sum} * 3 + (int){})", it.name));
            let starts: Vec<_> = this.counters.iter().map(|it| format!("{} == 0", it.name)).collect();
            let is_first = if this.bends() { this.pick(&starts) } else { starts.join(" && ") };
            let forms = match this.bends() {
                false if this.chance(30) => {
                    "if ($1 < 0 || $2 $3 $0) { $0 = $2; $1 = $4; }  |  if ($5 && ($2 $3 $0 || $1 == -1)) { $1 = $4; $0 = $2; }  |  \
                     if (!$1 || $2 $3 $0) { $1 = 7; $0 = $2; }  |  if (!$1 || $2 $3 $0) { $1 = $4; $0 = $2; }  |  \
                     if (($6) || $2 $3 $0) { $0 = $2; $1 = $4; }  |  if $5 $0 = (($6) || $2 $3 $0 ? $2 : $0);"
                }
                false => {
                    "if ($2 $3 $0) { $0 = $2; $1 = $4; }  |  if ($2 $3 $0) { $1 = $4; $0 = $2; }  |  if ($0 $3 $2) $0 = $2, $1 = $4;  |  \
                     if ($5 && $2 $3 $0) { $0 = $2; $1 = $4; }  |  $1 = ($2 $3 $0 ? $4 : $1); $0 = ($2 $3 $0 ? $2 : $0);  |  \
                     if ($2 < $0) $1 = $4; $0 = MIN($0, $2);  |  if (fabs($2) $3 fabs($0)) { $0 = $2; $1 = $4; }  |  \
                     if (!($0 $3 $2)) { $0 = $2; $1 = $4; }"
                }
                true => {
                    "if ($2 $3 $0) { $0 = $2; $1++; }  |  if ($2 $3 $0) $1 = $4;  |  if ($2 $3 $0) { $0 = $2; if $5 $1 = $4; }  |  \
                     if ($2 $3 $0 || $1 < 0) { $0 = $2; $1 = $4; }  |  if ($2 $3 $0) { $1 = $0 > 0; $0 = $2; }  |  \
                     if ($2 $3 $0) $0 = $2; else $1 = $4;  |  if ($2 <= $0) $1 = $4; if ($2 < $0) $0 = $2;  |  \
                     if ($2 < $0 || ($2 == $0 && $4 > $1)) { $0 = $2; $1 = $4; }"
                }
            };
            this.say(forms, &[&best, &at, &value, beats, &place, &condition, &is_first]);
        };
        Effect { inside: Box::new(inside), results }
    }

    /// A minimum, and a maximum in its `else`.
    pub(super) fn extremes(&mut self) -> Effect {
        let (ty, start) = (self.any_type(), self.pick(&["0", "1", "5"]));
        let low = self.declare("low", ty, start);
        let start = if self.bends() { self.pick(&["0", "9"]) } else { self.pick(&[start, &low]) };
        let high = self.declare("high", ty, start);
        Effect::new(&[(&low.clone(), ty), (&high.clone(), ty)], move |this| {
            let value = this.candidate(ty);
            let other = if this.bends() { this.candidate(ty) } else { value.clone() };
            this.say(
                "if ($2 < $0) $0 = $2; else if ($3 > $1) $1 = $3;  |  if ($2 >= $1) $1 = $2; else if ($0 > $3) $0 = $3;  |  \
                 if ($2 <= $0) $0 = $2; else if ($3 >= $1) $1 = $3;  |  if ($2 < $0) $0 = $2; else if ($3 < $1) $1 = $3;",
                &[&low, &high, &value, &other],
            );
        })
    }

    pub(super) fn toggle(&mut self) -> Effect {
        let (ty, start) = (self.any_type(), self.pick(&["0", "1", "1", "5"]));
        let side = self.declare("side", ty, start);
        Effect::new(&[(&side.clone(), ty)], move |this| {
            this.keep(side.clone(), ty);
            let forms =
                "$0 = -$0;  |  $0 *= -1;  |  $0 = 1 - $0;  |  $0 = !$0;  |  $0 = (int)$0 ^ 1;  |  $0 = ~(int)$0;";
            this.say(forms, &[&side]);
        })
    }

    pub(super) fn last_value(&mut self) -> Effect {
        let ty = self.any_type();
        let (place, results) = self.accumulator("last", ty);
        let inside = move |this: &mut Self| {
            if this.bends() {
                this.keep(place.clone(), ty);
            }
            let value = this.value(ty, 1);
            if this.chance(35) {
                let condition = this.rare_condition();
                return this.line(format!("if {condition} {place} = {value};"));
            }
            this.line(format!("{place} = {value};"));
            this.locals.push((place, ty));
            this.store();
        };
        Effect { inside: Box::new(inside), results }
    }

    pub(super) fn induction(&mut self, sizes: &[Size]) -> Effect {
        let (element, counters, extent) = (self.any_type(), self.space(), self.room_for(sizes, "3"));
        let list = self.new_row(element, &counters, &extent, false);
        let ty = if self.varies() { self.pick(&["long", "unsigned", "size_t", "uint8_t", "uint16_t"]) } else { "int" };
        let is_falling = self.chance(20);
        let start = if is_falling { format!("{extent} - 1") } else { self.pick(&["0", "0", "1"]).into() };
        let at = self.declare("next", ty, &start);
        Effect::new(&[(&at.clone(), ty)], move |this| {
            let (value, sign) = (this.value(element, 1), if is_falling { "-" } else { "+" });
            let forms = match this.bends() {
                false => {
                    "$0[$1$3$3] = $2;  |  $0[$3$3$1] = $2;  |  $0[$1] = $2; $1 $3= 3;  |  $1 $3= 2; $0[$1] = $2; $0[$1$3$3] += 1;"
                }
                true => {
                    "$0[$1] = $2; $1 $3= 2; $0[$1] = 1;  |  $0[$1$3$3] = $2; $0[$1] += 1;  |  $1$3$3; $0[$1 / 2] = $2;"
                }
            };
            this.say(forms, &[&list, &at, &value, sign]);
            this.locals.push((at, ty));
        })
    }
}
