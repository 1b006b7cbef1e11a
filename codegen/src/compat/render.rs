//! A report as text for people, as JSON, and as GitHub annotations.

use std::fmt::{self, Display};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use super::{Bump, Direction, Finding, Report, Severity, Surface, Verdict};
use crate::config;
use crate::error::Printable;

/// Text for people cuts a value off after this many characters. JSON has all of it.
const SHOWN_CHARACTERS: usize = 600;
const SHOWN_NAMES: usize = 8;

impl Report {
    /// The report as one JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// Workflow commands that make GitHub Actions show each finding beside its line.
    ///
    /// A file in a git repository is named by its path from the root of that.
    pub fn to_github(&self) -> String {
        let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let annotation = |finding: &Finding| {
            let level = match finding.severity {
                Severity::Breaking | Severity::Unknown => "error",
                Severity::Warning => "warning",
                Severity::Waived | Severity::Note => "notice",
            };
            let file = from_repository_root(&finding.place.file);
            let file = property(&file.to_string_lossy().replace(MAIN_SEPARATOR, "/"));
            let line = finding.place.line;
            let body = data(&finding.lines().join("\n"));
            format!("::{level} file={file},line={line},title={}::{body}\n", finding.rule)
        };
        self.findings
            .iter()
            .chain(&self.notes)
            .map(annotation)
            .chain([self.summary() + "\n"])
            .collect()
    }

    fn summary(&self) -> String {
        let count = |severity| {
            self.findings.iter().chain(&self.notes).filter(|f| f.severity == severity).count()
        };
        let counts = [
            (Severity::Breaking, "breaking change", "breaking changes"),
            (Severity::Unknown, "change undecided", "changes undecided"),
            (Severity::Warning, "warning", "warnings"),
            (Severity::Waived, "finding waived", "findings waived"),
            (Severity::Note, "safe change", "safe changes"),
        ];
        let phrase = |(severity, one, many)| match count(severity) {
            0 => None,
            1 => Some(format!("1 {one}")),
            n => Some(format!("{n} {many}")),
        };
        let counts = counts.into_iter().filter_map(phrase).collect::<Vec<_>>().join(", ");
        let bump = match (self.verdict, self.bump) {
            (Verdict::Unknown, _) => "may need a major version",
            (_, Bump::Major) => "needs a major version",
            (_, Bump::Minor) => "needs a minor version",
            (_, Bump::Patch) => "needs a patch version",
            (_, Bump::None) => "no change",
        };
        let separator = if counts.is_empty() { "" } else { "; " };
        let skipped = listed("not compared", self.not_compared.iter())
            .map_or(String::new(), |line| line + "\n");
        format!("{skipped}{}: {counts}{separator}{bump}", self.verdict)
    }
}

/// GitHub places an annotation by the path from the repository's root, and a link has no lines to show.
fn from_repository_root(file: &Path) -> PathBuf {
    let folder = || Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?));
    let inside = |real: PathBuf| {
        let root = real.ancestors().skip(1).find(|folder| folder.join(".git").exists())?;
        real.strip_prefix(root).ok().map(PathBuf::from)
    };
    let real = file.canonicalize().ok().or_else(folder);
    real.and_then(inside).unwrap_or_else(|| config::join(Path::new(""), file))
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // What matters most comes last, where a terminal leaves it in sight.
        for finding in self.notes.iter().chain(&self.findings) {
            writeln!(f, "{finding}")?;
        }
        writeln!(f, "{}", self.summary())
    }
}

impl Finding {
    fn lines(&self) -> Vec<String> {
        let mut lines = vec![self.message.clone()];
        if !self.breaks.is_empty() {
            let surfaces: Vec<_> = self.breaks.iter().map(Surface::to_string).collect();
            lines.push(format!("breaks: {}", surfaces.join(", ")));
        }
        if let Some(witness) = &self.witness {
            let of = self
                .definition
                .as_ref()
                .map_or(String::new(), |name| format!("a value of `{name}` that is "));
            let valid = if self.direction == Some(Direction::Forward) {
                "now, and was not"
            } else {
                "before, and not now"
            };
            lines.push(format!("witness: {}", abridged(&witness.to_string(), SHOWN_CHARACTERS)));
            lines.push(format!("         ({of}valid {valid})"));
        }
        // An operation's bodies and parameters are told by the name of the operation.
        let is_part = |name: &&String| {
            name.match_indices(' ').any(|(end, _)| self.operations.contains(&name[..end]))
        };
        lines.extend(listed("also breaks", self.affects.keys().filter(|name| !is_part(name))));
        if self.operations.iter().any(|name| !self.message.contains(name)) {
            lines.extend(listed("operations", self.operations.iter()));
        }
        match &self.waiver {
            Some(reason) => lines.push(format!("waived: {reason}")),
            None if !self.fix.is_empty() => lines.push(format!("fix: {}", self.fix)),
            None => {}
        }
        lines.iter().map(|line| Printable(line).to_string()).collect()
    }
}

fn listed<'a>(label: &str, names: impl Iterator<Item = &'a String>) -> Option<String> {
    let names: Vec<&str> = names.map(String::as_str).collect();
    let (shown, rest) = names.split_at(names.len().min(SHOWN_NAMES));
    let more = if rest.is_empty() { String::new() } else { format!(", and {} more", rest.len()) };
    (!names.is_empty()).then(|| format!("{label}: {}{more}", shown.join(", ")))
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = format!("{:?}", self.severity).to_lowercase();
        writeln!(f, "{severity}[{}] {}", self.rule, self.place)?;
        self.lines().iter().try_for_each(|line| writeln!(f, "  {line}"))
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Json => "JSON",
            Self::Rust => "Rust source",
            Self::TypeScript => "TypeScript source",
        })
    }
}

pub(super) fn abridged(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}… ({} bytes in all)", &text[..end], text.len()),
        None => text.to_owned(),
    }
}
