import { compose } from "./bridge/answer.js";
import { encoder, quote, wellFormed } from "./bridge/encode.js";
import { callNative, constants, type Kernel } from "./bridge/native.js";
import { Operation } from "./bridge/operation.js";
import { type AgentContext, contextEncoder } from "./context.js";
import type { Question } from "./generated/protocol.js";
import type {
  ReadSessionParams,
  ReadTranscriptParams,
  ResetSessionParams,
  TranscriptEntry,
} from "./generated/types.js";
import { toJson } from "./json.js";
import type { RuntimeAgentOptions } from "./reply/types.js";

const encodeQuestion = contextEncoder(() => constants().questionKeys);
const encodeRead = encoder("ReadTranscriptParams");
const encodeReadOptions = encoder("ReadTranscriptOptions");
const encodeReset = encoder("ResetSessionParams");

export async function readTranscript(kernel: Kernel, params: ReadTranscriptParams): Promise<TranscriptEntry[]> {
  const json = encodeRead(params);
  return new Operation<TranscriptEntry[]>().run(() => kernel.startReadTranscript(json));
}

export async function resetSession(kernel: Kernel, params: ResetSessionParams): Promise<void> {
  const json = encodeReset(params);
  await new Operation().run(() => kernel.startReset(json));
}

/** The session of each context that a turn has recorded. By it, a prepared turn's own dispatch finds it too. */
const sessions = new WeakMap<object, ReadSessionParams>();

/** Notes whose transcript the agent of `ctx` reads, and gives the kernel the question. */
export function handOverQuestion(ctx: object, session: ReadSessionParams): string {
  sessions.set(ctx, session);
  const { storePath } = JSON.parse(encodeRead(session)) as ReadSessionParams;
  return compose<Question>({ ctxPayload: encodeQuestion(ctx, "ctxPayload"), storePath: quote(storePath ?? "") });
}

/** One agent's dealings with its transcript. */
export class AgentMemory {
  /** What the agent last gave to `remember`, as JSON. */
  remembered: string | undefined;
  readonly options: Pick<RuntimeAgentOptions, "readTranscript" | "remember">;

  /** A turn without a runtime has no `kernel`. */
  constructor(kernel: Kernel | undefined, ctx: AgentContext) {
    this.options = {
      readTranscript: async (options) => {
        const session = sessions.get(ctx) ?? { sessionKey: ctx.SessionKey ?? "" };
        const params = { ...session, ...JSON.parse(encodeReadOptions(options)) };
        return kernel ? readTranscript(kernel, params) : [];
      },
      remember: (data) => {
        if (!kernel?.keepsTranscripts()) return;
        const json = toJson("remember", data, (_, it) => (typeof it === "string" ? wellFormed(it) : it));
        callNative(() => kernel.checkRemembered(json));
        this.remembered = json;
      },
    };
  }
}
