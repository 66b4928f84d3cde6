//! The Rust types of what a stub takes.
//!
//! A struct of numbers has C's layout. One with pointers borrows its arrays, and has only the pointers that the
//! module's functions use, each as mutable as they need it.

use super::expr::type_name;
use crate::emit::c_types::field_names;
use crate::emit::namer::{Language, Namer};
use crate::gpu::{Entry, Module};
use crate::ir::{Origin, Path, Pointer, Reach, Record, Shape};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What the private module already calls a type.
const TAKEN: &str = "Argument Array ArrayMut Complex D Device Error Lease Option Program Region Result Rows Size \
    bool f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 usize str types";

/// A struct by its name and its fields' names, and one of those by its number.
type FieldKey = (String, Vec<String>, u32);

#[derive(Clone)]
pub struct Use {
    pub pointer: Pointer,
    pub is_mutable: bool,
}

pub struct Types {
    /// What any function does with the pointers in a field.
    uses: BTreeMap<FieldKey, Use>,
    namer: Namer,
    /// Each struct's name in C, its text without a name, and its name here.
    defined: Vec<(String, String, String)>,
    text: String,
}

fn key(record: &Record, field: u32) -> FieldKey {
    (record.name.clone(), record.fields.iter().map(|it| it.name.clone()).collect(), field)
}

/// Whether the function writes through the pointer at the path, or changes it or what it points to on the host.
fn mutates(entry: &Entry, path: &Path) -> bool {
    let is_under = |own: &Path| own.param == path.param && own.steps.starts_with(&path.steps);
    entry.signature.origins.iter().any(|(var, origin)| match origin {
        Origin::Array(own) => is_under(own) && entry.writes(*var),
        Origin::Output(own) | Origin::Choice(own, _) => is_under(own),
        _ => false,
    })
}

impl Types {
    pub fn of(module: &Module) -> Self {
        let mut uses = BTreeMap::<FieldKey, Use>::new();
        for entry in &module.entries {
            for path in entry.signature.origins.iter().filter_map(|(_, origin)| origin.path()) {
                let mut field = None;
                for length in 0..=path.steps.len() {
                    let prefix = Path { param: path.param, steps: path.steps[..length].into() };
                    match (entry.signature.shape(&prefix), path.steps.get(length)) {
                        (Shape::Record(record), Some(&step)) => field = Some(key(record, step)),
                        (Shape::Pointer(pointer), _) if field.is_some() => {
                            let own = Use { pointer: (**pointer).clone(), is_mutable: false };
                            let known = uses.entry(field.take().unwrap_or_default()).or_insert(own);
                            known.pointer.is_optional |= pointer.is_optional;
                            known.is_mutable |= mutates(entry, &prefix);
                        }
                        _ => {}
                    }
                }
            }
        }
        Self {
            uses,
            namer: Namer::new(Language::Rust, TAKEN.split_whitespace()),
            defined: Vec::new(),
            text: String::new(),
        }
    }

    /// How the pointer at the end of a path is passed.
    pub fn use_of(&self, entry: &Entry, path: &Path) -> Option<Use> {
        let pointer = entry.signature.shape(path).as_pointer()?;
        let last = entry.signature.walk(path).filter(|(shape, _)| !matches!(shape, Shape::List(..))).last();
        if let Some((Shape::Record(record), field)) = last {
            return self
                .uses
                .get(&key(record, field))
                .map(|it| Use { is_mutable: it.is_mutable || self.holds_mutable(&it.pointer), ..it.clone() });
        }
        let is_mutable = match pointer.reach {
            Reach::Host => mutates(entry, path) || self.holds_mutable(pointer),
            _ => !pointer.is_const || mutates(entry, path),
        };
        Some(Use { pointer: pointer.clone(), is_mutable })
    }

    fn holds_mutable(&self, pointer: &Pointer) -> bool {
        pointer.reach == Reach::Host && self.any_use(&pointer.to, &|it| it.is_mutable)
    }

    /// Whether any pointer in the shape is used in a way that passes the test.
    pub fn any_use(&self, shape: &Shape, test: &dyn Fn(&Use) -> bool) -> bool {
        let inner = |it: &Use| test(it) || (it.pointer.reach == Reach::Host && self.any_use(&it.pointer.to, test));
        match shape {
            Shape::List(element, _) => self.any_use(element, test),
            Shape::Record(record) => {
                (0..).zip(&record.fields).any(|(at, field)| match self.uses.get(&key(record, at)) {
                    Some(used) => inner(used),
                    None => self.any_use(&field.shape, test),
                })
            }
            _ => false,
        }
    }

    /// `is_generic` lets a plain array be of any type that implements the trait.
    pub fn pointer(&mut self, Use { pointer, is_mutable }: &Use, is_generic: bool) -> String {
        let (borrow, array) = if *is_mutable { ("&'a mut ", "ArrayMut") } else { ("&'a ", "Array") };
        let borrow = if is_generic { borrow.replace("'a ", "") } else { borrow.into() };
        let text = match (pointer.reach, &pointer.to) {
            (Reach::Position, _) => "usize".into(),
            (Reach::Host, Shape::Pointer(inner)) => {
                format!("{borrow}{}", self.pointer(&Use { pointer: (**inner).clone(), is_mutable: true }, false))
            }
            (Reach::Host, to) => format!("{borrow}{}", self.on_host(to)),
            (Reach::Device, to) if is_generic && !pointer.is_optional => {
                format!("{borrow}(impl {array}<{}, D> + ?Sized)", self.data(to))
            }
            (Reach::Device, to) => format!("{borrow}dyn {array}<{}, D>", self.data(to)),
            (Reach::Rows(depth), to) => format!("Rows<{borrow}dyn {array}<{}, D>, {}>", self.data(to), depth - 1),
        };
        if pointer.is_optional { format!("Option<{text}>") } else { text }
    }

