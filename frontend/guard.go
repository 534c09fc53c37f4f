package frontend

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"assay/internal/proc"
)

const tokenParameter = "token"

// guard admits only the holder of the token. A recipe launches programs, so
// whoever passes it can run code as this user. docs/security.md has the reasoning.
type guard struct {
	token  string
	sender func(*http.Request) (user int, known bool)
}

func newGuard() guard { return guard{token: rand.Text(), sender: proc.Sender} }

func (g guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setSecurityHeaders(w.Header(), r)
		switch {
		case !isLoopbackHost(hostOf(r).Hostname()):
			http.Error(w, "Assay answers only at 127.0.0.1, [::1] or localhost.", http.StatusForbidden)
		case comesFromAnotherPage(r):
			http.Error(w, "Assay answers only its own pages.", http.StatusForbidden)
		case g.presentsToken(r):
			http.SetCookie(w, g.cookie(r))
			next.ServeHTTP(w, withoutToken(r))
		case g.presentsCookie(r):
			next.ServeHTTP(w, withoutToken(r))
		default:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "This address needs Assay's token. Open the whole address that Assay printed when it started: the token changes with each start.", http.StatusUnauthorized)
		}
	})
}

func (g guard) presentsToken(r *http.Request) bool {
	bearer, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	return sameSecret(r.URL.Query().Get(tokenParameter), g.token) || sameSecret(bearer, g.token)
}

func (g guard) presentsCookie(r *http.Request) bool {
	want := g.cookie(r)
	// A page on another port can add a cookie of the same name, so look at them all.
	for _, cookie := range r.CookiesNamed(want.Name) {
		if sameSecret(cookie.Value, want.Value) {
			return true
		}
	}
	return false
}

// cookie stands in for the token. Browsers share cookies between the ports of a
// host. So its name holds the port, lest two servers overwrite each other's,
// and its value is good only for the user who showed the token, in case the
// browser hands it to another user's server.
func (g guard) cookie(r *http.Request) *http.Cookie {
	signature := hmac.New(sha256.New, []byte(g.token))
	user, known := g.sender(r)
	signature.Write(fmt.Append(nil, user, known))
	return &http.Cookie{ //nolint:gosec // Secure needs TLS, and this is loopback.
		Name:     "assay-" + hostOf(r).Port(),
		Value:    hex.EncodeToString(signature.Sum(nil)),
		Path:     "/",
		HttpOnly: true,
		// Strict would be lost on the window's hop from its own scheme.
		SameSite: http.SameSiteLaxMode,
	}
}

func sameSecret(got, want string) bool {
	return subtle.ConstantTimeCompare([]byte(got), []byte(want)) == 1
}

// withoutToken keeps the token out of any link that a page builds from its own address.
func withoutToken(r *http.Request) *http.Request {
	query := r.URL.Query()
	if !query.Has(tokenParameter) {
		return r
	}
	query.Del(tokenParameter)
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	return r
}

func hostOf(r *http.Request) *url.URL { return &url.URL{Host: r.Host} }

// isLoopbackHost refuses every name that DNS could point here. Any port
// passes, since an SSH tunnel may change it.
func isLoopbackHost(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// comesFromAnotherPage lets another page do one thing: send the whole tab
// here by a link, which shows that page nothing and changes nothing.
func comesFromAnotherPage(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host {
		return true
	}
	switch r.Header.Get("Sec-Fetch-Site") {
	case "", "none", "same-origin":
		return false
	default:
		return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
	}
}

func setSecurityHeaders(header http.Header, r *http.Request) {
	sockets := ""
	// Older WebKit does not count the page's own websocket as 'self'. The policy's grammar has no IPv6 addresses.
	if host := hostOf(r).Hostname(); isLoopbackHost(host) && !strings.Contains(host, ":") {
		sockets = " ws://" + r.Host
	}
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; "+
		"img-src 'self' blob: data:; connect-src 'self'"+sockets+"; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Cache-Control", "no-store")
}
