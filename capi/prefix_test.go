package capi

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// A tree is the content of some files, by their paths within a prefix.
type tree map[string]string

func (files tree) names() []string { return slices.Sorted(maps.Keys(files)) }

// prefixWith returns a new prefix that holds the files.
func prefixWith(t *testing.T, files tree) string {
	prefix := t.TempDir()
	for name, content := range files {
		path := filepath.Join(prefix, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return prefix
}

func contentOf(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func treeOf(t *testing.T, prefix string) tree {
	files := tree{}
	err := fs.WalkDir(os.DirFS(prefix), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = contentOf(t, filepath.Join(prefix, name))
		}
		return err
	})
	require.NoError(t, err)
	return files
}

// tryInstall runs "make install" on the libraries that the other tests use, without building them again.
func tryInstall(t *testing.T, prefix string, variables ...string) (string, error) {
	testenv.OpenMPI(t) // for a machine on which the libraries build
	testenv.Install(t)
	argv := []string{"make", "-C", testenv.Root(t), "--old-file=lib", "install", "PREFIX=" + prefix, "BUILD=" + testenv.Dir(t, "build")}
	out, err := testenv.Command(t, nil, append(argv, variables...)...).CombinedOutput()
	return string(out), err
}

func installInto(t *testing.T, prefix string, variables ...string) string {
	out, err := tryInstall(t, prefix, variables...)
	require.NoError(t, err, out)
	return out
}

const (
	withCOSMAPackage = "COSMA_PACKAGE=yes"
	cosmaPackage     = "lib/cmake/cosma/cosmaConfig.cmake"
	// A stranger's file may well name us, in a path.
	strangersText = "Name: cosma\nprefix=/opt/gocosma\ncosma_pdgemm\n"
)

var (
	filesOfOwnName = []string{
		"lib/libgocosma.so", "lib/libgocosma_pblas.so", "lib/pkgconfig/gocosma_pblas.pc",
		"lib/libgocosma_c.so", "lib/pkgconfig/gocosma_c.pc", "include/gocosma.h",
		"lib/cmake/gocosma/gocosmaConfig.cmake", "lib/cmake/gocosma/gocosmaConfigVersion.cmake",
	}
	filesOfCInterface = []string{"lib/libcosma.so", "lib/pkgconfig/cosma.pc", "include/cosma.h"}
	filesOfPxgemm     = []string{"lib/libcosma_pxgemm.so", "lib/pkgconfig/cosma_pxgemm.pc"}
)

func strangers(names ...string) tree {
	files := tree{}
	for _, name := range names {
		files[name] = strangersText
	}
	return files
}

func TestInstallLeavesAnotherProjectsFiles(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ theirs, added []string }{
		"none":           {added: slices.Concat(filesOfCInterface, filesOfPxgemm)},
		"shared":         {theirs: []string{"lib/libcosma.so", "lib/libcosma_pxgemm.so", "lib/pkgconfig/cosma.pc"}},
		"static":         {theirs: []string{"lib/libcosma.a", "lib/libcosma_pxgemm.a"}},
		"in lib64":       {theirs: []string{"lib64/libcosma.so"}, added: filesOfPxgemm},
		"in a multiarch": {theirs: []string{"lib/x86_64-linux-gnu/libcosma.so"}, added: filesOfPxgemm},
		"a header":       {theirs: []string{"include/cosma.h"}, added: filesOfPxgemm},
		"a pc file":      {theirs: []string{"lib/pkgconfig/cosma_pxgemm.pc"}, added: filesOfCInterface},
	} {
		t.Run(name, func(t *testing.T) {
			prefix := prefixWith(t, strangers(append(c.theirs, cosmaPackage)...))
			out := installInto(t, prefix)
			files := treeOf(t, prefix)
			assert.ElementsMatch(t, slices.Concat(filesOfOwnName, c.added, c.theirs, []string{cosmaPackage}), files.names())
			assert.Equal(t, strangersText, files[cosmaPackage])
			assert.Equal(t, c.theirs != nil, strings.Contains(out, "Left alone"), out)
			for _, file := range c.theirs {
				assert.True(t, files[file] == strangersText, "%s was replaced", file)
				assert.Contains(t, out, filepath.Join(prefix, file)+"\n")
			}
		})
	}
}

