# make          build/bin/hutch and build/lib/libhutch.so; WASM=0 leaves Wasm out and needs no Rust
# make demo     show Hutch at work
# make test     all tests, on the real build and under ASan and UBSan; ONLY=word picks some
# make lint     formatters, linters and type checks; `make format` applies the formatters
# make cross-aarch64, make cross-macos   build for those, into build/aarch64 and build/macos
# make bench    measure against the peers
# make install  into PREFIX, or DESTDIR/PREFIX; `make dist` makes all packages in build/dist
SHELL := bash -o pipefail
WASM ?= 1
PREFIX ?= /usr/local
TOOLS := build/deps/test-tools/bin
PYTEST = $(TOOLS)/pytest --quiet --numprocesses 3 $(if $(ONLY),-k "$(ONLY)")

.PHONY: all native wasm python sanitized demo test wasi-testsuite cpython-test humaneval old-kernel-test stage-proof lint format bench clean
.PHONY: coverage cross-aarch64 aarch64-test cross-macos cross-check macos-on-linux
.PHONY: install tarball deb wheel dist package-proof ray-test
.PHONY: fuzz guard-removal fault-proof limits-proof race-test load-test
.NOTPARALLEL:

# $(call build,FOLDER,OPTIONS,TARGETS): configures when the options have changed, then builds.
define build
	@test "$$(cat $1/options 2>/dev/null)" = "$2" || \
	    { cmake -G Ninja --log-level=WARNING -B $1 $2 >/dev/null && echo "$2" >$1/options; }
	@cd $1 && ninja --quiet $3 2>&1 | sed -E '/^(ninja: no work|-- )/d'
endef
HOST := -S . -DHUTCH_HOST=ON -DHUTCH_OUTPUT=$(CURDIR)/build

all: native $(if $(filter 0,$(WASM)),,wasm)

native:
	@deps/setup native
	$(call build,build/host,$(HOST))
	$(call build,build/static,-S . -DHUTCH_PROGRAMS=ON -DHUTCH_OUTPUT=$(CURDIR)/build --toolchain $(CURDIR)/deps/musl.cmake)

wasm: native
	@deps/setup engine $(if $(wildcard deps/javascript),javascript)
	$(call build,build/host,$(HOST),workers)
	$(call build,build/guests,-S guests --toolchain $(CURDIR)/deps/wasi.cmake)
	@build/bin/hutch tool --precompile || echo "The built-in tools will be compiled on first use instead."

python: native
	@deps/setup python
	$(call build,build/host,$(HOST),python)

sanitized: wasm python
	@deps/setup test
	$(call build,build/sanitized,-S . -DHUTCH_HOST=ON -DHUTCH_PROGRAMS=ON -DHUTCH_SANITIZE=ON,all workers python test-programs)

demo: native
	@examples/demo/run native
	@$(MAKE) --no-print-directory wasm
	@examples/demo/run wasm

test: sanitized macos-on-linux
	$(call build,build/host,$(HOST),test-programs)
	$(PYTEST)

wasi-testsuite: wasm
	python3 tests/wasi_testsuite.py $(SUITE)

cpython-test: native
	python3 tests/compare_cpython.py $(PYTHON) $(MODULES)

guard-removal: wasm
	@deps/setup test
	$(call build,build/host,$(HOST),snippets)
	$(TOOLS)/python tests/guard_removal/remove.py $(if $(MATCH),--match) $(if $(ONLY),"$(ONLY)")

humaneval: native
	python3 tests/humaneval.py $(SUITE)

old-kernel-test: sanitized
	@deps/setup old-kernel
	$(call build,build/host,$(HOST),test-programs)
	HUTCH_TEST_HOSTS="user docker only_bwrap" tests/old_kernel/run -m behaviour --numprocesses 2 $(if $(ONLY),-k "$(ONLY)")

coverage: sanitized macos-on-linux
	@deps/setup coverage
	$(call build,build/host,$(HOST),test-programs)
	tests/coverage/run --numprocesses 3

stage-proof: sanitized
	$(call build,build/host,$(HOST),test-programs)
	HUTCH_TEST_SEEDS=30 HUTCH_TEST_KILLS=200 $(PYTEST) tests/test_stage_recovery.py

limits-proof: sanitized
	HUTCH_TEST_COSTLY=1 $(PYTEST) tests/test_stated_limits.py

fault-proof: sanitized
	$(call build,build/host,$(HOST),test-programs)
	@ninja --quiet -C build/sanitized failing-programs
	HUTCH_TEST_ALL_FAULTS=1 HUTCH_TEST_PATIENCE=3000 $(PYTEST) -rP tests/faults

