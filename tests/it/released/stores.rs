//! Opens the stores that a release wrote, reads them in full, and finishes the work that they hold.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use turnkit::{
    Runtime,
    admin::Admin,
    types::{AcceptResult, ReadSessionParams},
};
use turnkit_tests::{output, root};

use super::{
    conversations::{self, Conversations},
    plugin_0_1_0::{Pager, agent, page},
};

/// Each release, and the tables whose rows expire that it added.
const RELEASES: [(&str, &[&str]); 2] = [
    ("0.1.0", &["history", "items"]),
    ("0.2.0", &["pairing_requests", "scheduled", "state", "turns"]),
];

/// What the release itself read back, just before its process ended.
#[derive(Deserialize)]
struct Contents {
    sessions: Vec<Session>,
    events: Vec<Event>,
    conversations: Option<Conversations>,
}

#[derive(Deserialize)]
struct Session {
    #[serde(flatten)]
    params: ReadSessionParams,
    entry: Value,
}

#[derive(Deserialize)]
struct Event {
    raw: Value,
    outcome: Value,
}

/// Each release's folder, with the SQL that postpones the expiry of its rows. They are older than
/// their retention by now. Nothing else in them is touched.
fn releases() -> impl Iterator<Item = (PathBuf, String)> {
    RELEASES.iter().scan(String::new(), |postpone, (version, tables)| {
        for table in *tables {
            *postpone += &format!("UPDATE turnkit_{table} SET expires_at = expires_at * 100;");
        }
        Some((root().join("tests/released").join(version), postpone.clone()))
    })
}

#[tokio::test]
async fn the_sqlite_store_of_each_release_opens_whole() -> Result<()> {
    for (release, postpone) in releases() {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("store.db");
        fs::copy(release.join("sqlite.db"), &path)?;
        rusqlite::Connection::open(&path)?.execute_batch(&postpone)?;
        opens_whole(&path.display().to_string(), &release.join("sqlite.json")).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs tests/with-postgres.sh"]
async fn the_postgres_store_of_each_release_opens_whole() -> Result<()> {
    let url = env::var("TURNKIT_TEST_POSTGRES")?;
    let psql = || {
        let mut psql = Command::new("psql");
        psql.args([&url, "--no-psqlrc", "--set=ON_ERROR_STOP=1"]);
        psql
    };
    for (release, postpone) in releases() {
        output(psql().args(["--command", "DROP SCHEMA public CASCADE; CREATE SCHEMA public"]))?;
        output(psql().arg("--file").arg(release.join("postgres.sql")))?;
        output(psql().args(["--command", &postpone]))?;
        opens_whole(&url, &release.join("postgres.json")).await?;
    }
    Ok(())
}

async fn opens_whole(store: &str, contents: &Path) -> Result<()> {
    println!("opening the store of {}", contents.display());
    let contents: Contents = serde_json::from_slice(&fs::read(contents)?)?;
    let admin = Admin::open(Some(store.to_owned())).await?;
    holds_every_row(&admin, &contents).await?;
    admin.close().await;
    resumes(store, &contents).await?;
    match &contents.conversations {
        Some(written) => conversations::resume(store, written).await,
        None => Ok(()),
    }
}

async fn holds_every_row(admin: &Admin, contents: &Contents) -> Result<()> {
    let status = admin.status().await?;
    assert_eq!((status.sessions, status.history_entries), (contents.sessions.len() as u64, 1));
    for Session { params, entry } in &contents.sessions {
        let found = admin.session(params.store_path.as_deref(), &params.session_key).await?;
        assert_eq!(&json!(found), entry);
    }

    let mut sends = Vec::new();
    for Event { raw, outcome } in &contents.events {
        let trace = admin.why(raw["id"].as_str().unwrap()).await?.events.pop().context("lost")?;
        let record = json!(trace.record);
        for (field, expected) in outcome.as_object().unwrap() {
            assert_eq!(&record[field], expected, "{field} of {}", raw["id"]);
        }
        let body = admin.body(trace.record.id).await?.map(|it| it.parse::<Value>()).transpose()?;
        let is_answered = outcome["state"] == "done" || !trace.sends.is_empty();
        assert!(body.as_ref().map_or(is_answered, |body| body == raw), "the body of {raw}");
        for send in trace.sends {
            let body: Value = admin.body(send.id).await?.as_deref().unwrap_or("null").parse()?;
            let receipt = send.receipt.map(|it| it.platform_message_ids);
            sends.push(json!([send.state, body["payload"]["text"], body["target"]["to"], receipt]));
        }
    }
    let expected = json!([
        ["done", null, null, ["p1"]],
        ["done", null, null, ["p1"]],
        ["failed", "rejected", "ed", null],
        ["unknown", "unsure", "flo", null],
        ["running", "sending", "gil", null],
        ["waiting", "behind it", "gil", null],
    ]);
    assert_eq!(json!(sends), expected);
    assert_eq!(admin.why("turned-away").await?.refusals.len(), 1);
    Ok(())
}

async fn resumes(store: &str, contents: &Contents) -> Result<()> {
    let runtime = Runtime::builder().store(store).agent(agent).build();
    let pager = runtime.start(Pager::default()).await?;
    assert_eq!(pager.receive(page("answered", "ada", None, "")).await?, AcceptResult::Duplicate);
    pager.receive(page("new", "ada", Some("#ops"), "@bot")).await?;

    // Lanes run side by side, and the sort keeps the order within each.
    let mut sent = pager.network.take();
    sent.sort_by_key(|line| line.split(':').next().map(str::to_owned));
    let expected = [
        "drop slow mention-required",
        "to #dev: slow | @bot a\0b",
        "to #dev: @bot one two",
        "to #ops: déploy \u{1} 🚀 | @bot",
        "to gil: sending",
        "to gil: behind it",
    ];
    assert_eq!(sent, expected);
    for Session { params, entry } in &contents.sessions {
        let session = runtime.read_session(params).await?;
        assert_eq!(json!(session)["sessionId"], entry["sessionId"]);
    }
    pager.stop().await?;
    runtime.close().await;
    Ok(())
}
