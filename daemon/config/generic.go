package config

import (
	"errors"
	"reflect"
	"regexp"
	"time"

	"go.yaml.in/yaml/v3"

	"rouse/daemon/api"
)

const genericKey = "generic"

// Program describes a terminal program that is to be an agent.
type Program struct {
	Name           string        `json:"name"`
	Start          string        `json:"start" key:"start" doc:"The shell command that starts it. Required."`
	Resume         string        `json:"resume,omitempty" key:"resume" doc:"The shell command for each later start, if that differs."`
	Ready          Pattern       `json:"ready" key:"ready" doc:"A regular expression for what its screen ends with when it waits for input, and none is typed. Required."`
	Busy           Pattern       `json:"busy,omitempty" key:"busy" doc:"One for what it shows only while it works. It outranks ready."`
	Dialog         Pattern       `json:"dialog,omitempty" key:"dialog" doc:"One for what its screen ends with when it asks a person."`
	BracketedPaste bool          `json:"bracketedPaste" key:"bracketed_paste" default:"false" doc:"It takes a bracketed paste. If not, a message must be one line."`
	WaitForSignal  bool          `json:"waitForSignal" key:"wait_for_signal" default:"false" doc:"A turn is not over until the program has signalled so."`
	Settle         time.Duration `json:"settle" key:"settle_seconds" default:"0.5" doc:"How long it must be ready, and draw nothing, for a turn to be over."`
	Interrupt      InterruptKey  `json:"interrupt" key:"interrupt" default:"ctrl-c" doc:"The key that interrupts it: ctrl-c or escape."`
}

// Pattern is a regular expression.
type Pattern string

// UnmarshalText refuses a pattern that is wrong, or that any screen would match.
func (p *Pattern) UnmarshalText(text []byte) error {
	*p = Pattern(text)
	// Also as a group, which an open \Q would break.
	_, grouped := regexp.Compile("(?:" + string(text) + ")")
	pattern, err := regexp.Compile(string(text))
	if err != nil {
		return err
	}
	if pattern.MatchString("") {
		return errors.New(`it matches an empty screen: write \$, \* or \? for the sign itself`)
	}
	return grouped
}

// InterruptKey is the key that stops what a program is doing.
type InterruptKey string

// The keys.
const (
	CtrlC  InterruptKey = "ctrl-c"
	Escape InterruptKey = "escape"
)

func (InterruptKey) choices() []string { return []string{string(CtrlC), string(Escape)} }

func (p *Program) keys() []key {
	return appendKeys(nil, genericKey+"."+p.Name+".", reflect.ValueOf(p).Elem())
}

// generic applies the section in which the user names programs.
func (r reader) generic(node *yaml.Node) error {
	return r.Entries(node, genericKey+".", "the name of a program", func(e Entry) error {
		if api.AgentName(e.Key).Validate() != nil {
			return r.Errorf(e.Line, "%.80q will not do as the name of a program: use letters, digits, - and _", e.Spelled)
		}
		program := &Program{Name: e.Key}
		r.keys = program.keys()
		setDefaults(r.keys)
		if err := r.section(genericKey+"."+e.Key+".", e.Value); err != nil {
			return err
		}
		if program.Start == "" || program.Ready == "" {
			return r.Errorf(e.Line, "the program %s needs both start and ready", e.Key)
		}
		r.config.Generic = append(r.config.Generic, program)
		return nil
	})
}
