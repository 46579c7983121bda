package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// MemoryDir is a tmpfs that does not depend on the caller's login session.
const MemoryDir = "/dev/shm"

// PrivateDir makes a directory in a place that others can write to, and refuses
// one that somebody else put there first.
func PrivateDir(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	if !info.IsDir() || stat == nil || int(stat.Uid) != os.Getuid() || info.Mode().Perm()&0o007 != 0 {
		return fmt.Errorf("%s is not a directory of your own that others are kept out of", path)
	}
	return nil
}
