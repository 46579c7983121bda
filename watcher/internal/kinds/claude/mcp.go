package claude

import (
	"encoding/json"
	"errors"
	"maps"

	"rouse/daemon/api"
)

// preapproved are the tools that give an agent nothing it lacks: a child has
// its parent's permissions. Sending and workflows reach further, and so ask.
var preapproved = []string{api.DelegateTool, "mcp__rouse__task_status"}

// mcpFlag offers rouse's tools beside the user's own servers.
func mcpFlag(argv []string) (string, error) {
	type server struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	config, err := json.Marshal(map[string]map[string]server{"mcpServers": {"rouse": {argv[0], argv[1:]}}})
	return "--mcp-config=" + string(config), err
}

// allowTools adds the preapproved tools to the permissions in the user's settings.
func allowTools(own json.RawMessage) (json.RawMessage, error) {
	var permissions map[string]json.RawMessage
	var known struct {
		Allow []string `json:"allow"`
	}
	if own != nil {
		if err := errors.Join(json.Unmarshal(own, &permissions), json.Unmarshal(own, &known)); err != nil {
			return nil, err
		}
	}
	allow, err := json.Marshal(append(known.Allow, preapproved...))
	if err != nil {
		return nil, err
	}
	merged := map[string]json.RawMessage{}
	maps.Copy(merged, permissions)
	merged["allow"] = allow
	return json.Marshal(merged)
}
