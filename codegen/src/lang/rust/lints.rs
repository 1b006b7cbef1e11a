//! The lints that only a change to the schema could satisfy. Each is allowed just where it may fire.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::quote;

use super::Emitter;
use super::names::identifier;
use super::surface::RustType;
use crate::model::{Check, Kind, Ty, TypeDef, canonical};

pub(super) fn allow(lints: Vec<TokenStream>) -> Option<TokenStream> {
    (!lints.is_empty()).then(|| quote!(#[allow(#(#lints),*)]))
}

fn applying<const N: usize>(lints: [(bool, TokenStream); N]) -> Vec<TokenStream> {
    lints.into_iter().filter_map(|(applies, lint)| applies.then_some(lint)).collect()
}

impl Emitter<'_> {
    pub(super) fn lints_of_every_item(&self, ty: &RustType<'_>) -> Vec<TokenStream> {
        let def = ty.def;
        let layers: Vec<_> =
            def.kind.members().into_iter().flat_map(|ty| self.layers(ty)).collect();
        let named = layers.iter().filter_map(|ty| Some(&self.model[ty.mention()?]));
        let mut docs =
            named.clone().chain([def]).map(|def| &def.docs).chain(def.kind.member_docs());
        let has_placeholder = matches!(&def.kind, Kind::Struct(object)
            if object.fields.iter().any(|field| ["foo", "baz", "quux"].contains(&ty.field_name(field))));
        let is_empty =
            |def: &TypeDef| matches!(&def.kind, Kind::Union(union) if union.variants.is_empty());
        applying([
            (docs.any(|docs| docs.deprecated), quote!(deprecated)),
            (
                named.into_iter().any(is_empty),
                quote!(unreachable_code, unused_mut, unused_variables),
            ),
            (layers.iter().copied().any(has_fraction), quote!(clippy::approx_constant)),
            (has_placeholder, quote!(clippy::disallowed_names)),
            (
                def.kind.members().into_iter().any(|ty| depth(ty) > 2),
                quote!(clippy::type_complexity),
            ),
        ])
    }

    pub(super) fn lints_of_declaration(&self, ty: &RustType<'_>) -> Vec<TokenStream> {
        let def = ty.def;
        let variants: Vec<&str> = match &def.kind {
            Kind::Enum(strings) => {
                strings.values.iter().map(|value| identifier(&value.name)).collect()
            }
            Kind::Union(union) => {
                union.variants.iter().map(|variant| identifier(&variant.name)).collect()
            }
            _ => Vec::new(),
        };
        let is_acronym =
            |name: &str| name.len() > 2 && name.chars().all(|c| c.is_ascii_uppercase());
        let may_be_large = |ty| matches!(self.model.resolve(ty), Ty::Named(_) | Ty::Nullable(_));
        applying([
            (
                def.kind
                    .member_docs()
                    .into_iter()
                    .chain([&def.docs])
                    .any(|docs| docs.text.is_empty()),
                quote!(missing_docs),
            ),
            (
                is_acronym(&ty.name) || variants.iter().copied().any(is_acronym),
                quote!(clippy::upper_case_acronyms),
            ),
            (repeat_words(&ty.name, &variants), quote!(clippy::enum_variant_names)),
            (
                !variants.is_empty() && def.kind.members().into_iter().any(may_be_large),
                quote!(clippy::large_enum_variant),
            ),
        ])
    }

    /// A type and those that it wraps, through aliases, since decoders spell all of them out.
    fn layers<'t>(&'t self, ty: &'t Ty) -> impl Iterator<Item = &'t Ty> {
        std::iter::successors(Some(ty), |ty| match ty {
            Ty::List(inner) | Ty::Map(inner) | Ty::Nullable(inner) | Ty::Checked(inner, _) => {
                Some(&**inner)
            }
            Ty::Named(id) => {
                if let Kind::Alias(inner) = &self.model[*id].kind {
                    Some(inner)
                } else {
                    None
                }
            }
            _ => None,
        })
    }
}

fn has_fraction(ty: &Ty) -> bool {
    match ty {
        Ty::Const(value) => !value.is_string() && canonical(value).contains('.'),
        Ty::Checked(_, checks) => checks.iter().any(|check| {
            matches!(check, Check::Min(limit) | Check::Max(limit) | Check::Above(limit) | Check::Below(limit) if limit.is_f64())
        }),
        _ => false,
    }
}

fn depth(ty: &Ty) -> usize {
    match ty {
        Ty::List(inner) | Ty::Map(inner) | Ty::Nullable(inner) => 1 + depth(inner),
        Ty::Checked(inner, _) => depth(inner),
        _ => 0,
    }
}

/// Whether variants repeat the enum's name, or all begin or end with one word.
fn repeat_words(name: &str, variants: &[&str]) -> bool {
    let words: Vec<_> = variants.iter().map(|variant| variant.to_snake_case()).collect();
    let all_share =
        |word: fn(&str) -> Option<&str>| words.iter().all(|other| word(other) == word(&words[0]));
    variants.len() > 1
        && (variants.iter().any(|variant| variant.starts_with(name) || variant.ends_with(name))
            || all_share(|words| words.split('_').next())
            || all_share(|words| words.rsplit('_').next()))
}
