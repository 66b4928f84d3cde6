//! Loops whose iterations depend on one another in ways that algebra or a rewrite removes, and near misses of each.

use super::Generator;
use super::arrays::Contents;
use super::cases::Argument;

/// Bodies with the scalars `$s` and `$t`, the arrays `$A` and `$B`, the counter `$i` and fresh values `$x` and `$y`.
/// `$k` is a key and `$p` a fixed place. Each family comes with its near misses.
const FAMILIES: [[&str; 2]; 9] = [
    [
        "{ $T next = ($s + $x); $s = next; }  |  $s = ($x - (1 - $s));  |  $s = (($x > 2) ? ($s + $y) : $s);  |  \
         { $T old = $s; $s = MAX(old, $x); }  |  { $T next = ($s - $x); if ($y > 0) { $s = next; } }  |  \
         { $T old = $A[$k]; $A[$k] = (old + $x); }  |  { $T next = ($s + $x); $A[$i] = $s; $s = next; }",
        "{ $T next = ($s + $x); $s = MIN(next, 20); }  |  { $T old = $A[$k]; $A[$i] = $x; $A[$k] = (old + 1); }  |  \
         $s = (($s > $x) ? ($s - 1) : ($s + 2));  |  { $T old = $s; $s = ($s + $x); $s = MAX(old, $s); }",
    ],
    [
        "$s = (($f * $s) + $x); $A[$i] = $s;  |  $A[$i] = (($f * $A[$i - 1]) + $x);  |  $A[$i] = (($A[$i - 1] - $A[$i - 2]) + $x);  |  \
         { $T next = ($t - $s); $s = $t; $t = next; } $B[$i] = $s;  |  if ($x > 5) { $s = 0; } $s += $y; $A[$i] = $s;  |  \
         $s = ($x - $s);  |  if ($x > 3) { $s = $y; } $B[$i] = $s;  |  $s += ($x > 0); $t = MAX($t, $s); $A[$i] = $t;",
        "$s = (($s > 0) ? $x : ($s + $y)); $A[$i] = $s;  |  $A[$i] = ($x - ($A[$i - 1] > $A[$i - 2]));  |  \
         $s = ((int8_t)$x - (($s > 3) * $s)); $B[$i] = $s;  |  if ($s > 5) { $s = 0; } $s += $y; $A[$i] = $s;",
    ],
    [
        "$A[$i] = ($A[$i + 1] + $x);  |  $A[$i] = ($A[$i + 2] - $A[$i + 1]);  |  $A[$i] = $x; $B[$i] = ($A[$i] + $A[$i + 1]);  |  \
         if ($x > 0) { $A[$i] = $A[$i + 2]; }  |  $A[$i] = ($A[$i + $d] > $x);",
        "$A[$i] = ($A[$i + 1] > $A[$i - 1]);  |  $A[$i] = ($A[$k] > $x);  |  $A[$i + 1] = ($A[$i] > $x); $B[$i] = $A[$i + 2];",
    ],
    [
        "$A[$i] = ($B[$i - 1] + $x); $B[$i] = $y;  |  if ($x > 0) { $A[$i] = $B[$i - 2]; } $B[$i] = ($y + $B[$i]);  |  \
         { $T held = $B[$i - 1]; $B[$i] = $x; $A[$i] += held; }",
        "$A[$i] = ($B[$i - 1] > $x); $B[$i] = ($A[$i] + $y);  |  if ($B[$i - 1] > 0) { $A[$i] = $x; } $B[$i] = $A[$i];",
    ],
    [
        "$A[$i] = ($x - $s); $s = $x;  |  $A[$i] = ($s + $t); $t = $s; $s = $y;  |  { $T own = $A[$i]; $A[$i] = (own - $s); $s = own; }",
        "$A[$i] = ($x > $s); $s = $A[$i];  |  $A[$i] = $s; if ($s < $x) { $s = $y; }",
    ],
    [
        "$A[$i] = ($A[$i] + $A[$p]);  |  $A[$i] = ($A[$n - 1 - $i] + $x);  |  if ($i == $p) { $s = ($s > $x); } $A[$i] = $s;  |  \
         $A[$i] -= $A[2]; $B[$i] += $B[$p];",
        "$A[$i] = ($A[$p] > $A[$i - 1]);  |  $A[$p] = ($A[$i] > $A[$p]);  |  if ($i >= $p) { $s = ($s > $x); } $A[$i] = $s;",
    ],
    [
        "$A[$k] = $x;  |  if ($y > 0) { $A[$k] = $x; $B[$k] = $i; }  |  $A[$i / 3] = $x;  |  $A[$k] = $x; $A[$i] = $y;",
        "$A[$k] = $x; $B[$i] = $A[$i];  |  if ($A[$k] == 0) { $A[$k] = $x; }  |  $A[$k] = $s; $s = ($s > $x);",
    ],
    [
        "$A[$i] = ($u % 7); $u += 3; $v = ($u + 1); $B[$i] = ($v % 5);  |  { int was = $u; $u = ($v + 1); $v = (was + 1); } $A[$i] = ($u % 9);  |  \
         if ($x > 0) { $u++; $u++; } else { $u += 2; } $A[$i] = ($u % 9);  |  $v = $u; $u += $d; $B[$i] = ($v % 11);  |  \
         $u += 1; $v += ($u & 1); $A[$i] = ($v % 9);",
        "{ int was = $u; $u = ($v + 1); $v = (was + 2); } $A[$i] = ($u % 9);  |  if ($x > 0) { $u++; } else { $u += 2; } $A[$i] = ($u % 9);  |  \
         $u = (($u + 3) % 5); $A[$i] = $u;",
    ],
    [
        "if ($z < $s) { $s = $z; }  |  if ($z >= $s) { $s = $z; } $A[$i] = $s;  |  if ($z > $A[$k]) { $A[$k] = $z; }  |  \
         if ($z <= $A[$k]) { $A[$k] = $z; }",
        "if ($z < $s) { $s = $x; }  |  if ($z < $s) { $s = $z; } if ($y <= $s) { $s = $y; }",
    ],
];

