//! Validators in TypeScript, which accept what the generated Rust decodes.
//!
//! Each type has a function that returns its first issue, or nothing. A path is built only on the way out of a failure.

mod unions;
mod values;

use std::collections::HashMap;

use askama::Template;

use super::indent;
use super::names::{Names, string};
use crate::error::Result;
use crate::model::names::{type_name, unique_type_names};
use crate::model::{Enum, Field, Kind, Model, Rest, Struct, Tuple, Ty, TypeId};

/// The keys that `object[key]` finds on every object.
const INHERITED: [&str; 12] = [
    "__defineGetter__",
    "__defineSetter__",
    "__lookupGetter__",
    "__lookupSetter__",
    "__proto__",
    "constructor",
    "hasOwnProperty",
    "isPrototypeOf",
    "propertyIsEnumerable",
    "toLocaleString",
    "toString",
    "valueOf",
];
/// Engines do not optimise a very long function, and `tsc` gives up on it.
const FIELDS_PER_FUNCTION: usize = 100;
const MAX_LISTED_VALUES: usize = 12;

#[derive(Template)]
#[template(path = "typescript/templates/validators.ts.txt")]
struct Module {
    types: String,
    /// Starts every name of the module's own, so that none is a name from the schema.
    p: String,
    patterns: Vec<String>,
    functions: Vec<Function>,
    exports: Vec<Export>,
}

impl Module {
    fn uses(&self, helper: &str) -> bool {
        let call = format!("{}{helper}(", self.p);
        self.functions.iter().any(|function| function.body.contains(&call))
    }
}

struct Function {
    name: String,
    parameter: &'static str,
    body: String,
}

struct Export {
    name: String,
    function: String,
}

struct Emitter<'a> {
    model: &'a Model,
    prefix: String,
    names: HashMap<TypeId, String>,
    /// The number of each pattern, from 1.
    patterns: HashMap<&'a str, usize>,
    functions: Vec<Function>,
}

/// A variable that holds a part of the function's argument.
#[derive(Clone)]
struct Variable {
    name: String,
    /// The expressions for the keys and indices that lead to it.
    path: Vec<String>,
}

impl Variable {
    fn argument() -> Self {
        Self { name: "value".to_owned(), path: Vec::new() }
    }

    fn inner(&self, step: String) -> Self {
        Self { name: format!("v{}", self.path.len() + 1), path: [&self.path[..], &[step]].concat() }
    }

    fn issue(&self, message: &str) -> String {
        format!("{{ message: {}, path: [{}] }}", string(message), self.path.join(", "))
    }

    fn refuse_if(&self, condition: &str, message: &str) -> String {
        format!("if ({condition}) return {};", self.issue(message))
    }
}

pub(crate) fn render(model: &Model) -> Result<String> {
    let declared = Names::new(model);
    let dollars =
        |id| declared.get(id).map_or(0, |name| name.len() - name.trim_start_matches('$').len());
    let prefix = "$".repeat(1 + model.types().map(|(id, _)| dollars(id)).max().unwrap_or(0));
    let names = unique_type_names(model, [], type_name).into_iter();
    let names = names.map(|(id, name)| (id, format!("{prefix}check{name}"))).collect();
    let mut emitter =
        Emitter { model, prefix, names, patterns: HashMap::new(), functions: Vec::new() };
    let mut exports = Vec::new();
    for (id, def) in model.types() {
        let function = emitter.names[&id].clone();
        let statements = emitter.declaration(&def.kind, &function);
        emitter.define(function.clone(), statements);
        let name = declared.get(id).filter(|_| def.is_definition);
        exports.extend(name.map(|name| Export { name: name.to_owned(), function }));
    }
    let mut patterns = Vec::from_iter(emitter.patterns);
    patterns.sort_by_key(|(_, number)| *number);
    crate::lang::fill(&Module {
        types: super::declarations(model, super::Exports::TypesAndValues, None)?,
        p: emitter.prefix,
        patterns: patterns.into_iter().map(|(source, _)| string(source)).collect(),
        functions: emitter.functions,
        exports,
    })
}

/// `head { statements }`
fn block(head: &str, statements: &[String]) -> String {
    format!("{head} {{\n  {}\n}}", indent(&statements.join("\n"))).trim_start().to_owned()
}

fn one_of(values: &[&str]) -> String {
    let shown: Vec<_> = values.iter().take(MAX_LISTED_VALUES).map(|value| string(value)).collect();
    format!("one of {}{}", shown.join(", "), if shown.len() < values.len() { ", …" } else { "" })
}

fn cases<'v>(values: impl IntoIterator<Item = &'v str>, statements: &[String]) -> String {
    let labels: Vec<_> =
        values.into_iter().map(|value| format!("case {}:", string(value))).collect();
    format!("{}\n  {}", labels.join("\n"), indent(&statements.join("\n")))
}

