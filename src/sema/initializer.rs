//! Local arrays and constant tables, with C's rules for braces and designators.

use super::arithmetic::convert;
use super::arrays::View;
use super::checker::Checker;
use super::names::Symbol;
use super::types::DeclaredType;
use crate::diagnostics::{Checked, Span};
use crate::ir::{Access, Block, Expr, Site, Stmt, Type, UnaryOp, Value, VarId};
use crate::syntax::ast::{self, ExprKind, Identifier, Initializer};
use std::collections::BTreeMap;

/// Up to this many elements without a value are set to zero one by one, and more by a loop.
const MOST_SINGLE_ZEROS: usize = 16;

/// An array that is being initialized. Elements are numbered in row-major order.
struct Contents {
    ty: Type,
    /// The number of elements in the whole array, in one of its rows, and so on down to 1.
    sizes: Vec<usize>,
    constants: BTreeMap<usize, Value>,
    /// The other values, each after its effects.
    computed: BTreeMap<usize, (Block, Expr)>,
    /// One past the last element that the initializer covers.
    end: usize,
}

impl Contents {
    fn rank(&self) -> usize {
        self.sizes.len() - 1
    }

    /// A later initializer replaces all that earlier ones said of these elements.
    fn clear(&mut self, first: usize, count: usize) {
        let range = first..first.saturating_add(count);
        while let Some((&at, _)) = self.constants.range(range.clone()).next() {
            self.constants.remove(&at);
        }
        while let Some((&at, _)) = self.computed.range(range.clone()).next() {
            self.computed.remove(&at);
        }
    }

    /// The characters, if the initializer is a string for a row of bytes.
    fn string<'i>(&self, initializer: &'i Initializer) -> Option<(&'i [u8], Span)> {
        match initializer {
            Initializer::Value(ast::Expr { kind, span }) if matches!(self.ty, Type::I8 | Type::U8) => match &**kind {
                ExprKind::String(bytes) => Some((bytes, *span)),
                _ => None,
            },
            _ => None,
        }
    }
}

