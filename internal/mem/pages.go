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
func PagesOf(size int, users []User, user int) (spans []Span) {
	readers := make([][]string, (size+hugePage-1)/hugePage) // the sockets, by page
	for _, u := range users {
		for _, s := range u.Reads {
			for page := s.Offset / hugePage; page*hugePage < min(size, s.Offset+s.Size); page++ {
				if !slices.Contains(readers[page], u.Socket) {
					readers[page] = append(readers[page], u.Socket)
				}
			}
		}
	}
	const anywhere = ""
	pagesOn := map[string][]int{}
	for page, sockets := range readers {
		home := anywhere
		if sockets != nil {
			home = sockets[page%len(sockets)]
		}
		pagesOn[home] = append(pagesOn[home], page)
	}
	for _, home := range slices.Compact([]string{anywhere, users[user].Socket}) {
		var ranks []int
		for rank, u := range users {
			if home == anywhere || u.Socket == home {
				ranks = append(ranks, rank)
			}
		}
		pages := pagesOn[home]
		part := slices.Index(ranks, user)
		for _, page := range pages[len(pages)*part/len(ranks) : len(pages)*(part+1)/len(ranks)] {
			offset := page * hugePage
			spans = appendJoined(spans, Span{Offset: offset, Size: min(hugePage, size-offset)})
		}
	}
	return spans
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
