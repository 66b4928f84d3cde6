//! The statements of the function itself: the nests that have kernels of their own, and the host's loops and branches.

use super::arrays::{Contents, Reach};
use super::cases::Argument;
use super::effects::Effect;
use super::loops::{Counter, plain_header};
use super::{Generator, is_float};

impl Generator {
    pub(super) fn top_level(&mut self) {
        self.arrays.iter_mut().for_each(|array| array.is_busy = false);
        let outside = self.blocks.len();
        match self.below(40) {
            0..3 => self.product(),
            3..5 => self.stencil(),
            5..7 => self.transpose(),
            7..11 => self.rows(),
            11..13 => self.records(),
            13 => self.sparse_rows(),
            14..18 if outside < 2 => self.time_loop(),
            18..20 if outside < 2 => self.branch(),
            20 if outside == 0 => self.elimination(),
            21 => self.linearized(),
            22 => self.window(),
            23 => self.product(),
            24 => self.chosen_nests(),
            25 | 26 if outside == 0 => self.search(),
            27 | 28 => self.workspace(),
            _ => self.nest(),
        }
        self.close_to(outside);
    }

    fn open_loops(&mut self, count: usize) -> Vec<Counter> {
        let mut sizes = ["n", "m", "p", "q"];
        self.shuffle(&mut sizes);
        let open = |at: usize| {
            let size = if self.chance(80) { self.sized(sizes[at % 4]) } else { self.size() };
            self.open_loop(size)
        };
        (0..count).map(open).collect()
    }

    /// A list of the solutions of an equation.
    fn search(&mut self) {
        let mut sizes: Vec<_> = ["n", "m"][..self.pick(&[1, 2, 2])].iter().map(|size| self.sized(size)).collect();
        // Only a short last loop leaves enough runs of it to fill a device.
        sizes.push(if self.chance(25) { self.sized("p") } else { self.pick(&["3", "9", "17", "35"]) });
        let mut effects = vec![self.append(&sizes)];
        if self.chance(15) {
            effects.push(self.effect(&sizes));
        }
        self.is_searching = true;
        self.nest_around(&sizes, effects);
        self.is_searching = false;
    }

    /// A local array that one nest fills and the next reads backwards.
    fn workspace(&mut self) {
        let (ty, name, work, outside) =
            (self.any_type(), self.pick(&["n", "m", "12"]), self.name("work"), self.blocks.len());
        let size = if name == "12" { name } else { self.sized(name) };
        let spare = if self.chance(35) { self.small(0) } else { "1".into() };
        let length = format!("(int){size} + 1 + ({spare} & 3)");
        let length = if self.chance(50) { self.declare("length", "int", &length) } else { length };
        self.line(format!("{ty} {work}[{length}];"));
        let counter = self.name("cell");
        self.open(plain_header(&counter, size));
        self.counters.push(Counter { name: counter.clone(), size, is_tile: false });
        self.costs.push(self.counters.iter().map(|it| it.size).collect());
        let value = self.value(ty, 1);
        self.line(format!("{work}[{counter}] = {value};"));
        self.close_to(outside);

        let counter = self.open_loop(size).name;
        let held = self.declare("held", ty, &format!("{work}[(int){size} - 1 - (int){counter}]"));
        let place = self.new_output(ty);
        self.line(format!("{place} = {held};"));
        self.locals.push((held, ty));
        if self.chance(50) { self.nest() } else { self.store() }
    }

