package wire

import (
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
)

// Gather returns every rank's value, in rank order, by way of JSON. Ranks must
// be known to be in the same call, by an Agree before it. Goroutine ranks share
// the result, so none may change it.
func Gather[V any](c *Conn, activity string, own V) ([]V, error) {
	return Summarize(c, activity, own, func(values []V) []V { return values })
}

// Summarize is like [Gather], but returns what a function makes of the values. Among
// goroutine ranks only one calls it, since thousands would each do the same work.
func Summarize[V, D any](c *Conn, activity string, own V, summarize func([]V) D) (result D, err error) {
	data, err := json.Marshal(own)
	if c.breakOn(err) {
		return result, c.broken
	}
	records := c.gatherAtRoot(activity, data)
	inProcess := c.Info().InProcess
	if !inProcess {
		records = c.broadcast(activity, records)
	}
	hasRecords := c.Rank() == 0 || !inProcess
	if c.broken == nil && hasRecords {
		values := make([]V, c.Size())
		for rank, data := range splitRecords(records, c.Size()) {
			err = json.Unmarshal(data, &values[rank])
			if c.breakOn(err) {
				return result, c.broken
			}
		}
		result = summarize(values)
	}
	if inProcess {
		return handOut(c, activity, result)
	}
	return result, c.broken
}

// Once returns the value of a function that gives the same on all ranks. Among
// many goroutine ranks only one calls it, and they share the value. It is collective.
func Once[V any](c *Conn, activity string, compute func() V) (value V, err error) {
	if c.Size() <= fanIn || !c.Info().InProcess {
		return compute(), nil
	}
	if c.Rank() == 0 {
		value = compute()
	}
	return handOut(c, activity, value)
}

// onOffer holds the values that the roots of goroutine ranks are handing out, by number.
var (
	onOffer   sync.Map
	lastOffer atomic.Int64
)

// handOut gives all goroutine ranks the value of rank 0. That rank puts it in
// onOffer and sends only its number, by which the others look it up.
func handOut[D any](c *Conn, activity string, value D) (D, error) {
	var number int64
	if c.Rank() == 0 {
		number = lastOffer.Add(1)
		onOffer.Store(number, value)
		defer onOffer.Delete(number)
	}
	fromRoot := []Reduction{Max(&number)} // the others have 0
	total, err := c.reduce(Activity{Name: activity}, vote{tally: tallyOf(fromRoot)})
	if err != nil {
		return value, err
	}
	total.tally.storeIn(fromRoot)
	offered, found := onOffer.Load(number)
	_, err = c.reduce(Activity{Name: activity}, vote{}) // rank 0 keeps it on offer until all have it
	if err == nil && !found {
		c.breakOn(errors.New("rank 0 has left"))
	}
	value, _ = offered.(D)
	return value, c.broken
}
