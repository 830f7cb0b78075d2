// Package consumer tests the module as others get it: from outside the checkout.
package consumer
