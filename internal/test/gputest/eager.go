package gputest

import "github.com/gocosma/gocosma/internal/device"

// Eager returns a driver whose GPUs claim to be so slow in floating point, and to have
// so many cores to fill, that even a small product seems worth emulating.
func Eager(driver device.Driver) device.Driver { return eagerDriver{Driver: driver} }

type eagerDriver struct{ device.Driver }

type eagerDevice struct{ device.Device }

func eagerInfo(info device.Info) device.Info {
	info.Single = 1e9
	info.Double = 1e9
	info.Int8 = 1e10
	info.Bus = 3e8
	info.Cores = 10000
	return info
}

func (d eagerDriver) Devices() ([]device.Info, error) {
	infos, err := d.Driver.Devices()
	for i := range infos {
		infos[i] = eagerInfo(infos[i])
	}
	return infos, err
}

func (d eagerDriver) Open(ordinal int) (device.Device, error) {
	opened, err := d.Driver.Open(ordinal)
	if err != nil {
		return nil, err
	}
	return eagerDevice{Device: opened}, nil
}

func (d eagerDevice) Info() device.Info { return eagerInfo(d.Device.Info()) }
