package capi

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const copies = "testdata/copies.c"

func TestCopiesEqualScaLAPACKs(t *testing.T) {
	const rounds = 30
	const routines = `PSGEMR2D PDGEMR2D PCGEMR2D PZGEMR2D PSGEADD PDGEADD PCGEADD PZGEADD
		PSTRADD PDTRADD PCTRADD PZTRADD PSTRAN PDTRAN PCTRANU PZTRANU PCTRANC PZTRANC`
	seeds := map[string]string{"openmpi": "1", "mpich": "2"}
	eachSite(t, func(t *testing.T, s site) {
		program := s.compile(t, copies, s.scalapack(t))
		j := job{ranks: 6, preload: withoutScaLAPACK(t), env: takeAll}
		out := s.run(t, j, program, seeds[s.Flavor], strconv.Itoa(rounds))
		for routine := range strings.FieldsSeq(routines) {
			assert.Equal(t, rounds, callsOn(out, "engine", routine), routine)
		}
	})
}

// This tests the test.
func TestAWrongCopyIsNoticed(t *testing.T) {
	s := openMPISite(t)
	out := s.fail(t, job{ranks: 1}, s.compile(t, copies, s.scalapack(t)), "1", "1", "mistakes")
	assert.Equal(t, 18, strings.Count(out, "FAILED"), out)
}
