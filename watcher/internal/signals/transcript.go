package signals

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
)

// Lines calls each for every whole line of a transcript from offset on, until
// it returns false. It returns the offset of the first line not taken.
func Lines(path string, offset int64, each func(line []byte) bool) (int64, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return offset, nil
	}
	if err != nil {
		return offset, err
	}
	if info.Size() <= offset {
		// An agent may take its last lines back.
		return info.Size(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return offset, err
	}
	defer func() { _ = file.Close() }()
	for lines := bufio.NewReaderSize(io.NewSectionReader(file, offset, info.Size()-offset), 32<<10); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return offset, nil
		}
		if err != nil || !each(line) {
			return offset, err
		}
		offset += int64(len(line))
	}
}

// Size returns a file's size, or 0 if there is none.
func Size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
