//! Pairs the operations of two OpenAPI documents, and finds what changed in them apart from their schemas.

use std::collections::{HashMap, HashSet};

use super::places::place_of_removed;
use super::security::lost_access;
use super::{Direction, Finding, Rule, Surface};
use crate::error::Place;
use crate::load::openapi::{
    Body, Message, Operation, Parameter, UNKNOWN_KEYS, UNUSED_COMPONENTS, Uncompared,
};
use crate::load::{FlatSchema, Flow, Location, Node, Schemas};

/// The schema of a body or a parameter, in both versions.
pub(super) struct Exchange<'a> {
    pub operation: &'a str,
    /// What messages call it within its operation.
    pub label: String,
    pub old: Node<'a>,
    pub new: Node<'a>,
    pub way: Direction,
}

#[derive(Default)]
pub(super) struct Operations<'a> {
    pub exchanges: Vec<Exchange<'a>>,
    pub findings: Vec<Finding>,
}

pub(super) fn compare<'a>(old: &'a Schemas, new: &'a Schemas) -> Operations<'a> {
    let mut found = Operations::default();
    let (pairs, removed, added) = pair(old, new);
    for (before, now) in pairs {
        let mut comparison = Comparison { old, new, operation: now, found: &mut found };
        comparison.message(&before.request, &now.request, "the request", now.flow);
        comparison.responses(before);
        if let Some(lost) = lost_access(before, now, old, new) {
            let place = new.place(now.security.as_ref().unwrap_or(&now.at));
            comparison.report(
                Rule::SecurityTightened,
                place,
                None,
                &format!(
                    "{} {lost}",
                    if now.flow == Flow::In {
                        "no longer admits"
                    } else {
                        "has older receivers that refuse"
                    }
                ),
            );
        }
        if before.id != now.id {
            comparison.report(
                Rule::NotCompared,
                new.place(&now.at),
                None,
                "has another `operationId`, which is not compared",
            );
        }
        let changes = uncompared_changes(
            (old, &before.uncompared),
            (new, &now.uncompared),
            &new.place(&now.at),
        );
        found.findings.extend(changes.into_iter().map(|finding| finding.in_operation(&now.name)));
    }
    for operation in removed {
        let Some(node) = old.node(&operation.at) else { continue };
        let message = format!("the operation {} was removed", title(operation));
        let finding = Finding::new(Rule::OperationRemoved, place_of_removed(&node, new), message);
        found.findings.push(finding.in_operation(&operation.name).breaking([Surface::Json]));
    }
    let templated = Vec::from_iter(old.api.operations.iter().filter(|it| it.route.contains("{}")));
    for operation in added {
        let (rule, effect) = match templated.iter().find(|old| takes_calls_of(operation, old)) {
            Some(old) => (
                Rule::NotCompared,
                format!(", and takes some calls of `{}`, with which it is not compared", old.name),
            ),
            None => (Rule::Added, String::new()),
        };
        let message = format!("the operation {} is new{effect}", title(operation));
        found.findings.push(
            Finding::new(rule, new.place(&operation.at), message).in_operation(&operation.name),
        );
    }
    if let Some(root) = new.entry_roots().next() {
        found.findings.extend(uncompared_changes(
            (old, &old.api.uncompared),
            (new, &new.api.uncompared),
            &root.place(),
        ));
    }
    found
}

fn title(operation: &Operation) -> String {
    let id = operation.id.as_ref().map_or(String::new(), |id| format!(" (`{id}`)"));
    format!("`{}`{id}", operation.name)
}

/// A server matches `/pets/mine` before `/pets/{id}`.
fn takes_calls_of(new: &Operation, old: &Operation) -> bool {
    let (mut news, mut olds) = (new.route.split('/'), old.route.split('/'));
    let fits =
        |old: &str| news.next().is_some_and(|new| old == new || old == "{}" && !new.is_empty());
    olds.all(fits) && news.next().is_none()
}

type Pairing<'a> = (Vec<(&'a Operation, &'a Operation)>, Vec<&'a Operation>, Vec<&'a Operation>);

