//! Says which rule a refusal falls under, and what it would take to let that one cause pass.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::findings::Detail;
use super::refusal::Refusal;
use super::render::abridged;
use super::{Direction, Rule};
use crate::load::{FlatSchema, Schemas};
use crate::solve::{Kind, Lowering, Reading, Shape, Term};

const QUOTED_CHARACTERS: usize = 80;

pub(super) struct Description {
    pub rule: Rule,
    pub message: String,
    pub detail: Detail,
    /// The values that the clause refuses for this same cause.
    pub exemption: Term,
}

/// The constants and property names that a schema spells out. Other values are only examples.
pub(super) struct Vocabulary(FxHashSet<String>);

impl Vocabulary {
    pub fn of(schemas: &Schemas) -> Self {
        let mut words = FxHashSet::default();
        for node in schemas.all() {
            words.extend(node.members("properties").into_iter().map(|(name, _)| name.to_owned()));
            words.extend(FlatSchema { parts: vec![node] }.constants().into_iter().map(label));
        }
        Self(words)
    }
}

pub(super) fn describe<'a>(
    refusal: &Refusal<'a, '_>,
    way: Direction,
    written: &Vocabulary,
    lowering: &mut Lowering<'a>,
) -> Description {
    let Refusal { node, clause, value, key, holder } = refusal;
    let within = holder.map_or(String::new(), |name| format!(" in `{name}`"));
    let (is, _) = way.roles("is no longer", "is now");
    let general = |rules: (Rule, Rule), message: String| Description {
        rule: way.roles(rules.0, rules.1).0,
        message,
        detail: Detail::Keyword(clause.keyword.to_owned()),
        exemption: Term::ANYTHING,
    };
    let variant = |name: String, exemption: Term| Description {
        detail: Detail::Variant(name.clone()),
        exemption,
        ..general(
            (Rule::VariantRemoved, Rule::VariantAdded),
            format!("`{name}` {is} one of the variants"),
        )
    };
    let shown = abridged(&value.to_string(), QUOTED_CHARACTERS);
    let is_spelled_out = |value: &Value| written.0.contains(&label(value));

    if let Some(key) = key {
        let rules = (Rule::PropertyRefused, Rule::PropertyAllowed);
        if !written.0.contains(*key) {
            return general(rules, format!("a property such as `{key}` {is} allowed"));
        }
        let exemption = lowering.terms().has(key);
        let detail = Detail::Property((*key).to_owned());
        return Description {
            detail,
            exemption,
            ..general(rules, format!("the property `{key}` {is} allowed"))
        };
    }
    match (clause.keyword, &clause.member) {
        ("required", Some(name)) => {
            let message = format!("`{name}` {} required", way.roles("is now", "is no longer").0);
            let rules = (Rule::RequiredPropertyAdded, Rule::RequiredPropertyRemoved);
            Description { detail: Detail::Property(name.clone()), ..general(rules, message) }
        }
        ("properties", Some(name)) => {
            let member = abridged(&value[name].to_string(), QUOTED_CHARACTERS);
            let message = match way {
                Direction::Forward => {
                    format!("`{name}` is no longer declared, and may be {member}")
                }
                _ => format!("`{name}` is now declared, and may no longer be {member}"),
            };
            let rules = (Rule::PropertyDeclared, Rule::PropertyUndeclared);
            Description { detail: Detail::Property(name.clone()), ..general(rules, message) }
        }
        ("type", _) => general(
            (Rule::TypeNarrowed, Rule::TypeWidened),
            format!("{} {is} allowed{within}", sort_of(value)),
        ),
        ("oneOf", _)
            if node
                .elements("oneOf")
                .iter()
                .any(|branch| lowering.accepts(branch, Reading::Exact, value)) =>
        {
            let fits = way.roles("now fits", "no longer fits").0;
            general(
                (Rule::VariantsOverlap, Rule::VariantsOverlap),
                format!("{shown} {fits} several branches of `oneOf`"),
            )
        }
        ("enum" | "const" | "anyOf" | "oneOf", _) if is_spelled_out(value) => {
            variant(label(value), lowering.terms().among([*value]))
        }
        ("anyOf" | "oneOf", _) => {
            let tagged =
                FlatSchema::of(node).union_tag().and_then(|(tag, _)| Some((tag, value.get(tag)?)));
            match tagged.filter(|(_, tag)| is_spelled_out(tag)) {
                Some((name, tag)) => {
                    let only = lowering.terms().among([tag]);
                    variant(
                        label(tag),
                        lowering.terms().atom(Shape::Property(name.to_owned(), only)),
                    )
                }
                None => Description {
                    exemption: lowering.terms().is(Kind::of(value)),
                    ..general(
                        (Rule::VariantRemoved, Rule::VariantAdded),
                        format!("{shown} {is} in a branch of the union"),
                    )
                },
            }
        }
        (keyword, _) => {
            let text = abridged(&clause.schema(node).value.to_string(), QUOTED_CHARACTERS);
            let member =
                clause.member.as_ref().map_or(String::new(), |member| format!("/{member}"));
            let constraint = if keyword.is_empty() {
                "`false`".to_owned()
            } else {
                format!("`{keyword}{member}: {text}`")
            };
            let message = match way {
                Direction::Forward => {
                    format!("{shown} is now allowed{within}, which {constraint} refused")
                }
                _ => format!("{constraint} refuses {shown}{within}, which was allowed"),
            };
            let detail = Detail::Keyword(format!("{keyword}{member}"));
            Description {
                detail,
                ..general((Rule::ConstraintTightened, Rule::ConstraintLoosened), message)
            }
        }
    }
}

fn sort_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(number) if number.is_f64() => "a fraction",
        Value::Number(_) => "an integer",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

/// How a constant is named in findings and waivers: a string as it is, anything else as JSON.
pub(super) fn label(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
