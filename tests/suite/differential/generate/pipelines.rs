//! Chains of stencils over one grid, alone, in a time loop or for each plane, with borders, sources and copies back.

use super::cases::Argument;
use super::{Generator, Size, Type};

#[derive(Clone)]
struct Field {
    name: String,
    is_flat: bool,
    is_local: bool,
    is_input: bool,
    /// How far from the edges its values are set, if any are.
    set_within: Option<usize>,
}

struct Grid {
    ty: Type,
    sizes: Vec<Size>,
    /// The counter and the size of the planes, which only the parameters have.
    plane: Option<(String, Size)>,
    fields: Vec<Field>,
    /// A scalar that stages may reduce into.
    total: String,
}

impl Grid {
    fn element(&self, field: &Field, subscripts: &[String]) -> String {
        let plane = self.plane.clone().filter(|_| !field.is_local);
        let mut parts = plane.into_iter().chain(subscripts.iter().cloned().zip(self.sizes.iter().copied()));
        let first = parts.next().unwrap().0;
        let join = |outer, (inner, size)| {
            if field.is_flat { format!("({outer}) * {size} + {inner}") } else { format!("{outer}][{inner}") }
        };
        format!("{}[{}]", field.name, parts.fold(first, join))
    }
}

impl Generator {
    pub(super) fn pipeline(&mut self) {
        self.topics.insert("pipelines");
        let ty = if self.usual_type == "bool" { "int" } else { self.usual_type };
        let sizes = ["h", "w", "d"][..self.pick(&[1, 2, 2, 2, 3])].to_vec();
        sizes.iter().for_each(|size| _ = self.parameter(size, "int", Argument::Size));
        let (outside, form) = (self.blocks.len(), self.below(8));
        let plane = (form == 0).then(|| (self.name("plane"), "planes"));
        plane.iter().for_each(|_| _ = self.parameter("planes", "int", Argument::OneOf(&[0, 1, 2, 3])));
        self.costs.push([&sizes[..], &["8"]].concat());
        let total = self.declare("total", "int", "0");
        let mut grid = Grid { ty, sizes, plane, fields: Vec::new(), total };
        let is_flat = self.chance(35);
        for role in [0, 1].into_iter().chain((0..self.below(4)).map(|it| 2 - it / 2)) {
            let is_flat = is_flat != self.chance(8);
            let field = self.field(&grid, is_flat, role);
            grid.fields.push(field);
        }
        if form > 0 && self.chance(20) {
            self.stage(&mut grid);
        }
        let steps = self.parameter("rounds", "int", Argument::OneOf(&[0, 1, 2, 3, 4, 5]));
        let step = self.name("step");
        self.topics.extend((form > 2).then_some("time loops"));
        match (form, &grid.plane) {
            (_, Some((plane, size))) => self.open(format!("for (int {plane} = 0; {plane} < {size}; {plane}++)")),
            (1 | 2, _) => {}
            (3, _) => {
                self.line(format!("int {step} = 0;"));
                self.open(format!("while ({} % 3 != 1 && {step} < {steps})", grid.total));
                self.line(format!("{step}++;"));
            }
            _ => self.open(format!("for (int {step} = 0; {step} < {steps}; {step}++)")),
        }
        if form > 2 && self.chance(50) {
            self.line(format!("{} = 0;", grid.total));
        }
        let before = grid.fields.clone();
        for _ in 0..self.pick(&[1, 1, 2, 2, 3]) {
            self.stage(&mut grid);
            if self.chance(20) {
                self.border(&grid);
            }
            if form == 4 && self.chance(40) {
                self.line(format!("if ({} % 4 == 1) {{ break; }}", grid.total));
            }
        }
        self.deliver(&mut grid);
        if self.chance(25) {
            self.border(&grid);
        }
        self.close_to(outside);
        grid.fields = before;
        if form > 2 && self.chance(15) {
            self.deliver(&mut grid);
        }
        let result = self.grid_parameter("int", &["1"], false, false);
        self.line(format!("{result}[0] = {};", grid.total));
    }

