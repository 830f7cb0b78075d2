package sim

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// An item is one piece of a stream's work. It reports whether it could run.
type item func() bool

// A queue is a stream's work.
type queue struct {
	items []item // that have yet to run
	done  int    // how many have
	err   error
}

// run runs at most so many items, and returns how many could.
func (q *queue) run(most int) (ran int) {
	for ran < most && len(q.items) > 0 && q.items[0]() {
		q.items = q.items[1:]
		q.done++
		ran++
	}
	return ran
}

// A mark is a place in a queue. The zero mark has been reached.
type mark struct {
	queue *queue
	place int
}

func (m mark) isReached() bool { return m.queue == nil || m.queue.done >= m.place }

func (d *gpuDevice) queue(s device.Stream) *queue {
	if d.streams[s] == nil {
		d.streams[s] = new(queue)
		d.machine.queues = append(d.machine.queues, d.streams[s])
	}
	return d.streams[s]
}

// end returns the mark after all that a stream has been given.
func (d *gpuDevice) end(s device.Stream) mark {
	q := d.queue(s)
	return mark{queue: q, place: q.done + len(q.items)}
}

// step runs some items of a random queue, and reports whether any could run.
func (m *Machine) step() bool {
	first := m.random.IntN(len(m.queues))
	for i := range m.queues {
		q := m.queues[(first+i)%len(m.queues)]
		burst := 1 << m.random.IntN(7)
		if q.run(burst) > 0 {
			return true
		}
	}
	return false
}

// reach runs work until a mark is reached.
func (m *Machine) reach(to mark) error {
	for !to.isReached() {
		if !m.step() {
			return errors.New("sim: the streams are deadlocked")
		}
	}
	if to.queue == nil {
		return nil
	}
	return to.queue.err
}

// submit queues work on some views, which are checked when it runs.
func (d *gpuDevice) submit(s device.Stream, call string, work func(), views ...dense.View) error {
	if err := d.injectedFailure(call); err != nil {
		return err
	}
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	q := d.queue(s)
	q.items = append(q.items, func() bool {
		for _, v := range views {
			if !m.isLegal(call, v) {
				q.err = fmt.Errorf("sim: %s on an illegal array: %+v", call, v)
				return true
			}
		}
		work()
		return true
	})
	if m.random.IntN(16) == 0 {
		m.step()
	}
	return nil
}

// isLegal reports whether real hardware would let a call use a view.
func (m *Machine) isLegal(call string, v dense.View) bool {
	isWhereItSays := v.OnDevice == m.holds(v)
	isReachable := v.OnDevice || call == "Copy"
	return isWhereItSays && isReachable && v.Stride >= v.Rows
}

func (d *gpuDevice) Record(e device.Event, s device.Stream) error {
	d.machine.mu.Lock()
	defer d.machine.mu.Unlock()
	d.events[e] = d.end(s)
	return nil
}

func (d *gpuDevice) Await(s device.Stream, e device.Event) error {
	d.machine.mu.Lock()
	defer d.machine.mu.Unlock()
	q := d.queue(s)
	q.items = append(q.items, d.events[e].isReached)
	return nil
}

func (d *gpuDevice) Sync(s device.Stream) error {
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reach(d.end(s))
}

func (d *gpuDevice) SyncEvent(e device.Event) error {
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reach(d.events[e])
}

// IsDone lets time pass, so that polling gets somewhere.
func (d *gpuDevice) IsDone(e device.Event) (bool, error) {
	m := d.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	m.step()
	if !d.events[e].isReached() {
		return false, nil
	}
	return true, m.reach(d.events[e]) // for the stream's error
}
