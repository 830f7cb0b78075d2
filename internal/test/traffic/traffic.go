// Package traffic counts the messages of goroutine ranks that pose as processes.
package traffic

import "github.com/gocosma/gocosma/internal/wire"

// Count is what one rank has posted, in both directions.
type Count struct {
	Messages      int
	BytesReceived int
	Peers         map[int]bool
}

// Tap returns the ranks of g, whose messages are added to c. Their links deny
// being in one process, so that every value is sent in full.
func (c *Count) Tap(g wire.Group) wire.Group {
	return wire.Tap(g, func(l wire.Link) wire.Link { return link{Link: l, count: c} })
}

// Take returns the count so far, and starts again.
func (c *Count) Take() Count {
	taken := *c
	*c = Count{}
	return taken
}

func (c *Count) add(peer int) {
	if c.Peers == nil {
		c.Peers = map[int]bool{}
	}
	c.Peers[peer] = true
	c.Messages++
}

// Busiest returns the most messages, and the most bytes, of any rank.
func Busiest(counts []Count) (most Count) {
	for _, c := range counts {
		most.Messages = max(most.Messages, c.Messages)
		most.BytesReceived = max(most.BytesReceived, c.BytesReceived)
	}
	return most
}

type link struct {
	wire.Link
	count *Count
}

func (l link) Info() wire.Info { return wire.Info{Name: "counted ranks"} }

func (l link) Send(peer, tag int, b wire.Buffer) (wire.Request, error) {
	l.count.add(peer)
	return l.Link.Send(peer, tag, b)
}

func (l link) Recv(peer, tag int, b wire.Buffer) (wire.Request, error) {
	l.count.add(peer)
	l.count.BytesReceived += b.Bytes()
	return l.Link.Recv(peer, tag, b)
}
