package wire

import (
	"log/slog"

	"github.com/gocosma/gocosma/internal/mem"
)

// NewConnWithoutMemory is NewConn on a rank that can allocate nothing.
func NewConnWithoutMemory(link Link) (*Conn, error) {
	refuse := func(int) (mem.Region, error) { return mem.Region{}, mem.ErrExhausted }
	return newConn(link, slog.Default(), 0, refuse)
}
