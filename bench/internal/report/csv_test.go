package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/job"
)

func TestAMissingValueIsEmptyAndAZeroIsZero(t *testing.T) {
	ours := seriesOf(job.Ours, job.Native, "", job.Correct, 10, 10)
	ours.Details = job.Details{RanksUsed: 1, PSS: 7, Phases: job.Phases{Compute: 9}}
	absent := job.Series{Entry: job.Entry{Name: job.COSMA}, Status: job.Absent}
	oneCall := seriesOf(job.ScaLAPACK, job.BlockCyclic, "", job.Correct, 20)
	r := new(Results)
	r.Add(cubeOn(1000, 1), []job.Series{ours, absent, oneCall}, Run{})
	syrk := cubeOn(1000, 1)
	syrk.Routine = "syrk"
	r.Add(syrk, []job.Series{ours}, Run{})
	lines := csvLines(t, r)

	assert.Subset(t, lines[0], map[string]string{
		"beta": "0", "spread": "0", "message_bytes_per_rank": "0", "words_per_rank": "0", "pack_ms": "0",
		"over_floor": "", "speed_up": "", "emulated": "", "nodes": "",
	})
	var filled []string
	for heading, value := range lines[1] {
		if value != "" {
			filled = append(filled, heading)
		}
	}
	assert.ElementsMatch(t, strings.Fields("backend type transpose name status m n k beta ranks calls"), filled)
	assert.Subset(t, lines[2], map[string]string{"median_ms": "20", "spread": "", "compute_ms": ""})
	assert.Subset(t, lines[3], map[string]string{"compute_ms": "9", "words_per_rank": "", "planned_memory_bytes": ""})

	failed := &Results{Simulations: []Simulation{{Failure: "timed out"}}}
	assert.Subset(t, csvLines(t, failed)[0], map[string]string{"simulated_ms": "", "busiest_rank_messages": "", "network_bytes": ""})
}

func TestNewColumnsFollowTheOld(t *testing.T) {
	const old = "backend,type,transpose,name,layout,variant,status,note,steps,m,n,k,beta,ranks,ranks_used,calls,first_ms,median_ms," +
		"spread,gflops,over_floor,over_default,over_fewest_ranks,speed_up,pss_bytes,planned_memory_bytes,message_bytes_per_rank," +
		"words_per_rank,lower_bound,agree_ms,pack_ms,wait_ms,compute_ms,reduce_ms,routine,side,uplo,diag,trans,data,speed_over_cublas," +
		"over_unemulated,emulated,fewest_moduli,most_moduli,not_finite,wide_range,too_small,no_memory,triangular,no_tensor_cores,"
	data, err := new(Results).CSV()
	require.NoError(t, err)
	assert.Equal(t, old, string(data[:len(old)]))
}
