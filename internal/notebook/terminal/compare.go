package terminal

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/stats"
	"github.com/ethogram/ethogram/internal/term"
)

// Comparison prints the ranking, and then what it shows.
func Comparison(s *term.Screen, c store.Comparison) {
	if len(c.Rows) > 0 {
		comparisonTable(s, c)
		fmt.Fprintln(s)
	}
	fmt.Fprintln(s, line(c.Summary))
	if c.Truncated {
		fmt.Fprintln(s, s.Dim(fmt.Sprintf("These are the best %d of %d.", c.Count, c.Variants)))
	}
	if left := c.LeftOut.String(); left != "" {
		fmt.Fprintln(s, s.Dim("Runs left out: "+left+"."))
	}
	for _, row := range c.Rows {
		for _, note := range row.Notes {
			fmt.Fprintf(s, "%s %s\n", s.Dim("Note on "+line(note.Path)+":"), line(note.Note))
		}
	}
}

func comparisonTable(s *term.Screen, c store.Comparison) {
	reference := "best"
	if c.Baseline != "" {
		reference = "baseline"
	}
	rows := [][]string{{"#", "VARIANT", "N", "MEAN", "95% INTERVAL", "FROM " + strings.ToUpper(reference), ""}}
	for i, heading := range rows[0][:6] {
		rows[0][i] = s.Dim(heading)
	}
	for _, row := range c.Rows {
		mean, interval := notebook.Estimate(row.Mean, (*[2]float64)(row.Interval))
		cells := []string{strconv.Itoa(row.Rank), term.Fit(line(row.Name), maxTitleWidth), strconv.Itoa(row.N), mean, interval, "",
			s.Dim(reference)}
		if d := row.Difference; d != nil {
			cells[5], cells[6] = notebook.Signed(d.Mean), d.Verdict.Words()
			if paint := map[stats.Verdict]func(string) string{stats.Better: s.Green, stats.Worse: s.Red}[d.Verdict]; paint != nil {
				cells[6] = paint(cells[6])
			}
			if d.Pairs > 0 {
				cells[6] += s.Dim(fmt.Sprintf(" (%d pairs)", d.Pairs))
			}
		}
		rows = append(rows, cells)
	}
	s.Table("", rows)
}

// ComparisonCSV writes the rows with every digit, for a spreadsheet or a script.
func ComparisonCSV(w io.Writer, c store.Comparison) error {
	number := jsjson.FormatNumber
	bounds := func(interval *stats.Interval) []string {
		if interval == nil {
			return []string{"", ""}
		}
		return []string{number(interval[0]), number(interval[1])}
	}
	records := [][]string{strings.Fields(
		"rank name proposal_id n mean low high difference difference_low difference_high pairs verdict stale retracted noted")}
	for _, row := range c.Rows {
		record := []string{strconv.Itoa(row.Rank), cell(row.Name), cell(*cmp.Or(row.ProposalID, new(""))), strconv.Itoa(row.N), number(row.Mean)}
		record = append(record, bounds(row.Interval)...)
		if d := row.Difference; d != nil {
			record = append(append(append(record, number(d.Mean)), bounds(d.Interval)...), strconv.Itoa(d.Pairs), string(d.Verdict))
		} else {
			record = append(record, "", "", "", "", "")
		}
		records = append(records, append(record, strconv.Itoa(row.Stale), strconv.Itoa(row.Retracted), strconv.Itoa(row.Noted)))
	}
	return csv.NewWriter(w).WriteAll(records)
}

// cell keeps a spreadsheet from running text as a formula, and a terminal from obeying it.
func cell(text string) string {
	if text = term.Line(text); text != "" && strings.ContainsRune("=+-@", rune(text[0])) {
		return "'" + text
	}
	return text
}
