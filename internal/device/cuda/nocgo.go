//go:build !cgo

package cuda

import (
	"errors"

	"github.com/gocosma/gocosma/internal/device"
)

var errNoCgo = errors.New("this program was built without cgo")

// Devices implements device.Driver.
func (Driver) Devices() ([]device.Info, error) { return nil, errNoCgo }

// Current implements device.Driver.
func (Driver) Current() (int, bool) { return 0, false }

// Open implements device.Driver.
func (Driver) Open(int) (device.Device, error) { return nil, errNoCgo }
