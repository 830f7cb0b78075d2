// Package settings reads the COSMA_* variables.
package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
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
	FlopRate     float64 // flop/s per worker
	LinkRate     float64 // bytes/s per node
	Node         string
	Timeout      time.Duration
	Log          slog.Level
	DimThreshold int    // -1 when unset
	Routines     string // as the drop-ins read it; empty for all
	Report       bool
	GPU          GPU

	// Unknown lists the COSMA_* names in the environment that mean nothing.
	Unknown []string
}

// GPU holds the variables that concern only GPUs.
type GPU struct {
	Streams             int
	TileM, TileN, TileK int
	Pinning             bool
	Memory              int64  // bytes of device memory per rank that uses the GPU
	Staging             int64  // bytes of the pinned buffer for device messages
	Transport           string // auto, ipc, nccl, mpi or staging
	AllRanks            bool   // every rank uses its GPU, even a shared one
	Emulation           bool   // COSMA_EMULATION
}

// Default returns the settings of an empty environment.
func Default() Settings {
	return Settings{
		Backend:      "auto",
		SharedMemory: true,
		Overlap:      true,
		Log:          slog.LevelWarn,
		DimThreshold: -1,
		GPU:          GPU{Pinning: true, Staging: 64 << 20, Transport: "auto"},
	}
}

// variable binds a name to its field.
type variable struct {
	name    string
	value   value
	perRank bool // ranks may differ in it
}

func (s *Settings) variables() []variable {
	return []variable{
		{name: "COSMA_BACKEND", value: choice(&s.Backend, Backends...)},
		{name: "COSMA_BLAS_LIB", value: text(&s.BLASLib), perRank: true},
		{name: "COSMA_MPI_LIB", value: text(&s.MPILib), perRank: true},
		{name: "COSMA_CPU_MAX_MEMORY", value: megabytes(&s.Memory)},
		{name: "COSMA_SHARED_MEMORY", value: onOff(&s.SharedMemory)},
		{name: "COSMA_OVERLAP_COMM_AND_COMP", value: onOff(&s.Overlap)},
		{name: "COSMA_3M", value: onOff(&s.ThreeM)},
		{name: "COSMA_EMULATION", value: onOff(&s.GPU.Emulation)},
		{name: "COSMA_FLOP_RATE", value: rate(&s.FlopRate, ParseFlopRate)},
		{name: "COSMA_LINK_RATE", value: rate(&s.LinkRate, ParseLinkRate)},
		{name: "COSMA_NODE", value: text(&s.Node), perRank: true},
		{name: "COSMA_TIMEOUT", value: duration(&s.Timeout), perRank: true},
		{name: "COSMA_LOG", value: level(&s.Log), perRank: true},
		{name: "COSMA_DIM_THRESHOLD", value: count(&s.DimThreshold, 0, math.MaxInt32)},
		{name: "COSMA_ROUTINES", value: list(&s.Routines, routineWords...)},
		{name: "COSMA_REPORT", value: onOff(&s.Report), perRank: true},
		{name: "COSMA_GPU_STREAMS", value: count(&s.GPU.Streams, 1, 64)},
		{name: "COSMA_GPU_MAX_TILE_M", value: count(&s.GPU.TileM, 1, math.MaxInt32)},
		{name: "COSMA_GPU_MAX_TILE_N", value: count(&s.GPU.TileN, 1, math.MaxInt32)},
		{name: "COSMA_GPU_MAX_TILE_K", value: count(&s.GPU.TileK, 1, math.MaxInt32)},
		{name: "COSMA_GPU_MEMORY_PINNING", value: onOff(&s.GPU.Pinning)},
		{name: "COSMA_GPU_MAX_MEMORY", value: megabytes(&s.GPU.Memory)},
		{name: "COSMA_GPU_STAGING_MEMORY", value: megabytes(&s.GPU.Staging)},
		{name: "COSMA_GPU_TRANSPORT", value: choice(&s.GPU.Transport, "auto", "ipc", "nccl", "mpi", "staging")},
		{name: "COSMA_GPU_ALL_RANKS", value: onOff(&s.GPU.AllRanks)},
	}
}

// Backends lists the values of Settings.Backend.
var Backends = []string{"auto", "cpu", "gpu", "gonum"}

// routineWords lists what COSMA_ROUTINES may hold, as capi/front/routines.c does.
var routineWords = []string{
	"all", "none", "gemm", "symm", "hemm", "syrk", "herk", "syr2k", "her2k", "trmm", "trsm",
	"geadd", "tradd", "tran", "tranu", "tranc", "gemr2d",
}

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
			continue
		}
		if err := variables[i].value.set(value); err != nil {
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
func (s Settings) Effective() (entries []string) {
	for _, v := range s.variables() {
		entries = append(entries, v.entry())
	}
	return entries
}

// Common returns, as NAME=value, the settings that all ranks must share.
func (s Settings) Common() (entries []string) {
	for _, v := range s.variables() {
		if !v.perRank {
			entries = append(entries, v.entry())
		}
	}
	return entries
}

// entry returns NAME=value.
func (v variable) entry() string { return v.name + "=" + v.value.get() }

// Logger returns the logger of a rank: text on standard error, from s.Log up.
func (s Settings) Logger(rank int) *slog.Logger {
	handler := slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: s.Log})
	return slog.New(handler).With("rank", rank)
}
