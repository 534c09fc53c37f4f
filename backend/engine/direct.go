package engine

import (
	"net/http"
	"strings"
)

// Direct addresses another program's request to the engine. Where Assay has a key for it, that replaces the program's.
func (s *Server) Direct(request *http.Request) {
	path := request.URL.Path
	if rest, versioned := strings.CutPrefix(path, "/v1/"); versioned {
		path = s.api.V1 + "/" + rest
	}
	own, err := s.api.Request(request.Context(), request.Method, s.api.URL(path), nil)
	if err != nil {
		request.URL.Host = "" // the request then fails
		return
	}
	own.URL.RawQuery = strings.Trim(own.URL.RawQuery+"&"+request.URL.RawQuery, "&")
	own.Header.Del("User-Agent")
	if own.Header.Get("Authorization") != "" {
		request.Header.Del("X-Api-Key")
	}
	request.URL, request.Host = own.URL, ""
	for name, values := range own.Header {
		request.Header[name] = values
	}
}
