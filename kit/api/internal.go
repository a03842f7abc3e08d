package api

// Op is an internal route with the types of its request and answer.
//
// Unless it says otherwise, an Op is safe to send twice, so a caller in doubt may ask again.
type Op[Request, Answer any] struct{ *Route }

// None is an answer that says nothing.
type None struct{}

// MaxEffectRequest bounds the request inside an Effect's start.
const MaxEffectRequest = 4 << 20

const (
	smallMessage = 1 << 20
	// A payload can grow when it is encoded again: JSON spells a control character in six bytes.
	deliveryMessage = 4 * MaxDelivery
	assemblyMessage = 64 << 20
)

func internal(method, path string, owner, from Service, maxBody int64) *Route {
	return add(Route{Method: method, Path: path, Owner: owner, Access: Internal, From: []Service{from}, MaxBody: maxBody})
}

// The routes that services call on each other.
var (
	Publish = Op[Publication, Published]{internal("PUT", "/assembly", Runhost, Converge, assemblyMessage)}

	Deliver     = Op[Delivery, Outcome]{internal("POST", "/deliveries", Runhost, Hookdoor, deliveryMessage)}
	LogDelivery = Op[HookLine, None]{internal("POST", "/deliveries/log", Runhost, Hookdoor, smallMessage)}
	// ReadOutcome gives the outcome so far of a delivery that was taken. It needs only Hook, ID and Digest.
	ReadOutcome = Op[Delivery, Outcome]{internal("POST", "/deliveries/outcome", Runhost, Hookdoor, smallMessage)}
	ReadEpochID = Op[None, EpochID]{internal("POST", "/epoch/id", Runhost, Hookdoor, smallMessage)}

	ReadRunFeed      = Op[RunFeedQuery, RunFeed]{internal("POST", "/feeds/run", Runhost, ConsoleAPI, smallMessage)}
	ReadWorkflowFeed = Op[WorkflowFeedQuery, WorkflowFeed]{internal("POST", "/feeds/workflow", Runhost, ConsoleAPI, smallMessage)}
	ReadInboxFeed    = Op[InboxFeedQuery, InboxFeed]{internal("POST", "/feeds/inbox", Runhost, ConsoleAPI, smallMessage)}

	ReadConversationFeed = Op[ConversationFeedQuery, RunFeed]{internal("POST", "/feeds/conversation", Runhost, ConsoleAPI, smallMessage)}

	ReadLoginOrigins = Op[None, LoginOrigins]{internal("POST", "/login-origins", Authn, ConsoleAPI, smallMessage)}

	LeaseTurns = Op[TurnQuery, Turns]{internal("POST", "/turns/lease", Runhost, Harness, smallMessage)}
	RenewTurns = Op[TurnLeases, TurnLeases]{internal("POST", "/turns/renew", Runhost, Harness, smallMessage)}
	// ReturnTurns lets another replica go on at once, as when this one drains.
	ReturnTurns = Op[TurnLeases, None]{internal("POST", "/turns/return", Runhost, Harness, smallMessage)}
	SyncTurn    = Op[TurnSync, Surface]{internal("POST", "/turns/sync", Runhost, Harness, MaxTurnSync)}
	SendPick    = Op[Pick, Receipt]{internal("POST", "/turns/pick", Runhost, Harness, 2*MaxBody)}
	ParkTurn    = Op[TurnPark, Parked]{internal("POST", "/turns/park", Runhost, Harness, smallMessage)}
	FaultTurn   = Op[TurnFault, None]{internal("POST", "/turns/fault", Runhost, Harness, smallMessage)}

	ProbeModel  = Op[ModelQuery, Probe]{internal("POST", "/probe", Harness, Converge, smallMessage)}
	ProbeServer = Op[ToolQuery, Probe]{internal("POST", "/probe", Mcpbroker, Converge, smallMessage)}

	// GetBrokerBoot answers a BrokerBoot to anyone, or 503 during a drain.
	GetBrokerBoot = internal("GET", "/boot", Mcpbroker, Harness, 0)
	// AskServer is MCP's Streamable HTTP. Its rule is a grant, as the bearer, and not a signature.
	AskServer = internal("POST", "/mcp/{server}", Mcpbroker, Harness, MaxEffectRequest)

	PollBoot    = Op[BootQuery, Boot]{internal("POST", "/boot", Effector, Runhost, smallMessage)}
	StartEffect = Op[EffectStart, EffectState]{internal("POST", "/effects/start", Effector, Runhost, MaxEffectRequest+smallMessage)}
	// StartEffects is StartEffect for several, which waits only EffectsWait.
	StartEffects = Op[EffectStarts, EffectStates]{internal("POST", "/effects/starts", Effector, Runhost, MaxEffectRequest)}
	StopEffect   = Op[EffectStop, EffectState]{internal("POST", "/effects/stop", Effector, Runhost, smallMessage)}

	// CheckMac streams: its body is the signed bytes, and its request travels beside them.
	CheckMac = Op[MacQuery, MacVerdict]{internal("POST", "/mac", Effector, Hookdoor, MaxDelivery+smallMessage)}
	// PostFollowUp is the one Op that a caller in doubt must not send again.
	PostFollowUp = Op[FollowUp, FollowedUp]{internal("POST", "/follow-ups", Effector, Hookdoor, smallMessage)}
)
