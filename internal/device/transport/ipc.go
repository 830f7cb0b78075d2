package transport

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// ipc lets the ranks of a node read each other's workspaces. The sender says
// where a message lies, and the receiver copies it and says that it has.
type ipc struct {
	*Transport
	base   unsafe.Pointer
	peers  map[int]unsafe.Pointer // their workspaces, as mapped here
	pages  []mem.Region           // of notes, each an offset on its way
	unused []int
}

const notesPerPage = 512

func (*ipc) limit() int { return wire.MaxMessage }

func (p *ipc) noteOf(x *transfer) *int64 {
	return (*int64)(unsafe.Add(p.pages[x.slot/notesPerPage].Ptr(), x.slot%notesPerPage*8))
}

func (p *ipc) advance(x *transfer) (bool, error) {
	if waiting, err := p.isWaiting(x); waiting {
		return false, err
	}
	switch x.stage++; {
	case x.stage == 1:
		return false, p.announce(x)
	case x.stage == 2 && !x.send:
		p.copyNow(x, x.Ptr, true, unsafe.Add(p.peers[x.peer], *p.noteOf(x)), true)
		return false, p.start(x, true, x.tag+replyTag, wire.Buffer{})
	}
	p.unused = append(p.unused, x.slot)
	return true, nil
}

func (p *ipc) announce(x *transfer) error {
	if len(p.unused) == 0 {
		page, err := mem.Private(notesPerPage * 8)
		if err != nil {
			return err
		}
		for i := range notesPerPage {
			p.unused = append(p.unused, len(p.pages)*notesPerPage+i)
		}
		p.pages = append(p.pages, page)
	}
	x.slot = pop(&p.unused)
	note := wire.Buffer{Ptr: unsafe.Pointer(p.noteOf(x)), Count: 8, Kind: dense.Byte}
	if !x.send {
		return p.start(x, false, x.tag, note)
	}
	*p.noteOf(x) = int64(uintptr(x.Ptr) - uintptr(p.base))
	return cmp.Or(p.start(x, true, x.tag, note), p.start(x, false, x.tag+replyTag, wire.Buffer{}))
}

func (p *ipc) close() (err error) {
	for _, ptr := range p.peers {
		err = errors.Join(err, p.device.Unimport(ptr))
	}
	for i := range p.pages {
		err = errors.Join(err, p.pages[i].Free())
	}
	return err
}
