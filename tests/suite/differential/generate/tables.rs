//! Tables whose cells need their neighbours, factorizations and shortest paths, each with near misses.

use super::arrays::Contents;
use super::cases::Argument;
use super::{Generator, Size, Type};

/// An array whose last two subscripts are a row and a column.
#[derive(Clone)]
struct Table {
    name: String,
    /// The subscript before those, if there is one.
    plane: Option<String>,
    sizes: [Size; 2],
    is_flat: bool,
}

impl Table {
    fn at(&self, row: &str, column: &str) -> String {
        let (Self { name, .. }, [height, width]) = (self, self.sizes);
        match (&self.plane, self.is_flat) {
            (None, false) => format!("{name}[{row}][{column}]"),
            (None, true) => format!("{name}[({row}) * {width} + {column}]"),
            (Some(plane), false) => format!("{name}[{plane}][{row}][{column}]"),
            (Some(plane), true) => format!("{name}[(({plane}) * {height} + {row}) * {width} + {column}]"),
        }
    }
}

fn shifted(counter: &str, by: i32) -> String {
    if by == 0 { counter.into() } else { format!("{counter} {} {}", if by < 0 { '-' } else { '+' }, by.abs()) }
}

impl Generator {
    pub(super) fn table(&mut self) {
        let outside = self.blocks.len();
        match self.below(10) {
            0..6 => {
                let form = self.below(7);
                self.wavefront_of_form(form)
            }
            6..9 => self.factorization(),
            _ => self.shortest_paths(),
        }
        self.close_to(outside);
    }

    fn new_table(&mut self, ty: Type, sizes: [Size; 2], plane: Option<String>, is_input: bool) -> Table {
        sizes.iter().for_each(|size| _ = self.parameter(size, "int", Argument::Size));
        let (all, is_flat) = (plane.iter().map(|_| "sheets").chain(sizes).collect::<Vec<_>>(), self.chance(30));
        Table { name: self.grid_parameter(ty, &all, is_flat, is_input), plane, sizes, is_flat }
    }

    fn local_copy(&mut self, ty: Type, table: &Table) -> Table {
        let ([name, row, column], outside) = (["work", "y", "x"].map(|stem| self.name(stem)), self.blocks.len());
        self.line(format!("{ty} {name}[rows + 1][cols + 1];"));
        let copy = Table { name, is_flat: false, ..table.clone() };
        self.open_range(&row, ["0", "rows"], false);
        self.open_range(&column, ["0", "cols"], false);
        self.line(format!("{} = {}; // initializes", copy.at(&row, &column), table.at(&row, &column)));
        self.close_to(outside);
        copy
    }

    /// Opens a loop over `low <= counter < high`.
    fn open_range(&mut self, counter: &str, [low, high]: [&str; 2], descends: bool) {
        let templates = match descends {
            true => "for (int $0 = $2 - 1; $0 >= $1; $0--)  |  for (long $0 = $2 - 1; $0 > $1 - 1; $0--)",
            false => {
                "for (int $0 = $1; $0 < $2; $0++)  |  for (int $0 = $1; $0 < $2; $0++)  |  for (long $0 = $1; $0 <= $2 - 1; $0++)"
            }
        };
        let header = self.spell(templates, &[counter, low, high]);
        self.open(header);
    }

    /// A value in which no error of any operand is likely to be lost.
    fn mixed(&mut self, operands: &[String]) -> String {
        let mix = |all: String, next: &String| {
            self.spell(
                "(mix($0) + $1)  |  (($0 * 3u) ^ $1)  |  (($0 >> 1) + $1)",
                &[&all, &format!("(unsigned){next}")],
            )
        };
        operands.iter().fold("1u".into(), mix)
    }

