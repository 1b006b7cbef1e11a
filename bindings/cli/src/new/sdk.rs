//! Where a new plugin gets turnkit from.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Language;
use crate::Failure;

pub enum Sdk {
    /// The folder of the crate or the npm package, or an npm tarball.
    Local(PathBuf),
    Git(String),
}

impl Sdk {
    /// No registry is a default: turnkit is in none, so its name there could be anyone's.
    pub(super) fn find(place: Option<&str>, language: Language) -> Result<Self, Failure> {
        let Some(place) = place else {
            let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
            let advice = "say with --sdk where turnkit is: a checkout, a package or a git URL";
            return Ok(Self::Local(
                checkout.and_then(|it| package_in(it, language)).ok_or(advice)?,
            ));
        };
        if place.contains("://") {
            if place.ends_with(".tgz") || place.ends_with(".crate") {
                return Err(
                    format!("--sdk {place}: download the package, and give its path").into()
                );
            }
            return Ok(Self::Git(place.trim_start_matches("git+").to_owned()));
        }
        let found =
            dunce::canonicalize(place).map_err(|cause| format!("--sdk {place}: {cause}"))?;
        if language == Language::Ts && found.is_file() && place.ends_with(".tgz") {
            return Ok(Self::Local(found));
        }
        let expected = match language {
            Language::Rust => {
                "a checkout of turnkit, or the folder that its .crate file unpacks to"
            }
            Language::Ts => "a checkout of turnkit, or its npm package as a folder or a .tgz file",
        };
        let package = package_in(&found, language);
        Ok(Self::Local(package.ok_or_else(|| format!("--sdk {place}: expected {expected}"))?))
    }

    /// The dependency, as the manifest spells it. A JSON string is a TOML string too.
    pub(super) fn dependency(&self, language: Language) -> String {
        match (self, language) {
            (Self::Local(path), Language::Rust) => {
                format!("path = {}", json!(path.to_string_lossy()))
            }
            (Self::Git(url), Language::Rust) => format!("git = {}", json!(url)),
            (Self::Local(path), Language::Ts) => {
                json!(format!("file:{}", path.display())).to_string()
            }
            (Self::Git(url), Language::Ts) => json!(format!("git+{url}")).to_string(),
        }
    }

    /// A folder that npm will link as it is, and that cannot be loaded yet.
    pub(super) fn unbuilt(&self, language: Language) -> Option<&Path> {
        let (Self::Local(package), Language::Ts) = (self, language) else { return None };
        let has_addon =
            package.join("prebuilds").is_dir() || std::env::var_os("TURNKIT_ADDON").is_some();
        let is_built = package.is_file() || (has_addon && package.join("dist").is_dir());
        (!is_built).then_some(package)
    }
}

/// `folder`, or its part of a checkout, if that is the package for `language`.
fn package_in(folder: &Path, language: Language) -> Option<PathBuf> {
    let (in_checkout, manifest, name) = match language {
        Language::Rust => ("kernel", "Cargo.toml", r#"name="turnkit""#),
        Language::Ts => ("bindings/node", "package.json", r#""name":"turnkit""#),
    };
    [folder.join(in_checkout), folder.to_owned()].into_iter().find(|package| {
        let manifest = std::fs::read_to_string(package.join(manifest));
        manifest.is_ok_and(|text| text.replace(' ', "").contains(name))
    })
}
