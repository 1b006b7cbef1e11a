// What `asOpenClawRuntime` takes and gives.
import type {
  DmScope,
  GatewayConfig,
  ReadSessionParams,
  ResolveAgentRouteParams,
  ResolvedAgentRoute,
  SessionConfig,
} from "../generated/types.js";
import type { Pairing } from "../pairing.js";
import type { ChannelTurnRuntime, PluginRuntime } from "../runtime-types.js";
import type { InboundRuntime } from "./turn-types.js";

type Own = PluginRuntime["channel"];
type Config = GatewayConfig | undefined;
type AccountId = string | null | undefined;
type WithAdapter<F extends (params: never) => unknown> = (
  params: Parameters<F>[0] & { pairingAdapter?: PairingAdapter | undefined; env?: unknown },
) => ReturnType<F>;

/** How tables are rewritten. `block` is for a platform that shows them, and is otherwise `code`. */
export type MarkdownTableMode = "off" | "bullets" | "code" | "block";

/** Whether each group has a session of its own, or joins the agent's main session. */
export type GroupScope = "per-group" | "main";

/** A route, with the scopes that 2026.9 added. These two are not enumerable. */
export interface OpenClawRoute extends ResolvedAgentRoute {
  /** How direct chats are keyed. */
  dmScope: DmScope;
  /** How groups are keyed. */
  groupScope: GroupScope;
}

/** How a plugin spells the ids on its allowlist. Both hooks run when a request is made. */
export interface PairingAdapter {
  /** Gives an id's canonical form. */
  normalizeAllowEntry?(entry: string): string;
  /** Gives the id to approve for a request. `null` is refused. */
  resolveApprovalStoreEntry?(request: {
    id: string;
    meta?: Record<string, string | null | undefined> | undefined;
  }): string | null | undefined;
}

/** What is read from an OpenClaw channel plugin, such as `ircPlugin`. */
export interface ChannelPluginTraits {
  /** Its channel's id. */
  id: string;
  /** Only a channel with native commands obeys `cfg.commands.text: false`. */
  capabilities?: { nativeCommands?: boolean | undefined } | undefined;
  /** Its table mode, unless the configuration has one. */
  messaging?: { defaultMarkdownTableMode?: MarkdownTableMode | undefined } | undefined;
  /** Used for pairing calls that bring no adapter. */
  pairing?: PairingAdapter | undefined;
}

/** The settings of `asOpenClawRuntime`. */
export interface OpenClawRuntimeOptions {
  /** The plugins that will use the runtime. OpenClaw would find them in its registry. */
  plugins?: readonly ChannelPluginTraits[] | undefined;
}

/** How an envelope tells the time. */
export interface EnvelopeFormatOptions {
  /** `local` (the default), `utc`, `user` or an IANA name. An unknown name is UTC. */
  timezone?: string | undefined;
  /** Whether to say when the message was sent. Default: true. */
  includeTimestamp?: boolean | undefined;
  /** Whether to say how long after the previous one. Default: true. */
  includeElapsed?: boolean | undefined;
  /** The zone that `user` stands for. */
  userTimezone?: string | undefined;
}

