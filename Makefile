# `make demo` shows a release from start to deploy, and `make test` runs every check.
# Each installs what it lacks.

PREFIX ?= /usr/local
BIN := $(CURDIR)/bin
# It is also the images' tag, so each state of an edited checkout has its own.
VERSION ?= $(shell git describe --tags --always --dirty="-dirty.$$(git diff HEAD 2>/dev/null | cksum | cut -d' ' -f1)" 2>/dev/null || echo dev)

MODULES := $(patsubst %/go.mod,%,$(wildcard */go.mod))
# Every command but those of e2e ships.
COMMANDS := $(filter-out e2e/%,$(wildcard */cmd/*))
SERVICES := $(filter-out cli/%,$(COMMANDS))
PROGRAMS := $(notdir $(COMMANDS))
# The images' architectures, less this machine's own if it runs Linux.
ARCHITECTURES := $(filter-out $(if $(filter linux,$(shell go env GOOS)),$(shell go env GOARCH)),amd64 arm64)
COMPRESS := gzip

WEB := console-api/web
CONSOLE := console-api/internal/site/dist/index.html

# The versions are in the paths, so that a new version is installed by itself.
LINT_VERSION := 2.12.2
SQLC_VERSION := 1.31.1
LINT := .tools/golangci-lint-$(LINT_VERSION)/bin/golangci-lint

# These are mostly generated, and take minutes to optimise, which gains nothing.
QUICK := github.com/anthropics/anthropic-sdk-go/v2 github.com/openai/openai-go/v3 k8s.io/... sigs.k8s.io/...
quick = $(foreach package,$(1),'-gcflags=$(package)=-N -l -dwarf=false')
GOFLAGS := $(shell go env GOFLAGS) -trimpath -gcflags=all=-dwarf=false $(call quick,$(QUICK))
export GOFLAGS
# The compiler, the linker and the linter otherwise spend a fifth of their time collecting garbage.
build lint: export GOGC ?= 400
build lint: export GOMEMLIMIT ?= 4GiB

export PATH := $(CURDIR)/bin:$(CURDIR)/.tools/bin:$(PATH)

.PHONY: build race tools runtime generate lint test test-model smoke-kind fuzz demo bench chaos cross images install dist clean
.NOTPARALLEL:

# A program that needs no C library runs in an empty image. Only the race detector needs one.
build: export CGO_ENABLED = $(if $(filter -race,$(BUILDFLAGS)),1,0)
build: $(CONSOLE)
	@echo "build $(BIN:$(CURDIR)/%=%)"
	@go build -ldflags '-w -X jr2.local/kit/api.Version=$(VERSION)' $(BUILDFLAGS) -o "$(BIN)/" $(addprefix ./,$(COMMANDS))
	@if [ -x .tools/bin/envoy ]; then ln -sf ../.tools/bin/envoy bin/envoy; fi

# console-api embeds the Console. Its folders count too, so that a deleted file is a change.
$(CONSOLE): $(WEB)/build.js $(WEB)/package-lock.json $(shell find $(WEB)/src ! -name shapes.ts)
	@scripts/tools.sh console
	@echo "build the Console"
	@npm --prefix $(WEB) run --silent build

# The programs that the minute of faults runs. Some go without the detector: they link Kubernetes'
# client, which would be compiled twice, or they start once for each Sandbox or command.
UNRACED := $(filter cli/% sandbox/% %/sandbox-effector,$(COMMANDS))
race: build
	@$(MAKE) --no-print-directory build BIN="$(BIN)/race" BUILDFLAGS=-race COMMANDS="$(filter-out $(UNRACED),$(COMMANDS))"
	@cp $(foreach program,$(notdir $(UNRACED)),"$(BIN)/$(program)") "$(BIN)/race/"

tools:
	@scripts/tools.sh tests

# What `jr2 dev` needs.
runtime:
	@scripts/tools.sh

# conda-forge's build saves two minutes.
$(LINT):
	if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --no-deps --prefix "$(CURDIR)/$(dir $(@D))" --override-channels --channel conda-forge golangci-lint=$(LINT_VERSION); \
	else \
		GOWORK=off GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION); \
	fi

# sqlc takes a minute to build, so lint only checks that neither its input nor its output has changed since it ran.
STORE := runhost/internal/store
SQLC_SUM = echo $(SQLC_VERSION) | cat - runhost/sqlc.yaml $(sort $(wildcard $(STORE)/migrations/*.sql $(STORE)/queries/*.sql $(STORE)/db/*.go)) | cksum
generate:
	cd runhost && GOWORK=off CGO_ENABLED=0 go run github.com/sqlc-dev/sqlc/cmd/sqlc@v$(SQLC_VERSION) generate
	@$(MAKE) --no-print-directory $(STORE)/db/sum --always-make

$(STORE)/db/sum:
	@$(SQLC_SUM) >$@

# The workspace can hide a requirement that a module lacks, so tidy runs without it. The linter, which
# includes go vet, runs once over all of it, since each run analyses every library again.
lint: export CGO_ENABLED := 0
# Its cache is keyed by content and holds absolute paths, so another checkout's would report that one's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache$(CURDIR)
lint: export GOFLAGS += $(call quick,go.temporal.io/... github.com/dbos-inc/...)
lint: $(LINT)
	@for module in $(MODULES) e2e/peers; do GOWORK=off go -C $$module mod tidy -diff || exit 1; done
	$(LINT) run $(patsubst %,./%/...,$(MODULES))
	cd e2e/peers && GOWORK=off "$(CURDIR)/$(LINT)" run ./...
	@$(SQLC_SUM) | cmp -s - $(STORE)/db/sum || { echo "$(STORE)/db is out of date: run make generate" && exit 1; }
	@scripts/tools.sh console
	npm --prefix $(WEB) run --silent lint

# The race detector triples a test's time, so it is for the services and what they share. RACED takes more modules.
# runhost's tests go first, since they are the longest. The whole-system tests keep both cores busy, and go last.
# Property tests draw the same cases on every run. RAPID_SEED=0 draws new ones.
RACED ?= runhost harness authn hookdoor console-api effector mcpbroker kit
test: TESTFLAGS := -vet=off -count=1 -timeout 20m
test: export RAPID_SEED ?= 1
test: tools race lint
	go test $(TESTFLAGS) -race -p 3 $(patsubst %,./%/...,$(RACED))
	CGO_ENABLED=0 go test $(TESTFLAGS) -p 3 $(patsubst %,./%/...,$(filter-out e2e $(RACED),$(MODULES)))
	CGO_ENABLED=0 go test $(TESTFLAGS) ./e2e/...

# Each fuzz target for FUZZTIME, 5s by default. `make test` runs only their seeds. ARGS picks folders.
fuzz:
	@scripts/fuzz.sh $(or $(ARGS),$(MODULES))

# A Turn on a real model, which it downloads. It is no part of `make test`.
test-model: runtime build
	@scripts/test-model.sh
	JR2_TEST_MODEL="$(CURDIR)/.tools/model.gguf" go -C e2e test -count=1 -v -run TestARealModel .

# A trial on a real cluster. It needs Docker, kind and kubectl.
smoke-kind: build cross
	@scripts/kind-smoke.sh

demo bench chaos: runtime build
	go -C e2e run ./cmd/$@ $(ARGS)

# The services for the images' other architectures, where `jr2 kit push` looks for them.
cross:
	@for architecture in $(ARCHITECTURES); do \
		GOOS=linux GOARCH=$$architecture $(MAKE) --no-print-directory build BIN="$(BIN)/linux-$$architecture" COMMANDS="$(SERVICES)" || exit 1; \
		echo $(VERSION) >"$(BIN)/linux-$$architecture/version"; \
	done

images: build cross
	rm -rf dist/images
	"$(BIN)/jr2" kit save dist/images

# lay copies the programs under a prefix. jr2 finds the others beside the file that its link leads to.
define lay
	mkdir -p "$(1)/bin" "$(1)/libexec/jr2"
	install -m 755 $(foreach program,$(PROGRAMS),"$(BIN)/$(program)") "$(1)/libexec/jr2/"
	rm -rf "$(1)"/libexec/jr2/linux-*
	$(foreach architecture,$(ARCHITECTURES),[ ! -d "$(BIN)/linux-$(architecture)" ] || cp -R "$(BIN)/linux-$(architecture)" "$(1)/libexec/jr2/";)
	if [ -x bin/envoy ]; then install -m 755 bin/envoy "$(1)/libexec/jr2/"; fi
	ln -sf ../libexec/jr2/jr2 "$(1)/bin/jr2"
endef

install: runtime build
	$(call lay,$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX)))

dist: RELEASE = jr2-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)
dist: runtime build cross
	rm -rf dist/$(RELEASE)
	$(call lay,dist/$(RELEASE))
	tar -C dist --use-compress-program '$(COMPRESS)' -cf dist/$(RELEASE).tar.gz $(RELEASE)
	rm -rf dist/$(RELEASE)

clean:
	rm -rf bin dist .tools e2e/issuer/node_modules $(WEB)/node_modules $(CONSOLE) $(dir $(CONSOLE))assets
