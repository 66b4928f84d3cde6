//! Builds the object of one C file again, so that it offers the file's regions to the GPU.

use super::arguments::Arguments;
use super::kernels::Builder;
use super::tools::{self, output_of, quiet_compiler};
use super::{glue, hazards, search};
use crate::diagnostics::Sources;
use crate::limits;
use crate::options::Options;
use crate::syntax::read_preprocessed;
use std::path::{Path, PathBuf};

pub enum Outcome {
    Nothing,
    LacksNvcc,
    Object(PathBuf),
}

/// The names of its files start with `stem`. `is_in_vain` tells when the build has already failed.
pub fn build(
    arguments: &Arguments,
    source: &str,
    stem: &Path,
    remarks: &mut Vec<String>,
    is_in_vain: &mut dyn FnMut() -> bool,
) -> Result<Outcome, String> {
    let tells = arguments.has_any_starting("-fopt-info");
    let mut skipped = |cause: &str| {
        remarks.extend(tells.then(|| format!("{source}: missed: loopc: {cause}")));
        Ok(Outcome::Nothing)
    };
    let text = output_of(quiet_compiler().args(arguments.for_compiling()).args(["-E", "-xc", source]))?;
    let Some(text) = String::from_utf8(text).ok().filter(|text| text.len() <= 4 * limits::SOURCE_BYTES.most) else {
        return skipped("the file is too large, or is not UTF-8");
    };
    let mut sources = Sources::default();
    let file = sources.add_built_in(source, text);
    let (unit, origins) = match read_preprocessed(&sources, file) {
        Ok(read) => read,
        Err(error) => return skipped(&error.message),
    };
    let file = hazards::File::new(&unit, &origins, sources.contents(file), arguments.has("-fopenmp"));
    let options = Options { strict_fp: arguments.is_strict_fp(), only_reports_serial: true, ..Options::default() };
    let found = search::regions(&file, &options, tells);
    remarks.extend(found.remarks.into_values());
    if found.regions.is_empty() || is_in_vain() {
        return Ok(Outcome::Nothing);
    }
    let Some(builder) = Builder::find() else { return Ok(Outcome::LacksNvcc) };
    let images = builder.build(&found.regions, options.strict_fp, source, stem)?;
    let library = glue::library(&images, arguments.has_any_starting("-flto"))?;
    let edited = tools::write(stem.with_extension("i"), glue::edited(&file, &found.regions, &library))?;
    let (object, mut compiler) = (stem.with_extension("o"), quiet_compiler());
    output_of(
        compiler.args(arguments.for_compiling()).args(["-c", "-xcpp-output"]).arg(edited).arg("-o").arg(&object),
    )?;
    Ok(Outcome::Object(object))
}
