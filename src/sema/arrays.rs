//! Arrays and pointers. A pointer is never a value: it is another name for a part of one known array.

use super::arithmetic::{common_type, promote};
use super::checker::{Checker, Context, is_leaf};
use super::expression::Operand;
use super::types::DeclaredType;
use crate::diagnostics::{Checked, Span};
use crate::ir::{Access, Expr, Site, Storage, Type, Value, VarId, Variable};
use crate::syntax::ast;

/// An array, one of its rows, or what a pointer points to.
#[derive(Clone)]
pub struct View {
    /// A scalar, for `&x`.
    pub var: VarId,
    /// The subscripts that are already given.
    pub prefix: Vec<Expr>,
    /// What `&A[i]` adds to the next subscript.
    pub offset: Option<Expr>,
    pub is_const: bool,
    /// Whether C sees a pointer here, which matters to `sizeof`.
    pub is_pointer: bool,
}

impl View {
    pub fn whole(var: VarId, is_const: bool) -> Self {
        Self { var, prefix: Vec::new(), offset: None, is_const, is_pointer: false }
    }

    pub fn indices_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.prefix.iter_mut().chain(&mut self.offset)
    }
}

/// A subscript or extent in a type that a variable can hold it in without overflow.
pub fn storable(index: Expr) -> Expr {
    if is_leaf(&index) || !index.ty().is_signed_integer() { index } else { index.widened() }
}

/// An extent without its conversions between types such as `int` and `size_t`. If one changed its value, two rows
/// would differ in length, which is undefined in C.
fn comparable(extent: Expr) -> Expr {
    match extent {
        Expr::Cast(ty, inner) if ty.bits() >= 32 && inner.ty().is_integer() => comparable(*inner),
        _ => extent.widened(),
    }
}

