//! Short views of arrays, and tables.

use crate::exec::{Array, shape_text, value_text};

/// How many rows, and how many elements of a row, are shown at each end.
const EDGE: usize = 3;

pub fn array(name: &str, array: &Array) -> String {
    let mut text = format!("{name}: {} {}\n", array.ty.c_name(), shape_text(&array.shape));
    let columns = array.shape.last().copied().unwrap_or(1);
    let Some(rows) = array.len().checked_div(columns) else { return text };
    let column_edge = if rows == 1 { 2 * EDGE } else { EDGE + 1 };
    let cell = |index: Option<usize>| index.map_or("...".into(), |index| value_text(array.get(index)));
    let row = |row: Option<usize>| match row {
        Some(row) => {
            edges(columns, column_edge).map(|column| cell(column.map(|column| row * columns + column))).collect()
        }
        None => vec!["...".into()],
    };
    let shown: Vec<Vec<_>> = edges(rows, EDGE).map(row).collect();
    text.extend(table(&shown, |_| true).lines().map(|line| format!("  {line}\n")));
    text
}

/// The first and last indices, with a gap between them unless that would hide almost nothing.
fn edges(count: usize, edge: usize) -> impl Iterator<Item = Option<usize>> {
    let has_gap = count > 2 * edge + 2;
    let (head, tail) = if has_gap { (0..edge, count - edge..count) } else { (0..count, 0..0) };
    head.map(Some).chain(has_gap.then_some(None)).chain(tail.map(Some))
}

pub fn table(rows: &[Vec<String>], is_right_aligned: impl Fn(usize) -> bool) -> String {
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let pad = |(column, (cell, &width)): (usize, (&String, &usize))| {
        if is_right_aligned(column) { format!("{cell:>width$}  ") } else { format!("{cell:<width$}  ") }
    };
    let line = |row: &Vec<String>| {
        row.iter().zip(&widths).enumerate().map(pad).collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
