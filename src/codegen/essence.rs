//! Tells when two kernels are the same but for the numbers of their variables and labels.

use crate::gpu::Kernel;
use crate::ir::{Block, Expr, Label, Stmt, Storage, Type, VarId, Variables, Visit, rename};
use std::cell::RefCell;
use std::collections::BTreeMap;

#[derive(PartialEq)]
pub struct Essence {
    body: Block,
    /// The parameters, and then the others in the order of their first use.
    variables: Vec<(String, Type, Vec<Expr>, Storage)>,
    bounds: (usize, u32, Option<u32>, bool),
}

impl Essence {
    pub fn of(kernel: &Kernel, vars: &Variables) -> Self {
        let (numbers, variables) = (RefCell::new(BTreeMap::new()), RefCell::new(Vec::new()));
        let number = |var: VarId| {
            *numbers.borrow_mut().entry(var).or_insert_with(|| {
                let (own, mut variables) = (vars[var].clone(), variables.borrow_mut());
                variables.push((own.name, own.ty, own.extents, own.storage));
                VarId(variables.len() as u32 - 1)
            })
        };
        kernel.params.iter().for_each(|param| _ = number(param.var));
        let (mut body, mut labels) = (kernel.body.clone(), BTreeMap::new());
        rename(&mut body, &number);
        body.rewrite(&mut |stmt| {
            if let Stmt::Scope(label, _) | Stmt::Exit(label) = stmt {
                let next = Label(labels.len() as u32);
                *label = *labels.entry(*label).or_insert(next);
            }
        });
        let bounds = (kernel.params.len(), kernel.max_threads, kernel.min_blocks, kernel.may_alias);
        Self { body, variables: variables.into_inner(), bounds }
    }
}
