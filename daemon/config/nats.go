package config

import (
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"rouse/daemon/api"
)

// OnNATS is the platform whose senders are other hosts.
const OnNATS Platform = "nats"

// NATS joins this host to a fleet. The daemon reads it as it starts.
type NATS struct {
	URL             Servers `key:"url" env:"ROUSE_NATS_URL" doc:"The server, as tls://HOST:PORT or nats://HOST:PORT, or several with commas between them. It may hold a user and a password. NATS is off without it."`
	Host            Host    `key:"host" doc:"This host's name, which no other in the fleet may have. NATS is off without it."`
	Token           Token   `key:"token" env:"ROUSE_NATS_TOKEN" doc:"The server's token, if it uses one."`
	CredentialsFile Path    `key:"credentials_file" doc:"A .creds file, if the server uses those."`
	CAFile          Path    `key:"ca_file" doc:"The authority that signed the server's certificate, if the system does not trust it. It makes TLS required."`
	CertFile        Path    `key:"cert_file" doc:"This host's certificate, if the server asks for one."`
	KeyFile         Path    `key:"key_file" doc:"The key of that certificate."`
}

// Servers is the addresses of NATS servers. It prints masked.
type Servers string

// Reveal returns the addresses themselves.
func (s Servers) Reveal() string { return string(s) }

func (s Servers) String() string { return Secret(s).String() }

// MarshalText masks the addresses in JSON and in logs.
func (s Servers) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText refuses what the client would quote in an error, password and all.
func (s *Servers) UnmarshalText(text []byte) error {
	list, err := words(text, func(address string) error {
		u, err := url.Parse(address)
		if err != nil || u.Hostname() == "" || strings.Trim(u.Path+u.RawQuery+u.Fragment, "/") != "" || !slices.Contains([]string{"nats", "tls"}, u.Scheme) {
			return errors.New("give an address such as tls://example.com:4222, with any , / ? # or % in a password percent-encoded")
		}
		return nil
	})
	*s = Servers(strings.Join(list, ","))
	return err
}

// Host is the name of a host.
type Host api.HostName

// UnmarshalText accepts the name in either case.
func (h *Host) UnmarshalText(text []byte) error {
	name, err := api.ParseHost(string(text))
	*h = Host(name)
	return err
}

// Hosts is a list of hosts.
type Hosts []Sender

// UnmarshalText accepts names with commas or spaces between them.
func (h *Hosts) UnmarshalText(text []byte) (err error) {
	*h, err = words([]byte(strings.ToLower(string(text))), func(name Sender) error {
		_, err := api.ParseHost(string(name))
		return err
	})
	return err
}

// Path is the absolute path of a file.
type Path string

// UnmarshalText refuses a path that would depend on who started the daemon.
func (p *Path) UnmarshalText(text []byte) error {
	if *p = Path(text); !filepath.IsAbs(string(text)) {
		return errors.New("give the full path, starting with /")
	}
	return nil
}
