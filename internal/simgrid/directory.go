package simgrid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/quote"
)

// indexName is the file that lists the ranks' files, in rank order.
const indexName = "index"

func fileOf(rank int) string { return fmt.Sprintf("rank%d.trace", rank) }

// rankOf is the inverse of fileOf.
func rankOf(name string) (rank int, ok bool) {
	digits := strings.TrimSuffix(strings.TrimPrefix(name, "rank"), ".trace")
	rank, err := strconv.Atoi(digits)
	return rank, err == nil && rank >= 0 && name == fileOf(rank)
}

// WriteTrace writes the schedules of all ranks into a directory, which it makes if
// need be. It replaces an earlier trace there, and touches no other file. The index
// comes last, so a directory that has one has a whole trace.
func WriteTrace(ctx context.Context, dir string, ranks int, scheduleOf func(rank int) *schedule.Schedule) error {
	err := writeTrace(ctx, dir, ranks, scheduleOf)
	var onPath *fs.PathError
	if errors.As(err, &onPath) {
		err = onPath.Err // the name of one rank's file would only distract
	}
	if err != nil {
		return fmt.Errorf("cannot write a trace in %s: %w", quote.Path(dir), err)
	}
	return nil
}

func writeTrace(ctx context.Context, dir string, ranks int, scheduleOf func(rank int) *schedule.Schedule) error {
	err := os.MkdirAll(dir, 0o777)
	if errors.Is(err, fs.ErrExist) {
		return errors.New("its path has a link to something that does not exist")
	}
	if err != nil {
		return err
	}
	// filepath.Join would make link/.. the directory of the link.
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	if err := removeTrace(dir, ranks); err != nil {
		return err
	}
	if err := writeFiles(ctx, dir, ranks, scheduleOf); err != nil {
		_ = removeTrace(dir, ranks) // the first error says more
		return err
	}
	return nil
}

func writeFiles(ctx context.Context, dir string, ranks int, scheduleOf func(rank int) *schedule.Schedule) error {
	var index strings.Builder
	for rank := range ranks {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		s := scheduleOf(rank)
		err := writeNew(filepath.Join(dir, fileOf(rank)), func(w io.Writer) error { return writeActions(w, rank, s) })
		if err != nil {
			return err
		}
		fmt.Fprintln(&index, fileOf(rank))
	}
	return writeNew(filepath.Join(dir, indexName), func(w io.Writer) error {
		_, err := io.WriteString(w, index.String())
		return err
	})
}

// writeNew makes a file that does not exist yet. It leaves none that it could not
// fill, since removeTrace would take an empty one for the user's.
func writeNew(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	err = fill(file)
	err = cmp.Or(err, file.Close())
	if err != nil {
		_ = os.Remove(path) // the first error says more
	}
	return err
}

// removeTrace removes the files that WriteTrace has left in a directory. It removes
// none if some other file has a name that a trace of so many ranks needs.
func removeTrace(dir string, ranks int) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var ours []string // in the order of their names, and so with the index first
	for _, entry := range entries {
		name := entry.Name()
		rank, isOfRank := rankOf(name)
		if !isOfRank && name != indexName {
			continue
		}
		start := fileOf(0) + "\n"
		if isOfRank {
			start = firstLine(rank)
		}
		path := filepath.Join(dir, name)
		switch {
		case entry.Type().IsRegular() && startsWith(path, start):
			ours = append(ours, path)
		case !isOfRank || rank < ranks:
			return fmt.Errorf("its %s is not from an earlier trace, and would be overwritten: choose another directory", name)
		}
	}
	for _, path := range ours {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// startsWith reports whether a file starts with a line.
func startsWith(path, line string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(line))))
	return err == nil && string(start) == line
}
