package e2e_test

import (
	"testing"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
)

func TestMain(m *testing.M) { worldtest.Main(m) }
