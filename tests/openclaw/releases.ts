// Loads one release of OpenClaw, and compares it with turnkit. Two releases do not share a process.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Random, seeded } from "./random.ts";

export type Release = "2026.5.12" | "2026.9.6";

export type Play<T> = (subject: T, random: Random) => unknown;

export const distOf = (release: Release): string =>
  resolve("node_modules", release === "2026.5.12" ? "openclaw" : `openclaw-${release}`, "dist");

export const load = <T>(release: Release, file: string): Promise<T> =>
  import(pathToFileURL(join(distOf(release), file)).href);

/** A function that no public path exports, from the files whose names begin with `stem`. */
export async function internal<F>(release: Release, stem: string, name: string): Promise<F> {
  for (const file of readdirSync(distOf(release)).filter((it) => it.startsWith(stem) && /\.m?js$/.test(it))) {
    const declares = readFileSync(join(distOf(release), file), "utf8").includes(`function ${name}(`);
    const exported = declares ? await load<Record<string, { name?: string }>>(release, file) : {};
    const found = Object.values(exported).find((value) => value?.name === name);
    if (found) return found as F;
  }
  throw new Error(`${name} not found: this check needs openclaw@${release}`);
}

/** OpenClaw hands this object to plugins, and has no public constructor for it. */
export async function channelOf<T>(release: Release): Promise<T> {
  return (await internal<() => T>(release, "runtime-channel-", "createRuntimeChannel"))();
}

/** A copy as JSON has it, with errors as their messages. */
export function snapshot(value: unknown): unknown {
  const json = JSON.stringify(value ?? null, (_, item) => (item instanceof Error ? `Error: ${item.message}` : item));
  return JSON.parse(json.replaceAll(/unique-\d+/g, "unique"));
}

/** Plays `count` seeded cases through both, and fails on the first that they end differently. Gives their outcomes. */
export async function compareSeeded<T>(count: number, theirs: T, ours: T, play: Play<T>): Promise<unknown[]> {
  const [first, outcomes] = [Number(process.env.SEED ?? 0), [] as unknown[]];
  for (let seed = first; seed < first + count; seed++) {
    const wanted = snapshot(await play(theirs, seeded(seed)));
    const got = snapshot(await play(ours, seeded(seed)));
    assert.deepEqual({ seed, outcome: got }, { seed, outcome: wanted });
    outcomes.push(wanted);
  }
  return outcomes;
}
