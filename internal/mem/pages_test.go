package mem_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/mem"
)

const page = 2 << 20

// reservers returns the user that reserves each page, and requires exactly one.
func reservers(t *testing.T, size int, users []mem.User) []int {
	byPage := make([]int, (size+page-1)/page)
	total := 0
	for user := range users {
		for _, span := range mem.PagesOf(size, users, user) {
			total += span.Size
			for at := span.Offset; at < span.Offset+span.Size; at += page {
				byPage[at/page] = user
			}
		}
	}
	require.Equal(t, size, total)
	return byPage
}

func TestPagesLieNearTheirReaders(t *testing.T) {
	firstHalf := []mem.Span{{Offset: 0, Size: 4 * page}}
	secondHalf := []mem.Span{{Offset: 4 * page, Size: 4*page - 1}}
	for name, c := range map[string]struct {
		users []mem.User
		want  []int
	}{
		"unbound ranks divide all pages": {
			users: []mem.User{{Reads: secondHalf}, {}},
			want:  []int{0, 0, 0, 0, 1, 1, 1, 1},
		},
		"the ranks on a reader's socket divide its pages": {
			users: []mem.User{{Socket: "a", Reads: secondHalf}, {Socket: "a"}, {Socket: "b", Reads: firstHalf}, {Socket: "b"}},
			want:  []int{2, 2, 3, 3, 0, 0, 1, 1},
		},
		"two sockets take turns, and share what nobody reads": {
			users: []mem.User{{Socket: "a", Reads: firstHalf}, {Socket: "b", Reads: firstHalf}},
			want:  []int{0, 1, 0, 1, 0, 0, 1, 1},
		},
	} {
		assert.Equal(t, c.want, reservers(t, 8*page-1, c.users), name)
	}
}
