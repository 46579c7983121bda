package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// maxDuration keeps every sum of settings far from overflow.
const maxDuration = 365 * 24 * time.Hour

var errDuration = errors.New("give seconds or a duration, such as 120, 0.5, 90s, 2 min or 1h30m")

// ParseDuration reads a time span as people type it. A bare number is seconds.
func ParseDuration(text string) (time.Duration, error) { return parseUpTo(text, maxDuration) }

// ParseAge is ParseDuration for a command's options, which may span many years.
func ParseAge(text string) (time.Duration, error) { return parseUpTo(text, 100*maxDuration) }

func parseUpTo(text string, most time.Duration) (time.Duration, error) {
	const digits, letters = "0123456789.", "abcdefghijklmnopqrstuvwxyz"
	rest := strings.ToLower(strings.TrimSpace(text))
	var total float64
	for first := true; first || rest != ""; first = false {
		var number, name string
		number, rest = takeRun(rest, digits)
		name, rest = takeRun(rest, letters)
		if name == "" && first && rest == "" {
			name = "s" // Only alone: the 30 of 1h30 could be minutes or seconds.
		}
		count, err := strconv.ParseFloat(number, 64)
		if err != nil || unit(name) == 0 {
			return 0, errDuration
		}
		total += count * float64(unit(name))
	}
	if total > float64(most) {
		return 0, fmt.Errorf("it may be %d days at most", most/(24*time.Hour))
	}
	return time.Duration(math.Round(total)), nil
}

// takeRun splits off the leading characters that are in set, and drops the
// spaces after them.
func takeRun(text, set string) (run, rest string) {
	rest = strings.TrimLeft(text, set)
	return text[:len(text)-len(rest)], strings.TrimSpace(rest)
}

func unit(name string) time.Duration {
	switch name {
	case "ms", "msec", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	}
	return 0
}

// seconds writes d as the keys' names promise.
func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) }
