use std::io::IsTerminal;

use tokio::io::{self, AsyncBufReadExt, BufReader, Lines, Stdin};
use turnkit::{CancellationToken, HookResult};

use crate::adapter::{Client, Message};

/// Stands in for a platform's client. A line is a direct message; `#room text` is one in a group.
#[derive(Clone, Default)]
pub struct Terminal(CancellationToken);

pub struct Messages(Lines<BufReader<Stdin>>, Terminal);

impl Terminal {
    pub fn listen(&self) -> Messages {
        if std::io::stdin().is_terminal() {
            println!(r##"Try "hello", "#ops some chatter" and "#ops @bot hello". Ctrl-D ends."##);
        }
        Messages(BufReader::new(io::stdin()).lines(), self.clone())
    }

    pub fn close(&self) {
        self.0.cancel();
    }

    /// Resolves once nobody listens any more, as at the end of the input.
    pub async fn ended(&self) {
        self.0.cancelled().await;
    }
}

impl Client for Terminal {
    async fn deliver(self, to: String, text: String) -> HookResult {
        // A terminal would obey the control characters in a reply.
        let is_control = |it: char| it.is_control() && it != '\n';
        let line = format!("bot to {to}: {text}").replace(is_control, "\u{fffd}");
        println!("{line}");
        Ok(())
    }
}

impl Messages {
    pub async fn next(&mut self) -> io::Result<Option<Message>> {
        loop {
            let line = tokio::select! {
                line = self.0.next_line() => line?,
                () = self.1.ended() => None,
            };
            match line {
                Some(line) if line.trim().is_empty() => {}
                line => return Ok(line.as_deref().map(parse)),
            }
        }
    }
}

impl Drop for Messages {
    fn drop(&mut self) {
        self.1.close();
    }
}

fn parse(line: &str) -> Message {
    let in_room = line.split_once(' ').filter(|_| line.starts_with('#'));
    Message {
        id: uuid::Uuid::new_v4().to_string(),
        from: "you".to_owned(),
        room: in_room.map(|(room, _)| room.to_owned()),
        text: in_room.map_or(line, |(_, text)| text).to_owned(),
    }
}
