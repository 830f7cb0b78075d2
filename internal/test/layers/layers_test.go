package layers

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

const module = "github.com/gocosma/gocosma/"

// list returns, for each of the product's packages, those of ours in a field of go list.
func list(t *testing.T, field string) map[string][]string {
	lines := testenv.Run(t, testenv.Program(t, "go"), "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+"...")
	packages := map[string][]string{}
	for line := range strings.Lines(lines) {
		var ours []string
		for _, path := range strings.Fields(line) {
			if name, isOurs := strings.CutPrefix(path, module); isOurs {
				ours = append(ours, name)
			}
		}
		if len(ours) > 0 && !strings.HasPrefix(ours[0], "internal/test/") {
			packages[ours[0]] = ours[1:]
		}
	}
	return packages
}

// table returns the row of each package that the table of packages names.
func table(t *testing.T) map[string]int {
	page, err := os.ReadFile("../../../docs/architecture.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")
	rowOf := map[string]int{}
	for row, firstColumn := range regexp.MustCompile(`(?m)^\|[^|]*\|`).FindAllString(section, -1) {
		for _, quoted := range regexp.MustCompile("`[^`]*`").FindAllString(firstColumn, -1) {
			rowOf[strings.Trim(quoted, "`")] = row
		}
	}
	return rowOf
}

// find returns the row of a package, or of its nearest parent that has one.
func find(t *testing.T, rowOf map[string]int, name string) int {
	for path := name; ; {
		if row, found := rowOf[path]; found {
			return row
		}
		slash := strings.LastIndex(path, "/")
		require.Positive(t, slash, "%s is not in the table of packages", name)
		path = path[:slash]
	}
}

func TestImportsPointDownTheTable(t *testing.T) {
	rowOf := table(t)
	packages := list(t, "Imports")
	require.Contains(t, packages["cosma"], "internal/engine")
	for name, imports := range packages {
		row := find(t, rowOf, name)
		for _, imported := range imports {
			require.NotContains(t, imported, "internal/test/", "%s imports test support", name)
			assert.GreaterOrEqual(t, find(t, rowOf, imported), row, "%s imports %s", name, imported)
		}
	}
}

func TestCommandsUseThePublicCollectivesAndExamplesOnlyThePublicAPI(t *testing.T) {
	packages := list(t, "Imports")
	require.Contains(t, packages["miniapp"], "comm")
	for name, imports := range packages {
		top, _, _ := strings.Cut(name, "/")
		switch top {
		case "miniapp", "bench", "capi":
			assert.NotContains(t, imports, "internal/wire", name)
		case "examples":
			assert.NotContains(t, strings.Join(imports, " "), "internal/", name)
		}
	}
}

func TestWhatNeedsNoCommunicator(t *testing.T) {
	dependencies := list(t, "Deps")
	require.Contains(t, dependencies["internal/engine/run"], "internal/wire")
	for _, name := range []string{"internal/plan", "internal/engine/compile", "strategy", "layout", "blas", "gpu"} {
		require.Contains(t, dependencies, name)
		assert.NotContains(t, dependencies[name], "internal/wire", name)
	}
}
