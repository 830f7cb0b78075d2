package compat

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// surveyNames returns a line for each name of the working tree that a script or
// a linker may use. A release keeps its lines in names.txt.
func surveyNames(t *testing.T) []string {
	names := slices.Concat(
		commandFlags(t, "miniapp"),
		commandFlags(t, "bench"),
		variables(t),
		miniappKeys(t),
		benchKeys(t),
		installedNames(t),
	)
	slices.Sort(names)
	return slices.Compact(names)
}

func recordNames(t *testing.T, r release) {
	write(t, r.path("names.txt"), strings.Join(surveyNames(t), "\n")+"\n")
}

func (r release) names(t *testing.T) []string {
	return strings.Split(strings.TrimSpace(read(t, r.path("names.txt"))), "\n")
}

func checkNames(t *testing.T, r release) {
	assert.Empty(t, missing(r.names(t), surveyNames(t)))
}

// missing returns what was promised and is not present.
func missing[V any](promised, present []V) []V {
	var lost []V
	for _, want := range promised {
		equal := func(got V) bool { return reflect.DeepEqual(want, got) }
		if !slices.ContainsFunc(present, equal) {
			lost = append(lost, want)
		}
	}
	return lost
}

func commandFlags(t *testing.T, name string) []string {
	return flagsIn(name, stdout(t, "", nil, command(t, name), "--help"))
}

// flagLine matches the start of a flag's help, such as "  -m, --m_dim N".
var flagLine = regexp.MustCompile(`(?m)^  (?:(-\w), | {4})(--\S+)( \S)?`)

func flagsIn(command, help string) []string {
	var names []string
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		short, long, takesValue := match[1], match[2], match[3] != ""
		if takesValue {
			long += " VALUE"
		}
		names = append(names, fmt.Sprintf("%s flag %s", command, long))
		if short != "" {
			names = append(names, fmt.Sprintf("%s flag %s for %s", command, short, long))
		}
	}
	return names
}

var variableName = regexp.MustCompile(`\bCOSMA_[A-Z0-9_]*[A-Z0-9]\b`)

// variables lists those that the doctor reports, and the other documented ones
// that are accepted without a warning.
func variables(t *testing.T) []string {
	miniapp := command(t, "miniapp")
	var doctor struct{ Settings []string }
	require.NoError(t, json.Unmarshal([]byte(stdout(t, "", nil, miniapp, "--doctor", "--json")), &doctor))
	reported := variableName.FindAllString(strings.Join(doctor.Settings, " "), -1)
	var names []string
	for _, variable := range reported {
		names = append(names, "variable "+variable+" is read")
		names = append(names, "variable "+variable+" is accepted")
	}

	documented := variableName.FindAllString(read(t, filepath.Join(testenv.Root(t), "docs/settings.md")), -1)
	for _, variable := range missing(documented, reported) {
		out := testenv.Output(t, testenv.Command(t, []string{variable + "=1"}, miniapp, "--plan"))
		if !strings.Contains(out, variable) {
			names = append(names, "variable "+variable+" is accepted")
		}
	}
	return names
}

// miniappKeys runs the miniapp in ways that, together, fill every key.
func miniappKeys(t *testing.T) []string {
	const product = "--json -m 60 -n 50 -k 40 --test "
	fixture := filepath.Join(testenv.Root(t), "internal/npy/testdata/f8.npy")
	dir := t.TempDir()
	write(t, filepath.Join(dir, "a.npy"), read(t, fixture))
	run := func(flags string, env ...string) string {
		return stdout(t, dir, env, append([]string{command(t, "miniapp")}, strings.Fields(flags)...)...)
	}
	names := slices.Concat(
		keysIn(t, "miniapp", run(product+"--ranks 3 --steps pm2", "COSMA_UNKNOWN=1")),
		keysIn(t, "miniapp", run(product+"--plan --on_device", gputest.MockMachine(t, 1)...)),
		keysIn(t, "miniapp", run("--json --a a.npy --b a.npy --transpose NT --out c.npy")),
		keysIn(t, "doctor", run("--json --doctor")),
	)
	// Only a real GPU fills this key, so the program's struct tag stands for it.
	if strings.Contains(read(t, command(t, "miniapp")), `json:"device_transport,`) {
		names = append(names, "miniapp key .device_transport is a string")
	}
	return names
}

