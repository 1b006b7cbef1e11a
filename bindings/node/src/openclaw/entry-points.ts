// The ways into the kernel's one pipeline, for the turns of either generation.
import { invalid, requireFunction } from "../error.js";
import type { DispatchResult, NormalizedTurnInput } from "../generated/types.js";
import type { DispatchReplyParams } from "../reply/types.js";
import type { ChannelTurnAdapter, PreflightFacts } from "../turn/types.js";
import { asPreflight, keepImages, kernelPreflight } from "./preflight.js";
import { adopt, checkOwnDispatch, replyOptionsOf } from "./reply-options.js";
import { type Ended, type Host, TranslatedTurn } from "./turn.js";
import type { InboundPreflight, InboundRunParams, InboundTurn } from "./turn-types.js";

function unlessFailed(result: Ended): Ended {
  if ("error" in result) throw result.error;
  return result;
}

/** Record, dispatch and finalize, for a turn that its caller resolved. */
export async function runResolvedTurn(host: Host, isInbound: boolean, given: InboundTurn): Promise<Ended> {
  const turn = new TranslatedTurn(host, { isInbound, log: given?.log?.bind(given) }, given);
  const admission = given.admission ?? { kind: "dispatch" };
  // The kernel tells a prepared turn by its `runDispatch`, whichever function it comes through.
  const running: Promise<Ended> = host.channel.turn.runAssembled(turn.forKernel());
  return unlessFailed(await turn.end(await running.catch((error) => ({ admission, dispatched: false, error }))));
}

export async function run(host: Host, isInbound: boolean, params: InboundRunParams<unknown, unknown>): Promise<Ended> {
  if (params == null) throw invalid("argument", "is missing");
  const own = params.adapter ?? {};
  const log = params.log?.bind(params);
  let preflight: { own: InboundPreflight; forKernel: PreflightFacts; input: NormalizedTurnInput } | undefined;
  let turn: TranslatedTurn | undefined;
  let result: Ended | undefined;

  const adapter: ChannelTurnAdapter<unknown, unknown> = {
    ingest: own.ingest?.bind(own),
    classify: own.classify?.bind(own),
    onAdmitted: own.onAdmitted?.bind(own),
    async preflight(input, ...rest) {
      const facts = asPreflight(await own.preflight?.(input, ...rest));
      const isNew = isInbound || facts.history?.key !== undefined || typeof facts.media === "function";
      preflight = { own: facts, forKernel: isNew ? kernelPreflight(facts, input) : (facts as PreflightFacts), input };
      return preflight.forKernel;
    },
    async resolveTurn(input, eventClass, _preflight, info) {
      requireFunction("adapter.resolveTurn", own.resolveTurn);
      const given = await own.resolveTurn(input, eventClass, preflight?.own ?? {}, info);
      const { channel, accountId, turnAdoptionLifecycle: lifecycle } = params;
      turn = new TranslatedTurn(host, { isInbound, channel, accountId, lifecycle, log, messageId: input.id }, given);
      return turn.forKernel();
    },
    async onFinalize(ended, info) {
      result = turn ? await turn.end(ended) : ended;
      const admission = preflight?.own.admission;
      const isEarlyDrop = !turn && admission?.kind === "drop" && !("error" in ended);
      if (isEarlyDrop) result = { ...ended, admission };
      try {
        const kept = preflight?.forKernel.admission;
        if (isEarlyDrop && preflight && kept?.kind === "drop" && kept.recordHistory) {
          await keepImages(preflight.own, preflight.input.id);
        }
      } finally {
        await own.onFinalize?.(result as never, info);
      }
    },
  };
  const running = host.channel.turn.run({ ...params, adapter, log: log && ((it) => (turn ? turn.log(it) : log(it))) });
  const ended = await running.catch((error) => Promise.reject(result && "error" in result ? result.error : error));
  return unlessFailed(result ?? ended);
}

/** The runtime's dispatcher, for a plugin that calls it itself. */
export async function dispatchReply(
  { channel, cfg }: Pick<Host, "channel" | "cfg">,
  params: DispatchReplyParams,
): Promise<DispatchResult> {
  requireFunction("dispatcherOptions.deliver", params?.dispatcherOptions?.deliver);
  checkOwnDispatch(params, params.cfg ?? cfg);
  await adopt(params, params.ctx);
  const replyOptions = replyOptionsOf(params, params.ctx);
  return channel.reply.dispatchReplyWithBufferedBlockDispatcher({ ...params, replyOptions });
}
