//! Writes a model as a Markdown reference.

use askama::Template;

use super::rust::names::{identifier, type_names};
use super::text::comment_lines;
use crate::error::Result;
use crate::model::names::code_span;
use crate::model::{Check, Direction, Docs, Kind, Model, Rest, Ty, TypeDef, TypeId, canonical};

/// The reference calls each type as Rust does, since those names are unique and make good anchors.
type Names = std::collections::HashMap<TypeId, String>;

#[derive(Template)]
#[template(path = "markdown/templates/reference.md.txt")]
struct Reference {
    header: &'static str,
    files: Vec<File>,
}

struct File {
    name: String,
    sections: Vec<Section>,
}

struct Section {
    name: String,
    link: String,
    paragraphs: Vec<String>,
    columns: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

pub(crate) fn render(model: &Model) -> Result<String> {
    let names = type_names(model);
    let mut files: Vec<File> = Vec::new();
    for (id, def) in model.types() {
        let name = code_span(&def.place.file.file_name().unwrap_or_default().to_string_lossy());
        if files.last().is_none_or(|file| def.is_definition && file.name != name) {
            files.push(File { name, sections: Vec::new() });
        }
        let section = section(&names, id, def, ty(&names, &Ty::Named(id)));
        files
            .last_mut()
            .into_iter()
            .zip([section])
            .for_each(|(file, section)| file.sections.push(section));
    }
    super::fill(&Reference { header: super::HEADER, files })
}

fn section(names: &Names, id: TypeId, def: &TypeDef, link: String) -> Section {
    let mut paragraphs = vec![prose(&def.docs).join("\n")];
    paragraphs.extend(
        (def.name != names[&id]).then(|| format!("The schema calls it {}.", code_span(&def.name))),
    );
    let (columns, rows, note): (&[_], Vec<_>, _) = match &def.kind {
        Kind::Struct(object) => {
            let rows = object.fields.iter().map(|field| {
                let required = if field.required { "yes" } else { "" };
                vec![
                    code_span(&field.key),
                    ty(names, &field.ty),
                    required.to_owned(),
                    prose(&field.docs).join(" "),
                ]
            });
            let note = match &object.rest {
                Rest::Keep(Ty::Any) => Some("Other keys are kept.".to_owned()),
                Rest::Keep(other) => {
                    Some(format!("Other keys are kept, and hold {}.", ty(names, other)))
                }
                Rest::Refuse => Some("Other keys are refused.".to_owned()),
                Rest::Ignore => None,
            };
            (&["Field", "Type", "Required", "Description"], rows.collect(), note)
        }
        Kind::Enum(strings) => {
            let rows = strings
                .values
                .iter()
                .map(|one| vec![code_span(&one.value), prose(&one.docs).join(" ")]);
            (
                &["Value", "Description"],
                rows.collect(),
                strings.other.as_ref().map(|_| "Other values are kept.".to_owned()),
            )
        }
        Kind::Union(union) => {
            let rows = union.variants.iter().map(|variant| {
                let tags = union.tag.iter().flat_map(|key| {
                    variant.tags.iter().map(move |tag| code_span(&format!("{key}: {tag}")))
                });
                let label =
                    Some(tags.collect::<Vec<_>>().join(", ")).filter(|tags| !tags.is_empty());
                vec![
                    label.unwrap_or_else(|| identifier(&variant.name).to_owned()),
                    ty(names, &variant.ty),
                    prose(&variant.docs).join(" "),
                ]
            });
            (
                &["One of", "Type", "Description"],
                rows.collect(),
                union.other.as_ref().map(|_| "Other values are kept.".to_owned()),
            )
        }
        Kind::Tuple(tuple) => {
            let rows = tuple.items.iter().enumerate().map(|(index, item)| {
                vec![
                    index.to_string(),
                    ty(names, item),
                    if index < tuple.required { "yes" } else { "" }.to_owned(),
                ]
            });
            let note =
                tuple.rest.as_ref().map(|rest| format!("Further items hold {}.", ty(names, rest)));
            (&["Item", "Type", "Required"], rows.collect(), note)
        }
        Kind::Alias(inner) | Kind::Newtype(inner) => {
            (&[], Vec::new(), Some(format!("Type: {}.", ty(names, inner))))
        }
    };
    let direction = match def.direction {
        Direction::In => Some("Input only.".to_owned()),
        Direction::Out => Some("Output only.".to_owned()),
        Direction::Both => None,
    };
    paragraphs.push(direction.into_iter().chain(note).collect::<Vec<_>>().join(" "));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    let rows = rows
        .into_iter()
        .map(|row| row.iter().map(|cell| cell.replace('|', "\\|")).collect())
        .collect();
    Section { name: names[&id].clone(), link, paragraphs, columns, rows }
}

/// A description's lines. Its Markdown is kept, but it can hold no HTML, and leaves no fence open.
fn prose(docs: &Docs) -> Vec<String> {
    let mut lines = Vec::from_iter(docs.deprecated.then(|| "**Deprecated.**".to_owned()));
    let text = comment_lines(&docs.text).join("\n");
    let pieces: Vec<_> = text.split('`').collect();
    let is_simple = pieces.len() % 2 == 1
        && !text.contains("``")
        && !text.contains("\\`")
        && !text.contains("\n\n");
    let escaped = pieces.iter().enumerate().map(|(index, piece)| match index % 2 {
        1 if is_simple && !piece.contains("\n<") => (*piece).to_owned(),
        _ if text.contains('<') => piece.replace('<', "&lt;"),
        _ => (*piece).to_owned(),
    });
    lines.extend(escaped.collect::<Vec<_>>().join("`").lines().map(str::to_owned));
    if lines.iter().filter(|line| line.starts_with("```")).count() % 2 == 1 {
        lines.push("```".to_owned());
    }
    lines
}

fn ty(names: &Names, of: &Ty) -> String {
    match of {
        Ty::Any => "any value".to_owned(),
        Ty::Never => "no value".to_owned(),
        Ty::Null => "null".to_owned(),
        Ty::Bool => "boolean".to_owned(),
        Ty::Signed => "integer".to_owned(),
        Ty::Unsigned => "integer ≥ 0".to_owned(),
        Ty::Number => "number".to_owned(),
        Ty::String => "string".to_owned(),
        Ty::Const(value) => code_span(&canonical(value)),
        Ty::List(item) => format!("array of {}", ty(names, item)),
        Ty::Map(value) if **value == Ty::Any => "object".to_owned(),
        Ty::Map(value) => format!("map of {}", ty(names, value)),
        Ty::Nullable(inner) => format!("null or {}", ty(names, inner)),
        Ty::Named(id) | Ty::Recursive(id) => {
            format!("[{0}](#{1})", names[id], names[id].to_lowercase())
        }
        Ty::Checked(inner, checks) => {
            let size = if matches!(**inner, Ty::Signed | Ty::Unsigned | Ty::Number) {
                ""
            } else {
                "size "
            };
            let checks = checks.iter().map(|check| match check {
                Check::Min(limit) => format!("{size}≥ {limit}"),
                Check::Max(limit) => format!("{size}≤ {limit}"),
                Check::Above(limit) => format!("above {limit}"),
                Check::Below(limit) => format!("below {limit}"),
                Check::Pattern(source) => format!("matches {}", code_span(source)),
                Check::NoneOf(values) => format!("not {}", code_span(&values.join(", "))),
            });
            format!("{} ({})", ty(names, inner), checks.collect::<Vec<_>>().join(", "))
        }
    }
}
