package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/bits"
	"net"
	"os"
	"strings"
	"time"

	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/internal/libmpi"
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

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
	j.conn.Timeout = grace
	if j.conn.Check("stopping after an error", nil) == nil {
		time.AfterFunc(grace, func() { os.Exit(status(err)) }) // MPI may wait for abandoned messages
		_ = mpi.Finalize()                                     // the first error says more
		return status(err)
	}
	// Each rank gives the lower ones time to speak and to end the job.
	if time.Sleep(grace / 2 * time.Duration(bits.Len(uint(j.conn.Rank())))); !j.root() {
		complain(err)
	}
	mpi.Abort(status(err))
	return status(err)
}

// withoutMPI ends a rank whose MPI did not start, so that it cannot ask whether
// the others have the same trouble. Rank 0 speaks. Another rank does only if
// nobody on its node has said the same, and stays until the others have looked.
func withoutMPI(o *options, flagErr, mpiErr error) int {
	err, rank := cmp.Or(flagErr, mpiErr), libmpi.Describe().LauncherRank
	if rank == 0 && o.help && flagErr == nil {
		complain(printUsage())
	} else if rank > 0 {
		time.Sleep(grace / 3)
	}
	// An abstract socket is a name that is unique on the node and leaves no file.
	claim, taken := net.ListenPacket("unixgram", fmt.Sprintf("@gocosma-%d-%x", os.Getuid(), sha256.Sum224([]byte(err.Error()))))
	if taken == nil {
		defer claim.Close()
	}
	switch {
	case rank == 0 && o.doctor && flagErr == nil:
		d := newDiagnosis(mpiErr)
		complain(cmp.Or(emit(o.json, d, d.text()), d.verdict()))
	case rank == 0 || taken == nil:
		complain(err)
	}
	time.Sleep(grace * 2 / 3)
	return status(err)
}
