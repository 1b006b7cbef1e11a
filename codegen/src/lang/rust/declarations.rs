//! The structs and enums themselves: typify's syntax tree, given the model's names, docs and attributes.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Item, parse_quote};

use super::normal_form::NormalForm;
use super::surface::{Member, RustType};
use super::{Emitter, docs, ident};
use crate::error::{Error, Result};
use crate::model::{Kind, TypeId};

/// A finished declaration, without its own docs.
pub(super) struct Declaration<'a> {
    pub surface: &'a RustType<'a>,
    pub item: TokenStream,
    /// The type of each field or variant by name, without the `Option` of an optional field.
    pub types: HashMap<String, syn::Type>,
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

impl<'a> Emitter<'a> {
    pub(super) fn declarations(&self, types: &[&'a RustType<'a>]) -> Result<Vec<Declaration<'a>>> {
        let form = NormalForm::new(types);
        let name =
            |(index, id): (usize, &TypeId)| (format!("N{index}"), self.surface[*id].name.as_str());
        let mut paths =
            Paths { emitter: self, names: form.mentions.iter().enumerate().map(name).collect() };
        let mut items =
            form.declare().map_err(|cause| Error::new(format!("typify failed: {cause}")))?;
        let declare = |(index, ty): (usize, &&'a RustType<'a>)| {
            let item = items
                .remove(&format!("T{index}"))
                .and_then(|item| self.rewrite(item, ty, &mut paths));
            item.ok_or_else(|| Error::at(ty.def.place.clone(), "typify did not declare this type"))
        };
        types.iter().enumerate().map(declare).collect()
    }

    fn rewrite(
        &self,
        mut item: Item,
        surface: &'a RustType<'a>,
        paths: &mut Paths<'_>,
    ) -> Option<Declaration<'a>> {
        let (members, mut types) = (&surface.members, HashMap::new());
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
        let (name, attributes) = (ident(&surface.name), attributes(surface));
        let item = match &mut item {
            Item::Enum(item) => {
                (item.ident, item.attrs) = (name, attributes);
                item.variants =
                    std::mem::take(&mut item.variants).into_iter().take(members.len()).collect();
                for (variant, member) in item.variants.iter_mut().zip(members) {
                    (variant.ident, variant.attrs) =
                        (ident(&member.name), docs::attributes(&member.docs));
                    variant.fields.iter_mut().for_each(|field| retype(field, member));
                }
                quote!(#item)
            }
            Item::Struct(item) => {
                for (field, member) in item.fields.iter_mut().zip(members) {
                    field.ident = (!member.name.is_empty()).then(|| ident(&member.name));
                    field.attrs = docs::attributes(&member.docs);
                    retype(field, member);
                }
                let (fields, field_types) =
                    (&item.fields, item.fields.iter().map(|field| &field.ty));
                match surface.def.kind {
                    Kind::Struct(_) => quote!(#(#attributes)* pub struct #name #fields),
                    Kind::Alias(_) => quote!(pub type #name = #(#field_types)*;),
                    _ => quote!(#(#attributes)* pub struct #name(#(pub #field_types),*);),
                }
            }
            _ => return None,
        };
        Some(Declaration { surface, item, types })
    }
}

/// Serde's traits are not derived: see the `impl`s that follow each declaration.
fn attributes(ty: &RustType<'_>) -> Vec<syn::Attribute> {
    let derives = ty.derives.split(' ').map(ident);
    [parse_quote!(#[derive(#(#derives),*)])]
        .into_iter()
        .chain(ty.is_non_exhaustive.then(|| parse_quote!(#[non_exhaustive])))
        .collect()
}
