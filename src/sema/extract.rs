//! Takes one entry point's variables, labels and loops out of the whole file's, and numbers them from 0.

use crate::diagnostics::Span;
use crate::ir::{
    Block, Expr, Function, Label, LoopId, Origin, Signature, SourceLoop, Stmt, Storage, VarId, Variables, Visit,
};
use std::collections::{BTreeSet, HashMap};

pub fn extract(
    name: &str,
    span: Span,
    mut signature: Signature,
    mut body: Block,
    all_vars: &Variables,
    all_loops: &HashMap<LoopId, SourceLoop>,
) -> Function {
    let mut reached = BTreeSet::new();
    body.walk(&mut |stmt| {
        if let Stmt::While { source, .. } = stmt {
            reached.extend(*source);
        }
    });
    let loops: Vec<_> = reached.into_iter().collect();
    let mut numbering = Numbering {
        all_vars,
        vars: Variables::default(),
        ids: HashMap::new(),
        labels: HashMap::new(),
        tables: HashMap::new(),
        loops,
    };
    for (param, origin) in &mut signature.origins {
        *param = numbering.var(*param);
        match origin {
            Origin::Fields(array) => {
                *array = numbering.var(*array);
                numbering.vars.interleaved.extend([*param, *array]);
            }
            Origin::Position(_, array) | Origin::Element(array, _) => *array = numbering.var(*array),
            Origin::AreSame(a, b) => (*a, *b) = (numbering.var(*a), numbering.var(*b)),
            _ => {}
        }
    }
    signature.conditions.iter_mut().for_each(|condition| numbering.expr(&mut condition.holds));
    let params = signature.origins.iter().map(|(param, _)| *param).collect();
    numbering.block(&mut body);
    let mut loops: Vec<_> = numbering.loops.iter().map(|id| all_loops[id].clone()).collect();
    body.walk(&mut |stmt| {
        if let Some(word) = stmt.source().and_then(|id| loops[id.0 as usize].word.as_mut()) {
            stmt.walk(&mut |inner| match inner {
                Stmt::Store(access, _) => word.arrays.push(access.array),
                _ => word.loops.extend(inner.source()),
            });
        }
    });
    Function { name: name.into(), span, params, signature: signature.into(), vars: numbering.vars, loops, body }
}

struct Numbering<'a> {
    all_vars: &'a Variables,
    vars: Variables,
    ids: HashMap<VarId, VarId>,
    labels: HashMap<Label, Label>,
    /// The last table from each place, since every inlined copy of a helper makes its own.
    tables: HashMap<(Span, String), VarId>,
    /// In source order.
    loops: Vec<LoopId>,
}

impl Numbering<'_> {
    fn var(&mut self, old: VarId) -> VarId {
        if let Some(&new) = self.ids.get(&old) {
            return new;
        }
        let variable = &self.all_vars[old];
        let is_same = |&table: &VarId| {
            let known = &self.vars[table];
            known.storage == variable.storage && known.extents == variable.extents
        };
        let new = self
            .tables
            .get(&(variable.span, variable.name.clone()))
            .copied()
            .filter(is_same)
            .unwrap_or_else(|| self.vars.add(variable.clone()));
        self.ids.insert(old, new);
        if matches!(variable.storage, Storage::Table(_)) {
            self.tables.insert((variable.span, variable.name.clone()), new);
        }
        let mut extents = variable.extents.clone();
        extents.iter_mut().for_each(|extent| self.expr(extent));
        self.vars[new].extents = extents;
        new
    }

    fn expr(&mut self, expr: &mut Expr) {
        expr.rewrite(&mut |node| match node {
            Expr::Var(var, _) | Expr::Length(var) => *var = self.var(*var),
            Expr::Load(access) => access.array = self.var(access.array),
            _ => {}
        });
    }

    fn block(&mut self, block: &mut Block) {
        for stmt in block {
            match stmt {
                Stmt::Declare(var) | Stmt::Assign(var, _) => *var = self.var(*var),
                Stmt::Store(access, _) => access.array = self.var(access.array),
                Stmt::Scope(label, _) | Stmt::Exit(label) => {
                    *label = *self.labels.entry(*label).or_insert_with(|| self.vars.label());
                }
                Stmt::While { source: Some(id), .. } => {
                    *id = LoopId(self.loops.partition_point(|other| other < id) as u32)
                }
                _ => {}
            }
            stmt.exprs_mut().for_each(|expr| self.expr(expr));
            stmt.blocks_mut().for_each(|block| self.block(block));
        }
    }
}
