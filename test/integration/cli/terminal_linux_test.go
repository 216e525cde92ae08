package cli_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, tty *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Skip("this test needs a pseudo-terminal: ", err)
	}
	t.Cleanup(func() { _ = keyboard.Close() })
	var number uint32
	for _, request := range []uintptr{syscall.TIOCSPTLCK, syscall.TIOCGPTN} { // unlock it, and ask for its number
		_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, keyboard.Fd(), request, uintptr(unsafe.Pointer(&number)))
		require.Zero(t, errno)
	}
	tty, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = tty.Close() })
	return keyboard, tty
}

func TestAtATerminalCtrlCCancelsATurnAPasteIsOneMessageAndCtrlCAtThePromptExits(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Script: fakeprovider.Sequence(fakeprovider.Reply{Chunks: []string{"so far", " never"}, After: 1, Gate: gate})})
	keyboard, tty := openTerminal(t)
	chat := shellOf(t, r).command("chat")
	chat.Stdin, chat.Stdout, chat.Stderr = tty, tty, tty
	chat.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, chat.Start())
	screen := &chat.stdout
	go func() { _, _ = io.Copy(screen, keyboard) }()
	press := func(keys string) {
		_, err := keyboard.WriteString(keys)
		require.NoError(t, err)
	}
	awaitPrompt := func(n int) {
		rig.Eventually(t, "the prompt is up", func() bool { return strings.Count(screen.String(), "\x1b[?2004h") == n })
	}

	awaitPrompt(1)
	press("hix\x7f\r")
	screen.await(t, "so far")
	press("\x03")
	gate.AwaitHangup(t)

	awaitPrompt(2)
	press("Sum up: \x1b[200~one\rtwo\r\x1b[201~\r")
	awaitPrompt(3)
	require.Equal(t, []string{"hi", "Sum up: one\ntwo"}, r.Provider.LastRequest().Texts("user"))
	press("half\x03")
	chat.exits(0)
	require.Len(t, r.Provider.Requests(), 2)
}
