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
  git: git -- How jr2 reads, pushes to and signs for repositories.
  sandbox: sandboxSettings -- What holds for every Sandbox.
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
  hosts: list text -- The https hosts toward which Workspace code may spend it, such as api.github.com.
  headers: list text -- The headers that may carry it. The default is authorization, x-api-key, x-goog-api-key and api-key.
  paths: list text -- The starts of the paths that it may go to. The default is every path.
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
  url: text -- A remote server's Streamable HTTP endpoint.
  command: text -- The program of a stdio server, which runs in the Agent's Sandbox. It stands in place of url.
  args: list text -- That program's arguments.
  secret: text -- The name of the secret that is sent as a bearer token.
  auth: serverAuth -- Another way to authenticate, in place of secret.
  timeout: duration -- How long to wait for one call.
serverAuth:
  oauth2!: oauth2 -- A token from OAuth2 client credentials.

git:
  credentials: list gitCredential -- The entry with the longest match serves a repository.
gitCredential:
  match!: text -- The start of repositories' URLs, such as github.com/acme, or * for all.
  token: text -- The name of the secret that reads over https.
  user: text -- The user that goes with a token. The default is x-access-token.
  sshKey: text -- The name of the secret with the private key that reads over ssh.
  knownHosts: text -- The path of a known_hosts file, or its lines. An sshKey needs it.
  push: gitPush -- What pushes. Without it, nothing does.
  sign: gitSign -- The key that signs commits, and whose they then are.
  committer: gitPerson -- Who commits a squash that is not signed.
gitPush:
  token: text -- The name of the secret that pushes over https.
  sshKey: text -- The name of the secret with the private key that pushes over ssh.
gitPerson: &gitPerson
  name!: text -- The committer's name.
  email!: text -- The committer's email address.
gitSign:
  <<: *gitPerson
  sshKey: text -- The name of the secret with an ssh private key.
  gpgKey: text -- The name of the secret with an armoured GPG private key, in place of sshKey.

sandboxSettings:
  resources: sandboxResources -- The Size of a Sandbox, where its Workspace states none.
  lease: duration -- How long a Sandbox lives on once nothing renews it. The default is 30m.
  most: int -- How many Sandboxes jr2 dev runs at once.
  nodeSelector: map text -- The labels of the nodes that run Sandboxes.
  tolerations: list toleration -- The taints that a Sandbox's pod tolerates.
  runtimeClassName: text -- The RuntimeClass of those pods, such as gvisor.
  priorityClassName: text -- Their PriorityClass.
sandboxResources:
  limits: sandboxLimits -- The most that a Sandbox may use.
sandboxLimits:
  memory: any -- Its memory, such as 2Gi.
  cpu: any -- Its CPUs, such as 2 or 500m.
  disk: any -- The size of its work folder, such as 10Gi.
toleration:
  key: text -- The taint's key.
  operator: enum Equal Exists -- Whether the taint's value must be equal to this one.
  value: text -- The taint's value.
  effect: enum NoSchedule PreferNoSchedule NoExecute -- The taint's effect. The default is all three.
  tolerationSeconds: int -- How long a pod stays on a node that gets a NoExecute taint.

rateLimit:
  default: int -- The limit of each Caller.
  anonymous: int -- The limit of requests with no credential.
  callers: map int -- Exceptions, by a token's name or <issuer>:<name>.
runs:
  retain: duration -- How long an ended run and a line of a Hook's log are kept.
  volume: text or int -- The space for all conversations, such as 5Gi.
audit:
  retain: duration -- How long an entry is kept.
