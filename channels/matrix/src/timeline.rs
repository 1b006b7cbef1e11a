//! Finds the events of a room that are new to the bot.

use ruma_common::{RoomId, UserId};
use ruma_events::room::member::MembershipState::{Invite, Join};

use crate::{
    client::{ApiError, Client},
    events::{JoinedRoom, RoomEvent},
};

/// Of 100 events each.
const MAX_PAGES: usize = 200;

/// Where the bot's part of a list of events begins.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    /// It was in the room all along, as far as the list shows.
    LastSync,
    /// It has just joined, on an invitation that is older than the list.
    EarlierInvitation,
    /// It has just joined, and was invited or came in at this index.
    At(usize),
}

/// The events after the sync position `since`, oldest first, with those that the sync left out.
///
/// In a room that the bot has just joined, they are those after its invitation: people write
/// before the bot is there, and the older history was not meant for it.
pub(crate) async fn new_events(
    client: &Client,
    own_id: &UserId,
    room: &RoomId,
    JoinedRoom { state, timeline }: JoinedRoom,
    since: &str,
) -> Result<Vec<RoomEvent>, ApiError> {
    let (mut events, mut from, mut has_gap) =
        (timeline.events, timeline.prev_batch, timeline.limited);
    for pages in 0.. {
        let to = match start(&events, own_id) {
            Start::LastSync if has_gap => Some(since),
            Start::EarlierInvitation => None,
            Start::LastSync | Start::At(_) => break,
        };
        let Some(position) = from.take() else { break };
        if pages == MAX_PAGES {
            tracing::warn!(%room, "too much was said in the bot's absence; the oldest is skipped");
            break;
        }
        let page = match client.earlier_events(room, &position, to).await {
            Err(error) if !error.may_pass() => {
                tracing::warn!(%room, "cannot read what was said in the bot's absence: {error}");
                break;
            }
            page => page?,
        };
        events.splice(..0, page.chunk.into_iter().rev());
        from = page.end.filter(|end| *end != position);
        if from.is_none() && to.is_some() {
            (from, has_gap) = (Some(since.to_owned()), false);
        }
    }
    let first = match start(&events, own_id) {
        Start::LastSync => return Ok(events),
        Start::EarlierInvitation => 0,
        Start::At(index) => index,
    };
    // Of the room's past, it only matters whether it is encrypted.
    let mut past = state.events.into_iter().chain(events.drain(..first));
    let encryption = past.find(|it| matches!(it, RoomEvent::Encryption(_)));
    drop(past);
    events.extend(encryption);
    Ok(events)
}

fn start(events: &[RoomEvent], own_id: &UserId) -> Start {
    let mut own = events
        .iter()
        .enumerate()
        .rev()
        .filter_map(|(index, event)| Some((index, event.membership_of(own_id.as_str())?)));
    // A join after a join only changes the bot's profile.
    match own.find(|(_, it)| it.now == Join && it.before != Some(Join)) {
        None => Start::LastSync,
        Some((index, join)) if join.before != Some(Invite) => Start::At(index),
        Some(_) => own.next().map_or(Start::EarlierInvitation, |(index, _)| Start::At(index)),
    }
}
