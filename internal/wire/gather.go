package wire

import "slices"

// The collectives of this file carry values of any size, whose fields must be
// exported. Ranks must be known to be in the same call, by an Agree before it.
// Goroutine ranks share the values, so none may change one that it has received.

// Combine merges the values of all ranks, and returns what rank 0's finish makes of
// the outcome. Merge may change its first argument. The order is that of the ranks or,
// after [Conn.FollowNodes], another that is the same at every call.
func Combine[V, D any](c *Conn, activity string, own V, merge func(V, V) V, finish func(V) D) (D, error) {
	return combine(c, &c.tree, activity, own, merge, finish)
}

func combine[V, D any](c *Conn, t *tree, activity string, own V, merge func(V, V) V, finish func(V) D) (result D, err error) {
	for _, child := range t.children {
		theirs := receive[V](c, activity, t.slackUp(), child, tagUp)
		if c.broken != nil {
			return result, c.broken
		}
		own = merge(own, theirs)
	}
	if t.isRoot() {
		result = finish(own)
	} else {
		send(c, activity, t.slackDown(), []int{t.parent}, tagUp, own)
	}
	return spread(c, t, activity, result)
}

// spread returns the root's value.
func spread[V any](c *Conn, t *tree, activity string, value V) (V, error) {
	if !t.isRoot() {
		value = receive[V](c, activity, t.slackDown(), t.parent, tagDown)
	}
	send(c, activity, t.slackUp(), t.children, tagDown, value)
	return value, c.broken
}

// record is a value, with the rank that it comes from.
type record[V any] struct {
	Rank  int
	Value V
}

func joinRecords[V any](a, b []record[V]) []record[V] { return append(a, b...) }

func inRankOrder[V any](records []record[V]) []record[V] {
	slices.SortFunc(records, func(a, b record[V]) int { return a.Rank - b.Rank })
	return records
}

func valuesOf[V any](records []record[V]) []V {
	values := make([]V, len(records))
	for i, r := range records {
		values[i] = r.Value
	}
	return values
}

// Broadcast returns the value of the given rank.
func Broadcast[V any](c *Conn, activity string, from int, value V) (V, error) {
	var own []record[V]
	if c.Rank() == from {
		own = append(own, record[V]{Rank: from, Value: value})
	}
	return Combine(c, activity, own, joinRecords, func(only []record[V]) V { return only[0].Value })
}

// CombineAmong is [Combine] for some ranks, which are in order. Only they take part.
func CombineAmong[V, D any](c *Conn, activity string, ranks []int, own V, merge func(V, V) V, finish func(V) D) (D, error) {
	t := treeAmong(ranks, c.Rank(), nodeFanIn)
	return combine(c, &t, activity, own, merge, finish)
}

// Gather returns every rank's value, in rank order. That costs each rank memory in
// proportion to all of them, so it is not for a context's calls.
func Gather[V any](c *Conn, activity string, own V) ([]V, error) {
	all, err := Combine(c, activity, []record[V]{{Rank: c.Rank(), Value: own}}, joinRecords, inRankOrder)
	return valuesOf(all), err
}

// Summarize gathers the values of some ranks on the first of them, and returns what
// that one makes of them. The ranks are in order, and only they take part.
func Summarize[V, D any](c *Conn, activity string, ranks []int, own V, summarize func([]V) D) (D, error) {
	finish := func(all []record[V]) D { return summarize(valuesOf(inRankOrder(all))) }
	return CombineAmong(c, activity, ranks, []record[V]{{Rank: c.Rank(), Value: own}}, joinRecords, finish)
}

// Once returns the value of a function that gives the same on all ranks. Among
// many goroutine ranks only one calls it, and they share the value. It is collective.
func Once[V any](c *Conn, activity string, compute func() V) (value V, err error) {
	const many = 64
	if c.Size() <= many || !c.Info().InProcess {
		return compute(), nil
	}
	if c.tree.isRoot() {
		value = compute()
	}
	return spread(c, &c.tree, activity, value)
}
