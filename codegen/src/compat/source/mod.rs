//! Compares the types that the generator makes of the two versions.
//!
//! This pairs the parts of two models. What breaks a program is for each language to say.

mod fields;
mod types;
mod variants;

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use rustc_hash::FxHashSet;

use super::findings::{CauseKey, Detail, Findings};
use super::places::ancestors;
use super::subject::Subjects;
use super::{Direction, Finding, Options, Rule};
use crate::config::Target;
use crate::error::{Place, Result};
use crate::lang::change::{Change, Parts, Position, SourceRules, Usage};
use crate::lang::source_rules;
use crate::load::{FlatSchema, Location, Node, Schemas};
use crate::model::{self, Model, Ty, TypeId, address};
use crate::stack::map_both;

/// One version's types, and the schemas that they come from.
struct Version<'a> {
    schemas: &'a Schemas,
    model: Model,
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

impl Site<'_> {
    fn usage(&self) -> Usage<'_> {
        Usage { way: self.way, label: &self.label, owners: self.owners }
    }
}

struct Comparison<'c, 'a> {
    subjects: &'c Subjects<'a>,
    old: &'c Version<'a>,
    new: &'c Version<'a>,
    languages: &'c [Box<dyn SourceRules + 'c>],
    /// Whether the target generates code, so that programs may use even the names that the generator makes up.
    is_generated: bool,
    pending: VecDeque<(TypeId, TypeId, Direction)>,
    seen: FxHashSet<(TypeId, TypeId, Direction)>,
    found: Vec<(Finding, Option<String>, Vec<CauseKey>)>,
}

pub(super) fn compare(subjects: &Subjects<'_>, options: &Options, findings: &mut Findings<'_>) {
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
            findings.push(Finding::new(Rule::Undecided, place, message));
            return;
        }
    };
    let languages = source_rules(&old.model, &new.model, &options.target);
    let mut comparison = Comparison {
        subjects,
        old: &old,
        new: &new,
        languages: &languages,
        is_generated: options.target.outputs().next().is_some(),
        pending: VecDeque::new(),
        seen: FxHashSet::default(),
        found: Vec::new(),
    };
    comparison.definitions(options.direction.unwrap_or(Direction::Both));
    comparison.bodies();
    while let Some((old, new, way)) = comparison.pending.pop_front() {
        comparison.declarations(old, new, way);
    }
    for (finding, seen_in, cause_keys) in comparison.found {
        findings.add_once(finding, seen_in.as_deref(), cause_keys);
    }
}

fn versions<'a>(subjects: &Subjects<'a>, today: &Target) -> Result<(Version<'a>, Version<'a>)> {
    let mut target = today.clone();
    if !target.rename.is_empty() {
        let names =
            subjects.old.definitions().into_iter().map(|definition| definition.name.to_owned());
        let known: FxHashSet<String> =
            subjects.old.all().map(|node| address(&node)).chain(names).collect();
        target.rename.retain(|key, _| known.contains(key));
    }
    // A root without a title is named after its file, and `old.json` is no older name of `new.json`.
    let [old_roots, new_roots] =
        [subjects.old, subjects.new].map(|it| Vec::from_iter(it.entry_roots()));
    let entry_path =
        (old_roots.len() == 1 && new_roots.len() == 1).then(|| &*new_roots[0].file().path);
    let both = [(subjects.old, &target, entry_path), (subjects.new, today, None)];
    let [old, new] = map_both(both, |&(schemas, target, path)| Version::new(schemas, target, path));
    let new = new?;
    if let ([old_root], [new_root]) = (&old_roots[..], &new_roots[..])
        && old_root.text("title").is_none()
        && address(old_root) != address(new_root)
        && let Some(name) = new.name_at(&new_root.place())
    {
        let mut renamed = target.clone();
        renamed.rename.insert(address(old_root), name);
        if let Ok(old) = Version::new(subjects.old, &renamed, entry_path) {
            return Ok((old, new));
        }
    }
    Ok((old?, new))
}

impl<'a> Version<'a> {
    fn new(schemas: &'a Schemas, target: &Target, entry_path: Option<&Path>) -> Result<Self> {
        Ok(Self { schemas, model: Model::build_as(schemas, target, entry_path)? })
    }

    fn name_at(&self, place: &Place) -> Option<String> {
        let mut definitions = self.model.types().filter(|(_, def)| def.is_definition);
        definitions.find(|(_, def)| def.place == *place).map(|(_, def)| def.name.clone())
    }

