//go:build !amd64 || race

package dense

func transposeWords[T Scalar]([]T, int, []T, int) (rows int) { return 0 }
