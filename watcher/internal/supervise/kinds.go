package supervise

import (
	"maps"
	"slices"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/kinds/claude"
)

// DefaultKind is the kind of an agent for which none is given.
const DefaultKind = claude.Name

var known = map[kinds.Name]kinds.Kind{claude.Name: claude.Kind{}}

// KindNamed returns a kind of agent.
func KindNamed(name kinds.Name) (kinds.Kind, error) {
	kind, found := known[name]
	if !found {
		return nil, api.Errorf(api.Invalid, "there is no kind of agent called %q; there is %s", name, slices.Sorted(maps.Keys(known)))
	}
	return kind, nil
}
