package api

import (
	"encoding/json"

	"jr2.local/kit/caller"
)

// Headers that a client may send.
const (
	HeaderOnBehalfOf     = "jr2-on-behalf-of"
	HeaderIdempotencyKey = "Idempotency-Key"
)

// HeaderNext holds the cursor of the following page, in an answer whose format has no place for it.
const HeaderNext = "jr2-next"

// Limits on what a client sends.
const (
	// MaxBody bounds a run's input and an answer.
	MaxBody = 1 << 20
	// MaxWaitSeconds bounds the wait for a run's end, below the time that Envoy gives an answer.
	MaxWaitSeconds = 25
	// MaxDelivery bounds a delivery of any kind. Each kind states its own limit, at or below it.
	MaxDelivery = 25 << 20
	// MaxHeaderText bounds each of the headers above, in characters.
	MaxHeaderText = 256
)

func needs(scopes ...caller.Scope) []caller.Scope { return scopes }

// Object is an answer whose fields another module defines.
type Object map[string]any

// Event is the body of an answer. Its payload stands beside Type.
type Event struct {
	Type string `json:"type"`
}

// The query parameters that lists share.
var (
	workflowParam = Param{Name: "workflow", Summary: "Only this Workflow"}
	limitParam    = Param{Name: "limit", Summary: "The most items in a page", Number: true}
	afterParam    = Param{Name: "after", Summary: "Only the entries after this seq"}
	cursorParam   = Param{Name: "cursor", Summary: `The "next" of the page before`}
)

