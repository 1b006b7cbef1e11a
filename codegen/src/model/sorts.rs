//! What sorts of value a type can hold, one bit for each.

use serde_json::Value;

use super::{Kind, Model, Ty};

const NULL: u8 = 1;
const BOOLEAN: u8 = 2;
const NUMBER: u8 = 4;
const LISTED_STRING: u8 = 8;
const STRING: u8 = 16 | LISTED_STRING;
const ARRAY: u8 = 32;
const OBJECT: u8 = 64;

pub(crate) fn sorts_of(model: &Model, ty: &Ty) -> u8 {
    within(model, ty, 0)
}

fn within(model: &Model, ty: &Ty, depth: usize) -> u8 {
    const MAX_DEPTH: usize = 4;
    match (model.resolve(ty), model.kind(ty)) {
        _ if depth > MAX_DEPTH => 0,
        (Ty::Never, _) => 0,
        (Ty::Null, _) => NULL,
        (Ty::Bool | Ty::Const(Value::Bool(_)), _) => BOOLEAN,
        (Ty::Signed | Ty::Unsigned | Ty::Number | Ty::Const(Value::Number(_)), _) => NUMBER,
        (Ty::Const(Value::String(_)), _) => LISTED_STRING,
        (_, Some(Kind::Enum(strings))) if strings.other.is_none() => LISTED_STRING,
        (Ty::String, _) | (_, Some(Kind::Enum(_))) => STRING,
        (Ty::List(_) | Ty::Const(Value::Array(_)), _) | (_, Some(Kind::Tuple(_))) => ARRAY,
        (Ty::Map(_) | Ty::Const(_), _) | (_, Some(Kind::Struct(_))) => OBJECT,
        (Ty::Nullable(inner), _) => NULL | within(model, inner, depth + 1),
        (_, Some(Kind::Union(union))) if union.other.is_some() && union.tag.is_none() => u8::MAX,
        (_, Some(kind)) => {
            kind.members().iter().fold(0, |all, member| all | within(model, member, depth + 1))
        }
        _ => u8::MAX,
    }
}
