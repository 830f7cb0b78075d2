package mem_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

const size = 100_000

func share(t *testing.T) mem.Handle {
	file, handle, err := mem.Share(size)
	require.NoError(t, err)
	t.Cleanup(func() { file.Close() })
	return handle
}

func attach(t *testing.T, handle mem.Handle, part, parts int) []byte {
	region, err := mem.Attach(handle, mem.PagesOf(handle.Size, make([]mem.User, parts), part))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, region.Free()) })
	return region.Bytes()
}

// The test runs itself where its process number is a stranger's in /proc.
func TestSharingWorksUnderAnotherNamespacesProc(t *testing.T) {
	if os.Getenv("BESIDE_STRANGER") == "" {
		testenv.BesideStranger(t, []string{"BESIDE_STRANGER=1"}, os.Args[0], "-test.run", t.Name())
		return
	}
	handle := share(t)
	first := attach(t, handle, 0, 2)
	second := attach(t, handle, 1, 2)
	first[size-1] = 7
	assert.EqualValues(t, 7, second[size-1])
}

// Nodes that boot one image give their first files the same numbers.
func TestAttachRefusesTheSameInodeOfAnotherNode(t *testing.T) {
	handle := share(t)
	handle.File.Identity.Boot = "another"
	_, err := mem.Attach(handle, nil)
	assert.ErrorContains(t, err, "is hidden from process")
}
