//! Which bytes of a host array a call copies, from what the stub says that its loops do.

use crate::size::Size;
use std::ops::Range;

/// What the loops do with one array. An invalid size counts as the answer that copies more.
pub struct Traffic {
    /// How many bytes the launcher relies on.
    needed: usize,
    /// No access goes past this.
    limit: usize,
    read: Vec<Range<usize>>,
    written: Vec<Range<usize>>,
    filled: Vec<Range<usize>>,
}

impl Traffic {
    /// `shape` is what the array must have of its `bytes`. The data may lead anywhere in one that `is_open`.
    pub(crate) fn new(bytes: usize, shape: Size, is_open: bool) -> Self {
        let needed = clamped(shape, bytes).unwrap_or(bytes);
        let limit = if is_open { bytes } else { needed };
        Self { needed, limit, read: Vec::new(), written: Vec::new(), filled: Vec::new() }
    }

    /// The loops may need what these bytes hold.
    pub fn reads(&mut self, start: Size, end: Size) {
        self.read.push(self.at_most(start, end));
    }

    /// The loops may change these bytes.
    pub fn writes(&mut self, start: Size, end: Size) {
        self.written.push(self.at_most(start, end));
    }

    /// The loops surely store `bytes` at `first`, and again after each of the steps, which are a stride and a count.
    pub fn fills(&mut self, first: Size, bytes: Size, steps: &[[Size; 2]]) {
        self.filled.extend(self.without_gaps(first, bytes, steps));
    }

    fn at_most(&self, start: Size, end: Size) -> Range<usize> {
        clamped(start, self.limit).unwrap_or(0)..clamped(end, self.limit).unwrap_or(self.limit)
    }

    fn without_gaps(&self, mut first: Size, mut bytes: Size, steps: &[[Size; 2]]) -> Option<Range<usize>> {
        (bytes > Size(0) && steps.iter().all(|&[_, count]| count > Size(0))).then_some(())?;
        let mut steps: Vec<_> = steps.iter().filter(|&&[_, count]| count > Size(1)).collect();
        steps.sort_by_key(|[stride, _]| stride.0.unsigned_abs());
        for &[stride, count] in steps {
            (stride.max(-stride) <= bytes).then_some(())?;
            let distance = stride * (count - Size(1));
            (first, bytes) = (first + distance.min(Size(0)), bytes + distance.max(-distance));
        }
        Some(clamped(first, self.limit)?..clamped(first + bytes, self.limit)?)
    }

    /// How many bytes from the start the device needs room for.
    pub(crate) fn room(&self) -> usize {
        let used = self.read.iter().chain(&self.written).filter(|range| !range.is_empty());
        used.map(|range| range.end).fold(self.needed, usize::max)
    }

    /// What is read, and what is copied back although it may not have been stored.
    pub(crate) fn to_device(&self) -> Vec<Range<usize>> {
        let around = |range: Range<usize>, hole: &Range<usize>| {
            [range.start..range.end.min(hole.start), range.start.max(hole.end)..range.end]
        };
        let kept = self.filled.iter().fold(self.written.clone(), |kept, hole| {
            union(kept.into_iter().flat_map(|range| around(range, hole)).collect())
        });
        union([kept, self.read.clone()].concat())
    }

    pub(crate) fn to_host(&self) -> Vec<Range<usize>> {
        union(self.written.clone())
    }
}

fn clamped(size: Size, limit: usize) -> Option<usize> {
    Some(usize::try_from(size.get().ok()?.max(0)).map_or(limit, |size| size.min(limit)))
}

/// The same bytes as few ranges, in order.
fn union(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(ranges: Vec<Range<usize>>) -> Vec<i64> {
        ranges.into_iter().flatten().map(|byte| byte as i64).collect()
    }

    #[test]
    fn only_stores_without_gaps_spare_a_copy() {
        let steps = || (-5..=5).flat_map(|stride| (0..4).map(move |count| [stride, count]));
        for ([a, b], width) in steps().flat_map(|a| steps().flat_map(move |b| (0..3).map(move |it| ([a, b], it)))) {
            let starts = (0..a[1]).flat_map(|i| (0..b[1]).map(move |j| 30 + i * a[0] + j * b[0]));
            let stored: std::collections::BTreeSet<_> = starts.flat_map(|start| start..start + width).collect();
            let is_dense = stored.iter().zip(stored.iter().skip(1)).all(|(byte, next)| byte + 1 == *next);
            let mut traffic = Traffic::new(70, Size(60), false);
            traffic.writes(Size(-3), Size::INVALID);
            traffic.reads(Size(30), Size(31));
            traffic.fills(Size(30), Size(width), &[a.map(Size), b.map(Size)]);
            let needed: Vec<_> = (0..60).filter(|byte| *byte == 30 || !is_dense || !stored.contains(byte)).collect();
            assert_eq!(bytes(traffic.to_device()), needed, "{a:?} {b:?} {width}");
            assert_eq!(bytes(traffic.to_host()), Vec::from_iter(0..60));
        }
    }

    #[test]
    fn only_an_open_array_is_used_past_its_shape() {
        for (is_open, end, room) in [(false, 50, 8), (true, 50, 50), (true, 4, 8), (true, i64::MAX, 70)] {
            let mut traffic = Traffic::new(70, Size(8), is_open);
            traffic.reads(Size(2), Size(end));
            traffic.writes(Size(60), Size(60));
            assert_eq!(traffic.room(), room as usize);
            assert_eq!(bytes(traffic.to_device()), Vec::from_iter(2..end.min(room)));
            assert!(traffic.to_host().is_empty());
        }
    }
}
