package config

import (
	"testing"
	"time"
)

func TestDurationsReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "0.5": time.Second / 2, ".5": time.Second / 2, "0": 0, "2m": 2 * time.Minute, "2M": 2 * time.Minute,
		"90s": 90 * time.Second, "1h30m": 90 * time.Minute, " 2 min ": 2 * time.Minute, "1 hour 30 minutes": 90 * time.Minute,
		"1.5h": 90 * time.Minute, "250ms": time.Second / 4, "1d": 24 * time.Hour, "2\u00a0min": 2 * time.Minute,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v, want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1", "1h30", "1 800", "1,5", "1:30", "m", "2 months", "1e3", "NaN", "1.2.3", "366d", "99999999999999999999"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func FuzzAShownDurationReadsBack(f *testing.F) {
	f.Add("1h 30.5 min")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if err != nil {
			return
		}
		if back, err := ParseDuration(seconds(d)); d < 0 || err != nil || (back-d).Abs() > time.Microsecond {
			t.Fatalf("%q is %v, which reads back as %v, %v", text, d, back, err)
		}
	})
}
