//! The state that all of `sema` shares, and the ways to append to the current block.

use super::arithmetic::substitute;
use super::cells::Form;
use super::inputs::Copied;
use super::memory::Allocation;
use super::names::{Scopes, Symbol};
use super::objects::{Key, Object, ObjectId, Route};
use super::stops::Stop;
use super::types::CType;
use crate::analysis::effects::VarSet;
use crate::diagnostics::{Checked, Diagnostic, Log, Span};
use crate::ir::{
    Block, Condition, Expr, Label, LoopId, SourceLoop, Stmt, Storage, Type, VarId, Variable, Variables, Visit,
};
use crate::limits::{self, Limit};
use crate::syntax::{ItemId, Name, Unit, ast};
use std::collections::{BTreeMap, HashMap, HashSet};

/// A larger expression is neither kept as a definition nor resolved.
const LARGEST_DEFINITION: usize = 32;

pub struct Checker<'a> {
    pub unit: &'a Unit,
    pub log: &'a mut Log,
    /// What each item declares, once it was asked for.
    pub file_scope: HashMap<ItemId, Checked<HashMap<Name, Symbol>>>,
    /// What checking those had to say, which a further pass does not repeat.
    pub file_diagnostics: Vec<Diagnostic>,
    /// The structs and unions at file scope, by file and tag.
    pub tags: HashMap<(usize, Name), CType>,
    pub objects: Vec<Object>,
    pub entry: Entry,
    pub pass: Pass,
    /// What an allocation here is to be called.
    pub context_name: Option<String>,
    /// The variables of the whole file. Each entry point takes its own when it is finished.
    pub vars: Variables,
    /// Until then, a loop's id is its position in the file.
    pub loops: HashMap<LoopId, SourceLoop>,
    /// The scalars that never change, with their value in terms of other such scalars where that is known.
    pub fixed: HashMap<VarId, Option<Expr>>,
    /// The temporaries that hold the value from before a postfix `++` or `--`.
    pub old_values: HashSet<VarId>,
    pub block: Block,
    pub frame: Frame<'a>,
    /// The functions that are being inlined, outermost first.
    pub calls: Vec<ItemId>,
    pub inlined: HashSet<ItemId>,
    pub context: Context,
    pub operations: usize,
    pub initialized_elements: usize,
}

/// What the passes over one entry point have learned, beside what its objects keep.
#[derive(Default)]
pub struct Entry {
    pub ids: HashMap<Key, ObjectId>,
    /// A number for each inlined call.
    pub calls: HashMap<Key, usize>,
    /// The parameters that say whether two arrays are one.
    pub are_same: BTreeMap<(ObjectId, ObjectId), VarId>,
    /// The `static` variables that are written.
    pub thawed: HashSet<Span>,
    /// Whether it is a part of a function, for `loopc cc`.
    pub is_region: bool,
    /// The parameters that are declared `_Float16`.
    pub halves: HashSet<Name>,
}

/// What belongs to one pass over an entry point.
#[derive(Default)]
pub struct Pass {
    pub number: usize,
    /// Whether it has learned something that its earlier statements should have known.
    pub has_learned: bool,
    pub sites: HashMap<(usize, Span), usize>,
    /// The statements that come before the body.
    pub prologue: Block,
    pub copies: BTreeMap<(ObjectId, Route), Copied>,
    pub selectors: VarSet,
    /// A selector's value is a position in this list.
    pub forms: Vec<Form>,
    /// The scalars that are parts of structs.
    pub fields: VarSet,
    pub assigned_once: VarSet,
    /// The scalars that the sizes of allocations read.
    pub pinned: VarSet,
    pub allocations: HashMap<ObjectId, Allocation>,
    pub expansions: HashMap<VarId, Block>,
    /// Pointers into different arrays of the caller's that were compared, and whether in a loop's test.
    pub compared: Vec<(ObjectId, ObjectId, bool)>,
    /// Scalars that stand for what has no value, each with the error that it is if any result depends on it.
    pub forbidden: BTreeMap<VarId, Diagnostic>,
    pub stops: HashMap<VarId, Stop>,
    pub conditions: Vec<Condition>,
    /// The object of each parameter of the signature, with whether the caller passes its address.
    pub roots: Vec<(ObjectId, bool)>,
}

