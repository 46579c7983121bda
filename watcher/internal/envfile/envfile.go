// Package envfile reads a file of NAME=value lines. Shells, systemd, Docker and
// the dotenv libraries disagree on some values, and those libraries change them
// without a word. Here such a value is refused, since a secret that is slightly
// wrong is hard to trace. No error quotes a value.
package envfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rouse/daemon/lazy"
)

const (
	maxBytes = 1 << 20
	// maxEntry is the longest NAME=value that Linux passes to a program.
	maxEntry = 128<<10 - 1
	blanks   = " \t\u00a0"
)

// Read returns the variables in a file. Of two with one name, the last counts.
func Read(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the env file: %w", err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the env file: %w", err)
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("the env file %s is over the limit of 1 MiB", path)
	}
	values, err := parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("the env file %s, %w", path, err)
	}
	return values, nil
}

var (
	lineEnds   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	assignment = lazy.Regexp(`^(?:export[` + blanks + `]+)?([A-Za-z_][A-Za-z0-9_]*)[` + blanks + `]*=`)
)

func parse(text string) (map[string]string, error) {
	text = lineEnds.Replace(text)
	values := map[string]string{}
	for rest := text; ; {
		if rest = strings.TrimLeft(rest, blanks+"\n"); rest == "" {
			return values, nil
		}
		if rest[0] == '#' {
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		name, value, after, err := entry(rest)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:len(text)-len(rest)], "\n"), err)
		}
		values[name], rest = value, after
	}
}

func entry(text string) (name, value, rest string, err error) {
	match := assignment().FindStringSubmatch(text)
	if match == nil {
		return "", "", "", errors.New("it is not NAME=value")
	}
	name, text = match[1], text[len(match[0]):]
	if start := strings.TrimLeft(text, blanks); strings.HasPrefix(start, "'") || strings.HasPrefix(start, `"`) {
		value, rest, err = quoted(start)
	} else {
		value, rest, _ = strings.Cut(text, "\n")
		value, err = bare(value)
	}
	if err == nil && strings.Contains(value, "\x00") {
		err = errors.New("holds a NUL, which no variable can")
	}
	if err == nil && len(name)+len("=")+len(value) > maxEntry {
		err = errors.New("is too long: with its name, a variable must stay under 128 KiB")
	}
	if err != nil {
		err = fmt.Errorf("the value of %s %w", name, err)
	}
	return name, value, rest, err
}

var (
	comment   = lazy.Regexp(`[` + blanks + `]#+([` + blanks + `].*)?$`)
	looseHash = lazy.Regexp(`[` + blanks + `]#`)
	expansion = lazy.Regexp(`\$[A-Za-z_{(]`)
	escape    = lazy.Regexp(`(?s)\\.`)

	errExpansion = errors.New("holds a $, and nothing is expanded here: write the value out, or put it in single quotes to keep the $")
)

func bare(value string) (string, error) {
	value = comment().ReplaceAllString(value, "")
	switch start := strings.TrimLeft(value, blanks); {
	case looseHash().MatchString(value):
		return "", errors.New("holds a # that may or may not start a comment: put a space after it, or the value in single quotes")
	case expansion().MatchString(value):
		return "", errExpansion
	case strings.HasPrefix(start, "“") || strings.HasPrefix(start, "‘"):
		return "", errors.New("starts with a curly quote: use straight ones")
	}
	return strings.Trim(value, blanks), nil
}

// quoted reads a value from its opening quote on. It may span lines.
func quoted(text string) (value, rest string, err error) {
	quote, end := text[0], 1
	for ; end < len(text) && text[end] != quote; end++ {
		if quote == '"' && text[end] == '\\' {
			end++
		}
	}
	if end >= len(text) {
		return "", "", errors.New("has no closing quote")
	}
	value = text[1:end]
	tail, rest, _ := strings.Cut(text[end+1:], "\n")
	if trimmed := strings.TrimLeft(tail, blanks); trimmed != "" && (trimmed == tail || trimmed[0] != '#') {
		return "", "", errors.New("goes on after its closing quote")
	}
	if quote == '"' {
		value, err = unescape(value)
	}
	return value, rest, err
}

func unescape(value string) (plain string, err error) {
	if expansion().MatchString(escape().ReplaceAllString(value, " ")) {
		return "", errExpansion
	}
	plain = escape().ReplaceAllStringFunc(value, func(pair string) string {
		switch pair[1] {
		case '"', '\\', '$', '`':
			return pair[1:]
		case 'n', 'r', 't', '\n':
			err = errors.New(`holds an escape such as \n, which programs read differently: type the character itself, or use single quotes to keep the backslash`)
		}
		return pair
	})
	return plain, err
}
