//! `turnkit sessions`

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use serde_json::json;
use tempfile::NamedTempFile;
use turnkit::admin::{Admin, Progress, SessionSet, StoredSession};

use super::{Options, PAGE, closing, meter::Meter, table::Table, time, transcript};
use crate::{Failure, Outcome, terminal};

/// Lists, shows, imports, exports and prunes sessions.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// The set of sessions, as a plugin's `storePath` names it [default: the default set].
    #[arg(long, value_name = "STORE_PATH", global = true)]
    set: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Lists the sessions of a set, by key. This is the default.
    List,
    /// Lists the sets that hold sessions.
    Sets,
    /// Prints one session's entry.
    Show {
        /// A session key, such as agent:main:irc:direct:ada.
        key: String,
        /// Print its transcript instead, oldest first.
        #[arg(long)]
        transcript: bool,
    },
    /// Adds the sessions of a sessions.json that the set lacks. It creates the store if need be.
    Import {
        /// A sessions.json, as OpenClaw or `export` writes it. It is never changed.
        file: PathBuf,
    },
    /// Writes a set as a sessions.json.
    Export {
        /// A file that does not exist yet [default: standard output].
        file: Option<PathBuf>,
    },
    /// Removes the sessions of a set that have been idle for a time, and their transcripts.
    Prune {
        /// Time since a session was last recorded or imported, such as 90d or 12h.
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        idle_for: Duration,
        /// Count them, and remove nothing.
        #[arg(long)]
        dry_run: bool,
    },
}

pub async fn run(Args { action, set, options }: Args) -> Outcome {
    let mut action = action.unwrap_or(Action::List);
    let mut checked_copy = None;
    let admin = match (Admin::open(options.store.clone()).await, &mut action) {
        (Err(_), Action::Import { file }) => {
            // A file that cannot be imported must not leave a new store behind.
            *file = checked_copy.insert(check_import(file).await?).path().to_owned();
            Admin::open_or_create(options.store).await?
        }
        (opened, _) => opened?,
    };
    closing(admin, async |admin| {
        let set = Set { admin, name: set.as_deref(), json: options.json };
        match action {
            Action::List => set.list().await?,
            Action::Sets => set.list_sets().await?,
            Action::Show { key, transcript: false } => return set.show(&key).await,
            Action::Show { key, transcript: true } => return set.show_transcript(&key).await,
            Action::Import { file } => set.import(&file).await?,
            Action::Export { file: Some(file) } => set.export_to(&file).await?,
            Action::Export { file: None } => drop(set.export(io::stdout()).await?),
            Action::Prune { idle_for, dry_run } => set.prune(idle_for, dry_run).await?,
        }
        Ok(ExitCode::SUCCESS)
    })
    .await
}

/// Imports `file` into memory, and gives a copy of its sessions: a pipe can be read only once.
async fn check_import(file: &Path) -> Result<NamedTempFile, Failure> {
    let trial = Admin::open_or_create(Some(":memory:".to_owned())).await?;
    let copy = NamedTempFile::new()?;
    closing(trial, async |admin| {
        admin.import_sessions(None, file, |_| {}).await?;
        Set { admin, name: None, json: false }.write(copy.as_file(), |_| {}).await?;
        Ok(ExitCode::SUCCESS)
    })
    .await?;
    Ok(copy)
}

fn no_such_session(key: &str) -> ExitCode {
    terminal::print_error(format!("this set has no session `{key}`"));
    ExitCode::FAILURE
}

struct Set<'a> {
    admin: &'a Admin,
    name: Option<&'a str>,
    json: bool,
}

