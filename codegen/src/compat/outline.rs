//! Recognises a schema whose file has another name.

use std::collections::BTreeSet;

use crate::load::Node;

/// What a schema is recognised by, whatever its files are called.
pub(super) struct Outline {
    /// The `$id` and the `title` of each root.
    names: BTreeSet<String>,
    /// The pointers of its subschemas and keywords.
    pointers: BTreeSet<String>,
}

impl Outline {
    pub fn of<'a>(roots: impl IntoIterator<Item = Node<'a>>) -> Self {
        let (mut names, mut pointers) = (BTreeSet::new(), BTreeSet::new());
        for root in roots {
            names.extend(["$id", "title"].iter().filter_map(|key| root.text(key)).map(Into::into));
            names.extend(root.get("info").and_then(|info| info.text("title")).map(Into::into));
            pointers.extend(root.schemas().api.operations.iter().map(|it| it.route.clone()));
            for node in root.schemas().all().filter(|node| node.location.file == root.location.file)
            {
                let keywords = node.keywords().into_iter().map(|(_, keyword)| keyword);
                pointers.extend(keywords.chain([node]).map(|node| node.location.pointer));
            }
        }
        pointers.remove("");
        Self { names, pointers }
    }

    /// The index of the one outline that is most like this, if any has its name or a third of its parts.
    pub fn closest(&self, others: &[Self]) -> Option<usize> {
        let likeness = |other: &Self| {
            let shared = self.pointers.intersection(&other.pointers).count();
            let all = self.pointers.len() + other.pointers.len() - shared;
            (!self.names.is_disjoint(&other.names), 1000 * shared / all.max(1))
        };
        let scores: Vec<_> = others.iter().map(likeness).collect();
        let best = scores.iter().max().filter(|best| **best >= (false, 333))?;
        let mut winners = (0..scores.len()).filter(|&index| scores[index] == *best);
        winners.next().filter(|_| winners.next().is_none())
    }
}
