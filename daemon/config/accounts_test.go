package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestAccountsAreReadAsPeopleWriteThem(t *testing.T) {
	for _, bob := range []string{
		"{agents: [docs, Review], telegram: [2, 3]}",
		"{Role: Member, agents: 'docs, Review', telegram: 2 3 2}",
		"\r\n    agents:\r\n      - docs\r\n      - Review\r\n    telegram: \"2,3\"",
	} {
		c := mustLoad(t, "Accounts:\n  Ada: {role: OWNER, telegram: 1}\n  bob: "+bob+"\n", nil)
		account, _ := c.Accounts.Of(OnTelegram, "3")
		got := fmt.Sprintln(c.Accounts.Owners(OnTelegram), account.Name, account.Role, account.Telegram, setting(c, "accounts.bob.agents").Value)
		if want := "[1] bob member [2 3] docs Review\n"; got != want {
			t.Errorf("%q: got %q, want %q", bob, got, want)
		}
	}
}

func TestAMistakeInAnAccountOrATokenIsNamed(t *testing.T) {
	for file, want := range map[string]string{
		"accounts: {a: {role: owner, telegram: '@ada'}}":                           "numeric id",
		"accounts: {a: {role: owner, telegram: +4912345}}":                         "numeric id",
		"accounts: {a: {role: owner, telegram: -100123}}":                          "numeric id",
		"accounts: {a: {role: admin}}":                                             "give owner or member",
		"accounts: {a: {telegram: 1}}":                                             "may do nothing",
		"accounts: {a: {agents: ['*']}}":                                           "is not allowed",
		"accounts: {a: {agents: [[x]]}}":                                           "each item of accounts.a.agents",
		"accounts: {a: {agent: x}}":                                                "nearest valid key is accounts.a.agents",
		"accounts: {a.b: {role: owner}}":                                           "name of an account",
		"accounts: {a: {role: owner}, A: {role: owner}}":                           "given twice",
		"accounts: {a: {role: owner, telegram: 1}, b: {agents: x, telegram: [1]}}": "in two accounts, a and b",
		"accounts.a.role: owner":                                                   "nest",
		"acounts: {}":                                                              "nearest valid key is accounts",
		"telegram: {token: 'bot1:s3cret'}":                                         "as BotFather shows it",
		"telegram: {token: '1:s3cret/%'}":                                          "as BotFather shows it",
	} {
		if _, err := load(t, file, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
	if c := mustLoad(t, "telegram: {token: '1:s3cret'}", nil); strings.Contains(fmt.Sprintf("%+v %+v", c, c.Settings()), "s3cret") || len(c.Warnings) != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestAccountsFollowTheFileButNotAMistakeInIt(t *testing.T) {
	mistakes := 0
	accounts := mustLoad(t, "accounts: {a: {role: owner, telegram: 1}}", nil).FollowAccounts(func(error) { mistakes++ })
	for _, step := range [][2]string{
		{"accounts: {a: {role: owner, telegram: 22}}", "[22] 0"}, {"accounts: [", "[22] 1"}, {"", "[22] 1"}, {"accounts:", "[] 1"},
	} {
		if err := os.WriteFile("config.yaml", []byte(step[0]), 0o600); err != nil {
			t.Fatal(err)
		}
		accounts()
		if owners := accounts().Owners(OnTelegram); fmt.Sprint(owners, mistakes) != step[1] {
			t.Errorf("after %q: got %v and %d mistakes, want %s", step[0], owners, mistakes, step[1])
		}
	}
}

func TestAccountsAreReadOnceTheFileCanBeOpenedAgain(t *testing.T) {
	mistakes := 0
	accounts := mustLoad(t, "accounts: {a: {role: owner, telegram: 1}}", nil).FollowAccounts(func(error) { mistakes++ })
	var limit syscall.Rlimit
	if err := errors.Join(os.WriteFile("config.yaml", []byte("accounts:"), 0o600), syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit),
		syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max})); err != nil {
		t.Fatal(err)
	}
	meanwhile := len(accounts()) + len(accounts())
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	if after := len(accounts()); meanwhile != 2 || after != 0 || mistakes != 1 {
		t.Errorf("got %d accounts in two calls with no descriptor, %d afterwards, and %d warnings", meanwhile, after, mistakes)
	}
}
