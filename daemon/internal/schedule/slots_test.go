package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

func at(t testkit.T, rfc3339 string) time.Time {
	return testkit.Call(time.Parse(time.RFC3339, rfc3339)).OK(t)
}

func TestSlotsFollowTheClocksOfTheirZone(t *testing.T) {
	for _, c := range []struct{ name, cron, zone, from, want string }{
		{"a time in the gap comes at its end", "30 2 * * *", "America/New_York", "2030-03-09T12:00:00Z", "03-10 03:00 -0400, 03-11 02:30 -0400"},
		{"several in the gap are one", "0,30 2,3 * * *", "Europe/Berlin", "2030-03-30T12:00:00Z", "03-31 03:00 +0200, 03-31 03:30 +0200, 04-01 02:00 +0200"},
		{"a repeated time comes once", "30 1 * * *", "America/New_York", "2030-11-02T12:00:00Z", "11-03 01:30 -0400, 11-04 01:30 -0500"},
		{"also seen from within the repeat", "30 1 * * *", "America/New_York", "2030-11-03T06:10:00Z", "11-04 01:30 -0500"},
		{"every hour keeps its pace in a repeat", "30 * * * *", "Europe/Berlin", "2030-10-27T00:00:00Z", "10-27 02:30 +0200, 10-27 02:30 +0100, 10-27 03:30 +0100"},
		{"and in a gap", "30 * * * *", "Europe/Berlin", "2030-03-31T00:00:00Z", "03-31 01:30 +0100, 03-31 03:30 +0200"},
		{"a gap at midnight", "@daily", "America/Sao_Paulo", "2018-11-03T12:00:00Z", "11-04 01:00 -0200, 11-05 00:00 -0200"},
		{"a change of half an hour", "15 2 * * *", "Australia/Lord_Howe", "2030-10-05T00:00:00Z", "10-06 02:30 +1100, 10-07 02:15 +1100"},
		{"a day that was left out", "0 9 30 12 *", "Pacific/Apia", "2011-12-01T00:00:00Z", "12-31 00:00 +1400, 12-30 09:00 +1400"},
		{"the end of a leap year", "0 9 * * *", "Europe/Berlin", "2040-12-30T12:00:00Z", "12-31 09:00 +0100, 01-01 09:00 +0100"},
		{"Sunday as 7", "0 0 * * 6-7", "UTC", "2030-01-01T00:00:00Z", "01-05 00:00 +0000, 01-06 00:00 +0000, 01-12 00:00 +0000"},
		{"names and spaces", " 0  0\t* JAN Sun ", "UTC", "2030-01-01T00:00:00Z", "01-06 00:00 +0000"},
		{"a span", "@every 90m", "Europe/Berlin", "2030-03-31T00:00:00Z", "03-31 03:30 +0200, 03-31 05:00 +0200"},
	} {
		t.Run(c.name, func(t *testing.T) {
			when, now := api.When{Cron: c.cron, Zone: c.zone}, at(t, c.from)
			var got []string
			for range strings.SplitSeq(c.want, ",") {
				now = testkit.Call(first(when, now)).OK(t)
				got = append(got, now.In(testkit.Call(zoneOf(when)).OK(t)).Format("01-02 15:04 -0700"))
			}
			testkit.Equal(t, "slots", strings.Join(got, ", "), c.want)
		})
	}
}

func TestDailySlotComesOnceOnEachDayOfTheYear(t *testing.T) {
	zones := []string{"Europe/Berlin", "Europe/London", "America/New_York", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Kolkata"}
	rapid.Check(t, func(t *rapid.T) {
		hour, minute := rapid.IntRange(0, 3).Draw(t, "hour"), rapid.IntRange(0, 59).Draw(t, "minute")
		when := api.When{Cron: fmt.Sprintf("%d %d * * *", minute, hour), Zone: rapid.SampledFrom(zones).Draw(t, "zone")}
		zone, year := testkit.Call(zoneOf(when)).OK(t), rapid.IntRange(2024, 2044).Draw(t, "year")
		next := testkit.Call(parseCron(when.Cron, zone)).OK(t)
		// The daemon may look again at any time in the hours after a slot.
		late := time.Duration(rapid.IntRange(0, 180).Draw(t, "late")) * time.Minute
		now := time.Date(year, 1, 0, 12, 0, 0, 0, zone)
		for day := 1; day <= 367; day++ {
			slot := next(now).In(zone)
			if delay := wall(slot).Sub(time.Date(year, 1, day, hour, minute, 0, 0, time.UTC)); delay < 0 || delay > time.Hour || delay > 0 && !wall(slot.Add(-time.Second)).Before(wall(slot).Add(-delay)) {
				t.Fatalf("day %d has the slot %s", day, slot)
			}
			now = slot.Add(late)
		}
	})
}

func TestOneTimeIsReadInItsZone(t *testing.T) {
	for text, want := range map[string]string{
		"17:30": "2030-01-01T16:30:00Z", "9:05": "2030-01-02T08:05:00Z", "2030-07-01  17:30:15": "2030-07-01T15:30:15Z",
		"2030-07-01t17:30z": "2030-07-01T17:30:00Z", "2030-10-27T02:30:00+01:00": "2030-10-27T01:30:00Z",
	} {
		slot := testkit.Call(first(api.When{At: text, Zone: "Europe/Berlin"}, at(t, "2030-01-01T12:00:00Z"))).OK(t)
		testkit.Equal(t, text, slot.UTC().Format(time.RFC3339), want)
	}
}

func TestTimesThatAreWrongOrAmbiguousAreRefused(t *testing.T) {
	const zone = "Europe/Berlin"
	for when, words := range map[api.When]string{
		{Zone: zone}:                         "either a cron expression or one time",
		{Cron: "@daily", Zone: "Berlin"}:     "unknown time zone",
		{Cron: "* * * * * *", Zone: zone}:    "exactly 5 fields",
		{Cron: "60 * * * *", Zone: zone}:     "above maximum",
		{Cron: "* , * * *", Zone: zone}:      "a field is empty",
		{Cron: "0 0 30 2 *", Zone: zone}:     "never comes",
		{Cron: "TZ=UTC", Zone: zone}:         "time zone apart",
		{Cron: "@every -1h", Zone: zone}:     "1s or more",
		{At: "01/02/2031 9:00", Zone: zone}:  "cannot read the time",
		{At: "2029-12-31 09:00", Zone: zone}: "in the past",
		{At: "2030-03-31 02:30", Zone: zone}: "does not exist",
		{At: "2030-10-27 02:30", Zone: zone}: "write 2030-10-27T02:30:00+02:00 or 2030-10-27T02:30:00+01:00",
	} {
		testkit.Call(first(when, at(t, "2030-01-01T12:00:00Z"))).Fails(t, api.Invalid, words)
	}
}

func FuzzAcceptedSlotLiesAhead(f *testing.F) {
	f.Add("*/7 1-3 * * fri-sun", "", uint32(1919293200))
	f.Add("", "2:30", uint32(1901149200))
	f.Add("@every 1s", "", uint32(0))
	f.Fuzz(func(t *testing.T, cron, once string, epoch uint32) {
		now := time.Unix(int64(epoch), 0)
		if slot, err := first(api.When{Cron: cron, At: once, Zone: "Europe/Berlin"}, now); err == nil && !slot.After(now) {
			t.Fatalf("the slot after %s is %s", now, slot)
		}
	})
}
