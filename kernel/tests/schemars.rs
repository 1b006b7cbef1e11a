//! The `schemars` feature. The generator's tests check each type's schema against samples.

use schemars::SchemaGenerator;
use serde_json::json;
use turnkit::types::ChannelTurnAdmission;

#[test]
fn a_plugins_own_schema_can_embed_turnkits_types() {
    let schema =
        SchemaGenerator::default().into_root_schema_for::<Vec<ChannelTurnAdmission>>().to_value();

    assert_eq!(schema["items"], json!({ "$ref": "#/$defs/ChannelTurnAdmission" }));
    let branches = schema["$defs"]["ChannelTurnAdmission"]["anyOf"].as_array().unwrap();
    assert!(branches.contains(&json!({ "$ref": "#/$defs/DropAdmission" })));
    assert_eq!(schema["$defs"]["DropAdmission"]["required"], json!(["kind", "reason"]));
}
