//! The structs and enums themselves: typify's syntax tree, given the model's names, docs and attributes.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Item, parse_quote};

use super::normal_form::NormalForm;
use super::{Emitter, docs, ident};
use crate::error::{Error, Result};
use crate::model::{Direction, Docs, Kind, Rest, Ty, TypeDef};

/// A finished declaration, without its own docs.
pub(super) struct Declaration {
    pub item: TokenStream,
    /// The type of each field or variant by name, without the `Option` of an optional field.
    pub types: HashMap<String, syn::Type>,
}

/// A field or a variant.
pub(super) struct Member {
    /// Empty in a tuple struct or an alias.
    name: String,
    docs: Docs,
    /// `None` for a unit variant.
    pub ty: Option<Ty>,
    is_optional: bool,
}

impl Member {
    fn new(name: &str, docs: &Docs, ty: Option<&Ty>) -> Self {
        Self { name: name.to_owned(), docs: docs.clone(), ty: ty.cloned(), is_optional: false }
    }

    fn added(name: &str, text: &str, ty: &Ty) -> Self {
        Self::new(name, &Docs { text: text.to_owned(), deprecated: false }, Some(ty))
    }
}

pub(super) fn members(kind: &Kind) -> Vec<Member> {
    let other = |name: &Option<String>, ty| {
        Some(Member::added(name.as_ref()?, "A value that the schema does not list.", ty))
    };
    let unnamed = |ty: &Ty| Member::added("", "", ty);
    match kind {
        Kind::Struct(object) => {
            let fields = object.stored().map(|field| Member {
                is_optional: !field.required,
                ..Member::new(&field.rust_name, &field.docs, Some(&field.ty))
            });
            let rest = if let Rest::Keep(ty) = &object.rest {
                Some(Ty::Map(Box::new(ty.clone())))
            } else {
                None
            };
            fields
                .chain(rest.map(|ty| {
                    Member::added("additional", "The keys that the schema does not name.", &ty)
                }))
                .collect()
        }
        Kind::Enum(strings) => {
            let values =
                strings.values.iter().map(|value| Member::new(&value.rust_name, &value.docs, None));
            values.chain(other(&strings.other, &Ty::String)).collect()
        }
        Kind::Union(union) => {
            let variants = union.variants.iter().map(|variant| {
                let ty = Some(&variant.ty).filter(|ty| !matches!(ty, Ty::Const(_) | Ty::Null));
                Member::new(&variant.rust_name, &variant.docs, ty)
            });
            variants.chain(other(&union.other, &Ty::Any)).collect()
        }
        Kind::Tuple(tuple) => {
            let items = tuple
                .items
                .iter()
                .enumerate()
                .map(|(index, ty)| Member { is_optional: index >= tuple.required, ..unnamed(ty) });
            items
                .chain(tuple.rest.iter().map(|ty| unnamed(&Ty::List(Box::new(ty.clone())))))
                .collect()
        }
        Kind::Alias(ty) | Kind::Newtype(ty) => vec![unnamed(ty)],
    }
}

/// Gives numbered types their names, and shortens typify's absolute paths.
struct Paths<'a> {
    emitter: &'a Emitter<'a>,
    names: HashMap<String, &'a str>,
}

impl VisitMut for Paths<'_> {
    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        visit_mut::visit_path_mut(self, path);
        path.leading_colon = None;
        let Some(last) = path.segments.last_mut() else { return };
        let name = last.ident.to_string();
        if let Some(name) = self.names.get(&name) {
            last.ident = ident(name);
        } else if ["Box", "Option", "String", "Vec"].contains(&name.as_str()) {
            let (name, arguments) = (self.emitter.std(&name), &last.arguments);
            *path = parse_quote!(#name #arguments);
        }
    }
}

