package platform

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
)

// Command is a request to rouse itself, in lower case and without its slash.
type Command string

// The commands. Any other is answered with the list of them.
const (
	Help   Command = "help"
	Choose Command = "agent"
	Stop   Command = "stop"
	// Now is a message that interrupts, and goes first.
	Now     Command = "now"
	Status  Command = "status"
	Why     Command = "why"
	Restart Command = "restart"
	Suspend Command = "suspend"
	Resume  Command = "resume"
	Allow   Command = "allow"
	Deny    Command = "deny"
	// NotText stands for a picture or a file.
	NotText Command = "(not text)"
)

var ownersOnly = []Command{Now, Status, Why, Suspend, Resume, Restart, Allow, Deny}

const (
	memberHelp = `Write to me, and the agent answers.
/agent [NAME] shows or picks the agent that this chat talks to
/stop stops its turn`
	ownerHelp = memberHelp + `
/now TEXT interrupts it, and goes first
/status lists the agents
/why [NAME] explains what an agent is doing
/suspend [NAME|all] stops an agent with its children and schedules
/resume [NAME|all] lets it go on
/restart restarts the daemon; the agents keep working`
)

// errand is the part of a command that no write can hold. It returns the reply.
type errand func(context.Context) string

// obey does all that belongs in the write. An error of the user's is the reply.
func (r request) obey(tx *db.Tx) (errand, error) {
	if slices.Contains(ownersOnly, r.Command) && !r.Owner {
		return nil, api.Errorf(api.Invalid, "only an owner may use /%s", r.Command)
	}
	argument := strings.TrimSpace(r.Text)
	switch r.Command {
	case "", Now:
		return nil, r.send(tx, r.Command == Now)
	case Choose:
		return nil, r.choose(tx, api.AgentName(argument))
	case Stop:
		return nil, r.stop(tx, api.AgentName(argument))
	case Status:
		return r.ask("status"), nil
	case Why:
		return r.why(tx, api.AgentName(argument))
	case Suspend, Resume:
		return r.brake(tx, argument)
	case Allow, Deny:
		if argument == "" || strings.HasPrefix(argument, "-") {
			return nil, api.Errorf(api.Invalid, "/%s takes the id of an alert", r.Command)
		}
		return r.ask("answer", argument, string(r.Command)), nil
	case Restart:
		return r.restart, nil
	case NotText:
		return nil, api.Errorf(api.Invalid, "only text reaches an agent, so nothing of this was sent")
	case Help, "start":
		return nil, r.say(tx, r.help())
	}
	return nil, api.Errorf(api.Invalid, "there is no command /%s, so nothing was sent.\n\n%s", r.Command, r.help())
}

func (r request) help() string {
	if r.Owner {
		return ownerHelp
	}
	return memberHelp
}

func (r request) choose(tx *db.Tx, name api.AgentName) error {
	agent, err := r.agent(tx, name)
	if err == nil && name != "" {
		_, err = tx.Exec("REPLACE INTO rooms (platform, room, agent) VALUES (?, ?, ?)", r.link.Name(), r.Room, agent)
	}
	if err != nil {
		return err
	}
	return r.say(tx, fmt.Sprintf("This chat talks to %s.", agent))
}

// stop interrupts the room's own message, or for an owner, any other turn.
func (r request) stop(tx *db.Tx, name api.AgentName) error {
	agent, err := r.agent(tx, name)
	if err != nil {
		return err
	}
	turn, _, err := db.One(tx, func(id *api.TurnID) []any { return []any{db.Shown(id)} },
		"SELECT id FROM messages JOIN envelopes ON message = id WHERE agent = ? AND lane = 0 AND platform = ? AND room = ?", agent, r.link.Name(), r.Room)
	if err == nil && turn == "" && r.Owner {
		turn, err = r.link.hub.Store.OpenTurn(tx, agent)
	}
	switch {
	case err != nil:
		return err
	case turn == "":
		return r.say(tx, fmt.Sprintf("%s is on no turn that you could stop.", agent))
	}
	if err := r.say(tx, fmt.Sprintf("Stopping the turn of %s.", agent)); err != nil {
		return err
	}
	return r.link.hub.Store.InterruptTurn(tx, agent, turn)
}

// brake suspends or resumes the named agent, all of them, or the chat's own.
func (r request) brake(tx *db.Tx, name string) (errand, error) {
	agent, err := r.agent(tx, api.AgentName(name))
	// A phone turns two hyphens into a dash.
	if err != nil && strings.EqualFold(strings.TrimLeft(name, "-–—"), "all") {
		return r.ask(string(r.Command), "--all"), nil
	}
	if err != nil {
		return nil, err
	}
	return r.ask(string(r.Command), string(agent)), nil
}

func (r request) why(q db.Querier, agent api.AgentName) (_ errand, err error) {
	if agent == "" {
		agent, err = r.agent(q, "")
	}
	if err = cmp.Or(err, agent.Validate()); err != nil {
		return nil, err
	}
	return r.ask("why", string(agent)), nil
}

func (r request) ask(args ...string) errand {
	return func(ctx context.Context) string {
		output, err := r.link.hub.Ask(ctx, args...)
		if output = strings.TrimSpace(output); output == "" && err != nil {
			return fmt.Sprintf("`rouse %s` failed: %v", args[0], err)
		}
		return output
	}
}

// restart cuts a shell task short only if it is told to.
func (r request) restart(context.Context) string {
	change := api.Restart{Mode: api.RestartIfIdle, User: r.Account, Reason: "/restart on " + string(r.link.Name())}
	if strings.EqualFold(strings.TrimSpace(r.Text), "anyway") {
		change.Mode = api.RestartAlways
	}
	switch reply, err := r.link.hub.Restart(change); {
	case err != nil:
		return "No restart: " + err.Error()
	case reply.Queued:
		return "Restarting the daemon. The agents keep working."
	case len(reply.Tasks) > 0:
		return "No restart: " + reply.Refusal + ". \"/restart anyway\" may cut it short."
	default:
		return "No restart: " + reply.Refusal
	}
}
