//! Variables and fields that hold pointers.
//!
//! One that is only initialized is another name for its value. One that changes has a list of the targets that it
//! gets anywhere in the function, an integer for each index that differs among them, and a selector that says which
//! target it has now. `selectors.rs` removes most tests of selectors again.

use super::checker::{Checker, is_leaf};
use super::objects::{Home, ObjectId, Route, Source, fields_of};
use super::places::{Place, Step, Target, storable};
use super::statement::branch;
use super::transfer::Write;
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Span};
use crate::ir::{Block, Expr, Stmt, Type, VarId};

/// A target whose indices are fixed by the arguments, or else `None`.
pub type Form = Target<Option<Expr>>;

/// A longer array of pointers must be a table of rows.
pub const MOST_CELLS: i128 = 64;
/// With more places in one array, an index takes over from the selector.
const MOST_FIXED_PLACES: usize = 4;

type Reason = (&'static str, &'static str);

pub static IN_MEMORY: Reason = (
    "pointers in an array of structs are not supported, and neither are linked structures",
    "keep the data of all of them in one array, and store positions in it",
);
pub static UNSET: Reason = ("this pointer has no value here", "give it one before it is used");
static STALE: Reason = (
    "this pointer may hold memory from an earlier iteration of the loop that allocates it",
    "allocate both buffers before the loop, and swap the pointers",
);

#[derive(Default)]
pub struct Cell {
    pub forms: Vec<Form>,
    pub is_changed: bool,
    /// For all elements of an array of pointers at once.
    pub rows: Option<super::rows::Rows>,
    /// The rest belongs to this pass.
    pass: usize,
    value: Option<Place>,
    selector: Option<VarId>,
    /// The last index first.
    indices: Vec<VarId>,
}

impl Cell {
    /// The form that covers a target, and whether it is new.
    fn admit(&mut self, form: Form) -> (Form, bool) {
        let is_like = |known: &Form| known.map(|_, _| ()) == form.map(|_, _| ());
        let covers =
            |known: &&Form| is_like(known) && known.indices().zip(form.indices()).all(|(a, b)| a.is_none() || a == b);
        if let Some(known) = self.forms.iter().find(covers) {
            return (known.clone(), false);
        }
        let mut joined = form.clone();
        let alike = || self.forms.iter().filter(|known| is_like(known));
        if alike().chain([&form]).flat_map(Form::indices).any(Option::is_none) || alike().count() >= MOST_FIXED_PLACES {
            for known in self.forms.extract_if(.., |known| is_like(known)) {
                joined
                    .indices_mut()
                    .zip(known.indices())
                    .for_each(|(own, other)| _ = own.take_if(|own| Some(&*own) != other.as_ref()));
            }
        }
        // The last one is the default, which should be a real one.
        self.forms.insert(if joined.object().is_some() { self.forms.len() } else { 0 }, joined.clone());
        (joined, true)
    }
}

