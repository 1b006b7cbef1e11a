// A chat-completions server on loopback. It says each question back, unless a test has scripted the answer.
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { HOST } from "./programs.mjs";

export async function startModel(t) {
  const model = {
    /** Each request's `question`, without its context, and its `messages`. */
    requests: [],
    /** By question: the answer, or a function that gets `write` and the response, and gives the answer's rest. */
    answers: new Map(),
    otherwise: (question) => `You said: ${question}`,
    questions: () => model.requests.map((it) => it.question),
  };
  async function answer(request, response) {
    const { messages } = await json(request);
    const question = messages.at(-1).content.split("\n\n").at(-1);
    model.requests.push({ question, messages });
    const send = (choice) => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
    const write = (content) => send({ delta: { content } });
    const script = model.answers.get(question) ?? model.otherwise(question);
    const rest = typeof script === "function" ? await script(write, response) : script;
    if (response.writableEnded) return;
    write(rest);
    send({ finish_reason: "stop" });
    response.end("data: [DONE]\n\n");
  }
  // A bot that is killed leaves half a request.
  const server = http.createServer((request, response) => answer(request, response).catch(() => response.destroy()));
  await once(server.listen(0, HOST), "listening");
  t.after(() => server.close().closeAllConnections());
  model.env = { OPENAI_BASE_URL: `http://${HOST}:${server.address().port}/v1`, OPENAI_MODEL: "mock" };
  return model;
}

/** An answer that starts with `first`, and is written no further until the test calls `finish`. */
export function slowAnswer(first) {
  const slow = { isAsked: false, isHungUp: false };
  const rest = new Promise((resolve) => {
    slow.finish = resolve;
  });
  slow.script = (write, response) => {
    slow.isAsked = true;
    response.on("close", () => Object.assign(slow, { isHungUp: true }));
    write(first);
    return rest;
  };
  return slow;
}
