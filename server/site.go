package server

import (
	"io/fs"
	"net/http"
	"path"
	"strings"
)

// NoDashboard tells the user of a server without a site how to get one.
const NoDashboard = `The API works, but the dashboard's files were not found. ` +
	`In a checkout of chatkeep, run "./build.sh run"; or run "./build.sh" and pass "--site dist/site".`

// sitePolicy is the same as in worker/_headers, which explains it.
const sitePolicy = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; " +
	"connect-src 'self' https: http: wss: ws: data: blob:; img-src 'self' https: http: data: blob:; " +
	"media-src 'self' data: blob:; object-src 'none'; frame-src 'none'; base-uri 'none'; " +
	"form-action 'none'; frame-ancestors 'none'"

// serveSite serves files, and a folder's index.html. It lists no folder and shows no dot file.
func (s *Server) serveSite(w http.ResponseWriter, r *http.Request) {
	if s.site == nil {
		http.Error(w, NoDashboard, http.StatusNotFound)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "the API is under /api", http.StatusMethodNotAllowed)
		return
	}
	name := r.URL.Path
	if strings.HasSuffix(name, "/") {
		name += "index.html"
	}
	name = path.Clean("/" + name)
	info, err := fs.Stat(s.site, name[1:])
	if err != nil || !info.Mode().IsRegular() || strings.Contains(name, "/.") {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache") // the names stay the same from one release to the next
	w.Header().Set("Content-Security-Policy", sitePolicy)
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	w.Header().Set("Referrer-Policy", "no-referrer")
	http.ServeFileFS(w, r, s.site, name)
}
