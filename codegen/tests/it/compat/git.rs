//! `compat --against`, in real repositories.

use std::fs;
use std::process::Command;

use super::command::CONFIG;
use crate::generate::compilers::succeed;
use crate::project::{Project, exits_with};

const USER: &str = r#"{ "$defs": { "User": { "type": "object", "properties": { "id": { "type": "string" } } } } }"#;

fn broken_user() -> String {
    USER.replace("string", "integer")
}

impl Project {
    fn git_command(&self, args: &str) -> Command {
        let identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false";
        let mut git = Command::new("git");
        git.args(identity.split(' ').chain(args.split(' '))).current_dir(&self.0);
        git
    }

    fn git(&self, args: &str) {
        succeed(&mut self.git_command(args));
    }

    fn committed(self) -> Self {
        ["init -q", "add .", "commit -qm first"].iter().for_each(|args| self.git(args));
        self
    }
}

#[test]
#[ignore = "needs git"]
fn compares_with_a_git_revision() {
    let project = Project::with(&[("common/id.json", r#"{ "type": "string" }"#)]);
    project.git("init -q");
    project.git("add .");
    project.git("commit -qm first");
    project.git("tag before");
    project.write("schema/codegen.toml", CONFIG);
    project.write(
        "schema/user.json",
        r#"{ "type": "object", "properties": { "id": { "$ref": "../common/id.json" } } }"#,
    );
    project.git("add .");
    project.git("commit -qm second");

    assert!(project.compat("--against HEAD", 0).contains("no change"));
    assert!(project.compat("--against before", 0).contains("is new since `before`"));
    assert!(project.compat("--against nope", 2).contains("git knows no revision `nope`"));
    project.write("common/id.json", r#"{ "type": "integer" }"#);
    assert!(project.compat("--against HEAD", 1).contains("breaking[type_narrowed]"));
    project.compat("--against HEAD schema/user.json --mode strict", 1);

    project.git("clone -q --depth 1 --no-local . shallow");
    assert!(
        project
            .compat("--against HEAD~1 shallow/schema", 2)
            .contains("this shallow clone does not have `HEAD~1`")
    );
}

#[test]
#[cfg(unix)]
#[ignore = "needs git"]
fn a_hook_in_a_linked_worktree_gets_the_verdict_of_a_shell() {
    use std::os::unix::fs::PermissionsExt;

    let project =
        Project::with(&[("schema/user.json", USER), ("schema/codegen.toml", CONFIG)]).committed();
    project.git("worktree add -q linked");
    let hook = format!(
        "#!/bin/sh\nexec '{}' compat --against HEAD\n",
        env!("CARGO_BIN_EXE_turnkit-codegen")
    );
    project.write(".git/hooks/pre-commit", &hook);
    let executable = fs::Permissions::from_mode(0o755);
    fs::set_permissions(project.0.path().join(".git/hooks/pre-commit"), executable).unwrap();
    project.write("linked/schema/user.json", &broken_user());
    let printed = exits_with(&mut project.git_command("-C linked commit -qam second"), 1);
    assert!(printed.contains("breaking[type_narrowed]"), "{printed}");
}

#[test]
#[ignore = "needs git"]
fn the_variables_of_git_do_not_change_the_verdict() {
    let project = Project::with(&[("api/schema/user.json", USER)]).committed();
    project.write("api/schema/user.json", &broken_user());
    let root = project.0.path();
    let check = || project.command("", "compat --against HEAD api/schema");
    exits_with(check().env("GIT_DIR", ".git"), 1);
    exits_with(check().env("GIT_DIR", root.join(".git")), 1);
    exits_with(project.command("api", "compat --against HEAD schema").env("GIT_DIR", "../.git"), 1);

    fs::rename(root.join(".git"), root.join("store")).unwrap();
    exits_with(check().env("GIT_DIR", "store"), 1);
    exits_with(check().env("GIT_DIR", "store").env("GIT_WORK_TREE", "."), 1);
}

#[test]
#[ignore = "needs git"]
fn a_rename_hides_no_break() {
    let files = [("v1/user.json", USER), ("package.json", r#"{ "name": "shop" }"#)];
    let project = Project::with(&files).committed();
    project.write("tags.json", r#"{ "enum": ["a"] }"#);
    fs::remove_file(project.0.path().join("package.json")).unwrap();
    assert!(project.compat("--against HEAD tags.json", 0).contains("is new since"));

    fs::remove_dir_all(project.0.path().join("v1")).unwrap();
    project.write("v2/person.json", USER);
    assert!(project.compat("--against HEAD v2/person.json", 0).contains("compared with v1"));
    project.write("v2/person.json", &broken_user());
    for schema in ["v2", "v2/person.json"] {
        assert!(project.compat(&format!("--against HEAD {schema}"), 1).contains("type_narrowed"));
    }
    assert!(project.compat("--against HEAD tags.json", 3).contains("may be a rename"));
}

#[test]
#[ignore = "needs git"]
fn a_target_that_takes_another_schema_is_compared_with_its_last() {
    let config = |schema| format!("[[target]]\nschema = \"{schema}\"\nts = \"types.ts\"\n");
    let files = [("schema/v1.json", USER), ("schema/codegen.toml", &config("v1.json"))];
    let project = Project::with(&files).committed();
    project.write("schema/v2.json", &broken_user());
    project.write("schema/codegen.toml", &config("v2.json"));
    project.compat("--against HEAD", 1);
}

#[test]
#[ignore = "needs git"]
fn deleting_a_target_hides_no_break() {
    let config = |schemas: &[&str]| -> String {
        schemas.iter().map(|schema| format!("[[target]]\nschema = \"{schema}\"\n")).collect()
    };
    let project = Project::with(&[
        ("schema/user.json", USER),
        ("schema/tags.json", r#"{ "enum": ["a"] }"#),
        ("schema/codegen.toml", &config(&["tags.json", "user.json"])),
        ("other/codegen.toml", &config(&["price.json"])),
        ("other/price.json", r#"{ "type": "number" }"#),
    ])
    .committed();
    project.write("schema/codegen.toml", &config(&["./tags.json"]));
    assert!(project.compat("--against HEAD", 0).contains("user.json is no target any more"));
    project.write("schema/user.json", &broken_user());
    assert!(project.compat("--against HEAD", 1).contains("type_narrowed"));
    fs::remove_file(project.0.path().join("schema/user.json")).unwrap();
    assert!(project.compat("--against HEAD", 3).contains("and its schema are gone"));

    project.write("schema/person.json", USER);
    project.write("schema/codegen.toml", &config(&["tags.json", "person.json"]));
    assert!(!project.compat("--against HEAD", 0).contains("are gone"));

    let folder = project.0.path();
    fs::rename(folder.join("schema"), folder.join("api")).unwrap();
    fs::rename(folder.join("other"), folder.join("moved")).unwrap();
    project.compat("--against HEAD --config api/codegen.toml", 0);
    project.write("api/codegen.toml", &config(&["tags.json"]));
    assert!(project.compat("--against HEAD --config api/codegen.toml", 3).contains("are gone"));
}

#[test]
#[ignore = "needs git"]
fn a_config_may_be_outside_the_repository() {
    let project = Project::with(&[("user.json", USER)]).committed();
    let schema = project.0.path().join("user.json");
    let config = format!("[[target]]\nschema = '{}'\n", schema.display());
    let outside = Project::with(&[("schema/codegen.toml", &config)]);
    outside.compat("--against HEAD", 0);
    project.write("user.json", &broken_user());
    outside.compat("--against HEAD", 1);
}

#[test]
#[cfg(unix)]
#[ignore = "needs git"]
fn links_are_followed_and_annotations_start_at_the_root() {
    let project = Project::with(&[("v1/user.json", USER), ("app/schema/none.json", "false")]);
    let link =
        |target, name| std::os::unix::fs::symlink(target, project.0.path().join(name)).unwrap();
    link("../../v1/user.json", "app/schema/user.json");
    link("v1", "current");
    ["init -q", "add .", "commit -qm first"].iter().for_each(|args| project.git(args));
    assert!(project.compat("--against HEAD app/schema", 0).contains("no change"));

    project.write("v2/user.json", &broken_user());
    fs::remove_file(project.0.path().join("current")).unwrap();
    link("v2", "current");
    project.compat("--against HEAD current/user.json", 1);

    project.write("v1/user.json", &broken_user());
    let mut command =
        project.command("app", "compat --against HEAD schema/user.json --format github");
    assert!(exits_with(&mut command, 1).starts_with("::error file=v1/user.json,line=1,"));
}

#[test]
#[ignore = "needs git"]
fn a_schema_that_git_ignores_does_not_pass_as_new() {
    let project = Project::with(&[(".gitignore", "build"), ("build/user.json", USER)]).committed();
    assert!(project.compat("--against HEAD build/user.json", 2).contains("git ignores"));
}
