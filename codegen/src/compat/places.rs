//! Where a finding points when what it is about is missing from one version.

use crate::error::Place;
use crate::load::{Location, Node, Schemas, prefixes};

/// A place in the new version for something of the old that is gone.
pub(super) fn place_of_removed(old: &Node<'_>, new: &Schemas) -> Place {
    let same_file =
        new.roots().find(|root| root.file().path.file_name() == old.file().path.file_name());
    let only_file = new.entry_roots().next().filter(|_| new.entry_roots().count() == 1);
    let Some(root) = same_file.or(only_file) else { return old.place() };
    let line = nearest(&root, &old.location.pointer).place().line;
    Place { file: root.file().path.clone(), line, ..old.place() }
}

/// The node, and then each value around it.
pub(super) fn ancestors<'a>(node: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    std::iter::successors(Some(node.clone()), |node| node.schemas().node(&node.location.parent()?))
}

/// The value at `pointer` below `base`, or else the last one on the way there that exists.
pub(super) fn nearest<'a>(base: &Node<'a>, pointer: &str) -> Node<'a> {
    let at = |pointer| Location {
        file: base.location.file,
        pointer: format!("{}{pointer}", base.location.pointer),
    };
    prefixes(pointer)
        .find_map(|pointer| base.schemas().node(&at(pointer)))
        .unwrap_or_else(|| base.clone())
}
