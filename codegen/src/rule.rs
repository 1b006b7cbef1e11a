//! The rules. `--explain` and the page of rules are both made from this table.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::Error;

macro_rules! rules {
    ($($variant:ident $id:literal $purpose:literal $fix:literal,)*) => {
        /// A kind of change. Its id is stable, and is what a waiver names.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $purpose] #[serde(rename = $id)] $variant,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The id, such as `field_removed`.
            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }

            /// What the rule reports, and why that matters.
            pub fn purpose(self) -> &'static str {
                match self { $(Self::$variant => $purpose,)* }
            }

            /// What to do about it. Empty for a change that needs nothing done.
            pub fn fix(self) -> &'static str {
                match self { $(Self::$variant => $fix,)* }
            }
        }
    };
}

rules! {
    RequiredPropertyAdded "required_property_added"
        "A property became required, so values that older code writes without it are refused."
        "Make the property optional, and give its absence a meaning.",
    RequiredPropertyRemoved "required_property_removed"
        "A property is no longer required, though older readers count on it."
        "Keep it required, and go on sending it.",
    PropertyRefused "property_refused"
        "An object no longer allows a property that older code may write."
        "Leave the object open, or declare the property.",
    PropertyAllowed "property_allowed"
        "An object allows a property that older readers refuse."
        "Release readers that allow the property before any writer sends it.",
    PropertyDeclared "property_declared"
        "A property is declared whose name could hold other values before. SDK mode takes this as safe, unless the object is a map."
        "Accept this with a waiver if no writer uses the name, or check in SDK mode.",
    PropertyUndeclared "property_undeclared"
        "A property is no longer declared, so its name may hold values that older readers refuse."
        "Keep the declaration, and mark it `deprecated`.",
    TypeNarrowed "type_narrowed"
        "A value may no longer be of a JSON type that older code writes."
        "Keep accepting the old type, or add a new property for the new one.",
    TypeWidened "type_widened"
        "A value may be of a JSON type that older readers do not expect."
        "Keep the old type, and add a new property for the new one.",
    VariantRemoved "variant_removed"
        "An enum lost a value, or a union a branch, that older code writes or matches on."
        "Keep it, and mark it `deprecated`.",
    VariantAdded "variant_added"
        "A closed enum or union gained a member that older readers do not handle."
        "Send it in a new property. A type that is `x-open` from its first release may grow.",
    VariantsOverlap "variants_overlap"
        "A value fits several branches of a `oneOf` in one version, which refuses it, and not in the other."
        "Tell the branches apart by a required constant, or use `anyOf` in both versions.",
    ConstraintTightened "constraint_tightened"
        "A bound, pattern or other constraint refuses values that were valid."
        "Restore the constraint, or apply it to a new property only.",
    ConstraintLoosened "constraint_loosened"
        "A bound, pattern or other constraint lets through values that older readers refuse."
        "Restore the constraint, or send the wider values in a new property.",
    TypeRemoved "type_removed"
        "A definition was removed or renamed, so code that names it no longer compiles. Strict mode only warns of it."
        "Keep the old name as a `$ref` to the new one, and mark it `deprecated`.",
    FieldRemoved "field_removed"
        "A property was removed or renamed, so code that sets or reads its field no longer compiles."
        "Keep the property, and mark it `deprecated`.",
    GeneratedTypeChanged "generated_type_changed"
        "A field or type is generated as another type, such as `i64` for `u64` or `T` for `Option<T>`."
        "Keep the old shape, and add a new property for the new one.",
    OpennessChanged "openness_changed"
        "An enum or union became open or closed, which adds or removes its catch-all variant."
        "Leave `x-open` as it was released.",
    RustNameChanged "rust_name_changed"
        "Rust has another name for a field, a variant or a type written in place. Checked only for a Rust target."
        "Give the definition or branch the name that Rust had for it, or restore the order of names that collide.",
    ConstructorChanged "constructor_changed"
        "Rust's `new` takes the required fields in the order of `required`, and that list changed. Checked only for a Rust target."
        "Restore `required` as it was, in the same order.",
    EntryPointRemoved "entry_point_removed"
        "A name in `x-entry-points` was removed or renamed, so plugins that call it fail."
        "Keep the old name as an alias, and mark it `deprecated`.",
    EntryPointChanged "entry_point_changed"
        "An entry point gained or lost its `params`, or lost its `result`."
        "Keep the entry point as it is, and add another.",
    ImportPathRemoved "import_path_removed"
        "A path in `x-import-paths` was removed or renamed, so plugins that import it fail to load."
        "Keep the old path, and re-export from it.",
    ExportRemoved "export_removed"
        "An import path lost a name, so plugins that import the name fail to load."
        "Keep the old name as an alias.",
    Undecided "undecided"
        "The checker could neither prove the change safe nor find a value that it breaks."
        "Simplify the schema at that place, or review the change and waive this finding.",
    UnusedWaiver "unused_waiver"
        "A waiver in the config matches no finding. This is a warning."
        "Delete the waiver, or correct its rule and place.",
    DirectionChanged "direction_changed"
        "A definition has another `x-direction`, by which later changes will be judged. This is a warning."
        "Keep every direction in which released programs use the type.",
    Added "added"
        "A definition, optional property, entry point, import path or export is new. This is safe."
        "",
    ValuesChanged "values_changed"
        "A schema admits more or fewer values, in a way that is safe in the direction checked."
        "",
    Refactored "refactored"
        "A schema is written differently, and admits the same values."
        "",
    DocumentationChanged "documentation_changed"
        "Only descriptions and other annotations changed."
        "",
    OperationRemoved "operation_removed"
        "An OpenAPI operation, webhook or callback was removed, or moved to another path or method."
        "Keep the operation, and mark it `deprecated`.",
    ResponseRemoved "response_removed"
        "An operation lost a success response that older callers wait for."
        "Go on answering with the old status, or add another operation.",
    MediaTypeRemoved "media_type_removed"
        "A request or a response lost a media type that older code sends or reads."
        "Keep the old media type beside the new one.",
    RequiredParameterAdded "required_parameter_added"
        "A parameter became required, so requests that older code makes without it are refused."
        "Make the parameter optional, and give its absence a meaning.",
    RequiredParameterRemoved "required_parameter_removed"
        "A header of a response, or a parameter of a webhook, is no longer required, though older readers count on it."
        "Keep it required, and go on sending it.",
    ParameterRemoved "parameter_removed"
        "A parameter or an optional header is gone. This is a warning: servers mostly pass over one that they do not know."
        "Keep the parameter, and mark it `deprecated`.",
    ParameterStyleChanged "parameter_style_changed"
        "A parameter has another `style`, `explode` or media type, so the same value is written differently."
        "Keep the old style, and add a new parameter for the new one.",
    BodyRequirementChanged "body_requirement_changed"
        "A request body became required, or that of a webhook became optional."
        "Restore `required` as it was.",
    AccessChanged "access_changed"
        "A property became `readOnly` though older code sends it, or `writeOnly` though older code reads it."
        "Keep the property as it was, and mark it `deprecated`.",
    SecurityTightened "security_tightened"
        "Credentials that met an operation's `security` no longer do, or must be sent in another way."
        "Keep the old requirement as one of the alternatives.",
    NotCompared "not_compared"
        "Something changed that the checker does not compare, such as the `servers` of an OpenAPI document. This is a warning."
        "Review the change.",
    NoEffect "no_effect"
        "A keyword or a definition is ignored, though its author may count on it. This is a warning."
        "Write it as the message says, or delete it.",
    MediaTypeAdded "media_type_added"
        "The request of a webhook or a callback may come in a media type that older receivers do not read, or its response has a body that they do not send."
        "Send the new media type in a new webhook, or only to receivers that ask for it.",
}

impl Rule {
    /// The Markdown page that lists every rule.
    #[doc(hidden)]
    pub fn markdown() -> String {
        let row = |rule: &Self| format!("| `{rule}` | {} | {} |\n", rule.purpose(), rule.fix());
        let rows: String = Self::ALL.iter().map(row).collect();
        format!(
            "<!-- Generated by `turnkit-codegen compat --list-rules`. Do not edit. -->\n\n\
             # Compatibility rules\n\n\
             Each finding of [`turnkit-codegen compat`](compat.md) has one of these ids. \
             `compat --explain RULE` prints its row.\n\n\
             | Rule | What it reports | Fix |\n| --- | --- | --- |\n{rows}"
        )
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id())
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|rule| rule.id() == id).ok_or_else(|| {
            let ids: Vec<_> = Self::ALL.iter().map(|rule| rule.id()).collect();
            Error::new(format!("there is no rule `{id}`; the rules are {}", ids.join(", ")))
        })
    }
}
