package auth

// IsHash reports whether text is a password hash that this manager can afford to check.
func IsHash(text string) bool {
	_, err := parseArgonHash(text)
	return err == nil
}
