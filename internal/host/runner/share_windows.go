package runner

import (
	"errors"
	"time"

	"golang.org/x/sys/windows"
)

// retryWhileInUse retries, since Windows will not replace or remove a file while somebody reads it, nor the reverse.
func retryWhileInUse(change func() error) error {
	for tries := 0; ; tries++ {
		err := change()
		inUse := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
		if tries == 100 || !inUse {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}
