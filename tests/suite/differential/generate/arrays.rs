//! Array parameters, which are added as accesses need them, and subscripts that stay inside them.

use super::cases::Argument;
use super::loops::Counter;
use super::{Generator, Size, Type};

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub ty: Type,
    pub contents: Contents,
    pub is_input: bool,
    /// Whether the current nest writes it.
    pub is_busy: bool,
    /// Whether the compiler sees no first extent.
    is_open: bool,
    axes: Vec<Axis>,
    /// For a flattened array, the distance between rows of each axis but the first.
    strides: Option<Vec<String>>,
    /// One more extent, whose subscript the user of the array supplies.
    last_extent: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Small,
    /// Any one value is rare.
    Sparse,
    Below(Size),
    UpTo(Size),
    /// Sorted, and up to the size.
    Starts(Size),
}

/// Its subscript is the sum of the scaled counters, plus an offset of at most the padding.
#[derive(Clone)]
struct Axis {
    terms: Vec<(Counter, usize)>,
    padding: usize,
}

/// How far a subscript strays from the counters that its array was made for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Own,
    /// By a constant.
    Shifted,
    Anywhere,
}

fn scaled(text: &str, scale: usize) -> String {
    if scale == 1 { text.into() } else { format!("{scale} * {text}") }
}

fn sum(mut terms: Vec<String>, constant: usize) -> String {
    terms.extend((constant > 0 || terms.is_empty()).then(|| constant.to_string()));
    terms.join(" + ")
}

fn grouped(text: &str) -> String {
    if text.contains(' ') { format!("({text})") } else { text.into() }
}

impl Axis {
    fn extent(&self) -> String {
        let terms = self.terms.iter().map(|(counter, scale)| scaled(counter.size, *scale));
        sum(terms.collect(), self.padding + usize::from(self.terms.is_empty()))
    }
}

impl Array {
    pub fn declaration(&self) -> String {
        let mut extents: Vec<_> = self.axes.iter().map(Axis::extent).collect();
        if let Some(strides) = &self.strides {
            let exact = extents[1..].iter().map(|extent| grouped(extent)).eq(strides.iter().cloned());
            let row = |size: String, (stride, extent): (&String, &String)| match exact {
                true => format!("{size} * {stride}"),
                false => format!("({size} * {stride} + {extent})"),
            };
            extents = vec![strides.iter().zip(&extents[1..]).fold(grouped(&extents[0]), row)];
        }
        extents.extend(self.last_extent.iter().flat_map(|last| last.split("][")).map(String::from));
        if self.is_open {
            extents[0] = format!("OPEN({})", extents[0]);
        }
        format!("{}{} {}[{}]", if self.is_input { "const " } else { "" }, self.ty, self.name, extents.join("]["))
    }
}

impl Generator {
    /// A new array with an axis for each counter, in this order, and this much padding on each.
    pub(super) fn array_over(&mut self, ty: Type, counters: &[Counter], padding: usize, is_input: bool) -> usize {
        let mut axes: Vec<_> = counters.iter().map(|it| Axis { terms: vec![(it.clone(), 1)], padding }).collect();
        if axes.is_empty() {
            axes.push(Axis { terms: Vec::new(), padding });
        } else if self.varies() && self.chance(50) {
            let at = self.below(axes.len());
            match self.below(4) {
                0 => axes[at].terms[0].1 = self.pick(&[2, 2, 3, 4]),
                1 => axes[at].padding += self.pick(&[1, 2, 4]),
                2 => axes.insert(at, Axis { terms: Vec::new(), padding: self.below(3) }),
                _ if at > 0 && (is_input || self.bends()) => {
                    let skewed = axes.remove(at).terms;
                    axes[at - 1].terms.extend(skewed);
                }
                _ if at > 0 => axes[at].terms.push((counters[at - 1].clone(), 1)),
                _ => {}
            }
        }
        let is_flat = axes.len() > 1 && self.chance(30);
        let strides = is_flat.then(|| axes[1..].iter().map(|axis| self.stride(axis)).collect());
        self.costs.push(axes.iter().flat_map(|axis| &axis.terms).map(|(counter, _)| counter.size).collect());
        let (name, is_open) = (self.name(if is_input { "in" } else { "out" }), self.chance(self.variety / 3));
        let (contents, is_busy) = (Contents::Small, !is_input);
        self.arrays.push(Array { name, ty, contents, is_input, is_busy, is_open, axes, strides, last_extent: None });
        self.arrays.len() - 1
    }

