//! One faulty plugin for each mistake.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering},
    },
    time::SystemTime,
};

use super::{Conformance, ConformancePlatform};
use crate::{
    Adapter, Delivery, Event, HookResult, Turn, TurnInfo,
    testing::{direct_facts, group_facts},
    types::*,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    ClockId,
    CounterId,
    SenderAsId,
    NoSelf,
    SelfAsBot,
    RepliesToSender,
    RepliesToLastSeen,
    NeverSends,
    NeverMentioned,
    AlwaysMentioned,
    LogsText,
    LogsBeginning,
    LogsReply,
    TracesEvent,
    TextInReason,
    TextInPreview,
    TextInError,
    Panics,
    Streams,
    EditsNothing,
    ReturnsNoId,
    RemovesNothing,
}

#[derive(Clone, Debug)]
struct Post {
    id: u32,
    from: &'static str,
    room: Option<&'static str>,
    text: &'static str,
}

struct Pager {
    fault: Fault,
    platform: ConformancePlatform,
    counter: AtomicU32,
    last_seen: Arc<Mutex<String>>,
}

impl Adapter for Pager {
    type Raw = Post;

    async fn ingest(&self, post: &Post, _: &TurnInfo) -> HookResult<Option<NormalizedTurnInput>> {
        match self.fault {
            Fault::LogsText => self.platform.log(post.text),
            Fault::LogsBeginning => self.platform.log(format_args!("got {:.22}…", post.text)),
            Fault::TracesEvent => tracing::debug!(target: "pager", ?post),
            Fault::Panics if post.id == 3 => panic!("no such post"),
            _ => {
                tracing::debug!(target: "pager", id = post.id, room = post.room, "a post for @pager")
            }
        }
        let id = match self.fault {
            Fault::ClockId => format!("{:?}", SystemTime::now()),
            Fault::CounterId => self.counter.fetch_add(1, Ordering::Relaxed).to_string(),
            Fault::SenderAsId => post.from.to_owned(),
            _ => post.id.to_string(),
        };
        Ok(Some(NormalizedTurnInput::new(id, post.text)))
    }

    async fn resolve_turn(&self, event: Event<'_, Post>) -> HookResult<Turn> {
        let (fault, post) = (self.fault, event.raw);
        let mentioned = match fault {
            Fault::NeverMentioned => false,
            _ => fault == Fault::AlwaysMentioned || post.text.contains("@pager"),
        };
        let mut facts = match post.room {
            Some(room) => group_facts(room, post.from, mentioned),
            None => direct_facts(post.from),
        };
        let is_own = Some(post.from == "pager");
        match fault {
            Fault::NoSelf => {}
            Fault::SelfAsBot => facts.sender.is_bot = is_own,
            _ => facts.sender.is_self = is_own,
        }
        match fault {
            Fault::RepliesToSender => {
                facts.reply = Some(PartialReplyPlanFacts::default().with_to(post.from))
            }
            Fault::TextInPreview => {
                facts.message = Some(PartialMessageFacts::default().with_preview(post.text))
            }
            Fault::TextInReason if post.id == 2 => {
                return Ok(Turn::refused(ChannelTurnAdmission::drop(post.text)));
            }
            Fault::TextInError if post.id == 2 => {
                return Err(format!("cannot parse {}", post.text).into());
            }
            _ => {}
        }
        self.last_seen.lock().unwrap().clone_from(&facts.conversation.id);
        if let Fault::Streams | Fault::EditsNothing | Fault::ReturnsNoId | Fault::RemovesNothing =
            fault
        {
            return Ok(Turn::new(facts, streaming_delivery(&self.platform, fault)));
        }
        let (platform, last_seen) = (self.platform.clone(), self.last_seen.clone());
        let delivery = Delivery::new(move |reply, info| {
            let text = reply.text.unwrap();
            match fault {
                Fault::NeverSends => {}
                Fault::RepliesToLastSeen => platform.send(last_seen.lock().unwrap(), &text),
                _ => platform.send(info.target.unwrap().to, format_args!("<b>{text}</b>")),
            }
            if fault == Fault::LogsReply {
                platform.log(text);
            }
            async { Ok(()) }
        });
        Ok(Turn::new(facts, delivery))
    }
}

