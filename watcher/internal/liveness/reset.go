package liveness

import (
	"strconv"
	"strings"
	"time"

	"rouse/daemon/lazy"

	// A limit names its zone, and the host may have no zone files.
	_ "time/tzdata"
)

var (
	resetsAt = lazy.Regexp(`(?i)(?:resets?|try again)(?: at| on)? (?:(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:([a-z]{3})[a-z]* (\d{1,2})(?:st|nd|rd|th)?,? (?:(\d{4}),? )?)?(?:at )?` +
		`(\d{1,2})(?::(\d\d))?[\s\p{Zs}]?([ap]m)?(?: ?\(([\w/+-]+)\))?`)
	resetsIn = lazy.Regexp(`(?i)resets? in (?:(\d{1,2}) ?d[a-z]*,? ?)?(?:(\d{1,3}) ?h[a-z]*,? ?)?(?:(\d{1,4}) ?m[a-z]*,? ?)?(?:(\d{1,5}) ?s)?`)
)

const (
	// justPast is how long ago a reset may be and still be the one meant: the
	// limit named it a little before the turn failed.
	justPast = 10 * time.Minute
	// No limit lasts this many days, so a date further off is a past one.
	longestLimit = 40
)

// ResetTime reads when a usage limit ends from its message, as in "resets 3pm
// (Europe/Paris)", "resets Oct 9, 10:30am", "resets Mon 9am" or "resets in 2h 5m".
func ResetTime(text string, now time.Time) (time.Time, bool) {
	if m := resetsIn().FindStringSubmatch(text); m != nil {
		wait := time.Duration(((number(m[1])*24+number(m[2]))*60+number(m[3]))*60+number(m[4])) * time.Second
		return now.Add(wait), wait > 0 && wait < longestLimit*24*time.Hour
	}
	m := resetsAt().FindStringSubmatch(text)
	if m == nil {
		return time.Time{}, false
	}
	hour, minute, valid := clockTime(m[5], m[6], m[7])
	zone, err := now.Location(), error(nil)
	if m[8] != "" {
		zone, err = time.LoadLocation(m[8])
	}
	if !valid || err != nil {
		return time.Time{}, false
	}
	year, month, today := now.In(zone).Date()
	for day := today - 1; day < today+longestLimit-1; day++ {
		date := time.Date(year, month, day, 12, 0, 0, 0, zone)
		is := func(named, layout string) bool {
			return named == "" || strings.EqualFold(strings.TrimLeft(named, "0"), date.Format(layout))
		}
		if !is(m[1], "Mon") || !is(m[2], "Jan") || !is(m[3], "2") || !is(m[4], "2006") {
			continue
		}
		for _, reset := range moments(date, hour, minute) {
			if now.Sub(reset) <= justPast {
				return reset, true
			}
		}
	}
	return time.Time{}, false
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// clockTime reads "3pm" or "15:00". A bare number is no time.
func clockTime(hours, minutes, half string) (hour, minute int, valid bool) {
	hour, minute = number(hours), number(minutes)
	if half == "" {
		return hour, minute, minutes != "" && hour < 24 && minute < 60
	}
	valid = hour <= 12 && minute < 60
	if hour %= 12; strings.EqualFold(half, "pm") {
		hour += 12
	}
	return hour, minute, valid
}

// moments returns when the clocks show a time on a date, in order: twice on the
// night that they go back.
func moments(date time.Time, hour, minute int) []time.Time {
	one := time.Date(date.Year(), date.Month(), date.Day(), hour, minute, 0, 0, date.Location())
	var found []time.Time
	for _, t := range []time.Time{one.Add(-time.Hour), one, one.Add(time.Hour)} {
		if t.Equal(one) || t.Hour() == hour && t.Minute() == minute {
			found = append(found, t)
		}
	}
	return found
}
