//! What a seed makes happen.

use std::time::Duration;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::reminders::Reminder;

pub const LANES: usize = 2;
const MESSAGES: usize = 6;

pub struct Plan {
    pub replicas: usize,
    pub concurrency: u64,
    pub platform: Platform,
    pub debounces: bool,
    pub keeps_transcripts: bool,
    /// One in so many transactions goes wrong.
    pub fault_odds: Option<u32>,
    /// Each with the pause before it in its lane.
    pub messages: Vec<(Duration, Message)>,
    /// Each with the pause before it.
    pub troubles: Vec<(Duration, Trouble)>,
    pub reminders: Vec<Reminder>,
}

/// How the platform settles a doubt about a send.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Platform {
    Reconciles,
    Idempotent,
    CannotTell,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub key: String,
    pub lane: usize,
    pub kind: Kind,
    pub agent: Agent,
    pub replies: Replies,
    pub finalize_hangs: bool,
    /// How long after the platform has it its sender deletes it.
    pub deleted_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Ordinary,
    Interrupt,
    Stop,
    Clear,
    /// It goes into pending history.
    Unmentioned,
    DeniedInterrupt,
    ObservingInterrupt,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Agent {
    Answers,
    FailsTimes(u32),
    RetriesLaterTimes(u32),
    Hangs,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Replies {
    Direct,
    Stored,
    BlockThenStored,
    /// As `Stored`, after a draft.
    Streamed,
    /// A stored final and then a direct one, which cannot be stored together.
    StoredThenDirect,
}

#[derive(Clone, Copy, Debug)]
pub enum Trouble {
    Crash {
        replica: usize,
    },
    Restart {
        replica: usize,
        grace_ms: u64,
    },
    /// Without a replica, it is all of them.
    CutOff {
        replica: Option<usize>,
        duration: Duration,
        is_silent: bool,
    },
    ClockStep {
        ms: i64,
    },
}

fn pick<T: Copy>(random: &mut Rng, weighted: &[(usize, T)]) -> T {
    let all = weighted.iter().flat_map(|&(weight, it)| std::iter::repeat_n(it, weight));
    random.choice(Vec::from_iter(all)).unwrap()
}

/// Short and long pauses are both likely.
pub fn pause(random: &mut Rng, longest_ms: u64) -> Duration {
    let scale = pick(random, &[(1, 30), (1, 5), (1, 1)]);
    Duration::from_millis(random.u64(..=longest_ms / scale))
}

impl Plan {
    pub fn new(random: &mut Rng) -> Self {
        let replicas = random.usize(1..=3);
        let platforms =
            [(2, Platform::Reconciles), (1, Platform::Idempotent), (1, Platform::CannotTell)];
        Self {
            replicas,
            concurrency: random.u64(1..=3),
            platform: pick(random, &platforms),
            debounces: random.u8(..5) == 0,
            keeps_transcripts: random.u8(..3) > 0,
            fault_odds: pick(random, &[(1, None), (1, Some(40)), (1, Some(10))]),
            messages: (0..MESSAGES)
                .map(|it| (pause(random, 900), Message::new(random, it)))
                .collect(),
            troubles: (0..random.usize(..=5))
                .map(|_| (pause(random, 1500), Trouble::new(random, replicas)))
                .collect(),
            reminders: Reminder::plan(random),
        }
    }
}

impl Message {
    fn new(random: &mut Rng, number: usize) -> Self {
        use {Agent::*, Kind::*, Replies::*};
        let kinds = [
            (14, Ordinary),
            (3, Interrupt),
            (1, Stop),
            (1, Clear),
            (2, Unmentioned),
            (1, DeniedInterrupt),
            (1, ObservingInterrupt),
        ];
        let times = pick(random, &[(2, 1), (1, 2), (1, 99)]);
        Self {
            key: format!("m{number}"),
            lane: random.usize(..LANES),
            kind: pick(random, &kinds),
            agent: pick(
                random,
                &[(13, Answers), (3, FailsTimes(times)), (3, RetriesLaterTimes(times)), (1, Hangs)],
            ),
            replies: pick(
                random,
                &[
                    (3, Direct),
                    (4, Stored),
                    (2, BlockThenStored),
                    (4, Streamed),
                    (1, StoredThenDirect),
                ],
            ),
            finalize_hangs: random.u8(..40) == 0,
            deleted_after: Some(pause(random, 2500)).filter(|_| random.u8(..7) == 0),
        }
    }
}

impl Trouble {
    fn new(random: &mut Rng, replicas: usize) -> Self {
        let (replica, duration, is_silent) =
            (random.usize(..replicas), pause(random, 12_000), random.bool());
        let troubles = [
            (4, Self::Crash { replica }),
            (2, Self::Restart { replica, grace_ms: duration.as_millis() as u64 / 10 }),
            (2, Self::CutOff { replica: Some(replica), duration, is_silent }),
            (2, Self::CutOff { replica: None, duration, is_silent }),
            (1, Self::ClockStep { ms: -3_600_000 }),
            (1, Self::ClockStep { ms: if is_silent { 3_600_000 } else { -700 } }),
        ];
        pick(random, &troubles)
    }
}
