package home

import (
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"gopkg.in/natefinch/lumberjack.v2"
)

// LogFile is where p writes its log, one JSON object a line. Rotated parts lie
// beside it, with a time in their names.
func (h Home) LogFile(p Program) string { return h.Path("log", string(p)+".log") }

// Logger returns p's log, which is echoed to standard error. A record about an
// agent has an "agent" field, which puts it on that agent's timeline.
func (h Home) Logger(p Program) *zap.Logger {
	format := zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", MessageKey: "msg",
		EncodeTime:     zapcore.RFC3339NanoTimeEncoder,
		EncodeLevel:    zapcore.LowercaseLevelEncoder,
		EncodeDuration: zapcore.StringDurationEncoder,
	}
	file := &lumberjack.Logger{Filename: h.LogFile(p), MaxSize: 10, MaxBackups: 4}
	return zap.New(zapcore.NewTee(
		zapcore.NewCore(zapcore.NewJSONEncoder(format), zapcore.AddSync(file), zap.InfoLevel),
		zapcore.NewCore(zapcore.NewConsoleEncoder(format), zapcore.Lock(os.Stderr), zap.InfoLevel),
	))
}
