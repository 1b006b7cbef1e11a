//! Writes a model as Rust.

mod changes;
mod declarations;
mod docs;
mod enums;
mod json_schema;
mod lints;
mod modules;
pub(crate) mod names;
mod normal_form;
mod structs;
mod surface;
mod tuples;
mod types;
mod unions;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use crate::config::Target;
use crate::error::{Error, Result};
use crate::model::{Check, Kind, Model, Ty, TypeId};
use crate::stack::map_in_parallel;
pub(super) use changes::Rules;
use declarations::Declaration;
use surface::{RustSurface, RustType};

/// Syntax trees are large, so only this many types have one at a time on each thread.
const TYPES_PER_BATCH: usize = 64;

/// The parts of the private `codec` module, which the generated types share.
const CODEC_VALUES: &str = include_str!("codec/values.rs");
const CODEC_OBJECTS: &str = include_str!("codec/objects.rs");
const CODEC_UNIONS: &str = include_str!("codec/unions.rs");
const CODEC_TUPLES: &str = include_str!("codec/tuples.rs");
const CODEC_CHECKS: &str = include_str!("codec/checks.rs");
const CODEC_PATTERNS: &str = include_str!("codec/patterns.rs");
const CODEC_SCHEMARS: &str = include_str!("codec/schemars.rs");

struct Emitter<'a> {
    model: &'a Model,
    surface: &'a RustSurface<'a>,
    declared: HashSet<&'a str>,
    /// Each becomes a static, named after its position.
    patterns: Vec<&'a str>,
}

/// The Rust for a model, before it is laid out in files.
struct Code {
    /// The `use` of another target's types, or nothing.
    import: String,
    /// Each type's declaration and `impl`s, in the model's order.
    types: Vec<(TypeId, String)>,
    patterns: String,
    /// The body of the `codec` module, if any type needs it.
    codec: Option<String>,
}

/// Each file with its text. The first is the module at `path`.
pub(crate) fn render(
    model: &Model,
    target: &Target,
    path: &Path,
) -> Result<Vec<(PathBuf, String)>> {
    let imported = target.imports.as_ref().and_then(|imports| imports.rust.as_deref());
    let code = code(model, target.schemars_feature.as_deref(), imported)?;
    Ok(if target.rust_modules {
        modules::by_schema_file(code, model, path)
    } else {
        vec![(path.to_owned(), modules::single(code))]
    })
}

/// The `use` of the module at `path`, which holds the types that the schema only refers to.
fn import(model: &Model, path: &str) -> Result<String> {
    syn::parse_str::<syn::Path>(path)
        .map_err(|_| Error::new(format!("`imports.rust` is not a Rust path: {path:?}")))?;
    for (_, def) in model.declared(true) {
        // Writing a tag beside a struct's fields needs the private `codec` module of that struct.
        if let Kind::Union(union) = &def.kind
            && union.variants.iter().any(|variant| {
                variant.adds_tag && variant.ty.mention().is_some_and(|id| model.is_referred(id))
            })
        {
            return Err(Error::at(def.place.clone(), "cannot add a tag to an imported type"));
        }
    }
    Ok(format!("\n#[allow(unused_imports)]\nuse {path}::*;\n"))
}

