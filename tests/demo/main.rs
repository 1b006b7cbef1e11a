//! `cargo demo`: one schema, one conversation through both SDKs, and two schema edits judged.

mod plugin;
mod schema;

use std::{env, fs, path::Path, process::ExitCode};

use anyhow::{Context, Result, ensure};
use plugin::{Message, Played};
use turnkit_codegen::{
    Config, Target,
    compat::{Report, Verdict},
};
use turnkit_tests::{Node, output, root};

const CONVERSATION: &str = "tests/demo/conversation.json";

fn main() -> ExitCode {
    let Err(error) = demo() else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn demo() -> Result<()> {
    env::set_current_dir(root())?;
    let targets = Config::load(Config::DEFAULT_PATH)?.targets;
    let target = targets.into_iter().next().context("no codegen target")?;

    println!("\n1. The types of both SDKs are generated from schema/\n");
    schema::check_generated(&target)?;

    println!("\n2. One conversation, through a Rust plugin and a TypeScript plugin, on SQLite");
    converse()?;

    println!("\n3. Two edits of the schema, judged before they can reach a plugin");
    judge_edits(&target)?;

    println!("\nThe two plugins are tests/demo/plugin.rs and plugin.mts. Next: `cargo test`.");
    Ok(())
}

fn converse() -> Result<()> {
    let messages: Vec<Message> = serde_json::from_str(&fs::read_to_string(CONVERSATION)?)?;
    let stores = tempfile::tempdir()?;
    let rust = plugin::play(&messages, &stores.path().join("rust.db"))?;
    let typescript = play_in_node(&stores.path().join("typescript.db"))?;
    ensure!(rust == typescript, "the SDKs disagree.\nRust: {rust:?}\nTypeScript: {typescript:?}");

    for ((message, rust), typescript) in messages.iter().zip(&rust).zip(&typescript) {
        let to = message.room.as_deref().unwrap_or("the bot");
        println!("\n   {} to {to}: {:?}", message.from, message.text);
        println!("     stages      {}", rust.stages.join(" "));
        println!("     Rust        {}", outcome(rust));
        println!("     TypeScript  {}", outcome(typescript));
    }
    Ok(())
}

fn play_in_node(store: &Path) -> Result<Vec<Played>> {
    let node = Node::prepare()?;
    let tsc = "bindings/node/node_modules/typescript/bin/tsc";
    output(node.node(".").args([tsc, "--project", "tests/demo"]))?;
    let json =
        output(node.node(".").args(["tests/demo/dist/plugin.mjs", CONVERSATION]).arg(store))?;
    Ok(serde_json::from_str(&json)?)
}

fn outcome(Played { admission, replies, .. }: &Played) -> String {
    match admission.reason() {
        Some(reason) => format!("{} ({reason}), no reply", admission.kind()),
        None => format!("{}, replies {:?}", admission.kind(), replies.join(" ")),
    }
}

fn judge_edits(target: &Target) -> Result<()> {
    println!("\n   Give SenderFacts an optional `locale`");
    let locale = r#""locale": { "type": "string" },"#;
    show(&schema::judge(target, r#""properties": {"#, locale)?, Verdict::Compatible)?;

    println!("\n   Make its `id` required");
    show(&schema::judge(target, "{", r#""required": ["id"],"#)?, Verdict::Breaking)
}

fn show(report: &Report, expected: Verdict) -> Result<()> {
    for line in report.to_string().lines().filter(|line| !line.is_empty()) {
        println!("     {line}");
    }
    ensure!(report.verdict == expected, "this edit should have been judged {expected}");
    Ok(())
}
