# The private protocol between the addon and its TypeScript loop: see "The Node binding" in docs/architecture.md.
$schema: https://json-schema.org/draft/2020-12/schema
$defs:
  LoopMessage:
    description: What the loop handles itself, for every operation.
    oneOf:
      - $ref: "#/$defs/Resolve"
      - $ref: "#/$defs/Reject"
      - $ref: "#/$defs/Park"
      - $ref: "#/$defs/Sleep"
      - $ref: "#/$defs/Cancel"

  Resolve:
    description: The operation has ended well. Its value, if it has one, follows the message in its frame.
    type: object
    properties:
      name: { const: resolve }
    required: [name]

  Reject:
    description: The operation has failed.
    type: object
    properties:
      name: { const: reject }
      error: { $ref: "#/$defs/ErrorRef" }
    required: [name, error]

  Park:
    description: The operation waits for something other than a hook, and the addon will wake it.
    type: object
    properties:
      name: { const: park }
    required: [name]

  Sleep:
    description: Sets a timer, and is answered when that fires.
    type: object
    properties:
      name: { const: sleep }
      ms: { type: integer, minimum: 0 }
    required: [name, ms]

  Cancel:
    description: The kernel no longer waits for an answer.
    type: object
    properties:
      name: { const: cancel }
      call: { type: integer, minimum: 0 }
    required: [name, call]

  ErrorRef:
    description: An error, as JavaScript needs it.
    anyOf:
      - $ref: "#/$defs/ThrownRef"
      - $ref: "#/$defs/KernelError"

  ThrownRef:
    description: A value that a hook threw.
    type: object
    properties:
      thrown: { type: integer, minimum: 0, description: "Its handle." }
    required: [thrown]

  KernelError:
    description: An error that the kernel made.
    type: object
    properties:
      code: { $ref: "../error.json#/$defs/ErrorCode" }
      message: { type: string }
    required: [code, message]

  ThrownValue:
    description: What the kernel needs to know of a value that a hook threw.
    type: object
    properties:
      message: { type: string }
      retryLater: { $ref: "../durability.json#/$defs/RetryLaterOptions", description: "Present for a `RetryLater`." }
      sendError: { $ref: "../durability.json#/$defs/SendErrorOptions", description: "Present for a `SendError`." }
    required: [message]

  ProblemReport:
    description: A problem, on its way to the host.
    type: object
    properties:
      problem: { $ref: "../health.json#/$defs/Problem" }
      line: { type: string, description: "The same, for a log." }
    required: [problem, line]

  Constants:
    description: The kernel's constants that JavaScript needs.
    type: object
    properties:
      contentKeys: { type: array, items: { type: string }, description: "The payload keys that only the last piece of a reply has." }
      questionKeys: { type: array, items: { type: string }, description: "The keys of a context that its transcript keeps." }
      recordedKeys: { type: array, items: { type: string }, description: "The context keys that recording a session reads." }
      maxTextBytes: { type: integer, minimum: 0 }
      defaultEventClass: { $ref: "../event.json#/$defs/ChannelEventClass" }
    required: [contentKeys, questionKeys, recordedKeys, maxTextBytes, defaultEventClass]

  ContextChanges:
    description: What finalizing does to a context.
    type: object
    properties:
      set: { type: object }
      remove: { type: array, items: { type: string } }
    required: [set, remove]