    /// One loop that divides its counter into three.
    fn linearized(&mut self) {
        let (sizes, flat) = (["n", "m", "p"].map(|size| self.sized(size)), self.name("flat"));
        let ty = self.pick(&["int", "int", "long", "size_t", "unsigned"]);
        self.open(format!("for ({ty} {flat} = 0; {flat} < n * m * p; {flat}++)"));
        let forms = [
            "$0 / (m * p)  |  $0 / p / m  |  $0 / m / p",
            "$0 / p % m  |  $0 % (m * p) / p  |  $0 % m",
            "$0 % p  |  $0 % (m * p) % p  |  ($0 + 1) % p",
        ];
        for (size, forms) in sizes.into_iter().zip(forms) {
            let value = self.spell(forms, &[&flat]);
            let name = self.declare("part", ty, &value);
            self.counters.push(Counter { name, size, is_tile: false });
        }
        self.costs.push(self.counters.iter().map(|it| it.size).collect());
        self.store();
    }

    /// An element of a new input over these counters, in any order.
    fn operand(&mut self, counters: &[Counter]) -> String {
        let (ty, mut counters) = (self.any_type(), counters.to_vec());
        let ty = if is_float(ty) == is_float(self.usual_type) { ty } else { self.usual_type };
        if self.chance(40) {
            self.shuffle(&mut counters);
        }
        let array = self.array_over(ty, &counters, 0, true);
        self.element(array, Reach::Shifted)
    }

    /// An element some way beside `along`, which is read only where its row has one.
    fn padded_operand(&mut self, outer: &[Counter], along: &Counter, shift: &Counter) -> String {
        let row = self.new_row(self.usual_type, outer, along.size, true);
        self.costs.push(outer.iter().chain([along]).map(|it| it.size).collect());
        let at = self.spell(
            "(int)$0 + (int)$1 - 2  |  (int)$0 - (int)$1  |  2 * (int)$0 + (int)$1 - 9",
            &[&along.name, &shift.name],
        );
        let at = self.declare("at", "int", &at);
        if self.chance(50) {
            return format!("({at} >= 0 && {at} < (int){} ? {row}[{at}] : {})", along.size, self.pick(&[0, 0, 1]));
        }
        self.say(
            "if ($0 < 0 || $0 >= (int)$1) continue;  |  if ($0 < 0) continue; if ($0 >= (int)$1) continue;",
            &[&at, along.size],
        );
        format!("{row}[{at}]")
    }

    /// A stencil whose points are written as loops.
    fn window(&mut self) {
        let (ty, counters, widths) =
            (self.usual_type, self.open_loops(2), [(); 2].map(|()| self.pick(&["3", "5", "7"])));
        let (place, sum, inside) = (self.new_output(ty), self.declare("sum", ty, "0"), self.blocks.len());
        let image = self.new_row(ty, &[], &format!("{} + 6][{} + 6", counters[0].size, counters[1].size), true);
        let taps = widths.map(|width| self.open_loop(width));
        let weight = self.operand(&taps);
        let [down, right] = [0, 1].map(|at| format!("{} + {}", counters[at].name, taps[at].name));
        let point = format!("{image}[{down}][{right}]");
        self.say(
            "$0 += $1 * $2;  |  $0 += $1;  |  $0 = MAX($0, $1);  |  if ($2 > 0) $0 -= $1;",
            &[&sum, &point, &weight],
        );
        self.close_to(inside);
        self.line(format!("{place} = {sum};"));
    }

