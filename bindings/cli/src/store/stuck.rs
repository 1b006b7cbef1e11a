//! `turnkit dead-letters` and `turnkit sends`

use std::process::ExitCode;

use serde::Serialize;
use serde_json::value::RawValue;
use turnkit::admin::{Admin, Record};

use super::{Options, PAGE, table::Table, time, why};
use crate::{Failure, Outcome, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Lists them, oldest first. This is the default.
    List,
    /// Shows one, with its body.
    Show {
        /// An id from the list.
        id: i64,
    },
    /// Queues them again. If one was `interrupted` or `unknown`, its reply may go out twice.
    Retry(Selection),
    /// Gives them up, and erases their bodies.
    Discard(Selection),
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Selection {
    /// Ids from the list.
    #[arg(value_name = "ID")]
    ids: Vec<i64>,
    /// Every one in the list.
    #[arg(long)]
    all: bool,
}

/// Which of the two lists a command is about.
#[derive(Clone, Copy)]
pub enum Kind {
    DeadLetter,
    Send,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Remedy {
    Retried,
    Discarded,
}

pub async fn run(kind: Kind, Args { action, options }: Args) -> Outcome {
    options
        .with_store(async |admin| {
            let stuck = Stuck { admin, kind, json: options.json };
            let all_found = match action.unwrap_or(Action::List) {
                Action::List => stuck.list().await.map(|()| true),
                Action::Show { id } => stuck.show(id).await,
                Action::Retry(selection) => stuck.settle(selection, Remedy::Retried).await,
                Action::Discard(selection) => stuck.settle(selection, Remedy::Discarded).await,
            }?;
            Ok(ExitCode::from(u8::from(!all_found)))
        })
        .await
}

struct Stuck<'a> {
    admin: &'a Admin,
    kind: Kind,
    json: bool,
}

impl Stuck<'_> {
    fn noun(&self) -> &'static str {
        match self.kind {
            Kind::DeadLetter => "dead letter",
            Kind::Send => "unknown or failed send",
        }
    }

    async fn page(&self, after: i64, limit: usize) -> turnkit::Result<Vec<Record>> {
        match self.kind {
            Kind::DeadLetter => self.admin.dead_letters(after, limit).await,
            Kind::Send => self.admin.stuck_sends(after, limit).await,
        }
    }

    /// Looks in this list only, so that a mistyped id cannot settle an item of the other.
    async fn find(&self, id: i64) -> turnkit::Result<Option<Record>> {
        let found = self.page(id.saturating_sub(1), 1).await?.pop().filter(|it| it.id == id);
        if found.is_none() {
            terminal::print_error(format!("no {} has the id {id}", self.noun()));
        }
        Ok(found)
    }

    async fn list(&self) -> Result<(), Failure> {
        let headings =
            ["ID", "CHANNEL", "ACCOUNT", "KEY", "LANE", "STATE", "ATTEMPTS", "ENDED", "ERROR"];
        let mut table = Table::new(self.json, headings, |record: &Record| {
            [
                record.id.to_string(),
                record.channel.clone(),
                record.account_id.clone(),
                record.key.clone(),
                record.lane.clone(),
                record.state.as_str().to_owned(),
                record.attempts.to_string(),
                record.ended_at.map(time).unwrap_or_default(),
                record.error.clone().unwrap_or_default(),
            ]
        });
        let mut page = self.page(0, PAGE).await?;
        while let Some(last) = page.last() {
            table.print(&page)?;
            page = self.page(last.id, PAGE).await?;
        }
        Ok(table.end(&format!("There is no {}.", self.noun()))?)
    }

    async fn show(&self, id: i64) -> Result<bool, Failure> {
        #[derive(Serialize)]
        struct Shown {
            #[serde(flatten)]
            record: Record,
            body: Option<Box<RawValue>>,
        }

        let Some(record) = self.find(id).await? else { return Ok(false) };
        let body = self.admin.body(id).await?;
        if self.json {
            let body = body.map(RawValue::from_string).transpose()?;
            terminal::print_json(&Shown { record, body })?;
        } else {
            let mut fields = why::describe(&record);
            fields.add_each("body", body);
            fields.print()?;
        }
        Ok(true)
    }

    async fn settle(&self, selection: Selection, remedy: Remedy) -> Result<bool, Failure> {
        let mut all_settled = true;
        for id in selection.ids {
            all_settled &= self.find(id).await?.is_some() && self.apply(id, remedy).await?;
        }
        let mut page = if selection.all { self.page(0, PAGE).await? } else { Vec::new() };
        while let Some(last) = page.last() {
            for record in &page {
                // Retrying one item may have queued another of the page with it.
                self.apply(record.id, remedy).await?;
            }
            page = self.page(last.id, PAGE).await?;
        }
        Ok(all_settled)
    }

    async fn apply(&self, id: i64, remedy: Remedy) -> Result<bool, Failure> {
        let (applied, verb) = match remedy {
            Remedy::Retried => (self.admin.retry(id).await?, "Queued"),
            Remedy::Discarded => (self.admin.discard(id).await?, "Discarded"),
        };
        let printed = match (applied, self.json) {
            (false, _) => {
                terminal::note(format!("{id} no longer waits for the operator.\n"));
                Ok(())
            }
            (true, true) => {
                terminal::print_json(&serde_json::json!({ "id": id, "result": remedy }))
            }
            (true, false) => terminal::print(format!("{verb} {id}.\n")),
        };
        // Unlike a list, this must not look finished because its reader left.
        printed.map_err(|cause| format!("stopped after {id}: {cause}"))?;
        Ok(applied)
    }
}
