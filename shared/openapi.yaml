openapi: 3.0.3
info:
  title: roused
  version: '1'
  description: >-
    HTTP and JSON on the unix socket roused.sock in rouse's state directory.
    Only the socket's owner can connect. docs/api.md explains the calls.
paths:
  /health:
    get:
      operationId: health
      summary: Describe the running daemon.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}
        default: {$ref: '#/components/responses/Error'}
  /agents:
    get:
      operationId: agents
      summary: List what is owed to each agent, by name.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Agent'}}}}
        default: {$ref: '#/components/responses/Error'}
  /agents/{name}:
    parameters: [{$ref: '#/components/parameters/name'}]
    put:
      operationId: register
      summary: Let an agent be sent messages.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/None'}}}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: forget
      summary: Free an agent's name. Its history stays.
      description: A conflict while it has a message, a turn, a task, a workflow or a schedule that has not ended.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/None'}}}
        default: {$ref: '#/components/responses/Error'}
  /agents/{name}/messages:
    parameters: [{$ref: '#/components/parameters/name'}]
    post:
      operationId: send
      summary: Store a message. The reply comes once it is on disk.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Send'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        default: {$ref: '#/components/responses/Error'}
    get:
      operationId: queue
      summary: List unsettled messages in delivery order.
      parameters:
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Queue'}}}
        default: {$ref: '#/components/responses/Error'}
  /agents/{name}/interrupt:
    parameters: [{$ref: '#/components/parameters/name'}]
    post:
      operationId: interrupt
      summary: Stop the open turn, and wait up to 5 s for its end.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Interruption'}}}
        default: {$ref: '#/components/responses/Error'}
  /agents/{name}/sync:
    parameters: [{$ref: '#/components/parameters/name'}]
    post:
      operationId: sync
      summary: Store facts in one transaction, and read the order after them.
      description: Registers an unknown agent. Repeated, late and unknown facts change nothing.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Sync'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Order'}}}
        default: {$ref: '#/components/responses/Error'}
  /agents/{name}/claim:
    parameters: [{$ref: '#/components/parameters/name'}]
    post:
      operationId: claim
      summary: Get leave to paste the delivery that is ordered.
      description: A conflict unless that delivery is ordered now, with no interrupt standing on it.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Delivery'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Claim'}}}
        default: {$ref: '#/components/responses/Error'}
  /changes:
    get:
      operationId: changes
      summary: Follow whose order has changed, one object a line.
      description: The headers come once no change can be missed. Changes to one agent may merge.
      responses:
        '200':
          description: Done.
          content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/Change'}}}
        default: {$ref: '#/components/responses/Error'}
  /messages/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: message
      summary: Read a message, after waiting for it to get that far or to settle.
      parameters:
        - {name: wait, in: query, schema: {type: string, enum: [received, answered]}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Message'}}}
        default: {$ref: '#/components/responses/Error'}
  /messages/{id}/cancel:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: cancel
      summary: Withdraw a message. One whose turn runs stays unsettled until that ends.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Message'}}}
        default: {$ref: '#/components/responses/Error'}
  /tasks:
    post:
      operationId: runTask
      summary: Start a shell task. The reply comes once it is on disk.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/RunTask'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Task'}}}
        default: {$ref: '#/components/responses/Error'}
    get:
      operationId: tasks
      summary: List tasks without their output, newest first.
      parameters:
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Task'}}}}
        default: {$ref: '#/components/responses/Error'}
  /delegations:
    post:
      operationId: delegate
      summary: Store a task for a child agent. The reply comes once it is on disk.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Delegate'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Delegated'}}}
        default: {$ref: '#/components/responses/Error'}
  /agents/{name}/printed:
    parameters: [{$ref: '#/components/parameters/name'}]
    post:
      operationId: printed
      summary: Say that the agent's own tool call has shown it a result, so that it is not pasted too.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Printed'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/None'}}}
        default: {$ref: '#/components/responses/Error'}
  /hosts:
    get:
      operationId: fleet
      summary: Ask every host of the fleet for its agents.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Fleet'}}}
        default: {$ref: '#/components/responses/Error'}
  /hosts/{host}/agents/{name}/messages:
    parameters: [{name: host, in: path, required: true, schema: {type: string}}, {$ref: '#/components/parameters/name'}]
    post:
      operationId: sendTo
      summary: Store a message for an agent on another host. Its id works with /messages.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Send'}}}
      responses:
        '200':
          description: On this host's disk.
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        default: {$ref: '#/components/responses/Error'}
  /plugins:
    get:
      operationId: plugins
      summary: List the plugins, by name.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Plugins'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: changePlugin
      summary: Change a plugin on disk, and ask for the restart that applies it.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ChangePlugin'}}}
      responses:
        '200':
          description: On disk.
          content: {application/json: {schema: {$ref: '#/components/schemas/PluginChanged'}}}
        default: {$ref: '#/components/responses/Error'}
  /sandboxes:
    get:
      operationId: sandboxes
      summary: List the worktrees of tasks, oldest first.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Sandbox'}}}}
        default: {$ref: '#/components/responses/Error'}
  /tasks/{id}/sandbox/remove:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: removeSandbox
      summary: Delete the worktree and branch of a task that has ended.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/RemoveSandbox'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/None'}}}
        default: {$ref: '#/components/responses/Error'}
  /tasks/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: task
      summary: Read a task as it stands.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Task'}}}
        default: {$ref: '#/components/responses/Error'}
  /tasks/{id}/result:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: waitTask
      summary: Read a task once it has ended.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Task'}}}
        default: {$ref: '#/components/responses/Error'}
  /tasks/{id}/cancel:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: cancelTask
      summary: End a task, and wait until it has ended.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Task'}}}
        default: {$ref: '#/components/responses/Error'}
  /workflows:
    post:
      operationId: runWorkflow
      summary: Check a workflow file and start it. The reply comes once it is on disk.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/RunWorkflow'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Workflow'}}}
        default: {$ref: '#/components/responses/Error'}
    get:
      operationId: workflows
      summary: List workflows without their steps, newest first.
      parameters:
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Workflow'}}}}
        default: {$ref: '#/components/responses/Error'}
  /workflows/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: workflow
      summary: Read a workflow as it stands.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Workflow'}}}
        default: {$ref: '#/components/responses/Error'}
  /workflows/{id}/changes:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: workflowChanges
      summary: Wait until a workflow is past a version or has ended, and read it with the steps that changed since.
      parameters:
        - {name: after, in: query, required: true, schema: {type: integer}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Workflow'}}}
        default: {$ref: '#/components/responses/Error'}
  /workflows/{id}/result:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: waitWorkflow
      summary: Read a workflow once it has ended.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Workflow'}}}
        default: {$ref: '#/components/responses/Error'}
  /workflows/{id}/steps/{name}:
    parameters: [{$ref: '#/components/parameters/id'}, {name: name, in: path, required: true, schema: {type: string}}]
    get:
      operationId: step
      summary: Read one step, with its output.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Step'}}}
        default: {$ref: '#/components/responses/Error'}
  /workflows/{id}/cancel:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: cancelWorkflow
      summary: Stop a workflow. The reply comes once its steps have ended.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Workflow'}}}
        default: {$ref: '#/components/responses/Error'}
  /workflows/{id}/retry:
    parameters: [{$ref: '#/components/parameters/id'}]
    post:
      operationId: retryWorkflow
      summary: Run again the steps that did not succeed.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/RetryWorkflow'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Workflow'}}}
        default: {$ref: '#/components/responses/Error'}
  /schedules:
    post:
      operationId: addSchedule
      summary: Store a schedule.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/AddSchedule'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Schedule'}}}
        default: {$ref: '#/components/responses/Error'}
    get:
      operationId: schedules
      summary: List the schedules, oldest first.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Schedule'}}}}
        default: {$ref: '#/components/responses/Error'}
  /schedules/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    delete:
      operationId: removeSchedule
      summary: Forget a schedule and its history. A run that has begun goes on.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Schedule'}}}
        default: {$ref: '#/components/responses/Error'}
  /schedules/{id}/runs:
    parameters: [{$ref: '#/components/parameters/id'}]
    get:
      operationId: scheduledRuns
      summary: List the runs of a schedule, newest first.
      parameters:
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/ScheduledRun'}}}}
        default: {$ref: '#/components/responses/Error'}
  /system/restart:
    post:
      operationId: restart
      summary: Ask for a restart. The reply comes before the pause.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Restart'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/RestartReply'}}}
        default: {$ref: '#/components/responses/Error'}
  /report:
    get:
      operationId: report
      summary: Sum up the work that has ended since a time.
      parameters:
        - {name: since, in: query, required: true, schema: {type: string, format: date-time}}
        - {name: limit, in: query, description: 'The most entries in a section.', schema: {type: integer, minimum: 0, default: 100}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Report'}}}
        default: {$ref: '#/components/responses/Error'}
  /system/slow:
    get:
      operationId: slow
      summary: List the last 32 slow intervals, oldest first.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Interval'}}}}
        default: {$ref: '#/components/responses/Error'}
  /system/metrics:
    get:
      operationId: metrics
      summary: Read the daemon's own metrics.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Metrics'}}}
        default: {$ref: '#/components/responses/Error'}
  /system/check:
    get:
      operationId: check
      summary: Read the whole database, and report damage.
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Integrity'}}}
        default: {$ref: '#/components/responses/Error'}
  /system/backup:
    post:
      operationId: backup
      summary: Copy the database to a new file.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Backup'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Backup'}}}
        default: {$ref: '#/components/responses/Error'}
  /system/prune:
    post:
      operationId: prune
      summary: Forget the work that ended before a time.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Prune'}}}
      responses:
        '200':
          description: Done.
          content: {application/json: {schema: {$ref: '#/components/schemas/Pruned'}}}
        default: {$ref: '#/components/responses/Error'}
