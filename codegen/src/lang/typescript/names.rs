//! Identifiers and string literals in TypeScript.

use std::collections::HashMap;

use crate::lang::text::escape_hidden;
use crate::model::names::{Scope, type_name};
use crate::model::{Kind, Model, Rest, Ty, TypeId};

/// CommonJS reserves `exports` and `require`.
const RESERVED: &str = "abstract any arguments as asserts await bigint boolean break case catch class const continue \
    debugger declare default delete do else enum eval export exports extends false finally for function globalThis if \
    implements import in infer instanceof interface intrinsic keyof let never new null number object package private \
    protected public readonly require return static string super switch symbol this throw true try type typeof undefined \
    unique unknown var void while with yield";

/// The identifier of each type that is declared. The others are written where they are used.
pub(super) struct Names(HashMap<TypeId, String>);

impl Names {
    pub fn new(model: &Model) -> Self {
        let mut uses: HashMap<TypeId, usize> = HashMap::new();
        for (_, def) in model.types() {
            // A typed index signature spells the type of each property a second time.
            let repeats = matches!(&def.kind, Kind::Struct(object) if matches!(&object.rest, Rest::Keep(ty) if *ty != Ty::Any));
            for id in def.kind.members().into_iter().filter_map(Ty::mention) {
                *uses.entry(id).or_default() += 1 + usize::from(repeats);
            }
        }
        let keeps_name =
            |name: &str| is_identifier(name) && !RESERVED.split(' ').any(|word| word == name);
        let definitions = model.types().filter(|(_, def)| def.is_definition);
        let mut scope = Scope::new("", definitions.map(|(_, def)| def.name.as_str()));
        let mut names = HashMap::new();
        for (id, def) in model.types() {
            if def.is_definition && keeps_name(&def.name) {
                names.insert(id, def.name.clone());
            } else if def.is_definition
                || uses.get(&id) > Some(&1) && !matches!(def.kind, Kind::Enum(_))
            {
                names.insert(id, scope.claim(type_name(&def.name)));
            }
        }
        Self(names)
    }

    pub fn get(&self, id: TypeId) -> Option<&str> {
        self.0.get(&id).map(String::as_str)
    }
}

/// Keeps to the letters that every version and target of the compiler knows.
fn is_identifier(name: &str) -> bool {
    let is_old_script = |c| matches!(c, '\0'..='\u{21f}' | 'Ά'..='ώ' | 'Ѐ'..='ҁ' | 'ぁ'..='ゔ' | 'ァ'..='ー' | '一'..='龥' | '가'..='힣');
    let is_letter = |c: char| c.is_alphabetic() && is_old_script(c) || c == '_' || c == '$';
    name.starts_with(is_letter) && name.chars().all(|c| is_letter(c) || c.is_ascii_digit())
}

pub(super) fn property(key: &str) -> String {
    if is_identifier(key) { key.to_owned() } else { string(key) }
}

pub(super) fn string(text: &str) -> String {
    escape_hidden(&serde_json::Value::from(text).to_string())
}
