package frontend

import (
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"assay/backend/lab"
	"assay/backend/service"
	"assay/backend/store"
	"assay/internal/home"
)

// testApp is the real server on an empty home.
type testApp struct {
	*Server
	t     *testing.T
	home  home.Dir
	store *store.Store
	lab   *lab.Lab
}

func startApp(t *testing.T) *testApp { return startAppWith(t, nil) }

// startWindowApp is startApp as the window runs it, with dialogs that the test answers.
func startWindowApp(t *testing.T) (*testApp, *fakeDesktop) {
	desktop := &fakeDesktop{saveFolder: t.TempDir(), opened: make(chan string, 1)}
	return startAppWith(t, desktop), desktop
}

func startAppWith(t *testing.T, desktop Desktop) *testApp { return startAppOn(t, desktop, "") }

// startAppOn is startAppWith on the machine whose /sys and /proc are under root.
func startAppOn(t *testing.T, desktop Desktop, root string) *testApp {
	t.Helper()
	dir := home.Dir(t.TempDir())
	history, err := store.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	runner := lab.New(dir, history)
	runner.Root = root
	served := service.New(dir, history, runner)
	server, err := Start(Config{Service: served, Desktop: desktop})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Close()
		_ = served.Close()
		runner.Close()
		_ = history.Close()
	})
	return &testApp{server, t, dir, history, runner}
}

type fakeDesktop struct {
	saveFolder string // empty cancels
	chosen     string // the answer to both open dialogs
	opened     chan string
}

func (d *fakeDesktop) SaveFile(_, name string) (string, error) {
	if d.saveFolder == "" {
		return "", nil
	}
	return filepath.Join(d.saveFolder, name), nil
}
func (d *fakeDesktop) OpenFile(string) (string, error)   { return d.chosen, nil }
func (d *fakeDesktop) OpenFolder(string) (string, error) { return d.chosen, nil }
func (d *fakeDesktop) OpenURL(url string)                { d.opened <- url }

// reply is a response that has been read. Redirects are not followed.
type reply struct {
	status int
	header http.Header
	body   string
}

func (a *testApp) origin() string { return "http://" + a.address.String() }

func (a *testApp) get(path string) reply {
	a.t.Helper()
	return a.send(a.request(http.MethodGet, path, nil))
}

func (a *testApp) post(path string, form url.Values) reply {
	a.t.Helper()
	request := a.request(http.MethodPost, path, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return a.send(request)
}

// request prepares a request that carries the token.
func (a *testApp) request(method, path string, body io.Reader) *http.Request {
	a.t.Helper()
	request, err := http.NewRequestWithContext(a.t.Context(), method, a.origin()+path, body)
	if err != nil {
		a.t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+a.guard.token)
	return request
}

func (a *testApp) send(request *http.Request) reply {
	a.t.Helper()
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		a.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		a.t.Fatal(err)
	}
	return reply{response.StatusCode, response.Header, string(body)}
}

// expect fails the test unless the reply has the status and holds each text.
func (r reply) expect(t *testing.T, status int, texts ...string) reply {
	t.Helper()
	if r.status != status {
		t.Fatalf("status %d, want %d:\n%s", r.status, status, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			t.Errorf("the reply lacks %q:\n%s", text, r.body)
		}
	}
	return r
}
