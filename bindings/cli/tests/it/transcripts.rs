use serde_json::json;
use turnkit::{Adapter, AgentTurn, Delivery, Event, HookResult, Runtime, Turn, TurnInfo, types::*};

use crate::support::Folder;

struct Ada;

impl Adapter for Ada {
    type Raw = String;

    async fn ingest(&self, text: &String, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new("m", text)))
    }

    async fn resolve_turn(&self, _: Event<'_, String>) -> HookResult<Turn> {
        let chat = ConversationFacts::new(ConversationKind::Direct, "ada");
        Ok(Turn::new(
            TurnFacts::new(SenderFacts::default().with_name("Ada"), chat),
            Delivery::noop(),
        ))
    }
}

#[tokio::test]
async fn the_operator_reads_a_transcript_and_retracts_a_turn_of_it() {
    let folder = Folder::new();
    let runtime = Runtime::builder()
        .store(folder.path(".turnkit/store.db").to_str().unwrap())
        .transcript(TranscriptOptions::default())
        .agent(async |turn: AgentTurn| Ok(format!("re:\n{}", turn.text())))
        .build();
    let inbox = runtime.open_inbox("irc", Ada).await.unwrap();
    for (key, text) in [("1", "one\x1b[2J"), ("2", "two")] {
        inbox.accept(AcceptParams::new(key, "ada"), &text.to_owned()).await.unwrap();
    }
    inbox.drain().await.unwrap();

    let show = "sessions show agent:main:irc:direct:ada --transcript";
    let shown = folder.run(show).ok();
    assert!(shown.contains("Z user\n  sender     Ada\n  text       one\\u{1b}[2J\n"), "{shown}");
    assert!(shown.ends_with("Z assistant\n  text       re:\n  text       two\n"), "{shown}");
    assert_eq!(folder.run("sessions show nobody --transcript").code, 1);

    assert_eq!(folder.run("retract irc 1").ok(), "Retracted 1. It had finished.\n");
    let left = folder.run(&format!("{show} --json")).lines();
    assert_eq!(Vec::from_iter(left.iter().map(|it| &it["text"])), ["two", "re:\ntwo"]);
    assert_eq!(folder.run("retract irc 3 --json").lines(), [json!({ "key": "3", "found": null })]);
    let mistaken = folder.run("retract irc 2 --account work");
    assert!(mistaken.code == 2 && mistaken.err.contains("no inbox"), "{mistaken:?}");
}
