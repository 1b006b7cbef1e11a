//! Runs the fuzz targets' seeds, which include the smallest input of each fault that they have found.

#[path = "../fuzz/src/properties/mod.rs"]
mod properties;

use std::{fs, panic::catch_unwind};

use turnkit_tests::root;

#[test]
fn every_seed_has_its_targets_properties() {
    let targets = [
        ("chunk", properties::chunk as fn(&[u8])),
        ("compat", properties::compat),
        ("draft", properties::draft),
        ("generate", properties::generate),
        ("openapi", properties::openapi),
        ("sanitize", properties::sanitize),
        ("sessions", properties::sessions),
        ("yaml", properties::yaml),
    ];
    for (name, check) in targets {
        for seed in fs::read_dir(root().join("tests/fuzz/seeds").join(name)).unwrap() {
            let path = seed.unwrap().path();
            let input = fs::read(&path).unwrap();
            assert!(catch_unwind(|| check(&input)).is_ok(), "{}", path.display());
        }
    }
}
