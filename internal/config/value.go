package config

import (
	"fmt"
	"slices"
	"strings"
)

// value is one setting, which may be absent. Its methods read it as some type: they return the
// default when it is absent, and note a problem when it is wrong.
type value struct {
	r      *reader
	node   *node // nil when absent
	path   string
	line   int    // of its key, or when absent of the nearest key above it
	origin string // the flag or variable that gave it; empty for the file
}

func (v value) set() bool { return v.node != nil }

func (v value) is(kind nodeKind) bool { return v.set() && v.node.kind == kind }

func (v value) fail(format string, args ...any) {
	p := Problem{Source: v.r.file, Line: v.line, Message: fmt.Sprintf(format, args...)}
	if v.origin != "" {
		p.Source = v.origin
	} else if v.path != "" {
		p.Message = v.path + ": " + p.Message
	}
	v.r.problems = append(v.r.problems, p)
}

// reject is fail with the value in front, as it was written: a variable's content may be secret.
func (v value) reject(format string, args ...any) {
	v.fail("%q %s", clip(v.node.text), fmt.Sprintf(format, args...))
}

func (v value) required(fix string) value {
	if !v.set() {
		v.fail("is missing; %s", fix)
	}
	return v
}

func (v value) child(key string, line int, n *node) value {
	return value{r: v.r, node: n, line: line, path: strings.TrimPrefix(v.path+"."+clip(key), ".")}
}

// list reads a list. A single item may stand without brackets.
func (v value) list() []value {
	switch {
	case !v.set():
		return nil
	case v.is(nullNode):
		v.fail("has no value; list its items, write [] or remove the line")
		return nil
	case !v.is(listNode):
		return []value{v}
	}
	items := make([]value, len(v.node.items))
	for i, item := range v.node.items {
		items[i] = value{r: v.r, node: item, line: item.line, path: fmt.Sprintf("%s[%d]", v.path, i)}
	}
	return items
}

// listOf reads each item of a list. The result is nil only when the list is absent.
func listOf[T any](v value, read func(value) T) []T {
	if !v.set() {
		return nil
	}
	items := []T{}
	for _, item := range v.list() {
		items = append(items, read(item))
	}
	return items
}

// entry is a key of a mapping and its value.
type entry struct {
	key string
	value
}

// entries reads a mapping in the file's order. Two keys are the same if canonical makes them so.
func (v value) entries(canonical func(string) string) []entry {
	if !v.set() || v.is(nullNode) {
		return nil
	}
	if !v.is(mapNode) {
		v.fail(`expected "key: value" pairs here; check the indentation and the space after each colon`)
		return nil
	}
	var entries []entry
	first := map[string]pair{}
	for _, p := range v.node.pairs {
		child := v.child(p.key, p.line, p.value)
		if earlier, twice := first[canonical(p.key)]; !twice {
			first[canonical(p.key)] = p
			entries = append(entries, entry{p.key, child})
		} else if !p.merged {
			child.fail("is set twice, first as %q on line %d; keep one", clip(earlier.key), earlier.line)
		}
	}
	return entries
}

func verbatim(key string) string { return key }

// named reads a mapping whose keys are names that the operator chose.
func (v value) named() []entry {
	entries := v.entries(verbatim)
	for _, e := range entries {
		e.checkID(e.key)
	}
	return entries
}

// section is a mapping with fixed keys. A key that get was never asked for is unknown.
type section struct {
	value
	entries []entry
	known   []string
}

func (v value) section() *section {
	s := &section{value: v, entries: v.entries(fold)}
	v.r.sections = append(v.r.sections, s)
	return s
}

func (s *section) get(key string) value {
	if !slices.Contains(s.known, key) {
		s.known = append(s.known, key)
	}
	folded := fold(key)
	for _, e := range s.entries {
		if fold(e.key) == folded {
			return e.value
		}
	}
	return s.child(key, s.line, nil)
}

func (s *section) knows(key string) bool {
	key = fold(key)
	return slices.ContainsFunc(s.known, func(known string) bool { return fold(known) == key })
}

func (s *section) rejectUnknownKeys() {
	for _, e := range s.entries {
		// Top-level x- keys hold anchors, as in Compose files.
		if s.knows(e.key) || s.path == "" && strings.HasPrefix(e.key, "x-") {
			continue
		}
		at := s.value
		at.line = e.line
		if key, _, glued := strings.Cut(e.key, ":"); glued {
			at.fail("a space is missing after %q", clip(key)+":")
		} else {
			at.fail("unknown key %q; %s", clip(e.key), s.hint(e.key))
		}
	}
}

// hint says where a key that is only misplaced belongs, or else what it may be a typo of.
func (s *section) hint(key string) string {
	hint := suggest(key, s.known)
	if strings.HasPrefix(hint, "did you mean") && s.path != "" {
		return hint
	}
	for _, other := range s.r.sections {
		switch {
		case !other.knows(key):
		case other.path == "":
			return "it belongs at the top level, so check the indentation"
		case !strings.ContainsAny(other.path, ".["):
			return "it belongs under " + other.path + ", so check the indentation"
		}
	}
	return hint
}

// forbid explains why a key that is right elsewhere is wrong here.
func (s *section) forbid(key, why string) {
	s.entries = slices.DeleteFunc(s.entries, func(e entry) bool {
		found := fold(e.key) == fold(key)
		if found {
			e.fail("%s", why)
		}
		return found
	})
}
