// Library prints what package blas runs on.
package main

import (
	"fmt"
	"log"

	"github.com/gocosma/gocosma/blas"
)

func main() {
	library, err := blas.Library()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(library)
}
