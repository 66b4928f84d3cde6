//! What the iterations of a nest do to arrays and to the flow of control.

use super::arrays::Reach;
use super::cases::Argument;
use super::loops::plain_header;
use super::{Generator, Size, Type, is_float};

/// Making one writes the statements in front of the nest.
pub struct Effect {
    /// Writes the statements in the innermost loop.
    pub inside: Box<dyn FnOnce(&mut Generator)>,
    /// The scalars to keep after the nest.
    pub results: Vec<(String, Type)>,
}

impl Effect {
    pub(super) fn new(results: &[(&str, Type)], inside: impl FnOnce(&mut Generator) + 'static) -> Self {
        Self { inside: Box::new(inside), results: results.iter().map(|&(name, ty)| (name.into(), ty)).collect() }
    }
}

impl Generator {
    pub(super) fn effect(&mut self, sizes: &[Size]) -> Effect {
        match self.below(32) {
            0..6 => Effect::new(&[], Self::store),
            6..9 => Effect::new(&[], Self::near_miss),
            9..11 => Effect::new(&[], Self::shared_cell),
            11..13 => self.histogram(),
            13..16 => self.append(sizes),
            16..18 if self.chance(35) => self.flagged_search(sizes.len()),
            16..18 => self.early_exit(),
            18 => self.local_array(),
            19 => Effect::new(&[], Self::control),
            20..22 if self.chance(20) => self.toggle(),
            20..22 => self.induction(sizes),
            22 => Effect::new(&[], Self::recurrence),
            23 => self.last_value(),
            24..26 if self.chance(15) => self.extremes(),
            24..26 => self.contest(),
            26..28 => self.scan(),
            _ => self.fold(),
        }
    }

    pub(super) fn store(&mut self) {
        let (ty, depth) = (self.any_type(), self.pick(&[0, 1, 1, 2, 3]));
        let (place, ty) = self.output(ty);
        let value = self.value(ty, depth);
        match self.below(10) {
            0..2 if is_float(ty) => self.say("$0 += $1;  |  $0 -= $1;", &[&place, &value]),
            0..2 => self.say("$0 += (int8_t)$1;  |  $0 ^= $1;  |  $0 -= (short)$1;", &[&place, &value]),
            2 if self.varies() => {
                let other = self.new_output(ty);
                self.line(format!("{other} = {place} = {value};"));
            }
            _ => self.line(format!("{place} = {value};")),
        }
    }

    pub(super) fn new_output(&mut self, ty: Type) -> String {
        let counters = self.space();
        let array = self.array_over(ty, &counters, 0, false);
        self.element(array, Reach::Own)
    }

    /// Stores a scalar, and lets later expressions read it.
    pub(super) fn keep(&mut self, name: String, ty: Type) {
        let place = self.new_output(ty);
        self.line(format!("{place} = {name};"));
        self.locals.push((name, ty));
    }

    pub(super) fn temporary(&mut self) {
        let ty = self.any_type();
        let value = self.value(ty, 1);
        let name = self.declare("t", ty, &value);
        self.locals.push((name, ty));
    }

    /// A store and a load of one array, which may or may not ever meet.
    fn near_miss(&mut self) {
        let (ty, counters, padding) = (self.any_type(), self.space(), self.pick(&[0, 1, 1, 2]));
        let array = self.array_over(ty, &counters, padding, false);
        let reaches = [Reach::Own, Reach::Shifted, Reach::Shifted, Reach::Anywhere];
        let [to, from] = [(); 2].map(|()| {
            let reach = self.pick(&reaches);
            self.element(array, reach)
        });
        let value = self.addend(ty);
        self.say(
            "$0 = ($1 + $2);  |  $0 = ($2 - $1);  |  $0 = MAX($1, $2);  |  if ($1 > $2) $0 = $2;",
            &[&to, &from, &value],
        );
        if self.chance(40) {
            let (other, again) = (self.new_output(ty), self.element(array, Reach::Shifted));
            self.line(format!("{other} = {again};"));
        }
    }