THREADED := $(addprefix tests/test_,c_programs.py python.py batch.py live.py) tests/mcp

# The programs in the jail serve on one thread, and come from the plain build.
race-test: sanitized
	$(call build,build/host,$(HOST),test-programs)
	$(call build,build/races,-S . -DHUTCH_HOST=ON -DHUTCH_PROGRAMS=ON -DHUTCH_RACES=ON,hutch hutch-http python test-programs)
	@cp $(addprefix build/bin/hutch-,init wasm component gate) build/races/bin
	HUTCH_TEST_RACES=1 HUTCH_TEST_HOSTS=sanitized $(PYTEST) $(THREADED)

load-test: wasm
	@deps/setup test
	$(call build,build/host,$(HOST),test-programs)
	HUTCH_TEST_HOSTS=$${HUTCH_TEST_HOSTS:-user} HUTCH_TEST_PATIENCE=3000 $(PYTEST) --numprocesses 0 -s tests/load.py

FUZZ_SECONDS ?= 600
LIBFUZZER := -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link

fuzz: wasm
	@deps/setup fuzz
	$(call build,build/fuzz,-S . -DHUTCH_HOST=ON -DHUTCH_PROGRAMS=ON -DHUTCH_SANITIZE=ON $(LIBFUZZER),fuzz-targets)
	python3 tests/fuzz/run.py build/fuzz/tools build/fuzz/grown $(FUZZ_SECONDS) $(ONLY)

AARCH64 := -S . -DHUTCH_OUTPUT=$(CURDIR)/build/aarch64 --toolchain $(CURDIR)/deps/cross/aarch64

cross-aarch64: all
	@deps/setup aarch64 $(if $(filter 0,$(WASM)),,aarch64-engine)
	$(call build,build/aarch64/host,$(AARCH64)-gnu.cmake -DHUTCH_HOST=ON,all $(if $(filter 0,$(WASM)),,workers))
	$(call build,build/aarch64/static,$(AARCH64)-musl.cmake -DHUTCH_PROGRAMS=ON)
	@tar -C build -c --exclude '*.cwasm' share | tar -C build/aarch64 -x

aarch64-test: cross-aarch64
	@deps/setup aarch64-test
	tests/aarch64/run

MACOS := -S . -DHUTCH_HOST=ON -DHUTCH_PROGRAMS=ON -DHUTCH_MACOS=ON
FOR_MACOS := $(MACOS) --toolchain $(CURDIR)/deps/cross/macos.cmake
QUICKLY := -DHUTCH_OPTIMIZE=-O0

cross-macos: all
	@deps/setup $(if $(filter 0,$(WASM)),,macos-engine)
	$(call build,build/macos,$(FOR_MACOS),all $(if $(filter 0,$(WASM)),,workers))
	@tar -C build -c --exclude '*.cwasm' share | tar -C build/macos -x

macos-on-linux: wasm
	$(call build,build/macos-on-linux,$(MACOS) $(QUICKLY),all workers)

cross-check: macos-on-linux
	.ci/cross-check

ray-test: python
	@deps/setup ray
	PYTHONPATH=$(CURDIR)/build/python timeout --signal KILL 300 unshare --map-root-user --net --pid --mount-proc --kill-child \
	    sh -ec 'PATH=$$PATH:/usr/sbin; ip link set lo up; build/deps/ray/bin/python tests/ray_cluster.py'

lint: sanitized cross-check
	@deps/setup lint-rust
	.ci/lint

format:
	@deps/setup test
	.ci/lint --fix

bench: wasm python
	@deps/setup bench wasmtime-cli
	python3 bench/compare.py
	python3 bench/mcp.py
	python3 bench/network.py
	python3 bench/exec.py
	python3 bench/batch.py
	python3 bench/stage.py
	python3 bench/growth.py
	PYTHONPATH=build/python python3 bench/interfaces.py
	PYTHONPATH=build/python build/deps/python-peers/bin/python bench/python.py
	PYTHONPATH=build/python build/deps/python-peers/bin/python bench/enforcers.py

# Under sudo it builds nothing, which would leave root's files in the checkout.
install: $(if $(SUDO_USER),,all)
	packaging/install "$(DESTDIR)$(PREFIX)"
	@[ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || ldconfig

tarball: all
	@packaging/pack tarball

deb: all
	@deps/setup deb
	@packaging/pack deb

wheel:
	@deps/setup wheel
	build/deps/wheel-tools/bin/hatchling build --directory build/dist

dist: tarball deb wheel

package-proof: dist
	@deps/setup package-proof
	tests/packages/prove

clean:
	rm -rf build
