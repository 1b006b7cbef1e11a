//! `compat`, through the library and the command.

mod command;
mod findings;
mod git;
mod limits;
mod openapi;
mod operations;
mod random;
mod released;
mod sdk;
mod soundness;
mod strict;

use serde_json::Value;
use turnkit_codegen::Schemas;
use turnkit_codegen::compat::{Options, Report, compare};

fn load(name: &str, schema: &Value) -> Schemas {
    Schemas::from_sources([(name, format!("{schema:#}"))])
        .unwrap_or_else(|error| panic!("{error}\n{schema}"))
}

fn judge(old: &Value, new: &Value, options: &Options) -> Report {
    compare(&load("old.json", old), &load("new.json", new), options)
        .unwrap_or_else(|error| panic!("{error}\n{old}\n{new}"))
}

fn validator(schema: &Value) -> jsonschema::Validator {
    jsonschema::options().offline().should_validate_formats(false).build(schema).unwrap()
}
