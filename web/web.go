// Package web embeds the pages that the manager serves. `make web` builds them from src into dist.
package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
)

// policy lets a page open a socket to any host, since game servers may run anywhere.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self' ws: wss:; form-action 'none'; frame-ancestors 'none'; base-uri 'none'"

//go:embed all:dist
var dist embed.FS

var pages = map[string]string{"/": "index.html", "/admin": "admin.html", "/docs": "docs.html"}

// types replaces the system's MIME table, which is wrong on some Windows machines.
var types = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// files holds each file by its URL's path. None is read or compressed until it is asked for.
var files = sync.OnceValue(func() map[string]*file {
	all := map[string]*file{}
	for url, name := range pages {
		all[url] = newFile("dist/"+name, "no-cache")
	}
	assets, _ := fs.Glob(dist, "dist/assets/*") // the pattern is valid
	for _, name := range assets {
		// An asset's name holds a hash of its content.
		all[strings.TrimPrefix(name, "dist")] = newFile(name, "public, max-age=31536000, immutable")
	}
	return all
})

type file struct {
	name, caching string
	zipped        func() (content []byte, etag string)
}

func newFile(name, caching string) *file {
	f := &file{name: name, caching: caching}
	f.zipped = sync.OnceValues(func() ([]byte, string) {
		var out bytes.Buffer
		plain, zip := f.plain(), gzip.NewWriter(&out)
		_, _ = zip.Write(plain) // a buffer cannot fail
		_ = zip.Close()
		return out.Bytes(), fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(plain))
	})
	return f
}

func (f *file) plain() []byte {
	content, _ := dist.ReadFile(f.name) // the name is of an embedded file
	return content
}

// Has reports whether there is a page or an asset at path.
func Has(path string) bool { return files()[path] != nil || slashed(path) }

// slashed reports whether url is a page's with a closing slash, under which its relative URLs would break.
func slashed(url string) bool {
	page, ok := strings.CutSuffix(url, "/")
	return ok && page != "/" && pages[page] != ""
}

// Handler serves the pages and their assets.
func Handler() http.Handler { return http.HandlerFunc(serve) }

func serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	if slashed(r.URL.Path) {
		// http.Redirect would make the URL absolute, and so lose a path prefix.
		header.Set("Location", strings.TrimSuffix("../"+path.Base(r.URL.Path)+"?"+r.URL.RawQuery, "?"))
		w.WriteHeader(http.StatusPermanentRedirect)
		return
	}
	f := files()[r.URL.Path]
	if f == nil {
		http.NotFound(w, r)
		return
	}
	content, etag := f.zipped()
	if acceptsGzip(r) && r.Header.Get("Range") == "" {
		header.Set("Content-Encoding", "gzip")
	} else {
		content = f.plain()
	}
	if kind, ok := types[path.Ext(f.name)]; ok {
		header.Set("Content-Type", kind)
	}
	header.Add("Vary", "Accept-Encoding")
	header.Set("Cache-Control", f.caching)
	header.Set("ETag", etag)
	http.ServeContent(w, r, f.name, time.Time{}, bytes.NewReader(content))
}

func acceptsGzip(r *http.Request) bool {
	for offer := range strings.SplitSeq(strings.ToLower(r.Header.Get("Accept-Encoding")), ",") {
		coding, weight, _ := strings.Cut(strings.ReplaceAll(offer, " ", ""), ";q=")
		if coding == "gzip" {
			q, err := strconv.ParseFloat(weight, 64)
			return err != nil || q > 0
		}
	}
	return false
}
