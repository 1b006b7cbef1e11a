# The messages of a turn, as far as its dispatch.
$schema: https://json-schema.org/draft/2020-12/schema
$defs:
  AdapterMessage:
    description: What needs no resolved turn.
    oneOf:
      - $ref: "#/$defs/Log"
      - $ref: "#/$defs/Ingest"
      - $ref: "#/$defs/Classify"
      - $ref: "#/$defs/Preflight"
      - $ref: "#/$defs/ResolveTurn"
      - $ref: "#/$defs/OnAdmitted"
      - $ref: "#/$defs/AbortTurn"
      - $ref: "#/$defs/Finalize"

  Log:
    description: Hands on a log event.
    type: object
    properties:
      name: { const: log }
      event: { $ref: "../log.json#/$defs/StageLog" }
      error: { $ref: "operation.yaml#/$defs/ErrorRef" }
    required: [name, event]

  Ingest:
    description: Calls `ingest`. The answer is a `NormalizedTurnInput`, or nothing.
    type: object
    properties:
      name: { const: ingest }
    required: [name]

  Classify:
    description: Calls `classify`. The answer is a `ChannelEventClass`, or nothing.
    type: object
    properties:
      name: { const: classify }
    required: [name]

  Preflight:
    description: Calls `preflight`. The answer is a `PreflightAnswer`, or nothing.
    type: object
    properties:
      name: { const: preflight }
    required: [name]

  ResolveTurn:
    description: Calls `resolveTurn`, or takes the turn that the caller brought. The answer is a `Resolution`.
    type: object
    properties:
      name: { const: resolveTurn }
    required: [name]

  OnAdmitted:
    description: Calls `onAdmitted`.
    type: object
    properties:
      name: { const: onAdmitted }
      admission: { $ref: "../admission.json#/$defs/ChannelTurnAdmission" }
    required: [name, admission]

  AbortTurn:
    description: An inbox has aborted the turn.
    type: object
    properties:
      name: { const: abortTurn }
    required: [name]

  Finalize:
    description: Builds the turn's result, and calls `onFinalize`.
    type: object
    properties:
      name: { const: finalize }
      admission: { $ref: "../admission.json#/$defs/ChannelTurnAdmission" }
      dispatched: { type: boolean }
      routeSessionKey: { type: string }
      dispatchResult: { $ref: "../reply.json#/$defs/DispatchResult" }
      messageIds: { type: array, items: { type: string } }
      error: { $ref: "operation.yaml#/$defs/ErrorRef" }
    required: [name, admission, dispatched, messageIds]

  HistoryMessage:
    description: A use of the plugin's own history map.
    oneOf:
      - $ref: "#/$defs/ReadHistory"
      - $ref: "#/$defs/RemoveReadHistory"
      - $ref: "#/$defs/AppendHistory"
      - $ref: "#/$defs/EvictHistory"

  ReadHistory:
    description: Remembers which entries the key has. The answer is that list of `HistoryEntry`.
    type: object
    properties:
      name: { const: readHistory }
      key: { type: string }
    required: [name, key]

  RemoveReadHistory:
    description: Removes the entries that were read, and no later ones.
    type: object
    properties:
      name: { const: removeReadHistory }
      key: { type: string }
    required: [name, key]

  AppendHistory:
    description: Adds an entry and makes its key the most recent. The answer is a `HistorySize`.
    type: object
    properties:
      name: { const: appendHistory }
      key: { type: string }
      entry: { $ref: "../history.json#/$defs/HistoryEntry" }
    required: [name, key, entry]

  EvictHistory:
    description: Removes that many of the key's oldest entries, and of the map's oldest keys.
    type: object
    properties:
      name: { const: evictHistory }
      key: { type: string }
      excess: { $ref: "#/$defs/HistorySize" }
    required: [name, key, excess]

  TurnMessage:
    description: What a resolved turn handles.
    oneOf:
      - $ref: "#/$defs/ReadBuiltFrom"
      - $ref: "#/$defs/ReadConfig"
      - $ref: "#/$defs/AdoptContext"
      - $ref: "#/$defs/AddHistory"
      - $ref: "#/$defs/ReadQuestion"
      - $ref: "#/$defs/RecordSession"
      - $ref: "#/$defs/OnPreDispatchFailure"
      - $ref: "#/$defs/RunDispatch"
      - $ref: "#/$defs/OpenReplies"

  ReadBuiltFrom:
    description: The answer is the `BuildContextParams` that the turn's context was built from.
    type: object
    properties:
      name: { const: readBuiltFrom }
    required: [name]

  ReadConfig:
    description: The answer is the turn's `GatewayConfig`.
    type: object
    properties:
      name: { const: readConfig }
    required: [name]

  AdoptContext:
    description: Gives the turn the context that was built from its facts. The answer is a `ContextSummary`.
    type: object
    properties:
      name: { const: adoptContext }
      ctx: { $ref: "../context.json#/$defs/FinalizedMsgContext" }
    required: [name, ctx]

  AddHistory:
    description: Sets the context's `InboundHistory`.
    type: object
    properties:
      name: { const: addHistory }
      entries: { type: array, items: { $ref: "../history.json#/$defs/HistoryEntry" } }
    required: [name, entries]

  ReadQuestion:
    description: Names the session whose transcript the turn's agent reads. The answer is a `Question`.
    type: object
    properties:
      name: { const: readQuestion }
      sessionKey: { type: string }
    required: [name, sessionKey]

  RecordSession:
    description: Calls `recordInboundSession`.
    type: object
    properties:
      name: { const: recordSession }
      params: { $ref: "../session.json#/$defs/RecordSessionParams" }
    required: [name, params]

  OnPreDispatchFailure:
    description: Calls `onPreDispatchFailure`.
    type: object
    properties:
      name: { const: onPreDispatchFailure }
      error: { $ref: "operation.yaml#/$defs/ErrorRef" }
    required: [name, error]

  RunDispatch:
    description: Calls `runDispatch`. Under an inbox, the answer is a `DispatchResult`.
    type: object
    properties:
      name: { const: runDispatch }
    required: [name]

  OpenReplies:
    description: Opens a dispatch. The answer is a `DispatchSetup`.
    type: object
    properties:
      name: { const: openReplies }
    required: [name]

  AdapterHooks:
    description: Which optional hooks a turn has, so that absent ones cost no message.
    type: object
    properties:
      log: { type: boolean }
      classify: { type: boolean }
      preflight: { type: boolean }
      onAdmitted: { type: boolean }
    required: [log, classify, preflight, onAdmitted]

  PreflightAnswer:
    description: What `preflight` returned.
    type: object
    properties:
      preflight: { $ref: "../event.json#/$defs/PreflightFacts" }
      hasHistoryMap: { type: boolean }
    required: [preflight, hasHistoryMap]

  Resolution:
    description: A resolved turn.
    type: object
    properties:
      turn: { $ref: "../turn.json#/$defs/TurnParams" }
      has: { $ref: "#/$defs/TurnParts" }
      context: { $ref: "#/$defs/ContextSummary", description: "Present if the turn brought a context." }
      builtFrom: { type: integer, minimum: 0, description: "The serial number of the facts that `buildContext` made that context from." }
    required: [turn, has]

  TurnParts:
    description: Which of the values that stay in JavaScript a turn has.
    type: object
    properties:
      delivery: { type: boolean }
      runDispatch: { type: boolean }
      historyMap: { type: boolean }
      cfg: { type: boolean }
      extra: { type: boolean }
    required: [delivery, runDispatch, historyMap, cfg, extra]

  ContextSummary:
    description: All that the pipeline reads from a context.
    type: object
    properties:
      sessionKey: { type: string }
      hasHistory: { type: boolean }
    required: [hasHistory]

  Question:
    description: What a transcript needs of a turn.
    type: object
    properties:
      ctxPayload: { $ref: "../context.json#/$defs/FinalizedMsgContext" }
      storePath: { type: string }
    required: [ctxPayload]

  HistorySize:
    description: A number of one key's entries, and a number of keys.
    type: object
    properties:
      entries: { type: integer, minimum: 0 }
      keys: { type: integer, minimum: 0 }
    required: [entries, keys]
