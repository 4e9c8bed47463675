package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Saves bounds what worlds may store.
type Saves struct {
	// MaxSize is the largest binary save. Default 256MiB.
	MaxSize Size `json:"max_size"`
	// MaxFolderSize is the most that a wrapped game's folder may hold. Default 50GiB.
	MaxFolderSize Size `json:"max_folder_size"`
	// KeepCollections is how many archived collections of a proxy keep their saves. Default 10.
	KeepCollections int `json:"keep_collections"`
	// Store is where new chunks of folders and binary saves go: file:///PATH or s3://BUCKET/PREFIX. Default PostgreSQL.
	Store StoreURL `json:"store"`
	// DeleteAfter is how long an object that is no longer needed stays there, for backups of the database. Default 14d.
	DeleteAfter Age `json:"delete_after"`
}

// Size is a number of bytes, written like 256MiB.
type Size int64

var (
	sizePattern = regexp.MustCompile(`^(\d{1,13}(?:\.\d{1,2})?) *([a-z]*)$`)
	sizeUnits   = map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
	}
)

// UnmarshalText reads a size, with its unit in any letter case.
func (s *Size) UnmarshalText(text []byte) error {
	if parts := sizePattern.FindStringSubmatch(strings.ToLower(string(text))); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64) // the pattern has checked it
		if bytes := number * sizeUnits[parts[2]]; bytes >= 1<<10 && bytes <= 1<<40 {
			*s = Size(bytes)
			return nil
		}
	}
	return fmt.Errorf("%.40q is not a size from 1KiB to 1024GiB; write a number and a unit, such as 256MiB", text)
}
