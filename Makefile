SQLC_VERSION := v1.31.1
LINT_VERSION := v2.15.0

SQLC := .tools/sqlc-$(SQLC_VERSION)/sqlc
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

PKGS ?= ./...

# npm writes this file last, so it says when a folder was installed.
INSTALLED := node_modules/.package-lock.json
NODE_GAME := $(if $(shell command -v npm),internal/sidecar/testdata/node/$(INSTALLED))

.PHONY: help build run test test-agones vet lint lint-go lint-js generate check-generated bench clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/worldtree
	go build -o bin/worldtree ./cmd/worldtree

# With exec there is no shell for Ctrl-C to end, so make waits while the worlds are saved.
run: build ## Run everything on this machine (ARGS="-f worlds.yaml")
	@exec bin/worldtree dev $(ARGS)

test: $(NODE_GAME) ## Run the tests on a PostgreSQL and a Redis of their own (PKGS=./internal/seats ARGS="-run Join")
	@go run ./internal/teststores/cmd/runtests $(if $(NO_SKIPS),-no-skips) -- $(PKGS) $(ARGS)

test-agones: ## Run the tests that need a cluster with Agones (WORLDTREE_TEST_KUBECONFIG=path)
	$(if $(WORLDTREE_TEST_KUBECONFIG),,$(error Set WORLDTREE_TEST_KUBECONFIG to the kubeconfig of a test cluster that runs Agones))
	WORLDTREE_TEST_KUBECONFIG="$$(realpath "$$WORLDTREE_TEST_KUBECONFIG")" && \
		go test -tags cluster -run Cluster -count 1 -p 1 -timeout 30m ./providers/agones/... ./internal/server $(ARGS)

vet: ## Run go vet, on the cluster tests too
	go vet -tags cluster $(PKGS)

lint: lint-go lint-js ## Check style, common mistakes and the layers

lint-go: $(LINT)
	$(LINT) run --allow-serial-runners $(PKGS)

lint-js: $(INSTALLED)
	npm run --silent lint

generate: $(SQLC) ## Write the Go code of db/ from the queries and migrations
	$(SQLC) generate

check-generated: $(SQLC) ## Fail if generated code is stale
	$(SQLC) diff

bench: build ## Measure speed and memory against their targets
	go run ./bench -binary "$(CURDIR)/bin/worldtree" $(ARGS)

clean: ## Remove the binary and the tools, but not the worlds in .worldtree
	rm -rf bin dist .tools

$(INSTALLED): package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

%/$(INSTALLED): %/package.json %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund

$(SQLC):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/sqlc-dev/sqlc/cmd/sqlc@$(SQLC_VERSION)

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
