// Hands the kernel's problems to the host.
import { AsyncResource } from "node:async_hooks";
import { fromStoredKey } from "./durable/keys.js";
import type { ProblemReport } from "./generated/protocol.js";
import type { Problem } from "./generated/types.js";

/** The host's `onProblem`. */
export type OnProblem = (problem: Problem) => unknown;

/**
 * Gives what takes the JSON of a `ProblemReport`. The addon holds on to that, so it
 * must not hold the runtime.
 */
export function problemListener(onProblem: OnProblem | undefined): (json: string) => void {
  const tell = onProblem && AsyncResource.bind(async (problem: Problem) => onProblem(problem));
  return (json) => {
    const { problem, line }: ProblemReport = JSON.parse(json);
    if (problem.key != null) problem.key = fromStoredKey(problem.key);
    const warn = (): void => process.emitWarning(line, { type: "TurnkitWarning", code: problem.kind });
    // A callback that fails must neither end the process nor hide the problem.
    if (tell) tell(problem).catch(warn);
    else warn();
  };
}
