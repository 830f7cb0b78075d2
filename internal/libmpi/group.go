package libmpi

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"
)

// Subset makes a communicator of some of c's ranks, in the given order. Only
// they take part. The result needs [Comm.Free].
func (c Comm) Subset(ranks []int) (Comm, error) {
	if !c.isSubset(ranks) {
		return Comm{}, fmt.Errorf("the %d given ranks are not distinct ranks below %d that include this one, %d",
			len(ranks), c.Size, c.Rank)
	}
	members := make([]int32, len(ranks))
	for i, rank := range ranks {
		members[i] = int32(rank)
	}
	return withComm(c, func(comm handle) (Comm, error) {
		all, err := query[handle]("MPI_Comm_group", comm)
		if err != nil {
			return Comm{}, err
		}

		var group handle
		err = call("MPI_Group_incl",
			all, uintptr(len(members)), uintptr(unsafe.Pointer(&members[0])), uintptr(unsafe.Pointer(&group)))
		err = errors.Join(err, free("MPI_Group_free", all))
		if err != nil {
			return Comm{}, err
		}

		// Open MPI sends messages with this tag on c, so it is one that the program is unlikely to use.
		const tag = 32749
		subset, err := query[handle]("MPI_Comm_create_group", comm, group, tag)
		err = errors.Join(err, free("MPI_Group_free", group))
		if err != nil {
			return Comm{}, err
		}
		return c.lib.describeComm(c.lib.toFortran(subset))
	})
}

// isSubset reports whether some numbers are distinct ranks of c, with this process's among them.
func (c Comm) isSubset(ranks []int) bool {
	distinct := slices.Compact(slices.Sorted(slices.Values(ranks)))
	if len(distinct) != len(ranks) || !slices.Contains(ranks, c.Rank) {
		return false
	}
	return slices.Min(ranks) >= 0 && slices.Max(ranks) < c.Size
}

// Free releases the result of [Comm.Subset]. After MPI_Finalize, which has released
// it already, it does nothing.
func (c Comm) Free() error {
	_, err := withComm(c, func(comm handle) (struct{}, error) {
		return struct{}{}, free("MPI_Comm_free", comm)
	})
	if errors.Is(err, ErrFinalized) {
		return nil
	}
	return err
}

// WorldRanks returns the rank in MPI_COMM_WORLD of each of c's ranks.
func (c Comm) WorldRanks() ([]int, error) {
	return withComm(c, func(comm handle) ([]int, error) {
		own, errOwn := query[handle]("MPI_Comm_group", comm)
		world, errWorld := query[handle]("MPI_Comm_group", c.lib.abi.world)
		if err := errors.Join(errOwn, errWorld); err != nil {
			return nil, err
		}
		inOwn := make([]int32, c.Size)
		for i := range inOwn {
			inOwn[i] = int32(i)
		}
		inWorld := make([]int32, c.Size)
		err := call("MPI_Group_translate_ranks",
			own, uintptr(c.Size), uintptr(unsafe.Pointer(&inOwn[0])), world, uintptr(unsafe.Pointer(&inWorld[0])))
		if slices.Contains(inWorld, undefinedRank) {
			err = errors.New("the communicator has ranks from outside MPI_COMM_WORLD")
		}
		ranks := make([]int, c.Size)
		for i, rank := range inWorld {
			ranks[i] = int(rank)
		}
		return ranks, errors.Join(err, free("MPI_Group_free", own), free("MPI_Group_free", world))
	})
}
