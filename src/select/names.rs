//! Names for what a launcher would otherwise compute several times.

use crate::ir::{Expr, Variables};

/// Each value, and the scalar that holds it. A value may read the scalars before it.
#[derive(Default)]
pub struct Names(pub Vec<(Expr, Expr)>);

impl Names {
    /// The value as a scalar, which is a new one only if it has none.
    pub fn give(&mut self, name: &str, value: Expr, vars: &mut Variables) -> Expr {
        let value = self.shortened(value);
        if matches!(value.uncast(), Expr::Const(_) | Expr::Var(..)) {
            return value;
        }
        let var = vars.scalar(name, value.ty());
        self.0.push((value, vars.read(var)));
        vars.read(var)
    }

    pub fn shortened(&self, mut expr: Expr) -> Expr {
        expr.rewrite(&mut |node| {
            if let Some((_, name)) = self.0.iter().find(|(value, _)| value == node) {
                *node = name.clone();
            }
        });
        expr
    }
}
