// Package deal checks the layouts that programs give, and describes them to the
// engine. Its types are conversions of those in package layout, which explains
// their fields.
package deal

import "fmt"

func checkOwners(owners []int, ranks int) error {
	for _, rank := range owners {
		if rank < 0 || rank >= ranks {
			return fmt.Errorf("the layout names rank %d, but there are %d ranks", rank, ranks)
		}
	}
	return nil
}
