//! Runs the tests that are written for Node. Without Node they fail; they are never skipped.

use std::{
    fs,
    io::{self, Write},
};

use anyhow::{Result, ensure};
use turnkit_tests::{Node, output, root};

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