/// The operations that are kept, removed and added. Those whose file and path are spelled alike pair first.
fn pair<'a>(old: &'a Schemas, new: &'a Schemas) -> Pairing<'a> {
    let (mut removed, mut pairs) = (Vec::from_iter(&old.api.operations), Vec::new());
    let mut added: Vec<_> = new.api.operations.iter().map(Some).collect();
    for (by_file, by_name) in [(true, true), (true, false), (false, true), (false, false)] {
        let key = |schemas: &'a Schemas, operation: &'a Operation| {
            let file = schemas.paths().nth(operation.document).and_then(|path| path.file_name());
            (file.filter(|_| by_file), if by_name { &operation.name } else { &operation.route })
        };
        let indices: HashMap<_, _> = added
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((key(new, (*it)?), index)))
            .collect();
        removed.retain(|&before| {
            let now = indices.get(&key(old, before)).and_then(|&index| added[index].take());
            pairs.extend(now.map(|now| (before, now)));
            now.is_none()
        });
    }
    (pairs, removed, added.into_iter().flatten().collect())
}

fn uncompared_changes(
    (old, before): (&Schemas, &[Uncompared]),
    (new, now): (&Schemas, &[Uncompared]),
    holder: &Place,
) -> Vec<Finding> {
    let mut gone: HashMap<_, _> =
        before.iter().map(|part| (&part.label, old.node(&part.at).map(|it| it.value))).collect();
    let mut changed = Vec::new();
    for part in now {
        let was = gone.remove(&part.label);
        let is_new_component = was.is_none() && part.keyword == UNUSED_COMPONENTS;
        if was.flatten() != new.node(&part.at).map(|it| it.value) && !is_new_component {
            changed.push((part, new.place(&part.at)));
        }
    }
    let gone = before
        .iter()
        .filter(|part| gone.contains_key(&part.label) && part.keyword != UNUSED_COMPONENTS);
    changed.extend(gone.map(|part| (part, holder.clone())));
    let finding = |(Uncompared { keyword, label, .. }, place): (&Uncompared, _)| match *keyword {
        UNKNOWN_KEYS => {
            let cause = "OpenAPI 3 has no such key there, so it cannot be compared";
            Finding::new(Rule::Undecided, place, format!("{label} changed; {cause}"))
        }
        _ => {
            Finding::new(Rule::NotCompared, place, format!("{label} changed, and is not compared"))
        }
    };
    changed.into_iter().map(finding).collect()
}

struct Comparison<'c, 'a> {
    old: &'a Schemas,
    new: &'a Schemas,
    /// The new version of the operation.
    operation: &'a Operation,
    found: &'c mut Operations<'a>,
}

