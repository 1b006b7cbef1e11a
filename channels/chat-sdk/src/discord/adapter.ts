// Chat SDK's Discord adapter, with edits and deletions, and without its side effects.
import { DiscordAdapter } from "@chat-adapter/discord";
import type { WebhookOptions } from "chat";

type GatewayEvent = Parameters<DiscordAdapter["handleForwardedGatewayEvent"]>[0];
type MessageData = Parameters<DiscordAdapter["handleForwardedMessage"]>[0];
type InteractionResponse = Parameters<DiscordAdapter["respondToInteraction"]>[0];

/** The fields of a Gateway message that the adapter does not pass on. */
export interface RawMessage {
  type?: number;
  edited_timestamp?: string | null;
  message_snapshots?: unknown[];
  referenced_message?: { id: string; content: string; author: { id: string; username: string } } | null;
}

const DEFERRED_ANSWER = 5;
const ANSWER = 4;
const EPHEMERAL = 64;

export class Adapter extends DiscordAdapter {
  /** Takes an event of the Gateway, such as `MESSAGE_CREATE`. */
  dispatch(type: string, data: unknown): Promise<Response> {
    return this.handleForwardedGatewayEvent({ type: `GATEWAY_${type}`, timestamp: Date.now(), data } as GatewayEvent);
  }

  async call<T>(method: string, path: string, body?: unknown): Promise<T> {
    const text = await (await this.discordFetch(path, method, body)).text();
    return text && JSON.parse(text);
  }

  protected override async handleForwardedGatewayEvent(
    event: GatewayEvent,
    options?: WebhookOptions,
  ): Promise<Response> {
    const data = event.data as MessageData & RawMessage & { ids?: string[] };
    switch (event.type as string) {
      case "GATEWAY_MESSAGE_UPDATE":
        // A link's preview is an update too, but no edit.
        // Its `thread` is one that was started from it, which the adapter would take for the one that it is in.
        if (data.edited_timestamp) await this.handleForwardedMessage({ ...data, thread: undefined }, options);
        break;
      case "GATEWAY_MESSAGE_DELETE":
      case "GATEWAY_MESSAGE_DELETE_BULK":
        for (const messageId of data.ids ?? [data.id]) {
          const threadId = this.encodeThreadId({ guildId: data.guild_id || "@me", channelId: data.channel_id });
          void this.chat?.processMessageDeleted({
            adapter: this,
            threadId,
            channelId: data.channel_id,
            messageId,
            raw: data,
          });
        }
        break;
      case "GATEWAY_MESSAGE_CREATE":
        await this.handleForwardedMessage(data, options);
    }
    return Response.json({ ok: true });
  }

  /** The original opens a thread for every mention, before anyone has checked the sender. */
  protected override async createDiscordThread(): Promise<{ id: string; name: string }> {
    return { id: "", name: "" };
  }

  /** The answer to a command is an ordinary message, so "is thinking…" would stay until it times out. */
  protected override respondToInteraction(response: InteractionResponse): Response {
    if (response.type !== DEFERRED_ANSWER) return super.respondToInteraction(response);
    return Response.json({ type: ANSWER, data: { content: "Received.", flags: EPHEMERAL } });
  }
}
