//! The response prefix: which one applies, and what its placeholders stand for.

use serde_json::Value;

use crate::{
    chunk::starts_with_fence_or_table,
    routing::{agent_slug, agents},
    text::non_blank,
    types::{GatewayConfig, ModelSelection, ResponsePrefixContext},
};

/// The prefix of the account, else the channel, else `messages`, with the agent's name to fill it.
pub(crate) fn configured_prefix(
    cfg: &GatewayConfig,
    agent_id: Option<&str>,
    channel: &str,
    account_id: Option<&str>,
) -> (Option<String>, ResponsePrefixContext) {
    let agent_id = agent_slug(agent_id.unwrap_or_default());
    let agent = agents(cfg).iter().find(|agent| agent_slug(&agent.id) == agent_id);
    let name = non_blank(agent.and_then(|agent| agent.identity.as_ref()?.name.as_deref()));

    let of_channel = cfg.channels.as_ref().and_then(|channels| channels.get(channel));
    let of_account = of_channel.and_then(|settings| settings.get("accounts")?.get(account_id?));
    let prefix = ([of_account, of_channel].into_iter().flatten())
        .find_map(|settings| settings.get("responsePrefix").and_then(Value::as_str))
        .or_else(|| cfg.messages.as_ref()?.response_prefix.as_deref());
    let prefix = match prefix {
        Some("auto") => name.map(|name| format!("[{name}]")),
        other => other.map(str::to_owned),
    };

    let mut context = ResponsePrefixContext::new();
    context.identity_name = name.map(str::to_owned);
    (prefix, context)
}

/// Fills the placeholders that describe the model.
pub fn select_model(context: &mut ResponsePrefixContext, selection: &ModelSelection) {
    let ModelSelection { provider, model, think_level, .. } = selection;
    context.model = Some(short_model_name(model).to_owned());
    context.model_full = Some(format!("{provider}/{model}"));
    context.provider = Some(provider.clone());
    context.thinking_level = Some(think_level.as_deref().unwrap_or("off").to_owned());
}

/// The text behind its prefix, unless it is empty or already starts with it.
pub(crate) fn with_prefix(
    template: &str,
    context: &ResponsePrefixContext,
    text: &str,
    is_split: bool,
) -> Option<String> {
    let prefix = fill(template, context);
    // A fence or a table counts only at the start of a line, and splitting has to find it.
    let gap = if is_split && starts_with_fence_or_table(text) { '\n' } else { ' ' };
    (!text.is_empty() && !text.starts_with(&prefix)).then(|| format!("{prefix}{gap}{text}"))
}

fn fill(template: &str, context: &ResponsePrefixContext) -> String {
    let mut parts = template.split('{');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let known =
            part.split_once('}').and_then(|(name, rest)| Some([value(name, context)?, rest]));
        filled.extend(known.unwrap_or(["{", part]));
    }
    filled
}

fn value<'a>(placeholder: &str, context: &'a ResponsePrefixContext) -> Option<&'a str> {
    match placeholder.to_ascii_lowercase().as_str() {
        "model" => context.model.as_deref(),
        "modelfull" => context.model_full.as_deref(),
        "provider" => context.provider.as_deref(),
        "thinkinglevel" | "think" => context.thinking_level.as_deref(),
        "identity.name" | "identityname" => context.identity_name.as_deref(),
        _ => None,
    }
}

/// The name without its path, `-YYYYMMDD` or `-latest`.
fn short_model_name(model: &str) -> &str {
    let name = model.rsplit_once('/').map_or(model, |(_, name)| name);
    let undated = match name.rsplit_once('-') {
        Some((stem, date)) if date.len() == 8 && date.bytes().all(|b| b.is_ascii_digit()) => stem,
        _ => name,
    };
    undated.strip_suffix("-latest").unwrap_or(undated)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_nearest_configured_prefix_applies() {
        let cfg = serde_json::from_value(json!({
            "agents": { "list": [{ "id": "Ops", "identity": { "name": " Otto " } }] },
            "messages": { "responsePrefix": "auto" },
            "channels": {
                "irc": { "responsePrefix": "[irc]", "accounts": { "quiet": { "responsePrefix": "" } } },
                "odd": true,
            },
        }))
        .unwrap();
        let prefix = |agent, channel, account| configured_prefix(&cfg, agent, channel, account).0;
        assert_eq!(prefix(Some("ops"), "irc", Some("quiet")).as_deref(), Some(""));
        assert_eq!(prefix(Some("ops"), "irc", Some("other")).as_deref(), Some("[irc]"));
        assert_eq!(prefix(Some("ops"), "odd", Some("other")).as_deref(), Some("[Otto]"));
        assert_eq!(prefix(None, "odd", None), None);
    }

    #[test]
    fn placeholders_are_filled_once_known() {
        let template = "{{Identity.Name}} {model} {modelFull} {provider} {think} {other} {";
        let mut context = ResponsePrefixContext::new().with_identity_name("{model}");
        assert_eq!(
            fill(template, &context),
            "{{model}} {model} {modelFull} {provider} {think} {other} {"
        );
        select_model(&mut context, &ModelSelection::new("acme", "lab/big-2-20260101"));
        assert_eq!(
            fill(template, &context),
            "{{model}} big-2 acme/lab/big-2-20260101 acme off {other} {"
        );
    }

    #[test]
    fn a_prefix_is_added_once_and_only_to_text() {
        let context = ResponsePrefixContext::new();
        assert_eq!(with_prefix("[bot]", &context, "hi", true).as_deref(), Some("[bot] hi"));
        assert_eq!(with_prefix("[bot]", &context, "[bot] hi", true), None);
        assert_eq!(with_prefix("[bot]", &context, "", true), None);
        let code = |is_split| with_prefix("[bot]", &context, "```js\n1\n```", is_split).unwrap();
        assert_eq!([code(false), code(true)], ["[bot] ```js\n1\n```", "[bot]\n```js\n1\n```"]);
        let table = with_prefix("[bot]", &context, "| a |\n| - |\n| 1 |", true);
        assert_eq!(table.as_deref(), Some("[bot]\n| a |\n| - |\n| 1 |"));
        assert_eq!(with_prefix("", &context, "hi", true), None);
    }
}
