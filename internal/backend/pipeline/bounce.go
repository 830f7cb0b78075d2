package pipeline

import (
	"errors"
	"iter"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/parallel"
)

const (
	chunks       = 3 // for each direction
	largestChunk = 64 << 20
	frugalChunk  = 2 << 20
)

// bounce is the chunks of one direction, which are used in turn.
//
// Pinning pageable memory takes three times as long as uploading it, and CUDA's
// own path for it runs at a tenth of the bus. So all the rank's threads copy it
// into one chunk while the bus empties another.
type bounce struct {
	device       device.Device
	stream       device.Stream
	firstEvent   device.Event // each chunk has an event, which marks its last transfer
	pool         *parallel.Pool
	largestChunk int // bytes

	memory device.Pinned
	turns  int // how often a chunk of this memory has been taken

	// The arguments of hostCopy are kept here, so that it allocates nothing.
	copy       dense.Copy
	rows, cols [1]dense.Run
}

func (b *bounce) chunkBytes() int { return b.memory.Len() / chunks }

// suits reports whether the chunks are as large as they need to be for a transfer.
func (b *bounce) suits(bytes int) bool { return b.chunkBytes() >= min(bytes, b.largestChunk) }

// grow replaces the chunks by ones that suit a transfer.
func (b *bounce) grow(bytes int) error {
	chunk := alignment
	for chunk < min(bytes, b.largestChunk) {
		chunk *= 2
	}
	err := errors.Join(b.device.Sync(b.stream), b.release())
	if err != nil {
		return err
	}
	b.memory, err = device.NewPinned(b.device, chunk*chunks)
	return err
}

func (b *bounce) release() error {
	b.turns = 0
	return b.memory.Release(b.device)
}

// chunkfuls yields matching blocks of two views that each fit in a chunk.
func (b *bounce) chunkfuls(dst, src dense.View) iter.Seq2[dense.View, dense.View] {
	return func(yield func(dst, src dense.View) bool) {
		elements := b.chunkBytes() / src.Kind.Size()
		height := min(src.Rows, elements)
		width := elements / height
		for j := 0; j < src.Cols; j += width {
			for i := 0; i < src.Rows; i += height {
				rows := min(height, src.Rows-i)
				cols := min(width, src.Cols-j)
				if !yield(dst.Sub(i, j, rows, cols), src.Sub(i, j, rows, cols)) {
					return
				}
			}
		}
	}
}

// chunk returns the chunk of a turn, as an array of the size of v, and its event.
func (b *bounce) chunk(turn int, v dense.View) (dense.View, device.Event) {
	i := turn % chunks
	v.Ptr = unsafe.Add(b.memory.Ptr(), i*b.chunkBytes())
	v.Stride = v.Rows
	v.OnDevice = false
	return v, b.firstEvent + device.Event(i)
}

// hostCopy copies into a chunk or out of one, on all threads.
func (b *bounce) hostCopy(dst, src dense.View) {
	b.rows[0] = dense.Run{Len: src.Rows}
	b.cols[0] = dense.Run{Len: src.Cols}
	isLargeResult := b.stream == device.Downloads && src.Bytes() > 1<<20
	b.copy = dense.Copy{Dst: dst, Src: src, Rows: b.rows[:], Cols: b.cols[:], Alpha: 1, Cold: isLargeResult}
	b.pool.Run(&b.copy, src.Bytes())
	b.copy = dense.Copy{} // so that the caller's memory can be collected
}

// copyDirectly takes CUDA's slow path, which needs no memory of ours. It serves
// where no chunks can be had, when it is too late to refuse the product.
func (b *bounce) copyDirectly(dst, src dense.View) error {
	return errors.Join(b.device.Copy(b.stream, dst, src), b.device.Sync(b.stream))
}

// upload returns when src has been read, and the rest of its way is queued.
func (b *bounce) upload(dst, src dense.View) error {
	if !b.suits(src.Bytes()) {
		if err := b.grow(src.Bytes()); err != nil {
			return b.copyDirectly(dst, src)
		}
	}
	var failure device.FirstError
	for dst, src := range b.chunkfuls(dst, src) {
		chunk, emptied := b.chunk(b.turns, src)
		if b.turns >= chunks {
			failure.Note(b.device.SyncEvent(emptied))
		}
		b.turns++
		b.hostCopy(chunk, src)
		failure.Note(b.device.Copy(b.stream, dst, chunk))
		failure.Note(b.device.Record(emptied, b.stream))
	}
	return failure.Err()
}
