# make test     install the Debian packages that are missing, then run every check
# make test-race  run the tests under the race detector with all of their seeds
# make test-gpu run the GPU tests, on a machine that has one
# make gpu-kit  gather the GPU tests of the C libraries in build/gpu-kit, for a machine without Go or ScaLAPACK
# make test-vendors  run on Intel MPI, MVAPICH and MKL, which micromamba installs under build/
# make test-cosma  preload the drop-in into a program on the C++ COSMA, which is installed likewise
# make test-cp2k  compare Debian's CP2K with and without the drop-in, on WATERS molecules and RANKS ranks
# make simulate replay five large products on a simulated GPU cluster, into build/simulated.*
# make lib      build the two C interfaces, the two drop-ins and their engine into build/
# make install  install them, their headers and the pkg-config and CMake files under PREFIX;
#               with COSMA_PACKAGE=yes, also a CMake package for find_package(cosma)
# make ptx      compile the GPU kernels again, with an nvcc that micromamba installs under build/
# make build/pxgemm-speed build/pblas-speed  build the benchmarks of the drop-ins, with MPICC and SCALAPACK
# make speed    run all of pblas-speed, under MPIRUN

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -Wall -Wextra
MPICC ?= mpicc
SCALAPACK ?= -lscalapack-openmpi
MPIRUN ?= mpirun
VERSION = 0.1.0

PACKAGES = openmpi-bin libopenmpi-dev mpich libmpich-dev libopenblas-dev \
	libscalapack-openmpi-dev libscalapack-mpich-dev scalapack-mpi-test gfortran pkg-config cmake \
	slurmctld slurmd slurm-client munge python3-numpy python3-mpi4py flake8 mypy git libsimgrid-dev \
	libopenblas0-openmp libblas3 liblapack3 qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross

# These tests run ranks and streams as goroutines, which the race detector can watch.
RACE = $(shell go list ./cosma ./comm ./blas ./gpu ./internal/wire ./internal/backend/pipeline ./internal/parallel)
# These run many small MPI jobs, whose waiting ranks starve beside other work.
ALONE = $(shell go list ./capi)
# These take longest and often wait, so the others run beside them.
FIRST = $(shell go list ./miniapp)
# lint has run vet.
GOTEST = go test -vet=off
RACETEST = $(GOTEST) -race -buildmode=default $(RACE)

# Go compiles every package again for each set of flags. With these, lint, the
# tests and what the tests build all share one compilation:
#   -buildmode=pie  the same for commands as for the C libraries
#   -trimpath       the same from any directory, such as a consumer's module cache
#   -tags=netgo     the same with and without cgo
# Debugging information only takes time.
SHARED = -buildmode=pie -ldflags=-w -trimpath -tags=netgo -gcflags=all=-dwarf=false
test test-race lint tools: export GOFLAGS := $(shell go env GOFLAGS) $(SHARED)
# Compilers and linters finish sooner if they collect less garbage.
lint tools: export GOGC = 400

.PHONY: ptx test test-race test-gpu test-vendors test-cosma test-cp2k simulate speed packages tools lint lib install clean FORCE

test:
	$(MAKE) -j2 packages tools
	$(MAKE) lint
	CGO_ENABLED=0 go build ./...
	$(GOTEST) $(FIRST) $(filter-out $(FIRST) $(RACE) $(ALONE),$(shell go list ./...))
	$(GOTEST) $(ALONE)
	$(RACETEST) -short

test-race: packages
	$(RACETEST)

test-gpu:
	GOCOSMA_TEST_GPU=1 go test ./internal/device/... ./internal/backend/pipeline ./internal/ozaki ./gpu ./examples/gpu ./cosma ./miniapp ./bench ./capi -run GPU

