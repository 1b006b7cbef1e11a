//! Registers a connection: capabilities, SASL and the nick. It does no I/O.

use base64::{Engine, engine::general_purpose::STANDARD};
use irc_proto::{CapSubCommand, Command, Response};

use crate::settings::{Sasl, Settings};

/// `batch` and `server-time` make a server mark the old messages that it replays on a join.
const CAPABILITIES: [&str; 4] = ["account-tag", "batch", "message-tags", "server-time"];
const SASL_PIECE_BYTES: usize = 400;
const NO_SASL: &str = "the server offers no SASL login just now; without a password none is tried";

pub(crate) struct Login<'a> {
    settings: &'a Settings,
    offered: Vec<String>,
    is_logged_in: bool,
    /// Whether the server passes on tags, such as the one for typing.
    pub has_tags: bool,
    pub is_done: bool,
}

impl<'a> Login<'a> {
    /// Also gives the first lines to send.
    pub fn start(settings: &'a Settings) -> (Self, Vec<String>) {
        let mut lines = vec!["CAP LS 302".to_owned()];
        lines.extend(settings.server_password.iter().map(|it| format!("PASS :{it}")));
        lines.extend([format!("NICK {}", settings.nick), "USER turnkit 0 * :turnkit".to_owned()]);
        let (is_logged_in, has_tags, is_done) = (false, false, false);
        (Self { settings, offered: Vec::new(), is_logged_in, has_tags, is_done }, lines)
    }

    /// Gives the lines that answer `command`, or why the login has failed.
    pub fn handle(&mut self, command: &Command) -> Result<Vec<String>, String> {
        use Response::*;
        let (nick, sasl) = (&self.settings.nick, self.settings.sasl.as_ref());
        let line = match command {
            Command::CAP(_, CapSubCommand::LS, Some(list), more) => {
                let names = more.as_ref().unwrap_or(list).split(' ');
                self.offered.extend(names.filter_map(|it| it.split('=').next()).map(str::to_owned));
                // With a further argument, the first is the `*` that announces another line.
                if more.is_some() {
                    return Ok(Vec::new());
                }
                self.request_capabilities()?
            }
            Command::CAP(_, CapSubCommand::ACK, Some(list), _) => {
                self.has_tags = list.split(' ').any(|it| it == "message-tags");
                if sasl.is_some() { "AUTHENTICATE PLAIN" } else { "CAP END" }.to_owned()
            }
            Command::CAP(_, CapSubCommand::NAK, ..) => "CAP END".to_owned(),
            Command::AUTHENTICATE(_) => return Ok(sasl.map(credentials).unwrap_or_default()),
            Command::Response(RPL_SASLSUCCESS, _) => {
                self.is_logged_in = true;
                "CAP END".to_owned()
            }
            Command::Response(ERR_SASLFAIL | ERR_SASLTOOLONG | ERR_NICKLOCKED, _) => {
                return Err("the SASL login was refused; check the account and its password".into());
            }
            Command::Response(RPL_WELCOME, _) if sasl.is_some() && !self.is_logged_in => {
                return Err(NO_SASL.to_owned());
            }
            Command::Response(ERR_NICKNAMEINUSE | ERR_NICKCOLLISION | ERR_UNAVAILRESOURCE, _) => {
                return Err(format!("the nick {nick} is in use; choose another"));
            }
            Command::Response(ERR_ERRONEOUSNICKNAME, _) => {
                return Err(format!("the server does not allow the nick {nick}; choose another"));
            }
            Command::Response(ERR_PASSWDMISMATCH, _) => {
                return Err("the server password is wrong or missing".to_owned());
            }
            _ => {
                self.is_done |= matches!(command, Command::Response(RPL_ENDOFMOTD | ERR_NOMOTD, _));
                return Ok(Vec::new());
            }
        };
        Ok(vec![line])
    }

    fn request_capabilities(&self) -> Result<String, String> {
        let is_offered = |name: &&str| self.offered.iter().any(|it| it == name);
        let mut wanted = Vec::from_iter(CAPABILITIES.into_iter().filter(is_offered));
        if self.settings.sasl.is_some() {
            wanted.push(Some("sasl").filter(is_offered).ok_or(NO_SASL)?);
        }
        Ok(match wanted[..] {
            [] => "CAP END".to_owned(),
            _ => format!("CAP REQ :{}", wanted.join(" ")),
        })
    }
}

/// SASL PLAIN, in pieces. One that is not full, if need be an empty one, marks the end.
fn credentials(Sasl { account, password }: &Sasl) -> Vec<String> {
    let encoded = STANDARD.encode(format!("\0{account}\0{password}"));
    let piece = |start: usize| match &encoded[start..encoded.len().min(start + SASL_PIECE_BYTES)] {
        "" => "AUTHENTICATE +".to_owned(),
        piece => format!("AUTHENTICATE {piece}"),
    };
    (0..=encoded.len()).step_by(SASL_PIECE_BYTES).map(piece).collect()
}

#[cfg(test)]
mod tests {
    use irc_proto::Message;

    use super::*;

    #[test]
    fn capabilities_may_span_lines_and_credentials_may_fill_a_piece() {
        let mut settings = Settings::new("irc.test".to_owned(), "bot".to_owned());
        settings.sasl = Some(Sasl { account: "bot".to_owned(), password: "p".repeat(295) });
        let (mut login, _) = Login::start(&settings);
        let mut hear = |line: &str| login.handle(&Message::from(line).command).unwrap();
        assert!(hear(":irc.test CAP * LS * :batch sasl=PLAIN,EXTERNAL").is_empty());
        assert_eq!(
            hear(":irc.test CAP * LS :other account-tag"),
            ["CAP REQ :account-tag batch sasl"]
        );
        let pieces = hear("AUTHENTICATE +");
        assert_eq!((pieces[0].len(), &*pieces[1]), ("AUTHENTICATE ".len() + 400, "AUTHENTICATE +"));
    }
}
