package alert

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"rouse/daemon/home"
	"rouse/daemon/proc"
)

// roomAgain lies well above home.FullBelow, so that a disk on the edge is one episode.
const roomAgain = 8 * home.FullBelow

// CheckDisk raises or resolves DiskFull. Given room, it also brings back the
// records that the disk had refused.
func (s Store) CheckDisk() error {
	switch free, known := s.home.FreeBytes(); {
	case known && free < home.FullBelow:
		_, err := s.Raise(Alert{Key: DiskFull, Reason: "the disk that holds rouse's state is full, so no message is stored or sent"})
		return err
	case known && free < roomAgain:
		return nil
	}
	return errors.Join(s.Resolve("", DiskFull), s.unspill())
}

func (s Store) spilled() string { return filepath.Join(s.home.MemoryDir(), "alerts") }

// spill keeps a record in memory, with a link in its place. A link this short
// lies in its inode and takes no block, and every reader follows it unawares.
func (s Store) spill(path string, id ID, data []byte) error {
	record, link := filepath.Join(s.spilled(), string(id)), s.Path("link")
	for _, dir := range []string{s.home.MemoryDir(), s.spilled()} {
		if err := proc.PrivateDir(dir); err != nil {
			return err
		}
	}
	if err := renameio.WriteFile(record, data, 0o600, renameio.WithTempDir(s.home.MemoryDir())); err != nil {
		return err
	}
	// renameio.Symlink would make a directory, which does take a block.
	_ = os.Remove(link)
	if err := os.Symlink(record, link); err != nil {
		return err
	}
	return os.Rename(link, path)
}

func (s Store) unspill() error {
	if spilled, _ := os.ReadDir(s.spilled()); len(spilled) == 0 {
		return nil
	}
	return s.locked(func() error {
		for _, f := range []folder{open, ended, history} {
			entries, err := os.ReadDir(s.Path(string(f)))
			if err != nil {
				return err
			}
			for _, entry := range entries {
				if entry.Type() != fs.ModeSymlink {
					continue
				}
				path := s.Path(string(f), entry.Name())
				// A link that leads nowhere is from before a reboot.
				data, err := os.ReadFile(path)
				if errors.Is(err, fs.ErrNotExist) {
					err = os.Remove(path)
				} else if err == nil {
					err = s.put(path, data)
				}
				if err != nil {
					return err
				}
			}
		}
		return os.RemoveAll(s.spilled())
	})
}