func TestInstallLeavesALinkToNowhere(t *testing.T) {
	t.Parallel()
	prefix := prefixWith(t, strangers("lib/libcosta.so"))
	link := filepath.Join(prefix, "lib/libcosma.so")
	require.NoError(t, os.Symlink("libcosma.so.2", link))
	assert.Contains(t, installInto(t, prefix), link)
	assert.ElementsMatch(t, slices.Concat(filesOfOwnName, filesOfPxgemm, []string{"lib/libcosta.so"}), treeOf(t, prefix).names())
}

func TestInstallChangesNothingIfItCannotDoAsAsked(t *testing.T) {
	t.Parallel()
	for _, file := range []string{cosmaPackage, "lib64/cmake/cosma/cosma-config.cmake", "lib/libgocosma.so"} {
		prefix := prefixWith(t, strangers(file))
		out, err := tryInstall(t, prefix, withCOSMAPackage)
		assert.Error(t, err, file)
		assert.Contains(t, out, "another project:\n  "+filepath.Join(prefix, file))
		assert.True(t, maps.Equal(strangers(file), treeOf(t, prefix)), file)
	}
	out, err := tryInstall(t, t.TempDir(), "COSMA_PACKAGE=1")
	assert.Error(t, err)
	assert.Contains(t, out, "COSMA_PACKAGE must be yes or no")
}

// firstRelease has the text files of release cec17ad, and in place of each
// library the name of a function that both of them held.
func firstRelease(t *testing.T) tree {
	const library = "\x7fELF\x00cosma_internal_join\x00"
	return tree{
		"lib/libcosma.so":               library,
		"lib/libcosma_pxgemm.so":        library,
		"include/cosma.h":               contentOf(t, "../internal/test/compat/testdata/cec17ad/c/cosma.h"),
		"lib/pkgconfig/cosma.pc":        contentOf(t, "testdata/cec17ad/cosma.pc"),
		"lib/pkgconfig/cosma_pxgemm.pc": contentOf(t, "testdata/cec17ad/cosma_pxgemm.pc"),
	}
}

func TestInstallUpgradesOurOwnFiles(t *testing.T) {
	t.Parallel()
	// upgrade installs over some files, in a staging directory so that the prefix is always the same.
	upgrade := func(old tree, variables ...string) tree {
		stage := prefixWith(t, old)
		installInto(t, "/", append(variables, "DESTDIR="+stage)...)
		return treeOf(t, stage)
	}
	fresh := upgrade(nil, withCOSMAPackage)
	require.Contains(t, fresh.names(), cosmaPackage)
	assert.True(t, maps.Equal(fresh, upgrade(firstRelease(t), withCOSMAPackage)), "the first release")

	aged := tree{}
	for name, content := range fresh {
		aged[name] = content + "aged"
	}
	assert.True(t, maps.Equal(fresh, upgrade(aged)), "this release")

	mixed := firstRelease(t)
	mixed["lib/pkgconfig/cosma.pc"] = strangersText
	upgraded := upgrade(mixed)
	assert.Equal(t, strangersText, upgraded["lib/pkgconfig/cosma.pc"])
	assert.True(t, fresh["lib/libcosma.so"] == upgraded["lib/libcosma.so"], "our library beside a stranger's file")
}

func TestOurOwnNamesWorkBesideAnotherProject(t *testing.T) {
	s := openMPISite(t)
	prefix := prefixWith(t, strangers("lib/libcosma.so", "lib/libcosma_pxgemm.so", "lib/pkgconfig/cosma.pc"))
	installInto(t, prefix)
	path := []string{"PKG_CONFIG_PATH=" + filepath.Join(prefix, "lib/pkgconfig")}
	flags := testenv.Output(t, testenv.Command(t, path, "pkg-config", "--libs", "gocosma_pblas"))
	program := s.compile(t, "../examples/fortran/multiply.f90", strings.Fields(flags), s.scalapack(t))
	out := s.run(t, job{ranks: 2, env: "COSMA_DIM_THRESHOLD=0 COSMA_LOG=1"}, program)
	assert.Contains(t, out, " 0 wrong elements")
	requireEngine(t, out, 1)

	flags = testenv.Output(t, testenv.Command(t, path, "pkg-config", "--cflags", "--libs", "gocosma_c"))
	program = s.compile(t, "../examples/c/block_cyclic.c", strings.Fields(flags))
	assert.Contains(t, s.run(t, job{ranks: 2}, program), " 0 wrong elements")
}
