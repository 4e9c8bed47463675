//go:build !linux

package agent

// Only Linux is measured. Elsewhere a host reports no load, and is never overloaded.

func readMachine() reading                       { return reading{} }
func freeDisk(string) (bytes uint64, known bool) { return 0, false }
func dropCleanPages()                            {}
