//! One connection to the server: it passes on what people say, and has each of its own lines confirmed.

use std::time::Duration;

use irc_proto::{Command, Message, Response};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, timeout, timeout_at},
};
use turnkit::HookResult;

use crate::{
    incoming::Incoming,
    lines::LineStream,
    login::Login,
    names::Names,
    pacer::Pacer,
    sender::{Failure, Request},
    settings::Settings,
};

const LOGIN_TIMEOUT: Duration = Duration::from_secs(60);
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(60);
/// After so much silence the server is asked whether it is still there.
const QUIET_TIME: Duration = Duration::from_secs(60);
const QUIT_TIMEOUT: Duration = Duration::from_secs(5);
/// With their keys, so many names fit a line.
const CHANNELS_PER_JOIN: usize = 3;

pub(crate) struct Connection {
    lines: LineStream,
    names: Names,
    nick: String,
    has_tags: bool,
    pacer: Pacer,
    pings: u64,
    incoming: mpsc::Sender<Incoming>,
}

impl Connection {
    /// Connects and logs in. From then on, what people say goes to `incoming`.
    pub async fn open(settings: &Settings, incoming: mpsc::Sender<Incoming>) -> HookResult<Self> {
        let failure = match timeout(LOGIN_TIMEOUT, Self::log_in(settings, incoming)).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the server did not answer in time".to_owned(),
        };
        Err(format!("cannot connect to {}:{}: {failure}", settings.host, settings.port()).into())
    }

    async fn log_in(settings: &Settings, incoming: mpsc::Sender<Incoming>) -> HookResult<Self> {
        let mut connection = Self {
            lines: LineStream::connect(settings).await?,
            names: Names::default(),
            nick: settings.nick.clone(),
            has_tags: false,
            pacer: Pacer::new(settings.line_interval, Instant::now()),
            pings: 0,
            incoming,
        };
        let (mut login, mut lines) = Login::start(settings);
        while !login.is_done {
            for line in lines {
                connection.lines.write(&line).await?;
            }
            let message = connection.lines.read().await?;
            lines = login.handle(&message.command)?;
            connection.handle(message).await?;
        }
        connection.has_tags = login.has_tags;
        Ok(connection)
    }

    /// Joins the channels, and gives a sentence for each refusal.
    pub async fn join(&mut self, channels: &[String]) -> HookResult<Vec<String>> {
        // Keys go by position, so the channels that have one come first.
        let mut channels =
            Vec::from_iter(channels.iter().map(|it| it.split_once(' ').unwrap_or((it, ""))));
        channels.sort_by_key(|(_, key)| key.is_empty());
        let mut refusals = Vec::new();
        for some in channels.chunks(CHANNELS_PER_JOIN) {
            let (names, keys): (Vec<_>, Vec<_>) = some.iter().copied().unzip();
            let line = format!("JOIN {} {}", names.join(","), keys.join(","));
            // Servers count a join as more than a line.
            self.pacer.reserve(Instant::now());
            let refused = self.exchange(line.trim_end_matches([' ', ',']), &names).await?;
            refusals.extend(refused.iter().map(|it| format!("cannot join a channel: {it}")));
        }
        Ok(refusals)
    }

    /// Carries out requests, one at a time, until the connection is lost.
    pub async fn serve(&mut self, requests: &mut mpsc::Receiver<Request>) -> HookResult {
        loop {
            tokio::select! {
                message = self.lines.read() => self.handle(message?).await?,
                Some(request) = requests.recv() => self.carry_out(request).await?,
                () = sleep(QUIET_TIME) => drop(self.confirm(&[]).await?),
            }
        }
    }

    /// Says goodbye, and waits until the server has read everything before that.
    pub async fn close(mut self) {
        let quit = async {
            if self.lines.write("QUIT").await.is_ok() {
                while self.lines.read().await.is_ok() {}
            }
        };
        _ = timeout(QUIT_TIMEOUT, quit).await;
    }

    async fn carry_out(&mut self, request: Request) -> HookResult {
        match request {
            Request::Say { outcome, .. } if outcome.is_closed() => {}
            Request::Say { to, text, outcome } => {
                let subjects = [&to, self.names.channel(&to).unwrap_or(&to)];
                let refusals = self.exchange(&format!("PRIVMSG {to} :{text}"), &subjects).await?;
                let refusal = refusals.into_iter().next();
                _ = outcome.send(refusal.map_or(Ok(()), |it| Err(Failure::Refused(it))));
            }
            // Typing never makes a reply wait.
            Request::Typing { to } if self.has_tags && self.pacer.is_idle(Instant::now()) => {
                self.exchange(&format!("@+typing=active TAGMSG {to}"), &[]).await?;
            }
            Request::Typing { .. } => {}
        }
        Ok(())
    }

    /// Sends a line when its turn has come, and gives the server's objections to it.
    async fn exchange(&mut self, line: &str, subjects: &[&str]) -> HookResult<Vec<Refusal>> {
        let turn = self.pacer.reserve(Instant::now());
        while Instant::now() < turn {
            if let Ok(message) = timeout_at(turn, self.lines.read()).await {
                self.handle(message?).await?;
            }
        }
        self.lines.write(line).await?;
        self.confirm(subjects).await
    }

    /// IRC acknowledges nothing. But a server answers in order, so whatever it has against the last
    /// line comes before the answer to a `PING`.
    async fn confirm(&mut self, subjects: &[&str]) -> HookResult<Vec<Refusal>> {
        self.pings += 1;
        let token = format!("turnkit{}", self.pings);
        self.lines.write(&format!("PING {token}")).await?;
        let (deadline, mut refusals) = (Instant::now() + CONFIRM_TIMEOUT, Vec::new());
        loop {
            let read = timeout_at(deadline, self.lines.read()).await;
            let message = read.map_err(|_| "the server stopped answering")??;
            if let Command::PONG(first, last) = &message.command
                && *last.as_ref().unwrap_or(first) == token
            {
                return Ok(refusals);
            }
            let is_subject = |name: &str| subjects.iter().any(|it| self.names.case.same(it, name));
            let is_ours = |it: &Refusal| it.subject.as_deref().is_none_or(is_subject);
            refusals.extend(Refusal::of(&message.command).filter(is_ours));
            self.handle(message).await?;
        }
    }

    async fn handle(&mut self, message: Message) -> HookResult {
        let is_us = |nick: &str| self.names.case.same(nick, &self.nick);
        match &message.command {
            Command::PING(token, _) => self.lines.write(&format!("PONG :{token}")).await?,
            Command::ERROR(reason) => return Err(format!("the server said {reason:?}").into()),
            Command::Response(Response::RPL_WELCOME, args) if !args.is_empty() => {
                self.nick.clone_from(&args[0]);
            }
            Command::Response(Response::RPL_ISUPPORT, tokens) => {
                tokens.iter().for_each(|token| self.names.learn(token));
            }
            Command::NICK(nick) if message.source_nickname().is_some_and(is_us) => {
                self.nick.clone_from(nick);
            }
            Command::KICK(channel, nick, _) if is_us(nick) => {
                tracing::warn!(?channel, "the bot was kicked, and stays out until it reconnects");
            }
            _ => {
                if let Some(incoming) = Incoming::new(&message, &self.nick, &self.names) {
                    self.incoming.send(incoming).await.map_err(|_| "the plugin has stopped")?;
                }
            }
        }
        Ok(())
    }
}

