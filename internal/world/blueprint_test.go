package world_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestTheFirstRuleThatMatchesHolds(t *testing.T) {
	rules := []wire.BlueprintRule{
		{Build: "other", Max: 9},
		{Build: "game", Hosts: []string{"one", "Big-*", "a*b*ba"}, Max: 1},
		{Build: "game", Hosts: []string{"*"}, Region: "eu", Max: 2},
	}
	for host, want := range map[string]int{"ONE": 1, "big-": 1, "big-7": 1, "abba": 1, "a-b-ba": 1, "aba": 2, "one-2": 2, "not-big-7": 2} {
		rule, _ := world.RuleFor(rules, "game", host, "eu")
		require.Equal(t, want, rule.Max, host)
		_, ok := world.RuleFor(rules, "game", host, "us")
		require.Equal(t, want == 1, ok, host)
	}
}
