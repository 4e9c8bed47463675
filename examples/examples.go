// Package examples embeds the example files that the binary needs.
package examples

import _ "embed"

// Worlds is worlds.yaml: what `worldtree dev` serves unless it is given a file.
//
//go:embed worlds.yaml
var Worlds []byte
