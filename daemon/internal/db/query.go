package db

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

// Querier reads, inside a write or on a snapshot.
type Querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// Columns lists where the columns of one row go.
type Columns[T any] func(*T) []any

// All returns every row of a query, and never a nil slice.
func All[T any](q Querier, columns Columns[T], query string, args ...any) ([]T, error) {
	rows, err := q.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	all := []T{}
	for rows.Next() {
		all = append(all, *new(T))
		if err := rows.Scan(columns(&all[len(all)-1])...); err != nil {
			return nil, err
		}
	}
	return all, rows.Err()
}

// One returns the first row of a query, and whether there was one.
func One[T any](q Querier, columns Columns[T], query string, args ...any) (row T, found bool, err error) {
	all, err := All(q, columns, query, args...)
	if len(all) == 0 {
		return row, false, err
	}
	return all[0], true, err
}

// Single is the Columns of a query with one column.
func Single[T any](value *T) []any { return []any{value} }

// Value returns the one value of a query, or zero if it has no row.
func Value[T any](q Querier, query string, args ...any) (T, error) {
	value, _, err := One(q, Single[T], query, args...)
	return value, err
}

// Time is stored as microseconds since the epoch; the zero time as 0.
type Time time.Time

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) {
	if time.Time(t).IsZero() {
		return int64(0), nil
	}
	return time.Time(t).UnixMicro(), nil
}

// Scan implements sql.Scanner.
func (t *Time) Scan(column any) error {
	var micros sql.NullInt64
	err := micros.Scan(column)
	if *t = (Time{}); micros.Int64 != 0 {
		*t = Time(time.UnixMicro(micros.Int64))
	}
	return err
}

// JSON stores what Of points to as JSON text.
type JSON[T any] struct{ Of *T }

// Value implements driver.Valuer.
func (j JSON[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(j.Of)
	return string(text), err
}

// Scan implements sql.Scanner.
func (j JSON[T]) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("expected JSON text, found %T", column)
	}
	return json.Unmarshal([]byte(text), j.Of)
}
