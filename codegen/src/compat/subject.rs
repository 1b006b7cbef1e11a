//! Which schemas of the two versions are compared with each other.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::operations::Exchange;
use super::outline::Outline;
use super::places::{ancestors, place_of_removed};
use super::{Direction, Mode, Options};
use crate::error::{Error, Place, Result};
use crate::load::{Flow, Node, NodeId, Schemas};
use crate::model::address;

pub(super) const ENTRY_POINTS: &str = "x-entry-points";

/// A root, a definition, an entry point's parameters or result, or an operation's body or parameter, in both versions.
pub(super) struct Subject<'a> {
    /// `None` for the root of a schema that is one file.
    pub name: Option<String>,
    pub old: Node<'a>,
    pub new: Node<'a>,
    pub direction: Direction,
    /// The operations whose body or parameter this is.
    pub operations: Vec<&'a str>,
}

pub(super) struct Subjects<'a> {
    pub old: &'a Schemas,
    pub new: &'a Schemas,
    pub pairs: Vec<Subject<'a>>,
    pub removed: Vec<(String, Node<'a>)>,
    pub added: Vec<(String, Node<'a>)>,
    /// The index in `pairs` of each old and each new schema.
    indices: FxHashMap<NodeId, usize>,
}

/// Schemas by name, in the order they are written.
type Named<'a> = Vec<(String, Node<'a>)>;

impl<'a> Subjects<'a> {
    pub fn pair(
        old: &'a Schemas,
        new: &'a Schemas,
        exchanges: Vec<Exchange<'a>>,
        options: &Options,
    ) -> Result<Self> {
        if old.has_api() != new.has_api() {
            return Err(Error::new(
                "one version is an OpenAPI document and the other is not, so they cannot be compared",
            ));
        }
        let mut this = Self {
            old,
            new,
            pairs: Vec::new(),
            removed: Vec::new(),
            added: Vec::new(),
            indices: FxHashMap::default(),
        };
        let is_one_file = [old, new].iter().all(|schemas| schemas.entry_roots().count() == 1);
        let key = |root: &Node<'_>| if is_one_file { String::new() } else { address(root) };
        let roots = old.entry_roots().chain(new.entry_roots());
        let asserting: FxHashSet<String> =
            roots.filter(asserts_something).map(|root| key(&root)).collect();

        let named = |schemas: &'a Schemas| -> (Named<'a>, Named<'a>) {
            let (roots, holders): (Vec<_>, Vec<_>) =
                schemas.entry_roots().partition(|root| asserting.contains(&key(root)));
            let holders: FxHashSet<usize> = holders.iter().map(|root| root.location.file).collect();
            let definitions = schemas.definitions().into_iter().filter(|definition| {
                let is_schema =
                    definition.node.value.is_object() || definition.node.value.is_boolean();
                is_schema
                    && !definition.is_body
                    && (options.mode == Mode::Sdk
                        || definition.node.file().is_openapi()
                        || holders.contains(&definition.node.location.file))
            });
            let definitions = definitions.map(|definition| {
                let renames = Some(&options.target.rename).filter(|_| options.mode == Mode::Sdk);
                let renamed = renames.and_then(|all| {
                    all.get(&address(&definition.node)).or(all.get(definition.name))
                });
                (renamed.map_or(definition.name, String::as_str).to_owned(), definition.node)
            });
            (roots.into_iter().map(|root| (key(&root), root)).collect(), definitions.collect())
        };
        let ((mut old_roots, mut old_named), (new_roots, mut new_named)) = (named(old), named(new));
        follow_renamed_files(&mut old_roots, &new_roots);
        qualify_clashes(&mut old_named, &mut new_named, is_one_file);
        this.add_by_name(old_roots, new_roots, options, is_one_file)?;
        this.add_by_name(old_named, new_named, options, false)?;
        if options.mode == Mode::Sdk {
            for subject in signatures(old, new) {
                if !this.are_refs_to_a_pair(&subject.old, &subject.new) {
                    this.add(subject);
                }
            }
        }
        this.add_exchanges(exchanges);
        Ok(this)
    }

    /// A response or a parameter that operations share is compared once.
    fn add_exchanges(&mut self, exchanges: Vec<Exchange<'a>>) {
        let mut indices = FxHashMap::default();
        for Exchange { operation, label, old, new, way } in exchanges {
            let index = *indices.entry((old.id(), new.id(), way)).or_insert(self.pairs.len());
            if index == self.pairs.len() {
                let name = Some(format!("{operation} {label}"));
                self.add(Subject { name, old, new, direction: way, operations: Vec::new() });
            }
            self.pairs[index].operations.push(operation);
        }
    }

    fn add_by_name(
        &mut self,
        old: Named<'a>,
        new: Named<'a>,
        options: &Options,
        is_nameless: bool,
    ) -> Result<()> {
        let mut unpaired: BTreeMap<String, Node<'a>> = new.into_iter().collect();
        if options.mode == Mode::Sdk {
            unpaired.values().try_for_each(|node| declared_direction(node).map(drop))?;
        }
        for (name, old) in old {
            let Some(new) = unpaired.remove(&name) else {
                self.removed.push((name, old));
                continue;
            };
            // Programs were written against the old version, so its direction is the one that counts.
            let used = old.flow().map(Direction::from);
            let direction = match options.mode {
                // Values alone count here, and those of a component only where both versions use it.
                Mode::Strict if used.is_some() => match (old.flow(), new.flow()) {
                    (Some(Flow::Both), Some(flow)) | (Some(flow), Some(Flow::Both)) => flow.into(),
                    (Some(was), Some(flow)) if was == flow => flow.into(),
                    _ => continue,
                },
                Mode::Strict => options.direction.unwrap_or(Direction::Backward),
                Mode::Sdk => declared_direction(&old)?
                    .or(used)
                    .or(options.direction)
                    .unwrap_or(Direction::Both),
            };
            self.add(Subject {
                name: (!is_nameless).then_some(name),
                old,
                new,
                direction,
                operations: Vec::new(),
            });
        }
        self.added.extend(unpaired);
        Ok(())
    }

    fn add(&mut self, subject: Subject<'a>) {
        self.indices.extend([subject.old.id(), subject.new.id()].map(|id| (id, self.pairs.len())));
        self.pairs.push(subject);
    }

    pub fn place_of_removed(&self, old: &Node<'a>) -> Place {
        place_of_removed(old, self.new)
    }

    /// Whether two schemas are nothing but references to the two versions of one subject.
    pub fn are_refs_to_a_pair(&self, old: &Node<'a>, new: &Node<'a>) -> bool {
        let index = |node: &Node<'a>| {
            self.indices.get(&node.target().filter(|_| node.keywords().len() == 1)?.id())
        };
        index(old).is_some() && index(old) == index(new)
    }

    /// The index of the subject that a schema of either version is written in.
    pub fn owner(&self, node: &Node<'_>) -> Option<usize> {
        ancestors(node).find_map(|ancestor| self.indices.get(&ancestor.id()).copied())
    }
}

