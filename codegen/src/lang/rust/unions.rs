//! Unions: an enum with a variant for each branch, decoded into the branch that fits best.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use serde_json::Value;

use super::names::identifier;
use super::surface::Source;
use super::types::{constant, constant_ref};
use super::{Declaration, Emitter, ident};
use crate::model::{Kind, Ty, TypeId, Union, Variant};

/// The value of a variant that has only one.
fn unit_value(variant: &Variant) -> Option<&Value> {
    match &variant.ty {
        Ty::Const(value) => Some(value),
        Ty::Null => Some(&Value::Null),
        _ => None,
    }
}

impl Emitter<'_> {
    pub(super) fn union_impls(
        &self,
        name: &Ident,
        union: &Union,
        declaration: &Declaration<'_>,
    ) -> Vec<TokenStream> {
        let other = union.other.as_deref().map(ident);
        let mut arms: Vec<_> =
            union.variants.iter().map(|variant| write_arm(union, variant)).collect();
        arms.extend(
            other.iter().map(|other| quote!(Self::#other(value) => value.serialize(serializer),)),
        );
        let serialize = if arms.is_empty() {
            quote!(let _ = serializer; match *self {})
        } else {
            quote!(match self { #(#arms)* })
        };

        // Where several branches fit equally well the first wins, so the narrow ones go first.
        let mut by_narrowness: Vec<_> = union.variants.iter().collect();
        by_narrowness.sort_by_key(|variant| self.breadth(&variant.ty));
        let branches = by_narrowness.into_iter().flat_map(|variant| self.branches(union, variant));
        let tag = union.tag.as_ref().map_or(quote!(None), |tag| quote!(Some(#tag)));
        let other = other.map_or(quote!(None), |other| quote!(Some(Self::#other)));
        let deserialize = quote!(codec::union(deserializer, #tag, #other, &[#(#branches),*]));

        let mut items = self.conversions(name, declaration);
        items.extend([
            self.serialize_impl(name, &serialize),
            self.deserialize_impl(name, &deserialize),
        ]);
        items
    }

    fn breadth(&self, ty: &Ty) -> u8 {
        match (ty, self.model.resolve(ty)) {
            (_, Ty::Const(_)) => 0,
            (_, Ty::Named(id) | Ty::Recursive(id)) if matches!(&self.model[*id].kind, Kind::Enum(strings) if strings.other.is_none()) => {
                0
            }
            (_, Ty::Named(_) | Ty::Recursive(_)) | (Ty::Checked(..), _) => 1,

            (_, Ty::List(item) | Ty::Map(item)) if **item == Ty::Any => 3,
            _ => 2,
        }
    }

    /// One entry for each kind of JSON value that the variant holds.
    fn branches(&self, union: &Union, variant: &Variant) -> Vec<TokenStream> {
        let label = identifier(&variant.name);
        let (name, tag) = (ident(label), &union.tag);
        let read = match unit_value(variant).map(constant) {
            Some(expected) => quote!(codec::expect(value, #expected).map(|()| Self::#name)),
            None if variant.adds_tag => {
                let boxed =
                    matches!(variant.ty, Ty::Recursive(_)).then(|| self.std("Box")).into_iter();
                quote!(codec::read_beside(value, #tag) #(.map(#boxed::new))* .map(Self::#name))
            }
            None => {
                let seed = self.seed(&variant.ty);
                quote!(codec::decode(value, #seed).map(Self::#name))
            }
        };
        let (mut kinds, mut keys) = (BTreeSet::new(), BTreeSet::new());
        self.survey(&variant.ty, &mut kinds, &mut keys, &mut BTreeSet::new());
        let tags = &variant.tags;
        let holds = kinds.into_iter().map(|kind| match kind {
            "Object" if !tags.is_empty() => quote!(Tagged(&[#(#tags),*])),
            "Object" => quote!(Object(&[#(#keys),*])),
            kind => kind.parse().unwrap_or_default(),
        });
        holds
            .map(|holds| quote!(codec::branch(#label, codec::Holds::#holds, |value| #read)))
            .collect()
    }

    /// Collects the kinds of JSON value that a type holds, and the keys that its objects declare.
    fn survey<'m>(
        &'m self,
        ty: &'m Ty,
        kinds: &mut BTreeSet<&'static str>,
        keys: &mut BTreeSet<&'m str>,
        seen: &mut BTreeSet<TypeId>,
    ) {
        let kind = match self.model.resolve(ty) {
            Ty::Null | Ty::Const(Value::Null) => "Null",
            Ty::Bool | Ty::Const(Value::Bool(_)) => "Boolean",
            Ty::Const(Value::Number(number)) if number.is_f64() => "Number",
            Ty::Signed | Ty::Unsigned | Ty::Const(Value::Number(_)) => "Integer",
            Ty::Number => "Number",
            Ty::String | Ty::Const(Value::String(_)) => "String",
            Ty::List(_) | Ty::Const(Value::Array(_)) => "Array",
            Ty::Map(_) | Ty::Const(Value::Object(_)) => "Object",
            Ty::Nullable(inner) => {
                self.survey(inner, kinds, keys, seen);
                "Null"
            }
            Ty::Named(id) | Ty::Recursive(id) => match &self.model[*id].kind {
                _ if !seen.insert(*id) => return,
                Kind::Struct(object) => {
                    keys.extend(object.fields.iter().map(|field| field.key.as_str()));
                    "Object"
                }
                Kind::Enum(_) => "String",
                Kind::Tuple(_) => "Array",
                kind => {
                    kind.members().into_iter().for_each(|ty| self.survey(ty, kinds, keys, seen));
                    let Kind::Union(union) = kind else { return };
                    keys.extend(union.tag.as_deref());
                    if union.other.is_none() || union.tag.is_some() {
                        return;
                    }
                    "Anything"
                }
            },
            Ty::Any | Ty::Never | Ty::Checked(..) => "Anything",
        };
        kinds.insert(kind);
    }

    fn conversions(&self, name: &Ident, declaration: &Declaration<'_>) -> Vec<TokenStream> {
        let conversion = |(source, variant): &(Source, &Variant)| {
            let label = identifier(&variant.name);
            let (source, into) = match (source, &variant.ty) {
                (Source::Str, _) => (quote!(&str), quote!(.to_owned())),
                (Source::I64, _) => (quote!(i64), quote!(.into())),
                (Source::Held, Ty::Recursive(id)) => {
                    (ident(&self.surface[*id].name).into_token_stream(), quote!(.into()))
                }
                (Source::Held, _) => (declaration.types[label].to_token_stream(), quote!()),
            };
            let (from, variant) = (self.std("From"), ident(label));
            quote!(impl #from<#source> for #name { fn from(value: #source) -> Self { Self::#variant(value #into) } })
        };
        declaration.surface.conversions.iter().map(conversion).collect()
    }
}

fn write_arm(union: &Union, variant: &Variant) -> TokenStream {
    let name = ident(identifier(&variant.name));
    match unit_value(variant) {
        Some(Value::Null) => quote!(Self::#name => serializer.serialize_unit(),),
        Some(value) => {
            let value = constant_ref(value);
            quote!(Self::#name => serde::Serialize::serialize(#value, serializer),)
        }
        None if variant.adds_tag => {
            let (key, tag) = (&union.tag, variant.tags.first());
            let value =
                if let Ty::Recursive(_) = variant.ty { quote!(&**value) } else { quote!(value) };
            quote!(Self::#name(value) => codec::write_beside(serializer, #key, #tag, #value),)
        }
        None => quote!(Self::#name(value) => value.serialize(serializer),),
    }
}
