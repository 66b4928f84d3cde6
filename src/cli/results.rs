//! What a run has written, under the names that the user knows.

use super::{Outcome, Terminal, print, view};
use crate::exec::{self, Argument, Array, Structs, Uses, npy, npy_structs, value_text};
use crate::ir::{Function, Origin, Shape, VarId};
use crate::output::Outputs;
use std::path::Path;

/// What `NAME=VALUE` calls a parameter.
pub fn given_name(function: &Function, var: VarId) -> String {
    match function.signature.origin(var) {
        Some(
            Origin::Number(path)
            | Origin::Array(path)
            | Origin::Position(path, _)
            | Origin::Output(path)
            | Origin::Choice(path, _),
        ) => function.signature.name(path),
        _ => function.vars[var].name.clone(),
    }
}

/// The layout of an array's elements, unless they are plain numbers.
pub fn structs_of(function: &Function, array: VarId) -> Option<Structs<'_>> {
    let shape = match function.signature.origin(array)? {
        Origin::Output(path) => function.signature.shape(path),
        _ => &function.signature.pointer(array)?.1.to,
    };
    (!matches!(shape, Shape::Number(_))).then_some(Structs(shape))
}

/// The places of the arrays that the function stores to.
pub fn written(function: &Function) -> Vec<usize> {
    Uses::of(function).iter().enumerate().filter(|(_, uses)| uses.is_written).map(|(at, _)| at).collect()
}

/// The array as plain ones, each with its name.
fn columns(function: &Function, var: VarId, array: &Array) -> Option<Vec<(String, Array)>> {
    let name = given_name(function, var);
    Some(
        structs_of(function, var)?
            .columns(array)
            .into_iter()
            .map(|(field, column)| (name.clone() + &field, column))
            .collect(),
    )
}

pub fn first_difference(
    function: &Function,
    got: &[Argument],
    expected: &[Argument],
    tolerance: Option<f64>,
) -> Option<String> {
    written(function).into_iter().find_map(|at| {
        let (var, got, expected) = (function.params[at], got[at].array()?, expected[at].array()?);
        let (Some(got), Some(expected)) = (columns(function, var, got), columns(function, var, expected)) else {
            return exec::first_difference(&given_name(function, var), got, expected, tolerance);
        };
        let has_halves = structs_of(function, var)?.0.numbers().iter().any(|(.., number)| **number == Shape::Half);
        let tolerance = tolerance.or(has_halves.then_some(1e-3));
        got.iter()
            .zip(&expected)
            .find_map(|((name, got), (_, expected))| exec::first_difference(name, got, expected, tolerance))
    })
}

/// Writes or shows them.
pub fn finish(function: &Function, arguments: &[Argument], folder: Option<&Path>, terminal: Terminal) -> Outcome {
    let (mut outputs, mut shown) = (Outputs::default(), String::new());
    for at in written(function) {
        let (var, Some(array)) = (function.params[at], arguments[at].array()) else { continue };
        let (name, origin, structs) =
            (given_name(function, var), function.signature.origin(var), structs_of(function, var));
        match (origin, folder, structs) {
            (Some(Origin::Choice(_, sources)), ..) => {
                let source = function.signature.name(&sources[array.get(0).as_int().unwrap_or(0) as usize]);
                (source != name)
                    .then(|| terminal.note(&format!("`{name}` now points to the array that was given as `{source}`")));
            }
            (_, Some(folder), Some(structs)) => outputs
                .add_with(&folder.join(format!("{name}.npy")), |file| npy_structs::write(file, array, structs))?,
            (Some(Origin::Output(_)), Some(folder), _) => {
                outputs.add_with(&folder.join(format!("{name}.npy")), |file| {
                    npy::write(file, &Array { shape: Vec::new(), ..array.clone() })
                })?;
            }
            (_, Some(folder), _) => {
                outputs.add_with(&folder.join(format!("{name}.npy")), |file| npy::write(file, array))?
            }
            (Some(Origin::Output(_)), _, None) => {
                shown += &format!("{name}: {} = {}\n", array.ty.c_name(), value_text(array.get(0)))
            }
            _ => match columns(function, var, array) {
                Some(columns) => shown.extend(columns.iter().map(|(name, column)| view::array(name, column))),
                None => shown += &view::array(&name, array),
            },
        }
    }
    if folder.is_some() { Ok(outputs.commit()?) } else { print(&shown) }
}
