//! What someone said, as the inbox stores it.

use irc_proto::{Command as IrcCommand, Message, message::Tag};
use serde::{Deserialize, Serialize};
use turnkit_channel::Command;
use uuid::Uuid;

use crate::names::{CaseMapping, Names};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Incoming {
    /// The server's `msgid`. Without one, a random id, since such a server repeats nothing.
    pub id: String,
    pub nick: String,
    /// The account that the server says the sender is logged in to.
    pub account: Option<String>,
    pub is_bot: bool,
    /// Where a reply goes: the sender's nick, a channel, or a part of one such as `@#room`.
    pub reply_to: String,
    /// `None` in a direct chat.
    pub channel: Option<String>,
    /// Without its formatting.
    pub text: String,
    pub own_nick: String,
    pub case: CaseMapping,
}

impl Incoming {
    /// `None` for anything but a person's new message to the bot or a channel.
    pub fn new(message: &Message, own_nick: &str, names: &Names) -> Option<Self> {
        let IrcCommand::PRIVMSG(target, text) = &message.command else { return None };
        let nick = message.source_nickname()?;
        let tag = |name: &str| message.tags.iter().flatten().find(|Tag(key, _)| key == name);
        let value = |name| tag(name)?.1.clone().filter(|it| !it.is_empty());
        let channel = names.channel(target);
        // A batch replays history, and other targets are broadcasts.
        if tag("batch").is_some() || (channel.is_none() && !names.case.same(target, own_nick)) {
            return None;
        }
        let text = match text.strip_prefix('\x01') {
            Some(request) => format!("* {nick} {}", request.strip_prefix("ACTION ")?),
            None => text.clone(),
        };
        Some(Self {
            id: value("msgid").unwrap_or_else(|| Uuid::new_v4().to_string()),
            nick: nick.to_owned(),
            account: value("account"),
            is_bot: tag("bot").is_some(),
            reply_to: if channel.is_some() { target } else { nick }.to_owned(),
            channel: channel.map(str::to_owned),
            text: Some(without_formatting(&text)).filter(|it| !it.trim().is_empty())?,
            own_nick: own_nick.to_owned(),
            case: names.case,
        })
    }

    pub fn lane(&self) -> String {
        self.case.fold(&self.reply_to)
    }

    pub fn mentions_us(&self) -> bool {
        self.text.split(|it| !is_in_nick(it)).any(|word| self.case.same(word, &self.own_nick))
    }

    pub fn command(&self) -> Option<Command> {
        let text = self.text.trim_start().trim_start_matches('@');
        let (word, rest) = text.split_at(text.find(|it| !is_in_nick(it)).unwrap_or(0));
        if self.case.same(word, &self.own_nick) {
            return Command::parse(rest.trim_start_matches([':', ',']));
        }
        Command::parse(&self.text).filter(|_| self.channel.is_none())
    }
}

fn is_in_nick(it: char) -> bool {
    it.is_ascii_alphanumeric() || r"-_[]\`^{}|".contains(it)
}

/// Removes the codes for bold, colour and the like. The digits of a colour go with its code.
fn without_formatting(mut text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some(at) = text.find(|it: char| it.is_ascii_control() && it != '\t') {
        plain.push_str(&text[..at]);
        let rest = &text[at + 1..];
        text = match text.as_bytes()[at] {
            0x03 => after_colours(rest, 2, u8::is_ascii_digit),
            0x04 => after_colours(rest, 6, u8::is_ascii_hexdigit),
            _ => rest,
        };
    }
    plain + text
}

/// Skips a foreground colour and, after a comma, a background colour.
fn after_colours(text: &str, most_digits: usize, is_digit: fn(&u8) -> bool) -> &str {
    let digits = |text: &str| text.bytes().take(most_digits).take_while(is_digit).count();
    let rest = &text[digits(text)..];
    match rest.strip_prefix(',') {
        Some(back) if digits(text) > 0 && digits(back) > 0 => &back[digits(back)..],
        _ => rest,
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn hear(line: &str) -> Option<Incoming> {
        Incoming::new(&line.into(), "Bot", &Names::default())
    }

    fn in_room(text: &str) -> Incoming {
        hear(&format!(":ada!a@h PRIVMSG #room :{text}")).unwrap()
    }

    #[test]
    fn formatting_hides_no_mention_and_makes_none() {
        for text in ["\x02bot\x02: hi", "\x0304,12bot\x03 hi", "\x04ff0000BOT", "b\x1do\x1dt?"] {
            assert!(in_room(text).mentions_us(), "{text:?}");
        }
        for text in ["a robot", "bot_2", "ro\x02bot", "\x03123bot"] {
            assert!(!in_room(text).mentions_us(), "{text:?}");
        }
        assert_eq!(in_room("\x034,x \x03,5 \x0f1").text, ",x ,5 1");
    }

    #[test]
    fn in_a_channel_a_command_needs_the_nick_in_front() {
        assert_eq!(in_room("BOT: !stop").command(), Some(Command::Stop));
        assert_eq!(in_room("@bot /new").command(), Some(Command::New));
        assert_eq!([in_room("!stop").command(), in_room("other: !stop").command()], [None, None]);
        assert_eq!(hear(":ada!a@h PRIVMSG bot :!stop").unwrap().command(), Some(Command::Stop));
    }

    #[test]
    fn only_new_messages_of_people_count() {
        assert_eq!(in_room("\x01ACTION waves\x01").text, "* ada waves");
        for line in [
            ":ada!a@h PRIVMSG bot :\x01VERSION\x01",
            ":ada!a@h NOTICE bot :hello",
            ":ada!a@h PRIVMSG $*.test :hello",
            ":ada!a@h PRIVMSG bot :\x02 ",
            ":irc.test PRIVMSG bot :hello",
            "@batch=1 :ada!a@h PRIVMSG #room :bot: hello",
        ] {
            assert!(hear(line).is_none(), "{line:?}");
        }
    }
}
