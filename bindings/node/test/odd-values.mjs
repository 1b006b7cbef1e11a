// Values that no plugin should pass, and the means to put them anywhere in a valid argument.

export const BOOM = new Error("boom");
const boom = () => {
  throw BOOM;
};
const revoked = Proxy.revocable({}, {});
revoked.revoke();
const loop = [];
loop.push(loop);
const thenable = (then) => ({ then });

/** Stands for a getter, where the other odd values are data. */
class Getter {
  constructor(make) {
    this.make = make;
  }
  #brand;
  static is = (value) => typeof value === "object" && value !== null && #brand in value;
}

const changing = (valid) => {
  let reads = 0;
  return () => (reads++ === 0 ? valid : [7, undefined, "text"][reads % 3]);
};

export const ODD = [
  ...[undefined, null, true, -1, 1.5, 1e300, Number.NaN, 1n, "", "\ud800\0", Symbol("s")],
  ...[{}, loop, Object.create(null), new String("boxed"), new Uint8Array(2), new Array(2)],
  ...[revoked.proxy, new Proxy({}, { get: boom, ownKeys: boom }), new Proxy([], { get: () => "7" })],
  ...[boom, () => Promise.reject(BOOM), () => thenable((_, reject) => reject(BOOM)), () => thenable(boom)],
  ...[() => revoked.proxy, () => thenable((resolve) => [1, 2].forEach(resolve))],
  ...[new Getter(() => boom), new Getter(changing)],
];

const isPlain = (value) => Array.isArray(value) || value?.constructor === Object;

/** The path of a value, and of everything in it. Inner ones come first. */
export function* places(value, path = []) {
  if (isPlain(value)) for (const key of Object.keys(value)) yield* places(value[key], [...path, key]);
  yield path;
}

/** Changes `value` in place, or for an empty path stands in for it. */
export function replace(value, path, odd) {
  if (path.length === 0) return odd;
  const [holder, key] = [path.slice(0, -1).reduce((outer, key) => outer[key], value), path.at(-1)];
  const held = Getter.is(odd) ? { get: odd.make(holder[key]) } : { value: odd, writable: true };
  Object.defineProperty(holder, key, { ...held, enumerable: true, configurable: true });
  return value;
}

/** Makes each read of anything in `value` call `effect` first. */
export function onEveryRead(value, effect) {
  const getter = new Getter((valid) => () => {
    effect();
    return valid;
  });
  for (const path of [...places(value)].slice(0, -1)) replace(value, path, getter);
  return value;
}

/** Gives seeded random integers below a bound. */
export function seeded(seed) {
  let state = seed;
  return (bound) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
}
