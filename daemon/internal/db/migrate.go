package db

import (
	"embed"
	"fmt"
	"io/fs"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate applies the numbered files that user_version has not counted yet.
func (d *DB) migrate() error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	version, err := Read(d, func(q Querier) (int, error) {
		// Reading the schema table also proves that the schema parses.
		return Value[int](q, "SELECT user_version FROM pragma_user_version, (SELECT count(*) FROM sqlite_schema)")
	})
	switch {
	case err != nil || version == len(files):
		return err
	case version < 0:
		return d.damaged("its schema version is negative")
	case version > len(files):
		return fmt.Errorf("%s %w (schema %d; this one knows up to %d): upgrade rouse", d.path, ErrNewerSchema, version, len(files))
	}
	return d.WithWriteLock(func(tx *Tx) error {
		for _, file := range files[version:] {
			script, err := migrations.ReadFile(file)
			if err == nil {
				_, err = tx.Exec(string(script))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
		}
		_, err := tx.Exec(fmt.Sprintf("PRAGMA user_version = %d", len(files)))
		return err
	})
}
