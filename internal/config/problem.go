package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Problem is one fault in the settings.
type Problem struct {
	Source  string // the file, flag or variable
	Line    int    // 0 when there is none
	Message string
}

func (p Problem) String() string {
	switch {
	case p.Line > 0:
		return fmt.Sprintf("%s: line %d: %s", p.Source, p.Line, p.Message)
	case p.Source != "":
		return p.Source + ": " + p.Message
	}
	return p.Message
}

// Problems is all the faults that one reading found, in the order of the file.
type Problems []Problem

func (ps Problems) Error() string {
	const most = 20
	if len(ps) == 1 {
		return ps[0].String()
	}
	lines := []string{fmt.Sprintf("%d problems in the settings:", len(ps))}
	for _, p := range ps[:min(len(ps), most)] {
		lines = append(lines, p.String())
	}
	if len(ps) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(ps)-most))
	}
	return strings.Join(lines, "\n  ")
}

func (ps Problems) sorted() Problems {
	slices.SortStableFunc(ps, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return slices.Compact(ps)
}

// suggest names the known word that a wrong one is nearest to, or all of them if none is near.
func suggest(word string, known []string) string {
	if len(known) == 0 {
		return "none is defined"
	}
	word = fold(clip(word))
	best := slices.MinFunc(known, func(a, b string) int {
		return cmp.Compare(distance(word, fold(a)), distance(word, fold(b)))
	})
	if distance(word, fold(best)) <= max(2, len(word)/3) {
		return fmt.Sprintf("did you mean %q?", best)
	}
	if len(known) > 8 {
		return fmt.Sprintf("the nearest known one is %q", best)
	}
	return "use one of " + strings.Join(known, ", ")
}

// distance counts the edits that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold makes maxTokens, MaxTokens, max_tokens and max-tokens the same.
func fold(word string) string { return strings.ToLower(separators.Replace(word)) }

func clip(text string) string {
	const most = 80
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
