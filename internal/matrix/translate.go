package matrix

import (
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/layout"
)

// FixedRanks is a block-cyclic layout whose Ranks nobody will change. Wrap need not
// read the list to recognise it, or copy it.
type FixedRanks struct {
	layout.BlockCyclic
	// RanksKey digests the list.
	RanksKey digest.Hash
}

// A translation is a distribution, with this rank's cells in it. Matrices share it.
type translation struct {
	dist *dist.Distribution
	own  []dist.Cell
	// words counts the numbers that it alone keeps in memory.
	words int
}

// A translator remembers the latest translations, since making one takes time in
// proportion to the ranks. Goroutines may use it at once, as they may call Wrap.
type translator struct {
	rank, ranks int

	mu       sync.Mutex
	cache    *simplelru.LRU[digest.Hash, translation]
	words    int   // of all in the cache
	identity []int // 0, 1, 2, …: the owners of all layouts that have no Ranks
}

const (
	// mostTranslations serves three operands for each schedule that the engine caches.
	mostTranslations = 3 * 64
	// Translations are dropped while they take more than mostWords, or 2 MiB. The last
	// few stay in any case: one call's operands, and their transposes.
	mostWords          = 1 << 18
	fewestTranslations = 6
)

func newTranslator(rank, ranks int) *translator {
	t := &translator{rank: rank, ranks: ranks}
	dropped := func(_ digest.Hash, old translation) { t.words -= old.words }
	t.cache, _ = simplelru.NewLRU(mostTranslations, dropped) // fails only for a size below 1
	return t
}

// translate checks a layout, and returns its translation. For one that it has seen,
// it only reads the layout's own lists.
func (t *translator) translate(l layout.Layout) (translation, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	l = dereferenced(l)
	key, isKnownType := keyOf(l)
	known, isCached := t.cache.Get(key)
	if isKnownType && isCached {
		return known, nil
	}
	d, words, err := t.distribution(l)
	if err != nil {
		return translation{}, err
	}
	return t.remember(key, d, words), nil
}

// distribution is [Distribution], but shares a table of owners where it can. It
// also returns how many numbers it has copied.
func (t *translator) distribution(l layout.Layout) (d *dist.Distribution, words int, err error) {
	var cyclic layout.BlockCyclic
	switch l := l.(type) {
	case FixedRanks:
		cyclic = l.BlockCyclic
	case layout.BlockCyclic:
		cyclic = l
		cyclic.Ranks = slices.Clone(l.Ranks)
		words = len(l.Ranks)
	default:
		d, err = Distribution(l, t.ranks)
		if err != nil {
			return nil, 0, err
		}
		return d, wordsOf(d), nil
	}
	if err := layout.Check(cyclic, t.ranks); err != nil {
		return nil, 0, err
	}
	if cyclic.Ranks == nil {
		positions := cyclic.GridRows * cyclic.GridCols
		if len(t.identity) < positions {
			t.identity = inOrder(positions)
		}
		cyclic.Ranks = t.identity[:positions]
	}
	return dealt(cyclic, cyclic.Ranks), words, nil
}

// transpose returns the translation of the transposed matrix.
func (t *translator) transpose(d *dist.Distribution) translation {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := d.Key.Text("transposed")
	known, isCached := t.cache.Get(key)
	if isCached {
		return known
	}
	return t.remember(key, d.Transposed(), wordsOf(d))
}

func (t *translator) remember(key digest.Hash, d *dist.Distribution, words int) translation {
	own := d.OwnedBy(t.rank)
	made := translation{dist: d, own: own, words: words + 2*len(own)}
	t.cache.Add(key, made)
	t.words += made.words
	for t.words > mostWords && t.cache.Len() > fewestTranslations {
		t.cache.RemoveOldest()
	}
	return made
}

// forget drops all translations.
func (t *translator) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cache.Purge()
	t.identity = nil
}

// wordsOf bounds the numbers in a distribution's owners and splits.
func wordsOf(d *dist.Distribution) int { return d.Cells()*d.Copies() + d.Rows.Coords + d.Cols.Coords }

// keyOf digests a layout as it was given, valid or not.
func keyOf(l layout.Layout) (key digest.Hash, isKnownType bool) {
	switch l := l.(type) {
	case FixedRanks:
		return shapeKey(l.BlockCyclic).Text("fixed").Int(int(l.RanksKey)), true
	case layout.BlockCyclic:
		return shapeKey(l).Bool(l.Ranks == nil).Ints(l.Ranks...), true
	case layout.Grid:
		return key.Text("grid").Ints(l.RowSplits...).Ints(l.ColSplits...).Ints(l.Owners...), true
	}
	return 0, false
}

// shapeKey digests all but the Ranks of a layout.
func shapeKey(l layout.BlockCyclic) digest.Hash {
	return digest.Hash(0).Ints(l.Rows, l.Cols, l.BlockRows, l.BlockCols, l.FirstRows, l.FirstCols,
		l.GridRows, l.GridCols, l.SourceRow, l.SourceCol)
}
