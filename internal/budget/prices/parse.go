package prices

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bursar/bursar/internal/budget"
)

func parse(text string) (*Table, error) {
	var table Table
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if err := table.add(words[0], words[1:]); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return &table, nil
}

func (t *Table) add(head string, figures []string) (err error) {
	label, argument, _ := strings.Cut(head, "=")
	if label == "date" {
		t.Date, err = time.Parse(time.DateOnly, argument)
		return err
	}
	e, err := parseFigures(figures)
	if err != nil {
		return err
	}
	if preset, name, ok := strings.Cut(head, "/"); ok {
		e.Preset, e.Name = preset, name
		t.Entries = append(t.Entries, e)
		return nil
	}
	if len(t.Entries) == 0 {
		return fmt.Errorf("%s follows no model", head)
	}
	price := &t.Entries[len(t.Entries)-1].Price
	switch label {
	case "above":
		price.LongContext = &budget.Tier{Rates: e.Price.Rates}
		price.LongContext.AboveInputTokens, err = budget.Tokens.Parse(argument)
	case "from":
		price.Change = &budget.PriceChange{Price: e.Price}
		price.Change.From, err = time.Parse(time.DateOnly, argument)
	default:
		err = fmt.Errorf("%s is not PRESET/NAME, above=N or from=DATE", head)
	}
	return err
}

func parseFigures(figures []string) (Entry, error) {
	var e Entry
	r := &e.Price.Rates
	rates := map[string]*budget.NanoUSD{
		"in": &r.Input, "out": &r.Output, "cached": &r.CachedInput, "write": &r.CacheWrite, "write1h": &r.CacheWrite1h,
	}
	counts := map[string]*int64{"context": &e.ContextTokens, "output": &e.MaxOutputTokens, "image": &e.ImageTokens}
	for _, figure := range figures {
		label, text, _ := strings.Cut(figure, "=")
		var err error
		switch {
		case rates[label] != nil:
			var amount int64
			amount, err = budget.USD.Parse(text)
			*rates[label] = budget.NanoUSD(amount)
		case counts[label] != nil:
			*counts[label], err = budget.Tokens.Parse(text)
		default:
			err = errors.New("is unknown")
		}
		if err != nil {
			return Entry{}, fmt.Errorf("%s %w", figure, err)
		}
	}
	if r.Input <= 0 || r.Output <= 0 {
		return Entry{}, errors.New("in and out are required")
	}
	r.CachedInput = cmp.Or(r.CachedInput, r.Input)
	r.CacheWrite = cmp.Or(r.CacheWrite, r.Input)
	r.CacheWrite1h = cmp.Or(r.CacheWrite1h, r.CacheWrite)
	return e, nil
}
