# The messages of a dispatch.
$schema: https://json-schema.org/draft/2020-12/schema
$defs:
  ReplyMessage:
    description: What a dispatch handles.
    oneOf:
      - $ref: "#/$defs/RunAgent"
      - $ref: "#/$defs/MakeRoom"
      - $ref: "#/$defs/NextReply"
      - $ref: "#/$defs/AwaitPartial"
      - $ref: "#/$defs/ReadRemembered"
      - $ref: "#/$defs/ReadPrefixContext"
      - $ref: "#/$defs/AwaitReplyStart"
      - $ref: "#/$defs/StartTyping"
      - $ref: "#/$defs/StopTyping"
      - $ref: "#/$defs/TransformReplyPayload"
      - $ref: "#/$defs/BeforeDeliver"
      - $ref: "#/$defs/PreparePayload"
      - $ref: "#/$defs/OnSkip"
      - $ref: "#/$defs/OnHeartbeatStrip"
      - $ref: "#/$defs/Deliver"
      - $ref: "#/$defs/EditDraft"
      - $ref: "#/$defs/RemoveDraft"
      - $ref: "#/$defs/AskDurable"
      - $ref: "#/$defs/NoteStored"
      - $ref: "#/$defs/OnDelivered"
      - $ref: "#/$defs/OnError"

  RunAgent:
    description: Runs the agent. The answer is a list of `HeldReply`, its finals.
    type: object
    properties:
      name: { const: runAgent }
      prefix: { type: string, description: "The response prefix, with its placeholders." }
      prefixContext: { $ref: "../reply.json#/$defs/ResponsePrefixContext" }
      muted: { type: boolean }
    required: [name, prefixContext, muted]

  MakeRoom:
    description: Lets the agent hand over that many more replies without waiting.
    type: object
    properties:
      name: { const: makeRoom }
      count: { type: integer, minimum: 0 }
    required: [name, count]

  NextReply:
    description: The answer is a `QueuedReply`, or nothing once the agent has ended and none is left.
    type: object
    properties:
      name: { const: nextReply }
    required: [name]

  AwaitPartial:
    description: The answer is a `PartialAnswer`, once there is one with a higher version.
    type: object
    properties:
      name: { const: awaitPartial }
      newerThan: { type: integer, minimum: 0 }
    required: [name, newerThan]

  PartialAnswer:
    description: The agent's answer so far.
    type: object
    properties:
      version: { type: integer, minimum: 0 }
      text: { type: string }
      repliesBefore: { type: integer, minimum: 0, description: "How many replies the agent had sent before it." }
    required: [version, text, repliesBefore]

  ReadRemembered:
    description: The answer is what the agent last gave to `remember`, or nothing.
    type: object
    properties:
      name: { const: readRemembered }
    required: [name]

  ReadPrefixContext:
    description: The answer is the `ResponsePrefixContext` as it is now.
    type: object
    properties:
      name: { const: readPrefixContext }
    required: [name]

  AwaitReplyStart:
    description: Is answered when the agent begins to answer.
    type: object
    properties:
      name: { const: awaitReplyStart }
    required: [name]

  StartTyping:
    description: Starts or refreshes the typing indicator.
    type: object
    properties:
      name: { const: startTyping }
    required: [name]

  StopTyping:
    description: Stops the typing indicator.
    type: object
    properties:
      name: { const: stopTyping }
    required: [name]

  TransformReplyPayload:
    description: Calls `transformReplyPayload`. The answer is a `HeldReply`, or nothing to cancel the reply.
    type: object
    properties:
      name: { const: transformReplyPayload }
      reply: { $ref: "#/$defs/ReplyRef" }
      info: { $ref: "../delivery.json#/$defs/ChannelDeliveryInfo" }
    required: [name, reply, info]

  BeforeDeliver:
    description: Calls `beforeDeliver`. The answer is a `HeldReply`, or nothing to cancel the reply.
    type: object
    properties:
      name: { const: beforeDeliver }
      reply: { $ref: "#/$defs/ReplyRef" }
      info: { $ref: "../delivery.json#/$defs/ChannelDeliveryInfo" }
    required: [name, reply, info]

  PreparePayload:
    description: Calls `preparePayload`. The answer is a `HeldReply`, or nothing to cancel the reply.
    type: object
    properties:
      name: { const: preparePayload }
      reply: { $ref: "#/$defs/ReplyRef" }
      info: { $ref: "../delivery.json#/$defs/ChannelDeliveryInfo" }
    required: [name, reply, info]

  OnSkip:
    description: Calls `onSkip`.
    type: object
    properties:
      name: { const: onSkip }
      reply: { $ref: "#/$defs/ReplyRef" }
      kind: { $ref: "../reply.json#/$defs/ReplyKind" }
      reason: { $ref: "../reply.json#/$defs/SkipReason" }
    required: [name, reply, kind, reason]

  OnHeartbeatStrip:
    description: Calls `onHeartbeatStrip`.
    type: object
    properties:
      name: { const: onHeartbeatStrip }
    required: [name]

  Deliver:
    description: Calls `deliver`. The answer is a `ChannelDeliveryResult`, or nothing.
    type: object
    properties:
      name: { const: deliver }
      reply: { $ref: "#/$defs/ReplyRef" }
      info: { $ref: "../delivery.json#/$defs/ChannelDeliveryInfo" }
    required: [name, reply, info]

  EditDraft:
    description: Calls the delivery's `edit`.
    type: object
    properties:
      name: { const: editDraft }
      messageId: { type: string }
      reply: { $ref: "#/$defs/ReplyRef" }
      info: { $ref: "../delivery.json#/$defs/ChannelDeliveryInfo" }
    required: [name, messageId, reply, info]

  RemoveDraft:
    description: Calls the delivery's `remove`.
    type: object
    properties:
      name: { const: removeDraft }
      messageId: { type: string }
      info: { $ref: "../delivery.json#/$defs/ChannelDeliveryInfo" }
    required: [name, messageId, info]

  AskDurable:
    description: Asks the delivery's `durable`. The answer is a `DurableAnswer`, or nothing.
    type: object
    properties:
      name: { const: askDurable }
      reply: { $ref: "#/$defs/ReplyRef" }
      info: { $ref: "../delivery.json#/$defs/ChannelDeliveryInfo" }
    required: [name, reply, info]

  NoteStored:
    description: Tells of a piece that went out through the outbox, or in the place of a draft.
    type: object
    properties:
      name: { const: noteStored }
      reply: { $ref: "#/$defs/ReplyRef" }
      info: { $ref: "../delivery.json#/$defs/ChannelDeliveryInfo" }
      result: { $ref: "../delivery.json#/$defs/ChannelDeliveryResult" }
    required: [name, reply, info, result]

  OnDelivered:
    description: Calls `onDelivered` for the delivery that has just ended.
    type: object
    properties:
      name: { const: onDelivered }
    required: [name]

  OnError:
    description: Calls `onError`.
    type: object
    properties:
      name: { const: onError }
      error: { $ref: "operation.yaml#/$defs/ErrorRef" }
      info: { $ref: "../delivery.json#/$defs/ChannelDeliveryInfo" }
    required: [name, error, info]

  DispatchSetup:
    description: The data of a dispatch. It nests as a turn does, so that an error has the path that the plugin knows.
    type: object
    properties:
      hooks: { $ref: "#/$defs/ReplyHooks" }
      chatType: { type: string }
      dispatcherOptions: { $ref: "../reply.json#/$defs/DispatcherOptions" }
      replyOptions: { $ref: "../reply.json#/$defs/ReplyOptions" }
      delivery: { $ref: "#/$defs/DeliverySetup" }
      replyPipeline: { $ref: "#/$defs/PipelineSetup" }
      configuredPrefix: { type: boolean }
      ownDispatcher: { type: boolean }
    required: [hooks, dispatcherOptions, replyOptions, delivery, replyPipeline, configuredPrefix, ownDispatcher]

  DeliverySetup:
    description: The data of a turn's `delivery`.
    type: object
    properties:
      chunk: { $ref: "../delivery.json#/$defs/ChunkOptions" }
      stream: { $ref: "../delivery.json#/$defs/StreamOptions" }

  PipelineSetup:
    description: The data of a turn's `replyPipeline`.
    type: object
    properties:
      typing: { $ref: "../reply.json#/$defs/TypingOptions" }

  ReplyHooks:
    description: Which optional hooks a dispatch has, so that absent ones cost no message.
    type: object
    properties:
      agent: { type: boolean }
      transformReplyPayload: { type: boolean }
      beforeDeliver: { type: boolean }
      preparePayload: { type: boolean }
      durable: { type: boolean }
      onDelivered: { type: boolean }
      edit: { type: boolean }
      remove: { type: boolean }
    required: [agent, transformReplyPayload, beforeDeliver, preparePayload, durable, onDelivered, edit, remove]

  HeldReply:
    description: A payload that JavaScript keeps, and a copy of its data.
    type: object
    properties:
      handle: { type: integer, minimum: 0 }
      reply: { $ref: "../reply.json#/$defs/ReplyPayload" }
      otherKeys: { type: string, description: "Under streaming, all but its text, to compare it with a draft." }
    required: [handle, reply]

  QueuedReply:
    description: As `HeldReply`, for one that the agent sent before it ended.
    type: object
    properties:
      kind: { $ref: "../reply.json#/$defs/ReplyKind" }
      handle: { type: integer, minimum: 0 }
      reply: { $ref: "../reply.json#/$defs/ReplyPayload" }
    required: [kind, handle, reply]

  ReplyRef:
    description: A payload that JavaScript keeps, and what the kernel made of it.
    type: object
    properties:
      handle: { type: integer, minimum: 0 }
      text: { type: string }
      textOnly: { type: boolean, description: "The content keys were removed." }
    required: [handle, textOnly]

  DurableAnswer:
    description: A piece that is to be stored.
    type: object
    properties:
      durable: { $ref: "../durability.json#/$defs/DurableOptions" }
      payload: { description: "The whole payload, as the sender will get it." }
      ctx: { $ref: "../context.json#/$defs/FinalizedMsgContext", description: "Only where replies go." }
    required: [durable, payload, ctx]
