package store

import (
	"fmt"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/internal/turns"
)

// narrate words a turn's step for the agent's timeline, or gives no text.
func narrate(before, after turns.Turn) (zapcore.Level, string) {
	var what string
	level := zapcore.InfoLevel
	switch {
	case before.State == "":
		what = "began, not from a message"
	case after.State == turns.Failed:
		level, what = zapcore.ErrorLevel, "failed"+because(after)
	case !after.Open():
		what = "was " + string(after.State) + because(after)
	case after.Attempt > before.Attempt:
		what = "will be delivered again" + because(after)
		if after.Continuation {
			what = "was cut short and will be continued" + because(after)
		}
		if !after.Break.Free {
			level = zapcore.WarnLevel
		}
	case after.Stop != before.Stop:
		what = "is to be " + string(after.Stop)
	case before.State == turns.Parked && after.Continuation:
		what = "is being continued"
	case before.MessageState() != after.MessageState() && after.MessageState() == api.Sent:
		what = "is being sent"
	case before.MessageState() != after.MessageState():
		what = "was received"
	default:
		return level, ""
	}
	return level, subject(after) + " " + what
}

var messageEvents = map[api.State]event.Name{
	api.Sent: event.MessageSent, api.Received: event.MessageReceived, api.Answered: event.MessageAnswered,
	api.Interrupted: event.MessageInterrupted, api.Failed: event.MessageFailed, api.Cancelled: event.MessageCancelled,
}

// eventOf names a turn's step for scripts, if it is one that they are told of.
func eventOf(before, after turns.Turn) zap.Field {
	id := string(after.ID)
	switch {
	case !after.HasMessage() && !after.Open():
		return event.TurnEnded.As(id, string(after.State))
	case !after.HasMessage() && before.State == "":
		return event.TurnStarted.Of(id)
	case !after.HasMessage():
	case after.Open() && after.Attempt > before.Attempt:
		return event.MessageRetrying.Of(id)
	case before.MessageState() != after.MessageState():
		return messageEvents[after.MessageState()].Of(id)
	}
	return zap.Skip()
}

func subject(t turns.Turn) string {
	if t.HasMessage() {
		return fmt.Sprintf("message %s", t.ID)
	}
	return fmt.Sprintf("turn %s", t.ID)
}

func because(t turns.Turn) string {
	if t.Reason == "" {
		return ""
	}
	return ": " + t.Reason
}
