//! Finds the memory of an array argument.

use crate::parts::Part;
use loopc::package::{Elements, Type, View};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};
use pyo3::{IntoPyObjectExt, intern};

/// A library whose arrays are read through their attributes, since `__cuda_array_interface__` takes microseconds.
#[derive(Clone, Copy, PartialEq)]
pub enum Library {
    Torch,
    Cupy,
}

/// Where an array is.
#[derive(Clone, Copy)]
pub enum Home {
    Host,
    Library {
        library: Library,
        gpu: usize,
    },
    /// With the stream that its interface names.
    Foreign {
        stream: Option<u64>,
    },
}

/// What such a library says of a dense array on a GPU.
struct Facts<'py> {
    address: u64,
    shape: Vec<usize>,
    dtype: Bound<'py, PyAny>,
    gpu: usize,
}

fn extents(tuple: Bound<PyAny>) -> PyResult<Vec<usize>> {
    let tuple = tuple.cast_into::<PyTuple>()?;
    // An array of structs gets one more.
    let mut extents = Vec::with_capacity(tuple.len() + 1);
    for extent in tuple.iter_borrowed() {
        extents.push(extent.extract()?);
    }
    Ok(extents)
}

/// Nothing, unless it is contiguous and its memory holds just what it shows.
fn tensor_facts<'py>(tensor: &Bound<'py, PyAny>, slot: &Slot) -> PyResult<Option<Facts<'py>>> {
    let py = tensor.py();
    let has = |attribute| tensor.getattr(attribute)?.is_truthy();
    let is = |method| tensor.call_method0(method)?.is_truthy();
    let is_plain = has(intern!(py, "is_cuda"))?
        && is(intern!(py, "is_contiguous"))?
        && !is(intern!(py, "is_neg"))?
        && !(slot.holds_structs && is(intern!(py, "is_conj"))?)
        && !(slot.is_written && has(intern!(py, "requires_grad"))?);
    if !is_plain {
        return Ok(None);
    }
    Ok(Some(Facts {
        // This raises for a sparse tensor.
        address: tensor.call_method0(intern!(py, "data_ptr"))?.extract()?,
        shape: extents(tensor.getattr(intern!(py, "shape"))?)?,
        dtype: tensor.getattr(intern!(py, "dtype"))?,
        gpu: tensor.call_method0(intern!(py, "get_device"))?.extract()?,
    }))
}

/// Nothing, unless it is contiguous.
fn cupy_facts<'py>(array: &Bound<'py, PyAny>) -> PyResult<Option<Facts<'py>>> {
    let py = array.py();
    let shape = extents(array.getattr(intern!(py, "shape"))?)?;
    let strides = array.getattr(intern!(py, "strides"))?.cast_into::<PyTuple>()?;
    let mut step: usize = array.getattr(intern!(py, "itemsize"))?.extract()?;
    for (axis, &extent) in shape.iter().enumerate().rev() {
        if extent > 1 && strides.get_borrowed_item(axis)?.extract::<isize>()? != step as isize {
            return Ok(None);
        }
        step = step.saturating_mul(extent);
    }
    let memory = array.getattr(intern!(py, "data"))?;
    Ok(Some(Facts {
        address: memory.getattr(intern!(py, "ptr"))?.extract()?,
        shape,
        dtype: array.getattr(intern!(py, "dtype"))?,
        gpu: memory.getattr(intern!(py, "device_id"))?.extract()?,
    }))
}

/// A kind of array that the rules have accepted, and how they changed its shape.
struct Accepted {
    class: Py<PyType>,
    dtype: Py<PyAny>,
    /// For structs: the extent of the array's own axis over the parts of one, if it has that, and the plan's.
    inner_axis: Option<(Option<usize>, usize)>,
}

/// One of the plan's array parameters.
pub struct Slot {
    pub part: Part,
    pub is_optional: bool,
    pub is_written: bool,
    holds_structs: bool,
    alignment: u64,
    /// As the rules take it.
    elements: Py<PyAny>,
    /// By library.
    accepted: [PyOnceLock<Accepted>; 2],
}

