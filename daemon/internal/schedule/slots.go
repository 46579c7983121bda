package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Small containers have no zone files.

	"github.com/robfig/cron/v3"

	"rouse/daemon/api"
	"rouse/daemon/config"
)

// slots returns the first slot that is later than a time, or zero if none is.
type slots func(after time.Time) time.Time

// first returns the first slot of a new schedule.
func first(when api.When, now time.Time) (slot time.Time, err error) {
	zone, err := zoneOf(when)
	switch {
	case err != nil:
	case len(slices.DeleteFunc([]string{when.Cron, when.At, when.In}, func(s string) bool { return s == "" })) != 1:
		err = errors.New("give either a cron expression or one time")
	case when.In != "":
		var span time.Duration
		span, err = config.ParseDuration(when.In)
		slot = now.Add(span)
	case when.At != "":
		if slot, err = parseTime(when.At, zone, now); err == nil && !slot.After(now) {
			err = fmt.Errorf("%s is in the past: it is now %s", when.At, now.In(zone).Format("2006-01-02 15:04:05 MST"))
		}
	default:
		if slot, err = following(when, now); err == nil && slot.IsZero() {
			err = fmt.Errorf("%q names a day that never comes", when.Cron)
		}
	}
	if err != nil {
		return slot, api.Errorf(api.Invalid, "%v", err)
	}
	return slot, nil
}

// following returns the slot after now of a schedule that has had its first.
func following(when api.When, now time.Time) (time.Time, error) {
	zone, err := zoneOf(when)
	if err != nil || when.Cron == "" {
		return time.Time{}, err
	}
	next, err := parseCron(when.Cron, zone)
	if err != nil {
		return time.Time{}, fmt.Errorf("cannot read the cron expression %.100q: %w. It takes minute, hour, day, month and weekday, as in \"30 9 * * mon-fri\"", when.Cron, err)
	}
	return next(now), nil
}

func zoneOf(when api.When) (*time.Location, error) {
	zone, err := time.LoadLocation(when.Zone)
	if err != nil || when.Zone == "" {
		return nil, fmt.Errorf("unknown time zone %.100q: give a name such as Europe/Berlin or UTC", when.Zone)
	}
	return zone, nil
}

// toSunday matches a weekday that ends in 7, which crontabs allow and the parser does not.
var toSunday = regexp.MustCompile(`^(?:([0-6])-|7-)?(?:7|sun)$`)

func parseCron(text string, zone *time.Location) (slots, error) {
	// In lower case the parser sees no TZ= prefix, which can make it panic.
	fields := strings.Fields(strings.ToLower(text))
	if strings.Contains(text, "=") {
		return nil, errors.New("give the time zone apart from it")
	}
	if len(fields) == 5 {
		days := strings.Split(fields[4], ",")
		for i, day := range days {
			if from := toSunday.FindStringSubmatch(day); from != nil {
				days[i] = strings.TrimPrefix(from[1]+"-6,0", "-6,")
			}
		}
		fields[4] = strings.Join(days, ",")
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, err
	}
	spec, byClock := parsed.(*cron.SpecSchedule)
	switch {
	case !byClock:
		// The parser would take any less as one second.
		if every, _ := time.ParseDuration(fields[1]); every < time.Second {
			return nil, errors.New("@every takes 1s or more")
		}
		return parsed.Next, nil
	case slices.Contains([]uint64{spec.Minute, spec.Hour, spec.Dom, spec.Month, spec.Dow}, 0):
		return nil, errors.New("a field is empty")
	}
	spec.Location = time.UTC
	return func(after time.Time) time.Time { return nextIn(zone, spec, after) }, nil
}

// wall is what the clocks of t's zone show, as a time in UTC.
func wall(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// nextIn reads spec on the clocks of a zone. A time of day that a change of
// offset leaves out comes at the change, and one that it repeats comes only the
// first time. A spec for every hour names no time of day, and keeps its pace.
func nextIn(zone *time.Location, spec *cron.SpecSchedule, after time.Time) time.Time {
	const allHours = 1<<24 - 1
	for t := after.Truncate(time.Second).Add(time.Second).In(zone); ; {
		start, end := t.ZoneBounds()
		shown := wall(t).Add(-time.Second)
		if before := wall(start.Add(-time.Second)); spec.Hour&allHours != allHours && (t.Equal(start) || before.After(shown)) {
			shown = before
		}
		match := spec.Next(shown)
		if match.IsZero() {
			return match
		}
		slot := t.Add(max(0, match.Sub(wall(t))))
		switch {
		case end.IsZero() || slot.Before(end):
			return slot
		case end.After(t):
			t = end
		default:
			// On the last day of a leap year, ZoneBounds can give an end that is past.
			if t = end.Add(24 * time.Hour); slot.Before(t) {
				return slot
			}
		}
	}
}

// parseTime reads a date and time, or a time of day, which means the next one.
func parseTime(text string, zone *time.Location, now time.Time) (time.Time, error) {
	spelled := strings.ToUpper(strings.Join(strings.Fields(text), "T"))
	for _, clock := range []string{"15:04", "15:04:05"} {
		if t, err := time.Parse("2006-01-02T"+clock+"Z07:00", spelled); err == nil {
			return t, nil
		}
		if shown, err := time.Parse("2006-01-02T"+clock, spelled); err == nil {
			return instant(shown, zone)
		}
		if t, err := time.Parse(clock, spelled); err == nil {
			const all = 1<<64 - 1
			daily := cron.SpecSchedule{Second: 1 << t.Second(), Minute: 1 << t.Minute(), Hour: 1 << t.Hour(), Dom: all, Month: all, Dow: all, Location: time.UTC}
			return nextIn(zone, &daily, now), nil
		}
	}
	return time.Time{}, fmt.Errorf("cannot read the time %.100q: write 17:30, 2031-05-17 17:30 or 2031-05-17T17:30+02:00", text)
}

// instant returns the one moment at which the clocks of a zone show a time.
func instant(shown time.Time, zone *time.Location) (time.Time, error) {
	var found []time.Time
	for _, day := range []int{-1, 1} {
		near := shown.AddDate(0, 0, day).In(zone)
		if t := near.Add(shown.Sub(wall(near))); wall(t).Equal(shown) && !slices.ContainsFunc(found, t.Equal) {
			found = append(found, t)
		}
	}
	switch len(found) {
	case 0:
		return shown, fmt.Errorf("%s does not exist in %s, where the clocks go forward then", shown.Format(time.DateTime), zone)
	case 1:
		return found[0], nil
	}
	return shown, fmt.Errorf("%s comes twice in %s: write %s or %s", shown.Format(time.DateTime), zone, found[0].Format(time.RFC3339), found[1].Format(time.RFC3339))
}
