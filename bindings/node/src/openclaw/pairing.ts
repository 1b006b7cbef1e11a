// The kernel's pairing, with the hooks by which an OpenClaw plugin spells the ids on its allowlist.
import { unawaited } from "../bridge/answer.js";
import type { Pairing } from "../pairing.js";
import type { FindPlugin } from "./config.js";
import type { OpenClawChannel, PairingAdapter } from "./runtime-types.js";
import { unsupported } from "./unsupported.js";

export function openClawPairing(pairing: Pairing, findPlugin: FindPlugin): OpenClawChannel["pairing"] {
  const adapterOf = (params: { channel: string; pairingAdapter?: PairingAdapter | undefined }) =>
    params?.pairingAdapter ?? findPlugin(params?.channel)?.pairing;
  const spell = (adapter: PairingAdapter, id: string | number): string | number =>
    id == null ? id : (unawaited(adapter.normalizeAllowEntry?.(String(id).trim())) ?? id);
  return {
    ...pairing,
    // The operator may approve from a shell, where no hook can run. So the request holds the id as it will be stored.
    async upsertPairingRequest(params) {
      const adapter = adapterOf(params);
      if (!adapter) return pairing.upsertPairingRequest(params);
      const request = { id: String(params.id).trim(), meta: params.meta ?? undefined };
      const id = unawaited(adapter.resolveApprovalStoreEntry?.(request));
      if (id === null) throw unsupported("pairingAdapter.resolveApprovalStoreEntry", "it must give an id");
      return pairing.upsertPairingRequest({ ...params, id: spell(adapter, id ?? params.id) });
    },
    async removeAllowFromStoreEntry(params) {
      const adapter = adapterOf(params);
      return pairing.removeAllowFromStoreEntry(adapter ? { ...params, entry: spell(adapter, params.entry) } : params);
    },
  };
}
