// A replica that blocks its event loop, as a long synchronous call does, until it is told to go on.
import { parentPort, workerData } from "node:worker_threads";
import { openGateway } from "./gateway.mjs";

const gateway = openGateway({ after() {} }, workerData.url, { durable: {} });
gateway.runtime.channel.outbound.register({ channel: "chat", send() {} });
await gateway.say("first");
await gateway.inbox.drain();
parentPort.postMessage("blocking");
Atomics.wait(workerData.gate, 0, 0);
await gateway.runtime.close();
