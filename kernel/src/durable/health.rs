//! Answers a health check.

use std::time::Duration;

use tokio::time::timeout;

use super::Durability;
use crate::types::{Health, StoreHealth};

/// Leaves room within the two seconds that are promised.
const STORE_WAIT_LIMIT: Duration = Duration::from_millis(1500);

impl Durability {
    pub(crate) async fn health(&self) -> Health {
        let (store, all) = (&self.services.store, self.inboxes().open.clone());
        let open = all.iter().filter(|inbox| !inbox.has_ended()).map(|inbox| inbox.name().clone());
        let counted = timeout(STORE_WAIT_LIMIT, store.inbox_health(open.collect())).await;
        let inboxes = counted.ok().and_then(Result::ok);
        let is_up = inboxes.is_some() && !store.is_down();
        let ok = is_up && !all.iter().any(|inbox| inbox.is_refused());
        let store = if is_up { StoreHealth::Up } else { StoreHealth::Down };
        Health::new(ok, store, inboxes.unwrap_or_default())
    }
}
