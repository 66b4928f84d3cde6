//! Plain computations, in the spellings that the normal form undoes.

mod idioms;
mod tree;
mod tunings;

use super::arrays::{Contents, Reach};
use super::cases::Argument;
use super::loops::Counter;
use super::{Generator, Size, Type, is_float};
use tree::{Node, Nodes, Operation, assign, counting, declare, replaced};

/// Room after the end of an array, for the near misses that run past it.
const SPARE: usize = 4;

impl Generator {
    pub(super) fn respelled(&mut self) {
        self.topics.insert("respellings");
        self.arrays.iter_mut().for_each(|array| array.is_busy = false);
        let ty = if self.usual_type == "bool" { "int" } else { self.usual_type };
        let mut sizes = ["n", "m", "p"];
        self.shuffle(&mut sizes);
        let count = self.pick(&[1, 2, 2, 3]);
        let mut counters: Vec<_> = sizes[..count].iter().map(|size| self.counter_of(size)).collect();
        let nodes = match self.below(21) {
            0..2 => self.plain_map(ty, &counters),
            2..7 => self.plain_product(ty, &counters),
            7..9 => self.plain_total(ty, &counters[..count.min(2)]),
            9..13 => self.plain_passes(ty, &counters[..count.min(2)]),
            13 => self.plain_histogram(ty, &counters[0]),
            14 => self.plain_pairs(ty, &counters[0]),
            15..20 => self.idiom(ty, &counters),
            _ => self.plain_neighbours(ty, &counters.split_off(count - 1)[0]),
        };
        self.counters.clear();
        let percent = self.pick(&[0, 30, 30, 50, 50, 80]);
        let nodes = self.tuned(nodes, percent, None);
        self.write(&nodes);
    }

    fn counter_of(&mut self, size: Size) -> Counter {
        let size = if self.chance(6) { self.pick(&["3", "4", "8"]) } else { self.sized(size) };
        let counter = Counter { name: self.name(["i", "j", "k"][self.counters.len() % 3]), size, is_tile: false };
        self.counters.push(counter.clone());
        self.costs.push(self.counters.iter().map(|it| it.size).collect());
        counter
    }

    fn spare(&self) -> usize {
        if self.mischief > 0 { SPARE } else { 0 }
    }

    fn cell_over(&mut self, ty: Type, counters: &[Counter], is_input: bool) -> String {
        let array = self.array_over(ty, counters, self.spare(), is_input);
        self.element(array, Reach::Own)
    }

    /// A value that depends on these counters.
    fn term_over(&mut self, ty: Type, counters: &[Counter]) -> String {
        let operands = [(); 2].map(|()| {
            let mut own = counters.to_vec();
            if own.len() > 1 && self.chance(50) {
                own.remove(self.below(own.len() - 1));
            }
            self.shuffle(&mut own);
            self.cell_over(ty, &own, true)
        });
        self.spell("$0  |  ($0 * $1)  |  ($0 + $1)  |  ($0 * 2)", &[&operands[0], &operands[1]])
    }

    /// A local array with a place for each value of the counter, and that place. A near miss must not find it unset.
    fn buffer(&mut self, ty: Type, counter: &Counter) -> (Nodes, String) {
        if self.chance(25) {
            return (Nodes::new(), self.cell_over(ty, std::slice::from_ref(counter), false));
        }
        let (name, at, length) =
            (self.name("buffer"), self.name("cell"), format!("{} + {}", counter.size, self.spare()));
        let mut nodes = vec![Node::Declare(ty, name.clone(), format!("[{length}]"))];
        let header = format!("for (int {at} = 0; {at} < {length}; {at}++)");
        nodes.push(Node::Block(header, vec![assign(&format!("{name}[{at}]"), "0")]));
        (nodes, format!("{name}[{}]", counter.name))
    }

    /// The element, or in a near miss another one of its array.
    fn same_or_near(&mut self, element: &str, counter: &Counter) -> String {
        if !self.bends() {
            return element.into();
        }
        let other = self.spell("($0 + 1)  |  ($0 / 2)  |  0  |  ((int)$1 - 1 - $0)", &[&counter.name, counter.size]);
        let [Node::Line(text)] = &replaced(&vec![Node::Line(element.into())], &counter.name, &other)[..] else {
            unreachable!()
        };
        text.clone()
    }

    fn plain_map(&mut self, ty: Type, counters: &[Counter]) -> Nodes {
        let (cell, term, held) = (self.cell_over(ty, counters, false), self.term_over(ty, counters), self.name("held"));
        let along = self.pick(counters);
        let old = self.same_or_near(&cell, &along);
        let value = self.spell("$0  |  MAX($0, $1)  |  ($1 - $0)", &[&held, &old]);
        nest(counters, vec![declare(ty, &held, &term), assign(&cell, &value)])
    }

