//! Whole idioms of CPU code, each with the slips that must keep the normal form from taking it for the plain loop.

use super::super::Generator;
use super::super::loops::Counter;
use super::tree::{Node, Nodes, assign, counting, declare};
use super::{Type, nest};

impl Generator {
    pub(super) fn idiom(&mut self, ty: Type, counters: &[Counter]) -> Nodes {
        let last = &counters[counters.len() - 1..];
        match self.below(10) {
            7 => self.skipping(ty, last),
            8 | 9 => self.full_or_edge(ty, counters),
            0 => self.odometer(ty, counters),
            1 | 2 => self.list(ty, last),
            3 => self.tree(ty, last),
            4 => self.scattered_filter(ty, last),
            5 => self.padded_sum(ty, last),
            _ => self.patches(ty, counters),
        }
    }

    /// The first of the templates, or in a near miss any.
    fn or_slip(&mut self, templates: &str, parts: &[&str]) -> String {
        let chosen = if self.bends() { templates } else { templates.split("  |  ").next().unwrap() };
        self.spell(chosen, parts)
    }

    fn odometer(&mut self, ty: Type, counters: &[Counter]) -> Nodes {
        let (cell, term, done) = (self.cell_over(ty, counters, false), self.term_over(ty, counters), self.name("done"));
        let mut carry = vec![Node::Line(format!("{}++;", counters[0].name))];
        for Counter { name, size, .. } in &counters[1..] {
            let test = self
                .or_slip("if (++$0 == $1)  |  if (++$0 >= $1)  |  if (++$0 > $1)  |  if ($0++ == $1)", &[name, size]);
            carry = vec![Node::Block(test, [vec![assign(name, &self.or_slip("0  |  1", &[]))], carry].concat())];
        }
        let mut nodes: Nodes =
            counters.iter().map(|it| declare("int", &it.name, &self.or_slip("0  |  1", &[]))).collect();
        let total = counters.iter().map(|it| it.size).collect::<Vec<_>>().join(" * ");
        let value = self.spell("$0  |  ($0 + $1 % 5)", &[&term, &done]);
        let mut header = format!("for (int {done} = 0; {done} < {total}; {done}++)");
        if self.chance(35) {
            nodes.push(declare("int", &done, "3"));
            header = format!("while ({} < {} && {total} > 0)", counters[0].name, counters[0].size);
        }
        nodes.push(Node::Block(header, [vec![assign(&cell, &value)], carry].concat()));
        let digit = self.pick(counters).name;
        [nodes, vec![assign(&self.cell_over("int", &[], false), &digit)]].concat()
    }

    /// A list that is filled without a branch, through a buffer, or by way of flags and their running sum.
    fn list(&mut self, ty: Type, items: &[Counter]) -> Nodes {
        let Counter { name: i, size, .. } = &items[0];
        let (list, term) = (self.new_row(ty, &[], &format!("2 * {size} + 64"), false), self.term_over(ty, items));
        let [count, held, filled, tile] = ["count", "held", "filled", "tile"].map(|stem| self.name(stem));
        let parts = [&list, &count, &term, &held, &filled, i, &tile].map(String::as_str);
        let mut line = |templates: &str| Node::Line(self.or_slip(templates, &parts));
        let branchless = nest(
            items,
            vec![
                line("$0[$1] = $2;  |  $0[$1 + 1] = $2;  |  $0[$1 + $5 % 2] = $2;  |  $0[$1] += $2;"),
                line("$1 += ($2 > 1);  |  $1 += ($2 > 1) ? 2 : 0;  |  $1 += ($2 > $1 % 3);  |  $1 += ($0[$1] > 1);"),
            ],
        );
        let append =
            line("if ($2 > 1) { $3[$4++] = $2; }  |  $3[$4] = $2; $4 += ($2 > 1);  |  if ($2 > 1) { $3[$4++] = $1; }");
        let staged = vec![
            Node::Declare(ty, held.clone(), "[9] = {0}".into()),
            line("int $4 = 0;  |  int $4 = 1;"),
            counting(i, &tile, &format!("MIN({tile} + 7, {size})"), vec![append]),
            counting(i, "0", &filled, vec![line("$0[$1 + $5] = $3[$5];  |  $0[$1 + $5] = $3[$4 - 1 - $5];")]),
            line("$1 += $4;  |  $1 += $4 / 2;  |  $1 += $4 + 1;"),
        ];
        let flagged = [
            [&held, &filled].map(|name| Node::Declare("int", name.clone(), format!("[{size} + 1]"))).into(),
            vec![
                line("$3[$5] = ($2 > 1);  |  $3[$5] = ($2 > 1) * 2;"),
                line("$4[$5] = $1; $1 += $3[$5];  |  $1 += $3[$5]; $4[$5] = $1;"),
                line("if ($3[$5]) { $0[$4[$5]] = $2; }  |  $0[$4[$5]] = $2;  |  if ($3[$5]) { $0[$4[$5]] = $1; }"),
            ]
            .into_iter()
            .map(|pass| Node::Block(format!("for (int {i} = 0; {i} < {size}; {i}++)"), vec![pass]))
            .collect::<Nodes>(),
        ];
        let staged = vec![Node::Block(format!("for (int {tile} = 0; {tile} < {size}; {tile} += 7)"), staged)];
        let nodes = self.pick(&[branchless, staged, flagged.concat()]);
        [vec![declare("int", &count, "0")], nodes, vec![assign(&self.cell_over("int", &[], false), &count)]].concat()
    }

