package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxMessageBytes is far above a server's default limit on a body, and only keeps an endless pipe from filling memory.
const maxMessageBytes = 32 << 20

var (
	errLongMessage = fmt.Errorf("a message may have at most %s", size(maxMessageBytes))
	errNotText     = errors.New("the message is not text in UTF-8, or in UTF-16 with a byte order mark")
)

// messageOf joins a command's arguments, with all of stdin after them if one is "-". No arguments give "".
func messageOf(p Process, args []string) (string, error) {
	if len(args) == 0 {
		return "", nil
	}
	words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-" })
	message := strings.Join(args, " ")
	switch {
	case len(words) == len(args)-1 && (args[0] == "-" || args[len(args)-1] == "-"): // elsewhere it is a minus
		text, err := io.ReadAll(io.LimitReader(decoded(p.Stdin), maxMessageBytes+1))
		switch {
		case err != nil:
			return "", err
		case len(text) > maxMessageBytes:
			return "", errLongMessage
		case len(bytes.TrimSpace(text)) == 0:
			return "", errors.New("stdin is empty")
		}
		message = strings.Trim(strings.Join(words, " ")+"\n\n"+strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
	case isRedirected(p.Stdin):
		p.note("note: stdin is not sent; to send it, end the message with -")
	}
	if strings.TrimSpace(message) == "" {
		return "", errors.New("the message is empty")
	}
	return message, checkText(message)
}

func isRedirected(stdin io.Reader) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0)
}

// decoded follows a byte order mark, which Windows tools write.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// checkText refuses what JSON would silently turn into other characters.
func checkText(message string) error {
	if !utf8.ValidString(message) || strings.Contains(message, "\x00") {
		return errNotText
	}
	return nil
}

// lines gives a message for each line, and then io.EOF.
func lines(r io.Reader) func() (string, error) {
	scanner := bufio.NewScanner(decoded(r))
	scanner.Buffer(nil, maxMessageBytes)
	return func() (string, error) {
		if scanner.Scan() {
			return scanner.Text(), checkText(scanner.Text())
		} else if errors.Is(scanner.Err(), bufio.ErrTooLong) {
			return "", errLongMessage
		}
		return "", cmp.Or(scanner.Err(), io.EOF)
	}
}

// prompt reads messages from a terminal, with editing and history. Ctrl-C and Ctrl-D give io.EOF.
// The terminal is raw only while it reads, so that Ctrl-C is a signal during a turn.
func prompt(p Process) func() (string, error) {
	fd := int(p.Stdin.(*os.File).Fd())
	keys := &keyboard{in: bufio.NewReader(p.Stdin)}
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys, p.Stderr}, "> ")
	return func() (string, error) {
		cooked, err := term.MakeRaw(fd)
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(fd, cooked) }()
		if width, height, err := term.GetSize(fd); err == nil && width > 0 {
			_ = editor.SetSize(width, height) // fails only as the next write does
		}
		editor.SetBracketedPasteMode(true)
		defer editor.SetBracketedPasteMode(false)

		var message []string
		for editor.SetPrompt("> "); ; editor.SetPrompt("  ") {
			line, err := editor.ReadLine()
			if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
				fmt.Fprint(p.Stderr, "\r\n")
				return "", err
			}
			if message = append(message, line); !keys.pasting {
				return strings.TrimRight(strings.Join(message, "\n"), "\n"), nil
			}
		}
	}
}

// keyboard notices pasted text, whose lines are one message and not a paid turn each. It hands over
// a byte at a time, so that pasting describes the byte that the editor has reached.
type keyboard struct {
	in      *bufio.Reader
	recent  [6]byte
	pasting bool
}

func (k *keyboard) Read(p []byte) (int, error) {
	b, err := k.in.ReadByte()
	if err != nil {
		return 0, err
	}
	copy(k.recent[:], k.recent[1:])
	k.recent[len(k.recent)-1], p[0] = b, b
	switch string(k.recent[:]) {
	case "\x1b[200~":
		k.pasting = true
	case "\x1b[201~":
		k.pasting = false
	}
	return 1, nil
}
