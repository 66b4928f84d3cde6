//! The page's pictures, as SVG.

use super::findings::shortened;
use super::palette::colour;
use crate::exec::{Launched, Probe, SECTOR, Touch};
use crate::gpu::{Entry, WARP};
use crate::report::LoopReport;
use maud::{Markup, html};
use std::collections::{BTreeMap, BTreeSet};

const WIDTH: f64 = 960.0;
const LABEL_WIDTH: f64 = 190.0;
const ROW: f64 = 18.0;
/// Neighbouring values cycle through these opacities.
const SHADES: [f64; 4] = [0.9, 0.35, 0.65, 0.2];

/// What one row of the picture of threads shows: a loop's counter, or an offset into an array.
type Row = (String, &'static str);

/// The first, the second and the last block, with a row for each counter that a thread knows at its first access.
pub fn threads(entry: &Entry, loops: &[LoopReport], launched: &Launched) -> Markup {
    let last = launched.blocks() - 1;
    let (mut parts, mut top) = (Vec::new(), 0.0);
    for block in BTreeSet::from([0, last.min(1), last]) {
        parts.push(html! { text.title x="0" y=(top + 14.0) { "block " (block) " of " (last + 1) } });
        top += ROW;
        for ((label, class), values) in &starts(entry, loops, launched, block) {
            let range = match values.values().min().zip(values.values().max()) {
                Some((low, high)) if low < high => format!(" {low} to {high}"),
                _ => String::new(),
            };
            parts.push(html! { text x="10" y=(top + 13.0) { (shortened(&format!("{label}{range}"), 22)) } });
            parts.extend(strip(values, launched.block_threads(), label, class, top));
            top += ROW;
        }
        top += 8.0;
    }
    picture("iterations by block and thread", top, parts)
}

fn picture(label: &str, height: f64, parts: Vec<Markup>) -> Markup {
    html! { svg viewBox={ "0 0 " (WIDTH) " " (height) } role="img" aria-label=(label) { @for part in parts { (part) } } }
}

/// A coordinate that is as exact as a screen needs.
fn rounded(coordinate: f64) -> String {
    format!("{coordinate:.1}")
}

/// For each row, its value in each thread of the block that has one.
fn starts(entry: &Entry, loops: &[LoopReport], launched: &Launched, block: u64) -> Vec<(Row, BTreeMap<u64, i128>)> {
    let mut rows = Vec::<(Row, BTreeMap<u64, i128>)>::new();
    let mut note = |row: Row, thread: u64, value: i128| match rows.iter_mut().find(|(known, _)| known.0 == row.0) {
        Some((_, values)) => _ = values.entry(thread).or_insert(value),
        None => rows.push((row, [(thread, value)].into())),
    };
    for warp in 0..launched.block_threads().div_ceil(WARP.into()) {
        let (probe, thread) =
            (Probe::of(entry, launched, block, warp), |lane| warp * u64::from(WARP) + u64::from(lane));
        for report in loops {
            for (&lane, values) in &probe.first_values {
                let named = values.iter().filter(|(var, _)| entry.vars[**var].name == report.name);
                if let Some(value) = named.max_by_key(|(var, _)| **var).and_then(|(_, value)| value.as_int()) {
                    note((report.name.clone(), colour(&report.mapping)), thread(lane), value);
                }
            }
        }
        // Merged loops have no counters left, but an element always shows where a thread is.
        for touch in &probe.touches {
            let array = &entry.vars[touch.array];
            for (lane, offset) in touch.offsets.iter().filter_map(|&(lane, offset)| Some((lane, offset?))) {
                note((format!("{}[ ]", array.name), "element"), thread(lane), offset / i128::from(array.ty.bytes()));
            }
        }
    }
    if rows.is_empty() {
        rows.push((("no array".into(), "element"), BTreeMap::new()));
    }
    rows
}

/// One row, in which each run of threads with one value is a rectangle.
fn strip(values: &BTreeMap<u64, i128>, threads: u64, label: &str, class: &str, top: f64) -> Vec<Markup> {
    let (step, height) = ((WIDTH - LABEL_WIDTH) / threads as f64, ROW - 2.0);
    let distinct: Vec<_> = values.values().collect::<BTreeSet<_>>().into_iter().collect();
    let all: Vec<_> = (0..threads).map(|thread| (thread, values.get(&thread))).collect();
    let mut parts = Vec::new();
    for run in all.chunk_by(|a, b| a.1 == b.1) {
        let ((first, value), width) = (run[0], step * run.len() as f64);
        let left = LABEL_WIDTH + step * first as f64;
        let (class, shade, meaning) = match value {
            Some(value) => {
                (class, SHADES[distinct.partition_point(|&it| it < value) % SHADES.len()], format!("{label} = {value}"))
            }
            None => ("idle", 1.0, "idle".into()),
        };
        let number = value.map_or("idle".into(), i128::to_string);
        parts.push(html! {
            rect x=(rounded(left)) y=(top) width=(rounded(width)) height=(height) class=(class) opacity=(shade) {
                title { "thread " (first) ": " (meaning) }
            }
            @if width > 8.0 * number.len() as f64 + 4.0 { text x=(rounded(left + 3.0)) y=(top + 13.0) { (number) } }
        });
    }
    parts
}

/// A line from each lane to the bytes that it moves. Sectors that no lane touches shrink to a gap.
pub fn addresses(touch: &Touch) -> Markup {
    let known: Vec<_> = touch.offsets.iter().filter_map(|&(lane, offset)| Some((lane, offset?))).collect();
    let (mut lefts, mut end) = (BTreeMap::<i128, f64>::new(), 0.0);
    for sector in known.iter().map(|(_, offset)| offset.div_euclid(SECTOR)).collect::<BTreeSet<_>>() {
        end += if lefts.is_empty() || lefts.contains_key(&(sector - 1)) { 0.0 } else { 0.4 };
        lefts.insert(sector, end);
        end += 1.0;
    }
    if known.is_empty() {
        return Markup::default();
    }
    let (scale, lane_width) = (WIDTH / end.max(4.0), WIDTH / f64::from(WARP));
    let mut parts = Vec::new();
    for (sector, left) in &lefts {
        parts.push(html! {
            rect.sector x=(rounded(left * scale)) y="48" width=(rounded(scale)) height="16" {
                title { "from byte " (sector * SECTOR) }
            }
        });
    }
    for (lane, offset) in known {
        let in_sectors = |bytes: i128| bytes as f64 / SECTOR as f64;
        let left = (lefts[&offset.div_euclid(SECTOR)] + in_sectors(offset.rem_euclid(SECTOR))) * scale;
        let (width, middle) = (in_sectors(touch.width.into()) * scale, (f64::from(lane) + 0.5) * lane_width);
        parts.push(html! {
            text x=(rounded(middle)) y="11" text-anchor="middle" { (lane) }
            line x1=(rounded(middle)) y1="15" x2=(rounded(left + width / 2.0)) y2="50" {}
            rect.element x=(rounded(left + 0.05 * width)) y="50" width=(rounded(0.9 * width)) height="12" {
                title { "lane " (lane) ": byte " (offset) }
            }
        });
    }
    picture("addresses by lane", 66.0, parts)
}
