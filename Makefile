# `make help` lists the targets. Everything that is built goes under .build/.

PREFIX ?= $(HOME)/.local
BINDIR ?= $(PREFIX)/bin
ALIASES := ethogram-mcp ebony-enriching behavior behavior-mcp
VERSION := $(shell sed -n 's/^const Number = "\(.*\)"/\1/p' internal/version/version.go)

BIN := .build/ethogram
# The shipped configuration. The linter uses it too, so they share a build cache.
STATIC := CGO_ENABLED=0 GOFLAGS="$(GOFLAGS) -trimpath"
NODE_MODULES := testdata/node/node_modules
TOOLS_MODULES := internal/tools/node_modules
HOSTS_MODULES := internal/tools/hosts/node_modules
GOLANGCI_LINT := .build/tools/golangci-lint-2.12.2/bin/golangci-lint
NEW_NODE := .build/tools/node/bin/node
ACTIONLINT := .build/tools/actionlint-1.7.12/bin/actionlint

.PHONY: build help demo install uninstall tools test system-packages lint vet typecheck generate version dist clean \
	bench fuzz soak conformance hosts wine miniwob screenshots

build: ## Build .build/ethogram
	$(STATIC) go build -ldflags='-s -w' -o $(BIN) ./cmd/ethogram

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' Makefile

demo: build ## Do all three jobs on a sample workspace, in .build/demo
	@rm -rf .build/demo
	@$(BIN) demo .build/demo
	@command -v ethogram >/dev/null || printf '\nRun `make install` first, to have the ethogram command.\n'

install: build ## Put the binary and the originals' names in ~/.local/bin (or PREFIX=, BINDIR=)
	@mkdir -p '$(DESTDIR)$(BINDIR)'
	install -m 755 $(BIN) '$(DESTDIR)$(BINDIR)/ethogram'
	@cd '$(DESTDIR)$(BINDIR)' && for name in $(ALIASES); do \
		if [ "$$(readlink $$name)" = ethogram ] || ln -s ethogram $$name 2>/dev/null; then :; \
		else echo "Kept your $(BINDIR)/$$name. To have Ethogram answer to that name, remove it and install again."; fi; \
	done
	@case ":$$PATH:" in *':$(BINDIR):'*) ;; *) echo 'Add it to your PATH: export PATH="$(BINDIR):$$PATH"' ;; esac

uninstall: ## Remove what install added
	@for name in $(ALIASES); do [ "$$(readlink '$(DESTDIR)$(BINDIR)'/$$name)" != ethogram ] || rm '$(DESTDIR)$(BINDIR)'/$$name; done
	rm -f '$(DESTDIR)$(BINDIR)/ethogram'

# What the checks need from the network.
tools: $(NODE_MODULES)/.package-lock.json system-packages $(GOLANGCI_LINT) $(ACTIONLINT)

# `make lint` does more than the vet inside go test, which would analyse every dependency again.
test: $(NODE_MODULES)/.package-lock.json system-packages ## Install what the tests need, and run them with the race detector
	go test -race -vet=off -count=1 -timeout 12m ./...

system-packages:
	@sh internal/tools/system-packages.sh

lint: $(GOLANGCI_LINT) $(ACTIONLINT) ## Lint the Go code, tests and import directions included, and the workflows
	$(STATIC) $(GOLANGCI_LINT) run --allow-serial-runners
	$(ACTIONLINT)

vet: ## Vet the builds for the other two of Linux, macOS and Windows; lint vets this one
	$(STATIC) go run ./internal/tools/crossvet $(filter-out $(shell go env GOHOSTOS),linux darwin windows)

typecheck: $(NODE_MODULES)/.package-lock.json ## Type-check the embedded TypeScript and JavaScript
	@set -e; for config in $$(find internal -name tsconfig.json -not -path '*/testdata/*' -not -path '*/node_modules/*'); do \
		echo "tsc --noEmit -p $$config"; $(NODE_MODULES)/.bin/tsc --noEmit -p $$config; \
	done

