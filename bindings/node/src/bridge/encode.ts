// Copies the fields that the schema declares out of a plugin's live objects, as JSON text.
// Nothing else is read, so those objects may be cyclic and hold anything.
import { TurnkitError } from "../error.js";
import { type Shape, shapes } from "../generated/shapes.js";

/** Gives a value as JSON, or `undefined` if it counts as absent. */
export type Writer = (value: unknown, parent?: unknown) => string | undefined;

/** Gives a value as JSON. `root` is its name in errors. */
export type Encoder = (value: unknown, root?: string) => string;

interface Options {
  /** A value of the wrong type counts as absent, and is no error. */
  lenient?: boolean;
  /** With `lenient`, a field that holds such a value is written as `null`, so that the kernel knows of it. */
  misfitsAsNull?: boolean;
  /** A number in place of a string is written as one. Platforms and YAML both give ids as numbers. */
  numbersAsText?: boolean;
  /** Writers that replace the schema's, by `Type.field`. */
  fields?: Readonly<Record<string, Writer>>;
}

const MAX_LIST_ITEMS = 100_000;
/** Far past any limit of the kernel's, and well short of the longest string that V8 can make. */
const MAX_JSON_LENGTH = 2 ** 27;

/** Up to this length, a loop is done before a regular expression has started. */
const SHORT_TEXT = 24;

// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON must escape exactly these
const NEEDS_ESCAPES = /["\\\u0000-\u001f]/;

/** A bad value, which collects its path as it is thrown upwards. */
class Misfit {
  path = "";
  constructor(
    readonly problem: string,
    readonly code: "invalid-input" | "limit-exceeded" = "invalid-input",
  ) {}
}

function under(step: string, error: unknown): unknown {
  if (error instanceof Misfit) error.path = step + error.path;
  return error;
}

function bounded(json: string): string {
  if (json.length > MAX_JSON_LENGTH) throw new Misfit("is past the limit of 128 MiB", "limit-exceeded");
  return json;
}

/** Node has had this method since version 20. */
export function wellFormed(text: string): string {
  return (text as string & { toWellFormed(): string }).toWellFormed();
}

function needsEscapes(text: string): boolean {
  if (text.length > SHORT_TEXT) return NEEDS_ESCAPES.test(bounded(text));
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (unit < 0x20 || unit === 0x22 || unit === 0x5c) return true;
  }
  return false;
}

