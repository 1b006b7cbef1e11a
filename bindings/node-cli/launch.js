// Runs this platform's build of a command, and ends as it does.
const { spawn } = require("node:child_process");
const path = require("node:path");

const FORWARDED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

module.exports = function launch(command) {
  const platform = `${process.platform}-${process.arch}`;
  const file = path.join(__dirname, "prebuilds", platform, process.platform === "win32" ? `${command}.exe` : command);
  const child = spawn(file, process.argv.slice(2), { stdio: "inherit" });
  for (const signal of FORWARDED_SIGNALS) process.on(signal, () => child.kill(signal));

  child.on("error", ({ code }) => {
    console.error(
      `error: this package has no ${command} that runs on ${platform} (${code}). To build it, install Rust and run ` +
        "`cargo install --locked --git URL turnkit-cli turnkit-codegen` with the URL of turnkit's repository.",
    );
    // 1 would read as a breaking change or a stale file.
    process.exit(2);
  });
  child.on("exit", (code, signal) => {
    if (!signal) process.exit(code);
    process.removeAllListeners(signal);
    process.exitCode = 2;
    process.kill(process.pid, signal);
  });
};
