// The plugin: polling feeds the inbox, and the outbox feeds the Bot API.
import { Api } from "grammy";
import type { Message } from "grammy/types";
import type { ChannelTurnLogEvent, InboxOptions, Plugin } from "turnkit/plugin-sdk/core";
import { telegramAdapter } from "./adapter.js";
import { rethrow } from "./errors.js";
import { Downloads } from "./media.js";
import { type Account, isStop, keyOf, laneOf } from "./message.js";
import { POLL_SECONDS, poll } from "./poll.js";
import { send } from "./send.js";
import type { TelegramSettings } from "./settings.js";

/** The settings, and what the host adds to them. */
export interface TelegramOptions extends TelegramSettings {
  /** Gets each failure that the plugin outlives. None holds the token or a message's text. */
  onError(error: Error): void;
  /** Gets the log events of every turn. */
  log?(event: ChannelTurnLogEvent): void;
  /** Limits of the inbox. */
  inbox?: Omit<InboxOptions, "channel" | "accountId">;
  /** How long running turns may go on after `stop`. */
  graceMs?: number;
}

/** One bot. */
export function telegramPlugin({ token, apiRoot, allowFrom, onError, ...options }: TelegramOptions): Plugin {
  const api = new Api(token, { apiRoot, timeoutSeconds: POLL_SECONDS * 2 });
  let stop: (() => Promise<void>) | undefined;
  return {
    id: "telegram",
    contractVersion: 1,
    features: ["inbox", "outbox"],

    async start({ channel }) {
      const me = await api.getMe().catch(rethrow);
      const account: Account = { me, allows: (id) => allowFrom.includes("*") || allowFrom.includes(id) };
      const queue = { channel: "telegram", accountId: `${me.id}` };
      const [stopping, stopped] = [new AbortController(), new AbortController()];
      // The Bot API cannot say whether a message arrived, so there is no `reconcile`.
      channel.outbound.register({ ...queue, send: (reply, { target }) => send(api, reply, target, stopped.signal) });

      const downloads = new Downloads(api, `${apiRoot}/file/bot${token}`);
      const adapter = telegramAdapter(api, account, downloads, onError);
      const inbox = channel.inbox.open({ ...options.inbox, ...queue, adapter, log: options.log });
      const accept = (raw: Message) =>
        inbox.accept({ key: keyOf(raw), lane: laneOf(raw), raw, interrupt: isStop(raw, account) ? "stop" : undefined });
      const polling = poll(api, accept, onError, stopping.signal);

      stop = async () => {
        stopping.abort();
        await polling;
        await inbox.close({ graceMs: options.graceMs });
        stopped.abort();
        await downloads.removeAll();
      };
    },

    stop: () => stop?.(),
  };
}