impl Generator {
    pub(super) fn dependent_loop(&mut self) {
        self.topics.insert("dependent loops");
        let ty = self.pick(&["int", "int", "unsigned", "long", "uint8_t", "short", "float", "float", "double"]);
        let (size, outside) = ("len", self.blocks.len());
        self.parameter(size, "int", Argument::Size);
        let rows = self.chance(35).then(|| self.parameter("lines", "int", Argument::Size));
        let sizes = if rows.is_some() { vec!["lines", size] } else { vec![size] };
        self.costs.push([&sizes[..], &["2"]].concat());
        let [mut first, mut second, mut input] =
            [false, false, true].map(|it| self.grid_parameter(ty, &sizes, false, it));
        let keys = self.grid_parameter("int", &[size], false, true);
        self.arrays.last_mut().unwrap().contents = Contents::Below(size);
        if rows.is_some() {
            let row = self.name("line");
            self.open(format!("for (int {row} = 0; {row} < lines; {row}++)"));
            let is_shared = self.chance(15);
            [&mut first, &mut input].into_iter().for_each(|array| *array += &format!("[{row}]"));
            second += &format!("[{}]", if is_shared { "0" } else { &row });
        }
        let [s, t, u, v] = [ty, ty, "int", "int"].map(|ty| {
            let start = self.pick(&["0", "1", "3"]);
            self.declare("kept", ty, start)
        });
        let (counter, inside) = (self.name("i"), self.blocks.len());
        let header = self.spell(
            "for (int $0 = 2; $0 < len - 2; $0++)  |  for (int $0 = 2; $0 < len - 2; $0++)  |  for (int $0 = len - 3; $0 >= 2; $0--)  |  \
             for (long $0 = 2; $0 <= len - 3; $0++)  |  for (int $0 = 3; $0 < len - 2; $0 += 2)",
            &[&counter],
        );
        self.open(header);
        let distance = self.parameter("gap", "int", Argument::OneOf(&[-2, -1, 0, 1, 2]));
        let place = self.spell("(len / 2)  |  2  |  (len - 3)  |  (len - 1)", &[]);
        for _ in 0..self.pick(&[1, 1, 1, 2]) {
            let is_near_miss = self.bends() || self.chance(10);
            let templates = self.pick(&FAMILIES)[usize::from(is_near_miss)];
            let factor = if matches!(ty, "unsigned" | "uint8_t") { "3" } else { "-1" };
            let parts = [
                ("$z", format!("($x * ({ty})($y > 8))")),
                ("$x", format!("{input}[$i]")),
                ("$y", format!("{input}[$i + 1]")),
                ("$k", format!("{keys}[$i]")),
                ("$A", first.clone()),
                ("$B", second.clone()),
                ("$i", counter.clone()),
                ("$s", s.clone()),
                ("$t", t.clone()),
                ("$u", u.clone()),
                ("$v", v.clone()),
                ("$d", distance.clone()),
                ("$p", place.clone()),
                ("$n", size.into()),
                ("$f", factor.into()),
                ("$T", ty.into()),
            ];
            let text = parts.iter().fold(self.spell(templates, &[]), |text, (name, part)| text.replace(name, part));
            self.line(text);
        }
        self.close_to(inside);
        self.line(format!("if (len > 1) {{ {first}[0] = {s}; {first}[1] = ({t} + (({u} + {v}) % 9)); }}"));
        self.close_to(outside);
    }
}
