//! Kills gateways at random moments while work is in flight, then checks what the platform got.

mod fleet;
mod gateway;
mod platform;
mod reminders;
mod transcripts;
mod wire;

use std::{
    collections::HashSet,
    process::{Command, ExitCode},
    time::{Duration, Instant},
};

use clap::{Parser, ValueEnum};
use turnkit::{
    HookResult,
    admin::{Admin, RecordState},
};

use self::{
    fleet::{Fleet, GATEWAY_STORE},
    platform::Platform,
    wire::{REPLIES, ToGateway, ToPlatform},
};

const LANES: usize = 50;

/// Whatever is missing, a kill waits no longer than this for the next reply.
const LULL: Duration = Duration::from_secs(3);
const DRAIN_LIMIT: Duration = Duration::from_secs(60);

/// Exits with 1 if a reply was lost, doubled or out of order, or a transcript is wrong, and with 2 if it could not tell.
#[derive(Clone, Parser)]
struct Options {
    /// How many events the platform delivers.
    #[arg(long, default_value_t = 10_000)]
    events: usize,
    /// How often a gateway is killed.
    #[arg(long, default_value_t = 200)]
    kills: usize,
    /// Fixes the traffic and the points of the kills. Scheduling still varies.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Gives the sender no `reconcile`: a missing reply must then be listed as `unknown`.
    #[arg(long)]
    no_reconcile: bool,
    /// Shows each answer in a draft first, on a platform that ignores a repeated send.
    #[arg(long)]
    stream: bool,
    /// Runs three replicas and restarts the database halfway. Needs `tests/with-postgres.sh`.
    #[arg(long)]
    postgres: bool,
    /// Removes a safeguard, to show that the test notices.
    #[arg(long)]
    sabotage: Option<Sabotage>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Sabotage {
    /// Acknowledge before the event is stored.
    EarlyAck,
    /// Give each delivery of an event a new key.
    FreshKeys,
    /// Repeat an unknown send without asking the platform.
    BlindResend,
    /// Call the platform idempotent, though it is not.
    FalseIdempotence,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let run = || {
        let tokio = tokio::runtime::Runtime::new()?;
        match std::env::var(GATEWAY_STORE) {
            Ok(store) => tokio.block_on(gateway::run(options, store)).map(|()| true),
            // Only the harness blocks this thread: the store has others.
            Err(_) => tokio.block_on(test(&options)),
        }
    };
    match run() {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("crash: {error}");
            ExitCode::from(2)
        }
    }
}

fn from_env(name: &str) -> HookResult<String> {
    Ok(std::env::var(name).map_err(|_| format!("{name} is unset: use tests/with-postgres.sh"))?)
}

async fn test(options: &Options) -> HookResult<bool> {
    let folder = tempfile::tempdir()?;
    let (store, replicas) = match options.postgres {
        true => (from_env("TURNKIT_TEST_POSTGRES")?, 3),
        false => (folder.path().join("store.db").display().to_string(), 1),
    };
    if Admin::open(Some(store.clone())).await.is_ok() {
        return Err("the store is not empty".into());
    }
    let mut random = fastrand::Rng::with_seed(options.seed);
    let mut platform = Platform::new(LANES, random.fork());
    platform.is_idempotent = options.stream && options.sabotage != Some(Sabotage::FalseIdempotence);
    let mut fleet = Fleet::start(&store, replicas)?;

    let share = options.events.div_ceil(options.kills + 1).max(1);
    // Replies that are not coming, and that later kills must not wait for.
    let mut overdue = 0;
    // It is opened late, so that the first gateway makes the store.
    let mut admin = None;
    for kill in 1..=options.kills {
        // The next burst is written a little before the kill, which so finds events at every stage.
        let burst_at = ((kill - 1) * share).saturating_sub(random.usize(..=share)) * REPLIES;
        serve_until(burst_at.saturating_sub(overdue), &mut platform, &mut fleet)?;
        overdue = overdue.max(burst_at.saturating_sub(platform.posts()));
        platform.write_up_to((kill * share).min(options.events));
        serve_until(platform.posts() + random.usize(1..=share), &mut platform, &mut fleet)?;
        let admin = match &admin {
            Some(admin) => admin,
            None => admin.insert(Admin::open_or_create(Some(store.clone())).await?),
        };
        platform.reminders.schedule(admin, LANES, &mut random).await?;
        if options.postgres && kill == options.kills.div_ceil(2) {
            let restart =
                Command::new("sh").arg("-c").arg(from_env("TURNKIT_TEST_RESTART")?).status()?;
            restart.success().then_some(()).ok_or("the database did not restart")?;
        }
        fleet.replace(random.usize(..replicas))?;
    }
    platform.write_up_to(options.events);
    fleet.include_own_build()?;

    let admin = Admin::open_or_create(Some(store)).await?;
    let mut progress = (platform.posts(), Instant::now());
    loop {
        while serve(Duration::from_millis(200), &mut platform, &mut fleet)? {}
        let is_acknowledged = platform.is_all_acknowledged();
        let queues = admin.status().await?.queues;
        if is_acknowledged
            && queues.iter().all(|queue| queue.scheduled + queue.waiting + queue.running == 0)
        {
            break;
        } else if platform.posts() > progress.0 {
            progress = (platform.posts(), Instant::now());
        } else if progress.1.elapsed() > DRAIN_LIMIT {
            return Err(format!("the gateway is stuck: {queues:?}").into());
        }
    }
    report(options, &platform, &admin).await
}

