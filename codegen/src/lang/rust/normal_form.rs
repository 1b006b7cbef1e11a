//! The schema that typify gets, in place of the user's, on much of which it would panic or lose data.
//!
//! Types and members are numbered, every object is closed, and every union is externally tagged.

use std::collections::HashMap;

use serde_json::{Value, json};
use syn::{Item, ItemEnum, ItemStruct};
use typify::{TypeSpace, TypeSpaceSettings};

use super::surface::{RustSurface, RustType};
use crate::model::{Kind, Model, Ty, TypeId};

pub(super) struct NormalForm {
    numbers: HashMap<TypeId, usize>,
    definitions: serde_json::Map<String, Value>,
    settings: TypeSpaceSettings,
}

impl NormalForm {
    pub fn new(model: &Model, surface: &RustSurface<'_>) -> Self {
        let numbers = model.types().enumerate().map(|(number, (id, _))| (id, number)).collect();
        let mut form = Self {
            numbers,
            definitions: serde_json::Map::new(),
            settings: TypeSpaceSettings::default(),
        };
        form.settings.with_map_type("::std::collections::BTreeMap");
        for (number, (id, _)) in model.types().enumerate() {
            let schema = form.definition(&surface[id]);
            form.definitions.insert(format!("T{number}"), schema);
        }
        form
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
            Ty::Named(id) => json!({ "$ref": format!("#/definitions/T{}", self.numbers[id]) }),
            // Where typify would put its own `Box` depends on the order of definitions.
            Ty::Recursive(id) => {
                let number = self.numbers[id];
                self.replaced(format!("Boxed{number}"), &format!("::std::boxed::Box<T{number}>"))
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
        let file: syn::File = syn::parse2(space.to_stream())?;
        let named = |item| match &item {
            Item::Struct(ItemStruct { ident, .. }) | Item::Enum(ItemEnum { ident, .. }) => {
                Some((ident.to_string(), item))
            }
            _ => None,
        };
        Ok(file.items.into_iter().filter_map(named).collect())
    }
}
