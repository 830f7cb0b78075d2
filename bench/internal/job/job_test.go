package job

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShareIsTheMostCubeLikeThatFits(t *testing.T) {
	assert.Equal(t, Shape{2048, 2048, 2048}, Shape{4096, 4096, 4096}.Share(8))
	assert.Equal(t, Shape{1088, 1088, 8192}, Shape{1088, 1088, 131072}.Share(16))
	assert.Equal(t, Shape{4096, 4096, 256}, Shape{16384, 16384, 256}.Share(16))
	assert.Equal(t, Shape{7, 900, 31}, Shape{7, 900, 31}.Share(1))
	assert.Equal(t, Shape{1, 1, 1}, Shape{2, 2, 2}.Share(64))
	cube := Shape{746, 746, 746}
	assert.InEpsilon(t, cube.Volume()/13, cube.Share(13).Volume(), 0.002)
}

func TestAligned(t *testing.T) {
	assert.Equal(t, Shape{1632, 1000, 40}, Shape{1625, 1000, 40}.Aligned(Shape{4096, 1000, 4096}))
	assert.Equal(t, Shape{90, 64, 64}, Shape{89, 70, 64}.Aligned(Shape{90, 90, 90}))
}

func TestParseShape(t *testing.T) {
	for text, want := range map[string]Shape{"64": {64, 64, 64}, "1x2x3": {1, 2, 3}, "1e3 X 2 × 3": {1000, 2, 3}} {
		got, err := ParseShape(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "0", "4x4", "1x2x3x4", "-1", "big", "3000000000"} {
		_, err := ParseShape(text)
		assert.ErrorContains(t, err, "MxNxK", text)
	}
}

func TestParseVariant(t *testing.T) {
	v, err := ParseVariant("no-shm+cap=1.25+3m")
	require.NoError(t, err)
	assert.Equal(t, Variant{NoSharedMemory: true, Cap: 1.25, ThreeM: true}, v)
	for _, text := range []string{"fast", "cap", "cap=0", "gpu-cap=nan", "cap=inf", "3m=1", "pageable+resident"} {
		_, err := ParseVariant(text)
		assert.Error(t, err, text)
	}
}

func TestALinkKeepsItsLetterCase(t *testing.T) {
	for typed, bytes := range map[string]float64{"LINK=2Gb/s+No-Shm": 2.5e8, "no-shm+link=2GB/s": 2e9, "link=2gbit+no-shm": 2.5e8, "link=2e+9+no-shm": 2e9} {
		v, err := ParseVariant(TidyVariant(typed))
		require.NoError(t, err, typed)
		assert.Equal(t, Variant{NoSharedMemory: true, LinkRate: bytes}, v, typed)
	}
	for _, typed := range []string{"link", "link=0", "link=2gb/s"} {
		_, err := ParseVariant(TidyVariant(typed))
		assert.ErrorContains(t, err, "bytes or bits", typed)
	}
}

func TestGrid(t *testing.T) {
	for ranks, want := range map[int][2]int{1: {1, 1}, 13: {1, 13}, 16: {4, 4}, 24: {4, 6}} {
		rows, cols := Product{Ranks: ranks}.Grid()
		assert.Equal(t, want, [2]int{rows, cols})
	}
}

func FuzzParse(f *testing.F) {
	f.Add("1x2x3")
	f.Add("no-shm+gpu-cap=0.3")
	f.Fuzz(func(t *testing.T, text string) {
		if shape, err := ParseShape(text); err == nil {
			again, err := ParseShape(shape.String())
			require.NoError(t, err)
			assert.Equal(t, shape, again)
		}
		if v, err := ParseVariant(text); err == nil {
			assert.True(t, v.Cap >= 0 && v.DeviceCap >= 0)
		}
	})
}
