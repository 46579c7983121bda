package claude

import (
	"slices"

	"rouse/watcher/internal/kinds"
)

// What Claude Code says, in lower case, where its error code does not tell.
var (
	loggedOutSigns = []string{"run /login", "invalid api key", "not logged in", "oauth token", "authentication_error"}
	transportSigns = []string{
		"eai_again", "enotfound", "econnreset", "econnrefused", "enetunreach", "ehostunreach",
		"can't reach the api server", "unable to connect to api", "connection refused", "connection error",
	}
	contextSigns  = []string{"prompt is too long", "context limit", "input is too long"}
	limitSigns    = []string{"hit your", "usage limit", "limit reached", "credit balance", "out of usage", "out of extra usage", "usage credits"}
	disabledSigns = []string{"organization has been disabled", "disabled organization"}
)

// lockedOut are the error codes that stand until a person mends the account.
var lockedOut = []string{"authentication_failed", "oauth_org_not_allowed", "account_on_hold", "verification_required", "cloud_credential_error"}

// classify sorts a failed turn by Claude Code's error code and message.
func classify(code, text string) kinds.Failure {
	category := kinds.Transient
	switch {
	case kinds.Mentions(text, transportSigns):
		category = kinds.Transport
	case slices.Contains(lockedOut, code) || kinds.Mentions(text, loggedOutSigns) || kinds.Mentions(text, disabledSigns):
		category = kinds.Auth
	case kinds.Mentions(text, contextSigns):
		category = kinds.ContextFull
	case kinds.Mentions(text, []string{"not your usage limit"}):
	// An empty balance comes back like a limit does, and must not drain the queue.
	case code == "rate_limit" || code == "billing_error" || kinds.Mentions(text, limitSigns):
		category = kinds.UsageLimit
	case code == "model_not_found" || kinds.Mentions(text, []string{"api error: 403", "api error: 404"}):
		category = kinds.Config
	case code == "invalid_request" || kinds.Mentions(text, []string{"api error: 400", "api error: 413", "api error: 422"}):
		category = kinds.Conversation
	}
	return kinds.Failure{Category: category, Text: text}
}
