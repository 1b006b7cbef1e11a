//! Whether a given value is in a term.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::{Kind, Shape, Solver, Term, exact};

/// Results by term and address of the value, without which shared subterms cost exponential time.
pub(super) type Checked = FxHashMap<(Term, *const Value), bool>;

impl Solver {
    pub fn holds(&mut self, term: Term, value: &Value) -> bool {
        self.check(term, value, &mut Checked::default())
    }

    pub(super) fn check(&mut self, term: Term, value: &Value, checked: &mut Checked) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        let shape = self.terms.shape(term);
        let truth = if matches!(*shape, Shape::All(_) | Shape::Several(_)) {
            let key = (term.positive(), std::ptr::from_ref(value));
            checked.get(&key).copied().unwrap_or_else(|| {
                let truth = self.check_shape(&shape, value, checked);
                checked.insert(key, truth);
                truth
            })
        } else {
            self.check_shape(&shape, value, checked)
        };
        truth != term.is_negated()
    }

    fn check_shape(&mut self, shape: &Shape, value: &Value, checked: &mut Checked) -> bool {
        match (shape, value) {
            (Shape::All(parts), _) => parts.iter().all(|&part| self.check(part, value, checked)),
            (Shape::Several(parts), _) => {
                parts.iter().filter(|&&part| self.check(part, value, checked)).nth(1).is_some()
            }
            (Shape::Deferred(slot), _) => self.check(self.terms.meaning(*slot), value, checked),
            (Shape::Is(kind), _) => Kind::of(value) == *kind,
            (Shape::MinSize(kind, least), _) => Kind::of(value) == *kind && size(value) >= *least,
            (Shape::True, Value::Bool(truth)) => *truth,
            (Shape::Numbers(set), Value::Number(number)) => set.contains(&exact(number)),
            (Shape::AtLeast(bound), Value::Number(number)) => exact(number) >= *bound,
            (Shape::Above(bound), Value::Number(number)) => exact(number) > *bound,
            (Shape::MultipleOf(step), Value::Number(number)) => (exact(number) / step).is_integer(),
            (Shape::Strings(set), Value::String(text)) => set.contains(text),
            (Shape::Matches(source), Value::String(text)) => self.patterns.matches(source, text),
            (Shape::Item(index, term), Value::Array(items)) => {
                items.get(*index).is_some_and(|item| self.check(*term, item, checked))
            }
            (Shape::Count { from, item: term, least }, Value::Array(items)) => {
                let counted =
                    items.iter().skip(*from).filter(|item| self.check(*term, item, checked));
                counted.count() as u64 >= *least
            }
            (Shape::Unique, Value::Array(items)) => {
                let mut seen = FxHashSet::default();
                items.iter().all(|item| seen.insert(self.terms.among([item])))
            }
            (Shape::Property(name, term), Value::Object(members)) => {
                members.get(name).is_some_and(|member| self.check(*term, member, checked))
            }
            (Shape::SomeProperty { key, value: term }, Value::Object(members)) => members
                .iter()
                .any(|(name, member)| self.names(*key, name) && self.check(*term, member, checked)),
            _ => false,
        }
    }

    /// Whether the string `name` is in `key`.
    pub(super) fn names(&mut self, key: Term, name: &str) -> bool {
        key == Term::ANYTHING || self.holds(key, &name.into())
    }
}

fn size(value: &Value) -> u64 {
    let size = match value {
        Value::String(text) => text.chars().count(),
        Value::Array(items) => items.len(),
        Value::Object(members) => members.len(),
        _ => 0,
    };
    size as u64
}
