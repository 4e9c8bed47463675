SQLC_VERSION := v1.31.1
LINT_VERSION := v2.12.2

SQLC := .tools/sqlc-$(SQLC_VERSION)/sqlc
LINT ?= .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

PKGS ?= ./...
FUZZTIME ?= 20s
FIREFOX ?= firefox-esr
SCRIPTS ?= .
STORES ?= cluster,pgbouncer sentinel,valkey

# npm writes this file last, so it says when a folder was installed.
INSTALLED := node_modules/.package-lock.json
NODE_GAME := internal/host/agonessdk/testdata/node/$(INSTALLED)
QUERY_PEERS := internal/testkit/querytest/testdata/$(INSTALLED)
NPM_BIN := node_modules/.bin
BUILD_PAGES := NODE_ENV=production $(NPM_BIN)/vite build --logLevel warn
BUILD_SDK := $(NPM_BIN)/tsc -p sdk/typescript/tsconfig.build.json --outDir
SDK_PROTO := internal/host/agonessdk/sdkpb
PROTOGEN := go run ./internal/tools/protogen $(SDK_PROTO)/sdk.proto
API_TYPES := $(NPM_BIN)/openapi-typescript web/openapi.json --default-non-nullable=false
STALE := echo "Generated files are stale; run make generate."; exit 1
# What make generate writes, apart from sqlc's output and sdk/typescript/dist.
GENERATED := db/schema.sql schemas/worlds.schema.json schemas/worldtree.schema.json $(SDK_PROTO)/sdk.pb.go $(SDK_PROTO)/sdk_grpc.pb.go \
	web/openapi.json web/src/lib/schema.ts web/dist

.PHONY: help build run test test-packages test-firefox test-agones vet lint lint-go lint-js lint-csharp lint-cpp web web-types generate check-generated bench chaos dist fuzz test-stores clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# gRPC's tracing links text/template, which keeps the linker from dropping unused methods: 10 MB in each process.
build: ## Build bin/worldtree
	go build -tags grpcnotrace -o bin/worldtree ./cmd/worldtree

# With exec there is no shell for Ctrl-C to end, so make waits while the worlds are saved.
run: build ## Run everything on this machine (ARGS="-f worlds.yaml")
	@exec bin/worldtree dev $(ARGS)

test: test-packages ## Run the tests on a PostgreSQL and a Redis of their own (PKGS=./internal/infra/seats ARGS="-run Join")
	@go run ./internal/tools/runtests $(if $(NO_SKIPS),-no-skips) -- $(PKGS) $(ARGS)

# A test whose npm packages are missing skips itself, and says why.
test-packages:
	@if command -v npm >/dev/null; then \
		$(MAKE) --silent --keep-going $(INSTALLED) $(NODE_GAME) $(QUERY_PEERS) || echo "npm failed, so the tests that need its packages will be skipped."; \
	fi

test-firefox: $(INSTALLED) ## Run the browser tests in Firefox (FIREFOX=firefox-esr SCRIPTS="owners|docs")
	@WORLDTREE_TEST_BROWSER=$(FIREFOX) go run ./internal/tools/runtests -no-race -no-skips -- ./web -run 'Browser/($(SCRIPTS))'

test-stores: ## Run the stores' tests on Redis Cluster, Sentinel, Valkey and PgBouncer (STORES="cluster sentinel,valkey")
	@for kinds in $(STORES); do WORLDTREE_TEST_STORES=$$kinds go run ./internal/tools/runtests -no-race -- \
		./internal/infra/seats ./internal/manager/... ./internal/e2e ./internal/cli/doctor ./providers/registry ./providers/hosts $(ARGS) || exit; done

test-agones: ## Run the tests that need a cluster with Agones (WORLDTREE_TEST_KUBECONFIG=path WORLDTREE_TEST_LISTEN=address)
	$(if $(WORLDTREE_TEST_KUBECONFIG),,$(error Set WORLDTREE_TEST_KUBECONFIG to the kubeconfig of a test cluster that runs Agones))
	WORLDTREE_TEST_KUBECONFIG="$$(realpath "$$WORLDTREE_TEST_KUBECONFIG")" && \
		go test -tags cluster -run Cluster -count 1 -p 1 -timeout 30m ./providers/agones/... ./internal/e2e $(ARGS)

