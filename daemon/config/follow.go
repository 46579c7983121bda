package config

import (
	"os"
	"sync"
)

// FollowAccounts returns a function that gives the accounts as the file has them
// now, so that a removed sender loses all rights without a restart. A file with a
// mistake changes nothing; unusable hears of it once.
func (c Config) FollowAccounts(unusable func(error)) func() Accounts {
	type version struct{ saved, size int64 }
	var mu sync.Mutex
	var read version
	return func() Accounts {
		mu.Lock()
		defer mu.Unlock()
		info, err := os.Stat(c.file)
		// An editor that saves may leave the file missing or empty for a moment.
		if err != nil || info.Size() == 0 {
			return c.Accounts
		}
		if now := (version{info.ModTime().UnixNano(), info.Size()}); now != read {
			read = now
			fresh := defaults()
			if err := fresh.readFile(c.file); err != nil {
				unusable(err)
			} else {
				c.Accounts = fresh.Accounts
			}
		}
		return c.Accounts
	}
}
