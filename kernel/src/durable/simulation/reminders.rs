//! Unprompted messages in a simulation: what is planned for them, and what is promised of them.

use std::{sync::Mutex, time::Duration};

use fastrand::Rng;
use tokio::time::sleep;

use super::{
    gateway::World,
    plan::{LANES, pause},
};
use crate::{Runtime, types::*};

/// The sender's `chunk` limit. It cuts a reminder into two pieces.
pub const PIECE_LIMIT: u64 = 4;

const RETRY: Duration = Duration::from_millis(400);

/// One that is due later than this has been put off by a step of the clock, and is not waited for.
const HORIZON_MS: i64 = 60_000;

#[derive(Debug)]
pub struct Reminder {
    key: String,
    lane: usize,
    stored_after: Duration,
    due_in: Option<Duration>,
    cancelled_after: Option<Duration>,
    known: Mutex<Known>,
}

/// What its author knows of it.
#[derive(Clone, Copy, Debug, Default)]
struct Known {
    /// By the store's clock.
    at: Option<i64>,
    is_cancelled: bool,
    /// A call has failed, and may yet have been committed at any time.
    is_in_doubt: bool,
}

impl Reminder {
    pub fn plan(random: &mut Rng) -> Vec<Self> {
        let new = |number| Self {
            key: format!("r{number}"),
            lane: random.usize(..LANES),
            stored_after: pause(random, 2500),
            due_in: Some(pause(random, 4000)).filter(|_| random.u8(..4) > 0),
            cancelled_after: Some(pause(random, 1500)).filter(|_| random.u8(..3) == 0),
            known: Mutex::default(),
        };
        (0..2).map(new).collect()
    }

    fn known(&self) -> Known {
        *self.known.lock().unwrap()
    }

    fn pieces(&self) -> [String; 2] {
        [1, 2].map(|part| format!("{} {part}", self.key))
    }

    /// Stores it, perhaps twice, and cancels it if that is planned. Each call goes to any replica.
    pub async fn play(&self, world: &World, replica: impl Fn() -> Runtime) {
        sleep(self.stored_after).await;
        let target = SendTarget::new(self.lane.to_string());
        let mut params =
            SendParams::new("chat", target, self.pieces().join("\n\n")).with_key(&*self.key);
        let at = self.due_in.map(|wait| world.database.now() + wait.as_millis() as i64);
        (params.at, self.known.lock().unwrap().at) = (at.map(Into::into), at);
        for is_repeat in [false, true].into_iter().take(1 + world.roll(2)) {
            let result = self.insist(async || replica().send(&params).await).await;
            world.promises.step(format!("{} for {at:?} is {result}", self.key));
            let is_right = !is_repeat || result == SendResult::Duplicate;
            world.promises.require(is_right, || format!("{} was accepted twice", self.key));
        }
        if let Some(wait) = self.cancelled_after {
            sleep(wait).await;
            let params = CancelSendParams::new("chat", &*self.key);
            let is_cancelled = self.insist(async || replica().cancel_send(&params).await).await;
            world.promises.step(format!("{} is cancelled: {is_cancelled}", self.key));
            self.known.lock().unwrap().is_cancelled = is_cancelled;
        }
        while world.database.has_row(WAITS, (&self.key, world.database.now() + HORIZON_MS)) {
            sleep(RETRY).await;
        }
    }

    async fn insist<T>(&self, call: impl AsyncFn() -> crate::Result<T>) -> T {
        loop {
            match call().await {
                Ok(output) => return output,
                Err(_) => self.known.lock().unwrap().is_in_doubt = true,
            }
            sleep(RETRY).await;
        }
    }

    /// Is told of each send that starts.
    pub fn check_start(&self, world: &World, text: &str) {
        let Known { at, is_cancelled, is_in_doubt } = self.known();
        if self.pieces().iter().any(|piece| piece == text) {
            // It stays due once it has been, even if the clock is then set back.
            let was_due = at.is_none_or(|at| at <= world.database.latest_time());
            world.promises.require(was_due, || format!("{text:?} was sent early"));
            let holds = !is_cancelled || is_in_doubt;
            world.promises.require(holds, || format!("{text:?} was sent though cancelled"));
        }
    }

    pub fn check_end(&self, world: &World) {
        let (Known { is_cancelled, is_in_doubt, .. }, database) = (self.known(), &world.database);
        let is_late = database.has_row(WAITS, (&self.key, database.now() - 10_000));
        world.promises.require(!is_late, || format!("{} is due, and never went out", self.key));
        let may_be_cancelled = is_cancelled || (is_in_doubt && self.cancelled_after.is_some());
        let is_put_off = database.has_row(WAITS, (&self.key, i64::MAX));
        for piece in self.pieces() {
            let was_shown = world.promises.has_shown(&piece);
            let is_stuck = database.has_row(IS_STUCK, (&piece, i64::MIN));
            let is_accounted_for = was_shown || is_stuck || is_put_off || may_be_cancelled;
            world.promises.require(is_accounted_for, || format!("{piece:?} is lost"));
            let holds = !(was_shown && is_cancelled) || is_in_doubt;
            world.promises.require(holds, || format!("{piece:?} was sent though cancelled"));
        }
    }
}

const WAITS: &str = "SELECT 1 FROM turnkit_scheduled WHERE key = ? AND body NOTNULL AND due_at < ?";
const IS_STUCK: &str = "SELECT 1 FROM turnkit_items WHERE instr(body, ?) AND ended_at >= ?";