    /// Subscripts in one long array whose ranges just touch or just miss.
    fn recurrence(&mut self) {
        let (ty, mut counters) = (self.any_type(), self.space());
        let Some(along) = counters.pop() else { return self.store() };
        let row = self.new_row(ty, &counters, &format!("4 * {} + 4", along.size), false);
        let forms = "$0  |  $0 + 1  |  $0 + $1  |  $0 + $1 - 1  |  2 * $0  |  2 * $0 + 1  |  2 * $0 + 2  |  3 * $0 + 1  |  4 * $0 + 3  |  \
                     2 * $1 - $0  |  2 * $1 - 2 - $0  |  $1  |  $1 - 1  |  0";
        let [to, from] = [(); 2].map(|()| format!("{row}[{}]", self.spell(forms, &[&along.name, along.size])));
        let (value, previous) = (self.addend(ty), format!("{row}[{}]", along.name));
        match self.chance(35) {
            true => self
                .say("$0[$1 + 1] = ($2 + $3);  |  $0[$1 + 1] = MAX($2, $3);", &[&row, &along.name, &previous, &value]),
            false => self.line(format!("{to} = ({from} + {value});")),
        }
    }

    /// Updates an element that some of the loops do not move.
    fn shared_cell(&mut self) {
        let (ty, mut counters) = (self.any_type(), self.space());
        while !counters.is_empty() {
            counters.remove(self.below(counters.len()));
            if self.chance(65) {
                break;
            }
        }
        let array = self.array_over(ty, &counters, 0, false);
        let reach = if self.varies() { Reach::Anywhere } else { Reach::Shifted };
        let (place, operation) = (self.element(array, reach), self.operation(ty));
        self.update(&place, ty, operation);
        if self.chance(20) {
            let (again, operation) = (self.element(array, Reach::Anywhere), self.same_or_bent(operation, ty));
            self.update(&again, ty, operation);
        }
    }

    fn histogram(&mut self) -> Effect {
        let (ty, counters) = (self.any_type(), self.space());
        let bins = match self.chance(50) {
            true => self.pick(&["1", "4", "16", "256"]),
            false => {
                self.parameter("bins", "int", Argument::OneOf(&[1, 3, 10, 64, 300, 7000]));
                "bins"
            }
        };
        let bins = if counters.is_empty() { bins } else { "4" };
        let (row, operation) = (self.new_row(ty, &counters, bins, false), self.operation(ty));
        if self.chance(40) {
            let bin = self.name("bin");
            self.line(format!("{} {row}[{bin}] = 0;", plain_header(&bin, bins)));
        }
        Effect::new(&[], move |this| {
            let place = format!("{row}[{}]", this.index_below(bins));
            match this.below(10) {
                0 => this.line(format!("{place} = 1;")),
                1 if this.bends() => {
                    let value = this.addend(ty);
                    this.line(format!("{place} = {value};"));
                }
                _ => this.update(&place, ty, operation),
            }
            if this.chance(15) {
                let (again, operation) =
                    (format!("{row}[{}]", this.index_below(bins)), this.same_or_bent(operation, ty));
                this.update(&again, ty, operation);
            }
        })
    }

    /// The extent of a list with this many places for each iteration, and a few to spare.
    pub(super) fn room_for(&mut self, sizes: &[Size], places: Size) -> String {
        let outer = self.space().into_iter().map(|counter| counter.size);
        self.costs.push(outer.chain(sizes.iter().copied()).collect());
        format!("{places} * {} + 4", sizes.join(" * "))
    }