    /// The name of a new array with exactly these extents.
    pub(super) fn grid_parameter(&mut self, ty: Type, sizes: &[Size], is_flat: bool, is_input: bool) -> String {
        let axis =
            |size: &Size| Axis { terms: vec![(Counter { name: "grid".into(), size, is_tile: false }, 1)], padding: 0 };
        let (axes, strides) =
            (sizes.iter().map(axis).collect(), is_flat.then(|| sizes[1..].iter().map(Size::to_string).collect()));
        let (name, is_open) = (self.name(if is_input { "in" } else { "out" }), self.chance(25));
        let (contents, is_busy, last_extent) = (Contents::Small, true, None);
        self.arrays.push(Array {
            name: name.clone(),
            ty,
            contents,
            is_input,
            is_busy,
            is_open,
            axes,
            strides,
            last_extent,
        });
        name
    }

    fn stride(&mut self, axis: &Axis) -> String {
        match &axis.terms[..] {
            [(counter, 1)] if self.chance(30) => {
                let name = format!("ld_{}_{}", counter.size, axis.padding);
                self.parameter(&name, "int", Argument::Stride(counter.size, axis.padding as i64))
            }
            _ => grouped(&axis.extent()),
        }
    }

    /// A row of a new array, which has one row for each iteration of these counters. The caller adds the subscript.
    pub(super) fn new_row(&mut self, ty: Type, counters: &[Counter], extent: &str, is_input: bool) -> String {
        let array = self.array_over(ty, counters, 0, is_input);
        let axes = counters.iter().map(|it| Axis { terms: vec![(it.clone(), 1)], padding: 0 }).collect();
        let array = &mut self.arrays[array];
        (array.axes, array.strides, array.last_extent) = (axes, None, Some(extent.into()));
        counters.iter().fold(array.name.clone(), |text, counter| format!("{text}[{}]", counter.name))
    }

    /// The counters that tell the iterations of the current nest apart, most often in their order.
    pub(super) fn space(&mut self) -> Vec<Counter> {
        let mut counters: Vec<_> = self.counters[self.time_loops..].iter().filter(|it| !it.is_tile).cloned().collect();
        if self.chance(15) {
            self.shuffle(&mut counters);
        }
        counters
    }

