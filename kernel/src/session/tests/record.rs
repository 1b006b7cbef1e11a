use super::*;

/// Records a message of session `own` with this last route.
async fn route(sessions: &Sessions, mut update: Value, ctx: Value) -> Recorded {
    update["sessionKey"] = json!("own");
    record(sessions, json!({ "sessionKey": "own", "updateLastRoute": update }), ctx).await
}

async fn stored_route(sessions: &Sessions, key: &str) -> Value {
    read(sessions, key).await["deliveryContext"].take()
}

#[tokio::test]
async fn writes_the_entries_that_openclaw_writes() {
    let slack_thread = "agent:main:slack:channel:c300:thread:1717000000.000100";
    let turns = [
        (
            "agent:main:main",
            json!({ "sessionKey": "agent:main:main", "channel": "slack", "to": "user:U100" }),
            json!({
                "Provider": "slack", "Surface": "slack", "ChatType": "direct", "From": "slack:U100",
                "To": "user:U100", "AccountId": "default", "ConversationLabel": "Ada Verdi",
            }),
        ),
        (
            slack_thread,
            json!({ "sessionKey": slack_thread, "channel": "slack", "to": "channel:C300" }),
            json!({
                "Provider": "slack", "Surface": "slack", "ChatType": "channel", "From": "slack:channel:C300",
                "To": "channel:C300", "AccountId": "default", "ConversationLabel": "#garden-club",
                "GroupSubject": "#garden-club", "GroupSpace": "T900", "NativeChannelId": "C300",
                "MessageThreadId": "1717000000.000100",
            }),
        ),
        (
            "agent:main:telegram:group:-100555:topic:7",
            Value::Null,
            json!({
                "Provider": "telegram", "Surface": "telegram", "ChatType": "group", "MessageThreadId": 7,
                "From": "telegram:group:-100555:topic:7", "To": "telegram:-100555", "AccountId": "default",
                "ConversationLabel": "Book Club", "GroupSubject": "Book Club",
            }),
        ),
    ];
    let mut written: Entry = serde_json::from_str(include_str!("sessions-dm.json")).unwrap();
    written
        .extend(serde_json::from_str::<Entry>(include_str!("sessions-group-thread.json")).unwrap());

    let sessions = in_memory();
    for (key, update, ctx) in turns {
        record(&sessions, json!({ "sessionKey": key, "updateLastRoute": update }), ctx).await;
        let mut entry = read(&sessions, key).await;
        assert!(uuid::Uuid::parse_str(entry["sessionId"].as_str().unwrap()).is_ok());
        assert!(entry["updatedAt"].is_u64() && entry["updatedAt"] == entry["sessionStartedAt"]);
        for field in ["sessionId", "updatedAt", "sessionStartedAt"] {
            entry[field] = written[key][field].clone();
        }
        assert_eq!(entry, written[key]);
    }
}

#[tokio::test]
async fn a_later_message_keeps_what_it_does_not_restate() {
    let sessions = in_memory();
    let group = json!({ "Provider": "irc", "From": "irc:group:#a", "GroupSubject": "A", "AccountId": "one" });
    record(&sessions, json!({ "sessionKey": " Key " }), group).await;
    let mut expected = read(&sessions, "KEY").await;
    let later = json!({ "Provider": "irc", "From": "irc:group:#a", "GroupSubject": " ", "AccountId": "two" });
    record(&sessions, json!({ "sessionKey": "key" }), later).await;
    expected["origin"]["accountId"] = json!("two");
    // A label is worked out from each message, at worst from its address.
    expected["origin"]["label"] = json!("irc:group:#a");
    assert_eq!(read(&sessions, "key").await, expected);
    assert_eq!(read_from(&sessions, Some("other"), "key").await, Value::Null);
}

#[tokio::test]
async fn finds_the_group_in_the_context_or_the_resolution() {
    let group = |from: &str, to: &str| json!({ "Provider": "x", "ChatType": "group", "From": from, "To": to });
    let named =
        json!({ "Provider": "x", "From": "x:channel:C", "GroupSubject": "Cafe\u{301} & Co." });
    for (resolution, ctx, expected) in [
        (Value::Null, group("x:group:G:1", "room:R"), json!(["group", "g:1", "x:g-1"])),
        (Value::Null, group("x:user", "room:R"), json!(["group", "r", "x:g-r"])),
        (Value::Null, group("x:user", "x:channel:R"), json!(["group", "r", "x:g-r"])),
        (Value::Null, group("x:R", "R"), json!(["group", "r", "x:g-r"])),
        (Value::Null, group("1@g.us", "me"), json!(["group", "1@g.us", "x:g-1@g.us"])),
        (Value::Null, named, json!(["channel", "c", "x:g-café-co"])),
        (Value::Null, json!({ "Provider": "x", "From": "x:U" }), json!([null, null, null])),
        (
            json!({ "key": "k", "channel": "y", "id": "Z" }),
            group("x:R", ""),
            json!(["group", "Z", "y:g-z"]),
        ),
        (json!({ "key": "k" }), group("x:R", ""), json!([null, null, null])),
    ] {
        let sessions = in_memory();
        record(&sessions, json!({ "sessionKey": "k", "groupResolution": resolution }), ctx.clone())
            .await;
        let entry = read(&sessions, "k").await;
        assert_eq!(
            json!([entry["chatType"], entry["groupId"], entry["displayName"]]),
            expected,
            "{ctx}"
        );
    }
}

