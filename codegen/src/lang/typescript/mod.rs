//! Writes a model as TypeScript types. Rust decides names and escaping; the templates lay them out.

mod changes;
mod names;
pub(crate) mod shapes;
mod surface;
pub(crate) mod validators;

use std::cell::RefCell;
use std::collections::BTreeSet;

use askama::Template;
use serde_json::Value;

use super::text::comment_lines;
use crate::config::Target;
use crate::error::Result;
use crate::model::{
    Docs, Enum, Field, Kind, Model, Rest, Struct, Tuple, Ty, TypeDef, TypeId, Union,
};
pub(super) use changes::Rules;
use names::{Names, property, string};

const WIDTH: usize = 100;

#[derive(Template)]
#[template(path = "typescript/templates/types.ts.txt")]
struct Module {
    header: &'static str,
    import: Option<Import>,
    declarations: Vec<Declaration>,
    exports: Exports,
}

/// The types of another target that a module mentions.
struct Import {
    names: Vec<String>,
    /// The module that has them, as a string literal.
    from: String,
}

/// What a module has under each definition's name.
#[derive(PartialEq, Eq)]
enum Exports {
    Types,
    TypesAndValues,
}

struct Declaration {
    comment: String,
    name: String,
    /// The definition's own name, where it is not an identifier.
    exported_as: Option<String>,
    is_interface: bool,
    /// What follows the name or the `=`, with its leading space or line break.
    body: String,
}

#[derive(Template)]
#[template(path = "typescript/templates/object.ts.txt")]
struct Object {
    members: Vec<Member>,
}

struct Member {
    comment: String,
    key: String,
    ty: String,
}

/// One side of a `|`.
struct Alternative {
    comment: String,
    text: String,
}

impl<T: Into<String>> From<T> for Alternative {
    fn from(text: T) -> Self {
        Self { comment: String::new(), text: text.into() }
    }
}

struct Emitter<'a> {
    model: &'a Model,
    names: Names,
    /// The named types that have been written so far.
    mentioned: RefCell<BTreeSet<TypeId>>,
}

pub(crate) fn render(model: &Model, target: &Target) -> Result<String> {
    let imported = target.imports.as_ref().and_then(|imports| imports.ts.as_deref());
    declarations(model, Exports::Types, imported)
}

/// With `imported`, the types that the schema only refers to come from that module.
fn declarations(model: &Model, exports: Exports, imported: Option<&str>) -> Result<String> {
    let emitter = Emitter { model, names: Names::new(model), mentioned: RefCell::default() };
    let mut declarations = Vec::new();
    for (id, def) in model.declared(imported.is_some()) {
        if let Some(name) = emitter.names.get(id) {
            declarations.push(Declaration {
                comment: comment(&def.docs),
                exported_as: (def.is_definition && name != def.name).then(|| property(&def.name)),
                name: name.to_owned(),
                is_interface: matches!(def.kind, Kind::Struct(_)),
                body: spaced(&emitter.definition(def)),
            });
        }
    }
    let referred = emitter.mentioned.take().into_iter().filter(|&id| model.is_referred(id));
    let mut names: Vec<_> =
        referred.filter_map(|id| emitter.names.get(id)).map(Into::into).collect();
    names.sort();
    let import =
        imported.filter(|_| !names.is_empty()).map(|from| Import { names, from: string(from) });
    super::fill(&Module { header: super::HEADER, import, declarations, exports })
}

/// A TSDoc comment with its line break, or nothing.
fn comment(docs: &Docs) -> String {
    let mut lines: Vec<_> =
        comment_lines(&docs.text).iter().map(|line| escape_comment_line(line)).collect();
    lines.extend(docs.deprecated.then(|| "@deprecated".to_owned()));
    match &lines[..] {
        [] => String::new(),
        [line] => format!("/** {line} */\n"),
        _ => format!(
            "/**\n{} */\n",
            lines
                .iter()
                .map(|line| format!(" * {line}").trim_end().to_owned() + "\n")
                .collect::<String>()
        ),
    }
}

