package liveness

import (
	"testing"
	"time"
)

var resets = []struct{ text, now, want string }{
	{"You've hit your limit · resets 3pm (Europe/Paris)", "2030-01-01T12:00:00Z", "2030-01-01T14:00:00Z"},
	{"resets 3pm (Asia/Kolkata)", "2030-01-01T12:00:00Z", "2030-01-02T09:30:00Z"},
	{"resets 3pm (America/Argentina/Buenos_Aires)", "2030-01-01T12:00:00Z", "2030-01-01T18:00:00Z"},
	{"resets 3pm", "2030-01-01T12:00:00+02:00", "2030-01-01T13:00:00Z"},
	{"Your limit will RESET at 3:05\u202fPM.", "2030-01-01T12:00:00Z", "2030-01-01T15:05:00Z"},
	{"resets 15:30", "2030-01-01T12:00:00Z", "2030-01-01T15:30:00Z"},
	{"resets 12am", "2030-01-01T11:00:00Z", "2030-01-02T00:00:00Z"},
	{"resets 12pm", "2030-01-01T11:00:00Z", "2030-01-01T12:00:00Z"},
	{"resets 12pm", "2030-01-01T12:10:00Z", "2030-01-01T12:00:00Z"},
	{"resets 12pm", "2030-01-01T12:10:01Z", "2030-01-02T12:00:00Z"},
	{"resets 11:55pm", "2030-01-01T00:02:00Z", "2029-12-31T23:55:00Z"},
	{"resets Jan 2, 10:30am", "2029-12-30T12:00:00Z", "2030-01-02T10:30:00Z"},
	{"resets on January 09, 2030 at 9am", "2030-01-01T12:00:00Z", "2030-01-09T09:00:00Z"},
	{"resets Mon 12:00am", "2030-01-01T12:00:00Z", "2030-01-07T00:00:00Z"},
	{"resets in 2h 5m", "2030-01-01T12:00:00Z", "2030-01-01T14:05:00Z"},
	{"resets in 1 day, 2 hours", "2030-01-01T12:00:00Z", "2030-01-02T14:00:00Z"},
	{"resets in 45 seconds", "2030-01-01T12:00:00Z", "2030-01-01T12:00:45Z"},
	// The clocks go forward on 31 March, and back on 27 October.
	{"resets 9am (Europe/Paris)", "2030-03-30T12:00:00Z", "2030-03-31T07:00:00Z"},
	{"resets 2:30am (Europe/Paris)", "2030-03-31T12:00:00Z", "2030-04-01T00:30:00Z"},
	{"resets 9am (Europe/Paris)", "2030-10-26T12:00:00Z", "2030-10-27T08:00:00Z"},
	{"resets 2:30am (Europe/Paris)", "2030-10-27T00:15:00Z", "2030-10-27T00:30:00Z"},
	{"resets 2:30am (Europe/Paris)", "2030-10-27T01:15:00Z", "2030-10-27T01:30:00Z"},
	{"resets 1:30am (America/New_York)", "2030-11-03T06:15:00Z", "2030-11-03T06:30:00Z"},
}

func TestResetTime(t *testing.T) {
	for _, c := range resets {
		now, err := time.Parse(time.RFC3339, c.now)
		same(t, c.now, err, nil)
		_, offset := now.Zone()
		got, named := ResetTime(c.text, now.In(time.FixedZone("", offset)))
		same(t, c.text+" is named", named, true)
		same(t, c.text+" at "+c.now, got.UTC().Format(time.RFC3339), c.want)
	}
}

func TestUnclearResetIsNotGuessed(t *testing.T) {
	for _, text := range []string{
		"", "resets soon", "resets 3", "resets in a while", "resets 24:00", "resets 3:60pm", "resets 13pm", "resets 3pm (Mars/Olympus)",
		"resets Jan 32, 3pm", "resets Foo 3, 3pm", "resets Dec 20, 3pm", "resets Jan 9, 2029 at 3pm", "resets in 999h",
	} {
		_, named := ResetTime(text, epoch)
		same(t, text, named, false)
	}
}

func FuzzResetTime(f *testing.F) {
	for _, c := range resets {
		f.Add(c.text, uint32(epoch.Unix()))
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		now := time.Unix(int64(seconds), 0).UTC()
		if reset, named := ResetTime(text, now); named && (now.Sub(reset) > justPast || reset.Sub(now) > longestLimit*24*time.Hour) {
			t.Errorf("%q at %s resets at %s", text, now, reset)
		}
	})
}