    pub(super) fn append(&mut self, sizes: &[Size]) -> Effect {
        let (ty, counters) = (self.any_type(), self.space());
        let has_capacity = counters.is_empty() && self.chance(45);
        let extent = match has_capacity {
            true => self.parameter("capacity", "int", Argument::OneOf(&[0, 1, 5, 100, 3000])) + " + 1",
            false => self.room_for(sizes, "2"),
        };
        let list = self.new_row(ty, &counters, &extent, false);
        let count_type = if self.varies() { self.pick(&["unsigned", "long", "size_t", "uint8_t"]) } else { "int" };
        let start = self.pick(&["0", "0", "0", "1"]);
        let is_cell = self.chance(15);
        let count = if is_cell { self.new_output(count_type) } else { self.declare("count", count_type, start) };
        if is_cell {
            self.line(format!("{count} = {start};"));
        }
        if has_capacity && self.chance(25) {
            self.loop_tests = sizes.iter().map(|_| self.chance(80).then(|| format!("{count} < capacity"))).collect();
        }
        let results = if is_cell { Vec::new() } else { vec![(count.clone(), count_type)] };
        let inside = move |this: &mut Self| {
            let condition = if this.chance(25) { this.rare_condition() } else { this.condition() };
            // Reading the counter beside its increment is undefined.
            let counter = count.split('[').next().unwrap();
            let [value, other] = [1, 0]
                .map(|depth| Some(this.value(ty, depth)).filter(|it| !it.contains(counter)).unwrap_or("1".into()));
            let forms = match (has_capacity, this.bends() || (has_capacity && this.chance(40))) {
                (true, false) => {
                    "if ($3 && $1 < capacity) $0[$1++] = $2;  |  if ($1 < capacity && $3) $0[$1++] = $2;  |  \
                     if $3 { if ($1 < capacity) $0[$1] = $2; $1++; }  |  if $3 { if ($1 <= capacity) { $0[$1] = $2; $1 += 1; } }  |  \
                     if ($3 && capacity > $1) $0[++$1] = $2;  |  if $3 { if ($1 >= capacity) continue; $0[$1++] = $2; }"
                }
                (true, true) => {
                    "if $3 { if ($1 >= capacity) break; $0[$1++] = $2; }  |  if $3 { if ($1 == capacity) return; $0[$1++] = $2; }  |  \
                     if ($1 > capacity) break; if $3 $0[$1++] = $2;  |  if $3 { if ($1 < capacity) $0[$1++] = $2; else return; }  |  \
                     if $3 { $0[$1++] = $2; if ($1 >= capacity) break; }  |  if $3 { $0[$1] = $2; if (++$1 == capacity) return; }  |  \
                     if $3 { $0[$1++] = $2; if ($1 > capacity) { $0[0] = $1; return; } }  |  if $3 $0[$1++] = $2; if ($1 >= capacity) break;  |  \
                     if $3 $0[$1++] = $2; if ($1 == capacity) return;  |  if ($1 < capacity) { $0[$1] = $2; $1 += $3; }  |  \
                     if $3 { if ($1 < capacity) $0[$1++] = $2; else $0[0] = $4; }  |  if $3 { $0[$1 % (capacity + 1)] = $2; $1++; }  |  \
                     if $3 { $0[MIN($1, capacity)] = $2; $1++; }"
                }
                (false, false) => {
                    "if $3 $0[$1++] = $2;  |  if $3 $0[$1++] = $2;  |  if $3 { $0[$1] = $2; $1 = $1 + 1; }  |  if $3 $0[++$1] = $2;  |  \
                     if $3 { $0[2 * $1] = $2; $0[2 * $1 + 1] = $4; $1++; }  |  if $3 { $0[$1] = $2; $0[$1 + 1] = $4; $1 += 2; }  |  \
                     $0[$1++] = $4; if $3 $0[$1++] = $2;  |  if $3 { $1++; $0[$1 - 1] = $2; }  |  if $3 $0[$1++] = $2; else $0[$1++] = $4;  |  \
                     for (int copy = 0; copy < 2 * $3; copy++) $0[$1++] = $2;  |  if $3 { $0[$1] = $2; $0[$1] += $1 % 4; $1++; }"
                }
                (false, true) => {
                    "$0[$1] = $2; $1 += $3;  |  if $3 { $0[$1] = $2; $0[$1 + 1] = $4; $1++; }  |  if ($3 && $0[$1] != $4) $0[++$1] = $2;  |  \
                     if $3 { $0[$1 + 1] = $0[$1] + $4; $1++; }  |  if $3 $0[$1++] = $2; else if ($1 > 0) $1--;  |  \
                     if $3 { $0[$1 / 2] = $2; $1++; }  |  if ($3 || $1 % 3 == 0) $0[$1++] = $2;  |  if $3 $0[$1++] = $2; else $1 = 0;"
                }
            };
            this.say(forms, &[&list, &count, &value, &condition, &other]);
        };
        Effect { inside: Box::new(inside), results }
    }

    fn early_exit(&mut self) -> Effect {
        let found = self.declare("found", "long", "-1");
        Effect::new(&[(&found.clone(), "long")], move |this| {
            if this.chance(30) {
                this.store();
            }
            let condition = this.rare_condition();
            let place = this
                .counters
                .iter()
                .map(|counter| &counter.name)
                .fold("0L".into(), |sum: String, name| format!("({sum} * 3 + {name})"));
            this.open(format!("if {condition}"));
            this.line(format!("{found} = {place};"));
            if this.chance(50) {
                this.store();
            }
            this.say("break;  |  break;  |  return;  |  return;  |  continue;", &[]);
            this.close();
            if this.chance(30) {
                this.store();
            }
        })
    }

