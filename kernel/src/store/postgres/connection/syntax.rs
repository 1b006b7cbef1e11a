//! Splits a connection string into its options, in either of libpq's two forms.
//!
//! A password that is not quoted or encoded spills into what follows it, so no error here shows a
//! value, or a name that could be a piece of a password.

use percent_encoding::percent_decode_str;

use crate::{
    error::{Error, Result},
    store::location::POSTGRES_OPTIONS,
};

/// Names and values, in the order written. A password need not be UTF-8.
pub(super) type Pairs = Vec<(&'static str, Vec<u8>)>;

pub(super) fn parse(location: &str) -> Result<Pairs> {
    match location.split_once("://") {
        Some(("postgres" | "postgresql", rest)) => parse_url(rest),
        _ => parse_keywords(location),
    }
}

pub(super) fn known_option(word: &str) -> Option<&'static str> {
    POSTGRES_OPTIONS.iter().map(|(name, _)| *name).find(|name| *name == word)
}

pub(super) fn is_secret(name: &str) -> bool {
    ["password", "_secret", "_key"].iter().any(|end| name.ends_with(end))
}

fn parse_keywords(text: &str) -> Result<Pairs> {
    let mut pairs = Pairs::new();
    let mut may_spill = false;
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let end = rest.find(|it: char| it == '=' || it.is_ascii_whitespace());
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        let after = after.trim_ascii_start().strip_prefix('=');
        let (Some(name), Some(after)) = (known_option(word), after) else {
            let shown = (after.is_some() && !may_spill).then_some(word);
            return Err(bad_option(shown, &pairs, "put a value with spaces in single quotes"));
        };
        let after = after.trim_ascii_start();
        let (value, after_value) = read_value(after).ok_or_else(|| {
            Error::invalid("store", format_args!("{name} lacks its closing quote"))
        })?;
        may_spill = is_secret(name);
        pairs.push((name, value.into_bytes()));
        rest = after_value.trim_ascii_start();
    }
    Ok(pairs)
}

/// Gives the value at the start of `text`, and what follows it. A backslash escapes one character.
fn read_value(text: &str) -> Option<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let mut characters = quoted.unwrap_or(text).chars();
    let mut value = String::new();
    while let Some(character) = characters.next() {
        let ends =
            if quoted.is_some() { character == '\'' } else { character.is_ascii_whitespace() };
        match character {
            _ if ends => return Some((value, characters.as_str())),
            '\\' => value.extend(characters.next()),
            _ => value.push(character),
        }
    }
    quoted.is_none().then_some((value, ""))
}

fn parse_url(url: &str) -> Result<Pairs> {
    let (credentials, rest) = split_credentials(url);
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, dbname) = address.split_once('/').unwrap_or((address, ""));
    // A piece of the password would be taken for the host or the database, and be shown as that.
    if servers.contains('@') || dbname.contains('@') && url.contains(':') {
        return Err(malformed("percent-encode each @ and / in the user, password and database"));
    }
    let servers = servers.split(',').map(split_server).collect::<Option<Vec<_>>>();
    let servers = servers.ok_or_else(|| malformed("host has a stray or unclosed bracket"))?;
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.into_iter().unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let parts = [
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", dbname),
    ];
    let present = parts.into_iter().filter(|(_, value)| !value.is_empty());
    let mut pairs: Pairs = present.map(|(name, value)| (name, decode(value))).collect();
    pairs.extend(parse_query(query)?);
    Ok(pairs)
}

/// The credentials end at an `@` before the first `/`, unless that `@` is in an option's value.
fn split_credentials(url: &str) -> (&str, &str) {
    let has_option = |text: &str| {
        let first = text.split_once('?').and_then(|(_, query)| query.split_once('='));
        first.is_some_and(|(word, _)| known_option(word).is_some())
    };
    let split = url.split_once('@');
    split.filter(|(before, _)| !before.contains('/') && !has_option(before)).unwrap_or(("", url))
}

/// `HOST:PORT` or `[IPV6]:PORT`, where either part may be left out.
fn split_server(server: &str) -> Option<(&str, &str)> {
    let Some(bracketed) = server.strip_prefix('[') else {
        return Some(server.split_once(':').unwrap_or((server, "")));
    };
    let (host, after) = bracketed.split_once(']')?;
    Some((host, if after.is_empty() { after } else { after.strip_prefix(':')? }))
}

fn parse_query(query: &str) -> Result<Pairs> {
    let mut pairs = Pairs::new();
    let options: Vec<_> = query.split('&').filter(|option| !option.is_empty()).collect();
    let lists_hosts = options.iter().filter(|option| option.starts_with("host=")).count() > 1;
    for (index, option) in options.iter().enumerate() {
        let split = option.split_once('=');
        let name = split.and_then(|(word, _)| known_option(str::from_utf8(&decode(word)).ok()?));
        let (Some(name), Some((_, value))) = (name, split) else {
            let may_spill = pairs.last().is_some_and(|(name, _)| is_secret(name))
                || options[index..].iter().any(|option| option.contains('@'));
            let shown = split.map(|(word, _)| word).filter(|_| !may_spill);
            return Err(bad_option(shown, &pairs, "percent-encode each @, / and & in a value"));
        };
        // `host=a&host=b` is a list to other drivers, and was to version 0.1.0.
        let is_listed = lists_hosts && matches!(name, "host" | "hostaddr" | "port");
        match pairs.iter_mut().find(|(earlier, _)| is_listed && *earlier == name) {
            Some((_, list)) => list.extend([b','].into_iter().chain(decode(value))),
            None => pairs.push((name, decode(value))),
        }
    }
    Ok(pairs)
}

fn decode(text: &str) -> Vec<u8> {
    percent_decode_str(text).collect()
}

fn malformed(problem: &str) -> Error {
    let form = "postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS";
    Error::invalid("store", format_args!("expected {form}: {problem}"))
}

/// Names the option if that is safe, and else gives its place.
fn bad_option(word: Option<&str>, before: &Pairs, hint: &str) -> Error {
    let is_name = |word: &&str| {
        (1..=64).contains(&word.len())
            && word.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-.".contains(&it))
    };
    let problem = match (word.filter(is_name), before.last()) {
        (Some(word), _) => format!("{word} is not a connection option"),
        (None, Some((last, _))) => {
            format!("what follows {last} is not a known OPTION=VALUE: {hint}")
        }
        (None, None) => format!("the first option is not a known OPTION=VALUE: {hint}"),
    };
    Error::invalid("store", problem)
}
