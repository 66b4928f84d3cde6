//! Objects, and the scalars and arrays of the IR that hold their numbers.
//!
//! What the function owns gets one variable for each field, with a dimension for each array on the way there. What the
//! caller owns keeps C's layout: an array of structs is one array for each type of number in it.
//!
//! Objects outlive a pass over the function, and keep what it has learned of them: see `entry.rs`.

use super::cells::Cell;
use super::checker::Checker;
use super::places::{Place, Step, Target, index_product, index_sum, small};
use super::types::{CType, Kind};
use crate::diagnostics::{Checked, Span};
use crate::ir::{Access, Expr, Site, Stmt, Storage, Type, Value, VarId, Variable};
use crate::syntax::{ItemId, Name};
use std::collections::{BTreeMap, BTreeSet};

pub type ObjectId = usize;

/// The numbers of the fields on the way into an object, with or without the constant indices among them.
pub type Route = Vec<u32>;

/// What makes an object the same one in the next pass.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    /// The inlined call, the place in the source, and how many were made there before.
    Site(usize, Span, usize),
    Pointee(ObjectId, Route),
    Global(ItemId, Name, Span),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Local,
    Constant,
    /// The caller's, which the launcher reads. Its type is an array, of which only element 0 exists.
    Host,
    /// The caller's array.
    Device,
    /// No object after all: its pointer is this far into another.
    Position(ObjectId, VarId),
}

/// How the caller hands an object over.
#[derive(Clone)]
pub enum Source {
    Declared(usize),
    /// With its place among the declarations.
    Global(usize),
    /// A function's `static` variable, likewise.
    Static(usize),
    Result,
    Pointee(ObjectId, Route),
}

pub struct Object {
    pub name: String,
    pub ty: CType,
    pub span: Span,
    pub home: Home,
    pub source: Option<Source>,
    /// The pass that declared it last, and how many loops were around that.
    pub declared: (usize, usize),
    /// By the fields that lead to them: a constant, a scalar, or an array as an element with no subscripts.
    pub numbers: BTreeMap<Route, Expr>,
    pub cells: BTreeMap<Route, Cell>,
    pub is_flat: bool,
    pub is_accessed: bool,
    /// Of a host object: its scalar parameters, and the fields that need a copy or are written.
    pub inputs: BTreeMap<Route, VarId>,
    pub copied: BTreeSet<Route>,
    pub written: BTreeSet<Route>,
    /// Of a device object: its arrays, and the scalars that are the extents of its rows.
    pub views: Vec<VarId>,
    pub row_lengths: Vec<VarId>,
    /// The parameter that says whether it is there.
    pub given: Option<VarId>,
    pub initial: Option<std::sync::Arc<[Value]>>,
}

impl Object {
    pub fn new(name: &str, ty: CType, home: Home, span: Span) -> Self {
        let (numbers, cells, inputs, copied, written, views, row_lengths) = Default::default();
        let (name, source, declared, given, initial) = (name.into(), None, (0, 0), None, None);
        let (is_flat, is_accessed) = (false, false);
        Self {
            name,
            ty,
            span,
            home,
            source,
            declared,
            numbers,
            cells,
            is_flat,
            is_accessed,
            inputs,
            copied,
            written,
            views,
            row_lengths,
            given,
            initial,
        }
    }
}

/// A number of a type, with the fields and the extents on the way to it.
pub struct Group {
    pub fields: Route,
    pub suffix: String,
    pub ty: Type,
    pub extents: Vec<Expr>,
}

pub fn fields_of(steps: &[Step]) -> Route {
    steps.iter().filter_map(|step| if let Step::Field(field) = step { Some(*field) } else { None }).collect()
}

/// What a variable's name gains from one step.
pub fn suffix(ty: &CType, step: u32) -> String {
    match (ty.layout(), &*ty.kind) {
        (Some(layout), _) => layout.fields[step as usize].name.as_ref().map(|it| format!("_{it}")).unwrap_or_default(),
        (_, Kind::Complex(_)) => ["_re", "_im"][step as usize].into(),
        _ => format!("_{step}"),
    }
}

