// Stands in for Chat SDK's `Chat` object, and passes what an adapter hands over to the acceptor.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Author, Logger, StateAdapter } from "chat";
import type { Acceptor } from "./acceptor.js";
import { digest } from "./digest.js";
import { failureOf } from "./failure.js";
import type { ChatMessage } from "./incoming.js";
import type { Platform, Warn } from "./platform.js";
import { Queues } from "./queues.js";

type LazyMessage = ChatMessage | (() => Promise<ChatMessage>);

interface SlashCommand {
  channelId: string;
  command: string;
  text: string;
  user: Author;
  raw: unknown;
}

/** An adapter's log has message bodies in its arguments and at its lower levels. Only the warnings' titles pass. */
export function loggerFor(warn: Warn): Logger {
  const pass = (title: string): void => warn(title);
  const logger: Logger = { debug() {}, info() {}, warn: pass, error: pass, child: () => logger };
  return logger;
}

/** For a preset's adapter, whose failures the channel reports itself. */
export const SILENT: Logger = loggerFor(() => {});

function messageOfCommand({ channelId, command, text, user, raw }: SlashCommand): ChatMessage {
  return {
    // Adapters give a command no id, but the platform's event has one somewhere.
    id: `command-${digest(JSON.stringify(raw))}`,
    threadId: channelId,
    text: `${command} ${text}`.trim(),
    formatted: { type: "root", children: [] },
    author: user,
    metadata: { dateSent: new Date(), edited: false },
    attachments: [],
    isMention: true,
    isSlashCommand: true,
    raw,
  };
}

export class Host {
  /** The work of the present request. Adapters do not await what they hand over. */
  readonly #request = new AsyncLocalStorage<{ tasks: Promise<unknown>[]; open: boolean }>();
  /** An adapter may look up names first, which would let a later message of a thread overtake. */
  readonly #threads = new Queues();

  constructor(
    private readonly platform: Platform,
    private readonly acceptor: Promise<Acceptor>,
    private readonly warn: Warn,
  ) {}

  /** Runs an adapter's handler, and settles once all that it handed over is on disk. */
  async receive<T>(handOver: () => T | Promise<T>): Promise<T> {
    const request = { tasks: [] as Promise<unknown>[], open: true };
    try {
      const result = await this.#request.run(request, handOver);
      while (request.tasks.length > 0) await Promise.all(request.tasks.splice(0));
      return result;
    } finally {
      request.open = false;
    }
  }

  /** Holds the present request's answer back until `task` is done. */
  waitUntil<T>(task: Promise<T>): Promise<T> {
    const request = this.#request.getStore();
    if (request?.open) request.tasks.push(task);
    task.catch((error: Error) => {
      if (!request) this.warn(`a message was not stored: ${error.message}`);
    });
    return task;
  }

  #inOrder(threadId: string, work: (acceptor: Acceptor) => Promise<void>): Promise<void> {
    return this.waitUntil(this.#threads.run(threadId, async () => work(await this.acceptor)));
  }

  #take(threadId: string, lazy: LazyMessage, isEdit = false): Promise<void> {
    return this.#inOrder(threadId, async (acceptor) => {
      let message: ReturnType<Platform["read"]>;
      try {
        message = this.platform.read(typeof lazy === "function" ? await lazy() : lazy);
      } catch (error) {
        throw new Error(`the message cannot be read: ${failureOf(error).reason}`);
      }
      if (message) await acceptor.take(isEdit ? { ...message, editedAt: message.editedAt ?? message.sentAt } : message);
    });
  }

  /** What `adapter.initialize` takes. Reactions, buttons and all other events start no turn. */
  asChat(state: StateAdapter): never {
    const onMessage = (_: unknown, threadId: string, message: LazyMessage) => this.#take(threadId, message);
    const chat: Record<string | symbol, unknown> = {
      getState: () => state,
      getLogger: () => loggerFor(this.warn),
      getUserName: () => this.platform.adapter.userName,
      processMessage: onMessage,
      handleIncomingMessage: onMessage,
      processMessageUpdated: (event: { threadId: string; message: LazyMessage }) =>
        this.#take(event.threadId, event.message, true),
      processMessageDeleted: ({ threadId, messageId }: { threadId: string; messageId: string }) =>
        this.#inOrder(threadId, (acceptor) => acceptor.delete(this.platform.keyOf(threadId, messageId))),
      processSlashCommand: (event: SlashCommand) => this.#take(event.channelId, messageOfCommand(event)),
    };
    const ignore = async (): Promise<void> => {};
    return new Proxy(chat, {
      get: (_, name) => chat[name] ?? (/^(process|abortTurn)/.test(String(name)) ? ignore : undefined),
    }) as never;
  }
}
