package comm

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/gocosma/gocosma/internal/wire"
)

// Barrier returns once all ranks have called it.
func Barrier(c Comm) error {
	return wire.Use(c, func(conn *wire.Conn) error { return conn.Check("Barrier", nil) })
}

// Agree is a barrier that turns an error on any rank into an error on all, so that
// they can stop together. That of the lowest rank wins. It begins with that rank's
// number, unless all ranks have the same. On all ranks [errors.Is] tells whether it is
// context.Canceled, context.DeadlineExceeded, cosma.ErrBroken or cosma.ErrMemory.
func Agree(c Comm, err error) error {
	return wire.Use(c, func(conn *wire.Conn) error { return conn.Check("Agree", err) })
}

// OnRoot calls f on rank 0, and returns its error on all ranks. The others sleep
// meanwhile, leaving f their cores, and no time-out applies to that wait.
func OnRoot(c Comm, f func() error) error {
	return wire.Use(c, func(conn *wire.Conn) error {
		var invalid error
		if f == nil && conn.Rank() == 0 {
			invalid = errors.New("the function to call is nil")
		}
		if err := conn.Check("OnRoot", invalid); err != nil {
			return err
		}
		return conn.Solo("OnRoot", f)
	})
}

// Broadcast returns a copy of the root's value on all ranks. The other ranks' values are
// ignored. V is any type that [encoding/gob] carries, so only exported fields arrive,
// and a field that is −0 or points to a zero arrives as the zero of its type.
func Broadcast[V any](c Comm, root int, value V) (result V, err error) {
	err = wire.Use(c, func(conn *wire.Conn) error {
		var encoded []byte
		var invalid error
		switch {
		case root < 0 || root >= conn.Size():
			invalid = fmt.Errorf("there is no rank %d among %d", root, conn.Size())
		case root == conn.Rank():
			encoded, invalid = wire.Encode(value)
		}
		err := conn.AgreeOn("Broadcast", invalid, fmt.Sprint("root=", root), typeArgument[V]())
		if err != nil {
			return err
		}
		encoded, err = wire.Broadcast(conn, "Broadcast", root, encoded)
		if err != nil {
			return err
		}
		result, err = wire.Decode[V](encoded)
		return err
	})
	return result, err
}

// AllReduce combines the values of all ranks, in the order of the ranks, and returns the
// same bits on all of them. V is as in [Broadcast]. Combine is [Sum], [Max], [Min] or any
// other associative function. It gets copies, and may change and return them:
//
//	sums, err := comm.AllReduce(world, own, func(a, b []float64) []float64 {
//		return floats.AddTo(a, a, b)
//	})
func AllReduce[V any](c Comm, value V, combine func(a, b V) V) (result V, err error) {
	err = wire.Use(c, func(conn *wire.Conn) error {
		own, invalid := wire.Copy(value)
		if combine == nil {
			invalid = errors.New("the function to combine with is nil")
		}
		err := conn.AgreeOn("AllReduce", invalid, typeArgument[V]())
		if err != nil {
			return err
		}
		shared, err := wire.Combine(conn, "AllReduce", own, combine, func(all V) V { return all })
		if err != nil {
			return err
		}
		result, err = wire.Copy(shared) // goroutine ranks have all got the same one
		return err
	})
	return result, err
}

// AllGather returns the values of all ranks, in their order. V is as in [Broadcast].
func AllGather[V any](c Comm, value V) ([]V, error) {
	return AllReduce(c, []V{value}, func(a, b []V) []V { return append(a, b...) })
}

// Sum returns a + b.
func Sum[V cmp.Ordered | ~complex64 | ~complex128](a, b V) V { return a + b }

// Max returns the larger of a and b, or NaN if either is.
func Max[V cmp.Ordered](a, b V) V { return max(a, b) }

// Min returns the smaller of a and b, or NaN if either is.
func Min[V cmp.Ordered](a, b V) V { return min(a, b) }

// Split returns the communicator of the ranks that give the same color. They are numbered
// by rising key, and for equal keys as in c. Release the result with its Free.
func Split(c Comm, color, key int) (Comm, error) {
	type member struct{ Rank, Color, Key int }
	var part Comm
	err := wire.Use(c, func(conn *wire.Conn) error {
		if err := conn.Check("Split", nil); err != nil {
			return err
		}
		members, err := wire.Gather(conn, "Split", member{Rank: conn.Rank(), Color: color, Key: key})
		if err != nil {
			return err
		}
		members = slices.DeleteFunc(members, func(m member) bool { return m.Color != color })
		slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.Key, b.Key) })
		var ranks []int
		for _, m := range members {
			ranks = append(ranks, m.Rank)
		}
		part, err = wire.Subset(c, conn, ranks)
		return err
	})
	return part, err
}

// typeArgument names a type for the ranks to compare.
func typeArgument[V any]() string { return "type=" + reflect.TypeFor[V]().String() }
