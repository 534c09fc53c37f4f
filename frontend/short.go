package frontend

import (
	"io"
	"net/http"
)

// sendShortPost answers with the Markdown for the runs that id names, or for the sides a and b.
func (s *Server) sendShortPost(w http.ResponseWriter, r *http.Request) (err error) {
	var post string
	if query := r.URL.Query(); query.Has("a") {
		post, err = s.service.ShortComparison(query.Get("a"), query.Get("b"))
	} else {
		post, err = s.service.ShortPost(query["id"]...)
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, err = io.WriteString(w, post)
	return err
}