/// The entries of a list such as `x-entry-points`, from all files.
pub(super) fn listed<'a>(schemas: &'a Schemas, keyword: &str) -> BTreeMap<&'a str, Node<'a>> {
    schemas.roots().filter_map(|root| root.get(keyword)).flat_map(|list| list.entries()).collect()
}

/// The parameters and results that an entry point has in both versions.
fn signatures<'a>(old: &'a Schemas, new: &'a Schemas) -> Vec<Subject<'a>> {
    let kept = listed(new, ENTRY_POINTS);
    let mut subjects = Vec::new();
    for (name, old) in listed(old, ENTRY_POINTS) {
        for (part, direction) in [("params", Direction::Backward), ("result", Direction::Forward)] {
            if let (Some(old), Some(new)) =
                (old.get(part), kept.get(name).and_then(|new| new.get(part)))
            {
                subjects.push(Subject {
                    name: Some(format!("{name} {part}")),
                    old,
                    new,
                    direction,
                    operations: Vec::new(),
                });
            }
        }
    }
    subjects
}

fn asserts_something(root: &Node<'_>) -> bool {
    !root.file().is_openapi() && (!root.keywords().is_empty() || *root.value == false)
}

fn declared_direction(node: &Node<'_>) -> Result<Option<Direction>> {
    // A root that only points at a definition travels as that does.
    let pointee = node.target().filter(|_| node.location.pointer.is_empty());
    let keyword = node.get("x-direction").or_else(|| pointee?.get("x-direction"));
    let Some(keyword) = keyword else { return Ok(None) };
    match keyword.value.as_str() {
        Some("in") => Ok(Some(Direction::Backward)),
        Some("out") => Ok(Some(Direction::Forward)),
        Some("both") => Ok(Some(Direction::Both)),
        _ => Err(keyword.error("`x-direction` must be \"in\", \"out\" or \"both\"")),
    }
}

/// Gives a root whose file is gone the name of the new file that is most like it.
fn follow_renamed_files<'a>(old: &mut Named<'a>, new: &Named<'a>) {
    let lacks = |roots: &Named<'a>, name: &str| roots.iter().all(|(other, _)| other != name);
    let mut added: Vec<_> = new.iter().filter(|(name, _)| lacks(old, name)).collect();
    let mut outlines: Vec<_> = added.iter().map(|(_, root)| Outline::of([root.clone()])).collect();
    for (name, root) in old.iter_mut().filter(|(name, _)| lacks(new, name)) {
        if let Some(index) = Outline::of([root.clone()]).closest(&outlines) {
            outlines.remove(index);
            name.clone_from(&added.remove(index).0);
        }
    }
}

/// Where either version has a name twice, spells it `file.json#/$defs/Name` in both.
fn qualify_clashes<'a>(old: &mut Named<'a>, new: &mut Named<'a>, is_one_file: bool) {
    let mut clashing = FxHashSet::default();
    for named in [&*old, &*new] {
        let mut seen = FxHashSet::default();
        clashing.extend(
            named.iter().filter(|(name, _)| !seen.insert(name)).map(|(name, _)| name.clone()),
        );
    }
    for (name, node) in old.iter_mut().chain(new).filter(|(name, _)| clashing.contains(name)) {
        let is_the_file = is_one_file && node.file().is_entry;
        match is_the_file {
            true if node.file().is_openapi() => {}
            true => *name = format!("#{}", node.location.pointer),
            false => *name = address(node),
        }
    }
}
