package consumer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

const (
	module  = "github.com/gocosma/gocosma"
	version = "v0.0.1"
)

// publish commits the working tree to a new repository, and returns its URL.
func publish(t *testing.T) string {
	testenv.WatchSources(t)
	repository := t.TempDir()
	git := testenv.Program(t, "git")
	env := []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_DIR=" + repository,
		"GIT_WORK_TREE=" + testenv.Root(t),
		"GIT_INDEX_FILE=" + repository + "/index",
	}
	for _, arguments := range []string{"init", "add --all", "-c user.name=test -c user.email=test@localhost commit -m test", "tag " + version} {
		testenv.Output(t, testenv.Command(t, env, append([]string{git}, strings.Fields(arguments)...)...))
	}
	return "file://" + repository
}

// use builds and runs a new module on ours, and installs and runs the miniapp.
func use(t *testing.T, env ...string) {
	dir := t.TempDir()
	run := func(argv ...string) string {
		cmd := testenv.Command(t, append(env, "GOBIN="+dir), argv...)
		cmd.Dir = dir
		return testenv.Output(t, cmd)
	}
	program, err := os.ReadFile("../../../examples/gonum/main.go")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), program, 0o600))
	run("go", "mod", "init", "example.com/consumer")
	run("go", "get", module+"/cosma@"+version)
	assert.Contains(t, run("go", "run", "-mod=mod", "."), "139  154")

	run("go", "install", module+"/miniapp@"+version)
	assert.Regexp(t, `"correct": ?true`, run(filepath.Join(dir, "miniapp"), "-m", "99", "-n", "99", "-k", "99", "--ranks", "3", "--test", "--json"))
}

func TestFromGitAndFromAZip(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the module again")
	}
	// Other modules come from what this machine has downloaded to build ours.
	testenv.Run(t, "go", "list", "-deps", module+"/miniapp", module+"/examples/gonum")
	downloads := "file://" + strings.TrimSpace(testenv.Run(t, "go", "env", "GOMODCACHE")) + "/cache/download"
	cache := t.TempDir()
	proxy := t.TempDir()
	// Without -trimpath, each new module cache would have gonum compiled again.
	// The programs are linked as users get them, even where make test asks for PIE.
	flags := testenv.GoFlags(t, "-modcacherw", "-trimpath", "-ldflags=-buildmode=exe")
	offline := []string{"GOMODCACHE=" + cache, flags, "GOSUMDB=off", "GOWORK=off", "GOTOOLCHAIN=local", "GIT_ALLOW_PROTOCOL=file"}

	t.Run("git", func(t *testing.T) {
		use(t, append(offline, "GOPROXY="+downloads, "GONOPROXY="+module,
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+publish(t)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)...)
	})
	t.Run("zip", func(t *testing.T) {
		// The go command made the zip above. It moves to a proxy, and all else of ours goes.
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(proxy, module)), 0o700))
		require.NoError(t, os.Rename(filepath.Join(cache, "cache/download", module), filepath.Join(proxy, module)))
		require.NoError(t, os.RemoveAll(filepath.Join(cache, module+"@"+version)))
		require.NoError(t, os.RemoveAll(filepath.Join(cache, "cache/vcs")))
		use(t, append(offline, "GOPROXY=file://"+proxy+","+downloads, "GONOPROXY=none")...)
	})
}