impl Checker<'_> {
    pub fn array(
        &mut self,
        name: &Identifier,
        ty: DeclaredType,
        is_static: bool,
        initializer: Option<&Initializer>,
    ) -> Checked<Symbol> {
        let element = self.element_type(&ty, name.span)?;
        let placeholder = || Expr::i32(0);
        let extents = ty.extents.iter().map(|extent| extent.clone().unwrap_or_else(placeholder)).collect();
        let var = self.add_local(&name.text, element, extents, name.span);
        let symbol = Symbol::Array(View::whole(var, ty.is_const));
        if initializer.is_none() && ty.extents[0].is_none() {
            return self.error(name.span, format!("`{}` needs an extent or an initializer", name.text));
        }
        if initializer.is_none() && !is_static {
            self.block.push(Stmt::Declare(var));
            return Ok(symbol);
        }
        if ty.extents[0].is_some() {
            self.frame.scopes.bind(name, symbol.clone());
        }

        let mut contents = self.empty_contents(name, &ty, element)?;
        if let Some(initializer) = initializer {
            self.fill(&mut contents, initializer, 0, 0)?;
        }
        if ty.extents[0].is_none() {
            let rows = contents.end.div_ceil(contents.sizes[1]);
            if rows == 0 {
                return self.error(name.span, format!("`{}` needs at least one value", name.text));
            }
            contents.sizes[0] = rows.saturating_mul(contents.sizes[1]);
            self.vars[var].extents[0] = Expr::i32(rows as i64);
        }
        if ty.is_const && contents.computed.is_empty() {
            self.spend_elements(contents.sizes[0] - contents.constants.len(), name.span)?;
            let mut values = vec![Value::int(element, 0); contents.sizes[0]];
            contents.constants.into_iter().for_each(|(at, value)| values[at] = value);
            let extents = self.vars[var].extents.clone();
            return Ok(Symbol::Array(self.add_table(&name.text, element, extents, values, name.span)));
        }
        if is_static {
            return self.refuse_variable_value(name, name.span);
        }
        self.store_contents(var, contents, name.span).map(|()| symbol)
    }

    fn empty_contents(&mut self, name: &Identifier, ty: &DeclaredType, element: Type) -> Checked<Contents> {
        /// No initialized array is larger, so that every subscript in one is an `int`.
        const LARGEST: usize = i32::MAX as usize;
        let mut sizes = vec![1];
        for extent in ty.extents.iter().rev() {
            let size = match extent.as_ref().map(Expr::as_int) {
                None => LARGEST / sizes[0] * sizes[0],
                Some(Some(extent)) => sizes[0].saturating_mul(extent as usize),
                Some(None) => {
                    let message = format!("`{}` has a variable size, so it takes no initializer", name.text);
                    return self.refuse(name.span, message, "fill it in a loop");
                }
            };
            if !(1..=LARGEST).contains(&size) {
                return self.error(name.span, format!("an initialized array must have from 1 to {LARGEST} elements"));
            }
            sizes.insert(0, size);
        }
        Ok(Contents { ty: element, sizes, constants: BTreeMap::new(), computed: BTreeMap::new(), end: 0 })
    }

    /// Initializes the part that starts at element `first` and has `level` subscripts given.
    fn fill(&mut self, contents: &mut Contents, initializer: &Initializer, first: usize, level: usize) -> Checked<()> {
        contents.clear(first, contents.sizes[level]);
        let is_row = level + 1 == contents.rank();
        match (initializer, contents.string(initializer)) {
            _ if level == contents.rank() => self.fill_element(contents, initializer, first),
            (_, Some((bytes, span))) if is_row => {
                if bytes.len() > contents.sizes[level] {
                    return self.error(span, "this string is longer than its array");
                }
                self.spend_elements(bytes.len() + 1, span)?;
                contents
                    .constants
                    .extend((first..).zip(bytes.iter().map(|&byte| Value::int(contents.ty, byte.into()))));
                contents.end = contents.end.max(first + contents.sizes[level].min(bytes.len() + 1));
                Ok(())
            }
            (Initializer::Value(value), _) => self.error(value.span, "an array's values must stand in braces"),
            (Initializer::List(span, entries), _) => match &entries[..] {
                [(designators, only)] if is_row && designators.is_empty() && contents.string(only).is_some() => {
                    self.fill(contents, only, first, level)
                }
                _ => self.nested(*span, |this| this.fill_list(contents, entries, first, level, *span)),
            },
        }
    }

    fn fill_list(
        &mut self,
        contents: &mut Contents,
        entries: &[(Vec<ast::Expr>, Initializer)],
        first: usize,
        level: usize,
        span: Span,
    ) -> Checked<()> {
        let (rank, mut at) = (contents.rank(), first);
        for (designators, initializer) in entries {
            // Braces initialize the largest part that starts here, unless designators name one.
            let mut part = (level + 1..rank).find(|&part| at.is_multiple_of(contents.sizes[part])).unwrap_or(rank);
            if !designators.is_empty() {
                (at, part) = (first, level);
            }
            for designator in designators {
                let index = self.integer_constant(designator, "a designator")?;
                if part == rank || !(0..(contents.sizes[part] / contents.sizes[part + 1]) as i128).contains(&index) {
                    return self.error(designator.span, "this designator lies outside the array");
                }
                part += 1;
                at += index as usize * contents.sizes[part];
            }
            if at >= first + contents.sizes[level] {
                return self.error(span, "this list has more values than the array has room for");
            }
            if let Initializer::Value(_) = initializer {
                part = if contents.string(initializer).is_some() { part.max(rank - 1) } else { rank };
            }
            self.fill(contents, initializer, at, part)?;
            at += contents.sizes[part];
            contents.end = contents.end.max(at);
        }
        Ok(())
    }

    fn fill_element(&mut self, contents: &mut Contents, initializer: &Initializer, at: usize) -> Checked<()> {
        let Some(written) = self.single_value(initializer)? else { return Ok(()) };
        self.spend_elements(1, written.span)?;
        let (effects, value) = match literal(written) {
            Some(value) => (Block::new(), Expr::Const(value)),
            None => self.capture(|this| this.value(written))?,
        };
        match convert(value, contents.ty) {
            Expr::Const(value) if effects.is_empty() => drop(contents.constants.insert(at, value)),
            value => drop(contents.computed.insert(at, (effects, value))),
        }
        Ok(())
    }

    fn store_contents(&mut self, array: VarId, contents: Contents, span: Span) -> Checked<()> {
        let Contents { ty, sizes, constants, computed: mut values, .. } = contents;
        let zero = Expr::int(ty, 0);
        self.spend(constants.len(), span)?;
        self.block.push(Stmt::Declare(array));
        values.extend(constants.into_iter().map(|(at, value)| (at, (Block::new(), Expr::Const(value)))));
        if sizes[0] - values.len() > MOST_SINGLE_ZEROS {
            let zeroing = self.zeroing_loops(array, Vec::new(), span);
            self.block.extend(zeroing);
            values.retain(|_, (effects, value)| *value != zero || !effects.is_empty());
        } else {
            (0..sizes[0]).for_each(|at| _ = values.entry(at).or_insert_with(|| (Block::new(), zero.clone())));
        }
        for (at, (effects, value)) in values {
            let subscripts = sizes.windows(2).map(|pair| Expr::i32((at % pair[0] / pair[1]) as i64)).collect();
            self.block.extend(effects);
            self.block.push(Stmt::Store(Access { array, ty, subscripts, site: Site { span, checked: 0 } }, value));
        }
        Ok(())
    }

    fn zeroing_loops(&mut self, array: VarId, mut subscripts: Vec<Expr>, span: Span) -> Block {
        let ty = self.vars[array].ty;
        let Some(extent) = self.vars[array].extents.get(subscripts.len()).cloned() else {
            return vec![Stmt::Store(
                Access { array, ty, subscripts, site: Site { span, checked: 0 } },
                Expr::int(ty, 0),
            )];
        };
        let counter = self.add_local("cell", Type::I32, Vec::new(), span);
        let index = self.vars.read(counter);
        subscripts.push(index.clone());
        let mut body = self.zeroing_loops(array, subscripts, span);
        body.push(Stmt::Assign(counter, &index + 1));
        let repeat = Stmt::While { source: None, condition: index.below(extent.cast(Type::I32)), body };
        vec![Stmt::Declare(counter), Stmt::Assign(counter, Expr::i32(0)), repeat]
    }
}

/// A number with or without a sign. A large table is made of these, and they do not count as operations.
fn literal(expr: &ast::Expr) -> Option<Value> {
    match &*expr.kind {
        ExprKind::Constant(value) => Some(*value),
        ExprKind::Unary(UnaryOp::Neg, operand) => match *operand.kind {
            ExprKind::Constant(value) => Some(value.unary(UnaryOp::Neg)),
            _ => None,
        },
        _ => None,
    }
}
