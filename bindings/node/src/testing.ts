// `turnkit/testing`. Its values are listed in schema/entry-points.json too.
// With this, the build puts all of the core into one shared file.
import "./core.js";

export type { ConformanceExpectation, ConformanceFinding, ConformanceRule } from "./generated/types.js";
export { type ScriptedAgent, type ScriptStep, scriptedAgent } from "./testing/agent.js";
export {
  assertConformance,
  type ConformanceEvent,
  type ConformanceOptions,
  type ConformancePlatform,
  checkConformance,
} from "./testing/conformance.js";
export { type RecordingDelivery, recordingDelivery } from "./testing/delivery.js";
export { directFacts, groupFacts, textAdapter } from "./testing/facts.js";
export { type EditablePlatform, editablePlatform } from "./testing/platform.js";
export { createTestRuntime } from "./testing/runtime.js";
