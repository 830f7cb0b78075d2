package main

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// The test runs itself as a job that gets a signal while it writes.
func TestASignalCancelsTheWritingBeforeItEndsTheJob(t *testing.T) {
	if os.Getenv("IS_WRITER") != "" {
		ctx, cancel := context.WithCancel(t.Context())
		j := &job{cancel: cancel}
		t.Fatal(j.exitOnSignalAfter(func() error {
			require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
			<-ctx.Done()
			fmt.Println("cleaned up")
			return ctx.Err()
		}))
	}
	cmd := testenv.Command(t, []string{"IS_WRITER=1", "MINIAPP_TEST_CHILD="}, os.Args[0], "-test.run", t.Name())
	output, _ := cmd.Output()
	assert.Equal(t, "cleaned up\n", string(output))
	assert.Equal(t, 128+int(syscall.SIGTERM), cmd.ProcessState.ExitCode())
}
