//! The server settings of a session. They are set by a statement, since PgBouncer refuses the
//! `options` startup parameter.

use tokio_postgres::{Client, types::Type};

/// A frozen replica must not keep its row locks. And every query has an index, which the planner
/// would pass over for good if it first met the table while that was small.
const DEFAULTS: [(&str, &str); 3] =
    [("idle_in_transaction_session_timeout", "8s"), ("enable_seqscan", "off"), ("jit", "off")];

/// The server takes these only while a session starts.
const ONLY_AT_STARTUP: [&str; 6] = [
    "ignore_system_indexes",
    "jit_debugging_support",
    "jit_profiling_support",
    "log_connections",
    "log_disconnections",
    "post_auth_delay",
];

pub(super) struct Settings {
    /// Names and values. Of two with one name, the later counts.
    pairs: Vec<(String, String)>,
    /// The words of `options` that no statement can replace, such as a proxy's `endpoint=NAME`.
    startup: Vec<String>,
}

impl Settings {
    /// Reads libpq's `options`, where a setting is `-c NAME=VALUE` or `--NAME=VALUE`.
    pub(super) fn parse(options: &str) -> Self {
        let mut pairs = DEFAULTS.map(|(name, value)| (name.to_owned(), value.to_owned())).to_vec();
        let mut startup = Vec::new();
        let mut words = split_words(options).into_iter();
        while let Some(mut word) = words.next() {
            if word == "-c" {
                word.extend(words.next());
            }
            let setting = word.strip_prefix("-c").or_else(|| word.strip_prefix("--"));
            let pair = setting.and_then(|setting| setting.split_once('='));
            match pair.map(|(name, value)| (name.replace('-', "_").to_ascii_lowercase(), value)) {
                Some((name, value)) if !ONLY_AT_STARTUP.contains(&name.as_str()) => {
                    pairs.push((name, value.to_owned()));
                }
                _ => startup.push(word.replace('\\', r"\\").replace(' ', r"\ ")),
            }
        }
        Self { pairs, startup }
    }

    /// What is left for the `options` startup parameter.
    pub(super) fn startup_options(&self) -> Option<String> {
        (!self.startup.is_empty()).then(|| self.startup.join(" "))
    }

    pub(super) async fn apply(&self, client: &Client) -> Result<(), tokio_postgres::Error> {
        let (names, values): (Vec<&str>, Vec<&str>) =
            self.pairs.iter().map(|(name, value)| (name.as_str(), value.as_str())).unzip();
        let sql = "SELECT set_config(name, value, false) FROM unnest($1, $2) AS pair (name, value)";
        client.query_typed(sql, &[(&names, Type::TEXT_ARRAY), (&values, Type::TEXT_ARRAY)]).await?;
        Ok(())
    }
}

/// Splits at white space, unless a backslash comes before it.
fn split_words(options: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut characters = options.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            _ if character.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_no_statement_can_set_is_sent_at_startup() {
        let settings = Settings::parse(
            r" -c search_path=a,\ b  -cjit=on --work-mem=8MB endpoint=e\ 1 -c log_connections=on",
        );
        let own = settings.pairs[DEFAULTS.len()..].iter();
        let own: Vec<_> = own.map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(own, ["search_path=a, b", "jit=on", "work_mem=8MB"]);
        assert_eq!(settings.startup_options().unwrap(), r"endpoint=e\ 1 -clog_connections=on");
        assert_eq!(Settings::parse("-c jit=on").startup_options(), None);
    }
}
