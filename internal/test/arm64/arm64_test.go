package arm64

import (
	"debug/elf"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

const compiler = "aarch64-linux-gnu-gcc"

// crossEnv makes the go command build for Arm.
func crossEnv(t *testing.T) []string {
	// Only our own code is under test, so no time goes into optimising the rest.
	flags := testenv.GoFlags(t, "-buildvcs=false",
		"'-gcflags=all=-dwarf=false -N -l'",
		"-gcflags=github.com/gocosma/gocosma/...=-dwarf=false")
	return []string{"GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=1", "CC=" + compiler, "CGO_CFLAGS=-O2", "GOGC=400", flags}
}

// build compiles the product, and puts the miniapp and the C libraries into a directory.
func build(t *testing.T, dir string) {
	env := crossEnv(t)
	cross := func(argv ...string) string {
		cmd := testenv.Command(t, env, argv...)
		cmd.Dir = testenv.Root(t)
		cmd.Stderr = t.Output()
		out, err := cmd.Output()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	// Packages that import testing serve only tests, and no test is built for Arm.
	const unlessForTests = `{{$forTests := false}}{{range .Deps}}{{if eq . "testing"}}{{$forTests = true}}{{end}}{{end}}` +
		`{{if not $forTests}}{{.ImportPath}}{{end}}`
	packages := strings.Fields(cross(testenv.Program(t, "go"), "list", "-f", unlessForTests, "./..."))

	// The libraries need position-independent code. If the commands have it too,
	// each package is compiled once, which halves the time.
	goBuild := []string{"go", "build", "-buildmode=pie", "-ldflags=-s -buildmode=exe"}
	cross(slices.Concat(goBuild, packages)...)
	cross(slices.Concat(goBuild, []string{"-o", dir, "./miniapp"})...)
	cross(testenv.Program(t, "make"), "lib", "CC="+compiler, "BUILD="+dir)
}

// sysroot returns the directory whose lib has the C library for Arm.
func sysroot(t *testing.T) string {
	loader := strings.TrimSpace(testenv.Run(t, compiler, "-print-file-name=ld-linux-aarch64.so.1"))
	if !filepath.IsAbs(loader) {
		testenv.Missing(t, "a C library for Arm")
	}
	loader, err := filepath.EvalSymlinks(loader)
	require.NoError(t, err)
	return filepath.Dir(filepath.Dir(loader))
}

// report is a part of what the miniapp prints with --json.
type report struct {
	RanksUsed int `json:"ranks_used"`
	Backend   string
	Correct   bool
}

func TestArm(t *testing.T) {
	testenv.Program(t, compiler)
	qemu := []string{testenv.Program(t, "qemu-aarch64"), "-L", sysroot(t)}
	testenv.WatchSources(t)
	dir := t.TempDir()
	build(t, dir)

	t.Run("files", func(t *testing.T) {
		for _, name := range []string{"miniapp", "libcosma.so", "libcosma_pxgemm.so", "libgocosma.so"} {
			f, err := elf.Open(filepath.Join(dir, name))
			require.NoError(t, err)
			assert.Equal(t, elf.EM_AARCH64, f.Machine, name)
			require.NoError(t, f.Close())
		}
	})

	// A BLAS in C tries the calling convention, with Arm's unsigned char.
	blas := filepath.Join(dir, "libplain.so")
	testenv.Run(t, compiler, "-shared", "-fPIC", "-o", blas, "testdata/plain_blas.c")

	const blockCyclic = " -p 2,3 --block_a 7,5 --block_b 16 --block_c 9,4"
	for _, c := range []struct{ backend, flags string }{
		{backend: "gonum", flags: "-t double --steps sm2,pk2"},
		{backend: "gonum", flags: "-t zdouble --transpose CT --alpha 1+2i --beta 0.5i" + blockCyclic},
		{backend: "gonum", flags: "-t float --transpose NT --beta 2" + blockCyclic},
		{backend: "gonum", flags: "-t zfloat --alpha 1i"},
		{backend: "cpu", flags: "-t double --transpose TN --alpha -2 --beta 3" + blockCyclic},
	} {
		t.Run(c.backend+" "+c.flags, func(t *testing.T) {
			flags := strings.Fields("-m 131 -n 97 -k 150 --ranks 6 -r 1 --test --json --backend " + c.backend + " " + c.flags)
			argv := slices.Concat(qemu, []string{filepath.Join(dir, "miniapp")}, flags)
			cmd := testenv.Command(t, []string{"COSMA_BLAS_LIB=" + blas}, argv...)
			cmd.Stderr = t.Output()
			out, err := cmd.Output()
			require.NoError(t, err)
			var r report
			require.NoError(t, json.Unmarshal(out, &r), "%s", out)
			assert.True(t, r.Correct)
			assert.Equal(t, c.backend, r.Backend)
			assert.Greater(t, r.RanksUsed, 1)
		})
	}
}
