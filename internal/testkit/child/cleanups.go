package child

import (
	"errors"
	"slices"
)

// Cleanups undoes what a run has set up. Its zero value is ready to use.
type Cleanups struct{ steps []func() error }

// Later adds a step to Close.
func (c *Cleanups) Later(step func() error) { c.steps = append(c.steps, step) }

// Close takes the steps, the last one first.
func (c *Cleanups) Close() (err error) {
	for _, step := range slices.Backward(c.steps) {
		err = errors.Join(err, step())
	}
	return err
}