    fn node(&self, id: TypeId) -> Option<Node<'a>> {
        self.schemas.node(&self.model[id].location)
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
            let is_made_up = self.old.model[id].is_body && !self.is_generated;
            let Some(old) = self.old.node(id).filter(|_| !is_made_up) else { continue };
            let root = self
                .subjects
                .pairs
                .first()
                .filter(|it| it.name.is_none() && it.old.id() == old.id());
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
                    .breaking(self.languages.iter().map(|language| language.surface()));
                self.found.push((finding, None, Vec::new()));
                continue;
            };
            let direction = match self.old.model[id].direction {
                model::Direction::In => Direction::Backward,
                model::Direction::Out => Direction::Forward,
                model::Direction::Both
                    if old.get("x-direction").is_some() || old.flow().is_some() =>
                {
                    Direction::Both
                }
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

    /// An operation may come to use another type, which then has to serve as the old one did.
    fn bodies(&mut self) {
        let [olds, news] = [self.old, self.new].map(|version| {
            let definitions = version.model.types().filter(|(_, def)| def.is_definition);
            definitions.map(|(id, def)| (def.location.clone(), id)).collect::<BTreeMap<_, _>>()
        });
        let find = |types: &BTreeMap<Location, TypeId>, node: &Node<'a>| {
            types.get(&node.location).or_else(|| types.get(&node.target()?.location)).copied()
        };
        for subject in self.subjects.pairs.iter().filter(|subject| !subject.operations.is_empty()) {
            if let Some((old, new)) = find(&olds, &subject.old).zip(find(&news, &subject.new)) {
                let label = format!("`{}`", subject.name.as_deref().unwrap_or_default());
                let site = Site {
                    way: subject.direction,
                    node: subject.new.clone(),
                    label,
                    owners: (old, new),
                };
                self.types(&Ty::Named(old), &Ty::Named(new), &site);
            }
        }
    }

    fn definition_of(&self, node: &Node<'a>) -> Option<String> {
        let removed = || {
            let around: Vec<_> = ancestors(node).map(|it| it.id()).collect();
            self.subjects.removed.iter().find(|(_, it)| around.contains(&it.id()))
        };
        match self.subjects.owner(node) {
            Some(index) => self.subjects.pairs[index].name.clone(),
            None => removed().map(|(name, _)| name.clone()),
        }
    }

    /// Reports a change for the languages that it breaks.
    fn report(
        &mut self,
        finding: Finding,
        change: &Change<'_>,
        site: &Site<'a>,
        details: &[Detail],
    ) {
        let broken = self.languages.iter().filter(|it| it.is_broken_by(change, &site.usage()));
        // Any language's programs may spell a name that is gone.
        let is_about_a_name = matches!(finding.rule, Rule::FieldRemoved | Rule::VariantRemoved)
            && finding.name.is_some();
        if broken.clone().any(|language| language.is_checked() || is_about_a_name) {
            self.add(finding.breaking(broken.map(|language| language.surface())), site, details);
        }
    }

    /// Reports what each language's own surface says of two parts.
    fn compare_surfaces(&mut self, parts: &Parts<'_>, site: &Site<'a>) {
        for language in self.languages.iter().filter(|language| language.is_checked()) {
            for difference in language.differences(parts, &site.usage()) {
                let node = match &difference.position {
                    Position::Part => None,
                    Position::Owner => self.new.node(site.owners.1),
                    Position::Required(key) => fields::requirement_of(&site.node, key),
                };
                let node = node.unwrap_or_else(|| site.node.clone());
                let is_retyped =
                    difference.rule == Rule::GeneratedTypeChanged && difference.name.is_none();
                let details = if is_retyped { types::shaping_keywords() } else { Vec::new() };
                let finding = Finding::new(difference.rule, node.place(), difference.message)
                    .within(self.definition_of(&node).as_deref())
                    .breaking([language.surface()]);
                self.add(Finding { name: difference.name, ..finding }, site, &details);
            }
        }
    }

    fn add(&mut self, mut finding: Finding, site: &Site<'a>, details: &[Detail]) {
        let seen_in = self.definition_of(&site.node);
        finding.definition = finding.definition.or(seen_in.clone());
        let mut parts = FlatSchema::wide(&site.node).parts;
        // A tag may be written beside a branch's `$ref`, as that of a `discriminator` is.
        let beside = parts.iter().filter(|part| {
            matches!(details, [Detail::Variant(_)]) && part.keyword("$ref").is_some()
        });
        let tags: Vec<_> =
            beside.flat_map(|part| part.members("properties")).map(|(_, tag)| tag).collect();
        parts.extend(tags);
        let keys =
            parts.iter().flat_map(|part| details.iter().map(|detail| (part.id(), detail.clone())));
        self.found.push((finding, seen_in, keys.collect()));
    }
}
