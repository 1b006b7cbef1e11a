//! Runs real gateways on a simulated database, clock and platform, through seeded trouble, and
//! checks the promises of docs/durability.md after every commit and every call of a hook.
//!
//! `TURNKIT_SEEDS=7..8` replays one seed and prints its steps. A wider range runs more of them.

mod drafts;
mod gateway;
mod plan;
mod promises;
mod reminders;
mod run;

use std::{
    ops::Range,
    sync::{Arc, Mutex},
};

use self::run::{Report, simulate};
use crate::store::simulated::Tables;

fn reports(
    seeds: impl Iterator<Item = u64>,
    planted: Option<(&'static str, &'static str)>,
) -> impl Iterator<Item = (u64, Report)> {
    let tables = Arc::new(Mutex::new(Tables::new(planted)));
    seeds.map(move |seed| (seed, simulate(seed, &tables)))
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("TURNKIT_SEEDS") else { return 0..1000 };
    let (first, end) = range.split_once("..").expect("TURNKIT_SEEDS is a range such as 0..5000");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn the_promises_hold_through_seeded_trouble() {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let check = |share: usize| {
        for (seed, Report { broken, steps }) in reports(seeds().skip(share).step_by(threads), None)
        {
            if seeds().count() == 1 {
                println!("{}", steps.join("\n"));
            }
            assert_eq!(broken, None, "replay it with TURNKIT_SEEDS={seed}..{}", seed + 1);
        }
    };
    std::thread::scope(|scope| {
        (0..threads).for_each(|share| drop(scope.spawn(move || check(share))))
    });
}

/// In the first four the clock is set back while a stored reply waits as its draft was asked to.
/// In the last, `maxOutageMs` runs out during `onFinalize`.
#[test]
fn the_seeds_that_found_rare_faults_pass() {
    for (seed, report) in reports([17019, 24867, 38338, 54110, 34152].into_iter(), None) {
        assert_eq!(report.broken, None, "seed {seed}");
    }
}

#[test]
fn a_seed_replays_step_for_step() {
    for ((seed, first), (_, again)) in reports(0..20, None).zip(reports(0..20, None)) {
        assert!(first.steps.len() > 20 && first.steps == again.steps, "seed {seed}");
    }
}

/// Each fault changes a statement in SQLite's spelling, and must break the promise beside it.
#[test]
fn planted_faults_are_caught() {
    let faults = [
        (("exposed = ?5", "exposed = 0"), "ran again after a reply was seen"),
        (("answered = ?6", "answered = 0"), "ran again after its answer was stored"),
        (("crashes = crashes + 1", "crashes = 0"), "was seen twice"),
        (("head.place, head.id LIMIT", "head.place, -head.id LIMIT"), "overtook"),
        (("AND coalesce(claim, 0) = ?2 AND revision <= ?3", ""), ""),
        (("?3 > (SELECT own.revision", "?3 >= (SELECT own.revision"), ""),
        (
            (
                "AND NOT EXISTS (SELECT 1 FROM turnkit_void_claims WHERE worker = ?2 AND token = ?3)",
                "",
            ),
            "never ended",
        ),
        (("waits_since = ?", "waits_since = 0 * ?"), "never ended"),
        (("SET draft = ?4", "SET draft = nullif(?4, ?4)"), "was left behind"),
        (("SET revision = revision + ?2, answered = 2", "SET answered = 2"), "retracted"),
        (
            (
                "DELETE FROM turnkit_turn_history WHERE event",
                "DELETE FROM turnkit_turn_history WHERE -event",
            ),
            "retracted",
        ),
        (("SET state = 1, answer = ?5", "SET state = 1, answer = NULL"), "transcript"),
        (("AND place <= ?5", "AND place <= 0 * ?5"), "a clear"),
        (("paused_until = ?3 + ?2", "paused_until = 0"), "while its account had to wait"),
        (("CASE WHEN ?5 > ?7 THEN ?5", "CASE WHEN ?5 > ?7 THEN 0"), "was sent early"),
        (("WHERE id = ?1 AND pieces IS NULL", "WHERE id = ?1"), "was seen twice"),
        (("parent = ?1 AND state = 'waiting'", "parent = ?1 OR 0"), "vanished"),
    ];
    // Where each was last caught. The search goes on from there if the plans have changed.
    let first_seeds = [128, 10, 96, 0, 29, 18, 190, 176, 2, 27, 162, 0, 42, 61, 0, 1, 8];
    assert_eq!(first_seeds.len(), faults.len());
    for ((fault, expected), first) in faults.into_iter().zip(first_seeds) {
        let is_caught = |(_, report): &(u64, Report)| {
            report.broken.as_ref().is_some_and(|it| it.contains(expected))
        };
        let caught = reports(first..first + 1000, Some(fault)).find(is_caught);
        let (seed, report) = caught.unwrap_or_else(|| panic!("no seed caught {fault:?}"));
        println!("seed {seed} caught {:?}: {}", fault.1, report.broken.unwrap());
    }
}
