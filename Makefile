SQLC_VERSION := v1.31.1
LINT_VERSION := v2.15.0

SQLC := .tools/sqlc-$(SQLC_VERSION)/sqlc
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

PKGS ?= ./...

.PHONY: help build run test lint generate check-generated bench clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/worldtree
	go build -o bin/worldtree ./cmd/worldtree

# With exec there is no shell for Ctrl-C to end, so make waits while the worlds are saved.
run: build ## Run everything on this machine (ARGS="-f worlds.yaml")
	@exec bin/worldtree dev $(ARGS)

test: ## Run the tests on a PostgreSQL and a Redis of their own (PKGS=./internal/seats ARGS="-run Join")
	@go run ./internal/teststores/cmd/runtests $(if $(NO_SKIPS),-no-skips) -- $(PKGS) $(ARGS)

lint: $(LINT) ## Check style, common mistakes and the layers
	$(LINT) run --allow-serial-runners $(PKGS)

generate: $(SQLC) ## Write the Go code of db/ from the queries and migrations
	$(SQLC) generate

check-generated: $(SQLC) ## Fail if generated code is stale
	$(SQLC) diff

bench: build ## Measure speed and memory against their targets
	go run ./bench -binary "$(CURDIR)/bin/worldtree" $(ARGS)

clean: ## Remove the binary and the tools, but not the worlds in .worldtree
	rm -rf bin dist .tools

$(SQLC):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/sqlc-dev/sqlc/cmd/sqlc@$(SQLC_VERSION)

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
