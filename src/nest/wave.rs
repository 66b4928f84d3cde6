//! A table whose cells depend on one another, but may run together along skewed diagonals.

use crate::analysis::poly::Poly;
use crate::ir::{Access, Block, Expr, For, VarId};

/// A cell of an earlier plane that conflicts with one of a later plane is at most this many rows and steps ahead of it.
pub const PLANE_REACH: i128 = 8;

/// A cell's step is `skew × row + column`, both counted from 0. Of two cells of a plane that conflict, the one that must
/// come first has the lesser step, and no greater row.
#[derive(Clone)]
pub struct Wave {
    pub planes: Option<Planes>,
    /// Headers with a step of 1, which read nothing that changes in the nest.
    pub rows: For,
    pub columns: For,
    pub skew: i128,
    /// The scalars that pass along a row.
    pub row_scalars: Vec<VarId>,
    pub cell: Block,
    pub windows: Vec<Window>,
}

/// A sequential loop around the table, such as the sweeps of a relaxation.
#[derive(Clone)]
pub struct Planes {
    pub header: For,
    /// Whether a cell needs more of the plane before than the cells up to its own row and step.
    pub reach_ahead: bool,
}

/// Accesses that move together over an array, and that a tile may serve from a copy.
#[derive(Clone)]
pub struct Window {
    pub array: VarId,
    /// The offset of a cell's own element, and how it moves with the row and with the column. One of those may be 0.
    pub offset: Poly,
    pub strides: [Poly; 2],
    /// Each access, and how many rows and columns farther the cell is whose own element it takes.
    pub members: Vec<(Access, [i128; 2])>,
    /// The cells that store their own element, if no other store does, and nothing else needs it before the tile ends.
    pub late_stores: Option<Expr>,
    /// Whether an element is read only by cells after its own.
    pub looks_back: bool,
}

impl Wave {
    /// Outermost first.
    pub fn loops(&self) -> Vec<For> {
        self.planes.iter().map(|it| &it.header).chain([&self.rows, &self.columns]).cloned().collect()
    }
}