    /// Iterations that share operands along rows and columns.
    pub(super) fn product(&mut self) {
        // Double precision has tiles of its own.
        if self.chance(20) {
            self.usual_type = "double";
        }
        let (ty, count) = (self.usual_type, self.pick(&[1, 2, 2, 2, 2, 3]));
        let band = self.open_loops(count);
        let place = self.new_output(ty);
        if count > 1 && self.chance(30) {
            self.say(
                "if ($0 < $1) continue;  |  if ((int)$0 >= (int)$1 + 2) continue;  |  if ($0 == $1) { $2 = 7; continue; }  |  \
                 if (abs((int)$0 - (int)$1) > 9) continue;  |  if (2 * (int)$0 > (int)$1 || $0 < 3) { $2 = 1; continue; }",
                &[&band[count - 2].name, &band[count - 1].name, &place],
            );
        }
        let inside = self.blocks.len();
        if self.chance(20) {
            self.temporary();
        }
        let sum = if self.chance(65) { self.declare("sum", ty, "0") } else { place.clone() };
        let (at, size) = (self.chance(15).then(|| self.declare("where", "int", "-1")), self.size());
        if count > 1 && self.chance(15) {
            let pair = [band[count - 2].name.as_str(), &band[count - 1].name];
            let test = self.spell("if ($1 <= $0)  |  if ((int)$0 - (int)$1 < 3)  |  if ($0 != $1)", &pair);
            self.open(test);
        }
        let mut depth = vec![self.open_loop(size)];
        if self.chance(20) {
            let size = self.size();
            depth.push(self.open_loop(size));
        }
        let (columns, rows) = (&band[count - 1..], &band[..count - 1]);
        let batch = if count == 3 && self.chance(60) { &band[..1] } else { &[] };
        let a = self.operand(&[rows, &depth].concat());
        let b = match count {
            1 => self.operand(columns),
            _ if self.chance(25) => self.padded_operand(&[batch, &depth[1..]].concat(), &columns[0], &depth[0]),
            _ => self.operand(&[batch, &depth, columns].concat()),
        };
        if self.chance(15) {
            let condition = self.condition();
            self.say("if $0 continue;  |  if ($1 == $2) continue;", &[&condition, &depth[0].name, &columns[0].name]);
        }
        let forms = match at {
            Some(_) => "if (($1 - $2) < $0) { $0 = ($1 - $2); $3 = $4; }",
            None => {
                "$0 += ($1 * $2);  |  $0 += ($1 * $2);  |  $0 -= (2 * $2 * $1);  |  $0 = (($1 + 1) * $2 + $0);  |  \
                 $0 = MIN($0, $1 + $2);  |  $0 += (($1 - $2) * ($1 - $2));  |  $0 += ($1 < $2);"
            }
        };
        self.say(forms, &[&sum, &a, &b, at.as_deref().unwrap_or(""), &depth[0].name]);
        self.close_to(inside);
        if sum != place {
            self.say("$0 = $1;  |  $0 = $1;  |  $0 = (2 * $1 - $0);  |  if ($1 > 0) $0 = $1;", &[&place, &sum]);
        }
        at.into_iter().for_each(|at| self.keep(at, "int"));
    }

    pub(super) fn stencil(&mut self) {
        let (ty, count, padding) = (self.usual_type, self.pick(&[1, 2, 2, 2, 3, 3]), self.pick(&[1, 2, 2, 4]));
        let counters = self.open_loops(count);
        let [from, to] = [true, false].map(|is_input| self.array_over(ty, &counters, padding, is_input));
        let from = if self.bends() { to } else { from };
        let mut sum = self.element(from, Reach::Shifted);
        for _ in 0..self.pick(&[1, 2, 4, 6]) {
            let reach = if self.chance(self.variety / 4) { Reach::Anywhere } else { Reach::Shifted };
            let next = self.element(from, reach);
            sum = self.spell("($0 + $1)  |  ($0 - $1)  |  ($0 + 2 * $1)", &[&sum, &next]);
        }
        let (place, condition) = (self.element(to, Reach::Shifted), self.condition());
        self.say(
            "$0 = $1;  |  $0 = $1;  |  $0 += $1;  |  { $3 t = $1; if $2 $0 = t; }",
            &[&place, &sum, &condition, ty],
        );
    }

    pub(super) fn transpose(&mut self) {
        let (ty, count) = (self.usual_type, self.pick(&[2, 2, 2, 3, 3, 4, 5]));
        let mut counters = self.open_loops(count);
        let place = self.new_output(ty);
        counters.rotate_right(1);
        let (a, b, other) = (self.operand(&counters), self.operand(&counters), self.addend(ty));
        self.say(
            "$0 = $1;  |  $0 = ($1 + $2);  |  $0 += ($1 - $3);  |  if ($1 > 0) $0 = $3;",
            &[&place, &a, &b, &other],
        );
    }

