// Package web embeds the pages that the manager serves.
package web

import (
	_ "embed"
	"net/http"
)

//go:embed dist/index.html
var index []byte

// Has reports whether there is a page at path.
func Has(path string) bool { return path == "/" }

// Handler serves the pages.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src 'none'")
		_, _ = w.Write(index) // the caller may have gone
	})
}