export function quote(text: string): string {
  // An unescaped lone surrogate becomes U+FFFD on its way into Rust; an escaped one would be refused.
  return needsEscapes(text) ? JSON.stringify(wellFormed(text)) : `"${text}"`;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The writer of a field that the kernel does not need. */
export const skip: Writer = () => undefined;

/** Names the type only: the value may be message text. */
function mismatch(expected: string, value: unknown, options: Options): undefined {
  if (options.lenient || value == null) return undefined;
  throw new Misfit(`expected ${expected}, got ${Array.isArray(value) ? "array" : typeof value}`);
}

function scalarWriter(types: readonly string[], options: Options): Writer {
  const [strings, numbers, booleans] = ["string", "number", "boolean"].map((it) => types.includes(it));
  return (value) => {
    if (typeof value === "string" && strings) return quote(value);
    if (typeof value === "boolean" && booleans) return value ? "true" : "false";
    if (typeof value === "number" && numbers) return Number.isFinite(value) ? `${value}` : undefined;
    if (options.numbersAsText && strings && (typeof value === "number" || typeof value === "bigint"))
      return `"${value}"`;
    return mismatch(types.join(" or "), value, options);
  };
}

function listWriter(items: Shape, options: Options): Writer {
  if (items.kind === "any") return skip;
  const write = compile(items, "", options);
  // Lists of strings run parallel to one another, so a bad item keeps its position.
  const standIn = items.kind === "scalar" && takesStrings(items) ? '""' : undefined;
  return (value) => {
    if (!Array.isArray(value)) return mismatch("array", value, options);
    const length = value.length;
    if (length > MAX_LIST_ITEMS) throw new Misfit("is past the limit of 100,000 items", "limit-exceeded");
    let json = "";
    for (let index = 0; index < length; index++) {
      try {
        const item = write(value[index]) ?? (options.lenient ? standIn : undefined);
        if (item !== undefined) json = bounded(json === "" ? item : `${json},${item}`);
        else if (!options.lenient) throw new Misfit("is missing");
      } catch (error) {
        throw under(`[${index}]`, error);
      }
    }
    return `[${json}]`;
  };
}

/** How the text so far ends. A string's closing quote comes with the next label, which halves the joins. */
const [EMPTY, AFTER_VALUE, IN_STRING] = [0, 1, 2];
const SEPARATORS = ["{", ",", '",'];
const ENDINGS = ["{}", "}", '"}'];

interface Field {
  readonly key: string;
  /** What comes before the value, for each way that the text may end. */
  readonly labels: readonly string[];
  /** The same with an opening quote, if `write` would only quote a string. */
  readonly stringLabels: readonly string[] | undefined;
  readonly write: Writer;
  /** It may have something to say of an absent value too. */
  readonly isCustom: boolean;
}

function writeFields(value: Record<string, unknown>, fields: readonly Field[]): string {
  let json = "";
  let end = EMPTY;
  let index = 0;
  try {
    for (; index < fields.length; index++) {
      const field = fields[index] as Field;
      const given = value[field.key];
      if (given == null && !field.isCustom) continue;
      if (typeof given === "string" && field.stringLabels && !needsEscapes(given)) {
        json = json + field.stringLabels[end] + given;
        end = IN_STRING;
        continue;
      }
      const item = field.write(given, value);
      if (item === undefined) continue;
      json = json + field.labels[end] + item;
      end = AFTER_VALUE;
    }
  } catch (error) {
    throw under(`.${fields[index]?.key}`, error);
  }
  return bounded(json + ENDINGS[end]);
}

function field(key: string, write: Writer, isCustom = false, isString = false): Field {
  // Joined, because V8 keeps a concatenation as a tree and would walk that on every use.
  const labels = (colon: string): string[] => SEPARATORS.map((before) => [before, quote(key), colon].join(""));
  return { key, labels: labels(":"), stringLabels: isString ? labels(':"') : undefined, write, isCustom };
}

function orNull(write: Writer): Writer {
  return write === skip ? skip : (value) => write(value) ?? "null";
}

function takesStrings(shape: Shape): boolean {
  if (shape.kind === "ref") return takesStrings(shapes[shape.name as keyof typeof shapes]);
  return shape.kind === "scalar" && shape.types.includes("string");
}

function compile(shape: Shape, name: string, options: Options): Writer {
  switch (shape.kind) {
    case "any":
      return skip;
    case "scalar":
      return scalarWriter(shape.types, options);
    case "list":
      return listWriter(shape.items, options);
    case "ref":
      return compile(shapes[shape.name as keyof typeof shapes], shape.name, options);
    case "map": {
      const write = compile(shape.values, "", options);
      return (value) =>
        isRecord(value)
          ? writeFields(
              value,
              Object.keys(value).map((key) => field(key, write)),
            )
          : mismatch("object", value, options);
    }
    case "object": {
      const fields = Object.entries(shape.fields)
        .map(([key, it]) => {
          const custom = options.fields?.[`${name}.${key}`];
          if (custom) return field(key, custom, true);
          const write = compile(it, "", options);
          return field(key, options.misfitsAsNull ? orNull(write) : write, false, takesStrings(it));
        })
        .filter(({ write }) => write !== skip);
      return (value) => (isRecord(value) ? writeFields(value, fields) : mismatch("object", value, options));
    }
  }
}

/** A writer for one of the schema's types, or for a shape. It is compiled on first use. */
export function writer(type: keyof typeof shapes | Shape, options: Options = {}): Writer {
  let write: Writer | undefined;
  return (value) => {
    write ??= compile(typeof type === "string" ? { kind: "ref", name: type } : type, "", options);
    return write(value);
  };
}

/** As `writer`, for a whole value. An absent one is written as an object without fields. */
export function encoder(type: keyof typeof shapes | Shape, options: Options = {}): Encoder {
  const write = writer(type, options);
  return (value, root = "") => {
    try {
      return write(value) ?? "{}";
    } catch (error) {
      if (!(error instanceof Misfit)) throw error;
      const path = (root + error.path).replace(/^\./, "") || "argument";
      throw new TurnkitError(error.code, `${path}: ${error.problem}`);
    }
  };
}