#[tokio::test]
async fn a_route_inherits_only_within_its_channel_and_never_an_old_thread() {
    let sessions = in_memory();
    let first = json!({ "channel": "Slack", "to": "a", "accountId": "Work Acct", "threadId": "t" });
    route(&sessions, first, json!({ "Provider": "slack", "MessageThreadId": "t" })).await;
    route(&sessions, json!({ "to": "b" }), json!({ "Provider": "slack" })).await;
    record(&sessions, json!({ "sessionKey": "own" }), json!({ "Provider": "slack" })).await;
    let expected = json!({ "channel": "slack", "to": "b", "accountId": "work-acct" });
    assert_eq!(stored_route(&sessions, "own").await, expected);

    route(&sessions, json!({ "channel": "irc" }), json!({ "Provider": "irc" })).await;
    assert_eq!(stored_route(&sessions, "own").await, json!({ "channel": "irc" }));
    assert_eq!(read(&sessions, "own").await.get("lastTo"), None);
}

#[tokio::test]
async fn another_session_gets_the_route_but_no_metadata() {
    let params = |create| json!({ "sessionKey": "own", "createIfMissing": create, "updateLastRoute": { "sessionKey": "Other", "to": "a" } });
    let sessions = in_memory();
    record(&sessions, params(false), json!({ "From": "a" })).await;
    assert!(read(&sessions, "own").await.is_null() && read(&sessions, "other").await.is_null());

    record(&sessions, params(true), json!({ "From": "a" })).await;
    let (own, other) = (read(&sessions, "own").await, read(&sessions, "other").await);
    assert_eq!((&own["origin"]["from"], own.get("lastTo")), (&json!("a"), None));
    assert_eq!((&other["lastTo"], other.get("origin")), (&json!("a"), None));
}

#[tokio::test]
async fn the_owner_pin_keeps_a_stranger_out_of_the_route() {
    let sessions = in_memory();
    let from = |sender: &str| json!({ "to": sender, "mainDmOwnerPin": { "ownerRecipient": " ADA ", "senderRecipient": sender } });
    assert!(!route(&sessions, from("ada"), json!({})).await.owner_pin_skipped);
    let stranger = json!({ "From": "eve", "MessageThreadId": 9 });
    assert!(route(&sessions, from("eve"), stranger).await.owner_pin_skipped);
    assert_eq!(stored_route(&sessions, "own").await, json!({ "to": "ada" }));
    assert_eq!(read(&sessions, "own").await["origin"]["from"], "eve");
}

#[tokio::test]
async fn a_main_session_is_pinned_to_its_first_recipient() {
    for own in ["own", "main"] {
        let sessions = in_memory();
        for (channel, to, thread) in
            [("irc", "ada", 1), ("irc", "ada", 2), ("irc", "eve", 3), ("sms", "ada", 4)]
        {
            let update =
                json!({ "sessionKey": own, "channel": channel, "to": to, "threadId": thread });
            let params =
                json!({ "sessionKey": own, "mainSessionKey": "Main", "updateLastRoute": update });
            record(&sessions, params, json!({})).await;
        }
        let pinned = json!({ "channel": "irc", "to": "ada", "threadId": 2 });
        assert_eq!(stored_route(&sessions, "main").await, pinned);
        assert_eq!(
            stored_route(&sessions, own).await["threadId"],
            if own == "own" { 4 } else { 2 }
        );
    }
}

#[tokio::test]
async fn concurrent_turns_keep_each_others_fields() {
    let sessions = in_memory();
    tokio::join!(
        route(&sessions, json!({ "to": "a" }), json!({ "From": "a" })),
        record(&sessions, json!({ "sessionKey": "own" }), json!({ "NativeChannelId": "n" })),
    );
    let entry = read(&sessions, "own").await;
    assert_eq!(entry["origin"]["from"], "a");
    assert_eq!(entry["origin"]["nativeChannelId"], "n");
    assert_eq!(entry["lastTo"], "a");
}

#[tokio::test]
async fn a_blank_key_is_refused_by_its_path() {
    let params = json!({ "sessionKey": "k", "updateLastRoute": { "sessionKey": " " } });
    let error = try_record(&in_memory(), params, json!({})).await.unwrap_err();
    assert_eq!(error.to_string(), "updateLastRoute.sessionKey: must not be blank");
}

#[tokio::test]
async fn reads_only_the_recorded_keys() {
    let schema = include_str!("../../../../schema/context.json").parse::<Value>().unwrap();
    let keys = schema["$defs"]["FinalizedMsgContext"]["properties"].as_object().unwrap();
    let texts: Vec<_> = keys.keys().filter(|key| keys[*key]["type"] == "string").collect();
    assert!(texts.len() > RECORDED_KEYS.len());
    let (sessions, mut random) = (in_memory(), fastrand::Rng::with_seed(1));
    for round in 0..300 {
        let mut whole = Entry::new();
        for key in texts.iter().filter(|_| random.bool()) {
            whole.insert((*key).clone(), json!(format!("irc:group:{key}")));
        }
        whole.insert("ChatType".into(), json!(["direct", "group", "channel"][round % 3]));
        let mut part = whole.clone();
        part.retain(|key, _| RECORDED_KEYS.contains(&key.as_str()));
        let mut entries = Vec::new();
        for (set, ctx) in [("whole", whole), ("part", part)] {
            let key = round.to_string();
            record(&sessions, json!({ "storePath": set, "sessionKey": key }), ctx.into()).await;
            let mut entry = read_from(&sessions, Some(set), &key).await;
            for own in ["sessionId", "updatedAt", "sessionStartedAt"] {
                entry[own].take();
            }
            entries.push(entry);
        }
        assert_eq!(entries[0], entries[1]);
    }
}
