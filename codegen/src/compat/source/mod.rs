//! Compares the types that the generator makes of the two versions.
//!
//! A program is taken to build the types that travel in, and to read and match on those that travel
//! out. Rust's types are nominal, so it breaks on more changes than TypeScript does.

mod fields;
mod types;
mod variants;

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashSet;

use super::ledger::{Detail, Ledger, Spot};
use super::subject::Subjects;
use super::view::View;
use super::{Direction, Finding, Options, Rule, Surface};
use crate::config::Target;
use crate::error::{Place, Result};
use crate::load::{Location, Node, Schemas};
use crate::model::names::address;
use crate::model::{self, Model, Ty, TypeId};

/// One version's types, and the schemas that they come from.
struct Version<'a> {
    schemas: &'a Schemas,
    model: Model,
    by_rust_name: BTreeMap<String, TypeId>,
}

/// Where two types are compared, and what programs do with them there.
#[derive(Clone)]
struct Site<'a> {
    /// `Backward` if programs build the type, `Forward` if they read it.
    way: Direction,
    node: Node<'a>,
    /// What messages call it.
    label: String,
    /// The named types that it is written in.
    owners: (TypeId, TypeId),
}

struct Comparison<'c, 'a> {
    subjects: &'c Subjects<'a>,
    old: &'c Version<'a>,
    new: &'c Version<'a>,
    has_rust_target: bool,
    pending: VecDeque<(TypeId, TypeId, Direction)>,
    seen: FxHashSet<(TypeId, TypeId, Direction)>,
    found: Vec<(Finding, Option<String>, Vec<Spot>)>,
}

pub(super) fn compare(subjects: &Subjects<'_>, options: &Options, ledger: &mut Ledger<'_>) {
    let (old, new) = match versions(subjects, &options.target) {
        Ok(versions) => versions,
        Err(_)
            if subjects
                .old
                .roots()
                .map(|root| root.value)
                .eq(subjects.new.roots().map(|root| root.value)) =>
        {
            return;
        }
        Err(error) => {
            let place =
                error.place().cloned().unwrap_or_else(|| Place::at_line(&options.target.schema, 1));
            let message = format!("cannot check generated source: {}", error.message());
            ledger.push(Finding::new(Rule::Undecided, place, message));
            return;
        }
    };
    let mut comparison = Comparison {
        subjects,
        old: &old,
        new: &new,
        has_rust_target: options.target.rust.is_some(),
        pending: VecDeque::new(),
        seen: FxHashSet::default(),
        found: Vec::new(),
    };
    comparison.definitions(options.direction.unwrap_or(Direction::Both));
    while let Some((old, new, way)) = comparison.pending.pop_front() {
        comparison.declarations(old, new, way);
    }
    for (finding, seen_in, spots) in comparison.found {
        ledger.add_once(finding, seen_in.as_deref(), spots);
    }
}

fn versions<'a>(subjects: &Subjects<'a>, target: &Target) -> Result<(Version<'a>, Version<'a>)> {
    let new = Version::new(subjects.new, target)?;
    let mut target = target.clone();
    let names = subjects.old.definitions().into_iter().map(|definition| definition.name.to_owned());
    let known: FxHashSet<String> =
        subjects.old.all().map(|node| address(&node)).chain(names).collect();
    target.rename.retain(|key, _| known.contains(key));
    // A root without a title is named after its file, and `old.json` is no older name of `new.json`.
    let [old_roots, new_roots] =
        [subjects.old, subjects.new].map(|it| Vec::from_iter(it.entry_roots()));
    if let ([old_root], [new_root]) = (&old_roots[..], &new_roots[..])
        && old_root.text("title").is_none()
        && address(old_root) != address(new_root)
        && let Some(name) = new.name_at(&new_root.place())
    {
        let mut renamed = target.clone();
        renamed.rename.insert(address(old_root), name);
        if let Ok(old) = Version::new(subjects.old, &renamed) {
            return Ok((old, new));
        }
    }
    Ok((Version::new(subjects.old, &target)?, new))
}

