//! Times the reading of a transcript among a thousand turns, and among a million.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use clap::Parser;
use turnkit::{HookResult, Runtime, admin::Admin, types::*};

const TURNS_A_SESSION: u32 = 100;
const READS: u32 = 200;
const ROUNDS: usize = 9;

#[derive(Parser)]
struct Options {
    /// How many turns the larger store has.
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(1000..))]
    turns: u32,
    /// Uses the server of `tests/with-postgres.sh`.
    #[arg(long)]
    postgres: bool,
}

struct Store {
    runtime: Runtime,
    sessions: u32,
}

/// The sessions take turns, so no two turns of one lie together. Every tenth turn has a history.
fn rows(turns: u32, sessions: u32) -> String {
    let entry = |role| {
        format!(r#"'{{"role":"{role}","at":0,"text":"{} ' || n || '"}}'"#, "word ".repeat(15))
    };
    format!(
        r#"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {turns})
           INSERT INTO turnkit_turns (source, session, state, began_at, ended_at, expires_at, question, answer)
           SELECT n, '["","s' || (n % {sessions}) || '"]', 1, n, n, 9000000000000, {}, {} FROM numbers;
           INSERT INTO turnkit_turn_history SELECT source, 0, NULL, '{{"sender":"bo","body":"earlier"}}'
           FROM turnkit_turns WHERE (source / {sessions}) % 10 = 0;"#,
        entry("user"),
        entry("assistant"),
    )
}

fn psql(url: &str, sql: &str) -> HookResult {
    let status =
        Command::new("psql").args([url, "--no-psqlrc", "--quiet", "--command", sql]).status()?;
    Ok(status.success().then_some(()).ok_or("psql failed")?)
}

impl Store {
    async fn fill(location: String, turns: u32, is_postgres: bool) -> HookResult<Self> {
        Admin::open_or_create(Some(location.clone())).await?.close().await;
        let sessions = turns / TURNS_A_SESSION;
        if is_postgres {
            psql(&location, &(rows(turns, sessions) + "ANALYZE"))?;
        } else {
            let connection = rusqlite::Connection::open(&location)?;
            connection.execute_batch(&format!(
                "PRAGMA cache_size = -500000; {}",
                rows(turns, sessions)
            ))?;
        }
        let runtime =
            Runtime::builder().store(location).transcript(TranscriptOptions::default()).build();
        Ok(Self { runtime, sessions })
    }

    /// One read of the last 20 turns of any session.
    async fn time_read(&self) -> HookResult<Duration> {
        let start = Instant::now();
        for _ in 0..READS {
            let params = ReadTranscriptParams::new(format!("s{}", fastrand::u32(..self.sessions)));
            let entries = self.runtime.read_transcript(&params).await?.len();
            (entries == 40)
                .then_some(())
                .ok_or_else(|| format!("a read gave {entries} entries, not 40"))?;
        }
        Ok(start.elapsed() / READS)
    }
}

#[tokio::main]
async fn main() -> HookResult {
    let (Options { turns, postgres }, folder) = (Options::parse(), tempfile::tempdir()?);
    let location = |name: &str| -> HookResult<String> {
        if !postgres {
            return Ok(folder.path().join(name).display().to_string());
        }
        let url =
            std::env::var("TURNKIT_TEST_POSTGRES").map_err(|_| "use tests/with-postgres.sh")?;
        psql(&url, &format!("CREATE SCHEMA {name}"))?;
        Ok(format!("{url}?options=-c%20search_path%3D{name}"))
    };
    let few = Store::fill(location("few")?, 1000, postgres).await?;
    let many = Store::fill(location("many")?, turns, postgres).await?;
    // The two alternate, so that a busy moment on the machine weighs on both.
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let (few, many) = (few.time_read().await?, many.time_read().await?);
        rounds.push((many.div_duration_f64(few), few, many));
    }
    rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ((ratio, few, many), least, most) = (rounds[ROUNDS / 2], rounds[0].0, rounds[ROUNDS - 1].0);
    println!("a read among 1,000 turns: {few:.1?}; among {turns}: {many:.1?}");
    println!("ratio: {ratio:.2} (median of {least:.2} to {most:.2})");
    Ok(())
}
