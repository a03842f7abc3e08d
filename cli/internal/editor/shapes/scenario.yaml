# Scenario files. common.yaml explains the notation.
scenario:
  tests!: list test -- The scenarios of the Workflow that this file is named for.
test:
  name!: text -- What the scenario shows.
  input: any -- The run's input.
  run: run -- How the run starts.
  steps!: list step -- What happens, with one key in each item.
run:
  id: text -- The run's id.
  startedBy: who -- Who starts the run.
  queued: bool -- Whether the run first waits for its concurrency slot.
  under: text -- Another Machine to start under, for migrate and retry.
  sandboxes: enum ready wait -- Whether each Sandbox is ready at once, or waits for sandbox steps.

who: text or caller
caller:
  via: text -- How the Caller was proved, such as token or jwt.
  name: text -- The Caller's name.
  shown: text -- What is shown beside the name.
  issuer: text -- The issuer of its JWT.
  person: text -- The person that it is.
  groups: list text -- Its groups.
  onBehalfOf: any -- The id of the person behind a delivery.
  checked: list text -- Which of these fields jr2 has checked.

step:
  answer: answerStep -- Answers an open Gate.
  deliver: deliverStep -- Gives the run a verified delivery.
  look: lookStep -- Gives an open Gate's look one output.
  settle: settleStep -- Ends a running Effect.
  pick: pickStep -- Sends an Agent's pick.
  fault: faultStep -- Ends an Agent's Turn with agent.fault.
  sandbox: sandboxStep -- Brings a Sandbox to a phase.
  advance: duration -- Moves the clock, and fires each timer on the way.
  tick: tickStep -- Moves the clock to a schedule's next tick. The first starts the run.
  begin: map any -- Gives a queued run its slot. Write {}.
  cancel: cancelStep -- Cancels the run.
  defect: text -- Gives the run a defect with this reason.
  retry: retryStep -- Retries a run that ended as error.
  migrate: migrateStep -- Moves the run to this file's Workflow.
  expect: expectation -- Compares what it names.
answerStep:
  gate!: text -- The Gate's address.
  event!: any -- The event, written as {type, ...fields}.
  as: who -- Who answers.
  refused: bool -- Whether the run must refuse the event.
deliverStep:
  kind!: text -- The Hook kind.
  key!: text -- The event key.
  payload!: any -- The payload. It needs only the fields that handlers read.
  id: text -- The delivery's id.
  as: who -- Who is behind the delivery.
  reply: any -- The reply that it must get.
  verdict: enum held existing hold-full reread paused skipped -- What a Pool's Source must make of it.
tickStep:
  schedule!: text -- The schedule's name.
  after: text -- The time after which to find the tick. The default is now.
  at: text -- The time that the tick must have.
lookStep:
  gate!: text -- The Gate's address.
  output!: map any -- The call's outcome, written as for settle.
  request: map any -- What the look must send, key by named key.
settleStep:
  slot!: text -- The Effect's slot.
  output!: map any -- Its outcome. Only the key outcome is needed.
pickStep:
  agent!: text -- The Agent's path.
  event!: any -- The pick, written as {type, ...params}.
  refused: bool -- Whether the run must refuse the pick.
faultStep:
  agent!: text -- The Agent's path.
  reason!: text -- The fault's reason.
sandboxStep:
  phase!: enum provisioning attaching ready failed lost -- What the Sandbox comes to.
  at: text -- Its Workspace's address, if the run has several.
  reason: text -- One word for why it is lost.
  message: text -- Why it failed or is lost.
cancelStep:
  force: bool -- Whether the run skips its cleanup.
  as: who -- Who cancels.
retryStep:
  assembly: enum current -- Retries under this file's Workflow.
  refused: bool or text -- That the retry must be refused, or a part of the reason.
migrateStep:
  refused: bool or text -- That the run must be left, or a part of the reason.

expectation:
  status: text -- The run's status, such as active, done, failed, error, cancelled or none.
  ending: enum cancelled error none -- How a run that is cleaning up will end.
  value: any -- The active states.
  context: map any -- The context, key by named key.
  output: any -- The whole output.
  fault: text -- A part of the message of the run's defect.
  gates: list text -- The addresses of all open Gates, in any order.
  requests: map map any -- What each slot's running Effect sends, key by named key.
  agents: map agentExpectation -- What each Agent is told.
  pool: poolExpectation -- Where a Pool's items stand.
  sandbox: sandboxExpectation -- How a Sandbox stands.
  labels: map any -- The run's labels.
  concurrencyKey: any -- The run's concurrency key.
poolExpectation:
  at: text -- The Pool's address, if the run has several.
  active: list any -- The ids of the items that have a worker, in order.
  held: list any -- The ids of those that wait, in order.
  refused: list any -- The ids of those that got no run.
sandboxExpectation:
  at: text -- Its Workspace's address, if the run has several.
  live: bool -- Whether the run holds it, and it is not lost.
  phase: enum placing provisioning attaching ready lost -- Its phase.
  repos: map any -- Each Repo Slot's url, or {url, ref}.
agentExpectation:
  open: bool -- Whether the Agent is in a Turn.
  prompt: text -- Its Turn's prompt.
  cwd: text -- Its Turn's working directory.
  model: text -- Its Turn's model.
  thinkingLevel: text -- Its Turn's thinking level.
  allowed: list text -- Its Allowed picks, in any order.
  outstanding: any -- The event of its outstanding pick, or null.
  answer: any -- The whole answer to its latest pick.
  steering: list text -- Every text that steer actions have given it, oldest first.
