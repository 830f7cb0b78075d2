package sim

import "github.com/gocosma/gocosma/internal/device"

// gpuDevice implements device.Device. Its machine's lock guards it too.
type gpuDevice struct {
	machine *Machine
	ordinal int
	streams map[device.Stream]*queue
	events  map[device.Event]mark
	letters []*letter // all that its rings have been given
}

// injectedFailure returns the error that the test wants a call to have, if any.
func (d *gpuDevice) injectedFailure(call string) error {
	if d.machine.Fail == nil {
		return nil
	}
	return d.machine.Fail(d.ordinal, call)
}

func (d *gpuDevice) Info() device.Info {
	infos, _ := d.machine.Devices() // fails only on a machine that has no device
	return infos[d.ordinal]
}

func (d *gpuDevice) Close() error {
	d.machine.mu.Lock()
	defer d.machine.mu.Unlock()
	d.machine.count.Open--
	return nil
}

func (d *gpuDevice) PushCurrent() error { return d.addPushed(1) }
func (d *gpuDevice) PopCurrent() error  { return d.addPushed(-1) }

func (d *gpuDevice) addPushed(change int) error {
	d.machine.mu.Lock()
	defer d.machine.mu.Unlock()
	d.machine.pushed[d.ordinal] += change
	return nil
}