impl<'a> Version<'a> {
    fn new(schemas: &'a Schemas, target: &Target) -> Result<Self> {
        let model = Model::build(schemas, target)?;
        let by_rust_name = model.types().map(|(id, def)| (def.rust_name.clone(), id)).collect();
        Ok(Self { schemas, model, by_rust_name })
    }

    fn name_at(&self, place: &Place) -> Option<String> {
        let mut definitions = self.model.types().filter(|(_, def)| def.is_definition);
        definitions.find(|(_, def)| def.place == *place).map(|(_, def)| def.name.clone())
    }

    fn node(&self, id: TypeId) -> Option<Node<'a>> {
        let place = &self.model[id].place;
        let file = self.schemas.paths().position(|path| path == place.file)?;
        self.schemas.node(&Location { file, pointer: place.pointer.clone() })
    }
}

impl<'a> Comparison<'_, 'a> {
    fn definitions(&mut self, default: Direction) {
        let definitions = |version: &Version<'_>| -> BTreeMap<String, TypeId> {
            version
                .model
                .types()
                .filter(|(_, def)| def.is_definition)
                .map(|(id, def)| (def.name.clone(), id))
                .collect()
        };
        let kept = definitions(self.new);
        for (name, id) in definitions(self.old) {
            let Some(old) = self.old.node(id) else { continue };
            let root = self
                .subjects
                .pairs
                .iter()
                .find(|pair| pair.name.is_none() && pair.old.id() == old.id());
            let Some((&new_id, node)) =
                kept.get(&name).and_then(|id| Some((id, self.new.node(*id)?)))
            else {
                let place = self.subjects.place_of_removed(&old);
                let finding = Finding::new(
                    Rule::TypeRemoved,
                    place,
                    format!("the type `{name}` was removed or renamed"),
                );
                let finding = finding
                    .within(root.is_none().then_some(&name))
                    .breaking([Surface::Rust, Surface::TypeScript]);
                self.found.push((finding, None, Vec::new()));
                continue;
            };
            let direction = match self.old.model[id].direction {
                model::Direction::In => Direction::Backward,
                model::Direction::Out => Direction::Forward,
                model::Direction::Both if old.get("x-direction").is_some() => Direction::Both,
                model::Direction::Both => default,
            };
            for way in Direction::WAYS.into_iter().filter(|&way| direction.includes(way)) {
                let site = Site {
                    way,
                    node: node.clone(),
                    label: format!("`{name}`"),
                    owners: (id, new_id),
                };
                self.types(&Ty::Named(id), &Ty::Named(new_id), &site);
            }
        }
    }

    fn definition_of(&self, node: &Node<'a>) -> Option<String> {
        self.subjects.pairs[self.subjects.owner(node)?].name.clone()
    }

    /// Reports a break of the languages that are marked. Rust alone counts only where it is generated.
    fn report(
        &mut self,
        finding: Finding,
        site: &Site<'a>,
        rust: bool,
        typescript: bool,
        details: &[Detail],
    ) {
        let is_about_a_name = matches!(finding.rule, Rule::FieldRemoved | Rule::VariantRemoved)
            && finding.name.is_some();
        if !(typescript || rust && (self.has_rust_target || is_about_a_name)) {
            return;
        }
        let surfaces = [(rust, Surface::Rust), (typescript, Surface::TypeScript)];
        let mut finding = finding.breaking(
            surfaces.into_iter().filter_map(|(breaks, surface)| breaks.then_some(surface)),
        );
        let seen_in = self.definition_of(&site.node);
        finding.definition = finding.definition.or(seen_in.clone());
        let parts = View::wide(&site.node).parts;
        let spots =
            parts.iter().flat_map(|part| details.iter().map(|detail| (part.id(), detail.clone())));
        self.found.push((finding, seen_in, spots.collect()));
    }

    fn renamed(&mut self, site: &Site<'a>, old: &str, new: &str) {
        if old != new {
            let message = format!("Rust's `{old}`, in {}, is now `{new}`", site.label);
            self.report(
                Finding::new(Rule::RustNameChanged, site.node.place(), message).named(old),
                site,
                true,
                false,
                &[],
            );
        }
    }
}
