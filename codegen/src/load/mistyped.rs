//! Members of an `enum` that its own `type` rules out, as when `1.0` or `01` lacks its quotes in YAML.

use serde_json::Value;

use super::files::is_yaml;
use super::{Node, Schemas};

impl<'a> Node<'a> {
    /// The members that no value can be. In plain JSON Schema that is taken as meant, as is a `null`.
    pub fn mistyped_members(&self) -> Vec<&'a Value> {
        let is_checked = self.file().is_openapi() || is_yaml(&self.file().path);
        let Some(types) = self.value.get("type").filter(|_| is_checked) else { return Vec::new() };
        let has = |name: &str| {
            types == name || types.as_array().is_some_and(|all| all.iter().any(|it| it == name))
        };
        let is_allowed = |member: &Value| match member {
            Value::Null => true,
            Value::Bool(_) => has("boolean"),
            Value::Number(_) => has("number") || has("integer"),
            Value::String(_) => has("string"),
            Value::Array(_) => has("array"),
            Value::Object(_) => has("object"),
        };
        let listed = self.value.get("enum").and_then(Value::as_array).into_iter().flatten();
        listed.chain(self.value.get("const")).filter(|member| !is_allowed(member)).collect()
    }
}

pub(super) fn warn(schemas: &mut Schemas) {
    let warning = |node: Node<'_>| {
        let member = *node.mistyped_members().first()?;
        let message = format!(
            "the listed value {member} is not of the schema's `type`, so it is never valid; check its quotes"
        );
        Some((node.get("type")?.place(), message))
    };
    for (place, message) in Vec::from_iter(schemas.all().filter_map(warning)) {
        schemas.warn(place, message);
    }
}
