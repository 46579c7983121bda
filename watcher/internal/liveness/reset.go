package liveness

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	// A limit names its zone, and the host may have no zone files.
	_ "time/tzdata"
)

var (
	resetsAt = regexp.MustCompile(`(?i)resets?(?: at| on)? (?:([a-z]{3})[a-z]* (\d{1,2}),? (?:(\d{4}),? )?(?:at )?)?(\d{1,2})(?::(\d\d))?\s?([ap]m)?(?: \(([\w/+-]+)\))?`)
	resetsIn = regexp.MustCompile(`(?i)resets? in (?:(\d{1,3}) ?h[a-z]*,? ?)?(?:(\d{1,4}) ?m[a-z]*,? ?)?(?:(\d{1,5}) ?s)?`)
)

// justPast is how long ago a reset may be and still mean today: the limit
// named it a little before the failure was seen.
const justPast = 10 * time.Minute

// ResetTime reads when a usage limit ends from its message, as in "resets 3pm
// (Europe/Paris)", "resets Oct 9, 10:30am" or "resets in 2h 5m".
func ResetTime(text string, now time.Time) (time.Time, bool) {
	number := func(digits string) int { n, _ := strconv.Atoi(digits); return n }
	if m := resetsIn.FindStringSubmatch(text); m != nil {
		wait := time.Duration(number(m[1])*3600+number(m[2])*60+number(m[3])) * time.Second
		return now.Add(wait), wait > 0
	}
	m := resetsAt.FindStringSubmatch(text)
	if m == nil || m[5] == "" && m[6] == "" {
		return time.Time{}, false
	}
	zone := now.Location()
	if m[7] != "" {
		var err error
		if zone, err = time.LoadLocation(m[7]); err != nil {
			return time.Time{}, false
		}
	}
	hour, minute := number(m[4]), number(m[5])
	if hour > 23 || minute > 59 {
		return time.Time{}, false
	}
	if half := strings.ToLower(m[6]); half != "" {
		if hour %= 12; half == "pm" {
			hour += 12
		}
	}
	year, month, day := now.In(zone).Date()
	years, days := 0, 1
	if m[1] != "" {
		named, err := time.Parse("Jan", m[1])
		if err != nil {
			return time.Time{}, false
		}
		month, day, years, days = named.Month(), number(m[2]), 1, 0
	}
	reset := time.Date(year, month, day, hour, minute, 0, 0, zone)
	if now.Sub(reset) > justPast {
		reset = reset.AddDate(years, 0, days)
	}
	// No limit lasts this long, so the date was a past one.
	const longest = 40 * 24 * time.Hour
	return reset, reset.Sub(now) < longest
}