fn streaming_delivery(platform: &ConformancePlatform, fault: Fault) -> Delivery {
    let [poster, editor, remover] = [(); 3].map(|()| platform.clone());
    let unless = move |mistake, id| if fault == mistake { String::new() } else { id };
    Delivery::new(move |reply, info| {
        let id = poster.post(info.target.unwrap().to, reply.text.unwrap());
        let ids = Vec::from_iter((fault != Fault::ReturnsNoId).then_some(id));
        async { Ok(ChannelDeliveryResult::default().with_message_ids(ids)) }
    })
    .with_edit(move |id, reply, _| {
        editor.edit(unless(Fault::EditsNothing, id), reply.text.unwrap());
        async { Ok(()) }
    })
    .with_remove(move |id, _| {
        remover.remove(unless(Fault::RemovesNothing, id));
        async { Ok(()) }
    })
    .with_stream(StreamOptions::default())
}

fn without_events(fault: Fault) -> Conformance<Pager> {
    Conformance::new("pager", move |platform| Pager {
        fault,
        platform,
        counter: AtomicU32::new(0),
        last_seen: Arc::default(),
    })
}

fn conformance(fault: Fault) -> Conformance<Pager> {
    let room = Some("#ops");
    without_events(fault)
        .answers(Post { id: 1, from: "ada", room: None, text: "hi" }, "ada")
        .answers(
            Post { id: 1, from: "bob", room, text: "@pager is the café's \"backup\" done?" },
            "#ops",
        )
        .ignores(Post { id: 2, from: "bob", room, text: "lunch at noon\nanyone?" })
        .own_message(Post { id: 3, from: "pager", room, text: "ask @pager" })
}

async fn found(check: Conformance<Pager>) -> String {
    let findings = check.check().await;
    let name = |it: &ConformanceFinding| {
        format!("{}{}", it.rule, it.event.map(|at| format!(" {at}")).unwrap_or_default())
    };
    Vec::from_iter(findings.iter().map(name)).join(", ")
}

#[tokio::test]
async fn each_mistake_is_found_and_nothing_else() {
    let all_unstable = "unstable-id 0, unstable-id 1, unstable-id 2, unstable-id 3";
    let all_long_texts = "text-in-logs 1, text-in-logs 2, text-in-logs 3";
    for (fault, expected) in [
        (Fault::None, ""),
        (Fault::ClockId, all_unstable),
        (Fault::CounterId, all_unstable),
        (Fault::SenderAsId, "reused-id 2"),
        (Fault::NoSelf, "answers-itself 3"),
        (Fault::SelfAsBot, "answers-itself 3"),
        (Fault::RepliesToSender, "wrong-conversation 1"),
        (Fault::RepliesToLastSeen, "wrong-conversation 0"),
        (Fault::NeverSends, "missing-reply 0, missing-reply 1"),
        (Fault::NeverMentioned, "missing-reply 1"),
        (Fault::AlwaysMentioned, "unexpected-reply 2"),
        (Fault::LogsText, all_long_texts),
        (Fault::LogsBeginning, all_long_texts),
        (Fault::LogsReply, "text-in-logs 0, text-in-logs 1"),
        (Fault::TracesEvent, all_long_texts),
        (Fault::TextInReason, "text-in-logs 2"),
        (Fault::TextInPreview, all_long_texts),
        (Fault::TextInError, "turn-failed 2, text-in-logs 2"),
        (Fault::Panics, "turn-failed 3"),
        (Fault::Streams, ""),
        (Fault::EditsNothing, "wrong-edit 0, wrong-edit 1"),
        (Fault::ReturnsNoId, "wrong-edit 0, draft-left 0, wrong-edit 1, draft-left 1"),
        (Fault::RemovesNothing, "draft-left 0, draft-left 1"),
    ] {
        assert_eq!(found(conformance(fault)).await, expected, "{fault:?}");
    }
}

#[tokio::test]
async fn a_preview_can_be_allowed() {
    assert_eq!(found(conformance(Fault::TextInPreview).allow_preview()).await, "");
}

#[tokio::test]
async fn a_draft_may_stay_where_nothing_can_be_deleted() {
    assert_eq!(found(conformance(Fault::RemovesNothing).cannot_remove()).await, "");
}

#[tokio::test]
async fn events_that_could_show_nothing_do_not_pass() {
    assert_eq!(
        found(without_events(Fault::None)).await,
        "too-few-events, too-few-events, too-few-events"
    );
}

#[tokio::test]
#[should_panic = "missing-reply at event 1: no reply went to \"#ops\": its admission was drop (mention-required)"]
async fn assert_lists_the_findings() {
    conformance(Fault::NeverMentioned).assert().await;
}
