import { encoder } from "./bridge/encode.js";
import { callNative, type Kernel } from "./bridge/native.js";
import { Operation } from "./bridge/operation.js";
import type {
  ApprovePairingParams,
  ListPairingRequestsParams,
  PairingReplyParams,
  PairingRequest,
  ReadAllowFromParams,
  RemoveAllowFromParams,
  RemoveAllowFromResult,
  UpsertPairingRequestParams,
  UpsertPairingRequestResult,
} from "./generated/types.js";

/**
 * Pending requests and approved ids. A change holds from the next read, on every replica.
 * It refuses no turn by itself: the plugin still sets `access.dm.decision`.
 */
export interface Pairing {
  /**
   * Gives a sender's code, and makes a request if none of their ids has one. A request lives for an
   * hour, however often it is repeated. An account holds three.
   */
  upsertPairingRequest(
    params: Omit<UpsertPairingRequestParams, "id" | "meta"> & {
      id: string | number;
      meta?: Record<string, string | null | undefined> | null | undefined;
    },
  ): Promise<UpsertPairingRequestResult>;
  /** An account's approved ids, oldest first. */
  readAllowFromStore(params: ReadAllowFromParams): Promise<string[]>;
  /** Revokes a person: every id that was approved with `entry`, and their pending codes. */
  removeAllowFromStoreEntry(
    params: Omit<RemoveAllowFromParams, "entry"> & { entry: string | number },
  ): Promise<RemoveAllowFromResult>;
  /** The message that gives a stranger their code, in Markdown. */
  buildPairingReply(params: PairingReplyParams): string;
  /** The requests that wait for the operator, oldest first. */
  listRequests(params: ListPairingRequestsParams): Promise<PairingRequest[]>;
  /** Admits the id and aliases of the request with this code, and gives the id. A code works once. */
  approve(params: ApprovePairingParams): Promise<string | undefined>;
}

type Start = `startPairing${"Upsert" | "Read" | "Remove" | "List" | "Approve"}`;
type PairingKernel = Kernel & Record<Start, (params: string) => number> & { pairingReply(params: string): string };

const encodeReply = encoder("PairingReplyParams");

export function createPairing(runtime: Kernel): Pairing {
  const kernel = runtime as PairingKernel;
  const operation = <T>(start: Start, type: Parameters<typeof encoder>[0]): ((params: unknown) => Promise<T>) => {
    const encode = encoder(type, { numbersAsText: true });
    return async (params) => {
      const json = encode(params);
      return ((await new Operation<T | null>().run(() => kernel[start](json))) ?? undefined) as T;
    };
  };
  return {
    upsertPairingRequest: operation("startPairingUpsert", "UpsertPairingRequestParams"),
    readAllowFromStore: operation("startPairingRead", "ReadAllowFromParams"),
    removeAllowFromStoreEntry: operation("startPairingRemove", "RemoveAllowFromParams"),
    buildPairingReply(params) {
      const json = encodeReply(params);
      return callNative(() => kernel.pairingReply(json));
    },
    listRequests: operation("startPairingList", "ListPairingRequestsParams"),
    approve: operation("startPairingApprove", "ApprovePairingParams"),
  };
}
