//! What a TypeScript program can see of a type, besides the shape that the model gives it.

use crate::load::Flow;
use crate::model::{Direction, Field, Model, Ty, TypeDef};

/// A program may hand in a frozen array, and may change one that it gets.
pub(super) fn has_readonly_arrays(owner: &TypeDef) -> bool {
    owner.direction == Direction::In && owner.is_direction_declared
}

pub(super) fn is_readonly(field: &Field) -> bool {
    field.omitted == Some(Flow::In)
}

/// What a field admits, besides being left out, to say that it is absent.
pub(super) fn absent_values(
    model: &Model,
    owner: &TypeDef,
    field: &Field,
) -> &'static [&'static str] {
    if field.required || !model.null_is_absent || field.ty == Ty::Any {
        &[]
    } else if owner.admits_null {
        &["null", "undefined"]
    } else {
        &["undefined"]
    }
}
