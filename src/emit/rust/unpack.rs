//! The start and the end of a stub's function: from what the caller passes to the plan's parameters, and back.

use super::expr::{Expressions, type_name};
use super::string;
use super::types::{Types, Use};
use crate::emit::c_types::field_names;
use crate::emit::namer::Language;
use crate::gpu::{Entry, Fill};
use crate::ir::{Expr, Origin, Path, Reach, Role, Shape, Type, VarId};

/// Lines of code, apart from the signature's.
#[derive(Default)]
pub struct Unpacked {
    pub params: String,
    pub result: Option<String>,
    pub before: Vec<String>,
    /// These end with the function's value.
    pub after: Vec<String>,
}

pub fn from_bytes(ty: Type, bytes: &str) -> String {
    match ty {
        Type::Bool => format!("u8::from_ne_bytes({bytes}) != 0"),
        Type::Size => format!("Size(i64::from_ne_bytes({bytes}))"),
        ty => format!("{}::from_ne_bytes({bytes})", type_name(ty)),
    }
}

pub struct Unpacker<'a> {
    pub entry: &'a Entry,
    pub types: &'a mut Types,
    pub exprs: &'a Expressions<'a>,
    /// Of the caller's parameters.
    pub names: &'a [String],
}

impl Unpacker<'_> {
    pub fn unpack(mut self) -> Unpacked {
        let mut code = Unpacked::default();
        self.declare(&mut code);
        let (entry, signature) = (self.entry, &self.entry.signature);
        let (mut leases, mut with_call) = (Vec::new(), Vec::new());
        for (var, origin) in &signature.origins {
            let name = self.exprs.name(*var);
            let (lines, value) = match origin {
                Origin::Number(_) if signature.is_passed_itself(*var) => continue,
                Origin::Number(path) => (&mut code.before, self.read(path, |it| it.into())),
                Origin::IsGiven(path) => (&mut code.before, self.read(path, |it| format!("{it}.is_some()"))),
                Origin::Position(path, _) => {
                    (&mut code.before, self.read(&self.inside(path), |it| format!("count({it})")))
                }
                Origin::RowLength(_, 0) => continue,
                Origin::RowLength(path, axis) => {
                    (&mut code.before, self.read(&self.inside(path), |it| format!("count({it}.extents[{}])", axis - 1)))
                }
                Origin::Array(path) => (&mut leases, self.lease(path, *var)),
                Origin::Fields(_) => (&mut leases, self.view(*var)),
                Origin::AreSame(a, b) => {
                    (&mut leases, format!("{}.address() == {}.address()", self.exprs.name(*a), self.exprs.name(*b)))
                }
                Origin::Element(array, at) => {
                    let (array, ty) = (self.exprs.name(*array), entry.vars[*var].ty);
                    (
                        &mut with_call,
                        from_bytes(ty, &format!("unsafe {{ call.element(&{array}, {}, {at}) }}?", string(array))),
                    )
                }
                Origin::Output(_) | Origin::Choice(..) => (&mut with_call, "call.output()?".into()),
            };
            lines.push(format!("let {name} = {value};"));
        }
        code.before.append(&mut leases);
        for (var, origin) in &signature.origins {
            let Origin::RowLength(path, 0) = origin else { continue };
            let table =
                signature.origins.iter().find(|(_, it)| *it == Origin::Array(path.clone())).map_or(*var, |(it, _)| *it);
            let row: Vec<_> = entry.vars[table].extents[1..].iter().map(Expr::sized).collect();
            code.before.push(format!(
                "let {} = {}.rows(&[{}]);",
                self.exprs.name(*var),
                self.exprs.name(table),
                self.exprs.list(&row)
            ));
        }
        let begin = "let mut call = device.begin_staging(&PROGRAM)?;".to_owned();
        let is_early = !with_call.is_empty();
        code.before.extend(is_early.then(|| begin.clone()).into_iter().chain(with_call));
        for (param, array) in entry.params.iter().filter_map(|param| Some((param, param.array.as_ref()?))) {
            let name = self.exprs.name(param.var);
            let require = format!("{name}.require({}, &[{}])?;", string(name), self.exprs.list(&array.shape));
            code.before.extend(signature.pointer(param.var).map(|_| require));
        }
        code.before.extend((!is_early).then_some(begin));
        self.stage(&mut code.before);
        self.hand_back(&mut code);
        code
    }

    fn declare(&mut self, code: &mut Unpacked) {
        let signature = &self.entry.signature;
        for (at, param) in signature.params.iter().enumerate() {
            let ty = match (&param.shape, self.types.use_of(self.entry, &Path { param: at, steps: Vec::new() })) {
                (_, Some(Use { pointer, .. })) if param.role == Role::Result && pointer.reach == Reach::Host => {
                    let ty = self.types.data(&pointer.to);
                    code.before.push(format!("let {} = &mut <{ty}>::default();", self.names[at]));
                    code.result = Some(ty);
                    continue;
                }
                (Shape::Pointer(_) | Shape::Opaque { .. }, _)
                    if !signature.uses(at)
                        && !matches!(&param.shape, Shape::Pointer(it) if matches!(it.to, Shape::Record(_)) && it.reach == Reach::Host) =>
                {
                    continue;
                }
                (_, Some(used)) => self.types.pointer(&used, true),
                (shape, None) => self.types.on_host(shape),
            };
            let is_own = ty.starts_with(['R', 'O']) || param.shape.as_pointer().is_none();
            let is_changed = is_own && (ty.contains("mut ") || self.types.any_use(&param.shape, &|it| it.is_mutable));
            code.params += &format!("        {}{}: {ty},\n", if is_changed { "mut " } else { "" }, self.names[at]);
        }
        // The entry's own two, if it runs a slice.
        for param in &self.entry.params[signature.origins.len()..] {
            code.params +=
                &format!("        {}: {},\n", self.exprs.name(param.var), type_name(self.entry.vars[param.var].ty));
        }
    }

    /// The same path with a last step that only opens the `Option`, if the pointer at its end is one.
    fn inside(&self, path: &Path) -> Path {
        Path { param: path.param, steps: [&path.steps[..], &[0]].concat() }
    }

    /// A place, and the options that must hold something for it to exist. Each of those binds `it` anew.
    fn place(&self, path: &Path, is_mutable: bool) -> (String, Vec<String>) {
        let (mut text, mut options) = (self.names[path.param].clone(), Vec::new());
        for (length, (shape, step)) in self.entry.signature.walk(path).enumerate() {
            text = match (
                shape,
                self.types.use_of(self.entry, &Path { param: path.param, steps: path.steps[..length].into() }),
            ) {
                (Shape::Record(record), _) => format!("{text}.{}", field_names(record, Language::Rust)[step as usize]),
                (Shape::Complex(_), _) => format!("{text}.{}", ["re", "im"][step as usize]),
                (_, Some(Use { pointer, .. })) => {
                    if pointer.is_optional {
                        options.push(format!("{text}.{}()", if is_mutable { "as_mut" } else { "as_ref" }));
                        text = "(*it)".into();
                    }
                    if pointer.reach == Reach::Host { format!("(*{text})") } else { text }
                }
                _ => format!("{text}[{step}]"),
            };
        }
        (text, options)
    }

    fn within(options: &[String], value: String, otherwise: &str) -> String {
        options
            .iter()
            .rfold(value, |inner, option| format!("match {option} {{ Some(it) => {inner}, None => {otherwise} }}"))
    }

    fn read(&self, path: &Path, value: impl Fn(&str) -> String) -> String {
        let (place, options) = self.place(path, false);
        Self::within(&options, value(&place), "Default::default()")
    }

    fn lease(&self, path: &Path, array: VarId) -> String {
        let Some(Use { pointer, is_mutable }) = self.types.use_of(self.entry, path) else {
            return "Lease::none()".into();
        };
        let (mut place, options) = self.place(&self.inside(path), is_mutable);
        place += if matches!(pointer.reach, Reach::Rows(_)) { ".elements" } else { "" };
        let lease = match is_mutable {
            true if path.steps.is_empty() => format!("{place}.lease_mut(device)?"),
            true => format!("ArrayMut::lease_mut(unsafe {{ apart(&mut *{place}) }}, device)?"),
            false => format!("Array::lease(&*{place}, device)?"),
        };
        let lease = if !is_mutable && path.steps.is_empty() { format!("{place}.lease(device)?") } else { lease };
        let (lease, sizes) = (
            Self::within(&options, lease, "Lease::none()"),
            [pointer.to.bytes(), self.entry.vars[array].ty.bytes().into()],
        );
        match sizes {
            [whole, part] if whole == part => lease,
            [whole, part] => format!("({lease}).into_view({whole}, {part})"),
        }
    }

    fn view(&self, fields: VarId) -> String {
        let first = self.entry.signature.owner(fields);
        let [from, to] = [first, fields].map(|it| self.entry.vars[it].ty.bytes());
        format!("{}.view({from}, {to})", self.exprs.name(first))
    }

    /// Tells a device that takes host arrays what to copy.
    fn stage(&self, lines: &mut Vec<String>) {
        let (entry, exprs) = (self.entry, self.exprs);
        let arrays = || entry.params.iter().filter_map(|param| Some((param.var, param.array.as_ref()?)));
        for (var, array) in arrays() {
            let name = exprs.name(var);
            if entry.signature.owner(var) != var {
                lines.push(format!("let {name} = {};", self.view(var)));
            }
            let Some(traffic) = &array.traffic else { continue };
            let views = arrays().filter(|(view, _)| entry.signature.owner(*view) == var);
            let bytes =
                views.map(|(view, it)| Expr::product(Type::Size, it.shape.clone()) * entry.vars[view].ty.bytes());
            let shape = exprs.list(&bytes.reduce(Expr::greatest));
            lines.push(format!("if let Some(mut traffic) = {name}.traffic({shape}, {}) {{", traffic.is_open));
            let written = if entry.writes(var) { &traffic.written[..] } else { &[] };
            for (verb, ranges) in [("reads", &traffic.read[..]), ("writes", written)] {
                lines.extend(
                    ranges.iter().map(|it| format!("    traffic.{verb}({});", exprs.list([&it.start, &it.end]))),
                );
            }
            for Fill { first, bytes, steps } in &traffic.filled {
                let steps: Vec<_> = steps.iter().map(|step| format!("[{}]", exprs.list(step))).collect();
                lines.push(format!("    traffic.fills({}, &[{}]);", exprs.list([first, bytes]), steps.join(", ")));
            }
            lines.extend([format!("    unsafe {{ call.stage(&{name}, &traffic) }}?;"), "}".into()]);
        }
    }

    fn hand_back(&self, code: &mut Unpacked) {
        let (mut stores, mut swapped) = (Vec::new(), Vec::new());
        for (var, origin) in &self.entry.signature.origins {
            let (name, Origin::Output(path) | Origin::Choice(path, _)) = (self.exprs.name(*var), origin) else {
                continue;
            };
            let value = from_bytes(self.entry.vars[*var].ty, &format!("unsafe {{ call.fetch({name}.address()) }}?"));
            code.after.push(format!("let {name} = {value};"));
            let (place, options) = self.place(path, true);
            match origin {
                Origin::Choice(_, sources) => swapped.push((path, sources, name, (place, options))),
                _ => stores.push(Self::within(&options, format!("{place} = {name}"), "()") + ";"),
            }
        }
        // Pointers that exchange arrays only among themselves have one type.
        while let Some((first, ..)) = swapped.first() {
            let element =
                |path: &Path| self.entry.signature.shape(path).as_pointer().map(|it| (it.to.clone(), it.reach));
            let own = element(first);
            let group: Vec<_> = swapped.extract_if(.., |(path, ..)| element(path) == own).collect();
            let number =
                |source: &Path| group.iter().position(|(path, ..)| *path == source).unwrap_or(group.len()).to_string();
            let sources = group.iter().map(|(_, sources, name, _)| {
                format!("[{}][{name} as usize]", sources.iter().map(number).collect::<Vec<_>>().join(", "))
            });
            let places = group.iter().map(|(.., (place, options))| {
                Self::within(options, format!("unsafe {{ apart(&mut {place}) }}"), "break 'swap")
            });
            let [places, sources] = [places.collect::<Vec<_>>(), sources.collect()].map(|all| all.join(", "));
            stores.push(format!("'swap: {{ permute(&mut [{places}], &[{sources}])?; }}"));
        }
        if stores.is_empty() {
            return code.after.push("call.finish()".into());
        }
        let result = self.names.last().filter(|_| code.result.is_some()).map_or("()".into(), |name| format!("*{name}"));
        code.after.extend(["call.finish()?;".into()].into_iter().chain(stores).chain([format!("Ok({result})")]));
    }
}