/// An error reply of the server.
#[derive(Debug)]
pub(crate) struct Refusal {
    code: String,
    /// The nick or channel that it is about.
    subject: Option<String>,
}

impl Refusal {
    fn of(command: &Command) -> Option<Self> {
        let (code, args) = match command {
            Command::Response(response, args) => (*response as u16, args),
            Command::Raw(name, args) if name == "FAIL" => {
                return Some(Self { code: args.get(1)?.clone(), subject: None });
            }
            Command::Raw(name, args) => (name.parse().ok()?, args),
            _ => return None,
        };
        // Between the bot's own nick and the reason, which may quote the line and so is left out.
        let subject = args.get(1).filter(|_| args.len() > 2).cloned();
        let is_error = matches!(code, 263 | 400..=599 | 707 | 716 | 926 | 936);
        is_error.then(|| Self { code: code.to_string(), subject })
    }

    /// Whether the server only asks the bot to slow down.
    pub fn may_pass(&self) -> bool {
        matches!(&*self.code, "263" | "439" | "707")
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let meaning = match &*self.code {
            "401" => " (no such nick)",
            "403" => " (no such channel)",
            "404" => " (the bot may not speak there)",
            "471" => " (it is full)",
            "473" => " (it needs an invitation)",
            "474" => " (the bot is banned)",
            "475" => " (it needs the right key)",
            "477" => " (it needs a login)",
            _ => "",
        };
        write!(f, "the server answered {}{meaning}", self.code.escape_debug())?;
        self.subject.iter().try_for_each(|subject| write!(f, " for {subject:?}"))
    }
}
