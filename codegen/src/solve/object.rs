//! The theory of objects.
//!
//! The literals split all names into regions within which no literal tells one name from another.
//! Each "some property is…" is then given to a property that is already there, or to a new one.

use std::collections::BTreeMap;

use serde_json::Value;

use super::distinct::DistinctValues;
use super::search::{Built, Sizes};
use super::{Answer, Cause, Kind, Shape, Solver, Term, Undecided, UndecidedParts};

const MAX_PROPERTIES: u64 = 100_000;
/// How many names of the way to an undecided part are kept.
const MAX_PATH: usize = 16;

/// A literal about the properties whose names are in `key`.
struct Rule {
    literal: Term,
    key: Term,
    value: Term,
}

#[derive(Default)]
struct Named {
    required: bool,
    /// Each literal about the name, with what it asks of the value.
    literals: Vec<(Term, Term)>,
}

struct Constraints {
    sizes: Sizes,
    named: BTreeMap<String, Named>,
    /// Every such property has such a value.
    every: Vec<Rule>,
    /// Some such property has such a value.
    some: Vec<Rule>,
}

struct Region {
    /// One of its names.
    example: String,
    /// All of its names, if it has more than the example.
    others: Option<DistinctValues>,
    value: Term,
}

#[derive(Clone)]
struct Member {
    region: usize,
    name: String,
    value: Term,
}

impl Solver {
    pub(super) fn build_object(&mut self, literals: &[Term]) -> Result<Built, Undecided> {
        let demands = self.object_constraints(literals);
        let (mut regions, mut members, mut undecided_parts) =
            (Vec::new(), Vec::new(), UndecidedParts::default());
        for (name, _) in demands.named.iter().filter(|(_, named)| named.required) {
            let (causes, value) = self.constraints_on(name, &demands);
            match self.solve_member(name, value) {
                Ok(None) => return Ok(Built::Conflict(causes)),
                answer => drop(undecided_parts.defer(answer)?),
            }
            members.push(Member { region: regions.len(), name: name.clone(), value });
            regions.push(Region { example: name.clone(), others: None, value });
        }
        let count = members.len() as u64;
        if count.max(demands.sizes.min) > demands.sizes.max {
            return Ok(Built::Conflict(literals.to_vec()));
        }
        if let Some(conflict) = self.head_on_conflict(&demands) {
            return Ok(Built::Conflict(conflict));
        }
        if count < demands.sizes.min || !demands.some.is_empty() {
            self.add_optional_regions(&demands, &mut regions)?;
        }
        for rule in &demands.some {
            if !self.has_home(rule, &regions)? {
                let others =
                    |literal: &Term| demands.some.iter().any(|other| other.literal == *literal);
                let core =
                    literals.iter().filter(|literal| !others(literal)).chain([&rule.literal]);
                return Ok(Built::Conflict(core.copied().collect()));
            }
        }
        let placed = self.place(&demands.some, &mut regions, &mut members, demands.sizes.max)?;
        if placed.is_none() || self.pad(&mut regions, &mut members, demands.sizes.min)?.is_none() {
            return Ok(Built::Conflict(literals.to_vec()));
        }
        undecided_parts.nothing_found::<()>()?;

        let mut values = Vec::new();
        for member in &members {
            values.push(self.solve(member.value)?.ok_or(Cause::TooLarge)?);
        }
        let names = members.into_iter().map(|member| member.name);
        Ok(Built::Value(Value::Object(names.zip(self.copy(&values)?).collect())))
    }

    fn object_constraints(&self, literals: &[Term]) -> Constraints {
        let mut demands = Constraints {
            sizes: Sizes::ANY,
            named: BTreeMap::new(),
            every: Vec::new(),
            some: Vec::new(),
        };
        for &literal in literals {
            let holds = !literal.is_negated();
            match &*self.terms.shape(literal) {
                Shape::MinSize(_, least) => demands.sizes.require(*least, holds),
                Shape::Property(name, value) => {
                    let named = demands.named.entry(name.clone()).or_default();
                    named.required |= holds;
                    named.literals.push((literal, value.signed(holds)));
                }
                &Shape::SomeProperty { key, value } => {
                    let rules = if holds { &mut demands.some } else { &mut demands.every };
                    rules.push(Rule { literal, key, value: value.signed(holds) });
                }
                _ => {}
            }
        }
        demands
    }

    /// Two rules about the same names that leave no value, which takes no regions to see.
    fn head_on_conflict(&mut self, demands: &Constraints) -> Option<Vec<Term>> {
        let pairs = demands
            .some
            .iter()
            .flat_map(|some| demands.every.iter().map(move |every| (some, every)));
        pairs.filter(|(some, every)| some.key == every.key).find_map(|(some, every)| {
            let both = self.terms.all([some.value, every.value]);
            matches!(self.solve(both), Ok(None)).then(|| vec![some.literal, every.literal])
        })
    }

