//! The turn kernel of a chat-agent gateway: from a channel's message to the agent's delivered reply.
