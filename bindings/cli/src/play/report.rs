//! What became of one message.

use std::{fmt::Write, io};

use serde::Serialize;
use turnkit::{
    TurnResult,
    types::{ChannelTurnAdmission, ChannelTurnStage, HistoryEntry},
};

use super::Message;
use crate::terminal::Fields;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub id: String,
    #[serde(skip)]
    heading: String,
    pub stages: Vec<ChannelTurnStage>,
    admission: Option<ChannelTurnAdmission>,
    session_key: Option<String>,
    history: Vec<HistoryEntry>,
    pub replies: Vec<String>,
    error: Option<String>,
}

impl Report {
    pub fn new(id: String, message: &Message) -> Self {
        Self {
            heading: format!("[{id}] {}: {}", speaker(message), message.text),
            id,
            stages: Vec::new(),
            admission: None,
            session_key: None,
            history: Vec::new(),
            replies: Vec::new(),
            error: None,
        }
    }

    pub fn finish(&mut self, result: &TurnResult) {
        let history = result.ctx_payload.as_ref().and_then(|ctx| ctx.inbound_history.clone());
        self.admission = Some(result.admission.clone());
        self.session_key.clone_from(&result.route_session_key);
        self.history = history.unwrap_or_default();
        self.error = result.error.as_ref().map(ToString::to_string);
    }

    pub fn print(&self) -> io::Result<()> {
        let stages: Vec<_> = self.stages.iter().map(|stage| stage.as_str()).collect();
        let mut fields = Fields::under(&self.heading);
        fields.add("stages", stages.join(" > "));
        fields.add_each("admission", self.admission.as_ref().map(describe_admission));
        fields.add_each("session", &self.session_key);
        fields.add_each(
            "history",
            self.history.iter().map(|it| format!("{}: {}", it.sender, it.body)),
        );
        fields.add_each("reply", &self.replies);
        fields.add_each("error", &self.error);
        fields.print()
    }
}

/// Who speaks and where, such as `ada (denied) in #general`.
pub fn speaker(message: &Message) -> String {
    let mut speaker = message.sender.clone();
    let marks = [
        (message.bot, "bot"),
        (message.own, "self"),
        (message.denied, "denied"),
        (message.mention == Some(true), "mentioning"),
    ];
    let marks: Vec<_> = marks.into_iter().filter_map(|(on, mark)| on.then_some(mark)).collect();
    if !marks.is_empty() {
        let _ = write!(speaker, " ({})", marks.join(", "));
    }
    if let Some(room) = &message.room {
        let _ = write!(speaker, " in {room}");
    }
    if let Some(thread) = &message.thread {
        let _ = write!(speaker, ", thread {thread}");
    }
    speaker
}

/// An admission with its reason, such as `drop (self)`.
pub fn describe_admission(admission: &ChannelTurnAdmission) -> String {
    let reason = admission.reason().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let kept =
        matches!(admission, ChannelTurnAdmission::Drop(it) if it.record_history == Some(true));
    format!("{}{reason}{}", admission.kind(), if kept { ", kept as history" } else { "" })
}
