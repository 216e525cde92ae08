package redistest

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
)

// frame is one value of Redis's protocol, version 2 or 3.
type frame struct {
	raw     []byte
	strings []string // the bulk strings in it: for a command, its arguments
}

func (f *frame) read(in *bufio.Reader) error {
	line, err := in.ReadBytes('\n')
	if err != nil {
		return err
	}
	f.raw = append(f.raw, line...)
	n, _ := strconv.Atoi(string(bytes.TrimSpace(line[1:]))) // a length only for the kinds below
	switch line[0] {
	case '$', '=', '!':
		if n < 0 {
			return nil
		}
		body := make([]byte, n+len("\r\n"))
		if _, err := io.ReadFull(in, body); err != nil {
			return err
		}
		f.raw, f.strings = append(f.raw, body...), append(f.strings, string(body[:n]))
	case '%':
		n *= 2
		fallthrough
	case '*', '~', '>':
		for range n {
			if err := f.read(in); err != nil {
				return err
			}
		}
	}
	return nil
}
