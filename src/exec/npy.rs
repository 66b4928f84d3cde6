//! NumPy's `.npy` files of booleans, integers and floats.

use super::array::{Array, shape_text, value_text};
use crate::ir::{Type, Value};
use npyz::half::f16;
use npyz::{AutoSerialize, DType, Deserialize, NpyFile, Order, TypeChar, WriteOptions, WriterBuilder};
use std::io::{self, BufWriter, ErrorKind, Read, Write};

pub fn write(out: &mut impl Write, array: &Array) -> io::Result<()> {
    fn elements<T: AutoSerialize, const N: usize>(
        out: &mut impl Write,
        array: &Array,
        from_bytes: impl Fn([u8; N]) -> T,
    ) -> io::Result<()> {
        let shape: Vec<_> = array.shape.iter().map(|&extent| extent as u64).collect();
        let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(BufWriter::new(out)).begin_nd()?;
        writer.extend(array.bytes.as_chunks().0.iter().map(|&bytes| from_bytes(bytes)))?;
        writer.finish()
    }
    match array.ty {
        Type::Bool => elements(out, array, |[byte]| byte != 0),
        Type::I8 => elements(out, array, i8::from_ne_bytes),
        Type::U8 => elements(out, array, u8::from_ne_bytes),
        Type::I16 => elements(out, array, i16::from_ne_bytes),
        Type::U16 => elements(out, array, u16::from_ne_bytes),
        Type::I32 => elements(out, array, i32::from_ne_bytes),
        Type::U32 => elements(out, array, u32::from_ne_bytes),
        Type::I64 | Type::Size => elements(out, array, i64::from_ne_bytes),
        Type::U64 => elements(out, array, u64::from_ne_bytes),
        Type::F32 => elements(out, array, f32::from_ne_bytes),
        Type::F64 => elements(out, array, f64::from_ne_bytes),
    }
}

/// The file's array with elements of type `ty`, and NumPy's name for the file's type if that is another.
pub fn read(file: impl Read, ty: Type) -> Result<(Array, Option<&'static str>), String> {
    let file = NpyFile::new(file).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => "it is truncated in its header".into(),
        _ => format!("it is not a .npy file, as numpy.save writes: {error}"),
    })?;
    read_after(file, ty)
}

/// The same, once the header is read.
pub fn read_after(file: NpyFile<impl Read>, ty: Type) -> Result<(Array, Option<&'static str>), String> {
    let kind = match file.dtype() {
        DType::Plain(plain) => Some((plain.type_char(), plain.size_field())),
        _ => None,
    };
    fn int<T: Into<i128>>(ty: Type) -> impl Fn(T) -> Value {
        move |number| Value::int(ty, number.into())
    }
    fn float<T: Into<f64>>(ty: Type) -> impl Fn(T) -> Value {
        move |number| Value::float(ty, number.into())
    }
    let source = Source { file, ty };
    match kind {
        Some((TypeChar::Bool, 1)) => source.read("bool", Some(Type::Bool), Value::bool),
        Some((TypeChar::Int, 1)) => source.read("int8", Some(Type::I8), int::<i8>(Type::I8)),
        Some((TypeChar::Uint, 1)) => source.read("uint8", Some(Type::U8), int::<u8>(Type::U8)),
        Some((TypeChar::Int, 2)) => source.read("int16", Some(Type::I16), int::<i16>(Type::I16)),
        Some((TypeChar::Uint, 2)) => source.read("uint16", Some(Type::U16), int::<u16>(Type::U16)),
        Some((TypeChar::Int, 4)) => source.read("int32", Some(Type::I32), int::<i32>(Type::I32)),
        Some((TypeChar::Uint, 4)) => source.read("uint32", Some(Type::U32), int::<u32>(Type::U32)),
        Some((TypeChar::Int, 8)) => source.read("int64", Some(Type::I64), int::<i64>(Type::I64)),
        Some((TypeChar::Uint, 8)) => source.read("uint64", Some(Type::U64), int::<u64>(Type::U64)),
        Some((TypeChar::Float, 2)) => source.read("float16", None, float::<f16>(Type::F32)),
        Some((TypeChar::Float, 4)) => source.read("float32", Some(Type::F32), float::<f32>(Type::F32)),
        Some((TypeChar::Float, 8)) => source.read("float64", Some(Type::F64), float::<f64>(Type::F64)),
        _ => {
            Err(format!("its elements, of type {}, are not real numbers of 1 to 8 bytes", source.file.dtype().descr()))
        }
    }
}

/// A file whose header has been read, and the type that its elements must get.
struct Source<R: Read> {
    file: NpyFile<R>,
    ty: Type,
}

impl<R: Read> Source<R> {
    /// `stored` is the type that has the values of `T`, if any.
    fn read<T: Deserialize + AutoSerialize>(
        self,
        name: &'static str,
        stored: Option<Type>,
        value_of: impl Fn(T) -> Value,
    ) -> Result<(Array, Option<&'static str>), String> {
        let Self { file, ty } = self;
        let mut array = Array::zeros(ty, file.shape().iter().map(|&extent| extent as usize).collect())?;
        let (shape, is_column_major) = (shape_text(&array.shape), file.order() == Order::Fortran);
        let failure = |error: io::Error| match error.kind() {
            ErrorKind::UnexpectedEof => format!("it is truncated: it has too few bytes for shape {shape} of {name}"),
            _ => error.to_string(),
        };
        let is_converted = stored != Some(ty);
        // Not every byte is a `bool`.
        if !is_converted && !is_column_major && ty != Type::Bool && file.dtype() == T::default_dtype() {
            file.into_inner().read_exact(&mut array.bytes).map_err(failure)?;
            return Ok((array, None));
        }
        for (index, element) in file.data::<T>().map_err(|error| error.to_string())?.enumerate() {
            let place = if is_column_major { row_major_place(index, &array.shape) } else { index };
            let value = value_of(element.map_err(failure)?);
            if is_converted && !is_kept(value, ty) {
                let (at, value) = (array.subscripts(place), value_text(value));
                return Err(format!("element {at} is {value}, which `{}` cannot hold", ty.c_name()));
            }
            array.set(place, value.cast(ty));
        }
        Ok((array, is_converted.then_some(name)))
    }
}

fn row_major_place(mut column_major: usize, shape: &[usize]) -> usize {
    let mut place = 0;
    for extent in shape {
        (place, column_major) = (place * extent + column_major % extent, column_major / extent);
    }
    place
}

/// Floats may be rounded to other floats. Every other value must stay what it is.
pub fn is_kept(value: Value, ty: Type) -> bool {
    let new = value.cast(ty);
    match (value.ty().is_float(), ty.is_float()) {
        (true, true) => new.as_float().is_finite() == value.as_float().is_finite(),
        _ => exact_integer(value).is_some_and(|number| exact_integer(new) == Some(number)),
    }
}

fn exact_integer(value: Value) -> Option<i128> {
    value.as_int().or_else(|| (value.as_float().fract() == 0.0).then_some(value.as_float() as i128))
}
