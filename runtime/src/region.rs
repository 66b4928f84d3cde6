//! Whether the arrays of a call overlap.

use crate::Error;
use crate::size::Size;

/// The memory that the loops may touch through one array parameter.
pub struct Region<'a> {
    pub name: &'a str,
    pub start: u64,
    pub bytes: Size,
    pub is_written: bool,
}

impl Region<'_> {
    /// Fails if a written region shares a byte with another.
    pub fn require_disjoint(regions: &[Self]) -> Result<(), Error> {
        for (at, first) in regions.iter().enumerate() {
            let conflicts = |second: &&Self| (first.is_written || second.is_written) && first.meets(second);
            if let Some(second) = regions[at + 1..].iter().find(conflicts) {
                let text = format!("`{}` and `{}` overlap, and one of them is written", first.name, second.name);
                return Err(Error::Overlap(text.into()));
            }
        }
        Ok(())
    }

    fn meets(&self, other: &Self) -> bool {
        self.bytes.0 != 0 && other.bytes.0 != 0 && (self.holds(other.start) || other.holds(self.start))
    }

    fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.bytes.0 as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_conflict_when_they_share_a_written_byte() {
        let spans = || (0..4).flat_map(|start| (0..4).map(move |bytes| start..start + bytes));
        let region = |name, span: &std::ops::Range<u64>, is_written| Region {
            name,
            start: span.start,
            bytes: Size::new(span.end - span.start),
            is_written,
        };
        for (a, b) in spans().flat_map(|a| spans().map(move |b| (a.clone(), b))) {
            for [writes_a, writes_b] in [[false, false], [false, true], [true, false], [true, true]] {
                let regions = [region("a", &a, writes_a), region("far", &(9..20), true), region("b", &b, writes_b)];
                let conflicts = (writes_a || writes_b) && a.clone().any(|byte| b.contains(&byte));
                let error = Error::Overlap("`a` and `b` overlap, and one of them is written".into());
                assert_eq!(Region::require_disjoint(&regions).err(), conflicts.then_some(error), "{a:?} {b:?}");
            }
        }
    }
}