/** `runtime.channel` in OpenClaw's shapes, beside turnkit's own members. OpenClaw's other members throw. */
export interface OpenClawChannel extends Omit<Own, "turn" | "session" | "routing" | "reply" | "pairing"> {
  /** Runs turns as 2026.5 does. It also has the three functions that 2026.9 added. */
  readonly turn: ChannelTurnRuntime & Omit<InboundRuntime, "run" | "buildContext">;
  /** Runs turns as 2026.9 does. */
  readonly inbound: InboundRuntime;
  /** Stores and reads sessions. */
  readonly session: Own["session"] & {
    /** The path of OpenClaw's `sessions.json`, which names a set of sessions in turnkit's store. */
    resolveStorePath(
      store?: string,
      options?: { agentId?: string | undefined; env?: Record<string, string | undefined> | undefined },
    ): string;
    /** When a session was last updated. It blocks for up to a second, and gives nothing if the store fails. */
    readSessionUpdatedAt(params: ReadSessionParams): number | undefined;
  };
  /** Picks agents and sessions. */
  readonly routing: {
    /** Picks the agent and session key. The scopes override those of `cfg.session`, but not a binding's. */
    resolveAgentRoute(
      params: ResolveAgentRouteParams & {
        cfg?: Config;
        defaultAgentId?: string | undefined;
        dmScope?: DmScope | undefined;
        groupScope?: GroupScope | undefined;
      },
    ): OpenClawRoute;
    /** The session key of a conversation with this agent. */
    buildAgentSessionKey(
      params: Pick<ResolveAgentRouteParams, "channel" | "accountId" | "peer"> & {
        agentId: string;
        mainKey?: string | undefined;
        dmScope?: DmScope | undefined;
        groupScope?: GroupScope | undefined;
        identityLinks?: SessionConfig["identityLinks"];
      },
    ): string;
  };
  /** Runs the agent outside a turn, and words what it reads. */
  readonly reply: Own["reply"] & {
    /** The text behind a header that says who sent it, where and when. */
    formatAgentEnvelope(params: {
      channel: string;
      body: string;
      from?: string | undefined;
      host?: string | undefined;
      ip?: string | undefined;
      timestamp?: number | Date | undefined;
      previousTimestamp?: number | Date | undefined;
      envelope?: EnvelopeFormatOptions | undefined;
    }): string;
    /** The envelope's settings in `cfg.agents.defaults`. */
    resolveEnvelopeFormatOptions(cfg?: Config): EnvelopeFormatOptions;
    /** The configured prefixes of incoming messages and of replies. */
    resolveEffectiveMessagesConfig(
      cfg: Config,
      agentId: string,
      options?: {
        hasAllowFrom?: boolean | undefined;
        fallbackMessagePrefix?: string | undefined;
        channel?: string | undefined;
        accountId?: string | undefined;
      },
    ): { messagePrefix: string; responsePrefix: string | undefined };
    /** The configured pause between blocks. turnkit's dispatcher does not pause. */
    resolveHumanDelayConfig(
      cfg: Config,
      agentId: string,
    ): { mode?: string; minMs?: number; maxMs?: number } | undefined;
  };
  /** Works on texts. */
  readonly text: {
    /** Splits a text as `chunkText` does, in UTF-16 units. A limit of 0 or less is none. */
    chunkMarkdownText(text: string, limit: number): string[];
    /** The `textChunkLimit` of the account, else of the channel, else the fallback, else 4,000. */
    resolveTextChunkLimit(
      cfg: Config,
      channel?: string,
      accountId?: AccountId,
      options?: { fallbackLimit?: number | undefined },
    ): number;
    /** The `markdown.tables` of the account, else of the channel, else the plugin's default, else `code`. */
    resolveMarkdownTableMode(params: {
      cfg?: Config;
      channel?: string | null | undefined;
      accountId?: AccountId;
      supportsBlockTables?: boolean | undefined;
    }): MarkdownTableMode;
    /** Rewrites the tables of a text of up to 256 KiB, and leaves the rest as it is. */
    convertMarkdownTables(markdown: string, mode: MarkdownTableMode): string;
    /** Whether a text is one of OpenClaw's built-in commands, such as `/new`. */
    hasControlCommand(text?: string, cfg?: Config, options?: { botUsername?: string | undefined }): boolean;
  };
  /** Tells when commands matter. */
  readonly commands: {
    /** Whether a text holds anything like a command, so that its sender's authority matters. */
    shouldComputeCommandAuthorized(
      text?: string,
      cfg?: Config,
      options?: { botUsername?: string | undefined },
    ): boolean;
    /** Whether commands that are typed as text count on this channel. */
    shouldHandleTextCommands(params: { cfg: Config; surface: string; commandSource?: string | undefined }): boolean;
  };
  /** Finds the bot's name in a text. */
  readonly mentions: {
    /** The `mentionPatterns` of the agent, else of `cfg.messages`, else patterns for the agent's name and emoji. */
    buildMentionRegexes(
      cfg: Config,
      agentId?: string,
      options?: {
        provider?: string | undefined;
        conversationId?: string | null | undefined;
        providerPolicy?: { mode?: "allow" | "deny"; allowIn?: string[]; denyIn?: string[] } | undefined;
      },
    ): RegExp[];
    /** Whether one of them matches the text, in lower case and without its invisible marks. */
    matchesMentionPatterns(text: string, patterns: readonly RegExp[]): boolean;
  };
  /** Keeps in memory when each account was last active. */
  readonly activity: {
    /** Notes a message, at the time `at` or now. */
    record(params: { channel: string; accountId?: AccountId; direction: "inbound" | "outbound"; at?: number }): void;
    /** The latest times that were noted. */
    get(params: { channel: string; accountId?: AccountId }): { inboundAt: number | null; outboundAt: number | null };
  };
  /** Admits strangers. `env` is ignored: the requests are in the runtime's store. */
  readonly pairing: Omit<Pairing, "upsertPairingRequest" | "removeAllowFromStoreEntry"> & {
    /** Gives a sender's code, and makes a request if there is none. */
    upsertPairingRequest: WithAdapter<Pairing["upsertPairingRequest"]>;
    /** Revokes a person. */
    removeAllowFromStoreEntry: WithAdapter<Pairing["removeAllowFromStoreEntry"]>;
  };
}

/** The part of OpenClaw's plugin runtime that turnkit has. */
export interface OpenClawRuntime {
  /** Everything that a channel plugin needs for its turns. */
  readonly channel: OpenClawChannel;
}
