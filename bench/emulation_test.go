package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

func TestOnlyLargeEmulatedCasesAreTimedApart(t *testing.T) {
	apart := func(suite string) (headings []string) {
		o, err := parse([]string{"--suite", suite}, io.Discard, io.Discard)
		require.NoError(t, err)
		for _, c := range o.cases {
			if c.Apart {
				headings = append(headings, c.Product.String())
			}
		}
		return headings
	}
	assert.Empty(t, apart("gpu"))
	assert.Equal(t, []string{
		"gpu zdouble 16384x16384x16384 NN beta=0 ranks=1 normal",
		"gpu double 32768x32768x32768 NN beta=0 ranks=1 normal",
	}, apart("emulation"))
}

func TestEveryDistributionIsCheckedApart(t *testing.T) {
	cmd, path := command(t, "--backends gonum --launcher none --shapes 40x30x500 --types float,zdouble --transposes TN"+
		" --data uniform,Normal,decaying --variants default,emulated --apart --time 0s")
	output := testenv.Output(t, cmd)
	rows := read(t, path)
	assert.Equal(t, map[string]job.Status{
		"gocosma native": job.Correct, "gocosma native emulated": job.Correct, "floor": job.Unchecked,
	}, outcomes(t, rows))
	for _, row := range rows {
		assert.Len(t, row.Times, 3)
		assert.Equal(t, row.IsEmulated(), row.Emulation != nil)
		assert.Equal(t, row.IsEmulated(), row.OverUnemulated > 0)
	}
	assert.Equal(t, job.Decaying, rows[len(rows)-1].Data)
	assert.Equal(t, 12, strings.Count(output, "nothing emulated"), "in six cases and in the summary")
}
