package agonessdk

// Pinged reports whether a health call has come in the present period.
func (s *Sidecar) Pinged() bool { return s.pinged.Load() }
