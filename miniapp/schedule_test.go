package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

func TestTheWorkedExampleIsWhatThePlannerDoes(t *testing.T) {
	page, err := os.ReadFile("../docs/architecture.md")
	require.NoError(t, err)
	command := regexp.MustCompile("`miniapp (.* --schedule 1)`").FindSubmatch(page)
	require.NotNil(t, command)
	_, schedule, found := strings.Cut(alone(t, string(command[1])).text(), "\n\n")
	require.True(t, found)
	assert.Contains(t, string(page), "```text\n"+schedule+"```")
}

func TestAScheduleOnPaperIsThatOfRealRanks(t *testing.T) {
	const flags = "-m 60 -n 50 -k 40 -s pm2,pk2,sk2,sn2 --backend gonum --plan --schedule 3 --json"
	onPaper := alone(t, flags+" --ranks 4").report().Schedule
	assert.Greater(t, len(onPaper), 20)
	cmd := testenv.OpenMPI(t).Command(t, 4, []string{"COSMA_SHARED_MEMORY=OFF"}, argv(t, flags)...)
	assert.Equal(t, onPaper, finish(t, cmd).report().Schedule)
}

func TestBadSchedulesAreNamed(t *testing.T) {
	alone(t, "--schedule 0").fails("--schedule needs --plan")
	alone(t, "--plan --schedule -1").fails("--schedule")
	alone(t, "--plan --schedule 1").fails("no such rank among 1")
	alone(t, "--plan --ranks 4 --schedule 4").fails("no such rank among 4")
	alone(t, "-m 1e6 -n 1e6 -k 1e6 --plan --ranks 16e6 --schedule 0").fails("too large to list")
	assert.NotContains(t, alone(t, "--plan --ranks 4 --json").text(), "schedule")
	assert.Contains(t, alone(t, "-k 0 --plan --ranks 4 --schedule 0").text(), "scale")
}
