//! Runs `tests/irc`, which is one conversation for this bot and its TypeScript twin.

use turnkit_tests::{Node, output};

#[test]
#[ignore = "needs ngircd on PATH; .ci/steps/40-irc.sh installs it"]
fn both_bots_hold_a_conversation_on_ngircd() -> turnkit::HookResult {
    let node = Node::prepare()?;
    node.install("examples")?;
    output(node.npm("examples").args(["run", "build"]))?;
    let mut test = node.node("tests/irc");
    test.env("RUST_IRC_BOT", env!("CARGO_BIN_EXE_irc-bot"));
    println!("{}", output(test.args(["--test-reporter=spec", "conversation.test.mjs"]))?);
    Ok(())
}
