package quote_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/quote"
)

func TestValue(t *testing.T) {
	assert.Equal(t, `"2×4\n\xe9"`, quote.Value("2×4\n\xe9"))
	sixty := strings.Repeat("×", 60)
	assert.Equal(t, `"`+sixty+`"`, quote.Value(sixty))
	assert.Equal(t, `"`+sixty+`"…`, quote.Value(sixty+"1"))
	assert.Equal(t, sixty+"…", quote.Word(sixty+"1"))
}

func TestPath(t *testing.T) {
	const plain = "/data/my \"café\" \uFFFD.npy"
	assert.Equal(t, plain, quote.Path(plain))
	assert.Equal(t, `caf\xe9\n\x1b.npy`, quote.Path("caf\xe9\n\x1b.npy"))
}
