//go:build linux

package smoke

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"assay/internal/testkit"
)

// patience is for a loaded machine; nothing waits for it when all is well.
const patience = 90 * time.Second

// desktop is a user's session: a home folder and, once opened, a display.
type desktop struct {
	*testing.T
	folder string
	env    []string
}

func newDesktop(t *testing.T) *desktop {
	// Not t.TempDir, whose removal fails if WebKit's processes write a last file.
	folder, err := os.MkdirTemp("", "assay-smoke-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return &desktop{T: t, folder: folder, env: []string{
		"HOME=" + folder, "PATH=" + folder + ":" + os.Getenv("PATH"), "LANG=C.UTF-8", "HF_HUB_OFFLINE=1", "ASSAY_LOCK_DIR=" + folder,
		"NO_AT_BRIDGE=1", "DBUS_SESSION_BUS_ADDRESS=disabled:", "GSETTINGS_BACKEND=memory",
	}}
}

// openDisplay starts Xvfb with a window manager, which gives focus and closes windows.
func (d *desktop) openDisplay() {
	testkit.Program(d, "xdotool")
	server := d.start(testkit.Program(d, "Xvfb"), "-displayfd", "1", "-screen", "0", "1440x950x24", "-noreset")
	d.env = append(d.env, "DISPLAY=:"+server.readLine())
	d.start(testkit.Program(d, "openbox"), "--startup", "echo ready").readLine()
}

func (d *desktop) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env, command.Dir = d.env, d.folder
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

type process struct {
	*desktop
	*exec.Cmd
	stdout *os.File
	exited chan struct{}
}

func (d *desktop) start(program string, args ...string) *process {
	stdout, writer, pipeErr := os.Pipe()
	log, logErr := os.CreateTemp(d.folder, "log")
	p := &process{d, d.command(program, args...), stdout, make(chan struct{})}
	p.Stdout, p.Stderr = writer, log
	if err := errors.Join(pipeErr, logErr, p.Start(), writer.Close(), log.Close()); err != nil {
		d.Fatal(err)
	}
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	d.Cleanup(func() {
		_ = p.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(10*time.Second, func() { _ = p.Process.Kill() }).Stop()
		<-p.exited
		_ = stdout.Close()
		if text, _ := os.ReadFile(log.Name()); d.Failed() {
			d.Logf("%s wrote:\n%s", program, text)
		}
	})
	return p
}

func (p *process) readLine() string {
	_ = p.stdout.SetReadDeadline(time.Now().Add(patience))
	line, err := bufio.NewReader(p.stdout).ReadString('\n')
	if err != nil {
		p.Fatalf("%s printed no line: %v", p.Path, err)
	}
	return strings.TrimSpace(line)
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) expectCleanExit() {
	p.Helper()
	p.until("Assay has exited", p.hasExited)
	if !p.ProcessState.Success() {
		p.Fatalf("Assay ended with %s", p.ProcessState)
	}
}

// until presses the keys again and again: nothing outside the window tells when a page is ready for them.
func (d *desktop) until(what string, holds func() bool, keys ...string) {
	d.Helper()
	for deadline, turn := time.Now().Add(patience), 0; !holds(); turn++ {
		if time.Now().After(deadline) {
			d.Fatalf("gave up waiting until %s", what)
		}
		if len(keys) > 0 && turn%5 == 0 {
			d.xdotool(append([]string{"key"}, keys...)...)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (d *desktop) xdotool(args ...string) string {
	output, _ := d.command(testkit.Program(d, "xdotool"), args...).Output() // it fails while no window has the focus
	return strings.TrimSpace(string(output))
}

func (d *desktop) focus() string { return d.xdotool("getactivewindow", "getwindowname") }

func (d *desktop) waitForFocus(title string, keys ...string) {
	d.Helper()
	d.until("the focus is on "+title, func() bool { return d.focus() == title }, keys...)
}
