//! Writes an entry point's launcher: its tests, the work between the bands, and where each scalar lives.

mod abbreviate;
mod bands;
mod checks;
mod cliffs;
mod overlap;
mod steps;
mod traffic;
mod works;

pub use bands::Launched;
pub use checks::Conditions;
pub use cliffs::{Cliff, cliffs};
pub use traffic::traffic;

use crate::analysis::effects::{VarSet, changed};
use crate::codegen::{Builder, Kernels};
use crate::gpu::Entry;
use crate::ir::{Block, Function, Label, LoopId, Stmt};
use crate::nest::Work;
use crate::options::Options;
use crate::select::{Mappings, Setting};
use std::collections::BTreeMap;

pub struct Planned {
    pub entry: Entry,
    /// Where each source loop went, in its first kernel.
    pub mappings: BTreeMap<LoopId, String>,
    pub launched: Vec<Launched>,
}

struct Planner<'a> {
    builder: Builder<'a>,
    /// Statements for one device thread that have not been launched yet.
    pending: Block,
    homes_after: BTreeMap<Label, Homes>,
    mappings: Mappings,
    around: Vec<Stmt>,
    launched: Vec<Launched>,
    /// How many bands the innermost loop around has that may stay on the device.
    staying_bands: usize,
}

/// Where the scalars that differ between paths are kept.
#[derive(Clone)]
struct Homes {
    on_host: VarSet,
    on_device: VarSet,
}

pub fn plan(function: Function, works: &[Work], conditions: Conditions, options: &Options) -> Planned {
    let written = &changed(&function.body) | &conditions.fallback.as_deref().map(changed).unwrap_or_default();
    let setting = Setting {
        options,
        sources: function.loops,
        on_host: function.params.iter().copied().collect(),
        lengths: BTreeMap::new(),
        open_ended: conditions.bounds.open_ended.clone(),
    };
    let (pending, homes_after, mappings, around, launched, staying_bands) = Default::default();
    let mut planner = Planner {
        builder: Builder::new(function.vars, setting),
        pending,
        homes_after,
        mappings,
        around,
        launched,
        staying_bands,
    };
    let mut params = planner.parameters(&function.params, &written, &conditions.bounds);
    planner.checked(&mut params, &function.signature, works, conditions);
    let Builder { vars, plan, kernels: Kernels { built: kernels, fault_word, is_unchecked, .. }, .. } = planner.builder;
    let entry = Entry {
        name: function.name,
        span: function.span,
        params,
        signature: function.signature,
        vars,
        kernels,
        plan,
        fault_word,
        is_unchecked,
    };
    Planned { entry, mappings: planner.mappings.into_iter().rev().collect(), launched: planner.launched }
}
