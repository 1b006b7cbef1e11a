// Reads routing and the response prefix out of a gateway's configuration, and nothing else.
import { encoder, writer } from "./bridge/encode.js";
import { type Shape, scalars } from "./generated/shapes.js";

const responsePrefix = scalars.string;
const accounts: Shape = { kind: "map", values: { kind: "object", fields: { responsePrefix } } };

/** Each plugin shapes its own section freely, and may keep tokens there. */
const channels: Shape = { kind: "map", values: { kind: "object", fields: { responsePrefix, accounts } } };

export const encodeConfig = encoder("GatewayConfig", {
  lenient: true,
  fields: {
    "GatewayConfig.channels": writer(channels, { lenient: true }),
    // Strict, because a binding that lost a condition would match more than it should.
    "AgentBinding.match": writer("BindingMatch", { numbersAsText: true }),
  },
});
