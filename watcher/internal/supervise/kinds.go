package supervise

import (
	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/kinds/claude"
	"rouse/watcher/internal/kinds/codex"
	"rouse/watcher/internal/kinds/generic"
	"rouse/watcher/internal/record"
)

// DefaultKind is the kind of an agent for which none is given.
const DefaultKind = claude.Name

// KindOf returns the kind of an agent.
func KindOf(spec record.Spec) (kinds.Kind, error) {
	switch spec.Kind {
	case claude.Name:
		return claude.Kind{}, nil
	case codex.Name:
		return codex.Kind{Dir: spec.Dir, Env: kinds.Env{}.With(spec.Kept)}, nil
	case generic.Name:
		return generic.New(spec.Generic)
	}
	return nil, api.Errorf(api.Invalid, "there is no kind of agent called %q; there are claude, codex and generic", spec.Kind)
}
