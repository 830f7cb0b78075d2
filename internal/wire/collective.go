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
// that outnumber their cores each need a core only twice. Rank 0 has the children
// 1 to 64, rank 1 has 65 to 128, and so on.
const fanIn = 64

func (c *Conn) parent() int { return (c.Rank() - 1) / fanIn }

func (c *Conn) children() (first, count int) {
	first = c.Rank()*fanIn + 1
	return first, max(0, min(fanIn, c.Size()-first))
}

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
	votes := unsafe.Slice((*vote)(unsafe.Add(c.scratch.Ptr(), votesAt)), fanIn+1)
	received := votes[:fanIn]
	total := &votes[fanIn]
	*total = own

	// Add the children's votes to this rank's.
	first, count := c.children()
	for i := range count {
		c.PostRecv(&c.batch, first+i, tagUp, received[i].buffer())
	}
	err := c.Wait(&c.batch, activity)
	if err == nil {
		c.hearFailure() // a rank may have voted, and since given up on this one
	}
	if c.broken != nil {
		return own, c.broken
	}
	for i := range count {
		total.merge(&received[i])
	}

	// Send that to the parent, which answers with the total of all ranks.
	if c.Rank() > 0 {
		c.PostSend(&c.batch, c.parent(), tagUp, total.buffer())
		total = &received[0] // since the old total is in flight
		c.PostRecv(&c.batch, c.parent(), tagDown, total.buffer())
		err = c.waitForRelay(&c.batch, activity)
		if err != nil {
			return own, err
		}
	}

	// Pass the answer on to the children.
	for i := range count {
		c.PostSend(&c.batch, first+i, tagDown, total.buffer())
	}
	err = c.Wait(&c.batch, activity)
	return *total, err
}

// gatherAtRoot returns, on rank 0, a record of every rank: its number, the length
// of its data, and the data.
func (c *Conn) gatherAtRoot(activity string, data []byte) []byte {
	records := binary.AppendUvarint(nil, uint64(c.Rank()))
	records = binary.AppendUvarint(records, uint64(len(data)))
	records = append(records, data...)
	first, count := c.children()
	for i := range count {
		records = append(records, c.recvBytes(activity, first+i, tagUp)...)
	}
	if c.Rank() > 0 {
		c.sendBytes(activity, rankRange{first: c.parent(), count: 1}, tagUp, records)
	}
	return records
}

// broadcast returns the data of rank 0.
func (c *Conn) broadcast(activity string, data []byte) []byte {
	if c.Rank() > 0 {
		data = c.recvBytes(activity, c.parent(), tagDown)
	}
	first, count := c.children()
	c.sendBytes(activity, rankRange{first: first, count: count}, tagDown, data)
	return data
}

// splitRecords returns the data of each rank.
func splitRecords(records []byte, ranks int) [][]byte {
	all := make([][]byte, ranks)
	for len(records) > 0 {
		rank, n := binary.Uvarint(records)
		records = records[n:]
		size, n := binary.Uvarint(records)
		records = records[n:]
		all[rank] = records[:size]
		records = records[size:]
	}
	return all
}

// rankRange is count adjacent ranks.
type rankRange struct{ first, count int }

// lengthSize is the bytes of the message that announces the length of the next.
const lengthSize = 8

// sendBytes sends two messages to each of some ranks: the length of data, and data.
func (c *Conn) sendBytes(activity string, to rankRange, tag int, data []byte) {
	c.withRegion(activity, lengthSize+len(data), func(b []byte) {
		length, body := b[:lengthSize], b[lengthSize:]
		binary.LittleEndian.PutUint64(length, uint64(len(data)))
		copy(body, data)
		for i := range to.count {
			c.PostSend(&c.batch, to.first+i, tag, bytesOf(length))
			c.PostSend(&c.batch, to.first+i, tag, bytesOf(body))
		}
	})
}

// recvBytes returns the data of a peer's sendBytes, or nil if the connection broke.
func (c *Conn) recvBytes(activity string, peer, tag int) []byte {
	post := func(b []byte) { c.PostRecv(&c.batch, peer, tag, bytesOf(b)) }
	length := c.withRegion(activity, lengthSize, post)
	if length == nil {
		return nil
	}
	return c.withRegion(activity, int(binary.LittleEndian.Uint64(length)), post)
}

// withRegion lends post a buffer for its messages, awaits them, and returns a
// copy of the buffer, or nil if the connection broke.
func (c *Conn) withRegion(activity string, size int, post func([]byte)) []byte {
	if c.broken != nil {
		return nil
	}
	region, err := mem.Private(size)
	if c.breakOn(err) {
		return nil
	}
	post(region.Bytes())
	err = c.Wait(&c.batch, Activity{Name: activity})
	if err != nil {
		return nil // without freeing the region, which may be in flight
	}
	data := slices.Clone(region.Bytes())
	c.breakOn(region.Free())
	return data
}
