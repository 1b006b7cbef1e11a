//! ECMA-262 patterns as automata over characters.

use std::rc::Rc;

use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::{Class, Dot, Hir, HirKind, Look, Repetition};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Shape, Term, Terms};

const MAX_AUTOMATON_BYTES: usize = 8 << 20;
/// The most memory that automata keep from one search to the next.
const MAX_KEPT_BYTES: usize = 32 << 20;

/// A set of characters, as sorted inclusive ranges.
pub(super) type Characters = Vec<(char, char)>;

#[derive(Default)]
pub(super) struct Patterns {
    matchers: FxHashMap<Rc<str>, Option<Validator>>,
    automata: FxHashMap<Rc<str>, Option<Rc<Automaton>>>,
    kept_bytes: usize,
    /// A pattern that could not be run, which makes every answer since then worthless.
    pub failed: Option<Rc<str>>,
}

impl Patterns {
    /// Asks the validator that also confirms witnesses, so that the two cannot disagree.
    pub fn matches(&mut self, source: &Rc<str>, text: &str) -> bool {
        let build = || jsonschema::draft202012::new(&json!({ "pattern": **source })).ok();
        let matcher = self.matchers.entry(Rc::clone(source)).or_insert_with(build);
        let text = text.into();
        match matcher.as_ref().map(|matcher| matcher.validate(&text)) {
            Some(Ok(())) => return true,
            Some(Err(error)) if matches!(error.kind(), ValidationErrorKind::Pattern { .. }) => {}
            _ => self.failed = Some(Rc::clone(source)),
        }
        false
    }

    /// `None` for a pattern that needs backtracking, or whose automaton is too large.
    pub fn automaton(&mut self, source: &Rc<str>) -> Option<Rc<Automaton>> {
        if self.kept_bytes > MAX_KEPT_BYTES {
            self.automata.clear();
            self.kept_bytes = 0;
        }
        let build = || {
            let automaton = Automaton::new(source)?;
            self.kept_bytes += automaton.dfa.get_nfa().memory_usage();
            Some(Rc::new(automaton))
        };
        self.automata.entry(Rc::clone(source)).or_insert_with(build).clone()
    }
}

pub(super) struct Automaton {
    dfa: DFA,
    /// The sets of characters that the pattern tells apart.
    pub classes: Vec<Characters>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum State {
    Reading(LazyStateID),
    /// The outcome, whatever follows.
    Decided(bool),
}

impl Automaton {
    fn new(source: &str) -> Option<Self> {
        let translated = jsonschema_regex::to_rust_regex(source).ok()?;
        // Word boundaries are ASCII in ECMA-262. Translation leaves no `\b` inside a class.
        let ascii = |token| match token {
            r"\b" | r"\B" => format!("(?-u:{token})"),
            token => token.to_owned(),
        };
        let translated: String = tokens(&translated).map(ascii).collect();
        let mut hir = regex_syntax::parse(&translated).ok()?;
        let mut classes = Vec::new();
        collect_classes(&hir, &mut classes);
        classes.sort();
        classes.dedup();
        if !hir.properties().look_set_prefix().contains(Look::Start) {
            let sub = Box::new(Hir::dot(Dot::AnyChar));
            let skipped = Hir::repetition(Repetition { min: 0, max: None, greedy: true, sub });
            hir = Hir::concat(vec![skipped, hir]);
        }
        let config = thompson::Config::new()
            .which_captures(WhichCaptures::None)
            .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(&hir).ok()?;
        // Clearing the cache would renumber the states, so a full cache is a failure.
        let config = DFA::config()
            .match_kind(MatchKind::All)
            .cache_capacity(MAX_AUTOMATON_BYTES)
            .minimum_cache_clear_count(Some(0));
        Some(Self { dfa: DFA::builder().configure(config).build_from_nfa(nfa).ok()?, classes })
    }

    pub fn start(&self) -> Option<(Cache, State)> {
        let mut cache = self.dfa.create_cache();
        let start = self.dfa.start_state(&mut cache, &start::Config::new().anchored(Anchored::Yes));
        Some((cache, State::Reading(start.ok()?)))
    }

    pub fn step(&self, cache: &mut Cache, state: State, c: char) -> Option<State> {
        let State::Reading(mut id) = state else { return Some(state) };
        for byte in c.encode_utf8(&mut [0; 4]).bytes() {
            id = self.dfa.next_state(cache, id, byte).ok()?;
            if id.is_match() || id.is_dead() {
                return Some(State::Decided(id.is_match()));
            }
        }
        Some(State::Reading(id))
    }

