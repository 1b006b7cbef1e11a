//! An assistant on Matrix: `cargo run --bin assistant`. The README beside this lists its settings.

use turnkit::{HookResult, Runtime, types::TranscriptOptions};
use turnkit_matrix::Matrix;
use turnkit_openai::OpenAi;

#[tokio::main(flavor = "current_thread")]
async fn main() -> HookResult {
    // Prints trouble, such as an outage of the model or of the homeserver.
    tracing_subscriber::fmt().init();

    let model = OpenAi::from_env()?.with_instructions("You are a helpful assistant. Be brief.");
    let runtime = Runtime::builder()
        .agent(model.into_agent())
        // Remembers each conversation in the store, through restarts.
        .transcript(TranscriptOptions::default())
        .build();

    // The channel streams the answers, pairs strangers, and handles `/stop` and `/new`.
    let matrix = runtime.start(Matrix::from_env()).await?;
    println!("The assistant is listening.");

    tokio::signal::ctrl_c().await?;
    matrix.stop().await?;
    runtime.close().await;
    Ok(())
}
