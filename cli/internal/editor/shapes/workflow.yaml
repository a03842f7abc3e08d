# Workflows and the Machines that they compose. common.yaml explains the notation.
state: &state
  type: enum parallel final history atomic compound -- What the state is. Atomic and compound are inferred.
  id: text -- A name for "#id" targets and inState.
  description: text -- What this is for, in words for readers.
  initial: text -- The state below this one that is entered first.
  states: map state -- The states below this one, by key.
  on: map transitions -- The transition for each event.
  always: transitions -- A transition that is taken as soon as it is enabled.
  after: map transitions -- The transition for each duration, or name from delays.
  onDone: transitions -- The transition for when a final child is reached, or every region has finished.
  invoke: some invoke -- The slots that live while the state is active.
  entry: actions -- What is done on entering.
  exit: actions -- What is done on leaving.
  output: any -- What a final state gives its parent, or at the top what a finished run gives.
  history: enum shallow deep -- How much a history state remembers.
  target: text -- Where a history state goes with no record.
  tags: some text -- Words for readers and tools.
  meta: any -- Data for readers and tools.

workflow:
  <<: *state
  input: jsonSchema -- The schema of the run's input.
  workspace: workspace -- Runs the states in a Sandbox. Write {} for one with only /work.
  context: map any -- The run's variables and their first values, which may use input.
  events: map event -- The events that the Machine knows, by name.
  actors: map slot -- The slots that states invoke, by name. Each has one key, its kind.
  guards: map cel -- Conditions by name. A name is an identifier in any guard.
  actions: map inlineActions -- Actions by name.
  delays: map duration -- Durations or expressions by name, for after.
  triggers: map map some trigger -- The deliveries that start a run, by Hook kind and then event key.
  labels: map any -- Values that runs can be found by, each a template over input.
  concurrency: concurrency -- How many runs may be under way at once.
  pool: pool -- Gives each item of a Source to a worker. It stands in place of states.

workspace:
  repos: repos -- The Repo Slots. Each is cloned to /work/<slot>/default.
  resources: workspaceResources -- The Sandbox's Size.
  image: text -- The Sandbox Image.
  user: text -- The image of the User Container.
  secrets: list text -- The Held secrets. Workspace code gets a Stand-in for each, in the variable of its name.
repos: enum open or repoSlots
repoSlots: map repoSlot
repoSlot: text or binding
binding:
  url!: text -- The repository. With a template over input, each run names its own.
  ref: text -- The base. The default is the remote's default branch.
workspaceResources:
  limits: workspaceLimits -- The most that the Sandbox may use.
workspaceLimits:
  memory: any -- Such as 512Mi or 2Gi.
  cpu: any -- Such as 500m or 2.
  disk: any -- The work folder's size, such as 10Gi.

pool:
  worker!: text -- A machine slot, or for a standing Pool a dispatch.
  source!: source -- Where the items come from.
  itemId: any -- A template over item. The default is the item itself, or its id.
  itemInput: any -- The worker's input, as a template over item and input. The default is the item.
  cap: int or text -- How many workers there may be at a time.
  failures: enum fail report -- Whether a worker's Failure fails the Pool when it ends.
  onDrained: any -- The output, as a template over status, items, failures and input.
  standing: bool -- Whether jr2 keeps one run of this Workflow going.
source:
  items: any -- A list of items, as a template over input and a read's output.
  next: any -- One item or null, as a template over input, active, settled and a read's output.
  open: any -- How many items are left that are not ready.
  read: text -- An http or mcp slot to ask.
  input: any -- That slot's input, as a template over input, active and settled.
  wake: text -- The event by which the Gate source asks for a read.
  pollEvery: duration -- The pause between reads.
  item: jsonSchema -- The schema of an item.
  hooks: map map some feeder -- What deliveries do, by Hook kind and then event key.
  hold: int -- How many pushed items may wait.
feeder:
  if: cel -- A condition over payload, caller, delivery and input.
  carry: any -- The item that the delivery brings.
  reread: bool -- Whether the delivery asks for a read.
  skip: text -- Why the delivery is passed over.
  reply: text -- The text for the person behind the delivery.

concurrency:
  key: any -- A template over input. Runs with the same key share the limit.
  limit: int -- How many runs with one key may be under way.
  overlap: enum queue skip cancel -- What a start beyond the limit does.
event:
  input: jsonSchema -- The schema of the event's fields.
  description: text -- What the event means. People at a Gate and models read it.
  audience: enum any external agent -- Keeps the event to Gates (external) or to Agents (agent).