func benchKeys(t *testing.T) []string {
	dir := t.TempDir()
	runBench(t, dir)
	var names []string
	for file := range benchRuns {
		names = append(names, keysIn(t, "bench", read(t, filepath.Join(dir, file)))...)
	}
	return names
}

var arrayIndex = regexp.MustCompile(`\[\d+\]`)

// keysIn lists the keys of a JSON document, with the types of their values.
func keysIn(t *testing.T, writer, document string) []string {
	var names []string
	for _, l := range leavesOf(t, document) {
		path := arrayIndex.ReplaceAllString(l.path, "[]")
		// Whether a list has elements depends on the machine, so their type is left out.
		kind := "list"
		if !strings.HasSuffix(path, "[]") {
			kind = kindOf(l.value)
		}
		names = append(names, fmt.Sprintf("%s key %s is a %s", writer, strings.TrimSuffix(path, "[]"), kind))
	}
	return names
}

func kindOf(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case float64:
		return "number"
	case bool:
		return "boolean"
	case map[string]any:
		return "map"
	}
	return "list" // an empty one, which Go may write as null
}

// installedNames lists the files of "make install", and the sonames and symbols of its libraries.
func installedNames(t *testing.T) []string {
	prefix := testenv.Install(t)
	var names []string
	err := fs.WalkDir(os.DirFS(prefix), ".", func(file string, entry fs.DirEntry, err error) error {
		// The engine is private to the two libraries that load it.
		if err != nil || entry.IsDir() || entry.Name() == "libgocosma.so" {
			return err
		}
		names = append(names, "file "+file)
		if filepath.Ext(file) == ".so" {
			names = append(names, libraryNames(t, filepath.Join(prefix, file))...)
		}
		return nil
	})
	require.NoError(t, err)
	return names
}

func libraryNames(t *testing.T, path string) []string {
	library, err := elf.Open(path)
	require.NoError(t, err)
	defer library.Close()
	sonames, err := library.DynString(elf.DT_SONAME)
	require.NoError(t, err)
	symbols, err := library.DynamicSymbols()
	require.NoError(t, err)

	file := filepath.Base(path)
	names := []string{file + " soname " + strings.Join(sonames, " ")}
	for _, symbol := range symbols {
		private := strings.HasPrefix(symbol.Name, "cosma_internal_") // between our own libraries, and in no header
		if symbol.Section != elf.SHN_UNDEF && !private {
			names = append(names, file+" symbol "+symbol.Name)
		}
	}
	return names
}

func TestALostNameIsNoticed(t *testing.T) {
	promised := firstRelease(t).names(t)
	const help = `
      --m_dim N      has lost its letter
  -n, --n_dim N      is as it was
      --test WHAT    has come to take a value
`
	const report = `{"ranks": 4, "correct": "yes", "times": [1.5], "grid": [1, 2, 2]}`
	lost := missing(promised, slices.Concat(flagsIn("miniapp", help), keysIn(t, "miniapp", report)))
	assert.Subset(t, lost, []string{
		"miniapp flag -m for --m_dim VALUE",
		"miniapp flag --test",
		"miniapp key .correct is a boolean",
		"miniapp key .times_ms is a list",
		"variable COSMA_3M is read",
		"libcosma.so soname libcosma.so",
		"libcosma_pxgemm.so symbol pdgemm_",
	})
	kept := []string{
		"miniapp flag --m_dim VALUE",
		"miniapp flag --n_dim VALUE",
		"miniapp flag -n for --n_dim VALUE",
		"miniapp key .grid is a list",
		"miniapp key .ranks is a number",
	}
	assert.Equal(t, kept, missing(promised, lost))
}
