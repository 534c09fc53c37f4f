package frontend

import (
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"assay/internal/fault"
)

func TestNothingIsServedWithoutTheToken(t *testing.T) {
	app := startApp(t)
	for _, route := range []string{
		"GET /", "GET /history", "GET /static/app.js", "GET /live/updates", "GET /no-such-page",
		"POST /starter", "POST /setup", "GET /?token=", "GET /?token=" + app.guard.token[1:],
	} {
		method, path, _ := strings.Cut(route, " ")
		request := app.request(method, path, nil)
		request.Header.Del("Authorization")
		if got := app.send(request); got.status != http.StatusUnauthorized || got.header.Get("Set-Cookie") != "" {
			t.Errorf("%s: status %d, cookie %q", route, got.status, got.header.Get("Set-Cookie"))
		}
	}
}

func TestTheTokenIsNotEnoughFromAnotherHostOrPage(t *testing.T) {
	app := startApp(t)
	for name, c := range map[string]struct {
		method, host string
		header       http.Header
		want         int
	}{
		"a name rebound to loopback":   {"GET", "rebound.example", nil, 403},
		"a name that starts like ours": {"GET", "localhost.example", nil, 403},
		"a tunnel on another port":     {"POST", "localhost:9", http.Header{"Origin": {"http://localhost:9"}}, 204},
		"IPv6":                         {"GET", "[::1]:9", nil, 200},
		"a form on another site":       {"POST", "", http.Header{"Origin": {"https://other.example"}}, 403},
		"a form on another port":       {"POST", "", http.Header{"Origin": {"http://127.0.0.1:9"}}, 403},
		"a sandboxed form":             {"POST", "", http.Header{"Origin": {"null"}}, 403},
		"a form without an origin":     {"POST", "", http.Header{"Sec-Fetch-Site": {"same-site"}, "Sec-Fetch-Dest": {"document"}}, 403},
		"an image on another port":     {"GET", "", http.Header{"Sec-Fetch-Site": {"same-site"}, "Sec-Fetch-Dest": {"image"}}, 403},
		"a frame":                      {"GET", "", http.Header{"Sec-Fetch-Site": {"cross-site"}, "Sec-Fetch-Dest": {"iframe"}}, 403},
		"the window's first hop":       {"GET", "", http.Header{"Sec-Fetch-Site": {"cross-site"}, "Sec-Fetch-Dest": {"document"}}, 200},
	} {
		request := app.request(c.method, map[string]string{"GET": "/history", "POST": "/settings/theme"}[c.method], nil)
		request.Host = c.host // only the header: the connection is still to the test's server
		for key, values := range c.header {
			request.Header[key] = values
		}
		if got := app.send(request).status; got != c.want {
			t.Errorf("%s: status %d, want %d", name, got, c.want)
		}
	}
}

func TestTheWebsocketChecksTokenAndOrigin(t *testing.T) {
	app := startApp(t)
	address := "ws://" + app.address.String() + "/live/updates"
	for _, c := range []struct {
		query, origin string
		want          int
	}{
		{"", app.origin(), http.StatusUnauthorized},
		{"?token=" + app.guard.token, "http://127.0.0.1:9", http.StatusForbidden},
		{"?token=" + app.guard.token, app.origin(), http.StatusSwitchingProtocols},
	} {
		conn, response, err := new(websocket.Dialer).DialContext(t.Context(), address+c.query, http.Header{"Origin": {c.origin}})
		if response == nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != c.want {
			t.Errorf("%+v: status %d", c, response.StatusCode)
		}
		if conn != nil {
			_ = conn.Close()
		}
	}
}

func TestTwoServersKeepTheirOwnCookies(t *testing.T) {
	first, second := startApp(t), startApp(t)
	jar, _ := cookiejar.New(nil)
	client := http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}
	for _, address := range []string{first.URL(), second.URL(), first.origin() + "/history", second.origin() + "/history"} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s: status %d", address, response.StatusCode)
		}
	}
}

func TestACookieIsWorthlessToAnotherUser(t *testing.T) {
	g := newGuard()
	send := func(user int, query string, cookie *http.Cookie) *httptest.ResponseRecorder {
		g.sender = func(*http.Request) (int, bool) { return user, true }
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1:9/"+query, nil)
		if cookie != nil {
			request.AddCookie(cookie)
		}
		response := httptest.NewRecorder()
		g.protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(response, request)
		return response
	}
	cookie, err := http.ParseSetCookie(send(1000, "?token="+g.token, nil).Header().Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || strings.Contains(cookie.Value, g.token) {
		t.Fatalf("cookie %v, error %v", cookie, err)
	}
	for user, want := range map[int]int{1000: 200, 1001: 401, -1: 401} {
		if got := send(user, "", cookie).Code; got != want {
			t.Errorf("user %d: status %d, want %d", user, got, want)
		}
	}
}

func TestListenIsLoopbackOnly(t *testing.T) {
	for _, address := range []string{"", "0", ":0", "localhost", "localhost:0", "127.0.0.1"} {
		listener, err := listen(address)
		if err != nil || !strings.HasPrefix(listener.Addr().String(), "127.0.0.1:") {
			t.Fatalf("%q: listener %v, error %v", address, listener, err)
		}
		_ = listener.Close()
	}
	taken := startApp(t).address.String()
	for address, want := range map[string]string{
		"0.0.0.0:0": "ssh -L", "[::]:0": "ssh -L", "lab.example:0": "ssh -L",
		"a:b:c": "not an address", "127.0.0.1:99999": "another port", taken: "another port",
	} {
		if _, err := listen(address); len(fault.Inputs(err)) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want bad input with %q", address, err, want)
		}
	}
}

func TestPagesCarryAStrictPolicyAndNeverTheToken(t *testing.T) {
	app := startApp(t)
	page := app.get("/history?q=x&token="+app.guard.token).expect(t, 200)
	policy := page.header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "default-src 'none'; script-src 'self';") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	if strings.Contains(page.body, app.guard.token) {
		t.Error("the page holds the token")
	}
}

func TestTheLiveViewLeadsOnlyToPagesOfTheApp(t *testing.T) {
	app := startApp(t)
	app.get("/live?then=/ledger").expect(t, 200, `data-then="/ledger"`)
	for _, then := range []string{"//other.example", `/\other.example`, "/\t/other.example", "https://other.example", "javascript:1"} {
		app.get("/live?then="+url.QueryEscape(then)).expect(t, 200, `data-then=""`)
	}
}