    /// An inner loop that skips what a list does not keep.
    fn skipping(&mut self, ty: Type, items: &[Counter]) -> Nodes {
        let Counter { name, size, .. } = &items[0];
        let (list, count) = (self.new_row(ty, &[], &format!("{size} + 1"), false), self.name("count"));
        let term = self.term_over(ty, items);
        let parts = [name, *size, &term, &list, &count];
        let skip =
            self.or_slip("while ($0 < $1 && $2 <= 1) { $0++; }  |  while ($0 < $1 && $2 <= 1) { $0 += 2; }", &parts);
        let keep = self.spell(
            "if ($0 == $1) { break; } $3[$4++] = $2; $0++;  |  if ($0 >= $1) { break; } $3[$4++] = $2; $0++;  |  \
             if ($0 < $1) { $3[$4++] = $2; $0++; }  |  while ($0 < $1 && $2 > 1) { $3[$4++] = $2; $0++; }  |  \
             while ($0 < $1 && $2 > 0) { $3[$4++] = $2; $0++; }",
            &parts,
        );
        let all = Node::Block(format!("while ({name} < {size})"), vec![Node::Line(skip), Node::Line(keep)]);
        let results = [name, &count].map(|it| assign(&self.cell_over("int", &[], false), it));
        [vec![declare("int", name, "0"), declare("int", &count, "0"), all], results.into()].concat()
    }

    /// Tiles along all axes but the last, with a path for full tiles that sums in a local array.
    fn full_or_edge(&mut self, ty: Type, counters: &[Counter]) -> Nodes {
        let (axes, summed) = counters.split_at(counters.len() - 1);
        let (op, term, cell) = (self.associative(ty), self.term_over(ty, counters), self.cell_over(ty, axes, false));
        let (sums, sum, width) = (self.name("sums"), self.name("sum"), self.pick(&[2, 4, 5]));
        let own = axes.iter().fold(sums.clone(), |own, it| format!("{own}[{0} - {0}_tile]", it.name));
        let points = |is_full: bool, body: Nodes| {
            axes.iter().rfold(body, |body, Counter { name, size, .. }| {
                let end = if is_full {
                    format!("{name}_tile + {width}")
                } else {
                    format!("MIN({name}_tile + {width}, {size})")
                };
                vec![Node::Block(format!("for (int {name} = {name}_tile; {name} < {end}; {name}++)"), body)]
            })
        };
        let full = [
            vec![Node::Declare(ty, sums, format!("[{width}]").repeat(axes.len()))],
            points(true, vec![assign(&own, op.start)]),
            nest(summed, points(true, vec![op.on(&own, &term)])),
            points(true, vec![assign(&cell, &own)]),
        ];
        let start = self.or_slip("$0  |  2", &[op.start]);
        let edge = [vec![declare(ty, &sum, &start)], nest(summed, vec![op.on(&sum, &term)]), vec![assign(&cell, &sum)]];
        let tests: String = axes.iter().map(|it| format!("{}_tile + {width} <= {} && ", it.name, it.size)).collect();
        let both = vec![
            Node::Block(format!("if ({tests}1)"), full.concat()),
            Node::Block("else".into(), points(false, edge.concat())),
        ];
        axes.iter().rfold(both, |body, Counter { name, size, .. }| {
            vec![Node::Block(format!("for (int {name}_tile = 0; {name}_tile < {size}; {name}_tile += {width})"), body)]
        })
    }

    /// Lanes that are combined by halving.
    fn tree(&mut self, ty: Type, items: &[Counter]) -> Nodes {
        let (op, term) = (self.associative(ty), self.term_over(ty, items));
        let [lanes, lane, half, group] = ["lanes", "lane", "half", "group"].map(|stem| self.name(stem));
        let (own, Counter { name, size, .. }) = (format!("{lanes}[{lane}]"), &items[0]);
        let step = vec![declare("int", name, &format!("{group} + {lane}")), op.on(&own, &term)];
        let level = counting(&lane, "0", &half, vec![assign(&own, &op.of(&own, &format!("{lanes}[{lane} + {half}]")))]);
        let halving =
            self.or_slip("for (int $0 = 2; $0 > 0; $0 /= 2)  |  for (int $0 = 2; $0 > 1; $0 >>= 1)", &[&half]);
        vec![
            Node::Declare(ty, lanes.clone(), "[4]".into()),
            Node::Block(format!("for (int {lane} = 0; {lane} < 4; {lane}++)"), vec![assign(&own, op.start)]),
            Node::Block(
                format!("for (int {group} = 0; {group} + 4 <= {size}; {group} += 4)"),
                vec![counting(&lane, "0", "4", step)],
            ),
            Node::Block(halving, vec![level]),
            assign(&self.cell_over(ty, &[], false), &format!("{lanes}[0]")),
        ]
    }

