package limits

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/botapi/botapitest"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

const owner = 101

// withChat starts a Bot API, which refuses a text of over 4,096 UTF-16 units, and returns the settings for it.
func withChat(t *testing.T) (*botapitest.Server, string) {
	t.Helper()
	bot := botapitest.Start(t.Cleanup)
	return bot, bot.Config() + fmt.Sprintf("accounts: {ada: {role: owner, telegram: %d}}\n", owner)
}

func (w world) hears(bot *botapitest.Server, words string) {
	w.t.Helper()
	w.Await("the chat has "+words, func() bool { return len(bot.Sent(owner, words)) > 0 })
}

func TestChatReplyIsSplitInto16PartsOf4096Units(t *testing.T) {
	w := shell(t, usual)
	bot, settings := withChat(t)
	w.generic(settings+"telegram.alerts: false").hears(bot, "has started")
	reply := func(answer string) (parts []string) {
		w.Write(w.main.Path("answer"), answer)
		before := len(bot.Sent(owner, ""))
		bot.Say(owner, rig.Program("rouse-hook")+" Stop <answer")
		// Replies keep their order, so this one comes after all the parts.
		end := fmt.Sprint("end ", before, ".")
		bot.Say(owner, fmt.Sprintf("echo %s | %s Stop", end, rig.Program("rouse-hook")))
		w.hears(bot, end)
		for _, sent := range bot.Sent(owner, "")[before:] {
			parts = append(parts, sent.Text)
		}
		return parts[:len(parts)-1]
	}
	// Each of these is two units.
	full := strings.Repeat("🙂", 4096/2)
	split := func(answer string, want ...string) {
		t.Helper()
		if got := reply(answer); !slices.Equal(got, want) {
			t.Errorf("%d bytes came in %d parts, not these %d: %.20q", len(answer), len(got), len(want), got)
		}
	}
	most := slices.Repeat([]string{full}, 16)
	split(full, full)
	split(full+"x", full, "x")
	split("x"+full, "x"+strings.TrimSuffix(full, "🙂"), "🙂")
	split(strings.Repeat(full, 16), most...)

	for _, answer := range []string{strings.Repeat(full, 16) + "x", strings.Repeat(full, miB/len(full))} {
		parts := reply(answer)
		if len(parts) != 17 || !slices.Equal(parts[:16], most) {
			t.Fatalf("%d bytes came in %d parts: %.20q", len(answer), len(parts), parts)
		}
		_, id, _ := strings.Cut(parts[16], "`rouse show ")
		id, _, _ = strings.Cut(id, "`")
		equal(t, "the answer that the last part points to", w.Message(api.MessageID(id)).Answer, answer)
	}
}

func TestAlertInAChatShowsTheLast15Rows(t *testing.T) {
	w := shell(t, usual)
	bot, settings := withChat(t)
	w.Configure(settings + "monitor.watcher.dialog_alert_seconds: 0\n")
	w.up().main.Ask("[[say " + strings.Repeat("many words ", 400) + "]]")
	w.main.Set(standin.Faults{Dialog: standin.Question})
	rows := func(text string) []string {
		return slices.DeleteFunc(strings.Split(text, "\n"), func(row string) bool { return strings.TrimSpace(row) == "" })
	}
	// A screen that is still being drawn may get an alert of its own.
	w.Await("the chat shows the last 15 rows of a longer screen", func() bool {
		for _, a := range rig.JSON[[]alert.Alert](w.Rig, "alert list", "--all") {
			for _, sent := range bot.Sent(owner, string(alert.NeedsPerson)) {
				_, shown, _ := strings.Cut(sent.Text, "\n\n")
				// A rule is shortened, so a row may show only its start.
				if all := rows(a.Detail); len(all) > 15 && slices.EqualFunc(all[len(all)-15:], rows(shown), strings.HasPrefix) {
					return true
				}
			}
		}
		return false
	})
}

func (w world) pluginsHaveStarted() {
	w.t.Helper()
	w.Await("the daemon has started its plugins", func() bool {
		health, err := w.daemon.Health(w.Context())
		return err == nil && health.PlatformsReady
	})
}

// The one reason that has no bound of its own is the list of broken plugins.
func TestAlertReasonIsCutAtOneKiB(t *testing.T) {
	for over := range 2 {
		t.Run(fmt.Sprint(over, " bytes over"), func(t *testing.T) {
			w := plugin(t, usual)
			w.Configure(fmt.Sprintf("alerts.command: printf '%%s\\n' \"$ROUSE_ALERT_REASON\" >>%s\n", w.Path("told")))
			var names []string
			for letter := 'a'; letter < 'o'; letter++ {
				names = append(names, strings.Repeat(string(letter), 64))
			}
			names = append(names, strings.Repeat("z", 55+over))
			for _, name := range names {
				w.Write(w.Path("plugin", "plugin.yaml"), "on_alert: hook\nname: "+name)
				w.Rouse("plugin", "install", w.Path("plugin"))
			}
			// This takes in the restart that they have asked for.
			w.Rouse("restart", "all")
			w.pluginsHaveStarted()
			for _, name := range names {
				w.Must(os.Remove(w.Home.Path("plugins", name, "hook")))
			}

			want := "broken and skipped: " + strings.Join(names, ", ") + "; see `rouse plugin list`"
			equal(t, "the length of the whole reason", len(want), kiB+over)
			if over > 0 {
				want = want[:kiB-len("…")] + "…"
			}
			for range 2 {
				w.Kill(w.PID(home.Daemon))
				w.pluginsHaveStarted()
				w.Await("the reason is sent", func() bool { return strings.Contains(rig.Read(w.Path("told")), want+"\n") })
			}
			all := slices.DeleteFunc(rig.JSON[[]alert.Alert](w.Rig, "alert list", "--all"), func(a alert.Alert) bool { return a.Key != alert.PluginBroken })
			equal(t, "the alerts, after a restart", len(all), 1)
		})
	}
}
