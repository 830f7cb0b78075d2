package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gocosma/gocosma/internal/mem"
)

// A value travels between processes in gob's encoding. Goroutine ranks pass the
// value itself, so that thousands of them need not each have a copy: the sender
// puts it in onOffer, and sends only its number.
var (
	onOffer   sync.Map
	lastOffer atomic.Uint64
)

// parcel keeps the type of a value that is nil.
type parcel[V any] struct{ Value V }

// Encode returns a value as it travels between processes. A nil pointer, which gob
// refuses, is no bytes.
func Encode[V any](value V) ([]byte, error) {
	reflected := reflect.ValueOf(&value).Elem()
	if reflected.Kind() == reflect.Pointer && reflected.IsNil() {
		return nil, nil
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(&value); err != nil {
		return nil, fmt.Errorf("cannot send a %v: %w", reflected.Type(), err)
	}
	return encoded.Bytes(), nil
}

// Decode is the inverse of [Encode].
func Decode[V any](encoded []byte) (value V, err error) {
	if len(encoded) > 0 {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&value)
	}
	return value, err
}

// Copy returns a value as another process would get it.
func Copy[V any](value V) (V, error) {
	encoded, err := Encode(value)
	if err != nil {
		return value, err
	}
	return Decode[V](encoded)
}

// numberSize is the bytes of a message that holds one number.
const numberSize = 8

// send gives a value to some peers. Its failure breaks the connection.
func send[V any](c *Conn, activity string, slack float64, peers []int, tag int, value V) {
	if len(peers) == 0 || c.broken != nil {
		return
	}
	if c.Info().InProcess {
		offer(c, activity, slack, peers, tag, value)
		return
	}
	encoded, err := Encode(value)
	if c.breakOn(err) {
		return
	}
	c.withRegion(activity, slack, numberSize+len(encoded), func(b []byte) {
		length, body := b[:numberSize], b[numberSize:]
		binary.LittleEndian.PutUint64(length, uint64(len(encoded)))
		copy(body, encoded)
		for _, peer := range peers {
			c.PostSend(&c.batch, peer, tag, bytesOf(length))
			c.PostSend(&c.batch, peer, tag, bytesOf(body))
		}
	})
}

// offer is send between goroutine ranks. Each peer gets a number of its own, and
// takes that entry away.
func offer[V any](c *Conn, activity string, slack float64, peers []int, tag int, value V) {
	count := uint64(len(peers))
	first := lastOffer.Add(count) - count
	c.withRegion(activity, slack, numberSize*len(peers), func(b []byte) {
		for i, peer := range peers {
			number := first + uint64(i)
			onOffer.Store(number, parcel[V]{Value: value})
			message := b[i*numberSize:][:numberSize]
			binary.LittleEndian.PutUint64(message, number)
			c.PostSend(&c.batch, peer, tag, bytesOf(message))
		}
	})
	if c.broken != nil {
		for i := range count {
			onOffer.Delete(first + i)
		}
	}
}

// receive returns the value of a peer's send. Its failure breaks the connection.
func receive[V any](c *Conn, activity string, slack float64, peer, tag int) V {
	var got parcel[V]
	post := func(b []byte) { c.PostRecv(&c.batch, peer, tag, bytesOf(b)) }
	message := c.withRegion(activity, slack, numberSize, post)
	if c.broken != nil {
		return got.Value
	}
	number := binary.LittleEndian.Uint64(message)
	if c.Info().InProcess {
		offered, _ := onOffer.LoadAndDelete(number)
		got, found := offered.(parcel[V])
		if !found {
			c.awaitFailure(peer) // only a broken connection takes its offers back
		}
		return got.Value
	}
	encoded := c.withRegion(activity, slack, int(number), post)
	if c.broken != nil {
		return got.Value
	}
	value, err := Decode[V](encoded)
	c.breakOn(err)
	return value
}

// withRegion lends post a buffer for its messages, awaits them, and returns a
// copy of the buffer, or nil if the connection broke.
func (c *Conn) withRegion(activity string, slack float64, size int, post func([]byte)) []byte {
	if c.broken != nil {
		return nil
	}
	region, err := mem.Private(size)
	if c.breakOn(err) {
		return nil
	}
	post(region.Bytes())
	err = c.wait(&c.batch, Activity{Name: activity}, slack)
	if err != nil {
		return nil // without freeing the region, which may be in flight
	}
	data := slices.Clone(region.Bytes())
	c.breakOn(region.Free())
	return data
}
