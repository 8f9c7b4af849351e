package store

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/textfile"
)

// ToolAddGap is the tool of the version that opened a gap. Every other version of a gap closed it.
const ToolAddGap = "add_gap"

// GapList is a page of open gaps, in file order.
type GapList struct {
	Gaps []notebook.Gap `json:"gaps"`
	Portion
}

// ListGaps returns the open gaps.
func (s *Store) ListGaps(ctx context.Context, paging Paging) (GapList, error) {
	p, err := newPager(GapsKind, paging)
	if err != nil {
		return GapList{}, err
	}
	start, lastID, err := p.offset()
	if err != nil {
		return GapList{}, err
	}
	gaps, err := s.OpenGaps(ctx)
	list := GapList{Gaps: []notebook.Gap{}}
	start = resume(gaps, start, lastID)
	for i, gap := range gaps[start:] {
		if !p.since.IsZero() && !createdSince(gap, p) {
			continue
		}
		if next := start + i + 1; !p.admit(gap, strconv.Itoa(next)+" "+gapID(gaps, next)) {
			break
		}
		list.Gaps = append(list.Gaps, gap)
	}
	list.Portion = p.Portion
	return list, err
}

// OpenGaps returns all of them, in file order.
func (s *Store) OpenGaps(ctx context.Context) ([]notebook.Gap, error) {
	f, err := viewing(ctx, s, func(v *index.View) (*index.File, error) { return v.Get(ctx, notebook.GapsFile) })
	switch {
	case f == nil:
		return nil, err
	case f.Broken != nil:
		return nil, unreadable(f.Path, f.Broken)
	}
	return f.Gaps, nil
}

func gapID(gaps []notebook.Gap, i int) string {
	if i >= len(gaps) {
		return ""
	}
	return gaps[i].ID
}

// resume returns where a list goes on. A cursor names the first gap not yet seen,
// which is still there after a client has resolved all those on its page. If even
// that one is gone, the list starts again: a repeat is better than a gap missed.
func resume(gaps []notebook.Gap, position int, id string) int {
	if position < len(gaps) && gaps[position].ID == id {
		return position
	}
	return max(0, slices.IndexFunc(gaps, func(g notebook.Gap) bool { return g.ID == id }))
}

func createdSince(gap notebook.Gap, p *pager) bool {
	if gap.CreatedAt == nil {
		return false
	}
	at, err := notebook.ParseTimestamp(*gap.CreatedAt)
	return err == nil && !at.Before(p.since)
}

// GapRequest is a question that nothing answers yet.
type GapRequest struct {
	Query  string  `json:"query"`
	Why    *string `json:"why"`
	Source *string `json:"source"`
}

// GapAdded says where a question stands in the list.
type GapAdded struct {
	GapID          string  `json:"gap_id"`
	Position       int     `json:"position"` // from 1
	AlreadyPresent bool    `json:"already_present"`
	PreviousAnswer *string `json:"previous_answer,omitempty"`
}

func (s *Store) readGaps() (snapshot, *notebook.GapList, error) {
	file, err := s.read(notebook.GapsFile)
	if err != nil {
		return file, nil, err
	}
	list, err := notebook.ParseGaps(file.data)
	if err == nil {
		err = list.Damage
	}
	if err != nil {
		return file, nil, unreadable(notebook.GapsFile, err)
	}
	return file, list, nil
}

