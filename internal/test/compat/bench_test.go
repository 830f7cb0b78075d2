package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// benchRuns are the arguments for each file. Together they fill every key.
var benchRuns = map[string]string{
	"measured.json": "--shapes 96 --ranks 1,2 --scaling strong --layouts native,block-cyclic --block 16 --variants default,no-shm" +
		" --peers scalapack,cosma --reps 5 --time 0s --launcher mpirun.openmpi",
	"model.json": "--model --shapes 4096 --ranks 8,100",
}

// runBench writes the files of benchRuns into a directory.
func runBench(t *testing.T, dir string) {
	testenv.Program(t, "mpirun.openmpi")
	testenv.OpenMPI(t).ScaLAPACK(t)
	for file, arguments := range benchRuns {
		argv := append([]string{command(t, "bench"), "--json", file}, strings.Fields(arguments)...)
		stdout(t, dir, testenv.LocalMPI(), argv...)
	}
}

func recordBenchFiles(t *testing.T, r release) {
	require.NoError(t, os.MkdirAll(r.path("bench"), 0o755))
	runBench(t, r.path("bench"))
}

// A leaf is a value of a JSON document that holds no other, such as a number or [].
type leaf struct {
	path  string // such as ".rows[2].times_ms[0]"
	value any
}

func leavesOf(t *testing.T, document string) []leaf {
	var root any
	require.NoError(t, json.Unmarshal([]byte(document), &root), document)
	return leavesUnder("", root)
}

func leavesUnder(path string, value any) []leaf {
	var leaves []leaf
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			leaves = append(leaves, leavesUnder(path+"."+key, member)...)
		}
	case []any:
		for i, element := range value {
			leaves = append(leaves, leavesUnder(fmt.Sprintf("%s[%d]", path, i), element)...)
		}
	}
	if leaves == nil {
		return []leaf{{path: path, value: value}}
	}
	return leaves
}

// checkBenchFiles has today's bench read each file, plot it and write it again, with no value lost.
func checkBenchFiles(t *testing.T, r release) {
	for _, file := range r.glob(t, "bench/*.json") {
		dir := t.TempDir()
		stdout(t, dir, nil, command(t, "bench"), "--from", file, "--json", "again.json", "--plot", "plot.svg")
		stored := leavesOf(t, read(t, file))
		again := leavesOf(t, read(t, filepath.Join(dir, "again.json")))
		assert.Empty(t, missing(stored, again), "values of %s", filepath.Base(file))
		assert.Contains(t, read(t, filepath.Join(dir, "plot.svg")), "<svg")
	}
}