    fn plain_product(&mut self, ty: Type, counters: &[Counter]) -> Nodes {
        let (outer, summed) = counters.split_at(counters.len() - 1);
        let (op, cell, term) = (self.associative(ty), self.cell_over(ty, outer, false), self.term_over(ty, counters));
        let (sum, step) = (self.name("sum"), &summed[0]);
        let start = if self.chance(15) { format!("({cell} * 2)") } else { op.start.into() };
        let mut order = counters.to_vec();
        self.shuffle(&mut order);
        let finish =
            if self.chance(25) { nest(outer, vec![assign(&cell, &format!("({cell} - 1)"))]) } else { Nodes::new() };
        let nodes = match (self.below(7), outer.split_last()) {
            (0 | 1, _) => {
                let body = [
                    vec![declare(ty, &sum, &start)],
                    nest(summed, vec![op.on(&sum, &term)]),
                    vec![assign(&cell, &sum)],
                ];
                nest(outer, body.concat())
            }
            (2, _) => {
                let first = self.pick(&["== 0", "== 0", "< 1", "== 1"]);
                let test = Node::Block(format!("if ({} {first})", step.name), vec![assign(&cell, &term)]);
                nest(&order, vec![test, Node::Block("else".into(), vec![op.on(&cell, &term)])])
            }
            (3 | 4, Some((column, rows))) => {
                let (declared, own) = self.buffer(ty, column);
                let (result, columns) = (self.same_or_near(&own, column), std::slice::from_ref(column));
                let passes = [
                    nest(columns, vec![assign(&own, &start)]),
                    nest(summed, nest(columns, vec![op.on(&own, &term)])),
                    nest(
                        columns,
                        vec![if self.chance(70) {
                            assign(&cell, &result)
                        } else {
                            assign(&cell, &op.of(&cell, &result))
                        }],
                    ),
                ];
                [declared, nest(rows, passes.concat())].concat()
            }
            _ => {
                let along = self.pick(counters);
                let updated = self.same_or_near(&cell, &along);
                [nest(outer, vec![assign(&cell, &start)]), nest(&order, vec![op.on(&updated, &term)])].concat()
            }
        };
        [nodes, finish].concat()
    }

    fn plain_total(&mut self, ty: Type, counters: &[Counter]) -> Nodes {
        let (op, term, total) = (self.associative(ty), self.term_over(ty, counters), self.name("total"));
        let (place, last) = (self.name("place"), &counters[counters.len() - 1].name);
        let body = match self.below(6) {
            0 => vec![op.on(&total, &term), assign(&self.cell_over(ty, counters, false), &total)],
            1 => vec![Node::Line(format!("if ({term} < {total}) {{ {total} = {term}; {place} = {last}; }}"))],
            2 if counters.len() == 1 => {
                let list = self.new_row(ty, &[], &format!("2 * {} + 64", counters[0].size), false);
                let room = format!("{place} < 2 * {}", counters[0].size);
                let test = if self.mischief > 0 { format!("{term} > 1 && {room}") } else { format!("{term} > 1") };
                vec![Node::Line(format!("if ({test}) {{ {list}[{place}++] = {term}; }}"))]
            }
            _ => vec![op.on(&total, &term)],
        };
        let results = [(ty, &total), ("int", &place)].map(|(ty, name)| assign(&self.cell_over(ty, &[], false), name));
        [vec![declare(ty, &total, op.start), declare("int", &place, "0")], nest(counters, body), results.into()]
            .concat()
    }

    /// Loops that hand a row on through a buffer or through the output, with totals in between.
    fn plain_passes(&mut self, ty: Type, counters: &[Counter]) -> Nodes {
        let (rows, columns) = counters.split_at(counters.len() - 1);
        let (column, cell, total) = (&columns[0], self.cell_over(ty, counters, false), self.name("total"));
        let (declared, held) = if self.chance(65) { self.buffer(ty, column) } else { (Nodes::new(), cell.clone()) };
        let (op, term) = (self.associative(ty), self.term_over(ty, counters));
        let mut first = vec![assign(&held, &term)];
        match self.below(6) {
            0 => first.push(op.on(&total, &held)),
            1 => first = vec![assign(&held, &total), op.on(&total, &term)],
            _ => {}
        }
        let mut passes = vec![vec![declare(ty, &total, op.start)], nest(columns, first)];
        for _ in 0..self.below(3) {
            let read = self.same_or_near(&held, column);
            let pass = match self.below(3) {
                0 => assign(&held, &self.spell("($0 + 1)  |  MIN($0, 3)  |  ($0 - $1)", &[&read, &term])),
                _ => op.on(&total, &read),
            };
            passes.push(nest(columns, vec![pass]));
        }
        let read = self.same_or_near(&held, column);
        passes.push(nest(
            columns,
            vec![assign(&cell, &self.spell("$0  |  ($0 - $1)  |  MAX($0, $1)", &[&read, &total]))],
        ));
        if self.chance(20) {
            let shared = self.cell_over(ty, columns, false);
            passes.push(nest(columns, vec![op.on(&shared, &format!("MIN({total}, {term})"))]));
        }
        match self.chance(50) {
            true => [declared, nest(rows, passes.concat())].concat(),
            false => nest(rows, [declared, passes.concat()].concat()),
        }
    }

