// Package digest hashes arguments and layouts, so that ranks can compare them
// and caches can look them up.
package digest

// Hash is a running digest, the same in every process. Start from zero.
type Hash uint64

// Int adds a number to the digest.
func (h Hash) Int(x int) Hash {
	z := (uint64(h) ^ uint64(x)) + 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return Hash(z ^ z>>31)
}

// Ints adds a list to the digest.
func (h Hash) Ints(xs ...int) Hash {
	for _, x := range xs {
		h = h.Int(x)
	}
	return h.Int(len(xs))
}

// Text adds a string to the digest.
func (h Hash) Text(s string) Hash {
	for i := range len(s) {
		h = h.Int(int(s[i]))
	}
	return h.Int(len(s))
}

// Bool adds a flag to the digest.
func (h Hash) Bool(flag bool) Hash {
	if flag {
		return h.Int(1)
	}
	return h.Int(0)
}
