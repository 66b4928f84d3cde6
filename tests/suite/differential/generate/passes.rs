//! Nests that must be cut into passes, or whose rows must give way to the loops inside them.

use super::Generator;
use super::arrays::Contents;
use super::cases::Argument;

impl Generator {
    /// Declares the sizes `few` and `cells`.
    fn few_long_rows(&mut self) {
        self.parameter("few", "int", Argument::OneOf(&[0, 1, 1, 2, 3]));
        self.parameter("cells", "int", Argument::OneOf(&[0, 9, 4100, 8200, 16_400]));
    }

    /// A few rows, each with a time loop over many cells.
    pub(super) fn steps_in_rows(&mut self) {
        self.few_long_rows();
        self.parameter("rounds", "int", Argument::OneOf(&[0, 1, 2, 3, 4, 5]));
        let names = self.scene("unsigned", &[("U", &["few", "cells"]), ("Row", &["few"])]);
        self.topics.insert("time loops");
        self.say_filled(&names, "unsigned next[cells + 1], all = 0;", "");
        self.open_filled(
            &names,
            "EACH(r, few)  |  for (int r = 1; r <= few - 1; r++)",
            "for (int r = few - 1; r >= 0; r--)",
        );
        self.say_filled(&names, "unsigned sum = r;  |  unsigned sum = $Row<r>;", "unsigned sum = all;");
        self.open_filled(
            &names,
            "EACH(t, MIN(rounds, 3))  |  for (int t = 1; t < rounds; t *= 2)  |  for (int t = 0; t < 3 && sum % 4 != 3; t++)",
            "for (int t = r; t < 2; t++)",
        );
        self.say_filled(
            &names,
            "EACH(i, cells) { next[i] = $U<r; i> * 3 + $U<r; cells - 1 - i> + t; }  |  \
             EACH(i, cells) { next[i] = $U<r; (i + 1) % cells> ^ sum; }",
            "EACH(i, cells) { next[i] = $U<r / 2; i> + 1; }",
        );
        self.say_filled(
            &names,
            "EACH(i, cells) { $U<r; i> = next[i]; }  |  EACH(i, cells) { $U<r; i> += next[cells - 1 - i]; sum += next[i]; }",
            "",
        );
        self.close();
        self.say_filled(&names, "$Row<r> = sum;  |  all += sum;", "");
        self.close();
        self.say_filled(&names, "if (few > 0) { $Row<0> += all; }", "");
    }

    /// A few long rows, with what keeps each to one block.
    pub(super) fn held_rows(&mut self) {
        self.few_long_rows();
        let names = self.scene("int", &[("x", &["few", "cells"]), ("Y", &["few", "cells"]), ("Row", &["few"])]);
        self.say_filled(&names, "int halo[cells + 1], all = 0;", "");
        self.open_filled(&names, "EACH(r, few)  |  for (int r = few - 1; r >= 0; r--)", "");
        self.say_filled(&names, "int own = 0;", "int own = all % 3;");
        self.say_filled(
            &names,
            "EACH(i, cells) { own = MAX(own, $x<r; i>); } if (own > 2) { EACH(i, cells) { $Y<r; i> = $x<r; i> / own; } }  |  \
             EACH(i, cells) { own += $x<r; i>; $Y<r; i> = own; }  |  \
             EACH(i, cells) { if ($x<r; i> > 1) { $Y<r; own> = i; own++; } }  |  \
             int bins[8] = {0}; EACH(i, cells) { bins[$x<r; i> & 7]++; } EACH(b, 7) { bins[b + 1] += bins[b]; } \
             EACH(i, cells) { $Y<r; i> = bins[$x<r; i> & 7]; }  |  \
             halo[0] = 5; EACH(i, cells) { halo[i + 1] = $x<r; i>; } EACH(i, cells) { $Y<r; i> = halo[i] - halo[cells - i]; }  |  \
             EACH(i, cells) { halo[i] = $Y<r; i>; } halo[cells] = halo[0]; EACH(i, cells) { $Y<r; i> -= halo[i + 1]; }",
            "EACH(i, cells) { own = MIN(own + $x<r; i>, 20); $Y<r; i> = own; } EACH(i, cells) { $Y<r; i> += own; }",
        );
        self.say_filled(&names, "$Row<r> = own;  |  all += own;", "");
        self.close();
        self.say_filled(&names, "if (few > 0) { $Row<0> += all; }", "");
    }

