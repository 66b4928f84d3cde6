//! What can be proved about a program: which loops are independent, and which subscripts are in range.

pub mod algebra;
mod append;
pub mod assure;
pub mod bounds;
pub mod carried;
pub mod context;
pub mod definitions;
pub mod dependence;
pub mod effects;
mod encode;
mod extreme;
pub mod overflow;
pub mod passing;
mod plausible;
pub mod poly;
pub mod prune;
pub mod recurrence;
pub mod solver;
pub mod survey;
pub mod update;
pub mod verdict;
