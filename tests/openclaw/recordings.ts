// Keeps a digest of what a release did, so that turnkit can be held to it where OpenClaw is not installed.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { seeded } from "./random.ts";
import { compareSeeded, type Play, snapshot } from "./releases.ts";

/** Whether the recordings stand in for OpenClaw. */
export const isReplay = process.env.REPLAY === "1";

/** The same for equal values, whatever the order of their keys and the folder that the test runs in. */
function digest(outcomes: unknown[]): string {
  const sorted = (_key: string, value: unknown): unknown =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const json = JSON.stringify(outcomes, sorted).replaceAll(process.cwd(), ".");
  return createHash("sha256").update(json).digest("hex").slice(0, 16);
}

/** The digests of one suite, by the names of its tests. Only a release's outcomes are ever written. */
export class Recording {
  readonly #file: string;
  readonly #digests: Record<string, string>;

  constructor(suite: string) {
    this.#file = join(process.env.RECORDINGS ?? "", `${suite}.json`);
    this.#digests = JSON.parse(readFileSync(this.#file, "utf8"));
  }

  /** Declares a test that plays `count` seeded cases, against `theirs` or else against the recording. */
  compare<T>(name: string, count: number, theirs: T | undefined, ours: T, play: Play<T>): void {
    test(name, async () => {
      if (theirs) return this.#record(name, await compareSeeded(count, theirs, ours, play));
      const outcomes = [];
      for (let seed = 0; seed < count; seed++) outcomes.push(snapshot(await play(ours, seeded(seed))));
      const advice = "turnkit no longer does what OpenClaw did, or the inputs changed. `just openclaw` shows the case.";
      assert.equal(digest(outcomes), this.#digests[name], advice);
    });
  }

  #record(name: string, outcomes: unknown[]): void {
    this.#digests[name] = digest(outcomes);
    if (!process.env.SEED) writeFileSync(this.#file, `${JSON.stringify(this.#digests, null, 2)}\n`);
  }
}
