//! An assistant on IRC: `cargo run --example irc-bot`. The crate's README lists its settings.

use turnkit::{HookResult, Runtime, types::TranscriptOptions};
use turnkit_irc::Irc;
use turnkit_openai::OpenAi;

#[tokio::main(flavor = "current_thread")]
async fn main() -> HookResult {
    tracing_subscriber::fmt().init();
    let runtime = Runtime::builder()
        .agent(OpenAi::from_env()?.into_agent())
        .transcript(TranscriptOptions::default())
        .build();
    let irc = runtime.start(Irc::from_env()).await?;
    tokio::signal::ctrl_c().await?;
    irc.stop().await?;
    runtime.close().await;
    Ok(())
}
