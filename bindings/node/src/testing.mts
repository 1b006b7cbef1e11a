// The ES module face of testing.ts, so that `import` and `require` share one copy of the SDK.
export type * from "./testing.js";
export {
  assertConformance,
  checkConformance,
  createTestRuntime,
  directFacts,
  groupFacts,
  recordingDelivery,
  scriptedAgent,
  textAdapter,
} from "./testing.js";