impl Checker<'_> {
    /// A subscript or an extent, which is what `role` calls it.
    pub fn index(&mut self, written: &ast::Expr, role: &str) -> Checked<Expr> {
        let index = self.with_context(Context { is_subscript: true, ..self.context }, |this| this.value(written))?;
        self.require_integer(index, written.span, role)
    }

    pub fn require_integer(&mut self, value: Expr, span: Span, role: &str) -> Checked<Expr> {
        if value.ty().is_float() {
            let message = format!("{role} must be an integer, and this is a `{}`", value.ty().c_name());
            return self.refuse(span, message, "convert it with `(int)`");
        }
        Ok(promote(value))
    }

    pub fn subscript(&mut self, array: &ast::Expr, index: &ast::Expr, span: Span) -> Checked<Operand> {
        let base = self.operand(array);
        let mark = self.block.len();
        let position = self.with_context(Context { is_subscript: true, ..self.context }, |this| this.operand(index));
        let (mut base, position) = (base?, position?);
        self.preserve_operand(&mut base, mark, span)?;
        let (view, position, written) = match (base, position) {
            (Operand::Array(view), position) => (view, position, index),
            (position, Operand::Array(view)) => (view, position, array),
            (Operand::Place { place: Expr::Load(access), .. }, _) => {
                let (name, rank) = (&self.vars[access.array].name, access.subscripts.len());
                return self
                    .error(span, format!("`{name}` has {rank} dimension(s), so this is one subscript too many"));
            }
            _ => return self.error(array.span, "this is not an array, so it takes no subscript"),
        };
        let position = self.number(position, written.span)?;
        let position = self.require_integer(position, written.span, "a subscript")?;
        self.element(view, position, span)
    }

    pub fn element(&mut self, mut view: View, index: Expr, span: Span) -> Checked<Operand> {
        let (variable, is_const) = (&self.vars[view.var], view.is_const);
        if !variable.is_array() {
            if index.as_int() != Some(0) {
                return self
                    .error(span, format!("this points to the scalar `{}`, so its subscript must be 0", variable.name));
            }
            return Ok(Operand::Place { place: self.vars.read(view.var), is_const });
        }
        view.prefix.push(match view.offset.take() {
            None => index,
            Some(offset) if common_type(offset.ty(), index.ty()) == Type::I32 => offset + index,
            Some(offset) => offset.widened() + index.widened(),
        });
        if view.prefix.len() < variable.extents.len() {
            return Ok(Operand::Array(View { is_pointer: false, ..view }));
        }
        let site = Site { span, checked: 0 };
        let place = Expr::Load(Access { array: view.var, ty: variable.ty, subscripts: view.prefix, site });
        Ok(Operand::Place { place, is_const })
    }

    pub fn dereference(&mut self, pointer: &ast::Expr, span: Span) -> Checked<Operand> {
        match self.operand(pointer)? {
            Operand::Array(view) => self.element(view, Expr::i32(0), span),
            _ => self.error(span, "`*` needs a pointer or an array"),
        }
    }

    pub fn address(&mut self, target: &ast::Expr, span: Span) -> Checked<Operand> {
        let mut view = match self.operand(target)? {
            Operand::Place { place: Expr::Var(var, _), is_const } => View::whole(var, is_const),
            Operand::Place { place: Expr::Load(access), is_const } => {
                View { prefix: access.subscripts, ..View::whole(access.array, is_const) }
            }
            Operand::Place { place: constant, .. } => View::whole(self.temporary("constant", constant, span), true),
            Operand::Array(row) if !row.is_pointer && !row.prefix.is_empty() => row,
            Operand::Array(_) => {
                return self.refuse(span, "the address of a whole array is not supported", "drop the `&`");
            }
            _ => return self.error(span, "`&` needs a variable or an element"),
        };
        view.offset = view.prefix.pop().filter(|offset| offset.as_int() != Some(0));
        Ok(Operand::Array(View { is_pointer: true, ..view }))
    }

    pub fn refuse_pointer_arithmetic<T>(&mut self, view: &View, span: Span) -> Checked<T> {
        let name = &self.vars[view.var].name;
        let advice = format!("keep the position in an integer, and write `{name}[k]`, or `&{name}[k]` for a helper");
        self.refuse(span, "pointer arithmetic is not supported", advice)
    }

    /// Makes a pointer of type `ty` from an operand, and saves the subscripts that it depends on.
    pub fn point_to(&mut self, target: Operand, ty: &DeclaredType, name: &str, span: Span) -> Checked<View> {
        let Operand::Array(mut view) = target else {
            return self.error(span, format!("`{name}` needs an array or an address, and this is neither"));
        };
        let variable = &self.vars[view.var];
        let inner = variable.extents.get(view.prefix.len() + 1..).unwrap_or_default();
        if ty.element != Some(variable.ty) || inner.len() + 1 != ty.extents.len() {
            let describe = |rank, ty: Type| format!("{rank} dimension(s) of `{}`", ty.c_name());
            let wanted = describe(ty.extents.len(), ty.element.unwrap_or(variable.ty));
            return self.error(
                span,
                format!("`{name}` needs {wanted}, and this has {}", describe(inner.len() + 1, variable.ty)),
            );
        }
        let differs = |(a, b): &(&Expr, &Expr)| comparable(self.resolved(a)) != comparable(self.resolved(b));
        if let Some((wanted, actual)) = ty.inner_extents().zip(inner).find(differs) {
            let [wanted, actual] = [wanted, actual].map(|extent| self.resolved(extent).display(&self.vars));
            let message = format!("`{name}` needs rows of the extent `{wanted}`, and this has `{actual}`");
            return self.refuse(span, message, "spell both alike, from variables that are never assigned to");
        }
        for index in view.indices_mut() {
            if !self.is_fixed(index) || !is_leaf(index) {
                let var = self.temporary(&format!("{name}_at"), storable(index.clone()), span);
                *index = self.vars.read(var);
            }
        }
        Ok(View { is_const: view.is_const || ty.is_const, is_pointer: true, ..view })
    }

    pub fn add_table(&mut self, name: &str, ty: Type, extents: Vec<Expr>, values: Vec<Value>, span: Span) -> View {
        let table = Variable { name: name.into(), ty, extents, storage: Storage::Table(values.into()), span };
        View::whole(self.vars.add(table), true)
    }

    pub fn string(&mut self, bytes: &[u8], span: Span) -> Checked<Operand> {
        self.spend_elements(bytes.len() + 1, span)?;
        let values: Vec<_> = bytes.iter().chain(&[0]).map(|&byte| Value::int(Type::I8, byte.into())).collect();
        Ok(Operand::Array(self.add_table("text", Type::I8, vec![Expr::i32(values.len() as i64)], values, span)))
    }

    pub fn size_of(&mut self, operand: &ast::Expr, span: Span) -> Checked<Expr> {
        let ty = match self.capture(|this| this.operand(operand))?.1 {
            Operand::Value(value) | Operand::Place { place: value, .. } => DeclaredType::of(Some(value.ty())),
            Operand::Void => DeclaredType::of(None),
            Operand::Array(view) => {
                if view.is_pointer {
                    self.warn(span, "this is the size of a pointer, 8, and not that of the array");
                }
                let variable = &self.vars[view.var];
                let extents = variable.extents[view.prefix.len()..].iter().cloned().map(Some).collect();
                DeclaredType { extents, is_pointer: view.is_pointer, ..DeclaredType::of(Some(variable.ty)) }
            }
        };
        self.size_of_type(ty, span)
    }

    pub fn size_of_type(&mut self, ty: DeclaredType, span: Span) -> Checked<Expr> {
        if ty.is_pointer {
            return Ok(Expr::int(Type::U64, 8));
        }
        let (Some(element), Some(extents)) = (ty.element, ty.extents.into_iter().collect::<Option<Vec<_>>>()) else {
            return self.error(span, "this type has no size");
        };
        let size =
            Expr::product(Type::U64, extents.iter().map(|extent| extent.widened().cast(Type::U64))) * element.bytes();
        self.spend(size.node_count(), span)?;
        Ok(size)
    }
}
