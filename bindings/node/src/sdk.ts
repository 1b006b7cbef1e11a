// The root of the one file that the package runs from. An import path's modules load on its first use.
export const core = (): unknown => require("./core.js");
export const testing = (): unknown => require("./testing.js");
export const openclaw = (): unknown => require("./openclaw.js");