generate: ## Rewrite the generated references, types and golden schemas
	go test -count=1 ./internal/cli ./internal/behavior -run 'Reference|Golden' -update

bench: build $(NODE_MODULES)/.package-lock.json $(TOOLS_MODULES)/.package-lock.json system-packages ## Time the binary beside its peers (ONLY=StartUp for one benchmark)
	ETHOGRAM_TEST_BINARY=$(abspath $(BIN)) go test ./internal/tools/bench -run='^$$' -bench='$(or $(ONLY),.)' -benchtime=1x -timeout=30m -v

fuzz: ## Run every fuzz target for two minutes, one on each core (TIME=10s, ONLY=notebook)
	@sh internal/tools/fuzz.sh $(or $(TIME),2m) '$(ONLY)'

soak: build ## Ten minutes of calls, cancellations and faults on all three servers (TIME=1m; Linux)
	ETHOGRAM_TEST_BINARY=$(abspath $(BIN)) go test ./internal/tools/soak -count=1 -timeout=1h -v -soak=$(or $(TIME),10m)

conformance: $(TOOLS_MODULES)/.package-lock.json $(NEW_NODE) ## Run the official MCP conformance scenarios, in both protocol eras
	go test ./internal/cli -count=1 -run=Conformance -v -conformance=$(abspath $(NEW_NODE))

hosts: build $(HOSTS_MODULES)/.package-lock.json ## Run real Claude Code, Codex, Gemini CLI and opencode, offline (Linux; installs 1.4 GB)
	go mod download
	ETHOGRAM_TEST_BINARY=$(abspath $(BIN)) sh internal/tools/offline.sh go test ./internal/tools/hosts -count=1 -timeout=30m -v -hosts

wine: ## Run the demo and the tests on the Windows build, under Wine
	@sh internal/tools/wine.sh

miniwob: build system-packages ## Play MiniWoB++ from a checkout of it (DIR=..., SEEDS=50, ONLY=click-menu)
	go run ./internal/tools/miniwob -ethogram $(BIN) -dir '$(DIR)' -seeds $(or $(SEEDS),50) $(ONLY)

screenshots: ## Take the pictures in docs/images again
	ETHOGRAM_TEST_SCREENSHOTS=$(abspath docs/images) go test ./internal/cli -count=1 -run=DemoPages

version: ## Print the version
	@echo $(VERSION)

dist: $(TOOLS_MODULES)/.package-lock.json ## Build archives, MCP bundles and checksums in .build/dist (PLATFORMS=linux/amd64 for one)
	@rm -rf .build/dist .build/bundle
	go run ./internal/tools/dist .build/dist $(PLATFORMS)
	@set -e; for bundle in .build/dist/*.mcpb; do \
		$(TOOLS_MODULES)/.bin/mcpb unpack $$bundle .build/bundle >/dev/null; \
		printf '%s: ' $$bundle; $(TOOLS_MODULES)/.bin/mcpb validate .build/bundle/manifest.json; rm -rf .build/bundle; \
	done

clean: ## Remove everything built or installed here
	rm -rf .build $(NODE_MODULES) $(TOOLS_MODULES) $(HOSTS_MODULES)

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund --ignore-scripts

$(GOLANGCI_LINT):
	sh internal/tools/install.sh $@ 2.12.2 github.com/golangci/golangci-lint/v2/cmd/golangci-lint

$(ACTIONLINT):
	sh internal/tools/install.sh $@ 1.7.12 github.com/rhysd/actionlint/cmd/actionlint

# The conformance suite needs Node 22 or later.
$(NEW_NODE):
	@if node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)'; then mkdir -p $(@D) && ln -s "$$(command -v node)" $@; \
	elif command -v micromamba >/dev/null; then micromamba create --yes --quiet --prefix $(abspath $(@D)/..) --channel conda-forge 'nodejs>=22'; \
	else echo 'Put Node 22 or later on PATH, or install micromamba to have it fetched.' >&2; exit 1; fi
