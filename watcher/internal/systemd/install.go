package systemd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

const packagedUnits = "/usr/lib/systemd/user"

func names() []string { return []string{string(Daemon), string(Watcher)} }

func (m *Manager) unitFile(unit Unit) string   { return filepath.Join(m.unitDir, string(unit)) }
func (m *Manager) dropInFile(unit Unit) string { return filepath.Join(m.unitFile(unit)+".d", dropIn) }

// Install writes and enables the units, and reports whether a file changed. It
// starts nothing.
func (m *Manager) Install(ctx context.Context, setup Setup) (changed bool, err error) {
	if m.unitDir == "" {
		return false, errors.New("your systemd user manager reads no units from your home")
	}
	wanted := map[string]string{}
	for _, unit := range Units {
		wanted[m.dropInFile(unit)], wanted[m.unitFile(unit)] = setup.dropInText(), setup.unitText(unit)
		// A copy would hide what an upgrade changes in the package's own.
		if _, err := os.Stat(filepath.Join(packagedUnits, string(unit))); err == nil && setup.Bin == packagedBin {
			wanted[m.unitFile(unit)] = ""
		}
	}
	for path := range wanted {
		if foreign(path) {
			return false, fmt.Errorf("%s is not a file that rouse wrote: remove it, or move it away", path)
		}
	}
	for path, text := range wanted {
		if old, _ := os.ReadFile(path); string(old) == text {
			continue
		}
		changed = true
		if err := put(path, text); err != nil {
			return changed, fmt.Errorf("cannot install the units: %w", err)
		}
	}
	if _, _, err := m.conn.EnableUnitFilesContext(ctx, names(), false, true); err != nil {
		return changed, fmt.Errorf("cannot enable the units: %w", err)
	}
	return changed, m.Reload(ctx)
}

// Uninstall disables the units, and removes the files that Install wrote. It
// stops nothing.
func (m *Manager) Uninstall(ctx context.Context) error {
	if _, err := m.conn.DisableUnitFilesContext(ctx, names(), false); err != nil {
		return fmt.Errorf("cannot disable the units: %w", err)
	}
	var failed error
	for _, unit := range Units {
		for _, path := range []string{m.unitFile(unit), m.dropInFile(unit)} {
			if !foreign(path) {
				failed = errors.Join(failed, put(path, ""))
			}
		}
		// These fail, as they should, for the user's own overrides and for a unit
		// that has not failed.
		_ = os.Remove(filepath.Dir(m.dropInFile(unit)))
		_ = m.conn.ResetFailedUnitContext(ctx, string(unit))
	}
	return errors.Join(failed, m.Reload(ctx))
}

// Refresh brings the units that Install copied up to this release, for programs
// in bin, and has the manager read them and the package's own again.
func (m *Manager) Refresh(ctx context.Context, bin string) error {
	for _, unit := range Units {
		old, _ := os.ReadFile(m.unitFile(unit))
		text := Setup{Bin: bin}.unitText(unit)
		if !strings.HasPrefix(string(old), header) || !strings.Contains(string(old), execStart(bin)) {
			continue
		}
		if err := put(m.unitFile(unit), text); err != nil {
			return err
		}
	}
	return m.Reload(ctx)
}

// Wrote reports whether Install has been run for the unit.
func (m *Manager) Wrote(unit Unit) bool {
	_, err := os.Stat(m.dropInFile(unit))
	return err == nil
}

func foreign(path string) bool {
	text, err := os.ReadFile(path)
	return err == nil && !strings.HasPrefix(string(text), header)
}

// put writes a file, or with no text removes it.
func put(path, text string) error {
	if text == "" {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(text), 0o644)
}

// Account names this user to loginctl.
func Account() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return strconv.Itoa(os.Getuid())
}

// Lingers reports whether the user's manager runs from boot, and past a logout.
func Lingers() bool {
	_, err := os.Stat(filepath.Join("/var/lib/systemd/linger", Account()))
	return err == nil
}

// Linger makes it so, if the user may.
func Linger(ctx context.Context) error {
	if Lingers() {
		return nil
	}
	if said, err := exec.CommandContext(ctx, "loginctl", "--no-ask-password", "enable-linger", Account()).CombinedOutput(); err != nil {
		return fmt.Errorf("loginctl: %w: %s", err, strings.Join(strings.Fields(string(said)), " "))
	}
	return nil
}
