package disk

// Free is not measured on Windows.
func Free(string) (bytes int64, known bool) { return 0, false }
