//! The operator's commands, beside a gateway that runs on the same store.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde_json::{Value, json};
use turnkit::{
    Adapter, Delivery, Event, HookResult, Inbox, OutboundSender, Runtime, Turn, TurnInfo, types::*,
};

use crate::support::{Folder, Ran};

/// An event is its text, which says how it goes wrong until the outage is over.
#[derive(Clone, Default)]
struct Platform {
    mended: Arc<AtomicBool>,
}

impl Platform {
    fn fails(&self, text: &str, fault: &str) -> bool {
        text.contains(fault) && !self.mended.load(Ordering::Relaxed)
    }
}

impl Adapter for Platform {
    type Raw = String;

    async fn ingest(&self, text: &String, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        if self.fails(text, "broken") {
            return Err("no\u{1b}[2J\tluck".into());
        }
        Ok(Some(NormalizedTurnInput::new("m1", text)))
    }

    async fn resolve_turn(&self, event: Event<'_, String>) -> HookResult<Turn> {
        let sender = SenderFacts::default().with_id("ada").with_is_self(event.raw == "own");
        let facts = TurnFacts::new(sender, ConversationFacts::new(ConversationKind::Direct, "ada"));
        Ok(Turn::new(facts, Delivery::noop().with_durable(DurableOptions::default())))
    }
}

impl OutboundSender for Platform {
    async fn send(&self, reply: ReplyPayload, _: SendInfo) -> HookResult<MessageReceipt> {
        if self.fails(&reply.text.unwrap(), "lost") {
            return Err("timed out".into());
        }
        Ok(serde_json::from_value(json!({ "platformMessageIds": ["p1"] }))?)
    }
}

struct Gateway {
    folder: Folder,
    location: String,
    platform: Platform,
    runtime: Runtime,
    inbox: Inbox<String>,
}

impl Gateway {
    async fn after(location: Option<String>, texts: &[&str]) -> Self {
        let (folder, platform) = (Folder::new(), Platform::default());
        let location = location.unwrap_or_else(|| folder.path("store.db").display().to_string());
        let runtime = Runtime::builder()
            .store(&location)
            .agent(
                |turn| async move { Ok((turn.text() != "empty").then(|| turn.text().to_owned())) },
            )
            .build();
        runtime.register_sender(&SenderOptions::new("pager"), platform.clone()).unwrap();
        let options = InboxOptions::new("pager").with_max_attempts(1);
        let inbox = runtime.open_inbox(options, platform.clone()).await.unwrap();
        for &text in texts {
            inbox.accept(AcceptParams::new(text, "ada"), &text.to_owned()).await.unwrap();
        }
        let gateway = Self { folder, location, platform, runtime, inbox };
        gateway.drain().await;
        gateway
    }

    async fn drain(&self) {
        tokio::time::timeout(Duration::from_secs(60), self.inbox.drain()).await.unwrap().unwrap();
    }

    fn run(&self, args: &str) -> Ran {
        Ran::of(self.folder.command(args).env("TURNKIT_STORE", &self.location))
    }

    fn ids(&self, list: &str) -> Vec<Value> {
        self.run(&format!("{list} list --json")).lines().iter().map(|it| it["id"].clone()).collect()
    }

    fn verdict(&self, key: &str) -> String {
        let out = self.run(&format!("why {key}")).ok();
        out.lines().next().unwrap().split_once(": ").unwrap().1.to_owned()
    }
}

