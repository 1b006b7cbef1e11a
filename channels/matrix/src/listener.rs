//! The sync loop. It stores its position only once every event before it has been dealt with.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use ruma_common::{OwnedRoomId, RoomId};
use tokio::time::{Instant, sleep};
use turnkit::{HookResult, types::ErrorCode};

use crate::{
    adapter::Bot,
    client::ApiError,
    event_handler::{EventHandler, Obstacle},
    events::{RoomEvent, Rooms},
    timeline::new_events,
};

const LONG_POLL: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// With so many events held back, the bot reads no further ones.
const MAX_HELD_EVENTS: usize = 20_000;
/// An invitation from a server that is gone must not hold the position for ever.
const MAX_JOIN_ATTEMPTS: u32 = 20;

pub(crate) struct Listener {
    bot: Bot,
    event_handler: EventHandler,
    position: String,
    is_position_stored: bool,
    /// What has been read but not yet dealt with. A room that must wait holds up no other.
    held: BTreeMap<OwnedRoomId, Held>,
}

#[derive(Default)]
struct Held {
    events: VecDeque<RoomEvent>,
    failures: u32,
    retry_at: Option<Instant>,
}

impl Listener {
    /// Goes on from the stored position. The first time, it starts from now and answers no history.
    pub async fn open(bot: Bot, event_handler: EventHandler) -> HookResult<Self> {
        let stored: Option<String> = bot.state.get(&position_key(&bot)).await?;
        let (is_position_stored, position) = (stored.is_some(), stored.unwrap_or_default());
        let mut listener =
            Self { bot, event_handler, position, is_position_stored, held: BTreeMap::new() };
        if !is_position_stored {
            let mut batch = listener.bot.client.sync(None, Duration::ZERO).await?;
            batch.rooms.join.clear();
            listener.hold(batch.rooms).await?;
            listener.position = batch.next_batch;
            listener.release().await;
            listener.store_position().await?;
        }
        Ok(listener)
    }

    pub async fn run(mut self) {
        let mut failures = 0;
        loop {
            match self.step().await {
                Ok(()) => failures = 0,
                Err(error) => {
                    tracing::warn!("cannot sync: {error}");
                    let asked = error.downcast_ref().and_then(ApiError::retry_after);
                    sleep(asked.unwrap_or_default().max(backoff(failures))).await;
                    failures += 1;
                }
            }
        }
    }

    async fn step(&mut self) -> HookResult {
        self.release().await;
        if self.held.is_empty() && !self.is_position_stored {
            self.store_position().await?;
        }
        if self.held.values().map(|it| it.events.len()).sum::<usize>() >= MAX_HELD_EVENTS {
            sleep(FIRST_RETRY).await;
            return Ok(());
        }
        let wait = if self.held.is_empty() { LONG_POLL } else { FIRST_RETRY };
        let batch = self.bot.client.sync(Some(&self.position), wait).await?;
        self.hold(batch.rooms).await?;
        self.is_position_stored &= self.position == batch.next_batch;
        self.position = batch.next_batch;
        Ok(())
    }

    async fn store_position(&mut self) -> turnkit::Result<()> {
        self.bot.state.set(&position_key(&self.bot), &self.position).await?;
        self.is_position_stored = true;
        Ok(())
    }

    /// Holds all the events of a sync, or after an error none.
    async fn hold(&mut self, rooms: Rooms) -> Result<(), ApiError> {
        let (Bot { client, id: own_id, .. }, mut found) = (&self.bot, Vec::new());
        rooms.leave.keys().for_each(|room| self.event_handler.forget_members(room));
        for (room, joined) in rooms.join {
            if joined.timeline.limited {
                self.event_handler.forget_members(&room);
            }
            let events = new_events(client, own_id, &room, joined, &self.position).await?;
            found.push((room, events));
        }
        for (room, invited) in rooms.invite {
            let mut events = invited.invite_state.events.iter();
            let invitation = events.find_map(|it| it.membership_of(own_id.as_str()));
            let invitation = invitation.map(|it| RoomEvent::Invitation(it.sender.clone()));
            found.push((room, Vec::from_iter(invitation)));
        }
        for (room, events) in found {
            self.held.entry(room).or_default().events.extend(events);
        }
        Ok(())
    }

    async fn release(&mut self) {
        for (room, held) in &mut self.held {
            if held.retry_at.is_none_or(|at| at <= Instant::now()) {
                held.release(room, &mut self.event_handler).await;
            }
        }
        self.held.retain(|_, held| !held.events.is_empty());
    }
}

