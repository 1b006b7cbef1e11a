use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Folder, Ran};

fn verdicts(ran: &Ran) -> Vec<String> {
    let verdict = |it: &Value| it["reason"].as_str().or(it["kind"].as_str()).unwrap().to_owned();
    ran.lines().iter().map(|report| verdict(&report["admission"])).collect()
}

#[test]
fn chat_switches_who_speaks_and_where() {
    let script = "hi\n/room #rust\nchatter\n/sender bob\n/mention\n//help\n/mention off\n/denied\n\
        @bot no\n/direct\nno\n/sender eve\n/bot\nbeep\n/self on\necho\n/sender ada\n/group\n\
        /thread 7\nwell, @Bot?\n/quit\nunread\n";
    let ran = Folder::new().run_with_input("chat --json", script);
    assert_eq!(
        verdicts(&ran),
        [
            "dispatch",
            "mention-required",
            "dispatch",
            "sender-denied",
            "dm-denied",
            "bot",
            "self",
            "dispatch"
        ]
    );
    let reports = ran.lines();
    assert_eq!(reports[0]["sessionKey"], "agent:main:terminal:direct:you");
    assert_eq!(reports[0]["stages"].as_array().unwrap().len(), 9);
    assert_eq!(reports[2]["history"][0]["body"], "chatter");
    assert_eq!(reports[2]["replies"], json!(["You said: /help"]));
    assert_eq!(reports[7]["sessionKey"], "agent:main:terminal:group:#rust:thread:7");
}

#[test]
fn chat_shows_an_answer_growing_as_text() {
    let ran = Folder::new().run_with_input("chat --json --stream", "one \x1b[2J two\n");
    assert_eq!(ran.lines()[0]["replies"], json!(["You said: one \x1b[2J two"]));
    assert!(
        ran.err.starts_with("bot> You said: one ") && ran.err.ends_with("[2J two\n"),
        "{ran:?}"
    );
    assert!(!ran.err.contains('\x1b'));
}

#[test]
fn chat_goes_on_after_a_bad_command() {
    let ran = Folder::new().run_with_input("chat --json", "/rom x\n/sender\n/bot maybe\nhi\n");
    assert_eq!(verdicts(&ran), ["dispatch"]);
    assert_eq!(ran.err.lines().count(), 3);
    assert!(ran.err.starts_with("error: there is no command /rom"), "{ran:?}");
}

#[test]
fn only_the_whole_name_is_a_mention() {
    let script = "@bottle\nme@bot.example\n@bot-two\n(@bot)\n";
    let ran = Folder::new().run_with_input("chat --json --room r", script);
    assert_eq!(
        verdicts(&ran),
        ["mention-required", "mention-required", "mention-required", "dispatch"]
    );
}