    /// Forms 0 and 1 have a table for each sheet, 2 sweeps one table again, and 3 refills a local one.
    pub(super) fn wavefront_of_form(&mut self, form: usize) {
        self.topics.insert("wavefronts");
        let (ty, sizes) = (self.pick(&["unsigned", "unsigned", "uint8_t", "uint64_t", "short"]), ["rows", "cols"]);
        let [sheet, row, column] = ["t", "i", "j"].map(|stem| self.name(stem));
        self.parameter("sheets", "int", Argument::OneOf(&[1, 2, 3]));
        self.costs.push(vec!["rows", "cols", if form < 4 { "3" } else { "1" }]);
        let [mut table, other] =
            [false, true].map(|is_input| self.new_table(ty, sizes, (form < 2).then(|| sheet.clone()), is_input));
        let [line, ends] = ["cols", "rows"].map(|size| self.grid_parameter(ty, &[size], false, false));
        let keys = self.grid_parameter("int", &["cols"], false, true);
        self.arrays.last_mut().unwrap().contents = Contents::Below("cols");
        let [best, place] = ["best", "place"].map(|stem| self.declare(stem, "unsigned", "0"));
        let outside = self.blocks.len();
        if form < 4 {
            self.open_range(&sheet, [if form == 1 { "1" } else { "0" }, "sheets"], false);
        }
        if form == 3 {
            table = self.local_copy(ty, &table);
        }
        let descends = self.chance(20);
        self.open_range(&row, ["2", "rows - 2"], descends);
        let (inside, left) =
            (self.blocks.len(), self.chance(25).then(|| self.declare("left", "unsigned", &format!("{ends}[{row}]"))));
        if self.chance(25) {
            let border = table.at(&row, self.pick(&["1", "1", "0", "2"]));
            self.line(format!("{border} = {row};"));
        }
        let (banded, triangular) =
            ([format!("MAX(2, {row} - 9)"), format!("MIN(cols - 2, {row} + 20)")], format!("MIN(cols - 2, {row})"));
        let range = self.pick(&[
            ["2", "cols - 2"],
            ["2", "cols - 2"],
            ["2", "cols - 2"],
            [&banded[0], &banded[1]],
            ["2", &triangular],
        ]);
        let falls = self.chance(20);
        self.open_range(&column, range, falls);

        let near = |table: &Table, down: i32, right: i32| table.at(&shifted(&row, down), &shifted(&column, right));
        let (back, up) = (if falls { 1 } else { -1 }, if descends { 1 } else { -1 });
        let is_rolling = self.chance(15);
        let own = if is_rolling { format!("{line}[{column}]") } else { near(&table, 0, 0) };
        let mut operands = match is_rolling {
            true => vec![own.clone(), format!("{line}[{}]", shifted(&column, back))],
            false => vec![near(&table, 0, back), near(&table, up, 0)],
        };
        for _ in 0..self.below(4) {
            let [down, right] = [(); 2].map(|()| self.pick(&[-2, -1, -1, 0, 0, 1, 1, 2]));
            let choices = [
                near(&table, down, right),
                near(&table, down, right),
                near(&other, down, right),
                format!("{ends}[{}]", shifted(&row, down)),
                format!("{line}[{}]", shifted(&column, right)),
            ];
            operands.push(self.pick(&choices));
        }
        if form == 1 {
            let [down, right] = [(); 2].map(|()| self.pick(&[-1, 0, 0, 2]));
            operands.push(near(&Table { plane: Some(shifted(&sheet, -1)), ..table.clone() }, down, right));
        }
        if self.bends() || self.chance(10) {
            let columns = [
                format!("cols - 1 - {column}"),
                format!("{keys}[{column}]"),
                format!("{column} / 2"),
                "cols - 3".into(),
                "2".into(),
            ];
            let rows = [shifted(&row, up), row.clone(), "2".into(), "rows - 3".into()];
            operands.push(table.at(&self.pick(&rows), &self.pick(&columns)));
        }
        operands.extend(left.clone().into_iter().chain((form == 3).then(|| sheet.clone())));
        let value = self.mixed(&operands);
        let value = self.declare("value", "unsigned", &value);
        let (ahead, number) = (near(&table, -up, back), format!("({row} * 1000 + {column})"));
        self.say(
            "$0 = $1;  |  $0 = $1;  |  $0 = $1;  |  if ($1 & 4) { $0 = $1; }  |  if ($1 & 4) { $0 = $1; } else { $0 = 7; }  |  \
             $0 = $1; $2 += $1;  |  if ($3 % 3 == 0) { continue; } $0 = $1;",
            &[&own, &value, &ahead, &number],
        );
        left.iter().for_each(|left| self.line(format!("{left} = {value};")));
        if self.chance(30) {
            self.say("$0 += $2;  |  if (($2 & 15) > $0) { $0 = ($2 & 15); $1 = $3; }  |  if (($2 & 7) >= $0) { $0 = ($2 & 7); $1 = $3; }  |  $1 = $2;", &[&best, &place, &value, &number]);
        }
        self.close_to(inside);
        if self.chance(15) {
            self.open_range(&column, ["2", "cols - 2"], falls);
            let source = near(&table, 0, self.pick(&[0, 0, 1, -1]));
            self.line(format!("{line}[{column}] = {source};"));
            self.close_to(inside);
        }
        left.iter().for_each(|left| self.line(format!("{ends}[{row}] = {left};")));
        if form == 3 {
            self.close_to(outside + 1);
            let results = self.grid_parameter(ty, &["sheets"], false, false);
            self.line(format!(
                "if (rows > 4 && cols > 4) {{ {results}[{sheet}] = ({} + {}); }}",
                table.at("2", "2"),
                table.at("rows - 3", "cols - 3")
            ));
        }
        self.close_to(outside);
        self.line(format!("if (rows > 1) {{ {ends}[0] = {best}; {ends}[1] = {place}; }}"));
    }

