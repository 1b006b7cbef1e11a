//! Runs the tests that are written for Node. Without Node they fail; they are never skipped.

use std::{
    fs,
    io::{self, Seek, Write},
};

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use turnkit_tests::{Node, output, root};

/// Runs a player in `tests/scenarios`, and gives what it observed in each scenario.
pub fn play_on_node<T: DeserializeOwned>(player: &str, scenarios: &[Value]) -> Vec<T> {
    let mut input = tempfile::tempfile().unwrap();
    serde_json::to_writer(&input, scenarios).unwrap();
    input.rewind().unwrap();
    // In the same folder as the Rust tests, since a scenario may name a store by a relative path.
    let mut node = Node::prepare().unwrap().node("tests");
    let printed = output(node.arg(format!("scenarios/{player}")).stdin(input)).unwrap();
    serde_json::from_str(&printed).unwrap()
}

#[test]
fn the_sdk_passes_its_suite() -> Result<()> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root().join("bindings/node/test"))? {
        files.push(entry?.path());
    }
    files.retain(|file| file.to_string_lossy().ends_with(".test.mjs"));
    ensure!(!files.is_empty(), "bindings/node/test has no *.test.mjs");
    let mut node = Node::prepare()?.node("bindings/node");
    show_totals("SDK", &output(node.args(["--test", "--test-reporter=spec"]).args(files))?)
}

#[test]
fn the_examples_pass_their_tests() -> Result<()> {
    let node = Node::prepare()?;
    node.install("examples")?;
    show_totals("examples", &output(node.npm("examples").arg("test"))?)
}

fn show_totals(suite: &str, report: &str) -> Result<()> {
    let totals: Vec<_> = report.lines().filter_map(|line| line.strip_prefix("ℹ ")).collect();
    // Unlike `eprintln!`, this is shown for a test that passes too.
    Ok(writeln!(io::stderr(), "\nTypeScript, {suite}: {}", totals.join(", "))?)
}
