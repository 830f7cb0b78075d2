// Package settings reads the COSMA_* variables.
package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gocosma/gocosma/internal/quote"
)

// Settings holds the value of every variable. A zero size or count leaves the
// choice to the library.
type Settings struct {
	Backend      string // auto, cpu, gpu or gonum
	BLASLib      string
	MPILib       string
	Memory       int64 // bytes per rank
	SharedMemory bool
	Overlap      bool
	ThreeM       bool
	Node         string
	Timeout      time.Duration
	Log          slog.Level
	DimThreshold int // -1 when unset
	GPU          GPU

	// Unknown lists the COSMA_* names in the environment that mean nothing.
	Unknown []string
}

// GPU holds the COSMA_GPU_* variables.
type GPU struct {
	Streams             int
	TileM, TileN, TileK int
	Pinning             bool
	Memory              int64  // bytes of device memory per driving rank
	Staging             int64  // bytes of the pinned buffer for device messages
	Transport           string // auto, ipc, nccl, mpi or staging
	AllRanks            bool   // every rank drives its GPU, even a shared one
}

// Default returns the settings of an empty environment.
func Default() Settings {
	return Settings{
		Backend: "auto", SharedMemory: true, Overlap: true, Log: slog.LevelWarn, DimThreshold: -1,
		GPU: GPU{Pinning: true, Staging: 64 << 20, Transport: "auto"},
	}
}

// variable binds a name to its field.
type variable struct {
	name string
	value
	perRank bool // ranks may differ in it
}

func (s *Settings) variables() []variable {
	return []variable{
		{"COSMA_BACKEND", choice(&s.Backend, Backends...), false},
		{"COSMA_BLAS_LIB", text(&s.BLASLib), true},
		{"COSMA_MPI_LIB", text(&s.MPILib), true},
		{"COSMA_CPU_MAX_MEMORY", megabytes(&s.Memory), false},
		{"COSMA_SHARED_MEMORY", onOff(&s.SharedMemory), false},
		{"COSMA_OVERLAP_COMM_AND_COMP", onOff(&s.Overlap), false},
		{"COSMA_3M", onOff(&s.ThreeM), false},
		{"COSMA_NODE", text(&s.Node), true},
		{"COSMA_TIMEOUT", duration(&s.Timeout), true},
		{"COSMA_LOG", level(&s.Log), true},
		{"COSMA_DIM_THRESHOLD", count(&s.DimThreshold, 0, 1<<31-1), false},
		{"COSMA_GPU_STREAMS", count(&s.GPU.Streams, 1, 64), false},
		{"COSMA_GPU_MAX_TILE_M", count(&s.GPU.TileM, 1, 1<<31-1), false},
		{"COSMA_GPU_MAX_TILE_N", count(&s.GPU.TileN, 1, 1<<31-1), false},
		{"COSMA_GPU_MAX_TILE_K", count(&s.GPU.TileK, 1, 1<<31-1), false},
		{"COSMA_GPU_MEMORY_PINNING", onOff(&s.GPU.Pinning), false},
		{"COSMA_GPU_MAX_MEMORY", megabytes(&s.GPU.Memory), false},
		{"COSMA_GPU_STAGING_MEMORY", megabytes(&s.GPU.Staging), false},
		{"COSMA_GPU_TRANSPORT", choice(&s.GPU.Transport, "auto", "ipc", "nccl", "mpi", "staging"), false},
		{"COSMA_GPU_ALL_RANKS", onOff(&s.GPU.AllRanks), false},
	}
}

// Backends lists the values of Settings.Backend.
var Backends = []string{"auto", "cpu", "gpu", "gonum"}

// notNeeded lists the variables of the C++ COSMA that have no effect here.
var notNeeded = []string{
	"COSMA_ADAPT_STRATEGY", "COSMA_CPU_MEMORY_ALIGNMENT", "COSMA_GPU_UNIFIED_MEMORY",
	"COSMA_MEMORY_POOL_AMORTIZATION", "COSMA_MIN_LOCAL_DIMENSION",
}

// FromEnv reads the process's environment.
func FromEnv() (Settings, error) { return Parse(os.Environ()) }

// Parse reads NAME=value entries. An empty value counts as unset. The error
// names every malformed variable; those keep their defaults.
func Parse(environ []string) (Settings, error) {
	s := Default()
	variables := s.variables()
	var malformed []string
	for _, entry := range environ {
		name, raw, _ := strings.Cut(entry, "=")
		value := strings.Trim(raw, " \t\r\n\"'")
		if !strings.HasPrefix(name, "COSMA_") || value == "" || slices.Contains(notNeeded, name) {
			continue
		}
		i := slices.IndexFunc(variables, func(v variable) bool { return v.name == name })
		if i < 0 {
			s.Unknown = append(s.Unknown, name)
		} else if err := variables[i].set(value); err != nil {
			malformed = append(malformed, fmt.Sprintf("%s=%s: %v", name, quote.Value(raw), err))
		}
	}
	if malformed != nil {
		slices.Sort(malformed)
		return s, errors.New(strings.Join(malformed, "; "))
	}
	return s, nil
}

// Effective returns every setting as NAME=value.
func (s Settings) Effective() []string { return s.list(true) }

// Common returns, as NAME=value, the settings that all ranks must share.
func (s Settings) Common() []string { return s.list(false) }

func (s Settings) list(perRank bool) (entries []string) {
	for _, v := range s.variables() {
		if perRank || !v.perRank {
			entries = append(entries, v.name+"="+v.get())
		}
	}
	return entries
}

// Logger returns the logger of a rank: text on standard error, from s.Log up.
func (s Settings) Logger(rank int) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: s.Log})).With("rank", rank)
}
