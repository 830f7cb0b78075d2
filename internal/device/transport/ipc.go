package transport

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// ipc lets the ranks of a node read each other's workspaces. The sender sends a
// note with the offset of a message in its workspace. The receiver copies the
// message from there, and replies once the copy has ended.
//
// A reply does not name its message. So the copies of a lane start in order, and
// therefore end in order, or the sender would reuse a buffer that has yet to be read.
type ipc struct {
	transport *Transport
	workspace unsafe.Pointer
	peers     map[int]unsafe.Pointer // their workspaces, as mapped here
	pages     []mem.Region           // of notes
	freeSlots []int                  // in those pages
	toCopies  turnstile
}

const (
	noteBytes    = 8
	notesPerPage = 512
)

// The stages after posted.
const (
	announced = posted + 1 + iota // the note is on its way
	fetching                      // the receiver's copy is
	fetched                       // the receiver's reply is
)

func (*ipc) limit() int { return wire.MaxMessage }

func (p *ipc) noteOf(x *transfer) *int64 {
	page := p.pages[x.slot/notesPerPage]
	return (*int64)(unsafe.Add(page.Ptr(), x.slot%notesPerPage*noteBytes))
}

func (p *ipc) advance(x *transfer) (bool, error) {
	t := p.transport
	waiting, err := p.isWaiting(x)
	switch {
	case waiting:
		return false, err
	case x.stage == posted:
		x.stage = announced
		return false, p.announce(x)
	case x.stage == announced && x.direction == receiving:
		x.stage = fetching
		p.toCopies.pass(x.lane())
		source := unsafe.Add(p.peers[x.peer], *p.noteOf(x))
		t.startCopy(x, x.onDevice(x.buffer.Ptr), x.onDevice(source))
		return false, nil
	case x.stage == fetching:
		x.stage = fetched
		return false, t.startReply(x)
	}
	p.freeSlots = append(p.freeSlots, x.slot)
	return true, nil
}

// isWaiting reports whether a transfer has to stay in its stage.
func (p *ipc) isWaiting(x *transfer) (bool, error) {
	switch {
	case x.stage == fetching:
		return p.transport.isCopying(x), nil
	case x.stage == announced && x.direction == receiving && !p.toCopies.isServing(x.lane(), x.ticket):
		return true, nil
	}
	return p.transport.isWaiting(x)
}

// announce posts the note. A sender also posts the receipt of the reply.
func (p *ipc) announce(x *transfer) error {
	if len(p.freeSlots) == 0 {
		if err := p.addPage(); err != nil {
			return err
		}
	}
	x.slot = pop(&p.freeSlots)
	note := wire.Buffer{Ptr: unsafe.Pointer(p.noteOf(x)), Count: noteBytes, Kind: dense.Byte}
	if x.direction == receiving {
		x.ticket = p.toCopies.drawTicket(x.lane())
		return p.transport.start(x, note)
	}
	*p.noteOf(x) = int64(uintptr(x.buffer.Ptr) - uintptr(p.workspace))
	return cmp.Or(p.transport.start(x, note), p.transport.startReply(x))
}

func (p *ipc) addPage() error {
	page, err := mem.Private(notesPerPage * noteBytes)
	if err != nil {
		return err
	}
	for i := range notesPerPage {
		p.freeSlots = append(p.freeSlots, len(p.pages)*notesPerPage+i)
	}
	p.pages = append(p.pages, page)
	return nil
}

func (*ipc) flush() error { return nil }
func (*ipc) abort() error { return nil }

func (p *ipc) close() (err error) {
	for _, ptr := range p.peers {
		err = errors.Join(err, p.transport.device.Unimport(ptr))
	}
	for i := range p.pages {
		err = errors.Join(err, p.pages[i].Free())
	}
	return err
}
