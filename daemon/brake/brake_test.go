package brake

import (
	"os"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/internal/testkit"
)

func minute(n int) time.Time { return time.Date(2030, 1, 1, 0, n, 0, 0, time.UTC) }

func TestSuspendedTimeIsNotActive(t *testing.T) {
	s := State{}.Suspended(ByUser, minute(0)).Resumed(minute(10)).Suspended(ByUser, minute(20)).Suspended(ByUser, minute(25))
	testkit.Equal(t, "from within the first", s.Active(minute(5), minute(30)), 10*time.Minute)
	testkit.Equal(t, "from within the open one", s.Active(minute(22), minute(30)), 0)
	testkit.Equal(t, "after both", s.Resumed(minute(30)).Active(minute(15), minute(32)), 7*time.Minute)
}

func TestOnlyTheResumeAfterASpentBudgetRefills(t *testing.T) {
	byUser := State{}.Suspended(ByUser, minute(0))
	testkit.Equal(t, "the user's", byUser.Resumed(minute(1)).RefilledAt, time.Time{})
	both := byUser.Suspended(ByBudget, minute(1)).Suspended(ByUser, minute(2))
	testkit.Equal(t, "both", both.Resumed(minute(3)).RefilledAt, minute(3))
}

func TestBrakeFailsClosedAndAResumeMendsIt(t *testing.T) {
	h := home.At(t.TempDir())
	b := Of(h, "a")
	testkit.Equal(t, "resumed from nothing", testkit.Call(b.Resume()).OK(t), false)
	testkit.Equal(t, "suspended", testkit.Call(b.Suspend(ByUser)).OK(t), true)
	testkit.Equal(t, "suspended again", testkit.Call(b.Suspend(ByUser)).OK(t), false)
	testkit.Check(t, os.WriteFile(b.Path, []byte("{"), 0o600))
	testkit.Equal(t, "damaged", b.Read().By, ByDamage)
	testkit.Equal(t, "resumed", testkit.Call(b.Resume()).OK(t), true)
	testkit.Equal(t, "on", b.Read().On(), false)
	testkit.Call(Of(h, "task-0123456789").Suspend(ByUser)).Fails(t, api.Invalid, "child of a task")
}
