//! `turnkit chat`

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use super::{Message, Options, Player, lines::Lines, message::DEFAULT_SENDER, report::speaker};
use crate::{Outcome, terminal};

const COMMANDS: &str = "In the chat:
  /sender NAME        Write as someone else
  /room NAME          Write in a group, where the bot answers only a mention
  /direct, /group     Write directly to the bot, or in the last room
  /thread [ID]        Enter a thread, or leave it
  /mention [on|off]   Mention the bot in every message; otherwise write @bot
  /bot [on|off]       Be another bot
  /self [on|off]      Be the bot itself
  /denied [on|off]    Be a sender who is not allowed
  /help, /quit        Show this, or leave
  //text              Send a message that starts with a slash";

/// Chats with the real kernel, and shows each message's stages, admission and reason.
#[derive(clap::Args)]
#[command(after_help = COMMANDS)]
pub struct Args {
    /// Who writes first.
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SENDER)]
    sender: String,
    /// Begin in this group, and not in a direct conversation.
    #[arg(long, value_name = "NAME")]
    room: Option<String>,
    /// Show each answer as it grows, on standard error. At a terminal this is the default.
    #[arg(long)]
    stream: bool,
    #[command(flatten)]
    options: Options,
}

pub async fn run(args: Args) -> Outcome {
    let last_room = args.room.clone().unwrap_or_else(|| "#general".to_owned());
    let next = Message { room: args.room, ..Message::from_sender(args.sender) };
    let is_watched = io::stdin().is_terminal() && io::stderr().is_terminal() && !args.options.json;
    let mut player = Player::new(args.options, args.stream || is_watched);
    let outcome = chat(&mut player, ChatState { next, last_room }).await;
    player.runtime.close().await;
    outcome
}

async fn chat(player: &mut Player, mut state: ChatState) -> Outcome {
    let is_interactive = io::stdin().is_terminal();
    if is_interactive {
        terminal::note("Write a message, or /help.\n");
    }
    let mut lines = Lines::new(io::stdin().lock());
    loop {
        if is_interactive {
            terminal::note(format!("{}> ", terminal::escape(speaker(&state.next))));
        }
        let Some(line) = lines.read()? else { break };
        match line.text.map_err(str::to_owned).and_then(|text| state.take(&text)) {
            Ok(Action::Send(message)) => player.play(message).await?,
            Ok(Action::Help) => terminal::note(format!("{COMMANDS}\n")),
            Ok(Action::Quit) => break,
            Ok(Action::Nothing) => {}
            Err(problem) => terminal::print_error(problem),
        }
    }
    Ok(ExitCode::from(u8::from(player.any_failed)))
}

/// Who the user is at the moment, and where.
struct ChatState {
    next: Message,
    last_room: String,
}

enum Action {
    Send(Message),
    Help,
    Quit,
    Nothing,
}

impl ChatState {
    fn take(&mut self, line: &str) -> Result<Action, String> {
        match line.strip_prefix('/') {
            Some(command) if !command.starts_with('/') => self.run_command(command),
            _ if line.trim().is_empty() => Ok(Action::Nothing),
            unslashed => {
                let text = unslashed.unwrap_or(line).to_owned();
                Ok(Action::Send(Message { text, ..self.next.clone() }))
            }
        }
    }

    fn run_command(&mut self, command: &str) -> Result<Action, String> {
        let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        let argument = Some(argument.trim().to_owned()).filter(|it| !it.is_empty());
        let switch = |current: bool| match argument.as_deref() {
            None => Ok(!current),
            Some("on") => Ok(true),
            Some("off") => Ok(false),
            Some(_) => Err(format!("/{name} takes `on`, `off` or nothing")),
        };
        let next = &mut self.next;
        match name {
            "sender" => {
                next.sender = argument.ok_or("/sender needs a name")?;
                // These describe a sender, and this is another one.
                (next.bot, next.own, next.denied) = (false, false, false);
            }
            "room" | "group" => {
                if let Some(room) = argument {
                    self.last_room = room;
                }
                (next.room, next.thread) = (Some(self.last_room.clone()), None);
            }
            "direct" => (next.room, next.thread) = (None, None),
            "thread" => next.thread = argument,
            "mention" => next.mention = switch(next.mention.is_some())?.then_some(true),
            "bot" => next.bot = switch(next.bot)?,
            "self" => next.own = switch(next.own)?,
            "denied" => next.denied = switch(next.denied)?,
            "help" => return Ok(Action::Help),
            "quit" | "exit" => return Ok(Action::Quit),
            _ => return Err(format!("there is no command /{name:.40}; /help lists them")),
        }
        Ok(Action::Nothing)
    }
}
