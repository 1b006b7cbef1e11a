//! Checks that each turn is in its transcript once, whole and in order.

use turnkit::{HookResult, admin::Admin};

use crate::{
    gateway::{CHANNEL, answer},
    wire::Message,
};

/// How many of the turns are missing, doubled, cut short or out of place. `written` is the number
/// of events in each lane.
pub async fn count_wrong(admin: &Admin, written: impl Iterator<Item = usize>) -> HookResult<usize> {
    let mut wrong = 0;
    for (lane, events) in written.enumerate() {
        let session = format!("agent:main:{CHANNEL}:direct:{lane}");
        let entries = admin.transcript(None, &session, u64::MAX).await?;
        let found = Vec::from_iter(entries.into_iter().map(|entry| entry.text));
        let expected = (0..events).map(|number| {
            let question = Message { lane, number }.key();
            [question.clone(), answer(&question).join("\n\n")]
        });
        let right = found.chunks(2).zip(expected).filter(|(found, expected)| found == expected);
        wrong += events.max(found.len().div_ceil(2)) - right.count();
    }
    Ok(wrong)
}
