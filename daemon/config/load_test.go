package config

import "testing"

func TestDefaultsPassTheChecks(t *testing.T) {
	if c := Default(); len(c.Warnings) != 0 || c.Monitor.FullStateHeartbeat.Seconds() != 1200 {
		t.Fatalf("got %+v", c)
	}
}