impl Checker<'_> {
    fn cell(&mut self, id: ObjectId, route: &Route) -> &mut Cell {
        let (cell, pass) = (self.objects[id].cells.entry(route.clone()).or_default(), self.pass.number);
        if std::mem::replace(&mut cell.pass, pass) != pass {
            (cell.value, cell.selector, cell.indices) = (None, None, Vec::new());
        }
        cell
    }

    pub fn declare_cells(&mut self, id: ObjectId) {
        let changed = self.objects[id].cells.iter().filter(|(_, cell)| cell.is_changed);
        for route in changed.map(|(route, _)| route.clone()).collect::<Vec<_>>() {
            self.declare_cell(id, &route);
        }
    }

    fn declare_cell(&mut self, id: ObjectId, route: &Route) {
        let (name, span) = (self.route_name(id, route), self.objects[id].span);
        let forms = self.cell(id, route).forms.clone();
        let varying =
            |form: &Form| form.indices().rev().enumerate().filter(|(_, it)| it.is_none()).map(|(at, _)| at + 1).max();
        let count = forms.iter().filter_map(varying).max().unwrap_or(0);
        let names = (0..count).map(|at| format!("{name}_{}", if at == 0 { "at" } else { "row" }));
        let indices: Vec<_> = names.map(|name| self.declare_scalar(&name, Type::I64, span)).collect();
        let selector = (forms.len() > 1).then(|| self.declare_scalar(&format!("{name}_is"), Type::I32, span));
        self.pass.selectors.extend(selector);
        self.pass.fields.extend(indices.iter().filter(|_| route.len() > 1 || self.objects[id].ty.pointee().is_none()));
        let cell = self.cell(id, route);
        (cell.selector, cell.indices) = (selector, indices);
    }

    /// Starts all lists of targets afresh, since objects in them have changed.
    pub fn forget_targets(&mut self) {
        for &id in self.entry.ids.values() {
            self.objects[id].cells.values_mut().for_each(|cell| (cell.forms, cell.rows) = (Vec::new(), None));
        }
        self.pass.has_learned = true;
    }

    /// The value if it follows from the arguments alone, in terms of them.
    pub fn in_terms_of_arguments(&self, value: &Expr) -> Option<Expr> {
        let value = self.resolved(value);
        let is_own = value.reads(&|var| !self.vars[var].is_parameter() || self.vars[var].is_array());
        (!is_own && value.node_count() <= 64).then_some(value)
    }

    fn form_id(&mut self, form: &Form) -> Expr {
        let forms = &mut self.pass.forms;
        let at = forms.iter().position(|known| known == form).unwrap_or(forms.len());
        forms.extend((at == forms.len()).then(|| form.clone()));
        Expr::i32(at as i64)
    }

    pub fn read_pointer(&mut self, place: &Place, span: Span) -> Checked<Place> {
        let pointee = place.ty.pointee().expect("the place is a pointer's").clone();
        let mut value = None::<Place>;
        for (test, target) in place.choices.iter().rev().filter(|(_, target)| *target != Target::Null) {
            let own = self.pointer_at(target, &pointee, span)?;
            let own = self.recast(own, &pointee, span)?;
            self.spend(own.choices.len() * test.node_count() - 1, span)?;
            value = Some(match value {
                Some(others) => own.or_else(test.clone(), others),
                None => own,
            });
        }
        Ok(value.unwrap_or_else(|| Place::new(pointee, Target::Null)))
    }

    fn pointer_at(&mut self, target: &Target, pointee: &CType, span: Span) -> Checked<Place> {
        let invalid = |reason| Ok(Place::new(pointee.clone(), Target::Invalid(reason)));
        let &Target::At(id, ref steps) = target else { return Ok(Place::new(pointee.clone(), target.clone())) };
        if self.held(id, steps).pointee().is_none() {
            return invalid(&super::pointers::OTHER_TYPE);
        }
        self.objects[id].is_accessed = true;
        if self.objects[id].home == Home::Host
            && steps[0].index().and_then(Expr::as_int) != Some(0)
            && !self.move_to_device(id)
        {
            return invalid(&super::pointers::PAST_SCALAR);
        }
        if self.objects[id].home == Home::Device {
            if !fields_of(steps).is_empty() {
                return invalid(&IN_MEMORY);
            }
            let row = [&steps[..], &[Step::Index(Expr::i32(0))]].concat();
            return Ok(Place::new(self.held(id, &row), Target::At(id, row)));
        }
        if self.is_table(id, steps) {
            return Ok(self.row(id, steps, pointee));
        }
        // Each element of a short array has a cell of its own.
        let Some(at) = steps.iter().position(|step| step.index().is_some_and(|index| index.as_int().is_none())) else {
            return match self.route(id, steps) {
                Some(route) => self.read_cell(id, &route, pointee, span),
                None => invalid(&super::pointers::PAST_SCALAR),
            };
        };
        let (mut choices, index) = (Vec::new(), steps[at].index().expect("it was found").widened());
        for element in 0..self.extent_at(id, &steps[..at]).unwrap_or(1).max(1) {
            let mut steps = steps.clone();
            steps[at] = Step::Index(Expr::i32(element));
            choices.push((index.clone().equals(element), Target::At(id, steps)));
        }
        let all = Place { choices, ..Place::new(self.held(id, steps), Target::Null) };
        self.nested(span, |this| this.read_pointer(&all, span))
    }

    pub fn extent_at(&self, id: ObjectId, steps: &[Step]) -> Option<i128> {
        match &*self.held(id, steps).kind {
            _ if steps.is_empty() && self.objects[id].home == Home::Host => Some(1),
            Kind::Array(_, extent) => extent.as_ref()?.as_int(),
            _ => None,
        }
    }

    /// The steps as numbers, if all are constants within their arrays.
    pub fn route(&self, id: ObjectId, steps: &[Step]) -> Option<Route> {
        let number = |(at, step): (usize, &Step)| match step {
            Step::Field(field) => Some(*field),
            Step::Index(index) => {
                let index =
                    index.as_int().filter(|index| (0..self.extent_at(id, &steps[..at]).unwrap_or(0)).contains(index));
                index?.try_into().ok()
            }
            Step::Flat(_) => None,
        };
        steps.iter().enumerate().map(number).collect()
    }

    pub fn read_cell(&mut self, id: ObjectId, route: &Route, pointee: &CType, span: Span) -> Checked<Place> {
        self.open_cell(id, route, span)?;
        let cell = self.cell(id, route);
        if let Some(value) = &cell.value {
            return Ok(value.clone());
        }
        let (forms, selector, indices) = (cell.forms.clone(), cell.selector, cell.indices.clone());
        let mut choices = Vec::new();
        for form in &forms {
            let test =
                selector.map_or(Expr::bool(true), |selector| self.vars.read(selector).equals(self.form_id(form)));
            let variable = |later: usize| indices.get(later).map_or(Expr::i32(0), |&index| self.vars.read(index));
            let target = form.map(|index, later| index.clone().unwrap_or_else(|| variable(later)));
            choices.push((
                test,
                if form.object().is_none_or(|it| self.exists(it)) { target } else { Target::Invalid(&STALE) },
            ));
        }
        choices.sort_by_key(|(_, target)| target.object().is_some());
        if choices.is_empty() {
            choices.push((Expr::bool(true), Target::Invalid(&UNSET)));
        }
        Ok(Place { choices, ..Place::new(pointee.clone(), Target::Null) })
    }

    pub fn exists(&self, id: ObjectId) -> bool {
        self.objects[id].home != Home::Local || self.objects[id].declared.0 == self.pass.number
    }

    /// Gives a pointer of the caller's its first value, when this pass first meets it.
    fn open_cell(&mut self, id: ObjectId, route: &Route, span: Span) -> Checked<()> {
        let is_open = self.objects[id].cells.get(route).is_some_and(|cell| cell.pass == self.pass.number);
        if self.objects[id].home == Home::Constant {
            self.objects[id].cells.entry(route.clone()).or_default().pass = self.pass.number;
        } else if self.objects[id].home == Home::Host && !is_open {
            let first = self.input_pointer(id, route, span)?;
            let start = self.block_of(|this| {
                if this.cell(id, route).is_changed {
                    this.declare_cell(id, route);
                }
                this.write_cell(id, route, first, Write::First, span)
            })?;
            self.pass.prologue.extend(start);
        }
        Ok(())
    }

    pub fn write_pointer(&mut self, place: &Place, value: Place, write: Write, span: Span) -> Checked<()> {
        if write == Write::Later && place.ty.is_const {
            self.require_writable(place, span)?;
        }
        if write == Write::Later && self.thaw(place) {
            return Ok(());
        }
        let mut chain = None::<Block>;
        for (test, target) in place.choices.iter().rev().filter(|(_, target)| *target != Target::Null) {
            let write = if place.only().is_some() { write } else { Write::Later };
            let own = self.block_of(|this| this.write_pointer_at(target, value.clone(), write, span))?;
            chain = Some(chain.map_or(own.clone(), |others| branch(test.clone(), own, others)));
        }
        self.block.extend(chain.unwrap_or_default());
        Ok(())
    }

    fn write_pointer_at(&mut self, target: &Target, value: Place, write: Write, span: Span) -> Checked<()> {
        let (id, steps) = match target {
            Target::At(id, steps) if self.held(*id, steps).pointee().is_some() => (*id, steps),
            _ => {
                let reason = if let Target::Invalid(reason) = target { reason } else { &super::pointers::OTHER_TYPE };
                let mark = self.forbidden(reason, Type::Bool, span);
                self.block.push(Stmt::write(mark, Expr::bool(true)));
                return Ok(());
            }
        };
        let object = &mut self.objects[id];
        let is_first = matches!(&steps[..], [Step::Index(index)] if index.as_int() == Some(0));
        // `*out = p` shows that a `T **` is the address of one pointer, and no table.
        if object.home == Home::Device
            && is_first
            && matches!(object.source, Some(Source::Pointee(..)))
            && object.copied.insert(Route::new())
        {
            object.home = Home::Host;
            self.forget_targets();
        }
        let is_constant = self.objects[id].home == Home::Constant && write == Write::Later;
        let is_table = self.objects[id].home == Home::Local
            && (self.is_table(id, steps) || target.indices().any(|it| it.as_int().is_none()));
        match self.route(id, steps).filter(|_| self.objects[id].home != Home::Device && !is_constant) {
            _ if is_table => self.set_row(id, steps, value, span),
            Some(route) => {
                self.open_cell(id, &route, span)?;
                self.write_cell(id, &route, value, write, span)
            }
            None => {
                let message = format!("the pointers in `{}` cannot be changed", self.objects[id].name);
                self.refuse(span, message, "copy the rows' elements, or keep their order in an array of integers")
            }
        }
    }

    fn write_cell(&mut self, id: ObjectId, route: &Route, mut value: Place, write: Write, span: Span) -> Checked<()> {
        let changes = write != Write::First || value.only().is_none();
        if changes && !std::mem::replace(&mut self.cell(id, route).is_changed, true) {
            self.pass.has_learned = true;
        }
        for (_, target) in value.choices.iter_mut().filter(|_| value.ty.scalar().is_some()) {
            if target.object().is_some_and(|object| self.objects[object].is_flat) {
                *target = self.flattened(target).unwrap_or(target.clone());
            }
        }
        let (mut forms, is_changed) = (Vec::new(), self.cell(id, route).is_changed);
        for target in value.targets() {
            let fixed =
                |index: &Expr, _| self.in_terms_of_arguments(index).map(|it| super::places::small(it.widened()));
            let form = target.map(fixed);
            let (form, is_new) = self.cell(id, route).admit(form);
            self.pass.has_learned |= is_new && is_changed;
            forms.push(form);
        }
        self.spend(self.objects[id].cells[route].forms.len(), span)?;
        if !is_changed || (self.pass.has_learned && self.cell(id, route).value.is_some()) {
            let name = format!("{}_at", self.route_name(id, route));
            for index in value.choices.iter_mut().flat_map(|(_, target)| target.indices_mut()) {
                if !self.is_fixed(index) || !is_leaf(index) {
                    let value = storable(index.clone());
                    let var = self.temporary(&name, value.clone(), span);
                    self.fix(var, &value);
                    *index = self.vars.read(var);
                }
            }
            self.cell(id, route).value = Some(value);
            return Ok(());
        }
        if value.is_unsure {
            return self.refuse(span, "this pointer changes, and may be a null row of a table", "use the row directly");
        }
        let (selector, indices) = (self.cell(id, route).selector, self.cell(id, route).indices.clone());
        let mut writes = Vec::new();
        for (later, &index) in indices.iter().enumerate() {
            let own = |(form, target): (&Form, &Target)| {
                form.indices()
                    .rev()
                    .nth(later)?
                    .is_none()
                    .then(|| target.indices().rev().nth(later).map(Expr::widened))?
            };
            let values: Vec<_> = forms.iter().zip(value.targets()).map(own).collect();
            if let Some(any) = values.iter().flatten().next().cloned() {
                writes.push((index, value.choose(values.into_iter().map(|it| it.unwrap_or(any.clone())).collect())));
            }
        }
        let ids = forms.iter().map(|form| self.form_id(form)).collect();
        let chosen = selector.map(|selector| (selector, value.choose(ids)));
        let mut earlier = Vec::new();
        writes.splice(..0, chosen);
        writes.retain(|(var, value)| *value != self.vars.read(*var));
        for (var, value) in &mut writes {
            if value.reads(&|read| earlier.contains(&read)) {
                *value = self.snapshot("next_at", value.clone(), span);
            }
            earlier.push(*var);
        }
        self.block.extend(writes.into_iter().map(|(var, value)| Stmt::Assign(var, value)));
        Ok(())
    }

    /// Prepares for a pointer to be moved. Gives the integer that does it, and its step for `count` elements.
    pub fn mover(&mut self, place: &Place, count: &Expr, span: Span) -> Checked<Option<(Expr, Expr)>> {
        let Some(&Target::At(id, ref steps)) = place.only() else { return Ok(None) };
        let is_cell = matches!(self.objects[id].home, Home::Local | Home::Host) && !self.is_table(id, steps);
        let Some(route) = self.route(id, steps).filter(|_| is_cell && !place.ty.is_const) else { return Ok(None) };
        let value = self.read_pointer(place, span)?;
        let value = self.roaming(value);
        self.loosen(id, &route, &value);
        let Some(&index) = self.cell(id, &route).indices.first() else { return Ok(None) };
        let (variable, mut distances) = (self.vars.read(index), Vec::new());
        for target in value.targets().filter(|target| target.object().is_some()) {
            let Target::At(object, steps) = target else { continue };
            let is_moved = steps.last().and_then(Step::index) == Some(&variable);
            distances
                .push(is_moved.then(|| self.distance(&value.ty, &self.held(*object, steps), count, span)).flatten());
        }
        distances.dedup();
        Ok(if let [Some(distance)] = &distances[..] { Some((variable, distance.widened())) } else { None })
    }

    /// Makes the last index of each of the pointer's targets a variable.
    pub fn loosen(&mut self, id: ObjectId, route: &Route, value: &Place) {
        let mut has_learned = !std::mem::replace(&mut self.cell(id, route).is_changed, true);
        for target in value.targets().filter(|target| target.steps().last().and_then(Step::index).is_some()) {
            let form = target.map(|index, later| {
                self.in_terms_of_arguments(index).filter(|_| later > 0).map(|it| super::places::small(it.widened()))
            });
            has_learned |= self.cell(id, route).admit(form).1;
        }
        self.pass.has_learned |= has_learned;
    }

    /// An object is made anew in a loop, so the pointers that outlive an iteration lose the old one.
    pub fn invalidate(&mut self, object: ObjectId) {
        let is_outer = |id: &ObjectId| self.exists(*id) && self.objects[*id].declared.1 < self.context.loop_depth;
        let mut holders: Vec<_> = self.entry.ids.values().copied().filter(is_outer).collect();
        holders.sort_unstable();
        for id in holders {
            let holds = |cell: &Cell| cell.is_changed && cell.forms.iter().any(|form| form.object() == Some(object));
            let routes: Vec<_> =
                self.objects[id].cells.iter().filter(|(_, cell)| holds(cell)).map(|(it, _)| it.clone()).collect();
            for route in routes {
                _ = self.open_cell(id, &route, self.objects[id].span);
                self.pass.has_learned |= self.cell(id, &route).admit(Target::Invalid(&STALE)).1;
                let Cell { forms, selector: Some(selector), .. } = self.cell(id, &route) else { continue };
                let (selector, forms) = (*selector, forms.clone());
                let own = forms.iter().filter(|form| form.object() == Some(object));
                let is_old = Expr::any_of(
                    own.map(|form| self.vars.read(selector).equals(self.form_id(form))).collect::<Vec<_>>(),
                );
                let stale = self.form_id(&Target::Invalid(&STALE));
                self.block.push(Stmt::Assign(selector, is_old.select(stale, self.vars.read(selector))));
            }
        }
    }
}
