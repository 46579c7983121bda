package notify

import (
	"os"
	"strings"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/botapi/botapitest"
	"rouse/daemon/config"
	"rouse/daemon/home"
)

// telegram configures the owners 1 and 2, and the member 3.
func (r *rig) telegram() (bot *botapitest.Server, file string) {
	bot, h := botapitest.Start(r.Cleanup), home.At(r.TempDir())
	r.check(os.WriteFile(h.ConfigFile, []byte(bot.Config()+"accounts: {a: {role: owner, telegram: [1, 2]}, b: {agents: builder, telegram: 3}}"), 0o600))
	var err error
	r.cfg, err = config.Load(h, func(string) string { return "" })
	r.check(err)
	return bot, h.ConfigFile
}

func TestEachOwnersChatIsAChannelOfItsOwn(t *testing.T) {
	r := newRig(t)
	bot, _ := r.telegram()
	bot.Block(1)
	r.raise(loop)
	r.resolve(loop)
	if err := r.flush(); err == nil || !strings.Contains(r.told("telegram-1").Raised.Error, "blocked the bot") {
		t.Errorf("got %v and %+v", err, r.told("telegram-1"))
	}
	sent := bot.Sent(2, "crash-loop")
	if len(sent) != 2 || !strings.Contains(sent[0].Text, screen) || len(sent[0].Buttons) > 0 || sent[1].ReplyTo == 0 || len(bot.Sent(3, "")) > 0 {
		t.Errorf("the owner got %+v, and the member %+v", sent, bot.Sent(3, ""))
	}
}

func TestButtonsComeAfterTheWholePromptAndNotToARemovedOwner(t *testing.T) {
	r := newRig(t)
	bot, file := r.telegram()
	r.check(os.WriteFile(file, []byte("accounts: {a: {role: owner, telegram: 2}}"), 0o600))
	r.raise(alert.Alert{Agent: "builder", Key: alert.NeedsPerson, Prompt: "seal", Detail: strings.Repeat("a row\n", 1000) + "the end"})
	_ = r.flush() // It names the channel of the removed owner.
	sent := bot.Sent(2, "")
	if len(sent) != 2 || len(sent[0].Buttons) > 0 || !strings.HasSuffix(sent[1].Text, "the end") || sent[1].Buttons["Deny"] != "/deny "+string(r.alerts()[0].ID) {
		t.Errorf("got %+v", sent)
	}
	if removed := bot.Sent(1, ""); len(removed) > 0 {
		t.Errorf("the removed owner got %+v", removed)
	}
}

func TestTelegramsRetryAfterIsWaitedOut(t *testing.T) {
	r := newRig(t)
	bot, _ := r.telegram()
	bot.Flood(600)
	r.raise(loop)
	if err, n := r.flush(), r.told("telegram-2").Raised; err == nil || !n.Throttled || n.RetryAt.Sub(n.LastAt) < 500*time.Second {
		t.Fatalf("got %v, %+v", err, n)
	}
}