/// What belongs to one function body or one file-scope declaration.
#[derive(Default)]
pub struct Frame<'a> {
    pub item: ItemId,
    pub function: Option<&'a ast::Function>,
    pub scopes: Scopes,
    pub return_to: Option<Label>,
    pub result: Option<super::places::Place>,
    /// The number of the inlined call, or 0.
    pub call: usize,
    /// The labels that a `goto` here can reach.
    pub labels: HashMap<Name, Label>,
    /// The unknown names that have had their error.
    pub unknown: HashSet<Name>,
}

/// What encloses the code that is being checked.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub depth: usize,
    pub loop_depth: usize,
    pub break_to: Option<Label>,
    pub continue_to: Option<Label>,
    pub is_subscript: bool,
    /// In a loop's test or a parameter's extent, where statements are costly or impossible.
    pub wants_expression: bool,
}

impl<'a> Checker<'a> {
    pub fn new(unit: &'a Unit, log: &'a mut Log) -> Self {
        Self {
            unit,
            log,
            file_scope: HashMap::new(),
            file_diagnostics: Vec::new(),
            tags: HashMap::new(),
            objects: Vec::new(),
            entry: Entry::default(),
            pass: Pass::default(),
            context_name: None,
            vars: Variables::default(),
            loops: HashMap::new(),
            fixed: HashMap::new(),
            old_values: HashSet::new(),
            block: Block::new(),
            frame: Frame::default(),
            calls: Vec::new(),
            inlined: HashSet::new(),
            context: Context::default(),
            operations: 0,
            initialized_elements: 0,
        }
    }

    pub fn fail<T>(&mut self, error: Diagnostic) -> Checked<T> {
        Err(self.log.error(error))
    }

    pub fn error<T>(&mut self, span: Span, message: impl Into<String>) -> Checked<T> {
        self.fail(Diagnostic::error(message).label(span, ""))
    }

    /// An error that says what to write instead.
    pub fn refuse<T>(&mut self, span: Span, message: impl Into<String>, advice: impl AsRef<str>) -> Checked<T> {
        self.fail(Diagnostic::error(message).label(span, "").help(advice))
    }

    pub fn warn(&mut self, span: Span, message: impl Into<String>) {
        self.log.warn(Diagnostic::warning(message).label(span, ""));
    }

    pub fn within_limit(&mut self, limit: Limit, count: usize, span: Span) -> Checked<()> {
        self.log.may_go_on()?;
        limit.check(count, span).map_err(|error| self.log.give_up(error))
    }

    pub fn spend(&mut self, operations: usize, span: Span) -> Checked<()> {
        self.operations += operations;
        self.within_limit(limits::OPERATIONS, self.operations, span)
    }

    pub fn spend_elements(&mut self, elements: usize, span: Span) -> Checked<()> {
        self.initialized_elements = self.initialized_elements.saturating_add(elements);
        self.within_limit(limits::INITIALIZED_ELEMENTS, self.initialized_elements, span)
    }

    pub fn with_context<T>(&mut self, context: Context, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = check(self);
        self.context = outer;
        result
    }

    /// Every recursion passes through here.
    pub fn nested<T>(&mut self, span: Span, check: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        let depth = self.context.depth + 1;
        self.spend(1, span)?;
        self.within_limit(limits::TREE_DEPTH, depth, span)?;
        self.with_context(Context { depth, ..self.context }, check)
    }

    pub fn in_frame<T>(&mut self, frame: Frame<'a>, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = self.with_context(Context { break_to: None, continue_to: None, ..self.context }, check);
        self.frame = outer;
        result
    }

