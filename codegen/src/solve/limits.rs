//! The keywords that hold no subschema: `type` and the bounds.

use serde_json::Value;

use super::{Kind, Shape, Term, Terms, exact};
use crate::load::Node;

impl Terms {
    pub(super) fn of_type(&mut self, name: &Value) -> Term {
        match name.as_str() {
            Some("null") => self.is(Kind::Null),
            Some("boolean") => self.is(Kind::Boolean),
            Some("number") => self.is(Kind::Number),
            Some("integer") => self.atom(Shape::MultipleOf(exact(&1.into()))),
            Some("string") => self.is(Kind::String),
            Some("array") => self.is(Kind::Array),
            _ => self.is(Kind::Object),
        }
    }

    /// The names that a schema's own `properties` and `patternProperties` cover.
    pub fn declared_names(&mut self, node: &Node<'_>) -> Term {
        let mut sets = vec![self.strings(node.members("properties").iter().map(|(name, _)| *name))];
        sets.extend(
            node.members("patternProperties").iter().map(|(source, _)| self.matches(source)),
        );
        self.any(sets)
    }

    /// The keywords that bound a number or a size.
    pub(super) fn limit(&mut self, node: &Node<'_>, keyword: &str, value: &Value) -> Option<Term> {
        let number = value.as_number()?;
        // Draft 4 makes a bound exclusive with a flag beside it.
        let flag = |name| node.value.get(name) == Some(&Value::Bool(true));
        let (size, beyond) = (count(value), count(value).saturating_add(1));
        let (kind, shape, holds) = match keyword {
            "minimum" if !flag("exclusiveMinimum") => {
                (Kind::Number, Shape::AtLeast(exact(number)), true)
            }
            "minimum" | "exclusiveMinimum" => (Kind::Number, Shape::Above(exact(number)), true),
            "maximum" if !flag("exclusiveMaximum") => {
                (Kind::Number, Shape::Above(exact(number)), false)
            }
            "maximum" | "exclusiveMaximum" => (Kind::Number, Shape::AtLeast(exact(number)), false),
            "multipleOf" => (Kind::Number, Shape::MultipleOf(exact(number)), true),
            "minLength" => (Kind::String, Shape::MinSize(Kind::String, size), true),
            "maxLength" => (Kind::String, Shape::MinSize(Kind::String, beyond), false),
            "minItems" => (Kind::Array, Shape::MinSize(Kind::Array, size), true),
            "maxItems" => (Kind::Array, Shape::MinSize(Kind::Array, beyond), false),
            "minProperties" => (Kind::Object, Shape::MinSize(Kind::Object, size), true),
            "maxProperties" => (Kind::Object, Shape::MinSize(Kind::Object, beyond), false),
            _ => return None,
        };
        let atom = self.atom(shape);
        Some(if holds { self.when(kind, atom) } else { !atom })
    }
}

/// A size, which a schema may write as `2` or as `2.0`.
pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| value.as_f64().unwrap_or_default() as u64)
}
