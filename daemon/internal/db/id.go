package db

import (
	"database/sql"
	"strconv"
	"strings"
	"time"
)

// ID is a row id that is also a time, so that ids sort by age, are never used
// again after a prune, and need no index of their own.
type ID int64

// Next returns the id that follows this one.
func (id ID) Next(now time.Time) ID { return max(id+1, ID(now.UnixMicro())) }

func (id ID) String() string { return strconv.FormatInt(int64(id), 36) }

// ParseID reads what String wrote, in either case. Anything else gives 0, which
// no row has.
func ParseID[S ~string](text S) ID {
	id, err := strconv.ParseUint(strings.TrimSpace(string(text)), 36, 63)
	if err != nil {
		return 0
	}
	return ID(id)
}

// Shown scans an ID column into its text form, and NULL into "".
func Shown[S ~string](text *S) sql.Scanner { return shown[S]{text} }

type shown[S ~string] struct{ text *S }

func (s shown[S]) Scan(column any) error {
	var id sql.NullInt64
	err := id.Scan(column)
	if id.Valid {
		*s.text = S(ID(id.Int64).String())
	}
	return err
}
