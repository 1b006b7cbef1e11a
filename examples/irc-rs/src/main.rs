//! An IRC bot: `cargo run --bin irc-bot`. `examples/irc-rs/README.md` lists its settings.

mod adapter;
mod connection;
mod plugin;

use std::{env, process::ExitCode};

use irc::client::data::Config;
use plugin::Irc;
use turnkit::{HookResult, Runtime};
use turnkit_example_agent::Agent;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Err(error) = serve().await else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

async fn serve() -> HookResult {
    let port = setting("IRC_PORT", "6667").parse().map_err(|_| "IRC_PORT is not a port number")?;
    let config = Config {
        server: Some(setting("IRC_HOST", "127.0.0.1")),
        port: Some(port),
        nickname: Some(setting("IRC_NICK", "turnkit")),
        channels: list(&setting("IRC_CHANNELS", "#turnkit")),
        ..Config::default()
    };
    let agent = Agent::from_env()?;
    let runtime = Runtime::builder().agent(move |turn| agent.clone().answer(turn)).build();

    let irc = runtime.start(Irc::new(config, list(&setting("IRC_DENY", "")))).await?;
    shutdown_signal().await?;
    irc.stop().await?;
    runtime.close().await;
    Ok(())
}

fn setting(name: &str, default: &str) -> String {
    env::var(name).ok().filter(|value| !value.is_empty()).unwrap_or_else(|| default.to_owned())
}

fn list(text: &str) -> Vec<String> {
    text.replace(',', " ").split_whitespace().map(str::to_owned).collect()
}

#[cfg(unix)]
async fn shutdown_signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        interrupted = tokio::signal::ctrl_c() => interrupted,
    }
}

#[cfg(not(unix))]
use tokio::signal::ctrl_c as shutdown_signal;
