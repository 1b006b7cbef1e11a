//! Takes arriving events to the store, each lane's in the order of their calls.
//!
//! Only a few MiB of large events are on their way at once. The others wait without their JSON,
//! which is written again when their turn comes. So a burst of them takes little memory, and holds
//! up no other lane.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::future::{BoxFuture, Either};
use tokio::sync::{
    OwnedSemaphorePermit, Semaphore,
    mpsc::{self, UnboundedReceiver, UnboundedSender},
    oneshot,
};
use tokio_util::{
    sync::CancellationToken,
    task::{TaskTracker, task_tracker::TaskTrackerToken},
};

use crate::{
    durable::{closed, settings::check_name},
    error::{Error, Result},
    store::queue::{ItemKind, MAX_BODY_BYTES, NewEvent},
    types::{AcceptParams, AcceptResult, ErrorCode, Interrupt, InterruptMode},
};

/// An event up to this size waits only for the earlier ones of its lane.
const SMALL_BYTES: usize = 16 << 10;
const LARGE_BYTES_ON_THEIR_WAY: usize = 4 << 20;

/// An event, and who wants to hear what the store makes of it.
pub(super) type Arrival = (NewEvent, oneshot::Sender<Result<Decision>>);
pub(super) type Decision = BoxFuture<'static, Result<AcceptResult>>;

pub(super) struct Arrivals {
    /// Absent once the inbox takes no more.
    sender: Mutex<Option<UnboundedSender<Arrival>>>,
    pub undecided: TaskTracker,
    room: Arc<Semaphore>,
    /// The last event of each lane that waits for room, or behind one that does.
    held_back: HeldBack,
}

type HeldBack = Arc<Mutex<HashMap<String, Arc<CancellationToken>>>>;

impl Arrivals {
    pub(super) fn new() -> (Self, UnboundedReceiver<Arrival>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(LARGE_BYTES_ON_THEIR_WAY));
        let (sender, (undecided, held_back)) = (Mutex::new(Some(sender)), Default::default());
        (Self { sender, undecided, room, held_back }, receiver)
    }

    /// The receiver ends once the events that have arrived are with it.
    pub(super) fn close(&self) {
        lock(&self.sender).take();
        self.undecided.close();
    }

    pub(super) fn push<F: Future<Output = Result<String>>, W: FnOnce() -> F>(
        &self,
        params: AcceptParams,
        body: String,
        debounce_by: Option<String>,
        write_later: W,
    ) -> Result<impl Future<Output = Result<AcceptResult>> + use<F, W>> {
        let sender = lock(&self.sender).clone().ok_or_else(|| closed("inbox"))?;
        let mut event = new_event(params, body, debounce_by)?;
        let undecided = self.undecided.token();
        let bytes = Some(event.body.len()).filter(|&bytes| bytes > SMALL_BYTES).unwrap_or(0);
        let bytes = bytes.min(LARGE_BYTES_ON_THEIR_WAY) as u32;

        let mut held_back = lock(&self.held_back);
        if !held_back.contains_key(&event.lane)
            && let Ok(room) = Arc::clone(&self.room).try_acquire_many_owned(bytes)
        {
            return Ok(Either::Left(send(&sender, event, undecided, room)));
        }
        let has_left = Arc::<CancellationToken>::default();
        let before = held_back.insert(event.lane.clone(), Arc::clone(&has_left));
        drop(held_back);
        let (held_back, lane) = (Arc::clone(&self.held_back), event.lane.clone());
        let place = Place { held_back, lane, before, has_left };
        let body_later = (bytes > 0).then(|| {
            event.body = String::new();
            write_later()
        });
        let room = Arc::clone(&self.room);
        Ok(Either::Right(async move {
            if let Some(before) = &place.before {
                before.cancelled().await;
            }
            let room = room.acquire_many_owned(bytes).await.map_err(|_| closed("inbox"))?;
            if let Some(body) = body_later {
                event.body = checked(body.await?)?;
            }
            let decided = send(&sender, event, undecided, room);
            drop((place, sender));
            decided.await
        }))
    }
}

/// A held-back event's place in its lane. The next one goes on when this is dropped.
struct Place {
    held_back: HeldBack,
    lane: String,
    before: Option<Arc<CancellationToken>>,
    has_left: Arc<CancellationToken>,
}

impl Drop for Place {
    fn drop(&mut self) {
        // An event whose caller gave up must not let later ones pass the one before it.
        if let Some(before) = self.before.take().filter(|before| !before.is_cancelled())
            && let Ok(tokio) = tokio::runtime::Handle::try_current()
        {
            let (held_back, lane) = (Arc::clone(&self.held_back), self.lane.clone());
            let place =
                Self { held_back, lane, before: None, has_left: Arc::clone(&self.has_left) };
            tokio.spawn(async move {
                before.cancelled().await;
                drop(place);
            });
            return;
        }
        let mut held_back = lock(&self.held_back);
        if held_back.get(&self.lane).is_some_and(|last| Arc::ptr_eq(last, &self.has_left)) {
            held_back.remove(&self.lane);
        }
        self.has_left.cancel();
    }
}

fn new_event(params: AcceptParams, body: String, debounce_by: Option<String>) -> Result<NewEvent> {
    let AcceptParams { key, lane, interrupt, .. } = params;
    check_name("key", &key)?;
    check_name("lane", &lane)?;
    let kind = match interrupt {
        None | Some(Interrupt::Boolean(false)) => ItemKind::Ordinary,
        Some(Interrupt::Boolean(true)) => ItemKind::Interrupt,
        Some(Interrupt::InterruptMode(InterruptMode::Stop)) => ItemKind::Stop,
        Some(Interrupt::InterruptMode(InterruptMode::Clear)) => ItemKind::Clear,
    };
    let debounce_by = debounce_by.filter(|_| kind == ItemKind::Ordinary);
    Ok(NewEvent { key, lane, kind, body: checked(body)?, debounce_by, _undecided: Box::new(()) })
}

fn checked(body: String) -> Result<String> {
    if body.len() > MAX_BODY_BYTES {
        let problem = format!("raw: its JSON is longer than {} MiB", MAX_BODY_BYTES >> 20);
        return Err(Error::new(ErrorCode::LimitExceeded, problem));
    }
    Ok(body)
}

fn send(
    sender: &UnboundedSender<Arrival>,
    event: NewEvent,
    undecided: TaskTrackerToken,
    room: OwnedSemaphorePermit,
) -> impl Future<Output = Result<AcceptResult>> + use<> {
    let (reply, decision) = oneshot::channel();
    // Once the inbox has ended, `reply` is dropped here, and the caller hears of that.
    let _ = sender.send((NewEvent { _undecided: Box::new((undecided, room)), ..event }, reply));
    async { decision.await.map_err(|_| closed("inbox"))??.await }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
