//! The statements that check a value of a type that has no declaration.

use serde_json::Value;

use super::{Emitter, Variable, block, one_of, string};
use crate::lang::text::escape_hidden;
use crate::model::{Check, Ty, canonical};

impl<'a> Emitter<'a> {
    /// Statements that return an issue unless the variable holds a `ty`.
    pub(super) fn check(&mut self, ty: &'a Ty, variable: &Variable) -> Vec<String> {
        let (p, name) = (self.prefix.clone(), &variable.name);
        let expect = |refused: String, what: &str| {
            vec![variable.refuse_if(&refused, &format!("expected {what}"))]
        };
        match ty {
            Ty::Any => Vec::new(),
            Ty::Never => vec![format!("return {};", variable.issue("no value is allowed"))],
            Ty::Null => expect(format!("{name} !== null"), "null"),
            Ty::Bool => expect(format!("typeof {name} !== \"boolean\""), "a boolean"),
            Ty::String => expect(format!("typeof {name} !== \"string\""), "a string"),
            Ty::Number => expect(format!("!{p}isNumber({name})"), "a number"),
            Ty::Signed => expect(
                format!("!{p}isInteger({name}, -(2 ** 63), 2 ** 63)"),
                "an integer of 64 bits",
            ),
            Ty::Unsigned => expect(
                format!("!{p}isInteger({name}, 0, 2 ** 64)"),
                "an integer of 64 bits, not negative",
            ),
            Ty::Const(value) => {
                expect(format!("!({})", self.equals(name, value)), &canonical(value))
            }
            Ty::List(item) => {
                let mut statements = expect(format!("!{p}isArray({name})"), "an array");
                statements.extend(self.each_item(item, variable, 0));
                statements
            }
            Ty::Map(value) => {
                let mut statements = expect(format!("!{p}isObject({name})"), "an object");
                let key = format!("k{}", variable.path.len() + 1);
                let member = variable.inner(key.clone());
                let check = self.check(value, &member);
                if !check.is_empty() {
                    let read = vec![
                        format!("const {} = {name}[{key}];", member.name),
                        format!("if ({} === undefined) continue;", member.name),
                    ];
                    statements.push(block(
                        &format!("for (const {key} in {name})"),
                        &[read, check].concat(),
                    ));
                }
                statements
            }
            Ty::Nullable(inner) => {
                vec![block(&format!("if ({name} !== null)"), &self.check(inner, variable))]
            }
            Ty::Checked(inner, checks) => {
                let mut statements = self.check(inner, variable);
                statements.extend(checks.iter().map(|check| self.rule(check, inner, variable)));
                statements
            }
            Ty::Named(id) | Ty::Recursive(id) => vec![self.call(&self.names[id], variable)],
        }
    }

    pub(super) fn call(&self, function: &str, variable: &Variable) -> String {
        let issue = match &variable.path[..] {
            [] => "issue".to_owned(),
            path => format!("{}within(issue, [{}])", self.prefix, path.join(", ")),
        };
        block(
            "",
            &[
                format!("const issue = {function}({});", variable.name),
                format!("if (issue !== undefined) return {issue};"),
            ],
        )
    }

    pub(super) fn each_item(
        &mut self,
        ty: &'a Ty,
        list: &Variable,
        start: usize,
    ) -> Option<String> {
        let (index, name) = (format!("i{}", list.path.len() + 1), &list.name);
        let item = list.inner(index.clone());
        let check = Some(self.check(ty, &item)).filter(|check| !check.is_empty())?;
        let head = format!("for (let {index} = {start}; {index} < {name}.length; {index}++)");
        Some(block(
            &head,
            &[vec![format!("const {} = {name}[{index}];", item.name)], check].concat(),
        ))
    }

    /// The condition that a variable holds a constant.
    pub(super) fn equals(&self, name: &str, constant: &Value) -> String {
        let json = canonical(constant);
        if constant.is_array() || constant.is_object() {
            // In an object literal, a `__proto__` would set the prototype.
            format!("{}equals({name}, globalThis.JSON.parse({}))", self.prefix, string(&json))
        } else {
            format!("{name} === {}", escape_hidden(&json))
        }
    }

    fn rule(&mut self, check: &'a Check, of: &Ty, variable: &Variable) -> String {
        let (p, name) = (&self.prefix, &variable.name);
        let (operator, wording, limit) = match check {
            Check::Min(limit) => ("<", "at least", limit),
            Check::Max(limit) => (">", "at most", limit),
            Check::Above(limit) => ("<=", "more than", limit),
            Check::Below(limit) => (">=", "less than", limit),
            Check::Pattern(source) => {
                let next = self.patterns.len() + 1;
                let number = self.patterns.entry(source).or_insert(next);
                let message = format!("expected a string that matches {source}");
                return variable.refuse_if(&format!("!{p}pattern{number}.test({name})"), &message);
            }
            Check::NoneOf(values) => {
                let values: Vec<&str> = values.iter().map(String::as_str).collect();
                let tests: Vec<_> =
                    values.iter().map(|value| format!("{name} === {}", string(value))).collect();
                let condition =
                    if tests.is_empty() { "false".to_owned() } else { tests.join(" || ") };
                return variable.refuse_if(&condition, &format!("must not be {}", one_of(&values)));
            }
        };
        let (condition, unit) = match of {
            // A character takes one or two code units, so the length alone mostly settles it.
            Ty::String => {
                let factor = if operator == "<" { "2 * " } else { "" };
                (
                    format!(
                        "{name}.length {operator} {factor}{limit} && {p}characters({name}) {operator} {limit}"
                    ),
                    " characters",
                )
            }
            Ty::List(_) => (format!("{name}.length {operator} {limit}"), " items"),
            Ty::Map(_) => (format!("{p}size({name}) {operator} {limit}"), " keys"),
            _ => (format!("{name} {operator} {limit}"), ""),
        };
        variable.refuse_if(&condition, &format!("expected {wording} {limit}{unit}"))
    }
}
