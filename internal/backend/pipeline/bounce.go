package pipeline

import (
	"errors"
	"iter"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/parallel"
)

// Pinning ordinary memory takes three times as long as uploading it, and CUDA's
// own path for it runs at a tenth of the bus. So it is copied through a few
// pinned chunks, by all the rank's threads, while the bus empties them.
const (
	bounceChunks = 3
	largestChunk = 64 << 20
	frugalChunk  = 2 << 20
)

// bounce is a ring of pinned chunks for one direction.
type bounce struct {
	device  device.Device
	stream  device.Stream
	events  device.Event // the first of one for each chunk, which marks its last transfer
	pool    *parallel.Pool
	largest int // bytes in a chunk

	memory device.Pinned
	used   int // chunks so far
	copy   dense.Copy
	runs   [2]dense.Run
}

// fit makes the chunks large enough for a transfer, up to their limit.
func (b *bounce) fit(bytes int) error {
	chunk := alignment
	for chunk < min(bytes, b.largest) {
		chunk *= 2
	}
	if chunk*bounceChunks <= b.memory.Len() {
		return nil
	}
	err := errors.Join(b.device.Sync(b.stream), b.release())
	if err == nil {
		b.memory, err = device.NewPinned(b.device, chunk*bounceChunks)
	}
	return err
}

func (b *bounce) release() error {
	b.used = 0
	return b.memory.Release(b.device)
}

// pieces yields matching parts of two views that each fit in a chunk.
func (b *bounce) pieces(dst, src dense.View) iter.Seq2[dense.View, dense.View] {
	return func(yield func(dst, src dense.View) bool) {
		room := b.memory.Len() / bounceChunks / src.Kind.Size()
		height := min(src.Rows, room)
		for j := 0; j < src.Cols; j += room / height {
			for i := 0; i < src.Rows; i += height {
				rows, cols := min(height, src.Rows-i), min(room/height, src.Cols-j)
				if !yield(dst.Sub(i, j, rows, cols), src.Sub(i, j, rows, cols)) {
					return
				}
			}
		}
	}
}

// chunk returns the n-th chunk that is used, shaped like v, and its event.
func (b *bounce) chunk(n int, v dense.View) (dense.View, device.Event) {
	n %= bounceChunks
	v.Ptr, v.Stride, v.OnDevice = unsafe.Add(b.memory.Ptr(), n*(b.memory.Len()/bounceChunks)), v.Rows, false
	return v, b.events + device.Event(n)
}

func (b *bounce) hostCopy(dst, src dense.View) {
	b.runs = [2]dense.Run{{Len: src.Rows}, {Len: src.Cols}}
	b.copy = dense.Copy{Dst: dst, Src: src, Rows: b.runs[:1], Cols: b.runs[1:], Alpha: 1, Cold: b.stream == device.Downloads && src.Bytes() > 1<<20}
	b.pool.Run(&b.copy, src.Bytes())
	b.copy = dense.Copy{}
}

// copyDirectly takes CUDA's slow path, which needs no memory of ours. It serves
// where no chunks can be had, when it is too late to refuse the product.
func (b *bounce) copyDirectly(dst, src dense.View) error {
	return errors.Join(b.device.Copy(b.stream, dst, src), b.device.Sync(b.stream))
}

// upload returns when src has been read, and the rest of its way is queued.
func (b *bounce) upload(dst, src dense.View) error {
	if b.fit(src.Bytes()) != nil {
		return b.copyDirectly(dst, src)
	}
	var errs device.FirstError
	for dst, src := range b.pieces(dst, src) {
		chunk, event := b.chunk(b.used, src)
		if b.used++; b.used > bounceChunks {
			errs.Note(b.device.SyncEvent(event))
		}
		b.hostCopy(chunk, src)
		errs.Note(b.device.Copy(b.stream, dst, chunk))
		errs.Note(b.device.Record(event, b.stream))
	}
	return errs.Err()
}
