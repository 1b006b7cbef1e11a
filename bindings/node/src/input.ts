// TypeScript gives an `interface` no implicit index signature, so it would refuse one wherever any key is allowed.
// What a program hands in has these wider types. What it gets back keeps the signature, so that it can read any key.
import type { ReplyPayload } from "./generated/types.js";

/** Any object but a list or a promise. */
type PlainObject = { valueOf(): object; then?: never; [Symbol.iterator]?: never };

/** The named fields of `T`, without its index signature. */
type Named<T> = { [K in keyof T as string extends K ? never : K]: Open<T[K]> };

/** `T`, or an interface that fits its named fields. */
type Open<T> = T extends (infer Item)[]
  ? Open<Item>[]
  : [string, unknown] extends [keyof T, T[keyof T]]
    ? T | (Named<T> & PlainObject)
    : T;

/** The fields that hold a program's own keys beside turnkit's. */
type OpenField = "cfg" | "ctx" | "ctxPayload" | "extra" | "extraContext" | "replyOptions";

/** `T` as turnkit takes it: its `cfg`, `extra`, context and `replyOptions` may be of an `interface` type. */
export type Input<T> = {
  [K in keyof T]: K extends OpenField ? Open<T[K]> : K extends "facts" ? Input<T[K]> : T[K];
};

/** A reply as turnkit takes it: a `ReplyPayload`, or an `interface` that shares a field with it. */
export type ReplyInput = ReplyPayload | Named<ReplyPayload>;
