//! Short runs of the crash test.

use std::process::Command;

/// The exit code and the report.
fn crash(args: &[&str]) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_crash"));
    let output = command.args(["--events=400", "--kills=12"]).args(args).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn nothing_is_lost_doubled_or_out_of_order() {
    let (code, report) = crash(&[]);
    assert_eq!(code, Some(0), "{report}");
}

#[test]
fn without_reconcile_each_missing_reply_is_listed_as_unknown() {
    let (code, report) = crash(&["--no-reconcile"]);
    assert_eq!(code, Some(0), "{report}");
}

#[test]
fn each_streamed_answer_is_visible_once_and_no_draft_is_left() {
    let (code, report) = crash(&["--stream"]);
    assert!(code == Some(0) && !report.contains("\n0 edits"), "{report}");
}

#[test]
#[ignore = "slow; .ci/steps/40-durability.sh runs it"]
fn the_test_fails_when_a_safeguard_is_removed() {
    for (sabotage, clean) in
        [("early-ack", " 0 lost"), ("fresh-keys", " 0 doubled"), ("blind-resend", " 0 doubled")]
    {
        let (code, report) = crash(&["--sabotage", sabotage]);
        assert!(code == Some(1) && !report.contains(clean), "{sabotage}: {report}");
        assert_eq!(report.contains(" 0 turns wrong"), sabotage == "blind-resend", "{report}");
    }
    let (code, report) = crash(&["--stream", "--sabotage", "false-idempotence"]);
    assert!(code == Some(1) && !report.contains(" 0 drafts left"), "{report}");
}

#[test]
#[ignore = "needs PostgreSQL; .ci/steps/40-durability.sh runs it"]
fn three_replicas_outlast_kills_and_a_restart_of_their_database() {
    let (code, report) = crash(&["--postgres"]);
    assert_eq!(code, Some(0), "{report}");
}
