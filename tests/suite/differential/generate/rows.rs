//! Rows that are ragged, that hold products or sum into shared arrays, or that carry a recurrence. Each statement has
//! near misses, which tie the rows together or break the pattern.

use super::arrays::Contents;
use super::cases::Argument;
use super::{Generator, Size, Type};

/// The names that templates use, each with what stands for it.
#[derive(Default)]
pub struct Names(pub Vec<(&'static str, String)>);

impl Generator {
    pub(super) fn special_rows(&mut self) {
        let ty = self.pick(&["int", "int", "float", "float", "double", "long"]);
        for size in ["h", "w", "d"] {
            self.parameter(size, "int", Argument::Size);
        }
        let (outside, mut names) = (self.blocks.len(), Names(vec![("T", ty.into())]));
        self.open("");
        self.line("long sum = 0;");
        match self.below(7) {
            0 | 1 => self.ragged(ty, &mut names),
            2..5 => self.inner_products(ty, &mut names),
            _ => self.recurrences(ty, &mut names),
        }
        self.close_to(outside + 1);
        let result = self.grid_parameter("long", &["1"], false, false);
        self.line(format!("{result}[0] = sum;"));
        self.close_to(outside);
    }

    /// Adds an array, which templates call `$key<i; j>`. It is an input if its key is in lower case.
    pub(super) fn operand_named(&mut self, names: &mut Names, key: &'static str, ty: Type, sizes: &[Size]) {
        let is_flat = sizes.len() == 2 && self.chance(35);
        let name = self.grid_parameter(ty, sizes, is_flat, key.starts_with(char::is_lowercase));
        let subscripts = if is_flat {
            format!("[(#0) * ({}) + #1]", sizes[1])
        } else {
            ["[#0]", "[#0][#1]"][sizes.len() - 1].into()
        };
        names.0.push((key, name + &subscripts));
    }

    pub(super) fn holding(&mut self, contents: Contents) {
        self.arrays.last_mut().unwrap().contents = contents;
    }

    pub(super) fn filled(&mut self, names: &Names, usual: &str, bent: &str) -> String {
        let templates = if !bent.is_empty() && self.bends() { bent } else { usual };
        let mut text = self.spell(templates, &[]);
        while let Some(at) = text.rfind('$') {
            let (key, value) = names.0.iter().find(|(key, _)| text[at + 1..].starts_with(key)).unwrap();
            let (mut end, mut value) = (at + 1 + key.len(), value.clone());
            if value.contains('#') {
                let close = end + text[end..].find('>').unwrap();
                for (place, subscript) in text[end + 1..close].split("; ").enumerate() {
                    value = value.replace(&format!("#{place}"), subscript);
                }
                end = close + 1;
            }
            text.replace_range(at..end, &value);
        }
        text
    }

    pub(super) fn say_filled(&mut self, names: &Names, usual: &str, bent: &str) {
        let text = self.filled(names, usual, bent);
        self.line(text);
    }

    pub(super) fn open_filled(&mut self, names: &Names, usual: &str, bent: &str) {
        let text = self.filled(names, usual, bent);
        self.open(text);
    }

    fn ragged(&mut self, ty: Type, names: &mut Names) {
        self.topics.insert("ragged rows");
        let (index, ascends) = (self.pick(&["int", "int", "long", "unsigned"]), self.chance(75));
        self.costs.extend([vec!["w", if ascends { "3" } else { "h" }], vec!["h", "8"]]);
        self.operand_named(names, "start", index, &["h + 1"]);
        self.holding(if ascends { Contents::Starts("w") } else { Contents::UpTo("w") });
        self.operand_named(names, "column", "int", &["w"]);
        self.holding(Contents::Below("h"));
        for (key, sizes) in [("value", &["w"][..]), ("x", &["h", "3"]), ("Each", &["w"]), ("Row", &["h", "3"])] {
            self.operand_named(names, key, ty, sizes);
        }
        self.open("for (int i = 0; i < h; i++)");
        self.say_filled(names, "int f = 1;  |  const int f = 0;", "");
        if self.chance(25) {
            self.open("for (int f = 0; f < MIN(d, 3); f++)");
        }
        if self.chance(15) {
            self.say_filled(
                names,
                "if ($x<i; 2> < -4) { continue; }",
                "if (i > 0 && $Row<i - 1; f> < -4) { continue; }",
            );
        }
        self.say_filled(
            names,
            "long first = $start<i>, end = $start<i + 1>;",
            "long first = $start<i>, end = MIN($start<i + 1> + 1, w);",
        );
        self.say_filled(names, "$T own = 1; int place = -1;  |  $T own = $Row<i; f>; int place = 0;", "");
        for _ in 0..self.pick(&[1, 1, 1, 2, 3]) {
            self.open_filled(
                names,
                "for (int e = $start<i>; e < $start<i + 1>; e++)  |  for (long e = first; e < end; e++)  |  for (int e = end - 1; e >= first; e--)",
                "for (long e = first; e < end; e += 2)  |  for (long e = first / 2; e < end; e++)",
            );
            self.say_filled(
                names,
                "own += $value<e> * $x<$column<e>; f>;  |  own += $value<e>;  |  if ($value<e> > own) { own = $value<e>; place = e; }  |  \
                 if ($x<$column<e>; f> <= own) { own = $x<$column<e>; f>; place = e; }  |  if ($value<e> > 7) { place = e; }  |  \
                 own += $value<e>; $Each<e> = own;  |  $Each<e> -= place & 3;  |  sum += (long)$value<e>;",
                "$Row<$column<e>; f> += 1;  |  $Each<e / 2> = $value<e>;  |  if (e > 0) { $Each<e> = MIN($Each<e - 1>, 9) + 1; }  |  \
                 own += MIN($Row<$column<e>; f>, 3);",
            );
            self.close();
        }
        self.say_filled(
            names,
            "$Row<i; f> = own + place;  |  $Row<i; f> = own; sum += place + (long)own;",
            "$Row<i / 2; f> = own;",
        );
    }

    fn inner_products(&mut self, ty: Type, names: &mut Names) {
        self.costs.push(vec!["h", "w", "d"]);
        self.wants_tiles = true;
        let turned = self.chance(50);
        let weights = if turned { ["d", "w"] } else { ["w", "d"] };
        let arrays = [
            ("a", ["h", "d"]),
            ("b", weights),
            ("v", ["w", "d"]),
            ("Wide", ["h", "w"]),
            ("Deep", ["h", "d"]),
            ("Shared", ["w", "d"]),
        ];
        for (key, sizes) in arrays {
            self.operand_named(names, key, ty, &sizes);
        }
        self.operand_named(names, "Label", "int", &["h"]);
        let other = self.filled(names, if turned { "$b<k; c>" } else { "$b<c; k>" }, "");
        names.0.push(("other", other));
        let columns = self.spell(
            "int c = 0; c < w; c++  |  int c = 0; c < w; c++  |  int c = 0; c < MIN(i + 1, w); c++  |  int c = i; c < w; c++  |  \
             int c = MAX(i - 20, 0); c <= MIN(i + 3, w - 1); c++",
            &[],
        );
        names.0.push(("columns", columns));
        self.open_filled(
            names,
            "for (int i = 0; i < h; i++)  |  for (long i = 1; i <= h - 1; i++)",
            "for (int i = h - 1; i >= 0; i--)",
        );
        if self.chance(12) {
            self.say_filled(names, "if (d == 0 || $a<i; 0> > 6) { continue; }", "");
        }
        self.say_filled(
            names,
            "$T row[w + 1], best = 50, scale = 2; int place = 0;",
            "$T row[w + 1], best = sum % 50, scale = 2; int place = 0;",
        );
        self.open_filled(names, "for ($columns)", "");
        self.say_filled(
            names,
            "$T dot = 0;  |  $T dot = $Wide<i; c>;",
            "$T dot = MIN(best, 3);  |  $T dot = $Wide<i / 2; c>;",
        );
        self.open_filled(
            names,
            "for (int k = 0; k < d; k++)  |  for (int k = 0; k < d; k++)  |  for (int k = 0; k < MIN(c, d); k++)  |  for (int k = MIN(i, d); k < d; k++)",
            "for (int k = 0; k < d; k += 2)  |  for (int k = 0; k < MIN(place + 1, d); k++)",
        );
        self.say_filled(
            names,
            "dot += $a<i; k> * $other;  |  dot += ($a<i; k> - $other) * ($a<i; k> - $other);  |  dot = MAX(dot, $a<i; k> + $other);  |  \
             dot += ($T)((int)$a<i; k> / 3 % 5) * $other;",
            "dot += $a<i; k> * MIN($Shared<c; k>, 2);  |  dot += MIN($Deep<i / 2; k>, 2) * $other;",
        );
        self.close();
        let keeps_row = self.chance(55);
        self.say_filled(
            names,
            if keeps_row {
                "row[c] = dot;  |  row[c] = dot; $Wide<i; c> = dot;"
            } else {
                ";  |  ;  |  $Wide<i; c> = dot;"
            },
            "",
        );
        self.say_filled(
            names,
            "if (dot < best) { best = dot; place = c; }  |  if (dot >= best) { best = dot; place = c; }  |  best = MAX(best, dot);  |  \
             if (dot > 5) { place = c; }  |  best += (int)dot % 3;  |  ;",
            "best = (int)(best * 2 + dot) % 9;  |  if (dot < best) { best = dot + 1; }  |  if (dot > 40 && c == w - 1) { break; }",
        );
        self.close();
        for _ in 0..self.pick(&[0, 1, 1, 2, 3]) {
            let with_row = "for ($columns) { row[c] = (int)(row[c] - best) % 5; }  |  \
                for (int k = 0; k < d; k++) { $T out = 0; for ($columns) { out += (int)row[c] % 7 / (int)scale * $v<c; k>; } $Deep<i; k> = out; }  |  \
                for ($columns) { for (int k = 0; k < d; k++) { $Deep<i; k> += (int)row[c] % 3 * $v<c; k>; } }  |  \
                for ($columns) { for (int k = 0; k < d; k++) { $Shared<c; k> += (int)row[c] % 3 * $a<i; k>; } }";
            let without = "sum += (long)best;  |  scale = 1 + (place & 1);  |  if (w > 0) { for (int k = 0; k < d; k++) { $Shared<place; k> += $a<i; k>; } }  |  \
                if (w > 0 && best > 3) { for (int k = 0; k < d; k++) { $Shared<0; k> += (int)best % 3 * $a<i; k>; } }  |  \
                if (w > 0) { for (int k = 0; k < d; k++) { $Deep<i; k> = $v<place; k>; } }";
            let usual = if keeps_row && self.chance(65) { with_row } else { without };
            self.say_filled(names, usual, "if (w > 0) { for (int k = 0; k < d; k++) { $Shared<place; k> = $a<i; k>; } }  |  sum = sum / 2 + place;");
        }
        self.say_filled(names, "$Label<i> = place + (int)best;", "$Label<place % h> = i;");
    }

    fn recurrences(&mut self, ty: Type, names: &mut Names) {
        self.costs.push(vec!["h", "w", "4"]);
        let narrow = self.pick(&[ty, ty, "short", "int8_t"]);
        for (key, ty) in [("a", ty), ("b", narrow), ("X", ty), ("Y", narrow)] {
            self.operand_named(names, key, ty, &["h", "w"]);
        }
        self.open_filled(names, "for (int i = 0; i < h; i++)  |  for (int i = h - 1; i >= 0; i--)", "");
        self.say_filled(names, "int state = 1; $T own[w + 1]; for (int c = 0; c <= w; c++) { own[c] = c & 3; }", "");
        if self.chance(15) {
            self.open_filled(
                names,
                "for (int pass = 0; pass < 2 + (d & 1); pass++)  |  if (d > 2)",
                "if (w > 0 && $a<i; 0> > 0)",
            );
        }
        for _ in 0..self.pick(&[1, 1, 2, 3]) {
            self.open_filled(
                names,
                "for (int c = 2; c < w - 1; c++)  |  for (int c = w - 2; c >= 2; c--)  |  for (long c = 5; c <= w - 3; c++)",
                "for (int c = 2; c < w - 1; c += 2)  |  for (int c = 2 + i % 3; c < w - 1; c++)",
            );
            self.say_filled(
                names,
                "state = (state * (int)$a<i; c> + (int)$b<i; c + 1>) % 11;  |  state = (state * state + (int)own[c] + (int)$X<i; c - 2>) % 13;  |  \
                 state = (state * 3 + (int)$a<i; w - c> - (int)own[c + 2]) % 7;  |  state = (state * 2 + (c > 3 ? (int)$a<i; c - 4> : 1)) % 9;",
                "state = (state * 2 + (int)$X<i / 2; c>) % 5;  |  state = (state + (int)$X<i; c / 2>) % 5; if (state == 4) { break; }",
            );
            self.say_filled(
                names,
                "$X<i; c> = state;  |  $X<i; c> = (int)($X<i; c - 1> * $X<i; c + 1> + state) % 9;  |  own[c] = (int)(own[c - 1] + state) % 5;  |  \
                 $Y<i; c> += state & 1; sum += state;  |  if (state > 0) { $Y<i; c> = 1; } else { $Y<i; c> = $Y<i; c - 2>; }",
                "if (state > 0) { $X<i; c> = 2; }  |  $X<i; c> = 1; $X<i; c - 1> = state;  |  own[(state + 13) % w] = 2;",
            );
            self.close();
        }
        self.say_filled(names, "sum += state;  |  if (w > 0) { $X<i; w / 2> += state + own[w / 2]; }", "");
    }
}
