use serde_json::json;
use turnkit::{
    Runtime,
    types::{ReadAllowFromParams, UpsertPairingRequestParams},
};

use crate::support::Folder;

#[tokio::test]
async fn the_operator_approves_and_revokes_beside_a_running_gateway() {
    let folder = Folder::new();
    let store = folder.path(".turnkit/store.db");
    let pairing = Runtime::builder().store(store.to_str().unwrap()).build().pairing();
    let ada = UpsertPairingRequestParams::new("irc", "ada")
        .with_account_id("Work")
        .with_aliases(vec!["-7".to_owned(), "\x1b[2J".to_owned()]);
    let code = pairing.upsert_pairing_request(&ada).await.unwrap().code;
    let work = ReadAllowFromParams::new("irc").with_account_id("work");

    let listed = folder.run("pairing list").ok();
    assert!(listed.contains(&code) && listed.contains(r"-7, \u{1b}[2J"), "{listed}");
    assert_eq!(folder.run("pairing list IRC --account WORK --json").lines()[0]["id"], "ada");
    assert_eq!(folder.run("pairing list matrix").ok(), "No request is waiting.\n");

    let refused = folder.run(&format!("pairing approve irc {code} --account home"));
    assert!(refused.code == 1 && !refused.err.contains(&code), "{refused:?}");
    let approve = format!("pairing approve irc {}", code.to_lowercase());
    assert_eq!(folder.run(&approve).ok(), "ada is approved.\n");
    assert_eq!(folder.run(&approve).code, 1);
    assert_eq!(pairing.read_allow_from_store(&work).await.unwrap(), ["ada", "-7", "\x1b[2J"]);
    assert_eq!(
        folder.run("pairing list --approved --json").lines()[0],
        json!({ "channel": "irc", "accountId": "work", "id": "ada" })
    );

    assert_eq!(folder.run("pairing revoke irc -7 --json").lines(), [json!({ "revoked": "-7" })]);
    assert!(pairing.read_allow_from_store(&work).await.unwrap().is_empty());
    assert_eq!(folder.run("pairing revoke irc ada").code, 1);
}