    pub fn accepts(&self, cache: &mut Cache, state: State) -> Option<bool> {
        match state {
            State::Decided(outcome) => Some(outcome),
            State::Reading(id) => Some(self.dfa.next_eoi_state(cache, id).ok()?.is_match()),
        }
    }
}

fn collect_classes(hir: &Hir, classes: &mut Vec<Characters>) {
    match hir.kind() {
        HirKind::Literal(literal) => {
            classes.extend(String::from_utf8_lossy(&literal.0).chars().map(|c| vec![(c, c)]));
        }
        HirKind::Class(Class::Unicode(class)) => {
            classes.push(class.iter().map(|range| (range.start(), range.end())).collect());
        }
        HirKind::Class(Class::Bytes(class)) => {
            classes.push(class.iter().map(|r| (r.start().into(), r.end().into())).collect());
        }
        HirKind::Look(Look::Start | Look::End) => {}
        HirKind::Look(_) => {
            classes.push(vec![('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')]);
            classes.extend(['\n', '\r'].map(|c| vec![(c, c)]));
        }
        kind => kind.subs().iter().for_each(|sub| collect_classes(sub, classes)),
    }
}

impl Terms {
    /// The strings that `source` matches.
    pub fn matches(&mut self, source: &str) -> Term {
        let parts: Vec<&str> = tokens(source).collect();
        let mut terms = Vec::new();
        // `^(?=a)(?!b)c` is `^a`, and not `^b`, and `^c`, each of which has an automaton.
        if let ["^", rest @ ..] = &parts[..]
            && let [opening @ ("(?=" | "(?!"), ..] = rest
            && !parts.iter().any(|token| is_backreference(token))
            && group_end(rest, |token| token == "|") == rest.len()
            && let (ahead, [_, after @ ..]) = rest[1..].split_at(group_end(&rest[1..], |_| false))
            && !after.first().is_some_and(|token| matches!(*token, "*" | "+" | "?" | "{"))
        {
            let ahead = self.matches(&format!("^(?:{})", ahead.concat()));
            terms.push(ahead.signed(*opening == "(?="));
            terms.push(self.matches(&format!("^{}", after.concat())));
        } else {
            terms.push(self.atom(Shape::Matches(source.into())));
            // This adds nothing to the meaning, and gives the search an automaton to follow.
            let loose = loosened(&parts);
            if loose != source && jsonschema_regex::is_valid_ecma_regex(&loose) {
                terms.push(self.atom(Shape::Matches(loose.into())));
            }
        }
        self.all(terms)
    }
}

/// A pattern without lookarounds and backreferences that matches all that `parts` matches.
fn loosened(mut parts: &[&str]) -> String {
    let mut loose = String::new();
    while let [token, rest @ ..] = parts {
        parts = rest;
        if matches!(*token, "(?=" | "(?!" | "(?<=" | "(?<!") {
            parts = rest.get(group_end(rest, |_| false) + 1..).unwrap_or_default();
            loose.push_str("(?:)");
        } else {
            loose.push_str(if is_backreference(token) { r"(?:[\s\S]*)" } else { token });
        }
    }
    loose
}

fn is_backreference(token: &str) -> bool {
    matches!(token.as_bytes(), [b'\\', b'1'..=b'9' | b'k', ..])
}

/// The index of the first token outside any inner group that closes the current one or is a `stop`.
fn group_end(parts: &[&str], stop: impl Fn(&str) -> bool) -> usize {
    let mut depth = 0;
    let end = parts.iter().position(|token| {
        depth += i32::from(token.starts_with('(')) - i32::from(*token == ")");
        depth < 0 || (depth == 0 && stop(token))
    });
    end.unwrap_or(parts.len())
}

/// Splits a pattern into escapes, whole character classes, lookaround openings and single characters.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut chars = rest.chars();
        match chars.next()? {
            '\\' => match chars.next() {
                Some('k') => _ = chars.find(|&c| c == '>'),
                Some('1'..='9') => {
                    chars = chars.as_str().trim_start_matches(|c: char| c.is_ascii_digit()).chars();
                }
                _ => {}
            },
            '[' => {
                while let Some(c) = chars.next().filter(|&c| c != ']') {
                    if c == '\\' {
                        chars.next();
                    }
                }
            }
            '(' => {
                let openings = ["?=", "?!", "?<=", "?<!"];
                let after =
                    openings.iter().find_map(|opening| chars.as_str().strip_prefix(opening));
                chars = after.unwrap_or(chars.as_str()).chars();
            }
            _ => {}
        }
        let token;
        (token, rest) = rest.split_at(rest.len() - chars.as_str().len());
        Some(token)
    })
}
