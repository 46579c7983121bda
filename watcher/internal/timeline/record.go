package timeline

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"rouse/daemon/event"
)

// record is an Entry of which only the time has been read. Decoding is most of
// the cost, so it is left until the entry is shown.
type record struct {
	time time.Time
	line []byte
	log  int
}

// read returns a file's records from offset on; only the last few, if last is set.
func (r *Reader) read(l *log, path string, offset int64, last int) ([]record, int64, error) {
	text, offset, err := wholeLines(path, offset)
	own := []byte(`"agent":"` + r.query.Agent + `"`)
	var records []record
	for len(text) > 0 && (last == 0 || len(records) < last) {
		start := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
		line := text[start:]
		text = text[:start]
		switch {
		case !bytes.HasSuffix(line, []byte("}\n")): // A full disk cut it short.
		case r.query.events && !bytes.Contains(line, []byte(`"`+event.Key+`":{`)):
		case r.query.Agent != "" && !bytes.Contains(line, own) && bytes.Contains(line, []byte(`"agent":"`)):
		default:
			if at, ok := timeOf(line); ok && !at.Before(r.query.Since) {
				records = append(records, record{at, line, l.index})
			}
		}
	}
	slices.Reverse(records)
	return records, offset, err
}

// wholeLines returns the lines from offset on that are complete, and where they end.
func wholeLines(path string, offset int64) ([]byte, int64, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, offset, nil
	} else if err != nil {
		return nil, offset, err
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, offset, err
	}
	// Somebody may have emptied it.
	offset = min(offset, size)
	text := make([]byte, size-offset)
	n, err := file.ReadAt(text, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	text = text[:bytes.LastIndexByte(text[:n], '\n')+1]
	return text, offset + int64(len(text)), err
}

// timeOf relies on the time's being written before any field that could nest one.
func timeOf(line []byte) (at time.Time, ok bool) {
	_, rest, _ := bytes.Cut(line, []byte(`"time":"`))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	err := at.UnmarshalText(text)
	return at, err == nil
}

// decode passes over what is not JSON, but not a record in which some field has
// a name of Entry's by chance.
func decode(records []record, each func(Entry)) {
	for _, r := range records {
		entry := Entry{Line: r.line, log: r.log}
		err := json.Unmarshal(r.line, &entry)
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err == nil || mistyped {
			each(entry)
		}
	}
}
