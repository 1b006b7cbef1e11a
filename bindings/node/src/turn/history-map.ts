// Reads and changes a plugin's own history map, as the kernel directs.
import { type Answer, json } from "../bridge/answer.js";
import { encoder } from "../bridge/encode.js";
import { invalid } from "../error.js";
import { historyMedia } from "../facts.js";
import type { HistoryMessage, HistorySize } from "../generated/protocol.js";
import type { HistoryEntry } from "../generated/types.js";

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

  apply(key: string, message: HistoryMessage): Answer {
    const map = this.#map;
    const entries = map.get(key) ?? [];
    switch (message.name) {
      case "readHistory":
        this.#read = new Set(entries);
        return encodeEntries(entries, "history.historyMap");
      case "removeReadHistory": {
        const unread = entries.filter((entry) => !this.#read.has(entry));
        if (map.has(key)) map.set(key, unread);
        return undefined;
      }
      case "appendHistory": {
        const longer = [...entries, message.entry];
        map.delete(key);
        map.set(key, longer);
        return json<HistorySize>({ entries: longer.length, keys: map.size });
      }
      case "evictHistory": {
        let { keys } = message.excess;
        map.set(key, entries.slice(message.excess.entries));
        for (const oldest of map.keys()) {
          if (keys-- === 0) break;
          map.delete(oldest);
        }
        return undefined;
      }
    }
  }
}
