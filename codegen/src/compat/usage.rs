//! Which operations use each definition, so that a finding can name them.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::findings::Findings;
use super::places::ancestors;
use super::subject::{Subject, Subjects};
use super::{Direction, Verdict};
use crate::load::{Node, NodeId};

/// How the old version's definitions, bodies and parameters refer to each other.
struct Usage<'s, 'a> {
    by_name: FxHashMap<&'s str, NodeId>,
    users: FxHashMap<NodeId, FxHashSet<NodeId>>,
    exchanges: FxHashMap<NodeId, Vec<&'s Subject<'a>>>,
}

impl<'s, 'a> Usage<'s, 'a> {
    fn of(subjects: &'s Subjects<'a>) -> Self {
        let kept = subjects.pairs.iter().filter_map(|it| Some((it.name.as_deref()?, it.old.id())));
        let removed = subjects.removed.iter().map(|(name, node)| (&**name, node.id()));
        let by_name: FxHashMap<_, _> = kept.chain(removed).collect();
        let named: FxHashSet<_> = by_name.values().copied().collect();
        let holder = |node: &Node<'_>| {
            let is_holder =
                |it: &Node<'_>| named.contains(&it.id()) || it.location.pointer.is_empty();
            ancestors(node).find(is_holder).map(|it| it.id())
        };
        let (mut users, mut exchanges): (FxHashMap<_, FxHashSet<_>>, FxHashMap<_, Vec<_>>) =
            Default::default();
        for node in subjects.old.all() {
            if let Some((used, user)) = node.target().and_then(|it| holder(&it).zip(holder(&node)))
            {
                users.entry(used).or_default().insert(user);
            }
        }
        for subject in subjects.pairs.iter().filter(|subject| !subject.operations.is_empty()) {
            exchanges.entry(subject.old.id()).or_default().push(subject);
        }
        Self { by_name, users, exchanges }
    }

    fn is_exchange(&self, name: &str) -> bool {
        self.by_name.get(name).is_some_and(|id| self.exchanges.contains_key(id))
    }

    /// The operations that send a definition one way, or with `None` any way.
    fn operations(&self, name: &str, way: Option<Direction>) -> BTreeSet<&'a str> {
        let mut pending = Vec::from_iter(self.by_name.get(name).copied());
        let mut seen = FxHashSet::from_iter(pending.clone());
        while let Some(id) = pending.pop() {
            pending
                .extend(self.users.get(&id).into_iter().flatten().filter(|it| seen.insert(**it)));
        }
        let exchanges = seen.iter().filter_map(|id| self.exchanges.get(id)).flatten();
        let sent = exchanges.filter(|subject| way.is_none_or(|way| subject.direction == way));
        sent.flat_map(|subject| subject.operations.iter().copied()).collect()
    }
}

/// Gives each finding that fails the operations that it bears on.
pub(super) fn name_operations(subjects: &Subjects<'_>, findings: &mut Findings<'_>) {
    if subjects.pairs.iter().all(|subject| subject.operations.is_empty()) {
        return;
    }
    let (usage, mut known) = (Usage::of(subjects), FxHashMap::default());
    for finding in findings.all.iter_mut().filter(|it| it.verdict() != Verdict::Compatible) {
        let way = finding.direction;
        // One that is undecided has a finding for each body that is undecided too.
        let is_own =
            |name: &&String| finding.verdict() == Verdict::Breaking || usage.is_exchange(name);
        let affected = finding.affects.keys().filter(|name| usage.is_exchange(name));
        let mut operations = BTreeSet::new();
        for name in finding.definition.iter().filter(is_own).chain(affected) {
            let found =
                known.entry((name.clone(), way)).or_insert_with(|| usage.operations(name, way));
            operations.extend(found.iter().map(|&name| name.to_owned()));
        }
        finding.operations.extend(operations);
    }
}
