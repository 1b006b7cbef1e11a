//! What `new` writes and refuses. That its plugins work is shown by the tutorials, in `docs`.

use std::fs;

use serde_json::Value;

use crate::support::Folder;

fn read(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path(name)).unwrap()
}

fn npm_dependency(folder: &Folder, project: &str) -> String {
    let manifest: Value =
        serde_json::from_str(&read(folder, &format!("{project}/package.json"))).unwrap();
    manifest["dependencies"]["turnkit"].as_str().unwrap().to_owned()
}

#[test]
fn by_default_a_plugin_uses_this_checkout() {
    let folder = Folder::new();
    assert!(folder.run("new plugins/pager --lang rust").ok().contains("  cd plugins/pager\n"));
    assert!(read(&folder, "plugins/pager/Cargo.toml").contains("kernel\" }"));
    assert!(read(&folder, "plugins/pager/src/plugin.rs").contains(r#"= "pager";"#));
    folder.run("new pager --lang typescript").ok();
    assert!(npm_dependency(&folder, "pager").ends_with("bindings/node"));
}

#[test]
fn a_tarball_or_a_git_url_can_be_the_sdk() {
    let folder = Folder::new();
    folder.write("my-plugin.tgz", "");
    assert!(!folder.run("new a --lang ts --sdk my-plugin.tgz").ok().contains("npm run build"));
    let tarball = npm_dependency(&folder, "a");
    assert!(tarball.starts_with("file:") && tarball.ends_with("my-plugin.tgz"), "{tarball}");
    folder.run("new b --lang ts --sdk file:///a\"b").ok();
    assert_eq!(npm_dependency(&folder, "b"), "git+file:///a\"b");
    folder.run("new c --lang rust --sdk git+file:///a\"b").ok();
    assert!(read(&folder, "c/Cargo.toml").contains(r#"turnkit = { git = "file:///a\"b" }"#));
    let ran = folder.run("new d --lang ts --sdk file:///a/turnkit.tgz");
    assert!(ran.code == 2 && ran.err.contains("download the package"), "{ran:?}");
}

#[test]
fn a_checkout_that_is_not_built_gets_that_step_first() {
    let folder = Folder::new();
    fs::create_dir_all(folder.path("kit/bindings/node")).unwrap();
    folder.write("kit/bindings/node/package.json", r#"{ "name": "turnkit" }"#);
    assert!(folder.run("new a --lang ts --sdk kit").ok().contains("&& npm ci && npm run build)\n"));
}

#[test]
fn nothing_is_written_if_one_file_is_in_the_way() {
    let folder = Folder::new();
    fs::create_dir(folder.path("pager")).unwrap();
    folder.write("pager/README.md", "mine");
    let ran = folder.run("new pager --lang rust");
    assert!(ran.code == 2 && ran.err.contains("README.md exists"), "{ran:?}");
    assert_eq!(read(&folder, "pager/README.md"), "mine");
    assert_eq!(fs::read_dir(folder.path("pager")).unwrap().count(), 1);
}

#[test]
fn a_bad_name_or_sdk_is_refused_before_anything_is_written() {
    let folder = Folder::new();
    for (args, problem) in [
        ("Pager --lang ts", "cannot name a plugin"),
        ("a\";b --lang ts", "cannot name a plugin"),
        ("2fa --lang rust", "cannot name a plugin"),
        (". --lang rust", "cannot name a plugin"),
        ("tokio --lang rust", "is taken"),
        ("a --lang rust --sdk none", "--sdk none: "),
        ("a --lang rust --sdk .", "expected a checkout of turnkit"),
        ("a --lang go", "[possible values: rust, ts]"),
    ] {
        let ran = folder.run(&format!("new {args}"));
        assert!(ran.code == 2 && ran.err.contains(problem), "{ran:?}");
    }
    assert_eq!(fs::read_dir(folder.path(".")).unwrap().count(), 0);
}
