//! `schemars::JsonSchema` for the generated types, written from the model so that it is always draft 2020-12.

use proc_macro2::TokenStream;
use quote::quote;
use serde_json::{Value, json};

use super::surface::RustType;
use super::{Emitter, ident};
use crate::lang::text::escape_hidden;
use crate::model::{Check, Docs, Kind, Model, Rest, Struct, Ty, TypeId, Union, canonical};

impl Emitter<'_> {
    pub(super) fn json_schema_impl(&self, ty: &RustType<'_>, feature: &str) -> Option<TokenStream> {
        let def = ty.def;
        if let Kind::Alias(_) = def.kind {
            return None;
        }
        let mut writer = Writer { model: self.model, referred: Vec::new() };
        let text =
            raw_string(&escape_hidden(&canonical(&annotated(writer.kind(&def.kind), &def.docs))));
        let referred = writer.referred.iter().map(|&id| ident(&self.surface[id].name));
        let generator = if writer.referred.is_empty() { quote!(_) } else { quote!(generator) };
        let (name, label) = (ident(&ty.name), &ty.name);
        Some(quote! {
            #[cfg(feature = #feature)]
            impl schemars::JsonSchema for #name {
                fn schema_name() -> std::borrow::Cow<'static, str> { #label.into() }
                fn schema_id() -> std::borrow::Cow<'static, str> { std::any::type_name::<Self>().into() }
                fn json_schema(#generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                    codec::schema(#text, &[#(#generator.subschema_for::<#referred>()),*])
                }
            }
        })
    }
}

fn raw_string(text: &str) -> TokenStream {
    let longest =
        text.split('"').map(|after| after.len() - after.trim_start_matches('#').len()).max();
    let hashes = "#".repeat(1 + longest.unwrap_or(0));
    format!("r{hashes}\"{text}\"{hashes}").parse().unwrap_or_else(|_| quote!(#text))
}

fn annotated(mut schema: Value, docs: &Docs) -> Value {
    if !docs.text.is_empty() {
        schema["description"] = docs.text.as_str().into();
    }
    if docs.deprecated {
        schema["deprecated"] = true.into();
    }
    schema
}

struct Writer<'a> {
    model: &'a Model,
    /// A `$ref` is an index into this.
    referred: Vec<TypeId>,
}

impl Writer<'_> {
    fn kind(&mut self, kind: &Kind) -> Value {
        match kind {
            Kind::Struct(object) => self.object(object),
            Kind::Union(union) => self.union(union),
            Kind::Alias(ty) | Kind::Newtype(ty) => self.ty(ty),
            Kind::Enum(strings) => {
                let values: Vec<_> = strings.values.iter().map(|one| &one.value).collect();
                json!({ "type": "string", if strings.other.is_some() { "examples" } else { "enum" }: values })
            }
            Kind::Tuple(tuple) => {
                let items: Vec<_> = tuple.items.iter().map(|ty| self.ty(ty)).collect();
                let rest = tuple.rest.as_ref().map_or(false.into(), |ty| self.ty(ty));
                json!({ "type": "array", "prefixItems": items, "items": rest, "minItems": tuple.required })
            }
        }
    }

    fn object(&mut self, object: &Struct) -> Value {
        let required: Vec<_> =
            object.fields.iter().filter(|field| field.required).map(|field| &field.key).collect();
        let properties = object
            .fields
            .iter()
            .map(|field| (&field.key, annotated(self.ty(&field.ty), &field.docs)));
        let mut schema = json!({ "type": "object", "properties": properties.collect::<Value>(), "required": required });
        match &object.rest {
            Rest::Keep(Ty::Any) | Rest::Ignore => {}
            Rest::Keep(ty) => schema["additionalProperties"] = self.ty(ty),
            Rest::Refuse => schema["additionalProperties"] = false.into(),
        }
        schema
    }

    fn union(&mut self, union: &Union) -> Value {
        let tagged = |key: &str, tag: Value| json!({ "type": "object", "properties": { key: tag }, "required": [key] });
        let mut branches = Vec::new();
        for variant in &union.variants {
            let schema = self.ty(&variant.ty);
            branches.push(match union.tag.as_ref().filter(|_| variant.adds_tag) {
                Some(key) => {
                    json!({ "allOf": [tagged(key, json!({ "enum": variant.tags })), schema] })
                }
                None => schema,
            });
        }
        let known: Vec<_> = union.variants.iter().flat_map(|variant| &variant.tags).collect();
        branches.extend(union.other.as_ref().map(|_| match &union.tag {
            Some(key) => tagged(key, json!({ "type": "string", "not": { "enum": known } })),
            None => json!({}),
        }));
        if branches.is_empty() { json!({ "not": {} }) } else { json!({ "anyOf": branches }) }
    }

    fn ty(&mut self, ty: &Ty) -> Value {
        match ty {
            Ty::Any => json!({}),
            Ty::Never => json!({ "not": {} }),
            Ty::Null => json!({ "type": "null" }),
            Ty::Bool => json!({ "type": "boolean" }),
            Ty::Signed => json!({ "type": "integer" }),
            Ty::Unsigned => json!({ "type": "integer", "minimum": 0 }),
            Ty::Number => json!({ "type": "number" }),
            Ty::String => json!({ "type": "string" }),
            Ty::Const(value) => json!({ "const": value }),
            Ty::List(item) => json!({ "type": "array", "items": self.ty(item) }),
            Ty::Map(value) => json!({ "type": "object", "additionalProperties": self.ty(value) }),
            Ty::Nullable(inner) => json!({ "anyOf": [self.ty(inner), { "type": "null" }] }),
            Ty::Checked(inner, checks) => {
                checks.iter().fold(self.ty(inner), |mut schema, check| {
                    let (keyword, value) = keyword(check, inner);
                    if schema.get(keyword).is_some() {
                        schema = json!({ "allOf": [schema] });
                    }
                    schema[keyword] = value;
                    schema
                })
            }
            Ty::Named(id) | Ty::Recursive(id) => match &self.model[*id].kind {
                Kind::Alias(ty) => self.ty(ty),
                _ => {
                    let known = self.referred.iter().position(|other| other == id);
                    self.referred.extend(known.is_none().then_some(*id));
                    json!({ "$ref": known.unwrap_or(self.referred.len() - 1) })
                }
            },
        }
    }
}

fn keyword(check: &Check, of: &Ty) -> (&'static str, Value) {
    let (min, max) = match of {
        Ty::String => ("minLength", "maxLength"),
        Ty::List(_) => ("minItems", "maxItems"),
        Ty::Map(_) => ("minProperties", "maxProperties"),
        _ => ("minimum", "maximum"),
    };
    match check {
        Check::Min(limit) => (min, json!(limit)),
        Check::Max(limit) => (max, json!(limit)),
        Check::Above(limit) => ("exclusiveMinimum", json!(limit)),
        Check::Below(limit) => ("exclusiveMaximum", json!(limit)),
        Check::Pattern(source) => ("pattern", json!(source)),
        Check::NoneOf(values) => ("not", json!({ "enum": values })),
    }
}