/// Keeps text from ending the comment, and from acting as a directive to the compiler.
fn escape_comment_line(line: &str) -> String {
    line.replace("*/", "*\\/").replace("@ts-", "@\\ts-").replace("@internal", "@\\internal")
}

fn indent(text: &str) -> String {
    text.replace('\n', "\n  ")
}

/// Alternatives as they follow `=` or `:`, on one line where they fit.
fn spaced(alternatives: &[Alternative]) -> String {
    let line = joined(alternatives);
    let is_short = line.len() < WIDTH - 30 && !line.contains('\n');
    if alternatives.len() < 2 || is_short && alternatives.iter().all(|one| one.comment.is_empty()) {
        return format!(" {line}");
    }
    alternatives
        .iter()
        .map(|one| indent(&format!("\n{}| {}", one.comment, indent(&one.text))))
        .collect()
}

fn joined(alternatives: &[Alternative]) -> String {
    let texts: Vec<_> = alternatives.iter().map(|one| one.text.as_str()).collect();
    if texts.is_empty() { "never".to_owned() } else { texts.join(" | ") }
}

/// Alternatives as something that `[]` or `?` can follow.
fn operand(alternatives: &[Alternative]) -> String {
    let text = joined(alternatives);
    let is_intersection = text.starts_with('{') && !text.ends_with('}');
    if alternatives.len() > 1 || is_intersection || text.starts_with("readonly ") {
        format!("({text})")
    } else {
        text
    }
}

fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Value::Object(object) if object.is_empty() => "{ [key: string]: never }".to_owned(),
        Value::Object(object) => {
            let mut members: Vec<_> = object
                .iter()
                .map(|(key, value)| format!("{}: {}", property(key), literal(value)))
                .collect();
            members.sort();
            format!("{{ {} }}", members.join("; "))
        }
        _ => value.to_string(),
    }
}

