package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"rouse/daemon/home"
)

// MaxFileSize is the size in bytes above which a file is refused unread.
const MaxFileSize = 256 << 10

// Source says where a value came from: one of the constants, FILE:LINE, or the
// name of an environment variable.
type Source string

// The sources that are not a place.
const (
	FromDefault Source = "default"
	Clamped     Source = "clamped"
)

// Setting is one effective value, fit to be shown.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source Source `json:"source"`
}

// Hidden reports whether the value is a secret.
func (s Setting) Hidden() bool { return s.Value == mask }

// Settings returns every key's effective value, with secrets masked.
func (c Config) Settings() []Setting {
	var settings []Setting
	for _, k := range c.keys() {
		settings = append(settings, Setting{k.name, k.shown(), cmp.Or(c.sources[k.name], FromDefault)})
	}
	return settings
}

// Default returns the settings that hold with no file and no environment.
func Default() Config { return defaults().checked() }

func defaults() Config {
	c := Config{sources: map[string]Source{}}
	setDefaults(c.keys())
	return c
}

func setDefaults(keys []key) {
	for _, k := range keys {
		if text := k.defaultText(); text != "" {
			if err := k.set(text); err != nil {
				panic(err) // The table itself is wrong.
			}
		}
	}
}

// Load returns the effective settings of h, whose file need not exist.
func Load(h home.Home, getenv func(string) string) (Config, error) {
	c := defaults()
	c.file = h.ConfigFile
	if err := c.readFile(h.ConfigFile); err != nil {
		return Config{}, err
	}
	for _, k := range c.keys() {
		if k.env() == "" {
			continue
		}
		if text := strings.TrimSpace(getenv(k.env())); text != "" {
			if err := k.set(text); err != nil {
				return Config{}, fmt.Errorf("%s: %w", k.env(), err)
			}
			c.sources[k.name] = Source(k.env())
		}
	}
	return c.checked(), nil
}

func (c *Config) readFile(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	info, statErr := file.Stat()
	data, readErr := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err := errors.Join(statErr, readErr, file.Close()); err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	if len(data) > MaxFileSize {
		return fmt.Errorf("%s: the file is larger than %d KiB", path, MaxFileSize>>10)
	}
	c.Saved = info.ModTime()
	return c.applyYAML(path, data)
}
