package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"rouse/daemon/api"
)

const accountsKey = "accounts"

// Platform names a way for messages to come in from outside this host.
type Platform string

// OnTelegram is the platform whose senders are Telegram's users.
const OnTelegram Platform = "telegram"

// Sender is a platform's own name for whoever wrote a message.
type Sender string

// Accounts are in the order of the file. No sender is in two of them.
type Accounts []*Account

// Account binds senders to a role.
type Account struct {
	Name     string
	Role     Role        `key:"role" default:"member" doc:"An owner may do everything. A member may message the agents named here."`
	Agents   AgentNames  `key:"agents" doc:"The agents that a member may message. A chat starts out talking to the first."`
	Telegram TelegramIDs `key:"telegram" doc:"The numeric id of a Telegram user, or a list of them."`
	Hosts    Hosts       `key:"hosts" doc:"The hosts of the fleet that act as this account."`
}

// Senders returns the account's senders by platform.
func (a Account) Senders() map[Platform][]Sender {
	return map[Platform][]Sender{OnTelegram: a.Telegram, OnNATS: a.Hosts}
}

// Of returns the account that a sender is bound to.
func (all Accounts) Of(platform Platform, sender Sender) (Account, bool) {
	for _, a := range all {
		if slices.Contains(a.Senders()[platform], sender) {
			return *a, true
		}
	}
	return Account{}, false
}

// Owners returns the senders on a platform that may do everything.
func (all Accounts) Owners(platform Platform) (owners []Sender) {
	for _, a := range all {
		if a.Role == Owner {
			owners = append(owners, a.Senders()[platform]...)
		}
	}
	return owners
}

// Role says what an account may do.
type Role string

// The roles.
const (
	Owner  Role = "owner"
	Member Role = "member"
)

func (Role) choices() []string { return []string{string(Owner), string(Member)} }

// words reads a list, which may also be written on one line.
func words[S ~string](text []byte, check func(S) error) (list []S, err error) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(string(text), ",", " ")) {
		if err := check(S(word)); err != nil {
			return nil, err
		}
		if !slices.Contains(list, S(word)) {
			list = append(list, S(word))
		}
	}
	return list, nil
}

// AgentNames is a list of agents.
type AgentNames []api.AgentName

// UnmarshalText accepts names with commas or spaces between them.
func (n *AgentNames) UnmarshalText(text []byte) (err error) {
	*n, err = words(text, api.AgentName.Validate)
	return err
}

// TelegramIDs is a list of Telegram's users.
type TelegramIDs []Sender

// UnmarshalText refuses a @username, which can pass to another person.
func (ids *TelegramIDs) UnmarshalText(text []byte) (err error) {
	*ids, err = words(text, func(id Sender) error {
		if n, err := strconv.ParseInt(string(id), 10, 64); err != nil || n <= 0 || strconv.FormatInt(n, 10) != string(id) {
			return errors.New("give the user's numeric id, not a @username, a phone number or a group: the daemon logs the id of whoever writes to the bot")
		}
		return nil
	})
	return err
}

func (a *Account) keys() []key {
	return appendKeys(nil, accountsKey+"."+a.Name+".", reflect.ValueOf(a).Elem())
}

// accounts applies the section whose keys the user names.
func (r reader) accounts(node *yaml.Node) error {
	return r.Entries(node, accountsKey+".", "the name of an account", func(e Entry) error {
		if api.AgentName(e.Key).Validate() != nil {
			return r.Errorf(e.Line, "%.80q will not do as the name of an account: use letters, digits, - and _", e.Spelled)
		}
		account := &Account{Name: e.Key, Role: Member}
		r.keys, r.inAccount = account.keys(), true
		if err := r.section(accountsKey+"."+e.Key+".", e.Value); err != nil {
			return err
		}
		if err := r.config.Accounts.admit(*account); err != nil {
			return r.Errorf(e.Line, "%w", err)
		}
		r.config.Accounts = append(r.config.Accounts, account)
		return nil
	})
}

func (all Accounts) admit(a Account) error {
	if a.Role == Member && len(a.Agents) == 0 {
		return fmt.Errorf("the account %s may do nothing: list its agents, or give it the role owner", a.Name)
	}
	for platform, senders := range a.Senders() {
		for _, sender := range senders {
			if other, taken := all.Of(platform, sender); taken {
				return fmt.Errorf("the %s sender %s is in two accounts, %s and %s", platform, sender, other.Name, a.Name)
			}
		}
	}
	return nil
}