impl Emitter<'_> {
    fn definition(&self, def: &TypeDef) -> Vec<Alternative> {
        match &def.kind {
            Kind::Struct(object) => vec![self.object(object, def).into()],
            Kind::Enum(strings) => enumeration(strings),
            Kind::Union(union) => self.union(union, def),
            Kind::Tuple(tuple) => vec![self.tuple(tuple, def).into()],
            Kind::Alias(ty) | Kind::Newtype(ty) => self.ty(ty, def),
        }
    }

    fn ty(&self, ty: &Ty, owner: &TypeDef) -> Vec<Alternative> {
        let one = match ty {
            Ty::Any => "unknown".into(),
            Ty::Never => return Vec::new(),
            Ty::Null => "null".into(),
            Ty::Bool => "boolean".into(),
            Ty::Signed | Ty::Unsigned | Ty::Number => "number".into(),
            Ty::String => "string".into(),
            Ty::Const(value) => literal(value).into(),
            Ty::List(item) => {
                format!("{}{}[]", readonly(owner), operand(&self.ty(item, owner))).into()
            }
            Ty::Map(value) => {
                format!("{{ [key: string]: {} }}", joined(&self.ty(value, owner))).into()
            }
            Ty::Nullable(inner) => {
                return self.ty(inner, owner).into_iter().chain(["null".into()]).collect();
            }
            Ty::Checked(inner, _) => return self.ty(inner, owner),
            Ty::Named(id) | Ty::Recursive(id) => match self.names.get(*id) {
                Some(name) => {
                    self.mentioned.borrow_mut().insert(*id);
                    name.into()
                }
                None => return self.definition(&self.model[*id]),
            },
        };
        vec![one]
    }

    fn field(&self, field: &Field, owner: &TypeDef) -> Vec<Alternative> {
        let mut alternatives = self.ty(&field.ty, owner);
        alternatives
            .extend(surface::absent_values(self.model, owner, field).iter().map(|&it| it.into()));
        alternatives
    }

    fn object(&self, object: &Struct, owner: &TypeDef) -> String {
        let member = |field: &Field| Member {
            comment: indent(&comment(&field.docs)),
            key: [
                if surface::is_readonly(field) { "readonly " } else { "" },
                &property(&field.key),
                if field.required { "" } else { "?" },
            ]
            .concat(),
            ty: indent(&spaced(&self.field(field, owner))),
        };
        let mut members: Vec<_> = object.fields.iter().map(member).collect();
        let others = match &object.rest {
            Rest::Refuse if members.is_empty() => Some(Vec::new()),
            Rest::Ignore if members.is_empty() => Some(self.ty(&Ty::Any, owner)),
            Rest::Refuse | Rest::Ignore => None,
            Rest::Keep(ty) => Some(self.index_signature(ty, object, owner)),
        };
        members.extend(others.map(|ty| Member {
            comment: String::new(),
            key: "[key: string]".into(),
            ty: indent(&spaced(&ty)),
        }));
        Object { members }.to_string()
    }

    /// TypeScript makes an index signature cover the declared properties as well.
    fn index_signature(&self, ty: &Ty, object: &Struct, owner: &TypeDef) -> Vec<Alternative> {
        let mut alternatives = self.ty(ty, owner);
        if *ty != Ty::Any {
            alternatives.extend(object.fields.iter().flat_map(|field| self.field(field, owner)));
            alternatives.extend(
                object.fields.iter().any(|field| !field.required).then(|| "undefined".into()),
            );
        }
        distinct(alternatives)
    }

    fn union(&self, union: &Union, owner: &TypeDef) -> Vec<Alternative> {
        let tag = property(union.tag.as_deref().unwrap_or_default());
        let mut alternatives = Vec::new();
        for variant in &union.variants {
            let mut own = self.ty(&variant.ty, owner);
            if let (true, [value]) = (variant.adds_tag, &variant.tags[..]) {
                own = vec![format!("{{ {tag}: {} }} & {}", string(value), joined(&own)).into()];
            }
            let repeats_target = variant.ty.mention().is_some_and(|id| {
                self.names.get(id).is_some() && self.model[id].docs.text == variant.docs.text
            });
            if let Some(first) =
                own.first_mut().filter(|_| !repeats_target || variant.docs.deprecated)
            {
                first.comment = comment(&variant.docs);
            }
            alternatives.extend(own);
        }
        alternatives.extend(union.other.as_ref().map(|_| match union.tag {
            Some(_) => format!("{{ {tag}: string & {{}}; [key: string]: unknown }}").into(),
            None => "unknown".into(),
        }));
        distinct(alternatives)
    }

    fn tuple(&self, tuple: &Tuple, owner: &TypeDef) -> String {
        let item = |(index, ty)| match self.ty(ty, owner) {
            ty if index < tuple.required => joined(&ty),
            ty => operand(&ty) + "?",
        };
        let rest = tuple.rest.iter().map(|ty| format!("...{}[]", operand(&self.ty(ty, owner))));
        let items: Vec<_> = tuple.items.iter().enumerate().map(item).chain(rest).collect();
        format!("{}[{}]", readonly(owner), items.join(", "))
    }
}

fn enumeration(strings: &Enum) -> Vec<Alternative> {
    let values = strings
        .values
        .iter()
        .map(|one| Alternative { comment: comment(&one.docs), text: string(&one.value) });
    // Plain `string` would swallow the literals, and with them the editor's completions.
    values.chain(strings.other.as_ref().map(|_| "(string & {})".into())).collect()
}

fn distinct(mut alternatives: Vec<Alternative>) -> Vec<Alternative> {
    let mut seen = std::collections::HashSet::new();
    alternatives.retain(|one| seen.insert(one.text.clone()));
    alternatives
}

fn readonly(owner: &TypeDef) -> &'static str {
    if surface::has_readonly_arrays(owner) { "readonly " } else { "" }
}
