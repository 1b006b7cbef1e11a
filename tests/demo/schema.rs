//! The demo's use of the generator and of the compatibility checker.

use std::fs;

use anyhow::{Context, Result, ensure};
use turnkit_codegen::{
    Schemas, Target,
    compat::{Options, Report, compare},
    generate,
};

pub fn check_generated(target: &Target) -> Result<()> {
    let outputs = [&target.rust, &target.ts, &target.ts_shapes, &target.markdown];
    for file in generate(target)?.files {
        let path = file.path.strip_prefix("schema/..").unwrap_or(&file.path).display();
        ensure!(
            file.diff()?.is_none(),
            "{path} is stale: run `cargo run -p turnkit-codegen generate`"
        );
        // The Rust has a module for each schema file, and its root stands for them all.
        if outputs.iter().any(|output| output.as_ref() == Some(&file.path)) {
            println!("   current  {path}");
        }
    }
    Ok(())
}

/// Judges the schema with `insertion` put after the first `anchor` in `SenderFacts`, in memory.
pub fn judge(target: &Target, anchor: &str, insertion: &str) -> Result<Report> {
    let old = Schemas::load(&target.schema)?;
    let mut sources = Vec::new();
    for path in old.paths() {
        let mut text = fs::read_to_string(path)?;
        if let Some(start) = text.find(r#""SenderFacts": {"#) {
            let offset = text[start..].find(anchor).context("SenderFacts has changed its shape")?;
            text.insert_str(start + offset + anchor.len(), insertion);
        }
        sources.push((path.to_owned(), text));
    }
    Ok(compare(&old, &Schemas::from_sources(sources)?, &Options::sdk(target.clone()))?)
}
