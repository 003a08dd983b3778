# make          build/bin/hutch and build/lib/libhutch.so; WASM=0 leaves Wasm out and needs no Rust
# make demo     show Hutch at work
# make test     all tests, on the real build and under ASan and UBSan
# make lint     formatters, linters and type checks; `make format` applies the formatters
# make bench    measure against bubblewrap and `wasmtime run`
WASM ?= 1
TOOLS := build/deps/test-tools/bin
CONFIGURE := cmake -S . -G Ninja --log-level=WARNING
C_FILES = $(shell git ls-files --cached --others --exclude-standard '*.c' '*.h')

.PHONY: all native sanitized demo test lint format bench clean
.NOTPARALLEL:

# $(call build,FOLDER,OPTIONS): configures when the options have changed, then builds.
define build
	@test "$$(cat $1/options 2>/dev/null)" = "$2" || \
	    { $(CONFIGURE) -B $1 $2 >/dev/null && echo "$2" >$1/options; }
	@NINJA_STATUS="[$1 %f/%t] " ninja -C $1 $(if $(shell test -t 2 && echo tty),,--quiet)
endef

all:
	@deps/setup native $(if $(filter 0,$(WASM)),,engine)
	$(call build,build/host,-DHUTCH_HOST=ON -DHUTCH_WASM=$(WASM) -DHUTCH_OUTPUT=$(CURDIR)/build)
	$(call build,build/static,-DHUTCH_PROGRAMS=ON -DHUTCH_OUTPUT=$(CURDIR)/build --toolchain $(CURDIR)/deps/musl.cmake)

clean:
	rm -rf build
