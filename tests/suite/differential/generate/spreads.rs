//! Nests whose iterations add to one another's elements, or overwrite what others read, and near misses of each.

use super::Generator;
use super::cases::Argument;

/// Updates under `i < len` and `j < taps`, of the long array `$O` from `$X[i]` and `$W[j]`, and then their near misses.
const LINES: [&str; 2] = [
    "$O[i + j] += ($X[i] * $W[j]);  |  $O[i - j + taps] -= ($X[i] + $W[j]);  |  if ($X[i] > 0) { $O[j + i + 2] += $W[j]; }  |  \
     $O[i * hop + j] += $W[j];  |  { $T term = ($X[i] * $W[j]); $O[i + j] += term; $P[j] += term; }  |  \
     if (j == 0) { $O[i] += $X[i]; $O[i + 1] -= $X[i]; }  |  if (j <= i) { $O[i] += $R[len + j * gap]; }",
    "$O[i + j] = ($X[i] + $W[j]);  |  $O[i + j] += ($O[i] > $W[j]);  |  { $O[i + j] += $X[i]; $P[j] += ($O[i + j] > 3); }  |  \
     { $O[i + j] += $X[i]; $O[i + j + 1] += $W[j]; }  |  $O[i + j] = ($W[j] - $O[i + j]);",
];
/// The same under `y < lines`, `i < len` and two short loops, of the image `$O` from `$X[y][i]` and `$W[r][s]`.
const IMAGES: [&str; 2] = [
    "$O[y + r][i + s] += ($X[y][i] * $W[r][s]);  |  $O[2 * y + r][2 * i + s] += ($X[y][i] * $W[r][s]);  |  \
     $O[y - r + 5][2 * i + s] += $W[r][s];  |  { $P[r][s] += $X[y][i]; $O[y + r][i + s] += $W[r][s]; }  |  \
     if (y + r >= 1 && i + s <= len) { $O[y + r - 1][i + s] += $X[y][i]; }  |  \
     if (r == 1 && s == 1) { $O[y][i] -= $X[y][i]; $O[y][i + 1] += $X[y][i]; $O[y + 1][i] += $X[y][i]; }",
    "$O[y + r][i + s] = $X[y][i];  |  $O[y + r][i + s] += ($O[y][i] > $W[r][s]);  |  $O[y + r][i + r] += $W[r][s];",
];
/// What follows `i < len` and `y < lines`, for a product of `$X` with the rows of `$O`.
const IN_PLACE: [&str; 2] = [
    "for (int k = i + 1; k < len; k++) { $O[i][y] += ($X[k][i] * $O[k][y]); } $O[i][y] = ($O[i][y] + 1);  |  \
     $T sum = 0; for (int k = i + 1; k < len; k++) { sum += ($X[i][k] * $O[k][y]); } $O[i][y] = sum;",
    "for (int k = i; k < len; k++) { $O[i][y] += ($X[k][i] > $O[k][y]); } $O[i][y] = ($O[i][y] + 1);  |  \
     $T sum = 0; for (int k = 0; k < len; k++) { sum += ($X[i][k] > $O[k][y]); } $O[i][y] = sum;  |  \
     $T sum = 0; for (int k = i + 1; k < len; k++) { sum += ($X[i][k] > $O[k][y]); } $O[i / 2][y] = sum;",
];

impl Generator {
    pub(super) fn spreading_nest(&mut self) {
        self.topics.insert("spreading nests");
        let (ty, outside) = (self.pick(&["int", "unsigned", "long", "float", "float", "double"]), self.blocks.len());
        ["len", "taps", "lines"].iter().for_each(|size| _ = self.parameter(size, "int", Argument::Size));
        self.parameter("hop", "int", Argument::OneOf(&[0, 1, 2, 3]));
        self.parameter("gap", "int", Argument::OneOf(&[-1, 0, 1]));
        let over = |counter: &str, size: &str| format!("for (int {counter} = 0; {counter} < {size}; {counter}++)");
        let (family, mut loops, cost, shapes): (_, _, _, [&[&str]; 3]) = match self.below(5) {
            0 | 1 => {
                let taps = self.spell("taps  |  taps  |  MIN(taps, 3)", &[]);
                let shapes = [&["(3 * len + taps + 4)"][..], &["len"], &["taps"]];
                (LINES, vec![over("i", "len"), over("j", &taps)], vec!["len", "taps", "4"], shapes)
            }
            2 | 3 => {
                let [high, wide] = [0; 2].map(|_| self.pick(&["2", "3", "3", "4", "5"]));
                let loops = vec![over("y", "lines"), over("i", "len"), over("r", high), over("s", wide)];
                let shapes = [&["(2 * lines + 6)", "(2 * len + 6)"][..], &["lines", "len"], &["5", "5"]];
                (IMAGES, loops, vec!["lines", "len", "12"], shapes)
            }
            _ => {
                let shapes = [&["len", "lines"][..], &["len", "len"], &["1"]];
                (IN_PLACE, vec![over("i", "len"), over("y", "lines")], vec!["len", "len", "lines"], shapes)
            }
        };
        if self.chance(40) {
            self.random.shuffle(&mut loops);
        }
        self.costs.push(cost);
        let is_near_miss = self.bends() || self.chance(10);
        let mut text = self.spell(family[usize::from(is_near_miss)], &[]).replace("$T", ty);
        let [written, read, weights] = shapes;
        for (name, sizes, is_input) in [
            ("$O", written, false),
            ("$P", weights, false),
            ("$X", read, true),
            ("$W", weights, true),
            ("$R", written, true),
        ] {
            if text.contains(name) {
                text = text.replace(name, &self.grid_parameter(ty, sizes, false, is_input));
            }
        }
        loops.into_iter().for_each(|header| self.open(header));
        self.line(text);
        self.close_to(outside);
    }
}
