// Host is a program with its own cgo MPI. Each rank prints what package mpi
// makes of its communicators.
package main

/*
#include <mpi.h>

static int odd_or_even(void) {
	int rank;
	MPI_Comm half;
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
	return MPI_Comm_c2f(half);
}

static void release(int handle) {
	MPI_Comm comm = MPI_Comm_f2c(handle);
	MPI_Comm_free(&comm);
}

static int null(void) { return MPI_Comm_c2f(MPI_COMM_NULL); }

#ifdef OPEN_MPI
enum { foreign_world = 0x44000000 };
#else
enum { foreign_world = 0 };
#endif

static int errors_are_fatal(void) {
	MPI_Errhandler world, self;
	MPI_Comm_get_errhandler(MPI_COMM_WORLD, &world);
	MPI_Comm_get_errhandler(MPI_COMM_SELF, &self);
	return world == MPI_ERRORS_ARE_FATAL && self == MPI_ERRORS_ARE_FATAL;
}
*/
import "C"

import (
	"fmt"
	"log/slog"
	"os"
	"runtime"

	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/internal/wire"
)

func init() { runtime.LockOSThread() }

func main() {
	try("before MPI_Init", 0)
	C.MPI_Init(nil, nil)
	world, err := mpi.Init()
	if err != nil {
		fmt.Println("Init:", err)
		C.MPI_Finalize()
		return
	}
	fmt.Println("Finalize:", mpi.Finalize())

	handle := C.odd_or_even()
	conn := open(must(mpi.FromFortran(int(handle))))
	C.release(handle)
	fmt.Println("members:", must(wire.Gather(conn, "gather", world.Rank())))
	try("freed", int(handle))
	try("null", int(C.null()))
	try("foreign", C.foreign_world)
	try("garbage", 0x12345678)
	fmt.Println("handlers kept:", C.errors_are_fatal() != 0)
	fmt.Println("recovered:", recovers())

	C.MPI_Finalize()
	_, err = conn.Send(0, wire.FirstTag, wire.Buffer{})
	fmt.Println("send after MPI_Finalize:", err)
	_, err = wire.Open(world)
	fmt.Println("open after MPI_Finalize:", err)
	fmt.Println("close after MPI_Finalize:", conn.Close())
}

func try(what string, handle int) {
	_, err := mpi.FromFortran(handle)
	fmt.Printf("%s: %v\n", what, err)
}

func open(c *mpi.Comm) *wire.Conn { return must(wire.NewConn(must(wire.Open(c)), slog.Default(), 0)) }

var nowhere *int

func recovers() (ok bool) {
	defer func() { ok = recover() != nil }()
	return *nowhere == 0
}

func must[V any](v V, err error) V {
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	return v
}
