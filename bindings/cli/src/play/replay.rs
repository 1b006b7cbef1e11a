//! `turnkit replay`

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    process::ExitCode,
};

use super::{Message, Options, Player, lines::Lines, message::FIELDS};
use crate::{BAD_INPUT, Outcome, terminal};

/// Past this the file is taken for some other kind, and reading on would only bury the first error.
const MAX_BAD_LINES_IN_A_ROW: u32 = 10;

const MAX_WARNINGS: usize = 20;

/// Plays a JSON Lines file of messages through the kernel, and shows what became of each.
#[derive(clap::Args)]
#[command(after_help = r##"Each line is one message. Only `text` is required:
  {"sender": "ada", "text": "a direct message"}
  {"sender": "bob", "room": "#general", "text": "@bot a mention"}

The other fields are `id`, `thread`, and the flags `mention`, `bot`, `self` and `denied`.
A bad line is named by its number and skipped, and the exit code is then 2."##)]
pub struct Args {
    /// The file of messages, or - for standard input.
    file: PathBuf,
    #[command(flatten)]
    options: Options,
}

pub async fn run(args: Args) -> Outcome {
    let mut player = Player::new(args.options, false);
    let outcome = replay(&mut player, &args.file).await;
    player.runtime.close().await;
    outcome
}

async fn replay(player: &mut Player, file: &Path) -> Outcome {
    let unreadable = |cause: io::Error| format!("cannot read {}: {cause}", file.display());
    let mut lines = Lines::new(open(file).map_err(unreadable)?);
    let (mut any_bad, mut bad_in_a_row) = (false, 0);
    let mut warned = HashSet::new();
    while let Some(line) = lines.read().map_err(unreadable)? {
        if line.text.as_ref().is_ok_and(|text| text.trim().is_empty()) {
            continue;
        }
        let place = format!("{}, line {}", file.display(), line.number);
        match line.text.map_err(str::to_owned).and_then(|text| Message::parse(&text)) {
            Ok((message, unknown_fields)) => {
                // Exports have fields of their own, but a misspelt `denied` must not pass in silence.
                for field in unknown_fields {
                    if warned.len() < MAX_WARNINGS && warned.insert(format!("{field:.40}")) {
                        terminal::warn(format!(
                            "{place}: `{field:.40}` is ignored; the fields are {FIELDS}"
                        ));
                    }
                }
                bad_in_a_row = 0;
                player.play(message).await?;
            }
            Err(problem) => {
                terminal::print_error(format!("{place}: {problem}"));
                (any_bad, bad_in_a_row) = (true, bad_in_a_row + 1);
            }
        }
        if bad_in_a_row == MAX_BAD_LINES_IN_A_ROW {
            return Err(format!("stopped after {bad_in_a_row} bad lines in a row").into());
        }
    }
    if player.played == 0 && !any_bad {
        terminal::warn(format!("{} holds no message", file.display()));
    }
    Ok(ExitCode::from(if any_bad { BAD_INPUT } else { u8::from(player.any_failed) }))
}

fn open(file: &Path) -> io::Result<Box<dyn BufRead>> {
    if file == Path::new("-") {
        return Ok(Box::new(io::stdin().lock()));
    }
    Ok(Box::new(BufReader::new(File::open(file)?)))
}
