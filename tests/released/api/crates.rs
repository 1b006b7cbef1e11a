//! Prints the public API in a crate's rustdoc JSON, an item a line.

use std::env;

use anyhow::{Context, Result};

/// Auto traits that no plugin depends on, and whose names change with the compiler.
const INCIDENTAL_TRAITS: [&str; 4] =
    ["Freeze for", "Unpin for", "UnwindSafe for", "StructuralPartialEq"];

fn main() -> Result<()> {
    let json = env::args().nth(1).context("usage: public-api RUSTDOC_JSON")?;
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let mut lines: Vec<_> = api.items().map(ToString::to_string).collect();
    lines.retain(|line| !INCIDENTAL_TRAITS.iter().any(|name| line.contains(name)));
    // A derived trait's `impl` line says all that its methods would.
    let derived = ["::clone(", "::fmt(", "::eq(", "::hash<", "::serialize<", "::deserialize<"];
    lines.retain(|line| !derived.iter().any(|method| line.contains(method)));
    println!("{}", lines.join("\n"));
    Ok(())
}
