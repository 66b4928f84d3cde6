//! NumPy's `.npy` files, versions 1 to 3, of booleans, integers and floats.

use super::array::{Array, shape_text, value_text};
use crate::ir::{Type, Value};
use std::io::{self, Read, Write};

const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST_HEADER: usize = 1 << 20;

const TYPES: [(Type, &str, &str); 11] = [
    (Type::Bool, "b1", "bool"),
    (Type::I8, "i1", "int8"),
    (Type::U8, "u1", "uint8"),
    (Type::I16, "i2", "int16"),
    (Type::U16, "u2", "uint16"),
    (Type::I32, "i4", "int32"),
    (Type::U32, "u4", "uint32"),
    (Type::I64, "i8", "int64"),
    (Type::U64, "u8", "uint64"),
    (Type::F32, "f4", "float32"),
    (Type::F64, "f8", "float64"),
];

fn row_of(ty: Type) -> (Type, &'static str, &'static str) {
    TYPES.into_iter().find(|row| row.0 == ty).expect("no array holds sizes")
}

pub fn write(out: &mut impl Write, array: &Array) -> io::Result<()> {
    let order = if array.ty.bytes() == 1 { '|' } else { '<' };
    let (code, shape) = (row_of(array.ty).1, shape_text(&array.shape));
    let header = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': {shape}, }}");
    // The magic, the version and the length take 10 bytes, and the data starts at a multiple of 64.
    let length = (10 + header.len() + 1).next_multiple_of(64) - 10;
    let length_bytes = u16::try_from(length).map_err(io::Error::other)?.to_le_bytes();
    out.write_all(&[MAGIC, &[1, 0], &length_bytes, format!("{header:0$}\n", length - 1).as_bytes()].concat())?;
    out.write_all(&array.bytes)
}

/// The file's array with elements of type `ty`, and NumPy's name for the file's type if that is another.
pub fn read(file: &mut impl Read, ty: Type) -> Result<(Array, Option<&'static str>), String> {
    let header = Header::read(file)?;
    let code = header.descr.trim_start_matches(['<', '>', '=', '|']);
    let found =
        if code == "f2" { Some((Type::U16, code, "float16")) } else { TYPES.into_iter().find(|row| row.1 == code) };
    let (stored, _, name) =
        found.ok_or(format!("its elements, of type {:?}, are not real numbers of 1 to 8 bytes", header.descr))?;

    let size = stored.bytes() as usize;
    let expected = header.shape.iter().fold(size as u64, |bytes, &extent| bytes.saturating_mul(extent as u64));
    let mut bytes = Vec::new();
    file.take(expected).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if (bytes.len() as u64) < expected {
        let shape = shape_text(&header.shape);
        return Err(format!(
            "it is truncated: shape {shape} of {name} needs {expected} bytes, and it has {}",
            bytes.len()
        ));
    }
    if header.descr.starts_with('>') {
        bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    if stored == Type::Bool {
        bytes.iter_mut().for_each(|byte| *byte = (*byte != 0).into());
    }
    let mut array = Array { ty: stored, shape: header.shape, bytes };
    if header.is_column_major {
        array = to_row_major(&array)?;
    }
    match code {
        "f2" => Ok((convert(&array, ty, from_half)?, Some(name))),
        _ if stored == ty => Ok((array, None)),
        _ => Ok((convert(&array, ty, |value| value)?, Some(name))),
    }
}

struct Header {
    descr: String,
    is_column_major: bool,
    shape: Vec<usize>,
}

impl Header {
    fn read(file: &mut impl Read) -> Result<Self, String> {
        let mut next = |count: usize| {
            let mut bytes = Vec::new();
            file.take(count as u64).read_to_end(&mut bytes).map(|_| bytes).map_err(|error| error.to_string())
        };
        let start = next(MAGIC.len() + 2)?;
        let length_bytes = match start.strip_prefix(MAGIC) {
            Some([1, _]) => 2,
            Some([2 | 3, _]) => 4,
            Some([major, minor]) => {
                return Err(format!("it has version {major}.{minor} of the .npy format, which is unknown"));
            }
            _ if start.starts_with(b"PK") => return Err("it is a .npz archive: save one array with numpy.save".into()),
            _ if MAGIC.starts_with(&start[..start.len().min(MAGIC.len())]) => {
                return Err("it is truncated in its header".into());
            }
            _ => return Err("it is not a .npy file".into()),
        };
        let stated = next(length_bytes)?;
        let length = stated.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
        let text = next(length.min(LONGEST_HEADER))?;
        if stated.len() < length_bytes || text.len() < length {
            return Err("it is truncated in its header".into());
        }
        Self::parse(&String::from_utf8_lossy(&text)).ok_or("its header is damaged".into())
    }

    /// The text is a Python dictionary with three keys.
    fn parse(text: &str) -> Option<Self> {
        let text: String = text.replace('"', "'").split_whitespace().collect();
        let value = |key: &str| Some(text.split_once(&format!("'{key}':"))?.1);
        let descr = value("descr")?;
        let descr = if descr.starts_with('[') { "record" } else { descr.strip_prefix('\'')?.split_once('\'')?.0 };
        let is_column_major = match value("fortran_order")?.split([',', '}']).next()? {
            "True" => true,
            "False" => false,
            _ => return None,
        };
        let extents = value("shape")?.strip_prefix('(')?.split_once(')')?.0.split_terminator(',');
        // Python 2 marked long integers with an L.
        let shape = extents.map(|extent| extent.trim_end_matches('L').parse().ok()).collect::<Option<_>>()?;
        Some(Self { descr: descr.chars().take(20).collect(), is_column_major, shape })
    }
}

fn to_row_major(array: &Array) -> Result<Array, String> {
    let (mut ordered, size) = (Array::zeros(array.ty, array.shape.clone())?, array.ty.bytes() as usize);
    for (mut index, element) in array.bytes.chunks_exact(size).enumerate() {
        let mut place = 0;
        for extent in &array.shape {
            (place, index) = (place * extent + index % extent, index / extent);
        }
        ordered.bytes[place * size..][..size].copy_from_slice(element);
    }
    Ok(ordered)
}

/// Floats may be rounded to other floats. Every other value must stay what it is.
fn convert(array: &Array, ty: Type, meaning: impl Fn(Value) -> Value) -> Result<Array, String> {
    let mut converted = Array::zeros(ty, array.shape.clone())?;
    for (index, value) in array.values().map(meaning).enumerate() {
        let new = value.cast(ty);
        let is_kept = match (value.ty().is_float(), ty.is_float()) {
            (true, true) => new.as_float().is_finite() == value.as_float().is_finite(),
            _ => exact_integer(value).is_some_and(|number| exact_integer(new) == Some(number)),
        };
        if !is_kept {
            let (at, value) = (array.subscripts(index), value_text(value));
            return Err(format!("element {at} is {value}, which `{}` cannot hold", ty.c_name()));
        }
        converted.set(index, new);
    }
    Ok(converted)
}

fn exact_integer(value: Value) -> Option<i128> {
    value.as_int().or_else(|| (value.as_float().fract() == 0.0).then_some(value.as_float() as i128))
}

/// The number that 16 bits mean as a half-precision float.
fn from_half(bits: Value) -> Value {
    let bits = bits.as_int().unwrap_or_default() as i32;
    let (exponent, fraction) = (bits >> 10 & 31, f64::from(bits & 1023));
    let magnitude = match exponent {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    Value::float(Type::F32, if bits >> 15 == 1 { -magnitude } else { magnitude })
}
