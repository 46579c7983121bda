package store

import (
	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/turns"
)

// TurnObserver is told, inside the write, of a turn that has ended. An error
// takes the write back, so it must be one that can pass.
type TurnObserver func(tx *db.Tx, agent api.AgentName, turn turns.Turn) error

// hooks are set before the store is used.
type hooks struct {
	received  func(*db.Tx, api.MessageID) error
	turnEnd   []TurnObserver
	once      func(db.Querier, api.AgentName, api.TurnID) (bool, error)
	guard     func(db.Querier, api.AgentName, turns.Turn) (Leave, error)
	childNews func(*db.Tx, api.AgentName, api.Fact) error
	broken    func(*db.Tx, api.AgentName, api.TurnID, api.Break) (api.Break, error)
}

// OnTurnEnd adds an observer.
func (s *Store) OnTurnEnd(observe TurnObserver) { s.hooks.turnEnd = append(s.hooks.turnEnd, observe) }

// OnReceived sets who is told, inside the write, that a message has been received.
func (s *Store) OnReceived(hear func(*db.Tx, api.MessageID) error) { s.hooks.received = hear }

// NeverContinue sets who picks the turns that a break ends for good.
func (s *Store) NeverContinue(picks func(db.Querier, api.AgentName, api.TurnID) (bool, error)) {
	s.hooks.once = picks
}

func (s *Store) once(q db.Querier, agent api.AgentName, turn api.TurnID) (bool, error) {
	if s.hooks.once == nil {
		return false, nil
	}
	return s.hooks.once(q, agent, turn)
}

// OnChildNews sets who hears of api.BackgroundLost and api.StartsFailed.
func (s *Store) OnChildNews(hear func(*db.Tx, api.AgentName, api.Fact) error) {
	s.hooks.childNews = hear
}

// OnBreak sets who may amend a break before it is stored.
func (s *Store) OnBreak(amend func(*db.Tx, api.AgentName, api.TurnID, api.Break) (api.Break, error)) {
	s.hooks.broken = amend
}

func readChild(q db.Querier, agent api.AgentName) (*api.Child, error) {
	if agent.Task() == "" {
		return nil, nil
	}
	child, found, err := db.One(q, func(c *api.Child) []any { return []any{&c.Parent, &c.Dir, &c.Held} },
		"SELECT parent, dir, held FROM agents WHERE name = ?", agent)
	if !found {
		return nil, err
	}
	return &child, err
}

// AddChild makes a child agent with one message. It reports false, and changes
// nothing, if the home has no room for another agent.
func (s *Store) AddChild(tx *db.Tx, name api.AgentName, child api.Child, prompt string) (bool, error) {
	added, err := tx.Exec("INSERT INTO agents (name, parent, dir, held) SELECT ?, ?, ?, ? WHERE (SELECT count(*) FROM agents) < ?",
		name, child.Parent, child.Dir, child.Held, api.MaxAgents)
	if added == 0 {
		return false, err
	}
	return true, s.Tell(tx, name, prompt)
}

// Tell queues text of the daemon's own for an agent, whatever its limits.
func (s *Store) Tell(tx *db.Tx, agent api.AgentName, text string) error {
	_, _, err := s.insert(tx, agent, ordinaryLane, api.Send{Text: text}, Preview(text))
	s.announce(tx, agent)
	return err
}

// HoldChild says whether a child, if it exists, must not be started.
func (s *Store) HoldChild(tx *db.Tx, name api.AgentName, held bool) error {
	_, err := tx.Exec("UPDATE agents SET held = ? WHERE name = ?", held, name)
	s.announce(tx, name)
	return err
}

// RemoveChild cancels all that a child is owed, and withdraws the daemon's word.
func (s *Store) RemoveChild(tx *db.Tx, name api.AgentName, reason string) error {
	if _, err := tx.Exec("UPDATE results SET state = 'dropped', message = 0, settled_at = ? WHERE agent = ? AND settled_at = 0", db.Time(s.now()), name); err != nil {
		return err
	}
	owed, err := readOpen(tx, name)
	if err != nil {
		return err
	}
	// Not by way of the desk, which leaves out what is held.
	unbegun, err := db.All(tx, func(id *api.MessageID) []any { return []any{db.Shown(id)} }, "SELECT id FROM messages WHERE agent = ? AND lane > 0 ORDER BY lane, id", name)
	if err != nil {
		return err
	}
	for _, id := range unbegun {
		owed = append(owed, turns.Unbegun(id))
	}
	for _, turn := range owed {
		if err := s.save(tx, name, turn, turn.Abandoned(reason, s.now())); err != nil {
			return err
		}
	}
	s.announce(tx, name)
	_, err = tx.Exec("DELETE FROM agents WHERE name = ?", name)
	return err
}

// OpenTurn returns the turn that an agent is on, or "". It fails for an agent
// that does not exist.
func (s *Store) OpenTurn(q db.Querier, agent api.AgentName) (api.TurnID, error) {
	if _, err := readBacklog(q, agent); err != nil {
		return "", err
	}
	return db.Value[api.TurnID](q, "SELECT id FROM turns INDEXED BY turns_open WHERE agent = ? AND ended_at = 0 ORDER BY rowid DESC LIMIT 1", agent)
}

// Occupied reports whether an agent has a turn open, or a message or a result to come.
func (s *Store) Occupied(q db.Querier, agent api.AgentName) (bool, error) {
	return db.Value[bool](q, `SELECT owed > 0
		OR EXISTS (SELECT 1 FROM turns INDEXED BY turns_open WHERE agent = name AND ended_at = 0)
		OR EXISTS (SELECT 1 FROM results WHERE agent = name AND settled_at = 0 AND state = 'expected')
		FROM agents WHERE name = ?`, agent)
}
