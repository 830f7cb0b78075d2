package mem

import "slices"

// Huge pages make BLAS up to a tenth faster, and pinning several times so.
const hugePage = 2 << 20

// Span is some bytes of a region.
type Span struct{ Offset, Size int }

// User is a rank that shares a region.
type User struct {
	// Socket names where its CPUs are. It is empty if they are on several.
	Socket string
	// Reads lists what it will multiply from.
	Reads []Span
}

// PagesOf returns the part of a shared region that one of its users reserves.
//
// A page lands on the socket of the rank that reserves it. So each goes to a
// socket that reads it, in turn if several do, and the ranks there divide their
// pages evenly. All ranks divide those that no one socket reads.
//
// For example, let ranks 0 and 1 be on socket a, which reads pages 4 to 7, and
// ranks 2 and 3 on socket b, which reads pages 0 to 3. Then rank 0 reserves pages
// 4 and 5, rank 1 pages 6 and 7, rank 2 pages 0 and 1, and rank 3 pages 2 and 3.
func PagesOf(size int, users []User, user int) (spans []Span) {
	pagesOn := map[string][]int{}
	for page, sockets := range readersByPage(size, users) {
		home := anywhere
		if sockets != nil {
			home = sockets[page%len(sockets)]
		}
		pagesOn[home] = append(pagesOn[home], page)
	}

	// The user shares in the pages that may lie anywhere, and in those of its socket.
	homes := slices.Compact([]string{anywhere, users[user].Socket})
	for _, home := range homes {
		var ranks []int
		for rank, u := range users {
			if home == anywhere || u.Socket == home {
				ranks = append(ranks, rank)
			}
		}
		pages := pagesOn[home]
		part := slices.Index(ranks, user)
		from := len(pages) * part / len(ranks)
		to := len(pages) * (part + 1) / len(ranks)
		for _, page := range pages[from:to] {
			offset := page * hugePage
			spans = appendJoined(spans, Span{Offset: offset, Size: min(hugePage, size-offset)})
		}
	}
	return spans
}

// anywhere is the home of a page that belongs on no one socket. It is also the
// Socket of a user whose CPUs are on several.
const anywhere = ""

// readersByPage returns, for each huge page of a region, the sockets that read it.
func readersByPage(size int, users []User) [][]string {
	readers := make([][]string, (size+hugePage-1)/hugePage)
	for _, u := range users {
		for _, s := range u.Reads {
			end := min(size, s.Offset+s.Size)
			for page := s.Offset / hugePage; page*hugePage < end; page++ {
				if !slices.Contains(readers[page], u.Socket) {
					readers[page] = append(readers[page], u.Socket)
				}
			}
		}
	}
	return readers
}

// appendJoined appends a span, or lengthens the last one if the two meet.
func appendJoined(spans []Span, next Span) []Span {
	if len(spans) > 0 {
		last := &spans[len(spans)-1]
		if last.Offset+last.Size == next.Offset {
			last.Size += next.Size
			return spans
		}
	}
	return append(spans, next)
}
