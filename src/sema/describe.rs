//! Lists an entry point's parameters, and says where the caller has each.

use super::cells::MOST_CELLS;
use super::checker::Checker;
use super::objects::{Home, Key, ObjectId, Route, Source};
use super::places::{Step, Target};
use super::types::{CType, Kind};
use crate::analysis::effects::{VarSet, exposed, read_by};
use crate::diagnostics::Checked;
use crate::ir::{self, Block, Expr, Origin, Parameter, Path, Reach, Role, Shape, Signature, Stmt, Storage, VarId};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What goes back to a part of an object on the host.
pub struct Output {
    pub var: VarId,
    object: ObjectId,
    route: Route,
    /// For a pointer, the objects that it may end at.
    choices: Option<Vec<ObjectId>>,
}

impl Checker<'_> {
    /// The caller's objects, in the order in which they were met.
    pub fn callers_objects(&self) -> Vec<ObjectId> {
        let is_callers = |&id: &ObjectId| self.objects[id].source.is_some() && self.objects[id].home != Home::Constant;
        let mut ids: Vec<_> = self.entry.ids.values().copied().filter(is_callers).collect();
        ids.sort_unstable();
        // What was reached through a struct that has since moved to the device is forgotten.
        ids.retain(|&id| self.is_reachable(id));
        ids
    }

    fn is_reachable(&self, id: ObjectId) -> bool {
        match self.objects[id].source {
            Some(Source::Pointee(outer, _)) => self.objects[outer].home == Home::Host && self.is_reachable(outer),
            _ => true,
        }
    }

    /// Appends the stores of all that the caller gets back.
    pub fn store_outputs(&mut self, body: &mut Block) -> Checked<Vec<Output>> {
        let mut outputs = Vec::new();
        let is_scratch = |this: &Self, id: ObjectId| matches!(this.objects[id].source, Some(Source::Static(_)));
        let live = self.callers_objects().into_iter().any(|id| is_scratch(self, id)).then(|| exposed(body));
        for id in self.callers_objects() {
            let object = &self.objects[id];
            if object.home != Home::Host || matches!(object.source, Some(Source::Declared(_))) {
                continue;
            }
            let mut values = Vec::new();
            for copy in object.written.iter().filter_map(|fields| self.pass.copies.get(&(id, fields.clone()))) {
                // No call can tell what an earlier one left in a `static` variable that it sets before it reads.
                if !is_scratch(self, id) || live.as_ref().is_some_and(|live| live.contains(&copy.var)) {
                    values.extend(copy.elements.iter().map(|(route, value)| (route.clone(), value.clone(), None)));
                }
            }
            for route in
                object.cells.iter().filter(|(_, cell)| cell.is_changed).map(|(it, _)| it.clone()).collect::<Vec<_>>()
            {
                let (value, choices) = self.last_choice(id, &route)?;
                values.extend((choices.len() > 1).then_some((route, value, Some(choices))));
            }
            for (route, value, choices) in values {
                let (name, span) = (self.route_name(id, &route), self.objects[id].span);
                let var = self.add_local(&name, value.ty(), vec![Expr::i32(1)], span);
                self.vars[var].storage = Storage::Parameter { is_const: false };
                body.push(Stmt::write(self.access(var, vec![Expr::i32(0)], span), value));
                outputs.push(Output { var, object: id, route, choices });
            }
        }
        Ok(outputs)
    }

    /// Which of the caller's arrays one of its pointers has at the end, as a position in the list.
    fn last_choice(&mut self, id: ObjectId, route: &Route) -> Checked<(Expr, Vec<ObjectId>)> {
        let span = self.objects[id].span;
        let last = self.read_cell(id, route, &Kind::Void.into(), span)?;
        let array = |target: &Target| match target {
            Target::At(array, steps) => {
                let Some(Source::Pointee(outer, way)) = &self.objects[*array].source else { return None };
                let (outer, is_array) = (&self.objects[*outer], self.objects[*array].home == Home::Device);
                let is_changed = outer.cells.get(way).is_some_and(|cell| cell.is_changed)
                    && !matches!(outer.source, Some(Source::Declared(_)));
                let is_start = matches!(&steps[..], [Step::Index(at) | Step::Flat(at)] if at.as_int() == Some(0));
                (is_start && ((is_changed && is_array) || last.only().is_some())).then_some(*array)
            }
            _ => None,
        };
        let Some(choices) = last.targets().map(array).collect::<Option<Vec<_>>>() else {
            let message = format!(
                "the caller's pointer `{}` is changed, and not just swapped with another",
                self.route_name(id, route)
            );
            return self.refuse(span, message, "work on a local copy of it, and allocate in the caller");
        };
        Ok((last.choose((0..choices.len() as u32).map(Expr::i32).collect()), choices))
    }

    /// `used` has the variables that matter, and `sizes` the scalars that the launcher reads from arrays.
    pub fn describe(&mut self, used: &VarSet, outputs: &[Output], sizes: &[(VarId, Origin)]) -> Checked<Signature> {
        let objects = self.callers_objects();
        let is_swapped = |id| outputs.iter().any(|output| output.choices.as_ref().is_some_and(|all| all.contains(&id)));
        let mut needed = used.clone();
        needed.extend(
            sizes
                .iter()
                .filter_map(|(_, origin)| if let Origin::Element(array, _) = origin { Some(*array) } else { None }),
        );
        for &id in &objects {
            let object = &self.objects[id];
            let is_compared =
                self.entry.are_same.iter().any(|(&(a, b), var)| (a == id || b == id) && used.contains(var));
            let is_base =
                objects.iter().any(|&other| matches!(self.objects[other].home, Home::Position(of, _) if of == id));
            let is_declared = |id: ObjectId| matches!(self.objects[id].source, Some(Source::Declared(_)));
            let is_parameter = matches!(&object.source, Some(Source::Pointee(outer, route)) if is_declared(*outer) && route.len() == 1);
            needed.extend(object.inputs.get(&vec![0]).filter(|_| is_declared(id)));
            if object.home == Home::Device && (is_parameter || is_compared || is_base || is_swapped(id)) {
                let (element, span) = (deepest(&object.ty).clone(), object.span);
                let first = self.groups(&element, span)?.first().map(|group| group.ty);
                if let (Some(ty), true) = (first, self.objects[id].views.is_empty()) {
                    self.view(id, ty, span)?;
                }
                // An array that nothing uses still has its shape.
                for &view in self.objects[id].views.iter().take(1) {
                    needed.extend(self.vars[view].extents.iter().flat_map(read_by).chain([view]));
                }
            }
        }

        for &id in &objects {
            // A type can have far more parts than its definition has tokens.
            let (ty, span) = (deepest(&self.objects[id].ty).clone(), self.objects[id].span);
            self.groups(&ty, span)?;
        }
        let root = |mut id: ObjectId| loop {
            let Some(Source::Pointee(outer, _)) = self.objects[id].source else { break id };
            id = outer;
        };
        let is_needed = |&id: &ObjectId| {
            let object = &self.objects[id];
            let mut vars = object.inputs.values().chain(&object.views).chain(&object.given);
            vars.any(|var| needed.contains(var))
                || outputs.iter().any(|output| output.object == id)
                || matches!(object.home, Home::Position(..))
        };
        let rank = |&id: &ObjectId| match self.objects[id].source {
            Some(Source::Declared(position)) => (0, position),
            Some(Source::Global(position) | Source::Static(position)) => (1, position),
            _ => (2, 0),
        };
        let mut roots: Vec<_> =
            objects.iter().filter(|id| rank(id).0 == 0 || is_needed(id)).map(|&id| root(id)).collect();
        roots.sort_by_key(|id| (rank(id), *id));
        roots.dedup();
        let is_reference = |id: ObjectId| outputs.iter().any(|output| output.object == id);
        self.pass.roots =
            roots.iter().map(|&id| (id, self.objects[id].home != Home::Host || is_reference(id))).collect();
        let describer = Describer { checker: self, roots: &roots, is_reference: &is_reference };

        let (mut first, mut later) = (BTreeMap::<Path, Vec<(VarId, Origin)>>::new(), Vec::new());
        let first_view = |id: ObjectId| self.objects[id].views.iter().copied().find(|view| needed.contains(view));
        for &id in objects.iter().filter(|&&id| roots.contains(&root(id))) {
            let (object, pointer) = (&self.objects[id], describer.path(id, &[]));
            for (route, &var) in
                object.inputs.iter().filter(|(_, var)| needed.contains(var) && object.home == Home::Host)
            {
                first
                    .entry(describer.path(id, route))
                    .or_default()
                    .push((var, Origin::Number(describer.path(id, route))));
            }
            let own = first.entry(pointer.clone()).or_default();
            own.extend(object.given.map(|given| (given, Origin::IsGiven(pointer.clone()))));
            if let (Some(array), Home::Device) = (first_view(id), object.home) {
                let rows =
                    object.row_lengths.iter().zip(0..).map(|(&var, at)| (var, Origin::RowLength(pointer.clone(), at)));
                own.extend(rows.chain([(array, Origin::Array(pointer.clone()))]));
                let others = object.views.iter().filter(|&&view| view != array && needed.contains(&view));
                own.extend(others.map(|&view| (view, Origin::Fields(array))));
            }
            if let Home::Position(base, var) = object.home {
                later.extend(first_view(base).map(|array| (var, Origin::Position(pointer, array))));
            }
        }
        for (&(a, b), &var) in self.entry.are_same.iter().filter(|(_, var)| used.contains(var)) {
            later.extend(first_view(a).zip(first_view(b)).map(|(a, b)| (var, Origin::AreSame(a, b))));
        }
        later.extend(sizes.iter().cloned());
        later.extend(outputs.iter().map(|Output { var, object, route, choices }| {
            let (path, starts) = (describer.path(*object, route), |all: &Vec<_>| {
                all.iter().map(|&it| describer.path(it, &[])).collect()
            });
            (*var, choices.as_ref().map_or(Origin::Output(path.clone()), |all| Origin::Choice(path, starts(all))))
        }));
        let mut params: Vec<Parameter> = Vec::new();
        for &id in &roots {
            let mut parameter = describer.parameter(id);
            while params.iter().any(|earlier| earlier.name == parameter.name) {
                parameter.name.push('_');
            }
            params.push(parameter);
        }
        Ok(Signature { params, origins: first.into_values().flatten().chain(later).collect(), conditions: Vec::new() })
    }
}

