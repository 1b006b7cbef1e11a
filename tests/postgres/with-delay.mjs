// Runs a command with TURNKIT_TEST_POSTGRES behind a proxy that adds 1 ms each way.
//
// usage: tests/with-postgres.sh node tests/postgres/with-delay.mjs COMMAND...
import { spawn } from "node:child_process";
import { once } from "node:events";
import { FaultyProxy } from "./proxy.mjs";

const proxy = await FaultyProxy.start(process.env.TURNKIT_TEST_POSTGRES, { delayMs: 1 });
const [command, ...args] = process.argv.slice(2);
const child = spawn(command, args, { stdio: "inherit", env: { ...process.env, TURNKIT_TEST_POSTGRES: proxy.url } });
const [code] = await once(child, "exit");
process.exit(code ?? 1);
