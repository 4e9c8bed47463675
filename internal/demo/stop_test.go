package demo_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/game/gametest"
)

func TestAStopWaitsForSavesButNotForAnUnansweredDone(t *testing.T) {
	s := area(t, "null")
	s.enter("ann")
	s.stop()
	leave := s.Expect("leave")
	select {
	case err := <-s.exited:
		require.Fail(t, "it gave up on an unconfirmed save", "%v", err)
	case <-time.After(3 * time.Second): // longer than done may take
	}
	s.Reply(leave, "left")
	s.Expect("done")
	require.NoError(t, gametest.Await(t, s.exited))
}