components:
  parameters:
    name: {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/AgentName'}}
    id: {name: id, in: path, required: true, schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 0, default: 100}}
  responses:
    Error:
      description: Status 400, 404, 409, 413, 507, 500 or 503, in the order of the kinds.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
  schemas:
    AgentName: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$'}
    ID: {type: string, pattern: '^[0-9a-z]+$', description: Later ids sort later.}
    State: {type: string, enum: [queued, sent, received, answered, interrupted, failed, cancelled]}
    None:
      type: object
      additionalProperties: false
    Error:
      type: object
      additionalProperties: false
      required: [kind, message]
      properties:
        kind: {type: string, enum: [invalid, not-found, conflict, too-large, disk-full, internal, unavailable]}
        message: {type: string}
    Health:
      type: object
      additionalProperties: false
      required: [pid, version, boot, platformsReady, pausing, supervised, watcherStale]
      properties:
        pid: {type: integer}
        version: {type: string}
        boot: {type: integer, description: 'Rises with each start.'}
        platformsReady: {type: boolean}
        pausing: {type: boolean}
        supervised: {type: boolean}
        watcherStale: {type: boolean}
        lastPause: {$ref: '#/components/schemas/PauseSummary'}
    PauseSummary:
      type: object
      additionalProperties: false
      required: [parked, queued, finished, interrupted]
      properties:
        parked: {type: integer, minimum: 0}
        queued: {type: integer, minimum: 0}
        finished: {type: integer, minimum: 0}
        interrupted: {type: integer, minimum: 0}
    Agent:
      type: object
      additionalProperties: false
      required: [name, queued]
      properties:
        name: {$ref: '#/components/schemas/AgentName'}
        queued: {type: integer, minimum: 0}
        open: {$ref: '#/components/schemas/ID'}
    Send:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        text: {type: string, description: 'At most 1 MiB, and not blank.'}
        key: {type: string, description: 'At most 256 bytes. A repeat under one key is stored once.'}
        now: {type: boolean, description: 'Interrupt, and go ahead of ordinary messages.'}
        command: {type: boolean, description: 'The text is one slash command of at most 500 bytes. It is typed as it is, at most once.'}
        notify: {type: boolean, description: 'Raise an alert when it settles.'}
        expiresAt: {type: string, format: date-time, description: 'Cancel it if it has not begun by then.'}
    Receipt:
      type: object
      additionalProperties: false
      required: [id, state, ahead]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        state: {$ref: '#/components/schemas/State'}
        ahead: {type: integer, minimum: 0, description: 'Unsettled messages that go before it.'}
        duplicate: {type: boolean}
    Queue:
      type: object
      additionalProperties: false
      required: [total, messages]
      properties:
        total: {type: integer, minimum: 0}
        messages: {type: array, items: {$ref: '#/components/schemas/QueueEntry'}}
    QueueEntry:
      type: object
      additionalProperties: false
      required: [id, state, preview, createdAt]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        state: {$ref: '#/components/schemas/State'}
        preview: {type: string, maxLength: 80}
        createdAt: {type: string, format: date-time}
    Message:
      type: object
      additionalProperties: false
      required: [id, agent, state, text, attempts, createdAt]
      properties:
        host: {type: string, description: 'Set if the agent is on another host, which keeps its attempts and calls.'}
        id: {$ref: '#/components/schemas/ID'}
        agent: {$ref: '#/components/schemas/AgentName'}
        state: {$ref: '#/components/schemas/State'}
        text: {type: string}
        answer: {type: string}
        reason: {type: string}
        attempts: {type: integer, minimum: 0, description: 'Deliveries begun, continuations included.'}
        calls: {type: array, items: {$ref: '#/components/schemas/ToolCall'}}
        createdAt: {type: string, format: date-time}
        receivedAt: {type: string, format: date-time}
        settledAt: {type: string, format: date-time}
        command: {type: boolean, description: 'The text is one slash command of at most 500 bytes. It is typed as it is, at most once.'}
        notify: {type: boolean, description: 'Raise an alert when it settles.'}
        expiresAt: {type: string, format: date-time, description: 'Cancel it if it has not begun by then.'}
    ToolCall:
      type: object
      additionalProperties: false
      required: [id, tool, input, state, startedAt]
      properties:
        id: {type: string}
        tool: {type: string}
        input: {type: string}
        state: {type: string, enum: [running, done, interrupted]}
        startedAt: {type: string, format: date-time}
    Interruption:
      type: object
      additionalProperties: false
      required: [ended]
      properties:
        turn: {type: string, description: 'Missing if nothing was open.'}
        ended: {type: boolean}
    Sync:
      type: object
      additionalProperties: false
      properties:
        facts: {type: array, nullable: true, items: {$ref: '#/components/schemas/Fact'}}
    Fact:
      type: object
      additionalProperties: false
      required: [kind, turn, attempt]
      properties:
        kind: {type: string, enum: [turn-started, received, tool-started, tool-ended, answered, interrupted, failed, broken, background-lost, background-suspended, starts-failed]}
        at: {type: string, format: date-time}
        turn: {type: string, description: 'A message id, or an id that starts with t-.'}
        attempt: {type: integer}
        text: {type: string, description: 'The answer, or the reason.'}
        background: {type: boolean, description: 'The answer left background work running.'}
        internal: {type: boolean, description: 'The agent gave itself this turn.'}
        call: {$ref: '#/components/schemas/ToolCall'}
        break: {$ref: '#/components/schemas/Break'}
    Break:
      type: object
      additionalProperties: false
      required: [reason, landed]
      properties:
        reason: {type: string}
        landed: {type: boolean, description: 'The conversation holds the prompt.'}
        recovered: {type: array, items: {$ref: '#/components/schemas/Recovered'}}
        results: {type: boolean, description: 'A result in the conversation has no answer yet.'}
        suspended: {type: boolean, description: 'A suspension ended it, so even a scheduled run goes on.'}
        untyped: {type: boolean, description: 'Nothing reached the agent, so even a command or a scheduled run goes on.'}
        free: {type: boolean, description: 'Spends no attempt.'}
        calls: {type: array, items: {$ref: '#/components/schemas/ToolCall'}}
    Order:
      type: object
      additionalProperties: false
      properties:
        delivery: {$ref: '#/components/schemas/Delivery'}
        backlog: {type: boolean, description: 'The delivery has begun, and a message waits behind it.'}
        interrupt: {type: string, description: 'A running turn to stop.'}
        withheld: {type: boolean, description: 'A parked turn waits that is not the delivery.'}
        child: {$ref: '#/components/schemas/Child'}
    Delivery:
      type: object
      additionalProperties: false
      required: [turn, attempt]
      properties:
        turn: {type: string}
        attempt: {type: integer, minimum: 1}
        continuation: {type: boolean}
    Claim:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        text: {type: string}
        command: {type: boolean, description: 'The text is a slash command, to be typed with no frame.'}
        once: {type: boolean, description: 'A scheduled run: if its turn breaks, nobody continues it.'}
        guarded: {type: boolean, description: 'A message from a platform: if its turn breaks, only the daemon continues it.'}
        repeat: {type: boolean, description: 'This attempt had already begun.'}
    Change:
      type: object
      additionalProperties: false
      required: [agent]
      properties:
        agent: {$ref: '#/components/schemas/AgentName'}
    RunTask:
      type: object
      additionalProperties: false
      required: [command, dir]
      properties:
        command: {type: array, items: {type: string}}
        dir: {type: string, description: 'An absolute path.'}
        env: {type: array, items: {type: string}, description: 'NAME=VALUE pairs. Never stored.'}
        key: {type: string, description: 'At most 256 bytes. A repeat under one key is stored once.'}
    Task:
      type: object
      additionalProperties: false
      required: [id, state, startedAt]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        state: {type: string, enum: [queued, running, succeeded, failed, interrupted, cancelled]}
        agent: {$ref: '#/components/schemas/AgentTask'}
        command: {type: array, items: {type: string}}
        dir: {type: string}
        exitStatus: {type: integer, description: '128 plus the signal, if it was killed.'}
        reason: {type: string}
        output: {type: string, format: byte, description: 'The last 1 MiB of standard output and error, or the final answer of a child.'}
        dropped: {type: integer, minimum: 0, description: 'Bytes before the output that is kept.'}
        startedAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}
    AgentTask:
      type: object
      additionalProperties: false
      required: [parent, child, prompt]
      properties:
        parent: {$ref: '#/components/schemas/AgentName'}
        child: {$ref: '#/components/schemas/AgentName'}
        prompt: {type: string, description: 'Cut short in a listing.'}
        background: {type: boolean, description: 'The child waits for its background work.'}
        result: {type: string, enum: [expected, owed, landed-unanswered, answered, dropped]}
        sandbox: {$ref: '#/components/schemas/Sandbox'}
    Delegate:
      type: object
      additionalProperties: false
      required: [parent, prompt]
      properties:
        parent: {$ref: '#/components/schemas/AgentName'}
        prompt: {type: string}
        worktree: {type: boolean}
        dir: {type: string, description: 'The directory of the parent. Required for a worktree.'}
        inside: {type: boolean, description: 'The parent itself asks, in its open turn.'}
        key: {type: string}
    Delegated:
      type: object
      additionalProperties: false
      required: [task]
      properties:
        task: {$ref: '#/components/schemas/Task'}
        existing: {type: boolean, description: 'The request had been made before.'}
    Printed:
      type: object
      additionalProperties: false
      required: [source]
      properties:
        source: {$ref: '#/components/schemas/ID'}
    Recovered:
      type: object
      additionalProperties: false
      required: [task, preview]
      properties:
        task: {$ref: '#/components/schemas/ID'}
        preview: {type: string}
    Child:
      type: object
      additionalProperties: false
      required: [parent]
      properties:
        parent: {$ref: '#/components/schemas/AgentName'}
        dir: {type: string, description: 'Missing for the directory of the parent.'}
        held: {type: boolean, description: 'It must not be started yet.'}
    Sandbox:
      type: object
      additionalProperties: false
      required: [task, path, branch, inUse]
      properties:
        task: {$ref: '#/components/schemas/ID'}
        path: {type: string}
        branch: {type: string}
        inUse: {type: boolean}
        problem: {type: string}
    Fleet:
      type: object
      additionalProperties: false
      required: [self, hosts]
      properties:
        self: {type: string}
        problem: {type: string, description: 'Why this host is cut off.'}
        hosts: {type: array, items: {$ref: '#/components/schemas/Host'}}
    Host:
      type: object
      additionalProperties: false
      required: [name, unsettled]
      properties:
        name: {type: string}
        version: {type: string}
        problem: {type: string, description: 'Why its agents are not known.'}
        unsettled: {type: integer, minimum: 0, description: 'Messages from this host to it that have not ended.'}
        agents: {type: array, items: {$ref: '#/components/schemas/HostAgent'}}
    HostAgent:
      type: object
      additionalProperties: false
      required: [name, queued]
      properties:
        name: {$ref: '#/components/schemas/AgentName'}
        state: {type: string}
        verdict: {type: string}
        queued: {type: integer, minimum: 0}
    Plugins:
      type: object
      additionalProperties: false
      required: [generation, plugins]
      properties:
        generation: {type: integer, minimum: 0, description: 'The boot that built the registry; 0 until it is built.'}
        plugins: {type: array, items: {$ref: '#/components/schemas/Plugin'}}
    Plugin:
      type: object
      additionalProperties: false
      required: [name, state, backlog]
      properties:
        name: {type: string}
        state: {type: string, enum: [active, reconciling, disabled, broken, pending]}
        description: {type: string}
        problem: {type: string, description: 'Why it is broken or pending, or what of it failed last.'}
        servicePid: {type: integer}
        backlog: {type: integer, minimum: 0, description: 'Events that its hooks have yet to finish.'}
    ChangePlugin:
      type: object
      additionalProperties: false
      required: [action]
      properties:
        action: {type: string, enum: [install, remove, enable, disable]}
        dir: {type: string, description: 'The absolute folder to install. The other actions take a name.'}
        name: {type: string}
        mode: {type: string, enum: [always, if-idle], description: 'The mode of the restart.'}
        user: {type: string}
    PluginChanged:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        restart: {$ref: '#/components/schemas/RestartReply'}
    RemoveSandbox:
      type: object
      additionalProperties: false
      properties:
        force: {type: boolean, description: 'Also delete uncommitted or unmerged work.'}
    RunState: {type: string, enum: [pending, running, succeeded, failed, interrupted, cancelled, skipped]}
    WorkKind: {type: string, enum: [message, delegate, command, workflow]}
    Starter:
      type: object
      additionalProperties: false
      properties:
        agent: {$ref: '#/components/schemas/AgentName'}
        dir: {type: string, description: 'The directory of that agent, which a worktree is made from.'}
        notify: {type: boolean, description: 'The outcome is a result that the agent is owed.'}
    WorkflowFile:
      type: object
      additionalProperties: false
      required: [path, content]
      properties:
        path: {type: string, description: 'Only names the file.'}
        content: {type: string, format: byte, description: 'At most 4 MiB.'}
    RunWorkflow:
      type: object
      additionalProperties: false
      required: [file, dir]
      properties:
        file: {$ref: '#/components/schemas/WorkflowFile'}
        starter: {$ref: '#/components/schemas/Starter'}
        dir: {type: string, description: 'An absolute path.'}
        env: {type: string, format: byte, description: 'NAME=VALUE pairs with a NUL between them. Only PATH and HOME are stored.'}
        key: {type: string, description: 'At most 256 bytes. A repeat under one key is stored once.'}
    RetryWorkflow:
      type: object
      additionalProperties: false
      properties:
        env: {type: string, format: byte, description: 'NAME=VALUE pairs with a NUL between them. Only PATH and HOME are stored.'}
        key: {type: string, description: 'A repeat under the key of the last retry changes nothing.'}
    Workflow:
      type: object
      additionalProperties: false
      required: [id, name, state, dir, total, succeeded, version, startedAt]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        name: {type: string}
        state: {$ref: '#/components/schemas/RunState'}
        reason: {type: string}
        dir: {type: string}
        starter: {$ref: '#/components/schemas/Starter'}
        total: {type: integer, minimum: 0}
        succeeded: {type: integer, minimum: 0}
        version: {type: integer, description: 'Rises with each change to a step.'}
        result: {type: string, description: 'What went wrong, and the outputs of the steps that no other needs.'}
        steps: {type: array, items: {$ref: '#/components/schemas/Step'}}
        startedAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}
    Step:
      type: object
      additionalProperties: false
      required: [name, state, attempts, version]
      properties:
        name: {type: string}
        state: {$ref: '#/components/schemas/RunState'}
        reason: {type: string}
        task: {$ref: '#/components/schemas/ID'}
        attempts: {type: integer, minimum: 0}
        version: {type: integer, minimum: 0}
        log: {type: string, description: 'The last lines that a failed command printed.'}
        output: {type: string, format: byte, description: 'The last 1 MiB of standard output, or the answer of the agent.'}
        dropped: {type: integer, minimum: 0}
        startedAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}
    When:
      type: object
      additionalProperties: false
      required: [zone]
      properties:
        cron: {type: string}
        at: {type: string, description: 'One time, in place of cron.'}
        in: {type: string, description: 'One time, as a span such as 90m from when it is stored.'}
        zone: {type: string, description: 'An IANA name.'}
    Work:
      type: object
      additionalProperties: false
      required: [kind, dir]
      properties:
        kind: {$ref: '#/components/schemas/WorkKind'}
        text: {type: string, description: 'The message, prompt or shell command.'}
        file: {$ref: '#/components/schemas/WorkflowFile'}
        worktree: {type: boolean}
        starter: {$ref: '#/components/schemas/Starter'}
        dir: {type: string, description: 'An absolute path.'}
    AddSchedule:
      type: object
      additionalProperties: false
      required: [when, work]
      properties:
        when: {$ref: '#/components/schemas/When'}
        work: {$ref: '#/components/schemas/Work'}
        env: {type: string, format: byte, description: 'NAME=VALUE pairs with a NUL between them. Only PATH and HOME are stored.'}
        key: {type: string, description: 'At most 256 bytes. A repeat under one key is stored once.'}
    Schedule:
      type: object
      additionalProperties: false
      required: [id, when, kind, preview, skipped]
      properties:
        id: {$ref: '#/components/schemas/ID'}
        when: {$ref: '#/components/schemas/When'}
        kind: {$ref: '#/components/schemas/WorkKind'}
        starter: {$ref: '#/components/schemas/Starter'}
        preview: {type: string}
        next: {type: string, format: date-time}
        skipped: {type: integer, minimum: 0, description: 'Slots that came while a run was still going.'}
        last: {$ref: '#/components/schemas/ScheduledRun'}
    ScheduledRun:
      type: object
      additionalProperties: false
      required: [slot, state, startedAt]
      properties:
        slot: {type: string, format: date-time}
        state: {$ref: '#/components/schemas/RunState'}
        reason: {type: string}
        work: {$ref: '#/components/schemas/ID'}
        startedAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}
    Restart:
      type: object
      additionalProperties: false
      properties:
        mode: {type: string, enum: [always, if-idle], description: 'if-idle queues nothing while a shell task runs. The default is always.'}
        user: {type: string}
        reason: {type: string}
    RestartReply:
      type: object
      additionalProperties: false
      required: [queued, quietMs, boot]
      properties:
        queued: {type: boolean}
        quietMs: {type: integer, minimum: 0}
        refusal: {type: string, description: 'Why none was queued.'}
        tasks: {type: array, items: {$ref: '#/components/schemas/ID'}}
        boot: {type: integer}
    Interval:
      type: object
      additionalProperties: false
      required: [label, start, ms, callers]
      properties:
        label: {type: string}
        start: {type: string, format: date-time}
        ms: {type: integer, minimum: 0}
        callers: {type: string}
    Backup:
      type: object
      additionalProperties: false
      required: [path]
      properties:
        path: {type: string, description: 'Absolute, and not there yet.'}
        bytes: {type: integer, minimum: 0}
    Metrics:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        text: {type: string, description: In Prometheus's text format.}
    Integrity:
      type: object
      additionalProperties: false
      properties:
        damage: {type: string, description: 'The first fault that was found, if any.'}
    Prune:
      type: object
      additionalProperties: false
      required: [before]
      properties:
        before: {type: string, format: date-time}
    Report:
      type: object
      additionalProperties: false
      required: [finished, failed, recovered]
      properties:
        finished: {$ref: '#/components/schemas/Section'}
        failed: {$ref: '#/components/schemas/Section'}
        recovered: {$ref: '#/components/schemas/Section'}
    Section:
      type: object
      additionalProperties: false
      required: [counts, entries]
      properties:
        counts: {type: object, additionalProperties: {type: integer}, description: 'All that belongs here, by subject.'}
        entries: {type: array, items: {$ref: '#/components/schemas/ReportEntry'}, description: 'The newest, oldest first.'}
    ReportEntry:
      type: object
      additionalProperties: false
      required: [subject, at, state]
      properties:
        subject: {type: string, enum: [message, task, workflow, scheduled run]}
        id: {$ref: '#/components/schemas/ID'}
        agent: {$ref: '#/components/schemas/AgentName'}
        at: {type: string, format: date-time}
        state: {type: string}
        title: {type: string}
        reason: {type: string}
    Pruned:
      type: object
      additionalProperties: false
      required: [messages, turns, tasks, workflows, scheduledRuns]
      properties:
        messages: {type: integer, minimum: 0}
        turns: {type: integer, minimum: 0}
        tasks: {type: integer, minimum: 0}
        workflows: {type: integer, minimum: 0}
        scheduledRuns: {type: integer, minimum: 0}