impl Set<'_> {
    async fn each_page(
        &self,
        mut visit: impl FnMut(&[StoredSession]) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let mut page = self.admin.sessions(self.name, None, PAGE).await?;
        while let Some(last) = page.last() {
            visit(&page)?;
            page = self.admin.sessions(self.name, Some(&last.key), PAGE).await?;
        }
        Ok(())
    }

    /// How many sessions the set holds. A name that no set has is a mistake, not an empty backup.
    async fn size(&self) -> Result<u64, Failure> {
        let sets = self.admin.session_sets().await?;
        let name = self.name.filter(|name| !name.is_empty());
        match (sets.iter().find(|set| set.store_path.as_deref() == name), name) {
            (Some(set), _) => Ok(set.sessions),
            (None, None) if sets.is_empty() => Ok(0),
            (None, None) => {
                Err("the default set is empty; give --set one of `turnkit sessions sets`".into())
            }
            (None, Some(name)) => {
                Err(format!("no set is named `{name}`; see `turnkit sessions sets`").into())
            }
        }
    }

    async fn list(&self) -> Result<(), Failure> {
        let headings = ["KEY", "RECORDED", "CHANNEL", "LAST TO"];
        let mut table = Table::new(self.json, headings, |session: &StoredSession| {
            let text = |field| {
                session.entry.get(field).and_then(|it| it.as_str()).unwrap_or("").to_owned()
            };
            [session.key.clone(), time(session.recorded_at), text("lastChannel"), text("lastTo")]
        });
        self.each_page(|page| table.print(page)).await?;
        Ok(table.end("This set has no session. `turnkit sessions sets` lists those that do.")?)
    }

    async fn list_sets(&self) -> Result<(), Failure> {
        let mut table = Table::new(self.json, ["SET", "SESSIONS"], |set: &SessionSet| {
            [set.store_path.as_deref().unwrap_or("(default)").to_owned(), set.sessions.to_string()]
        });
        table.print(&self.admin.session_sets().await?)?;
        Ok(table.end("There is no session.")?)
    }

    async fn show(&self, key: &str) -> Outcome {
        let Some(entry) = self.admin.session(self.name, key).await? else {
            return Ok(no_such_session(key));
        };
        if self.json {
            terminal::print_json(&entry)?;
        } else {
            terminal::print(terminal::escape_json(&serde_json::to_string_pretty(&entry)?) + "\n")?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// A transcript may exist without its session, as for a plugin that records sessions itself.
    async fn show_transcript(&self, key: &str) -> Outcome {
        let entries = self.admin.transcript(self.name, key, u64::MAX).await?;
        if entries.is_empty() && self.admin.session(self.name, key).await?.is_none() {
            return Ok(no_such_session(key));
        }
        transcript::print(&entries, self.json)?;
        Ok(ExitCode::SUCCESS)
    }

    async fn import(&self, file: &Path) -> Result<(), Failure> {
        let mut meter = Meter::new("importing");
        let Progress { total, changed, .. } = self
            .admin
            .import_sessions(self.name, file, move |at| meter.show(at.seen, at.total))
            .await?;
        let kept = total - changed;
        let sentence =
            format!("Imported {changed} of {total} sessions; the store already had {kept}.");
        self.sum_up(json!({ "total": total, "imported": changed }), &sentence)
    }

    /// The file appears whole or not at all, and only its owner can read it.
    async fn export_to(&self, file: &Path) -> Result<(), Failure> {
        let unwritable = |cause: io::Error| format!("cannot write {}: {cause}", file.display());
        if file.symlink_metadata().is_ok() {
            return Err(
                format!("{} exists, and export never overwrites a file", file.display()).into()
            );
        }
        let folder =
            file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let draft = NamedTempFile::new_in(folder).map_err(unwritable)?;
        let exported = self.export(draft.as_file()).await?;
        draft.as_file().sync_all().map_err(unwritable)?;
        draft.persist_noclobber(file).map_err(|it| unwritable(it.error))?;
        self.sum_up(json!({ "exported": exported }), &format!("Exported {exported} sessions."))
    }

    async fn export(&self, out: impl Write) -> Result<u64, Failure> {
        let (total, mut meter) = (self.size().await?, Meter::new("exporting"));
        self.write(out, |exported| meter.show(exported, total)).await
    }

    async fn write(&self, out: impl Write, mut report: impl FnMut(u64)) -> Result<u64, Failure> {
        let (mut out, mut exported) = (BufWriter::new(out), 0);
        out.write_all(b"{")?;
        self.each_page(|page| {
            for StoredSession { key, entry, .. } in page {
                let member = format!("{}: {}", json!(key), serde_json::to_string(entry)?);
                let comma = if exported == 0 { "" } else { "," };
                write!(out, "{comma}\n  {}", terminal::escape_json(&member))?;
                exported += 1;
            }
            report(exported);
            Ok(())
        })
        .await?;
        out.write_all(b"\n}\n")?;
        out.flush()?;
        Ok(exported)
    }

    async fn prune(&self, idle_for: Duration, dry_run: bool) -> Result<(), Failure> {
        let (total, mut meter) = (self.size().await?, Meter::new("pruning"));
        if dry_run {
            let now = SystemTime::now().duration_since(UNIX_EPOCH)?;
            let cutoff = i64::try_from(now.saturating_sub(idle_for).as_millis())?;
            let (mut seen, mut idle) = (0, 0);
            self.each_page(|page| {
                idle += page.iter().filter(|session| session.recorded_at <= cutoff).count();
                seen += page.len() as u64;
                meter.show(seen, total);
                Ok(())
            })
            .await?;
            drop(meter);
            let sentence = format!("Would remove {idle} of {total} sessions.");
            return self.sum_up(json!({ "total": total, "idle": idle, "removed": 0 }), &sentence);
        }
        let report = move |at: Progress| meter.show(at.seen, at.total);
        let removed = self.admin.prune_sessions(self.name, idle_for, report).await?.changed;
        let sentence = format!("Removed {removed} of {total} sessions.");
        self.sum_up(json!({ "total": total, "idle": removed, "removed": removed }), &sentence)
    }

    fn sum_up(&self, counts: serde_json::Value, sentence: &str) -> Result<(), Failure> {
        Ok(if self.json {
            terminal::print_json(&counts)
        } else {
            terminal::print(format!("{sentence}\n"))
        }?)
    }
}