impl Emitter<'_> {
    /// The declaration of each type, in the model's order.
    pub(super) fn declarations(&self) -> Result<Vec<Declaration>> {
        let mut items = NormalForm::new(self.model)
            .declare()
            .map_err(|cause| Error::new(format!("typify failed: {cause}")))?;
        let numbered =
            || self.model.types().enumerate().map(|(number, (_, def))| (format!("T{number}"), def));
        let mut paths = Paths {
            emitter: self,
            names: numbered().map(|(key, def)| (key, def.rust_name.as_str())).collect(),
        };
        let declare = |(key, def): (String, &TypeDef)| {
            let item = items.remove(&key).and_then(|item| self.rewrite(item, def, &mut paths));
            item.ok_or_else(|| Error::at(def.place.clone(), "typify did not declare this type"))
        };
        numbered().map(declare).collect()
    }

    fn rewrite(&self, mut item: Item, def: &TypeDef, paths: &mut Paths<'_>) -> Option<Declaration> {
        let (members, mut types) = (members(&def.kind), HashMap::new());
        let mut retype = |field: &mut syn::Field, member: &Member| {
            paths.visit_type_mut(&mut field.ty);
            let ty = &field.ty;
            types.insert(member.name.clone(), ty.clone());
            // Left to typify, an absent array would be an empty one, and an absent value the same as `null`.
            if member.is_optional {
                let option = self.std("Option");
                field.ty = parse_quote!(#option<#ty>);
            }
        };
        let (name, attributes) = (ident(&def.rust_name), attributes(def));
        let item = match &mut item {
            Item::Enum(item) => {
                (item.ident, item.attrs) = (name, attributes);
                item.variants =
                    std::mem::take(&mut item.variants).into_iter().take(members.len()).collect();
                for (variant, member) in item.variants.iter_mut().zip(&members) {
                    (variant.ident, variant.attrs) =
                        (ident(&member.name), docs::attributes(&member.docs));
                    variant.fields.iter_mut().for_each(|field| retype(field, member));
                }
                quote!(#item)
            }
            Item::Struct(item) => {
                for (field, member) in item.fields.iter_mut().zip(&members) {
                    field.ident = (!member.name.is_empty()).then(|| ident(&member.name));
                    field.attrs = docs::attributes(&member.docs);
                    retype(field, member);
                }
                let (fields, field_types) =
                    (&item.fields, item.fields.iter().map(|field| &field.ty));
                match def.kind {
                    Kind::Struct(_) => quote!(#(#attributes)* pub struct #name #fields),
                    Kind::Alias(_) => quote!(pub type #name = #(#field_types)*;),
                    _ => quote!(#(#attributes)* pub struct #name(#(pub #field_types),*);),
                }
            }
            _ => return None,
        };
        Some(Declaration { item, types })
    }
}

/// Serde's traits are not derived: see the `impl`s that follow each declaration.
fn attributes(TypeDef { kind, direction, .. }: &TypeDef) -> Vec<syn::Attribute> {
    // `compat` lets an enum that only travels in gain members, so no program may count on having them all.
    let travels_in = *direction == Direction::In;
    let (derives, may_grow) = match kind {
        Kind::Struct(object) if object.constructor.is_empty() => {
            (quote!(Clone, Debug, Default, PartialEq), true)
        }
        Kind::Struct(_) => (quote!(Clone, Debug, PartialEq), true),
        Kind::Enum(strings) if strings.other.is_none() => {
            (quote!(Clone, Copy, Debug, PartialEq, Eq, Hash), travels_in)
        }
        Kind::Enum(_) => (quote!(Clone, Debug, PartialEq, Eq, Hash), true),
        Kind::Newtype(Ty::Checked(inner, _))
            if matches!(**inner, Ty::String | Ty::Signed | Ty::Unsigned) =>
        {
            (quote!(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash), false)
        }
        _ => (
            quote!(Clone, Debug, PartialEq),
            matches!(kind, Kind::Union(union) if travels_in || union.other.is_some()),
        ),
    };
    [parse_quote!(#[derive(#derives)])]
        .into_iter()
        .chain(may_grow.then(|| parse_quote!(#[non_exhaustive])))
        .collect()
}
