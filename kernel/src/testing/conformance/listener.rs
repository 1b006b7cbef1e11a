//! Hears what an adapter reports through `tracing`.

use std::fmt::Debug;

use tracing::{
    Event, Metadata, Subscriber,
    field::{Field, Visit},
    span::{Attributes, Id, Record},
};

use super::ConformancePlatform;

/// Writes every field of every event and span to the platform's log.
pub(super) struct Listener(pub ConformancePlatform);

impl Subscriber for Listener {
    /// The kernel's own events are judged as log events.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        !metadata.target().starts_with("turnkit::")
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        span.record(&mut &*self);
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, values: &Record<'_>) {
        values.record(&mut &*self);
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut &*self);
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

impl Visit for &Listener {
    fn record_str(&mut self, _: &Field, value: &str) {
        self.0.log(value);
    }

    fn record_debug(&mut self, _: &Field, value: &dyn Debug) {
        self.0.log(format_args!("{value:?}"));
    }
}
