//! What programmers do to a loop for the sake of a CPU, and what they do by mistake.
//!
//! Nothing here asks whether a change keeps the results, since gcc runs the same text. One that does not is a near miss.

use super::super::Generator;
use super::tree::{
    Loop, Node, Nodes, Operation, assign, counting, declare, declared, jammed, mentions, replaced, walk, walk_texts,
};

/// A loop with more statements stays as it is, or nested copies would exceed the compiler's limits.
const MOST_COPIED: usize = 16;

/// A loop over tiles, which may go around the loops that enclose its points.
pub struct Tiles {
    before: Nodes,
    header: String,
    last: Nodes,
}

impl Tiles {
    fn around(self, body: Nodes) -> Nodes {
        [self.before, vec![Node::Block(self.header, [body, self.last].concat())]].concat()
    }
}

impl Generator {
    /// Changes about this many percent of the loops. `waiting` gets the tile loops that go further out.
    pub(super) fn tuned(&mut self, nodes: Nodes, percent: u32, mut waiting: Option<&mut Vec<Tiles>>) -> Nodes {
        let is_alone = nodes.iter().filter(|node| !matches!(node, Node::Declare(..))).count() == 1;
        let mut result = Nodes::new();
        for node in nodes {
            let Node::Loop(mut counted) = node else {
                result.push(node);
                continue;
            };
            let mut tiles = Vec::new();
            counted.body = self.tuned(counted.body, percent, Some(&mut tiles));
            let is_fixed = !counted.first.contains(char::is_alphabetic) && !counted.end.contains(['i', 'j', 'k']);
            let mut size = 0;
            walk(&mut counted.body, &mut |_| size += 1);
            let mut nodes = match size <= MOST_COPIED && self.chance(percent) {
                true => self.tuned_loop(counted, &mut tiles),
                false => vec![Node::Loop(counted)],
            };
            self.shuffle(&mut tiles);
            for tile in tiles {
                match &mut waiting {
                    Some(waiting) if is_fixed && (is_alone || self.bends()) && self.chance(70) => waiting.push(tile),
                    _ => nodes = tile.around(nodes),
                }
            }
            result.extend(nodes);
        }
        result
    }

    fn tuned_loop(&mut self, counted: Loop, tiles: &mut Vec<Tiles>) -> Nodes {
        match self.below(20) {
            0..6 => self.blocked(counted, tiles),
            6..11 => self.unrolled(counted),
            11 => self.in_lanes(counted),
            12 | 13 => self.peeled(counted),
            14 | 15 => self.bordered(counted),
            16 => self.halved(counted),
            _ => self.recounted(counted),
        }
    }

    /// The number, or in a near miss one beside it.
    fn about(&mut self, number: usize) -> String {
        (if self.bends() { number + self.pick(&[0, 2]) - 1 } else { number }).to_string()
    }

