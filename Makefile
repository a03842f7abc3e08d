# `make demo` shows a release from start to deploy, and `make test` runs every check.
# Each installs what it lacks.

PREFIX ?= /usr/local
BIN := $(CURDIR)/bin
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

MODULES := $(patsubst %/go.mod,%,$(wildcard */go.mod))
# Every command but those of e2e ships.
COMMANDS := $(filter-out e2e/%,$(wildcard */cmd/*))
PROGRAMS := $(notdir $(COMMANDS))

WEB := console-api/web
CONSOLE := console-api/internal/site/dist/index.html

# The versions are in the paths, so that a new version is installed by itself.
LINT_VERSION := v2.15.0
SQLC_VERSION := v1.31.1
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint
SQLC := .tools/sqlc-$(SQLC_VERSION)/sqlc

# The two model SDKs are mostly one huge generated package each, which takes minutes to optimise and gains nothing by it.
QUICK := github.com/anthropics/anthropic-sdk-go/v2 github.com/openai/openai-go/v3
GOFLAGS := $(shell go env GOFLAGS) $(foreach package,$(QUICK),'-gcflags=$(package)=-N -l -dwarf=false')
export GOFLAGS

export PATH := $(CURDIR)/bin:$(CURDIR)/.tools/bin:$(PATH)

.PHONY: build race tools runtime lint test test-model fuzz demo bench chaos install dist clean
.NOTPARALLEL:

build: $(CONSOLE)
	@for command in $(COMMANDS); do \
		echo "build $(BIN:$(CURDIR)/%=%)/$${command##*/}"; \
		go -C $$command build -ldflags '-X jr2.local/kit/api.Version=$(VERSION)' $(BUILDFLAGS) -o "$(BIN)/" || exit 1; \
	done
	@if [ -x .tools/bin/envoy ]; then ln -sf ../.tools/bin/envoy bin/envoy; fi

# console-api embeds the Console. Its folders count too, so that a deleted file is a change.
$(CONSOLE): $(WEB)/build.js $(WEB)/package-lock.json $(shell find $(WEB)/src ! -name shapes.ts)
	@scripts/tools.sh console
	@echo "build the Console"
	@npm --prefix $(WEB) run --silent build

# The programs that the whole-system tests run.
race:
	@$(MAKE) --no-print-directory build BIN="$(BIN)/race" BUILDFLAGS=-race

tools:
	@scripts/tools.sh tests

# What `jr2 dev` needs.
runtime:
	@scripts/tools.sh

$(LINT):
	GOWORK=off GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(SQLC):
	GOWORK=off GOBIN="$(CURDIR)/$(@D)" CGO_ENABLED=0 go install github.com/sqlc-dev/sqlc/cmd/sqlc@$(SQLC_VERSION)

# With the workspace off, since it can hide a requirement that a module lacks. With -race, so that
# it compiles only what the tests need too.
lint: export GOWORK := off
lint: $(LINT) $(SQLC)
	@for module in $(MODULES) e2e/peers; do \
		echo "lint $$module"; \
		(cd $$module && export GOFLAGS="$$GOFLAGS -race" && go mod tidy -diff && go vet ./... && "$(CURDIR)/$(LINT)" run ./...) || exit 1; \
	done
	cd runhost && ../$(SQLC) diff
	@scripts/tools.sh console
	npm --prefix $(WEB) run --silent lint

# The whole-system tests run last and alone, since they keep both cores busy.
# Property tests draw the same cases on every run. RAPID_SEED=0 draws new ones.
test: export RAPID_SEED ?= 1
test: export JR2_BIN := $(BIN)/race
test: tools race lint
	go test -race -count=1 -timeout 20m $(patsubst %,./%/...,$(filter-out e2e,$(MODULES)))
	go test -race -count=1 -timeout 20m ./e2e/...

# Each fuzz target for FUZZTIME, 5s by default. `make test` runs only their seeds. ARGS picks folders.
fuzz:
	@scripts/fuzz.sh $(or $(ARGS),$(MODULES))

# A Turn on a real model, which it downloads. It is no part of `make test`.
test-model: runtime build
	@scripts/test-model.sh
	JR2_TEST_MODEL="$(CURDIR)/.tools/model.gguf" go -C e2e test -count=1 -v -run TestARealModel .

demo bench chaos: runtime build
	go -C e2e run ./cmd/$@ $(ARGS)

# lay copies the programs under a prefix. jr2 finds the others beside the file that its link leads to.
define lay
	mkdir -p "$(1)/bin" "$(1)/libexec/jr2"
	install -m 755 $(foreach program,$(PROGRAMS),"$(BIN)/$(program)") "$(1)/libexec/jr2/"
	if [ -x bin/envoy ]; then install -m 755 bin/envoy "$(1)/libexec/jr2/"; fi
	ln -sf ../libexec/jr2/jr2 "$(1)/bin/jr2"
endef

install: runtime build
	$(call lay,$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX)))

dist: RELEASE = jr2-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)
dist: runtime build
	rm -rf dist/$(RELEASE)
	$(call lay,dist/$(RELEASE))
	tar -C dist -czf dist/$(RELEASE).tar.gz $(RELEASE)
	rm -rf dist/$(RELEASE)

clean:
	rm -rf bin dist .tools e2e/issuer/node_modules $(WEB)/node_modules $(CONSOLE) $(dir $(CONSOLE))assets
