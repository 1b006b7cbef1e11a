//! Progress of long work, on standard error.

use std::{
    io::{self, IsTerminal},
    time::{Duration, Instant},
};

use crate::terminal;

/// Redraws one line on a terminal, and writes a line now and then to a log.
pub struct Meter {
    work: &'static str,
    redraws: bool,
    shown_at: Option<Instant>,
}

impl Meter {
    pub fn new(work: &'static str) -> Self {
        Self { work, redraws: io::stderr().is_terminal(), shown_at: None }
    }

    /// Work that is finished at its first report shows nothing.
    pub fn show(&mut self, done: u64, total: u64) {
        let pause = Duration::from_millis(if self.redraws { 100 } else { 2000 });
        let is_due = match self.shown_at {
            None => done < total,
            Some(shown_at) => done == total || shown_at.elapsed() >= pause,
        };
        if is_due {
            self.shown_at = Some(Instant::now());
            let line = format!("{}: {done} of {total}", self.work);
            terminal::note(if self.redraws { format!("\r{line}") } else { line + "\n" });
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.redraws && self.shown_at.is_some() {
            terminal::note("\n");
        }
    }
}
