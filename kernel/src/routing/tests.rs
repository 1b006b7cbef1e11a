use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;

fn parse<T: DeserializeOwned>(value: &Value) -> T {
    serde_json::from_value(value.clone()).unwrap()
}

fn resolve(cfg: &Value, params: &Value) -> ResolvedAgentRoute {
    resolve_agent_route(&parse(cfg), &parse(params))
}

fn default_key(cfg: &Value, account: Option<&str>, conversation: &Value) -> String {
    default_route(&parse(cfg), "IRC", account, &parse(conversation), &SenderFacts::new())
        .route_session_key
}

#[test]
fn without_configuration_a_direct_chat_is_the_main_session() {
    let route = resolve(
        &json!({}),
        &json!({ "channel": " Slack ", "peer": { "kind": "direct", "id": "U1" } }),
    );
    let expected = json!({
        "agentId": "main", "channel": "slack", "accountId": "default", "matchedBy": "default",
        "sessionKey": "agent:main:main", "mainSessionKey": "agent:main:main", "lastRoutePolicy": "main",
    });
    assert_eq!(json!(route), expected);
}

#[test]
fn each_dm_scope_has_its_key() {
    let params = json!({ "channel": "slack", "accountId": "Work Acct", "peer": { "kind": "direct", "id": " U1 " } });
    for (scope, key) in [
        ("main", "agent:main:main"),
        ("per-peer", "agent:main:direct:u1"),
        ("per-channel-peer", "agent:main:slack:direct:u1"),
        ("per-account-channel-peer", "agent:main:slack:work-acct:direct:u1"),
    ] {
        assert_eq!(resolve(&json!({ "session": { "dmScope": scope } }), &params).session_key, key);
    }
}

#[test]
fn a_bindings_scope_and_identity_links_shape_the_key() {
    let cfg = json!({
        "session": { "dmScope": "main", "identityLinks": { "Ada": ["Slack:U1"] } },
        "bindings": [{ "agentId": "ops", "match": { "channel": "slack" }, "session": { "dmScope": "per-peer" } }],
    });
    let key = |id| {
        resolve(&cfg, &json!({ "channel": "slack", "peer": { "kind": "direct", "id": id } }))
            .session_key
    };
    assert_eq!(key("U1"), "agent:ops:direct:ada");
    assert_eq!(key("U2"), "agent:ops:direct:u2");
}

#[test]
fn the_most_specific_binding_wins_wherever_it_is_listed() {
    let tiers = [
        ("binding.channel", json!({ "accountId": "*" })),
        ("binding.account", json!({})),
        ("binding.team", json!({ "teamId": "T" })),
        ("binding.guild", json!({ "guildId": "G" })),
        ("binding.guild+roles", json!({ "guildId": "G", "roles": ["other", "admin"] })),
        ("binding.peer.wildcard", json!({ "peer": { "kind": "group", "id": "*" } })),
        ("binding.peer.parent", json!({ "peer": { "kind": "channel", "id": "P" } })),
        ("binding.peer", json!({ "peer": { "kind": "group", "id": "C" } })),
    ];
    let params = json!({
        "channel": "discord", "guildId": "G", "teamId": "T", "memberRoleIds": ["admin"],
        "peer": { "kind": "channel", "id": "C" }, "parentPeer": { "kind": "channel", "id": "P" },
    });
    let mut bindings = Vec::new();
    for (index, (tier, mut rule)) in tiers.into_iter().enumerate() {
        rule["channel"] = json!("Discord");
        bindings.push(json!({ "agentId": format!("a{index}"), "match": rule }));
        bindings.push(json!({ "agentId": "later-equal", "match": rule }));
        let route = resolve(&json!({ "bindings": bindings }), &params);
        assert_eq!(json!(route.matched_by), tier);
        assert_eq!(route.session_key, format!("agent:a{index}:discord:channel:c"));
    }
}

