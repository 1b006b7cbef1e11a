import core = require("turnkit/plugin-sdk/core");

export const runtime: core.PluginRuntime = core.createPluginRuntime();
