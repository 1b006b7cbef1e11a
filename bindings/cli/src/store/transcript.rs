//! `turnkit sessions show --transcript`

use std::io;

use turnkit::types::TranscriptEntry;

use super::time;
use crate::terminal::{self, Fields};

pub fn print(entries: &[TranscriptEntry], json: bool) -> io::Result<()> {
    if json {
        return entries.iter().try_for_each(terminal::print_json);
    }
    if entries.is_empty() {
        terminal::note("This session has no transcript.\n");
    }
    entries.iter().try_for_each(|entry| describe(entry).print())
}

fn describe(entry: &TranscriptEntry) -> Fields {
    let marks = [(entry.aborted, " (aborted)"), (entry.unprompted, " (unprompted)")];
    let mark = marks.into_iter().find(|(is_set, _)| *is_set == Some(true)).map_or("", |it| it.1);
    let mut fields = Fields::under(format_args!("{} {}{mark}", time(entry.at), entry.role));
    let history = entry.history.iter().flatten();
    fields.add_each("history", history.map(|it| format!("{}: {}", it.sender, it.body)));
    fields.add_each("sender", &entry.sender);
    fields.add_each("text", entry.text.lines());
    let media = entry.media.iter().flatten();
    fields.add_each("media", media.filter_map(|it| it.url.as_ref().or(it.path.as_ref())));
    fields.add_each("data", &entry.data);
    fields
}
