package redis_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/redis"
)

func TestSoundURLs(t *testing.T) {
	for _, url := range []string{
		"redis://127.0.0.1", "rediss://me:a%2Fb,c@127.0.0.1:1/3?pool_size=2&skip_verify=true", "unix:///run/redis.sock?db=1", "unix://:a@/run/redis.sock",
		"redis+cluster://127.0.0.1", "rediss+cluster://me:a,b@127.0.0.1:1,[::1]:2,[::1]/0?tls_server_name=redis",
		"redis+sentinel://:a@127.0.0.1,127.0.0.1:2/worlds/4?sentinel_username=me&sentinel_password=a@b&client_name=worldtree",
	} {
		client, err := redis.Connect(url)
		require.NoError(t, err, url)
		require.NoError(t, client.Close())
	}
}

func TestABadURLGetsItsRemedyAndKeepsItsPassword(t *testing.T) {
	for url, want := range map[string]string{
		"":                                 "set it like redis://",
		"redis//:hunter2@":                 "is not a Redis URL",
		"redis+ring://:hunter2@a":          "redis+cluster://",
		"redis://:hunter2%@a":              "percent-encoded",
		"redis://:1/hunter2@a":             "percent-encoded",
		"redis://:1#hunter2@a":             "percent-encoded",
		"redis://:1?hunter2@a":             "percent-encode",
		"redis+sentinel://a:1/hunter2@a/m": "percent-encoded",
		"redis+sentinel://a/m?sentinel_password=a&hunter2":   "percent-encode",
		"redis+sentinel://a/m?sentinel_password=a&hunter2=1": "percent-encode",
		"redis://:hunter2@a,b":                               "lists several hosts",
		"redis+cluster://:hunter2@a,,b":                      "node1:6379,node2:6379",
		"redis+cluster://:hunter2@a/1":                       "a cluster has only one",
		"redis+cluster://:hunter2@a?db=1":                    "cannot have db",
		"redis+sentinel://:hunter2@a":                        "does not name the master",
		"redis://:hunter2@a?tls_cs=x":                        "cannot have tls_cs",
		"redis://:hunter2@a?pool_size=many":                  "cannot have pool_size",
		"redis://:hunter2@a?tls_ca=x":                        "begin it with rediss",
		"rediss://:hunter2@a?tls_ca=none.pem":                "no such file",
		"rediss://:hunter2@a?tls_ca=url_test.go":             "holds no certificate",
		"rediss://:hunter2@a?tls_cert=url_test.go":           "both PEM files",
	} {
		_, err := redis.Connect(url)
		require.ErrorContains(t, err, want, url)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
