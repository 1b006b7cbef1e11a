//! The `turnkit-codegen` command.

mod cli;

/// Syntax trees and JSON are many small values. With this, a large document takes a third less time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