    /// Several passes over each row, where later ones read the results of earlier ones.
    fn rows(&mut self) {
        let count = self.pick(&[1, 1, 1, 2]);
        self.open_loops(count);
        let size = self.size();
        for _ in 0..self.pick(&[1, 1, 2, 3]) {
            let effect = match self.below(10) {
                8 => self.scan(),
                9 => self.append(&[size]),
                0..4 => self.fold(),
                4 => self.contest(),
                5 => Effect::new(&[], Self::store),
                _ => self.effect(&[size]),
            };
            self.nest_around(&[size], vec![effect]);
        }
    }

    /// One of two nests for each row, most often the same for all rows.
    fn chosen_nests(&mut self) {
        self.open_loops(1);
        self.temporary();
        let mode = self.parameter("mode", "int", Argument::OneOf(&[0, 1]));
        let condition = if self.varies() { self.condition() } else { format!("({mode})") };
        for header in [format!("if {condition}"), "else".into()] {
            self.open(header);
            self.nest();
            self.close();
        }
    }

    /// A few adjacent elements for each iteration, as the channels of a pixel are.
    fn records(&mut self) {
        let (ty, count, width) = (self.usual_type, self.pick(&[1, 1, 2]), self.pick(&[2, 3, 4, 4, 5]));
        let mut counters = self.open_loops(count);
        let last = counters.pop().unwrap();
        let extent = format!("{width} * {} + {}", last.size, self.pick(&[0, 0, 4]));
        let [from, to] = [true, false].map(|is_input| self.new_row(ty, &counters, &extent, is_input));
        for field in 0..width {
            let source = if self.chance(20) { &to } else { &from };
            let load = format!("{source}[{width} * {} + {}]", last.name, self.below(width));
            let (place, value) = (format!("{to}[{width} * {} + {field}]", last.name), self.addend(ty));
            let forms =
                if self.varies() { "if ($1 > 1) $0 = $2;  |  $0 += $1;  |  ;" } else { "$0 = $1;  |  $0 = ($1 + $2);" };
            self.say(forms, &[&place, &load, &value]);
        }
    }

    fn sparse_rows(&mut self) {
        self.topics.insert("ragged rows");
        let (rows, entries) = (self.sized("n"), self.sized("m"));
        let (row, at) = (self.open_loop(rows).name, self.name("at"));
        let starts = self.new_row("int", &[], "n + 1", true);
        self.arrays.last_mut().unwrap().contents = Contents::Starts(entries);
        let (effect, outside) = (self.effect(&[entries]), self.blocks.len());
        self.enter(&format!("for (int {at} = {starts}[{row}]; {at} < {starts}[{row} + 1]; {at}++)"), &at, entries);
        (effect.inside)(self);
        self.close_to(outside);
        effect.results.into_iter().for_each(|(name, ty)| self.keep(name, ty));
        if self.chance(30) {
            let values = self.new_row("int", &[], "m + 1", true);
            self.keep(format!("total({starts}[{row} + 1] - {starts}[{row}], &{values}[{starts}[{row}]])"), "int");
        }
    }

    fn time_loop(&mut self) {
        self.topics.insert("time loops");
        self.parameter("steps", "int", Argument::OneOf(&[0, 1, 2, 3, 3, 4]));
        let (name, outside) = (self.name("time"), self.blocks.len());
        let level = self.declare("level", "int", "1");
        self.locals.push((level.clone(), "int"));
        let header = self.spell(
            "for (int $0 = 0; $0 < steps; $0++)  |  for (int $0 = steps - 1; $0 >= 0; $0--)  |  \
             for (int $0 = 0; $0 < steps && $1 % 3 != 0; $0++)",
            &[&name, &level],
        );
        self.enter(&header, &name, "steps");
        self.time_loops += 1;
        if self.chance(25) {
            self.two_buffers(&name);
        }
        for _ in 0..self.pick(&[1, 1, 2]) {
            self.top_level();
            self.arrays.iter_mut().for_each(|array| array.is_busy = false);
            let (value, condition) = (self.latest_result(), self.condition());
            self.say(
                "$0 += $1;  |  $0 = $1;  |  if ($1 > 2) break;  |  if ($1 & 1) continue;  |  if $2 $0++;  |  if ($1 == 3) return;",
                &[&level, &value, &condition],
            );
        }
        self.time_loops -= 1;
        self.close_to(outside);
        self.keep(level, "int");
    }

