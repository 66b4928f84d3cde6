//! Where a call runs: its device and, on a GPU, its stream.

use crate::arrays::Home;
use loopc::package::{Place, Queue, View, gpu_of};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Device {
    Cuda,
    Emulate,
    Serial,
}

impl Device {
    const ALL: [Self; 3] = [Self::Cuda, Self::Emulate, Self::Serial];

    fn name(self) -> &'static str {
        ["cuda", "emulate", "serial"][self as usize]
    }

    pub fn named(name: &str) -> PyResult<Self> {
        let device = Self::ALL.into_iter().find(|device| device.name() == name);
        device.ok_or_else(|| PyValueError::new_err(format!("there is no device {name:?}")))
    }
}

/// What the arrays of a call so far say of its place.
pub struct Finder<'a> {
    device: Device,
    /// With the first array that is on it.
    gpu: Option<(usize, &'a str)>,
    /// By library.
    is_used: [bool; 2],
    streams: Vec<u64>,
}

impl<'a> Finder<'a> {
    pub fn new(device: Device) -> Self {
        Self { device, gpu: None, is_used: [false; 2], streams: Vec::new() }
    }

    pub fn add(&mut self, view: &View<'a>, home: Home) -> PyResult<()> {
        let name = view.name;
        let gpu = match home {
            Home::Host => return Ok(()),
            _ if self.device != Device::Cuda => {
                let device = self.device.name();
                return Err(PyTypeError::new_err(format!("`{name}` is on a GPU, but the device is {device:?}")));
            }
            Home::Library { library, gpu } => {
                self.is_used[library as usize] = true;
                gpu
            }
            Home::Foreign { stream } => {
                self.streams.extend(stream.filter(|stream| !self.streams.contains(stream)));
                if view.length() == 0 {
                    return Ok(());
                }
                gpu_of(view.address)
                    .map_err(|error| PyValueError::new_err(format!("`{name}` is on no GPU: {error}")))?
            }
        };
        match *self.gpu.get_or_insert((gpu, name)) {
            (first, _) if first == gpu => Ok(()),
            (first, other) => {
                Err(PyValueError::new_err(format!("`{other}` is on GPU {first}, but `{name}` is on GPU {gpu}")))
            }
        }
    }

    /// The work goes to `stream`, or else to the current stream of the arrays' library.
    pub fn place(mut self, stream: Option<&Bound<PyAny>>, rules: &Bound<PyAny>) -> PyResult<Place> {
        let (py, gpu) = (rules.py(), self.gpu.map(|(gpu, _)| gpu));
        match self.device {
            Device::Cuda => {}
            Device::Emulate => return Ok(Place::Emulator),
            Device::Serial => return Ok(Place::Serial),
        }
        let getters = [intern!(py, "torch_stream"), intern!(py, "cupy_stream")];
        for (getter, _) in getters.into_iter().zip(self.is_used).filter(|(_, is_used)| *is_used) {
            let current = rules.call_method1(getter, (gpu,))?.extract()?;
            if !self.streams.contains(&current) {
                self.streams.push(current);
            }
        }
        let stream = match (stream, &self.streams[..]) {
            (Some(stream), _) => rules.call_method1(intern!(py, "handle"), (stream,))?.extract().map_err(|_| {
                PyValueError::new_err(format!("`stream` is {stream}, which is not the handle of a stream"))
            })?,
            (None, []) => 0,
            (None, &[current]) => current,
            _ => {
                return Err(PyValueError::new_err(
                    "the arrays' libraries have different current streams: pass `stream`",
                ));
            }
        };
        Ok(Place::Gpu(Queue { gpu, stream, after: self.streams }))
    }
}