trigger:
  if: cel -- A condition over payload, caller and delivery.
  key: any -- A template that gives each run its own key. The default is the delivery's id.
  input: any -- The run's input.
  reply: text -- The text for the person behind the delivery.

transitions: some oneTransition
oneTransition: text or transition
transition:
  target: text -- A sibling, .child or "#id". With none, only the actions run.
  guard: cel -- A condition, in bare CEL.
  actions: actions -- What is done on the way.
  reenter: bool -- Whether the source is left and entered again, which restarts its timers and invokes.
  description: text -- What this is for, in words for readers.

actions: some oneAction
oneAction: text or action
inlineActions: some action
action:
  assign: map any -- Sets keys of the context.
  raise: map any -- Queues one of the Machine's own events, written as {type, ...fields}.
  emit: map any -- Sends an event, written as {type, ...fields}, to whoever watches the run.
  answer: any -- Sets the answer to an Agent's pick.
  steer: steer -- Gives text to an Agent.
steer:
  agent!: text -- An Agent slot of this Machine.
  text!: text -- What it is told.
  from: text -- The Agent whose words they are.

invoke:
  src!: text -- A key of actors, or gate, or fail.
  id: text -- The invoke's name, which a Gate takes. The default is the state's key path.
  input: any -- What the slot is given.
  fromPick: text -- The pick whose params are copied into the input.
  onDone: transitions -- The transition for when the slot is done. It sees event.output.
  onError: transitions -- The transition for a Failure or a defect. It sees event.error.

slot:
  http: http -- An Effect that calls a URL.
  gate: gate -- A Gate that also hears Hooks.
  mcp: mcp -- An Effect that makes one request of an MCP server.
  command: command -- An Effect that runs a program in the Workspace.
  worktree: worktree -- An Effect that cuts a Worktree.
  push: push -- An Effect that pushes the branch of a Worktree.
  agent: agent -- A model that moves the run by picking events.
  machine: child -- Another file, run as a child within the same run.
  dispatch: dispatch -- An Effect that starts a run of a Workflow.
  openBody: openBody -- Runs a Chart on the parts that this Machine lends.
child:
  file!: text -- The file's path from this one, or jr2:task.
  customize: customize -- What to bind or replace in it.
customize:
  agents: map map any -- By slot, any fields of an Agent.
  effects: map map any -- By slot, the Open parts of an Effect.
  gates: map map any -- By slot, the look of a Gate.
  actors: map customize -- By slot, the same for a child of the child.
  repos: repos -- The Repo Slots of its Workspace.
  resources: workspaceResources -- The Size of its Workspace.
  image: text -- The Sandbox Image of its Workspace.
  user: text -- The image of its Workspace's User Container.

command:
  argv!: enum open or arguments -- The program and its arguments. Each item is exactly one, and no shell reads them.
  input: jsonSchema -- The schema of the invoke's input, beside worktree and sha.
  env: map any -- Variables, each a template, {secret} or {secretFile}. Naming a secret makes the command credentialed.
  timeout: duration -- How long it may run. The default is 10m.
  tail: int -- How many of the output's last characters to keep.
  pin: bool -- Whether a credentialed command runs at the input's sha.
arguments: list any
worktree:
  expect: enum new existing -- Refuses the cut unless the branch is so.
  timeout: duration -- How long it may take. The default is 10m.
push:
  slot: text -- The Repo Slot. It is required if there are several.
  pin: bool -- Whether to push the input's sha, and not the branch's tip.
  squash: bool -- Whether to push one commit, with the input's message.
  sign: bool -- Whether to sign the commits.
  force: bool -- Whether to overwrite a remote branch that has moved.
  timeout: duration -- How long it may take. The default is 5m.

dispatch:
  workflow!: text -- The Workflow, or wrapper/name for a named Chart.
  input: jsonSchema -- The schema of the invoke's input. Within the Instance, the default is the Workflow's own.
  key: any -- A template over input. Each key has one run.
  wait: bool -- Whether to wait for the run's end.
  timeout: duration -- How long to try, and to wait.
  target: enum open or target -- Another Instance.
target:
  url!: text -- Its origin, such as https://jr2.example.com.
  token!: text -- The name of the secret that holds one of its tokens.

openBody:
  lends: lends -- What a Chart may use, by name.
  allows: allows -- What a Chart's own Agents may have.
  ceilings!: ceilings -- The limits of one Chart.
