// The declarations of the ES module that scripts/bundle.mjs writes.
export * from "./testing.js";
