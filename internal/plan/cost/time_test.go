package cost

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/dense"
)

// A brick of 1000 multiply-adds takes 1000 s on this machine, and a word 1 s on its link.
var (
	plain = Model{overlap: true, isLinkKnown: true, multiplyAdd: 1, linkWord: 1}
	brick = dense.MNK{M: 10, N: 10, K: 10}
)

func overLink(words float64) Flow { return Flow{Traffic: Traffic{Link: words}} }

func panels(k int) dense.MNK { return dense.MNK{M: 1, N: 1, K: k} }

func TestOnlyTheFirstPanelIsExposed(t *testing.T) {
	load := Load{Brick: brick, A: overLink(300), B: overLink(100)}
	assert.InDelta(t, 1000+400, plain.Time(&load, panels(1), 1), 1e-9)
	assert.InDelta(t, 1000+400/5, plain.Time(&load, panels(5), 1), 1e-9)

	inTurn := plain
	inTurn.overlap = false
	assert.InDelta(t, 1000+400, inTurn.Time(&load, panels(5), 1), 1e-9)
}

func TestASlowLinkHidesAllButTheLastTerm(t *testing.T) {
	load := Load{Brick: brick, A: overLink(4000)}
	assert.InDelta(t, 4000+1000/5, plain.Time(&load, panels(5), 1), 1e-9)
}

func TestABlockAtHomeLeavesNothingExposed(t *testing.T) {
	load := Load{Brick: brick, A: Flow{Traffic: Traffic{Link: 400}, Blocks: 5, IsAtHome: true}}
	assert.InDelta(t, 1000, plain.Time(&load, panels(5), 1), 1e-9)
}

func TestStripsHideTheSumOfC(t *testing.T) {
	load := Load{Brick: brick, C: overLink(500)}
	assert.InDelta(t, 1000+500, plain.Time(&load, panels(1), 1), 1e-9)
	assert.InDelta(t, 1000+500/5, plain.Time(&load, panels(1), 5), 1e-9)

	load.C.Blocks = 5
	load.C.IsAtHome = true
	assert.InDelta(t, 1000, plain.Time(&load, panels(1), 5), 1e-9, "the last strip stays")
}

func TestEveryColumnOfTilesFetchesAAgain(t *testing.T) {
	inTurn := plain
	inTurn.overlap = false
	load := Load{Brick: brick, A: overLink(300), B: overLink(100), C: overLink(50)}
	assert.InDelta(t, 1000+2*300+100+50, inTurn.Time(&load, dense.MNK{M: 1, N: 2, K: 5}, 1), 1e-9)
}

func TestRatesBecomeSeconds(t *testing.T) {
	m := New(Machine{Worker: GPU, Flops: 8e12, Link: 16e9}, dense.Complex128)
	assert.InEpsilon(t, 1, m.Arithmetic(1e12), 1e-12, "a complex multiply-add is 8 flops")
	assert.InEpsilon(t, 1, m.Exposed(Traffic{Link: 1e9}), 1e-5, "and a word 16 bytes")
	oneNode := m.OnOneNode()
	assert.Zero(t, oneNode.Exposed(Traffic{Link: 1e9}))
}
