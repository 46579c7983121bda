package config

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// key is one row of the table, bound to its field in one Config.
type key struct {
	name  string
	tag   reflect.StructTag
	field reflect.Value
}

func (k key) env() string         { return k.tag.Get("env") }
func (k key) defaultText() string { return k.tag.Get("default") }
func (k key) mayBeZero() bool     { return k.tag.Get("zero") == "ok" }

func (k key) isList() bool { return k.field.Kind() == reflect.Slice }

func (c *Config) keys() []key {
	keys := appendKeys(nil, "", reflect.ValueOf(c).Elem())
	for _, account := range c.Accounts {
		keys = append(keys, account.keys()...)
	}
	for _, program := range c.Generic {
		keys = append(keys, program.keys()...)
	}
	return keys
}

func appendKeys(keys []key, prefix string, section reflect.Value) []key {
	for field, value := range section.Fields() {
		switch name := field.Tag.Get("key"); {
		case name == "":
		case value.Kind() == reflect.Struct:
			keys = appendKeys(keys, prefix+name+".", value)
		default:
			keys = append(keys, key{prefix + name, field.Tag, value})
		}
	}
	return keys
}

// set stores text in the key's field. Its error names the key, and the value
// unless that could be a secret.
func (k key) set(text string) error {
	err := k.parse(text)
	if err == nil {
		return nil
	}
	if _, secret := k.field.Interface().(private); secret || strings.Contains(text, "://") {
		return fmt.Errorf("bad value for %s: %w", k.name, err)
	}
	return fmt.Errorf("bad value %.60q for %s: %w", text, k.name, err)
}

func (k key) parse(text string) (err error) {
	if strings.ContainsRune(text, utf8.RuneError) {
		return errors.New("it is not valid text: save it as UTF-8")
	}
	switch field := k.field.Addr().Interface().(type) {
	case *time.Duration:
		*field, err = ParseDuration(text)
	case *int:
		if *field, err = strconv.Atoi(text); err != nil || *field < 0 {
			return errors.New("give a whole number that is not negative")
		}
	case *bool:
		*field, err = ParseBool(text)
		return err
	case encoding.TextUnmarshaler:
		return field.UnmarshalText([]byte(text))
	case choice:
		if text = strings.ToLower(text); !slices.Contains(field.choices(), text) {
			return fmt.Errorf("give %s", strings.Join(field.choices(), " or "))
		}
		k.field.SetString(text)
	default:
		k.field.SetString(text)
	}
	if err == nil && k.field.IsZero() && !k.mayBeZero() {
		return errors.New("it must be more than 0")
	}
	return err
}

// ParseBool reads yes or no as people type them.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0":
		return false, nil
	}
	return false, errors.New("give true or false")
}

// shown returns the key's value as a user would write it, secrets masked.
func (k key) shown() string {
	if d, ok := k.field.Interface().(time.Duration); ok {
		return seconds(d)
	}
	if k.isList() {
		return strings.Trim(fmt.Sprint(k.field.Interface()), "[]")
	}
	return fmt.Sprint(k.field.Interface())
}
