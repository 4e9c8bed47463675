// Command schemagen writes the JSON Schemas of worlds.yaml and worldtree.yaml. It runs in the repository's root:
//
//	go run ./internal/tools/schemagen FOLDER
//
// Keys and types come from the structs that the files are read into, descriptions from their
// comments, and defaults from what the parser makes of a file that gives none. notes.go adds the rest.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/invopop/jsonschema"

	"github.com/worldtree/worldtree/internal/config"
)

// The smallest that the parser accepts of each kind of entry.
const (
	minimalWorlds = `
builds: [{name: a, command: [a], ports: {game: 1}, wrap: {folder: {}}}]
profiles: [{name: a, build: a, zones: [{name: a, max_players: 1}]}]
proxies: [{code: a, name: a, profile: a}]`
	minimalWorldtree = `
providers: [{name: a, kind: process}, {name: b, kind: agones}, {name: c, kind: hosts}]
auth: {issuers: [{name: a, algorithm: HS256, secret_env: A}]}`
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "schemagen:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("name the folder to write to, such as schemas")
	}
	worlds, err := config.ParseWorlds("minimalWorlds", []byte(minimalWorlds))
	if err != nil {
		return err
	}
	worlds.Builds[0].Health = new(worlds.Builds[0].HealthCheck())
	worldtree, err := config.Parse("minimalWorldtree", []byte(minimalWorldtree))
	if err != nil {
		return err
	}
	g, err := newGenerator()
	if err != nil {
		return err
	}
	all := map[string]*jsonschema.Schema{
		"worlds":    g.file("worlds.yaml", "What is played: builds, profiles and proxies.", worlds.Worlds),
		"worldtree": g.file("worldtree.yaml", "How an installation is run.", worldtree),
	}
	if err := g.err(); err != nil {
		return err
	}
	for name, s := range all {
		text, err := json.MarshalIndent(s, "", "  ")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(args[0], name+".schema.json"), append(text, '\n'), 0o644); err != nil {
			return err
		}
	}
	return nil
}