    /// A small integer that a kernel has just computed, if there is one.
    fn latest_result(&mut self) -> String {
        match self.locals.last() {
            Some((name, ty)) if is_float(ty) => format!("(({name} > 0) + 2 * ({name} > 9))"),
            Some((name, _)) => format!("((int)({name} % 5))"),
            None => self.small(0),
        }
    }

    fn two_buffers(&mut self, time: &str) {
        let (ty, size, at) = (self.usual_type, self.sized("n"), self.name("i"));
        let buffers = self.new_row(ty, &[], "2][n + 2", false);
        self.enter(&plain_header(&at, size), &at, size);
        let from = if self.bends() { "0  |  $0 / 2 % 2" } else { "$0 % 2  |  $0 & 1" };
        let (from, to) =
            (self.spell(from, &[time]), self.spell("($0 + 1) % 2  |  1 - $0 % 2  |  ($0 & 1) ^ 1", &[time]));
        self.line(format!("{buffers}[{to}][{at} + 1] = ({buffers}[{from}][{at}] - {buffers}[{from}][{at} + 2]);"));
        self.close();
    }

    fn branch(&mut self) {
        if self.chance(60) {
            let (size, effect) = (self.size(), self.fold());
            self.nest_around(&[size], vec![effect]);
        }
        let value = self.latest_result();
        let header = self.spell("if ($0 > 0)  |  if ($0 & 1)  |  if ($0 != 1)", &[&value]);
        self.open(header);
        self.top_level();
        if self.chance(20) {
            self.line("return;");
        }
        self.close();
        if self.chance(40) {
            self.open("else");
            self.top_level();
        }
    }

    /// Updates a square matrix in place from one of its rows and one of its columns, as a factorization does.
    fn elimination(&mut self) {
        let (ty, size) = (self.pick(&["unsigned", "uint8_t", "uint64_t"]), self.sized("n"));
        let matrix = self.new_row(ty, &[], "n][n", false);
        let pivot = self.open_loop(size).name;
        self.time_loops += 1;
        let [row, column] = ["i", "j"].map(|stem| {
            let name = self.name(stem);
            let header = self.spell(
                "for (int $0 = $1 + 1; $0 < n; $0++)  |  for (int $0 = $1 + 1; $0 < n; $0++)  |  for (int $0 = $1; $0 < n; $0++)  |  \
                 for (int $0 = 0; $0 < n; $0++)  |  for (int $0 = 0; $0 < $1; $0++)  |  for (int $0 = 0; $0 <= $1; $0++)",
                &[&name, &pivot],
            );
            self.enter(&header, &name, size).name
        });
        self.say(
            "$0[$2][$3] -= ($0[$2][$1] * $0[$1][$3]);  |  $0[$2][$3] = MIN($0[$2][$3], $0[$2][$1] + $0[$1][$3]);  |  \
             if ($2 != $1 && $3 != $1) $0[$2][$3] += ($0[$2][$1] ^ $0[$1][$3]);  |  $0[$2][$1] += ($0[$2][$3] * $0[$1][$3]);  |  \
             if ($2 != $1) $0[$2][$3] += $0[$1][$3];  |  $0[$2][$3] += $0[$3][$2];",
            &[&matrix, &pivot, &row, &column],
        );
        self.time_loops -= 1;
    }
}
