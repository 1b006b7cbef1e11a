//! Makes variants, and an enum or a union of them.

use serde_json::Value;

use super::names::{self, Scope, canonical};
use super::{Docs, Enum, EnumValue, Kind, Ty, Union, Variant};

pub(super) fn of_constant(value: Value) -> Kind {
    assemble(vec![constant(&value, None, Docs::default())], None, false)
}

pub(super) fn variant(name: &str, ty: Ty, docs: Docs) -> Variant {
    Variant {
        name: names::type_name(name),
        docs,
        ty,
        tags: Vec::new(),
        adds_tag: false,
        base: None,
    }
}

pub(super) fn constant(value: &Value, title: Option<&str>, docs: Docs) -> Variant {
    match value {
        Value::Null => variant("Null", Ty::Null, docs),
        Value::String(text) => variant(&names::value_name(text), Ty::Const(value.clone()), docs),
        Value::Array(_) | Value::Object(_) => {
            variant(title.unwrap_or("Constant"), Ty::Const(value.clone()), docs)
        }
        _ => variant(
            title.unwrap_or(&names::value_name(&canonical(value))),
            Ty::Const(value.clone()),
            docs,
        ),
    }
}

pub(super) fn assemble(mut variants: Vec<Variant>, tag: Option<String>, open: bool) -> Kind {
    let is_text = |variant: &Variant| matches!(variant.ty, Ty::Const(Value::String(_)));
    let is_enum = variants.iter().any(is_text)
        && variants.iter().all(|one| is_text(one) || one.ty == Ty::String);
    let open = open || is_enum && variants.iter().any(|variant| variant.ty == Ty::String);
    variants.retain(|variant| !is_enum || is_text(variant));
    let mut scope = Scope::new("", None);
    variants.iter_mut().for_each(|variant| variant.name = scope.claim(variant.name.clone()));
    let other =
        open.then(|| scope.claim(if scope.has("Other") { "Unknown" } else { "Other" }.to_owned()));
    if !is_enum {
        return Kind::Union(Union { variants, tag, other });
    }
    let values = variants.into_iter().filter_map(|Variant { name, docs, ty, .. }| match ty {
        Ty::Const(Value::String(value)) => Some(EnumValue { value, name, docs }),
        _ => None,
    });
    Kind::Enum(Enum { values: values.collect(), other })
}
