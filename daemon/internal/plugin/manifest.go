package plugin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/config"
)

const (
	manifestFile       = "plugin.yaml"
	defaultHookTimeout = 30 * time.Second
)

// manifest is what a plugin declares. Its programs are paths inside its folder.
type manifest struct {
	Name                                  api.PluginName
	Description                           string
	Reconcile, Service, OnAlert, OnResult string
	HookTimeout                           time.Duration
}

func (m manifest) hooks() map[hook]string {
	hooks := map[hook]string{}
	for kind, program := range map[hook]string{alertHook: m.OnAlert, resultHook: m.OnResult} {
		if program != "" {
			hooks[kind] = program
		}
	}
	return hooks
}

// readManifest reads the manifest in dir, and checks the programs that it names.
func readManifest(dir string) (manifest, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return manifest{}, fmt.Errorf("cannot open the plugin's folder: %w", err)
	}
	defer func() { _ = root.Close() }()
	data, _, err := readStart(root, manifestFile, config.MaxFileSize+1)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return manifest{}, fmt.Errorf("there is no %s at the top of the plugin's folder", manifestFile)
	case err != nil:
		return manifest{}, fmt.Errorf("cannot read %s: %w", manifestFile, err)
	case len(data) > config.MaxFileSize:
		return manifest{}, fmt.Errorf("%s is larger than %d KiB", manifestFile, config.MaxFileSize>>10)
	}
	return parseManifest(data, func(program string) error { return checkProgram(root, program) })
}

func parseManifest(data []byte, check func(program string) error) (manifest, error) {
	const keys = "name, description, reconcile, service, on_alert, on_result and hook_timeout_seconds"
	document, err := config.ReadYAML(manifestFile, data)
	if err != nil {
		return manifest{}, err
	}
	m := manifest{HookTimeout: defaultHookTimeout}
	program := func(field *string) func(string) error {
		return func(text string) error {
			if !filepath.IsLocal(text) {
				return errors.New("give the path of a file inside the plugin's folder")
			}
			*field = filepath.Clean(text)
			return check(*field)
		}
	}
	setters := map[string]func(string) error{
		"name":        func(text string) error { m.Name = api.PluginName(strings.ToLower(text)); return m.Name.Validate() },
		"description": func(text string) error { m.Description = text; return nil }, //nolint:unparam // It has the type of every setter.
		"reconcile":   program(&m.Reconcile), "service": program(&m.Service), "on_alert": program(&m.OnAlert), "on_result": program(&m.OnResult),
		"hook_timeout_seconds": func(text string) (err error) {
			if m.HookTimeout, err = config.ParseDuration(text); err == nil && m.HookTimeout == 0 {
				return errors.New("it must be more than 0")
			}
			return err
		},
	}
	err = document.Entries(document.Root, "", "name", func(e config.Entry) error {
		set, known := setters[e.Key]
		if !known {
			return document.Errorf(e.Line, "unknown key %.80q: the keys are %s", e.Spelled, keys)
		}
		text, err := document.Scalar(e.Key, e.Line, e.Value)
		if text == "" {
			return err
		}
		if err := set(text); err != nil {
			return document.Errorf(e.Line, "bad value %.80q for %s: %w", text, e.Key, err)
		}
		return nil
	})
	switch {
	case err != nil:
		return manifest{}, err
	case m.Name == "":
		return manifest{}, fmt.Errorf("%s gives no name", manifestFile)
	case m.Reconcile+m.Service+m.OnAlert+m.OnResult == "":
		return manifest{}, fmt.Errorf("%s names no program: give reconcile, service, on_alert or on_result", manifestFile)
	}
	return m, nil
}

// checkProgram finds now what would make the kernel refuse the file later, with
// an error that names no cause.
func checkProgram(root *os.Root, path string) error {
	const shebangLimit = 256
	start, mode, err := readStart(root, path, shebangLimit)
	firstLine, _, _ := bytes.Cut(start, []byte("\n"))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("the plugin has no such file: give one path, without arguments")
	case err != nil:
		return err
	case mode&0o100 == 0:
		return errors.New("the file is not executable: run chmod +x on it")
	case bytes.HasPrefix(start, []byte("\x7fELF")):
		return nil
	case !bytes.HasPrefix(start, []byte("#!")):
		return errors.New("the file must start with a #! line, with no byte order mark before it")
	case bytes.HasSuffix(firstLine, []byte("\r")):
		return errors.New("the file has Windows line endings: save it with LF")
	}
	return nil
}

// readStart follows no link out of root, and does not wait on a pipe.
func readStart(root *os.Root, path string, limit int64) ([]byte, fs.FileMode, error) {
	file, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a plain file")
	}
	data, err := io.ReadAll(io.LimitReader(file, limit))
	return data, info.Mode(), err
}
