package claude

import (
	"rouse/watcher/internal/kinds"
)

// What Claude Code says, in lower case, where its error code does not tell.
var (
	loggedOutSigns = []string{"run /login", "invalid api key", "not logged in", "oauth token", "authentication_error"}
	transportSigns = []string{
		"eai_again", "enotfound", "econnreset", "econnrefused", "enetunreach", "ehostunreach",
		"can't reach the api server", "unable to connect to api", "connection refused", "connection error",
	}
	contextSigns = []string{"prompt is too long", "context limit", "input is too long"}
	limitSigns   = []string{"hit your", "usage limit", "limit reached", "credit balance"}
)

var mentions = kinds.Mentions

// classify sorts a failed turn by Claude Code's error code and message.
func classify(code, text string) kinds.Failure {
	category := kinds.Transient
	switch {
	case mentions(text, transportSigns):
		category = kinds.Transport
	case code == "authentication_failed" || code == "oauth_org_not_allowed" || mentions(text, loggedOutSigns):
		category = kinds.Auth
	case mentions(text, contextSigns):
		category = kinds.ContextFull
	// An empty balance comes back like a limit does, and must not drain the queue.
	case code == "rate_limit" || code == "billing_error" || mentions(text, limitSigns):
		category = kinds.UsageLimit
	case code == "model_not_found" || mentions(text, []string{"api error: 403", "api error: 404"}):
		category = kinds.Config
	case code == "invalid_request" || mentions(text, []string{"api error: 400", "api error: 413", "api error: 422"}):
		category = kinds.Conversation
	}
	return kinds.Failure{Category: category, Text: text}
}
