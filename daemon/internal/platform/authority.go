package platform

import (
	"fmt"
	"slices"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/internal/store"
	"rouse/daemon/internal/turns"
)

// Authority is what a sender may do now. It is never stored.
type Authority struct {
	Account string
	Owner   bool
	Agents  []api.AgentName
}

// Derive returns a sender's authority, or false for a stranger.
func Derive(accounts config.Accounts, platform config.Platform, sender config.Sender) (Authority, bool) {
	account, bound := accounts.Of(platform, sender)
	return Authority{Account: account.Name, Owner: account.Role == config.Owner, Agents: account.Agents}, bound
}

// MayMessage reports whether the sender may talk to an agent.
func (a Authority) MayMessage(agent api.AgentName) bool {
	return a.Owner || slices.Contains(a.Agents, agent)
}

// origin is a row of envelopes, with the message that it is on.
type origin struct {
	message    api.MessageID
	agent      api.AgentName
	platform   config.Platform
	room       Room
	superseded bool
	envelope   string
}

// prove returns the envelope if it is whole, is this message's own, and is from
// a sender who may message the agent today.
func (o origin) prove(accounts config.Accounts) (Envelope, error) {
	e, err := Decode(o.envelope)
	if err != nil {
		return Envelope{}, fmt.Errorf("its envelope is damaged: %w", err)
	}
	if e.Message != o.message || e.Agent != o.agent || e.Platform != o.platform || e.Room != o.room {
		return Envelope{}, fmt.Errorf("its envelope is damaged: it describes another message than %s", o.message)
	}
	switch authority, bound := Derive(accounts, e.Platform, e.Sender); {
	case !bound:
		return Envelope{}, fmt.Errorf("its sender, %s on %s, no longer has an account", e.Sender, e.Platform)
	case !authority.MayMessage(e.Agent):
		return Envelope{}, fmt.Errorf("the account %s may no longer message %s", authority.Account, e.Agent)
	}
	return e, nil
}

// leave decides whether the next paste of the message's turn may go ahead.
func (o origin) leave(turn turns.Turn, accounts config.Accounts, configured bool) store.Leave {
	leave := store.Leave{Guarded: true}
	switch _, err := o.prove(accounts); {
	case err != nil:
		leave.End, leave.Reason = turns.Failed, err.Error()
	case !configured:
		leave.End, leave.Reason = turns.Failed, fmt.Sprintf("it came from %s, which is no longer configured", o.platform)
	case o.superseded && turn.State == turns.Parked && turn.Continuation:
		leave.End, leave.Reason = turns.Interrupted, "it was cut short, and a newer message came before it could go on"
	}
	return leave
}