    /// A search that a flag ends. The loops that open next may test it too.
    fn flagged_search(&mut self, depth: usize) -> Effect {
        let start = if self.bends() { self.small(0) } else { "0".into() };
        let (flag, place) = (self.declare("flag", "int", &start), self.declare("place", "long", "-1"));
        self.loop_tests = (0..depth).map(|_| self.chance(60).then(|| format!("!{flag}"))).collect();
        Effect::new(&[(&flag.clone(), "int"), (&place.clone(), "long")], move |this| {
            let condition = this.rare_condition();
            let at = this.counters.iter().fold("0L".into(), |sum: String, it| format!("({sum} * 3 + {})", it.name));
            this.say(
                "if (!$0 && $2) { $0 = 1; $1 = $3; }  |  if $2 { $0 = 1; $1 = $3; }  |  if $2 { $1 = $3; $0 = 2; break; }  |  \
                 if ($0) break; if $2 { $0 = $3 % 2; $1 = $3; }  |  if $2 { $0 = 1; $1 = $3; } if ($0 > 0) return;  |  \
                 if ($0 == 0) { $1++; if $2 $0 = 1; }  |  if $2 $0 = 1; $1 += 2;",
                &[&flag, &place, &condition, &at],
            );
        })
    }

    /// An array that each iteration fills and then reads, declared outside the nest or inside it.
    fn local_array(&mut self) -> Effect {
        let (ty, name) = (self.any_type(), self.name("scratch"));
        let size = if self.chance(60) { self.pick(&["2", "3", "4", "20"]) } else { self.sized("p") };
        let (is_outside, is_stale) = (self.chance(50), self.bends());
        let declaration = format!("{ty} {name}[{size} + 1];");
        if is_outside {
            let at = self.name("at");
            let fill = format!(" for (int {at} = 0; {at} <= {size}; {at}++) {name}[{at}] = 1; // initializes");
            self.line(declaration.clone() + if is_stale { &fill } else { "" });
        }
        Effect::new(&[], move |this| {
            if !is_outside {
                this.line(declaration);
            }
            let (at, value) = (this.name("at"), this.addend(ty));
            let first = if is_outside && is_stale { "1" } else { "0" };
            this.say(
                "for (int $0 = $4; $0 <= $1; $0++) $2[$0] = $3 + (int)$0 % 5; // initializes  |  \
                 for (int $0 = $1; $0 >= $4; $0--) $2[$1 - $0] = $3 - $0 % 3; // initializes",
                &[&at, size, &name, &value, first],
            );
            let sum = this.declare("sum", ty, "0");
            let at = this.name("at");
            this.enter(&plain_header(&at, size), &at, size);
            let index = this.index_below(size);
            this.say(
                "$0 += $1[$2];  |  $0 += ($1[$2 + 1] - $1[$3 - 1 - $2]);  |  $0 += $1[$4];  |  $1[$4] += 1; $0 += $1[$2];  |  \
                 $1[$2 + 1] = MAX($1[$2], $1[$2 + 1]); $0 = $1[$2 + 1];",
                &[&sum, &name, &at, size, &index],
            );
            this.close();
            this.keep(sum, ty);
        })
    }

    /// Statements that one thread runs in order.
    fn control(&mut self) {
        let (start, other) = (self.small(1), self.small(0));
        let (x, y) = (self.declare("x", "int", &start), self.declare("y", "int", &other));
        let statement = self.spell(
            "while ($0 > 0) { $1 += $0 % 3; $0 /= 2; }  |  do { $1++; $0 /= 3; } while ($0 != 0);  |  order(&$0, &$1);  |  \
             switch ($0 & 3) { case 0: $1 += 2; case 1: $1 *= 3; break; default: $1--; break; case 3: continue; }  |  \
             for (;;) { if (abs($0) < 2) break; $0 /= 2; if ($0 & 1) continue; $1 ^= $0; }  |  $1 += $0++ > 0 && $0++ > 3;  |  \
             { int table[2][3] = {{1, $0}, {$1}}; $1 = table[$0 & 1][abs($1) % 3]; }  |  $0 = $0 > 2 ? $1-- : ++$1;",
            &[&x, &y],
        );
        self.line(statement);
        self.keep(format!("({x} + 2 * {y})"), "int");
    }
}