async fn an_outage_is_seen_and_mended(location: Option<String>) {
    let texts = ["fine", "own", "empty", "NO_REPLY", "broken1", "broken2", "lost"];
    let gateway = Gateway::after(location, &texts).await;

    let status = gateway.run("status").ok();
    let words = Vec::from_iter(status.split_whitespace()).join(" ");
    assert!(words.contains("inbox pager default 1 0 0 5 2 0 1 0 -"), "{status}");
    assert!(words.contains("2 for the operator: turnkit dead-letters list"), "{status}");
    assert!(words.contains("1 for the operator: turnkit sends list"), "{status}");
    assert_eq!(gateway.run("status --json").lines()[0]["sessions"], 1);

    let verdicts = ["answered", "dropped", "the agent returned nothing", "the agent chose silence"];
    assert_eq!(Vec::from_iter(texts[..4].iter().map(|key| gateway.verdict(key))), verdicts);
    assert!(gateway.run("why own").ok().contains("admission  drop (self)"));
    assert!(gateway.run("why lost").ok().contains("may or may not have arrived"));
    assert_eq!(
        gateway.run("why lost --json").lines()[0]["events"][0]["sends"][0]["state"],
        "unknown"
    );
    assert_eq!(gateway.run("why -100:7").code, 1);

    let (dead, sends) = (gateway.ids("dead-letters"), gateway.ids("sends"));
    assert!(gateway.run("dead-letters").ok().contains(r"no\u{1b}[2J\tluck"));
    assert_eq!(
        gateway.run(&format!("dead-letters show {} --json", dead[0])).lines()[0]["body"],
        "broken1"
    );

    gateway.platform.mended.store(true, Ordering::Relaxed);
    // The id of a send is no dead letter, and must not be discarded as one.
    let mixed = gateway.run(&format!("dead-letters discard {} {}", sends[0], dead[1]));
    assert_eq!((mixed.code, mixed.out), (1, format!("Discarded {}.\n", dead[1])));
    let retried = gateway.run("dead-letters retry --all --json");
    assert_eq!(retried.lines(), [json!({ "id": dead[0], "result": "retried" })]);
    gateway.run(&format!("sends retry {}", sends[0])).ok();
    gateway.drain().await;

    let verdicts = ["answered", "discarded by the operator", "answered"];
    assert_eq!(Vec::from_iter(texts[4..].iter().map(|key| gateway.verdict(key))), verdicts);
    assert_eq!(gateway.run("dead-letters list").ok(), "There is no dead letter.\n");
    assert_eq!(gateway.run("sends list --json").ok(), "");
    assert!(gateway.run("sessions list").ok().contains("agent:main:pager:direct:ada"));
    gateway.runtime.close().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn on_sqlite() {
    an_outage_is_seen_and_mended(None).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs an empty PostgreSQL database, named by TURNKIT_TEST_POSTGRES"]
async fn on_postgres() {
    an_outage_is_seen_and_mended(Some(std::env::var("TURNKIT_TEST_POSTGRES").unwrap())).await;
}

#[test]
fn a_store_that_does_not_exist_is_named_and_not_created() {
    let folder = Folder::new();
    for args in ["status", "why k", "dead-letters", "sends list", "sessions prune --idle-for 1d"] {
        let ran = folder.run(args);
        assert!(ran.code == 2 && ran.err.starts_with("error: there is no store at "), "{ran:?}");
    }
    assert!(folder.run("sessions import none.json").err.contains("cannot import none.json"));
    assert!(!folder.path(".turnkit").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_check_fails_for_work_without_a_worker_and_for_a_store_out_of_reach() {
    let gateway = Gateway::after(None, &["broken", "fine"]).await;
    gateway.run("status --check").ok();
    gateway.runtime.close().await;
    gateway.run("status --check").ok();

    gateway.run("dead-letters retry --all").ok();
    gateway.run("status").ok();
    let ran = gateway.run("status --check");
    assert_eq!(ran.code, 1);
    assert!(
        ran.err.contains("inbox of channel `pager`, account `default` has 1 waiting"),
        "{ran:?}"
    );

    let code = |args| gateway.folder.run(args).code;
    assert_eq!(
        [code("status --check --store absent.db"), code("status --store absent.db")],
        [1, 2]
    );
    assert_eq!(code("status --check --store mysql://db"), 2);
}

#[test]
fn settling_needs_ids_or_all() {
    for args in ["sends discard", "sends discard 1 --all"] {
        assert!(Folder::new().run(args).err.contains("Usage:"), "{args}");
    }
}

#[test]
fn help_does_not_show_the_stores_password() {
    let folder = Folder::new();
    let mut help = folder.command("status --help");
    let out = Ran::of(help.env("TURNKIT_STORE", "postgres://a:hunter2@db/b")).ok();
    assert!(out.contains("TURNKIT_STORE") && !out.contains("hunter2"));
}
