package tool

import (
	"fmt"
	"unicode/utf8"
)

// Cut shortens text to at most maxBytes, on a rune boundary, and ends it with a note that says how
// much is missing. Text that fits is returned as it is.
func Cut(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return CutHead(text, int64(len(text)), maxBytes)
}

// CutHead is Cut for a text of which only the head was read. size is that of the whole text, or
// negative when it is not known.
func CutHead(head string, size int64, maxBytes int) string {
	note := func(missing int64) string {
		if size < 0 {
			return fmt.Sprintf("\n[cut: the result is over %d bytes]", maxBytes)
		}
		return fmt.Sprintf("\n[cut: %d of %d bytes left out]", missing, size)
	}
	if room := maxBytes - len(note(size)); room >= 0 {
		kept := prefix(head, room)
		return kept + note(size-int64(len(kept)))
	}
	const shortNote = "[cut]"
	return prefix(prefix(head, maxBytes-len(shortNote))+shortNote, maxBytes)
}

// prefix returns the whole runes among the first n bytes of text.
func prefix(text string, n int) string {
	if n >= len(text) {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:max(n, 0)]
}
