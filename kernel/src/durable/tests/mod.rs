//! The inbox and the outbox, on whichever database [`TestStore`] gives.

mod crashes;
mod direct;
mod gateway;
mod inbox;
mod interrupts;
mod operator;
mod outbox;
#[cfg(feature = "postgres")]
mod replicas;
mod retractions;
mod trouble;

use self::gateway::{Gateway, Journal, Message, options, until};
use crate::{
    store::tests::TestStore,
    types::{AcceptResult::*, EventState::*, *},
};
