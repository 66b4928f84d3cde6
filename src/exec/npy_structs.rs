//! NumPy's `.npy` files with a structured, complex or half-precision type.

use super::array::{Array, decode, value_text};
use super::npy;
use super::structs::Structs;
use crate::ir::{Shape, Type, Value};
use npyz::{DType, Field, NpyFile, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use std::io::{self, Read, Write};

fn plain(text: String) -> DType {
    DType::Plain(text.parse().expect("NumPy has this type"))
}

/// Padding is a field with no name.
fn dtype(shape: &Shape) -> DType {
    match shape {
        Shape::Number(Type::Bool) => plain("|b1".into()),
        Shape::Number(ty) => {
            let kind = if ty.is_float() {
                'f'
            } else if ty.is_signed_integer() {
                'i'
            } else {
                'u'
            };
            plain(format!("{}{kind}{}", if ty.bytes() == 1 { '|' } else { '<' }, ty.bytes()))
        }
        Shape::Half => plain("<f2".into()),
        Shape::Complex(_) => plain(format!("<c{}", shape.bytes())),
        Shape::List(element, length) => DType::Array(*length, Box::new(dtype(element))),
        Shape::Record(record) => {
            let (mut fields, mut end) = (Vec::new(), 0);
            let gap =
                |bytes: u64| (bytes > 0).then(|| Field { name: String::new(), dtype: plain(format!("|V{bytes}")) });
            for field in record.fields.iter().filter(|field| field.shape.bytes() > 0) {
                fields.extend(
                    gap(field.offset - end)
                        .into_iter()
                        .chain([Field { name: field.name.clone(), dtype: dtype(&field.shape) }]),
                );
                end = field.offset + field.shape.bytes();
            }
            DType::Record(fields.into_iter().chain(gap(record.bytes - end)).collect())
        }
        Shape::Pointer(_) | Shape::Opaque { .. } => plain(format!("|V{}", shape.bytes())),
    }
}

pub fn write(out: &mut impl Write, array: &Array, structs: Structs) -> io::Result<()> {
    let shape: Vec<_> = structs.outer_shape(array).iter().map(|&extent| extent as u64).collect();
    WriteOptions::new_header_only().dtype(dtype(structs.0)).shape(&shape).writer(&mut *out).write_header_only()?;
    out.write_all(&array.bytes)
}

/// A file's numbers are matched with the struct's in order, so its padding and its types may differ. A file of plain
/// numbers has one more axis for them.
pub fn read(file: impl Read, structs: Structs, ty: Type) -> Result<Array, String> {
    let mut file = file;
    let header = NpyHeader::from_reader(&mut file)
        .map_err(|error| format!("it is not a .npy file, as numpy.save writes: {error}"))?;
    let (wanted, mut found) = (structs.0.numbers(), Vec::new());
    let size = list_numbers(&header.dtype(), String::new(), 0, &mut found)?;
    let mut shape: Vec<_> = header.shape().iter().map(|&extent| extent as usize).collect();
    let make = |mut shape: Vec<usize>| {
        shape.extend((*structs.0 != Shape::Half).then_some((structs.0.bytes() / u64::from(ty.bytes())) as usize));
        Array::zeros(ty, shape)
    };
    let converted = |value: Value, to: Type, column: usize| match npy::is_kept(value, to) {
        true => Ok(value.cast(to)),
        false => {
            Err(format!("it has {} for `{}`, which `{}` cannot hold", value_text(value), wanted[column].0, to.c_name()))
        }
    };
    if matches!(&found[..], [(name, ..)] if name.is_empty()) {
        if *structs.0 != Shape::Half && shape.pop() != Some(wanted.len()) {
            return Err(format!(
                "it must have a structured or complex type, or a last axis of {} numbers",
                wanted.len()
            ));
        }
        let (numbers, mut array) =
            (npy::read_after(NpyFile::with_header(header, file), found[0].2.unwrap_or(Type::F32))?.0, make(shape)?);
        return structs
            .set_all(&mut array, |column, to, index| converted(numbers.get(index * wanted.len() + column), to, column))
            .map(|()| array);
    }
    let names = |all: Vec<&String>| all.iter().map(|name| name.trim_start_matches('.')).collect::<Vec<_>>().join(", ");
    let [own, theirs] = [names(wanted.iter().map(|it| &it.0).collect()), names(found.iter().map(|it| &it.0).collect())];
    if own != theirs {
        return Err(format!("it has the fields {theirs}, and the struct has {own}"));
    }
    if header.order() == Order::Fortran && shape.len() > 1 {
        return Err("it is in Fortran's order: save `numpy.ascontiguousarray` of it".into());
    }
    let (mut array, mut stored) = (make(shape.clone())?, Array::zeros(Type::U8, [shape, vec![size]].concat())?);
    file.read_exact(&mut stored.bytes).map_err(|error| format!("it is truncated: {error}"))?;
    if header.dtype() == dtype(structs.0) && wanted.iter().all(|it| *it.2 != Shape::Number(Type::Bool)) {
        return Ok(Array { bytes: stored.bytes, ..array });
    }
    let value = |column: usize, to, index: usize| {
        let (bytes, ty) = (&stored.bytes[index * size + found[column].1..], found[column].2);
        converted(
            ty.map_or_else(
                || Value::float(Type::F32, half::f16::from_le_bytes([bytes[0], bytes[1]]).into()),
                |ty| decode(ty, bytes),
            ),
            to,
            column,
        )
    };
    structs.set_all(&mut array, value).map(|()| array)
}

/// Appends each number's name, offset and type, which a half has none of. Returns the offset after them.
fn list_numbers(
    dtype: &DType,
    name: String,
    offset: usize,
    found: &mut Vec<(String, usize, Option<Type>)>,
) -> Result<usize, String> {
    const MOST_NUMBERS: u64 = 1 << 20;
    let unknown = || format!("it has numbers of the type {}, which loopc does not read", dtype.descr());
    match dtype {
        DType::Record(fields) => {
            fields.iter().try_fold(offset, |at, it| list_numbers(&it.dtype, format!("{name}.{}", it.name), at, found))
        }
        DType::Array(length, _) if length.saturating_add(found.len() as u64) > MOST_NUMBERS => Err(unknown()),
        DType::Array(length, element) => {
            (0..*length).try_fold(offset, |at, index| list_numbers(element, format!("{name}[{index}]"), at, found))
        }
        DType::Plain(text) => {
            let bytes = text.size_field().min(1 << 32) as usize;
            let all = [
                Type::Bool,
                Type::I8,
                Type::U8,
                Type::I16,
                Type::U16,
                Type::I32,
                Type::U32,
                Type::I64,
                Type::U64,
                Type::F32,
                Type::F64,
            ];
            let is = |shape: Shape| self::dtype(&shape) == *dtype;
            match (
                all.into_iter().find(|&ty| is(Shape::Number(ty))),
                [Type::F32, Type::F64].into_iter().find(|&ty| is(Shape::Complex(ty))),
            ) {
                (Some(ty), _) => found.push((name, offset, Some(ty))),
                (_, Some(ty)) => found.extend([
                    (format!("{name}.re"), offset, Some(ty)),
                    (format!("{name}.im"), offset + bytes / 2, Some(ty)),
                ]),
                _ if is(Shape::Half) => found.push((name, offset, None)),
                _ if text.type_char() == TypeChar::RawData => {}
                _ => return Err(unknown()),
            }
            Ok(offset + bytes)
        }
    }
}
