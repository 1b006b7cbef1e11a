//! The keys of forgotten events, so that a retraction still finds their text.

use crate::store::sql::{Script, Slot, params};

/// How often a key is checked for whether anything still needs it.
const CHECK_EVERY_MS: i64 = 7 * 24 * 60 * 60 * 1000;

/// Whether pending history or a transcript has text of an event.
macro_rules! is_quoted {
    ($event:literal) => {
        concat!(
            "coalesce((SELECT 1 FROM turnkit_turns WHERE source = ",
            $event,
            "), (SELECT 1 FROM turnkit_history quote WHERE quote.event = ",
            $event,
            " LIMIT 1), (SELECT 1 FROM turnkit_turn_history quote WHERE quote.event = ",
            $event,
            " LIMIT 1), 0) = 1"
        )
    };
}

/// Keeps the keys of finished items that are about to be removed, and of the events joined to them.
pub(super) fn keep(script: &mut Script<'_>, ids: &[i64]) {
    let own = concat!(
        "INSERT INTO turnkit_former_keys (queue, key, event, check_at)
         SELECT queue, key, id, $now + $1 FROM turnkit_items own [, given(item)]
         WHERE id = ANY(given.item) AND ",
        is_quoted!("own.id")
    );
    let joined = concat!(
        "INSERT INTO turnkit_former_keys (queue, key, event, check_at)
         SELECT queue, key, parent, $now + $1 FROM turnkit_items own [, given(item)]
         WHERE parent = ANY(given.item) AND state = 'joined' AND ",
        is_quoted!("own.parent")
    );
    for sql in [own, joined] {
        script.add_for_each(sql, params![CHECK_EVERY_MS], ids.iter().map(|&id| params![id]));
    }
}

/// Removes those of the `limit` keys that are next due which nothing needs.
pub(super) fn sweep(script: &mut Script<'_>, limit: usize) -> Slot {
    let sql = concat!(
        "DELETE FROM turnkit_former_keys WHERE id = ANY (ARRAY(
             SELECT id FROM turnkit_former_keys WHERE check_at <= $now
             ORDER BY check_at LIMIT $1 FOR UPDATE SKIP LOCKED)) AND NOT ",
        is_quoted!("turnkit_former_keys.event")
    );
    script.add(sql, params![limit])
}

/// Puts off the next check of those among them that are still needed.
pub(super) fn put_off(script: &mut Script<'_>, limit: usize) -> Slot {
    let sql = concat!(
        "UPDATE turnkit_former_keys SET check_at = $now + $2 WHERE id = ANY (ARRAY(
             SELECT id FROM turnkit_former_keys WHERE check_at <= $now
             ORDER BY check_at LIMIT $1 FOR UPDATE SKIP LOCKED)) AND ",
        is_quoted!("turnkit_former_keys.event")
    );
    script.add(sql, params![limit, CHECK_EVERY_MS])
}
