package main

import (
	"slices"
	"strings"
	"testing"
)

const openAPI = "../../../../shared/openapi.yaml"

func TestEveryCommandAndRouteIsTimedOrExcused(t *testing.T) {
	if err := checkCoverage(openAPI, probes, excused); err != nil {
		t.Fatal(err)
	}
}

func TestCommandOrRouteWithNoProbeIsNamed(t *testing.T) {
	for prefix, want := range map[string]string{
		"rouse task show": "rouse task show:", "rouse verdict": "rouse verdict:", "GET /agents/agent0/messages": "GET /agents/{name}/messages:", "GET /health": "GET /health:",
	} {
		fewer := slices.DeleteFunc(slices.Clone(probes), func(p probe) bool { return strings.HasPrefix(p.name, prefix) })
		if err := checkCoverage(openAPI, fewer, excused); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("with no probe for %s, got %v", prefix, err)
		}
	}
}
