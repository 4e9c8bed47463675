package web_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/web"
)

func get(url string, headers ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, url, nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	web.Handler().ServeHTTP(w, r)
	return w
}

// served gives the file of each URL.
func served(t *testing.T) map[string]string {
	all := map[string]string{"/": "dist/index.html", "/admin": "dist/admin.html", "/docs": "dist/docs.html"}
	assets, err := filepath.Glob("dist/assets/*")
	require.NoError(t, err)
	require.NotEmpty(t, assets)
	for _, name := range assets {
		all["/assets/"+filepath.Base(name)] = name
	}
	return all
}

func TestEveryFileIsServedPlainZippedAndCached(t *testing.T) {
	for url, name := range served(t) {
		want, err := os.ReadFile(name)
		require.NoError(t, err)
		require.True(t, web.Has(url), url)

		plain := get(url, "Accept-Encoding", "br, gzip;q=0")
		require.Equal(t, want, plain.Body.Bytes(), url)
		header := plain.Header()
		require.Regexp(t, `^(text/(html|javascript|css)|image/svg)`, header.Get("Content-Type"), url)
		require.Equal(t, "nosniff", header.Get("X-Content-Type-Options"))
		require.Equal(t, "no-referrer", header.Get("Referrer-Policy"))
		require.Equal(t, "Accept-Encoding", header.Get("Vary"))
		immutable := strings.Contains(header.Get("Cache-Control"), "immutable")
		require.Equal(t, strings.HasPrefix(url, "/assets/"), immutable, url)

		zipped := get(url, "Accept-Encoding", "br, gzip")
		require.Equal(t, "gzip", zipped.Header().Get("Content-Encoding"))
		unzip, err := gzip.NewReader(zipped.Body)
		require.NoError(t, err)
		got, err := io.ReadAll(unzip)
		require.NoError(t, err)
		require.Equal(t, want, got, url)

		require.Equal(t, http.StatusNotModified, get(url, "If-None-Match", header.Get("ETag")).Code)
		require.Equal(t, http.StatusOK, get(url, "If-None-Match", `W/"older"`).Code)
	}
}

func TestPagesHaveAStrictPolicy(t *testing.T) {
	for _, url := range []string{"/", "/admin", "/docs"} {
		policy := get(url).Header().Get("Content-Security-Policy")
		require.Subset(t, strings.Split(policy, "; "), []string{
			"default-src 'none'", "script-src 'self'", "style-src 'self'", "frame-ancestors 'none'", "base-uri 'none'",
		})
	}
}

func TestAClosingSlashRedirectsWithinAnyPrefix(t *testing.T) {
	for url, want := range map[string]string{"/admin/": "../admin", "/docs/?a=b": "../docs?a=b"} {
		w := get(url)
		require.Equal(t, http.StatusPermanentRedirect, w.Code)
		require.Equal(t, want, w.Header().Get("Location"))
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for _, url := range []string{
		"//", "/admin//", "/admin/x", "/assets", "/assets/",
		"/assets/gone.js", "/assets/../index.html", "/openapi.json",
	} {
		require.False(t, web.Has(url), url)
		require.Equal(t, http.StatusNotFound, get(url).Code, url)
	}
}

// Vite names in the HTML all that a page loads at once: its script, that script's imports and their styles.
func TestTheFirstPageIsAtMost100KBZipped(t *testing.T) {
	links := regexp.MustCompile(`(?:src|href)="([^"]+)"`).FindAllStringSubmatch(get("/").Body.String(), -1)
	size, kinds := get("/", "Accept-Encoding", "gzip").Body.Len(), []string{}
	for _, link := range links {
		require.True(t, strings.HasPrefix(link[1], "./assets/"), link[1])
		w := get(link[1][1:], "Accept-Encoding", "gzip")
		require.Equal(t, http.StatusOK, w.Code, link[1])
		size, kinds = size+w.Body.Len(), append(kinds, path.Ext(link[1]))
	}
	require.Subset(t, kinds, []string{".js", ".css"})
	t.Logf("the first page is %d bytes", size)
	require.LessOrEqual(t, size, 100_000)
}

func TestNoFileNamesAnotherHost(t *testing.T) {
	address := regexp.MustCompile(`(?:https?|wss?)://[\w.-]+`)
	for url := range served(t) {
		for _, found := range address.FindAllString(get(url).Body.String(), -1) {
			require.Equal(t, "http://www.w3.org", found,
				"%s may name only XML namespaces, which are never fetched", url)
		}
	}
}
