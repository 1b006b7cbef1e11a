import { encoder } from "./bridge/encode.js";
import { callNative, type Kernel } from "./bridge/native.js";
import { Operation } from "./bridge/operation.js";
import { toStoredKey } from "./durable/keys.js";
import { invalid } from "./error.js";
import type { OpenStateParams, SetStateOptions } from "./generated/types.js";
import { toJson } from "./json.js";

/** The values of one account, such as a sync cursor. Every replica sees the same ones. */
export interface PluginState {
  /** Reads a value, unless there is none or it has expired. Nothing checks that it is a `T`. */
  get<T = unknown>(key: string): Promise<T | undefined>;
  /**
   * Stores a value as JSON, and resolves once it is committed. A key holds up to 1,024 bytes, and a
   * value up to 1 MiB and 100 levels of nesting.
   */
  set(key: string, value: unknown, options?: SetStateOptions): Promise<void>;
  /** Erases a value, if there is one, and resolves once that is committed. */
  delete(key: string): Promise<void>;
}

interface StateKernel extends Kernel {
  checkState(owner: string): void;
  startStateGet(owner: string, key: string): number;
  startStateSet(owner: string, key: string, json: string, options: string): number;
  startStateDelete(owner: string, key: string): number;
}

const encodeOwner = encoder("OpenStateParams");
const encodeOptions = encoder("SetStateOptions");

function storedKey(key: unknown): string {
  if (typeof key !== "string") throw invalid("key", "expected string");
  return toStoredKey(key);
}

export function openState(runtime: Kernel, params: OpenStateParams): PluginState {
  const [kernel, owner] = [runtime as StateKernel, encodeOwner(params)];
  callNative(() => kernel.checkState(owner));
  return {
    async get(key) {
      const name = storedKey(key);
      const json = await new Operation<string | null>().run(() => kernel.startStateGet(owner, name));
      return json == null ? undefined : JSON.parse(json);
    },
    async set(key, value, options) {
      const name = storedKey(key);
      if (["undefined", "function", "symbol"].includes(typeof value)) {
        throw invalid("value", `expected JSON, got ${typeof value}`);
      }
      const [json, settings] = [toJson("value", value), encodeOptions(options)];
      await new Operation().run(() => kernel.startStateSet(owner, name, json, settings));
    },
    async delete(key) {
      const name = storedKey(key);
      await new Operation().run(() => kernel.startStateDelete(owner, name));
    },
  };
}
