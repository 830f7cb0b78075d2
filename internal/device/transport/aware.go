package transport

import "github.com/gocosma/gocosma/internal/wire"

// aware hands device addresses to an MPI that understands them.
type aware struct{ transport *Transport }

// givenToMPI is the stage after posted.
const givenToMPI = posted + 1

func (aware) limit() int { return wire.MaxMessage }

func (a aware) advance(x *transfer) (bool, error) {
	if x.stage == posted {
		x.stage = givenToMPI
		return false, a.transport.start(x, x.buffer)
	}
	waiting, err := a.transport.isWaiting(x)
	return !waiting, err
}
