module github.com/gocosma/gocosma/examples/empi

go 1.25.0

require (
	github.com/emer/empi v1.0.22
	github.com/gocosma/gocosma v0.0.0
)

require (
	github.com/dustin/go-humanize v1.0.1 // indirect
	github.com/hashicorp/golang-lru/v2 v2.0.7 // indirect
	golang.org/x/sys v0.43.0 // indirect
	gonum.org/v1/gonum v0.17.0 // indirect
)

replace github.com/gocosma/gocosma => ../..