impl<'a> Emitter<'a> {
    fn define(&mut self, name: String, mut statements: Vec<String>) {
        let is_used = statements.iter().any(|statement| !statement.starts_with("return {"));
        if !statements.last().is_some_and(|last| last.starts_with("return ")) {
            statements.push("return undefined;".to_owned());
        }
        let parameter = if is_used { "value" } else { "_" };
        self.functions.push(Function { name, parameter, body: indent(&statements.join("\n")) });
    }

    fn declaration(&mut self, kind: &'a Kind, function: &str) -> Vec<String> {
        match kind {
            Kind::Struct(object) => self.object(object, function),
            Kind::Enum(strings) => enumeration(strings),
            Kind::Union(union) => self.union(union, function),
            Kind::Tuple(tuple) => self.tuple(tuple),
            Kind::Alias(ty) | Kind::Newtype(ty) => self.check(ty, &Variable::argument()),
        }
    }

    /// The expression for a property of the function's argument.
    fn member(&self, key: &str) -> String {
        match INHERITED.contains(&key) {
            true => format!("{}own(value, {})", self.prefix, string(key)),
            false => format!("value[{}]", string(key)),
        }
    }

    fn object(&mut self, object: &'a Struct, function: &str) -> Vec<String> {
        let value = Variable::argument();
        let is_object =
            value.refuse_if(&format!("!{}isObject(value)", self.prefix), "expected an object");
        let mut statements = vec![is_object.clone()];
        for (index, fields) in object.fields.chunks(FIELDS_PER_FUNCTION).enumerate() {
            let checks: Vec<_> = fields.iter().filter_map(|field| self.field(field)).collect();
            if index == 0 {
                statements.extend(checks);
            } else {
                let part = format!("{function}_{index}");
                self.define(part.clone(), [vec![is_object.clone()], checks].concat());
                statements.push(self.call(&part, &value));
            }
        }
        let other = value.inner("key".to_owned());
        let check = match &object.rest {
            Rest::Ignore | Rest::Keep(Ty::Any) => return statements,
            Rest::Refuse => vec![format!("return {};", other.issue("unknown property"))],
            Rest::Keep(ty) => self.check(ty, &other),
        };
        let declared = object.fields.iter().map(|field| &*field.key);
        let skip = (!object.fields.is_empty())
            .then(|| block("switch (key)", &[cases(declared, &["continue;".into()])]));
        let read =
            ["const v1 = value[key];".to_owned(), "if (v1 === undefined) continue;".to_owned()];
        statements.push(block(
            "for (const key in value)",
            &Vec::from_iter(skip.into_iter().chain(read).chain(check)),
        ));
        statements
    }

    /// As in `JSON.stringify`, a property that is `undefined` is absent.
    fn field(&mut self, field: &'a Field) -> Option<String> {
        let member = Variable::argument().inner(string(&field.key));
        let check = self.check(&field.ty, &member);
        let mut statements = vec![format!("const v1 = {};", self.member(&field.key))];
        if field.required {
            statements.push(member.refuse_if("v1 === undefined", "a required property is missing"));
            statements.extend(check);
        } else if check.is_empty() {
            return None;
        } else {
            let not_null = if self.model.null_is_absent { " && v1 !== null" } else { "" };
            statements.push(block(&format!("if (v1 !== undefined{not_null})"), &check));
        }
        Some(block("", &statements))
    }

    fn tuple(&mut self, tuple: &'a Tuple) -> Vec<String> {
        let (value, least, most) = (Variable::argument(), tuple.required, tuple.items.len());
        let mut statements =
            vec![value.refuse_if(&format!("!{}isArray(value)", self.prefix), "expected an array")];
        if least > 0 {
            statements.push(value.refuse_if(
                &format!("value.length < {least}"),
                &format!("expected at least {least} items"),
            ));
        }
        for (index, ty) in tuple.items.iter().enumerate() {
            let check = self.check(ty, &value.inner(index.to_string()));
            if !check.is_empty() {
                let check = [vec![format!("const v1 = value[{index}];")], check].concat();
                statements.push(block(&format!("if (value.length > {index})"), &check));
            }
        }
        statements.extend(match &tuple.rest {
            Some(ty) => self.each_item(ty, &value, most),
            None => Some(value.refuse_if(
                &format!("value.length > {most}"),
                &format!("expected at most {most} items"),
            )),
        });
        statements
    }
}

fn enumeration(strings: &Enum) -> Vec<String> {
    let value = Variable::argument();
    if strings.other.is_some() {
        return vec![value.refuse_if("typeof value !== \"string\"", "expected a string")];
    }
    let values: Vec<&str> = strings.values.iter().map(|one| &*one.value).collect();
    let known = cases(values.iter().copied(), &["return undefined;".into()]);
    vec![
        block("switch (value)", &[known]),
        format!("return {};", value.issue(&format!("expected {}", one_of(&values)))),
    ]
}
