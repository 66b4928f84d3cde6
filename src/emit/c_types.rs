//! The C spelling of what launchers take. A struct has a mirror, `loopc_NAME`, since its own name is the caller's.

use super::namer::{Language, Namer};
use crate::gpu::Module;
use crate::ir::{Pointer, Reach, Record, Shape, Type};
use std::sync::Arc;

/// The structs of a module, each after those that it contains.
#[derive(Default)]
pub struct CTypes {
    /// Each one's name and its fields.
    structs: Vec<(String, String)>,
    names: Vec<(Shape, String)>,
}

/// The names of a record's fields that are legal in a language.
pub fn field_names(record: &Arc<Record>, language: Language) -> Vec<String> {
    let mut namer = Namer::new(language, [""]);
    record.fields.iter().map(|field| namer.fresh(&field.name)).collect()
}

impl CTypes {
    pub fn of(module: &Module) -> Self {
        let mut types = Self::default();
        module.entries.iter().flat_map(|entry| &entry.signature.params).for_each(|param| types.add(&param.shape));
        types
    }

    fn add(&mut self, shape: &Shape) {
        let (stem, fields) = match shape {
            _ if self.names.iter().any(|(known, _)| known == shape) => return,
            Shape::Number(_) | Shape::Opaque { .. } => return,
            Shape::List(inner, _) => return self.add(inner),
            Shape::Pointer(pointer) => return self.add(&pointer.to),
            Shape::Half => ("half".into(), "    unsigned short bits;\n".into()),
            Shape::Complex(ty) => (format!("{}_complex", ty.c_name()), format!("    {} re, im;\n", ty.c_name())),
            Shape::Record(record) => {
                record.fields.iter().for_each(|field| self.add(&field.shape));
                (record.name.clone(), self.fields(record))
            }
        };
        let names =
            (1..).map(|number| if number == 1 { format!("loopc_{stem}") } else { format!("loopc_{stem}{number}") });
        let mut names = names.filter(|name| self.structs.iter().all(|known| known.0 != *name || known.1 == fields));
        let name = names.next().unwrap_or_default();
        if self.structs.iter().all(|known| known.0 != name) {
            self.structs.push((name.clone(), fields));
        }
        self.names.push((shape.clone(), name));
    }

    fn fields(&self, record: &Arc<Record>) -> String {
        let (mut text, mut end) = (String::new(), 0u64);
        let is_overaligned = record.fields.iter().all(|field| field.shape.alignment() < record.alignment);
        let fields =
            record.fields.iter().zip(field_names(record, Language::Cuda)).filter(|(it, _)| it.shape.bytes() > 0);
        for (at, (field, name)) in fields.enumerate() {
            if end.next_multiple_of(field.shape.alignment()) != field.offset {
                text += &format!("    char _gap{at}[{}];\n", field.offset - end);
            }
            let (base, extents) = self.declared(&field.shape);
            let least = if is_overaligned && at == 0 { record.alignment } else { 0 };
            let alignment = least.max(if base == "char " { field.shape.alignment() } else { 0 });
            let attribute = if alignment > 1 { format!("LOOPC_ALIGNED({alignment}) ") } else { String::new() };
            text += &format!("    {attribute}{base}{name}{extents};\n");
            end = field.offset + field.shape.bytes();
        }
        if end.next_multiple_of(record.alignment) < record.bytes || end == 0 {
            text += &format!("    char _rest[{}];\n", (record.bytes - end).max(1));
        }
        text
    }

    /// What stands before a declared name, and what after it.
    fn declared(&self, shape: &Shape) -> (String, String) {
        match shape {
            Shape::List(element, length) => {
                let (base, extents) = self.declared(element);
                (base, format!("[{length}]{extents}"))
            }
            Shape::Opaque { bytes, .. } => ("char ".into(), format!("[{bytes}]")),
            Shape::Pointer(pointer) => (self.pointer(pointer), String::new()),
            _ => (self.name(shape) + " ", String::new()),
        }
    }

    /// Of a number or a struct.
    pub fn name(&self, shape: &Shape) -> String {
        match shape {
            Shape::Number(ty) => ty.c_name().into(),
            _ => self.names.iter().find(|(known, _)| known == shape).map_or("void".into(), |(_, name)| name.clone()),
        }
    }

    /// A pointer to anything but numbers is a `void *`, so that a caller can pass its own types.
    pub fn pointer(&self, pointer: &Pointer) -> String {
        let qualifier = if pointer.is_const { "const " } else { "" };
        match (&pointer.to, pointer.reach) {
            (Shape::Number(ty), Reach::Rows(depth)) if !has_two_spellings(*ty) => {
                format!("{qualifier}{} {}const *", ty.c_name(), "*".repeat(depth - 1))
            }
            (_, Reach::Rows(_)) => "const void *".into(),
            (Shape::Number(ty), _) => format!("{qualifier}{} *", ty.c_name()),
            _ => format!("{qualifier}void *"),
        }
    }

    /// A parameter's type, ending in a space or a `*`.
    pub fn parameter(&self, shape: &Shape) -> String {
        match shape {
            // Such a value is never read.
            Shape::Opaque { .. } => "long double ".into(),
            _ => self.declared(shape).0,
        }
    }

    pub fn definitions(&self) -> String {
        let define = |(name, fields): &(String, String)| {
            format!(
                "\n#ifndef LOOPC_HAS_{name}\n#define LOOPC_HAS_{name}\ntypedef struct {name} {{\n{fields}}} {name};\n#endif\n"
            )
        };
        let text: String = self.structs.iter().map(define).collect();
        let aligned =
            "\n#ifdef __cplusplus\n#define LOOPC_ALIGNED alignas\n#else\n#define LOOPC_ALIGNED _Alignas\n#endif\n";
        if text.contains("LOOPC_ALIGNED") { aligned.to_owned() + &text } else { text }
    }
}

pub fn has_two_spellings(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I64 | Type::U64)
}
