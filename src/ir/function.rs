//! Entry points, their variables and their source loops.

use super::{Access, Block, Expr, Label, Signature, Site, Type, Value};
use crate::diagnostics::Span;
use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

/// One entry point, with its helpers inlined.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// The name in the definition.
    pub span: Span,
    /// The body never assigns to a scalar parameter: `sema` gives it a local copy.
    pub params: Vec<VarId>,
    /// How the parameters follow from what a caller passes.
    pub signature: Arc<Signature>,
    pub vars: Variables,
    /// Indexed by [`LoopId`], in source order. All inlined copies of a helper's loop share one entry.
    pub loops: Vec<SourceLoop>,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarId(pub u32);

#[derive(Clone, Debug)]
pub struct Variable {
    /// The name in the source. Several variables may share one; the printers tell them apart.
    pub name: String,
    /// The type of the scalar or of the array's elements.
    pub ty: Type,
    /// Outermost first, and empty for a scalar. Each has the meaning of a subscript, and reads only scalars that
    /// keep their value while the array exists. A negative extent counts as 0.
    pub extents: Vec<Expr>,
    pub storage: Storage,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    Parameter {
        is_const: bool,
    },
    Local,
    /// A constant array, in row-major order.
    Table(Arc<[Value]>),
    /// An array in device memory that the launcher owns.
    Scratch,
    /// An array of constant extents that the threads of a block share.
    Shared,
    /// A kernel's positive `I32` or `I64` parameter that arrives with the constants to divide by it quickly.
    /// What it divides has the same type and is not negative.
    Divisor,
}

impl Variable {
    pub fn is_array(&self) -> bool {
        !self.extents.is_empty()
    }

    pub fn is_parameter(&self) -> bool {
        matches!(self.storage, Storage::Parameter { .. })
    }

    /// Whether an extent reads a variable that passes `test`.
    pub fn is_sized_by(&self, test: &impl Fn(VarId) -> bool) -> bool {
        self.extents.iter().any(|extent| extent.reads(test))
    }

    /// The number of elements, when every extent is a constant.
    pub fn constant_length(&self) -> Option<i128> {
        self.extents.iter().try_fold(1i128, |length, extent| length.checked_mul(extent.as_int()?.max(0)))
    }
}

/// The variables of one entry point, and the source of its fresh labels.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    variables: Vec<Variable>,
    labels: u32,
    /// The arrays whose elements are the fields of one type in structs that have others between them.
    pub interleaved: BTreeSet<VarId>,
}

impl Variables {
    pub fn add(&mut self, variable: Variable) -> VarId {
        self.variables.push(variable);
        VarId(self.variables.len() as u32 - 1)
    }

    pub fn scalar(&mut self, name: impl Into<String>, ty: Type) -> VarId {
        self.array(name, ty, Vec::new(), Storage::Local)
    }

    pub fn array(&mut self, name: impl Into<String>, ty: Type, extents: Vec<Expr>, storage: Storage) -> VarId {
        self.add(Variable { name: name.into(), ty, extents, storage, span: Span::default() })
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    /// The value of a scalar.
    pub fn read(&self, var: VarId) -> Expr {
        Expr::Var(var, self[var].ty)
    }

    /// An element that no source text stands for.
    pub fn element(&self, array: VarId, subscripts: Vec<Expr>) -> Access {
        Access { array, ty: self[array].ty, subscripts, site: Site::default() }
    }

    pub fn ids(&self) -> impl Iterator<Item = VarId> + use<> {
        (0..self.variables.len() as u32).map(VarId)
    }
}

impl Index<VarId> for Variables {
    type Output = Variable;

    fn index(&self, var: VarId) -> &Variable {
        &self.variables[var.0 as usize]
    }
}

impl IndexMut<VarId> for Variables {
    fn index_mut(&mut self, var: VarId) -> &mut Variable {
        &mut self.variables[var.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoopId(pub u32);

/// A `for`, `while` or `do` of the source. A `do { } while (0)` is no loop.
#[derive(Clone, Debug)]
pub struct SourceLoop {
    /// The variable that a `for` steps. For another loop it is the keyword, `while` or `do`.
    pub name: String,
    /// The keyword and its parentheses.
    pub span: Span,
    /// What a `#pragma loopc` above the loop asks for.
    pub axis: Option<Axis>,
    pub word: Option<Word>,
    /// What became of it, if `normalize` has left no loop with this source.
    pub fate: Option<Fate>,
}

impl SourceLoop {
    /// Whether the user has said something about it that would not hold of a reshaped or fused loop.
    pub fn is_advised(&self) -> bool {
        self.axis.is_some() || self.word.is_some()
    }
}

/// What a `#pragma loopc independent` speaks of.
#[derive(Clone, Debug, Default)]
pub struct Word {
    /// The loop, and those in it.
    pub loops: Vec<LoopId>,
    /// Those that it writes.
    pub arrays: Vec<VarId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Its iterations are now among those of another loop.
    MergedInto(LoopId),
    /// Its few iterations are now statements. They did not depend on one another, but for a reduction.
    WrittenOut { is_reduction: bool },
    /// The same for iterations that did.
    WrittenOutInOrder,
}

/// Where the user sends a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Axis {
    Serial,
    Grid(Level, Dim),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Block,
    Thread,
    /// Blocks and threads together.
    Global,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dim {
    X,
    Y,
    Z,
}

impl Dim {
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    pub fn name(self) -> &'static str {
        ["x", "y", "z"][self as usize]
    }
}

impl std::fmt::Display for Axis {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Serial => f.write_str("serial"),
            Self::Grid(Level::Block, dim) => write!(f, "block.{}", dim.name()),
            Self::Grid(Level::Thread, dim) => write!(f, "thread.{}", dim.name()),
            Self::Grid(Level::Global, dim) => f.write_str(dim.name()),
        }
    }
}

impl std::str::FromStr for Axis {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let levels = [Level::Block, Level::Thread, Level::Global];
        let on_grid = levels.into_iter().flat_map(|level| Dim::ALL.map(|dim| Self::Grid(level, dim)));
        on_grid
            .chain([Self::Serial])
            .find(|axis| axis.to_string() == text)
            .ok_or_else(|| format!("`{text}` is no axis: write x, y, z, block.x|y|z, thread.x|y|z or serial"))
    }
}
