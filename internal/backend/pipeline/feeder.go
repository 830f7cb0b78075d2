package pipeline

import "github.com/gocosma/gocosma/internal/device"

const (
	// feedAhead is how many multiplies the uploads may be ahead of.
	feedAhead = 64
	// feedEvents counts an event for each of those, one for the multiply that is
	// being queued and one for the uploads that wait to be announced.
	feedEvents = feedAhead + 2
)

// feeder does the uploads of a box on a goroutine of its own, for an arithmetic whose
// queueing waits for the device. The bus would otherwise stand still meanwhile.
type feeder struct {
	backend *Backend
	orders  chan feeding
	// arrivals has one for each multiply of the box, in order. After the last, the
	// feeder no longer touches the box or the back end.
	arrivals chan arrival
}

type feeding struct {
	box      box
	commands []command
}

// An arrival is the event that follows the uploads of a multiply.
type arrival struct {
	event device.Event
	err   error
}

func startFeeder(b *Backend) *feeder {
	f := &feeder{backend: b, orders: make(chan feeding), arrivals: make(chan arrival, feedAhead)}
	go f.serve()
	return f
}

func (f *feeder) stop() { close(f.orders) }

// start begins the uploads among some commands.
func (f *feeder) start(x *box, commands []command) { f.orders <- feeding{box: *x, commands: commands} }

// await makes a stream wait for the uploads of the next multiply.
func (f *feeder) await(s device.Stream) error {
	next := <-f.arrivals
	if next.err != nil {
		return next.err
	}
	return f.backend.device.Await(s, next.event)
}

func (f *feeder) serve() {
	for order := range f.orders {
		f.feed(&order)
	}
}

func (f *feeder) feed(order *feeding) {
	var failure device.FirstError
	multiplies := 0
	for _, c := range order.commands {
		switch c.action {
		case uploadA, uploadB, uploadC:
			failure.Note(f.backend.uploadFor(&order.box, c))
		case multiply:
			event := firstFeedEvent + device.Event(multiplies%feedEvents)
			failure.Note(f.backend.device.Record(event, device.Uploads))
			f.arrivals <- arrival{event: event, err: failure.Take()}
			multiplies++
		}
	}
	*order = feeding{} // so that the caller's memory can be collected
}
