//! Times events from `accept` to `finalize`, with a no-op agent, in 1,000 lanes.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::{Duration, Instant},
};

use clap::Parser;
use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use serde::{Deserialize, Serialize};
use turnkit::{
    Adapter, Delivery, Event, HookResult, Inbox, Runtime, Turn, TurnInfo, TurnResult, types::*,
};

const LANES: u32 = 1000;
const ACCEPTS_IN_FLIGHT: usize = 64;
const UPSERT_BATCH: u32 = 64;
const ROUNDS: u32 = 5;
const TEXT: &str = "Could you tell me what the weather will be like in Lisbon tomorrow afternoon?";

#[derive(Parser)]
struct Options {
    /// How many events each round has.
    #[arg(long, default_value_t = 20_000)]
    events: u32,
    /// Also drains a backlog of this many events.
    #[arg(long)]
    backlog: Option<u32>,
    /// Also compares a record among this many sessions with one among 1,000.
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    sessions: Option<u32>,
    /// Runs one replica and then three, on the server of `tests/with-postgres.sh`.
    #[arg(long)]
    postgres: bool,
}

#[derive(Serialize, Deserialize)]
struct Message {
    id: String,
    room: String,
    text: String,
}

#[derive(Clone, Default)]
struct Plugin {
    dispatched: Arc<AtomicU32>,
    /// Its turns never get past `ingest`, so that a backlog builds up.
    is_stalled: bool,
}

impl Adapter for Plugin {
    type Raw = Message;

    async fn ingest(&self, raw: &Message, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        if self.is_stalled {
            std::future::pending::<()>().await;
        }
        Ok(Some(NormalizedTurnInput::new(&*raw.id, &*raw.text)))
    }

    async fn resolve_turn(&self, event: Event<'_, Message>) -> HookResult<Turn> {
        let room = ConversationFacts::new(ConversationKind::Direct, &*event.raw.room);
        Ok(Turn::new(TurnFacts::new(SenderFacts::default().with_id("ada"), room), Delivery::noop()))
    }

    async fn on_finalize(&self, result: &TurnResult, _: &Message, _: &TurnInfo) -> HookResult {
        self.dispatched.fetch_add(u32::from(result.dispatched()), Ordering::Relaxed);
        Ok(())
    }
}

impl Plugin {
    async fn open(&self, store: &str, channel: &str) -> HookResult<(Runtime, Inbox<Message>)> {
        let runtime = Runtime::builder().store(store).agent(async |_| Ok(())).build();
        let options =
            InboxOptions::new(channel).with_max_pending(u64::MAX).with_turn_timeout_ms(u64::MAX);
        let inbox = runtime.open_inbox(options, self.clone()).await?;
        Ok((runtime, inbox))
    }

    /// The time of one event, once it is certain that all were dispatched.
    fn each(&self, events: u32, elapsed: Duration) -> HookResult<Duration> {
        match self.dispatched.load(Ordering::Relaxed) {
            dispatched if dispatched == events => Ok(elapsed / events),
            dispatched => Err(format!("{dispatched} of {events} events were dispatched").into()),
        }
    }
}

async fn feed(inboxes: &[Inbox<Message>], events: u32) -> HookResult {
    let accepts = stream::iter((0..events).zip(inboxes.iter().cycle())).map(async |(n, inbox)| {
        let message =
            Message { id: format!("m{n}"), room: format!("r{}", n % LANES), text: TEXT.into() };
        inbox.accept(AcceptParams::new(&*message.id, &*message.room), &message).await.map(drop)
    });
    Ok(accepts.buffer_unordered(ACCEPTS_IN_FLIGHT).try_collect().await?)
}

async fn time_events(
    store: &str,
    channel: &str,
    replicas: usize,
    events: u32,
) -> HookResult<Duration> {
    let plugin = Plugin::default();
    let opened = try_join_all((0..replicas).map(|_| plugin.open(store, channel))).await?;
    let (runtimes, inboxes): (Vec<_>, Vec<_>) = opened.into_iter().unzip();
    let start = Instant::now();
    feed(&inboxes, events).await?;
    inboxes[0].drain().await?;
    let elapsed = start.elapsed();
    for runtime in runtimes {
        runtime.close().await;
    }
    plugin.each(events, elapsed)
}

