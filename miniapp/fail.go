package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"net"
	"os"
	"strings"
	"time"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/internal/libmpi"
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// status returns the exit status for an error.
func status(err error) int {
	switch {
	case err == nil:
		return success
	case errors.As(err, new(usageError)):
		return badUsage
	}
	return failure
}

// complain prints an error, if any, as one line, and returns the exit status.
func complain(err error) int {
	if err != nil {
		fmt.Fprintln(os.Stderr, "miniapp:", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return status(err)
}

// grace is how long a failing job waits for its ranks to stop in good order.
const grace = 3 * time.Second

// fail ends a rank of an MPI job, so that the job prints one line. Most errors
// reach all ranks, and rank 0 reports them. After a time-out some rank is stuck,
// perhaps rank 0, and only an abort can end it.
func (j *job) fail(err error) int {
	if j.root() {
		complain(err)
	}
	time.AfterFunc(grace, j.cancel)
	allAnswer := comm.Barrier(j.cancellable) == nil
	if allAnswer {
		time.AfterFunc(grace, func() { os.Exit(status(err)) }) // MPI may wait for abandoned messages
		_ = mpi.Finalize()                                     // the first error says more
		return status(err)
	}
	// Each rank gives the lower ones time to speak and to end the job: rank 0 waits
	// for no turn, rank 1 for one, ranks 2 and 3 for two, ranks 4 to 7 for three.
	const turn = grace / 2
	turns := bits.Len(uint(j.world.Rank()))
	time.Sleep(time.Duration(turns) * turn)
	if !j.root() {
		complain(err)
	}
	mpi.Abort(status(err))
	return status(err)
}

// withoutMPI ends a rank whose MPI did not start, so that it cannot ask whether
// the others have the same trouble. Rank 0 prints its error. Another rank does so
// only if no rank on its node has claimed the same message.
func withoutMPI(o *options, flagErr, mpiErr error) int {
	err := cmp.Or(flagErr, mpiErr)
	rank := libmpi.Describe().LauncherRank
	if rank == 0 && o.help && flagErr == nil {
		complain(printUsage())
	}
	if rank > 0 {
		time.Sleep(grace / 3) // so that rank 0 claims its message first
	}
	claim, claimErr := claimMessage(err.Error())
	firstOnNode := claimErr == nil
	if firstOnNode {
		defer claim.Close()
	}
	switch {
	case rank == 0 && o.doctor && flagErr == nil:
		d := newDiagnosis(mpiErr)
		printErr := emit(o, d, d.text())
		complain(cmp.Or(printErr, d.verdict()))
	case rank == 0 || firstOnNode:
		complain(err)
	}
	time.Sleep(grace * 2 / 3) // so that the claim lasts until the others have tried theirs
	return status(err)
}

// claimMessage fails if another of the user's processes on this node holds a claim
// to the same message. The claim is an abstract socket named after the message:
// such a name is unique on the node, and leaves no file.
func claimMessage(message string) (io.Closer, error) {
	name := fmt.Sprintf("@gocosma-%d-%x", os.Getuid(), sha256.Sum224([]byte(message)))
	return net.ListenPacket("unixgram", name)
}
