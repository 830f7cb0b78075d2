package local

import (
	"log/slog"
	"os"

	"github.com/gocosma/gocosma/internal/settings"
)

// Settings reads the COSMA_* variables, and warns of those that mean nothing.
func Settings() (settings.Settings, error) {
	s, err := settings.FromEnv()
	if len(s.Unknown) > 0 {
		Logger(s).Warn("unknown variables are ignored", "names", s.Unknown)
	}
	return s, err
}

// Logger returns the logger that COSMA_LOG asks for. It names no rank.
func Logger(s settings.Settings) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: s.Log}))
}
