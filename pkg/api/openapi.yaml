openapi: 3.0.3
info:
  title: Bursar
  version: "1"
  description: |
    An LLM agent server that cannot overspend. Any replica can answer any request.

    An ID is printable UTF-8 of at most 200 bytes, percent-encoded in a path or a query. Dollars are JSON
    numbers, written exactly. A request body with an unknown field is refused. Later versions may add
    fields and events to replies.

    A key has the role `chat`, `app` or `admin`, each of which may do all that the one before may.
    An operation's `x-role` is the least that it needs. A server with no keys takes everyone for `app`.
servers:
  - url: http://127.0.0.1:8080
security:
  - bearer: []
  - apiKey: []
tags:
  - {name: chat, description: Turns and their streams}
  - {name: sessions, description: Stored conversations}
  - {name: memory, description: "Working memory, facts and episodes"}
  - {name: budget, description: Limits and spend}
  - {name: admin, description: "Keys, overrides, adjustments and the audit log"}
  - {name: openai, description: "OpenAI's protocol, for clients that people already have"}
  - {name: server, description: What needs no key}

paths:
  /api/chat:
    parameters:
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    post:
      operationId: chat
      tags: [chat]
      x-role: chat
      summary: Take one turn
      description: |
        A hard limit is no error: the status is 200, the mode is `degraded`, and a violation says which limit.
        Hanging up does not stop the turn. Cancelling does.
      parameters:
        - $ref: "#/components/parameters/Session"
        - $ref: "#/components/parameters/Plan"
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/LastEventID"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/ChatRequest"}}
      responses:
        "200":
          description: "The finished turn, or its events"
          content:
            application/json: {schema: {$ref: "#/components/schemas/ChatResponse"}}
            text/event-stream: {schema: {$ref: "#/components/schemas/EventStream"}}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/KeyReused"}
        "429": {$ref: "#/components/responses/Busy"}
        "502": {$ref: "#/components/responses/ProviderFailed"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}

  /api/sessions:
    parameters:
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    post:
      operationId: createSession
      tags: [sessions]
      x-role: chat
      summary: Make a session with a random ID
      responses:
        "201":
          description: The new session
          content:
            application/json: {schema: {$ref: "#/components/schemas/Session"}}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listSessions
      tags: [sessions]
      x-role: chat
      summary: "List sessions, the most recently used first"
      parameters:
        - $ref: "#/components/parameters/UserFilter"
        - $ref: "#/components/parameters/Cursor"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200":
          description: One page
          content:
            application/json: {schema: {$ref: "#/components/schemas/SessionList"}}
        default: {$ref: "#/components/responses/Error"}

  /api/sessions/{sessionId}:
    parameters:
      - $ref: "#/components/parameters/SessionID"
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    get:
      operationId: getSession
      tags: [sessions]
      x-role: chat
      summary: Describe a session
      responses:
        "200":
          description: The session
          content:
            application/json: {schema: {$ref: "#/components/schemas/Session"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteSession
      tags: [sessions]
      x-role: chat
      summary: Delete a session and stop its turn. No budget is reset
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /api/sessions/{sessionId}/cancel:
    parameters:
      - $ref: "#/components/parameters/SessionID"
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    post:
      operationId: cancelTurn
      tags: [chat]
      x-role: chat
      summary: "Stop the running turn, through any replica"
      responses:
        "200":
          description: Whether a turn was running
          content:
            application/json: {schema: {$ref: "#/components/schemas/Cancelled"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /api/sessions/{sessionId}/events:
    parameters:
      - $ref: "#/components/parameters/SessionID"
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    get:
      operationId: followTurn
      tags: [chat]
      x-role: chat
      summary: "Follow a turn's stream again, through any replica"
      parameters:
        - $ref: "#/components/parameters/LastEventID"
      responses:
        "200":
          description: The events after Last-Event-ID
          content:
            text/event-stream: {schema: {$ref: "#/components/schemas/EventStream"}}
        "204":
          description: There is nothing more to send
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/EventsExpired"}
        default: {$ref: "#/components/responses/Error"}

  /api/sessions/{sessionId}/transcript:
    parameters:
      - $ref: "#/components/parameters/SessionID"
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    get:
      operationId: getTranscript
      tags: [sessions]
      x-role: chat
      summary: Read the messages. A chat key sees no tool calls
      parameters:
        - $ref: "#/components/parameters/Last"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: Messages in order
          content:
            application/json: {schema: {$ref: "#/components/schemas/Transcript"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: clearTranscript
      tags: [sessions]
      x-role: chat
      summary: Remove the messages
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /api/sessions/{sessionId}/trace:
    parameters:
      - $ref: "#/components/parameters/SessionID"
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    get:
      operationId: getTrace
      tags: [sessions]
      x-role: app
      summary: Read the tool calls
      parameters:
        - $ref: "#/components/parameters/Last"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: Tool calls in order
          content:
            application/json: {schema: {$ref: "#/components/schemas/Trace"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: clearTrace
      tags: [sessions]
      x-role: app
      summary: Remove the record of tool calls
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /api/sessions/{sessionId}/memory:
    parameters:
      - $ref: "#/components/parameters/SessionID"
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    get:
      operationId: getWorkingMemory
      tags: [memory]
      x-role: app
      summary: Read working memory
      responses:
        "200":
          description: All entries
          content:
            application/json: {schema: {$ref: "#/components/schemas/WorkingMemory"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: clearWorkingMemory
      tags: [memory]
      x-role: app
      summary: Empty working memory
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /api/sessions/{sessionId}/memory/{key}:
    parameters:
      - $ref: "#/components/parameters/SessionID"
      - $ref: "#/components/parameters/MemoryKey"
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    get:
      operationId: getEntry
      tags: [memory]
      x-role: app
      summary: Read one entry
      responses:
        "200":
          description: The entry
          content:
            application/json: {schema: {$ref: "#/components/schemas/Entry"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putEntry
      tags: [memory]
      x-role: app
      summary: "Write one entry, making the session if there is none"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Entry"}}
      responses:
        "200":
          description: The entry as stored
          content:
            application/json: {schema: {$ref: "#/components/schemas/Entry"}}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteEntry
      tags: [memory]
      x-role: app
      summary: Remove one entry
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /api/users/{userId}:
    parameters:
      - $ref: "#/components/parameters/UserID"
      - $ref: "#/components/parameters/Tenant"
    delete:
      operationId: eraseUser
      tags: [memory]
      x-role: app
      summary: Erase a user
      description: |
        Removes their sessions, facts, episodes, keys and overrides, and takes their ID out of reports and the
        audit log. Budget counters stay until they expire.
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /api/users/{userId}/facts:
    parameters:
      - $ref: "#/components/parameters/UserID"
      - $ref: "#/components/parameters/Tenant"
    get:
      operationId: getFacts
      tags: [memory]
      x-role: app
      summary: Read a user's facts
      responses:
        "200":
          description: All facts
          content:
            application/json: {schema: {$ref: "#/components/schemas/Facts"}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: clearFacts
      tags: [memory]
      x-role: app
      summary: Remove a user's facts
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /api/users/{userId}/facts/{key}:
    parameters:
      - $ref: "#/components/parameters/UserID"
      - $ref: "#/components/parameters/MemoryKey"
      - $ref: "#/components/parameters/Tenant"
    get:
      operationId: getFact
      tags: [memory]
      x-role: app
      summary: Read one fact
      responses:
        "200":
          description: The fact
          content:
            application/json: {schema: {$ref: "#/components/schemas/Fact"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putFact
      tags: [memory]
      x-role: app
      summary: Write one fact
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Fact"}}
      responses:
        "200":
          description: The fact as stored
          content:
            application/json: {schema: {$ref: "#/components/schemas/Fact"}}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteFact
      tags: [memory]
      x-role: app
      summary: Remove one fact
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /api/users/{userId}/episodes:
    parameters:
      - $ref: "#/components/parameters/UserID"
      - $ref: "#/components/parameters/Tenant"
    get:
      operationId: getEpisodes
      tags: [memory]
      x-role: app
      summary: Read the summaries of a user's past talk
      responses:
        "200":
          description: "Episodes, oldest first"
          content:
            application/json: {schema: {$ref: "#/components/schemas/Episodes"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addEpisode
      tags: [memory]
      x-role: app
      summary: Add an episode
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Episode"}}
      responses:
        "201":
          description: The episode as stored
          content:
            application/json: {schema: {$ref: "#/components/schemas/Episode"}}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: clearEpisodes
      tags: [memory]
      x-role: app
      summary: Remove a user's episodes
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /api/budget:
    parameters:
      - $ref: "#/components/parameters/Tenant"
    get:
      operationId: getReport
      tags: [budget]
      x-role: app
      summary: "Report spend, in all and by day"
      parameters:
        - name: days
          in: query
          description: Up to and including today
          schema: {type: integer, minimum: 1, maximum: 400, default: 30}
        - {name: groupBy, in: query, schema: {type: string, enum: [model, agent, user, key]}}
        - {name: format, in: query, schema: {type: string, enum: [json, csv]}}
      responses:
        "200":
          description: The report
          content:
            application/json: {schema: {$ref: "#/components/schemas/Report"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}

  /api/budget/guardrails:
    parameters:
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/UserFilter"
      - $ref: "#/components/parameters/SessionFilter"
      - $ref: "#/components/parameters/Plan"
    get:
      operationId: getGuardrails
      tags: [budget]
      x-role: chat
      summary: Show every limit and its use
      responses:
        "200":
          description: The limits that a turn in this session would meet
          content:
            application/json: {schema: {$ref: "#/components/schemas/Guardrails"}}
        default: {$ref: "#/components/responses/Error"}

  /api/budget/guardrails/{type}:
    parameters:
      - name: type
        in: path
        required: true
        description: In any letter case
        schema: {$ref: "#/components/schemas/LimitType"}
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/UserFilter"
      - $ref: "#/components/parameters/SessionFilter"
      - $ref: "#/components/parameters/Plan"
    get:
      operationId: getGuardrail
      tags: [budget]
      x-role: chat
      summary: Show one limit and its use
      parameters:
        - name: scope
          in: query
          description: "By default the tenant, or the limit's only scope"
          schema: {$ref: "#/components/schemas/Scope"}
      responses:
        "200":
          description: Its status
          content:
            application/json: {schema: {$ref: "#/components/schemas/LimitStatus"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /api/budget/refusals:
    parameters:
      - $ref: "#/components/parameters/Tenant"
    get:
      operationId: getRefusals
      tags: [budget]
      x-role: app
      summary: "List recent refusals, newest first"
      parameters:
        - $ref: "#/components/parameters/UserFilter"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: "Entries whose action is `refusal`"
          content:
            application/json: {schema: {$ref: "#/components/schemas/Audit"}}
        default: {$ref: "#/components/responses/Error"}

  /api/admin/keys:
    parameters:
      - $ref: "#/components/parameters/Tenant"
    post:
      operationId: createKey
      tags: [admin]
      x-role: admin
      summary: Make a key
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/NewKey"}}
      responses:
        "201":
          description: "The key, with its secret, which is never shown again"
          content:
            application/json: {schema: {$ref: "#/components/schemas/Key"}}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listKeys
      tags: [admin]
      x-role: admin
      summary: "List a tenant's keys, without their secrets"
      responses:
        "200":
          description: The keys
          content:
            application/json: {schema: {$ref: "#/components/schemas/KeyList"}}
        default: {$ref: "#/components/responses/Error"}

  /api/admin/keys/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
      - $ref: "#/components/parameters/Tenant"
    delete:
      operationId: revokeKey
      tags: [admin]
      x-role: admin
      summary: "Revoke a key, on all replicas within 2 seconds"
      responses:
        "204": {$ref: "#/components/responses/Done"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /api/admin/limits/{scope}/{id}:
    parameters:
      - {name: scope, in: path, required: true, schema: {type: string, enum: [tenant, user, key]}}
      - {name: id, in: path, required: true, schema: {type: string}}
      - $ref: "#/components/parameters/Tenant"
    get:
      operationId: getOverride
      tags: [admin]
      x-role: admin
      summary: Read an override
      responses:
        "200":
          description: The override
          content:
            application/json: {schema: {$ref: "#/components/schemas/Override"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putOverride
      tags: [admin]
      x-role: admin
      summary: "Override the limits of a tenant, user or key, or block it"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Override"}}
      responses:
        "200":
          description: The override as stored
          content:
            application/json: {schema: {$ref: "#/components/schemas/Override"}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteOverride
      tags: [admin]
      x-role: admin
      summary: Go back to the limits of the settings
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /api/admin/adjustments:
    parameters:
      - $ref: "#/components/parameters/Tenant"
    post:
      operationId: adjust
      tags: [admin]
      x-role: admin
      summary: Correct a counter of the current window
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Adjustment"}}
      responses:
        "200":
          description: The limit's new status
          content:
            application/json: {schema: {$ref: "#/components/schemas/LimitStatus"}}
        default: {$ref: "#/components/responses/Error"}

  /api/admin/audit:
    parameters:
      - $ref: "#/components/parameters/Tenant"
    get:
      operationId: getAudit
      tags: [admin]
      x-role: admin
      summary: "Read admin actions and refusals, newest first"
      parameters:
        - {name: action, in: query, schema: {$ref: "#/components/schemas/AuditAction"}}
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page
          content:
            application/json: {schema: {$ref: "#/components/schemas/Audit"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/chat/completions:
    parameters:
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    post:
      operationId: createChatCompletion
      tags: [openai]
      x-role: chat
      summary: "Call a model, or run an agent"
      parameters:
        - $ref: "#/components/parameters/OpenAISession"
        - $ref: "#/components/parameters/Plan"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/OpenAIChatRequest"}}
      responses:
        "200":
          description: "The answer. A stream has its cost in its last event, and not in headers"
          headers:
            X-Bursar-Cost-Usd: {$ref: "#/components/headers/Cost"}
            X-Bursar-Estimated: {$ref: "#/components/headers/Estimated"}
            X-Bursar-Remaining-Usd: {$ref: "#/components/headers/Remaining"}
            X-Bursar-Remaining-Tokens: {$ref: "#/components/headers/Remaining"}
            X-Bursar-Remaining-Calls: {$ref: "#/components/headers/Remaining"}
          content:
            application/json: {schema: {$ref: "#/components/schemas/OpenAIChatCompletion"}}
            text/event-stream: {schema: {$ref: "#/components/schemas/OpenAIChatStream"}}
        "402": {$ref: "#/components/responses/OpenAIRefusal"}
        default: {$ref: "#/components/responses/OpenAIError"}

  /v1/responses:
    parameters:
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    post:
      operationId: createResponse
      tags: [openai]
      x-role: chat
      summary: "Call a model, or run an agent, with the history in the request"
      parameters:
        - $ref: "#/components/parameters/OpenAISession"
        - $ref: "#/components/parameters/Plan"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/OpenAIResponseRequest"}}
      responses:
        "200":
          description: "The answer. A stream has its cost in its last event, and not in headers"
          headers:
            X-Bursar-Cost-Usd: {$ref: "#/components/headers/Cost"}
            X-Bursar-Estimated: {$ref: "#/components/headers/Estimated"}
            X-Bursar-Remaining-Usd: {$ref: "#/components/headers/Remaining"}
            X-Bursar-Remaining-Tokens: {$ref: "#/components/headers/Remaining"}
            X-Bursar-Remaining-Calls: {$ref: "#/components/headers/Remaining"}
          content:
            application/json: {schema: {$ref: "#/components/schemas/OpenAIResponse"}}
            text/event-stream: {schema: {$ref: "#/components/schemas/OpenAIResponseStream"}}
        "402": {$ref: "#/components/responses/OpenAIRefusal"}
        default: {$ref: "#/components/responses/OpenAIError"}

  /v1/embeddings:
    parameters:
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    post:
      operationId: createEmbeddings
      tags: [openai]
      x-role: chat
      summary: Make embeddings
      parameters:
        - $ref: "#/components/parameters/OpenAISession"
        - $ref: "#/components/parameters/Plan"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/OpenAIEmbeddingsRequest"}}
      responses:
        "200":
          description: The answer
          headers:
            X-Bursar-Cost-Usd: {$ref: "#/components/headers/Cost"}
            X-Bursar-Estimated: {$ref: "#/components/headers/Estimated"}
            X-Bursar-Remaining-Usd: {$ref: "#/components/headers/Remaining"}
            X-Bursar-Remaining-Tokens: {$ref: "#/components/headers/Remaining"}
            X-Bursar-Remaining-Calls: {$ref: "#/components/headers/Remaining"}
          content:
            application/json: {schema: {$ref: "#/components/schemas/OpenAIEmbeddings"}}
        "402": {$ref: "#/components/responses/OpenAIRefusal"}
        default: {$ref: "#/components/responses/OpenAIError"}

  /v1/models:
    parameters:
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    get:
      operationId: listModels
      tags: [openai]
      x-role: chat
      summary: List the models and agents that the key may use
      responses:
        "200":
          description: The answer
          content:
            application/json: {schema: {$ref: "#/components/schemas/OpenAIModelList"}}
        default: {$ref: "#/components/responses/OpenAIError"}

  /v1/models/{model}:
    parameters:
      - {name: model, in: path, required: true, schema: {type: string}}
      - $ref: "#/components/parameters/Tenant"
      - $ref: "#/components/parameters/User"
    get:
      operationId: getModel
      tags: [openai]
      x-role: chat
      summary: Describe one of them
      responses:
        "200":
          description: The answer
          content:
            application/json: {schema: {$ref: "#/components/schemas/OpenAIModel"}}
        default: {$ref: "#/components/responses/OpenAIError"}

  /healthz:
    get:
      operationId: alive
      tags: [server]
      security: []
      summary: "Say that the process is alive, without asking Redis"
      responses:
        "200":
          description: It is
          content:
            application/json: {schema: {$ref: "#/components/schemas/Health"}}
        default: {$ref: "#/components/responses/Error"}

  /readyz:
    get:
      operationId: ready
      tags: [server]
      security: []
      summary: Say whether the replica should get traffic
      responses:
        "200":
          description: It should
          content:
            application/json: {schema: {$ref: "#/components/schemas/Health"}}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}

  /openapi.yaml:
    get:
      operationId: getSpec
      tags: [server]
      security: []
      summary: This document
      responses:
        "200":
          description: The OpenAPI description
          content:
            application/yaml: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}

  /console:
    get:
      operationId: getConsole
      tags: [server]
      security: []
      summary: "The operator's page, which asks for a key itself"
      responses:
        "200":
          description: The page
          content:
            text/html: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    apiKey: {type: apiKey, in: header, name: X-Api-Key}

  parameters:
    Tenant:
      name: tenant
      in: query
      description: The tenant that an admin key acts on
      schema: {type: string}
    User:
      name: X-User-Id
      in: header
      description: The user for whom the request is made
      schema: {type: string}
    Session:
      name: X-Session-Id
      in: header
      description: "By default `default`, or `user:<id>` for a named user"
      schema: {type: string}
    OpenAISession:
      name: X-Session-Id
      in: header
      description: "An agent's session, which is temporary if this is absent. For a plain model it only chooses a budget"
      schema: {type: string}
    Plan:
      name: X-Plan
      in: header
      description: The plan whose limits apply to the user
      schema: {type: string}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: "Makes the request act once, however often it is sent"
      schema: {type: string}
    LastEventID:
      name: Last-Event-ID
      in: header
      description: The id of the last event that arrived
      schema: {type: integer, format: int64, minimum: 0}
    SessionID: {name: sessionId, in: path, required: true, schema: {type: string}}
    UserID: {name: userId, in: path, required: true, schema: {type: string}}
    MemoryKey: {name: key, in: path, required: true, schema: {type: string}}
    UserFilter:
      name: userId
      in: query
      description: The same as X-User-Id
      schema: {type: string}
    SessionFilter:
      name: sessionId
      in: query
      description: The same as X-Session-Id
      schema: {type: string}
    Cursor:
      name: cursor
      in: query
      description: The nextCursor of the page before
      schema: {type: string}
    Limit:
      name: limit
      in: query
      description: The most entries to return
      schema: {type: integer, minimum: 1}
    Last:
      name: last
      in: query
      description: "Only this many, from the end"
      schema: {type: integer, format: int64, minimum: 0}
    After:
      name: after
      in: query
      description: Only those with a greater seq
      schema: {type: integer, format: int64, minimum: 0}

  headers:
    Cost:
      description: What the request cost
      schema: {type: number}
    Estimated:
      description: Present when the provider reported no usage
      schema: {type: boolean}
    Remaining:
      description: The least that a day or month limit in this unit has left. Absent when there is none that the key may see
      schema: {type: number}
    RetryAfter:
      description: Seconds to wait before sending the request again
      required: true
      schema: {type: integer}

  responses:
    OpenAIRefusal:
      description: "A hard limit leaves no room. The code is `insufficient_quota`, and `violations` says which limit"
      content:
        application/json: {schema: {$ref: "#/components/schemas/OpenAIErrorResponse"}}
    OpenAIError:
      description: Any other error
      content:
        application/json: {schema: {$ref: "#/components/schemas/OpenAIErrorResponse"}}
    Done:
      description: Done
    Error:
      description: Any other error
      content:
        application/json: {schema: {$ref: "#/components/schemas/ErrorResponse"}}
    NotFound:
      description: "It does not exist, or it is another user's"
      content:
        application/json: {schema: {$ref: "#/components/schemas/ErrorResponse"}}
    Conflict:
      description: "The session is in another turn, or the request is at odds with what is stored"
      content:
        application/json: {schema: {$ref: "#/components/schemas/ErrorResponse"}}
    EventsExpired:
      description: The events are no longer kept. Send the message again with its Idempotency-Key
      content:
        application/json: {schema: {$ref: "#/components/schemas/ErrorResponse"}}
    TooLarge:
      description: "The body is too large, or storage is full"
      content:
        application/json: {schema: {$ref: "#/components/schemas/ErrorResponse"}}
    KeyReused:
      description: The Idempotency-Key was used in this session with another body
      content:
        application/json: {schema: {$ref: "#/components/schemas/ErrorResponse"}}
    Busy:
      description: "Running calls hold all of a budget that is not yet spent, or the replica is overloaded"
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content:
        application/json: {schema: {$ref: "#/components/schemas/ErrorResponse"}}
    ProviderFailed:
      description: Every model failed
      content:
        application/json: {schema: {$ref: "#/components/schemas/ErrorResponse"}}
    Unavailable:
      description: "Redis is away, or the replica is draining"
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content:
        application/json: {schema: {$ref: "#/components/schemas/ErrorResponse"}}

  schemas:
    ErrorResponse:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Error"}
    Error:
      type: object
      additionalProperties: false
      required: [code, message, requestId]
      properties:
        code: {$ref: "#/components/schemas/ErrorCode"}
        message: {type: string}
        requestId: {type: string, description: "Also in X-Request-Id, and in the log"}
    ErrorCode:
      type: string
      enum:
        - invalid_request
        - unauthorized
        - forbidden
        - blocked
        - not_found
        - unknown_agent
        - method_not_allowed
        - request_timeout
        - session_busy
        - conflict
        - interrupted
        - events_expired
        - too_large
        - storage_full
        - idempotency_key_reused
        - budget_busy
        - overloaded
        - internal
        - provider_failed
        - unavailable
        - draining
    Health:
      type: object
      additionalProperties: false
      required: [status]
      properties:
        status: {type: string, enum: [ok]}

    ChatRequest:
      type: object
      additionalProperties: false
      required: [message]
      properties:
        message: {type: string, minLength: 1}
        agent: {type: string, default: default}
        stream: {type: boolean, default: false}
        onBusy: {type: string, enum: [queue, reject, interrupt], description: What to do if the session is in another turn}
        limits: {$ref: "#/components/schemas/RequestLimits"}
    RequestLimits:
      description: Tightens the per-request limits. A value above the server's has no effect
      type: object
      additionalProperties: false
      properties:
        maxTokensPerRequest: {type: integer, format: int64, minimum: 0}
        maxCostPerRequestUsd: {type: number}
        maxToolCallsPerRequest: {type: integer, format: int64, minimum: 0}
        maxRetriesPerTool: {type: integer, format: int64, minimum: 0}
        maxWallClockSecondsPerRequest: {type: number}
    ChatResponse:
      type: object
      additionalProperties: false
      required: [sessionId, turnId, answer, mode, provider, model, toolTrace, usage, violations]
      properties:
        sessionId: {type: string}
        turnId: {type: string}
        answer: {type: string}
        mode: {type: string, enum: [direct, tool, cancelled, degraded]}
        provider: {type: string}
        model: {type: string}
        toolTrace: {type: array, items: {$ref: "#/components/schemas/ToolUse"}, description: Empty for a chat key}
        usage: {$ref: "#/components/schemas/Usage"}
        violations: {type: array, items: {$ref: "#/components/schemas/Violation"}}
        incomplete: {type: boolean, description: The answer was cancelled or reached an output limit}
        repeatCount: {type: integer, format: int64, minimum: 0, description: Times in a row that this message was sent before}
    Usage:
      type: object
      additionalProperties: false
      required: [inputTokens, outputTokens, calls, costUsd, estimated]
      properties:
        inputTokens: {type: integer, format: int64, minimum: 0, description: Includes cached tokens}
        outputTokens: {type: integer, format: int64, minimum: 0, description: Includes reasoning}
        calls: {type: integer, format: int64, minimum: 0}
        costUsd: {type: number}
        estimated: {type: boolean, description: "Some usage was not reported, and was charged at a bound"}
        unpriced: {type: boolean, description: "A model had no known price, so costUsd leaves it out"}
    ToolCall:
      type: object
      additionalProperties: false
      required: [id, tool, arguments]
      properties:
        id: {type: string}
        tool: {type: string}
        arguments: {nullable: true, description: Any JSON. A string if the model wrote broken JSON}
    ToolUse:
      type: object
      additionalProperties: false
      required: [id, tool, arguments, result, attempts, durationMs]
      properties:
        seq: {type: integer, format: int64, minimum: 0, description: Its place in the session's trace}
        turnId: {type: string}
        id: {type: string}
        tool: {type: string}
        arguments: {nullable: true, description: Any JSON. A string if the model wrote broken JSON}
        result: {type: string}
        isError: {type: boolean}
        attempts: {type: integer, format: int64, minimum: 0, description: 0 if it was not run}
        durationMs: {type: integer, format: int64, minimum: 0}
    Cancelled:
      type: object
      additionalProperties: false
      required: [cancelled]
      properties:
        cancelled: {type: boolean, description: False if no turn was running}
        turnId: {type: string}
    EventStream:
      type: string
      description: |
        Server-sent events, whose names and data are those of Events. The last is `done` or `error`.
        Ids rise within a session. Comments keep a silent stream alive.
    Events:
      description: "The data of each event, by its name"
      type: object
      additionalProperties: false
      properties:
        turn: {$ref: "#/components/schemas/TurnEvent"}
        delta: {$ref: "#/components/schemas/DeltaEvent"}
        tool_call: {$ref: "#/components/schemas/ToolCall"}
        tool_result: {$ref: "#/components/schemas/ToolUse"}
        warning: {$ref: "#/components/schemas/Violation"}
        restart: {type: object, additionalProperties: false, description: Drop this step's text}
        done: {$ref: "#/components/schemas/ChatResponse"}
        error: {$ref: "#/components/schemas/ErrorResponse"}
    TurnEvent:
      type: object
      additionalProperties: false
      required: [sessionId, turnId]
      properties:
        sessionId: {type: string}
        turnId: {type: string}
    DeltaEvent:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        text: {type: string}

    Session:
      type: object
      additionalProperties: false
      required: [sessionId, userId, agent, lastInput, commandCount, repeatCount, contextBlock, storageBytes, running, createdAt, lastUsedAt]
      properties:
        sessionId: {type: string}
        userId: {type: string, description: Empty if it belongs to no user}
        agent: {type: string}
        lastInput: {type: string}
        commandCount: {type: integer, format: int64, minimum: 0}
        repeatCount: {type: integer, format: int64, minimum: 0}
        contextBlock: {type: string, description: The memory in the last prompt. Empty for a chat key}
        storageBytes: {type: integer, format: int64, minimum: 0}
        running: {type: boolean}
        createdAt: {type: string, format: date-time}
        lastUsedAt: {type: string, format: date-time}
    SessionList:
      type: object
      additionalProperties: false
      required: [sessions, count, nextCursor]
      properties:
        sessions: {type: array, items: {$ref: "#/components/schemas/Session"}}
        count: {type: integer, format: int64, minimum: 0, description: On all pages}
        nextCursor: {type: string, description: Empty on the last page}
    Transcript:
      type: object
      additionalProperties: false
      required: [messages]
      properties:
        messages: {type: array, items: {$ref: "#/components/schemas/Message"}}
    Message:
      type: object
      additionalProperties: false
      required: [seq, turnId, role, content, at]
      properties:
        seq: {type: integer, format: int64, minimum: 0}
        turnId: {type: string}
        role: {type: string, enum: [user, assistant, tool]}
        content: {type: string}
        toolCalls: {type: array, items: {$ref: "#/components/schemas/ToolCall"}}
        toolCallId: {type: string}
        model: {type: string, description: Absent if no model wrote it}
        incomplete: {type: boolean}
        at: {type: string, format: date-time}
    Trace:
      type: object
      additionalProperties: false
      required: [toolTrace]
      properties:
        toolTrace: {type: array, items: {$ref: "#/components/schemas/ToolUse"}}
    Entry:
      type: object
      additionalProperties: false
      required: [value]
      properties:
        value: {nullable: true, description: Any JSON}
    WorkingMemory:
      type: object
      additionalProperties: false
      required: [memory]
      properties:
        memory: {type: object, additionalProperties: {$ref: "#/components/schemas/Entry"}}
    Fact:
      type: object
      additionalProperties: false
      required: [value]
      properties:
        value: {nullable: true, description: Any JSON}
        sensitive: {type: boolean, description: Never shown to a model}
        expiresAt: {type: string, format: date-time}
        ttlSeconds: {type: integer, format: int64, minimum: 1, writeOnly: true, description: Instead of expiresAt}
        updatedAt: {type: string, format: date-time, readOnly: true}
    Facts:
      type: object
      additionalProperties: false
      required: [facts]
      properties:
        facts: {type: object, additionalProperties: {$ref: "#/components/schemas/Fact"}}
    Episode:
      type: object
      additionalProperties: false
      required: [summary]
      properties:
        summary: {type: string}
        sessionId: {type: string}
        at: {type: string, format: date-time, description: By default now}
    Episodes:
      type: object
      additionalProperties: false
      required: [episodes]
      properties:
        episodes: {type: array, items: {$ref: "#/components/schemas/Episode"}}

    LimitType:
      type: string
      enum:
        - TokensPerRequest
        - CostPerRequest
        - ToolCallsPerRequest
        - RetriesPerTool
        - WallClockSecondsPerRequest
        - StorageBytes
        - TokensPerDay
        - CallsPerDay
        - CostPerDay
        - CostPerMonth
    Scope:
      type: string
      enum: [request, session, user, key, tenant, total]
    EnforcementMode:
      type: string
      enum: [soft_warn, hard_cap]
    Violation:
      description: A limit that was reached. A chat key gets no dollar amounts of wider scopes
      type: object
      additionalProperties: false
      required: [type, scope, enforcementMode, message, resetsAt]
      properties:
        type: {$ref: "#/components/schemas/LimitType"}
        scope: {$ref: "#/components/schemas/Scope"}
        limit: {type: number}
        actual: {type: number}
        enforcementMode: {$ref: "#/components/schemas/EnforcementMode"}
        message: {type: string}
        resetsAt: {type: string, format: date-time, nullable: true}
    Guardrails:
      type: object
      additionalProperties: false
      required: [sessionId, requestCounters, limits]
      properties:
        sessionId: {type: string}
        requestCounters: {$ref: "#/components/schemas/RequestCounters"}
        limits: {type: array, items: {$ref: "#/components/schemas/LimitStatus"}}
    RequestCounters:
      description: "Those of the session's running turn, else of its last one"
      type: object
      additionalProperties: false
      required: [toolCalls, retriesForCurrentTool, elapsedMs, tokensUsed]
      properties:
        toolCalls: {type: integer, format: int64, minimum: 0}
        retriesForCurrentTool: {type: integer, format: int64, minimum: 0}
        elapsedMs: {type: integer, format: int64, minimum: 0}
        tokensUsed: {type: integer, format: int64, minimum: 0}
    LimitStatus:
      type: object
      additionalProperties: false
      required: [type, scope, unit, limit, current, held, estimated, remaining, isExceeded, isHardCap, resetsAt]
      properties:
        type: {$ref: "#/components/schemas/LimitType"}
        scope: {$ref: "#/components/schemas/Scope"}
        unit: {type: string, enum: [usd, tokens, calls, retries, seconds, bytes]}
        limit: {type: number, nullable: true, description: Null if unlimited}
        current: {type: number, minimum: 0, description: "Includes estimated, and leaves out held"}
        held: {type: number, minimum: 0, description: Set aside for running calls}
        estimated: {type: number, minimum: 0}
        remaining: {type: number, minimum: 0, nullable: true, description: The limit less current and held}
        isExceeded: {type: boolean, description: Current is at or above the limit}
        isHardCap: {type: boolean}
        resetsAt: {type: string, format: date-time, nullable: true}
        source: {type: string, enum: [settings, plan, override], description: Where the limit was set}
    Report:
      type: object
      additionalProperties: false
      required: [timeZone, totals, days]
      properties:
        timeZone: {type: string}
        groupBy: {type: string, enum: [model, agent, user, key]}
        totals: {$ref: "#/components/schemas/Spend"}
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}, description: "Over all the days, dearest first"}
        days: {type: array, items: {$ref: "#/components/schemas/ReportDay"}, description: Oldest first}
    Spend:
      type: object
      additionalProperties: false
      required: [costUsd, inputTokens, outputTokens, calls]
      properties:
        costUsd: {type: number}
        inputTokens: {type: integer, format: int64, minimum: 0}
        outputTokens: {type: integer, format: int64, minimum: 0}
        calls: {type: integer, format: int64, minimum: 0}
    Group:
      type: object
      additionalProperties: false
      required: [name, costUsd, inputTokens, outputTokens, calls]
      properties:
        name: {type: string, description: Empty for calls that had none}
        costUsd: {type: number}
        inputTokens: {type: integer, format: int64, minimum: 0}
        outputTokens: {type: integer, format: int64, minimum: 0}
        calls: {type: integer, format: int64, minimum: 0}
    ReportDay:
      type: object
      additionalProperties: false
      required: [date, costUsd, inputTokens, outputTokens, calls]
      properties:
        date: {type: string, format: date}
        costUsd: {type: number}
        inputTokens: {type: integer, format: int64, minimum: 0}
        outputTokens: {type: integer, format: int64, minimum: 0}
        calls: {type: integer, format: int64, minimum: 0}
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
    Alert:
      description: The body of the alert webhook
      type: object
      additionalProperties: false
      required: [type, scope, threshold, limit, current, enforcementMode, resetsAt]
      properties:
        tenant: {type: string}
        type: {$ref: "#/components/schemas/LimitType"}
        scope: {$ref: "#/components/schemas/Scope"}
        id: {type: string}
        threshold: {type: integer, format: int64, minimum: 0, description: Percent}
        limit: {type: number}
        current: {type: number}
        enforcementMode: {$ref: "#/components/schemas/EnforcementMode"}
        resetsAt: {type: string, format: date-time}

    Role:
      type: string
      enum: [chat, app, admin]
    NewKey:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string, description: Unique in its tenant}
        tenant: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        user: {type: string, description: The one user that it acts for}
        plan: {type: string}
        agents: {type: array, items: {type: string}, description: By default all}
        models: {type: array, items: {type: string}, description: By default all}
        expiresAt: {type: string, format: date-time}
    Key:
      type: object
      additionalProperties: false
      required: [name, tenant, role, source]
      properties:
        key: {type: string, description: "The secret. Present once, when the key is made"}
        name: {type: string}
        tenant: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        user: {type: string, description: The one user that it acts for}
        plan: {type: string}
        agents: {type: array, items: {type: string}, description: By default all}
        models: {type: array, items: {type: string}, description: By default all}
        expiresAt: {type: string, format: date-time}
        source: {type: string, enum: [settings, api]}
    KeyList:
      type: object
      additionalProperties: false
      required: [keys]
      properties:
        keys: {type: array, items: {$ref: "#/components/schemas/Key"}}
    Override:
      type: object
      additionalProperties: false
      properties:
        maxCostPerDayUsd: {type: number}
        maxTokensPerDay: {type: integer, format: int64, minimum: 0}
        maxCallsPerDay: {type: integer, format: int64, minimum: 0}
        maxCostPerMonthUsd: {type: number}
        blocked: {type: boolean, description: Stops all spending}
        expiresAt: {type: string, format: date-time}
    Adjustment:
      type: object
      additionalProperties: false
      required: [scope, type, amount, reason]
      properties:
        scope: {$ref: "#/components/schemas/Scope"}
        id: {type: string, description: "Of the user, key or session"}
        type: {$ref: "#/components/schemas/LimitType"}
        amount: {type: number, description: Added to the counter. It may be negative}
        reason: {type: string}
    AuditAction:
      type: string
      enum: [refusal, key.create, key.revoke, limits.set, limits.delete, adjustment, user.erase]
    Audit:
      type: object
      additionalProperties: false
      required: [entries, nextCursor]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        nextCursor: {type: string, description: Empty on the last page}
    AuditEntry:
      type: object
      additionalProperties: false
      required: [id, at, action, tenant, detail]
      properties:
        id: {type: string}
        at: {type: string, format: date-time}
        action: {$ref: "#/components/schemas/AuditAction"}
        tenant: {type: string}
        key: {type: string, description: The name of the key that acted}
        user: {type: string}
        session: {type: string}
        detail: {type: string}

    OpenAIErrorResponse:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/OpenAIError"}
    OpenAIError:
      type: object
      additionalProperties: false
      required: [message, type, param, code, requestId]
      properties:
        message: {type: string}
        type: {type: string, enum: [invalid_request_error, authentication_error, permission_error, insufficient_quota, rate_limit_error, server_error]}
        param: {type: string, nullable: true}
        code: {type: string, description: "An ErrorCode, or insufficient_quota, invalid_api_key, model_not_found or context_length_exceeded"}
        requestId: {type: string}
        violations: {type: array, items: {$ref: "#/components/schemas/Violation"}}
    Receipt:
      description: "What an answer under /v1 cost, and the least that a day or month limit has left"
      type: object
      additionalProperties: false
      required: [costUsd, estimated]
      properties:
        costUsd: {type: number}
        estimated: {type: boolean}
        unpriced: {type: boolean}
        remainingUsd: {type: number}
        remainingTokens: {type: integer}
        remainingCalls: {type: integer}
        violations: {type: array, items: {$ref: "#/components/schemas/Violation"}}

    OpenAIChatRequest:
      description: "As OpenAI defines it. A field that could raise the bill, or an unknown one, is refused unless http.allowFields lists it"
      type: object
      required: [model, messages]
      properties:
        model: {type: string, description: "A model of the settings, or agent/NAME"}
        messages: {type: array, items: {type: object}}
        stream: {type: boolean}
        tools: {type: array, items: {type: object}}
        tool_choice: {oneOf: [{type: string}, {type: object}]}
        parallel_tool_calls: {type: boolean}
        temperature: {type: number}
        top_p: {type: number}
        stream_options: {type: object}
        response_format: {type: object}
        max_completion_tokens: {type: integer}
        max_tokens: {type: integer}
        frequency_penalty: {type: number}
        presence_penalty: {type: number}
        seed: {type: integer}
        stop: {oneOf: [{type: string}, {type: array, items: {type: string}}]}
        reasoning_effort: {type: string}
        verbosity: {type: string}
        user: {type: string, description: "The user who pays, if no header or key names one"}
        safety_identifier: {type: string, description: "Like user, and before it"}
    OpenAIChatCompletion:
      type: object
      additionalProperties: false
      required: [id, object, created, model, choices, usage, bursar]
      properties:
        id: {type: string}
        object: {type: string, enum: [chat.completion]}
        created: {type: integer}
        model: {type: string}
        choices: {type: array, items: {$ref: "#/components/schemas/OpenAIChoice"}}
        usage: {$ref: "#/components/schemas/OpenAIChatUsage"}
        bursar: {$ref: "#/components/schemas/Receipt"}
    OpenAIChoice:
      type: object
      additionalProperties: false
      required: [index, message, finish_reason]
      properties:
        index: {type: integer}
        message: {$ref: "#/components/schemas/OpenAIMessage"}
        logprobs: {type: object, nullable: true}
        finish_reason: {type: string, enum: [stop, length, tool_calls, content_filter]}
    OpenAIMessage:
      type: object
      additionalProperties: false
      properties:
        role: {type: string, enum: [assistant]}
        content: {type: string, nullable: true}
        refusal: {type: string, nullable: true}
        tool_calls: {type: array, items: {$ref: "#/components/schemas/OpenAIToolCall"}}
    OpenAIToolCall:
      type: object
      additionalProperties: false
      required: [id, type, function]
      properties:
        index: {type: integer}
        id: {type: string}
        type: {type: string, enum: [function]}
        function: {type: object, required: [name, arguments], properties: {name: {type: string}, arguments: {type: string}}}
    OpenAIChatUsage:
      type: object
      additionalProperties: false
      required: [prompt_tokens, completion_tokens, total_tokens]
      properties:
        prompt_tokens: {type: integer}
        completion_tokens: {type: integer}
        total_tokens: {type: integer}
        prompt_tokens_details: {$ref: "#/components/schemas/OpenAIInputDetails"}
        completion_tokens_details: {$ref: "#/components/schemas/OpenAIOutputDetails"}
    OpenAIInputDetails:
      type: object
      additionalProperties: false
      properties:
        cached_tokens: {type: integer}
        cache_write_tokens: {type: integer}
    OpenAIOutputDetails:
      type: object
      additionalProperties: false
      properties:
        reasoning_tokens: {type: integer}
    OpenAIChatStream:
      type: string
      description: "Server-sent events with no names. Each is an OpenAIChatChunk, and the last is `[DONE]` or an OpenAIErrorResponse"
    OpenAIChatChunk:
      type: object
      additionalProperties: false
      required: [id, object, created, model, choices]
      properties:
        id: {type: string}
        object: {type: string, enum: [chat.completion.chunk]}
        created: {type: integer}
        model: {type: string}
        choices: {type: array, items: {$ref: "#/components/schemas/OpenAIChunkChoice"}}
        usage: {$ref: "#/components/schemas/OpenAIChatUsage"}
        bursar: {$ref: "#/components/schemas/Receipt"}
    OpenAIChunkChoice:
      type: object
      additionalProperties: false
      required: [index, delta, finish_reason]
      properties:
        index: {type: integer}
        delta: {$ref: "#/components/schemas/OpenAIMessage"}
        finish_reason: {type: string, enum: [stop, length, tool_calls, content_filter, null], nullable: true}

    OpenAIResponseRequest:
      description: "As OpenAI defines it. A field that could raise the bill, or an unknown one, is refused unless http.allowFields lists it"
      type: object
      required: [model, input]
      properties:
        model: {type: string, description: "A model of the settings, or agent/NAME"}
        input: {oneOf: [{type: string}, {type: array, items: {type: object}}]}
        instructions: {type: string}
        stream: {type: boolean}
        tools: {type: array, items: {type: object}}
        tool_choice: {oneOf: [{type: string}, {type: object}]}
        parallel_tool_calls: {type: boolean}
        temperature: {type: number}
        top_p: {type: number}
        text: {type: object}
        reasoning: {type: object}
        max_output_tokens: {type: integer}
        store: {type: boolean, description: "Keep the answer's text for an hour, for an item_reference"}
        user: {type: string, description: "The user who pays, if no header or key names one"}
        safety_identifier: {type: string, description: "Like user, and before it"}
    OpenAIResponse:
      type: object
      additionalProperties: false
      required: [id, object, created_at, status, model, output, usage]
      properties:
        id: {type: string}
        object: {type: string, enum: [response]}
        created_at: {type: integer}
        status: {type: string, enum: [in_progress, completed, incomplete]}
        model: {type: string}
        output: {type: array, items: {$ref: "#/components/schemas/OpenAIOutputItem"}}
        error: {type: object, nullable: true}
        incomplete_details: {type: object, nullable: true, properties: {reason: {type: string, enum: [max_output_tokens, content_filter]}}}
        usage: {nullable: true, allOf: [{$ref: "#/components/schemas/OpenAIResponseUsage"}]}
        bursar: {$ref: "#/components/schemas/Receipt"}
        instructions: {type: string, nullable: true}
        tools: {type: array, items: {type: object}}
        tool_choice: {oneOf: [{type: string}, {type: object}]}
        parallel_tool_calls: {type: boolean}
        temperature: {type: number, nullable: true}
        top_p: {type: number, nullable: true}
        max_output_tokens: {type: integer, nullable: true}
        metadata: {type: object}
    OpenAIOutputItem:
      type: object
      additionalProperties: false
      required: [id, type, status]
      properties:
        id: {type: string}
        type: {type: string, enum: [message, function_call]}
        status: {type: string, enum: [in_progress, completed, incomplete]}
        role: {type: string, enum: [assistant]}
        content: {type: array, items: {$ref: "#/components/schemas/OpenAIOutputText"}}
        call_id: {type: string}
        name: {type: string}
        arguments: {type: string}
    OpenAIOutputText:
      type: object
      additionalProperties: false
      required: [type, text, annotations]
      properties:
        type: {type: string, enum: [output_text]}
        text: {type: string}
        annotations: {type: array, items: {type: object}}
        logprobs: {type: array, items: {type: object}}
    OpenAIResponseUsage:
      type: object
      additionalProperties: false
      required: [input_tokens, output_tokens, total_tokens]
      properties:
        input_tokens: {type: integer}
        output_tokens: {type: integer}
        total_tokens: {type: integer}
        input_tokens_details: {$ref: "#/components/schemas/OpenAIInputDetails"}
        output_tokens_details: {$ref: "#/components/schemas/OpenAIOutputDetails"}
    OpenAIResponseStream:
      type: string
      description: "Server-sent events, each an OpenAIResponseEvent. The last is `response.completed`, `response.incomplete` or `error`"
    OpenAIResponseEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number]
      properties:
        type: {type: string, description: "The event's name"}
        sequence_number: {type: integer}
        response: {$ref: "#/components/schemas/OpenAIResponse"}
        output_index: {type: integer}
        item: {$ref: "#/components/schemas/OpenAIOutputItem"}
        item_id: {type: string}
        content_index: {type: integer}
        part: {$ref: "#/components/schemas/OpenAIOutputText"}
        delta: {type: string}
        text: {type: string}
        logprobs: {type: array, items: {type: object}}
        name: {type: string}
        arguments: {type: string}
        code: {type: string}
        message: {type: string}
        param: {type: string, nullable: true}
        error: {$ref: "#/components/schemas/OpenAIError"}

    OpenAIEmbeddingsRequest:
      description: "As OpenAI defines it. A field that could raise the bill, or an unknown one, is refused unless http.allowFields lists it"
      type: object
      required: [model, input]
      properties:
        model: {type: string}
        input: {description: "Text or tokens, one or a list"}
        dimensions: {type: integer}
        encoding_format: {type: string, enum: [float, base64]}
        user: {type: string, description: "The user who pays, if no header or key names one"}
        safety_identifier: {type: string, description: "Like user, and before it"}
    OpenAIEmbeddings:
      type: object
      additionalProperties: false
      required: [object, data, model, usage, bursar]
      properties:
        object: {type: string, enum: [list]}
        data: {type: array, items: {type: object}, description: As the provider sent it}
        model: {type: string}
        usage: {type: object, required: [prompt_tokens, total_tokens], properties: {prompt_tokens: {type: integer}, total_tokens: {type: integer}}}
        bursar: {$ref: "#/components/schemas/Receipt"}
    OpenAIModelList:
      type: object
      additionalProperties: false
      required: [object, data]
      properties:
        object: {type: string, enum: [list]}
        data: {type: array, items: {$ref: "#/components/schemas/OpenAIModel"}}
    OpenAIModel:
      type: object
      additionalProperties: false
      required: [id, object, created, owned_by]
      properties:
        id: {type: string}
        object: {type: string, enum: [model]}
        created: {type: integer}
        owned_by: {type: string}
