// Package systemd runs rouse as two units of the user's own service manager.
package systemd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	sd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"rouse/daemon/home"
	"rouse/watcher/internal/kinds"
)

// Unit is a unit's name.
type Unit string

// The units.
const (
	Daemon  Unit = "roused.service"
	Watcher Unit = "rouse-watcher.service"
)

// Units lists both.
var Units = []Unit{Daemon, Watcher}

// ErrNoManager means that this login cannot reach a `systemd --user`.
var ErrNoManager = errors.New("cannot reach your systemd user manager")

// Manager is a connection to the user's service manager.
type Manager struct {
	conn *sd.Conn
	// env is what every unit starts with.
	env kinds.Env
	// unitDir follows the manager's XDG_CONFIG_HOME, which need not be the shell's.
	unitDir string
}

// Connect reaches the manager of this login. The connection ends with ctx.
func Connect(ctx context.Context) (*Manager, error) {
	runtimeDir := os.Getenv("XDG_RUNTIME_DIR")
	if runtimeDir == "" {
		return nil, fmt.Errorf("%w: XDG_RUNTIME_DIR is not set", ErrNoManager)
	}
	var bus *dbus.Conn
	// The library's own dialer would launch a bus where there is none.
	conn, err := sd.NewConnection(func() (_ *dbus.Conn, err error) {
		bus, err = dbus.Connect("unix:path="+dbus.EscapeBusAddressValue(filepath.Join(runtimeDir, "bus")),
			dbus.WithContext(ctx), dbus.WithAuth(dbus.AuthExternal(strconv.Itoa(os.Getuid()))))
		return bus, err
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoManager, err)
	}
	var env, unitPath []string
	object := bus.Object("org.freedesktop.systemd1", "/org/freedesktop/systemd1")
	if err := errors.Join(
		object.StoreProperty("org.freedesktop.systemd1.Manager.Environment", &env),
		object.StoreProperty("org.freedesktop.systemd1.Manager.UnitPath", &unitPath),
	); err != nil {
		conn.Close()
		return nil, fmt.Errorf("%w: %w", ErrNoManager, err)
	}
	m := &Manager{conn: conn, env: env}
	// The first of these lies beside the directory for the user's own units.
	if i := slices.IndexFunc(unitPath, func(dir string) bool { return filepath.Base(dir) == "user.control" }); i >= 0 {
		m.unitDir = strings.TrimSuffix(unitPath[i], ".control")
	}
	return m, nil
}

// Close ends the connection.
func (m *Manager) Close() { m.conn.Close() }

// State is a unit as the manager has it.
type State struct {
	Enabled bool
	// PID is 0 unless it runs.
	PID int
	// Env is what it starts with, and Home the home that this selects.
	Env  kinds.Env
	Home home.Home
}

// InUse reports whether the unit runs, or will at the next boot. A unit that a
// package merely brought along does not.
func (s State) InUse() bool { return s.Enabled || s.PID != 0 }

// Serves reports whether the unit is in use for h.
func (s State) Serves(h home.Home) bool { return s.InUse() && s.Home.ID() == h.ID() }

// State reads a unit, which need not exist.
func (m *Manager) State(ctx context.Context, unit Unit) (State, error) {
	properties, err := m.conn.GetAllPropertiesContext(ctx, string(unit))
	if err != nil {
		return State{}, fmt.Errorf("cannot read %s: %w", unit, err)
	}
	own, _ := properties["Environment"].([]string)
	pid, _ := properties["MainPID"].(uint32)
	values := map[string]string{}
	for _, entry := range own {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	state := State{
		Enabled: properties["LoadState"] == "loaded" && properties["UnitFileState"] == "enabled",
		PID:     int(pid), Env: m.env.With(values),
	}
	state.Home, err = home.FindIn(state.Env.Get)
	return state, err
}

// Reload has the manager read the unit files again.
func (m *Manager) Reload(ctx context.Context) error { return m.conn.ReloadContext(ctx) }

// Start returns once the unit is ready.
func (m *Manager) Start(ctx context.Context, unit Unit) error {
	if err := await(ctx, m.conn.StartUnitContext, unit); err != nil {
		return fmt.Errorf("%[1]s did not start (%[2]w): see `rouse log`, or `journalctl --user -u %[1]s`", unit, err)
	}
	return nil
}

// Stop returns once the unit has stopped.
func (m *Manager) Stop(ctx context.Context, unit Unit) error {
	if err := await(ctx, m.conn.StopUnitContext, unit); err != nil {
		return fmt.Errorf("cannot stop %s: %w", unit, err)
	}
	return nil
}

type job func(ctx context.Context, unit, mode string, result chan<- string) (int, error)

func await(ctx context.Context, queue job, unit Unit) error {
	done := make(chan string, 1)
	if _, err := queue(ctx, string(unit), "replace", done); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case result := <-done:
		if result != "done" {
			return errors.New(result)
		}
		return nil
	}
}
