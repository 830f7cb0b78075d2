// Package procfd lets the processes of a node reach an open file that has no
// name, through /proc/PID/fd/FD.
//
// That path alone proves nothing. On another node, in another container, or
// under a /proc that belongs to another PID namespace, it leads to a stranger's
// file. So a [Ref] also says which file it means, and no other is ever opened
// for reading or writing.
package procfd

import "errors"

// Ref tells other processes where an open file is. It holds while that file
// stays open, and can be sent to them.
type Ref struct {
	PID      int // as /proc numbers the owner, which may not be what getpid says
	FD       int
	Identity Identity
}

// Identity tells an open file from every other, on any node.
type Identity struct {
	Boot   string // the kernel's random name for this boot of the node
	Device uint64
	Inode  uint64
}

// ErrOtherFile means that a Ref's path leads to a file that it does not mean.
var ErrOtherFile = errors.New("its descriptor is another file here")
