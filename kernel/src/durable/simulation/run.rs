//! Plays one seed: the platform writes its messages while trouble strikes, and then all is calm.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::future::join_all;
use tokio::time::{Instant, sleep, timeout};

use super::{
    gateway::{Gateway, World},
    plan::{Kind, LANES, Message, Plan, Trouble},
    promises::Promises,
};
use crate::{
    Inbox, Runtime,
    store::simulated::{Database, Tables},
    types::*,
};

/// Far longer than any wait of a plan, and far shorter than a large step of the clock.
const WAIT_LIMIT: Duration = Duration::from_secs(240);

pub struct Report {
    /// The first promise that was broken.
    pub broken: Option<String>,
    pub steps: Vec<String>,
}

pub fn simulate(seed: u64, tables: &Arc<Mutex<Tables>>) -> Report {
    tables.lock().unwrap().clear();
    let tokio =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    tokio.unwrap().block_on(async {
        let mut random = fastrand::Rng::with_seed(seed);
        let (plan, promises) = (Plan::new(&mut random), Arc::new(Promises::new()));
        let checker = Arc::clone(&promises);
        let on_commit = Box::new(move |store: &_| checker.committed(store));
        let database = Database::new(Arc::clone(tables), random.fork(), on_commit);
        database.set_fault_odds(plan.fault_odds);
        let world = Arc::new(World {
            plan,
            database,
            promises,
            random: Mutex::new(random),
            drafts: Mutex::default(),
        });
        let fleet = Arc::new(Fleet { world: Arc::clone(&world), replicas: Mutex::default() });
        let _ = timeout(WAIT_LIMIT, fleet.play()).await;
        world.promises.check_end(&world.plan);
        world.promises.check_drafts(&world.plan, &world.drafts.lock().unwrap());
        world.plan.reminders.iter().for_each(|reminder| reminder.check_end(&world));
        let (broken, steps) = world.promises.take_report();
        Report { broken, steps }
    })
}

struct Fleet {
    world: Arc<World>,
    replicas: Mutex<Vec<Replica>>,
}

#[derive(Clone)]
struct Replica {
    gateway: Gateway,
    runtime: Runtime,
    /// Absent until it has opened.
    inbox: Arc<std::sync::OnceLock<Inbox<Message>>>,
}

impl Fleet {
    async fn play(self: &Arc<Self>) {
        let World { plan, promises, database, .. } = &*self.world;
        *self.replicas.lock().unwrap() =
            (0..plan.replicas).map(|it| self.start(it as i64 + 1)).collect();
        let troubles = async {
            for (number, (pause, trouble)) in (100..).zip(&plan.troubles) {
                sleep(*pause).await;
                promises.step(format!("{trouble:?}"));
                self.strike(*trouble, number).await;
            }
        };
        let any_runtime = || self.replica(self.world.roll(plan.replicas)).runtime;
        let reminders = join_all(plan.reminders.iter().map(|it| it.play(&self.world, any_runtime)));
        tokio::join!(troubles, reminders, join_all((0..LANES).map(|lane| self.write(lane))));
        loop {
            while !promises.is_settled() {
                sleep(Duration::from_millis(250)).await;
            }
            database.set_fault_odds(None);
            // What was on its way gets time to land, and to be told. A reminder may fall due meanwhile.
            sleep(Duration::from_secs(if plan.fault_odds.is_some() { 3 } else { 1 })).await;
            if promises.is_settled() {
                return;
            }
        }
    }

    fn start(&self, id: i64) -> Replica {
        let gateway = Gateway::new(&self.world, id);
        let replica = Replica { runtime: gateway.runtime(), gateway, inbox: Arc::default() };
        let Replica { gateway, runtime, inbox } = replica.clone();
        tokio::spawn(async move {
            loop {
                match gateway.open_inbox(&runtime).await {
                    Err(error) if *error.code() == ErrorCode::StoreFailed => {
                        sleep(Duration::from_millis(200)).await
                    }
                    opened => return opened.map(|opened| inbox.set(opened).is_ok()),
                }
            }
        });
        replica
    }

    fn replica(&self, place: usize) -> Replica {
        self.replicas.lock().unwrap()[place].clone()
    }

    async fn strike(&self, trouble: Trouble, next_id: i64) {
        let World { database, promises, plan, .. } = &*self.world;
        let place = match trouble {
            Trouble::Crash { replica } => replica,
            Trouble::Restart { replica, grace_ms } => {
                let (Replica { runtime, inbox, .. }, began) =
                    (self.replica(replica), Instant::now());
                if let Some(inbox) = inbox.get() {
                    inbox.close(InboxCloseOptions::default().with_grace_ms(grace_ms)).await;
                }
                // An aborted turn has its time for a failure reply and for `onFinalize`.
                let late = began.elapsed().saturating_sub(Duration::from_millis(grace_ms));
                promises.require(late < Duration::from_secs(13), || {
                    format!("closing took {late:?} too long")
                });
                runtime.close().await;
                replica
            }
            Trouble::CutOff { replica, duration, is_silent } => {
                for place in
                    (0..plan.replicas).filter(|place| replica.is_none_or(|it| it == *place))
                {
                    database.cut_off(self.replica(place).gateway.id, duration, is_silent);
                }
                return;
            }
            Trouble::ClockStep { ms } => {
                promises.clock_stepped();
                return database.step_clock(ms);
            }
        };
        self.replica(place).gateway.kill();
        let successor = self.start(next_id);
        self.replicas.lock().unwrap()[place] = successor;
    }

    /// Hands over a lane's messages one by one, each until it is acknowledged, and some twice.
    async fn write(self: &Arc<Self>, lane: usize) {
        let mut deletions = Vec::new();
        for (pause, message) in self.world.plan.messages.iter().filter(|(_, it)| it.lane == lane) {
            sleep(*pause).await;
            self.world.promises.step(format!("the platform has {message:?}"));
            if let Some(delay) = message.deleted_after {
                deletions.push(tokio::spawn(Arc::clone(self).delete(message.key.clone(), delay)));
            }
            for _ in 0..1 + usize::from(self.world.roll(5) == 0) {
                while !self.offer(message).await {
                    sleep(Duration::from_millis(400)).await;
                }
            }
        }
        join_all(deletions).await;
    }

    async fn delete(self: Arc<Self>, key: String, delay: Duration) {
        sleep(delay).await;
        self.world.promises.deleted(&key);
        loop {
            let replica = self.replica(self.world.roll(self.world.plan.replicas));
            if let Some(inbox) = replica.inbox.get()
                && inbox.retract(&key).await.is_ok()
            {
                return self.world.promises.retracted(&key);
            }
            sleep(Duration::from_millis(400)).await;
        }
    }

    async fn offer(&self, message: &Message) -> bool {
        let replica = self.replica(self.world.roll(self.world.plan.replicas));
        let Some(inbox) = replica.inbox.get() else { return false };
        let params = AcceptParams::new(&*message.key, message.lane.to_string());
        let params = match message.kind {
            Kind::Ordinary | Kind::Unmentioned => params,
            Kind::Clear => params.with_interrupt(InterruptMode::Clear),
            Kind::Stop => params.with_interrupt(InterruptMode::Stop),
            _ => params.with_interrupt(true),
        };
        let Ok(answer @ (AcceptResult::Accepted | AcceptResult::Duplicate)) =
            inbox.accept(params, message).await
        else {
            return false;
        };
        self.world.promises.acknowledged(&message.key, answer == AcceptResult::Accepted);
        true
    }
}
