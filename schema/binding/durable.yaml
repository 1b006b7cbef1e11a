# The messages of an inbox and of a sender.
$schema: https://json-schema.org/draft/2020-12/schema
$defs:
  AcceptMessage:
    description: What `accept` handles.
    oneOf:
      - $ref: "#/$defs/KeepRaw"
      - $ref: "#/$defs/WriteRaw"

  KeepRaw:
    description: A large event has to wait for room, and the kernel gives up its JSON.
    type: object
    properties:
      name: { const: keepRaw }
    required: [name]

  WriteRaw:
    description: The answer is that JSON again.
    type: object
    properties:
      name: { const: writeRaw }
    required: [name]

  Claim:
    description: An event whose turn JavaScript is to start.
    type: object
    properties:
      id: { type: integer, minimum: 0 }
      key: { type: string }
      attempt: { type: integer, minimum: 0 }
      body: { type: string, description: "The JSON of `raw`." }
      isJoined: { type: boolean, description: "The body is a list of events, for `debounce.merge`." }
    required: [id, key, attempt, body, isJoined]

  SenderRequest:
    description: What the outbox asks of a sender. The answer is a `SenderAnswer`.
    oneOf:
      - $ref: "#/$defs/SendPiece"
      - $ref: "#/$defs/ReconcileSend"
      - $ref: "#/$defs/EditMessage"
      - $ref: "#/$defs/RemoveMessage"

  SendPiece:
    description: Calls `send`.
    type: object
    properties:
      name: { const: sendPiece }
      payload: {  }
      info: { $ref: "../durability.json#/$defs/SendInfo" }
    required: [name, payload, info]

  ReconcileSend:
    description: Calls `reconcile`.
    type: object
    properties:
      name: { const: reconcileSend }
      info: { $ref: "../durability.json#/$defs/SendInfo" }
    required: [name, info]

  EditMessage:
    description: Calls `edit`.
    type: object
    properties:
      name: { const: editMessage }
      messageId: { type: string }
      payload: {}
      info: { $ref: "../durability.json#/$defs/SendInfo" }
    required: [name, messageId, payload, info]

  RemoveMessage:
    description: Calls `remove`.
    type: object
    properties:
      name: { const: removeMessage }
      messageId: { type: string }
      info: { $ref: "../durability.json#/$defs/SendInfo" }
    required: [name, messageId, info]

  SenderAnswer:
    description: What a sender did.
    oneOf:
      - $ref: "#/$defs/WasSent"
      - $ref: "#/$defs/NotSent"
      - $ref: "#/$defs/CannotTell"
      - $ref: "#/$defs/Threw"

  WasSent:
    description: The message is out.
    type: object
    properties:
      name: { const: wasSent }
      receipt: { description: "What the plugin gave for a receipt, which may be none." }
    required: [name, receipt]

  NotSent:
    description: The message certainly did not arrive.
    type: object
    properties:
      name: { const: notSent }
    required: [name]

  CannotTell:
    description: Nobody knows whether it arrived.
    type: object
    properties:
      name: { const: cannotTell }
    required: [name]

  Threw:
    description: The hook threw.
    type: object
    properties:
      name: { const: threw }
      thrown: { $ref: "operation.yaml#/$defs/ThrownValue" }
    required: [name, thrown]
