// The declarations of the ES module that scripts/compile.mjs writes.
export * from "./openclaw.js";
