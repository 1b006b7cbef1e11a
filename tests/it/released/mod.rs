//! Holds this version to what earlier releases promised. See docs/stability.md.

mod conversations;
#[rustfmt::skip]
#[path = "../../released/0.1.0/plugin.rs"]
mod plugin_0_1_0;
#[rustfmt::skip]
#[path = "../../released/0.2.0/plugin.rs"]
mod plugin_0_2_0;
mod stores;

use anyhow::Result;
use turnkit_tests::{Node, output};

#[test]
fn the_typescript_plugins_compile_and_pass_unchanged() -> Result<()> {
    let node = Node::prepare()?;
    let tsc = "bindings/node/node_modules/typescript/bin/tsc";
    output(node.node(".").args([tsc, "--project", "tests/released"]))?;
    let plugins = ["0.1.0/plugin.mjs", "0.2.0/plugin.mjs"];
    output(node.node("tests/released/dist").arg("--test").args(plugins)).map(drop)
}
