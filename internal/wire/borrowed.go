package wire

// borrowed is the transport of another group, which stays that group's to free.
type borrowed struct {
	from Group
	wrap func(Link) Link // if not nil, every link passes through it
}

// Borrow returns the transport of g.
func Borrow(g Group) Transport { return borrowed{from: g} }

func (b borrowed) Rank() int { return b.from.Rank() }
func (b borrowed) Size() int { return b.from.Size() }

func (b borrowed) Open(w Watch) (Link, error) {
	h, err := usable(b.from)
	if err != nil {
		return nil, err
	}
	link, err := h.transport.Open(w)
	if err != nil || b.wrap == nil {
		return link, err
	}
	return b.wrap(link), nil
}

func (b borrowed) Subset(ranks []int) (Transport, error) {
	h, err := usable(b.from)
	if err != nil {
		return nil, err
	}
	return h.transport.Subset(ranks)
}

func (borrowed) Free() error { return nil }