    fn scattered_filter(&mut self, ty: Type, items: &[Counter]) -> Nodes {
        let (op, Counter { name, size, .. }, [at, tap]) =
            (self.associative(ty), &items[0], ["at", "tap"].map(|it| self.name(it)));
        let (cell, from) = (self.cell_over(ty, items, false), self.new_row(ty, &[], &format!("{size} + 3"), true));
        let test = self.or_slip(
            "if ($0 >= 0 && $0 < $1)  |  if ($0 > 0 && $0 < $1)  |  if ($0 >= 0 && $0 < $1 && $2 != 3)",
            &[name, size, &at],
        );
        let term = format!("({from}[{at}] * ({tap} + 1))");
        let write = if self.bends() { assign(&cell, &term) } else { op.on(&cell, &term) };
        let body = vec![declare("int", name, &format!("{at} - {tap}")), Node::Block(test, vec![write])];
        let end = format!("({size} + {})", self.or_slip("2  |  1  |  3", &[]));
        vec![counting(&at, "0", &end, vec![counting(&tap, "0", "3", body)])]
    }

    /// A sum over whole tiles of a copy that is padded.
    fn padded_sum(&mut self, ty: Type, items: &[Counter]) -> Nodes {
        let (term, Counter { name, size, .. }) = (self.term_over(ty, items), &items[0]);
        let [sum, tile, held, at] = ["sum", "tile", "held", "at"].map(|stem| self.name(stem));
        let value =
            self.or_slip("$0 < $1 ? $2 : 0  |  $0 < $1 ? $2 : 1  |  $0 + 1 < $1 ? $2 : 0", &[name, size, &term]);
        let (own, each) =
            (format!("{held}[{at}]"), |body| Node::Block(format!("for (int {at} = 0; {at} < 20; {at}++)"), body));
        let body = vec![
            Node::Declare(ty, held.clone(), "[20]".into()),
            each(vec![declare("int", name, &format!("{tile} + {at}")), assign(&own, &value)]),
            each(vec![self.associative(ty).on(&sum, &own)]),
        ];
        let tiles = Node::Block(format!("for (int {tile} = 0; {tile} < {size}; {tile} += 20)"), body);
        vec![declare(ty, &sum, "3"), tiles, assign(&self.cell_over(ty, &[], false), &sum)]
    }

    /// A window is gathered in a flat buffer that all iterations share, and then summed.
    fn patches(&mut self, ty: Type, counters: &[Counter]) -> Nodes {
        let (rows, [Counter { name, size, .. }]) = counters.split_at(counters.len() - 1) else { unreachable!() };
        let (term, cell) = (self.term_over(ty, counters), self.cell_over(ty, rows, false));
        let [patch, tap, at, sum] = ["patch", "tap", "at", "sum"].map(|stem| self.name(stem));
        let parts = [&patch, name, &tap, &at].map(String::as_str);
        let own =
            self.or_slip("$0[$1 * 3 + $2]  |  $0[$1 * 2 + $2]  |  $0[$1 * 3 + $2 + 1]  |  $0[$1 * 3 + 2 - $2]", &parts);
        let read = self.spell("$0[$3]  |  ($0[$3] * PRIMES[$3 % 3])  |  $0[$3 / 3 * 3 + 1]", &parts);
        let each = |counter: &str, end: &str, body| {
            Node::Block(format!("for (int {counter} = 0; {counter} < {end}; {counter}++)"), body)
        };
        let mut body = vec![
            each(name, size, vec![each(&tap, "3", vec![assign(&own, &format!("({term} + {tap})"))])]),
            declare(ty, &sum, "0"),
            counting(&at, "0", &format!("{size} * 3"), vec![self.associative(ty).on(&sum, &read)]),
            assign(&cell, &sum),
        ];
        let mut nodes = vec![Node::Declare(ty, patch.clone(), format!("[{size} * 3 + 1]"))];
        if self.mischief > 0 {
            nodes.push(each(&at, &format!("{size} * 3 + 1"), vec![assign(&format!("{patch}[{at}]"), "0")]));
            body.rotate_left(usize::from(self.bends()));
        }
        [nodes, nest(rows, body)].concat()
    }
}
