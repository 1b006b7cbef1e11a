//! What a turn reports to `tracing`. It is one test in a binary of its own, because whether a call
//! site is enabled is cached for the whole process.

#![cfg(feature = "sqlite")]

use std::{
    collections::BTreeMap,
    fmt::Debug,
    sync::{Arc, Mutex},
};

use tracing::{
    Instrument, Subscriber,
    field::{Field, Visit},
    span::{Attributes, Id, Record},
};
use tracing_subscriber::{Layer, layer::Context, prelude::*, registry::LookupSpan};
use turnkit::{Adapter, AgentTurn, Delivery, Event, HookResult, Runtime, Turn, TurnInfo, types::*};

#[derive(Debug, Default)]
struct Fields(BTreeMap<&'static str, String>);

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        let earlier = self.0.insert(field.name(), format!("{value:?}").replace('"', ""));
        assert_eq!(earlier, None, "a text log would show {field} twice");
    }
}

/// A line for each event and each closed span: its place, then its fields.
#[derive(Clone, Default)]
struct Lines(Arc<Mutex<Vec<String>>>);

impl Lines {
    fn push(&self, place: impl Iterator<Item = &'static str>, fields: &Fields) {
        let fields = fields.0.iter().map(|(name, value)| format!(" {name}={value}"));
        let line = Vec::from_iter(place).join("/") + &String::from_iter(fields);
        self.0.lock().unwrap().push(line);
    }

    /// The lines since the last call, without the stages' log events.
    fn take(&self) -> Vec<String> {
        let mut lines = std::mem::take(&mut *self.0.lock().unwrap());
        assert!(lines.iter().all(|line| !line.contains("secret")), "{lines:#?}");
        lines.retain(|line| !line.contains("turn/event "));
        lines
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        context.span(id).unwrap().extensions_mut().insert(fields);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        values.record(context.span(id).unwrap().extensions_mut().get_mut::<Fields>().unwrap());
    }

    fn on_event(&self, event: &tracing::Event<'_>, context: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let spans = context.event_scope(event).into_iter().flat_map(|scope| scope.from_root());
        self.push(spans.map(|span| span.name()).chain(["event"]), &fields);
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let span = context.span(&id).unwrap();
        let place = span.scope().from_root().map(|span| span.name());
        self.push(place, span.extensions().get().unwrap());
    }
}

/// Each message says how its turn should go wrong.
struct Chat;

impl Adapter for Chat {
    type Raw = String;

    async fn ingest(&self, text: &String, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new("m1", text)))
    }

    async fn resolve_turn(&self, event: Event<'_, String>) -> HookResult<Turn> {
        let sender = SenderFacts::default().with_is_bot(event.raw.contains("bot"));
        let conversation = ConversationFacts::new(ConversationKind::Direct, "ada");
        let delivery = Delivery::new(|_, _| async { Ok(()) });
        Ok(Turn::new(TurnFacts::new(sender, conversation), delivery))
    }
}

async fn agent(turn: AgentTurn) -> HookResult<String> {
    async {}.instrument(tracing::info_span!("model")).await;
    let text = turn.text().to_owned();
    if text.contains("error") { Err(text.into()) } else { Ok(text) }
}

fn stage(name: &str, outcome: &str) -> String {
    format!("turn/stage otel.name={name} outcome={outcome} stage={name}")
}

#[tokio::test]
async fn spans_nest_say_how_the_turn_ended_and_hold_no_text() {
    let lines = Lines::default();
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines.clone()))
        .unwrap();
    let runtime = Runtime::builder().store(":memory:").agent(agent).build();
    let run = async |text: &str| {
        _ = runtime.run("irc", &Chat, text.to_owned()).await;
        lines.take()
    };
    let session = "session_key=agent:main:irc:direct:ada";

    let before = ["ingest", "classify", "preflight", "resolve", "authorize", "assemble", "record"];
    let mut expected = Vec::from(before.map(|name| stage(name, "done")));
    expected.extend([
        "turn/stage/model".to_owned(),
        stage("dispatch", "done"),
        stage("finalize", "done"),
        format!("turn admission=dispatch channel=irc message_id=m1 {session}"),
    ]);
    assert_eq!(run("a secret").await, expected);

    let turn = format!("turn admission=drop channel=irc message_id=m1 reason=bot {session}");
    assert_eq!(
        run("a bot's secret").await[4..],
        [stage("authorize", "drop"), stage("finalize", "done"), turn]
    );

    let failed = [
        "turn/stage error=hook-failed otel.name=dispatch otel.status_code=ERROR outcome=error stage=dispatch".to_owned(),
        stage("finalize", "done"),
        format!("turn admission=dispatch channel=irc error=hook-failed message_id=m1 otel.status_code=ERROR {session}"),
    ];
    assert_eq!(run("a secret in an error").await[8..], failed);

    let inbox = runtime.open_inbox("irc", Chat).await.unwrap();
    inbox.accept(AcceptParams::new("k1", "ada"), &"a secret".to_owned()).await.unwrap();
    inbox.drain().await.unwrap();
    let turn = lines.take().into_iter().find(|line| line.starts_with("turn ")).unwrap();
    assert!(turn.contains(" attempt=1 channel=irc key=k1 "), "{turn}");
}
