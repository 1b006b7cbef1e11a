//! A chat platform that redelivers whatever was not acknowledged, and posts whatever it is sent.

use std::collections::{HashMap, HashSet};

use crate::{
    reminders::Reminders,
    wire::{DRAFT_MARK, Message, REPLIES, ToGateway, ToPlatform},
};

pub struct Platform {
    lanes: Vec<Lane>,
    /// The lane and the place of each send that was posted.
    posted_ids: HashMap<String, (usize, usize)>,
    /// It ignores a second send with the same id.
    pub is_idempotent: bool,
    /// The final replies that have been shown at some time.
    finals: HashSet<String>,
    pub edits: usize,
    random: fastrand::Rng,
    pub reconciled: usize,
    pub reminders: Reminders,
}

#[derive(Clone, Default)]
struct Lane {
    written: usize,
    acknowledged: usize,
    /// The process that has the lane's next event.
    offered_to: Option<u32>,
    /// A removed one is absent.
    posts: Vec<Option<String>>,
}

#[derive(Default)]
pub struct Verdict {
    pub missing: Vec<String>,
    pub doubled: usize,
    pub out_of_order: usize,
    pub drafts_left: usize,
}

impl Platform {
    pub fn new(lanes: usize, random: fastrand::Rng) -> Self {
        Self {
            lanes: vec![Lane::default(); lanes],
            posted_ids: HashMap::new(),
            is_idempotent: false,
            finals: HashSet::new(),
            edits: 0,
            random,
            reconciled: 0,
            reminders: Reminders::default(),
        }
    }

    /// How many events each lane has had.
    pub fn written(&self) -> impl Iterator<Item = usize> {
        self.lanes.iter().map(|lane| lane.written)
    }

    /// Has people write until there have been `total` events.
    pub fn write_up_to(&mut self, total: usize) {
        for _ in self.lanes.iter().map(|lane| lane.written).sum()..total {
            let lane = self.random.usize(..self.lanes.len());
            self.lanes[lane].written += 1;
        }
    }

    /// The events to deliver now, each with one of `processes`.
    pub fn offers(&mut self, processes: &[u32]) -> Vec<(u32, Message)> {
        let mut offers = Vec::new();
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            let is_with_the_living = lane.offered_to.is_some_and(|it| processes.contains(&it));
            if lane.acknowledged < lane.written && !is_with_the_living {
                let process = processes[self.random.usize(..processes.len())];
                lane.offered_to = Some(process);
                offers.push((process, Message { lane: index, number: lane.acknowledged }));
                // Now and then it repeats an old one too, as real platforms do.
                if lane.acknowledged > 0 && self.random.u8(..20) == 0 {
                    let number = self.random.usize(..lane.acknowledged);
                    offers.push((process, Message { lane: index, number }));
                }
            }
        }
        offers
    }

    pub fn receive(&mut self, message: ToPlatform) -> Option<ToGateway> {
        match message {
            ToPlatform::Ack(Message { lane, number }) => {
                let lane = &mut self.lanes[lane];
                if number == lane.acknowledged {
                    (lane.acknowledged, lane.offered_to) = (number + 1, None);
                }
                None
            }
            ToPlatform::Send { request, id, lane, text } => {
                let is_posted = self.random.u8(..50) != 0;
                if self.is_idempotent && self.posted_ids.contains_key(&id) {
                    self.reconciled += 1;
                } else if is_posted {
                    self.posted_ids.insert(id, (lane, self.lanes[lane].posts.len()));
                    if Reminders::is_piece(&text) {
                        self.reminders.post(text);
                    } else {
                        self.note_final(&text);
                        self.lanes[lane].posts.push(Some(text));
                    }
                }
                Some(ToGateway::Answer { request, is_posted })
            }
            ToPlatform::Change { request, id, text } => {
                let ((lane, place), is_posted) = (self.posted_ids[&id], self.random.u8(..50) != 0);
                // As on Matrix, the edit of a removed message succeeds and shows nothing.
                if is_posted && self.lanes[lane].posts[place].is_some() {
                    text.iter().for_each(|text| self.note_final(text));
                    self.lanes[lane].posts[place] = text;
                    self.edits += 1;
                }
                Some(ToGateway::Answer { request, is_posted })
            }
            ToPlatform::Find { request, id } => {
                self.reconciled += 1;
                Some(ToGateway::Answer { request, is_posted: self.posted_ids.contains_key(&id) })
            }
        }
    }

    fn note_final(&mut self, text: &str) {
        if !text.ends_with(DRAFT_MARK) {
            self.finals.insert(text.to_owned());
        }
    }

    pub fn posts(&self) -> usize {
        self.finals.len()
    }

    pub fn is_all_acknowledged(&self) -> bool {
        self.lanes.iter().all(|lane| lane.acknowledged == lane.written)
    }

    /// Compares what was posted with one answer to each event, in order.
    pub fn verdict(&self) -> Verdict {
        let mut verdict = Verdict::default();
        for (index, lane) in self.lanes.iter().enumerate() {
            let keys = (0..lane.written).map(|number| Message { lane: index, number }.key());
            let expected: Vec<String> = keys
                .flat_map(|key| (0..REPLIES).map(move |part| format!("{key}/{part}")))
                .collect();
            let (mut seen, mut latest) = (HashSet::new(), None);
            for post in lane.posts.iter().flatten() {
                let position = expected.iter().position(|text| text == post);
                if post.ends_with(DRAFT_MARK) {
                    verdict.drafts_left += 1;
                } else if !seen.insert(post) {
                    verdict.doubled += 1;
                } else if position <= latest {
                    verdict.out_of_order += 1;
                }
                latest = latest.max(position);
            }
            verdict.missing.extend(expected.iter().filter(|text| !seen.contains(text)).cloned());
        }
        self.reminders.judge(&mut verdict);
        verdict
    }
}