impl Held {
    /// Deals with the events in order, up to the first that has to wait.
    async fn release(&mut self, room: &RoomId, event_handler: &mut EventHandler) {
        while let Some(event) = self.events.front() {
            let is_spent =
                matches!(event, RoomEvent::Invitation(_)) && self.failures >= MAX_JOIN_ATTEMPTS;
            match event_handler.take(room, event).await {
                Ok(()) => {}
                Err(Obstacle::InboxFull) => {
                    for event in &self.events {
                        if event_handler.take_if_stop(room, event).await.is_err() {
                            break;
                        }
                    }
                    self.retry_at = Some(Instant::now() + FIRST_RETRY);
                    return;
                }
                Err(Obstacle::Api(error)) if error.may_pass() && !is_spent => {
                    return self.wait(room, &error, error.retry_after());
                }
                Err(Obstacle::Api(error)) => tracing::warn!(%room, "skipped an event: {error}"),
                Err(Obstacle::Store(error)) => match error.code() {
                    ErrorCode::InvalidInput | ErrorCode::LimitExceeded => {
                        tracing::warn!(%room, "skipped an event: {error}");
                    }
                    _ => return self.wait(room, &error, None),
                },
            }
            self.events.pop_front();
            self.failures = 0;
        }
    }

    fn wait(&mut self, room: &RoomId, cause: &dyn std::fmt::Display, asked: Option<Duration>) {
        tracing::warn!(%room, "an event waits: {cause}");
        let wait = asked.unwrap_or_default().clamp(backoff(self.failures), LONGEST_RETRY);
        (self.retry_at, self.failures) = (Some(Instant::now() + wait), self.failures + 1);
    }
}

fn backoff(failures: u32) -> Duration {
    LONGEST_RETRY.min(FIRST_RETRY * 2_u32.pow(failures.min(10)))
}

/// A position means nothing to another user or server.
fn position_key(bot: &Bot) -> String {
    format!("sync {}", bot.id)
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    };

    use serde_json::{Value, json};
    use tokio::{sync::mpsc, time::timeout};
    use turnkit::{testing::test_runtime, types::OpenStateParams};

    use super::*;
    use crate::{Access, Matrix, incoming::tests::BOT, mock_homeserver::serve};

    const ADA: &str = "@ada:a.test";

    fn room(texts: &[&str]) -> Value {
        let events = texts.iter().map(|text| {
            json!({
                "type": "m.room.message", "event_id": format!("${text}"), "origin_server_ts": 1,
                "sender": ADA, "content": { "msgtype": "m.text", "body": text },
            })
        });
        json!({ "timeline": { "events": Value::from_iter(events) } })
    }

    #[tokio::test]
    async fn a_full_lane_holds_its_room_and_the_position_but_no_stop_and_no_other_room()
    -> HookResult {
        let (post, mut posts) = mpsc::unbounded_channel();
        let has_stop = Arc::new(AtomicBool::new(false));
        let shows_stop = has_stop.clone();
        let homeserver = serve(move |target, body| {
            let batch = |next, join| json!({ "next_batch": next, "rooms": { "join": join } });
            match target {
                ["account", ..] => json!({ "user_id": BOT }),
                [.., "joined_members"] => json!({ "joined": { BOT: {}, ADA: {} } }),
                ["sync", "since=0", ..] => batch(
                    "1",
                    json!({ "!a": room(&["endless", "1", "2", "3"]), "!b": room(&["b"]) }),
                ),
                ["sync", "since=1", ..] if !shows_stop.load(SeqCst) => batch("1", json!({})),
                ["sync", "since=1", ..] => batch("2", json!({ "!a": room(&["/stop"]) })),
                ["sync", "since=2", ..] => batch("2", json!({})),
                ["sync", ..] => batch("0", json!({})),
                [.., "typing", _] => json!({}),
                _ => {
                    _ = post.send(body["body"].as_str().unwrap_or_default().to_owned());
                    json!({ "event_id": "$sent" })
                }
            }
        });
        let runtime = test_runtime().agent(|turn| async move {
            if turn.text() == "endless" {
                std::future::pending::<()>().await;
            }
            Ok(turn.text().to_owned())
        });
        let runtime = runtime.build();
        let matrix = Matrix::new(homeserver, "token")
            .with_access(Access::default().allow([ADA]))
            .with_inbox_options(|it| it.with_max_pending_per_lane(2_u64));
        let matrix = runtime.start(matrix).await?;

        let state = runtime.open_state(&OpenStateParams::new("matrix"))?;
        let position = async || state.get::<String>(&format!("sync {BOT}")).await.unwrap().unwrap();
        let script = async {
            assert_eq!(posts.recv().await.unwrap(), "b");
            assert_eq!(position().await, "0");
            has_stop.store(true, SeqCst);
            for expected in ["1", "2", "3"] {
                assert_eq!(posts.recv().await.unwrap(), expected);
            }
            while position().await != "2" {
                sleep(Duration::from_millis(10)).await;
            }
        };
        timeout(Duration::from_secs(60), script).await?;
        Ok(matrix.stop().await?)
    }
}
