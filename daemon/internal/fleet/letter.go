package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"rouse/daemon/api"
)

const letterVersion = 1

// letter is all that one host writes to another. Any may be lost or come twice.
type letter struct {
	Version int      `json:"v"`
	Offer   *offer   `json:"offer,omitempty"`
	Queries []query  `json:"queries,omitempty"`
	Reports []report `json:"reports,omitempty"`
}

// query asks where a message stands. It travels behind that message, so a host
// that does not have it by then has lost it.
type query struct {
	ID     api.MessageID `json:"id"`
	Round  int           `json:"round,omitempty"`
	Cancel bool          `json:"cancel,omitempty"`
}

// offer is a message. It is taken only once the one that it comes After has been.
type offer struct {
	query
	After api.MessageID `json:"after,omitempty"`
	Agent api.AgentName `json:"agent"`
	Now   bool          `json:"now,omitempty"`
	Text  string        `json:"text"`
}

// missing is the state of a message that a host does not have.
const missing api.State = "missing"

// report says where a message stands on the host that it was sent to.
type report struct {
	ID api.MessageID `json:"id"`
	// Round is that of the offer or query which found it missing.
	Round    int       `json:"round,omitempty"`
	State    api.State `json:"state"`
	Received bool      `json:"received,omitempty"`
	// Text is the answer, or else the reason.
	Text string `json:"text,omitempty"`
}

func (l letter) encode() string {
	l.Version = letterVersion
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(l) // Strings and numbers cannot fail.
	return text.String()
}

func decode(data []byte) (l letter, err error) {
	if err := json.Unmarshal(data, &l); err != nil {
		return letter{}, fmt.Errorf("it is not a letter of rouse's: %w", err)
	}
	if l.Version != letterVersion {
		return letter{}, fmt.Errorf("it has version %d, and this rouse knows version %d", l.Version, letterVersion)
	}
	if o := l.Offer; o != nil && (o.ID == "" || len(o.ID) > 20 || o.Agent.Validate() != nil) {
		return letter{}, errors.New("its message has no id or no agent")
	}
	return l, nil
}

// progress ranks the states that a report may give, and gives 0 for any other.
func progress(state api.State) int {
	switch state {
	case api.Sent:
		return 1
	case api.Received:
		return 2
	case api.Answered, api.Interrupted, api.Failed, api.Cancelled:
		return 3
	default:
		return 0
	}
}

// maxAssembled bounds the unfinished letters of all hosts together.
const maxAssembled = 128 << 20

// assembler joins the parts of letters that are over the server's payload limit.
// One that it drops is asked for again, like any that is lost.
type assembler struct {
	open map[api.HostName]*unfinished
	size int
}

type unfinished struct {
	key   string
	parts int
	data  []byte
}

// part is piece Index, from 0, of the Count that make up the letter Key.
type part struct {
	Key          string
	Index, Count int
	Data         []byte
}

// add returns the letter once this part completes it.
func (a *assembler) add(from api.HostName, p part) (whole []byte, done bool) {
	if a.open == nil || a.size+len(p.Data) > maxAssembled {
		*a = assembler{open: map[api.HostName]*unfinished{}}
	}
	if p.Index == 0 {
		a.drop(from)
		a.open[from] = &unfinished{key: p.Key}
	}
	u := a.open[from]
	if u == nil || u.key != p.Key || u.parts != p.Index {
		return nil, false
	}
	u.data, u.parts, a.size = append(u.data, p.Data...), u.parts+1, a.size+len(p.Data)
	if u.parts < p.Count {
		return nil, false
	}
	a.drop(from)
	return u.data, true
}

func (a *assembler) drop(from api.HostName) {
	if u := a.open[from]; u != nil {
		a.size -= len(u.data)
		delete(a.open, from)
	}
}
