//! What the platform and a gateway say to each other, as lines of JSON on the gateway's pipes.

use std::io::{self, BufRead, BufReader, Read, Write};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The agent answers each event with this many final replies.
pub const REPLIES: usize = 2;

/// What the text of a draft ends with.
pub const DRAFT_MARK: char = '…';

/// The `number`th event of a lane.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub lane: usize,
    pub number: usize,
}

impl Message {
    pub fn key(self) -> String {
        format!("{}.{}", self.lane, self.number)
    }
}

#[derive(Serialize, Deserialize)]
pub enum ToGateway {
    Event(Message),
    /// Whether the send with this id is on the platform.
    Answer {
        request: u64,
        is_posted: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub enum ToPlatform {
    Ack(Message),
    Send {
        request: u64,
        id: String,
        lane: usize,
        text: String,
    },
    Find {
        request: u64,
        id: String,
    },
    /// A message's id is that of its send. Without `text` it is removed.
    Change {
        request: u64,
        id: String,
        text: Option<String>,
    },
}

/// One write, so that a kill never leaves half a line.
pub fn write(mut pipe: impl Write, message: &impl Serialize) -> io::Result<()> {
    pipe.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

pub fn read<T: DeserializeOwned>(pipe: impl Read) -> impl Iterator<Item = T> {
    BufReader::new(pipe).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
}