    pub fn on_host(&mut self, shape: &Shape) -> String {
        match shape {
            Shape::List(element, length) => format!("[{}; {length}]", self.on_host(element)),
            Shape::Record(record) if has_pointers(shape) => self.borrowing(record),
            _ => self.data(shape),
        }
    }

    /// With C's layout.
    pub fn data(&mut self, shape: &Shape) -> String {
        match shape {
            Shape::Number(ty) => type_name(*ty).into(),
            Shape::Half => "u16".into(),
            Shape::Complex(ty) => format!("Complex<{}>", type_name(*ty)),
            Shape::List(element, length) => format!("[{}; {length}]", self.data(element)),
            Shape::Record(record) => self.plain(record),
            Shape::Pointer(_) => "u64".into(),
            Shape::Opaque { bytes, .. } => format!("[u8; {bytes}]"),
        }
    }

    fn plain(&mut self, record: &Arc<Record>) -> String {
        let (mut fields, mut checks, mut end) = (String::new(), String::new(), 0u64);
        let named =
            record.fields.iter().zip(field_names(record, Language::Rust)).filter(|(it, _)| it.shape.bytes() > 0);
        for (at, (field, name)) in named.enumerate() {
            let alignment = if matches!(field.shape, Shape::Opaque { .. }) { 1 } else { field.shape.alignment() };
            if end.next_multiple_of(alignment) != field.offset {
                fields += &format!("    pub _gap{at}: [u8; {}],\n", field.offset - end);
            }
            fields += &format!("    pub {name}: {},\n", self.data(&field.shape));
            checks += &format!("    assert!(::core::mem::offset_of!(@, {name}) == {});\n", field.offset);
            end = field.offset + field.shape.bytes();
        }
        if end.next_multiple_of(record.alignment) < record.bytes {
            fields += &format!("    pub _rest: [u8; {}],\n", record.bytes - end);
        }
        let Record { name, bytes, alignment, .. } = &**record;
        let text = format!(
            "/// The C struct `{name}`, with its layout.\n#[derive(Clone, Copy, Debug, PartialEq)]\n#[repr(C, align({alignment}))]
pub struct @ {{\n{fields}}}\nconst _: () = {{\n    assert!(::core::mem::size_of::<@>() == {bytes});\n{checks}}};
impl Default for @ {{\n    fn default() -> Self {{\n        unsafe {{ ::core::mem::zeroed() }}\n    }}\n}}
unsafe impl ::loopc_runtime::cudarc::driver::DeviceRepr for @ {{}}
unsafe impl ::loopc_runtime::cudarc::driver::ValidAsZeroBits for @ {{}}\n"
        );
        self.define(name, text)
    }

    fn borrowing(&mut self, record: &Arc<Record>) -> String {
        let mut fields = String::new();
        for ((at, field), name) in (0..).zip(&record.fields).zip(field_names(record, Language::Rust)) {
            let (mut inner, mut lengths) = (&field.shape, Vec::new());
            while let Shape::List(element, length) = inner {
                (inner, _) = (element, lengths.push(length));
            }
            let ty = match (inner, self.uses.get(&key(record, at)).cloned()) {
                (_, Some(used)) => self
                    .pointer(&Use { is_mutable: used.is_mutable || self.holds_mutable(&used.pointer), ..used }, false),
                (Shape::Pointer(_) | Shape::Opaque { .. }, None) => continue,
                _ => self.on_host(inner),
            };
            fields +=
                &format!("    pub {name}: {},\n", lengths.iter().rfold(ty, |ty, length| format!("[{ty}; {length}]")));
        }
        let generics = match (fields.contains("'a"), fields.contains(", D>")) {
            (_, true) => ["<'a, D: Device>", "<'a, D>"],
            (true, false) => ["<'a>"; 2],
            (false, false) => [""; 2],
        };
        let text = format!(
            "/// The C struct `{}`, with the arrays that the functions use.\npub struct @{} {{\n{fields}}}\n",
            record.name, generics[0]
        );
        self.define(&record.name, text) + generics[1]
    }

    /// `@` stands for the name.
    fn define(&mut self, wanted: &str, text: String) -> String {
        if let Some((.., name)) = self.defined.iter().find(|(own, known, _)| own == wanted && *known == text) {
            return name.clone();
        }
        let words = wanted.strip_suffix("_t").unwrap_or(wanted).split('_').filter(|word| !word.is_empty());
        let name = self.namer.fresh(&words.map(|word| word[..1].to_uppercase() + &word[1..]).collect::<String>());
        self.text += &format!("\n{}", text.replace('@', &name));
        self.defined.push((wanted.into(), text, name.clone()));
        name
    }

    /// A module for the inside of the private one, unless there are no structs.
    pub fn into_module(self) -> Option<String> {
        let lines: String =
            self.text.lines().map(|line| format!("        {line}").trim_end().to_owned() + "\n").collect();
        (!lines.is_empty())
            .then(|| format!("\n    pub mod types {{\n        use super::*;\n{lines}    }}\n    use self::types::*;\n"))
    }
}

fn has_pointers(shape: &Shape) -> bool {
    match shape {
        Shape::List(element, _) => has_pointers(element),
        Shape::Record(record) => record.fields.iter().any(|field| has_pointers(&field.shape)),
        _ => matches!(shape, Shape::Pointer(_)),
    }
}
