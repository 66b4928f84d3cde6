//! The caller's objects: parameters, variables at file scope, the result, and all that their pointers lead to.
//!
//! Each part becomes a parameter of the IR when it is first used.

use super::checker::Checker;
use super::objects::{Home, Key, Object, ObjectId, Route, Source, fields_of, suffix};
use super::places::{Place, Step, Target};
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Span};
use crate::ir::{Expr, Stmt, Value, VarId};
use crate::syntax::ItemId;
use crate::syntax::ast::Identifier;
use std::sync::Arc;

/// A longer array inside a struct on the host can only be read at constant subscripts.
const MOST_COPIED: usize = 128;
/// The same for one that is written, each of whose elements travels back alone.
const MOST_WRITTEN: usize = 16;

/// A variable at file scope, or a `static` one.
pub struct Global {
    pub name: Identifier,
    pub ty: CType,
    pub item: ItemId,
    pub source: Source,
    pub initial: Option<Arc<[Value]>>,
}

/// The caller's variable in an object that [`Checker::add_input`] made.
fn variable(id: ObjectId, ty: CType) -> Place {
    Place::new(ty, Target::At(id, vec![Step::Index(Expr::i32(0))]))
}

impl Checker<'_> {
    fn add_object(&mut self, key: Key, object: Object, source: Source) -> ObjectId {
        self.entry.ids.insert(key, self.objects.len());
        self.objects.push(Object { source: Some(source), ..object });
        self.objects.len() - 1
    }

    /// A variable that the caller passes by value, or that gets its last value back.
    pub fn add_input(&mut self, name: &Identifier, ty: CType, source: Source) -> Checked<Place> {
        self.complete(&ty, name.span)?;
        let object = Object::new(&name.text, ty.clone().array(Some(Expr::i32(1))), Home::Host, name.span);
        let id = self.add_object(Key::Global(self.frame.item, name.text.clone(), name.span), object, source);
        Ok(variable(id, ty))
    }

    /// `T a[n]` is a pointer to `n` elements.
    pub fn add_parameter(&mut self, name: &Identifier, ty: CType, position: usize) -> Checked<Place> {
        let (ty, array) = match &*ty.kind {
            Kind::Array(element, _) => (element.clone().pointer(), Some(ty)),
            Kind::Function => (ty.pointer(), None),
            Kind::Void => return self.error(name.span, "a value cannot have the type `void`"),
            _ => (ty, None),
        };
        let place = self.add_input(name, ty, Source::Declared(position))?;
        let id = self.objects.len() - 1;
        if let Some(array) = array {
            self.complete(&array, name.span)?;
            let object = Object::new(&name.text, array, Home::Device, name.span);
            self.add_object(Key::Pointee(id, vec![0]), object, Source::Pointee(id, vec![0]));
        } else if place.ty.pointee().is_some_and(|pointee| pointee.innermost().stored().is_some()) {
            self.input_pointer(id, &vec![0], name.span)?;
        } else if place.ty.stored().is_some() {
            self.input(id, vec![0]);
        }
        Ok(place)
    }

    pub fn global(&mut self, global: &Global) -> Checked<Place> {
        let Global { name, ty, item, source, initial } = global;
        let key = Key::Global(*item, name.text.clone(), name.span);
        let id = match self.entry.ids.get(&key) {
            Some(&id) => id,
            None => {
                self.complete(ty, name.span)?;
                let object = match ty.is_array() {
                    true => Object::new(&name.text, ty.clone(), Home::Device, name.span),
                    false => Object::new(&name.text, ty.clone().array(Some(Expr::i32(1))), Home::Host, name.span),
                };
                self.add_object(key, Object { initial: initial.clone(), ..object }, source.clone())
            }
        };
        Ok(if ty.is_array() { self.whole(id) } else { variable(id, ty.clone()) })
    }

    /// A `static` variable with an initializer counts as a constant until something writes it.
    pub fn thaw(&mut self, place: &Place) -> bool {
        let is_frozen = |object: &&Object| object.home == Home::Constant && object.source.is_some();
        let objects = place.targets().filter_map(Target::object).map(|id| &self.objects[id]);
        let spans: Vec<_> = objects.filter(is_frozen).map(|object| object.span).collect();
        self.entry.thawed.extend(&spans);
        if !spans.is_empty() {
            self.forget_targets();
        }
        !spans.is_empty()
    }

    /// The type at the end of a route, and the name of a variable for it.
    fn along(&self, id: ObjectId, route: &[u32]) -> (CType, String) {
        let object = &self.objects[id];
        let (mut ty, mut name) = (object.ty.clone(), object.name.clone());
        for (at, &step) in route.iter().enumerate() {
            name += &if at == 0 && object.home == Home::Host { String::new() } else { suffix(&ty, step) };
            ty = match &*ty.kind {
                Kind::Array(element, _) => element.clone(),
                _ => ty.part(step).map_or(ty, |(part, _)| part),
            };
        }
        (ty, name)
    }

    pub fn route_name(&self, id: ObjectId, route: &Route) -> String {
        self.along(id, route).1
    }

    /// The scalar parameter for a number on the host.
    fn input(&mut self, id: ObjectId, route: Route) -> Expr {
        let known = self.objects[id].inputs.get(&route).copied();
        let var = known.unwrap_or_else(|| {
            let (ty, name) = self.along(id, &route);
            self.scalar_parameter(&name, ty.stored().expect("the route leads to a number"), self.objects[id].span)
        });
        self.objects[id].inputs.insert(route, var);
        self.vars.read(var)
    }

    /// What a pointer on the host points to when the function starts.
    pub fn input_pointer(&mut self, id: ObjectId, route: &Route, span: Span) -> Checked<Place> {
        let (ty, name) = self.along(id, route);
        let pointee = ty.pointee().expect("the route leads to a pointer").clone();
        let key = Key::Pointee(id, route.clone());
        let object = match self.entry.ids.get(&key) {
            _ if matches!(self.objects[id].source, Some(Source::Result)) => {
                return Ok(Place::new(pointee, Target::Null));
            }
            Some(&object) => object,
            None => {
                let object = Object::new(&name, pointee.clone().array(None), Home::Device, self.objects[id].span);
                let object = self.add_object(key, object, Source::Pointee(id, route.clone()));
                self.retype_pointee(object, pointee.clone(), span)?;
                object
            }
        };
        Ok(match self.objects[object].home {
            Home::Position(base, at) => Place::new(pointee, Target::At(base, vec![Step::Index(self.vars.read(at))])),
            _ => variable(object, pointee),
        })
    }

    /// A struct is taken to be on the host until it turns out to be one of an array.
    pub fn retype_pointee(&mut self, id: ObjectId, element: CType, span: Span) -> Checked<()> {
        if matches!(&*element.innermost().kind, Kind::Record(record) if record.item.is_some()) {
            self.complete(&element, span)?;
        }
        let mut holder = id;
        while let Some(Source::Pointee(outer, _)) = self.objects[holder].source {
            if element.layout().is_some() && self.is_alike(self.objects[outer].ty.innermost(), &element) {
                return self.refuse(
                    span,
                    "linked structures are not supported",
                    "keep the nodes in an array, and link them by position",
                );
            }
            holder = outer;
        }
        self.objects[id].home = if element.layout().is_some() { Home::Host } else { Home::Device };
        self.objects[id].ty = element.array(None);
        Ok(())
    }

    /// Whether the object is on the device now.
    pub fn move_to_device(&mut self, id: ObjectId) -> bool {
        let object = &mut self.objects[id];
        let is_movable = matches!(object.source, Some(Source::Pointee(..) | Source::Global(_) | Source::Static(_)));
        if object.home == Home::Host && is_movable {
            object.home = Home::Device;
            self.forget_targets();
        }
        self.objects[id].home == Home::Device
    }

    /// The holder of a number on the host, unless the access shows that the object is on the device.
    pub fn host_number(&mut self, id: ObjectId, steps: &[Step], is_write: bool, span: Span) -> Checked<Option<Expr>> {
        let (fields, route) = (fields_of(steps), self.route(id, steps));
        let is_first = matches!(&steps[0], Step::Index(index) if index.as_int() == Some(0));
        let indexed = (1..steps.len()).filter(|&at| steps[at].index().is_some());
        let extents: Vec<_> = indexed.map(|at| self.extent_at(id, &steps[..at]).unwrap_or(i128::MAX)).collect();
        let count = extents.iter().fold(1, |count: i128, &extent| count.saturating_mul(extent));
        let needs_copy = is_write || route.is_none();
        let is_too_long = needs_copy && count > if is_write { MOST_WRITTEN } else { MOST_COPIED } as i128;
        let is_plain = !self.objects[id].ty.has_pointers();
        if (!is_first || (is_plain && is_too_long)) && self.move_to_device(id) {
            return Ok(None);
        }
        let stored = self.held(id, steps).stored().expect("the steps lead to a number");
        if !is_first {
            return Ok(Some(self.forbidden(&super::pointers::PAST_SCALAR, stored, span)));
        }
        if is_too_long {
            let message =
                format!("this array is too long to be part of `{}`, which is on the host", self.objects[id].name);
            return self.refuse(span, message, "make the field a pointer, or pass the array as a parameter");
        }
        let object = &mut self.objects[id];
        self.pass.has_learned |= needs_copy && object.copied.insert(fields.clone()) && !object.inputs.is_empty();
        object.written.extend(is_write.then(|| fields.clone()));
        if let Some(route) = route.filter(|_| !object.copied.contains(&fields)) {
            return Ok(Some(self.input(id, route)));
        }
        let copy = match self.pass.copies.get(&(id, fields.clone())) {
            Some(copy) => copy.var,
            None => self.copy_of_input(id, steps, &extents),
        };
        Ok(Some(self.access(copy, steps[1..].iter().filter_map(Step::index).cloned().collect(), span)))
    }

    /// Makes the local that stands for all the numbers that these fields lead to.
    fn copy_of_input(&mut self, id: ObjectId, steps: &[Step], extents: &[i128]) -> VarId {
        let mut elements = vec![(vec![0], Vec::new())];
        let mut remaining = extents.iter();
        for step in &steps[1..] {
            let (numbers, is_index) = match step {
                Step::Field(field) => (*field..field + 1, false),
                _ => (0..remaining.next().map_or(0, |&extent| extent as u32), true),
            };
            let longer = |(route, subscripts): (Route, Vec<Expr>)| {
                numbers.clone().map(move |it| {
                    (
                        [&route[..], &[it]].concat(),
                        subscripts.iter().cloned().chain(is_index.then(|| Expr::i32(it))).collect(),
                    )
                })
            };
            elements = elements.into_iter().flat_map(longer).collect();
        }
        let (span, ty) = (self.objects[id].span, self.held(id, steps).stored().expect("the steps lead to a number"));
        let name = self.route_name(id, &elements.first().map(|(route, _)| route.clone()).unwrap_or_default());
        let name = if extents.is_empty() { &name } else { name.trim_end_matches("_0") };
        let var = self.add_local(name, ty, extents.iter().map(|&extent| Expr::i32(extent)).collect(), span);
        self.pass.prologue.push(Stmt::Declare(var));
        self.pass.fields.extend((steps.len() > 1).then_some(var));
        let elements: Vec<_> = elements.into_iter().map(|(route, at)| (route, self.access(var, at, span))).collect();
        for (route, element) in &elements {
            let is_result = matches!(self.objects[id].source, Some(Source::Result));
            let first = if is_result { Expr::int(ty, 0) } else { self.input(id, route.clone()) };
            self.pass.prologue.push(Stmt::write(element.clone(), first));
        }
        self.pass.copies.insert((id, fields_of(steps)), Copied { var, elements });
        var
    }
}

/// The local that stands for numbers on the host.
pub struct Copied {
    pub var: VarId,
    pub elements: Vec<(Route, Expr)>,
}