#[test]
fn a_binding_needs_all_its_conditions() {
    let params = json!({ "channel": "x", "guildId": "G", "peer": { "kind": "group", "id": "C" } });
    for binding in [
        json!({ "agentId": "a", "match": { "channel": "y" } }),
        json!({ "agentId": "a", "match": { "channel": "x", "accountId": "work" } }),
        json!({ "agentId": "a", "match": { "channel": "x", "guildId": "G", "roles": ["admin"] } }),
        json!({ "agentId": "a", "match": { "channel": "x", "peer": { "kind": "dm", "id": "C" } } }),
        json!({ "agentId": "a", "match": { "channel": "x", "peer": { "kind": "group", "id": "c" } } }),
        json!({ "agentId": "a", "match": { "channel": "x", "peer": { "kind": "group", "id": "C" }, "teamId": "T" } }),
        json!({ "agentId": "a", "match": { "channel": "x" }, "type": "acp" }),
    ] {
        assert_eq!(
            resolve(&json!({ "bindings": [binding] }), &params).agent_id,
            "main",
            "{binding}"
        );
    }
}

#[test]
fn an_unlisted_agent_gives_way_to_the_default_or_first_one() {
    let agent = |list: Value| {
        let bindings = json!([{ "agentId": "gone", "match": { "channel": "x" } }]);
        resolve(
            &json!({ "agents": { "list": list }, "bindings": bindings }),
            &json!({ "channel": "x" }),
        )
        .agent_id
    };
    assert_eq!(agent(json!([{ "id": "a" }, { "id": "Help Desk", "default": true }])), "help-desk");
    assert_eq!(agent(json!([{ "id": "a" }, { "id": "b" }])), "a");
    assert_eq!(agent(json!([])), "gone");
}

#[test]
fn settings_that_turnkit_does_not_read_never_refuse_a_config() {
    let cfg = json!({
        "gateway": { "port": 1 },
        "agents": { "defaults": { "model": {} }, "list": [{ "id": "a", "identity": { "emoji": "x" } }] },
        "session": { "store": "~/s.json", "reset": { "mode": "daily" } },
        "channels": { "legacy": true, "acme": { "accounts": ["a"], "responsePrefix": false } },
    });
    assert_eq!(json!(parse::<GatewayConfig>(&cfg)), cfg);
}

#[test]
fn the_default_route_keeps_conversations_apart() {
    for (account, conversation, key) in [
        (None, json!({ "kind": "direct", "id": "Ada" }), "irc:direct:ada"),
        (Some("Default"), json!({ "kind": "group", "id": "#A" }), "irc:group:#a"),
        (Some("Work Acct"), json!({ "kind": "group", "id": "#A" }), "irc:work-acct:group:#a"),
        (Some("Дом"), json!({ "kind": "group", "id": "#A" }), "irc:дом:group:#a"),
        (None, json!({ "kind": "channel", "id": "C", "threadId": 0 }), "irc:channel:c:thread:0"),
        (None, json!({ "kind": "direct", "id": "D", "threadId": "T" }), "irc:direct:d:thread:t"),
        (None, json!({ "kind": "group", "id": "G", "threadId": "" }), "irc:group:g"),
        (
            None,
            json!({ "kind": "group", "id": "G", "routePeer": { "kind": "direct", "id": "U" } }),
            "irc:direct:u",
        ),
    ] {
        assert_eq!(default_key(&json!({}), account, &conversation), format!("agent:main:{key}"));
    }
}

#[test]
fn an_explicit_dm_scope_overrides_the_default_route_of_direct_chats_only() {
    let cfg = json!({ "session": { "dmScope": "main" } });
    let key = |kind| default_key(&cfg, Some("work"), &json!({ "kind": kind, "id": "X" }));
    assert_eq!(key("direct"), "agent:main:main");
    assert_eq!(key("group"), "agent:main:irc:work:group:x");
}

#[test]
fn the_default_route_matches_bindings_on_space_parent_and_roles() {
    let conversation =
        parse(&json!({ "kind": "channel", "id": "C", "spaceId": "S", "parentId": "P" }));
    let sender = parse(&json!({ "roles": ["admin"] }));
    for rule in [
        json!({ "channel": "x", "guildId": "S", "roles": ["admin"] }),
        json!({ "channel": "x", "teamId": "S" }),
        json!({ "channel": "x", "peer": { "kind": "channel", "id": "P" } }),
    ] {
        let cfg = parse(&json!({ "bindings": [{ "agentId": "ops", "match": rule }] }));
        let route = default_route(&cfg, "x", None, &conversation, &sender);
        assert_eq!(
            json!(route),
            json!({ "agentId": "ops", "routeSessionKey": "agent:ops:x:channel:c" })
        );
    }
}
