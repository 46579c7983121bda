package tmux

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rouse/daemon/lazy"
)

// ExitsUnattached reports whether the server at socket runs with exit-unattached on.
func ExitsUnattached(ctx context.Context, socket string) bool {
	value, _ := (&Server{socket: socket}).runOnce(ctx, nil, command{"show-options", "-sv", "exit-unattached"})
	return value == "on"
}

// setsExitUnattached matches a line of a config file, as tmux prints it once parsed.
var setsExitUnattached = lazy.Regexp(`(?m)^(.+:\d+): (?:.* ; )?set-option((?: -\w+)*) exit-unattached(?: (\w+))?`)

// ExitUnattachedLine returns the FILE:LINE that would give the next server that
// option, or "". Such a server may end before it can be asked. The files are only
// parsed, so what they run or source is not seen.
func ExitUnattachedLine(ctx context.Context) (line string) {
	dir, err := os.MkdirTemp("", "rouse-tmux-")
	if err != nil {
		return ""
	}
	defer func() { _ = os.RemoveAll(dir) }()
	home := os.Getenv("HOME")
	files := []string{"/etc/tmux.conf", home + "/.tmux.conf", home + "/.config/tmux/tmux.conf"}
	if config := os.Getenv("XDG_CONFIG_HOME"); config != "" && config != home+"/.config" {
		files = slices.Insert(files, 2, config+"/tmux/tmux.conf")
	}
	// With no session, this server ends with the command. A mistake in one file hides nothing of another.
	parser := &Server{socket: filepath.Join(dir, "s")}
	parsed, _ := parser.runOnce(ctx, nil, command{"-f", os.DevNull, "start-server"}, append(command{"source-file", "-nqv"}, files...))
	for _, set := range setsExitUnattached().FindAllStringSubmatch(parsed, -1) {
		switch value := strings.ToLower(set[3]); {
		// With no value, the option is toggled.
		case strings.ContainsAny(set[2], "uU"), value == "off", value == "no", value == "0", value == "" && line != "":
			line = ""
		default:
			line = set[1]
		}
	}
	return line
}
