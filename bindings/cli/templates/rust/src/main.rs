mod adapter;
mod plugin;
mod terminal;
#[cfg(test)]
mod tests;

use turnkit::Runtime;

use crate::{plugin::ChatPlugin, terminal::Terminal};

#[tokio::main]
async fn main() -> turnkit::Result<()> {
    let runtime = Runtime::builder()
        .agent(|turn| async move { Ok(format!("You said: {}", turn.text())) })
        .on_problem(|problem| eprintln!("problem: {problem:?}"))
        .build();

    let terminal = Terminal::default();
    let plugin = runtime.start(ChatPlugin::new(terminal.clone())).await?;
    terminal.ended().await;
    plugin.stop().await?;
    runtime.close().await;
    Ok(())
}
