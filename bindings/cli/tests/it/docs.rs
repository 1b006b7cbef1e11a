//! Follows the documentation in an empty folder.
//!
//! A `console` block is run, and must print its lines in order; `…` stands for any text. A `diff`
//! block is applied to the file that it names. A block whose first line is a comment with a
//! path, as `// src/…` or `# schema/…`, is written there.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::{Folder, Ran};

fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

struct Reader {
    _folder: Folder,
    place: PathBuf,
}

impl Reader {
    fn new() -> Self {
        let folder = Folder::new();
        Self { place: folder.path(""), _folder: folder }
    }

    /// Follows a page's blocks, leaving out the code of other languages than `language`.
    fn follow(&mut self, page: &str, language: &str) {
        let text = fs::read_to_string(checkout().join("docs").join(page)).unwrap();
        for block in text.split("\n```").skip(1).step_by(2) {
            let (kind, body) = block.split_once('\n').unwrap();
            match kind {
                "console" => self.converse(body),
                "diff" => self.patch(body),
                "yaml" | "toml" => self.write_or_find(body),
                _ if kind == language => self.write_or_find(body),
                _ => {}
            }
        }
    }

    fn converse(&mut self, block: &str) {
        for exchange in format!("\n{block}").split("\n$ ").skip(1) {
            let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
            if let Some(folder) = command.strip_prefix("cd ") {
                self.enter(folder);
                continue;
            }
            let (command, fails) =
                command.strip_suffix("  # fails").map_or((command, false), |it| (it, true));
            let ran = self.shell(command);
            assert_eq!(ran.code != 0, fails, "$ {command}\n{}", ran.out);
            let mut printed = ran.out.lines();
            for line in expected.lines() {
                assert!(
                    printed.any(|it| fits(it, line)),
                    "$ {command}\nlacks: {line}\n{}",
                    ran.out
                );
            }
        }
    }

    fn enter(&mut self, folder: &str) {
        self.place.push(folder);
        if self.place.join("Cargo.toml").exists() {
            // The workspace's versions, which are built already.
            fs::copy(checkout().join("Cargo.lock"), self.place.join("Cargo.lock")).unwrap();
        }
    }

    fn shell(&self, command: &str) -> Ran {
        let binaries = Path::new(env!("CARGO_BIN_EXE_turnkit")).parent().unwrap();
        let mut shell = Command::new("bash");
        shell
            .args(["-o", "pipefail", "-c", &format!("exec 2>&1; {command}")])
            .current_dir(&self.place);
        shell.env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()));
        shell
            .env("CARGO_TARGET_DIR", binaries.parent().unwrap())
            .env("CARGO_PROFILE_DEV_DEBUG", "false");
        shell.env("CARGO_TERM_COLOR", "never");
        shell.env("GIT_CONFIG_GLOBAL", "/dev/null").env("EMAIL", "reader@example.org");
        shell.env("GIT_AUTHOR_NAME", "reader").env("GIT_COMMITTER_NAME", "reader");
        shell.env("TURNKIT_ADDON", checkout().join("bindings/node/debug/turnkit.node"));
        Ran::of(shell.env_remove("TURNKIT_STORE"))
    }

    fn patch(&self, block: &str) {
        let (header, hunks) = block.split_once('\n').unwrap();
        let file = self.place.join(header.strip_prefix("--- ").unwrap());
        let mut text = fs::read_to_string(&file).unwrap();
        for hunk in hunks.split("\n@@\n") {
            let without = |mark| {
                let lines = hunk.lines().filter(|line| !line.starts_with(mark));
                String::from_iter(lines.map(|line| format!("{}\n", line.get(1..).unwrap_or(""))))
            };
            assert_eq!(text.matches(&without('+')).count(), 1, "{hunk}\nmust fit once in\n{text}");
            text = text.replace(&without('+'), &without('-'));
        }
        fs::write(file, text).unwrap();
    }

    /// A block that names no file quotes the project, and must do so exactly.
    fn write_or_find(&self, block: &str) {
        if block.starts_with("// src/") || block.starts_with("# schema/") {
            let file = block.split_whitespace().nth(1).unwrap();
            return fs::write(self.place.join(file), format!("{block}\n")).unwrap();
        }
        let mut sources =
            fs::read_dir(self.place.join("src")).unwrap().map(|it| it.unwrap().path());
        assert!(
            sources.any(|it| fs::read_to_string(it).unwrap().contains(block)),
            "stale:\n{block}"
        );
    }
}

fn fits(printed: &str, expected: &str) -> bool {
    let squeeze = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let (printed, expected) = (squeeze(printed), squeeze(expected));
    if !expected.contains('…') {
        return printed == expected;
    }
    let rest = expected.split('…').try_fold(&*printed, |rest, part| Some(rest.split_once(part)?.1));
    rest.is_some()
}

#[test]
fn the_commands_page() {
    Reader::new().follow("cli.md", "none");
}

#[test]
#[ignore = "needs git, and the build of turnkit-codegen that --workspace brings"]
fn your_own_schema() {
    Reader::new().follow("tutorial-schema.md", "none");
}

#[test]
#[ignore = "builds a crate, and needs the registry"]
fn in_rust() {
    let mut reader = Reader::new();
    reader.converse("$ turnkit new fresh --lang rust\n$ cd fresh\n$ cargo fmt --check\n$ cd ..");
    reader.follow("tutorial-rust.md", "rust");
    reader.follow("testing.md", "rust");
    reader.converse(
        "$ echo '#[cfg(test)] mod kit_test; #[cfg(test)] mod conformance_test;' >> src/main.rs\n\
         $ RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings cargo test\n\
         test result: ok. 4 passed;…",
    );
}

#[test]
#[ignore = "needs the registry, and the debug build of bindings/node"]
fn in_typescript() {
    let mut reader = Reader::new();
    reader.follow("tutorial-typescript.md", "ts");
    reader.follow("testing.md", "ts");
    reader.converse("$ npm test\n… pass 4");
}