    /// Role 0 is an input, 1 a parameter that is written, and 2 a temporary.
    fn field(&mut self, grid: &Grid, is_flat: bool, role: usize) -> Field {
        let name = if role == 2 {
            let name = self.name("temporary");
            let extents: Vec<_> =
                grid.sizes.iter().map(|size| if is_flat { size.to_string() } else { format!("{size} + 1") }).collect();
            let extents = if is_flat { extents.join(" * ") + " + 1" } else { extents.join("][") };
            self.line(format!("{} {name}[{extents}];", grid.ty));
            name
        } else {
            let sizes: Vec<_> = grid.plane.iter().map(|it| it.1).chain(grid.sizes.iter().copied()).collect();
            self.grid_parameter(grid.ty, &sizes, is_flat, role == 0)
        };
        Field { name, is_flat, is_local: role == 2, is_input: role == 0, set_within: (role < 2).then_some(0) }
    }

    fn open_grid(&mut self, grid: &Grid, margins: &[[usize; 2]]) -> Vec<String> {
        let open = |(size, [low, high]): (&Size, &[usize; 2])| {
            let counter = self.name("at");
            self.open(
                format!("for (int {counter} = {low}; {counter} < {size} - {high}; {counter}++)").replace(" - 0", ""),
            );
            counter
        };
        grid.sizes.iter().zip(margins).map(open).collect()
    }

    fn stage(&mut self, grid: &mut Grid) {
        let written = (0..grid.fields.len()).filter(|&at| !grid.fields[at].is_input);
        let unset = written.clone().find(|&at| grid.fields[at].set_within.is_none()).filter(|_| self.chance(80));
        let target = unset.or_else(|| self.pick_any(written)).unwrap();
        self.compute(grid, target);
    }

    /// A stencil, which in a near miss reads its own neighbours.
    fn compute(&mut self, grid: &mut Grid, target: usize) {
        let set: Vec<_> = grid.fields.iter().filter(|it| it.set_within.is_some()).cloned().collect();
        let (goal, outside, edge) = (grid.fields[target].clone(), self.blocks.len(), self.below(6));
        let mut sources: Vec<_> = (0..self.pick(&[1, 2, 3, 4])).map(|_| self.pick(&set)).collect();
        sources.extend(set.iter().rfind(|it| it.is_local && it.name != goal.name).cloned());
        let (inset, reach) =
            (sources.iter().filter_map(|it| it.set_within).max().unwrap(), self.pick(&[0, 1, 1, 1, 2]));
        let edge = if inset > 0 { 0 } else { edge };
        let margin = inset + if edge < 3 { reach } else { 0 };
        let margins: Vec<_> =
            grid.sizes.iter().map(|_| [(); 2].map(|()| margin + usize::from(self.chance(12)))).collect();
        let counters = self.open_grid(grid, &margins);
        let mut terms = Vec::new();
        for source in &sources {
            let (mut at, axis) = (counters.clone(), self.below(counters.len()));
            let is_still = reach == 0 || (source.name == goal.name && !self.bends());
            let by = if is_still { 0 } else { self.pick(&[-1, 0, 1, reach as i64]) };
            let (moved, size) = (format!("{} + {by}", at[axis]), grid.sizes[axis]);
            at[axis] = match edge {
                _ if by == 0 => at[axis].clone(),
                3 => format!("clamp({moved}, 0, {size} - 1)"),
                4 => format!("({moved} + {size}) % {size}"),
                _ => moved.clone(),
            };
            let element = grid.element(source, &at);
            terms.push(if edge == 5 && by != 0 {
                format!("({moved} >= 0 && {moved} < {size} ? {element} : 1)")
            } else {
                element
            });
        }
        let (value, own) = (format!("((int)({}) & 7)", terms.join(" + ")), grid.element(&goal, &counters));
        match self.below(if goal.set_within.is_some_and(|it| it <= margin) { 10 } else { 1 }) {
            1 | 2 => self.line(format!("{own} = ((int){own} + {value}) & 15;")),
            3 => self.line(format!("if ({} > 1) {{ {own} = {value}; }}", terms[0])),
            _ => self.line(format!("{own} = {value};")),
        }
        if self.chance(20) {
            self.say("$0 += (int)$1;  |  $0 = MAX($0, (int)$1);", &[&grid.total, &own]);
        }
        self.close_to(outside);
        let widest = margins.into_iter().flatten().max();
        grid.fields[target].set_within = goal.set_within.or(widest).min(widest);
    }