// The routes that Envoy serves. It and the routers try them in turn, so the busiest stand first.
var (
	StartRun = add(Route{
		Method: "POST", Path: "/workflows/{workflow}/runs", Owner: Runhost, MaxBody: MaxBody,
		Access: Scoped, Scopes: needs(caller.Start),
		Summary: "Start a run, or resume a standing Pool",
		Body:    json.RawMessage{}, Answer: Started{}, Creates: true, Repeatable: true,
		Query:    []Param{{Name: "drop-held", Summary: "true: a standing Pool drops its held items as it resumes"}},
		Conflict: "No slot is free, the standing Pool is live, or the Chart is unrunnable",
	})
	AnswerGate = add(Route{
		Method: "POST", Path: "/runs/{run}/gates/{gate}/events", Owner: Runhost, MaxBody: MaxBody,
		Access: Scoped, Scopes: needs(caller.Answer),
		Summary: "Answer a Gate",
		Body:    Event{}, Answer: Moved{}, Repeatable: true,
		Query:    []Param{{Name: "opening", Summary: "Answer only this opening of the Gate"}},
		Conflict: "Guards refuse the event, or the Gate is open under another opening",
	})
	PostDelivery = add(Route{
		Method: "POST", Path: "/hooks/{hook}", Owner: Hookdoor, Access: Open, MaxBody: MaxDelivery,
		Summary: "Take a signed delivery from an outside service",
		Body:    json.RawMessage{}, Answer: Outcome{},
	})

	GetHealth = add(Route{
		Method: "GET", Path: "/healthz", Owner: Runhost, Access: Open,
		Summary: "Say that the Instance is up, with its version",
		Answer:  Health{},
	})
	GetReadiness = add(Route{
		Method: "GET", Path: "/readyz", Owner: Runhost, Access: Open,
		Summary: "Say whether the Instance can take work",
		Answer:  Readiness{},
	})
	GetWhoami = add(Route{
		Method: "GET", Path: "/whoami", Owner: Authn, Access: AnyCaller,
		Summary: "Show the Caller and its scopes",
		Answer:  Whoami{},
	})
	GetConsoleConfig = add(Route{
		Method: "GET", Path: "/console/config", Owner: Authn, Access: Open,
		Summary: "List the issuers at which people sign in",
		Answer:  ConsoleConfig{},
	})
	MakeSignInLink = add(Route{
		Method: "POST", Path: "/console/links", Owner: Authn, Access: AnyCaller, MaxBody: MaxBody,
		Summary: "Make a link that signs one browser in as this token",
		Answer:  SignInLink{},
	})
	StartSession = add(Route{
		Method: "POST", Path: "/console/sessions", Owner: Authn, Access: AnyCaller, MaxBody: MaxBody,
		Summary: "Trade a link's code, sent as the bearer, for a session",
		Answer:  Session{},
	})
	GetConsoleAsset = consoleFile("/console/assets/{file}", "Serve a script, style or image of the Console")
	GetConsolePage  = consoleFile("/console/{page:.*}", "Serve the Console")
	GetConsole      = consoleFile("/console", "Serve the Console")
	GetRoot         = consoleFile("/", "Serve the Console, also to a person who returns from an issuer")

	GetOpenAPI = add(Route{
		Method: "GET", Path: "/openapi.json", Owner: Authn, Access: AnyCaller,
		Summary: "Describe these routes in OpenAPI",
		Answer:  Object{},
	})
	GetAssembly = add(Route{
		Method: "GET", Path: "/assembly", Owner: Runhost, Access: Observe,
		Summary: "Show the current Assembly and those that live runs hold",
		Answer:  Assemblies{},
	})

	// RefusePublish exists so that an attempt to publish from outside is refused on record.
	RefusePublish = add(Route{
		Method: "PUT", Path: "/assembly", Owner: Runhost, Access: Nobody, MaxBody: MaxBody,
		Summary: "Always 403: only converge publishes, on a port that Envoy does not reach",
	})
	ListAudit = add(Route{
		Method: "GET", Path: "/audit", Owner: Runhost, Access: Scoped, Scopes: needs(caller.Read),
		Summary: "List acts and refused attempts, newest first",
		Answer:  AuditLog{}, Exports: []string{"application/jsonl", "text/csv"},
		Query: []Param{
			{Name: "caller", Summary: "Only the Caller or person of this name"},
			workflowParam,
			{Name: "run", Summary: "Only this run"},
			{Name: "act", Summary: "Only this act"},
			{Name: "since", Summary: "From this time, date or duration ago"},
			{Name: "until", Summary: "Before this time, date or duration ago"},
			{Name: "format", Summary: "json, or jsonl or csv with the cursor in the header jr2-next"},
			limitParam, cursorParam,
		},
	})

	ListWorkflows = add(Route{
		Method: "GET", Path: "/workflows", Owner: Runhost, Access: Observe,
		Summary: "List Workflows",
		Answer:  []WorkflowEntry{},
	})
	GetWorkflow = add(Route{
		Method: "GET", Path: "/workflows/{workflow}", Owner: Runhost, Access: Observe,
		Summary: "Show a Workflow and the schema of its input",
		Answer:  Workflow{},
	})
	GetMachine = add(Route{
		Method: "GET", Path: "/workflows/{workflow}/machine", Owner: Runhost, Access: Observe,
		Summary: "Show a Workflow's states and transitions",
		Answer:  Object{},
	})
	FollowWorkflow = add(Route{
		Method: "GET", Path: "/workflows/{workflow}/events", Owner: ConsoleAPI, Access: Observe, Stream: true,
		Summary: "Follow the states of a Workflow's live runs",
	})
	ObserveRuns = add(Route{
		Method: "GET", Path: "/workflows/{workflow}/runs", Owner: Runhost, Access: Observe,
		Summary: "List the states of a Workflow's live runs",
		Answer:  []Observation{},
	})
	GetChartSchema = add(Route{
		Method: "GET", Path: "/workflows/{workflow}/chart-schema", Owner: Runhost, Access: Observe,
		Summary: "Show the JSON Schema of the Charts that a wrapper may admit",
		Answer:  Object{}, Query: []Param{{Name: "body", Summary: "The openBody slot, if there are several"}},
	})
	// StartChart has no {workflow}, since a scope may open one Chart and not its wrapper.
	StartChart = add(Route{
		Method: "POST", Path: "/workflows/{wrapper}/charts/{chart}/runs", Owner: Runhost, MaxBody: MaxBody,
		Access: Scoped, Scopes: needs(caller.Start),
		Summary: "Start a run of a named Chart",
		Body:    json.RawMessage{}, Answer: Started{}, Creates: true, Repeatable: true, Conflict: "No slot is free, or the Chart is unrunnable",
	})
	PutChart = add(Route{
		Method: "PUT", Path: "/workflows/{wrapper}/charts/{chart}", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Add or replace a runtime Chart",
		Body:    json.RawMessage{}, Answer: Chart{}, Creates: true, Conflict: "A Chart file has that name, or the wrapper has too many",
	})
	DeleteChart = add(Route{
		Method: "DELETE", Path: "/workflows/{wrapper}/charts/{chart}", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Delete a runtime Chart",
		Empty:   true,
	})
	GetRunMachine = add(Route{
		Method: "GET", Path: "/workflows/{workflow}/runs/{run}/machine", Owner: Runhost, Access: Observe,
		Summary: "Show the states and transitions of a run's own Machine",
		Answer:  Object{}, Query: []Param{{Name: "assembly", Summary: "Under this Assembly, which one of its steps names"}},
	})
	ObserveRun = add(Route{
		Method: "GET", Path: "/workflows/{workflow}/runs/{run}/events", Owner: ConsoleAPI, Access: Observe, Stream: true,
		Summary: "Follow the states of a live run",
	})

	ListRuns = add(Route{
		Method: "GET", Path: "/runs", Owner: Runhost, Access: Scoped, Scopes: needs(caller.Read),
		Summary: "List runs, newest first",
		Answer:  RunList{},
		Query: []Param{
			{Name: "status", Summary: "live, ended, all, or statuses separated by commas. The default is live, or all with label or outcome"},
			{Name: "label", Summary: "Only runs with this label, as name=value. With several, a run must have them all", Repeats: true},
			{Name: "outcome", Summary: "unknown: only runs with an Effect that may or may not have gone out"},
			{Name: "since", Summary: "Only runs since then: a duration such as 7d, a date or an RFC 3339 time"},
			workflowParam, limitParam, cursorParam,
		},
	})
	ResolveRun = add(Route{
		Method: "GET", Path: "/runs/resolve", Owner: Runhost, Access: AnyCaller,
		Summary: "Find run ids by their first characters",
		Answer:  Resolved{},
		Query:   []Param{{Name: "prefix", Summary: "The first characters of a run id", Required: true}},
	})
	GetRun = add(Route{
		Method: "GET", Path: "/runs/{run}", Owner: Runhost, Access: Scoped, Scopes: needs(caller.Read, caller.Answer),
		Summary: "Show a run, and the Gates that the Caller may answer",
		Answer:  RunStatus{},
		Query:   []Param{{Name: "wait", Summary: "Answer as soon as the run has ended, or after this many seconds, at most 25", Number: true}},
	})
	GetHistory = add(Route{
		Method: "GET", Path: "/runs/{run}/history", Owner: Runhost, Access: Scoped, Scopes: needs(caller.Read),
		Summary: "List a run's steps, oldest first",
		Answer:  History{}, Query: []Param{limitParam, cursorParam},
	})
	FollowRun = add(Route{
		Method: "GET", Path: "/runs/{run}/events", Owner: ConsoleAPI, Stream: true,
		Access: Scoped, Scopes: needs(caller.Read),
		Summary: "Follow a run",
	})
	CancelRun = add(Route{
		Method: "POST", Path: "/runs/{run}/events", Owner: Runhost, MaxBody: MaxBody,
		Access: Scoped, Scopes: needs(caller.Cancel),
		Summary: "Cancel a run",
		Body:    Cancel{}, Answer: Moved{}, Conflict: "The run has ended",
	})
	RetryRun = add(Route{
		Method: "POST", Path: "/runs/{run}/retry", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Give a run that ended as error its failed event again",
		Body:    Retry{}, Answer: Moved{}, Repeatable: true, Conflict: "The run is no error, or cannot be retried safely",
	})
	PurgeRun = add(Route{
		Method: "POST", Path: "/runs/{run}/purge", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Erase an ended run",
		Body:    Purge{}, Answer: Purged{}, Conflict: "The run has not ended",
	})
	PurgeRuns = add(Route{
		Method: "POST", Path: "/runs/purge", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Erase a page of the ended runs that have some labels",
		Body:    PurgeByLabel{}, Answer: Purged{}, Query: []Param{cursorParam},
	})
	MigrateRuns = add(Route{
		Method: "POST", Path: "/workflows/{workflow}/migrate", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Move a page of live runs to the current Assembly",
		Body:    Migrate{}, Answer: Migration{}, Query: []Param{limitParam, cursorParam},
	})

	ListAgents = add(Route{
		Method: "GET", Path: "/runs/{run}/agents", Owner: Runhost, Access: Scoped, Scopes: needs(caller.Steer),
		Summary: "List a run's Agents",
		Answer:  []Agent{},
	})
	SteerAgent = add(Route{
		Method: "POST", Path: "/runs/{run}/steering", Owner: Runhost, MaxBody: MaxBody,
		Access: Scoped, Scopes: needs(caller.Steer),
		Summary: "Send an Agent a Steering message",
		Body:    Steer{}, Answer: Steered{}, Accepts: true, Repeatable: true, Conflict: "The run has ended, or has no such Agent",
	})
	ListConversations = add(Route{
		Method: "GET", Path: "/runs/{run}/conversations", Owner: Runhost, Access: Scoped, Scopes: needs(caller.Read),
		Summary: "List a run's conversations",
		Answer:  []Conversation{},
	})
	GetConversation = add(Route{
		Method: "GET", Path: "/runs/{run}/conversations/{conversation}", Owner: Runhost, Access: Scoped, Scopes: needs(caller.Read),
		Summary: "List a conversation's entries, oldest first",
		Answer:  []Line{}, Query: []Param{afterParam, limitParam},
	})
	FollowConversation = add(Route{
		Method: "GET", Path: "/runs/{run}/conversations/{conversation}/events", Owner: ConsoleAPI, Stream: true,
		Access: Scoped, Scopes: needs(caller.Read),
		Summary: "Follow a conversation", Query: []Param{afterParam},
	})

	ListGates = add(Route{
		Method: "GET", Path: "/gates", Owner: Runhost, Access: Scoped, Scopes: needs(caller.Answer),
		Summary: "List the open Gates that the Caller may answer, oldest first",
		Answer:  Inbox{}, Query: []Param{workflowParam, limitParam, cursorParam},
	})
	FollowInbox = add(Route{
		Method: "GET", Path: "/gates/events", Owner: ConsoleAPI, Stream: true, Access: Scoped, Scopes: needs(caller.Answer),
		Summary: "Follow changes to the Gates that the Caller may answer",
	})
	GetOpening = add(Route{
		Method: "GET", Path: "/gates/{opening}", Owner: Runhost, Access: Scoped, Scopes: needs(caller.Answer, caller.Read),
		Summary: "Show one opening of a Gate, or what became of it",
		Answer:  Opening{},
	})

	ListHooks = add(Route{
		Method: "GET", Path: "/hooks", Owner: Runhost, Access: InstanceOnly,
		Summary: "List the Hooks",
		Answer:  []HookEntry{},
	})
	GetEpoch = add(Route{
		Method: "GET", Path: "/epoch", Owner: Runhost, Access: InstanceOnly,
		Summary: "Show whether timers and Effects are held after a restore",
		Answer:  Epoch{},
	})
	BeginEpoch = add(Route{
		Method: "POST", Path: "/epoch", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Begin an epoch: make open Effects unknown, and hold the rest",
		Body:    EpochName{}, Answer: Epoch{},
	})
	ResumeEpoch = add(Route{
		Method: "POST", Path: "/epoch/resume", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Let timers and Effects go on",
		Body:    EpochName{}, Answer: Epoch{}, Conflict: "Another epoch has begun",
	})
	GetHookLog = add(Route{
		Method: "GET", Path: "/hooks/{hook}", Owner: Runhost, Access: InstanceOnly,
		Summary: "List a Hook's deliveries, newest first",
		Answer:  HookLog{}, Query: []Param{limitParam},
	})
	ReplayDelivery = add(Route{
		Method: "POST", Path: "/hooks/{hook}/deliveries/{delivery}/replay", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Send a logged delivery through the handlers again",
		Answer:  Outcome{}, Conflict: "The Hook is gone or is of another kind now, or the delivery was purged",
	})
)
