import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { createTestRuntime } from "turnkit/testing";

// A developer's own credentials and addresses must not reach a test.
for (const name of Object.keys(process.env)) {
  if (/^(SLACK|TELEGRAM|DISCORD|WHATSAPP)_/.test(name)) delete process.env[name];
}

export async function until(condition, what = `${condition}`) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(10)) {
    assert.ok(Date.now() < deadline, `waited in vain for ${what}`);
  }
}

/** A promise with `open`, for an agent to wait on. */
export function gate() {
  let open;
  const promise = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(promise, { open });
}

/** An agent that ends only by an abort when it is told to `wait`. */
export const waitsOrEchoes = (ctx, { abortSignal }) =>
  ctx.BodyForAgent.endsWith("wait")
    ? new Promise((resolve) => abortSignal.addEventListener("abort", () => resolve("too late")))
    : `You said: ${ctx.BodyForAgent}`;

/** Starts a mock, and fails the test if the bot breaks one of the platform's rules. */
export async function startMock(t, Mock, beforeClosing = () => {}) {
  const mock = await new Mock().listen();
  t.after(async () => {
    await beforeClosing();
    await mock.close();
    assert.deepEqual(mock.violations, []);
  });
  return mock;
}

/**
 * A running channel on a mock, with `ada` allowed. `wrapInbox` changes the inbox that the channel gets.
 * `create(mock, options)` makes another channel than the mock's preset.
 */
export async function startBot(t, Mock, { agent = waitsOrEchoes, wrapInbox = (it) => it, create, ...options } = {}) {
  const bot = { turns: [], warnings: [], problems: [], log: [], accepted: [] };
  bot.mock = await startMock(t, Mock, async () => {
    await bot.running?.stop();
    await bot.runtime.close();
  });
  bot.runtime = createTestRuntime({
    transcript: {},
    onProblem: (problem) => bot.problems.push(problem),
    agent(ctx, agentOptions) {
      bot.turns.push(ctx);
      return agent(ctx, agentOptions);
    },
  });
  bot.channel = (create ?? ((mock, it) => mock.channel(it)))(bot.mock, {
    allowFrom: [bot.mock.users.ada],
    graceMs: 0,
    onWarning: (message) => bot.warnings.push(message),
    log: (event) => bot.log.push(event),
    ...options,
  });
  function open(params) {
    bot.inbox = bot.runtime.channel.inbox.open(params);
    const accept = (event) => bot.accepted.push(event) && bot.inbox.accept(event);
    return wrapInbox({ ...bot.inbox, accept });
  }
  const { id, contractVersion, features, stop } = bot.channel;
  const start = ({ channel }) => bot.channel.start({ channel: { ...channel, inbox: { open } } });
  bot.running = await bot.runtime.start({ id, contractVersion, features, start, stop });

  /** Hands an event to the webhook, and gives the status. */
  bot.deliver = async (event) => (await bot.channel.webhook(bot.mock.request(event))).status;
  /** Writes a message, and gives its event. */
  bot.write = async (message) => {
    const event = bot.mock.message(typeof message === "string" ? { text: message } : message);
    assert.equal(await bot.deliver(event), 200);
    return event;
  };
  /** Writes a message, and waits until all is answered. */
  bot.say = async (message) => {
    const event = await bot.write(message);
    await bot.inbox.drain();
    return event;
  };
  bot.transcript = async (turn = bot.turns.at(-1)) =>
    (await bot.runtime.channel.session.readTranscript({ sessionKey: turn.SessionKey })).map(({ text }) => text);
  return bot;
}
