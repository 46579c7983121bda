package signals

import (
	"fmt"
	"strconv"
	"time"

	"rouse/daemon/lazy"
)

// A comma is the decimal sign of bash's $EPOCHREALTIME in many locales.
var epoch = lazy.Regexp(`^(\d{1,11})(?:[.,](\d*))?$`)

// ParseEpoch reads seconds since 1970, with any fraction. Zero is the zero time.
func ParseEpoch(text string) (time.Time, error) {
	m := epoch().FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, fmt.Errorf("%q is not a time in seconds since 1970", text)
	}
	// Not through a float, which would lose the order of two close times.
	seconds, _ := strconv.ParseInt(m[1], 10, 64)
	nanos, _ := strconv.ParseInt((m[2] + "000000000")[:9], 10, 64)
	if seconds == 0 && nanos == 0 {
		return time.Time{}, nil
	}
	return time.Unix(seconds, nanos), nil
}

// FormatEpoch is the reverse of ParseEpoch, to the microsecond.
func FormatEpoch(t time.Time) string {
	if t.IsZero() {
		return "0"
	}
	return fmt.Sprintf("%d.%06d", t.Unix(), t.Nanosecond()/1000)
}
