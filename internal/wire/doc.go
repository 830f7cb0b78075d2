// Package wire carries messages between ranks. A [Link] only posts and tests
// them; a [Conn] adds waiting, time-outs, agreed errors and collectives, so that
// these are the same on every transport.
//
// # Adding a transport
//
// A transport is two types:
//
//   - One implements [Link], whose contract is in link.go. Send and Recv start a
//     message, Test says whether it is complete, Probe looks for a message that
//     nobody has asked for yet, and Idle passes the time between two tests. Rank,
//     Size, Info and Close complete it. It needs no collectives or time-outs.
//   - One is a [Transport], which opens links and makes subsets of its ranks.
//     [NewGroup] turns it into a [Group], which programs hold.
//
// Both go in a new package beside comm/mpi. No file changes here, in the engine
// or in cosma, which know a transport only by its [Info]. The commands choose their
// ranks in miniapp/main.go and bench/main.go, if they are to offer the new one. The
// miniapp also ends a failed MPI job in fail.go, and examines MPI in doctor.go.
//
// A network transport leaves [Info].InProcess false, even if its tests use goroutines.
// Test it with COSMA_SHARED_MEMORY=OFF: otherwise the ranks of one host pass their
// matrices through shared memory, and the link carries only short messages.
//
// There are two to read. comm/link.go and comm/run.go connect goroutines, and
// internal/libmpi/link.go and comm/mpi/mpi.go connect processes.
//
// A [DevicePoster] is a separate matter: it carries buffers between GPUs, beside
// any Link.
package wire
