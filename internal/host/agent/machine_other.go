//go:build !linux

package agent

// Only Linux is measured. Elsewhere a host reports no load, and is never overloaded.

func readMachine() reading { return reading{} }
func dropCleanPages()      {}
