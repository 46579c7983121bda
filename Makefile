PREFIX  ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FUZZTIME ?= 10s
DIST ?= dist
OLD ?= 10000000

PROGRAMS := roused rouse rouse-hook
SHARED   := man/man1/rouse.1 man/man1/rouse-*.1 bash-completion/completions/rouse zsh/site-functions/_rouse fish/vendor_completions.d/rouse.fish
GOBUILD  := go build -buildvcs=false -ldflags '-X rouse/daemon/home.Version=$(VERSION)'

.DEFAULT_GOAL := build
.PHONY: build run test test-tmux lint bench survey limits soak fuzz manual package install uninstall help

build: ## Build bin/roused, bin/rouse and bin/rouse-hook
	@scripts/setup build
	CGO_ENABLED=1 $(GOBUILD) -o bin/roused rouse/daemon/cmd/roused
	CGO_ENABLED=0 $(GOBUILD) -o bin/rouse rouse/watcher/cmd/rouse
	install -m 755 scripts/rouse-hook bin/rouse-hook

run: build ## Supervise Claude Code in DIR (default: here), or show a demo if it is not installed
	@scripts/setup run
	@scripts/run "$${DIR:-.}"

# The end-to-end tests build and run programs that go's test cache cannot see.
test: ## Install what the tests need and run them all; TESTFLAGS go to go test
	@scripts/setup test
	go test -count=1 -timeout 15m $(TESTFLAGS) work

test-tmux: ## Run the tests that use tmux on 3.6a, from conda-forge; it takes micromamba
	@scripts/setup test-tmux
	PATH="$(CURDIR)/.tools/tmux:$$PATH" go test -count=1 -timeout 15m $(TESTFLAGS) ./watcher/internal/tmux ./watcher/e2e

lint: ## Check the Go code and the shell scripts
	@scripts/setup lint
	.tools/bin/golangci-lint run ./daemon/... ./watcher/...
	shellcheck scripts/* deploy/deb/* deploy/plugins/journal/record deploy/plugins/journal/expire .ci/run watcher/internal/manual/scripts/rouse.bash

# $(call with-history,MESSAGES) makes a home with that past in $$past, on a real disk.
with-history = past=$$(mktemp -d -p /var/tmp) && trap 'rm -rf "$$past"' EXIT INT TERM && \
	go run rouse/daemon/internal/bench/history -old $(1) "$$past"

bench: build ## Measure speed beside the floor and a baseline; BENCHFLAGS may name another tool
	@scripts/setup bench
	@$(call with-history,1000000) && \
		go run rouse/daemon/internal/bench -history "$$past" && \
		go run rouse/watcher/e2e/bench -history "$$past" $(BENCHFLAGS)

survey: ## Time every command and route with no history and with OLD messages; needs 14 GB of disk
	@scripts/setup bench
	@$(call with-history,$(OLD)) && go run rouse/watcher/e2e/bench/survey -history "$$past" $(SURVEYFLAGS)

limits: ## Check every stated limit, the slow ones too, such as 1,000 live agents
	@scripts/setup bench
	go test -count=1 -timeout 30m -tags slow $(TESTFLAGS) rouse/watcher/e2e/limits

soak: ## Run 105 agents under faults for 30 minutes; SOAKFLAGS takes -seed, -duration, -agents and -real
	@scripts/setup test
	cd watcher/e2e/soak && go test -v -timeout 0 -run '^TestSoak$$' -full $(SOAKFLAGS)

fuzz: ## Run each fuzz test for FUZZTIME
	@scripts/setup build
	scripts/fuzz $(FUZZTIME)

manual: build ## Generate docs/reference.md from the help, and the man pages and completions in bin/share
	bin/rouse manual >docs/reference.md
	bin/rouse manual bin/share

package: ## Build a .deb and a tarball of static programs in DIST
	@scripts/setup package
	scripts/package "$(VERSION)" "$(DIST)"

install: build ## Copy the programs, man pages and completions to PREFIX (default: ~/.local)
	@scripts/setup run
	install -D -m 755 -t "$(DESTDIR)$(PREFIX)/bin" $(addprefix bin/,$(PROGRAMS))
	umask 022 && bin/rouse manual "$(DESTDIR)$(PREFIX)/share"
	@[ -n "$(DESTDIR)" ] || "$(PREFIX)/bin/rouse" service after-upgrade

uninstall: ## Remove them again; messages, state and running agents stay
	@[ -n "$(DESTDIR)" ] || [ ! -x "$(PREFIX)/bin/rouse" ] || "$(PREFIX)/bin/rouse" service before-removal
	rm -f $(foreach program,$(PROGRAMS),"$(DESTDIR)$(PREFIX)/bin/$(program)")
	rm -f $(foreach file,$(SHARED),"$(DESTDIR)$(PREFIX)/share"/$(file))

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
