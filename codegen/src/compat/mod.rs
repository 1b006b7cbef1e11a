//! Decides whether a change to a schema breaks those who rely on it, and proves each break.
//!
//! ```
//! use turnkit_codegen::Schemas;
//! use turnkit_codegen::compat::{Options, Rule, Verdict, compare};
//!
//! let old = Schemas::from_sources([("user.json", r#"{ "type": "object" }"#)])?;
//! let new = Schemas::from_sources([("user.json", r#"{ "type": "object", "required": ["id"] }"#)])?;
//! let report = compare(&old, &new, &Options::strict())?;
//!
//! assert_eq!(report.verdict, Verdict::Breaking);
//! assert_eq!(report.findings[0].rule, Rule::RequiredPropertyAdded);
//! assert_eq!(report.findings[0].witness, Some(serde_json::json!({})));
//! # Ok::<(), turnkit_codegen::Error>(())
//! ```

mod align;
mod assumptions;
mod causes;
mod checker;
mod describe;
mod diff;
mod dropped_targets;
mod entry_points;
mod exemptions;
mod findings;
mod git;
mod notes;
mod openapi;
mod operations;
mod outline;
mod overlap;
mod places;
mod refusal;
mod renames;
mod render;
mod report;
mod security;
mod source;
mod structural;
mod subject;
mod uncompared;
mod usage;

use crate::config::Target;
pub use crate::direction::Direction;
use crate::error::{Error, Result};
pub use crate::lang::change::Surface;
use crate::load::Schemas;
pub use crate::rule::Rule;
use crate::stack::on_deep_stack;
pub use crate::waiver::Waiver;
use checker::Checker;
pub use dropped_targets::compare_dropped_targets;
use findings::Findings;
pub use git::load_revision;
pub use renames::compare_with_revision;
pub use report::{Bump, Finding, Report, Severity, Verdict};
use subject::Subjects;

/// The question that is asked of two schemas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Do programs that use the generated types break?
    #[default]
    Sdk,
    /// Is every value of one schema a value of the other?
    Strict,
}

/// How to compare. The default is SDK mode, without a config.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The question to ask.
    pub mode: Mode,
    /// In strict mode, `Backward` unless set. In SDK mode, the direction of the types that have
    /// no `x-direction`: `Both` unless set. An OpenAPI operation gives its schemas their own.
    pub direction: Option<Direction>,
    /// The config's target, which gives the waivers and says what is generated.
    pub target: Target,
}

impl Options {
    /// Strict mode, backward.
    pub fn strict() -> Self {
        Self { mode: Mode::Strict, ..Self::default() }
    }

    /// SDK mode, for a target of a config.
    pub fn sdk(target: Target) -> Self {
        Self { target, ..Self::default() }
    }
}

/// Compares two versions of a schema. A break is a report's verdict; an error means bad input.
pub fn compare(old: &Schemas, new: &Schemas, options: &Options) -> Result<Report> {
    on_deep_stack(|| {
        let operations = operations::compare(old, new);
        let subjects = Subjects::pair(old, new, operations.exchanges, options)?;
        let names = subjects.pairs.iter().filter_map(|subject| subject.name.clone());
        let mut findings = Findings::new(names, options);
        for finding in operations.findings {
            findings.push(finding);
        }
        let mut checker = Checker::new(&subjects);
        if options.mode == Mode::Sdk {
            entry_points::compare(&subjects, &mut findings)?;
            source::compare(&subjects, options, &mut findings);
        }
        causes::compare(&mut checker, options.mode, &mut findings);
        openapi::report_access_changes(&subjects, &checker.alignment, &mut findings);
        exemptions::report_lost(&checker, &mut findings);
        uncompared::add(&subjects, options, &mut findings);
        let not_compared = uncompared::annotations(&subjects, &mut findings);
        notes::add(&mut checker, options.mode, &mut findings);
        usage::name_operations(&subjects, &mut findings);
        Ok(Report { not_compared, ..findings.into_report() })
    })
}

/// Compares the schema of `options.target` with the baseline that the target names.
pub fn compare_with_baseline(options: &Options) -> Result<Report> {
    let Target { schema, baseline, .. } = &options.target;
    let baseline = baseline.as_ref().ok_or_else(|| {
        let schema = schema.display();
        Error::new(format!("the target {schema} has no `baseline`; set one, or pass --against"))
    })?;
    compare(&Schemas::load(baseline)?, &Schemas::load(schema)?, options)
}
