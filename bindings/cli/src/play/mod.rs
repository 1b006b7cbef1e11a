//! Plays typed or recorded messages through the kernel, with an agent that echoes.

mod channel;
pub mod chat;
mod growing;
mod lines;
mod message;
pub mod replay;
mod report;

use std::sync::{Arc, Mutex, PoisonError};

use turnkit::{RunOptions, Runtime, types::StageEvent};

pub use self::report::describe_admission;
use self::{channel::Terminal, growing::GrowingLine, message::Message, report::Report};
use crate::{Failure, terminal};

/// The options that `chat` and `replay` share.
#[derive(clap::Args)]
pub struct Options {
    /// Keep sessions and history in this SQLite file or postgres:// URL. TURNKIT_STORE is not read.
    #[arg(long, value_name = "LOCATION", default_value = IN_MEMORY)]
    #[arg(value_parser = not_blank)]
    store: String,
    /// Admit senders that are bots.
    #[arg(long)]
    allow_bots: bool,
    /// Print one JSON object for each message.
    #[arg(long)]
    json: bool,
}

const IN_MEMORY: &str = ":memory:";

/// To the kernel a blank location means the default store, which may be a gateway's.
fn not_blank(location: &str) -> Result<String, &'static str> {
    if location.trim().is_empty() { Err("it is blank") } else { Ok(location.to_owned()) }
}

/// The report of the running turn, which its hooks fill.
#[derive(Clone)]
struct SharedReport(Arc<Mutex<Report>>);

impl SharedReport {
    fn edit<T>(&self, edit: impl FnOnce(&mut Report) -> T) -> T {
        edit(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

struct Player {
    runtime: Runtime,
    json: bool,
    streams: bool,
    played: u64,
    any_failed: bool,
}

impl Player {
    fn new(options: Options, streams: bool) -> Self {
        let runtime = Runtime::builder()
            .store(options.store)
            .allow_bots(options.allow_bots)
            .agent(move |turn| async move {
                let answer = format!("You said: {}", turn.text());
                if streams {
                    growing::say_word_by_word(&turn, &answer).await;
                }
                Ok(answer)
            })
            .build();
        Self { runtime, json: options.json, streams, played: 0, any_failed: false }
    }

    /// Runs one turn and prints its report.
    async fn play(&mut self, message: Message) -> Result<(), Failure> {
        self.played += 1;
        let id = message.id.clone().unwrap_or_else(|| format!("m{}", self.played));
        let shared = SharedReport(Arc::new(Mutex::new(Report::new(id, &message))));
        let log = shared.clone();
        let options = RunOptions::new("terminal").with_log(move |event| {
            if event.event == StageEvent::Start {
                log.edit(|report| report.stages.push(event.stage));
            }
        });
        let channel =
            Terminal { report: shared.clone(), line: self.streams.then(Default::default) };
        self.any_failed |= self.runtime.run(options, &channel, message).await.is_err();
        channel.line.inspect(GrowingLine::end);
        Ok(shared
            .edit(|report| if self.json { terminal::print_json(report) } else { report.print() })?)
    }
}
