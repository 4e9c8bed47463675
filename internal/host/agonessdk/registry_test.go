package agonessdk

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// A custom provider may link Agones's generated code, which panics at start if its files' or types' names are taken.
func TestAgonesOwnProtobufNamesAreFree(t *testing.T) {
	var packages []protoreflect.FullName
	for file := range protoregistry.GlobalFiles.RangeFiles {
		require.NotContains(t, []string{"sdk.proto", "alpha.proto", "beta.proto"}, file.Path())
		require.NotRegexp(t, `^agones\b`, string(file.Package()))
		packages = append(packages, file.Package())
	}
	require.Contains(t, packages, protoreflect.FullName("worldtree.agonessdk"))
}
