package sim

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// A queue is a stream's work. Each item reports whether it could run.
type queue struct {
	items []func() bool
	done  int
	err   error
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
		d.queues = append(d.queues, d.streams[s])
	}
	return d.streams[s]
}

func (d *gpuDevice) end(s device.Stream) mark {
	q := d.queue(s)
	return mark{q, q.done + len(q.items)}
}

// step runs some items of a random queue, and reports whether any could run.
func (m *Machine) step() bool {
	first := m.random.IntN(len(m.queues))
	for i := range m.queues {
		q, ran := m.queues[(first+i)%len(m.queues)], false
		for burst := 1 << m.random.IntN(7); burst > 0 && len(q.items) > 0 && q.items[0](); burst-- {
			q.items, q.done, ran = q.items[1:], q.done+1, true
		}
		if ran {
			return true
		}
	}
	return false
}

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
	if err := d.ask(call); err != nil {
		return err
	}
	return d.locked(func() error {
		q := d.queue(s)
		q.items = append(q.items, func() bool {
			for _, v := range views {
				if v.OnDevice != d.holds(v) || !v.OnDevice && call != "Copy" || v.Stride < v.Rows {
					q.err = fmt.Errorf("sim: %s on an illegal array: %+v", call, v)
					return true
				}
			}
			work()
			return true
		})
		if d.random.IntN(16) == 0 {
			d.step()
		}
		return nil
	})
}

func (d *gpuDevice) Record(e device.Event, s device.Stream) error {
	return d.locked(func() error { d.events[e] = d.end(s); return nil })
}

func (d *gpuDevice) Await(s device.Stream, e device.Event) error {
	return d.locked(func() error {
		q := d.queue(s)
		q.items = append(q.items, d.events[e].isReached)
		return nil
	})
}

func (d *gpuDevice) Sync(s device.Stream) error {
	return d.locked(func() error { return d.reach(d.end(s)) })
}

func (d *gpuDevice) SyncEvent(e device.Event) error {
	return d.locked(func() error { return d.reach(d.events[e]) })
}

func (d *gpuDevice) IsDone(e device.Event) (done bool, err error) {
	err = d.locked(func() error {
		d.step()
		done = d.events[e].isReached()
		return nil
	})
	return done, err
}