    fn blocked(&mut self, counted: Loop, tiles: &mut Vec<Tiles>) -> Nodes {
        let Loop { counter, first, end, body } = counted.clone();
        let (tile, stop, width) = (self.name("tile"), self.name("stop"), self.pick(&[2, 4, 5, 16, 32]));
        let (mut step, mut reach) = (width.to_string(), self.about(width));
        if self.chance(10) {
            step = self.parameter("width", "int", super::Argument::OneOf(&[1, 2, 3, 8, 50]));
            reach = step.clone();
        }
        let parts = [&counter, &first, &end, &tile, &step, &reach, &stop].map(String::as_str);
        let mut text = |templates: &str| self.spell(templates, &parts);
        let block = |header: String, body: &Nodes| Node::Block(header, body.clone());
        let mut outer =
            Tiles { before: Nodes::new(), header: text("for (int $3 = $1; $3 < $2; $3 += $4)"), last: Nodes::new() };
        let (mut points, mut rest) = (Nodes::new(), Nodes::new());
        match text("clamp  |  clamp  |  stop  |  count  |  offset  |  test  |  whole  |  length").as_str() {
            "clamp" => points.push(block(
                text("for (int $0 = $3; $0 < MIN($3 + $5, $2); $0++)  |  for (int $0 = $3; $0 < $3 + $5 && $0 < $2; $0++)"),
                &body,
            )),
            "stop" => points.extend([
                declare("int", &stop, &text("$3 + $5")),
                Node::Line(text("if ($6 > $2) { $6 = $2; }")),
                counting(&counter, &tile, &stop, body),
            ]),
            "count" => {
                outer.header = text("for (int $3 = 0; $3 < ((int)$2 - $1 + $4 - 1) / $4; $3++)");
                points.push(counting(&counter, &text("$1 + $3 * $4"), &text("MIN($1 + $3 * $4 + $5, $2)"), body));
            }
            "offset" => {
                let body = replaced(&body, &counter, &text("($3 + $0)"));
                points.push(counting(&counter, "0", &text("MIN($5, (int)$2 - $3)"), body));
            }
            "test" => {
                let test = Node::Line(text("if ($0 >= $2) { break; }  |  if ($0 >= $2) { continue; }"));
                points.push(counting(&counter, &tile, &text("$3 + $5"), [vec![test], body].concat()));
            }
            "whole" => {
                outer.before.push(declare("int", &tile, &first));
                outer.header = text("for (; $3 + $4 <= $2; $3 += $4)");
                points.push(counting(&counter, &tile, &text("$3 + $5"), body.clone()));
                rest.push(counting(&counter, &tile, &end, body));
            }
            _ => {
                outer.before.push(declare("int", &tile, &first));
                outer.header = text("while ($3 < $2)");
                outer.last.push(Node::Line(text("$3 += MIN($4, (int)$2 - $3);  |  $3 = MIN($3 + $4, $2);")));
                points.push(counting(&counter, &tile, &text("$3 + MIN($5, (int)$2 - $3)"), body));
            }
        }
        if let Some((place, op)) = accumulator(&counted).filter(|_| self.chance(40)) {
            let part = self.name("part");
            points = [vec![declare(op.ty, &part, op.start)], redirected(&points, &place, &part)].concat();
            points.push(assign(&place, &op.of(&place, &part)));
        }
        if rest.is_empty() && !first.contains(char::is_alphabetic) && !end.contains(['i', 'j', 'k']) {
            tiles.push(outer);
            return points;
        }
        [outer.around(points), rest].concat()
    }

    /// The body for one value of its counter, with variables of its own.
    fn iteration(&mut self, counted: &Loop, value: &str) -> Nodes {
        let body = replaced(&counted.body, &counted.counter, &format!("({value})"));
        declared(&body).iter().fold(body.clone(), |body, name| replaced(&body, name, &self.name("copy")))
    }

