//! Gives each access to device memory one subscript, and writes out the tests of the subscripts that need one.

use super::Builder;
use super::draft::Draft;
use crate::effort;
use crate::gpu::WARP;
use crate::ir::{Access, Block, Expr, Intrinsic, Stmt, Type, VarId, Visit};
use crate::nest::footprint::{is_in_memory, is_spilled};
use std::collections::BTreeMap;

struct Flattener<'a, 'b> {
    builder: &'a mut Builder<'b>,
    draft: &'a Draft,
    /// The scratch array that holds all copies of each large private array.
    spills: BTreeMap<VarId, VarId>,
    lengths: BTreeMap<VarId, Expr>,
    /// The register in which a thread notes a failed test until it ends, which costs less than a store on the spot.
    note: Option<VarId>,
}

/// Returns the private arrays that moved to scratch memory, with their new homes.
pub fn flatten(builder: &mut Builder, body: &mut Block, draft: &Draft) -> BTreeMap<VarId, VarId> {
    let mut flattener = Flattener { builder, draft, spills: BTreeMap::new(), lengths: BTreeMap::new(), note: None };
    flattener.block(body);
    body.rewrite_exprs(&mut |node| flattener.pass_length(node));
    let Flattener { spills, note, .. } = flattener;
    if let Some(note) = note {
        let word = builder.kernels.fault_word.unwrap_or_else(|| builder.scratch("fault", Type::U32));
        builder.kernels.fault_word = Some(word);
        let line = builder.load(note, [Expr::i32(0)]);
        body.insert(0, builder.store(note, [Expr::i32(0)], Expr::int(Type::U32, 0)));
        body.extend(Stmt::when(line.clone().differs(0), vec![builder.store(word, [Expr::i32(0)], line)]));
    }
    spills
}

impl Flattener<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().for_each(|inner| self.block(inner));
            if !stmt.is_loop() {
                let is_tested = matches!(&stmt, Stmt::Store(access, _) if access.site.checked != 0);
                let subscripts = if is_tested { stmt.exprs().count() - 1 } else { 0 };
                stmt.exprs_mut().enumerate().for_each(|(at, expr)| self.name_inner_loads(expr, at < subscripts, block));
            }
            let mut tests = Vec::new();
            for expr in stmt.exprs_mut() {
                self.expr(expr, &mut tests);
            }
            match &mut stmt {
                Stmt::Store(access, _) => tests.push(self.access(access)),
                Stmt::Declare(array) if is_spilled(&self.builder.vars[*array]) => continue,
                _ => {}
            }
            block.extend(Stmt::when(Expr::all(tests), vec![stmt]));
        }
    }

    /// Adds to `tests` what must hold for the addresses that the expression takes.
    fn expr(&mut self, expr: &mut Expr, tests: &mut Vec<Expr>) {
        expr.rewrite(&mut |node| match node {
            Expr::Load(access) => {
                let (is_inside, zero) = (self.access(access), Expr::int(access.ty, 0));
                *node = is_inside.select(std::mem::replace(node, zero.clone()), zero);
            }
            Expr::Address(access) => tests.push(self.access(access)),
            _ => {}
        });
    }

    /// Computes a tested load ahead when it is part of a tested subscript, which is written out twice.
    fn name_inner_loads(&mut self, expr: &mut Expr, is_repeated: bool, block: &mut Block) {
        let is_tested = matches!(expr, Expr::Load(access) | Expr::Address(access) if access.site.checked != 0);
        let sure = expr.unconditional_operands();
        expr.operands_mut().take(sure).for_each(|it| self.name_inner_loads(it, is_repeated || is_tested, block));
        if let (true, Expr::Load(access)) = (is_repeated && is_tested, &*expr) {
            let name = format!("{}_element", self.builder.vars[access.array].name);
            self.expr(expr, &mut Vec::new());
            *expr = self.builder.define(block, &name, expr.clone());
        }
    }

    /// Returns the condition under which the access may happen.
    fn access(&mut self, access: &mut Access) -> Expr {
        let variable = self.builder.vars[access.array].clone();
        let checked = std::mem::take(&mut access.site.checked);
        let dimensions = || access.subscripts.iter().zip(&variable.extents);
        let tested = dimensions().enumerate().filter(|(at, _)| checked >> at & 1 == 1);
        let tests: Vec<_> =
            tested.map(|(_, (subscript, extent))| self.test(subscript, extent, access.site.span.line)).collect();
        if is_in_memory(access, &self.builder.vars) && !access.subscripts.is_empty() {
            let is_small = |it: &Expr| Type::I32.holds(it.ty());
            let is_narrow = self.draft.index == Type::I32
                && access.subscripts.iter().all(is_small)
                && !self.builder.setting.open_ended.contains(&access.array);
            let convert = |it: &Expr| if is_narrow { it.clone().cast(Type::I32) } else { it.widened() };
            let mut flat = match &access.subscripts[..] {
                [only] if matches!(only.uncast(), Expr::Const(_) | Expr::Var(..) | Expr::Load(_)) => only.clone(),
                all => dimensions()
                    .skip(1)
                    .fold(convert(&all[0]), |outer, (it, extent)| outer * convert(extent) + convert(it)),
            };
            if is_spilled(&variable) {
                let length = Expr::product(Type::I64, variable.extents.iter().map(Expr::widened));
                let (copy, lanes) = (&self.draft.private_copy.0, if self.draft.interleaves { WARP } else { 1 });
                flat = (copy / lanes * length + flat.cast(Type::I64)) * lanes + copy % lanes;
                let home = self.spills.entry(access.array);
                access.array = *home.or_insert_with(|| self.builder.scratch(&variable.name, variable.ty));
            }
            access.subscripts = vec![flat];
            access.array = self.draft.redirected.get(&access.array).copied().unwrap_or(access.array);
        }
        Expr::all(tests)
    }

    fn test(&mut self, subscript: &Expr, extent: &Expr, line: u32) -> Expr {
        let builder = &mut *self.builder;
        if builder.setting.options.unchecked && self.draft.fault_word.is_none() {
            builder.kernels.is_unchecked = true;
            return Expr::bool(true);
        }
        let own = || *self.note.get_or_insert_with(|| builder.registers("fault_line", Type::U32, &[1]));
        let word = self.draft.fault_word.unwrap_or_else(own);
        // Under conditions, tested subscripts within one another double at each level.
        effort::spend(64 * subscript.node_count());
        let mut sides = [subscript.widened(), extent.widened()];
        if sides.iter().all(|side| {
            Type::I32.holds(side.uncast().ty()) || side.as_int().is_some_and(|it| i32::try_from(it).is_ok())
        }) {
            sides = sides.map(|side| side.cast(Type::I32));
        }
        let [subscript, extent] = sides;
        Expr::call(
            Intrinsic::Inside,
            Type::Bool,
            [subscript, extent, builder.address(word, [Expr::i32(0)]), Expr::i32(line)],
        )
    }

    fn pass_length(&mut self, node: &mut Expr) {
        if let Expr::Length(array) = *node {
            let name = format!("{}_length", self.builder.vars[array].name);
            let length =
                self.lengths.entry(array).or_insert_with(|| self.builder.argument(&name, &node.sized(), Type::I64));
            *node = length.clone();
        }
    }
}
