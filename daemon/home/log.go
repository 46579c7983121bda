package home

import (
	"io"
	"os"
	"sync"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"gopkg.in/natefinch/lumberjack.v2"
)

// KeptLogs is how many rotated parts of each log are kept.
const KeptLogs = 4

// LogFile is where p writes its log, one JSON object a line. Rotated parts lie
// beside it, with a time in their names.
func (h Home) LogFile(p Program) string { return h.Path("log", string(p)+".log") }

// RotatingFile returns a log file of bounded size, which the first write creates.
func RotatingFile(path string) io.Writer {
	return &lumberjack.Logger{Filename: path, MaxSize: 10, MaxBackups: KeptLogs}
}

// records writes a line at a time. A line that a full disk has cut short, in this
// process or the last, is ended before the next, or it would spoil that one too.
type records struct {
	path string
	file io.Writer

	mu    sync.Mutex
	whole bool
}

func (r *records) Write(line []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.whole && endsMidLine(r.path) {
		_, err = r.file.Write([]byte("\n"))
	}
	if err == nil {
		n, err = r.file.Write(line)
	}
	r.whole = err == nil
	return n, err
}

func endsMidLine(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	last := []byte("\n")
	if _, err := file.Seek(-1, io.SeekEnd); err == nil {
		_, _ = file.Read(last)
	}
	return last[0] != '\n'
}

// Logger returns p's log, which is echoed to standard error. A record about an
// agent has an "agent" field, which puts it on that agent's timeline.
func (h Home) Logger(p Program) *zap.Logger {
	if Detached() {
		// Standard error is then a file that nothing rotates.
		return h.QuietLogger(p)
	}
	return zap.New(zapcore.NewTee(h.QuietLogger(p).Core(), zapcore.NewCore(zapcore.NewConsoleEncoder(logFormat), zapcore.Lock(os.Stderr), zap.InfoLevel)))
}

// QuietLogger is Logger without the echo.
func (h Home) QuietLogger(p Program) *zap.Logger {
	file := &records{path: h.LogFile(p), file: RotatingFile(h.LogFile(p))}
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(logFormat), zapcore.AddSync(file), zap.InfoLevel), zap.ErrorOutput(zapcore.AddSync(io.Discard)))
}

var logFormat = zapcore.EncoderConfig{
	TimeKey: "time", LevelKey: "level", MessageKey: "msg",
	EncodeTime:     zapcore.RFC3339NanoTimeEncoder,
	EncodeLevel:    zapcore.LowercaseLevelEncoder,
	EncodeDuration: zapcore.StringDurationEncoder,
}

// DetachedVariable is set for the processes that `rouse up` starts.
const DetachedVariable = "ROUSE_DETACHED"

// Detached reports whether `rouse up` started this process, in the environment
// of some agent's shell and with nobody reading its output.
func Detached() bool { return os.Getenv(DetachedVariable) != "" }