vet: ## Run go vet, on the cluster tests too
	go vet -tags cluster $(PKGS)

lint: lint-go lint-js lint-csharp lint-cpp ## Check style, common mistakes and the layers

lint-go: $(LINT)
	$(LINT) run --allow-serial-runners $(PKGS)

lint-js: $(INSTALLED)
	npm run --silent lint

# .NET's analyzers run in every build, which the tests make.
lint-csharp:
	DOTNET_CLI_TELEMETRY_OPTOUT=1 dotnet format whitespace sdk --folder --verify-no-changes --exclude unreal '**/obj'

lint-cpp:
	cd sdk/unreal && ls example/*.cpp ../conformance/testdata/*.cpp | xargs -P2 -n1 clang-tidy --quiet -p . --config-file .clang-tidy

# The build is made elsewhere first, since Go cannot compile while web/dist is empty.
web: $(INSTALLED) ## Build the pages into web/dist, which the binary embeds
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
		$(BUILD_PAGES) --outDir "$$fresh/dist" && rm -rf web/dist && mv "$$fresh/dist" web/dist

web-types: $(INSTALLED) ## Write web/openapi.json and the pages' API types from the routes
	document=$$(go run ./internal/tools/openapi) && printf '%s\n' "$$document" >web/openapi.json
	$(API_TYPES) --output web/src/lib/schema.ts

generate: $(SQLC) $(INSTALLED) ## Write all generated code: db/, schemas/, the Agones SDK's protobuf, the API's types, the pages and the TypeScript SDK
	$(SQLC) generate
	schema=$$(go run ./internal/tools/dumpschema) && printf '%s\n' "$$schema" >db/schema.sql
	go run ./internal/tools/schemagen schemas
	$(PROTOGEN) $(SDK_PROTO)
	$(MAKE) --no-print-directory web-types web
	rm -rf sdk/typescript/dist && $(BUILD_SDK) sdk/typescript/dist && cp LICENSE sdk/typescript/dist

check-generated: $(SQLC) $(INSTALLED) ## Fail if generated code is stale
	$(SQLC) diff
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
		go run ./internal/tools/openapi >"$$fresh/openapi.json" && go run ./internal/tools/schemagen "$$fresh" && \
		go run ./internal/tools/dumpschema >"$$fresh/schema.sql" && \
		$(PROTOGEN) "$$fresh" && $(API_TYPES) --output "$$fresh/schema.ts" && \
		$(BUILD_PAGES) --outDir "$$fresh/dist" && \
		$(BUILD_SDK) "$$fresh/sdk" && cp LICENSE "$$fresh/sdk" && \
		{ diff -qr "$$fresh/sdk" sdk/typescript/dist || { $(STALE); }; } && \
		for path in $(GENERATED); do \
			diff -qr "$$fresh/$${path##*/}" "$$path" || { $(STALE); }; \
		done

bench: build ## Measure speed and memory against their targets
	go run ./bench -binary "$(CURDIR)/bin/worldtree" $(ARGS)

chaos: build ## Play on three replicas while things break, and check the record (ARGS="-seed 7 -mixed 60")
	go run ./chaos -binary "$(CURDIR)/bin/worldtree" $(ARGS)

fuzz: ## Fuzz each parser in turn (FUZZTIME=20s)
	@git grep -o "^func Fuzz[A-Za-z]*" -- "*_test.go" | while IFS=": " read -r file _ name; do \
		go test "./$${file%/*}" -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x || exit 1; done

dist: ## Build the release archives into dist/ (TARGETS="linux/amd64 windows/amd64" VERSION=v1.0.0)
	go run ./internal/tools/dist $(if $(VERSION),-version "$(VERSION)") $(TARGETS)

clean: ## Remove the binary, the archives and the tools, but not the worlds in .worldtree
	rm -rf bin dist .tools

$(INSTALLED): package.json package-lock.json
	npm ci --include=dev --ignore-scripts --no-audit --no-fund

%/$(INSTALLED): %/package.json %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund

# Its parser in C would take minutes to compile, and optimizing the rest takes longer than it saves.
$(SQLC):
	CGO_ENABLED=0 GOBIN="$(CURDIR)/$(@D)" go install -gcflags='all=-N -l -dwarf=false' github.com/sqlc-dev/sqlc/cmd/sqlc@$(SQLC_VERSION)

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
