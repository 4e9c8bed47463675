package typescript_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const tsconfig = `{
	"compilerOptions": {
		"target": "ES2022", "lib": ["ES2023"], "module": "NodeNext", "types": ["node"],
		"strict": true, "skipLibCheck": true
	},
	"include": ["examples", "tests"]
}`

// A page has none of Node's types, and the package's own are checked too.
const (
	pageConfig = `{
		"compilerOptions": {
			"target": "ES2022", "module": "preserve", "types": [], "strict": true,
			"skipDefaultLibCheck": true, "noEmit": true
		},
		"files": ["page.ts"]
	}`
	page = `
		import { Client } from "@worldtree/sdk/client";
		const client = new Client(location.origin, { token: async () => "" });
		client.watch({ onEvent: (event) => console.log(event.type) });
		export const url: string = (await client.seat("mine")).connection.url;
		// @ts-expect-error The types are not any.
		await client.seat("mine", { pasword: "" });`
)

// install packs the SDK, installs it in an empty folder, and compiles the examples, the tests and a page against it.
func install(t *testing.T) (project string) {
	if _, err := exec.LookPath("npm"); err != nil {
		t.Skip("npm is not on PATH")
	}
	modules, err := filepath.Abs("../../node_modules")
	require.NoError(t, err)
	if _, err := os.Stat(filepath.Join(modules, "ws")); err != nil {
		t.Skip("ws is not installed; run npm ci")
	}

	project = t.TempDir()
	run(t, ".", "npm", "pack", "--pack-destination", project)

	// With a copy of the one dependency, no registry is needed.
	tarballs, err := filepath.Glob(filepath.Join(project, "*.tgz"))
	require.NoError(t, err)
	require.Len(t, tarballs, 1)
	write(t, project, "package.json", `{"type": "module"}`)
	run(t, project, "npm", "install", "--offline", "--no-audit", "--no-fund", "--install-links",
		tarballs[0], filepath.Join(modules, "ws"))

	require.NoError(t, os.Symlink(filepath.Join(modules, "@types"), filepath.Join(project, "node_modules", "@types")))
	examples := os.DirFS(filepath.Join(project, "node_modules/@worldtree/sdk/examples"))
	require.NoError(t, os.CopyFS(filepath.Join(project, "examples"), examples))
	require.NoError(t, os.CopyFS(filepath.Join(project, "tests"), os.DirFS("tests")))
	write(t, project, "tsconfig.json", tsconfig)
	write(t, project, "page.ts", page)
	write(t, project, "page.json", pageConfig)
	// The compiler ends before optimising its code would pay.
	run(t, project, "node", "--no-opt", filepath.Join(modules, "typescript/bin/tsc"), "-b", ".", "page.json")
	return project
}

// bundle builds a page on the installed package, and returns its script.
func bundle(t *testing.T, project string) string {
	rolldown, err := filepath.Abs("../../node_modules/.bin/rolldown")
	require.NoError(t, err)
	return run(t, project, rolldown, "--platform", "browser", "page.ts")
}

func write(t *testing.T, dir, name, text string) {
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

func run(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), name, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s %v\n%s", name, args, output)
	return string(output)
}