impl Checker<'_> {
    /// A number that stands for this place in the source and in the chain of calls, in every pass.
    pub fn site(&mut self, span: Span) -> Key {
        let earlier = self.pass.sites.entry((self.frame.call, span)).or_default();
        *earlier += 1;
        Key::Site(self.frame.call, span, *earlier)
    }

    /// Brings an object of the function's own into being, with no variables yet.
    pub fn new_object(&mut self, name: &str, ty: CType, span: Span) -> ObjectId {
        let (key, name) = (self.site(span), if name.is_empty() { "literal" } else { name });
        let id = *self.entry.ids.entry(key).or_insert(self.objects.len());
        match self.objects.get_mut(id) {
            Some(object) => (object.ty, object.numbers, object.is_accessed) = (ty, BTreeMap::new(), false),
            None => self.objects.push(Object::new(name, ty, Home::Local, span)),
        }
        self.objects[id].declared = (self.pass.number, self.context.loop_depth);
        id
    }

    pub fn whole(&self, id: ObjectId) -> Place {
        Place::new(self.objects[id].ty.clone(), Target::At(id, Vec::new()))
    }

    pub fn declare_object(&mut self, name: &str, ty: CType, span: Span) -> Checked<Place> {
        let id = self.new_object(name, ty, span);
        self.declare_variables(id)?;
        Ok(self.whole(id))
    }

    pub fn declare_variables(&mut self, id: ObjectId) -> Checked<()> {
        let Object { ty, span, name, is_flat, .. } = &self.objects[id];
        let (ty, span, name, is_flat) = (ty.clone(), *span, name.clone(), *is_flat);
        let flat = ty.scalar().filter(|_| is_flat).and_then(|unit| Some((unit, self.units(&ty, &unit.into())?)));
        let groups = match flat {
            Some((ty, length)) => {
                vec![Group { fields: Route::new(), suffix: String::new(), ty, extents: vec![length] }]
            }
            None => self.groups(&ty, span)?,
        };
        for Group { fields, suffix, ty, extents } in groups {
            let var = self.add_local(&format!("{name}{suffix}"), ty, extents, span);
            self.block.push(Stmt::Declare(var));
            self.pass.fields.extend((!fields.is_empty()).then_some(var));
            self.objects[id].numbers.insert(fields, self.vars.read(var));
        }
        self.declare_cells(id);
        Ok(())
    }

    pub fn groups(&mut self, ty: &CType, span: Span) -> Checked<Vec<Group>> {
        if let Some(ty) = ty.stored() {
            return Ok(vec![Group { fields: Route::new(), suffix: String::new(), ty, extents: Vec::new() }]);
        }
        let mut groups = Vec::new();
        if let Kind::Array(element, Some(extent)) = &*ty.kind {
            groups = self.groups(element, span)?;
            groups.iter_mut().for_each(|group| group.extents.insert(0, extent.clone()));
        }
        for (at, (part, _)) in (0..).zip(ty.parts()) {
            for mut group in self.nested(span, |this| this.groups(&part, span))? {
                group.fields.insert(0, at);
                group.suffix.insert_str(0, &suffix(ty, at));
                groups.push(group);
            }
        }
        let rank = groups.iter().map(|group| group.extents.len()).max().unwrap_or(0);
        self.within_limit(crate::limits::DIMENSIONS, rank, span).map(|()| groups)
    }

    /// Makes an object one row of numbers, if it can be.
    pub fn flatten(&mut self, id: ObjectId) -> bool {
        let object = &mut self.objects[id];
        if object.home == Home::Constant && (object.ty.innermost().stored().is_none() || !object.ty.is_array()) {
            return false;
        }
        if !std::mem::replace(&mut object.is_flat, true) {
            object.views.clear();
            self.forget_targets();
        }
        true
    }

    /// The scalar, element or constant that holds a number.
    pub fn number_at(&mut self, target: &Target, ty: &CType, is_write: bool, span: Span) -> Checked<Expr> {
        let stored = ty.stored().expect("the place is a number's");
        let (id, steps) = match target {
            Target::At(id, steps) if self.is_alike(&self.held(*id, steps), ty) => (*id, steps),
            Target::Invalid(reason) => return Ok(self.forbidden(reason, stored, span)),
            _ => return Ok(self.forbidden(&super::pointers::OTHER_TYPE, stored, span)),
        };
        let stored = self.held(id, steps).stored().unwrap_or(stored);
        self.objects[id].is_accessed = true;
        if self.objects[id].home == Home::Host
            && let Some(number) = self.host_number(id, steps, is_write, span)?
        {
            return Ok(number);
        }
        let object = &self.objects[id];
        let is_flat = object.is_flat || matches!(steps[..], [Step::Flat(_)]);
        let flat = is_flat.then(|| self.flat_index(id, steps)).flatten();
        let (holder, subscripts) = match object.home {
            Home::Device => {
                let subscripts = flat.map_or_else(|| self.device_subscripts(id, steps, stored), |index| vec![index]);
                (Some(Expr::Var(self.view(id, stored, span)?, stored)), subscripts)
            }
            _ => {
                let holder = object.numbers.get(&if is_flat { Route::new() } else { fields_of(steps) }).cloned();
                (holder, flat.map_or_else(|| target.indices().cloned().collect(), |index| vec![index]))
            }
        };
        match holder {
            Some(constant @ Expr::Const(_)) => Ok(constant),
            Some(Expr::Var(var, _)) if is_flat && self.vars[var].extents.len() > 1 => {
                let mut row = self.vars[var].clone();
                row.extents = vec![row.extents.into_iter().fold(Expr::i32(1), index_product)];
                let var = self.vars.add(row);
                Ok(self.access(var, subscripts, span))
            }
            Some(Expr::Var(var, _)) if self.vars[var].extents.len() == subscripts.len() => {
                Ok(self.access(var, subscripts, span))
            }
            _ => Ok(self.forbidden(&super::pointers::OTHER_TYPE, stored, span)),
        }
    }

    pub fn access(&self, array: VarId, subscripts: Vec<Expr>, span: Span) -> Expr {
        match subscripts.is_empty() {
            true => self.vars.read(array),
            false => Expr::Load(Access { array, ty: self.vars[array].ty, subscripts, site: Site { span, checked: 0 } }),
        }
    }

    /// One for each array or row, and for a struct one more, which counts numbers of the type `unit` inside it.
    fn device_subscripts(&self, id: ObjectId, steps: &[Step], unit: Type) -> Vec<Expr> {
        let outer = steps.iter().take_while(|step| step.index().is_some()).count();
        let mut subscripts: Vec<_> = steps[..outer].iter().filter_map(Step::index).cloned().collect();
        let count = |bytes: u64| small(Expr::int(Type::I64, bytes / u64::from(unit.bytes())));
        let term = |at: usize| match &steps[at] {
            Step::Field(field) => count(self.held(id, &steps[..at]).part(*field).map_or(0, |(_, offset)| offset)),
            Step::Index(index) | Step::Flat(index) => {
                index_product(index.clone(), count(self.held(id, &steps[..=at]).bytes().unwrap_or(0)))
            }
        };
        subscripts.extend((outer..steps.len()).map(term).reduce(index_sum));
        subscripts
    }

    /// The array parameter for a device object's numbers of one type.
    pub fn view(&mut self, id: ObjectId, ty: Type, span: Span) -> Checked<VarId> {
        let object = &self.objects[id];
        if let Some(&view) = object.views.iter().find(|&&view| self.vars[view].ty == ty) {
            return Ok(view);
        }
        let (mut inner, mut name, declared) = (object.ty.clone(), object.name.clone(), object.span);
        if !object.views.is_empty() {
            name += &format!("_{}", ty.c_name().replace(' ', "_"));
        }
        let (var, mut extents, mut rows) = (self.add_local(&name, ty, Vec::new(), declared), Vec::new(), 0);
        let is_table = inner.innermost().pointee().is_some();
        while let Kind::Array(element, _) | Kind::Pointer(element) = &*inner.kind.clone() {
            if is_table && inner.is_array() && !extents.is_empty() {
                let message = format!("`{name}` mixes arrays with pointers");
                return self.refuse(span, message, "declare it with pointers alone, or with extents alone");
            }
            extents.push(match &*inner.kind {
                Kind::Array(_, extent) if !is_table => extent.clone().unwrap_or(Expr::Length(var)),
                _ => {
                    if rows == self.objects[id].row_lengths.len() {
                        let length = self.scalar_parameter(
                            &format!("{name}_{}", if rows == 0 { "rows" } else { "columns" }),
                            Type::I64,
                            declared,
                        );
                        self.objects[id].row_lengths.push(length);
                    }
                    rows += 1;
                    self.vars.read(self.objects[id].row_lengths[rows - 1])
                }
            });
            inner = element.clone();
        }
        if inner.layout().is_some_and(|layout| !layout.is_exact) {
            let message = format!("`{inner}` is packed, or has an alignment that is no plain number");
            return self.refuse(span, message, "order its fields so that it needs no attribute");
        }
        if inner.stored().is_none() {
            extents.push(small(Expr::int(Type::I64, inner.bytes().unwrap_or(0) / u64::from(ty.bytes()))));
        }
        if self.objects[id].is_flat {
            extents = vec![match extents[0] {
                Expr::Length(_) => Expr::Length(var),
                _ => extents.into_iter().fold(Expr::i32(1), index_product),
            }];
        }
        self.within_limit(crate::limits::DIMENSIONS, extents.len(), span)?;
        (self.vars[var].extents, self.vars[var].storage) = (extents, Storage::Parameter { is_const: inner.is_const });
        self.objects[id].views.push(var);
        Ok(var)
    }

    pub fn scalar_parameter(&mut self, name: &str, ty: Type, span: Span) -> VarId {
        let storage = Storage::Parameter { is_const: false };
        let var = self.vars.add(Variable { name: name.into(), ty, extents: Vec::new(), storage, span });
        self.fixed.insert(var, None);
        var
    }
}