    pub fn in_scope<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.frame.scopes.enter();
        let result = check(self);
        self.frame.scopes.leave();
        result
    }

    /// Gives the statements that `check` appends as a block of their own, less any that follow a jump.
    pub fn capture<T>(&mut self, check: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<(Block, T)> {
        let outer = std::mem::take(&mut self.block);
        let result = check(self);
        let block = reachable(std::mem::replace(&mut self.block, outer));
        Ok((block, result?))
    }

    pub fn block_of(&mut self, check: impl FnOnce(&mut Self) -> Checked<()>) -> Checked<Block> {
        Ok(self.capture(check)?.0)
    }

    pub fn add_local(&mut self, name: &str, ty: Type, extents: Vec<Expr>, span: Span) -> VarId {
        self.vars.add(Variable { name: name.into(), ty, extents, storage: Storage::Local, span })
    }

    pub fn declare_scalar(&mut self, name: &str, ty: Type, span: Span) -> VarId {
        let var = self.add_local(name, ty, Vec::new(), span);
        self.block.push(Stmt::Declare(var));
        var
    }

    pub fn temporary(&mut self, name: &str, value: Expr, span: Span) -> VarId {
        let var = self.declare_scalar(name, value.ty(), span);
        self.block.push(Stmt::Assign(var, value));
        var
    }

    /// The value as it is now, in a form that is cheap to repeat.
    pub fn saved(&mut self, name: &str, value: Expr, span: Span) -> Expr {
        if is_leaf(&value) {
            return value;
        }
        let var = self.temporary(name, value, span);
        self.vars.read(var)
    }

    /// The value as it is now, whatever is assigned next.
    pub fn snapshot(&mut self, name: &str, value: Expr, span: Span) -> Expr {
        if is_leaf(&value) && self.is_fixed(&value) {
            return value;
        }
        let var = self.temporary(name, value, span);
        self.vars.read(var)
    }

    /// A scalar to read or write in place of an access that is an error, unless it turns out not to matter.
    pub fn forbidden(&mut self, (message, advice): &(&str, &str), ty: Type, span: Span) -> Expr {
        let var = self.add_local("unknown", ty, Vec::new(), span);
        self.pass.forbidden.insert(var, Diagnostic::error(*message).label(span, "").help(advice));
        self.vars.read(var)
    }

    /// Keeps a value that was computed when the block had `mark` statements safe from those appended since.
    pub fn preserve(&mut self, value: &mut Expr, mark: usize, span: Span) -> Checked<()> {
        if self.block.len() == mark || matches!(value, Expr::Const(_)) {
            return Ok(());
        }
        let mut statements = 0;
        self.block[mark..].walk(&mut |_| statements += 1);
        self.spend(statements / 32, span)?;
        let written = written(&self.block[mark..]);
        // Array parameters may overlap.
        let writes_parameter = written.iter().any(|&var| self.vars[var].is_parameter());
        let is_shared = |var| writes_parameter && self.vars[var].is_parameter() && self.vars[var].is_array();
        if value.reads(&|var| written.contains(&var) || is_shared(var)) {
            let var = self.add_local("earlier", value.ty(), Vec::new(), span);
            let value = std::mem::replace(value, self.vars.read(var));
            self.block.splice(mark..mark, [Stmt::Declare(var), Stmt::Assign(var, value)]);
        }
        Ok(())
    }

    pub fn is_fixed(&self, value: &Expr) -> bool {
        !value.reads(&|var| !self.fixed.contains_key(&var))
    }

    /// Notes that a scalar keeps this value for as long as it exists.
    pub fn fix(&mut self, var: VarId, value: &Expr) {
        let is_small = |value: &Expr| value.node_count() <= LARGEST_DEFINITION;
        let definition = self.is_fixed(value).then(|| self.resolved(value)).filter(is_small);
        self.fixed.insert(var, definition);
    }

    /// The value with fixed locals replaced by their definitions.
    pub fn resolved(&self, value: &Expr) -> Expr {
        let mut value = value.clone();
        if value.node_count() <= LARGEST_DEFINITION {
            value.rewrite(&mut |node| substitute(node, &|var| self.fixed.get(&var)?.clone()));
        }
        value
    }
}

/// Whether this is a constant or a variable, perhaps converted.
pub fn is_leaf(value: &Expr) -> bool {
    match value {
        Expr::Cast(_, inner) => matches!(**inner, Expr::Var(..)),
        _ => matches!(value, Expr::Const(_) | Expr::Var(..)),
    }
}

pub fn written(block: &[Stmt]) -> HashSet<VarId> {
    let mut written = HashSet::new();
    block.walk(&mut |stmt| written.extend(stmt.target()));
    written
}

/// The block up to its first jump.
pub fn reachable(mut block: Block) -> Block {
    if let Some(jump) = block.iter().position(|stmt| matches!(stmt, Stmt::Exit(_))) {
        block.truncate(jump + 1);
    }
    block
}