    /// Each element of the result takes in two products.
    pub(super) fn several_terms(&mut self) {
        let ty = self.pick(&["int", "float", "float", "double"]);
        self.parameter("other", "int", Argument::OneOf(&[0, 3, 17, 20]));
        let operands: [(_, &[_]); 5] = [
            ("a", &["h", "d"]),
            ("b", &["w", "d"]),
            ("p", &["h", "other"]),
            ("q", &["other", "w"]),
            ("C", &["h", "w"]),
        ];
        let names = self.scene(ty, &operands);
        self.costs.extend([vec!["h", "w", "d"], vec!["h", "w", "20"]]);
        self.open("EACH(i, h) EACH(j, w)");
        self.say_filled(&names, "$T s = 0, u = 1;  |  $T s = $C<i; j>, u = j & 1;", "$T s = $C<i / 2; j>, u = 0;");
        self.say_filled(
            &names,
            "EACH(k, d) { s += $a<i; k> * $b<j; k>; }  |  EACH(k, d) { $C<i; j> += $a<i; k> * $b<j; k>; }",
            "EACH(k, MIN(d, j)) { s += $a<i; k> * $b<j; k>; }",
        );
        self.say_filled(&names, "s -= 2;  |  if (s < 0) { s = 0; }  |  u += (s > 3);", "if (s > 40) { continue; }");
        self.say_filled(
            &names,
            "EACH(k, other) { s += $p<i; k> * $q<k; j>; }  |  EACH(k, other) { u += $p<i; k> * $q<k; j>; }",
            "EACH(k, other) { u += (s > 0) * $q<k; j>; }",
        );
        self.say_filled(&names, "$C<i; j> = s - u;  |  $C<i; j> += MAX(s, u);", "");
    }

    /// Rounds of a graph search, which tests and changes one array.
    pub(super) fn marking_search(&mut self) {
        let ty = self.pick(&["int", "int", "short", "float"]);
        let mut names = self.scene(ty, &[("x", &["w"]), ("Level", &["h"]), ("Seen", &["h"]), ("Flag", &["1"])]);
        for key in ["from", "to"] {
            self.operand_named(&mut names, key, "int", &["w"]);
            self.holding(Contents::Below("h"));
        }
        self.parameter("gap", "int", Argument::OneOf(&[-2, -1, 0, 1, 2]));
        self.say_filled(&names, "int flag = 0;", "");
        self.open_filled(&names, "for (int t = 0; t < 3 && h > 0; t++)  |  for (int t = gap; t < 2 && h > 0; t++)", "");
        self.open_filled(&names, "EACH(e, w)", "for (int e = w - 1; e >= 0; e--)");
        self.say_filled(&names, "int v = $from<e>, u = $to<e>;", "");
        self.say_filled(
            &names,
            "if ($Level<v> == t && $Level<u> < 0) { $Level<u> = $Level<v> + 1; flag = 1; }  |  \
             if ($Level<v> == t) { if ($Level<u> == -1) { $Level<u> = t + gap; $Seen<u> = t; } }  |  \
             if ($Level<u> > t && $x<e> > 0) { $Level<u> = t; $Flag<0> = 1; }  |  \
             if ($x<e> - t < $Level<u>) { $Level<u> = $x<e> - t; flag = t + 1; $Seen<u> = 1; }",
            "if ($Level<v> >= t && $Level<u> < 0) { $Level<u> = t + 1; flag = 1; }  |  \
             if ($x<e> < $Level<u>) { $Level<u> = $x<e>; $Seen<v> = 1; }  |  \
             if ($Level<u> < 0) { $Level<u> = t; flag++; }  |  if ($Level<u> < 0) { $Level<u> = $x<e>; flag = 1; }  |  \
             if ($Level<v> + 1 < $Level<u>) { $Level<u> = $Level<v> + 1; flag = 1; }  |  \
             if ($x<e> < $Level<u>) { $Level<u> = $x<e>; $Seen<u> = $x<e> + 1; flag = e; }",
        );
        self.close_to(self.blocks.len() - 2);
        self.say_filled(&names, "$Flag<0> += flag;", "");
    }
}
