//! A message of the terminal channel, and its form in a JSON Lines file.

use serde_json::{Map, Value};

#[derive(Clone)]
pub struct Message {
    pub id: Option<String>,
    pub text: String,
    pub sender: String,
    /// Without one, the message is direct.
    pub room: Option<String>,
    pub thread: Option<String>,
    /// Without it, the text decides.
    pub mention: Option<bool>,
    pub bot: bool,
    pub own: bool,
    pub denied: bool,
}

pub const DEFAULT_SENDER: &str = "you";

pub const FIELDS: &str = "text, sender, room, thread, mention, bot, self, denied and id";

impl Message {
    /// An empty direct message.
    pub fn from_sender(sender: String) -> Self {
        Self {
            id: None,
            text: String::new(),
            sender,
            room: None,
            thread: None,
            mention: None,
            bot: false,
            own: false,
            denied: false,
        }
    }

    pub fn mentions_bot(&self) -> bool {
        let is_boundary = |it: char| !it.is_alphanumeric() && !matches!(it, '@' | '_' | '-');
        self.mention.unwrap_or_else(|| {
            self.text.split(is_boundary).any(|word| word.eq_ignore_ascii_case("@bot"))
        })
    }

    /// Reads one line, and gives the names of its unknown fields too.
    ///
    /// An error names the field and never quotes a value.
    pub fn parse(line: &str) -> Result<(Self, Vec<String>), String> {
        let Value::Object(object) = serde_json::from_str(line).map_err(syntax)? else {
            return Err(r#"expected one object a line, such as {"text": "hello"}"#.to_owned());
        };
        let mut object = Object(object);
        let text = match object.take("text") {
            Some(Value::String(text)) => text,
            Some(_) => return Err("`text` must be a string".to_owned()),
            None => return Err("`text` is missing".to_owned()),
        };
        let message = Self {
            id: object.name("id")?,
            text,
            sender: object.name("sender")?.unwrap_or_else(|| DEFAULT_SENDER.to_owned()),
            room: object.name("room")?,
            thread: object.name("thread")?,
            mention: object.flag("mention")?,
            bot: object.flag("bot")? == Some(true),
            own: object.flag("self")? == Some(true),
            denied: object.flag("denied")? == Some(true),
        };
        Ok((message, object.0.into_iter().map(|(field, _)| field).collect()))
    }
}

/// serde counts lines within the one that it was given, which would mislead.
fn syntax(error: serde_json::Error) -> String {
    let message = error.to_string();
    let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
    format!("not one JSON object: {problem} at column {}", error.column())
}

fn is_exact_integer(number: f64) -> bool {
    number.fract() == 0.0 && number.abs() < 2f64.powi(53)
}

struct Object(Map<String, Value>);

impl Object {
    fn take(&mut self, field: &str) -> Option<Value> {
        self.0.remove(field).filter(|value| !value.is_null())
    }

    fn name(&mut self, field: &str) -> Result<Option<String>, String> {
        match self.take(field) {
            None => Ok(None),
            Some(Value::String(name)) if !name.trim().is_empty() => Ok(Some(name)),
            Some(Value::Number(number)) if !number.is_f64() => Ok(Some(number.to_string())),
            // Data frames write the ids of a column with gaps as `12.0`.
            Some(Value::Number(number)) if number.as_f64().is_some_and(is_exact_integer) => {
                Ok(number.as_f64().map(|id| id.to_string()))
            }
            Some(_) => Err(format!("`{field}` must be a string that is not blank, or an integer")),
        }
    }

    fn flag(&mut self, field: &str) -> Result<Option<bool>, String> {
        let problem = || format!("`{field}` must be true or false");
        self.take(field).map(|value| value.as_bool().ok_or_else(problem)).transpose()
    }
}
