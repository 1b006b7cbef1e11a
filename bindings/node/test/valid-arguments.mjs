// The parts that valid arguments of the entry points are made of. Each call gives a fresh one, to be changed.
export const hook = () => {};
export const signal = () => new AbortController().signal;
/** `fields`, whose getters are not called, on an object that inherits `base`. */
export const overlay = (base, fields) => Object.create(base, Object.getOwnPropertyDescriptors(fields));
export const payload = () => ({ text: "a b", mediaUrls: ["/a"], channelData: { a: 1 }, presentation: { blocks: [1] } });
export const ctx = () => ({
  Body: "b",
  From: "irc:group:1",
  ChatType: "group",
  MediaPaths: ["/a"],
  InboundHistory: [{}],
});
export const facts = () => ({ sender: { id: "a" }, conversation: { kind: "direct", id: "a" } });
export const turn = () => ({ facts: facts(), delivery: { deliver: hook } });
export const adapter = () => ({ ingest: () => ({ id: "m1", rawText: "hi" }), resolveTurn: turn });
export const cfg = () => ({ bindings: [{ agentId: "a", match: { channel: "irc", roles: ["r"] } }], session: {} });
export const built = () => ({ channel: "irc", routeSessionKey: "k", ctxPayload: ctx() });
export const summary = (result) => [result.admission.kind, result.dispatched, result.routeSessionKey];

/** An entry point that is one call. `show` makes plain data of its result. */
export const of = (call, valid, show = (it) => it) => ({ valid, call: async (it) => show(await call(it)) });
