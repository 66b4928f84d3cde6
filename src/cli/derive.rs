//! The scalars that no word gives, since they follow from the arrays.

use super::bind::{Bindings, Given};
use crate::exec::{Array, evaluate_size};
use crate::gpu::Entry;
use crate::ir::{Expr, Origin, Path, Reach, Role, Shape, Type, Value, VarId};

impl Bindings<'_> {
    /// What the source initializes a variable at file scope to.
    pub(super) fn initial(&self, var: VarId) -> Option<&[Value]> {
        let signature = &self.function.signature;
        let path = signature.origin(var)?.path()?;
        let Role::Global(Some(values)) = &signature.params[path.param].role else { return None };
        let offset = signature.walk(path).map(|(shape, step)| match shape {
            Shape::Record(record) => record.fields[step as usize].offset,
            _ => u64::from(step) * shape.part(step).bytes(),
        });
        values.get((offset.sum::<u64>() / u64::from(values.first()?.ty().bytes())) as usize..)
    }

    fn array_at(&self, path: &Path) -> Option<VarId> {
        let mut origins = self.function.signature.origins.iter();
        origins.find(|(_, origin)| matches!(origin, Origin::Array(own) if own == path)).map(|(array, _)| *array)
    }

    fn file(&self, array: VarId) -> Option<&Array> {
        match self.arrays.get(&self.function.signature.owner(array))? {
            Given::File(_, array) => Some(array),
            Given::Made(..) => None,
        }
    }

    /// What follows from the words alone. `has_all` takes optional arrays to be there, unless they are `none`.
    pub(super) fn derived(&self, var: VarId, has_all: bool) -> Option<Value> {
        let (vars, ty) = (&self.function.vars, self.function.vars[var].ty);
        let count = |count: usize| Value::int(ty, count as i128);
        match self.function.signature.origin(var)? {
            Origin::Number(_) => self.initial(var)?.first().copied(),
            Origin::IsGiven(path) => {
                let is_named = self.array_at(path).is_none_or(|array| has_all || self.arrays.contains_key(&array));
                let is_struct =
                    self.function.signature.shape(path).as_pointer().is_some_and(|it| it.reach == Reach::Host);
                Some(Value::bool((is_named || is_struct) && !self.absent.contains(path)))
            }
            Origin::AreSame(..) => Some(Value::bool(false)),
            Origin::RowLength(path, axis) => {
                let table = self.array_at(path)?;
                self.file(table)
                    .filter(|it| it.shape.len() == vars[table].extents.len())
                    .map(|it| count(it.shape[*axis]))
            }
            Origin::Position(_, array) => match self.arrays.get(array)? {
                Given::File(_, file) => {
                    Some(count(if vars[*array].extents.len() == 1 { file.len() } else { *file.shape.first()? }))
                }
                Given::Made(_, rows) => rows.map(count),
            },
            Origin::Element(array, at) => {
                let size = ty.bytes() as usize;
                self.file(*array)?
                    .bytes
                    .get(*at as usize * size..)?
                    .get(..size)
                    .map(|bytes| crate::exec::decode(ty, bytes))
            }
            _ => None,
        }
    }

    /// The least extent of a table that is no file.
    pub(super) fn needed_extent(
        &self,
        var: VarId,
        entry: &Entry,
        known: &dyn Fn(usize) -> Option<Value>,
    ) -> Option<Value> {
        let Origin::RowLength(path, axis) = self.function.signature.origin(var)? else { return None };
        let table = self.function.params.iter().position(|&it| Some(it) == self.array_at(path))?;
        let end: &Expr = &entry.params[table].array.as_ref()?.used_rows[*axis].end;
        let size = evaluate_size(end, |var| known(entry.params.iter().position(|param| param.var == var)?))?;
        Some(Value::int(Type::I64, size))
    }
}