lends:
  agents: list text -- Agent slots.
  effects: list text -- Effect slots.
  machines: list text -- Child Machines.
  gates: list text -- Gate slots.
  guards: list text -- Named guards.
  actions: list text -- Named actions that only assign and emit.
  delays: list text -- Named delays.
  gate: bool -- Whether a Chart may invoke gate.
  fail: bool -- Whether a Chart may invoke fail.
allows:
  models: list text -- The models, each as <provider>/<id>.
  workspace: some enum none read write -- The Workspace accesses. Any Agent may have none.
ceilings:
  turns!: int -- Turns, at any depth.
  wallClock!: duration -- Time from the Chart's start.
  transitions!: int -- Microsteps, at any depth.
  fanOut!: int -- The Chart's invokes at one time.
  size!: int -- Bytes of the Chart, without spaces.

http:
  method!: enum GET HEAD POST PUT PATCH DELETE OPTIONS -- The request's method.
  url!: parts -- The URL. It may use vars, and {secret} parts in its path.
  auth: auth -- How the request is authenticated.
  headers: map parts -- Headers that are the same in every call. They may have {secret} parts.
  input: jsonSchema -- The schema of the invoke's input.
  request: request -- What varies from call to call, as templates over input.
  body: fileBody -- A Worktree's file as the body, in place of request.
  response: response -- What is known of the response.
  timeout: duration -- How long to wait.
  maxBody: int -- How many bytes of the response to keep.
  idempotent: bool -- Whether the target treats a repeat as the same call.
parts: some part
part: text or secretPart
secretPart:
  secret!: text -- The name of the secret whose value goes here.
auth:
  bearer: text -- The name of the secret that is sent as a bearer token.
  basic: basic -- A user and a password.
  oauth2: oauth2 -- A token from OAuth2 client credentials.
basic:
  user!: text -- The user's name.
  password!: text -- The name of the secret that holds the password.
request:
  path: list any -- Segments, each escaped and added to the URL's path.
  query: map any -- Each parameter's value or values. A null is left out.
  headers: map any -- Each header's value or values. A null is left out.
  json: any -- A JSON body.
  form: map any -- A form body.
  text: any -- A text body.
fileBody:
  file!: text -- Its path from the input's worktree, as a template over input.
  segments: list any -- Segments, each escaped and added to the URL's path.
  contentType: text -- The default is application/octet-stream.
response:
  json: jsonSchema -- The schema of event.output.json.

gate:
  meta: jsonSchema -- The schema of what the Gate shows.
  key: any -- A template over meta, under which the open Gate is indexed.
  hooks: map map some handler -- What deliveries do, by Hook kind and then event key.
  delivers: list text -- The events that handlers and the look may send.
  since: enum run or duration -- How far back the Gate takes deliveries that came early.
  look: enum none open or look -- Asks the service, in case a delivery is lost.
  reply: text -- The text for the person behind a delivery.
handler:
  key: any -- A template over payload, which must equal the Gate's key.
  if: cel -- A condition over payload, meta and caller.
  send!: map any -- The event to send, written as {type, ...fields}.
look:
  read!: text -- An http slot that is GET, HEAD or idempotent.
  input: any -- That slot's input, as a template over meta.
  every: duration -- The pause between calls.
  until!: some until -- What ends the wait. The first that holds sends its event.
until:
  if!: cel -- A condition over meta and output.
  send!: map any -- The event to send, written as {type, ...fields}.

mcp:
  server!: text -- A server under mcp in jr2.yaml.
  call: text -- The tool to call.
  read: text -- The URI of the resource to read.
  prompt: text -- The prompt to get.
  input: jsonSchema -- The schema of the arguments.
  timeout: duration -- How long to wait. The default is the server's.
  maxBody: int -- How many bytes of the result to keep.
  idempotent: bool -- Whether the server treats a repeat as the same call.

agent:
  model!: text -- The model, as <provider>/<id>.
  workspace: enum write read none -- What the Agent may do in the Workspace around it. The default is write.
  instructions: text -- The start of the system prompt.
  description: text -- Words for readers. The model does not see them.
  thinkingLevel: enum off minimal low medium high xhigh -- How much the model reasons.
  steerable: bool -- Whether Callers may steer the Agent.
  mcp: list allowlist -- The tools that the model may call.
  budget: budget -- What one Turn may use.
allowlist:
  server!: text -- A server under mcp in jr2.yaml.
  tools: some text -- The tools' names, or "*" for all. A remote server needs it, and a stdio server has none.
budget:
  tokens!: int -- The most tokens before the Turn ends as agent.fault.
