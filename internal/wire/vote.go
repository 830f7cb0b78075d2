package wire

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
)

func bytesOf(b []byte) Buffer {
	return Buffer{Ptr: unsafe.Pointer(unsafe.SliceData(b)), Count: len(b), Kind: dense.Byte}
}

// vote is the message of every reduction. It has one size, so that the messages
// of ranks which are in different calls still match. The hashes then tell them
// of their mistake.
type vote struct {
	tally       tally
	firstFailed int64 // the lowest rank with an error, or the number of ranks
	// The ranks have the same activity and arguments if these two hashes are equal.
	lowestArgs, highestArgs uint64
}

const voteSize = int(unsafe.Sizeof(vote{}))

func (v *vote) merge(other *vote) {
	v.tally.merge(&other.tally)
	v.firstFailed = min(v.firstFailed, other.firstFailed)
	v.lowestArgs = min(v.lowestArgs, other.lowestArgs)
	v.highestArgs = max(v.highestArgs, other.highestArgs)
}

func (v *vote) buffer() Buffer {
	return Buffer{Ptr: unsafe.Pointer(v), Count: voteSize, Kind: dense.Byte}
}

// reduce returns the merger of all ranks' votes.
func (c *Conn) reduce(activity Activity, own vote) (vote, error) {
	if c.broken != nil {
		return own, c.broken
	}
	votes := unsafe.Slice((*vote)(unsafe.Add(c.scratch.Ptr(), votesAt)), mostChildren+1)
	received := votes[:mostChildren]
	total := &votes[mostChildren]
	*total = own

	// Add the children's votes to this rank's.
	t := &c.tree
	for i, child := range t.children {
		c.PostRecv(&c.batch, child, tagUp, received[i].buffer())
	}
	err := c.wait(&c.batch, activity, t.slackUp())
	if err == nil {
		c.hearFailure() // a rank may have voted, and since given up on this one
	}
	if c.broken != nil {
		return own, c.broken
	}
	for i := range t.children {
		total.merge(&received[i])
	}

	// Send that to the parent, which answers with the total of all ranks.
	if !t.isRoot() {
		c.PostSend(&c.batch, t.parent, tagUp, total.buffer())
		total = &received[0] // since the old total is in flight
		c.PostRecv(&c.batch, t.parent, tagDown, total.buffer())
		err = c.wait(&c.batch, activity, t.slackDown())
		if err != nil {
			return own, err
		}
	}

	// Pass the answer on to the children.
	for _, child := range t.children {
		c.PostSend(&c.batch, child, tagDown, total.buffer())
	}
	err = c.Wait(&c.batch, activity)
	return *total, err
}
