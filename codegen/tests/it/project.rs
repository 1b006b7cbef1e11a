//! A temporary folder of files to run the command in.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

pub struct Project(pub TempDir);

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// The command, to be run in `folder` of the project.
    pub fn command(&self, folder: &str, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_turnkit-codegen"));
        command.args(args.split_whitespace()).current_dir(self.0.path().join(folder));
        command
    }

    #[track_caller]
    pub fn compat(&self, args: &str, code: i32) -> String {
        exits_with(&mut self.command("", &format!("compat {args}")), code)
    }
}

/// Checks the exit code, and returns all that was printed.
#[track_caller]
pub fn exits_with(command: &mut Command, code: i32) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{printed}");
    printed
}
