package transport

// A lane is transfers that must keep their order, although the link may complete
// their messages in any.
type lane struct {
	direction direction
	peer, tag int
}

// lane returns the transfers whose messages on the link only their order tells from x's.
func (x *transfer) lane() lane { return lane{direction: x.direction, peer: x.peer, tag: x.tag} }

// A turnstile lets the transfers of each lane pass in order. A transfer draws a ticket,
// and passes when that is the one being served.
type turnstile struct{ nextTicket, serving map[lane]int }

func newTurnstile() turnstile { return turnstile{nextTicket: map[lane]int{}, serving: map[lane]int{}} }

func (t turnstile) drawTicket(l lane) int {
	ticket := t.nextTicket[l]
	t.nextTicket[l]++
	return ticket
}

func (t turnstile) isServing(l lane, ticket int) bool { return t.serving[l] == ticket }

// pass lets through the transfer that is being served.
func (t turnstile) pass(l lane) { t.serving[l]++ }
