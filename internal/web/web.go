// Package web is the web page. Its files are embedded, hold no data and need no
// token: the page gets all that it shows from the HTTP API.
package web

import (
	"bytes"
	"embed"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/stile-workflows/stile/internal/storage/codec"
)

//go:embed page
var files embed.FS

// policy lets the page load and call only its own origin. With no Trusted Types
// policy allowed, the browser refuses to parse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// types does not rely on the machine's table, since a browser refuses a module of the wrong type.
var types = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
}

// Handler serves the page at /, and its files under /ui/.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "index.html") })
	mux.HandleFunc("GET /ui/", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, strings.TrimPrefix(r.URL.Path, "/ui/")) })
	return mux
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := files.ReadFile("page/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", types[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", `"`+codec.Hash(content)+`"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// Address opens the page of a server with its token. A browser never sends a fragment.
func Address(origin, token string) string { return origin + "/#token=" + url.QueryEscape(token) }
