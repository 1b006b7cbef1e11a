// Reads and changes a plugin's own history map, as the kernel directs.
import { encoder } from "../bridge/encode.js";
import { invalid } from "../error.js";
import { historyMedia } from "../facts.js";
import type { HistoryEntry } from "../generated/types.js";

export type MapAccess =
  { kind: "read" | "removeRead" } | { kind: "append"; entry: HistoryEntry; limit: number; maxKeys: number };

const encodeEntries = encoder(
  { kind: "list", items: { kind: "ref", name: "HistoryEntry" } },
  { fields: { "HistoryEntry.media": historyMedia } },
);

export class HistoryMapAccess {
  readonly #map: Map<string, HistoryEntry[]>;
  #read = new Set<HistoryEntry>();

  constructor(map: Map<string, HistoryEntry[]>) {
    if (typeof map.get !== "function") throw invalid("history.historyMap", "expected a Map");
    this.#map = map;
  }

  /** Gives the entries that were read, as JSON. */
  apply(key: string, access: MapAccess): string {
    const map = this.#map;
    const entries = map.get(key) ?? [];
    if (access.kind === "read") {
      this.#read = new Set(entries);
      return encodeEntries(entries, "history.historyMap");
    }
    if (access.kind === "append") {
      map.delete(key);
      map.set(key, [...entries, access.entry].slice(-access.limit));
      for (const oldest of map.keys()) {
        if (map.size <= access.maxKeys) break;
        map.delete(oldest);
      }
    } else if (map.has(key)) {
      map.set(
        key,
        entries.filter((entry) => !this.#read.has(entry)),
      );
    }
    return "[]";
  }
}
