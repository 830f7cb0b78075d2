package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

func model(t *testing.T, flags string) error {
	return run(t.Context(), strings.Fields("--model --ranks 2,4 "+flags), io.Discard, io.Discard)
}

func TestOutputsFollowLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	links := map[string]string{"r.json": "saved/caf\xe9", "r.csv": "saved/table", "r.svg": "saved/picture"}
	for link, target := range links {
		require.NoError(t, os.Symlink(target, link))
	}
	const flags = "--json r.json --csv r.csv --plot r.svg"
	assert.ErrorContains(t, model(t, flags), `saved/caf\xe9, whose directory does not exist`)

	require.NoError(t, os.Mkdir("saved", 0o700))
	for range 2 { // the links dangle only the first time
		require.NoError(t, model(t, flags))
		for link, target := range links {
			kept, err := os.Readlink(link)
			require.NoError(t, err)
			assert.Equal(t, target, kept)
			assert.FileExists(t, target)
		}
	}
	require.NoError(t, model(t, "--from saved/caf\xe9"))

	require.NoError(t, os.Symlink("loop", "loop"))
	assert.ErrorContains(t, model(t, "--json loop"), "cannot write loop: too many levels")
	assert.ErrorContains(t, model(t, "--json x --csv ./x"), "cannot write ./x: another flag names the same file")
}

func TestTheSavedCommandSpellsOutBytes(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, model(t, "--json caf\xe9"))
	results, err := report.Read("caf\xe9")
	require.NoError(t, err)
	assert.Contains(t, results.Command, `caf\xe9`)
}

func TestPeersAreFoundAtAnyPath(t *testing.T) {
	const flags = "--shapes 16 --ranks 1 --layouts native,block-cyclic --time 0s"
	launcher := mpiLauncher(t, "mpich")
	cmd, _ := command(t, flags, launcher)
	found := regexp.MustCompile(`ScaLAPACK: (/.*)`).FindStringSubmatch(testenv.Output(t, cmd))
	if found == nil {
		testenv.Missing(t, "ScaLAPACK for mpich")
	}

	dir := filepath.Join(t.TempDir(), "build=caf\xe9")
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.Symlink(found[1], dir+"/scalapack.so"))
	require.NoError(t, os.Symlink(script(t, `echo "COSMA TIMES [ms] = 4 6 50"`), dir+"/cosma"))
	cmd, path := command(t, flags, launcher, "--scalapack", dir+"/scalapack.so", "--cosma", dir+"/cosma")
	testenv.Output(t, cmd)
	assert.Subset(t, outcomes(t, read(t, path)), map[string]job.Status{
		"scalapack block-cyclic": job.Correct, "cosma native": job.Unchecked,
	})
}
