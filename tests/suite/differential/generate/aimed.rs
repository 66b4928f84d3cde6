//! Programs for the kernels and rewrites that chance alone would seldom reach, with the flags that those need.

use super::Generator;
use super::arrays::Contents;
use super::cases::Argument;
use super::rows::Names;

type Piece = fn(&mut Generator);

/// Each with the kernel that it needs forced at small sizes. One that often misses its aim is listed twice.
const FOR_LARGE_SIZES: [(&str, Piece); 13] = [
    ("strips", |it| it.equation_search(false)),
    ("strips", |it| it.equation_search(false)),
    ("runs", |it| it.equation_search(false)),
    ("tensor", Generator::double_product),
    ("tensor", Generator::double_product),
    ("stream", Generator::stencil),
    ("steps", Generator::swapped_pointers),
    ("steps", Generator::pipeline),
    ("transpose", Generator::transpose),
    ("tiled2", Generator::product),
    ("tiled", Generator::nearest_rows),
    ("split", Generator::passes_over_rows),
    ("resident", Generator::passes_over_rows),
];

const FOR_ANY_SIZES: [Piece; 15] = [
    Generator::neighbouring_nests,
    Generator::producer_and_consumer,
    |it| it.equation_search(true),
    |it| it.equation_search(true),
    Generator::sweeps_in_place,
    Generator::factorization,
    |it| it.wavefront_of_form(3),
    |it| it.wavefront_of_form(3),
    Generator::signed_zeros,
    Generator::few_bins,
    Generator::written_ranges,
    Generator::running_rows,
    Generator::shortest_paths,
    Generator::shortest_paths,
    Generator::ragged_sums,
];

const EXTRAS: [Piece; 11] = [
    Generator::freed_loop,
    Generator::freed_loop,
    Generator::freed_loop,
    Generator::steps_in_rows,
    Generator::held_rows,
    Generator::held_rows,
    Generator::several_terms,
    Generator::marking_search,
    Generator::written_ranges,
    Generator::running_rows,
    |it| it.wavefront_of_form(3),
];

impl Generator {
    pub(super) fn aimed(&mut self) {
        let (kernel, large) = self.pick(&FOR_LARGE_SIZES);
        (self.wants_choices, self.wanted_kernel) = (true, Some(kernel));
        let mut pieces = vec![large, self.pick(&FOR_ANY_SIZES)];
        pieces.extend(self.chance(90).then(|| self.pick(&EXTRAS)));
        self.shuffle(&mut pieces);
        for write in pieces {
            self.arrays.iter_mut().for_each(|array| array.is_busy = false);
            write(self);
            self.close_to(0);
        }
    }

