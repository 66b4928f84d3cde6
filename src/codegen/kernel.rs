//! Finishes a kernel's body, finds its parameters, and adds its launch to the plan.

pub use super::draft::Draft;

use super::essence::Essence;
use super::flatten::flatten;
use super::{Builder, Kernels, PRIVATE};
use crate::analysis::effects::{VarSet, changed, exposed, mentioned};
use crate::analysis::prune::prune;
use crate::effort;
use crate::gpu::{HostStmt, Kernel, KernelParam, Launch};
use crate::ir::{Block, Expr, Stmt, Storage, VarId, Variables, Visit, rename};
use crate::normalize::{fold, localize};
use crate::select::sizes::spilled_length;
use std::collections::BTreeMap;

/// About what it takes to print a kernel and its launches.
const STEPS_PER_KERNEL: usize = 8_000;

pub fn launch(builder: &mut Builder, mut draft: Draft) {
    effort::spend(STEPS_PER_KERNEL);
    let mut body = std::mem::take(&mut draft.body);
    super::ranges::skip_denormal_handling(&mut body, builder.setting.options.strict_fp);
    own_counters(builder, &mut body);
    let spills = flatten(builder, &mut body, &draft);
    let lengths = spills
        .into_iter()
        .map(|(array, scratch)| (scratch, spilled_length(array, &builder.vars) * &draft.private_copy.1));
    builder.reserve(PRIVATE, lengths.collect(), false);
    body.rewrite_exprs(&mut fold);
    merge_equal_arguments(builder, &mut body);
    receive_scalars(builder, &mut body);
    let is_memory = |var: VarId| builder.vars[var].is_array() && builder.vars[var].storage != Storage::Local;
    prune(&mut body, &builder.vars, &VarSet::new(), &is_memory);
    if body.is_empty() {
        return;
    }

    let incoming = exposed(&body);
    let is_parameter = |var: &VarId| match builder.vars[*var].storage {
        Storage::Parameter { .. } | Storage::Scratch | Storage::Divisor => true,
        _ => builder.arguments.contains_key(var) || (builder.setting.on_host.contains(var) && incoming.contains(var)),
    };
    let params: VarSet = mentioned(&body).into_iter().filter(is_parameter).collect();
    localize(&mut body, &mut builder.vars, &params);
    let written = changed(&body);
    let value = |&var: &VarId| match builder.arguments.get(&var) {
        Some(value) => value.clone(),
        None if builder.vars[var].is_array() => builder.address(var, []),
        None => builder.vars.read(var),
    };
    let mut arguments = params.iter().map(value).collect();
    let kernel = Kernel {
        name: draft.name.into(),
        summary: format!("{}{}", builder.kernels.title, draft.summary),
        params: params.into_iter().map(|var| KernelParam { var, is_written: written.contains(&var) }).collect(),
        max_threads: draft.max_threads,
        min_blocks: draft.min_blocks,
        may_alias: draft.communicates || builder.kernels.may_overlap,
        body,
    };
    let (kernel, Draft { grid, block, busy_threads, .. }) =
        (add(&mut builder.kernels, kernel, &mut arguments, &builder.vars), draft);
    let launch = Launch { kernel, grid, block, arguments, busy_threads, candidates: Vec::new() };
    builder.plan.push(HostStmt::Launch(Box::new(launch)));
}

/// Returns the kernel's place, which is that of an earlier one if the two are the same. The arguments follow.
fn add(kernels: &mut Kernels, mut kernel: Kernel, arguments: &mut Vec<Expr>, vars: &Variables) -> usize {
    let ((essence, numbers), alike) =
        (Essence::of(&kernel, vars), kernels.essences.entry(kernel.summary.clone()).or_default());
    // Only the latest few, since the statements between nests all have one summary.
    if let Some((_, order, at)) = alike.iter().rev().take(16).find(|(other, ..)| *other == essence) {
        let given: BTreeMap<_, _> = numbers.into_iter().zip(std::mem::take(arguments)).collect();
        *arguments = order.iter().map(|number| given[number].clone()).collect();
        return *at;
    }
    alike.push((essence, numbers, kernels.built.len()));
    if !kernels.title.is_empty() {
        kernel.name = format!("nest{}_{}", kernels.nest, kernel.name);
    }
    let namesakes = *kernels.namesakes.entry(kernel.name.clone()).and_modify(|count| *count += 1).or_default();
    if namesakes > 0 {
        kernel.name += &(namesakes + 1).to_string();
    }
    kernels.built.push(kernel);
    kernels.built.len() - 1
}

/// Gives each loop a counter that nothing else uses, since one source loop may appear in several forms.
fn own_counters(builder: &mut Builder, body: &mut Block) {
    body.rewrite(&mut |stmt| {
        if let Stmt::For(counted) = stmt {
            let (old, new) = (counted.counter, builder.vars.add(builder.vars[counted.counter].clone()));
            counted.counter = new;
            rename(&mut counted.body, &|var| if var == old { new } else { var });
        }
    });
}

/// The parts of a long kernel ask for the same sizes again and again.
fn merge_equal_arguments(builder: &Builder, body: &mut Block) {
    let (mut firsts, mut merged) = (BTreeMap::new(), BTreeMap::new());
    for (var, value) in mentioned(body).into_iter().filter_map(|var| Some((var, builder.arguments.get(&var)?))) {
        let own = &builder.vars[var];
        merged.insert(var, *firsts.entry((&own.name, own.ty, own.storage == Storage::Divisor, value)).or_insert(var));
    }
    rename(body, &|var| merged.get(&var).copied().unwrap_or(var));
}

/// Loads the scalars that wait in slots, and copies those that arrive by value and are then changed.
fn receive_scalars(builder: &mut Builder, body: &mut Block) {
    let changed = changed(body);
    let mut start = Block::new();
    for var in exposed(body) {
        if builder.setting.on_host.contains(&var) && changed.contains(&var) && !builder.vars[var].is_array() {
            let value = builder.parameter(
                &format!("{}_start", builder.vars[var].name),
                builder.vars.read(var),
                builder.vars[var].ty,
                Storage::Local,
            );
            start.push(Stmt::Assign(var, value));
        } else if !builder.setting.on_host.contains(&var) && builder.on_device.contains(&var) {
            let slot = builder.slot(var);
            start.push(Stmt::Assign(var, builder.load(slot, [Expr::i32(0)])));
        }
    }
    body.splice(..0, start);
}
