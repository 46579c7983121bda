package plugin

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"rouse/daemon/api"
)

// The limits on what is installed.
const (
	maxBytes = 256 << 20
	maxFiles = 20_000
)

const copiesFolder = ".copies"

// shelf is the folder of installed plugins. NAME is a link to a copy, so an
// install replaces it in one step, and the running generation keeps its files.
type shelf string

func (s shelf) path(elem ...string) string {
	return filepath.Join(append([]string{string(s)}, elem...)...)
}

func (s shelf) offSwitch(name api.PluginName) string { return s.path("." + string(name) + ".disabled") }

// entry is a plugin as the disk has it.
type entry struct {
	manifest
	// dir has no link in it.
	dir      string
	disabled bool
	problem  error
}

func (s shelf) scan() (map[api.PluginName]entry, error) {
	files, err := os.ReadDir(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	entries := map[api.PluginName]entry{}
	for _, file := range files {
		if name := api.PluginName(file.Name()); !strings.HasPrefix(file.Name(), ".") {
			entries[name] = s.read(name)
		}
	}
	return entries, err
}

func (s shelf) read(name api.PluginName) (e entry) {
	e.disabled = exists(s.offSwitch(name))
	if e.dir, e.problem = filepath.EvalSymlinks(s.path(string(name))); e.problem == nil {
		e.manifest, e.problem = readManifest(e.dir)
	}
	if e.problem == nil && e.Name != name {
		e.problem = fmt.Errorf("its folder must have the name in its %s, which is %s", manifestFile, e.Name)
	}
	return e
}

// install touches the plugin of that name only once the whole copy is sound.
func (s shelf) install(source string) (api.PluginName, error) {
	if !filepath.IsAbs(source) {
		return "", api.Errorf(api.Invalid, "the plugin's folder %q is not an absolute path", source)
	}
	m, err := readManifest(source)
	if err != nil {
		return "", api.Errorf(api.Invalid, "%v", err)
	}
	link := s.path(string(m.Name))
	if info, err := os.Lstat(link); err == nil && info.Mode()&fs.ModeSymlink == 0 {
		return "", api.Errorf(api.Conflict, "%s was put there by hand: move it away first", link)
	}
	if err := os.MkdirAll(s.path(copiesFolder), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(s.path(copiesFolder), string(m.Name)+".")
	if err != nil {
		return "", err
	}
	if err = copyTree(source, dir); err == nil {
		if copied, problem := readManifest(dir); problem != nil {
			err = api.Errorf(api.Invalid, "%v", problem)
		} else if copied != m {
			err = api.Errorf(api.Conflict, "%s changed while it was copied", manifestFile)
		}
	}
	if err = errors.Join(err, syncDir(s.path(copiesFolder))); err == nil {
		err = renameio.Symlink(filepath.Join(copiesFolder, filepath.Base(dir)), link)
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return m.Name, syncDir(string(s))
}

func (s shelf) remove(name api.PluginName) error {
	if info, err := os.Lstat(s.path(string(name))); err == nil && info.IsDir() {
		return api.Errorf(api.Conflict, "%s was put there by hand, and may be the only copy: move it away", s.path(string(name)))
	}
	if err := os.Remove(s.path(string(name))); err != nil {
		return err
	}
	return s.setDisabled(name, false)
}

func (s shelf) setDisabled(name api.PluginName, disabled bool) (err error) {
	if disabled {
		err = os.WriteFile(s.offSwitch(name), nil, 0o600)
	} else {
		err = os.RemoveAll(s.offSwitch(name))
	}
	return errors.Join(err, syncDir(string(s)))
}

// tidy deletes the copies that were replaced, removed or left half made.
func (s shelf) tidy(entries map[api.PluginName]entry) (err error) {
	var used []string
	for name := range entries {
		target, _ := os.Readlink(s.path(string(name)))
		used = append(used, filepath.Base(target))
	}
	copies, _ := os.ReadDir(s.path(copiesFolder))
	for _, old := range copies {
		if !slices.Contains(used, old.Name()) {
			err = errors.Join(err, os.RemoveAll(s.path(copiesFolder, old.Name())))
		}
	}
	return err
}

// copyTree copies links as links, and leaves out git's own files.
func copyTree(source, target string) error {
	root, err := os.OpenRoot(source)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	itself, err := os.Stat(target)
	if err != nil {
		return err
	}
	var files, size int64
	var folders []string
	err = fs.WalkDir(root.FS(), ".", func(path string, file fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = root.Lstat(path)
		}
		switch {
		case err != nil:
			return err
		case file.Name() == ".git" && file.IsDir():
			return fs.SkipDir
		case os.SameFile(info, itself):
			return api.Errorf(api.Invalid, "the plugin's folder holds rouse's own state: give the plugin a folder of its own")
		}
		if path != "." {
			files++
		}
		if info.Mode().IsRegular() {
			size += info.Size()
		}
		if files > maxFiles || size > maxBytes {
			return api.Errorf(api.TooLarge, "the plugin is over the limit of %d files and %d MiB", maxFiles, maxBytes>>20)
		}
		if file.IsDir() {
			folders = append(folders, filepath.Join(target, path))
		}
		return copyEntry(root, path, info, filepath.Join(target, path))
	})
	for _, folder := range folders {
		if err == nil {
			err = syncDir(folder)
		}
	}
	return err
}

func copyEntry(root *os.Root, path string, info fs.FileInfo, target string) error {
	switch {
	case info.IsDir():
		return os.MkdirAll(target, 0o700)
	case info.Mode()&fs.ModeSymlink != 0:
		to, err := root.Readlink(path)
		if err != nil {
			return err
		}
		return os.Symlink(to, target)
	case !info.Mode().IsRegular():
		return api.Errorf(api.Invalid, "%s in the plugin is neither a file, a folder nor a link", path)
	}
	in, err := root.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode()&0o100|0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(out, in, info.Size())
	return errors.Join(err, out.Sync(), out.Close())
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
