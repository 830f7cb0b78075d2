package testenv_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// The test runs itself as the child of a shell that is process 1.
func TestMissingTellsTheParentAndNoStranger(t *testing.T) {
	if os.Getenv("BESIDE_STRANGER") != "" {
		testenv.Missing(t, "a unicorn")
	}
	env := []string{"BESIDE_STRANGER=1", "CI=false"}
	out := testenv.BesideStranger(t, env, "sh", "-c", `"$@"; exit $?`, "sh", os.Args[0], "-test.run", t.Name())
	assert.Contains(t, out, "the tests that need a unicorn")
}
