package wire

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
)

// Collectives run up and down a tree rooted at rank 0. It is wide, so that a
// rank that is late is usually named by the root itself, and so that ranks
// that outnumber their cores are each scheduled only twice.
const fanIn = 64

func (c *Conn) parent() int { return (c.Rank() - 1) / fanIn }

func (c *Conn) children() (first, count int) {
	first = c.Rank()*fanIn + 1
	return first, max(0, min(fanIn, c.Size()-first))
}

func bytesOf(b []byte) Buffer {
	return Buffer{Ptr: unsafe.Pointer(unsafe.SliceData(b)), Count: len(b), Kind: dense.Byte}
}

// vote is the one message size of all reductions, so that ranks which are in
// different calls still match, and learn of it from the hashes.
type vote struct {
	tally       tally
	firstFailed int64 // the lowest rank with an error, or the number of ranks
	// The ranks have the same step and arguments if these two hashes are equal.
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

func (c *Conn) reduce(step Step, own vote) (vote, error) {
	if c.broken != nil {
		return own, c.broken
	}
	votes := unsafe.Slice((*vote)(unsafe.Add(c.scratch.Ptr(), 2*noticeSize)), fanIn+1)
	total := &votes[fanIn]
	*total = own
	first, count := c.children()
	for i := range count {
		c.PostRecv(&c.batch, first+i, tagUp, votes[i].buffer())
	}
	if c.Wait(&c.batch, step) == nil {
		c.hearFailure() // a rank may have voted, and since given up on this one
	}
	if c.broken != nil {
		return own, c.broken
	}
	for i := range count {
		total.merge(&votes[i])
	}
	if c.Rank() > 0 {
		c.PostSend(&c.batch, c.parent(), tagUp, total.buffer())
		total = &votes[0]
		c.PostRecv(&c.batch, c.parent(), tagDown, total.buffer())
		if c.waitForRelay(&c.batch, step) != nil {
			return own, c.broken
		}
	}
	for i := range count {
		c.PostSend(&c.batch, first+i, tagDown, total.buffer())
	}
	return *total, c.Wait(&c.batch, step)
}

// gatherAtRoot returns, on rank 0, a record of every rank: its number, the length
// of its data, and the data.
func (c *Conn) gatherAtRoot(step string, data []byte) []byte {
	records := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(c.Rank())), uint64(len(data)))
	records = append(records, data...)
	first, count := c.children()
	for i := range count {
		records = append(records, c.recvBytes(step, first+i, tagUp)...)
	}
	if c.Rank() > 0 {
		c.sendBytes(step, c.parent(), 1, tagUp, records)
	}
	return records
}

// broadcast returns the data of rank 0.
func (c *Conn) broadcast(step string, data []byte) []byte {
	if c.Rank() > 0 {
		data = c.recvBytes(step, c.parent(), tagDown)
	}
	first, count := c.children()
	c.sendBytes(step, first, count, tagDown, data)
	return data
}

// splitRecords returns the data of each rank.
func splitRecords(records []byte, ranks int) [][]byte {
	all := make([][]byte, ranks)
	for len(records) > 0 {
		rank, n := binary.Uvarint(records)
		size, m := binary.Uvarint(records[n:])
		all[rank], records = records[n+m:][:size], records[n+m+int(size):]
	}
	return all
}

// sendBytes sends a length and then data to count adjacent ranks.
func (c *Conn) sendBytes(step string, first, count, tag int, data []byte) {
	c.withRegion(step, 8+len(data), func(b []byte) {
		binary.LittleEndian.PutUint64(b, uint64(len(data)))
		copy(b[8:], data)
		for peer := first; peer < first+count; peer++ {
			c.PostSend(&c.batch, peer, tag, bytesOf(b[:8]))
			c.PostSend(&c.batch, peer, tag, bytesOf(b[8:]))
		}
	})
}

func (c *Conn) recvBytes(step string, peer, tag int) []byte {
	post := func(b []byte) { c.PostRecv(&c.batch, peer, tag, bytesOf(b)) }
	size := c.withRegion(step, 8, post)
	if size == nil {
		return nil
	}
	return c.withRegion(step, int(binary.LittleEndian.Uint64(size)), post)
}

// withRegion lends post a buffer for its messages, awaits them, and returns a
// copy of the buffer, or nil if the connection broke.
func (c *Conn) withRegion(step string, size int, post func([]byte)) []byte {
	if c.broken != nil {
		return nil
	}
	region, err := mem.Private(size)
	if !c.check(err) {
		return nil
	}
	if post(region.Bytes()); c.Wait(&c.batch, Step{Name: step}) != nil {
		return nil
	}
	data := slices.Clone(region.Bytes())
	c.check(region.Free())
	return data
}
