package gputest

import "github.com/gocosma/gocosma/internal/device"

// Eager returns a driver whose GPUs claim to be so slow at native products that even a
// small one seems worth emulating. They claim a bus of the given rate.
func Eager(driver device.Driver, bus float64) device.Driver {
	return eagerDriver{Driver: driver, bus: bus}
}

// With the first, a box is one multiply. With the second, it has layers and strips.
const (
	FastBus = 1e15
	SlowBus = 3e8
)

type eagerDriver struct {
	device.Driver
	bus float64
}

type eagerDevice struct {
	device.Device
	bus float64
}

func eagerInfo(info device.Info, bus float64) device.Info {
	info.Single = 1e4
	info.Double = 1e4
	info.PlainDouble = 1e10
	info.Int8 = 1e10
	info.Memory = 1e11
	info.Bus = bus
	info.Cores = 0
	return info
}

func (d eagerDriver) Devices() ([]device.Info, error) {
	infos, err := d.Driver.Devices()
	for i := range infos {
		infos[i] = eagerInfo(infos[i], d.bus)
	}
	return infos, err
}

func (d eagerDriver) Open(ordinal int) (device.Device, error) {
	opened, err := d.Driver.Open(ordinal)
	if err != nil {
		return nil, err
	}
	return eagerDevice{Device: opened, bus: d.bus}, nil
}

func (d eagerDevice) Info() device.Info { return eagerInfo(d.Device.Info(), d.bus) }
