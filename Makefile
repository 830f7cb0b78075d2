# make test     install the Debian packages that are missing, then run every check
# make test-gpu run the GPU tests, on a machine that has one
# make lib      build libcosma.so and libcosma_pxgemm.so into build/
# make install  install them, cosma.h and the pkg-config files under PREFIX
# make build/pxgemm-speed  build the benchmark of the drop-in, with MPICC and SCALAPACK

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -Wall -Wextra
MPICC ?= mpicc
SCALAPACK ?= -lscalapack-openmpi
VERSION = 0.1.0

PACKAGES = openmpi-bin libopenmpi-dev mpich libmpich-dev libopenblas-dev \
	libscalapack-openmpi-dev libscalapack-mpich-dev scalapack-mpi-test gfortran pkg-config \
	slurmctld slurmd slurm-client munge python3-numpy git

# These tests run ranks and streams as goroutines, which the race detector can watch.
RACE = $(shell go list ./cosma ./internal/wire ./internal/gpu)
# These run many small MPI jobs, whose waiting ranks starve beside other work.
ALONE = $(shell go list ./capi)
# lint has run vet.
GOTEST = go test -vet=off

.PHONY: test test-gpu packages lint lib install clean FORCE

test: packages
	$(MAKE) lint
	CGO_ENABLED=0 go build ./...
	$(GOTEST) $(filter-out $(RACE) $(ALONE),$(shell go list ./...))
	$(GOTEST) $(ALONE)
	$(GOTEST) -race $(RACE)

test-gpu:
	GOCOSMA_TEST_GPU=1 go test ./internal/gpu/... ./cosma ./miniapp -run GPU

packages:
	@.ci/install-packages $(PACKAGES)

lint:
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "gofmt would change:" $$files; exit 1; }
	go vet ./...
	go run honnef.co/go/tools/cmd/staticcheck@v0.7.0 ./...

lib: $(BUILD)/libcosma.so $(BUILD)/libcosma_pxgemm.so

# Go knows what is out of date.
$(BUILD)/libcosma.so: FORCE
	CGO_ENABLED=1 go build -buildmode=c-shared -o $@ \
		-ldflags='-extldflags "-Wl,-soname,libcosma.so,--version-script=$(CURDIR)/capi/exports.map"' ./capi
	@rm -f $(BUILD)/libcosma.h

# Binding is lazy, because a preloaded library also enters programs that have no BLACS.
$(BUILD)/libcosma_pxgemm.so: capi/shim/shim.c capi/pgemm.c capi/check.c capi/pgemm.h
	@mkdir -p $(BUILD)
	$(CC) $(CFLAGS) -DCOSMA_SHIM -shared -fPIC -fplt -Wl,-z,lazy,-soname,libcosma_pxgemm.so \
		-o $@ $(filter %.c,$^) -ldl -lm -pthread

$(BUILD)/pxgemm-speed: capi/speed/speed.c lib
	$(MPICC) $(CFLAGS) -DCOSMA_SHIM -rdynamic -o $@ $< -L$(BUILD) -Wl,-rpath,'$$ORIGIN',--no-as-needed -lcosma_pxgemm $(SCALAPACK) -ldl -lm

# pkg-config needs an absolute path, and not every shell expands the ~ in PREFIX=~/dir.
ROOT = $(abspath $(PREFIX:~/%=$(HOME)/%))

install: lib
	install -d $(DESTDIR)$(ROOT)/include $(DESTDIR)$(ROOT)/lib/pkgconfig
	install $(BUILD)/libcosma.so $(BUILD)/libcosma_pxgemm.so $(DESTDIR)$(ROOT)/lib
	install -m 644 capi/cosma.h $(DESTDIR)$(ROOT)/include
	for name in cosma cosma_pxgemm; do \
		sed 's|@PREFIX@|$(ROOT)|; s|@VERSION@|$(VERSION)|' capi/$$name.pc.in >$(DESTDIR)$(ROOT)/lib/pkgconfig/$$name.pc; \
	done

clean:
	rm -rf $(BUILD)
