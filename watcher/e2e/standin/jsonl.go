package standin

import (
	"bytes"
	"encoding/json"
	"os"
)

func encode[T any](value T) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	// Claude Code leaves < and > as they are, and a reader may search for them.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return line.Bytes()
}

// appendLine loses the line if it cannot be written, as a real agent's log would.
func appendLine[T any](path string, value T) {
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = file.Write(encode(value))
		_ = file.Close()
	}
}

// readLines skips a line that is half written.
func readLines[T any](path string) []T {
	data, _ := os.ReadFile(path)
	var values []T
	for line := range bytes.Lines(data) {
		var value T
		if json.Unmarshal(line, &value) == nil {
			values = append(values, value)
		}
	}
	return values
}