impl<'a> Comparison<'_, 'a> {
    fn report(&mut self, rule: Rule, place: Place, name: Option<&str>, change: &str) {
        let finding = Finding::new(rule, place, format!("{} {change}", title(self.operation)));
        let breaks = (finding.severity == super::Severity::Breaking).then_some(Surface::Json);
        let finding = Finding { name: name.map(str::to_owned), ..finding };
        self.found.findings.push(finding.in_operation(&self.operation.name).breaking(breaks));
    }

    fn is_request(&self, message: &Message) -> bool {
        std::ptr::eq(message, &self.operation.request)
    }

    fn exchange(&mut self, old: &Location, new: &Location, label: String, flow: Flow) {
        if let Some((old, new)) = self.old.node(old).zip(self.new.node(new)) {
            let (operation, way) = (&self.operation.name, flow.into());
            self.found.exchanges.push(Exchange { operation, label, old, new, way });
        }
    }

    fn responses(&mut self, before: &'a Operation) {
        let (olds, news, flow) =
            (&before.responses, &self.operation.responses, before.flow.reversed());
        let mut pairs = Vec::new();
        for (status, old) in olds {
            // A reader of `2XX` can do with any one status, but a writer of it needs them all.
            let is_within = |(other, _): &&(String, Message)| {
                flow == Flow::Out && covering(other, olds).is_some_and(|(old, _)| old == status)
            };
            match covering(status, news).or_else(|| news.iter().find(is_within)) {
                Some((other, new)) => {
                    // A failure that is left to an old `default` may simply have ceased to occur.
                    let is_successor = status == other
                        || is_success(status, olds)
                        || olds.iter().all(|(old, _)| old != other);
                    pairs.push((status.min(other), old, new, is_successor));
                }
                None if is_success(status, olds) => {
                    let place = self.new.place(&self.operation.at.child("responses"));
                    self.report(
                        Rule::ResponseRemoved,
                        place,
                        Some(status),
                        &format!("no longer has the response {status}"),
                    );
                }
                None => {}
            }
        }
        for (status, new) in news {
            let old = covering(status, olds);
            if old.is_none_or(|(other, _)| other != status) {
                pairs.extend(old.map(|(other, old)| (status, old, new, is_success(other, olds))));
                let change = format!("has the new response {status}");
                self.report(Rule::Added, self.new.place(&new.at), Some(status), &change);
            }
        }
        let mut seen = HashSet::new();
        for (status, old, new, is_successor) in pairs.into_iter().filter(|(_, old, new, _)| {
            seen.insert((std::ptr::from_ref(*old), std::ptr::from_ref(*new)))
        }) {
            let label = format!("the response {}", status.replace("DEFAULT", "`default`"));
            if is_successor {
                self.message(old, new, &label, flow);
            } else {
                self.bodies(old, new, &label, flow);
                for now in &new.parameters {
                    if let Some(before) = old.parameters.iter().find(|it| it.key == now.key) {
                        self.parameter(before, now, &label, flow);
                    }
                }
            }
        }
    }

    fn message(&mut self, old: &'a Message, new: &'a Message, label: &str, flow: Flow) {
        for body in self.bodies(old, new, label, flow) {
            let (place, media_type) = (self.new.place(&new.at.child("content")), &body.media_type);
            self.report(
                Rule::MediaTypeRemoved,
                place,
                Some(media_type),
                &format!("no longer has `{media_type}` in {label}"),
            );
        }
        for body in
            new.bodies.iter().filter(|body| closest(&body.media_type, &old.bodies).is_none())
        {
            let change = format!("now has `{}` in {label}", body.media_type);
            // A caller asks for the type of a response, but has no say in that of a webhook's request.
            // An old receiver of a webhook goes on answering without a body.
            let is_imposed = match (flow, self.is_request(new)) {
                (Flow::Out, true) => !old.bodies.is_empty(),
                (Flow::In, false) => old.bodies.is_empty(),
                _ => false,
            };
            let rule = if is_imposed { Rule::MediaTypeAdded } else { Rule::Added };
            self.report(rule, self.new.place(&body.schema), Some(&body.media_type), &change);
        }
        let place = || self.new.place(&new.at.child("required"));
        match (old.needs_body, new.needs_body, flow) {
            (false, true, Flow::In) => self.report(
                Rule::BodyRequirementChanged,
                place(),
                None,
                "now requires a request body",
            ),
            (true, false, Flow::Out) => self.report(
                Rule::BodyRequirementChanged,
                place(),
                None,
                "may now come without a body",
            ),
            (true, false, _) => {
                self.report(Rule::ValuesChanged, place(), None, "no longer requires a request body")
            }
            _ => {}
        }
        self.parameters(old, new, label, flow);
    }

    /// Pairs the bodies by media type, and returns the old ones that are gone.
    fn bodies(
        &mut self,
        old: &'a Message,
        new: &'a Message,
        label: &str,
        flow: Flow,
    ) -> Vec<&'a Body> {
        let mut pairs = Vec::new();
        let mut gone = Vec::new();
        for before in &old.bodies {
            // A reader of `*/*` can do with any one type, but a writer of it needs them all.
            let mut narrower = new
                .bodies
                .iter()
                .filter(|now| flow == Flow::Out && covers(&before.media_type, &now.media_type));
            match closest(&before.media_type, &new.bodies).or_else(|| narrower.next()) {
                Some(now) => pairs.push((before, now)),
                None => gone.push(before),
            }
        }
        for now in &new.bodies {
            let before = closest(&now.media_type, &old.bodies);
            let is_new = |before: &&Body| {
                !pairs.iter().any(|pair| std::ptr::eq(pair.0, *before) && std::ptr::eq(pair.1, now))
            };
            pairs.extend(before.filter(is_new).map(|before| (before, now)));
        }
        for (before, now) in pairs {
            let label =
                format!("{} {}", label.trim_start_matches("the ").replace('`', ""), now.media_type);
            self.exchange(&before.schema, &now.schema, label, flow);
        }
        gone
    }

    fn parameters(&mut self, old: &'a Message, new: &'a Message, of: &str, flow: Flow) {
        let find =
            |message: &'a Message, key: &str| message.parameters.iter().find(|it| it.key == key);
        for now in &new.parameters {
            let (before, place, name) =
                (find(old, &now.key), self.new.place(&now.at), Some(&*now.name));
            let was_required = before.map_or(now.place == "path", |before| before.is_required);
            let (rule, change) = match (was_required, now.is_required, flow) {
                (false, true, Flow::In) => (Some(Rule::RequiredParameterAdded), "now requires"),
                (true, false, Flow::Out) => {
                    (Some(Rule::RequiredParameterRemoved), "may now leave out")
                }
                (true, false, _) => (Some(Rule::ValuesChanged), "no longer requires"),
                (true, ..) if before.is_none() => (Some(Rule::NotCompared), "now declares"),
                _ => (before.is_none().then_some(Rule::Added), "now has"),
            };
            if let Some(rule) = rule {
                self.report(rule, place, name, &format!("{change} {}", parameter_label(now, of)));
            }
            if let Some(before) = before {
                self.parameter(before, now, of, flow);
            }
            let was_elsewhere = |it: &Parameter| it.name == now.name && it.key != now.key;
            if now.place == "path"
                && old.parameters.iter().filter(|it| it.place == "path").any(was_elsewhere)
            {
                let change = format!(
                    "has `{}` at another place in its path; old callers keep the old order",
                    now.name
                );
                self.report(Rule::NotCompared, self.new.place(&now.at), name, &change);
            }
        }
        for before in old.parameters.iter().filter(|before| find(new, &before.key).is_none()) {
            let is_counted_on = before.is_required && flow == Flow::Out;
            let rule =
                if is_counted_on { Rule::RequiredParameterRemoved } else { Rule::ParameterRemoved };
            let holder = if self.is_request(new) { &self.operation.at } else { &new.at };
            self.report(
                rule,
                self.new.place(holder),
                Some(&before.name),
                &format!("no longer has {}", parameter_label(before, of)),
            );
        }
    }

    fn parameter(&mut self, before: &Parameter, now: &Parameter, of: &str, flow: Flow) {
        if before.style != now.style
            || before.style == "matrix" && before.name != now.name
            || before.explodes != now.explodes && self.explode_matters(before)
        {
            let change = format!(
                "writes {} in another way: its `style`, `explode` or media type changed",
                parameter_label(now, of)
            );
            self.report(
                Rule::ParameterStyleChanged,
                self.new.place(&now.at),
                Some(&now.name),
                &change,
            );
        }
        let label = format!(
            "{} {} {}",
            of.trim_start_matches("the ").replace('`', ""),
            now.place,
            now.name
        );
        self.exchange(&before.schema, &now.schema, label, flow);
    }

    /// `explode` has no effect on a scalar.
    fn explode_matters(&self, parameter: &Parameter) -> bool {
        let types = self
            .old
            .node(&parameter.schema)
            .map(|node| FlatSchema::wide(&node).keywords("type").collect::<Vec<_>>());
        let types = types.unwrap_or_default();
        types.is_empty()
            || types.iter().any(|it| {
                ["array", "object"].iter().any(|name| it.value.to_string().contains(name))
            })
    }
}

