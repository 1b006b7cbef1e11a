use crate::support::Folder;

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Folder::new().run(&format!("completions {shell}")).ok();
        assert!(script.contains("replay") && script.contains("allow-bots"), "{shell}");
    }
}

#[test]
fn a_misspelt_command_gets_a_suggestion() {
    let ran = Folder::new().run("repaly");
    assert_eq!(ran.code, 2);
    assert!(ran.err.contains("'replay'"), "{ran:?}");
}
