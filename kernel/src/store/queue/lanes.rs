//! The row of a lane, which says who runs it and when it is next worth a look.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use crate::store::sql::{Script, params};

/// A column of the item that goes next in the lane `turnkit_lanes`: its oldest interrupt that is
/// ready, or else its first item.
macro_rules! head {
    ($column:literal) => {
        concat!(
            "coalesce((SELECT head.",
            $column,
            " FROM turnkit_items head
              WHERE head.queue = turnkit_lanes.queue AND head.lane = turnkit_lanes.name
                AND head.ended_at IS NULL AND head.place < 1 AND head.ready_at <= $now
              ORDER BY head.place, head.id LIMIT 1), (SELECT head.",
            $column,
            " FROM turnkit_items head
              WHERE head.queue = turnkit_lanes.queue AND head.lane = turnkit_lanes.name
                AND head.ended_at IS NULL ORDER BY head.place, head.id LIMIT 1))"
        )
    };
}
pub(super) use head;

/// How many items of the lane `turnkit_lanes` are running.
macro_rules! running {
    () => {
        "(SELECT count(*) FROM turnkit_items running WHERE running.claim IS NOT NULL
          AND running.queue = turnkit_lanes.queue AND running.lane = turnkit_lanes.name)"
    };
}
pub(super) use running;

/// Frees those of some locked lanes in which nothing runs. Each goes behind the lanes that have
/// been waiting.
macro_rules! free_lanes {
    ($also_set:literal, $which:literal) => {
        concat!(
            "UPDATE turnkit_lanes SET worker = 0, ready_at = greatest($now, coalesce(",
            $crate::store::queue::lanes::head!("ready_at"),
            ", $now + 60000))",
            $also_set,
            $which,
            " AND ",
            $crate::store::queue::lanes::running!(),
            " = 0"
        )
    };
}
pub(super) use free_lanes;

pub(super) fn lock<'a>(
    script: &mut Script<'a>,
    queue: i64,
    lanes: impl IntoIterator<Item = &'a str>,
) {
    let sql = "[EACH given(lane)]
               SELECT 1 FROM turnkit_lanes WHERE queue = $1 AND name = given.lane FOR UPDATE";
    let sorted = BTreeSet::from_iter(lanes);
    script.lock_each(sql, params![queue], sorted.into_iter().map(|lane| params![lane]));
}

/// Locks lanes, making them if need be, and has workers look at them again.
pub(super) fn mark_ready<'a>(
    script: &mut Script<'a>,
    queue: i64,
    lanes: impl IntoIterator<Item = &'a str>,
) {
    let sql = r#"INSERT INTO turnkit_lanes (queue, name, ready_at)
                 SELECT $1, given.lane, $now [FROM given(lane)]
                 WHERE true ORDER BY given.lane COLLATE "C"
                 ON CONFLICT (queue, name) DO UPDATE SET ready_at = excluded.ready_at
                 WHERE turnkit_lanes.ready_at > excluded.ready_at"#;
    let distinct = IndexSet::<&str>::from_iter(lanes);
    script.add_for_each(sql, params![queue], distinct.into_iter().map(|lane| params![lane]));
}

/// Removes locked lanes that are empty, and frees the others unless an item still runs there.
pub(super) fn release<'a>(script: &mut Script<'a>, queue: i64, lanes: &[&'a str]) {
    let remove = concat!(
        "DELETE FROM turnkit_lanes [USING given(lane)]
         WHERE queue = $1 AND name = ANY(given.lane) AND ",
        head!("id"),
        " IS NULL"
    );
    let free = free_lanes!(
        ", suspect = 0",
        " [FROM given(lane)] WHERE queue = $1 AND name = ANY(given.lane) AND worker <> 0"
    );
    for sql in [remove, free] {
        script.add_for_each(sql, params![queue], lanes.iter().map(|&lane| params![lane]));
    }
}
