// Package leaks fails a package whose tests leave a goroutine running.
package leaks

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// grace outlasts the pauses with which background work ends by itself.
const grace = 10 * time.Second

// clusterConnections are those to a real cluster, which client-go keeps for as long as the process lasts.
var clusterConnections = goleak.IgnoreAnyFunction("golang.org/x/net/http2.(*clientConnReadLoop).run")

// Main runs a package's tests, from its TestMain. stores.Main does the same.
func Main(m *testing.M) {
	code := m.Run()
	if code != 0 {
		os.Exit(code)
	}
	if err := Find(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Find waits for all other goroutines to end, and lists those that do not.
func Find() (err error) {
	for began := time.Now(); time.Since(began) < grace; {
		http.DefaultClient.CloseIdleConnections()
		if err = goleak.Find(clusterConnections); err == nil {
			break
		}
	}
	return err
}
