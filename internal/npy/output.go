package npy

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/destination"
	"github.com/gocosma/gocosma/internal/procfd"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/wire"
)

const activity = "writing a file"

// Output is a file that all ranks write, and that appears whole or not at all.
//
// While it is written it has no name, if all ranks are on one node and the file
// system allows that. Then nothing is left however the job ends. Otherwise it
// is a hidden file beside its destination, which every rank removes on an
// error or a cancellation.
type Output struct {
	f       File
	conn    *wire.Conn
	target  string      // the file to replace, known only to rank 0
	hidden  string      // the name that the new file has meanwhile, if it needs one
	unnamed bool        // all ranks have reached a file without a name
	unwatch func() bool // ends removeOnCancel, if not nil
}

// draftMode says what kind of file is written. Tests ask for hiddenOnly.
type draftMode int

const (
	unnamedIfPossible draftMode = iota
	hiddenOnly
)

// draft tells the other ranks where the file is while it is written.
type draft struct {
	Hidden  string
	Unnamed *procfd.Ref
}

// Create starts the file of a rows×cols matrix, in C order. It is collective,
// and so are its errors. Follow it with Commit or Discard.
func Create(conn *wire.Conn, path string, kind dense.Kind, rows, cols int) (*Output, error) {
	return create(conn, path, kind, rows, cols, unnamedIfPossible)
}

func create(conn *wire.Conn, path string, kind dense.Kind, rows, cols int, mode draftMode) (*Output, error) {
	header, encoded := newHeader(kind, rows, cols)
	o := &Output{f: File{Header: header, Path: path, cancelled: conn.Cancelled}, conn: conn}
	if err := o.start(mode, encoded); err != nil {
		o.Discard()
		return nil, err
	}
	return o, nil
}

// start opens the draft on all ranks, and writes its header.
func (o *Output) start(mode draftMode, header []byte) error {
	if err := o.share(mode); err != nil {
		return err
	}
	if !o.unnamed {
		if err := o.openHidden(); err != nil {
			return err
		}
	}
	return o.onRoot(func() error {
		_, err := o.f.file.Write(header)
		return err
	})
}

// onRoot calls do on rank 0, and returns its error on all ranks. It is collective.
func (o *Output) onRoot(do func() error) error {
	var err error
	if o.conn.Rank() == 0 {
		err = do()
	}
	return o.check(err)
}

// check turns an error on any rank into one on all, which names the file.
func (o *Output) check(err error) error {
	if err != nil {
		err = o.f.fail("write", err)
	}
	return o.conn.Check(activity, err)
}

// share tells all ranks of rank 0's draft, and opens its unnamed file if all can.
func (o *Output) share(mode draftMode) error {
	var own draft
	err := o.onRoot(func() (err error) {
		own, err = o.startDraft(mode)
		return err
	})
	if err != nil {
		return err
	}
	root, err := wire.Broadcast(o.conn, activity, 0, own)
	if err != nil {
		return err
	}
	o.hidden = root.Hidden
	if o.conn.Rank() > 0 && root.Unnamed != nil {
		o.f.file = openUnnamed(root.Unnamed)
	}
	anyWithout := o.f.file == nil
	err = o.conn.Agree(wire.Ballot{Activity: activity}, wire.Any(&anyWithout))
	o.unnamed = !anyWithout
	return err
}

// startDraft finds the file to replace, and chooses a draft beside it.
func (o *Output) startDraft(mode draftMode) (d draft, err error) {
	o.target, err = destination.Resolve(o.f.Path)
	if err != nil {
		return draft{}, err
	}
	dir := filepath.Dir(o.target)
	d.Hidden = filepath.Join(dir, ".gocosma-"+rand.Text()[:12]+".tmp")
	if mode == unnamedIfPossible {
		o.f.file, d.Unnamed = createUnnamed(dir)
	}
	return d, nil
}

// openHidden has rank 0 create the hidden file, and then the others open it.
func (o *Output) openHidden() error {
	o.closeDraft() // an unnamed file that only some ranks could reach
	o.removeOnCancel()
	err := o.onRoot(func() (err error) {
		o.f.file, err = os.OpenFile(o.hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	if err != nil {
		return err
	}
	if o.conn.Rank() > 0 {
		o.f.file, err = os.OpenFile(o.hidden, os.O_WRONLY, 0)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s is not on a file system that all nodes share", quote.Path(filepath.Dir(o.hidden)))
		}
	}
	return o.check(err)
}

// removeOnCancel has the hidden file removed as soon as the ranks are cancelled, since a
// job that is told to end may be killed before a long write returns.
func (o *Output) removeOnCancel() {
	o.unwatch = o.conn.AfterCancel(func() {
		_ = os.Remove(o.hidden) // another rank may have been first
	})
}

// Try finds out whether a matrix could be written to a path, and leaves nothing behind.
// It is collective.
func Try(ranks wire.Group, path string) error {
	return wire.Use(ranks, func(conn *wire.Conn) error {
		out, err := Create(conn, path, dense.Float64, 0, 0)
		if err == nil {
			out.Discard()
		}
		return err
	})
}

// Write stores v as the block of op(matrix) that starts at (row, col). It is
// not collective: hand its error to Commit.
func (o *Output) Write(v dense.View, op dense.Op, row, col int) error {
	return o.f.pieces(v, op, row, col, o.f.writePiece)
}

// Commit puts the file in its place, unless a rank passes an error. It is
// collective, and leaves nothing else behind.
func (o *Output) Commit(failure error) error {
	defer o.Discard()
	if failure == nil {
		failure = o.f.file.Sync()
	}
	if err := o.check(failure); err != nil {
		return err
	}
	return o.onRoot(o.publish)
}

// publish gives the draft the name of its target, and the mode of the file that it replaces.
func (o *Output) publish() error {
	old, err := os.Stat(o.target)
	if err == nil {
		_ = o.f.file.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	if o.unnamed {
		err = linkUnnamed(o.f.file, o.target)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		// Only a rename can replace a file, and that needs a name for an instant.
		err = linkUnnamed(o.f.file, o.hidden)
		if err != nil {
			return err
		}
	}
	return os.Rename(o.hidden, o.target)
}

// Discard drops what was written. It is not collective.
func (o *Output) Discard() {
	o.closeDraft()
	if o.hidden != "" {
		_ = os.Remove(o.hidden) // it is gone if it was published, or by another rank
	}
	if o.unwatch != nil {
		o.unwatch()
	}
}

// closeDraft has no error to report: the data are either synced or unwanted.
func (o *Output) closeDraft() {
	if o.f.file != nil {
		_ = o.f.Close()
		o.f.file = nil
	}
}