fn parameter_label(parameter: &Parameter, of: &str) -> String {
    format!("the {} parameter `{}` in {of}", parameter.place, parameter.name)
}

/// `2XX` for `201`.
fn range_of(status: &str) -> String {
    status.chars().take(1).chain(['X', 'X']).collect()
}

/// Where nothing else is listed, `default` is the answer that callers wait for.
fn is_success(status: &str, all: &[(String, Message)]) -> bool {
    let is_listed = |status: &str| status.starts_with(['1', '2', '3']);
    is_listed(status) || status == "DEFAULT" && !all.iter().any(|(other, _)| is_listed(other))
}

/// The response that describes a status. Beside other successes, `default` stands for failures only.
fn covering<'m>(status: &str, all: &'m [(String, Message)]) -> Option<&'m (String, Message)> {
    let find = |wanted: &str| all.iter().find(|(other, _)| other == wanted);
    let is_listed_success = status.starts_with(['1', '2', '3']);
    let fallback = || find("DEFAULT").filter(|_| is_listed_success == is_success("DEFAULT", all));
    find(status).or_else(|| find(&range_of(status))).or_else(fallback)
}

fn covers(range: &str, media_type: &str) -> bool {
    range == media_type
        || range == "*/*"
        || range.strip_suffix('*').is_some_and(|start| media_type.starts_with(start))
}

/// The most specific body that applies to a media type.
fn closest<'m>(media_type: &str, bodies: &'m [Body]) -> Option<&'m Body> {
    let applying = bodies.iter().filter(|body| covers(&body.media_type, media_type));
    applying.min_by_key(|body| body.media_type.matches('*').count())
}
