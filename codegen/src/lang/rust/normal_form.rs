//! The schema that typify gets, in place of the user's, on much of which it would panic or lose data.
//!
//! Types and members are numbered, every object is closed, and every union is externally tagged.

use std::collections::HashMap;

use proc_macro2::TokenTree;
use quote::quote;
use serde_json::{Value, json};
use syn::Item;
use typify::{TypeSpace, TypeSpaceSettings};

use super::surface::RustType;
use crate::model::{Kind, Ty, TypeId};

pub(super) struct NormalForm {
    /// The named types that the definitions mention. typify knows each as `N` and its index.
    pub mentions: Vec<TypeId>,
    indices: HashMap<TypeId, usize>,
    definitions: serde_json::Map<String, Value>,
    settings: TypeSpaceSettings,
}

impl NormalForm {
    /// Each type becomes the definition `T` and its index.
    pub fn new(types: &[&RustType<'_>]) -> Self {
        let (mentions, indices, definitions, settings) = Default::default();
        let mut form = Self { mentions, indices, definitions, settings };
        form.settings.with_map_type("::std::collections::BTreeMap");
        for (index, ty) in types.iter().enumerate() {
            let schema = form.definition(ty);
            form.definitions.insert(format!("T{index}"), schema);
        }
        form
    }

    fn mention(&mut self, id: TypeId) -> String {
        let index = *self.indices.entry(id).or_insert_with(|| {
            self.mentions.push(id);
            self.mentions.len() - 1
        });
        format!("N{index}")
    }

    fn definition(&mut self, ty: &RustType<'_>) -> Value {
        let object = |properties: serde_json::Map<String, Value>| {
            let required: Vec<_> = properties.keys().collect();
            json!({ "type": "object", "required": required, "properties": properties, "additionalProperties": false })
        };
        // Padded, since typify sorts fields by name.
        let members = ty.members.iter().enumerate().map(|(index, member)| {
            (format!("m{index:07}"), member.ty.as_ref().map(|ty| self.ty(ty)))
        });
        if !matches!(ty.def.kind, Kind::Enum(_) | Kind::Union(_)) {
            return object(members.filter_map(|(key, schema)| Some((key, schema?))).collect());
        }
        // typify makes no enum of fewer than two branches. The rewrite drops these again.
        let padding = ["x", "y"].map(|key| (key.to_owned(), None));
        let branch = |(key, schema)| match schema {
            Some(schema) => object([(key, schema)].into_iter().collect()),
            None => json!({ "type": "string", "enum": [key] }),
        };
        json!({ "oneOf": members.chain(padding).map(branch).collect::<Value>() })
    }

    fn ty(&mut self, ty: &Ty) -> Value {
        match ty {
            Ty::Any => json!(true),
            Ty::Null | Ty::Never | Ty::Const(_) => json!({ "type": "null" }),
            Ty::Bool => json!({ "type": "boolean" }),
            Ty::Signed => json!({ "type": "integer", "format": "int64" }),
            Ty::Unsigned => json!({ "type": "integer", "format": "uint64" }),
            // An `f64` would turn `1` into `1.0`.
            Ty::Number => self.replaced("Number".to_owned(), "::serde_json::Number"),
            Ty::String => json!({ "type": "string" }),
            Ty::List(item) => json!({ "type": "array", "items": self.ty(item) }),
            Ty::Map(value) => json!({ "type": "object", "additionalProperties": self.ty(value) }),
            Ty::Nullable(inner) => json!({ "oneOf": [self.ty(inner), { "type": "null" }] }),
            Ty::Checked(inner, _) => self.ty(inner),
            Ty::Named(id) => {
                let name = self.mention(*id);
                self.replaced(name.clone(), &name)
            }
            // Where typify would put its own `Box` depends on the order of definitions.
            Ty::Recursive(id) => {
                let name = self.mention(*id);
                self.replaced(format!("Boxed{name}"), &format!("::std::boxed::Box<{name}>"))
            }
        }
    }

    fn replaced(&mut self, name: String, replacement: &str) -> Value {
        self.settings.with_replacement(&name, replacement, std::iter::empty());
        let reference = json!({ "$ref": format!("#/definitions/{name}") });
        self.definitions.insert(name, json!({}));
        reference
    }

    /// typify's structs and enums, by name.
    pub fn declare(self) -> Result<HashMap<String, Item>, Box<dyn std::error::Error>> {
        let mut space = TypeSpace::new(&self.settings);
        space
            .add_root_schema(serde_json::from_value(json!({ "definitions": self.definitions }))?)?;
        // Its attributes and `impl`s are of no use here, and would take longer to parse than the rest.
        let tokens: Vec<TokenTree> = space.to_stream().into_iter().collect();
        let mut items = HashMap::new();
        for window in tokens.windows(3) {
            if let [TokenTree::Ident(keyword), TokenTree::Ident(name), body] = window
                && (keyword == "struct" || keyword == "enum")
            {
                items.insert(name.to_string(), syn::parse2(quote!(pub #keyword #name #body))?);
            }
        }
        Ok(items)
    }
}
