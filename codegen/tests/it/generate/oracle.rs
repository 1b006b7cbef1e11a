//! Says which values each language has to refuse: those that the schema refuses, even without the keywords
//! that the generator has warned of. So a keyword that is dropped in silence fails the lockstep test.

use std::collections::HashMap;
use std::path::Path;

use jsonschema::{Retrieve, Uri, Validator};
use percent_encoding::{CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use turnkit_codegen::Place;

use super::Module;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Rust,
    TypeScript,
}

/// A module's schema files, by URI, as one language reads them.
#[derive(Clone)]
pub struct Oracle(std::sync::Arc<HashMap<String, Value>>);

impl Oracle {
    pub fn new(module: &Module, language: Language) -> Self {
        let read = |path: &Path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let mut files: HashMap<_, Value> =
            module.generated.inputs.iter().map(|path| (uri(path), read(path))).collect();
        // Inner keywords first, while their pointers still lead to them.
        for warning in module.generated.warnings.iter().rev() {
            let (parent, keyword) = warning.place.pointer.rsplit_once('/').unwrap();
            let schema =
                files.get_mut(&uri(&warning.place.file)).unwrap().pointer_mut(parent).unwrap();
            let schema = schema.as_object_mut().unwrap();
            if keyword == "patternProperties" {
                schema.remove("additionalProperties");
            }
            let is_checked =
                language == Language::Rust && warning.message.contains("checked when Rust decodes");
            if keyword != "oneOf" && !is_checked {
                schema.remove(keyword);
            }
        }
        files.values_mut().for_each(|file| relax(file, language));
        Self(files.into())
    }

    pub fn validator(&self, place: &Place) -> Validator {
        let pointer = utf8_percent_encode(&place.pointer, NON_ALPHANUMERIC);
        let reference = json!({ "$ref": format!("{}#{}", uri(&place.file), pointer.to_string().replace("%2F", "/")) });
        jsonschema::options().with_retriever(self.clone()).build(&reference).unwrap()
    }
}

impl Retrieve for Oracle {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.0.get(uri.as_str()).ok_or("not one of the module's files")?.clone())
    }
}

fn uri(path: &Path) -> String {
    format!("file:///{}", path.file_name().unwrap().display())
}

/// Takes out what the docs say that a language never enforces.
fn relax(schema: &mut Value, language: Language) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| relax(item, language)),
        Value::String(name) if name == "integer" && language == Language::TypeScript => {
            *name = "number".to_owned()
        }
        Value::Object(keywords) if keywords.get("x-open") == Some(&json!(true)) => {
            let is_enum =
                keywords.contains_key("enum") || keywords.get("type") == Some(&json!("string"));
            *schema = json!({ "type": if is_enum { "string" } else { "object" } });
        }
        Value::Object(keywords) => {
            if let Some(Value::String(reference)) = keywords.get_mut("$ref") {
                *reference = utf8_percent_encode(reference, CONTROLS).to_string();
            }
            if let Some(branches) = keywords.remove("oneOf") {
                keywords.insert("anyOf".to_owned(), branches);
            }
            if language == Language::TypeScript && keywords.get("minimum") == Some(&json!(0)) {
                keywords.remove("minimum");
            }
            let subschemas = keywords
                .iter_mut()
                .filter(|(keyword, _)| !["const", "enum"].contains(&keyword.as_str()));
            subschemas.for_each(|(_, value)| relax(value, language));
        }
        _ => {}
    }
}
