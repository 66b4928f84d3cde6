//! Statements as a tree of C text, which can be copied and rearranged before it is written.

use super::super::{Generator, Type, is_float};

pub type Nodes = Vec<Node>;

#[derive(Clone)]
pub enum Node {
    Line(String),
    /// The type, the name, and what follows the name.
    Declare(Type, String, String),
    Update(Update),
    /// A header and its body: a branch, or a loop whose spelling is settled.
    Block(String, Nodes),
    Loop(Loop),
}

/// It counts up by 1.
#[derive(Clone)]
pub struct Loop {
    pub counter: String,
    pub first: String,
    pub end: String,
    pub body: Nodes,
}

#[derive(Clone)]
pub struct Update {
    pub place: String,
    pub operand: String,
    pub op: Operation,
}

/// Templates, in which `$0` is the place and `$1` the operand.
#[derive(Clone, Copy, PartialEq)]
pub struct Operation {
    pub ty: Type,
    pub start: &'static str,
    pub update: &'static str,
    pub value: &'static str,
}

impl Operation {
    pub fn on(self, place: &str, operand: &str) -> Node {
        Node::Update(Update { place: place.into(), operand: operand.into(), op: self })
    }

    pub fn of(self, a: &str, b: &str) -> String {
        self.value.replace("$0", a).replace("$1", b)
    }
}

pub fn declare(ty: Type, name: &str, value: &str) -> Node {
    Node::Declare(ty, name.into(), format!(" = {value}"))
}

pub fn assign(place: &str, value: &str) -> Node {
    Node::Line(format!("{place} = {value};"))
}

pub fn counting(counter: &str, first: &str, end: &str, body: Nodes) -> Node {
    Node::Loop(Loop { counter: counter.into(), first: first.into(), end: end.into(), body })
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub fn mentions(text: &str, name: &str) -> bool {
    text.split(|letter| !is_in_name(letter)).any(|word| word == name)
}

pub fn walk(nodes: &mut Nodes, visit: &mut impl FnMut(&mut Node)) {
    for node in nodes {
        visit(node);
        if let Node::Block(_, body) | Node::Loop(Loop { body, .. }) = node {
            walk(body, visit);
        }
    }
}

pub fn walk_texts(nodes: &mut Nodes, mut visit: impl FnMut(&mut String)) {
    walk(nodes, &mut |node| match node {
        Node::Line(text) | Node::Block(text, _) => visit(text),
        Node::Declare(_, a, b)
        | Node::Update(Update { place: a, operand: b, .. })
        | Node::Loop(Loop { first: a, end: b, .. }) => [a, b].into_iter().for_each(&mut visit),
    });
}

/// The statements with other text in place of a name.
pub fn replaced(nodes: &Nodes, name: &str, with: &str) -> Nodes {
    let replace = |text: &mut String| {
        let piece = |piece: &str| match piece.strip_prefix(name).filter(|rest| !rest.starts_with(is_in_name)) {
            Some(rest) => format!("{with}{rest}"),
            None => piece.into(),
        };
        *text = text.split_inclusive(|letter| !is_in_name(letter)).map(piece).collect();
    };
    let mut nodes = nodes.clone();
    walk_texts(&mut nodes, replace);
    nodes
}

pub fn declared(nodes: &Nodes) -> Vec<String> {
    let mut names = Vec::new();
    walk(&mut nodes.clone(), &mut |node| match node {
        Node::Declare(_, name, _) if !names.contains(name) => names.push(name.clone()),
        _ => {}
    });
    names
}

/// The copies statement by statement, with the loops that they share as one.
pub fn jammed(copies: &[Nodes]) -> Nodes {
    let shell = |node: &Node| match node {
        Node::Loop(it) => Some(([&it.counter, &it.first, &it.end].map(String::as_str).join(" "), it.body.clone())),
        Node::Block(header, body) if header.starts_with("for") || header == "else" => {
            Some((header.clone(), body.clone()))
        }
        _ => None,
    };
    if copies[0].iter().any(|node| matches!(node, Node::Block(header, _) if header == "else")) {
        return copies.concat();
    }
    let at_place = |at: usize| {
        let mut nodes: Nodes = copies.iter().map(|copy| copy[at].clone()).collect();
        let shells: Option<Vec<_>> = nodes.iter().map(shell).collect();
        if let Some(shells) = shells.filter(|all| all.iter().all(|it| it.0 == all[0].0))
            && let Node::Block(_, body) | Node::Loop(Loop { body, .. }) = &mut nodes[0]
        {
            *body = jammed(&shells.into_iter().map(|it| it.1).collect::<Vec<_>>());
            nodes.truncate(1);
        }
        nodes
    };
    (0..copies[0].len()).flat_map(at_place).collect()
}

impl Generator {
    pub(super) fn associative(&mut self, ty: Type) -> Operation {
        let (top, bottom) = if is_float(ty) { ("INFINITY", "-INFINITY") } else { ("100", "0") };
        let (start, update, value) = match self.below(12) {
            0 => (top, "if ($1 < $0) { $0 = $1; }", "MIN($0, $1)"),
            1 => (bottom, "$0 = MAX($1, $0);", "MAX($0, $1)"),
            2 if is_float(ty) => (top, "$0 = fmin($0, $1);", "fmin($0, $1)"),
            2 => ("0", "$0 ^= $1;", "($0 ^ $1)"),
            3 => ("0", "$0 = ($1 + $0);", "($0 + $1)"),
            4 => ("0", "$0 -= $1;", "($0 + $1)"),
            _ => ("0", "$0 += $1;", "($0 + $1)"),
        };
        Operation { ty, start: if self.bends() { "1" } else { start }, update, value }
    }

    pub(super) fn write(&mut self, nodes: &[Node]) {
        for node in nodes {
            let (header, body) = match node {
                Node::Block(header, body) => (header.clone(), body),
                Node::Loop(Loop { counter, first, end, body }) => {
                    (format!("for (int {counter} = {first}; {counter} < {end}; {counter}++)"), body)
                }
                Node::Line(text) => {
                    self.line(text);
                    continue;
                }
                Node::Declare(ty, name, rest) => {
                    self.line(format!("{ty} {name}{rest};"));
                    continue;
                }
                Node::Update(Update { place, operand, op }) => {
                    self.say(op.update, &[place, operand]);
                    continue;
                }
            };
            self.open(header);
            self.write(body);
            self.close();
        }
    }
}
