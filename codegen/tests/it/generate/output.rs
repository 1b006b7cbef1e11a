//! The generated text: snapshots of it, and that turnkit's own is current.

use turnkit_codegen::{Target, generate};

use super::{Module, fixture_targets, turnkit_targets};

#[test]
fn turnkits_generated_files_are_current() {
    let files: Vec<_> =
        turnkit_targets().iter().flat_map(|target| generate(target).unwrap().files).collect();
    for expected in ["generated/facts.rs", "generated/protocol.ts"] {
        assert!(files.iter().any(|file| file.path.ends_with(expected)));
    }
    let diffs: String = files.iter().filter_map(|file| file.diff().unwrap()).collect();
    assert!(diffs.is_empty(), "run `cargo run -p turnkit-codegen -- generate`:\n{diffs}");
}

/// The Rust without its `impl`s and helpers, whose behaviour the compiled tests cover.
fn declarations(rust: &str) -> String {
    let types = rust.split("/// What the types above share").next().unwrap();
    let items = types
        .split_inclusive("\n\n")
        .filter(|item| item.lines().any(|line| line.starts_with("pub ")));
    items.collect()
}

#[test]
fn each_fixture_matches_its_snapshots() {
    for module in fixture_targets().into_iter().map(Module::new) {
        let name = module.name.trim_start_matches("m_");
        let warnings = module
            .generated
            .warnings
            .iter()
            .map(|one| format!("// {}: {}\n", one.place.pointer, one.message));
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("{name}.rs"), warnings.collect::<String>() + "\n" + &declarations(module.text(".rs")));
            insta::assert_snapshot!(format!("{name}.ts"), module.text(".ts"));
            if name == "everyday" {
                insta::assert_snapshot!("everyday.impls.rs", module.text(".rs").split("\nmod codec").next().unwrap());
                insta::assert_snapshot!("everyday.shapes.ts", module.text("_shapes.ts"));
                insta::assert_snapshot!("everyday.md", module.text(".md"));
            }
        });
    }
}

#[test]
fn the_reference_holds_no_html_from_a_description() {
    let names = Module::new(fixture_targets().remove(3));
    assert!(names.text(".md").contains("&lt;script>") && !names.text(".md").contains("<script>"));
}

#[test]
fn the_way_a_file_is_saved_makes_no_difference() {
    let original = Module::new(fixture_targets().remove(0));
    let text = std::fs::read_to_string(&original.target.schema).unwrap();
    let folder = tempfile::tempdir().unwrap();
    for saved in [format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")), text.replace('\n', "")] {
        std::fs::write(folder.path().join("everyday.json"), saved).unwrap();
        let copy = Module::new(Target::new(folder.path().join("everyday.json")));
        for suffix in [".rs", ".ts", "_shapes.ts", ".md"] {
            assert_eq!(copy.text(suffix), original.text(suffix));
        }
    }
}

#[test]
fn no_generated_module_is_left_over() {
    for target in turnkit_targets() {
        let files = generate(&target).unwrap().files;
        for entry in std::fs::read_dir(target.rust.unwrap().parent().unwrap()).unwrap() {
            let path = entry.unwrap().path();
            assert!(files.iter().any(|file| file.path == path), "delete {}", path.display());
        }
    }
}
