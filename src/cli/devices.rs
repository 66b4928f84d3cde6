//! Finding a device, and `loopc doctor`.

use super::flags::DeviceName;
use super::{Outcome, Terminal, print, view};
use crate::exec::Device;
use loopc_runtime::internal::{Compiler, Nvrtc, driver_version};
use loopc_runtime::{Error, open_gpu};

/// No device stands for `serial`.
pub fn open(name: DeviceName, terminal: Terminal) -> Outcome<Option<Device>> {
    Ok(match name {
        DeviceName::Cuda => Some(cuda()?),
        DeviceName::Emulate => Compiler::find().map(|_| Some(Device::Emulator))?,
        DeviceName::EmulatePlan => Compiler::find().map(|_| Some(Device::EmulatedPlan))?,
        DeviceName::EmulateBare => Compiler::find().map(|_| Some(Device::EmulatorWithBarePointers))?,
        DeviceName::Serial => None,
        DeviceName::Auto => {
            let (device, chosen) = first_available();
            terminal.note(&format!("running on --device {chosen}"));
            device
        }
    })
}

fn cuda() -> Result<Device, Error> {
    let stream = open_gpu(0)?;
    Nvrtc::find(Some(driver_version()?.0))?;
    Ok(Device::Cuda(stream))
}

/// With its name, and why it is not a faster one.
fn first_available() -> (Option<Device>, String) {
    match cuda().map_err(|no_gpu| fallback(&no_gpu)) {
        Ok(device) => {
            let name = format!("cuda ({})", describe(&device));
            (Some(device), name)
        }
        Err((DeviceName::Emulate, cause)) => (Some(Device::Emulator), format!("emulate, since {cause}")),
        Err((_, cause)) => (None, format!("serial, since {cause}")),
    }
}

/// What `auto` stands for where no GPU can be used, and why.
pub fn fallback(no_gpu: &Error) -> (DeviceName, String) {
    let cause = |error: &Error| error.to_string().split([':', '\n']).next().unwrap_or_default().to_owned();
    match Compiler::find() {
        Ok(_) => (DeviceName::Emulate, cause(no_gpu)),
        Err(no_compiler) => (DeviceName::Serial, format!("{} and {}", cause(no_gpu), cause(&no_compiler))),
    }
}

pub fn describe(device: &Device) -> String {
    let Device::Cuda(stream) = device else { return "the emulator".into() };
    let context = stream.context();
    let description = || {
        let ((major, minor), gibibytes) = (context.compute_capability()?, context.total_mem()? >> 30);
        Ok::<_, Error>(format!("{}, sm_{major}{minor}, {gibibytes} GiB", context.name()?))
    };
    description().unwrap_or_else(|error| error.to_string())
}

pub fn doctor() -> Outcome {
    let driver = driver_version();
    let gpu = match driver {
        Ok(_) => open_gpu(0).map(|stream| describe(&Device::Cuda(stream))),
        Err(_) => Err(Error::Unavailable("none can be used without the driver".into())),
    };
    let nvrtc = Nvrtc::find(driver.as_ref().ok().map(|version| version.0));
    let findings = [
        ("driver", driver.map(|(major, minor)| format!("for CUDA {major}.{minor}"))),
        ("GPU", gpu),
        ("NVRTC", nvrtc.map(|it| format!("{}.{} at {}", it.version().0, it.version().1, it.path().display()))),
        ("C++ compiler", Compiler::find().map(|compiler| compiler.version.clone())),
    ];
    let row = |(part, found): (&str, Result<String, Error>)| match found {
        Ok(text) => vec![part.into(), "found".into(), text],
        Err(error) => vec![part.into(), "missing".into(), error.to_string()],
    };
    let closing = format!("Compiling needs none of these. `loopc run` would use --device {}.", first_available().1);
    print(&format!("{}\n{closing}\n", view::table(&findings.map(row), |_| false)))
}