    /// The literals that apply to a property of this name, and the values that they leave it.
    fn constraints_on(&mut self, name: &str, demands: &Constraints) -> (Vec<Term>, Term) {
        let own =
            demands.named.get(name).into_iter().flat_map(|named| named.literals.iter().copied());
        let general = demands.every.iter().filter(|rule| self.names(rule.key, name));
        let (literals, values): (_, Vec<Term>) =
            own.chain(general.map(|rule| (rule.literal, rule.value))).unzip();
        (literals, self.terms.all(values))
    }

    fn solve_member(&mut self, name: &str, value: Term) -> Answer {
        self.spend(4).and_then(|()| self.solve(value)).map_err(|mut reason| {
            if reason.path.len() == MAX_PATH {
                reason.path.remove(0);
            }
            reason.path.push(name.to_owned());
            reason
        })
    }

    fn add_optional_regions(
        &mut self,
        demands: &Constraints,
        regions: &mut Vec<Region>,
    ) -> Result<(), Undecided> {
        for (name, _) in demands.named.iter().filter(|(_, named)| !named.required) {
            let (_, value) = self.constraints_on(name, demands);
            regions.push(Region { example: name.clone(), others: None, value });
        }
        self.spend(4 * regions.len())?;
        let named = self.terms.strings(demands.named.keys().map(String::as_str));
        let forbidden = demands.every.iter().filter(|rule| rule.value == Term::NOTHING);
        let mut parts = vec![self.terms.is(Kind::String), !named];
        parts.extend(forbidden.map(|rule| !rule.key));
        let unnamed = self.terms.all(parts);
        let mut uncovered = unnamed;
        while let Some((example, _)) = DistinctValues::of_names(uncovered).get(0, self)? {
            let example = example.as_str().unwrap_or_default().to_owned();
            let rules = demands.every.iter().chain(&demands.some);
            let sides: Vec<Term> =
                rules.map(|rule| rule.key.signed(self.names(rule.key, &example))).collect();
            let alike = self.terms.all(sides);
            let names = self.terms.all([unnamed, alike]);
            uncovered = self.terms.all([uncovered, !alike]);
            let (_, value) = self.constraints_on(&example, demands);
            regions.push(Region { example, others: Some(DistinctValues::of_names(names)), value });
        }
        Ok(())
    }

    /// False if no property at all can meet the rule.
    fn has_home(&mut self, rule: &Rule, regions: &[Region]) -> Result<bool, Undecided> {
        for region in regions {
            if self.names(rule.key, &region.example) {
                let value = self.terms.all([region.value, rule.value]);
                if !matches!(self.solve_member(&region.example, value), Ok(None)) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Adds to or narrows `members` until each rule is met by one of them.
    fn place(
        &mut self,
        rules: &[Rule],
        regions: &mut [Region],
        members: &mut Vec<Member>,
        max: u64,
    ) -> Answer<()> {
        let Some((rule, later)) = rules.split_first() else { return Ok(Some(())) };
        let (mut undecided_parts, present) = (UndecidedParts::default(), members.len());
        let room = if (present as u64) < max { regions.len() } else { 0 };
        for option in 0..present + room {
            self.spend(2 + present / 4)?;
            let region =
                members.get(option).map_or_else(|| option - present, |member| member.region);
            if !self.names(rule.key, &regions[region].example) {
                continue;
            }
            let mut tried = members.clone();
            if option >= present {
                let used = members.iter().filter(|member| member.region == region).count();
                let Some(name) = undecided_parts.defer(regions[region].name(used, self))? else {
                    continue;
                };
                tried.push(Member { region, name, value: regions[region].value });
            }
            let member = &mut tried[option.min(present)];
            member.value = self.terms.all([member.value, rule.value]);
            if undecided_parts.defer(self.solve_member(&member.name, member.value))?.is_some()
                && undecided_parts.defer(self.place(later, regions, &mut tried, max))?.is_some()
            {
                *members = tried;
                return Ok(Some(()));
            }
        }
        undecided_parts.nothing_found()
    }

    /// Adds members until there are `min` of them.
    fn pad(&mut self, regions: &mut [Region], members: &mut Vec<Member>, min: u64) -> Answer<()> {
        let mut undecided_parts = UndecidedParts::default();
        for (index, region) in regions.iter_mut().enumerate() {
            if members.len() as u64 >= min {
                break;
            }
            if undecided_parts.defer(self.solve_member(&region.example, region.value))?.is_none() {
                continue;
            }
            let mut used = members.iter().filter(|member| member.region == index).count();
            while (members.len() as u64) < min
                && let Some(name) = undecided_parts.defer(region.name(used, self))?
            {
                if min > MAX_PROPERTIES && used > 1_000 {
                    return Err(Cause::TooLarge.into());
                }
                members.push(Member { region: index, name, value: region.value });
                used += 1;
            }
        }
        if members.len() as u64 >= min { Ok(Some(())) } else { undecided_parts.nothing_found() }
    }
}

impl Region {
    fn name(&mut self, index: usize, solver: &mut Solver) -> Answer<String> {
        let Some(supply) = &mut self.others else {
            return Ok((index == 0).then(|| self.example.clone()));
        };
        let name = supply.get(index, solver)?;
        Ok(name.and_then(|(name, _)| name.as_str().map(str::to_owned)))
    }
}