    pub(super) fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|at| items.swap(at, self.below(at + 1)));
    }

    /// Some of the counters, and at least one if there are any.
    pub(super) fn subspace(&mut self) -> Vec<Counter> {
        let mut counters = self.space();
        while counters.len() > 1 && self.chance(30) {
            counters.remove(self.below(counters.len()));
        }
        counters
    }

    /// An array of small values that the counters in scope can index.
    pub(super) fn known_array(&mut self, test: impl Fn(&Array) -> bool) -> Option<usize> {
        let is_reachable = |axis: &Axis| {
            axis.terms.iter().all(|(own, _)| axis.padding > 0 || self.counters.iter().any(|it| it.size == own.size))
        };
        let fits = |array: &Array| {
            array.contents == Contents::Small && array.last_extent.is_none() && array.axes.iter().all(is_reachable)
        };
        let fitting: Vec<_> =
            (0..self.arrays.len()).filter(|&at| fits(&self.arrays[at]) && test(&self.arrays[at])).collect();
        self.pick_any(fitting)
    }

    /// An element that belongs to this iteration, unless the program bends.
    pub(super) fn output(&mut self, ty: Type) -> (String, Type) {
        let (counters, bends) = (self.space(), self.bends());
        let is_own = |array: &Array| {
            let sizes = array.axes.iter().flat_map(|axis| &axis.terms).map(|(counter, _)| counter.size);
            !array.is_busy && sizes.eq(counters.iter().map(|counter| counter.size))
        };
        let known = self.known_array(|array| !array.is_input && (bends || is_own(array))).filter(|_| self.chance(60));
        let array = known.unwrap_or_else(|| self.array_over(ty, &counters, 0, false));
        self.arrays[array].is_busy = true;
        let reach = if self.bends() { Reach::Anywhere } else { Reach::Shifted };
        (self.element(array, reach), self.arrays[array].ty)
    }

    /// An element of a new input.
    pub(super) fn input(&mut self, ty: Type, contents: Contents) -> String {
        let counters = self.subspace();
        let array = self.array_over(ty, &counters, 0, true);
        self.arrays[array].contents = contents;
        self.element(array, Reach::Own)
    }

    pub(super) fn element(&mut self, array: usize, reach: Reach) -> String {
        let Array { name, axes, strides, .. } = self.arrays[array].clone();
        let mut used = Vec::new();
        let subscripts: Vec<_> = axes.iter().map(|axis| self.subscript(axis, reach, &mut used)).collect();
        let Some(strides) = strides else { return format!("{name}[{}]", subscripts.join("][")) };
        if self.chance(50) {
            let row = |row: String, (stride, next)| format!("{} * {stride} + {next}", grouped(&row));
            return format!("{name}[{}]", strides.iter().zip(&subscripts[1..]).fold(subscripts[0].clone(), row));
        }
        let term = |(at, subscript): (usize, &String)| [&[grouped(subscript)], &strides[at..]].concat().join(" * ");
        format!("{name}[{}]", subscripts.iter().enumerate().map(term).collect::<Vec<_>>().join(" + "))
    }

    fn subscript(&mut self, axis: &Axis, reach: Reach, used: &mut Vec<String>) -> String {
        let (mut terms, mut slack) = (Vec::new(), axis.padding);
        for (own, scale) in &axis.terms {
            let alike: Vec<_> = self.counters.iter().filter(|it| it.size == own.size).cloned().collect();
            let unused =
                alike[self.time_loops.min(alike.len().saturating_sub(1))..].iter().find(|it| !used.contains(&it.name));
            let closest = alike.iter().find(|it| it.name == own.name).or(unused).or(alike.last()).cloned();
            let counter = if reach == Reach::Anywhere && self.chance(25) { self.pick_any(alike) } else { closest };
            let Some(Counter { name, size, .. }) = counter else {
                slack = slack.saturating_sub(1);
                continue;
            };
            let place =
                if reach == Reach::Anywhere && self.chance(40) { self.stray(&name, size) } else { name.clone() };
            terms.push(scaled(&place, *scale));
            slack += scale - 1;
            used.push(name);
        }
        if reach == Reach::Anywhere && slack >= 2 && self.chance(30) {
            terms.push(self.parameter("shift", "int", Argument::OneOf(&[0, 0, 1, 2])));
            slack -= 2;
        }
        sum(terms, if reach == Reach::Own { 0 } else { self.below(slack + 1) })
    }

    /// Another place below the size.
    fn stray(&mut self, counter: &str, size: Size) -> String {
        if self.chance(15) {
            return self.index_below(size);
        }
        self.spell(
            "($1 - 1 - $0)  |  ($1 - 1 - $0)  |  ($0 / 2)  |  (($0 + 1) % $1)  |  (($0 + $1 - 1) % $1)  |  0  |  ($1 - 1)  |  \
             ($0 > 0 ? $0 - 1 : 0)  |  MIN($0 + 1, $1 - 1)  |  clamp($0 - 2, 0, $1 - 1)  |  ($0 & ~1)  |  ($0 % 3)  |  \
             MIN($0 ^ 1, $1 - 1)  |  MIN($0 | 2, $1 - 1)  |  ($0 & 4)  |  \
             (uint8_t)$0  |  ($0 >> 2)  |  (($0 * 3) % $1)  |  ($0 - $0 % 4)",
            &[counter, size],
        )
    }

    /// A subscript that depends on the data.
    pub(super) fn index_below(&mut self, size: Size) -> String {
        if self.chance(65) {
            let ty = if self.varies() { self.pick(&["unsigned", "long", "size_t"]) } else { "int" };
            return self.input(ty, Contents::Below(size));
        }
        let value = self.small(1);
        self.spell("(mix($0) % $1)  |  (abs($0) % $1)  |  clamp($0, 0, $1 - 1)", &[&value, size])
    }
}
