package config

import (
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxIDBytes = 200

var (
	reference    = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	bareVariable = regexp.MustCompile(`^(\$[A-Z_][A-Z0-9_]*|\$\(\w+\)|%\w+%)$`)
	headerName   = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
)

// expanded returns a scalar with its variables filled in. That happens after parsing, so no
// variable can change the file's structure.
func (v value) expanded() (string, bool) {
	switch {
	case !v.set():
		return "", false
	case v.is(nullNode):
		v.fail("has no value; give it one or remove the line")
		return "", false
	case !v.is(scalarNode):
		v.fail("takes one value, not a list or a mapping; quote text that has brackets or a colon")
		return "", false
	case v.origin != "":
		return v.node.text, true
	}
	ok := true
	text := reference.ReplaceAllStringFunc(v.node.text, func(ref string) string {
		if ref == "$${" {
			return "${"
		}
		name, closed := strings.CutSuffix(ref[2:], "}")
		content, set := v.r.env[name]
		switch {
		case !closed || !variableName.MatchString(name):
			v.fail("has a ${ that is not of the form ${NAME}; write $${ for a literal ${")
		case !set:
			v.fail("the variable ${%s} is not set; set it in the environment", name)
		case strings.TrimSpace(content) == "":
			v.fail("the variable ${%s} is empty; give it a value", name)
		default:
			// A secret that was read from a file often ends in a newline.
			return strings.TrimRight(content, "\r\n")
		}
		ok = false
		return ""
	})
	if ok && text != v.node.text {
		v.r.cfg.written[text] = v.node.text
		v.r.cfg.written[strings.TrimSpace(text)] = v.node.text
	}
	return text, ok
}

// text reads free text, which may be empty.
func (v value) text() string {
	text, _ := v.expanded()
	return text
}

// word reads text that must not be empty, without the space around it.
func (v value) word() (string, bool) {
	text, ok := v.expanded()
	if text = strings.TrimSpace(text); ok && text == "" {
		v.fail("is empty; give it a value or remove it")
		return "", false
	}
	return text, ok
}

func (v value) wordOr(fallback string) string {
	if text, ok := v.word(); ok {
		return text
	}
	return fallback
}

func (v value) id() string {
	text, ok := v.word()
	if ok {
		v.checkID(text)
	}
	return text
}

func (v value) checkID(id string) {
	if id == "" || len(id) > maxIDBytes || !utf8.ValidString(id) || strings.TrimSpace(id) != id ||
		strings.ContainsFunc(id, func(c rune) bool { return !unicode.IsGraphic(c) }) {
		v.fail("%q is not a usable name; use 1 to %d bytes of printable UTF-8 with no space at either end", clip(id), maxIDBytes)
	}
}

// secret reads a key or a password. Its messages never show it.
func (v value) secret() string {
	text, ok := v.word()
	switch {
	case !ok:
	case v.origin == "" && bareVariable.MatchString(v.node.text):
		v.fail("looks like the name of a variable, and would be used as it stands; write it as ${NAME}")
	case strings.ContainsFunc(text, unicode.IsControl):
		v.fail("has a line break or another control character in it; copy it again")
	}
	return text
}

// bearer reads a secret that travels in an Authorization header.
func (v value) bearer() string {
	text := v.secret()
	if strings.ContainsFunc(text, func(c rune) bool { return c == ' ' || c > '~' }) {
		v.fail("has a space or a character outside ASCII in it; give the key alone, with no Bearer or curly quotes")
	}
	return text
}

// oneOf reads one of some words, in any letter case and with any separator.
func (v value) oneOf(fallback string, choices ...string) string {
	text, ok := v.word()
	if !ok {
		return fallback
	}
	for _, choice := range choices {
		if fold(text) == fold(choice) {
			return choice
		}
	}
	v.reject("is unknown; use one of %s", strings.Join(choices, ", "))
	return fallback
}

func (v value) boolean(fallback bool) bool {
	text, ok := v.word()
	if !ok {
		return fallback
	}
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	v.reject("is neither true nor false; write one of the two")
	return fallback
}

// address reads host:port.
func (v value) address(fallback string) string {
	text, ok := v.word()
	if !ok {
		return fallback
	}
	_, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.ContainsAny(text, "/@ ") {
		v.fail("%q is not an address; write host:port, such as 127.0.0.1:8080, with a port up to 65535", clip(maskURL(v.node.text)))
	}
	return text
}

// url reads an absolute URL with one of the schemes.
func (v value) url(schemes ...string) string {
	text, ok := v.word()
	if !ok {
		return ""
	}
	u, err := url.Parse(text)
	if err != nil || !slices.Contains(schemes, u.Scheme) || u.Host == "" && u.Scheme != "unix" {
		fix := fmt.Sprintf("start it with %s:// and a host", strings.Join(schemes, ":// or "))
		if strings.Contains(text, "@") {
			fix += ", and percent-encode special characters in a password"
		}
		v.fail("%q is not a usable URL; %s", clip(maskURL(v.node.text)), fix)
	}
	return text
}

func (v value) httpURL() string { return v.url("http", "https") }

func (v value) headers() map[string]string {
	if !v.set() {
		return nil
	}
	headers := map[string]string{}
	for _, e := range v.entries(strings.ToLower) {
		if !headerName.MatchString(e.key) {
			e.fail("is not a header's name; use letters, digits and hyphens")
		}
		headers[e.key] = e.secret()
	}
	return headers
}