    /// Opens a block with the sizes `h`, `w` and `d`, and with arrays that templates call by their keys.
    pub(super) fn scene(&mut self, ty: &'static str, arrays: &[(&'static str, &[&'static str])]) -> Names {
        let mut names = Names(vec![("T", ty.into())]);
        for size in ["h", "w", "d"] {
            self.parameter(size, "int", Argument::Size);
        }
        for (key, sizes) in arrays {
            self.costs.push([sizes, &["3"][..]].concat());
            self.operand_named(&mut names, key, ty, sizes);
        }
        self.open("");
        names
    }

    fn equation_search(&mut self, is_linear: bool) {
        let names = self.scene("int", &[("List", &["64", "3"]), ("Count", &["1"])]);
        self.parameter("target", "int", Argument::OneOf(&[0, 7, 24, 100]));
        self.costs.push(vec!["h", "w", "d"]);
        self.say_filled(&names, "int found = 0;  |  long found = 1;  |  unsigned found = 0;", "");
        self.open_filled(&names, "for (int a = 0; a < h; a++)  |  for (int a = 1; a <= h; a++)", "");
        self.open_filled(
            &names,
            "for (int b = 0; b < w; b++)  |  for (int b = w - 1; b >= 0; b--)  |  for (int b = 1; b <= w; b += 2)",
            "for (int b = a % 3; b < w; b++)",
        );
        self.open_filled(
            &names,
            "for (int c = 0; c < d; c++)  |  for (int c = -3; c <= d; c++)",
            "for (int c = d; c > 0; c--)  |  for (int c = 0; c < d; c += 3)",
        );
        let equations = match is_linear {
            true => {
                "if (a - b + 7 * c == target)  |  if ((b % 5 - 2) * c + a == target)  |  \
                 if (target + b == a % 9 - 2 * c && (a ^ c) % 3 != 0)"
            }
            false => {
                "if ((a ^ c) + b % 50 * (c % 9) == target)  |  if (a % 99 * (b % 99) - (c ^ b) == target)  |  \
                 if (abs((a ^ b) * 3 - c / 2) < 2)  |  if ((b | c) - a == target || (a & c) + b == 2 * target)"
            }
        };
        self.open_filled(
            &names,
            equations,
            "if ((a ^ c) + b == target + found % 2)  |  if (target / (c | 1) == a - b)",
        );
        self.say_filled(
            &names,
            "if (found < 64) { $List<found; 0> = a; $List<found; 1> = b; $List<found; 2> = c; } found++;  |  \
             if (found < 63) { $List<found; 0> = a + b; $List<found + 1; 1> = c; } found += 2;  |  \
             if (found < 64) { $List<found++; 1> = a - b + 5 * c; }",
            "$List<found % 64; 0> = c; found++;  |  if (found >= 64) { break; } $List<found++; 2> = c;",
        );
        self.close_to(self.blocks.len() - 4);
        self.say_filled(&names, "$Count<0> = found;", "");
    }

    fn double_product(&mut self) {
        let turned = [self.chance(30), self.chance(50)];
        let [left, right] = [["h", "d"], ["d", "w"]];
        let sides = [(left, turned[0]), (right, turned[1])].map(|([a, b], it)| if it { [b, a] } else { [a, b] });
        let mut names = self.scene("double", &[("a", &sides[0]), ("b", &sides[1]), ("C", &["h", "w"])]);
        self.costs.push(vec!["h", "w", "d"]);
        let left = self.filled(&names, if turned[0] { "$a<k; i>" } else { "$a<i; k>" }, "");
        let right = self.filled(&names, if turned[1] { "$b<j; k>" } else { "$b<k; j>" }, "");
        names.0.extend([("left", left), ("right", right)]);
        self.open_filled(&names, "for (int i = 0; i < h; i++)  |  for (long i = 1; i < h; i++)", "");
        self.open_filled(&names, "for (int j = 0; j < w; j++)", "for (int j = 0; j < MIN(i + 1, w); j++)");
        self.say_filled(&names, "double sum = 0;  |  double sum = $C<i; j>;", "");
        self.open_filled(
            &names,
            "for (int k = 0; k < d; k++)  |  for (int k = 0; k < d; k++)  |  for (int k = 1; k <= d - 2; k++)",
            "for (int k = 0; k < MIN(j, d); k++)  |  for (int k = d - 1; k >= 0; k--)",
        );
        self.say_filled(
            &names,
            "sum += $left * $right;  |  sum -= 2 * $right * $left;  |  sum = ($left + 1) * ($right - 2) + sum;",
            "if (k != j) { sum += $left * $right; }  |  sum += $left * $right + 1;  |  sum += $left * ($right + (i & 1));",
        );
        self.close();
        self.say_filled(
            &names,
            "$C<i; j> = sum;  |  $C<i; j> = 2 * sum - $C<i; j>;  |  if (sum > 0) { $C<i; j> = sum; }",
            "",
        );
    }

    /// Rows that are read again after their reductions, as in a softmax.
    fn passes_over_rows(&mut self) {
        let ty = self.pick(&["int", "float", "float", "double"]);
        let names = self.scene(ty, &[("x", &["h", "w"]), ("g", &["w"]), ("Y", &["h", "w"]), ("Row", &["h"])]);
        self.wants_alignment = true;
        self.open("for (int i = 0; i < h; i++)");
        self.say_filled(&names, "$T top = -50, total = 0;", "");
        let first = "total += $x<i; c>;  |  total += $x<i; c> * $g<c>; top += 1 & c;  |  $Y<i; c> = $x<i; c> + 1; total += $Y<i; c>;";
        let middle =
            "total += $x<i; c> - top;  |  $Y<i; c> = $x<i; c> - top; total += $Y<i; c>;  |  top = MAX(top, $x<i; c>);";
        let last = "$Y<i; c> = $x<i; c> - top + total;  |  $Y<i; c> += $x<i; c> * $g<c> + (total > 0);";
        let middles = vec![middle; self.pick(&[0, 0, 1, 2])];
        for usual in [first].into_iter().chain(middles).chain([last]) {
            self.open_filled(&names, "for (int c = 0; c < w; c++)", "for (int c = 1; c < w; c++)");
            self.say_filled(&names, usual, "total += $Y<i; w - 1 - c>;  |  $Y<i; w - 1 - c> = $x<i; c>;");
            self.close();
        }
        self.say_filled(&names, "$Row<i> = top + total;", "$Row<i> = total; if (w > 0) { $Y<i; 0> = top; }");
    }

    /// Nests over the same arrays, of which some read what another iteration or a statement between them writes.
    fn neighbouring_nests(&mut self) {
        let ty = self.pick(&["int", "int", "float", "double", "short"]);
        let names = self.scene(ty, &[("x", &["h", "w"]), ("A", &["h", "w"]), ("B", &["h", "w"]), ("Sum", &["1"])]);
        self.say_filled(&names, "int level = 2; long total = 0; $T own[h + 1][w + 1];", "");
        let producer = "own[i][j] = $x<i; j> + level;  |  own[i][j] = $x<i; j> - $A<i; j>; $B<i; j> = 1;";
        let usual = "$A<i; j> = $x<i; j> + level;  |  $B<i; j> = $A<i; j> - $x<i; j>;  |  $A<i; j> += $B<i; j>;  |  \
            total += (int)$A<i; j>;  |  if ($A<i; j> > 0) { $B<i; j> = level; }  |  $B<i; j> = own[i][j] + own[h - 1 - i][j / 2];";
        let bent = "$B<i; j> = $A<i; w - 1 - j>;  |  $A<i; j> = $B<i / 2; j> + 1;  |  $A<h - 1 - i; j> = $x<i; j>;  |  \
            $B<i; j> = $A<i; MIN(j + 1, w - 1)> - $A<i; j>;  |  $A<i; j> += total % 3;";
        for at in 0..self.pick(&[3, 3, 4]) {
            self.open("for (int i = 0; i < h; i++)");
            self.open("for (int j = 0; j < w; j++)");
            let is_bent = at > 0 && self.chance(20);
            self.say_filled(
                &names,
                if at == 0 {
                    producer
                } else if is_bent {
                    bent
                } else {
                    usual
                },
                "",
            );
            self.close_to(self.blocks.len() - 2);
            if self.chance(20) {
                self.say_filled(
                    &names,
                    "level++;  |  level = total % 5;  |  if (h > 0 && w > 0) { $A<h / 2; w / 2> = 3; }  |  \
                     if (h > 0 && w > 0) { level = (int)$B<0; w - 1> % 4; }",
                    "",
                );
            }
        }
        self.say_filled(&names, "$Sum<0> = total % 1000;", "");
    }

    /// Under `--strict-fp`, the order decides between zeros of either sign.
    fn signed_zeros(&mut self) {
        let ty = self.pick(&["float", "double"]);
        let names = self.scene(ty, &[("x", &["h", "w"]), ("Bins", &["7"]), ("Best", &["1"])]);
        self.is_strict = true;
        self.say_filled(&names, "$T best = 0;  |  $T best = -0.0;  |  $T best = $Best<0>;", "");
        self.open("for (int i = 0; i < h; i++)");
        self.open_filled(&names, "for (int j = 0; j < w; j++)  |  for (int j = w - 1; j >= 0; j--)", "");
        self.say_filled(&names, "$T z = $x<i; j> * 0;  |  $T z = $x<i; j> * ($x<i; j> > 8);", "");
        self.say_filled(
            &names,
            "$T *bin = &$Bins<abs((int)$x<i; j>) % 7>; if (z <= *bin) { *bin = z; }  |  \
             int k = (i + j) % 7; if (z > $Bins<k>) { $Bins<k> = z; } if (z < best) { best = z; }  |  \
             int k = abs((int)$x<i; j>) % 7; if (z >= $Bins<k>) { $Bins<k> = z; }",
            "if (z <= best) { best = -z; }",
        );
        self.close_to(self.blocks.len() - 2);
        self.say_filled(&names, "$Best<0> = best;", "");
    }

    /// A local array that one nest fills and the next reads around each element.
    fn producer_and_consumer(&mut self) {
        let ty = self.pick(&["int", "float", "double"]);
        let names = self.scene(ty, &[("x", &["h", "w"]), ("Y", &["h", "w"])]);
        self.say_filled(&names, "$T own[h + 1][w + 1];", "");
        self.say_filled(
            &names,
            "EACH(i, h) { EACH(j, w) { $T v = $x<i; j>; if (v < 0) { v = 1; } own[i][j] = v; } }  |  \
             EACH(i, h) { EACH(j, w) { own[i][j] = 3; if ($x<i; j> > 2) { own[i][j] = $x<i; j> - (j & 1); } } }",
            "EACH(i, h) { EACH(j, w) { own[i][j] = $x<i; j> + $Y<i; j>; } }",
        );
        self.say_filled(
            &names,
            "EACH(i, h) { EACH(j, w - 2) { $Y<i; j + 1> = own[i][j] - own[i][j + 2]; } }  |  \
             EACH(i, h - 1) { EACH(j, w) { $Y<i; j> += own[i][j] + own[i + 1][j]; } }",
            "EACH(i, h) { EACH(j, w) { $Y<i; j> = own[h - 1 - i][j]; own[h - 1 - i][j] = 0; } }",
        );
    }

    /// A time loop whose arrays take turns.
    fn swapped_pointers(&mut self) {
        let ty = self.pick(&["int", "float", "double", "short"]);
        let mut names = self.scene(ty, &[("Last", &["w"])]);
        for key in ["U", "V"] {
            let name = self.grid_parameter(ty, &["w"], false, false);
            names.0.push((key, name));
        }
        self.topics.extend(["pointers", "time loops"]);
        self.parameter("rounds", "int", Argument::OneOf(&[0, 1, 2, 3, 4, 5]));
        self.costs.push(vec!["w", "8"]);
        self.say_filled(&names, "$T *now = $U, *next = $V;", "");
        self.open_filled(&names, "for (int t = 0; t < rounds; t++)  |  for (int t = 1; t <= rounds; t++)", "");
        self.say_filled(
            &names,
            "EACH(i, w - 2) { next[i + 1] = (int)(now[i] + 2 * now[i + 2] + t) % 9; }  |  \
             EACH(i, w) { next[i] = (int)(now[w - 1 - i] - next[i]) % 9; }",
            "EACH(i, w - 1) { next[i + 1] = (int)(now[i] + next[i]) % 9; }",
        );
        self.say_filled(
            &names,
            "$T *old = now; now = next; next = old;",
            "if (t % 3 != 1) { $T *old = now; now = next; next = old; }",
        );
        self.close();
        self.say_filled(&names, "EACH(i, w) { $Last<i> = now[i]; }", "");
    }

    /// Each row finds the best of its products with the rows of another matrix.
    fn nearest_rows(&mut self) {
        let ty = self.pick(&["int", "float", "float", "double"]);
        let names = self.scene(ty, &[("a", &["h", "d"]), ("b", &["w", "d"]), ("Best", &["h"])]);
        self.costs.push(vec!["h", "w", "d"]);
        self.open("for (int i = 0; i < h; i++)");
        self.say_filled(&names, "$T best = 900; int place = -1;", "");
        self.open_filled(&names, "for (int c = 0; c < w; c++)", "for (int c = w - 1; c >= 0; c--)");
        self.say_filled(
            &names,
            "$T dot = 0; EACH(k, d) { dot += $a<i; k> * $b<c; k>; }  |  \
             $T dot = 0; EACH(k, d) { dot += ($a<i; k> - $b<c; k>) * ($a<i; k> - $b<c; k>); }",
            "$T dot = place & 1; EACH(k, d) { dot += $a<i; k> * $b<c; k>; }",
        );
        self.say_filled(
            &names,
            "if (dot < best) { best = dot; place = c; }  |  if (dot <= best) { best = dot; place = c; }  |  best = MIN(best, dot);",
            "",
        );
        self.close();
        self.say_filled(&names, "$Best<i> = best + place;", "");
    }

    /// A histogram that gets many updates for each bin.
    fn few_bins(&mut self) {
        let (ty, bins) = (self.pick(&["int", "unsigned", "long", "float"]), self.pick(&["3", "7", "16"]));
        let mut names = self.scene(ty, &[("x", &["h", "w"]), ("Bins", &[bins])]);
        self.operand_named(&mut names, "key", "int", &["h", "w"]);
        self.holding(Contents::Below(bins));
        self.open("EACH(i, h) EACH(j, w)");
        self.say_filled(
            &names,
            "int k = $key<i; j>; $Bins<k> += 1;  |  int k = $key<i; j>; if ($x<i; j> > 1) { $Bins<k> += $x<i; j>; }  |  \
             int k = $key<i; j>; $Bins<k> = MAX($Bins<k>, $x<i; j>);",
            "int k = $key<i; j>; $Bins<k> += 1; $Bins<k / 2> -= $x<i; j>;",
        );
    }

    /// Rows that ascend share enough entries for the longest to get kernels of their own.
    fn open_ragged_rows(&mut self, ty: &'static str, ascends: bool) -> Names {
        let size = if ascends { "entries" } else { "w" };
        self.parameter("entries", "int", Argument::OneOf(&[0, 300, 9000, 20_001]));
        let mut names = self.scene(ty, &[("x", &[size]), ("Each", &[size]), ("Row", &["h"])]);
        self.topics.insert("ragged rows");
        self.costs.extend((!ascends).then(|| vec!["h", "w"]));
        self.operand_named(&mut names, "start", "int", &["h + 1"]);
        self.holding(if ascends { Contents::Starts(size) } else { Contents::UpTo(size) });
        self.line("long moved = 0;");
        self.open("for (int i = 0; i < h; i++)");
        names
    }

    /// Ragged rows that are written, which is safe only if their ranges ascend.
    fn written_ranges(&mut self) {
        let ty = self.pick(&["int", "float", "double"]);
        let ascends = self.chance(85);
        let names = self.open_ragged_rows(ty, ascends);
        let each = "for (int e = $start<i>; e < $start<i + 1>; e++)";
        self.say_filled(&names, &format!("$T own = 0; {each} {{ own += $x<e>; }}"), "");
        self.open_filled(&names, each, "");
        self.say_filled(&names, "$Each<e> = 2 * $Each<e> - own;  |  $Each<e> = MAX($Each<e>, $x<e>) - (int)own % 5;  |  $Each<e> = $x<e> - own;", "$Each<e / 2> = own;");
        self.close();
        self.say_filled(&names, "$Row<i> = own;", "");
    }

    /// Rows of very different lengths that only reduce, as in a sparse product.
    fn ragged_sums(&mut self) {
        let ty = self.pick(&["int", "float", "double"]);
        let names = self.open_ragged_rows(ty, true);
        self.say_filled(&names, "$T own = 1; int place = -1;", "");
        self.open_filled(&names, "for (int e = $start<i>; e < $start<i + 1>; e++)", "");
        self.say_filled(&names, "own += $x<e>;  |  if ($x<e> > own) { own = $x<e>; place = e; }", "own = $x<e> - own;");
        self.close();
        self.say_filled(
            &names,
            "$Row<i> = own + place;  |  moved += (long)(own - $Row<i>); $Row<i> = own + place;",
            "moved += (long)$Row<i>; $Row<i> = own; moved -= (long)$Row<i>;",
        );
        self.close();
        self.say_filled(&names, "if (h > 0) { $Row<0> = moved % 100; }", "");
    }

    /// Each sweep reads some neighbours from this one and some from the last.
    fn sweeps_in_place(&mut self) {
        let names = self.scene("unsigned", &[("U", &["h", "w"])]);
        self.topics.extend(["time loops", "wavefronts"]);
        self.parameter("rounds", "int", Argument::OneOf(&[0, 1, 2, 3, 4, 5]));
        self.open("EACH(t, rounds) for (int i = 1; i < h - 1; i++) for (int j = 2; j < w - 2; j++)");
        self.say_filled(
            &names,
            "$U<i; j> = mix($U<i - 1; j> + $U<i; j - 1>) + $U<i; j>;  |  \
             $U<i; j> = mix($U<i - 1; j> + $U<i; j - 1>) + ($U<i + 1; j> ^ $U<i; j + 1>);  |  \
             $U<i; j> = mix($U<i - 1; j + 1> + $U<i; j - 1>) + $U<i + 1; j - 1>;  |  \
             $U<i; j> = mix($U<i - 1; j + 2> + $U<i; j - 2>) + $U<i + 1; j + 1> * 3;",
            "$U<i; j> = mix($U<i - 1; w - 1 - j> + $U<i; j - 1>) + $U<h - 1 - i; j>;",
        );
    }

    /// A running value that starts anew in each row.
    fn running_rows(&mut self) {
        let ty = self.pick(&["int", "float", "double", "long"]);
        let names = self.scene(ty, &[("x", &["h", "w"]), ("Y", &["h", "w"]), ("Row", &["h"])]);
        self.open("for (int i = 0; i < h; i++)");
        self.say_filled(&names, "$T run = 1; int kept = 0;", "");
        self.open_filled(&names, "for (int c = 0; c < w; c++)  |  for (int c = w - 1; c >= 0; c--)", "");
        self.say_filled(
            &names,
            "run += $x<i; c>; $Y<i; c> = run;  |  $Y<i; c> = run; run = MAX(run, $x<i; c>);  |  \
             if ($x<i; c> > 1) { $Y<i; kept> = $x<i; c>; kept++; }",
            "run = MIN(run + $x<i; c>, 20); $Y<i; c> = run;",
        );
        self.close();
        self.say_filled(&names, "$Row<i> = run + kept;", "");
    }

    /// A loop that is parallel only after a rewrite.
    fn freed_loop(&mut self) {
        let ty = self.pick(&["int", "float", "double", "short"]);
        let mut names = self.scene(ty, &[("x", &["w"]), ("A", &["w"]), ("B", &["w"])]);
        self.operand_named(&mut names, "key", "int", &["w"]);
        self.holding(Contents::Below("w"));
        self.parameter("gap", "int", Argument::OneOf(&[-2, -1, 0, 1, 2]));
        self.say_filled(&names, "$T last = 1;", "");
        self.open_filled(&names, "for (int i = 2; i < w - 2; i++)", "for (int i = w - 3; i >= 2; i--)");
        self.say_filled(
            &names,
            "$A<i> = ($A<i + gap> > $x<i>);  |  $A<i> = $A<i> + $A<w / 2>;  |  int k = $key<i>; $A<k> = $x<i>;  |  \
             $A<i> = $x<i> - last; last = $x<i>;  |  $A<i> = $B<i - 1> + $x<i>; $B<i> = $x<i + 1>;",
            "$A<i> = ($A<i + gap> > $A<i - 1>);  |  $A<i> = ($x<i> > last); last = $A<i>;",
        );
        self.close();
        self.say_filled(&names, "if (w > 0) { $B<0> = last; }", "");
    }
}