    fn plain_histogram(&mut self, ty: Type, counter: &Counter) -> Nodes {
        let (bin, items) = (self.counter_of("q"), std::slice::from_ref(counter));
        let keys = self.array_over("int", items, self.spare(), true);
        self.arrays[keys].contents = Contents::Below(bin.size);
        let (key, bins) = (self.element(keys, Reach::Own), std::slice::from_ref(&bin));
        let (op, term, cell) = (self.associative(ty), self.term_over(ty, items), self.cell_over(ty, bins, false));
        let (declared, own) = self.buffer(ty, &bin);
        let result = self.same_or_near(&own, &bin);
        let other = if self.bends() { self.associative(ty) } else { op };
        let passes = [
            vec![Node::Line(format!("if ({} == 0) {{ return; }}", bin.size))],
            declared,
            nest(bins, vec![assign(&own, op.start)]),
            nest(items, replaced(&vec![op.on(&own, &term)], &bin.name, &key)),
            nest(bins, vec![assign(&cell, &if self.chance(40) { result } else { other.of(&cell, &result) })]),
        ];
        passes.concat()
    }

    fn plain_pairs(&mut self, ty: Type, counter: &Counter) -> Nodes {
        let (i, j) = (&counter.name, self.name("j"));
        self.costs.push(vec![counter.size; 2]);
        let own = std::slice::from_ref(counter);
        let (cell, place, gap) = (self.cell_over(ty, own, false), self.cell_over(ty, own, true), self.name("gap"));
        let partner = |nodes: Nodes| replaced(&nodes, i, &j);
        let [Node::Line(far)] = &partner(vec![Node::Line(place.clone())])[..] else { unreachable!() };
        let sum = Operation { ty, start: "0", update: "$0 += $1;", value: "($0 + $1)" };
        let reaction = if self.chance(70) { Operation { update: "$0 -= $1;", ..sum } } else { self.associative(ty) };
        let value = self.spell("($0 - $1)  |  ($0 - $1)  |  ($0 * $1)  |  (($0 - $1) * $1)", &[far, &place]);
        let read = if self.bends() && !is_float(ty) { format!("({gap} + ({cell} & 1))") } else { gap.clone() };
        let body =
            [vec![declare(ty, &gap, &value), sum.on(&cell, &read)], partner(vec![reaction.on(&cell, &gap)])].concat();
        let (first, end) = match self.below(4) {
            0 => ("0".into(), i.clone()),
            1 => (i.clone(), counter.size.into()),
            _ => (format!("({i} + 1)"), counter.size.to_string()),
        };
        nest(own, vec![counting(&j, &first, &end, body)])
    }

    /// A sum over neighbours that a table lists.
    fn plain_neighbours(&mut self, ty: Type, counter: &Counter) -> Nodes {
        let (table, tap, sum, op) = (self.name("offsets"), self.name("tap"), self.name("sum"), self.associative(ty));
        let offsets: Vec<_> = (0..self.pick(&[2, 3, 5])).map(|_| self.below(SPARE).to_string()).collect();
        let own = std::slice::from_ref(counter);
        let is_input = !self.bends();
        let array = self.array_over(ty, own, 2 * SPARE, is_input);
        let from = self.element(array, Reach::Own);
        let cell = if is_input { self.cell_over(ty, own, false) } else { from.clone() };
        let step = replaced(&vec![op.on(&sum, &from)], &counter.name, &format!("({} + {table}[{tap}])", counter.name));
        let taps = Node::Block(format!("for (int {tap} = 0; {tap} < {}; {tap}++)", offsets.len()), step);
        let declared = Node::Declare("const int", table, format!("[] = {{{}}}", offsets.join(", ")));
        [vec![declared], nest(own, vec![declare(ty, &sum, op.start), taps, assign(&cell, &sum)])].concat()
    }
}

fn nest(counters: &[Counter], body: Nodes) -> Nodes {
    counters.iter().rfold(body, |body, counter| vec![counting(&counter.name, "0", counter.size, body)])
}