    /// Brings the latest result into a parameter: by a copy, through the sums of its rows, or by another stencil.
    fn deliver(&mut self, grid: &mut Grid) {
        let (goal, outside) = (grid.fields[1].clone(), self.blocks.len());
        let source = grid.fields.iter().rfind(|it| it.set_within.is_some()).cloned().unwrap();
        let margins = vec![[source.set_within.unwrap(); 2]; grid.sizes.len()];
        match self.below(6) {
            0 if goal.is_flat && source.is_flat && grid.plane.is_none() && margins[0] == [0, 0] => {
                let at = self.name("at");
                self.open(format!("for (int {at} = 0; {at} < {}; {at}++)", grid.sizes.join(" * ")));
                self.line(format!("{}[{at}] = {}[{at}];", goal.name, source.name));
            }
            0..3 => {
                let at = self.open_grid(grid, &margins);
                self.line(format!("{} = {};", grid.element(&goal, &at), grid.element(&source, &at)));
            }
            3 if grid.sizes.len() == 2 => {
                let (sums, row) = (self.name("sums"), self.name("row"));
                self.line(format!("int {sums}[h + 1];"));
                self.open(format!("for (int {row} = 0; {row} < h; {row}++)"));
                self.line(format!("{sums}[{row}] = 0;"));
                let column = self.name("at");
                self.open(format!("for (int {column} = 0; {column} < w; {column}++)"));
                self.line(format!("{sums}[{row}] += (int){};", grid.element(&goal, &[row.clone(), column])));
                self.close_to(outside);
                let at = self.open_grid(grid, &[[0, 0]; 2]);
                let other = if self.bends() { format!("h - 1 - {}", at[0]) } else { at[0].clone() };
                self.line(format!("{0} = ((int){0} + {sums}[{other}]) & 7;", grid.element(&goal, &at)));
            }
            _ => self.compute(grid, 1),
        }
        self.close_to(outside);
    }

    /// An edge or a point of a field.
    fn border(&mut self, grid: &Grid) {
        let whole = grid.fields.iter().filter(|it| !it.is_input && it.set_within == Some(0)).cloned();
        let (field, outside) = (self.pick_any(whole).unwrap(), self.blocks.len());
        if self.chance(30) {
            let middle: Vec<_> = grid.sizes.iter().map(|size| format!("{size} / 2")).collect();
            return self.line(format!("{0} = ((int){0} + 3) & 7;", grid.element(&field, &middle)));
        }
        let (axis, mut at) = (self.below(grid.sizes.len()), Vec::new());
        for size in [&grid.sizes[..axis], &grid.sizes[axis + 1..]].concat() {
            let counter = self.name("at");
            self.open(format!("for (int {counter} = 0; {counter} < {size}; {counter}++)"));
            at.push(counter);
        }
        let size = grid.sizes[axis];
        let [first, second, last] = ["0".into(), "1".into(), format!("{size} - 1")]
            .map(|edge: String| grid.element(&field, &[&at[..axis], &[edge], &at[axis..]].concat()));
        self.say("$0 = 2;  |  $2 = 3;  |  $0 = $1;  |  $0 = $2;  |  $0 = 1; $2 = 4;", &[&first, &second, &last]);
        self.close_to(outside);
    }
}
