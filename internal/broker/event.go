package broker

// Kind says what an [Event] is about.
type Kind string

// The kinds of event.
const (
	// Allowed, Refused and Drafted are the decisions on a request.
	Allowed Kind = "allowed"
	Refused Kind = "refused"
	Drafted Kind = "drafted" // a comment or review, kept for the outbox
	// Removed is a part taken out of an allowed request.
	Removed Kind = "removed"
	// Failed is an allowed request that its upstream did not answer.
	Failed Kind = "failed"
	// Secret is a known secret or a placeholder found in traffic.
	Secret Kind = "secret"
	// ToolCall and ToolResult are read from model traffic: they are what the
	// model asked for and what the agent claims, not proof of what ran.
	ToolCall   Kind = "tool-call"
	ToolResult Kind = "tool-result"
)

// Alert groups the events that an ordinary review does not cause.
type Alert string

// The alerts.
const (
	RefusedHostAlert  Alert = "refused-host"
	RefusedWriteAlert Alert = "refused-write"
	ForeignKeyAlert   Alert = "foreign-key"    // the agent brought a credential of its own
	ReachOutAlert     Alert = "provider-fetch" // it asked the provider to contact a third party
	SecretAlert       Alert = "secret-leaving"
)

// Event is one thing that the broker saw or decided. Its text is untrusted,
// but redacted and of bounded size.
type Event struct {
	Kind Kind
	// Service is a provider, a credential's name, "github", "proxy" or "broker".
	Service string
	// Subject is the request, such as "GET /repos/o/r" or "CONNECT host:443",
	// or the name of a tool or a secret.
	Subject string
	// Reason explains a decision.
	Reason string
	// Alert is empty for an ordinary event.
	Alert Alert
	// CallID pairs a tool's call with its result.
	CallID string
	// Detail holds a call's parameters, or a result.
	Detail string
}
