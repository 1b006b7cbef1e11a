import type { Kernel } from "../bridge/native.js";
import type { ErrorRef } from "../generated/protocol.js";
import type { GatewayConfig } from "../generated/types.js";
import type {
  Agent,
  ChannelTurnDeliveryAdapter,
  ChannelTurnDispatcherOptions,
  ChannelTurnReplyOptions,
  ChannelTurnReplyPipelineOptions,
  DispatchReplyParams,
} from "./types.js";

/** A host's own `dispatchReplyWithBufferedBlockDispatcher`. */
export type HostDispatcher = (params: DispatchReplyParams) => unknown;

/** Which try at which event a dispatch is for. */
export interface Attempt {
  readonly key?: string;
  readonly attempt: number;
}

/** Everything that one dispatch is made of. */
export interface DispatchParts {
  /** Absent if the turn has no runtime. */
  kernel: Kernel | undefined;
  ctx: object;
  cfg: GatewayConfig;
  agent: Agent | undefined;
  /** A dispatcher that is not turnkit's. It runs the agent, and transforms and prefixes the replies itself. */
  hostDispatcher: HostDispatcher | undefined;
  delivery: ChannelTurnDeliveryAdapter;
  pipeline: ChannelTurnReplyPipelineOptions | undefined;
  options: ChannelTurnDispatcherOptions | undefined;
  replyOptions: ChannelTurnReplyOptions | undefined;
  /** The turn's `key`, if it has one, and its `attempt`. */
  attempt: Attempt;
  abortSignal(): AbortSignal;
  error(wire: ErrorRef): unknown;
}