async fn time_backlog(store: &str, events: u32) -> HookResult<Duration> {
    let (runtime, inbox) =
        Plugin { is_stalled: true, ..Plugin::default() }.open(store, "backlog").await?;
    feed(std::slice::from_ref(&inbox), events).await?;
    inbox.close(InboxCloseOptions::default().with_grace_ms(0)).await;
    runtime.close().await;

    let (plugin, start) = (Plugin::default(), Instant::now());
    let (runtime, inbox) = plugin.open(store, "backlog").await?;
    inbox.drain().await?;
    let elapsed = start.elapsed();
    runtime.close().await;
    plugin.each(events, elapsed)
}

/// One upsert of a session-sized row, with the store's journal and sync settings.
fn time_upsert(path: &Path, upserts: u32) -> HookResult<Duration> {
    let mut connection = rusqlite::Connection::open(path)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         CREATE TABLE IF NOT EXISTS bare (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    )?;
    let sql = "INSERT INTO bare VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2";
    let (batches, start) = (upserts.div_ceil(UPSERT_BATCH), Instant::now());
    for batch in 0..batches {
        let tx = connection.transaction()?;
        for n in batch * UPSERT_BATCH..(batch + 1) * UPSERT_BATCH {
            tx.prepare_cached(sql)?.execute((format!("r{}", n % LANES), format!("{n:0400}")))?;
        }
        tx.commit()?;
    }
    Ok(start.elapsed() / (batches * UPSERT_BATCH))
}

/// One more record, into a store of `sessions` sessions.
async fn time_record(store: &str, sessions: u32) -> HookResult<Duration> {
    const TIMED: u32 = 5000;
    let (runtime, ctx) = (Runtime::builder().store(store).build(), FinalizedMsgContext::new(false));
    let record = async |n: u32| {
        let params = RecordSessionParams::new(format!("agent:main:bench:direct:{n}"));
        runtime.record_inbound_session(&params, &ctx).await
    };
    stream::iter(0..sessions).map(&record).buffer_unordered(512).try_collect::<()>().await?;
    let start = Instant::now();
    for _ in 0..TIMED {
        record(fastrand::u32(..sessions)).await?;
    }
    let elapsed = start.elapsed();
    runtime.close().await;
    Ok(elapsed / TIMED)
}

fn describe(each: Duration) -> String {
    format!("{each:.1?} each, {:.0} a second", each.as_secs_f64().recip())
}

#[tokio::main]
async fn main() -> HookResult {
    let Options { events, backlog, sessions, postgres } = Options::parse();
    if postgres {
        let store =
            std::env::var("TURNKIT_TEST_POSTGRES").map_err(|_| "use tests/with-postgres.sh")?;
        for replicas in [1, 3] {
            let each = time_events(&store, &format!("bench{replicas}"), replicas, events).await?;
            println!("PostgreSQL, {replicas} replicas: {}", describe(each));
        }
        return Ok(());
    }

    let folder = tempfile::tempdir()?;
    let store = |name: &str| folder.path().join(name).display().to_string();
    // The two alternate, so that a busy moment on the machine weighs on both.
    let mut rounds = Vec::new();
    for round in 0..ROUNDS {
        let upsert = time_upsert(&folder.path().join("bare.db"), events * 5)?;
        rounds.push((
            upsert,
            time_events(&store("live.db"), &format!("bench{round}"), 1, events).await?,
        ));
    }
    let ratio = |(upsert, event): &(Duration, Duration)| event.div_duration_f64(*upsert);
    rounds.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    let median @ (upsert, event) = rounds[rounds.len() / 2];
    println!("bare upsert: {}", describe(upsert));
    println!("event: {}", describe(event));
    let (least, most) = (ratio(&rounds[0]), ratio(&rounds[rounds.len() - 1]));
    println!("upserts for one event: {:.1} (median of {least:.1} to {most:.1})", ratio(&median));

    if let Some(backlog) = backlog {
        let each = time_backlog(&store("backlog.db"), backlog).await?;
        println!(
            "backlog: {}, {:.2} of the rate above",
            describe(each),
            event.div_duration_f64(each)
        );
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        println!("peak memory: {}", peak.map_or("known only on Linux", str::trim));
    }
    if let Some(sessions) = sessions {
        let few = time_record(&store("few.db"), 1000).await?;
        let many = time_record(&store("many.db"), sessions).await?;
        let ratio = many.div_duration_f64(few);
        println!("record among {sessions} sessions: {many:.1?}, {ratio:.2} times that among 1,000");
    }
    Ok(())
}
