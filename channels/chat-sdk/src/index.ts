export { type AdapterChannelOptions, chatChannel } from "./generic.js";
export type { ChatAdapter, ChatAttachment, ChatChannel, ChatChannelOptions } from "./types.js";