/// The elements under all arrays and rows.
pub fn deepest(ty: &CType) -> &CType {
    match &*ty.kind {
        Kind::Array(inner, _) | Kind::Pointer(inner) => deepest(inner),
        _ => ty,
    }
}

struct Describer<'a> {
    checker: &'a Checker<'a>,
    roots: &'a [ObjectId],
    /// Whether something goes back to the object, so that the caller passes its address.
    is_reference: &'a dyn Fn(ObjectId) -> bool,
}

impl Describer<'_> {
    /// With an empty route, the way to the pointer to the object.
    fn path(&self, id: ObjectId, route: &[u32]) -> Path {
        let (mut path, route) = match &self.checker.objects[id].source {
            Some(Source::Pointee(outer, way)) => (self.path(*outer, way), route),
            _ => {
                let param = self.roots.iter().position(|&root| root == id).unwrap_or(0);
                (
                    Path { param, steps: Vec::new() },
                    if (self.is_reference)(id) { route } else { route.get(1..).unwrap_or_default() },
                )
            }
        };
        path.steps.extend(route);
        path
    }

    fn parameter(&self, id: ObjectId) -> Parameter {
        let object = &self.checker.objects[id];
        let role = match object.source {
            Some(Source::Declared(_)) => Role::Declared,
            Some(Source::Result) => Role::Result,
            _ => Role::Global(object.initial.clone()),
        };
        let is_value = object.home == Home::Host && !(self.is_reference)(id);
        let shape = match &*object.ty.kind {
            Kind::Array(ty, _) if is_value => self.shape(ty, &[(id, vec![0])]),
            _ => self.pointer_to(&[id]),
        };
        let name = if role == Role::Result { "result".into() } else { object.name.clone() };
        Parameter { name, shape, role }
    }

    /// The objects are those of the pointers in one list.
    fn pointer_to(&self, ids: &[ObjectId]) -> Shape {
        let objects = &self.checker.objects;
        let object = &objects[ids[0]];
        let (element, is_optional) = (object.ty.innermost(), ids.iter().any(|&id| objects[id].given.is_some()));
        let rows = std::iter::successors(Some(element), |ty| ty.pointee().map(CType::innermost)).count();
        let (reach, element) = match object.home {
            Home::Host => (Reach::Host, element),
            Home::Position(..) => (Reach::Position, element),
            _ => (if rows > 1 { Reach::Rows(rows) } else { Reach::Device }, deepest(element)),
        };
        let owners: Vec<_> = ids.iter().map(|&id| (id, vec![0])).filter(|_| reach == Reach::Host).collect();
        Shape::Pointer(Box::new(ir::Pointer {
            to: self.shape(element, &owners),
            reach,
            is_const: element.is_const,
            is_optional,
        }))
    }

    /// `owners` are the parts of objects on the host that have this type.
    fn shape(&self, ty: &CType, owners: &[(ObjectId, Route)]) -> Shape {
        let inside = |steps: std::ops::Range<u32>| -> Vec<_> {
            owners
                .iter()
                .flat_map(|(id, route)| steps.clone().map(|step| (*id, [&route[..], &[step]].concat())))
                .collect()
        };
        let opaque = Shape::Opaque { bytes: ty.bytes().unwrap_or(0), alignment: ty.alignment() };
        match (&*ty.kind, ty.layout()) {
            (Kind::Scalar(ty), _) => Shape::Number(*ty),
            (Kind::Half, _) => Shape::Half,
            (Kind::Complex(ty), _) => Shape::Complex(*ty),
            (Kind::Array(element, Some(extent)), _) => {
                let length = extent.as_int().unwrap_or(0);
                let cells = if element.has_pointers() { length.min(MOST_CELLS) } else { 0 };
                Shape::List(Box::new(self.shape(element, &inside(0..cells as u32))), length as u64)
            }
            (Kind::Record(record), Some(layout)) => {
                let field = |(at, field): (u32, &super::types::Field)| ir::Field {
                    name: field.name.as_ref().map_or(format!("part{at}"), ToString::to_string),
                    offset: field.offset,
                    shape: self.shape(&field.ty, &inside(at..at + 1)),
                };
                let name = record.name.get().map_or("Struct".into(), ToString::to_string);
                let fields = (0..).zip(&layout.fields).map(field).collect();
                Shape::Record(Arc::new(ir::Record { name, bytes: layout.bytes, alignment: layout.alignment, fields }))
            }
            (Kind::Pointer(_), _) => {
                let found = owners
                    .iter()
                    .filter_map(|(id, route)| self.checker.entry.ids.get(&Key::Pointee(*id, route.clone())));
                match found.copied().collect::<Vec<_>>() {
                    ids if ids.is_empty() => unused_pointer(ty),
                    ids => self.pointer_to(&ids),
                }
            }
            _ => opaque,
        }
    }
}

fn unused_pointer(ty: &CType) -> Shape {
    let (element, depth) = (deepest(ty), ty.depth());
    let (to, reach) = match *element.kind {
        Kind::Scalar(number) if ty.extents().is_empty() => {
            (Shape::Number(number), if depth > 1 { Reach::Rows(depth) } else { Reach::Device })
        }
        _ => (Shape::Opaque { bytes: 0, alignment: 1 }, Reach::Device),
    };
    Shape::Pointer(Box::new(ir::Pointer { to, reach, is_const: element.is_const, is_optional: true }))
}
