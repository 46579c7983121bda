package platform

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"rouse/daemon/api"
	"rouse/daemon/config"
)

const envelopeVersion = 1

// Envelope says where a stored message came from. It holds no authority.
type Envelope struct {
	Version  int             `json:"v"`
	Platform config.Platform `json:"platform"`
	Room     Room            `json:"room"`
	Sender   config.Sender   `json:"sender"`
	ID       ID              `json:"id"`
	Agent    api.AgentName   `json:"agent"`
	Message  api.MessageID   `json:"message"`
	// Seed is the earlier text that the agent is shown before the message.
	Seed string `json:"seed"`
}

// Normal returns the one form of e that is stored.
func (e Envelope) Normal() Envelope {
	e.Version = envelopeVersion
	e.Seed = strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(e.Seed, "\uFFFD"), "\r", ""))
	return e
}

// Prompt is what the agent is given for the text of the message.
func (e Envelope) Prompt(text string) string {
	if e.Seed == "" {
		return text
	}
	return "In reply to:\n> " + strings.ReplaceAll(e.Seed, "\n", "\n> ") + "\n\n" + text
}

// Encode returns JSON and its checksum. Without that, one changed digit of a
// room would send the answer to a stranger.
func (e Envelope) Encode() string {
	text, _ := json.Marshal(e.Normal()) // Strings and a number cannot fail.
	return fmt.Sprintf("%s\n%x", text, sha256.Sum256(text))
}

// Decode accepts nothing but what Encode writes, byte for byte.
func Decode(stored string) (Envelope, error) {
	var e Envelope
	text, _, _ := strings.Cut(stored, "\n")
	switch err := json.Unmarshal([]byte(text), &e); {
	case err != nil:
		return Envelope{}, errors.New("it cannot be read")
	case e.Version != envelopeVersion:
		return Envelope{}, fmt.Errorf("it has version %d, and this rouse knows version %d", e.Version, envelopeVersion)
	case e.Encode() != stored:
		return Envelope{}, errors.New("it is not as it was written")
	case e.Platform == "" || e.Room == "" || e.Sender == "" || e.ID == "" || e.Message == "" || e.Agent.Validate() != nil:
		return Envelope{}, errors.New("a part of it is missing")
	}
	return e, nil
}