// AddGap appends a question unless it is already open.
func (s *Store) AddGap(ctx context.Context, req GapRequest) (GapAdded, error) {
	if err := need("query", notebook.Flatten(req.Query)); err != nil {
		return GapAdded{}, err
	}
	return writing(ctx, s, ToolAddGap, func(w *writer) (GapAdded, error) {
		before, list, err := s.readGaps()
		if err != nil {
			return GapAdded{}, err
		}
		i, added := list.Add(req.Query, req.Why, req.Source, notebook.At(s.now()))
		gap := list.Gaps()[i]
		result := GapAdded{GapID: gap.ID, Position: i + 1, AlreadyPresent: !added}
		// An answer that cannot be read must not keep the question from being asked.
		if file, err := s.read(notebook.AnswerPath(req.Query)); err == nil {
			if answer, err := notebook.Parse(file.data); err == nil {
				result.PreviousAnswer = &answer.Body
			}
		}
		if !added {
			return result, nil
		}
		c := change{before: before, after: list.Bytes(), subject: subject{GapsKind, gap.ID}, entry: []byte(gap.Entry())}
		switch {
		case len(c.entry) > notebook.MaxWriteBytes:
			return result, fault.New(notebook.CodeTooLarge, "the gap is over the limit of %s", textfile.Size(notebook.MaxWriteBytes)).
				WithRemedy("Ask the question in a few lines, and name a file for the details.")
		case len(c.after) > notebook.MaxGapsBytes:
			return result, fault.New(notebook.CodeTooLarge, "%s would be over the limit of %s",
				notebook.GapsFile, textfile.Size(notebook.MaxGapsBytes)).
				WithRemedy("Resolve or remove some gaps first.")
		}
		return result, w.commit(nil, c)
	})
}

// GapRef names an open gap.
type GapRef struct {
	GapID string `json:"gap_id"`
}

// GapRemoved says whether there was a gap to remove.
type GapRemoved struct {
	GapRef
	Removed int     `json:"removed"`
	Query   *string `json:"query,omitempty"`
}

func removal(before snapshot, list *notebook.GapList, i int) change {
	id := list.Gaps()[i].ID
	entry := list.Remove(i)
	return change{before: before, after: list.Bytes(), subject: subject{GapsKind, id}, entry: []byte(entry)}
}

// RemoveGap deletes a gap. An unknown id is no error.
func (s *Store) RemoveGap(ctx context.Context, req GapRef) (GapRemoved, error) {
	if err := need("gap_id", req.GapID); err != nil {
		return GapRemoved{}, err
	}
	return writing(ctx, s, "remove_gap", func(w *writer) (GapRemoved, error) {
		before, list, err := s.readGaps()
		if err != nil {
			return GapRemoved{}, err
		}
		i := list.Index(req.GapID)
		if i < 0 {
			return GapRemoved{GapRef: req}, nil
		}
		query := list.Gaps()[i].Query
		return GapRemoved{req, 1, &query}, w.commit(nil, removal(before, list, i))
	})
}

// Resolution answers an open gap, and may credit a proposal.
type Resolution struct {
	GapRef
	Answer     string `json:"answer"`
	ProposalID string `json:"proposal_id"`
}

// GapResolved says where an answer was kept.
type GapResolved struct {
	GapRef
	Query string `json:"query"`
	Path  string `json:"path"`
}

// ResolveGap keeps a question with its answer, and only then removes the gap, so a
// crash between the two leaves the gap open and loses nothing.
func (s *Store) ResolveGap(ctx context.Context, req Resolution) (GapResolved, error) {
	if err := need("gap_id", req.GapID, "answer", notebook.Flatten(req.Answer)); err != nil {
		return GapResolved{}, err
	}
	return writing(ctx, s, "resolve_gap", func(w *writer) (GapResolved, error) {
		before, list, err := s.readGaps()
		if err != nil {
			return GapResolved{}, err
		}
		i := list.Index(req.GapID)
		if i < 0 {
			return GapResolved{}, fault.New(notebook.CodeNotFound, "no open gap has the id %.80q", req.GapID).
				With("gap_id", req.GapID).WithRemedy("list_gaps shows the open ones.")
		}
		if req.ProposalID != "" {
			if _, err := s.ReadProposal(ctx, IDRequest{req.ProposalID}); err != nil {
				return GapResolved{}, err
			}
		}
		gap := list.Gaps()[i]
		file := notebook.AnswerPath(gap.Query)
		answer := change{subject: subject{notebook.AnswersDir, notebook.Stem(file)}}
		text := req.Answer
		if remarks := list.Remarks(i); remarks != "" {
			text = strings.TrimRight(text, "\r\n") + "\n\n" + remarks
		}
		if answer.after, err = gap.Answered(text, req.ProposalID, notebook.At(s.now())).Encode(); err != nil {
			return GapResolved{}, err
		}
		if answer.before, err = s.read(file); err != nil {
			return GapResolved{}, err
		}
		return GapResolved{req.GapRef, gap.Query, file}, w.commit(nil, answer, removal(before, list, i))
	})
}