# In that directory, with its lib on LD_LIBRARY_PATH, run:
#   GOCOSMA_TEST_GPU=1 GOCOSMA_TEST_KIT=$PWD ./capi.test -test.run '(GPUPasses|GPUArrays)/real'
KIT = $(BUILD)/gpu-kit
NETLIB = $(wildcard /usr/lib/*/scalapack/openmpi-tests/PBLAS)

gpu-kit: lib
	mkdir -p $(KIT)/PBLAS $(KIT)/lib
	go test -c -ldflags=-w -o $(KIT)/capi.test ./capi
	cp -r capi/testdata capi/*.h $(LIBRARIES) $(KIT)
	cp $(NETLIB)/?pb3tst $(NETLIB)/P?BLAS3TST.dat $(KIT)/PBLAS
	cp $$(ldd $(NETLIB)/dpb3tst | awk '/scalapack|gfortran|quadmath/ { print $$3 }') $(KIT)/lib

VENDORS ?= $(BUILD)/vendors

test-vendors: packages $(VENDORS)/intel $(VENDORS)/mvapich
	GOCOSMA_TEST_VENDORS=$(abspath $(VENDORS)) $(GOTEST) -count=1 -p 1 -tags vendors ./miniapp ./capi -run Vendor

$(VENDORS)/intel:
	micromamba create -y -q -p $(abspath $@) -c conda-forge impi_rt mkl

$(VENDORS)/mvapich:
	micromamba create -y -q -p $(abspath $@) -c conda-forge mvapich

test-cosma: packages $(VENDORS)/cosma
	GOCOSMA_TEST_VENDORS=$(abspath $(VENDORS)) $(GOTEST) -count=1 -tags vendors ./capi -run CppCOSMA

$(VENDORS)/cosma:
	micromamba create -y -q -p $(abspath $@) -c conda-forge 'cosma-scalapack=*=mpi_mpich_*'

WATERS ?= 32
RANKS ?= 2

test-cp2k: lib
	@test -n "$(CP2K)" || .ci/install-packages cp2k cp2k-data openmpi-bin
	OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
		capi/cp2k/compare $(BUILD)/libgocosma_pblas.so $(WATERS) $(BUILD)/cp2k $(MPIRUN) -n $(RANKS)

simulate:
	mkdir -p $(BUILD)
	go run ./bench --simulate --timeout 1h --json $(BUILD)/simulated.json --csv $(BUILD)/simulated.csv --plot $(BUILD)/simulated.svg

# The PTX is committed, so only a change to a kernel needs this. CUDA 13 cannot compile for sm_60.
CUDA ?= $(BUILD)/cuda
KERNELS = $(basename $(wildcard internal/device/cuda/kernels/*.cu))

# A driver refuses PTX whose version is newer than its own. So the files claim an old
# one, and ptxas checks that they keep to it.
ptx: | $(CUDA)
	set -e; for kernel in $(KERNELS); do \
		$(CUDA)/bin/nvcc -ptx -arch=compute_60 -fmad=false -Wno-deprecated-gpu-targets -o $$kernel.ptx $$kernel.cu; \
		sed -i 's/^\.version .*/.version 6.0/' $$kernel.ptx; \
		$(CUDA)/bin/ptxas -arch=sm_90 -o /dev/null $$kernel.ptx; \
	done

$(BUILD)/cuda:
	micromamba create -y -q -p $(abspath $@) -c conda-forge cuda-nvcc-impl cuda-version=12.9

packages:
	@.ci/install-packages $(PACKAGES)

# These need none of the packages, so they are built while those are installed.
tools:
	go tool -C .ci/tools -n staticcheck >/dev/null
	go tool -C .ci/tools -n apidiff >/dev/null

lint:
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "gofmt would change:" $$files; exit 1; }
	go vet -tags netgo,vendors ./...
	"$$(go tool -C .ci/tools -n staticcheck)" -tags netgo,vendors ./...
	flake8
	mypy --cache-dir $(BUILD)/mypy

