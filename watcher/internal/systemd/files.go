package systemd

import (
	"embed"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"rouse/daemon/home"
)

// The originals are in deploy/, which a module cannot embed from.
//
//go:generate sh -c "cp ../../../deploy/*.service units/"
//go:embed units
var units embed.FS

const (
	// packagedBin is where the units as shipped expect the programs.
	packagedBin = "/usr/bin"
	// dropIn sorts before the override.conf of `systemctl edit`, which so wins.
	dropIn = "10-rouse.conf"
	header = "# Written by `rouse service install`. Make changes with `systemctl --user edit`.\n"
)

// Setup is what makes the units one user's.
type Setup struct {
	// Bin is the directory of the programs.
	Bin  string
	Home home.Home
	// Path is the PATH in which the watcher finds tmux and alert commands.
	Path string
}

// Validate refuses what a unit file cannot say.
func (s Setup) Validate() error {
	if strings.ContainsAny(s.Bin, `"'\`) || strings.ContainsFunc(s.Bin, unicode.IsControl) {
		return fmt.Errorf("systemd runs no program whose path has a quote, a backslash or a control character: move rouse out of %q", s.Bin)
	}
	for _, text := range append(s.environment(), s.Bin) {
		if !utf8.ValidString(text) {
			return fmt.Errorf("systemd takes only UTF-8, which %q is not", text)
		}
	}
	return nil
}

// environment selects the home, whatever the manager's own variables say.
func (s Setup) environment() []string {
	if s.Home.Custom {
		return []string{"PATH=" + s.Path, "ROUSE_HOME=" + s.Home.Dir}
	}
	return []string{
		"PATH=" + s.Path, "ROUSE_HOME=",
		"XDG_STATE_HOME=" + filepath.Dir(s.Home.Dir), "XDG_CONFIG_HOME=" + filepath.Dir(filepath.Dir(s.Home.ConfigFile)),
	}
}

func (s Setup) dropInText() string {
	text := header + "[Service]\n"
	for _, entry := range s.environment() {
		text += "Environment=" + noSpecifiers(strconv.Quote(entry)) + "\n"
	}
	return text
}

func (s Setup) unitText(unit Unit) string {
	shipped, _ := units.ReadFile("units/" + string(unit))
	before, command, _ := strings.Cut(string(shipped), "ExecStart="+packagedBin+"/")
	end := strings.IndexAny(command, " \n")
	return header + before + execStart(s.Bin) + command[:end] + `"` + command[end:]
}

// execStart begins the line that runs a program in bin. Its colon turns off the
// expansion of $.
func execStart(bin string) string { return `ExecStart=":` + noSpecifiers(bin) + "/" }

func noSpecifiers(text string) string { return strings.ReplaceAll(text, "%", "%%") }
