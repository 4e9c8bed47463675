package config_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
)

func TestAStoreHasOneSpellingAndNoSecret(t *testing.T) {
	for written, want := range map[string]string{
		"FILE:///var//lib/my store/": "file:///var/lib/my%20store",
		"s3://worlds/":               "s3://worlds",
		"s3://worlds/a/b/?region=eu&endpoint=https://s3:9000": "s3://worlds/a/b?endpoint=https://s3:9000&region=eu",
	} {
		c, err := config.Parse("f", []byte("providers: [{name: local, kind: process}]\nsaves: {store: '"+written+"'}"))
		require.NoError(t, err)
		require.EqualValues(t, want, c.Saves.Store)
	}
	for written, want := range map[string]string{
		"/var/lib/store":                          "must be like file:///",
		"gs://worlds":                             "must be like file:///",
		"file://store":                            "three slashes",
		"s3://key:hunter2@worlds":                 "AWS_ACCESS_KEY_ID",
		"s3://minio:9000/worlds":                  "?endpoint=",
		"s3://worlds?endpoint=minio:9000":         "endpoint like",
		"s3://worlds?endpoint=http://a:hunter2@b": "no password",
		"s3://worlds?regoin=eu":                   `"regoin"`,
		"s3://worlds?credentials=hunter2":         "credentials=role",
	} {
		_, err := config.Parse("f", []byte("providers: [{name: local, kind: process}]\nsaves: {store: '"+written+"'}"))
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
