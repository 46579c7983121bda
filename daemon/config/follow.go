package config

import (
	"errors"
	"io/fs"
	"os"
	"sync"
)

// FollowAccounts returns a function that gives the accounts as the file has them
// now, so that a removed sender loses all rights without a restart. A file with a
// mistake changes nothing; unusable hears of it once.
func (c Config) FollowAccounts(unusable func(error)) func() Accounts {
	var mu sync.Mutex
	var read, told fileVersion
	return func() Accounts {
		mu.Lock()
		defer mu.Unlock()
		// An editor that saves may leave the file missing or empty for a moment.
		now := versionOf(c.file)
		if now.size == 0 || now == read {
			return c.Accounts
		}
		fresh := defaults()
		err := fresh.readFile(c.file)
		if versionOf(c.file) != now {
			return c.Accounts
		}
		// A file that could not be opened may open next time, and still be the same version.
		if _, unread := errors.AsType[*fs.PathError](err); !unread {
			read = now
		}
		if err == nil {
			c.Accounts = fresh.Accounts
		} else if told != now {
			told = now
			unusable(err)
		}
		return c.Accounts
	}
}

type fileVersion struct{ saved, size int64 }

// versionOf is zero for a file that is not there.
func versionOf(path string) fileVersion {
	info, err := os.Stat(path)
	if err != nil {
		return fileVersion{}
	}
	return fileVersion{info.ModTime().UnixNano(), info.Size()}
}