impl Slot {
    pub fn new(
        py: Python,
        part: Part,
        elements: Elements,
        ty: Type,
        is_optional: bool,
        is_written: bool,
    ) -> PyResult<Self> {
        let (holds_structs, elements, alignment) = match elements {
            Elements::Numbers(dtype) => (false, dtype.into_py_any(py)?, ty.bytes()),
            Elements::Structs { numbers, bytes } => (true, (numbers, bytes, ty.bytes()).into_py_any(py)?, ty.bytes()),
        };
        let (alignment, accepted) = (alignment.into(), [PyOnceLock::new(), PyOnceLock::new()]);
        Ok(Self { part, is_optional, is_written, holds_structs, alignment, elements, accepted })
    }

    fn facts<'py>(&self, library: Library, array: &Bound<'py, PyAny>) -> Option<Facts<'py>> {
        // What goes wrong here is for the rules to word.
        match library {
            Library::Torch => tensor_facts(array, self).ok()?,
            Library::Cupy => cupy_facts(array).ok()?,
        }
    }

    /// An array that differs from an accepted one only in its address, its extents and its GPU.
    pub fn recognize(&self, array: &Bound<PyAny>) -> Option<(View<'_>, Home)> {
        let py = array.py();
        let (library, accepted) = [Library::Torch, Library::Cupy].into_iter().find_map(|library| {
            let accepted = self.accepted[library as usize].get(py)?;
            array.is_instance(accepted.class.bind(py)).ok()?.then_some((library, accepted))
        })?;
        let Facts { address, mut shape, dtype, gpu } = self.facts(library, array)?;
        let has_the_type = dtype.is(&accepted.dtype) || dtype.eq(&accepted.dtype).ok()?;
        (has_the_type && address != 0 && address % self.alignment == 0).then_some(())?;
        if let Some((own, planned)) = accepted.inner_axis {
            (own.is_none() || shape.pop() == own).then_some(())?;
            shape.push(planned);
        }
        Some((View { name: &self.part.name, address, shape, is_on_host: false }, Home::Library { library, gpu }))
    }

    /// Asks the rules, through the call's `Arrays`.
    pub fn examine(&self, array: &Bound<PyAny>, arrays: &Bound<PyAny>) -> PyResult<(View<'_>, Home)> {
        let (py, name) = (array.py(), &self.part.name);
        let found = arrays.call_method1(intern!(py, "add"), (name, array, &self.elements, self.is_written))?;
        let (kind, address, shape): (String, u64, Vec<usize>) = (
            found.getattr(intern!(py, "kind"))?.extract()?,
            found.getattr(intern!(py, "address"))?.extract()?,
            found.getattr(intern!(py, "shape"))?.extract()?,
        );
        let home = match kind.as_str() {
            "host" => Home::Host,
            "foreign" => Home::Foreign { stream: found.getattr(intern!(py, "stream"))?.extract()? },
            library => {
                let library = if library == "torch" { Library::Torch } else { Library::Cupy };
                self.remember(library, array, found.getattr(intern!(py, "base_class"))?.cast_into()?, &shape);
                Home::Library { library, gpu: found.getattr(intern!(py, "gpu"))?.extract()? }
            }
        };
        Ok((View { name, address, shape, is_on_host: matches!(home, Home::Host) }, home))
    }

    fn remember(&self, library: Library, array: &Bound<PyAny>, class: Bound<PyType>, planned: &[usize]) {
        let Some(Facts { shape, dtype, .. }) = self.facts(library, array) else { return };
        let own = shape.last().copied().filter(|_| shape.len() == planned.len());
        let inner_axis = planned.last().filter(|_| self.holds_structs).map(|&planned| (own, planned));
        let accepted = Accepted { class: class.unbind(), dtype: dtype.unbind(), inner_axis };
        // Only the first kind is kept. Others are examined each time.
        let _ = self.accepted[library as usize].set(array.py(), accepted);
    }
}
