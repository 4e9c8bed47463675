package runner

import (
	"errors"
	"time"

	"golang.org/x/sys/windows"
)

// whenUnshared retries, since Windows will not replace or remove a file while somebody reads it.
func whenUnshared(change func() error) error {
	for tries := 0; ; tries++ {
		err := change()
		if tries == 100 || !(errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)) {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}