#[test]
fn playing_leaves_a_gateways_store_alone() {
    let folder = Folder::new();
    folder.write("m.jsonl", r#"{"text":"hi"}"#);
    Ran::of(folder.command("replay m.jsonl").env("TURNKIT_STORE", "live.db")).ok();
    assert_eq!(folder.run("replay m.jsonl --store=").code, 2);
    assert!(!folder.path("live.db").exists() && !folder.path(".turnkit").exists());
}

#[test]
fn history_outlives_the_process_in_a_named_store() {
    let folder = Folder::new();
    folder.run_with_input("chat --room r --store s.db", "earlier\n").ok();
    let out = folder.run_with_input("chat --room r --store s.db", "@bot now\n").ok();
    assert!(out.contains("  history    you: earlier\n"), "{out}");
}

#[test]
fn replay_names_each_bad_line_and_plays_the_rest() {
    let folder = Folder::new();
    let lines: [&[u8]; 9] = [
        br#"{"text":"first","id":7,"room":null}"#,
        b"",
        br#"{"text":"secret" "#,
        br#"{"text":"secret","mention":"secret"}"#,
        br#"{"text":"secret","room":1.5}"#,
        br#"{"sender":"ada"}"#,
        br#"["secret"]"#,
        b"{\"text\":\"caf\xe9\"}",
        br#"{"text":"last"}"#,
    ];
    folder.write("m.jsonl", lines.join(&b'\n'));
    let ran = folder.run("replay m.jsonl --json");
    assert_eq!(ran.code, 2);
    assert_eq!(Vec::from_iter(ran.lines().iter().map(|it| &it["id"])), ["7", "m2"]);
    let expected = [
        "line 3: not one JSON object: EOF while parsing an object at column 17",
        "line 4: `mention` must be true or false",
        "line 5: `room` must be a string",
        "line 6: `text` is missing",
        "line 7: expected one object a line",
        "line 8: the line is not UTF-8",
    ];
    assert_eq!(ran.err.lines().count(), expected.len());
    for (line, expected) in ran.err.lines().zip(expected) {
        assert!(line.starts_with(&format!("error: m.jsonl, {expected}")), "{line}");
    }
    assert!(!ran.err.contains("secret"));
}

#[test]
fn replay_warns_once_of_a_field_that_it_ignores() {
    let lines = "{\"text\":\"a\",\"dneied\":true,\"thread\":12.0}\n".repeat(2);
    let ran = Folder::new().run_with_input("replay - --json", &lines);
    assert_eq!((ran.code, ran.err.lines().count()), (0, 1));
    assert!(ran.err.starts_with("warning: -, line 1: `dneied` is ignored"), "{ran:?}");
    assert_eq!(ran.lines()[1]["sessionKey"], "agent:main:terminal:direct:you:thread:12");
}

#[test]
fn replay_reads_a_file_as_windows_saves_it() {
    let folder = Folder::new();
    let clean = folder.run_with_input("replay -", "{\"text\":\"a\"}\n{\"text\":\"b\"}").ok();
    let saved = "\u{feff}{\"text\":\"a\"}\r\n \r\n{\"text\":\"b\"}\r\n\r\n";
    assert_eq!(folder.run_with_input("replay -", saved).ok(), clean);
    assert!(clean.contains("You said: b"));
}

#[test]
fn replay_refuses_what_is_no_file_of_messages() {
    let folder = Folder::new();
    assert!(folder.run("replay none").err.starts_with("error: cannot read none: "));
    let prose = folder.run_with_input("replay -", &"words\n".repeat(500));
    assert_eq!((prose.code, prose.err.lines().count()), (2, 11));
    let endless = folder.run_with_input("replay -", &" ".repeat((32 << 20) + 1));
    assert!(endless.err.contains("line 1 is past the limit of 32 MiB"), "{endless:?}");
}

#[test]
fn a_failed_turn_is_reported_and_exits_with_1() {
    let line = json!({ "text": "x".repeat((4 << 20) + 1) });
    let ran = Folder::new().run_with_input("replay - --json", &line.to_string());
    assert_eq!(ran.code, 1);
    assert!(ran.lines()[0]["error"].as_str().unwrap().contains("4 MiB"));
}

#[test]
fn bots_that_are_allowed_end_at_the_loop_gate() {
    let lines = "{\"text\":\"ping\",\"bot\":true}\n".repeat(21);
    let ran = Folder::new().run_with_input("replay - --json --allow-bots", &lines);
    assert_eq!(verdicts(&ran)[19..], ["dispatch", "bot-loop"]);
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let hostile = "a\u{1b}[2J\u{9b}\u{7f}\r\u{202e}é👩‍💻\nz";
    let line = json!({ "text": hostile, "sender": hostile, "id": hostile }).to_string();
    let input = format!("{line}\n{}", json!({ "text": "", hostile: 1 }));
    let folder = Folder::new();
    let (plain, json) = (
        folder.run_with_input("replay -", &input),
        folder.run_with_input("replay - --json", &input),
    );
    for text in [&plain.out, &plain.err, &json.out] {
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{7f}', '\r', '\u{202e}']), "{text:?}");
    }
    assert!(plain.out.starts_with(r"[a\u{1b}[2J\u{9b}\u{7f}\r\u{202e}é👩‍💻\nz] "), "{plain:?}");
    assert_eq!(json.lines()[0]["id"], hostile);
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let folder = Folder::new();
    folder.write("m.jsonl", "{\"text\":\"hi\"}\n".repeat(2000));
    let mut command = folder.command("replay m.jsonl");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
