//! Launches a band: counts its iterations, follows the choice among its kernels, and combines their results.

use super::abbreviate::{abbreviate, shorten};
use crate::codegen::Builder;
use crate::codegen::outputs::{Outputs, finish, reserve_per_tile};
use crate::gpu::{HostStmt, Refusal, RefusalKind};
use crate::ir::{Block, Expr};
use crate::nest::Band;
use crate::select::Mappings;
use crate::select::sizes::size_of;
use crate::skeletons::choose;

/// The epilogue runs in one thread, once the band's carried scalars have their final values.
pub fn launch_band(builder: &mut Builder, band: &Band, epilogue: Block) -> Mappings {
    builder.kernels.nest += 1;
    let line = band
        .loops
        .iter()
        .filter_map(|counted| Some(builder.setting.sources[counted.source?.0 as usize].span.line))
        .min();
    builder.kernels.title = line.map_or("Zeroing an array: ".into(), |line| format!("Line {line}: "));
    let (size, names) = name_counts(builder, band);
    if size.as_int().is_none() {
        let message = format!("{}the loops have more than 2^63 iterations", builder.kernels.title.to_lowercase());
        builder
            .plan
            .push(HostStmt::Require(size.clone().at_least(0), Refusal { kind: RefusalKind::TooLarge, message }));
    }
    let start = builder.plan.len();
    let outputs = Outputs::of(builder, band);
    let (choice, mappings) = choose(band, &builder.setting, &mut builder.vars);
    builder.choose(
        size.above(0),
        |builder| builder.follow(&choice, &|builder, schedule| schedule.build(builder, &outputs)),
        |builder| reserve_per_tile(builder, &outputs),
    );
    finish(builder, &outputs, epilogue);
    let counts: Vec<_> = names.iter().map(|(_, name)| name.clone()).collect();
    abbreviate(&mut builder.plan[start..], &names, &[]);
    for stmt in &mut builder.plan[start..] {
        if let HostStmt::If(_, when_not_empty, _) = stmt {
            abbreviate(when_not_empty, &[], &counts);
        }
    }
    builder.kernels.title.clear();
    mappings
}

/// Has the launcher count each loop's iterations, and all of them. Returns the total, and what each name stands for.
fn name_counts(builder: &mut Builder, band: &Band) -> (Expr, Vec<(Expr, Expr)>) {
    let (mut names, mut total) = (Vec::new(), size_of(&band.loops));
    for counted in band.loops.iter().filter(|_| band.loops.len() > 1) {
        let count = size_of(std::slice::from_ref(counted));
        if count.as_int().is_none() && !names.iter().any(|(known, _)| *known == count) {
            let name = builder.host_value(&format!("{}_count", builder.vars[counted.counter].name), count.clone());
            names.push((count, name));
        }
    }
    shorten(&mut total, &names, &[]);
    let total = builder.host_value("iterations", total);
    names.push((size_of(&band.loops), total.clone()));
    names.retain(|(value, _)| value.as_int().is_none());
    (total, names)
}
