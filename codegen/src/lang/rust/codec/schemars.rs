/// Parses a schema whose `$ref`s are indices, and puts the schemas of `referred` in their places.
pub fn schema(text: &str, referred: &[schemars::Schema]) -> schemars::Schema {
    use schemars::transform::{RecursiveTransform, Transform};

    let mut schema = serde_json::from_str(text).expect("the generator wrote this schema");
    let link = |schema: &mut schemars::Schema| {
        if let Some(index) = schema.get("$ref").and_then(Value::as_u64) {
            schema.remove("$ref");
            schema.ensure_object().extend(referred[index as usize].as_object().cloned().unwrap_or_default());
        }
    };
    RecursiveTransform(link).transform(&mut schema);
    schema
}