    pub(super) fn factorization(&mut self) {
        let table = self.new_table("unsigned", ["order"; 2], None, false);
        let vector = self.grid_parameter("unsigned", &["order"], false, false);
        let ([i, j, k], form) = (["i", "j", "k"].map(|stem| self.name(stem)), self.below(6));
        self.costs.push(vec!["order"; if form < 2 { 2 } else { 3 }]);
        let (is_bent, after) = (self.bends() || self.chance(10), format!("{i} + 1"));
        let at = |row: &str, column: &str| table.at(row, column);
        self.open_range(&i, ["0", "order"], form == 1 || form == 5);
        let inside = self.blocks.len();
        if form < 2 {
            let range = if is_bent { ["0", "order"] } else { [["0", &i], [&after, "order"]][form] };
            let sum = self.declare("rest", "unsigned", "1");
            self.open_range(&j, range, false);
            self.say(
                "$0 -= ($2 * $3);  |  $1 += ($2 * $3);  |  $1 = (mix($1) + $3);",
                &[&format!("{vector}[{i}]"), &sum, &at(&i, &j), &format!("{vector}[{j}]")],
            );
            self.close_to(inside);
            return self.line(format!("{vector}[{i}] = (mix({vector}[{i}] + {sum}) + {});", at(&i, &i)));
        }
        let (least, next) = (format!("MIN({i}, {j})"), format!("{k} + 1"));
        let pieces = match form {
            2 => vec![(["0", &after], ["0", &j], [at(&i, &k), at(&j, &k)], at(&j, &j))],
            3 => vec![(["0", "order"], ["0", &least], [at(&i, &k), at(&k, &j)], at(&least, &least))],
            4 => vec![
                (["0", &i], ["0", &j], [at(&i, &k), at(&k, &j)], at(&j, &j)),
                ([&i, "order"], ["0", &i], [at(&i, &k), at(&k, &j)], "1u".into()),
            ],
            _ => vec![([&after, "order"], [i.as_str(), &j], [at(&i, &k), at(&next, &j)], at(&after, &shifted(&j, -1)))],
        };
        if self.chance(30) {
            self.line(format!("{} += {vector}[{i}];", at(&i, if form == 5 { &i } else { "0" })));
        }
        for (columns, terms, [left, right], pivot) in pieces {
            self.open_range(&j, columns, false);
            let (own, cell) = (at(&i, &j), self.blocks.len());
            let sum = if self.chance(50) { self.declare("rest", "unsigned", &own) } else { own.clone() };
            self.open_range(&k, terms, false);
            self.say(
                "$0 -= ($1 * $2);  |  $0 = MIN($0, $1 + $2);  |  $0 = (mix($0) + ($1 ^ $2));",
                &[&sum, &left, &right],
            );
            self.close_to(cell);
            let pivot = if is_bent {
                self.pick(&[at(&j, &i), at(&i, "order - 1"), at("0", "order - 1"), at("order - 1", &j)])
            } else {
                pivot
            };
            self.line(format!("{own} = (mix({sum}) + {pivot});"));
            self.close_to(inside);
        }
        if self.chance(30) {
            self.open_range(&k, ["0", &i], false);
            self.line(format!("{} -= {};", at(&i, &i), at(&i, &k)));
        }
    }

    pub(super) fn shortest_paths(&mut self) {
        let [table, other] = [(); 2].map(|()| self.new_table("unsigned", ["nodes"; 2], None, false));
        let [k, i, j] = ["k", "i", "j"].map(|stem| self.name(stem));
        self.costs.push(vec!["nodes"; 3]);
        for counter in [&k, &i, &j] {
            let (descends, low) = (self.chance(15), self.pick(&["0", "0", "0", "0", "0", "1"]));
            self.open_range(counter, [low, "nodes"], descends);
        }
        let templates = match self.bends() {
            false => {
                "$0 = (mix($1) + ($2 ^ $0));  |  if (($1 - $2) < $0) { $0 = ($1 - $2); $4 = $5; }  |  $0 += (($1 * $2) + mix($3));"
            }
            true => "$0 = mix($1); $4 = ($1 + $2);  |  $0 = (mix($1) + $6);  |  $1 += mix($2);",
        };
        let parts = [
            table.at(&i, &j),
            table.at(&i, &k),
            table.at(&k, &j),
            table.at(&k, &k),
            other.at(&i, &j),
            other.at(&i, &k),
            table.at(&j, &k),
        ];
        self.say(templates, &parts.each_ref().map(String::as_str));
    }
}