LIBRARIES = $(BUILD)/libgocosma_c.so $(BUILD)/libcosma.so $(BUILD)/libcosma_pxgemm.so $(BUILD)/libgocosma_pblas.so $(BUILD)/libgocosma.so

lib: $(LIBRARIES)

# Go knows what is out of date, except for headers in another directory, whose
# checksum therefore goes into a flag that only this package gets, and ignores.
# The engine gets no signals, so its goroutines are not preempted by them.
$(BUILD)/libgocosma.so: FORCE
	CGO_ENABLED=1 go build -buildmode=c-shared -o $@ \
		-gcflags="-D=headers-$$(cat $(HEADERS) | cksum | tr -d ' ')" \
		-ldflags='-X runtime.godebugDefault=asyncpreemptoff=1 -extldflags "-Wl,-soname,libgocosma.so,--version-script=$(CURDIR)/capi/engine/exports.map"' ./capi/engine
	@rm -f $(BUILD)/libgocosma.h

HEADERS = $(wildcard capi/*.h capi/front/*.h)
FRONT = $(addprefix capi/front/,routines.c call.c check.c log.c load.c) $(HEADERS)
SHIM = $(addprefix capi/front/,shim.c choice.c rule.c report.c grids.c mpi_calls.c) $(FRONT)
# Binding is lazy, because a preloaded library also enters programs that have no BLACS.
# A library is never unloaded, because MPI may call it when a grid is freed.
LINK_FRONT = $(CC) $(CFLAGS) -shared -fPIC -fplt -Wl,-z,lazy,-z,nodelete,-soname,$(@F) -o $@ $(filter %.c,$^) -ldl -lm -pthread

$(BUILD)/libgocosma_c.so: $(addprefix capi/front/,api.c absence.c load.c) $(HEADERS) Makefile | $(BUILD)/libgocosma.so
	$(LINK_FRONT) -DGOCOSMA_VERSION='"$(VERSION)"'

$(BUILD)/libcosma.so: capi/front/exports.c $(FRONT) | $(BUILD)/libgocosma.so
	$(LINK_FRONT)

$(BUILD)/libcosma_pxgemm.so: capi/front/pxgemm.c $(SHIM) | $(BUILD)/libgocosma.so
	$(LINK_FRONT) -DCOSMA_SHIM

$(BUILD)/libgocosma_pblas.so: capi/front/pblas.c $(SHIM) | $(BUILD)/libgocosma.so
	$(LINK_FRONT) -DCOSMA_SHIM

# A benchmark defines its drop-in's symbols too, to switch between that and ScaLAPACK.
SPEED = capi/speed/sides.c capi/front/routines.c lib
LINK_SPEED = $(MPICC) $(CFLAGS) -DCOSMA_SHIM -rdynamic -o $@ $(filter %.c,$^) -L$(BUILD) -Wl,-rpath,'$$ORIGIN',--no-as-needed

$(BUILD)/pxgemm-speed: capi/speed/pxgemm.c capi/front/pxgemm.c $(SPEED)
	$(LINK_SPEED) -lcosma_pxgemm $(SCALAPACK) -ldl -lm

$(BUILD)/pblas-speed: capi/speed/pblas.c capi/speed/problem.c capi/front/pblas.c $(SPEED)
	$(LINK_SPEED) -lgocosma_pblas $(SCALAPACK) -ldl -lm

speed: $(BUILD)/pblas-speed
	capi/speed/all $< $(MPIRUN)

# pkg-config needs an absolute path, and not every shell expands the ~ in PREFIX=~/dir.
ROOT = $(abspath $(PREFIX:~/%=$(HOME)/%))

COSMA_PACKAGE ?= no

install: lib
	@BUILD='$(BUILD)' DESTDIR='$(DESTDIR)' ROOT='$(ROOT)' VERSION='$(VERSION)' COSMA_PACKAGE='$(COSMA_PACKAGE)' bash capi/install

clean:
	rm -rf $(BUILD)