    fn unrolled(&mut self, counted: Loop) -> Nodes {
        let Loop { first, end, .. } = &counted;
        let (count, at) = (self.pick(&[2, 2, 3, 4]), self.name("at"));
        let mut offsets: Vec<_> = (0..count).collect();
        if self.bends() {
            let wrong = self.below(count);
            offsets[wrong] = self.below(count);
        } else if self.bends() {
            offsets.reverse();
        }
        // A second counter may keep step with the first.
        let twin = if self.chance(20) { self.name("twin") } else { at.clone() };
        let mut copies: Vec<_> =
            offsets.iter().map(|offset| self.iteration(&counted, &format!("{twin} + {offset}"))).collect();
        let (mut before, mut combined) = (vec![declare("int", &at, first)], Nodes::new());
        if let Some((place, op)) = accumulator(&counted).filter(|_| self.chance(60)) {
            let mut total = place.clone();
            for copy in &mut copies {
                let part = self.name("part");
                before.push(declare(op.ty, &part, op.start));
                *copy = redirected(copy, &place, &part);
                total = if self.chance(self.mischief / 3) { total } else { op.of(&total, &part) };
            }
            combined.push(assign(&place, &total));
        }
        let mut body = if self.chance(60) { jammed(&copies) } else { copies.concat() };
        if twin != at {
            before.push(declare("int", &twin, first));
            body.push(Node::Line(format!("{twin} += {};", self.about(count))));
        }
        let (step, reach, last) = (count.to_string(), self.about(count), (count - 1).to_string());
        let parts = [&at, first, end, &step, &reach, &last].map(String::as_str);
        let header = self.spell(
            "for (; $0 + $4 <= $2; $0 += $3)  |  for (; $0 + $5 < $2; $0 += $3)  |  for (; $0 < (int)$2 - $5; $0 += $3)  |  \
             for (; $0 < $1 + ((int)$2 - $1) / $3 * $3; $0 += $3)  |  for (; $0 < (int)$2 - ((int)$2 - $1) % $3; $0 += $3)",
            &parts,
        );
        let (main, single) = (Node::Block(header, body), self.iteration(&counted, &at));
        let mut nodes = match self.below(6) {
            0 => {
                let header = self.spell("for (; $0 < $1 + ((int)$2 - $1) % $3; $0++)", &parts);
                let Node::Block(_, body) = main else { unreachable!() };
                vec![Node::Block(header, single), Node::Block(self.spell("for (; $0 < $2; $0 += $3)", &parts), body)]
            }
            1 => {
                let tested = |offset| {
                    let value = format!("{at} + {offset}");
                    Node::Block(format!("if ({value} < {end})"), self.iteration(&counted, &value))
                };
                [main].into_iter().chain((0..count - 1).map(tested)).collect()
            }
            2 if self.bends() => vec![main],
            _ => vec![main, Node::Block(self.spell("for (; $0 < $2; $0++)", &parts), single)],
        };
        let place = if self.chance(50) { nodes.len() } else { 1 };
        nodes.splice(place..place, combined);
        [before, nodes].concat()
    }

    /// Partial results in a small array, one for each remainder of the counter.
    fn in_lanes(&mut self, counted: Loop) -> Nodes {
        let Some((place, op)) = accumulator(&counted) else { return self.unrolled(counted) };
        let (lanes, lane, count) = (self.name("lanes"), self.name("lane"), self.pick(&[2, 4, 8]));
        let element = format!("{lanes}[{lane}]");
        let own = self.spell("$0[$1 % $2]  |  $0[$1 & ($2 - 1)]", &[&lanes, &counted.counter, &count.to_string()]);
        let combined = (count - usize::from(self.bends())).to_string();
        vec![
            Node::Declare(op.ty, lanes, format!("[{count}]")),
            counting(&lane, "0", &count.to_string(), vec![assign(&element, op.start)]),
            Node::Loop(Loop { body: redirected(&counted.body, &place, &own), ..counted }),
            counting(&lane, "0", &combined, vec![assign(&place, &op.of(&place, &element))]),
        ]
    }

    fn peeled(&mut self, counted: Loop) -> Nodes {
        let Loop { first, end, .. } = counted.clone();
        let (is_first, skipped) = (self.chance(60), self.about(1));
        let mut single = self.iteration(&counted, &if is_first { first.clone() } else { format!("(int){end} - 1") });
        if let Some(Node::Update(update)) = single.last().filter(|_| is_first && self.chance(60)).cloned() {
            *single.last_mut().unwrap() = assign(&update.place, &update.operand);
        }
        // gcc does not trap on a subscript of a local array with no elements.
        let mut has_buffer = false;
        walk_texts(&mut single, |text| has_buffer |= text.contains("buffer"));
        if self.chance(60) || has_buffer {
            single = vec![Node::Block(format!("if ({first} < {end})"), single)];
        }
        match is_first {
            true => [single, vec![Node::Loop(Loop { first: format!("({first} + {skipped})"), ..counted })]].concat(),
            false => [vec![Node::Loop(Loop { end: format!("((int){end} - {skipped})"), ..counted })], single].concat(),
        }
    }

