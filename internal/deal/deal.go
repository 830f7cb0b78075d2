// Package deal checks the layouts that programs give, and describes them to the
// engine. Its types are conversions of those in package layout, which explains
// their fields.
package deal

import "fmt"

// checkOwners requires each entry of the field with the given name to be a rank.
func checkOwners(field string, owners []int, ranks int) error {
	for i, rank := range owners {
		if rank < 0 || rank >= ranks {
			return fmt.Errorf("the layout names rank %d in %s[%d], but there are %d ranks", rank, field, i, ranks)
		}
	}
	return nil
}
