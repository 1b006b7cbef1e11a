//! The store's format, and the migrations that lead to it.

use crate::{
    error::{Error, Result},
    types::ErrorCode,
};

struct Migration {
    /// `SERIAL_KEY` and `NAME_TEXT` stand for column types that each database spells its own way.
    script: &'static str,
    /// The oldest format whose turnkit can still work on the migrated store. A migration that only
    /// adds keeps the previous value, so that replicas can be upgraded one by one.
    oldest_reader: i64,
}

const MIGRATIONS: &[Migration] = &[
    Migration { script: include_str!("migrations/001.sql"), oldest_reader: 1 },
    Migration {
        script: concat!(
            include_str!("migrations/002.sql"),
            include_str!("migrations/002-drafts.sql"),
            include_str!("migrations/002-pairing.sql"),
            include_str!("migrations/002-scheduled.sql"),
            include_str!("migrations/002-state.sql"),
            include_str!("migrations/002-transcript.sql"),
        ),
        oldest_reader: 1,
    },
];

/// The format that this build writes.
const VERSION: i64 = MIGRATIONS.len() as i64;

pub(super) const READ_FORMAT: &str = "SELECT version, oldest_reader FROM turnkit_format";

/// What a store says of itself. A new one is at version 0.
#[derive(Clone, Copy, Default)]
pub(super) struct Format {
    pub version: i64,
    pub oldest_reader: i64,
}

impl Format {
    /// The script that brings the store up to date, unless it already is.
    pub(super) fn upgrade(self, serial_key: &str, name_text: &str) -> Result<Option<String>> {
        if self.oldest_reader > VERSION {
            let problem = format!(
                "its format is {}, and this turnkit knows only {VERSION}: upgrade turnkit",
                self.version
            );
            return Err(Error::new(ErrorCode::StoreTooNew, problem));
        }
        let missing = usize::try_from(self.version).ok().and_then(|done| MIGRATIONS.get(done..));
        let Some(missing @ [.., Migration { oldest_reader, .. }]) = missing else {
            return Ok(None);
        };
        let script: String = missing.iter().map(|migration| migration.script).collect();
        let script = script.replace("SERIAL_KEY", serial_key).replace("NAME_TEXT", name_text);
        Ok(Some(format!(
            "{script} UPDATE turnkit_format SET version = {VERSION}, oldest_reader = {oldest_reader};"
        )))
    }
}