fn code(model: &Model, schemars_feature: Option<&str>, imported: Option<&str>) -> Result<Code> {
    let import = imported.map(|path| import(model, path)).transpose()?.unwrap_or_default();
    let declared = || model.declared(imported.is_some());
    let checks: Vec<_> =
        declared().flat_map(|(_, def)| def.kind.members()).flat_map(Ty::checks).collect();
    let mut patterns: Vec<_> = checks
        .iter()
        .filter_map(
            |check| if let Check::Pattern(source) = check { Some(source.as_str()) } else { None },
        )
        .collect();
    patterns.sort_unstable();
    patterns.dedup();
    let surface = RustSurface::of(model);
    let emitter = Emitter {
        surface: &surface,
        model,
        declared: model.types().map(|(id, _)| surface[id].name.as_str()).collect(),
        patterns,
    };

    let types: Vec<_> = declared().map(|(id, _)| &surface[id]).collect();
    let batches: Vec<_> = types.chunks(TYPES_PER_BATCH).collect();
    let types = map_in_parallel(&batches, |batch| emitter.texts(batch, schemars_feature))?;
    let types = declared().map(|(id, _)| id).zip(types.into_iter().flatten()).collect();
    let pattern = |source: &&str| {
        let name = emitter.pattern_name(source);
        format(quote!(static #name: codec::Pattern = codec::Pattern::new(#source);))
    };
    let patterns = emitter.patterns.iter().map(pattern).collect::<syn::Result<String>>();
    let patterns = patterns.map_err(|cause| Error::new(cause.to_string()))?;

    let uses = |test: fn(&Kind) -> bool| declared().any(|(_, def)| test(&def.kind));
    let schemars =
        schemars_feature.map(|feature| format!("#[cfg(feature = {feature:?})]\n{CODEC_SCHEMARS}"));
    let parts = [
        (CODEC_VALUES, true),
        (CODEC_OBJECTS, true),
        (CODEC_UNIONS, uses(|kind| matches!(kind, Kind::Union(_)))),
        (CODEC_TUPLES, uses(|kind| matches!(kind, Kind::Tuple(_)))),
        (CODEC_CHECKS, !checks.is_empty()),
        (CODEC_PATTERNS, !emitter.patterns.is_empty()),
        (schemars.as_deref().unwrap_or_default(), schemars.is_some()),
    ];
    let used: Vec<_> =
        parts.into_iter().filter_map(|(part, is_used)| is_used.then_some(part)).collect();
    let codec = uses(|kind| !matches!(kind, Kind::Alias(_))).then(|| used.join("\n"));
    Ok(Code { import, types, patterns, codec })
}

/// Formats one item, with a blank line before it and between its methods.
fn format(item: TokenStream) -> syn::Result<String> {
    let text = prettyplease::unparse(&syn::parse2(item)?);
    Ok(format!("\n{}", text.replace("\n    }\n    ", "\n    }\n\n    ")))
}

fn ident(name: &str) -> Ident {
    Ident::new(name, Span::call_site())
}

impl<'a> Emitter<'a> {
    fn texts(
        &self,
        types: &[&'a RustType<'a>],
        schemars_feature: Option<&str>,
    ) -> Result<Vec<String>> {
        let text = |declaration: Declaration<'_>| {
            let items = self.items(&declaration, schemars_feature).into_iter();
            items.map(format).collect::<syn::Result<String>>().map_err(|cause| {
                Error::at(
                    declaration.surface.def.place.clone(),
                    format!("cannot be written in Rust: {cause}"),
                )
            })
        };
        self.declarations(types)?.into_iter().map(text).collect()
    }

    /// The declaration of a type, then its `impl`s.
    fn items(
        &self,
        declaration: &Declaration<'_>,
        schemars_feature: Option<&str>,
    ) -> Vec<TokenStream> {
        let ty = declaration.surface;
        let (def, name) = (ty.def, ident(&ty.name));
        let mut impls = match &def.kind {
            Kind::Struct(object) => self.struct_impls(&name, object, declaration),
            Kind::Enum(strings) => self.enum_impls(&name, strings),
            Kind::Union(union) => self.union_impls(&name, union, declaration),
            Kind::Tuple(tuple) => self.tuple_impls(&name, tuple),
            Kind::Newtype(ty) => self.newtype_impls(&name, ty, declaration),
            Kind::Alias(_) => Vec::new(),
        };
        impls.extend(schemars_feature.and_then(|feature| self.json_schema_impl(ty, feature)));
        let everywhere = self.lints_of_every_item(ty);
        let allow = lints::allow([everywhere.clone(), self.lints_of_declaration(ty)].concat());
        let (docs, item) = (docs::attributes(&def.docs), &declaration.item);
        let declared = quote!(#(#docs)* #allow #item);
        let allow = lints::allow(everywhere);
        [declared].into_iter().chain(impls.iter().map(|item| quote!(#allow #item))).collect()
    }

    fn serialize_impl(&self, name: &Ident, body: &TokenStream) -> TokenStream {
        let result = self.std("Result");
        quote! {
            impl serde::Serialize for #name {
                fn serialize<S: serde::Serializer>(&self, serializer: S) -> #result<S::Ok, S::Error> { #body }
            }
        }
    }

    fn deserialize_impl(&self, name: &Ident, body: &TokenStream) -> TokenStream {
        let result = self.std("Result");
        quote! {
            impl<'de> serde::Deserialize<'de> for #name {
                fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> #result<Self, D::Error> { #body }
            }
        }
    }
}