/// Serves until the platform has `posts` replies, or they stop coming.
fn serve_until(posts: usize, platform: &mut Platform, fleet: &mut Fleet) -> HookResult {
    while platform.posts() < posts && serve(LULL, platform, fleet)? {}
    Ok(())
}

/// Delivers what is due and answers one line. Gives `false` if none came.
fn serve(time_limit: Duration, platform: &mut Platform, fleet: &mut Fleet) -> HookResult<bool> {
    let processes = fleet.processes()?;
    for (process, event) in platform.offers(&processes) {
        fleet.tell(process, &ToGateway::Event(event))?;
    }
    let Some((process, line)) = fleet.next_line(time_limit) else { return Ok(false) };
    // A dead process's last acknowledgements are lost, but its last sends arrive.
    let is_lost = matches!(line, ToPlatform::Ack(_)) && !processes.contains(&process);
    if !is_lost && let Some(answer) = platform.receive(line) {
        fleet.tell(process, &answer)?;
    }
    Ok(true)
}

async fn report(options: &Options, platform: &Platform, admin: &Admin) -> HookResult<bool> {
    let mut unknown = HashSet::new();
    for send in admin.stuck_sends(0, usize::MAX).await? {
        let body = admin.body(send.id).await?.filter(|_| send.state == RecordState::Unknown);
        let body: serde_json::Value = serde_json::from_str(body.as_deref().unwrap_or("null"))?;
        unknown.extend(body["payload"]["text"].as_str().map(str::to_owned));
    }
    let verdict = platform.verdict();
    let is_excused = |text: &String| options.no_reconcile && unknown.contains(text);
    let lost = verdict.missing.iter().filter(|text| !is_excused(text)).count();
    let wrong_turns = match fleet::has_other_build() {
        // An older release writes no transcript.
        true => None,
        false => Some(transcripts::count_wrong(admin, platform.written()).await?),
    };
    let transcripts = wrong_turns.map(|count| format!("; {count} turns wrong in transcripts"));
    let (transcripts, wrong_turns) = (transcripts.unwrap_or_default(), wrong_turns.unwrap_or(0));
    println!(
        "{} events, {} kills, seed {}: {lost} lost, {} doubled, {} out of order; {} reconciled, \
         {} unknown of which {} missing{transcripts}",
        options.events,
        options.kills,
        options.seed,
        verdict.doubled,
        verdict.out_of_order,
        platform.reconciled,
        unknown.len(),
        verdict.missing.len() - lost,
    );
    if options.stream {
        println!("{} edits and removals, {} drafts left", platform.edits, verdict.drafts_left);
    }
    let passed =
        lost + verdict.doubled + verdict.out_of_order + verdict.drafts_left + wrong_turns == 0;
    if passed && platform.reconciled + unknown.len() == 0 {
        return Err("no kill hit a send, so this run shows nothing".into());
    }
    Ok(passed)
}
