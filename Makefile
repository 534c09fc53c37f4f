# docs/development.md describes the targets.

PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)

# SQLite and NVML need cgo. go-nvml binds functions that NVIDIA's header calls deprecated.
export CGO_ENABLED := 1
export CGO_CFLAGS ?= -O2 -Wno-deprecated-declarations

.PHONY: run build test test-engines lint generate bench package install uninstall clean
.NOTPARALLEL:

run:
	@build/run.sh $(ARGS)

build:
	@build/compile.sh auto assay

test:
	@build/test.sh $(ARGS)

test-engines:
	@build/test-engines.sh $(ENGINES)

lint:
	@build/lint.sh

generate:
	go tool templ generate -path frontend/view
	go tool templ generate -path internal/doc
	go test ./app -run Reference -update

bench:
	@build/need.sh compiler engine python
	PATH="$$PATH:$(CURDIR)/.tools/bin" go run ./build/bench $(ARGS)

package:
	@build/package.sh

install:
	@build/compile.sh auto build/bin/assay
	@build/install.sh build/bin/assay "$(PREFIX)" "$(DESTDIR)"

uninstall:
	@build/install.sh --remove "$(PREFIX)" "$(DESTDIR)"

clean:
	rm -rf assay dist build/bin .tools frontend/node_modules
