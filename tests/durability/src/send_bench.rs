//! Times a message from `send` to its sender, among few and among many that wait for later.

use std::{
    process::{Command, ExitCode},
    time::{Duration, Instant},
};

use clap::Parser;
use tokio::sync::mpsc;
use turnkit::{HookResult, OutboundSender, Runtime, admin::Admin, types::*};

const FEW: u32 = 1000;
const ROUNDS: usize = 300;

/// Exits with 1 if a message takes over twice as long among many rows.
#[derive(Parser)]
struct Options {
    /// How many rows the larger store has.
    #[arg(long, default_value_t = 1_000_000)]
    rows: u32,
    /// Uses the server of `tests/with-postgres.sh`, and not SQLite.
    #[arg(long)]
    postgres: bool,
}

struct Sender(mpsc::UnboundedSender<Instant>);

impl OutboundSender for Sender {
    async fn send(&self, _: ReplyPayload, _: SendInfo) -> HookResult<MessageReceipt> {
        self.0.send(Instant::now())?;
        Ok(MessageReceipt::new(Vec::new()))
    }
}

struct Gateway {
    runtime: Runtime,
    started: mpsc::UnboundedReceiver<Instant>,
    times: Vec<Duration>,
}

fn execute(store: &str, sql: &str) -> HookResult {
    if !store.starts_with("postgres") {
        return Ok(rusqlite::Connection::open(store)?.execute_batch(sql)?);
    }
    let status = Command::new("psql").args([store, "-X", "--quiet", "--command", sql]).status()?;
    Ok(status.success().then_some(()).ok_or("psql failed")?)
}

impl Gateway {
    /// Its account has `rows` messages for later, each for another conversation and time.
    async fn open(store: &str, rows: u32) -> HookResult<Self> {
        let admin = Admin::open_or_create(Some(store.to_owned())).await?;
        let later = SendParams::new("bench", SendTarget::new("room"), "Stand-up in 5");
        admin.send(&later.with_at(4_102_444_800_000_u64)).await?;
        let copy = format!(
            "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {rows})
             INSERT INTO turnkit_scheduled (queue, key, lane, parent, created_at, due_at, body)
             SELECT queue, 'k' || n, 'r' || n, -n, created_at, due_at + n, body
             FROM numbers, (SELECT * FROM turnkit_scheduled LIMIT 1) AS first"
        );
        execute(store, &copy)?;
        let waiting: u64 = admin.status().await?.queues.iter().map(|it| it.scheduled).sum();
        admin.close().await;
        (waiting == u64::from(rows)).then_some(()).ok_or("the store was not filled")?;

        let (runtime, (sender, started)) =
            (Runtime::builder().store(store).build(), mpsc::unbounded_channel());
        runtime.register_sender(&SenderOptions::new("bench"), Sender(sender))?;
        Ok(Self { runtime, started, times: Vec::new() })
    }

    async fn time_one(&mut self, round: usize) -> HookResult {
        let message = SendParams::new("bench", SendTarget::new(format!("r{round}")), "Now");
        let began = Instant::now();
        self.runtime.send(&message).await?;
        self.times.push(self.started.recv().await.ok_or("the sender is gone")? - began);
        Ok(())
    }

    async fn median(mut self) -> Duration {
        self.runtime.close().await;
        self.times.sort();
        self.times[self.times.len() / 2]
    }
}

#[tokio::main]
async fn main() -> HookResult<ExitCode> {
    let (Options { rows, postgres }, folder) = (Options::parse(), tempfile::tempdir()?);
    let store = |name: &str| -> HookResult<String> {
        if !postgres {
            return Ok(folder.path().join(name).display().to_string());
        }
        let url =
            std::env::var("TURNKIT_TEST_POSTGRES").map_err(|_| "use tests/with-postgres.sh")?;
        execute(&url, &format!("CREATE SCHEMA {name}"))?;
        Ok(format!("{url}?options=-c%20search_path%3D{name}"))
    };
    let mut few = Gateway::open(&store("few")?, FEW).await?;
    let mut many = Gateway::open(&store("many")?, rows).await?;
    // The two alternate, so that a busy moment on the machine weighs on both.
    for round in 0..ROUNDS {
        few.time_one(round).await?;
        many.time_one(round).await?;
    }
    let (few, many) = (few.median().await, many.median().await);
    let ratio = many.div_duration_f64(few);
    println!(
        "a due message starts in {few:.1?} among {FEW} rows, and in {many:.1?} among {rows}: {ratio:.2} times"
    );
    Ok(ExitCode::from(u8::from(ratio > 2.0)))
}
