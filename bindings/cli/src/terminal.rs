//! Writes to the terminal, where users' text must never act as a control sequence.

use std::{
    fmt::{Display, Write as _},
    io::{self, ErrorKind, Write},
};

use serde::Serialize;

use crate::Failure;

/// Characters that move the cursor, begin an escape sequence or reorder what is shown.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with its control characters spelled out.
pub fn escape(text: impl Display) -> String {
    let mut escaped = String::new();
    for character in text.to_string().chars() {
        if is_unsafe(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Spells out what JSON allows raw and a terminal would act on. The value stays the same.
pub fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        // Inside a string, JSON has escaped everything below a space already.
        if character >= ' ' && is_unsafe(character) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Writes text that is already escaped to standard output.
pub fn print(text: impl AsRef<str>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_ref().as_bytes())?;
    stdout.flush()
}

/// Writes a value as one line of JSON.
pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(escape_json(&serde_json::to_string(value)?) + "\n")
}

/// Writes text that is already escaped to standard error, if anything still reads it.
pub fn note(text: impl AsRef<str>) {
    let _ = io::stderr().write_all(text.as_ref().as_bytes());
}

pub fn print_error(problem: impl Display) {
    note(format!("error: {}\n", escape(problem)));
}

pub fn warn(doubt: impl Display) {
    note(format!("warning: {}\n", escape(doubt)));
}

/// A reader that has seen enough, as `head` has, is no error.
pub fn reader_left(failure: &Failure) -> bool {
    failure.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == ErrorKind::BrokenPipe)
}

/// Labelled lines under a heading, with their values escaped.
pub struct Fields(String);

impl Fields {
    pub fn under(heading: impl Display) -> Self {
        Self(escape(heading) + "\n")
    }

    pub fn add(&mut self, label: &str, value: impl Display) {
        let _ = writeln!(self.0, "  {label:<10} {}", escape(value));
    }

    pub fn add_each(&mut self, label: &str, values: impl IntoIterator<Item = impl Display>) {
        values.into_iter().for_each(|value| self.add(label, value));
    }

    pub fn print(self) -> io::Result<()> {
        print(self.0)
    }
}
