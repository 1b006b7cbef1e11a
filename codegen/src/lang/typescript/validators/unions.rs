//! The function that checks a union: by its tag where there is one, and otherwise branch by branch.

use std::collections::{BTreeMap, BTreeSet};

use super::{Emitter, Variable, block, cases, one_of};
use crate::model::{Kind, Ty, Union, canonical};

const ACCEPT: &str = "return undefined;";

/// A variant that is more than a constant.
struct Branch<'a> {
    function: String,
    tags: &'a [String],
    /// The one sort of value that it takes, if that is plain to see.
    sort: Option<Sort>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Sort {
    fn noun(self) -> &'static str {
        match self {
            Self::Boolean => "a boolean",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Array => "an array",
            Self::Object => "an object",
        }
    }
}

impl<'a> Emitter<'a> {
    pub(super) fn union(&mut self, union: &'a Union, function: &str) -> Vec<String> {
        let (mut constants, mut branches, mut expected) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (index, variant) in union.variants.iter().enumerate() {
            let function = match &variant.ty {
                Ty::Null | Ty::Const(_) => {
                    let value = if let Ty::Const(value) = &variant.ty {
                        value
                    } else {
                        &serde_json::Value::Null
                    };
                    constants.push(self.equals("value", value));
                    expected.insert(canonical(value));
                    continue;
                }
                Ty::Named(id) | Ty::Recursive(id) => self.names[id].clone(),
                ty => {
                    let (name, check) =
                        (format!("{function}_{index}"), self.check(ty, &Variable::argument()));
                    self.define(name.clone(), check);
                    name
                }
            };
            let sort = self.sort(&variant.ty);
            expected.extend(sort.map(|sort| sort.noun().to_owned()));
            branches.push(Branch { function, tags: &variant.tags, sort });
        }
        let mut statements = Vec::new();
        if !constants.is_empty() {
            statements.push(format!("if ({}) {ACCEPT}", constants.join(" || ")));
        }
        let is_open = union.other.is_some() && union.tag.is_none();
        let expected = Vec::from_iter(expected).join(" or ");
        let refusal = Variable::argument().issue(&if expected.is_empty() {
            "no value is allowed".into()
        } else {
            format!("expected {expected}")
        });
        let mut attempts =
            Vec::from_iter(union.tag.as_deref().map(|key| self.tagged(union, key, &branches)));
        let is_left =
            |branch: &&Branch<'_>| union.tag.is_none() || branch.sort != Some(Sort::Object);
        attempts.extend(branches.iter().filter(is_left).map(|branch| self.attempt(branch, true)));
        let has_issue = attempts.iter().any(|attempt| attempt.contains("best ="));
        statements
            .extend(has_issue.then(|| format!("let best: {}Issue | undefined;", self.prefix)));
        statements.extend(attempts);
        if !is_open {
            statements
                .push(format!("return {}{refusal};", if has_issue { "best ?? " } else { "" }));
        }
        statements
    }

    /// Settles every object.
    fn tagged(&self, union: &Union, key: &str, branches: &[Branch<'_>]) -> String {
        let mut by_tag = BTreeMap::<&str, Vec<&Branch<'_>>>::new();
        for branch in branches {
            branch.tags.iter().for_each(|tag| by_tag.entry(tag).or_default().push(branch));
        }
        let may_be_object = |branch: &&Branch<'_>| {
            branch.tags.is_empty() && branch.sort.is_none_or(|it| it == Sort::Object)
        };
        let untagged: Vec<_> =
            branches.iter().filter(may_be_object).map(|it| self.attempt(it, false)).collect();
        let mut arms = Vec::new();
        for (&tag, selected) in &by_tag {
            arms.push(match (&selected[..], &untagged[..]) {
                ([only], []) => cases([tag], &[format!("return {}(value);", only.function)]),
                _ => cases(
                    [tag],
                    &Vec::from_iter(
                        selected.iter().map(|it| self.attempt(it, false)).chain(["break;".into()]),
                    ),
                ),
            });
        }
        if union.other.is_some() {
            arms.push(format!("default:\n  if (typeof tag === \"string\") {ACCEPT}"));
        }
        let tag = Variable::argument().inner(super::string(key));
        let refusal =
            tag.issue(&format!("expected {}", one_of(&Vec::from_iter(by_tag.into_keys()))));
        let mut statements =
            vec![format!("const tag = {};", self.member(key)), block("switch (tag)", &arms)];
        statements.extend(untagged);
        let has_issue = statements.iter().any(|statement| statement.contains("best ="));
        statements.push(format!("return {}{refusal};", if has_issue { "best ?? " } else { "" }));
        block(&format!("if ({}isObject(value))", self.prefix), &statements)
    }

    /// Returns if the branch takes the value, and otherwise keeps the best issue.
    fn attempt(&self, branch: &Branch<'_>, tests_sort: bool) -> String {
        let p = &self.prefix;
        let head = match branch.sort.filter(|_| tests_sort) {
            None => String::new(),
            Some(Sort::Boolean) => "if (typeof value === \"boolean\")".to_owned(),
            Some(Sort::Number) => "if (typeof value === \"number\")".to_owned(),
            Some(Sort::String) => "if (typeof value === \"string\")".to_owned(),
            Some(Sort::Array) => format!("if ({p}isArray(value))"),
            Some(Sort::Object) => format!("if ({p}isObject(value))"),
        };
        let call = format!("const issue = {}(value);", branch.function);
        block(
            &head,
            &[
                call,
                format!("if (issue === undefined) {ACCEPT}"),
                format!("best = {p}deeper(best, issue);"),
            ],
        )
    }

    fn sort(&self, ty: &Ty) -> Option<Sort> {
        Some(match (self.model.resolve(ty), self.model.kind(ty)) {
            (Ty::Bool, _) => Sort::Boolean,
            (Ty::Signed | Ty::Unsigned | Ty::Number, _) => Sort::Number,
            (Ty::String, _) | (_, Some(Kind::Enum(_))) => Sort::String,
            (Ty::List(_), _) | (_, Some(Kind::Tuple(_))) => Sort::Array,
            (Ty::Map(_), _) | (_, Some(Kind::Struct(_))) => Sort::Object,
            _ => return None,
        })
    }
}
