package checkup

import (
	"os"
	"slices"
	"strings"

	"rouse/daemon/config"
	"rouse/daemon/lazy"
	"rouse/watcher/internal/doctor"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/supervise"
)

var (
	// ofTheSession matches what describes a shell, a terminal or a login.
	ofTheSession = lazy.Regexp(`^(_|(OLD)?PWD|SHLVL|PS\d|HOSTNAME|MAIL|MOTD_SHOWN|COLUMNS|LINES|COLORTERM|LS_COLORS|(WAYLAND_)?DISPLAY|WINDOWID|` +
		`(TERM|TMUX|LESS|SSH_|SUDO_|BASH_|ROUSE_).*)$`)
	likelyNeeded = lazy.Regexp(`(?i)KEY|TOKEN|SECRET|PASSWORD|PROXY|URL`)
)

// LostVariables names what is set now and will not be, the weightiest first.
func LostVariables(now, afterwards kinds.Env) []string {
	var needed, others []string
	login := now.Login()
	for _, entry := range supervise.Unsupervised(now) {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case value == afterwards.Get(name) || login.Get(name) != "" || ofTheSession().MatchString(name):
		case likelyNeeded().MatchString(name):
			needed = append(needed, name)
		default:
			others = append(others, name)
		}
	}
	slices.Sort(needed)
	slices.Sort(others)
	return append(needed, others...)
}

// UnseenOverrides returns the keys that this shell's variables set, and env does not.
func UnseenOverrides(cfg config.Config, env kinds.Env) (unseen []doctor.Override) {
	for _, setting := range cfg.Settings() {
		if variable := string(setting.Source); os.Getenv(variable) != env.Get(variable) {
			unseen = append(unseen, doctor.Override{Key: setting.Key, Variable: variable})
		}
	}
	return unseen
}
