# jr2.yaml and its overlays. common.yaml explains the notation.
config:
  name: text -- The Instance's name, in lower-case letters, digits and inner hyphens. The default is the folder's.
  vars: map any -- Constants for any field, read as {{ vars.name }}. An environment's overlay changes their values.
  secrets: list secret -- The secrets that Effects, Hooks, providers and servers may name.
  callers: callers -- Who may do what.
  hooks: map hook -- The webhooks that the Instance takes, by name.
  providers: map provider -- The providers of models, by name.
  mcp: map server -- The MCP servers, by name.
  cors: list text -- The origins that a browser may call from, such as https://ops.example.com.
  rateLimit: rateLimit -- How many requests a Caller may make in a second.
  runs: runs -- How much of ended runs is kept.
  audit: audit -- How much of the audit log is kept.
  caBundle: text -- The path of a PEM file whose certificates every outgoing call trusts.
  observation: enum scoped open -- With open, anyone may see which states runs are in.
  schedules: map schedule or list namedSchedule -- The cron lines that start runs, by name.
  kitRegistry: text -- Where jr2 kit push has put the services' images, such as registry.example.com/jr2.
  kubernetes: kubernetes -- How jr2 up runs the Instance.

schedule: &schedule
  workflow!: text -- The Workflow to start, or wrapper/name for a named Chart.
  cron!: text -- Minute, hour, day, month and weekday, such as "30 6 * * mon-fri".
  timezone: text -- An IANA name, such as Europe/Berlin. The default is UTC.
  input: any -- The run's input.
  overlap: enum skip queue cancel allow -- What a tick does while the last run is live.
namedSchedule:
  <<: *schedule
  name: text -- The schedule's name. The default is its Workflow's.

kubernetes:
  overlay: enum trial production -- With trial, Postgres and Redis run in the cluster. With production they are yours.
  context: text -- The kubeconfig's context to use in place of the current one.
  url: text -- Where people reach the Instance, such as https://jr2.example.com.
  collector: text -- The OTLP address that traces go to.
  patches: text -- A folder of the Instance with a Kustomize Component, which is laid over the overlay.

secret:
  name!: text -- The name by which everything else refers to the secret.
  value: text -- The value itself, which then stands in your repository.
  valueFrom: valueFrom -- Where the value comes from.
valueFrom:
  env: text -- A variable of the process, or else of .env.
  secretKeyRef: secretKeyRef -- A key of a Kubernetes Secret.
secretKeyRef:
  name!: text -- The Kubernetes Secret's name.
  key!: text -- The key in it.

callers:
  tokens: map namedToken -- The tokens that jr2 makes, by name.
  issuers: list issuer -- The identity providers whose JWTs are taken.
  people: map person -- People by name, each with the ids that services know them by.
  groups: map may -- The scopes of each group that people are in.
namedToken:
  may!: may -- The token's scopes.
may:
  start: grant -- The Workflows whose runs it may start.
  read: grant -- The Workflows whose runs it may read.
  answer: enum all or list answerable -- The Workflows, or single Gates, that it may answer.
  cancel: grant -- The Workflows whose runs it may cancel.
  steer: grant -- The Workflows whose Agents it may steer.
grant: enum all or list text
answerable: text or gatesOf
gatesOf:
  workflow!: text -- The Workflow's name.
  gates!: list text -- The names of its Gates.
issuer:
  issuer!: text -- The JWT's iss, character for character.
  audience!: text -- A value that the JWT's aud must have.
  jwks: text -- The URL of the issuer's keys. The default comes from discovery.
  claims: claims -- Which claims describe the Caller.
  groups: map may -- The scopes of each value of the groups claim.
  login: bool -- Whether people sign in through this issuer, with audience as the id of a public client.
claims:
  name: text -- The claim that names the Caller. The default is sub.
  shown: text -- The claim that is shown beside the name. The default is email.
  groups: text -- The claim whose values give scopes. The default is groups.
person:
  ids!: list text -- Each is <issuer>:<sub> or <hook kind>:<id>.
  groups: list text -- The groups that the person is in.

hook:
  kind!: text -- A shipped kind, such as github or slack, or one under kinds/.
  secret: some text -- The name of the secret that deliveries are checked with, or two while one is rotated.
  publicKey: some text -- The service's Ed25519 key, or two while one is rotated.
  may: hookMay -- What the Hook's deliveries may do.
  actAs: enum hook person -- Whether a delivery has the Hook's scopes, or those of the person behind it.
hookMay:
  answer: grant -- The Workflows that it reaches. The default is all.

provider:
  api!: enum openai-completions anthropic-messages -- The protocol that the provider speaks.
  baseUrl!: text -- The start of its URLs, such as https://api.openai.com/v1.
  secret: text -- The name of the secret that holds its key.
  contextWindow: int -- The tokens that a model takes. Without it, a conversation is never compacted.
  maxTokens: int -- The most tokens of one answer.
  models: map modelLimits -- Limits of single models, by id.
modelLimits:
  contextWindow: int -- The tokens that this model takes.
  maxTokens: int -- The most tokens of one of its answers.

server:
  url!: text -- The server's Streamable HTTP endpoint.
  secret: text -- The name of the secret that is sent as a bearer token.
  auth: serverAuth -- Another way to authenticate, in place of secret.
  timeout: duration -- How long to wait for one call.
serverAuth:
  oauth2!: oauth2 -- A token from OAuth2 client credentials.

rateLimit:
  default: int -- The limit of each Caller.
  anonymous: int -- The limit of requests with no credential.
  callers: map int -- Exceptions, by a token's name or <issuer>:<name>.
runs:
  retain: duration -- How long an ended run and a line of a Hook's log are kept.
  volume: text or int -- The space for all conversations, such as 5Gi.
audit:
  retain: duration -- How long an entry is kept.
