package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const mask = "(hidden)"

// private marks the types whose text must not be shown, not even in an error.
type private interface{ Reveal() string }

// Secret is text that prints masked.
type Secret string

// Reveal returns the text itself.
func (s Secret) Reveal() string { return string(s) }

func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return mask
}

// MarshalText masks the secret in JSON and in logs.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Token is a secret that goes into an HTTP header.
type Token string

// Reveal returns the token itself.
func (t Token) Reveal() string { return string(t) }

func (t Token) String() string { return Secret(t).String() }

// MarshalText masks the token in JSON and in logs.
func (t Token) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText refuses what no header could carry.
func (t *Token) UnmarshalText(text []byte) error {
	if strings.ContainsFunc(string(text), func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("give the token alone, without spaces or unusual characters")
	}
	*t = Token(text)
	return nil
}

// BotToken is a secret that goes into the address of each request to Telegram.
type BotToken string

// Reveal returns the token itself.
func (t BotToken) Reveal() string { return string(t) }

func (t BotToken) String() string { return Secret(t).String() }

// MarshalText masks the token in JSON and in logs.
func (t BotToken) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText refuses what an address would have to escape.
func (t *BotToken) UnmarshalText(text []byte) error {
	if valid, _ := regexp.Match(`^\d+:[\w-]+$`, text); !valid {
		return errors.New("give the token as BotFather shows it: digits, a colon, then letters and digits")
	}
	*t = BotToken(text)
	return nil
}

// SecretURL is an address that is itself a credential, as a topic or a webhook
// is. It prints masked.
type SecretURL string

// Reveal returns the address itself.
func (u SecretURL) Reveal() string { return string(u) }

func (u SecretURL) String() string { return Secret(u).String() }

// MarshalText masks the address in JSON and in logs.
func (u SecretURL) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// UnmarshalText accepts an HTTP address.
func (u *SecretURL) UnmarshalText(text []byte) error {
	_, err := parseURL(string(text))
	*u = SecretURL(text)
	return err
}

// URL is the base address of an API, with no slash at its end.
type URL string

// UnmarshalText accepts an HTTP address that holds no credentials.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := parseURL(string(text))
	if err == nil && (parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "") {
		return errors.New("give the address without a user, a password or a query")
	}
	*u = URL(strings.TrimRight(string(text), "/"))
	return err
}

func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") || strings.Contains(text, " ") {
		return nil, errors.New("give a full address that starts with https:// or http://")
	}
	return u, nil
}

// Address is a host and a port to listen on.
type Address string

// UnmarshalText takes a missing host as loopback, so that only a host that was
// asked for is ever reachable.
func (a *Address) UnmarshalText(text []byte) error {
	host, port, err := net.SplitHostPort(string(text))
	if err != nil {
		port = string(text)
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return errors.New("give a port, such as 9464, or a host and a port, such as 127.0.0.1:9464")
	}
	*a = Address(net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	return nil
}

// Repo is a GitHub repository, as owner/name.
type Repo string

// UnmarshalText accepts owner/name, and the address that a browser shows.
func (r *Repo) UnmarshalText(text []byte) error {
	repo := strings.TrimPrefix(string(text), "https://github.com/")
	repo = strings.TrimSuffix(strings.TrimSuffix(repo, "/"), ".git")
	owner, name, _ := strings.Cut(repo, "/")
	for _, part := range []string{owner, name} {
		if strings.Trim(part, ".") == "" || strings.Trim(strings.ToLower(part), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
			return errors.New("give the repository as owner/name")
		}
	}
	*r = Repo(repo)
	return nil
}

// DialogPolicy says what happens to a question that holds up a message.
type DialogPolicy string

// The policies.
const (
	DialogWait    DialogPolicy = "wait"
	DialogDismiss DialogPolicy = "dismiss"
)

func (DialogPolicy) choices() []string { return []string{string(DialogWait), string(DialogDismiss)} }

// choice marks the types that hold one of a few words.
type choice interface{ choices() []string }
