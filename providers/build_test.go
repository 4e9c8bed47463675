package providers_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/worldtree/worldtree/providers"
)

func TestAHostBecomesOneLabel(t *testing.T) {
	b := providers.Build{URL: "wss://{host.label}-{port.game}.example.com", LaunchURL: "game://{host.label}"}
	for host, label := range map[string]string{
		"10.0.3.7":                 "10-0-3-7",
		"::ffff:10.0.3.7":          "10-0-3-7",
		"2001:DB8::7":              "2001-0db8-0000-0000-0000-0000-0000-0007",
		"fe80::1%eth0":             "fe80-0000-0000-0000-0000-0000-0000-0001",
		"ip-10-0-3-7.ec2.internal": "ip-10-0-3-7",
		"Node7":                    "node7",
	} {
		c := b.Connection(host, map[string]int{"game": 7012})
		assert.Equal(t, "wss://"+label+"-7012.example.com", c.URL)
		assert.Equal(t, "game://"+label, c.LaunchURL)
		assert.Equal(t, host, c.Host)
	}
}

func TestFillLeavesWhatIsNotItsOwn(t *testing.T) {
	filled := providers.Fill("{map} ${map} {other} {bind}", map[string]string{"map": "{bind}", "bind": "::"})
	assert.Equal(t, "{bind} ${map} {other} ::", filled)
}
