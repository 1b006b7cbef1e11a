//! Messages that are scheduled before each kill, and so fall due around it.

use std::{
    collections::HashMap,
    time::{Duration, UNIX_EPOCH},
};

use turnkit::{
    HookResult,
    admin::Admin,
    types::{ErrorCode, SendParams, SendTarget},
};

use crate::{gateway::CHANNEL, platform::Verdict};

/// The sender's `chunk` limit. It cuts a reminder into its two pieces.
pub const PIECE_LIMIT: u64 = 10;

const MARK: char = '!';
const PER_KILL: usize = 3;

#[derive(Default)]
pub struct Reminders {
    /// When each is due, by its number.
    due_at: Vec<u64>,
    /// When each piece was posted, and how many pieces had been before it.
    posts: HashMap<String, Vec<(u64, usize)>>,
}

fn now_ms() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

fn pieces(number: usize) -> [String; 2] {
    [0, 1].map(|part| format!("{MARK}{number:05}/{part}"))
}

impl Reminders {
    /// Schedules a few for the conversations among `lanes`.
    pub async fn schedule(
        &mut self,
        admin: &Admin,
        lanes: usize,
        random: &mut fastrand::Rng,
    ) -> HookResult {
        for _ in 0..PER_KILL {
            let (number, at) = (self.due_at.len(), now_ms() + random.u64(..400));
            let target = SendTarget::new(random.usize(..lanes).to_string());
            let params = SendParams::new(CHANNEL, target, pieces(number).join("\n\n"));
            let (params, mut tries) = (params.with_key(number.to_string()).with_at(at), 0..100);
            // The database may just have restarted.
            while let Err(error) = admin.send(&params).await {
                tries.next().filter(|_| *error.code() == ErrorCode::StoreFailed).ok_or(error)?;
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            self.due_at.push(at);
        }
        Ok(())
    }

    pub fn is_piece(text: &str) -> bool {
        text.starts_with(MARK)
    }

    pub fn post(&mut self, piece: String) {
        let earlier = self.posts.len();
        self.posts.entry(piece).or_default().push((now_ms(), earlier));
    }

    /// Adds what is wrong with them. A piece that came before its time is out of order.
    pub fn judge(&self, verdict: &mut Verdict) {
        for (number, &due_at) in self.due_at.iter().enumerate() {
            let mut previous = None;
            for piece in pieces(number) {
                let Some(posts @ [(at, place), ..]) = self.posts.get(&piece).map(Vec::as_slice)
                else {
                    verdict.missing.push(piece);
                    continue;
                };
                verdict.doubled += posts.len() - 1;
                verdict.out_of_order += usize::from(*at < due_at || Some(place) < previous);
                previous = Some(place);
            }
        }
    }
}
