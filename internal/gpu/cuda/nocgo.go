//go:build !cgo

package cuda

import (
	"errors"

	"github.com/gocosma/gocosma/internal/gpu"
)

var errNoCgo = errors.New("this program was built without cgo")

// Devices implements gpu.Driver.
func (Driver) Devices() ([]gpu.Info, error) { return nil, errNoCgo }

// Current implements gpu.Driver.
func (Driver) Current() (int, bool) { return 0, false }

// Open implements gpu.Driver.
func (Driver) Open(int) (gpu.Device, error) { return nil, errNoCgo }
