package compat

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// A cProgram is a C or Fortran program that checks its own products on 4 ranks.
type cProgram struct {
	name      string
	source    string // in the working tree; a release keeps it in its directory c
	library   string // ours, as pkg-config names it
	scalapack bool
	flags     []string
	arguments []string
	want      string // in its output
}

var cPrograms = []cProgram{
	{name: "example", source: "examples/c/multiply.c", library: "cosma", want: " 0 wrong elements"},
	{name: "block-cyclic", source: "examples/c/block_cyclic.c", library: "gocosma_c", want: " 0 wrong elements"},
	{name: "layouts", source: "capi/testdata/grids.c", library: "cosma", want: "0 wrong"},
	{name: "Fortran", source: "examples/fortran/multiply.f90", library: "cosma_pxgemm", scalapack: true, want: "path=engine"},
	{
		name: "drop-in", source: "capi/testdata/products.c", library: "cosma_pxgemm", scalapack: true,
		arguments: []string{"small"}, want: "path=engine",
	},
	{
		name: "prefixed", source: "capi/testdata/products.c", library: "cosma", scalapack: true,
		flags: []string{"-DPREFIXED"}, arguments: []string{"small"}, want: "path=engine",
	},
}

// cHeaders are what the programs include.
var cHeaders = []string{"capi/cosma.h", "capi/gocosma.h", "capi/testdata/checker.h"}

func recordCPrograms(t *testing.T, r release) {
	files := slices.Clone(cHeaders)
	for _, p := range cPrograms {
		files = append(files, p.source)
	}
	for _, file := range files {
		write(t, r.path("c", filepath.Base(file)), read(t, filepath.Join(testenv.Root(t), file)))
	}
}

// cPrograms returns those that the release has. The first one has none on gocosma.h.
func (r release) cPrograms(t *testing.T) []cProgram {
	files := r.glob(t, "c/*")
	return slices.DeleteFunc(slices.Clone(cPrograms), func(p cProgram) bool {
		return p.library == "gocosma_c" && !slices.Contains(files, r.path("c/gocosma.h"))
	})
}

// build compiles the release's copy of the program with the release's header,
// as it was compiled then, and links it with today's libraries.
func (p cProgram) build(t *testing.T, r release, l testenv.Launcher) string {
	compiler := "mpicc"
	if filepath.Ext(p.source) == ".f90" {
		compiler = "mpif90"
	}
	program := filepath.Join(t.TempDir(), "program")
	argv := []string{l.Compiler(t, compiler), "-I" + r.path("c"), "-o", program, r.path("c", filepath.Base(p.source))}
	argv = slices.Concat(argv, p.flags, testenv.PkgConfig(t, p.library), []string{"-ldl", "-lm"})
	if p.scalapack {
		argv = append(argv, l.ScaLAPACK(t))
	}
	testenv.Run(t, argv...)
	return program
}

func checkCPrograms(t *testing.T, r release) {
	env := []string{"COSMA_DIM_THRESHOLD=0", "COSMA_LOG=1", "OPENBLAS_NUM_THREADS=1"}
	testenv.EachMPI(t, func(t *testing.T, launcher func(testing.TB) testenv.Launcher) {
		l := launcher(t)
		for _, p := range r.cPrograms(t) {
			t.Run(p.name, func(t *testing.T) {
				argv := append([]string{p.build(t, r, l)}, p.arguments...)
				assert.Contains(t, testenv.Output(t, l.Command(t, 4, env, argv...)), p.want)
			})
		}
	})
	t.Run("header", func(t *testing.T) {
		out, err := compileOnHeader(t, r, filepath.Join(testenv.Install(t), "include"))
		assert.NoError(t, err, out)
	})
}

// compileOnHeader checks that the release's C programs, and its declarations of
// functions, agree with the headers of another directory.
func compileOnHeader(t *testing.T, r release, dir string) (string, error) {
	var lines []string
	for _, header := range r.glob(t, "c/*cosma.h") {
		declarations := cFunction.FindAllString(read(t, header), -1)
		require.NotEmpty(t, declarations, header)
		lines = append(lines, "#include <"+filepath.Base(header)+">")
		lines = append(lines, declarations...)
	}
	redeclared := filepath.Join(t.TempDir(), "redeclared.c")
	write(t, redeclared, strings.Join(lines, "\n"))

	argv := []string{testenv.OpenMPI(t).Compiler(t, "mpicc"), "-fsyntax-only", "-Werror", "-I" + dir, redeclared}
	out, err := testenv.Command(t, nil, append(argv, r.glob(t, "c/*.c")...)...).CombinedOutput()
	return string(out), err
}

var cFunction = regexp.MustCompile(`(?m)^\w[\w *]*\([^;{]*\);`)

func TestABrokenHeaderIsNoticed(t *testing.T) {
	r := firstRelease(t)
	header := read(t, r.path("c/cosma.h"))
	dir := t.TempDir()
	write(t, filepath.Join(dir, "cosma.h"), strings.NewReplacer("const int *ia", "const long *ia", "int ld;", "int stride;").Replace(header))
	out, err := compileOnHeader(t, r, dir)
	assert.Error(t, err)
	assert.Regexp(t, "conflicting types for .*cosma_pzgemm", out)
	assert.Regexp(t, "multiply.c.*error.*ld", out)
}
