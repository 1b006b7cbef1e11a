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

#[test]
fn an_error_spells_out_the_control_characters_of_an_argument() {
    for before in ["", "--", "status --", "completions ", "sessions prune --idle-for "] {
        let ran = Folder::new().run(&format!("{before}a\x1b[2J\n\u{9b}\u{202e}b"));
        assert_eq!(ran.code, 2);
        assert!(ran.err.contains(r"a\u{1b}[2J\n\u{9b}\u{202e}b"), "{ran:?}");
        assert!(!ran.err.contains(['\x1b', '\u{9b}', '\u{202e}']), "{ran:?}");
    }
}