    fn bordered(&mut self, counted: Loop) -> Nodes {
        let (margin, body) = (self.about(1), counted.body.clone());
        let parts = [&counted.counter, &counted.first, &counted.end, &margin].map(String::as_str);
        let skip = self.spell(
            "($0 == $1 || $0 == $2 - $3)  |  ($0 < $1 + $3 || $0 + $3 >= $2)  |  ($0 == $1 + $3 - 1)  |  ($0 > (int)$2 - 3)  |  \
             ($0 == $2 / 2)  |  (!($0 > $1 && $0 != $2 - 1))",
            &parts,
        );
        let body = match self.below(5) {
            0 => vec![Node::Block(format!("if (!{skip})"), body)],
            1 => [vec![Node::Line(format!("if {skip} {{ break; }}"))], body].concat(),
            _ => [vec![Node::Line(format!("if {skip} {{ continue; }}"))], body].concat(),
        };
        vec![Node::Loop(Loop { body, ..counted })]
    }

    fn halved(&mut self, counted: Loop) -> Nodes {
        let middle = self.spell("(($0 + (int)$1) / 2)  |  MIN($0 + 3, (int)$1)", &[&counted.first, &counted.end]);
        let second = format!("({middle} + {} - 1)", self.about(1));
        let mut halves =
            vec![Node::Loop(Loop { end: middle, ..counted.clone() }), Node::Loop(Loop { first: second, ..counted })];
        if self.chance(25) {
            halves.reverse();
        }
        halves
    }

    fn recounted(&mut self, counted: Loop) -> Nodes {
        let Loop { counter, first, end, body } = &counted;
        let (other, step) = (self.name("left"), self.pick(&["1", "1", "1", "2"]));
        let step = if self.bends() { step } else { "1" };
        let parts = [counter.as_str(), first, end, &other, step];
        let mut text = |templates: &str| self.spell(templates, &parts);
        match text("down  |  left  |  skip").as_str() {
            "down" => vec![Node::Block(text("for (int $0 = (int)$2 - 1; $0 >= $1; $0--)"), body.clone())],
            "left" => {
                let header = text("for (int $3 = (int)$2 - $1; $3 > 0; $3--)");
                vec![Node::Block(header, replaced(body, counter, &text("((int)$2 - $3)")))]
            }
            _ => {
                let skip = Node::Line(text("if ($3 % 3 == 1) { $3 += $4; continue; }"));
                let body = [vec![skip], replaced(body, counter, &other), vec![Node::Line(text("$3++;"))]].concat();
                vec![declare("int", &other, first), Node::Block(text("while ($3 < $2)"), body)]
            }
        }
    }
}

/// A place that the loop's own statements update, and that is the same in all iterations.
fn accumulator(counted: &Loop) -> Option<(String, Operation)> {
    let varying = [declared(&counted.body), vec![counted.counter.clone()]].concat();
    counted.body.iter().find_map(|node| match node {
        Node::Update(it) if !varying.iter().any(|name| mentions(&it.place, name)) => Some((it.place.clone(), it.op)),
        _ => None,
    })
}

fn redirected(nodes: &Nodes, place: &str, other: &str) -> Nodes {
    let mut nodes = nodes.clone();
    walk(&mut nodes, &mut |node| match node {
        Node::Update(update) if update.place == place => update.place = other.into(),
        _ => {}
    });
    nodes
}

#[test]
fn a_peeled_iteration_that_reads_a_local_array_is_guarded() {
    let sum = Operation { ty: "double", start: "0", update: "$0 += $1;", value: "$0 + $1" };
    let reads = [sum.on("total", "buffer1[i]"), declare(sum.ty, "held", "buffer1[i]"), assign("out[i]", "buffer1[i]")];
    for (seed, read) in (0..60).zip(reads.into_iter().cycle()) {
        let mut generator = Generator { random: fastrand::Rng::with_seed(seed), ..Generator::default() };
        let nodes =
            generator.peeled(Loop { counter: "i".into(), first: "0".into(), end: "n".into(), body: vec![read] });
        assert!(nodes.iter().any(|it| matches!(it, Node::Block(header, _) if header == "if (0 < n)")), "seed {seed}");
    }
}
