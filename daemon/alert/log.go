package alert

import (
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"rouse/daemon/api"
	"rouse/daemon/event"
)

// Logged returns a store that puts what it raises and resolves on the timeline.
func (s Store) Logged(log *zap.Logger) Store {
	s.log = log
	return s
}

func (s Store) logRaised(a Alert) {
	s.logEvent(zap.WarnLevel, "alert: "+a.Reason, event.AlertRaised, a.Agent, a.Key)
}

func (s Store) logEvent(level zapcore.Level, text string, name event.Name, agent api.AgentName, key Key) {
	fields := []zap.Field{zap.String("key", string(key)), event.Event{Name: name, Alert: string(key)}.Field()}
	if agent != "" {
		fields = append(fields, zap.String("agent", string(agent)))
	}
	s.log.Log(level, text, fields...)
}
