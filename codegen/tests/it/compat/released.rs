//! turnkit's own schema, against the one that was released.

use std::fs;

use turnkit_codegen::compat::{Options, Report, Rule, Verdict, compare, compare_with_baseline};
use turnkit_codegen::{Config, Schemas};

use crate::generate::repository;

fn options() -> Options {
    Options::sdk(Config::load(repository().join(Config::DEFAULT_PATH)).unwrap().targets.remove(0))
}

#[test]
fn the_schema_breaks_no_plugin_of_the_last_release() {
    let report = compare_with_baseline(&options()).unwrap();
    assert_eq!(report.verdict, Verdict::Compatible, "\n{report}");
}

/// Judges one edit to a file of turnkit's schema.
fn judge_edit(file: &str, edit: impl Fn(&mut serde_json::Value)) -> Report {
    let options = options();
    let old = Schemas::load(&options.target.schema).unwrap();
    let sources = old.paths().map(|path| {
        let text = fs::read_to_string(path).unwrap();
        if !path.ends_with(file) {
            return (path, text);
        }
        let mut schema = serde_json::from_str(&text).unwrap();
        edit(&mut schema);
        (path, schema.to_string())
    });
    compare(&old, &Schemas::from_sources(sources).unwrap(), &options).unwrap()
}

fn summary(report: &Report) -> Vec<(Rule, &str)> {
    report
        .findings
        .iter()
        .map(|finding| (finding.rule, finding.name.as_deref().unwrap_or_default()))
        .collect()
}

#[test]
fn a_renamed_entry_point_is_breaking_unless_the_old_name_stays() {
    let renamed = |keep_alias: bool| {
        judge_edit("entry-points.json", |schema| {
            let all = schema["x-entry-points"].as_object_mut().unwrap();
            all.insert(
                "runtime.channel.inbound.run".into(),
                all["runtime.channel.turn.run"].clone(),
            );
            all.retain(|name, _| keep_alias || name != "runtime.channel.turn.run");
        })
    };
    assert_eq!(summary(&renamed(false)), [(Rule::EntryPointRemoved, "runtime.channel.turn.run")]);
    assert_eq!(renamed(true).verdict, Verdict::Compatible);
}

#[test]
fn a_removed_import_path_or_export_is_breaking() {
    let path = "turnkit/plugin-sdk/core";
    let report =
        judge_edit("entry-points.json", |schema| schema["x-import-paths"] = serde_json::json!({}));
    assert!(summary(&report).contains(&(Rule::ImportPathRemoved, path)));
    let report = judge_edit("entry-points.json", |schema| {
        schema["x-import-paths"][path].as_array_mut().unwrap().retain(|name| name != "chunkText");
    });
    assert_eq!(summary(&report), [(Rule::ExportRemoved, "chunkText")]);
}

#[test]
fn a_new_fact_must_be_optional() {
    let added = |required: bool| {
        judge_edit("facts.json", |schema| {
            let sender = &mut schema["$defs"]["SenderFacts"];
            sender["properties"]["pronouns"] = serde_json::json!({ "type": "string" });
            let mut names = sender["required"].as_array().cloned().unwrap_or_default();
            names.extend(required.then(|| "pronouns".into()));
            sender["required"] = names.into();
        })
    };
    assert_eq!(summary(&added(false)), []);
    assert_eq!(summary(&added(true)), [(Rule::RequiredPropertyAdded, "pronouns")]);
}

#[test]
fn a_newly_required_parameter_of_run_prepared_is_breaking() {
    let report = judge_edit("turn.json", |schema| {
        schema["$defs"]["StandaloneTurnParams"]["allOf"][1]["required"]
            .as_array_mut()
            .unwrap()
            .push("accountId".into());
    });
    assert_eq!(summary(&report), [(Rule::RequiredPropertyAdded, "accountId")]);
    assert!(report.findings[0].witness.is_some());
}

#[test]
fn the_page_of_rules_is_current() {
    let page = fs::read_to_string(repository().join("docs/compat-rules.md")).unwrap();
    assert_eq!(page, Rule::markdown(), "write it anew with `just generate`");
}
