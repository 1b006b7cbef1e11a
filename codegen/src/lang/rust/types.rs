//! The expressions that decode a type, and those for constants.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use serde_json::{Number, Value};

use super::{Emitter, ident};
use crate::model::{Check, Kind, Ty};

impl Emitter<'_> {
    /// A name from the prelude, with its path if the schema has a type of the same name.
    pub(super) fn std(&self, name: &str) -> TokenStream {
        let item = ident(name);
        let module = match name {
            _ if !self.declared.contains(name) => return quote!(#item),
            "Box" => ident("boxed"),
            "From" | "Into" => ident("convert"),
            _ => ident(&name.to_lowercase()),
        };
        quote!(std::#module::#item)
    }

    /// The `DeserializeSeed` for a type, unless the type's own `Deserialize` is right.
    pub(super) fn special_seed(&self, ty: &Ty) -> Option<TokenStream> {
        let (function, inner) =
            match ty {
                Ty::Signed | Ty::Unsigned => return Some(quote!(codec::integer())),
                Ty::Named(id) => {
                    return if let Kind::Alias(ty) = &self.model[*id].kind {
                        self.special_seed(ty)
                    } else {
                        None
                    };
                }
                Ty::Checked(inner, checks) => {
                    let checks = checks.iter().map(|check| self.check(check));
                    return Some(checks.fold(
                        self.seed(inner),
                        |seed, check| quote!(codec::checked(#seed, #check)),
                    ));
                }
                Ty::List(item) => (quote!(list), self.seed(item)),
                Ty::Map(value) if **value != Ty::Any => (quote!(dictionary), self.seed(value)),
                Ty::Nullable(inner) => (quote!(nullable), self.special_seed(inner)?),
                _ => return None,
            };
        Some(quote!(codec::#function(#inner)))
    }

    pub(super) fn seed(&self, ty: &Ty) -> TokenStream {
        self.special_seed(ty).unwrap_or_else(|| quote!(codec::plain()))
    }

    fn check(&self, check: &Check) -> TokenStream {
        let (bound, limit) = match check {
            Check::Min(limit) => (quote!(Min), limit),
            Check::Max(limit) => (quote!(Max), limit),
            Check::Above(limit) => (quote!(Above), limit),
            Check::Below(limit) => (quote!(Below), limit),
            Check::NoneOf(values) => return quote!(codec::NoneOf(&[#(#values),*])),
            Check::Pattern(source) => {
                let name = self.pattern_name(source);
                return quote!(&#name);
            }
        };
        let limit = number(limit);
        quote!(codec::Limit::#bound(#limit))
    }

    pub(super) fn pattern_name(&self, source: &str) -> Ident {
        format_ident!("PATTERN_{}", 1 + self.patterns.partition_point(|other| *other < source))
    }
}

fn number(number: &Number) -> TokenStream {
    let literal = match (number.as_i64(), number.as_u64(), number.as_f64()) {
        (Some(signed), ..) => Literal::i64_suffixed(signed),
        (_, Some(unsigned), _) => Literal::u64_suffixed(unsigned),
        (.., float) => {
            return format!("{:?}_f64", float.unwrap_or_default()).parse().unwrap_or_default();
        }
    };
    quote!(#literal)
}

/// A value as `serde_json::json!` takes it.
pub(super) fn json(value: &Value) -> TokenStream {
    match value {
        Value::Null => quote!(null),
        Value::Bool(flag) => quote!(#flag),
        Value::Number(value) => number(value),
        Value::String(text) => quote!(#text),
        Value::Array(items) => {
            let items = items.iter().map(json);
            quote!([#(#items),*])
        }
        Value::Object(object) => {
            let mut entries: Vec<_> = object.iter().collect();
            entries.sort_by_key(|(key, _)| *key);
            let (keys, values): (Vec<_>, Vec<_>) =
                entries.into_iter().map(|(key, value)| (key, json(value))).unzip();
            quote!({ #(#keys: #values),* })
        }
    }
}

/// An expression that is `Into<Value>`.
pub(super) fn constant(value: &Value) -> TokenStream {
    let literal = json(value);
    if value.is_array() || value.is_object() || value.is_null() {
        quote!(serde_json::json!(#literal))
    } else {
        literal
    }
}

/// An expression that is a reference to something `Serialize`.
pub(super) fn constant_ref(value: &Value) -> TokenStream {
    let constant = constant(value);
    if value.is_string() { constant } else { quote!(&#constant) }
}
