package wire

import (
	"net/url"
	"strings"
)

// FillURL replaces a placeholder of a launch URL with a value, which it escapes for any part of a URL.
func FillURL(template, placeholder, value string) string {
	return strings.ReplaceAll(template, placeholder, strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
}
