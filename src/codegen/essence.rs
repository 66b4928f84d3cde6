//! Tells when two kernels are the same but for the numbers of their variables and labels, and for which arrays they get.

use crate::gpu::Kernel;
use crate::ir::{Block, Expr, Label, Stmt, Storage, Type, VarId, Variables, Visit, rename};
use std::cell::RefCell;
use std::collections::BTreeMap;

#[derive(PartialEq)]
pub struct Essence {
    body: Block,
    /// In the order of their first use, each with whether it is a parameter.
    variables: Vec<(String, Type, Vec<Expr>, Storage, bool)>,
    bounds: (u32, Option<u32>, bool),
}

impl Essence {
    /// Also returns the number that each parameter has in it.
    pub fn of(kernel: &Kernel, vars: &Variables) -> (Self, Vec<VarId>) {
        let (numbers, variables) = (RefCell::new(BTreeMap::new()), RefCell::new(Vec::new()));
        let number = |var: VarId| {
            *numbers.borrow_mut().entry(var).or_insert_with(|| {
                let (own, mut variables) = (vars[var].clone(), variables.borrow_mut());
                let is_parameter = kernel.params.iter().any(|it| it.var == var);
                variables.push(match is_parameter && own.is_array() {
                    true => (String::new(), own.ty, Vec::new(), Storage::Scratch, true),
                    false => (own.name, own.ty, own.extents, own.storage, is_parameter),
                });
                VarId(variables.len() as u32 - 1)
            })
        };
        let (mut body, mut labels) = (kernel.body.clone(), BTreeMap::new());
        rename(&mut body, &number);
        body.rewrite(&mut |stmt| {
            if let Stmt::Scope(label, _) | Stmt::Exit(label) = stmt {
                let next = Label(labels.len() as u32);
                *label = *labels.entry(*label).or_insert(next);
            }
        });
        let params = kernel.params.iter().map(|param| number(param.var)).collect();
        let bounds = (kernel.max_threads, kernel.min_blocks, kernel.may_alias);
        (Self { body, variables: variables.into_inner(), bounds }, params)
    }
}
