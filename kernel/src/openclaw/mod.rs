//! What `turnkit/openclaw` needs of the kernel beside its public API.

mod tables;

pub use self::tables::split_at_tables;
use crate::{reply::Prefix, types::GatewayConfig};

/// The response prefix that a turn of this agent and account would get, with its placeholders.
pub fn response_prefix(
    cfg: &GatewayConfig,
    agent_id: &str,
    channel: &str,
    account_id: Option<&str>,
) -> Option<String> {
    Prefix::configured(cfg, Some(agent_id), channel, account_id).template
}
